"""How close a trace came to a collision."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from roadtest.core.arrays import Floats, Integers, Mask
from roadtest.core.compiled import inlined, kernel
from roadtest.core.elementwise import maximum, minimum, where
from roadtest.core.trace import COLUMNS, Trace
from roadtest.motion.boxes import (
    Pose,
    box_at,
    clearance,
    could_touch,
    swept_clearance,
    time_to_collision,
    wander,
)

_X, _Y, _HEADING, _SPEED, _S, _T = (COLUMNS.index(name) for name in ("x", "y", "heading", "speed", "s", "t"))
_RUN = 64
_SIZE, _BEFORE, _NOW, _ALONG, _OTHER = 0, 2 * _RUN, 6 * _RUN, 10 * _RUN, 12 * _RUN
_DISTANCE, _TTC, _GAP, _NEAR = range(2 * _OTHER, 2 * _OTHER + 4 * _RUN, _RUN)


@dataclass(frozen=True, slots=True)
class Closest:
    """The least values over some pairs of actors, for each test. Infinite means that there was none."""

    distance: Floats
    """The clearance between the boxes, swept between samples: 0 or less is a collision."""
    ttc: Floats
    gap: Floats
    """Bumper to bumper along the road, while one is in the other's path."""
    touching: Integers
    """The first pair that touched, or -1."""


def closest(trace: Trace, pairs: Sequence[tuple[int, int]], until: Integers) -> list[Closest]:
    """The least values up to each of several last samples; `until` has the shape (several, test)."""
    results = np.full((len(until), 3, len(trace.samples)), np.inf)
    touching = np.full(len(trace.samples), -1)
    listed = np.array(pairs, dtype=np.int64).reshape(-1, 2)
    _closest(
        trace.states,
        trace.length,
        trace.width,
        trace.dt,
        listed,
        np.ascontiguousarray(until),
        results,
        touching,
    )
    return [Closest(distance, ttc, gap, touching) for distance, ttc, gap in results]


@inlined
def _pose(work: Floats, at: int) -> Pose:
    return Pose(work[at], work[at + _RUN], work[at + 2 * _RUN], work[at + 3 * _RUN])


@inlined
def _measure(work: Floats, dt: float) -> int:
    """One sample of a run of tests, laid out so that the loop takes vector instructions."""
    near = 0
    for i in range(_RUN):
        j = _OTHER + i
        own, other = (
            (_pose(work, _BEFORE + i), _pose(work, _NOW + i)),
            (_pose(work, _BEFORE + j), _pose(work, _NOW + j)),
        )
        length, width, other_length, other_width = work[i], work[_RUN + i], work[j], work[_RUN + j]
        box, other_box = box_at(own[1], length, width), box_at(other[1], other_length, other_width)
        distance = clearance(box, other_box)
        in_path = 2 * abs(work[_ALONG + _RUN + i] - work[_ALONG + _RUN + j]) < width + other_width
        gap = maximum(abs(work[_ALONG + i] - work[_ALONG + j]) - 0.5 * (length + other_length), 0.0)
        stray = wander(own[0], own[1], length, width, dt) + wander(
            other[0], other[1], other_length, other_width, dt
        )
        possible = could_touch(distance, own, other, stray)
        work[_DISTANCE + i] = minimum(work[_DISTANCE + i], distance)
        work[_TTC + i] = minimum(
            work[_TTC + i], time_to_collision(box, own[1].speed, other_box, other[1].speed)
        )
        work[_GAP + i] = minimum(work[_GAP + i], where(in_path, gap, np.inf))
        work[_NEAR + i] = where(possible, 1.0, 0.0)
        near += possible
    return near


@inlined
def _load(work: Floats, at: int, source: Floats, count: int) -> None:
    target = work[at:]
    for i in range(count):
        target[i] = source[i]


