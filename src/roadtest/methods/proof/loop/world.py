"""`simulation.world` on sets: all the actors of a chart, taken on step by step."""

import math
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from itertools import permutations

from roadtest.campaign.rig import Rig
from roadtest.core.arrays import Real
from roadtest.core.elementwise import clip, maximum, minimum
from roadtest.core.errors import Location
from roadtest.methods.proof.loop.across import Line, Steering, Tracking
from roadtest.methods.proof.loop.along import INSTANT, Itinerary, Misses
from roadtest.methods.proof.loop.body import ROUNDING, Body, Ledger
from roadtest.methods.proof.loop.cast import Cast
from roadtest.methods.proof.loop.chauffeur import Chauffeur, Wish
from roadtest.methods.proof.loop.reals import is_zero, size, times
from roadtest.methods.proof.loop.rows import Row, refuse
from roadtest.methods.proof.loop.sensing import View
from roadtest.methods.proof.sets import values
from roadtest.motion import bicycle
from roadtest.scenario import control, director, plan
from roadtest.scenario.environment import visibility_of
from roadtest.simulation.world.layout import SENSOR_RANGE
from roadtest.simulation.world.neighbours import OFF_PLAN

UNDEFINED = "the driver's command may be undefined or infinite"
_ON_LINE = 0.2
"""In lanes: two actors that are each so near their lines are taken to be in their planned lanes."""


