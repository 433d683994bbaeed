"""Proving that a margin stays positive along every run of a user's own system."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from roadtest.core.arrays import Floats, Integers, Real
from roadtest.core.display import Shown
from roadtest.core.errors import InputError, Location
from roadtest.methods.proof.cells import Cells, Partition
from roadtest.methods.proof.sets import codes as op
from roadtest.methods.proof.sets import machine, values
from roadtest.methods.proof.sets.arrays import Sets
from roadtest.methods.proof.sets.functions import own_number
from roadtest.methods.proof.sets.graph import Graph
from roadtest.methods.proof.sets.tape import Tape

_FIRST_POINTS, _CHECKED_POINTS = 256, 4
_CUTS = ((15, 100), (27, 500), (2**40, 500))
"""How many steps before a doubt to begin cutting, and into how many parts at most."""
_WORTH_OF_A_CELL, _PATIENCE, _PROBED = 6.0, 3000, 0.01
"""In runs of the tape. It grows with the cells examined: if halving were enough, it would have been."""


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
                following = self.step(*state)
                single = (
                    len(state) == 1 and not isinstance(following, tuple | list) and np.ndim(following) < 2
                )
                following = [following] if single else list(following)
                if len(following) != len(state):
                    cause = f"it was given {len(state)} values, and returned {len(following)}"
                    raise InputError(cause, Location("step"), "Return the whole next state, as a tuple.")
                state = following
            yield self.margin(*state)

    def simulate(self, points: Floats) -> Floats:
        """The least margin from each point, up to the first that is NaN; and the last margin."""
        least, defined = np.full(len(points), np.inf), np.ones(len(points), np.bool_)
        with np.errstate(all="ignore"):
            for margin in self.margins(list(points.T.copy())):
                defined &= ~np.isnan(margin)
                least = np.where(defined, np.minimum(least, margin), least)
        return np.stack([least, margin + np.zeros(len(points))])

    def record(self, dimensions: int) -> Tape:
        graph = Graph()
        graph.cuts_guards = True
        with graph.recording():
            state = [Sets.batch(graph, values.parameter(graph, axis)) for axis in range(dimensions)]
            for margin in self.margins(state, lambda: graph.append(op.STEP)):
                try:
                    own = own_number(graph, margin, "the margin")
                except ValueError as error:
                    raise InputError(str(error), Location("margin"), "Work element by element.") from None
                values.state(graph, op.CLAIMS, own)
            values.state(graph, op.SHOWS, own)
        return graph.tape()


class _Cutter:
    """Follows the sides of guards apart, in the ways that have lately been cheaper than halving cells."""

    def __init__(self, tape: Tape, steps: int, rng: np.random.Generator) -> None:
        self._tape, self._steps, self._rng, self._examined = tape, steps + 1, rng, 0
        self._records = {way: np.array([0.0, 1.0]) for way in _CUTS}
        """The cells that each has lately proved, and its cost in runs of the tape."""

    def try_on(self, cells: Cells, doubt_at: Integers, workers: int) -> None:
        self._examined += len(cells)
        worth = _WORTH_OF_A_CELL + self._examined / _PATIENCE
        for (back, parts), record in self._records.items():
            chosen = self._rng.random(len(cells)) < (1.0 if record[0] * worth > record[1] else _PROBED)
            if len(own := np.flatnonzero(chosen & (cells.status == op.UNKNOWN))):
                low, high, first = cells.low[own], cells.high[own], doubt_at[own] - back
                reports = self._tape.run_in_parts(low, high, first, parts, workers)
                proved = reports[:, machine.STATUS] == op.PROVED
                cells.status[own[proved]] = op.PROVED
                cost = len(own) + reports[:, machine.CUT_INTO].sum() * min(back / self._steps, 0.5) / 3
                record[:] = record * 0.98 ** len(own) + (proved.sum(), cost)


def settle_invariant(
    system: System,
    low: Floats,
    high: Floats,
    seconds: float,
    workers: int,
    clock: Callable[[], float] = time.monotonic,
) -> InvariantResult:
    deadline, rng = clock() + seconds, np.random.default_rng(0)
    tape, found = system.record(len(low)), list[Floats]()
    partition = Partition(low, high, np.zeros(len(low), np.bool_), np.isin(np.arange(len(low)), tape.inputs))

    cutter = _Cutter(tape, system.steps, rng)

    def try_points(points: Floats) -> None:
        least = system.simulate(points)[0]
        found.extend(points[[least.argmin()]] if least.min() <= 0 else [])

    def examine(cells: Cells) -> Floats:
        findings = tape.run(cells.low, cells.high, workers=workers)
        cells.status[:] = np.where(findings.status == op.PROVED, op.PROVED, op.UNKNOWN)
        cutter.try_on(cells, findings.reports[:, machine.DOUBT_AT], workers)
        if (doubtful := cells.status == op.UNKNOWN).any():
            corners = np.where(findings.slopes > 0, cells.low, cells.high)[doubtful]
            try_points(np.vstack([corners, partition.points(cells[doubtful], rng.random(corners.shape))]))
        return findings.noise + 0.1 * np.abs(findings.slopes)

    shares = rng.random((_FIRST_POINTS, len(low)))
    points = partition.points(partition.cells, np.vstack([shares, np.rint(shares)]))
    _check_recording(system, tape, points[:_CHECKED_POINTS])
    try_points(points)
    while not found and partition.urgency > 0 and clock() < deadline:
        partition.refine(examine, clock)
    proved = partition.cells.status == op.PROVED
    return InvariantResult(
        "violated" if found else "proved" if proved.all() else "unknown",
        found[0] if found else None,
        1.0 if proved.all() else float(partition.volumes(partition.cells)[proved].sum()),
        len(proved),
        f"From every state of the box, the margin is above 0 at first and after each of {system.steps} "
        "steps, "
        "in exact arithmetic and in floating point. Nothing is said of the time between steps.",
    )


def _check_recording(system: System, tape: Tape, points: Floats) -> None:
    last, (low, high) = system.simulate(points)[1], tape.run(points, points, persists=True).shown[:, 0].T
    if ((last < low) | (last > high)).any():
        cause = "this cannot be proved: the functions give other results each time that they are called"
        raise InputError(cause, Location("step"), "Keep all memory in the state, and draw no random numbers.")