@kernel
def _closest(
    states: Floats,
    length: Floats,
    width: Floats,
    dt: float,
    pairs: Integers,
    until: Integers,
    results: Floats,
    touching: Integers,
) -> None:
    work = np.zeros(_NEAR + _RUN)
    for first in range(0, len(touching), _RUN):
        count = min(_RUN, len(touching) - first)
        last = np.array([until[:, first + i].max() for i in range(count)])
        wanted = np.zeros(last.max() + 1, dtype=np.bool_)
        for step in until[:, first : first + count].ravel():
            wanted[max(step, 0)] = True
        for pair in range(len(pairs)):
            work[_DISTANCE:_NEAR] = np.inf
            for side in range(2):
                _load(work, side * _OTHER, length[pairs[pair, side], first:], count)
                _load(work, side * _OTHER + _RUN, width[pairs[pair, side], first:], count)
            for step in range(len(wanted)):
                for side in range(2):
                    actor, at = pairs[pair, side], side * _OTHER
                    for column in (_X, _Y, _HEADING, _SPEED):
                        _load(
                            work,
                            at + _BEFORE + column * _RUN,
                            states[column, max(step - 1, 0), actor, first:],
                            count,
                        )
                    for column in (_X, _Y, _HEADING, _SPEED, _S, _T):
                        _load(work, at + _NOW + column * _RUN, states[column, step, actor, first:], count)
                for i in range(count if _measure(work, dt) else 0):
                    if work[_NEAR + i] and step <= last[i]:
                        j = _OTHER + i
                        own, other = (
                            (_pose(work, _BEFORE + i), _pose(work, _NOW + i)),
                            (_pose(work, _BEFORE + j), _pose(work, _NOW + j)),
                        )
                        swept = swept_clearance(
                            own, (work[i], work[_RUN + i]), other, (work[j], work[_RUN + j]), dt
                        )
                        work[_DISTANCE + i] = min(work[_DISTANCE + i], swept)
                        if work[_DISTANCE + i] <= 0:
                            work[_TTC + i] = 0.0
                            touching[first + i] = pair if touching[first + i] < 0 else touching[first + i]
                for which in range(len(until) if wanted[step] else 0):
                    for i in range(count):
                        for measure in range(3 if until[which, first + i] == step else 0):
                            results[which, measure, first + i] = min(
                                results[which, measure, first + i], work[_DISTANCE + measure * _RUN + i]
                            )


def overlapping(trace: Trace, actors: Sequence[int]) -> Mask:
    """When any two of these actors overlap, going by their extents along and across the road."""
    found = np.zeros((trace.steps, len(trace.samples)), dtype=np.bool_)
    _mark_overlaps(
        trace.states[_S], trace.states[_T], trace.length, trace.width, np.array(actors, dtype=np.int64), found
    )
    return found


@kernel
def _mark_overlaps(
    s: Floats, t: Floats, length: Floats, width: Floats, actors: Integers, found: Mask
) -> None:
    run = 4 * _RUN
    for first in range(0, found.shape[1], run):
        least = np.empty(min(run, found.shape[1] - first))
        for step in range(len(found)):
            least[:] = np.inf
            for index, one in enumerate(actors):
                own_s, own_t, own_length, own_width = (
                    s[step, one, first:],
                    t[step, one, first:],
                    length[one, first:],
                    width[one, first:],
                )
                for other in actors[:index]:
                    other_s, other_t, other_length, other_width = (
                        s[step, other, first:],
                        t[step, other, first:],
                        length[other, first:],
                        width[other, first:],
                    )
                    for i in range(len(least)):
                        along = 2 * abs(own_s[i] - other_s[i]) - own_length[i] - other_length[i]
                        least[i] = minimum(
                            least[i],
                            maximum(along, 2 * abs(own_t[i] - other_t[i]) - own_width[i] - other_width[i]),
                        )
            for i in range(len(least)):
                found[step, first + i] = least[i] < 0


def least_margin(trace: Trace, actors: Sequence[int]) -> Floats:
    """For each test and each of these actors, how far inside the paved surface it always stayed."""
    margin = trace.column("margin")
    return np.array([np.min(margin[:, actor], axis=0, where=trace.valid, initial=np.inf) for actor in actors])
