"""Which of a goal's coverage buckets the domain rules out."""

import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from roadtest.api.assessing.studies import Studies, Study
from roadtest.assessment.plan import PlanGoal
from roadtest.core.files import write_whole
from roadtest.methods.closure.reachability import with_unreachable
from roadtest.scenario.coverage import Coverage, Goal, goals_of

_RULED_OUT = "unreachable.json"


def within_domain(
    items: Sequence[Coverage], goal: PlanGoal, used: Sequence[Study], studies: Studies
) -> list[Coverage]:
    """Marks those buckets as unreachable. Those that the scenario itself rules out stay holes."""
    plain = [_with_unreachable(own, set()) for own in items]
    if not goal.domain.ranges or all(own.grade == 1 for own in plain if own.goal.kind == "cover"):
        return plain
    beyond = {own.goal.name: {int(at) for at in (own.hits.ravel() == 0).nonzero()[0]} for own in plain}
    for study in used:
        if any(beyond.values()):
            ruled_out = _ruled_out(study)
            beyond = {name: own & ruled_out.get(name, set()) for name, own in beyond.items()}
    if not any(beyond.values()) or not (free := studies.outside_the_domain(goal, used[0])):
        return plain
    anyway = _ruled_out(free)
    return [_with_unreachable(own, beyond[own.goal.name] - anyway.get(own.goal.name, set())) for own in plain]


def _with_unreachable(item: Coverage, buckets: set[int]) -> Coverage:
    return replace(item, goal=replace(item.goal, unreachable=tuple(sorted(buckets))))


def _ruled_out(study: Study) -> dict[str, set[int]]:
    """For each coverage item, the buckets that the constraints allow no test in."""
    with suppress(OSError, ValueError, AttributeError, TypeError):
        return {name: set(own) for name, own in json.loads((study.folder / _RULED_OUT).read_bytes()).items()}
    generator = study.setup.generator()
    goals = goals_of(generator.scenario, generator.stated)
    found: dict[str, set[int]] = {own.name: set() for own in goals}
    for own in with_unreachable(generator, [*goals, *map(_without_lower_edges, goals)]):
        found[own.name] |= set(own.unreachable)
    write_whole(study.folder / _RULED_OUT, json.dumps(found, default=sorted).encode())
    return found


def _without_lower_edges(goal: Goal) -> Goal:
    """A domain that ends at 80 km/h touches the bucket from 80 km/h on, and no random test hits that."""
    axes = [
        replace(axis, edges=tuple(edge + 1e-4 * (axis.edges[1] - axis.edges[0]) for edge in axis.edges))
        if axis.unit
        else axis
        for axis in goal.axes
    ]
    return replace(goal, axes=tuple(axes))
