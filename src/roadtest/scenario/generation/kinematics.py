"""One actor's plan as unknowns, and the physics that binds them."""

import math
from dataclasses import dataclass
from typing import Literal

from roadtest.core.units import ACCELERATION, LENGTH, NUMBER, PHYSICAL_TYPES, SPEED, TIME, Dimension
from roadtest.logic.expression import Constant, Expression, Variable, all_of, apply, between
from roadtest.motion.bicycle import GRIP_PER_BRAKING
from roadtest.motion.vehicle import WHEELBASE_PER_LENGTH, Vehicle
from roadtest.scenario.fleet import Fleet
from roadtest.scenario.generation.system import Role, System, Unknown
from roadtest.scenario.generation.timing import Timing
from roadtest.scenario.model import ROAD_LANES, Actor, ValueType, length_of
from roadtest.scenario.plan import (
    LONGEST_LANE_CHANGE,
    PEAK_LATERAL_ACCELERATION,
    across,
    along,
    leg_columns,
    start_columns,
)
from roadtest.scenario.schedule import Leg

MAX_LATERAL_ACCELERATION = 7.0
MAX_SLANT = 0.35
"""The lateral speed of a planned lane change, as a share of the speed."""
_WHOLE = ValueType("integer")
_QUARTERS = (0.25, 0.5, 0.75)


@dataclass(frozen=True, slots=True)
class Instant:
    """A time between two boundaries, or at one if they are the same."""

    time: Expression
    after: int
    before: int
    side: Literal["before", "after"] = "after"
    """Acceleration jumps at a boundary: which side is meant."""


@dataclass(frozen=True, slots=True)
class Knot:
    s: Expression
    speed: Expression
    lane: Expression


@dataclass(frozen=True, slots=True)
class Motion:
    """The unknowns of one leg."""

    leg: Leg
    duration: Expression
    begin: Knot
    end: Knot
    mean: Expression
    jerk: Expression
    crossing: Expression
    """When the actor's centre enters the new lane, since the beginning of the leg."""

    def at(self, time: Expression) -> tuple[Expression, Expression, Expression]:
        return along(self.begin.s, self.begin.speed, self.mean, self.jerk, self.duration, time)


