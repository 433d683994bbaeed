"""How close a trace came to a collision."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from roadtest.core.arrays import Floats, Integers
from roadtest.core.compiled import inlined, kernel
from roadtest.core.elementwise import cos_sin, maximum, minimum, where
from roadtest.core.runs import RUN, aligned_zeros, copy_run, fetch_run
from roadtest.core.trace import COLUMNS, Trace
from roadtest.motion.boxes import (
    Box,
    Pose,
    clearance,
    could_touch,
    separation,
    swept_clearance,
    time_to_collision,
    wander,
)

_SPEED, _S, _T = (COLUMNS.index(name) for name in ("speed", "s", "t"))
# The work array has, for each of two actors, its length and width, its last pose, its pose, its s and t,
# and the cosine and sine of its heading.
_BEFORE, _NOW, _ALONG, _COS, _SIN, _OTHER = 2 * RUN, 6 * RUN, 10 * RUN, 12 * RUN, 13 * RUN, 14 * RUN
_DISTANCE, _TTC, _GAP, _NEAR, _WORK = range(2 * _OTHER, 2 * _OTHER + 5 * RUN, RUN)
_ROUNDING = 1e-6


@dataclass(frozen=True, slots=True)
class Closest:
    """The least values over some pairs of actors, for each test. Infinite means that there was none."""

    distance: Floats
    """The clearance between the boxes, swept between samples: 0 or less is a collision."""
    ttc: Floats
    gap: Floats
    """Bumper to bumper along the road, while one is in the other's path on the same route."""
    touching: Integers
    """The first pair that touched, or -1."""

    def least(self, other: "Closest") -> "Closest":
        """Over the pairs of both."""
        return Closest(
            np.minimum(self.distance, other.distance),
            np.minimum(self.ttc, other.ttc),
            np.minimum(self.gap, other.gap),
            np.where(self.touching >= 0, self.touching, other.touching),
        )


