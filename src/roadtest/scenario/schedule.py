"""Schedules: for each actor, the ordered boundaries at which its plan may change."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations, islice, pairwise

from roadtest.core.errors import InputError
from roadtest.scenario.model import Scenario
from roadtest.scenario.timeline import END, START, Timeline, flatten

MAX_SCHEDULES = 64


@dataclass(frozen=True, slots=True)
class Leg:
    """A piece of one actor's plan. Its columns are called `<name>.<what>`."""

    name: str
    start: int
    end: int


@dataclass(frozen=True, slots=True)
class Schedule:
    timeline: Timeline
    legs: dict[str, tuple[Leg, ...]]


def schedules(scenario: Scenario) -> list[Schedule]:
    """One schedule for each order in which the boundaries that matter to one actor can come."""
    found = list(islice(_orderings(scenario, flatten(scenario.root)), MAX_SCHEDULES + 1))
    if len(found) > MAX_SCHEDULES:
        raise InputError(
            f"the parallel phases that bind one actor can end in more than {MAX_SCHEDULES} different orders",
            scenario.root.origin.location,
            "Give them durations that settle the order, or write a serial of parallels.",
        )
    return found


def _orderings(scenario: Scenario, timeline: Timeline) -> Iterator[Schedule]:
    knots = _knots(scenario, timeline)
    for own in knots.values():
        for first, second in combinations(sorted(own), 2):
            if not _comparable(timeline, first, second):
                yield from _orderings(scenario, timeline.ordered(first, second))
                yield from _orderings(scenario, timeline.ordered(second, first))
                return
    yield Schedule(timeline, {actor: _legs(timeline, actor, own) for actor, own in knots.items()})


def _knots(scenario: Scenario, timeline: Timeline) -> dict[str, set[int]]:
    knots = {actor.name: {START, END} for actor in scenario.actors}
    for interval in timeline.intervals:
        for actor in {interval.phase.actor, *(relation.actor for relation in interval.phase.relations)}:
            if actor:
                knots[actor] |= {interval.start, interval.end}
    pairs = [
        (interval, relation, relation.reference)
        for interval, relation in timeline.relations()
        if relation.reference
    ]
    for interval, relation, reference in pairs:
        # The ego does as it likes, so the other actor must be able to make up for it.
        boundary = interval.boundary_of(relation)
        if (
            relation.actor == scenario.ego
            and boundary is not None
            and all(_comparable(timeline, boundary, knot) for knot in knots[reference])
        ):
            knots[reference].add(boundary)
    count = 0
    while count < (count := sum(map(len, knots.values()))):
        # Two actors that move together throughout must change their motion together.
        for interval, relation, reference in pairs:
            if relation.at == "all":
                shared = {interval.start, interval.end} | {
                    knot
                    for knot in knots[relation.actor] | knots[reference]
                    if not timeline.precedes(knot, interval.start)
                    and not timeline.precedes(interval.end, knot)
                }
                knots[relation.actor] |= shared
                knots[reference] |= shared
    return knots


def _comparable(timeline: Timeline, first: int, second: int) -> bool:
    return timeline.precedes(first, second) or timeline.precedes(second, first)


def _legs(timeline: Timeline, actor: str, knots: set[int]) -> tuple[Leg, ...]:
    inner = sorted(
        knots - {START, END}, key=lambda knot: (sum(timeline.precedes(other, knot) for other in knots), knot)
    )
    names = ((timeline.name_of(start, end), start, end) for start, end in pairwise([START, *inner, END]))
    return tuple(Leg(owned_name(name, actor), start, end) for name, start, end in names)


def owned_name(phase: str, actor: str) -> str:
    """The prefix of the columns for what an actor does in a phase."""
    return phase if phase.endswith(f".{actor}") else f"{phase}.{actor}"
