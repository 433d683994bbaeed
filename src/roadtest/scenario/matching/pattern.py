"""One variant of a scenario as checks on a trace, ready for the search."""

import math
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path

import numpy as np

from roadtest.core.arrays import Integers, Mask, Real
from roadtest.core.trace import COLUMNS, Trace
from roadtest.logic.evaluation import evaluate, variables_from
from roadtest.logic.expression import Expression, apply
from roadtest.motion.overlaps import overlapping
from roadtest.road.corridors import Corridors
from roadtest.scenario.matching import checks as table
from roadtest.scenario.matching import search
from roadtest.scenario.matching.reading import TraceReader
from roadtest.scenario.model import DEFAULT_DURATION, Relation, Scenario
from roadtest.scenario.plan import duration_column
from roadtest.scenario.relations import endings
from roadtest.scenario.timeline import END, START, Interval, Timeline

_NOMINAL_LANE_WIDTH = 3.5
_ENDLESS = 10**9
_ROUNDING = 1e-9
_FINEST = 0.02

Finder = Callable[[Integers, Mask], tuple[Integers, Integers]]
"""From some tests, and which tests have an open end, to the boundaries and the broken check of each."""


@dataclass(frozen=True, slots=True)
class Recorded:
    """What sets traces that are cut from a log apart from simulated ones. Each has a value for each test."""

    latest_start: Integers
    """The scenario may begin at any sample up to this."""
    blur: Integers
    """The steps over which smoothing has spread a jump in acceleration."""


