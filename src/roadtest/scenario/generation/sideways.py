"""One actor's plan across the road as unknowns, and the physics that binds them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

from roadtest.core.units import ACCELERATION, LENGTH, NUMBER, TIME, Dimension
from roadtest.logic.expression import Constant, Expression, Variable, all_of, apply
from roadtest.motion.bicycle import GRIP_PER_BRAKING
from roadtest.motion.vehicle import WHEELBASE_PER_LENGTH, Vehicle
from roadtest.scenario.generation.kinematics import QUARTERS, Instant, Kinematics, Motion, state_at
from roadtest.scenario.generation.system import Condition, Role, Unknown
from roadtest.scenario.model import ROAD_LANES, Phase, ValueType, length_of, width_of
from roadtest.scenario.plan import (
    LONGEST_LANE_CHANGE,
    PEAK_LATERAL_ACCELERATION,
    PEAK_LATERAL_SPEED,
    across,
    start_columns,
    sweep_columns,
)
from roadtest.scenario.relations import ZERO
from roadtest.scenario.schedule import Leg
from roadtest.scenario.sweeps import SPARE_SECONDS, ramp_acceleration

MAX_LATERAL_ACCELERATION = 7.0
MAX_SLANT = 0.35
"""The lateral speed of a planned lane change, as a share of the speed."""
LATERAL = ("lane", "offset", "t", "lateral_speed")
_WHOLE = ValueType("integer")
_CLEAR_OF_LINE = 0.05


@dataclass(frozen=True, slots=True)
class Place:
    lane: Expression
    offset: Expression


@dataclass(frozen=True, slots=True)
class Move:
    """The unknowns of the sweep, if any, on one leg or on several."""

    leg: Leg
    begin: Place
    end: Place
    delay: Expression
    taken: Expression
    ramp: Expression
    lane_width: float

    def knot(self, quantity: str, at_end: bool) -> Expression:
        place = self.end if at_end else self.begin
        t = place.lane * self.lane_width + place.offset
        return {"lane": place.lane, "offset": place.offset, "t": t, "lateral_speed": ZERO}[quantity]

    def value(self, quantity: str, time: Expression) -> Expression:
        begin, lanes = self.knot("t", at_end=False), self.end.lane - self.begin.lane
        lane = self.begin.lane + lanes * apply("<=", self.delay + self.taken * 0.5, time)
        if quantity == "lane":
            return lane
        distance, taken = self.knot("t", at_end=True) - begin, apply("max", self.taken, 1e-3)
        done, rate = self.shape(apply("min", apply("max", (time - self.delay) / taken, 0.0), 1.0))
        if quantity == "lateral_speed":
            return distance * apply("max", rate / taken, 0.0)
        return begin + distance * done - (lane * self.lane_width if quantity == "offset" else 0.0)

    def shape(self, x: Expression) -> tuple[Expression, Expression]:
        """`plan.sweep`, as expressions."""
        if self.ramp == ZERO:
            rest = -x + 1
            return x * x * x * (x * (x * 6 - 15) + 10), x * x * rest * rest * 30
        rising, falling = apply("min", x, self.ramp), apply("max", x - 1 + self.ramp, 0.0)
        slope = apply("abs", Constant(1.0) / (self.ramp * (-self.ramp + 1)))
        done = (rising * rising - falling * falling) * 0.5 + self.ramp * (x - rising)
        return slope * done, slope * (rising - falling)


@dataclass(frozen=True, slots=True)
class Sideways:
    """`off_centre` tells whether the scenario has a say in the actor's offset; else that is 0."""

    kinematics: Kinematics
    motions: Sequence[Motion]
    off_centre: bool

    def start(self) -> Place:
        own = self.kinematics
        *_, lane, offset = start_columns(own.actor.name)
        place = Place(
            own.system.add(Unknown(lane, _WHOLE, Role.OPEN, (own.stage, 0), rank=own.stage)),
            self._offset(offset, 0, -1),
        )
        self._keep_on_road(place)
        return place

    def move(self, leg: Leg, index: int, begin: Place, phase: Phase | None, *, steers: bool) -> Move:
        """`phase` is the one whose sweep this is; `steers` tells whether the scenario asks for a lane."""
        own, system, stage = self.kinematics, self.kinematics.system, (self.kinematics.stage, index)
        change_name, delay_name, time_name, shift_name, ramp_name = sweep_columns(leg)
        rank = steers + (own.actor.name != own.fleet.ego) / 2 + index / 1000
        change = system.add(Unknown(change_name, _WHOLE, Role.QUIET, stage, rank, "lane_change"))
        shift = self._offset(shift_name, index, index)
        end = Place(
            system.add(Unknown(f"{leg.name}.end_lane", _WHOLE, Role.DERIVED, stage, column=False)),
            own.real(f"{leg.name}.end_offset", LENGTH, Role.DERIVED, index, column=False)
            if self.off_centre
            else ZERO,
        )
        system.require(apply("==", end.lane, begin.lane + change), "")
        system.require(apply("==", end.offset, begin.offset + shift), "")
        self._keep_on_road(end)
        still = all_of(apply("==", change, 0.0), apply("==", shift, 0.0))
        distance = apply("abs", change * own.lane_width + shift)
        duration = own.timing.duration(leg.start, leg.end)

        def define(name: str, dimension: Dimension, value: Expression, taste: str = "") -> Variable:
            kind, is_column = ValueType("real", dimension), name in sweep_columns(leg)
            unknown = Unknown(name, kind, Role.DERIVED, stage, taste=taste, column=is_column)
            return system.add(unknown, apply("if", still, 0.0, value))

        sweep, ramp = phase and phase.sweep, ZERO + 0.0
        if phase and sweep:
            system.require(apply("not", still), phase.origin)
            taken, delay = define(time_name, TIME, duration), ZERO + 0.0
        else:
            stretch = own.real(
                f"{leg.name}.stretch", NUMBER, Role.QUIET, index, taste="stretch", column=False
            )
            wait = own.real(f"{leg.name}.wait", NUMBER, Role.OPEN, index, column=False)
            system.bound(stretch, -0.8, 2.0, "")
            system.bound(wait, 0.0, 1.0, "")
            usual = apply("min", duration, apply("max", apply("abs", change), 1.0) * LONGEST_LANE_CHANGE)
            taken = define(time_name, TIME, apply("min", duration, usual * (stretch + 1)))
            delay = define(delay_name, TIME, wait * (duration - taken))
        hardest = distance * PEAK_LATERAL_ACCELERATION / (taken * taken)
        rates = [distance * float(across(share)[1]) / taken for share in QUARTERS]
        if phase and sweep and sweep.peak:
            if sweep.constant:
                hardest = ramp_acceleration(own.actor.name, self.motions[index].begin.speed)
                ramp_time = apply("abs", sweep.peak / hardest)
                ramp, rates = (
                    define(ramp_name, NUMBER, ramp_time / duration),
                    [sweep.peak, sweep.peak, sweep.peak, ZERO],
                )
                # The ramps are planned for the first speed; a vehicle that has sped up could do better.
                last = next(motion.end.speed for motion in self.motions if motion.leg.end == leg.end)
                brief = sweep.peak / ramp_acceleration(own.actor.name, last) + SPARE_SECONDS
                system.conditions.append(
                    Condition(apply("<=", ramp_time, brief), phase.origin, only_tested=True)
                )
                system.require(apply("==", (duration - ramp_time) * sweep.peak, distance), phase.origin)
                system.require(
                    apply("<=", ramp, 0.5), f"{own.actor.name} needs room to reach its lateral speed"
                )
            else:
                system.require(
                    apply("==", duration * sweep.peak, distance * PEAK_LATERAL_SPEED), phase.origin
                )
        lateral = define(
            f"{leg.name}.lateral", ACCELERATION, hardest, "" if sweep and sweep.peak else "lateral"
        )
        move = Move(leg, begin, end, delay, taken, ramp, own.lane_width)
        self._limit(move, still, lateral, rates)
        return move

    def _offset(self, name: str, index: int, rank: int) -> Expression:
        own = self.kinematics
        if not self.off_centre:
            return ZERO
        return own.real(name, LENGTH, Role.QUIET, index, own.stage + rank / 1000, "sideways")

    def _keep_on_road(self, place: Place) -> None:
        own, half = self.kinematics, self.kinematics.lane_width / 2
        name = own.actor.name
        own.system.bound(
            place.lane, 1.0, 1.0 if own.actor.route else ROAD_LANES, f"{name} stays on the road's lanes"
        )
        if self.off_centre:
            most = half - _CLEAR_OF_LINE
            own.system.bound(place.offset, -most, most, f"{name}'s centre is in a lane {2 * half:.3g} m wide")
        if self.off_centre and own.fleet.ego in (None, name):
            centre, body = (place.lane - 0.5) * (2 * half) + place.offset, width_of(name) * 0.5
            own.system.bound(centre, body, ROAD_LANES * (2 * half) - body, f"{name} stays on the road")

    def _limit(self, move: Move, still: Expression, lateral: Expression, rates: Sequence[Expression]) -> None:
        own, timing, leg = self.kinematics, self.kinematics.timing, move.leg
        name, grip = own.actor.name, own.limit("max_braking") * (0.95 * GRIP_PER_BRAKING)
        motions = [
            motion
            for motion in self.motions
            if leg.start == motion.leg.start
            or (
                timing.timeline.precedes(leg.start, motion.leg.start)
                and timing.timeline.precedes(motion.leg.end, leg.end)
            )
        ]
        gripping = [apply("<=", lateral, MAX_LATERAL_ACCELERATION)]
        for motion in motions:
            forward = apply("abs", motion.mean) + apply("abs", motion.jerk) * motion.duration * 0.5
            gripping.append(apply("<=", lateral * lateral + forward * forward, grip * grip))
        vehicle = own.fleet.vehicle if name == own.fleet.ego else Vehicle()
        wheelbase = (
            Constant(vehicle.wheelbase) if vehicle.wheelbase else length_of(name) * WHEELBASE_PER_LENGTH
        )
        rolling = []
        shares: Sequence[Expression | float] = (
            QUARTERS if move.ramp == ZERO else (move.ramp, 0.5, -move.ramp + 1, 1.0)
        )
        for share, rate in zip(shares, rates, strict=True):
            since = move.delay + move.taken * share
            if len(motions) == 1:
                speed = motions[0].value("speed", since)
            else:
                speed = state_at(
                    motions, timing, Instant(timing.time(leg.start) + since, leg.start, leg.end), "speed"
                )
            rolling.append(apply("<=", rate, speed * MAX_SLANT))
            rolling.append(
                apply("<=", lateral * wheelbase, speed * speed * (0.8 * math.tan(vehicle.max_steering)))
            )
        for condition, needs in ((all_of(*gripping), "time"), (all_of(*rolling), "speed")):
            own.system.require(apply("or", still, condition), f"{name} needs {needs} to change lanes")


def sweep_legs(legs: Sequence[Leg]) -> list[tuple[int, Leg]]:
    """The legs, each with its index, with those that share a sweep made one."""
    joined: list[tuple[int, Leg]] = []
    for index, leg in enumerate(legs):
        if leg.continues:
            joined[-1] = joined[-1][0], replace(joined[-1][1], end=leg.end)
        else:
            joined.append((index, leg))
    return joined
