"""The plan along the road, and what the director adds to it: `simulation.world.direction` on sets.

It holds while the plan's clock runs, so at each boundary the proof must show that nobody is waited for.
"""

from collections.abc import Sequence
from functools import reduce
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from roadtest.core.arrays import Real
from roadtest.core.elementwise import clip, maximum, minimum, where
from roadtest.methods.proof.loop.body import Body, Build, Ledger
from roadtest.methods.proof.loop.reals import is_zero, times
from roadtest.methods.proof.loop.rows import Row
from roadtest.methods.proof.sets import values
from roadtest.scenario import control, plan
from roadtest.scenario import director as script
from roadtest.scenario.director import DUE, FACTOR, HIGH, LOW, NOBODY, REFERENCE, REFERENCE_FACTOR
from roadtest.scenario.generation.styles import STYLES
from roadtest.scenario.relations import TOLERANCE

_STEADY, _AT_LIMIT = 2e-5, 1e-3
INSTANT = 1e-6
"""The engine passes a boundary this much after it."""
_WAITS = "the director may wait for an actor"


class Change(NamedTuple):
    """The last leg in which the planned speed changes. The rates are of braking."""

    begins: Real
    ends: Real
    mildest: Real
    hardest: Real
    speed: Real
    """From its end on."""
    jitter: float
    """How far from all that the actor's speed may be, while it keeps to its plan."""


class Scope(NamedTuple):
    """Bounds on an actor that keeps to its plan, in all legs and steps."""

    slowest: Real
    fastest: Real
    hardest: Real
    briskest: Real