class Pattern:
    def __init__(
        self, scenario: Scenario, timeline: Timeline, corridors: Corridors, trusted: Collection[Relation] = ()
    ) -> None:
        """The `trusted` relations are the last to be blamed."""
        self.timeline, self._corridors = timeline, corridors
        self._rank = [
            sum(timeline.precedes(other, own) for other in range(timeline.boundaries))
            for own in range(timeline.boundaries)
        ]
        untils = [
            (interval, relation)
            for interval in timeline.intervals
            for relation in (endings(interval.phase.until) if interval.phase.until else ())
        ]
        self._relations = sorted(
            [*timeline.relations(), *untils], key=lambda pair: (pair[1] not in trusted, self._due(pair))
        )
        edges = {(interval.start, interval.end) for interval in timeline.intervals} | set(timeline.orders)
        self._forward = set(edges)
        edges |= {(offset.first, offset.second) for offset in timeline.offsets}
        self._edges = sorted(edges, key=lambda edge: (self._rank[edge[0]], self._rank[edge[1]], edge))
        self._names = [actor.name for actor in scenario.actors]
        self._others = [
            index for index, name in enumerate(self._names) if name != scenario.ego and scenario.ego
        ]
        self.reasons = [_reason(interval, relation) for interval, relation in self._relations]
        self.reasons += ["avoid_collisions: two vehicles other than the ego collided"] * (
            len(self._others) > 1
        )
        self.reasons.append("duration: the trace is too short for the scenario")
        """Index -1 is the last."""

    def finder(
        self, trace: Trace, row: Mapping[str, Real], last: Integers, recorded: Recorded | None = None
    ) -> Finder:
        tests, timeline = len(trace.samples), self.timeline
        # A beginning counts once a phase is complete, so a start that ends none will not do.
        inner = sorted({interval.end for interval in timeline.intervals} - {END})
        firsts = [
            own
            for own in inner
            if not any(timeline.precedes(other, own) and not timeline.precedes(own, other) for other in inner)
        ]
        problem = self._problem(trace, row, recorded)
        beyond = int(np.maximum(problem.steps[:, 0], 0).sum(axis=0).max()) + 1
        work = table.work_for(problem, trace.steps + beyond + 1)

        def find(chosen: Integers, open_end: Mask) -> tuple[Integers, Integers]:
            found, broken = np.full((timeline.boundaries, tests), -1), np.full(tests, -1)
            search.search(
                problem,
                work,
                chosen,
                trace.samples,
                last,
                open_end,
                np.array(firsts, dtype=np.int64),
                beyond,
                found,
                broken,
            )
            return found, broken

        return find

    def _due(self, pair: tuple[Interval, Relation]) -> tuple[int, int]:
        """Relations are blamed in the order in which they fall due."""
        interval, relation = pair
        return (
            (self._rank[interval.start], 2)
            if relation.at == "start"
            else (self._rank[interval.end], relation.at == "end")
        )

    def _problem(self, trace: Trace, row: Mapping[str, Real], recorded: Recorded | None) -> table.Problem:
        tests, timeline = len(trace.samples), self.timeline
        latest_start = recorded.latest_start if recorded else np.zeros(tests, dtype=np.int64)
        spread = int(latest_start.max(initial=0))
        checks = []
        codes: list[Real] = [np.zeros((0, tests), dtype=np.uint8)]
        series: list[Real] = [np.zeros((0, tests))]
        limits = np.zeros((len(self.reasons) - 1, 2, tests))

        @lru_cache(maxsize=2)
        def reader(first: int, stop: int, looking_back: bool) -> Callable[[Expression], Real]:
            """A phase's relations tend to read the same states."""
            return cache(TraceReader(trace, row, self._corridors, slice(first, stop), looking_back).__call__)

        for index, (interval, relation) in enumerate(self._relations):
            boundary = interval.boundary_of(relation)
            window = self._window(
                *((interval.start, interval.end) if boundary is None else (boundary, boundary)), trace, spread
            )
            read = reader(window.start, window.stop, relation.at in ("end", "before"))
            tied = relation.at in ("change", "steady", "total")
            measure = evaluate(
                apply("abs", relation.measure) if relation.either_way and not tied else relation.measure, read
            )
            measure = np.broadcast_to(measure, (window.stop - window.start, tests))
            if relation.at == "total":
                measure = (np.cumsum(measure, axis=0) - measure) * trace.dt
            elif relation.at == "before":
                measure = measure == 1
            low, high = (
                evaluate(limit * relation.scale, read) for limit in (relation.span.low, relation.span.high)
            )
            slack = _slack(relation, low, high) + _ROUNDING
            low, high = low - slack, high + slack
            if tied:
                kind, rows, limits[index, 0], limits[index, 1] = (
                    table.STEADY if relation.at == "steady" else table.CHANGE,
                    series,
                    low,
                    high,
                )
                entry = measure
            else:
                kind = (
                    table.POINT
                    if boundary is not None
                    else table.BEFORE
                    if relation.at == "before"
                    else table.ABOUT_THROUGHOUT
                    if relation.axis == "acceleration"
                    else table.THROUGHOUT
                )
                rows, entry = (
                    codes,
                    (~(measure >= low)).view(np.uint8) * table.BELOW
                    + (~(measure <= high)).view(np.uint8) * table.ABOVE,
                )
                if recorded and relation.axis == "acceleration":
                    entry = _blurred(entry, recorded.blur)
            subject = self._edges.index((interval.start, interval.end)) if boundary is None else boundary
            may_skip = relation.axis in ("position", "speed") and boundary != START
            checks.append(
                (kind, subject, window.start, len(entry), sum(map(len, rows)), relation.either_way, may_skip)
            )
            rows.append(entry)
        if len(self._others) > 1:
            checks.append(
                (
                    table.THROUGHOUT,
                    self._edges.index((START, END)),
                    0,
                    trace.steps,
                    sum(map(len, codes)),
                    False,
                    False,
                )
            )
            codes.append(overlapping(trace, self._others).view(np.uint8))
        joined = (*timeline.joins, *timeline.extremes)
        joins = np.zeros((len(joined), timeline.boundaries), dtype=np.bool_)
        for own, (_, members) in zip(joins, joined, strict=True):
            own[list(members)] = True
        steering = self.steering()
        order = sorted(
            range(timeline.boundaries), key=lambda own: (own != END, steering[own] < 0, self._rank[own])
        )
        last_steering = -1
        if recorded:
            # With a free start, the manoeuvre is what anchors a match in time.
            order.sort(key=lambda own: (steering[own] < 0, own != START))
            closing = [each.start for each in timeline.intervals if each.end == END and self._steers(each)]
            last_steering = max(closing, key=self._rank.__getitem__, default=-1)
        return table.Problem(
            np.array(checks, dtype=np.int64).reshape(-1, 7),
            _stacked(codes),
            _stacked(series),
            limits,
            np.array(self._edges, dtype=np.int64),
            self._steps(trace, row),
            np.array([boundary for boundary, _ in joined], dtype=np.int64),
            joins,
            np.array(order, dtype=np.int64),
            steering,
            trace.states[COLUMNS.index("lane")],
            table.ONSET_SPEED / _NOMINAL_LANE_WIDTH * trace.dt,
            latest_start,
            last_steering,
        )

    def _window(self, first: int, last: int, trace: Trace, spread: int) -> slice:
        """The samples that can lie between two boundaries."""
        furthest, slack = self.timeline.furthest, self.timeline.boundaries + 1
        start = max(math.floor(-furthest[first, START] / trace.dt) - slack, 0)
        stop = 1 if last == START else math.ceil(min(furthest[START, last] / trace.dt, _ENDLESS)) + slack + 1
        return slice(min(start, trace.steps), min(stop + spread, trace.steps))

    def _steps(self, trace: Trace, row: Mapping[str, Real]) -> Integers:
        """A duration may be out by one step, but a phase takes at least one."""
        steps = np.empty((len(self._edges), 2, len(trace.samples)), dtype=np.int64)
        steps[:, 0], steps[:, 1] = (
            [[0 if edge in self._forward else -_ENDLESS] for edge in self._edges],
            _ENDLESS,
        )
        spans = [(offset.first, offset.second, offset.span) for offset in self.timeline.offsets]
        for interval in self.timeline.intervals:
            own = steps[self._edges.index((interval.start, interval.end))]
            own[0] = np.maximum(own[0], 1)
            if self._must_dwell(interval):
                planned = row.get(duration_column(self.timeline, interval.start, interval.end), np.nan)
                own[0] = np.maximum(
                    own[0], np.ceil(np.fmin(planned, DEFAULT_DURATION[0]) / trace.dt - 1 - 1e-6)
                )
            spans += [(interval.start, interval.end, span)] if (span := interval.phase.duration) else []
        for first, second, span in spans:
            own = steps[self._edges.index((first, second))]
            low, high = (evaluate(limit, variables_from(row)) / trace.dt for limit in (span.low, span.high))
            own[0] = np.maximum(own[0], np.ceil(low - 1 - 1e-6))
            own[1] = np.minimum(own[1], np.floor(high + 1 + 1e-6))
        return steps

    def _must_dwell(self, interval: Interval) -> bool:
        """Whether a phase holds something for no stated time. Passing through a value is not holding it."""
        timeline = self.timeline
        holds = any(
            own.at in ("all", "steady") and own.tolerance < math.inf for own in interval.phase.relations
        )
        return holds and not any(
            (other.phase.duration and (other.start, other.end) == (interval.start, interval.end))
            or (
                other.phase.until
                and not timeline.precedes(other.end, interval.start)
                and not timeline.precedes(interval.end, other.start)
            )
            for other in timeline.intervals
        )

    def steering(self) -> Integers:
        """For each boundary, an actor that the phase from there takes to a lane."""
        steering = np.full(self.timeline.boundaries, -1)
        for interval, relation in self._relations:
            if takes_to_lane(relation):
                steering[interval.start] = self._names.index(relation.actor)
        return steering

    def _steers(self, interval: Interval) -> bool:
        return any(map(takes_to_lane, interval.phase.relations))


