"""Steps that test a plan against the routes on which it is to be driven."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import combinations

import numpy as np

from roadtest.core.arrays import Floats
from roadtest.core.compiled import kernel
from roadtest.logic.evaluation import Recipe
from roadtest.logic.expression import Variable
from roadtest.motion.boxes import Pose, box_at, separation
from roadtest.road.corridors import CURVATURE, SPEED_LIMIT
from roadtest.road.places import rows_at
from roadtest.scenario.generation.encounters import GAP, plan_name
from roadtest.scenario.generation.steps import Context, Values
from roadtest.scenario.model import ROAD_LANES, Actor, length_of, width_of
from roadtest.scenario.plan import BEGIN, planned, start_columns
from roadtest.scenario.rewriting import leaves_in
from roadtest.scenario.routes import CORRIDOR, KINDS, ORIGIN, Fact, anchor_of
from roadtest.scenario.whereabouts import Whereabouts

WAY_FACTS = ("corridor", "entry", "length", "before", "after", "kind")
"""What these steps and the engine read of every way."""
_SAMPLES = 48
_SPARE = 0.15
"""Road beyond a plan's end, as a share of its length, for an actor that goes on while the ego is awaited."""


@dataclass(frozen=True, slots=True)
class _RouteStep:
    where: Whereabouts
    aftermath: float
    outputs: Sequence[str] = ()
    costly: bool = True

    @property
    def inputs(self) -> Sequence[str]:
        scenario = self.where.scenario
        own = [
            name
            for actor in scenario.actors
            for name in (plan_name(actor.name), length_of(actor.name).name, width_of(actor.name).name)
        ]
        facts = [Fact(way.name, what).name for way in scenario.ways for what in WAY_FACTS]
        read = [leaf.name for leaf in leaves_in(scenario.crossings) if isinstance(leaf, Variable)]
        return [*own, *facts, *read, CORRIDOR, ORIGIN, ROAD_LANES.name, start_columns(anchor_of(scenario))[2]]

    def _course(self, actor: Actor, values: Values) -> Floats:
        """The planned position, speed and lane at evenly spread times, each of the shape (time, row)."""
        legs = values[plan_name(actor.name)]
        course = np.empty((3, _SAMPLES, len(legs)))
        _follow(legs, self.aftermath, course)
        return course


@dataclass(frozen=True, slots=True)
class WayFit(_RouteStep):
    """One actor's, so that the next is followed only in the rows that are left."""

    actor: Actor = field(kw_only=True)
    grip: Recipe | None = None
    why: Sequence[str] = ("each way through the junction must be long enough, and wide enough for the speed",)

    @property
    def inputs(self) -> Sequence[str]:
        return [*super(WayFit, self).inputs, *(self.grip.variables if self.grip else ())]

    def run(self, values: Values, context: Context) -> Floats:
        scenario, corridors, actor = self.where.scenario, self.where.corridors, self.actor
        s, speed, _ = self._course(actor, values)
        corridor, origin, _ = self.where.route(actor, values)
        _, _, length, before, after, kind = (
            values[Fact(actor.route or anchor_of(scenario), what).name] for what in WAY_FACTS
        )
        half, spare = (
            values[length_of(actor.name).name] / 2,
            _SPARE * (s[-1] - s[0]) * (kind != KINDS.index("bay")),
        )
        rows = rows_at(corridors, corridor, s + origin)[0]
        sideways = (speed**2 * np.abs(corridors.table[rows, CURVATURE])).max(axis=0)
        overruns = [
            (half - before - s[0] - origin) / 10,
            (s[-1] + origin + half + spare - length - after) / 10,
            sideways / (context.style.curve * (self.grip(values) if self.grip else 1.0)) - 1,
        ]
        if context.style.lawful and actor.name == anchor_of(scenario):
            overruns.append((speed / corridors.table[rows, SPEED_LIMIT]).max(axis=0) - 1)
        return np.asarray(np.maximum(overruns, 0.0).sum(axis=0))


@dataclass(frozen=True, slots=True)
class RouteEncounters(_RouteStep):
    """For actors on different routes. Meeting the ego is the danger, so with it only the start counts."""

    why: Sequence[str] = ("actors on different routes must not overlap, or run into each other",)

    def run(self, values: Values, context: Context) -> Floats:
        scenario, depth = self.where.scenario, np.zeros(context.rows)
        pairs = [pair for pair in combinations(scenario.actors, 2) if pair[0].route != pair[1].route]
        reacts = {actor.name: actor.free or actor.name == scenario.ego for actor in scenario.actors}
        throughout = {
            actor.name for pair in pairs for actor in pair if not any(reacts[each.name] for each in pair)
        }
        boxes = {}
        for actor in scenario.actors:
            s, speed, lane = self._course(actor, values)[:, : _SAMPLES if actor.name in throughout else 1]
            size = (values[of(actor.name).name] for of in (length_of, width_of))
            boxes[actor.name] = box_at(Pose(*self.where.pose(actor, values, s, lane), speed), *size)
        for first, second in pairs:
            apart = separation(boxes[first.name], boxes[second.name])
            times = 1 if reacts[first.name] or reacts[second.name] else _SAMPLES
            # Between two samples the boxes may come nearer.
            depth += np.maximum((GAP if times == 1 else 0.9) - apart[:times], 0.0).max(axis=0)
        return depth


@kernel
def _follow(legs: Floats, aftermath: float, course: Floats) -> None:
    for row in range(len(legs)):
        step = (legs[row, -1, BEGIN] + aftermath) / (course.shape[1] - 1)
        for index in range(course.shape[1]):
            course[0, index, row], course[1, index, row], course[2, index, row], _ = planned(
                legs[row], index * step
            )