class World:
    def __init__(self, rig: Rig, row: Row, errors: Mapping[str, float]) -> None:
        self.rig, self.row, self.errors, self.dt = rig, row, errors, rig.engine.dt
        self.ledger, self.anchor = Ledger(row.graph), max(rig.engine.ego, 0)
        self.chauffeur = Chauffeur(rig.driver) if rig.driver.target else None
        scenario, schedule = rig.scenario, row.chart.generator.schedules[row.chart.option.schedule]
        self.script, legs = (
            row.script(scenario, schedule),
            [schedule.legs[actor.name] for actor in scenario.actors],
        )
        self.itineraries = [
            Itinerary(row, self.ledger, own, [leg.name for leg in named], self.dt)
            for own, named in zip(self.script, legs, strict=True)
        ]
        self.cast, self.wish = Cast(rig, row, self.itineraries), Wish(0.0)
        builds = self.cast.builds
        self.lines = [
            Line(row, self.ledger, *own, self.dt) for own in zip(builds, self.script, legs, strict=True)
        ]
        self.steering: Steering | None = None
        places = [
            own[0][plan.POSITION] + build.origin + self.ledger.noise(build.course.misplaced)
            for own, build in zip(self.script, builds, strict=True)
        ]
        self.trackings = [
            Tracking(self.ledger, *own, self.dt) for own in zip(builds, self.lines, places, strict=True)
        ]
        self.bodies = [
            Body(build, s, s - places[self.anchor] if index != self.anchor else 0.0, speed, tracking.first)
            for index, (build, s, tracking) in enumerate(zip(builds, places, self.trackings, strict=True))
            for speed in [self.script[index][0][plan.SPEED]]
        ]
        fronts = row.ranges(*(body.s + body.build.length for body in self.bodies))
        self._starts = {build.name: high for build, (_, high) in zip(builds, fronts, strict=True)}
        self._unhindered = {
            build.name: own.room_within(row, build)
            for build, own in zip(builds, self.itineraries, strict=True)
        }
        self.end, engine = self.script[0][-1][plan.BEGIN], rig.engine
        self.samples = math.ceil(self.itineraries[0].begins[-1][1] / self.dt) + engine.aftermath_steps + 1
        furthest = row.ranges(
            *(body.s + body.build.top_speed * 1.2 * self.samples * self.dt for body in self.bodies)
        )
        self._may_leave = [
            high > body.build.course.end for (_, high), body in zip(furthest, self.bodies, strict=True)
        ]
        for body in self.bodies:
            margin = body.build.top_speed + 1e-6 - body.speed
            self.ledger.needs(margin, "an actor may begin above its top speed")

    @cached_property
    def sight(self) -> Real:
        return minimum(self.row(visibility_of(self.rig.scenario)), SENSOR_RANGE)

    @cached_property
    def grip(self) -> Real:
        return self.row(self.rig.engine.fleet.grip)

    def goes_on(self, sample: int) -> Real:
        """Positive where a test has a sample after this one."""
        time = (sample - self.rig.engine.aftermath_steps) * self.dt + INSTANT
        margin = self.end - time if time + INSTANT > self.itineraries[0].begins[-1][0] else 1.0
        for body, may_leave in zip(self.bodies, self._may_leave, strict=True):
            if may_leave:
                slack = self.ledger.noise(0.3 * body.build.course.stride)
                margin = minimum(values.hull(margin), body.build.course.end - values.hull(body.s) + slack)
        return margin

    def step(self, sample: int) -> None:
        ledger, dt, bodies, time = self.ledger, self.dt, self.bodies, (sample + 1) * self.dt
        misses, moved, advances = Misses(bodies, self.itineraries, sample * dt), [], []
        self._nobody_gives_way(sample)
        for index, (body, itinerary) in enumerate(zip(bodies, self.itineraries, strict=True)):
            itinerary.must_not_wait(body, misses, time)
            build, planned, steering = body.build, itinerary.speed(time), None
            driven = self.chauffeur is not None and index == self.anchor
            if driven or build.inertia:
                if not driven:
                    refuse("a scripted ego has a lag", Location("--vehicle"), "Give it a driver, or no lag.")
                self.wish = wanted, steering, _ = self._drive(sample)
                largest = size(wanted) + (0.0 if steering is None else size(steering))
                ledger.needs(1e300 - largest, UNDEFINED, wanted)
                wanted = clip(wanted, -build.braking, build.most)
                wanted = bicycle.lagged(wanted, body.acceleration, build.inertia) if build.inertia else wanted
                limits = build.most, build.braking, build.top_speed
                rate = bicycle.limit_acceleration(wanted, body.speed, dt, *limits)
                speed = values.meet(body.speed + rate * dt + ledger.noise(ROUNDING), 0.0, math.inf)
                faster, rates = (
                    speed - planned,
                    (minimum(values.hull(wanted), 0.0), maximum(values.hull(wanted), 0.0)),
                )
            else:
                faster, rates = self._directed(body, itinerary, misses, time, planned)
                speed = planned if is_zero(faster) else values.meet(planned + faster, 0.0, build.top_speed)
            # Fed back through a lag, a difference of speeds would double their errors at each step.
            rate = rate + ledger.noise(2 * ROUNDING / dt) if build.inertia else (speed - body.speed) / dt
            acceleration = 0.0 if speed is body.speed else values.meet(rate, rates[0] - 1e-6, rates[1] + 1e-6)
            across, gain = self._steer(index, speed, acceleration, sample, steering)
            advances.append((body.speed + speed) * (0.5 * dt) + gain)
            covered = times(body.faster + faster, 0.5 * dt)
            moved.append(
                replace(
                    body,
                    **{"speed": speed, "across": across, "acceleration": acceleration},
                    **{"further": body.further + covered + gain, "travelled": body.travelled + covered},
                    **{"faster": faster, "brisker": (faster - body.faster) / dt},
                )
            )
        slack = ledger.noise(ROUNDING)
        self.bodies = [
            replace(
                body,
                s=body.s + advance + slack,
                ahead=0.0 if index == self.anchor else body.ahead + (advance - advances[self.anchor]) + slack,
            )
            for index, (body, advance) in enumerate(zip(moved, advances, strict=True))
        ]

    def _drive(self, sample: int) -> Wish:
        assert self.chauffeur
        time, itinerary = sample * self.dt, self.itineraries[self.anchor]
        ego, others = (
            self.bodies[self.anchor],
            [own for at, own in enumerate(self.bodies) if at != self.anchor],
        )
        lane = itinerary.field(plan.LANE, time) + itinerary.field(plan.LANE_CHANGE, time)
        aim = (
            values.upper(ego.speed) * self.dt * ego.across.slant + 0.01
            if self.steering
            else ego.across.astray
        )
        view = View(
            self.ledger,
            ego,
            others,
            self.sight,
            self.grip,
            lane,
            self.errors,
            bool(self.rig.scenario.ways),
            aim,
        )
        return self.chauffeur.command(
            view, round(time, 9), self.dt, itinerary.field(director.SET_SPEED, time)
        )

    def _directed(
        self, body: Body, itinerary: Itinerary, misses: Misses, time: float, planned: Real
    ) -> tuple[Real, tuple[Real, Real]]:
        """How much faster than planned it is next, and bounds on its acceleration."""
        build, extra, rate = body.build, itinerary.extra(body, misses, time), itinerary.rate(time)
        on_plan, fastest = is_zero(body.faster) and is_zero(body.travelled), itinerary.fastest
        stops_by = self._starts[build.name] + 1.15 * fastest * time + fastest * fastest / control.STOPPING
        if build.route and not (on_plan and stops_by < build.course.end):
            stops, needed = control.stop_within(build.course.end - 0.5 * build.length - body.s, body.speed)
            extra = values.where(stops, maximum(-needed, -build.braking) - rate, extra)
        faster, room = 0.0, self._unhindered[build.name]
        if on_plan and is_zero(extra) and room is not None:
            self.ledger.needs(room, "an actor's plan may be beyond its limits", room)
        else:
            extra = clip(extra, -values.hull(build.braking) - rate, values.hull(build.most) - rate)
            faster = clip(body.faster + times(extra, self.dt), -planned, build.top_speed - planned)
        wanted = values.hull(extra) + rate
        return faster, (minimum(wanted, 0.0), maximum(wanted, 0.0))

    def _steer(self, index: int, speed: Real, acceleration: Real, sample: int, steering: Real | None) -> Real:
        body, tracking, time = self.bodies[index], self.trackings[index], (sample + 1) * self.dt
        if steering is not None and not sample:
            self.steering = Steering(self.ledger, body, self.lines[index], self.dt)
        if index == self.anchor and (steering is None) != (self.steering is None):
            refuse(
                "the driver steers in some steps only",
                Location("--driver"),
                "Give `steering` in all, or none.",
            )
        if steering is not None and self.steering:
            found = self.steering.step(body, speed, acceleration, time, steering)
        elif body.build.inertia and not tracking.rigid:
            refuse(
                "an ego with a lag follows a bend",
                Location("--vehicle"),
                "Let the driver steer, or give no lag.",
            )
        else:
            found = tracking.step(body, speed, acceleration, time)
        if any(own.watches_lanes for own in self.itineraries) or (
            body.build.course.uneven and not self.steering
        ):
            margin = _ON_LINE * body.build.course.width - found[0].astray - body.build.course.wobble
            self.ledger.needs(margin, "an actor may be taken for one in another lane", body.s)
        return found

    def _nobody_gives_way(self, sample: int) -> None:
        """`neighbours.keep_clear` leaves alone those that are no worse off than planned."""
        directed = [at for at in range(len(self.bodies)) if at != self.rig.engine.ego]
        for first, second in permutations(directed, 2):
            own, lead = self.bodies[first], self.bodies[second]
            if own.build.route == lead.build.route:
                gone = [
                    self.itineraries[at].further(self.bodies[at], sample * self.dt, True)
                    for at in (first, second)
                ]
                margin = OFF_PLAN - maximum(gone[0] - gone[1], own.faster - lead.faster)
                beside = abs(own.across.t - lead.across.t) - 0.5 * (
                    own.build.course.lane_width(own.s) + lead.build.width
                )
                idle = maximum(maximum(beside, own.ahead - lead.ahead), lead.speed - own.speed)
                self.ledger.needs(maximum(margin, idle), "one directed actor may give way to another")
