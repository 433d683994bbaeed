"""Motion across the road: along the planned line, or as the driver steers."""

from typing import NamedTuple

import numpy as np

from roadtest.core.arrays import Real
from roadtest.core.elementwise import maximum, minimum
from roadtest.core.errors import Location
from roadtest.methods.proof.loop.body import ROUNDING, Across, Body, Build, Ledger
from roadtest.methods.proof.loop.course import SWERVE
from roadtest.methods.proof.loop.creeping import ROLLING, Creeping, Offset
from roadtest.methods.proof.loop.reals import is_zero, size, times
from roadtest.methods.proof.loop.response import Response, gains_of
from roadtest.methods.proof.loop.rows import Row, refuse
from roadtest.methods.proof.sets import values
from roadtest.methods.proof.sets.values import hull, lower, meet, upper
from roadtest.motion import bicycle
from roadtest.road.corridors import CURVATURE
from roadtest.scenario import control, plan
from roadtest.scenario.schedule import Leg

STEEPEST, QUICKEST = 0.8, 0.15
"""Radians: the largest angle to the road that is followed, and its largest change in a step."""
_FLOOR, _KNOTS, _PEAK_JERK = 1e-6, 256, 60.0
_UNTRACKED = "an actor may steer at its limits"


class Sweep(NamedTuple):
    shift: Real
    begin: Real
    pace: Real
    ramp: Real
    earliest: float
    latest: float


class Aim(NamedTuple):
    """The planned line at one time: its t and its rate; and bounds that hold over the step up to then."""

    t: Real
    rate: Real
    acceleration: Real
    defect: Real
    """Of the line's move from that of a trapezoid."""


class Line:
    def __init__(
        self,
        row: Row,
        ledger: Ledger,
        build: Build,
        fields: list[list[Real]],
        legs: tuple[Leg, ...],
        dt: float,
    ) -> None:
        self._ledger, self._dt, course = ledger, dt, build.course
        self._start, self.sweeps = course.centre(fields[0][plan.LANE]) + fields[0][plan.OFFSET], list[Sweep]()
        for leg, own in zip(legs, fields, strict=False):
            shift = times(own[plan.LANE_CHANGE], course.width) + own[plan.OFFSET_CHANGE]
            if leg.continues or is_zero(shift):
                continue
            begin, taken = own[plan.CHANGE_BEGIN], own[plan.CHANGE_DURATION]
            # The generator fits a sweep into its legs, so they follow one another.
            (earliest, _), (_, latest) = row.ranges(begin, begin + taken)
            self.sweeps.append(Sweep(shift, begin, 1 / taken, own[plan.RAMP], earliest, latest))
        if course.uneven and (self.sweeps or not is_zero(fields[0][plan.OFFSET])):
            cause = f"{build.name} leaves its lane's centre, where the lanes differ in width"
            refuse(cause, Location("--map"), "Use a road whose lanes keep one width.")
        shapes = plan.across(np.linspace(0.0, 1.0, _KNOTS + 1))
        slack = _PEAK_JERK / (8 * _KNOTS**2)
        self._tables = [row.graph.table(0.0, 1 / _KNOTS, own - slack, own + slack) for own in shapes]

    def hint(self, body: Body, acceleration: Real) -> Real:
        """What decides how hard it has to steer, roughly in m/s²."""
        bend = times(body.build.course.column(CURVATURE, body.s), 0.1 * upper(body.speed) ** 2)
        agility = 0.2 * body.build.length - body.build.braking
        return sum(
            (4 * sweep.pace for sweep in self.sweeps), agility + acceleration + bend - 0.2 * body.speed
        )

    def at(self, time: float) -> Aim:
        t, rate, acceleration, defect, dt = self._start, 0.0, 0.0, 0.0, self._dt
        for sweep in self.sweeps:
            if time - dt > sweep.latest:
                t += sweep.shift
            elif time > sweep.earliest:
                progress, pace = (time - sweep.begin) * sweep.pace, upper(sweep.pace)
                under_way = upper(np.logical_and(hull(progress) > 0, hull(progress) < 1 + pace * dt))
                scale = under_way * (size(sweep.shift) * pace * pace)
                if is_zero(sweep.ramp):
                    done, speed = (values.look_up(self._ledger.graph, own, progress) for own in self._tables)
                    peak, error = plan.PEAK_LATERAL_ACCELERATION, pace * (_PEAK_JERK * dt**3 / 12)
                else:
                    done, speed = plan.sweep(progress, sweep.ramp)
                    share = maximum(hull(sweep.ramp), 1e-9)
                    peak = maximum(upper(1 / (share * (1 - share))), plan.PEAK_LATERAL_ACCELERATION)
                    error = peak * (dt * dt / 2)
                t, rate = t + sweep.shift * done, rate + hull(speed) * hull(sweep.shift * sweep.pace)
                acceleration, defect = acceleration + scale * peak, defect + scale * error
        return Aim(t, rate, acceleration, defect)


