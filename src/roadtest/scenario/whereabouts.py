"""Where on the map each actor's route lies, for the tests of some rows."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from roadtest.core.arrays import Floats, Real
from roadtest.logic.evaluation import evaluate, variables_from
from roadtest.road.corridors import Corridors
from roadtest.road.places import pose_at
from roadtest.scenario.model import ROAD_LANES, Actor, Crossing, Scenario
from roadtest.scenario.plan import start_columns
from roadtest.scenario.routes import CORRIDOR, ORIGIN, Fact, anchor_of, crossing_of

NO_CORRIDOR = -1
"""That of a crossing, which is a straight line of its own."""


@dataclass(frozen=True, slots=True)
class Whereabouts:
    scenario: Scenario
    corridors: Corridors

    def actor(self, name: str) -> Actor:
        return next(actor for actor in self.scenario.actors if actor.name == name)

    def route(self, actor: Actor, row: Mapping[str, Real]) -> tuple[Real, Real, Real]:
        """Its corridor, the corridor's `s` at the scenario's 0 m, and its number of lanes."""
        if actor.route is None:
            return row[CORRIDOR], row[ORIGIN], row[ROAD_LANES.name]
        if crossing_of(self.scenario, actor):
            return NO_CORRIDOR, 0.0, 1.0
        return row[Fact(actor.route, "corridor").name], -row[Fact(actor.route, "entry").name], 1.0

    def crossing_line(self, crossing: Crossing, row: Mapping[str, Real]) -> tuple[Floats, Floats, Floats]:
        """The x, y and heading at its 0 m."""
        position, angle = (
            evaluate(part, variables_from(row)) for part in (crossing.position, crossing.angle)
        )
        lane = row[start_columns(anchor_of(self.scenario))[2]]
        x, y, heading = pose_at(self.corridors, row[CORRIDOR], row[ORIGIN] + position, lane)
        return x, y, heading + angle

    def pose(
        self, actor: Actor, row: Mapping[str, Real], s: Real, lane: Real
    ) -> tuple[Floats, Floats, Floats]:
        """The x, y and heading at the scenario's `s`."""
        if crossing := crossing_of(self.scenario, actor):
            x, y, heading = self.crossing_line(crossing, row)
            return x + s * np.cos(heading), y + s * np.sin(heading), heading + 0 * s
        corridor, origin, _ = self.route(actor, row)
        return pose_at(self.corridors, corridor, origin + s, lane)
