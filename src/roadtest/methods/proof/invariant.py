"""Proving that a margin stays positive along every run of a user's own system."""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

import numpy as np

from roadtest.core.arrays import Floats, Integers, Mask, Real
from roadtest.core.display import Shown
from roadtest.core.errors import InputError, Location
from roadtest.methods.proof import dice
from roadtest.methods.proof.cells import Cells, Partition
from roadtest.methods.proof.remains import repeatable
from roadtest.methods.proof.sets import codes as op
from roadtest.methods.proof.sets import machine, values
from roadtest.methods.proof.sets.arrays import Sets
from roadtest.methods.proof.sets.functions import own_number
from roadtest.methods.proof.sets.graph import Graph
from roadtest.methods.proof.sets.tape import Care, Findings, Tape
from roadtest.methods.proof.tactics import Tactics

_FIRST_POINTS, _CHECKED_POINTS = 256, 4
_ONE_MARGIN = "Work element by element, and join several margins with np.minimum."
_CUTS = ((16, 15, 12), (48, 30, 100))
"""A careful run's memory; how many steps before its doubt to begin cutting; and how many runs'
worth of parts to allow.
"""


@dataclass(frozen=True, slots=True)
class InvariantResult(Shown):
    status: Literal["proved", "violated", "unknown"]
    """`violated` means that there is a counterexample."""
    counterexample: Floats | None
    """A first state from which the margin, worked out in floating point, comes to 0 or less."""
    proved: float
    """The share of the box's volume for which the invariant is proved."""
    cells: int
    statement: str
    """What `proved` means here."""

    def to_json(self) -> dict[str, Any]:
        point = None if self.counterexample is None else self.counterexample.tolist()
        own = {name: getattr(self, name) for name in ("status", "proved", "cells", "statement")}
        return own | {"counterexample": point}


@dataclass(frozen=True, slots=True)
class System:
    step: Callable[..., Real]
    margin: Callable[..., Real]
    steps: int

    def margins(self, state: Sequence[Real], before_each: Callable[[], object] = object) -> Any:
        """At the first state, and after each step."""
        for done in range(self.steps + 1):
            before_each()
            if done:
                following = _returned("step", self.step(*state))
                if type(following) is not tuple:
                    single = not isinstance(following, Iterator | Sequence) and np.ndim(following) < 2
                    following = [following] if single else list(following)
                if len(following) != len(state):
                    cause = f"it was given {len(state)} values, and returned {len(following)}"
                    raise InputError(cause, Location("step"), "Return the whole next state, as a tuple.")
                state = following
            yield _returned("margin", self.margin(*state))

    def simulate(self, points: Floats) -> Floats:
        """The least margin from each point, up to the first that is NaN; and the last margin."""
        least = until_nan = np.full(len(points), np.inf)
        with np.errstate(all="ignore"):
            for margin in self.margins(list(points.T.copy())):
                until_nan = np.minimum(until_nan, margin)
                least = np.fmin(least, until_nan)
        return np.array([least, margin + np.zeros(len(points))])

    def record(self, dimensions: int) -> Tape:
        graph = Graph()
        with graph.recording():
            state = [Sets.batch(graph, values.parameter(graph, axis)) for axis in range(dimensions)]
            for margin in self.margins(state, partial(graph.append, op.STEP)):
                try:
                    own = own_number(graph, margin, "the margin")
                except ValueError as error:
                    raise InputError(str(error), Location("margin"), _ONE_MARGIN) from None
                values.state(graph, op.CLAIMS, own)
            values.state(graph, op.SHOWS, own)
        return graph.tape()


def _returned(name: str, result: Real) -> Real:
    if result is None:
        raise InputError("it returned nothing", Location(name), "End it with `return`.")
    return result


def _refuse_chance() -> None:
    cause = "this cannot be proved: the functions draw random numbers"
    raise InputError(cause, Location("step"), "Make a disturbance part of the state, with bounds of its own.")


def _recording(system: System, dimensions: int) -> Tape:
    if (tape := repeatable(partial(system.record, dimensions), system.step, system.margin)) is None:
        cause = "this cannot be proved: the functions keep something from one call to the next"
        raise InputError(cause, Location("step"), "Make each counter, timer or integrator part of the state.")
    return tape