def closest(trace: Trace, pairs: Sequence[tuple[int, int]], until: Integers) -> list[Closest]:
    """The least values up to each of several last samples; `until` has the shape (several, test)."""
    results = np.full((len(until), 3, len(trace.samples)), np.inf)
    touching = np.full(len(trace.samples), -1)
    listed = np.array(
        [(one, other, trace.routes[one] != trace.routes[other]) for one, other in pairs], dtype=np.int64
    ).reshape(-1, 3)
    runs = -(-len(trace.samples) // RUN)
    sizes, least = np.zeros((2, len(trace.actors), runs * RUN)), np.full((runs, 3 * RUN), np.inf)
    sizes[..., : len(trace.samples)] = trace.length, trace.width
    steps = np.zeros((2, runs * RUN), dtype=np.int64)
    steps[0, : len(trace.samples)] = np.maximum(until.max(axis=0), 0) + 1
    steps[1, :runs] = steps[0].reshape(runs, RUN).max(axis=1)
    _closest(
        trace.states,
        sizes,
        trace.dt,
        listed,
        until,
        steps[0],
        steps[1, :runs],
        least,
        results,
        touching,
        aligned_zeros(_WORK),
    )
    return [Closest(distance, ttc, gap, touching) for distance, ttc, gap in results]


@inlined
def _pose(work: Floats, at: int) -> Pose:
    return Pose(work[at], work[at + RUN], work[at + 2 * RUN], work[at + 3 * RUN])


@inlined
def _face(work: Floats) -> None:
    for i in range(RUN):
        work[_COS + i], work[_SIN + i] = cos_sin(_pose(work, _NOW + i).heading)


@inlined
def _box(work: Floats, at: int) -> Box:
    pose = _pose(work, _NOW + at)
    return Box(pose.x, pose.y, work[_COS + at], work[_SIN + at], 0.5 * work[at], 0.5 * work[RUN + at])


@inlined
def _could_touch(work: Floats, i: int, distance: float, dt: float) -> bool:
    j = _OTHER + i
    own, other = _step(work, i), _step(work, j)
    stray = wander(own[0], own[1], work[i], work[RUN + i], dt)
    stray += wander(other[0], other[1], work[j], work[RUN + j], dt)
    return bool(could_touch(distance, own, other, stray))


@inlined
def _measure(work: Floats, dt: float) -> int:
    """One sample of a run of tests, laid out so that the loops take vector instructions."""
    nearer = near = 0
    for i in range(RUN):
        j = _OTHER + i
        box, other_box = _box(work, i), _box(work, j)
        in_path = 2 * abs(work[_ALONG + RUN + i] - work[_ALONG + RUN + j]) < work[RUN + i] + work[RUN + j]
        gap = maximum(abs(work[_ALONG + i] - work[_ALONG + j]) - 0.5 * (work[i] + work[j]), 0.0)
        ttc = time_to_collision(box, _pose(work, _NOW + i).speed, other_box, _pose(work, _NOW + j).speed)
        work[_TTC + i] = minimum(work[_TTC + i], ttc)
        work[_GAP + i] = minimum(work[_GAP + i], where(in_path, gap, np.inf))
        at_least = separation(box, other_box) - _ROUNDING
        nearer += (not at_least > work[_DISTANCE + i]) | _could_touch(work, i, at_least, dt)
    for i in range(RUN if nearer else 0):
        distance = clearance(_box(work, i), _box(work, _OTHER + i))
        possible = _could_touch(work, i, distance, dt)
        work[_DISTANCE + i] = minimum(work[_DISTANCE + i], distance)
        work[_NEAR + i] = where(possible, 1.0, 0.0)
        near += possible
    return near


@inlined
def _step(work: Floats, at: int) -> tuple[Pose, Pose]:
    return _pose(work, _BEFORE + at), _pose(work, _NOW + at)


@inlined
def _sweep(work: Floats, i: int, dt: float) -> bool:
    """Look between the samples; tell whether the two have touched."""
    j = _OTHER + i
    swept = swept_clearance(
        _step(work, i), (work[i], work[RUN + i]), _step(work, j), (work[j], work[RUN + j]), dt
    )
    work[_DISTANCE + i] = min(work[_DISTANCE + i], swept)
    work[_TTC + i] = work[_TTC + i] if work[_DISTANCE + i] > 0 else 0.0
    return swept <= 0


@kernel
def _closest(
    states: Floats,
    sizes: Floats,
    dt: float,
    pairs: Integers,
    until: Integers,
    steps: Integers,
    run_steps: Integers,
    least: Floats,
    results: Floats,
    touching: Integers,
    work: Floats,
) -> None:
    """Time is the outer loop, which reads the trace in the order in which it lies in memory."""
    for step in range(states.shape[1]):
        for run in range(len(least)):
            if step >= run_steps[run]:
                continue
            first = run * RUN
            for measure in range(3):
                copy_run(work[_DISTANCE + measure * RUN :], least[run, measure * RUN :])
            for pair in range(len(pairs)):
                for side in range(pair > 0 and pairs[pair, 0] == pairs[pair - 1, 0], 2):
                    actor, at = pairs[pair, side], side * _OTHER
                    for size in range(2):
                        copy_run(work[at + size * RUN :], sizes[size, actor, first:])
                    for column in range(_SPEED + 1):
                        copy_run(
                            work[at + _BEFORE + column * RUN :],
                            states[column, max(step - 1, 0), actor, first:],
                        )
                    for column in range(_T + 1):
                        copy_run(work[at + _NOW + column * RUN :], states[column, step, actor, first:])
                    for column in range(_T + 1):
                        fetch_run(states[column, step, actor, first + RUN :])
                    _face(work[at:])
                for i in range(RUN * pairs[pair, 2]):
                    # On another route, it is never in the first one's path.
                    work[_OTHER + _ALONG + RUN + i] = np.inf
                for i in range(RUN if _measure(work, dt) else 0):
                    if (
                        work[_NEAR + i]
                        and step < steps[first + i]
                        and _sweep(work, i, dt)
                        and touching[first + i] < 0
                    ):
                        touching[first + i] = pair
            for measure in range(3):
                copy_run(least[run, measure * RUN :], work[_DISTANCE + measure * RUN :])
            for which in range(len(until)):
                own, due = until[which, first : first + RUN], 0
                for i in range(len(own)):
                    due += own[i] == step
                for test in range(first, first + len(own) * (due > 0)):
                    for measure in range(3 if until[which, test] == step else 0):
                        results[which, measure, test] = work[_DISTANCE + measure * RUN + test - first]


def least_margin(trace: Trace, actors: Sequence[int]) -> Floats:
    """For each test and each of these actors, how far inside the paved surface it always stayed."""
    least = np.full((len(actors), len(trace.samples)), np.inf)
    for actor, own in zip(actors, least, strict=True):
        _lower(own, trace.states[COLUMNS.index("margin")], actor, trace.samples, trace.steps)
    return least


@kernel
def _lower(least: Floats, column: Floats, actor: int, samples: Integers, steps: int) -> None:
    for step in range(steps):
        values = column[step, actor]
        for test in range(len(least)):
            least[test] = minimum(least[test], where(step < samples[test], values[test], np.inf))
