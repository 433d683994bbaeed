"""The default requirements on sets. Each claim is enough for its requirement, between samples too."""

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce
from itertools import permutations

import numpy as np

from roadtest.campaign.rig import Rig
from roadtest.core.arrays import Real
from roadtest.core.elementwise import maximum, minimum
from roadtest.core.errors import Location
from roadtest.methods.proof.loop.body import Body, Build, Ledger
from roadtest.methods.proof.loop.reals import is_zero, size, times
from roadtest.methods.proof.loop.rows import Row, refuse
from roadtest.methods.proof.loop.sensing import sighting
from roadtest.methods.proof.sets import values
from roadtest.methods.proof.sets.values import hull, lower, upper
from roadtest.motion.conduct import STANDING
from roadtest.road.corridors import PAVED_LEFT, PAVED_RIGHT, SPEED_LIMIT
from roadtest.scenario.orders import OrderBook
from roadtest.scenario.routes import CORRIDOR
from roadtest.scenario.rulebook import DEFAULTS, STAY_ON_ROAD, kind_of
from roadtest.simulation.junctions import Control, JunctionGuide

_TOLERATED, _IDLE, IN_THE_WAY, _LOOK_EVERY = 5 / 3.6, 10.0, 50.0, 0.5
LASTING = ("no_collision", "no_speeding", "not_blocked")
"""The claims that can be proved for all of the rest of a test at once."""
_SIGNALS = {"stop_at_red_light": Control.GREEN, "stop_at_stop_sign": Control.STOP}
_KNOWN = {*_SIGNALS, STAY_ON_ROAD, "no_speeding", "no_timeout", "not_blocked"}


def road_margin(ledger: Ledger, body: Body) -> Real:
    build, t, slant = body.build, body.across.t, size(body.across.angle)
    right, left = (build.course.column(edge, body.s) for edge in (PAVED_RIGHT, PAVED_LEFT))
    half = 0.5 * build.width
    if not is_zero(slant):
        half += ledger.between(-0.25 * upper(build.width) * slant * slant, 0.5 * upper(build.length) * slant)
    return minimum(t - right, left - t) - half


def bowing(builds: Sequence[Build], dt: float) -> Real:
    """By how much a distance between these may, within a step, fall below a straight line."""
    return sum(1.1 * upper(maximum(build.braking, build.most)) for build in builds) * (dt * dt / 8)


def _in_line(ego: Body, other: Body) -> Real:
    return 0.5 * (ego.build.width + other.build.width) + 1 - abs(other.across.t - ego.across.t)


