"""The tree of phases, flattened to boundaries in time and the intervals between them."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise

import numpy as np

from roadtest.core.arrays import Floats
from roadtest.core.errors import InputError
from roadtest.logic.evaluation import enclose
from roadtest.logic.expression import Moment
from roadtest.scenario.model import Origin, Phase, Relation, Span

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
class Offset:
    """The time from one boundary to another, which may be negative, lies in a span."""

    name: str
    first: int
    second: int
    span: Span
    origin: Origin


@dataclass(frozen=True, slots=True)
class Timeline:
    intervals: tuple[Interval, ...]
    """Outer ones before inner ones."""
    orders: tuple[tuple[int, int], ...]
    """Pairs of boundaries that no phase joins, the first not later than the second."""
    joins: tuple[tuple[int, tuple[int, ...]], ...]
    """Boundaries that are the latest of several others."""
    extremes: tuple[tuple[int, tuple[int, ...]], ...]
    """The same for the first start and the last end of members that float: a schedule picks which it is."""
    offsets: tuple[Offset, ...]
    floating: dict[str, int]
    """The starts of the phases that follow no other, by the phases' names."""
    instants: dict[str, int]
    """The boundaries of the phases that take no time."""
    furthest: Floats = field(default_factory=lambda: np.zeros((0, 0)))
    """[i, j] bounds the time from boundary i to boundary j from above, as far as constants tell."""

    @property
    def boundaries(self) -> int:
        return len(self.furthest)

    @property
    def possible(self) -> bool:
        return bool(self.furthest.diagonal().min() > -1e-9)

    @property
    def loose(self) -> bool:
        """Whether phases run side by side with starts of their own, and so can come in very many orders."""
        return bool(self.floating) or any(interval.phase.mixed for interval in self.intervals)

    def precedes(self, first: int, second: int) -> bool:
        """Whether `first` is never later than `second`."""
        return bool(self.furthest[second, first] <= 1e-9)

    def within(self, start: int, end: int, interval: Interval) -> bool:
        return self.precedes(interval.start, start) and self.precedes(end, interval.end)

    def ordered(self, first: int, second: int) -> "Timeline":
        """The same, with `first` not later than `second`."""
        furthest = np.minimum(self.furthest, self.furthest[:, [second]] + self.furthest[[first], :])
        return replace(self, orders=(*self.orders, (first, second)), furthest=furthest)

    def merged(self, pairs: Sequence[tuple[int, int]], boundaries: int) -> "Timeline":
        """The same, with the two boundaries of each pair made one, and all numbered anew."""
        group = list(range(boundaries))
        for pair in pairs:
            kept, dropped = sorted(group[own] for own in pair)
            # A scenario that would end as it starts keeps both, and is found impossible.
            group = [kept if own == dropped != END else own for own in group]
        new = [sorted(set(group)).index(own) for own in group]
        joins, extremes = (
            tuple(
                (new[own], tuple(dict.fromkeys(new[member] for member in members)))
                for own, members in groups
                if new[own] not in (new[member] for member in members)
            )
            for groups in (self.joins, self.extremes)
        )
        orders = [(new[a], new[b]) for a, b in (*self.orders, *pairs, *(pair[::-1] for pair in pairs))]
        timeline = Timeline(
            tuple(Interval(each.phase, new[each.start], new[each.end]) for each in self.intervals),
            tuple(dict.fromkeys((first, second) for first, second in orders if first != second)),
            joins,
            extremes,
            tuple(replace(each, first=new[each.first], second=new[each.second]) for each in self.offsets),
            {name: new[own] for name, own in self.floating.items()},
            {name: new[own] for name, own in self.instants.items()},
        )
        return replace(timeline, furthest=_furthest(timeline, max(new) + 1))

    def boundary(self, moment: Moment) -> int | None:
        """None for a phase of another branch."""
        for interval in self.intervals:
            if interval.phase.name == moment.phase:
                return interval.start if moment.edge == "start" else interval.end
        return self.instants.get(moment.phase)

    def relations(self) -> Iterator[tuple[Interval, Relation]]:
        return ((interval, relation) for interval in self.intervals for relation in interval.phase.relations)

    def name_of(self, start: int, end: int) -> str:
        """The outermost phase between two boundaries, else the phases that end at the two."""
        for interval in self.intervals:
            if (interval.start, interval.end) == (start, end):
                return interval.phase.name
        names = {own: f"{name}_start" for name, own in self.floating.items()}
        names |= {interval.end: interval.phase.name for interval in reversed(self.intervals)} | {
            START: "start"
        }
        return f"{names[start]}_to_{names[end]}"


def flatten(root: Phase) -> Timeline:
    """`root` is that of a variant."""
    builder = _Builder()
    builder.place(root, START, END, timed=False)
    timeline = Timeline(
        tuple(builder.intervals),
        tuple(builder.orders),
        tuple(builder.joins),
        tuple(builder.extremes),
        tuple(builder.offsets),
        builder.floating,
        builder.instants,
    )
    awaited = {
        interval: boundary
        for interval in timeline.intervals
        if (until := interval.phase.until) and until.moment
        if (boundary := timeline.boundary(until.moment)) is not None
    }
    _refuse_deadlock(root, awaited)
    return timeline.merged(
        [(interval.end, boundary) for interval, boundary in awaited.items()], builder.boundaries
    )