def takes_to_lane(relation: Relation) -> bool:
    return relation.axis == "lane" and relation.at in ("end", "change")


def _stacked(parts: list[Real]) -> Real:
    """The search reads down a column, whose rows would evict each other were they a power of two apart."""
    tests, kind = parts[0].shape[1], parts[0].dtype
    stacked = np.empty((sum(map(len, parts)), tests + 64 // kind.itemsize), kind)
    np.concatenate(parts, out=stacked[:, :tests])
    return stacked


def _blurred(codes: Real, blur: Integers) -> Real:
    """What holds at a sample is taken to hold at those around it."""
    inside = codes == table.INSIDE
    near = inside.copy()
    for shift in range(1, int(blur.max(initial=0)) + 1):
        near[shift:] |= inside[:-shift] & (shift <= blur)
        near[:-shift] |= inside[shift:] & (shift <= blur)
    return codes * ~near


def _slack(relation: Relation, low: Real, high: Real) -> Real:
    """A gentle acceleration adds up over time, so the tolerance must not let a steady speed pass for it."""
    if relation.name != "acceleration":
        return relation.tolerance
    from_zero = np.maximum(low, -high)
    return np.where(
        from_zero > 0, np.minimum(np.maximum(from_zero / 2, _FINEST), relation.tolerance), relation.tolerance
    )


def _reason(interval: Interval, relation: Relation) -> str:
    where, who = relation.origin.location, relation.actor or interval.phase.actor or relation.name
    return (
        f"{who}: {relation.origin.text} did not hold in {interval.phase.name} "
        f"({Path(where.file).name}:{where.line})"
    )