class Defaults:
    def __init__(self, ledger: Ledger, rig: Rig, row: Row, bodies: Sequence[Body]) -> None:
        scenario, engine = rig.scenario, rig.engine
        self._ledger, self._dt, self._ego, self._pairs = ledger, engine.dt, engine.ego, engine.judged
        self._kinds = [f"no_{kind_of(actor)}_collision" for actor in scenario.actors]
        self._active = set(rig.judge.requirements.defaults)
        assert {name for name in DEFAULTS if not name.endswith("_collision")} <= _KNOWN
        self._clear: dict[tuple[int, int], list[Real]] = {}
        self._behind: dict[tuple[int, int], list[Real]] = {}
        self._idle: Real = 0.0
        self.clearance: Real = 0.0
        """The gap along the road that was last needed."""
        self._margins: dict[int, int] = {}
        if rig.driver.target is None:
            self._active &= {STAY_ON_ROAD, *self._kinds}
            return
        if scenario.ways:
            corridor = np.array([int(row.values[CORRIDOR])])
            control = JunctionGuide(rig.road).ahead(corridor, corridor, np.zeros(1)).control[0]
            for name in (name for name in _SIGNALS if name in self._active and control == _SIGNALS[name]):
                refuse(
                    f"the junction has a signal, for {name}", Location("--require"), f"Give 'waive {name}'."
                )
        book, schedule = OrderBook(scenario), row.chart.generator.schedules[row.chart.option.schedule]
        orders, ego = book.planned(scenario.ego or "", schedule, row.values), bodies[self._ego]
        first_limit = ego.build.course.column(SPEED_LIMIT, ego.s)
        self._asked = maximum(
            orders.later_speed, values.where(orders.start_speed > first_limit, orders.start_speed, 0.0)
        )
        self._wait, self._pace = lower(orders.wait), 0.5 * orders.least_speed
        if not book.has_goal(schedule, row.values):
            self._active.discard("no_timeout")

    @property
    def may_last(self) -> bool:
        return "no_timeout" not in self._active

    def has_limit(self, ego: Body) -> bool:
        return bool("no_speeding" in self._active and ego.build.course.rows[:, SPEED_LIMIT].min() < np.inf)

    def room_to_last(self, ego: Body, lead: Body, fastest: Real) -> tuple[Real, Real]:
        """Positive if the lead is a reason to wait whenever it is near, and neither the ego's speed nor
        `fastest` is speeding anywhere; and for how much longer the ego may stand.
        """
        room = _in_line(ego, lead)
        if self.has_limit(ego):
            allowed = maximum(float(ego.build.course.rows[:, SPEED_LIMIT].min()), self._asked)
            room = minimum(room, allowed + _TOLERATED - maximum(ego.speed, fastest) - 1e-6)
        patience = _IDLE + self._wait - self._idle - _LOOK_EVERY - self._dt
        return room, patience if "not_blocked" in self._active else np.inf

    def judge(self, bodies: Sequence[Body], sample: int) -> None:
        ledger = self._ledger
        for first, second in self._pairs:
            own, other = (second, first) if second == self._ego else (first, second)
            names = {self._kinds[other]} | ({self._kinds[own]} if self._ego < 0 else set())
            self._collision((own, other), bodies[own], bodies[other], names <= self._active)
        for index in range(len(bodies)) if self._ego < 0 else [self._ego]:
            body = bodies[index]
            margin = road_margin(ledger, body)
            if values.operand(ledger.graph, margin) == self._margins.get(index):
                continue
            self._margins[index] = values.operand(ledger.graph, margin)
            if STAY_ON_ROAD in self._active:
                ledger.fails(-margin)
                ledger.claims(margin, STAY_ON_ROAD, body.s)
            else:
                ledger.needs(margin + body.build.width, "the test may end off the road")
        if self._active & {"no_speeding", "no_timeout", "not_blocked"}:
            self._conduct(bodies, sample)

    def _collision(self, pair: tuple[int, int], own: Body, other: Body, fails: bool) -> None:
        """Two boxes that are apart along or across the road at both ends of a step are so in between."""
        ledger, seen, course, dt = (
            self._ledger,
            sighting(self._ledger, own, other),
            own.build.course,
            self._dt,
        )
        turned = replace(other.build, length=other.build.width, width=other.build.length)
        builds, slants = (
            (own.build, turned if seen.crosswise else other.build),
            (own.across.slant, seen.slant),
        )
        lengths, widths = (
            0.5 * (one + two)
            for one, two in ((each.length for each in builds), (each.width for each in builds))
        )
        arm = upper(lengths + widths)
        bent = times(2 * course.bend, arm * (arm + course.reach))
        sag = sum(course.sag(0.5 * upper(build.length + build.width), arm) for build in builds)
        longer, wider = (
            curved
            + sum(
                times(slant, 0.5 * upper(getattr(build, side)))
                for build, slant in zip(builds, slants, strict=True)
            )
            for side, curved in (("width", bent), ("length", sag))
        )
        bowed = bowing(builds, dt) + times(course.bend, course.stride**2) + 1e-6
        # A box turns by the way that it has gone, and so unevenly in time while its speed changes.
        bowed += times(own.across.turn + other.across.turn, arm / 8)
        along, across = lengths + (longer + bowed), widths + (wider + bowed)
        beside, self.clearance = hull(seen.beside), longer + bowed
        gaps = [
            lower(own)
            for own in (
                seen.ahead - along,
                -along - seen.ahead,
                beside - hull(across),
                -hull(across) - beside,
            )
        ]
        margin = reduce(maximum, map(minimum, gaps, self._clear.get(pair, gaps)))
        self._clear[pair] = gaps
        if not fails:
            ledger.needs(margin, "the test may end in a collision", seen.ahead)
            return
        # One that was ahead, and has been in line ever since, cannot be passed.
        deep = [
            lower(0.5 * one) - times(slant, upper(0.5 * two))
            for build, slant in zip(builds, slants, strict=True)
            for one, two in permutations((build.width, build.length))
        ]
        in_line = minimum(lower(hull(widths) - (wider + bowed) - abs(beside)), lower(reduce(minimum, deep)))
        inner, ahead = hull(lengths) - (longer + bowed), hull(seen.ahead)
        depths, was = [lower(inner - ahead), lower(inner + ahead)], self._behind.get(pair, [-1.0, -1.0])
        self._behind[pair] = was = [
            minimum(in_line, maximum(old, depth)) for old, depth in zip(was, depths[::-1], strict=True)
        ]
        ledger.fails(maximum(*map(minimum, was, depths)))
        ledger.claims(margin, "no_collision", seen.ahead)

    def _conduct(self, bodies: Sequence[Body], sample: int) -> None:
        ledger, ego = self._ledger, bodies[self._ego]
        limits = ego.build.course.rows[:, SPEED_LIMIT]
        if self.has_limit(ego):
            limit = ego.build.course.column(SPEED_LIMIT, hull(ego.s))
            if limits.max() < np.inf:
                ledger.fails(ego.speed - maximum(float(limits.max()), self._asked) - _TOLERATED)
            ledger.claims(maximum(limit, self._asked) + _TOLERATED - ego.speed, "no_speeding")
        every = max(int(_LOOK_EVERY / self._dt), 1)
        if "no_timeout" not in self._active and sample % every:
            return
        excused: Real = -1.0
        for other in (each for each in bodies if each is not ego and each.build.route == ego.build.route):
            ahead = other.ahead - ego.ahead
            near = minimum(minimum(ahead, IN_THE_WAY - ahead), _in_line(ego, other))
            excused = maximum(excused, lower(near))
        if "no_timeout" in self._active:
            ledger.claims(maximum(ego.speed - self._pace, excused), "no_timeout")
        if "not_blocked" in self._active and not sample % every:
            busy = maximum(lower(ego.speed) - STANDING, excused) > 0
            self._idle = upper(values.where(busy, 0.0, self._idle) + every * self._dt)
            ledger.claims(_IDLE + self._wait - self._idle - 1e-6, "not_blocked", ego.speed)