def _refuse_deadlock(root: Phase, awaited: dict[Interval, int]) -> None:
    """In time alone, a phase could simply end together with what it waits for, and what waits for it."""
    follows = {interval.end: own for interval, own in awaited.items() if own != interval.end}
    for interval in awaited:
        phase, chain = interval.phase, [interval.end]
        while chain[-1] in follows and len(chain) <= len(follows):
            chain.append(follows[chain[-1]])
        moment = phase.until.moment if phase.until else None
        if interval.end in chain[1:] or (moment and moment.phase in _successors(root, phase.name)):
            raise InputError(
                "this waits for an event that can come only after it has ended",
                phase.origin.location,
                "Let something else emit one of the events.",
            )


def _successors(root: Phase, name: str) -> set[str]:
    """The phases that a serial puts after the one of that name."""
    return {
        later.name
        for serial in root.walk()
        if serial.kind == "serial"
        for index, child in enumerate(serial.children)
        if any(own.name == name for own in child.walk())
        for sibling in serial.children[index + 1 :]
        for later in sibling.walk()
    }


def _furthest(timeline: Timeline, boundaries: int) -> Floats:
    furthest = np.full((boundaries,) * 2, math.inf)
    np.fill_diagonal(furthest, 0.0)
    links: list[tuple[int, int, Span | None, float]] = [(*order, None, 0.0) for order in timeline.orders]
    links += [(each.start, each.end, each.phase.duration, 1e-6) for each in timeline.intervals]
    links += [(each.first, each.second, each.span, -math.inf) for each in timeline.offsets]
    for start, end, span, least in links:
        low, high = (enclose(span.low, {})[0], enclose(span.high, {})[1]) if span else (least, math.inf)
        furthest[start, end] = min(furthest[start, end], high)
        furthest[end, start] = min(furthest[end, start], -max(low, least))
    for via in range(boundaries):
        furthest = np.minimum(furthest, furthest[:, [via]] + furthest[[via], :])
    return furthest


class _Builder:
    def __init__(self) -> None:
        self.boundaries = 2
        self.intervals: list[Interval] = []
        self.orders: list[tuple[int, int]] = []
        self.joins: list[tuple[int, tuple[int, ...]]] = []
        self.extremes: list[tuple[int, tuple[int, ...]]] = []
        self.offsets: list[Offset] = []
        self.floating: dict[str, int] = {}
        self.instants: dict[str, int] = {}

    def place(self, whole: Phase, start: int, end: int, timed: bool) -> None:
        phase = replace(whole, children=tuple(child for child in whole.children if not child.timeless))
        self.intervals.append(Interval(phase, start, end))
        timed = timed or phase.duration is not None
        if phase.kind == "serial" or (len(phase.children) <= 1 and phase.overlap not in ("start", "equal")):
            places = list(pairwise([start, *(self._new() for _ in phase.children[1:]), end]))
        elif phase.overlap in ("start", "equal") and not (phase.start_to_start or phase.end_to_end):
            places = [(start, own) for own in self._ends(phase, end, timed)]
        else:
            places = self._float(phase, start, end) if phase.children else []
        now, remaining = start, iter(places)
        for child in whole.children:
            if child.timeless:
                self.instants |= dict.fromkeys((each.name for each in child.walk()), now)
            else:
                first, last = next(remaining)
                self.place(child, first, last, timed)
                now = last if phase.kind == "serial" else start

    def _float(self, phase: Phase, start: int, end: int) -> list[tuple[int, int]]:
        """Members with a start or an end of their own, tied to those of the first."""
        overlap = phase.overlap
        starts = [start if overlap in ("start", "equal") else self._new() for _ in phase.children]
        ends = [end if overlap in ("end", "equal") else self._new() for _ in phase.children]
        for child, first, last in zip(phase.children[1:], starts[1:], ends[1:], strict=True):
            self.orders += {
                "inside": [(starts[0], first), (last, ends[0])],
                "full": [(first, starts[0]), (ends[0], last)],
                "initial": [(first, starts[0])],
                "final": [(ends[0], last)],
            }.get(overlap, [])
            for name, span, pair in (
                ("start_to_start", phase.start_to_start, (starts[0], first)),
                ("end_to_end", phase.end_to_end, (ends[0], last)),
            ):
                self.offsets += [Offset(f"{child.name}.{name}", *pair, span, phase.origin)] if span else []
        # All members share an instant.
        self.orders += [(first, last) for first in starts for last in ends]
        self.orders += [(start, first) for first in starts] + [(last, end) for last in ends]
        self.extremes += [(start, tuple(starts)), (end, tuple(ends))]
        self.floating |= {
            child.name: own for child, own in zip(phase.children, starts, strict=True) if own != start
        }
        return list(zip(starts, ends, strict=True))

    def _ends(self, phase: Phase, end: int, timed: bool) -> list[int]:
        """A member with no end of its own stops with the phase; the others may stop earlier."""
        keys = [_ending(child) if phase.overlap == "start" else None for child in phase.children]
        own = list(dict.fromkeys(key for key in keys if key is not None))
        may_outlast = (timed or phase.until is not None) and None in keys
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
    if phase.until or phase.sweep:
        return phase.name
    elastic = [_ending(child) is None for child in phase.children if not child.timeless]
    stretches = all(elastic) if not elastic or phase.overlap == "equal" else any(elastic)
    return None if stretches else phase.name