class Itinerary:
    """One actor's part of the script."""

    def __init__(self, row: Row, ledger: Ledger, legs: list[list[Real]], names: list[str], dt: float) -> None:
        """`names` are the legs', of which the aftermath has none."""
        self._legs, self._ledger, self._dt, self._last = legs, ledger, dt, len(legs) - 1
        self._speeds = [legs[0][plan.SPEED]] + [
            row.values.get(f"{name}.end_speed", following[plan.SPEED])
            for name, following in zip(names, legs[1:], strict=True)
        ]
        self.begins = row.ranges(*(leg[plan.BEGIN] for leg in legs))
        swings = [
            0.5 * abs(leg[plan.JERK]) * leg[plan.DURATION] if not is_zero(leg[plan.JERK]) else 0.0
            for leg in legs
        ]
        means = [leg[plan.ACCELERATION] for leg in legs]
        self._rates = [(mean - swing, mean + swing) for mean, swing in zip(means, swings, strict=True)]
        self._hardest, self._jerk, self.fastest = (
            max(max(-low, high) for low, high in row.ranges(*own))
            for own in (sum(self._rates, ()), [leg[plan.JERK] for leg in legs], self._speeds)
        )
        self._slack = 2 * INSTANT * self._hardest * len(legs)
        self._dues = [
            [
                cue
                for cue, (low, high) in zip(cues, row.ranges(*offsets), strict=True)
                if low <= INSTANT and high >= -INSTANT
            ]
            for leg, following in pairwise(legs)
            for cues in [(script.POSITION_CUE, script.SPEED_CUE)]
            for offsets in [[leg[cue + DUE] - following[plan.BEGIN] for cue in cues]]
        ]
        styles = [STYLES[STYLES.index(source.cube.style)].acceleration for source in row.chart.sources]
        self._style = [
            ledger.between(min(ends), max(ends)) if min(ends) < max(ends) else ends[0]
            for ends in np.clip(styles, -100.0, 100.0).T.tolist()
        ]

    @property
    def watches_lanes(self) -> bool:
        return any(leg[script.LANE_CUE + REFERENCE] != NOBODY for leg in self._legs)

    def speed(self, time: float) -> Real:
        """As a sum of ramps, which needs no decision on the leg."""
        speed, begun, smooth = self._speeds[0], self._possible(0.0, time), True
        for index in begun:
            leg = self._legs[index]
            mean, jerk, spent = leg[plan.ACCELERATION], leg[plan.JERK], time - leg[plan.BEGIN]
            if not is_zero(jerk):
                spent, smooth = clip(spent, 0.0, leg[plan.DURATION]), False
                speed += plan.along(0.0, 0.0, mean, jerk, leg[plan.DURATION], spent)[1]
            elif not is_zero(mean):
                change = self._speeds[index + 1] - self._speeds[index]
                speed += clip(mean * spent, minimum(change, 0.0), maximum(change, 0.0))
        if speed is self._speeds[0]:
            return speed
        if smooth:
            ends = [values.hull(own) for own in self._speeds[: begun[-1] + 2]]
            speed = values.meet(speed, reduce(minimum, ends) - INSTANT, reduce(maximum, ends) + INSTANT)
        return speed + self._ledger.noise(2 * (self._slack + INSTANT))

    def last_change(self, row: Row) -> Change:
        """Of an actor that never changes its speed, a leg that is over at once."""
        changes = row.ranges(*(later - earlier for earlier, later in pairwise(self._speeds)))
        sizes = [
            0.0 if is_zero(leg[plan.ACCELERATION]) else max(-low, high)
            for leg, (low, high) in zip(self._legs, changes, strict=False)
        ]
        changing = [
            at for at, own in enumerate(sizes) if own > _STEADY or not is_zero(self._legs[at][plan.JERK])
        ]
        last = max(changing, default=-1)
        speed, jitter = (
            self.speed(self.begins[-1][1] + 1.0),
            2 * (self._slack + INSTANT) + sum(sizes[last + 1 :]),
        )
        if last < 0:
            return Change(0.0, 0.0, 0.0, 0.0, speed, jitter)
        low, high = self._rates[last]
        return Change(
            self._legs[last][plan.BEGIN], self._legs[last + 1][plan.BEGIN], -high, -low, speed, jitter
        )

    def scope(self) -> Scope:
        rates, off = sum(self._rates, ()), 2 * self._slack + 3 * INSTANT
        slack = 2 * self._slack / self._dt
        return Scope(
            reduce(minimum, self._speeds) - off,
            reduce(maximum, self._speeds) + off,
            slack - reduce(minimum, rates, 0.0),
            slack + reduce(maximum, rates, 0.0),
        )

    def extremes(self, field: int) -> tuple[Real, Real]:
        own = [values.hull(leg[field]) for leg in self._legs]
        return reduce(minimum, own), reduce(maximum, own)

    def room_within(self, row: Row, build: Build) -> Real | None:
        """Positive where the vehicle's limits leave the plan as it is; None if that may be nowhere."""
        rooms = [own for low, high in self._rates for own in (low + build.braking, build.most - high)]
        rooms += [own for speed in self._speeds for own in (speed, build.top_speed - speed)]
        tight = [
            (own, high) for own, (low, high) in zip(rooms, row.ranges(*rooms), strict=True) if not low > -1e-9
        ]
        if self._jerk or any(high < _AT_LIMIT for _, high in tight):
            return None
        return reduce(minimum, [own + 1e-9 for own, _ in tight], 1.0)

    def rate(self, time: float) -> Real:
        """The range of the plan's mean acceleration over the step up to this time."""
        own = [
            values.hull(end) for index in self._possible(time - self._dt, time) for end in self._rates[index]
        ]
        slack = 2 * self._slack / self._dt
        low, high = reduce(minimum, own) - slack, reduce(maximum, own) + slack
        return 0.0 if not self._hardest else self._ledger.between(low, high)

    def field(self, field: int, time: float) -> Real:
        return self._selected(time, {index: self._legs[index][field] for index in self._possible(time, time)})

    def further(self, body: Body, time: float, by_odometer: bool = False) -> Real:
        """The engine adds up trapezoids, which the plan's corners and jerk set off from its positions."""
        corners = 2 * self._hardest * (len(self._possible(0.0, time)) - 1)
        defect = (corners / 8 + self._jerk * time / 12) * self._dt**2 + self._slack * time
        return (body.travelled if by_odometer else body.further) + self._ledger.noise(defect)

    def must_not_wait(self, body: Body, misses: "Misses", time: float) -> None:
        for index in range(self._last):
            (earliest, latest), leg = self.begins[index + 1], self._legs[index]
            if earliest > time or latest < time - self._dt - 2 * INSTANT:
                continue
            passed = time - self._legs[index + 1][plan.BEGIN]
            excused = maximum(0.99 * INSTANT - passed, passed - self._dt - 1.01 * INSTANT)
            excused = maximum(
                values.lower(excused), values.lower(self._dt - 2 * INSTANT - leg[script.PATIENCE])
            )
            for cue in self._dues[index]:
                if (reference := leg[cue + REFERENCE]) != NOBODY:
                    is_place = cue == script.POSITION_CUE
                    miss = misses.position(body, leg)[0] if is_place else misses.speed(body, leg)
                    if is_zero(miss):
                        continue
                    room = miss - leg[cue + LOW]
                    if not (is_place and reference == script.THE_ROAD):
                        room = minimum(room, leg[cue + HIGH] - miss)
                    room += TOLERANCE["position" if is_place else "speed"] / 2
                    self._ledger.needs(maximum(room, excused), _WAITS, passed)

    def extra(self, body: Body, misses: "Misses", time: float) -> Real:
        """The acceleration that the director wants beyond the plan's."""
        found = {}
        for index in self._possible(time, time):
            leg, found[index] = self._legs[index], 0.0
            if is_zero(leg[script.FREEDOM]):
                continue
            correction, followed = 0.0, dict[int, Real]()
            for cue in (script.POSITION_CUE, script.SPEED_CUE):
                reference, due, low, high, factor = leg[cue : cue + 5]
                if reference == NOBODY:
                    continue
                limits = low, high, due - time, self._dt
                if cue == script.POSITION_CUE:
                    correction, factor = control.correct_position(*misses.position(body, leg), *limits), 1.0
                elif not (is_zero(miss := misses.speed(body, leg)) and is_zero(correction)):
                    # Every leeway holds 0, so one that is on its plan is left alone.
                    correction = control.correct_speed(correction, miss, *limits)
                if reference >= 0:
                    tied = where(np.logical_and(due == 0, high - low < 4), factor, 0.0)
                    followed[int(reference)] = maximum(followed.get(int(reference), 0.0), tied)
            extra = sum(times(share, misses.bodies[other].brisker) for other, share in followed.items())
            if not is_zero(correction):
                gentlest, briskest = (end - self.rate(time) - values.hull(extra) for end in self._style)
                extra += control.within_style(0.0, correction, gentlest, briskest)
            found[index] = extra
        return self._selected(time, found)

    def _possible(self, since: float, until: float) -> list[int]:
        """The legs that some test of the chart may be on at some time in between."""
        return [
            index
            for index, (earliest, _) in enumerate(self.begins)
            if (not index or earliest < until)
            and (index == self._last or self.begins[index + 1][1] + 2 * INSTANT >= since)
        ]

    def _selected(self, time: float, by_leg: dict[int, Real]) -> Real:
        (_, result), *later = by_leg.items()
        for index, value in later:
            result = values.where(self._legs[index][plan.BEGIN] < time - INSTANT, value, result)
        return result


class Misses:
    """Deviations from the plan at one sample, less those of the cue's reference."""

    def __init__(self, bodies: Sequence[Body], itineraries: Sequence[Itinerary], time: float) -> None:
        self.bodies = bodies
        self._further = {
            body.build.name: own.further(body, time) for body, own in zip(bodies, itineraries, strict=True)
        }

    def position(self, body: Body, leg: list[Real]) -> tuple[Real, Real]:
        """The miss, and its rate."""
        cue = leg[script.POSITION_CUE :]
        miss, rate = self._further[body.build.name] - times(cue[FACTOR], body.faster), body.faster
        if cue[REFERENCE] < 0:
            return miss, rate
        other = self.bodies[int(cue[REFERENCE])]
        return (
            miss - self._further[other.build.name] - times(cue[REFERENCE_FACTOR], other.faster),
            rate - other.faster - times(cue[REFERENCE_FACTOR], other.brisker),
        )

    def speed(self, body: Body, leg: list[Real]) -> Real:
        cue = leg[script.SPEED_CUE :]
        other = self.bodies[int(cue[REFERENCE])].faster if cue[REFERENCE] >= 0 else 0.0
        return body.faster - times(cue[FACTOR], other)
