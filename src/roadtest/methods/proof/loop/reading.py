"""The terms of a requirement at one sample, on sets."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import reduce
from typing import Any

import numpy as np

from roadtest.core.arrays import Real
from roadtest.core.elementwise import maximum, minimum
from roadtest.core.errors import Location
from roadtest.logic.expression import Earlier, Expression, Measure, Since, State, Variable
from roadtest.logic.formula import Gauge, Predicate
from roadtest.methods.proof.loop.across import turning
from roadtest.methods.proof.loop.body import Body, Ledger
from roadtest.methods.proof.loop.defaults import road_margin
from roadtest.methods.proof.loop.reals import is_zero, size
from roadtest.methods.proof.loop.rows import Row, refuse, worked_out
from roadtest.methods.proof.loop.sensing import pose_of
from roadtest.methods.proof.sets import values
from roadtest.methods.proof.sets.functions import own_number
from roadtest.methods.proof.sets.values import Value, hull, lower, upper
from roadtest.motion import boxes, outlines
from roadtest.road.corridors import SPEED_LIMIT

_CAN = (
    "A proof reads the actors' states, distance, ttc, gap, headway, the RSS measures, road_margin, "
    "speed_limit, the driver's signals, lanes, stretches and polygons."
)


class _Unreadable(Exception):
    pass


@dataclass(slots=True)
class Reading:
    ledger: Ledger
    row: Row
    history: Sequence["Reading"]
    sample: int
    dt: float
    bodies: Mapping[str, Body]
    following: Mapping[str, Body]
    goes_on: Real
    """Whether the test has a next sample."""
    signals: Mapping[str, Any] | None
    """None without a driver."""
    _known: dict[Expression, Real] = field(default_factory=dict)
    _boxes: dict[str, boxes.Box] = field(default_factory=dict)

    def truth(self, predicate: Predicate) -> Real:
        try:
            return values.truth(worked_out(predicate.condition, self))
        except _Unreadable as term:
            refuse(f"'{predicate.text}' reads {term}", Location("--require"), _CAN)

    def __call__(self, leaf: Expression) -> Real:
        if leaf not in self._known:
            self._known[leaf] = self._work_out(leaf)
        return self._known[leaf]

    def _work_out(self, leaf: Expression) -> Real:
        match leaf:
            case Variable(name) if name in self.row.values:
                return self.row.values[name]
            case Since():
                return self.sample * self.dt
            case Earlier(expression, seconds):
                return worked_out(expression, self._before(max(round(seconds / self.dt), 1)))
            case State(actor, "jerk"):
                acceleration = State(actor, "acceleration")
                return worked_out((acceleration - Earlier(acceleration)) / self.dt, self)
            case State(actor, "acceleration"):
                rates = self.following[actor].acceleration, self.bodies[actor].acceleration
                return values.where(self.goes_on, *rates) + self.ledger.noise(1e-9)
            case State(actor, "lateral_speed"):
                ahead, behind = (own._sideways(actor) for own in (self, self._before(1)))
                return values.where(self.goes_on, ahead, behind) * self(State(actor, "lane_width"))
            case State(actor, quantity):
                return self._state(self.bodies[actor], quantity)
            case Measure("distance", (first, second)):
                return self._distance(self.bodies[first], self.bodies[second])
            case Measure("time_to_collision", (first, second)):
                return self._time_to_collision(self.bodies[first], self.bodies[second])
            case Gauge():
                return self._gauge(leaf)
        raise _Unreadable(getattr(leaf, "name", type(leaf).__name__.lower()))

    def _gauge(self, gauge: Gauge) -> Real:
        match gauge:
            case Gauge("driven"):
                return float(self.signals is not None)
            case Gauge("sensor_lost") if not gauge.label:
                return 0.0
            case Gauge("signal"):
                # No driver answers a test's last sample.
                return values.where(
                    self.goes_on, *(own._signal(gauge.label) for own in (self, self._before(1)))
                )
            case Gauge("road_margin", (actor,)):
                return road_margin(self.ledger, self.bodies[actor])
            case Gauge("speed_limit" | "has_speed_limit", (actor,)):
                body = self.bodies[actor]
                limited = np.isfinite(body.build.course.rows[:, SPEED_LIMIT])
                if gauge.name == "has_speed_limit":
                    return float(limited.any())
                if limited.any() == limited.all():
                    return body.build.course.column(SPEED_LIMIT, body.s)
            case Gauge(name, (actor,), arguments) if name.endswith("polygon"):
                numbers = [worked_out(each, self) for each in arguments]
                corners = list(zip(numbers[::2], numbers[1::2], strict=True))
                return self._depth(self._box(self.bodies[actor]), corners, name == "in_polygon")
        raise _Unreadable(gauge.name.removeprefix("on_"))

    def _before(self, steps: int) -> "Reading":
        return self.history[max(self.sample - steps, 0)]

    def _signal(self, name: str) -> Real:
        try:
            return own_number(self.ledger.graph, (self.signals or {})[name], name)
        except (KeyError, ValueError) as error:
            raise _Unreadable(f"{name}, which the driver does not give for each test and step") from error

    def _sideways(self, actor: str) -> Real:
        """In lanes a second, over the next step."""
        before, after = self.bodies[actor], self.following[actor]
        course = before.build.course
        rate = (course.lane_at(after.across.t) - course.lane_at(before.across.t)) / self.dt
        if not course.straight:
            return rate
        most = upper(maximum(before.speed, after.speed)) * after.across.slant / course.width + 1e-6
        return values.meet(rate + self.ledger.noise(1e-6), -most, most)

    def _state(self, body: Body, quantity: str) -> Real:
        course, t = body.build.course, body.across.t
        if quantity in ("x", "y", "heading"):
            return pose_of(self.ledger, body)[("x", "y", "heading").index(quantity)]
        lane = np.rint(course.lane_at(t))
        return {
            **{"speed": body.speed, "s": body.s - body.build.origin, "t": t, "lane": lane},
            "lane_width": course.lane_width(body.s),
            "offset": t - course.centre(lane) + self.ledger.noise(course.uneven),
        }[quantity]

    def _time_to_collision(self, one: Body, other: Body) -> Real:
        """No sooner than their shadows meet on each axis; and no later than a time at which they all do."""
        own, seen = self._box(one), self._box(other)
        vx, vy = other.speed * seen.cos - one.speed * own.cos, other.speed * seen.sin - one.speed * own.sin
        shadows = [*_shadows(own, seen, vx, vy), *_shadows(seen, own, -vx, -vy)]
        soonest = reduce(
            maximum,
            (
                maximum(side * offset - reach, 0.0) / maximum(-side * rate, 1e-9)
                for offset, rate, reach in shadows
                for side in (1.0, -1.0)
            ),
        )
        then = minimum(upper(soonest), 1e6) * 1.002 + 0.002
        depth = reduce(minimum, (reach - abs(offset + rate * then) for offset, rate, reach in shadows))
        latest = values.where(lower(depth) > 1e-9 * then, then, math.inf)
        return values.meet(soonest + self.ledger.noise(latest - lower(soonest)), soonest, latest)

    def _box(self, body: Body) -> boxes.Box:
        if (build := body.build).name not in self._boxes:
            x, y, heading = pose_of(self.ledger, body)
            pose = boxes.Pose(x, y, hull(heading), 0.0)
            self._boxes[build.name] = boxes.box_at(pose, build.length, build.width)
        return self._boxes[build.name]

    def _distance(self, one: Body, other: Body) -> Real:
        """A sample also shows how near the two were in the steps next to it."""
        own, seen = self._box(one), self._box(other)
        distance = boxes.clearance(own, seen)
        nearer = size(one.speed * own.cos - other.speed * seen.cos) + size(
            one.speed * own.sin - other.speed * seen.sin
        )
        for body in (one, other):
            turn = 0.0 if is_zero(body.across.slant) else turning(body, self.dt)
            arm = upper(body.speed) + upper(body.build.length + body.build.width) * (0.5 / self.dt)
            nearer += upper(maximum(body.build.braking, body.build.most)) * self.dt + turn * arm
        return distance - self.ledger.between(0.0, nearer * self.dt + 1e-3)

    def _depth(self, box: boxes.Box, corners: list[tuple[Real, Real]], of_centre: bool) -> Real:
        xs, ys = zip(*corners, strict=True)
        fixed = len(corners) == 4 and Value not in map(type, xs + ys)
        if not (
            fixed
            and len(set(corners)) == 4
            and all(
                (a[0] == b[0]) != (a[1] == b[1])
                for a, b in zip(corners, corners[1:] + corners[:1], strict=True)
            )
        ):
            return (
                outlines.point_depth(box.x, box.y, corners) if of_centre else outlines.box_depth(box, corners)
            )
        # Counting the edges that a ray crosses would lose the sign wherever it passes a corner.
        dx, dy = (
            abs(own - 0.5 * (min(ends) + max(ends))) - 0.5 * np.ptp(ends)
            for own, ends in ((box.x, xs), (box.y, ys))
        )
        outside = np.sqrt(np.square(maximum(dx, 0.0)) + np.square(maximum(dy, 0.0)))
        centre = maximum(-maximum(dx, dy), 0.0) - outside
        if of_centre:
            return centre
        arm = upper(np.hypot(box.half_length, box.half_width))
        halves = 0.5 * np.ptp(xs), 0.5 * np.ptp(ys)
        apart = boxes.clearance(box, boxes.Box(min(xs) + halves[0], min(ys) + halves[1], 1.0, 0.0, *halves))
        return values.where(
            apart > 0, -apart, self.ledger.between(0.0, maximum(upper(centre), 0.0) + 2 * arm)
        )


def _shadows(own: boxes.Box, other: boxes.Box, vx: Real, vy: Real) -> list[tuple[Real, Real, Real]]:
    """Along and across `own`: the other's offset, its rate, and within what offset the shadows overlap."""
    seen = boxes._seen_from(own, other)
    along, across = boxes._reach(own, seen)
    return [(seen.x, vx * own.cos + vy * own.sin, along), (seen.y, vy * own.cos - vx * own.sin, across)]
