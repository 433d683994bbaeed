"""What the ego's driver is shown."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from roadtest.core.arrays import Real
from roadtest.core.elementwise import clip, maximum, minimum
from roadtest.methods.proof.loop.body import Body, Ledger
from roadtest.methods.proof.loop.reals import is_zero, size, times
from roadtest.methods.proof.sets import codes, values
from roadtest.methods.proof.sets.arrays import TESTS, Sets
from roadtest.methods.proof.sets.values import Value, where
from roadtest.methods.proof.sets.values import maximum as either
from roadtest.methods.proof.sets.values import minimum as both
from roadtest.road.corridors import CURVATURE, HEADING, SPEED_LIMIT
from roadtest.simulation.drivers.interface import PIECES, Lane, Lead, Objects, Observation, Route
from roadtest.simulation.world.layout import SENSOR_RANGE


class Sighting(NamedTuple):
    """One actor on another's route: how far ahead and to the left, and at what angle to the road."""

    ahead: Real
    beside: Real
    angle: Real
    slant: Real
    """A bound on the angle's sine, in the last step too; or on its cosine, if it is `crosswise`."""
    crosswise: bool = False


def sighting(ledger: Ledger, own: Body, other: Body) -> Sighting:
    ahead, across, course = other.ahead - own.ahead, other.across, other.build.course
    if course is own.build.course:
        # The foot of one on another route is searched for.
        found = ledger.noise(course.bend * (own.build.route != other.build.route))
        return Sighting(ahead + found, across.t - own.across.t + found, across.angle, across.slant)
    more, t, angle = course.seen_from(own.build.course, other.s, across.t)
    if course.straight and own.build.course.straight:
        crosswise = abs(math.sin(course.bearing - own.build.course.bearing)) > 0.7
        slant = size(np.cos(angle) if crosswise else np.sin(angle)) + 1e-9
    else:
        crosswise, slant = False, size(angle) + 0.01
    return Sighting(ahead + more, t - own.across.t, angle + across.angle, slant + across.slant, crosswise)


def pose_of(ledger: Ledger, body: Body) -> tuple[Real, Real, Real]:
    x, y, heading = body.build.course.pose(body.s, body.across.t)
    return x + ledger.noise(1e-6), y + ledger.noise(1e-6), heading + body.across.angle + ledger.noise(1e-8)