def _attempt(
    tape: Tape, cells: Cells, scores: Floats, workers: int, way: tuple[int, int, int], own: Integers
) -> Mask:
    memory, back, runs = way
    findings = tape.run(cells.low[own], cells.high[own], workers=workers, care=Care(memory))
    proved, scores[own] = findings.status == op.PROVED, _scores(findings)
    if len(left := own[~proved]):
        since = np.maximum(findings.reports[~proved, machine.DOUBT_AT] - back, 0)
        care = Care(memory, runs * tape.samples // (tape.samples - since), since)
        proved[~proved] = (
            tape.run(cells.low[left], cells.high[left], False, workers, care).status == op.PROVED
        )
    cells.status[own[proved]] = op.PROVED
    return np.asarray(proved)


def _scores(findings: Findings) -> Floats:
    return findings.noise + 0.1 * np.abs(findings.slopes)


def settle_invariant(
    system: System,
    low: Floats,
    high: Floats,
    seconds: float,
    workers: int,
    clock: Callable[[], float] = time.monotonic,
) -> InvariantResult:
    deadline, rng = clock() + seconds, np.random.default_rng(0)
    shares = rng.random((_FIRST_POINTS, len(low)))
    points = np.minimum(low + np.concatenate([shares, np.rint(shares)]) * (high - low), high)
    with dice.watching(_refuse_chance, partial(dice.within_reach, system.step, system.margin)):
        tape, (least, last) = _recording(system, len(low)), system.simulate(points)
    lows, highs = (np.concatenate([points[:_CHECKED_POINTS], end[None]]) for end in (low, high))
    first = tape.run(lows, highs, persists=np.arange(_CHECKED_POINTS + 1) < _CHECKED_POINTS)
    _check_recording(first.shown[:-1, 0], last[:_CHECKED_POINTS])
    statement = (
        f"From every state of the box, the margin is above 0 at first and after each of {system.steps} "
        "steps, in exact arithmetic and in floating point. Nothing is said of the time between steps."
    )
    if (found := _failing(points, least)) is not None:
        return InvariantResult("violated", found, 0.0, 1, statement)
    if first.status[-1] == op.PROVED:
        return InvariantResult("proved", None, 1.0, 1, statement)
    partition = Partition(low, high, np.zeros(len(low), np.bool_), np.isin(np.arange(len(low)), tape.inputs))
    tactics = Tactics(len(_CUTS), rng)

    def examine(cells: Cells) -> Floats:
        nonlocal found
        began, findings = time.process_time(), tape.run(cells.low, cells.high, workers=workers)
        proved, scores = findings.status == op.PROVED, _scores(findings)
        cells.status[:] = np.where(proved, op.PROVED, op.UNKNOWN)
        attempts = [partial(_attempt, tape, cells, scores, workers, way) for way in _CUTS]
        tactics.follow(proved, time.process_time() - began, np.ones_like(proved), attempts)
        if (doubtful := cells.status == op.UNKNOWN).any():
            corners = np.where(findings.slopes > 0, cells.low, cells.high)[doubtful]
            tried = np.vstack([corners, partition.points(cells[doubtful], rng.random(corners.shape))])
            found = _failing(tried, system.simulate(tried)[0])
        return scores

    while found is None and partition.urgency > 0 and clock() < deadline:
        partition.refine(examine, clock)
    proved = partition.cells.status == op.PROVED
    return InvariantResult(
        "violated" if found is not None else "proved" if proved.all() else "unknown",
        found,
        1.0 if proved.all() else float(partition.volumes(partition.cells)[proved].sum()),
        len(proved),
        statement,
    )


def _failing(points: Floats, least: Floats) -> Floats | None:
    worst = least.argmin()
    return points[worst].copy() if least[worst] <= 0 else None


def _check_recording(enclosed: Floats, last: Floats) -> None:
    if ((last < enclosed[:, 0]) | (last > enclosed[:, 1])).any():
        cause = "this cannot be proved: the functions give other results each time that they are called"
        raise InputError(cause, Location("step"), "Keep all memory in the state, and draw no random numbers.")
