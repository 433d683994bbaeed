"""How the scenarios of a mix overlap in time.

One leads, and each other begins after a delay of its own. A driven ego cannot be made to hold its speed, so
a scenario that prescribes it must begin before the ego has cause to react: within the leader's first phase.
"""

import math
from collections.abc import Sequence
from dataclasses import replace

from roadtest.logic.evaluation import enclose
from roadtest.logic.expression import Constant
from roadtest.scenario.model import DEFAULT_DURATION, Phase, Relation, Scenario, Span
from roadtest.scenario.relations import ZERO, Modifiers

_SHORTEST = DEFAULT_DURATION[0]


def staggered(scenario: Scenario) -> Scenario:
    def visit(phase: Phase) -> Phase:
        phase = replace(phase, children=tuple(map(visit, phase.children)))
        # A mix that states its own timing keeps it.
        left_open = phase.overlap == "any" and not (phase.start_to_start or phase.end_to_end)
        return (
            _stagger(phase, scenario) if left_open and any(child.mixed for child in phase.children) else phase
        )

    return replace(scenario, root=visit(scenario.root))


def _stagger(mix: Phase, scenario: Scenario) -> Phase:
    actors = {actor.name: actor for actor in scenario.actors}

    def cast(part: Phase) -> set[str]:
        named = {name for own in part.walk() for name in (own.actor, *(each.actor for each in own.relations))}
        return {name for name in named if name and name != scenario.ego}

    def binds_ego(part: Phase) -> bool:
        return any(each.actor == scenario.ego for own in part.walk() for each in own.relations)

    # Weather has nothing to wait for, and nobody can keep background traffic in place meanwhile.
    acting = [
        part
        for part in mix.children
        if (cast(part) or binds_ego(part)) and not any(actors[name].free for name in cast(part))
    ]
    parts = []
    for part in mix.children:
        own = _without_idle_drives(part, scenario.ego)
        # An ego that sees a junction slows at once.
        if part in acting[1:] and not (binds_ego(part) and scenario.ways):
            pinned, leader = binds_ego(part), acting[0]
            delay = Span(ZERO, Constant(_lead_in(leader) if pinned else _least(leader)))
            steady = [*sorted(cast(part) - cast(leader)), scenario.ego] if pinned else []
            wait = Phase(f"{part.name}.delay", "wait", part.origin, delay, relations=_steady(steady, part))
            own = Phase(f"{part.name}.delayed", "serial", part.origin, children=(wait, own))
        if part in acting and (idle := sorted(cast(part))):
            # Left to chance, a car that has played its part might stop in the ego's way.
            rest = Phase(f"{part.name}.rest", "wait", part.origin, relations=_steady(idle, part))
            own = Phase(f"{part.name}.in_all", "serial", part.origin, children=(own, rest))
        parts.append(own)
    return replace(mix, children=tuple(parts), overlap="start")


def _steady(actors: Sequence[str | None], part: Phase) -> tuple[Relation, ...]:
    """For the plan alone: no scenario asks for it, so the matcher does not."""
    origin = replace(part.origin, text="keep_speed()")
    return tuple(
        replace(Modifiers(name, origin).keep("speed"), tolerance=math.inf) for name in actors if name
    )


def _without_idle_drives(phase: Phase, ego: str | None) -> Phase:
    """The ego's plan need not bend where nothing is asked of it, and each bend adds orders to choose from."""
    if phase.kind == "drive" and phase.actor == ego and not (phase.relations or phase.sweep):
        return replace(phase, kind="wait", actor=None)
    return replace(phase, children=tuple(_without_idle_drives(child, ego) for child in phase.children))


def _least(phase: Phase) -> float:
    """The shortest time that it can take."""
    inner = [_least(child) for child in phase.children if not child.timeless] or [
        0.0 if phase.duration else _SHORTEST
    ]
    own = enclose(phase.duration.low, {})[0] if phase.duration else 0.0
    return (
        max(
            own,
            sum(inner) if phase.kind == "serial" else min(inner) if phase.kind == "one_of" else max(inner),
        )
        or _SHORTEST
    )


def _lead_in(phase: Phase) -> float:
    """The shortest time until the first of its phases ends."""
    serials = [own for own in phase.walk() if own.kind == "serial"]
    firsts = [next((child for child in own.children if not child.timeless), own) for own in serials]
    return min(map(_least, [phase, *firsts]))