@dataclass
class View:
    """It stands in for `Surroundings`."""

    ledger: Ledger
    ego: Body
    others: Sequence[Body]
    sight: Real
    road_grip: Real
    wanted_lane: Real
    errors: Mapping[str, float]
    has_junction: bool
    aim_within: Real
    """How near the line to which the engine steers it the ego is."""

    @staticmethod
    def select(whole: Any, tests: Any) -> Any:
        return whole

    def observation(self, time: float, dt: float, set_speed: Real) -> Observation:
        seen, gap, lead_speed = self._lead()
        # The ego hardly moves this guard, so a slope on it would only widen the sets: rounding drops it.
        seen = np.rint(seen)
        speed = self._off(self.ego.speed, "speed")
        gap, lead_speed = self._off(gap, "gap"), self._off(lead_speed, "lead_speed")
        sides = ((1.0, 0.0), (gap, SENSOR_RANGE), (lead_speed, speed))
        # Joined first, a lead at 20 m and none at all would be one at any distance.
        graph, cuts = self.ledger.graph, type(seen) is Value
        present, gap, lead_speed = (
            Value(graph, graph.node(codes.WHERE, seen.node, *(values.operand(graph, own) for own in side)))
            if cuts
            else where(seen, *side)
            for side in sides
        )
        graph.cut = seen.node if cuts else None
        lead = Lead(self._shown(present, bool), self._shown(gap), self._shown(lead_speed))
        own: Any = self
        return Observation(
            np.full(TESTS, time), dt, self._shown(speed), self._shown(set_speed), lead, own, None
        )

    acceleration = property(lambda self: self._shown(self.ego.acceleration))
    length = property(lambda self: self._shown(self.ego.build.length))
    width = property(lambda self: self._shown(self.ego.build.width))
    grip = property(lambda self: self._shown(self.road_grip))
    visibility = property(lambda self: self._shown(self.sight))
    ended = property(lambda self: np.zeros(TESTS, np.bool_))
    sensor_lost = property(lambda self: np.zeros(TESTS, np.bool_))
    sensors_lost = property(lambda self: np.zeros((TESTS, 1), np.bool_))

    @property
    def signals(self) -> Any:
        self._refuse("obs.signals")

    def stream(self, tests: Any) -> Any:
        self._refuse("obs.random", "Give bounded errors with --sensor-error.")

    @cached_property
    def lane(self) -> Lane:
        ego, course = self.ego, self.ego.build.course
        number, bend = (
            clip(np.rint(course.lane_at(ego.across.t)), 1.0, course.lanes),
            course.column(CURVATURE, ego.s),
        )
        target = np.rint(course.lane_at(ego.across.t + self.ledger.noise(self.aim_within)))
        whole = [self._shown(own, np.int64) for own in (number, float(course.lanes), target)]
        rest = (
            ego.across.t - course.centre(number) + self.ledger.noise(course.wobble),
            ego.across.angle,
            course.lane_width(ego.s),
            bend / (1 - times(bend, ego.across.t)),
        )
        return Lane(*whole, *(self._shown(own + self.ledger.noise(1e-8)) for own in rest))

    @cached_property
    def route(self) -> Route:
        course = self.ego.build.course
        unlimited = np.isinf(course.rows[:, SPEED_LIMIT])
        if self.has_junction or unlimited.any() != unlimited.all():
            self._refuse("obs.route on this map")
        bends = [self.ledger.noise(course.bend) for _ in range(PIECES)]
        limit = course.column(SPEED_LIMIT, self.ego.s)
        return Route(
            self._shown(self.wanted_lane, np.int64),
            self._shown(bends),
            self._shown(limit),
            self._shown(np.inf),
        )

    @cached_property
    def objects(self) -> Objects:
        if self.errors:
            self._refuse("obs.objects with --sensor-error", "The errors are those of obs.lead and obs.speed.")
        ego, fields = self.ego, []
        x, y, heading = pose_of(self.ledger, ego)
        cos, sin = np.cos(heading), np.sin(heading)
        for other, seen in zip(self.others, self._sightings, strict=True):
            other_x, other_y, other_heading = pose_of(self.ledger, other)
            dx, dy, turned = other_x - x, other_y - y, other_heading - heading
            lanes = [np.rint(ego.build.course.lane_at(ego.across.t + own)) for own in (seen.beside, 0.0)]
            near = (
                *(times(dx, cos) + times(dy, sin), times(dy, cos) - times(dx, sin)),
                turned - 2 * np.pi * np.rint(turned / (2 * np.pi)),
                *(
                    other.speed,
                    other.acceleration,
                    other.build.length,
                    other.build.width,
                    seen.ahead,
                    seen.beside,
                ),
                *(
                    other.speed * np.cos(seen.angle),
                    times(other.speed, np.sin(seen.angle)),
                    lanes[0] - lanes[1],
                ),
            )
            far = (self.sight, 0.0, 0.0, ego.speed, 0.0, 0.0, 0.0, self.sight, 0.0, ego.speed, 0.0, 0.0)
            present = dx * dx + dy * dy <= self.sight * self.sight
            fields.append([present, *(where(present, *sides) for sides in zip(near, far, strict=True))])
        columns = [[own[at] for own in fields] for at in range(len(Objects._fields))]
        return Objects(self._shown(columns[0], bool), *map(self._shown, columns[1:]))

    @cached_property
    def _sightings(self) -> list[Sighting]:
        return [sighting(self.ledger, self.ego, other) for other in self.others]

    def _lead(self) -> tuple[Real, Real, Real]:
        """`neighbours.find_lead`; or, if the routes differ, `sensing.sense_lead`."""
        ego, course = self.ego, self.ego.build.course
        one_route = all(other.build.route == ego.build.route for other in self.others)
        found: tuple[Real, Real, Real] = 0.0, SENSOR_RANGE, ego.speed
        for other, seen in zip(self.others, self._sightings, strict=True):
            length, width, speed, swap = other.build.length, other.build.width, other.speed, 0.0
            if not one_route:
                askew = abs(np.sin(values.hull(seen.angle))) * minimum(values.hull(speed) / 0.1, 1.0)
                swap = times(width - length, askew)
                speed = maximum(speed * np.cos(values.hull(seen.angle)), 0.0)
            gap = seen.ahead - 0.5 * (length + swap + ego.build.length)
            leads = both(seen.ahead > 0, abs(seen.beside) < 0.5 * (course.lane_width(ego.s) + width - swap))
            leads = both(leads, gap < (self.sight if one_route else SENSOR_RANGE))
            if not one_route:
                stretch = course.bend * course.reach + 0.5 * float(np.ptp(course.rows[:, HEADING])) ** 2
                spread = size(seen.beside) + stretch * size(seen.ahead)
                leads = both(leads, seen.ahead + self.ledger.noise(spread) <= self.sight)
            nearer = 1.0 if is_zero(found[0]) else both(leads, either(1 - found[0], gap < found[1]))
            found = either(found[0], leads), where(nearer, gap, found[1]), where(nearer, speed, found[2])
        return found

    def _off(self, value: Real, name: str) -> Real:
        return value + self.ledger.noise(self.errors.get(name, 0.0))

    def _shown(self, value: Real, dtype: Any = np.float64) -> Sets:
        plain = [
            each if type(each) is Value else float(each)
            for each in (value if isinstance(value, list) else [value])
        ]
        return Sets.batch(self.ledger.graph, plain if isinstance(value, list) else plain[0], dtype)

    def _refuse(self, what: str, remedy: str = "Use obs.lead, obs.objects and obs.lane.") -> None:
        self.ledger.graph.refuse(f"{what} has no form for sets", remedy)
