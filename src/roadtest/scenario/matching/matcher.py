"""The matcher takes nothing on the director's word: it sees the trace, and the declared parameters."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from roadtest.core.arrays import Integers, Mask, Real
from roadtest.core.trace import COLUMNS, Trace
from roadtest.logic.evaluation import evaluate, variables_from
from roadtest.logic.expression import apply
from roadtest.motion.measures import overlapping
from roadtest.scenario.matching import search
from roadtest.scenario.matching.reading import TraceReader
from roadtest.scenario.model import Relation, Scenario
from roadtest.scenario.timeline import END, START, Interval, flatten

_NOMINAL_LANE_WIDTH = 3.5
_ENDLESS = 10**9
_ROUNDING = 1e-9


@dataclass(frozen=True, slots=True)
class Match:
    boundaries: Integers
    """(boundary, test): the sample at which each lies, or -1."""
    happened: Mask
    cut_short: Mask
    broken: Integers
    """For a test that is neither, an index into the matcher's `reasons`."""


class Matcher:
    def __init__(self, scenario: Scenario) -> None:
        self.timeline = timeline = flatten(scenario.root)
        self._rank = [
            sum(timeline.precedes(other, own) for other in range(timeline.boundaries))
            for own in range(timeline.boundaries)
        ]
        self._relations = sorted(timeline.relations(), key=self._due)
        edges = {(interval.start, interval.end) for interval in timeline.intervals} | set(timeline.orders)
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

    def match(self, trace: Trace, row: Mapping[str, Real], last: Integers, open_end: Mask) -> Match:
        """A match ends by the sample `last`; a trace with an `open_end` may be only its beginning."""
        tests, timeline = len(trace.samples), self.timeline
        found, broken = np.full((timeline.boundaries, tests), -1), np.full(tests, -1)
        inner = [own for own in range(timeline.boundaries) if own not in (START, END)]
        firsts = [
            own
            for own in inner
            if not any(timeline.precedes(other, own) and not timeline.precedes(own, other) for other in inner)
        ]
        problem = self._problem(trace, row)
        beyond = int(problem.steps[:, 0].sum(axis=0).max()) + 1
        search.search(
            problem,
            search.work_for(problem, trace.steps + beyond + 1),
            trace.samples,
            last,
            open_end,
            np.array(firsts, dtype=np.int64),
            beyond,
            found,
            broken,
        )
        return Match(found, found[END] >= 0, (found[START] >= 0) & (found[END] < 0), broken)

    def _due(self, pair: tuple[Interval, Relation]) -> tuple[int, int]:
        """Relations are blamed in the order in which they fall due."""
        interval, relation = pair
        return (
            (self._rank[interval.start], 2)
            if relation.at == "start"
            else (self._rank[interval.end], relation.at == "end")
        )

    def _problem(self, trace: Trace, row: Mapping[str, Real]) -> search.Problem:
        tests, timeline = len(trace.samples), self.timeline
        checks = []
        codes: list[Real] = [np.zeros((0, tests), dtype=np.uint8)]
        series: list[Real] = [np.zeros((0, tests))]
        limits = np.zeros((len(self.reasons) - 1, 2, tests))
        for index, (interval, relation) in enumerate(self._relations):
            boundary = interval.boundary_of(relation)
            window = self._window(
                *((interval.start, interval.end) if boundary is None else (boundary, boundary)), trace
            )
            read = TraceReader(trace, row, window, looking_back=relation.at == "end")
            tied = relation.at in ("change", "steady")
            measure = evaluate(
                apply("abs", relation.measure) if relation.either_way and not tied else relation.measure, read
            )
            measure = np.broadcast_to(measure, (window.stop - window.start, tests))
            slack = relation.tolerance + _ROUNDING
            low, high = (
                evaluate(limit * relation.scale + more, read)
                for limit, more in ((relation.span.low, -slack), (relation.span.high, slack))
            )
            if tied:
                kind, table, limits[index, 0], limits[index, 1] = (
                    search.CHANGE if relation.at == "change" else search.STEADY,
                    series,
                    low,
                    high,
                )
                entry = measure
            else:
                kind = (
                    search.POINT
                    if boundary is not None
                    else search.ABOUT_THROUGHOUT
                    if relation.axis == "acceleration"
                    else search.THROUGHOUT
                )
                table, entry = (
                    codes,
                    (~(measure >= low)).view(np.uint8) * search.BELOW
                    + (~(measure <= high)).view(np.uint8) * search.ABOVE,
                )
            subject = self._edges.index((interval.start, interval.end)) if boundary is None else boundary
            may_skip = relation.axis in ("position", "speed") and boundary != START
            checks.append(
                (kind, subject, window.start, len(entry), sum(map(len, table)), relation.either_way, may_skip)
            )
            table.append(entry)
        if len(self._others) > 1:
            checks.append(
                (
                    search.THROUGHOUT,
                    self._edges.index((START, END)),
                    0,
                    trace.steps,
                    sum(map(len, codes)),
                    False,
                    False,
                )
            )
            codes.append(overlapping(trace, self._others).view(np.uint8))
        joins = np.zeros((timeline.boundaries,) * 2, dtype=np.bool_)
        for boundary, members in timeline.joins:
            joins[boundary, list(members)] = True
        steering = self._steering()
        order = sorted(
            range(timeline.boundaries), key=lambda own: (own != END, steering[own] < 0, self._rank[own])
        )
        return search.Problem(
            np.array(checks, dtype=np.int64).reshape(-1, 7),
            np.concatenate(codes),
            np.concatenate(series),
            limits,
            np.array(self._edges, dtype=np.int64),
            self._steps(trace, row),
            joins,
            np.array(order, dtype=np.int64),
            steering,
            trace.states[COLUMNS.index("lane")],
            search.ONSET_SPEED / _NOMINAL_LANE_WIDTH * trace.dt,
        )

    def _window(self, first: int, last: int, trace: Trace) -> slice:
        """The samples that can lie between two boundaries."""
        furthest, slack = self.timeline.furthest, self.timeline.boundaries + 1
        start = max(math.floor(-furthest[first, START] / trace.dt) - slack, 0)
        stop = 1 if last == START else math.ceil(min(furthest[START, last] / trace.dt, _ENDLESS)) + slack + 1
        return slice(min(start, trace.steps), min(stop, trace.steps))

    def _steps(self, trace: Trace, row: Mapping[str, Real]) -> Integers:
        """A duration may be out by one step, but a phase takes at least one."""
        steps = np.empty((len(self._edges), 2, len(trace.samples)), dtype=np.int64)
        steps[:, 0], steps[:, 1] = 0, _ENDLESS
        for interval in self.timeline.intervals:
            own = steps[self._edges.index((interval.start, interval.end))]
            own[0] = np.maximum(own[0], 1)
            if span := interval.phase.duration:
                low, high = (
                    evaluate(limit, variables_from(row)) / trace.dt for limit in (span.low, span.high)
                )
                own[0], own[1] = (
                    np.maximum(own[0], np.ceil(low - 1 - 1e-6)),
                    np.minimum(own[1], np.floor(high + 1 + 1e-6)),
                )
        return steps

    def _steering(self) -> Integers:
        """For each boundary, an actor that the phase from there takes to a lane."""
        steering = np.full(self.timeline.boundaries, -1)
        for interval, relation in self._relations:
            if relation.axis == "lane" and relation.at in ("end", "change"):
                steering[interval.start] = self._names.index(relation.actor)
        return steering


def _reason(interval: Interval, relation: Relation) -> str:
    where = relation.origin.location
    return (
        f"{relation.actor}: {relation.origin.text} did not hold in {interval.phase.name} "
        f"({Path(where.file).name}:{where.line})"
    )