class Tracking:
    """An actor that `control.follow_lane` steers.

    Its distance e from the line, and the rate u of that, obey a stable linear law. All else that the engine
    does is bounded as a disturbance of that law, so a few numbers are all the state that there is.
    """

    def __init__(self, ledger: Ledger, build: Build, line: Line, first_s: Real, dt: float) -> None:
        self._ledger, self._build, self._line, self._dt, self._gains = ledger, build, line, dt, gains_of(dt)
        self.rigid = build.course.straight and not line.sweeps
        course = build.course
        self._error: Real = _FLOOR + course.misplaced
        self._rate: Real = _FLOOR + course.truncation * upper(build.top_speed)
        if course.uneven:
            self._error += course.wobble
            self._rate += course.centre_slope(first_s) * upper(build.top_speed)
        self._response = Response(course, dt, self._error, self._rate)
        self._creeping = None if line.sweeps else Creeping(self._gains, course.spacing)
        self._aim = line.at(0.0)
        self.first = Across(self._aim.t + ledger.noise(self._error), astray=self._error)
        if not self.rigid:
            angle = course.truncation + course.centre_slope(first_s) + 1e-12
            self.first = Across(self.first.t, ledger.noise(angle), angle, 0.0, self._error)

    def step(self, body: Body, speed: Real, acceleration: Real, time: float) -> tuple[Across, Real]:
        """Given the next speed: the next state, and by how much s grows more than the distance gone."""
        if self._build.course.straight and all(time < sweep.earliest for sweep in self._line.sweeps):
            return body.across, 0.0
        ledger, dt, gains, course, aim = (
            self._ledger,
            self._dt,
            self._gains,
            self._build.course,
            self._line.at(time),
        )
        old, new, before, now = (hull(each) for each in (body.speed, speed, body.acceleration, acceleration))
        travel, slant = upper(old + new) * (0.5 * dt), size(body.across.angle)

        # What the law asks for, and the curvature that it gets beyond the road's.
        sought = size(self._aim.rate) + (self._error + course.wobble) * (gains.on_error / gains.on_rate)
        withheld = gains.on_rate * maximum(upper(sought - control.MAX_SLANT * old), 0.0)
        misread = gains.on_error * course.wobble + times(
            gains.on_rate * course.centre_slope(body.s), upper(old)
        )
        withheld += misread
        asked = aim.acceleration + gains.on_error * self._error + gains.on_rate * self._rate + withheld
        if self._creeping:
            asked = minimum(asked, gains.on_rate * upper(old) * (control.MAX_SLANT + slant) + misread)
        asked += size(before) * slant
        pace = old + before * (0.5 * dt)
        rolling = maximum(lower(pace), ROLLING)
        cos = 1 - 0.5 * slant * slant
        steered = asked / (rolling * rolling * cos)
        grip = bicycle.GRIP_PER_BRAKING * hull(self._build.braking)
        sideways = np.sqrt(maximum(grip * grip - now * now, 0.1 * grip * grip))
        fastest = maximum(maximum(old, new), 0.1)
        beyond_rolling = np.square(1 + size(now - 0.5 * before) * dt / rolling + size(before) * dt / rolling)
        bend = size(course.column(CURVATURE, body.s))
        felt = asked * beyond_rolling / cos + times(1.12 * bend, fastest * fastest)
        room = minimum(sideways - felt, lower(self._build.tightest) - steered - 1.12 * bend)

        # The angle to the road changes by that, and by what the road's own bend leaves over.
        jump_angle, jump_across, jump_along = course.jumps(body.s, size(body.across.t) + travel * STEEPEST)
        drift = times(1.3 * bend, travel * (slant + QUICKEST) * (QUICKEST + course.bend * travel))
        turn = upper(travel * steered + drift)
        steepest = slant + turn + jump_angle
        room = minimum(room, _on_course(body, travel, turn, steepest))
        ledger.needs(room, _UNTRACKED, self._line.hint(body, acceleration))

        # The share of the lateral acceleration that is lost or gained, since the speed changes in the step.
        usual = dt * (size(1.5 * now - before) + dt * (now * now + before * before) / rolling) / rolling
        usual *= 1 + size(before) * dt / rolling
        misfit = upper(values.where(lower(pace) >= ROLLING, usual, 1 + usual))
        of_rate = dt * (withheld + misfit * asked + size(now - before) * slant) + _FLOOR
        of_rate += upper(new) * (0.5 * turn * turn * steepest + drift + course.truncation)
        of_error = travel * (turn * turn * steepest / 4 + drift) + course.truncation * course.spacing
        of_error += 0.25 * dt * dt * size(now) * turn + aim.defect + 0.5 * dt * of_rate + _FLOOR
        jolt = times(upper(new), jump_angle)
        error = self._response.error((of_error, of_rate), (jump_across + 0.5 * dt * jolt, jolt), travel)
        rate = (1 - gains.on_rate * dt) * self._rate + gains.on_error * dt * self._error + of_rate + jolt

        # Near a standstill the law does little, and neither does the actor.
        moved = (
            travel * steepest + jump_across + 0.5 * dt * (size(aim.rate) + size(self._aim.rate)) + aim.defect
        )
        last = steepest
        if self._creeping:
            aside = travel * (steepest**3 / 6 + drift + jump_angle) + course.truncation * course.spacing
            added = Offset(
                aside + _FLOOR,
                travel * withheld / (rolling * rolling * cos) + drift + course.truncation + _FLOOR,
            )
            now_off, jumps = Offset(self._error, slant), Offset(jump_across, jump_angle)
            crept = self._creeping.step(now_off, added, jumps, travel, pace, gains.on_rate * old + before)
            error, last = minimum(error, crept.error), minimum(steepest, crept.angle)
        self._error = upper(minimum(error, self._error + moved + _FLOOR))
        self._rate = upper(minimum(rate, upper(new) * last + size(aim.rate)))
        self._aim = aim
        sine = meet((aim.rate + ledger.noise(self._rate)) / new, -last, last)
        angle = meet(sine + ledger.noise(0.3 * size(sine) ** 3), -last, last)
        across = Across(aim.t + ledger.noise(self._error), angle, upper(steepest), turn, self._error)
        squared = np.square(hull(body.across.angle) + ledger.noise(turn))
        loss = ledger.between(lower(squared) * 0.47, upper(squared) * 0.5)
        gone = (body.speed + speed) * (0.5 * dt)
        return across, _gain(ledger, body, gone, -gone * loss, travel * steepest, jump_along)


