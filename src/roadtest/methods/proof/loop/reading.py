"""The terms of a requirement at one sample, on sets."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from roadtest.core.arrays import Real
from roadtest.core.elementwise import maximum
from roadtest.core.errors import Location
from roadtest.logic.expression import Earlier, Expression, Measure, Since, State, Variable
from roadtest.logic.formula import Gauge, Predicate
from roadtest.methods.proof.loop.body import Body, Ledger
from roadtest.methods.proof.loop.defaults import road_margin
from roadtest.methods.proof.loop.measures import Mover, depth, distance, time_to_collision
from roadtest.methods.proof.loop.reals import is_zero
from roadtest.methods.proof.loop.rows import Row, refuse, worked_out
from roadtest.methods.proof.loop.sensing import pose_of
from roadtest.methods.proof.sets import values
from roadtest.methods.proof.sets.functions import own_number
from roadtest.methods.proof.sets.values import hull, upper
from roadtest.motion import boxes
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
    _movers: dict[tuple[str, str | None], Mover] = field(default_factory=dict)

    def truth(self, predicate: Predicate, location: Location | None) -> Real:
        try:
            return values.truth(worked_out(predicate.condition, self))
        except _Unreadable as term:
            refuse(f"'{predicate.text}' reads {term}", location, _CAN)

    def __call__(self, leaf: Expression) -> Real:
        if leaf not in self._known:
            self._known[leaf] = self._work_out(leaf)
        return self._known[leaf]

    def earlier(self, leaf: Earlier) -> "Reading":
        return self._before(max(round(leaf.seconds / self.dt), 1))

    def _work_out(self, leaf: Expression) -> Real:
        match leaf:
            case Variable(name) if name in self.row.values:
                return self.row.values[name]
            case Since():
                return self.sample * self.dt
            case Earlier(expression):
                return worked_out(expression, self.earlier(leaf))
            case State(actor, "jerk"):
                acceleration = State(actor, "acceleration")
                return worked_out((acceleration - Earlier(acceleration)) / self.dt, self)
            case State(actor, "acceleration"):
                rates = self.following[actor].acceleration, self.bodies[actor].acceleration
                return values.where(self.goes_on, *rates) + self.ledger.noise(1e-9)
            case State(actor, "lateral_speed"):
                ahead, behind = (own._sideways(actor) for own in (self, self._before(1)))
                return values.where(self.goes_on, ahead, behind) * self(State(actor, "lane_width"))
            case State(actor, "x" | "y" as quantity):
                return getattr(self._mover(actor).box, quantity)
            case State(actor, quantity):
                return self._state(self._body(actor), quantity)
            case Measure("distance", (first, second)):
                return distance(self.ledger, self._mover(first), self._mover(second, first), self.dt)
            case Measure("time_to_collision", (first, second)):
                return time_to_collision(self.ledger, self._mover(first), self._mover(second, first))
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
                return depth(self.ledger, self._mover(actor), corners, name == "in_polygon")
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
        if quantity == "heading":
            return pose_of(self.ledger, body)[2]
        lane = np.rint(course.lane_at(t))
        return {
            **{"speed": body.speed, "s": body.s - body.build.origin, "t": t, "lane": lane},
            "lane_width": course.lane_width(body.s),
            "offset": t - course.centre(lane) + self.ledger.noise(course.uneven),
        }[quantity]

    def _body(self, actor: str, beside: str | None = None) -> Body:
        """A driver that follows holds the gap, so that is often known better than the places at its ends.

        Beside another that goes the same way, its place is worked out from that one's.
        """
        body = self.bodies[actor]
        if beside and math.cos(body.build.course.bearing - self.bodies[beside].build.course.bearing) > 0.7:
            other = self._body(beside)
            return replace(body, s=values.meet(other.s + (body.ahead - other.ahead), body.s, body.s))
        s = body.s
        for other in self.bodies.values() if is_zero(body.ahead) else ():
            s = s if other is body else values.meet(s, other.s - other.ahead, other.s - other.ahead)
        return replace(body, s=s)

    def _mover(self, actor: str, beside: str | None = None) -> Mover:
        if (actor, beside) not in self._movers:
            body = self._body(actor, beside)
            x, y, heading = pose_of(self.ledger, body)
            box = boxes.box_at(boxes.Pose(x, y, hull(heading), 0.0), body.build.length, body.build.width)
            self._movers[actor, beside] = Mover(body, box)
        return self._movers[actor, beside]
