"""The actors of a chart, and the courses that they keep to."""

import math
from collections.abc import Sequence
from itertools import compress

from roadtest.campaign.rig import Rig
from roadtest.methods.proof.loop.along import Itinerary
from roadtest.methods.proof.loop.body import Build
from roadtest.methods.proof.loop.course import Course
from roadtest.methods.proof.loop.rows import Row, refuse
from roadtest.motion.vehicle import WHEELBASE_PER_LENGTH, Vehicle
from roadtest.scenario import plan
from roadtest.scenario.model import Crossing, length_of, width_of
from roadtest.scenario.routes import CORRIDOR, ORIGIN, anchor_of, crossing_of, route_numbers
from roadtest.scenario.whereabouts import Whereabouts


class Cast:
    def __init__(self, rig: Rig, row: Row, itineraries: Sequence[Itinerary]) -> None:
        self.rig, self.row, self.itineraries, self.dt = rig, row, itineraries, rig.engine.dt
        self._where = Whereabouts(rig.scenario, rig.engine.corridors)
        self.roads: dict[int, Course] = {}
        self._crossings: dict[str, Course] = {}
        self.builds = [self._build(index) for index in range(len(itineraries))]

    def _build(self, index: int) -> Build:
        rig, row = self.rig, self.row
        actor, fleet, is_ego = rig.scenario.actors[index], rig.engine.fleet, index == rig.engine.ego
        corridor, origin, _ = self._where.route(actor, row.values)
        crossing = crossing_of(rig.scenario, actor)
        course = self._crossing(crossing) if crossing else self._course(int(corridor))
        length, width = (row(side(actor.name)) for side in (length_of, width_of))
        vehicle = fleet.vehicle if is_ego else Vehicle()
        wheelbase = fleet.stated(actor, "wheelbase") or WHEELBASE_PER_LENGTH * length
        top_speed, most, braking = (
            row(fleet.limit(actor, f"max_{name}")) for name in ("speed", "acceleration", "braking")
        )
        return Build(
            *(actor.name, course, route_numbers(rig.scenario)[index], origin, length, width),
            *(top_speed, most, braking, wheelbase, math.tan(vehicle.max_steering) / wheelbase),
            inertia=math.exp(-self.dt / vehicle.lag) if vehicle.lag else 0.0,
        )

    def _course(self, corridor: int) -> Course:
        if corridor not in self.roads:
            rig, row = self.rig, self.row
            on_it = [self._where.route(each, row.values)[0] == corridor for each in rig.scenario.actors]
            fastest = max((own.fastest for own in compress(self.itineraries, on_it)), default=0.0)
            stride = (1.08 * fastest + 0.5) * self.dt
            self.roads[corridor] = Course(row.graph, rig.engine.corridors, corridor, stride)
        return self.roads[corridor]

    def _crossing(self, crossing: Crossing) -> Course:
        if crossing.name not in self._crossings:
            row, lane = self.row, plan.start_columns(anchor_of(self.rig.scenario))[2]
            road, angle = self._course(int(row.values[CORRIDOR])), row(crossing.angle)
            if not road.straight:
                remedy = "Use a straight road whose lanes keep one width, such as --map straight."
                refuse(f"{crossing.name} crosses a road that bends", crossing.origin.location, remedy)
            s, usual = row.values[ORIGIN] + row(crossing.position), sum(row.ranges(abs(angle))[0]) / 2
            self._crossings[crossing.name] = road.crossing(s, row.values[lane], angle, usual)
        return self._crossings[crossing.name]
