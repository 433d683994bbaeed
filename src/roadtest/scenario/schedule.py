"""Schedules: for each actor, the ordered boundaries at which its plan may change."""

import random
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import combinations, islice, pairwise

from roadtest.core.errors import InputError
from roadtest.scenario.model import Scenario
from roadtest.scenario.timeline import END, START, Timeline
from roadtest.scenario.variants import Variant, variants

MAX_SCHEDULES = 64
DRAWN_SCHEDULES = 40
"""Phases that float, as those of a mix do, can come in very many orders: this many are drawn."""


@dataclass(frozen=True, slots=True)
class Leg:
    """A piece of one actor's plan. Its columns are called `<name>.<what>`."""

    name: str
    start: int
    end: int
    continues: bool = False
    """Whether the sweep of the leg before goes on through this one."""


@dataclass(frozen=True, slots=True)
class Schedule:
    timeline: Timeline
    legs: dict[str, tuple[Leg, ...]]
    variant: Variant
    variant_index: int


def schedules(scenario: Scenario) -> list[Schedule]:
    """One for each variant and each order in which the boundaries that matter to one actor can come."""
    found = []
    for index, variant in enumerate(variants(scenario)):
        if variant.timeline.loose:
            rng = random.Random(0)
            drawn = (next(_orderings(scenario, variant.timeline, rng)) for _ in range(DRAWN_SCHEDULES))
            timelines = list({(each.furthest.tobytes(), each.orders): each for each in drawn}.values())
        else:
            timelines = list(islice(_orderings(scenario, variant.timeline), MAX_SCHEDULES + 1))
        if len(timelines) > MAX_SCHEDULES:
            raise InputError(
                f"the parallel phases that bind one actor can end in more than {MAX_SCHEDULES} orders",
                scenario.root.origin.location,
                "Give them durations that settle the order, or write a serial of parallels.",
            )
        for timeline in timelines:
            legs = {actor: _legs(timeline, actor, own) for actor, own in _knots(scenario, timeline).items()}
            found.append(Schedule(timeline, legs, variant, index))
    return found


def _orderings(
    scenario: Scenario, timeline: Timeline, rng: random.Random | None = None
) -> Iterator[Timeline]:
    options = _next_decision(scenario, timeline)
    if rng:
        rng.shuffle(options)
    for option in options:
        yield from _orderings(scenario, option, rng)
    if not options:
        yield timeline


def _next_decision(scenario: Scenario, timeline: Timeline) -> list[Timeline]:
    if timeline.extremes:
        boundary, members = timeline.extremes[0]
        order = 1 if timeline.precedes(boundary, members[0]) else -1
        # A member that another always outdoes could be the extreme only in a tie.
        outdone = {
            own: sum(timeline.precedes(*(other, own)[::order]) for other in members if other != own)
            for own in members
        }
        settled = replace(timeline, extremes=timeline.extremes[1:])
        options = [
            settled.merged([(boundary, member)], timeline.boundaries)
            for member in members
            if outdone[member] == min(outdone.values())
        ]
        return [option for option in options if option.possible] or options[:1]
    for own in _knots(scenario, timeline).values():
        for first, second in combinations(sorted(own), 2):
            if not _comparable(timeline, first, second):
                return [timeline.ordered(first, second), timeline.ordered(second, first)]
    return []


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
    sweeps = [each for each in timeline.intervals if each.phase.sweep and each.phase.actor == actor]
    return tuple(
        Leg(
            owned_name(timeline.name_of(start, end), actor),
            start,
            end,
            any(start != each.start and timeline.within(start, end, each) for each in sweeps),
        )
        for start, end in pairwise([START, *inner, END])
    )


def owned_name(phase: str, actor: str) -> str:
    """The prefix of the columns for what an actor does in a phase."""
    return phase if phase.endswith(f".{actor}") else f"{phase}.{actor}"
