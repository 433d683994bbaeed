"""One actor's plan along the road as unknowns, and the physics that binds them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, Protocol

from roadtest.core.units import ACCELERATION, LENGTH, PHYSICAL_TYPES, SPEED, Dimension
from roadtest.logic.expression import Constant, Expression, Variable, all_of, apply, between
from roadtest.scenario.fleet import Fleet
from roadtest.scenario.generation.system import Role, System, Unknown
from roadtest.scenario.generation.timing import Timing
from roadtest.scenario.model import Actor, ValueType
from roadtest.scenario.plan import along, leg_columns, start_columns
from roadtest.scenario.schedule import Leg

QUARTERS = (0.25, 0.5, 0.75)


@dataclass(frozen=True, slots=True)
class Instant:
    """A time between two boundaries, or at one if they are the same."""

    time: Expression
    after: int
    before: int
    side: Literal["before", "after"] = "after"
    """Acceleration jumps at a boundary: which side is meant."""


class Piece(Protocol):
    """A part of an actor's plan."""

    @property
    def leg(self) -> Leg: ...

    def knot(self, quantity: str, at_end: bool) -> Expression | None:
        """A quantity at one of its ends, if it is one that cannot jump there."""

    def value(self, quantity: str, time: Expression) -> Expression:
        """A quantity at a time since its beginning."""


@dataclass(frozen=True, slots=True)
class Knot:
    s: Expression
    speed: Expression


@dataclass(frozen=True, slots=True)
class Motion:
    """The unknowns of one leg."""

    leg: Leg
    duration: Expression
    begin: Knot
    end: Knot
    mean: Expression
    jerk: Expression

    def knot(self, quantity: str, at_end: bool) -> Expression | None:
        return getattr(self.end if at_end else self.begin, quantity, None)

    def value(self, quantity: str, time: Expression) -> Expression:
        values = (
            *along(self.begin.s, self.begin.speed, self.mean, self.jerk, self.duration, time),
            self.jerk,
        )
        return values[("s", "speed", "acceleration", "jerk").index(quantity)]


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
    starts: Literal["zero", "anywhere", "relative"]
    """Where it starts if nothing says: at 0 m, around there, or around the anchor."""

    def start(self) -> Knot:
        position, speed, *_ = start_columns(self.actor.name)
        role = {"zero": Role.QUIET, "anywhere": Role.OPEN, "relative": Role.DERIVED}[self.starts]
        knot = Knot(
            self.real(position, LENGTH, role, 0, rank=-9, taste="start_offset" * (role == Role.OPEN)),
            self.real(speed, SPEED, max(role, Role.OPEN), 0, rank=-1, taste="speed" if self.anchor else ""),
        )
        self._keep_possible(knot)
        return knot

    def motion(self, leg: Leg, index: int, begin: Knot, *, moves: bool) -> Motion:
        """`moves` tells whether the scenario asks for a position."""
        mean_name, jerk_name = leg_columns(leg)
        is_ego, duration = self.actor.name == self.fleet.ego, self.timing.duration(leg.start, leg.end)
        # The one who is asked makes up for the others, and does so as late as it can.
        rank = 1 + moves + index / 1000
        role = Role.QUIET if is_ego and not moves else Role.OPEN
        mean = self.real(
            mean_name, ACCELERATION, role, index, rank - 9 * (role == Role.QUIET), "acceleration"
        )
        jerk = self.real(jerk_name, PHYSICAL_TYPES["jerk"], Role.QUIET, index, rank - is_ego / 2, "jerk")
        end = Knot(
            self.real(f"{leg.name}.end_position", LENGTH, Role.DERIVED, index, column=False),
            self.real(f"{leg.name}.end_speed", SPEED, Role.DERIVED, index),
        )
        travel = (begin.speed + end.speed) * duration * 0.5 - jerk * duration * duration * duration * (1 / 12)
        for value, reached in ((end.speed, begin.speed + mean * duration), (end.s, begin.s + travel)):
            self.system.require(apply("==", value, reached), "")
        motion = Motion(leg, duration, begin, end, mean, jerk)
        self._keep_possible(end)
        self._limit_acceleration(motion)
        return motion

    def _keep_possible(self, knot: Knot) -> None:
        self.system.require(apply("<=", 0.0, knot.speed), f"{self.actor.name} cannot reverse")
        self.system.require(
            apply("<=", knot.speed, self.limit("max_speed")),
            self._law("drive faster than", "max_speed", "m/s"),
        )

    def _limit_acceleration(self, motion: Motion) -> None:
        swing = motion.jerk * motion.duration * 0.5
        for value in (motion.mean, motion.mean - swing, motion.mean + swing):
            most, braking = self.limit("max_acceleration"), self.limit("max_braking")
            self.system.require(
                apply("<=", value, most), self._law("accelerate harder than", "max_acceleration", "m/s²")
            )
            self.system.require(
                apply("<=", -braking, value), self._law("brake harder than", "max_braking", "m/s²")
            )
        speeds = [motion.value("speed", motion.duration * share) for share in (0.125, *QUARTERS, 0.875)]
        possible = all_of(*(between(speed, 0.0, self.limit("max_speed")) for speed in speeds))
        self.system.require(
            apply("or", apply("==", motion.jerk, 0.0), possible), f"{self.actor.name} cannot reverse"
        )

    def real(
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

    def limit(self, name: str) -> Expression:
        return self.fleet.limit(self.actor, name)

    def _law(self, deed: str, name: str, unit: str) -> str:
        limit = self.limit(name)
        amount = (
            f"{limit.value:g} {unit}" if isinstance(limit, Constant) else "its category and the weather allow"
        )
        return f"{self.actor.name} cannot {deed} {amount}"


def state_at(motions: Sequence[Piece], timing: Timing, instant: Instant, quantity: str) -> Expression:
    for motion in motions if instant.after == instant.before else ():
        known = motion.knot(quantity, instant.after == motion.leg.end)
        if known is not None and instant.after in (motion.leg.start, motion.leg.end):
            return known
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
        if instant.after == instant.before and instant.after in (motion.leg.start, motion.leg.end):
            # The same time in fewer unknowns, so that equations in it can be solved one by one.
            whole = timing.duration(motion.leg.start, motion.leg.end)
            since = whole if instant.after == motion.leg.end else Constant(0.0)
        value = motion.value(quantity, since)
        if result is not None:
            # A sum, not a branch: the equations stay polynomial in the plan, whichever leg it is.
            value = result + (value - result) * apply("<=" if instant.side == "after" else "<", 0.0, since)
        result = value
    assert result is not None
    return result
