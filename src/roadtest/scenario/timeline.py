"""The tree of phases, flattened to boundaries in time and the intervals between them."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from roadtest.core.arrays import Floats
from roadtest.logic.evaluation import enclose
from roadtest.logic.expression import Moment
from roadtest.scenario.model import Phase, Relation

START, END = 0, 1
"""The boundaries of the whole scenario."""


@dataclass(frozen=True, slots=True)
class Interval:
    phase: Phase
    start: int
    end: int

    def boundary_of(self, relation: Relation) -> int | None:
        """Where a relation holds, if that is a single instant."""
        return {"start": self.start, "end": self.end}.get(relation.at)


@dataclass(frozen=True, slots=True)
class Timeline:
    intervals: tuple[Interval, ...]
    """Outer ones before inner ones."""
    orders: tuple[tuple[int, int], ...]
    """Pairs of boundaries that no phase joins, the first not later than the second."""
    joins: tuple[tuple[int, tuple[int, ...]], ...]
    """Boundaries that are the latest of several others."""
    furthest: Floats
    """[i, j] bounds the time from boundary i to boundary j from above, as far as constants tell."""

    @property
    def boundaries(self) -> int:
        return len(self.furthest)

    def precedes(self, first: int, second: int) -> bool:
        """Whether `first` is never later than `second`."""
        return bool(self.furthest[second, first] <= 1e-9)

    def within(self, start: int, end: int, interval: Interval) -> bool:
        return self.precedes(interval.start, start) and self.precedes(end, interval.end)

    def ordered(self, first: int, second: int) -> "Timeline":
        """The same, with `first` not later than `second`."""
        furthest = np.minimum(self.furthest, self.furthest[:, [second]] + self.furthest[[first], :])
        return replace(self, orders=(*self.orders, (first, second)), furthest=furthest)

    def boundary(self, moment: Moment) -> int:
        interval = next(interval for interval in self.intervals if interval.phase.name == moment.phase)
        return interval.start if moment.edge == "start" else interval.end

    def relations(self) -> Iterator[tuple[Interval, Relation]]:
        return ((interval, relation) for interval in self.intervals for relation in interval.phase.relations)

    def name_of(self, start: int, end: int) -> str:
        """The outermost phase between two boundaries, else the phases that end at the two."""
        for interval in self.intervals:
            if (interval.start, interval.end) == (start, end):
                return interval.phase.name
        names = {interval.end: interval.phase.name for interval in reversed(self.intervals)} | {
            START: "start"
        }
        return f"{names[start]}_to_{names[end]}"


def flatten(root: Phase) -> Timeline:
    builder = _Builder()
    builder.place(root, START, END, timed=False)
    furthest = np.full((builder.boundaries,) * 2, math.inf)
    np.fill_diagonal(furthest, 0.0)
    for first, second in builder.orders:
        furthest[second, first] = 0.0
    for interval in builder.intervals:
        span, start, end = interval.phase.duration, interval.start, interval.end
        low, high = (enclose(span.low, {})[0], enclose(span.high, {})[1]) if span else (0.0, math.inf)
        furthest[start, end] = min(furthest[start, end], high)
        furthest[end, start] = min(furthest[end, start], -max(low, 1e-6))
    for via in range(builder.boundaries):
        furthest = np.minimum(furthest, furthest[:, [via]] + furthest[[via], :])
    return Timeline(tuple(builder.intervals), tuple(builder.orders), tuple(builder.joins), furthest)


class _Builder:
    def __init__(self) -> None:
        self.boundaries = 2
        self.intervals: list[Interval] = []
        self.orders: list[tuple[int, int]] = []
        self.joins: list[tuple[int, tuple[int, ...]]] = []

    def place(self, phase: Phase, start: int, end: int, timed: bool) -> None:
        self.intervals.append(Interval(phase, start, end))
        timed = timed or phase.duration is not None
        if phase.kind == "serial":
            edges = [start, *(self._new() for _ in phase.children[1:]), end]
            for child, child_start, child_end in zip(phase.children, edges, edges[1:], strict=False):
                self.place(child, child_start, child_end, timed)
        elif phase.kind == "parallel":
            for child, child_end in zip(phase.children, self._ends(phase, end, timed), strict=True):
                self.place(child, start, child_end, timed)

    def _ends(self, phase: Phase, end: int, timed: bool) -> list[int]:
        """A member with no end of its own stops with the phase; the others may stop earlier."""
        keys = [_ending(child) if phase.overlap == "start" else None for child in phase.children]
        own = list(dict.fromkeys(key for key in keys if key is not None))
        may_outlast = timed and None in keys
        if len(own) <= 1 and not may_outlast:
            return [end] * len(keys)
        ends = {key: self._new() for key in own}
        self.orders += [(earlier, end) for earlier in ends.values()]
        if not may_outlast:
            self.joins.append((end, tuple(ends.values())))
        return [end if key is None else ends[key] for key in keys]

    def _new(self) -> int:
        self.boundaries += 1
        return self.boundaries - 1


def _ending(phase: Phase) -> object | None:
    """None if the phase can last as long as is asked; else a key, equal for phases that end together."""
    if phase.duration is not None:
        return phase.duration.low if phase.duration.low == phase.duration.high else phase.name
    elastic = [_ending(child) is None for child in phase.children]
    stretches = all(elastic) if phase.kind == "drive" or phase.overlap == "equal" else any(elastic)
    return None if stretches else phase.name