class Steering:
    """An ego whose driver turns the wheel."""

    def __init__(self, ledger: Ledger, body: Body, line: Line, dt: float) -> None:
        self._ledger, self._line, self._dt, course = ledger, line, dt, body.build.course
        bend = course.column(CURVATURE, body.s)
        self._curvature = bend / (1 - times(bend, body.across.t))

    def step(
        self, body: Body, speed: Real, acceleration: Real, time: float, steering: Real
    ) -> tuple[Across, Real]:
        ledger, build, dt, course = self._ledger, body.build, self._dt, body.build.course
        wanted = bicycle.curvature_at(steering, build.wheelbase)
        wanted = bicycle.lagged(wanted, self._curvature, build.inertia) if build.inertia else wanted
        self._curvature = bicycle.limit_curvature(
            wanted, body.speed, acceleration, dt, build.braking, build.tightest
        )
        travel, angle, t = (body.speed + speed) * (0.5 * dt), body.across.angle, body.across.t
        jump_angle, jump_across, jump_along = course.jumps(
            body.s, size(body.across.t) + upper(travel) * STEEPEST
        )
        bend, slant, most = course.column(CURVATURE, body.s), size(angle), upper(travel)
        drift = times(1.3 * course.bend, most * (slant + QUICKEST) * (QUICKEST + course.bend * most))
        followed = times(bend, np.cos(angle) / (1 - times(bend, t)))
        beyond = self._curvature - followed
        change = travel * beyond
        turn = size(change) + drift
        steepest = slant + turn + jump_angle
        ledger.needs(_on_course(body, most, turn, steepest), "the ego may turn off the road", change)
        # In the frame of the road's circle, the engine's own step is off by no more than the drift.
        forward, t, angle, _ = bicycle.advance(0.0, t, angle, body.speed, acceleration, beyond, dt)
        t += ledger.noise(most * drift + jump_across + ROUNDING)
        angle += ledger.noise(drift + jump_angle + 1e-11)
        across = Across(t, angle, upper(steepest), turn, size(t - self._line.at(time).t))
        forward += ledger.noise(times(most, drift))
        return across, _gain(ledger, body, travel, forward - travel, most * steepest, jump_along)


def _on_course(body: Body, travel: Real, turn: Real, steepest: Real) -> Real:
    """On a bend, the bounds on the table hold only for steps so long, so even and so near the centre line."""
    course, room = body.build.course, minimum(QUICKEST - turn, STEEPEST - steepest)
    if course.straight:
        return room
    near = course.reach - size(body.across.t) - travel * steepest
    return minimum(minimum(room, near), minimum(course.stride - travel, SWERVE - turn * steepest))


def _gain(ledger: Ledger, body: Body, travel: Real, aslant: Real, sideways: Real, jump: Real) -> Real:
    """`aslant` is the gain, 0 or less, from its angle to the road. Inside a bend, s grows faster."""
    course = body.build.course
    if course.straight:
        return aslant
    inward = course.column(CURVATURE, body.s) * body.across.t
    rest = upper(travel) * 1.4 * course.bend * sideways
    return (aslant + travel * inward) / (1 - inward) + ledger.noise(rest + jump)