@dataclass(frozen=True, slots=True)
class Kinematics:
    """Adds an actor's unknowns to a system. The anchor is the actor that the others are placed around."""

    system: System
    timing: Timing
    fleet: Fleet
    actor: Actor
    stage: int
    lane_width: float
    anchor: bool

    def start(self) -> Knot:
        position, speed, lane = start_columns(self.actor.name)
        free = Role.OPEN if self.anchor else Role.DERIVED
        knot = Knot(
            self._real(position, LENGTH, Role.QUIET if self.anchor else Role.DERIVED, 0, rank=-9),
            self._real(speed, SPEED, free, 0, rank=-1, taste="speed" if self.anchor else ""),
            self.system.add(Unknown(lane, _WHOLE, Role.OPEN, (self.stage, 0), rank=self.stage)),
        )
        self._keep_possible(knot)
        return knot

    def motion(self, leg: Leg, index: int, begin: Knot, *, moves: bool, steers: bool) -> Motion:
        """`moves` and `steers` tell whether the scenario asks for something along and across the road."""
        mean_name, jerk_name, change_name, delay_name, time_name = leg_columns(leg)
        is_ego, duration = self.actor.name == self.fleet.ego, self.timing.duration(leg.start, leg.end)
        # The one who is asked makes up for the others, and does so as late as it can.
        rank = 1 + moves + index / 1000
        role = Role.QUIET if is_ego and not moves else Role.OPEN
        mean = self._real(
            mean_name, ACCELERATION, role, index, rank - 9 * (role == Role.QUIET), "acceleration"
        )
        jerk = self._real(jerk_name, PHYSICAL_TYPES["jerk"], Role.QUIET, index, rank - is_ego / 2, "jerk")
        change = self.system.add(
            Unknown(
                change_name,
                _WHOLE,
                Role.QUIET,
                (self.stage, index),
                steers + (not is_ego) / 2 + index / 1000,
                "lane_change",
            )
        )
        end = Knot(
            self._real(f"{leg.name}.end_position", LENGTH, Role.DERIVED, index, column=False),
            self._real(f"{leg.name}.end_speed", SPEED, Role.DERIVED, index),
            self.system.add(
                Unknown(f"{leg.name}.end_lane", _WHOLE, Role.DERIVED, (self.stage, index), column=False)
            ),
        )
        travel = (begin.speed + end.speed) * duration * 0.5 - jerk * duration * duration * duration * (1 / 12)
        for value, reached in (
            (end.speed, begin.speed + mean * duration),
            (end.s, begin.s + travel),
            (end.lane, begin.lane + change),
        ):
            self.system.require(apply("==", value, reached), "")

        stretch = self._real(f"{leg.name}.stretch", NUMBER, Role.QUIET, index, taste="stretch", column=False)
        wait = self._real(f"{leg.name}.wait", NUMBER, Role.OPEN, index, column=False)
        self.system.bound(stretch, -0.8, 2.0, "")
        self.system.bound(wait, 0.0, 1.0, "")
        usual = apply("min", duration, apply("abs", change) * LONGEST_LANE_CHANGE)
        taken = self._if_changing(
            time_name, TIME, index, change, apply("min", duration, usual * (stretch + 1))
        )
        delay = self._if_changing(delay_name, TIME, index, change, wait * (duration - taken))
        motion = Motion(leg, duration, begin, end, mean, jerk, delay + taken * 0.5)
        self._keep_possible(end)
        self._limit_acceleration(motion)
        self._limit_lane_change(motion, index, change, delay, taken)
        return motion

    def _keep_possible(self, knot: Knot) -> None:
        self.system.require(apply("<=", 0.0, knot.speed), f"{self.actor.name} cannot reverse")
        self.system.require(
            apply("<=", knot.speed, self._limit("max_speed")),
            self._law("drive faster than", "max_speed", "m/s"),
        )
        self.system.bound(knot.lane, 1.0, ROAD_LANES, f"{self.actor.name} stays on the road's lanes")

    def _limit_acceleration(self, motion: Motion) -> None:
        swing = motion.jerk * motion.duration * 0.5
        for value in (motion.mean, motion.mean - swing, motion.mean + swing):
            most, braking = self._limit("max_acceleration"), self._limit("max_braking")
            self.system.require(
                apply("<=", value, most), self._law("accelerate harder than", "max_acceleration", "m/s²")
            )
            self.system.require(
                apply("<=", -braking, value), self._law("brake harder than", "max_braking", "m/s²")
            )
        speeds = [motion.at(motion.duration * share)[1] for share in (0.125, *_QUARTERS, 0.875)]
        possible = all_of(*(between(speed, 0.0, self._limit("max_speed")) for speed in speeds))
        self.system.require(
            apply("or", apply("==", motion.jerk, 0.0), possible), f"{self.actor.name} cannot reverse"
        )

    def _limit_lane_change(
        self, motion: Motion, index: int, change: Expression, delay: Expression, taken: Expression
    ) -> None:
        width = apply("abs", change) * self.lane_width
        peak = width * PEAK_LATERAL_ACCELERATION / (taken * taken)
        lateral = self._if_changing(
            f"{motion.leg.name}.lateral", ACCELERATION, index, change, peak, "lateral"
        )
        forward = apply("abs", motion.mean) + apply("abs", motion.jerk) * motion.duration * 0.5
        grip = self._limit("max_braking") * (0.95 * GRIP_PER_BRAKING)
        gripping = all_of(
            apply("<=", lateral, MAX_LATERAL_ACCELERATION),
            apply("<=", lateral * lateral + forward * forward, grip * grip),
        )
        vehicle = self.fleet.vehicle if self.actor.name == self.fleet.ego else Vehicle()
        wheelbase = (
            Constant(vehicle.wheelbase)
            if vehicle.wheelbase
            else length_of(self.actor.name) * WHEELBASE_PER_LENGTH
        )
        rolling = []
        for share in _QUARTERS:
            speed = motion.at(delay + taken * share)[1]
            rolling.append(apply("<=", width * float(across(share)[1]), speed * taken * MAX_SLANT))
            rolling.append(
                apply("<=", lateral * wheelbase, speed * speed * (0.8 * math.tan(vehicle.max_steering)))
            )
        for condition, needs in ((gripping, "time"), (all_of(*rolling), "speed")):
            self.system.require(
                apply("or", apply("==", change, 0.0), condition),
                f"{self.actor.name} needs {needs} to change lanes",
            )

    def _if_changing(
        self,
        name: str,
        dimension: Dimension,
        index: int,
        change: Expression,
        value: Expression,
        taste: str = "",
    ) -> Variable:
        unknown = Unknown(
            name,
            ValueType("real", dimension),
            Role.DERIVED,
            (self.stage, index),
            taste=taste,
            column=not taste,
        )
        return self.system.add(unknown, apply("if", apply("==", change, 0.0), 0.0, value))

    def _real(
        self,
        name: str,
        dimension: Dimension,
        role: Role,
        index: int,
        rank: float = 0.0,
        taste: str = "",
        column: bool = True,
    ) -> Variable:
        return self.system.add(
            Unknown(name, ValueType("real", dimension), role, (self.stage, index), rank, taste, column)
        )

    def _limit(self, name: str) -> Expression:
        return self.fleet.limit(self.actor, name)

    def _law(self, deed: str, name: str, unit: str) -> str:
        limit = self._limit(name)
        amount = f"{limit.value:g} {unit}" if isinstance(limit, Constant) else "its category allows"
        return f"{self.actor.name} cannot {deed} {amount}"


def state_at(motions: list[Motion], timing: Timing, instant: Instant, quantity: str) -> Expression:
    """An actor's planned `s`, `speed`, `acceleration` or `lane`."""
    if quantity != "acceleration" and instant.after == instant.before:
        knots = {motion.leg.start: motion.begin for motion in motions} | {
            motion.leg.end: motion.end for motion in motions
        }
        if instant.after in knots:
            return getattr(knots[instant.after], quantity)  # type: ignore[no-any-return]
    precedes = timing.timeline.precedes
    candidates = [
        motion
        for motion in motions
        if not (instant.side == "after" and precedes(motion.leg.end, instant.after))
        and not (instant.side == "before" and precedes(instant.before, motion.leg.start))
        and not (precedes(motion.leg.end, instant.after) and not precedes(instant.after, motion.leg.end))
        and not (
            precedes(instant.before, motion.leg.start) and not precedes(motion.leg.start, instant.before)
        )
    ] or [motions[-1] if instant.side == "after" else motions[0]]
    result = None
    for motion in candidates:
        since = instant.time - timing.time(motion.leg.start)
        if quantity == "lane":
            value = motion.begin.lane + (motion.end.lane - motion.begin.lane) * apply(
                "<=", motion.crossing, since
            )
        else:
            value = motion.at(since)[("s", "speed", "acceleration").index(quantity)]
        if result is not None:
            # A sum, not a branch: the equations stay polynomial in the plan, whichever leg it is.
            value = result + (value - result) * apply("<=" if instant.side == "after" else "<", 0.0, since)
        result = value
    assert result is not None
    return result
