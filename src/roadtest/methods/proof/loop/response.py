"""How far the lane keeping lets disturbances take an actor from its line."""

from functools import cache
from typing import NamedTuple

import numpy as np

from roadtest.core.arrays import Real
from roadtest.core.elementwise import maximum
from roadtest.methods.proof.loop.course import GENTLE, Course
from roadtest.methods.proof.sets.values import upper
from roadtest.scenario import control

_SPARSE = 2
"""Rows that are more strides apart are passed in few of the steps."""


class Gains(NamedTuple):
    """Of the lane keeping, whose step is a matrix M on the error e and its rate u.

    With B = M less half its trace, and r its spectral radius, |M^k x| <= r^k |x| + k r^(k-1) |B x|.
    """

    on_error: float
    on_rate: float
    radius: float
    from_error: float
    """The first row of B."""
    from_rate: float


@cache
def gains_of(dt: float) -> Gains:
    on_error = float(control.follow_lane(1.0, 0.0, 0.0, 0.0, 1e3, dt))
    on_rate = float(control.follow_lane(0.0, 0.0, 0.0, -1.0, 1e3, dt))
    rate = np.array([-on_error * dt, 1 - on_rate * dt])
    step = np.array([np.array([1.0, 0.5 * dt]) + 0.5 * dt * rate, rate])
    bounds = np.abs(np.linalg.eigvals(step)).max(), abs(step[0, 0] - 0.5 * np.trace(step)), abs(step[0, 1])
    return Gains(on_error, on_rate, *(float(own) * (1 + 1e-7) for own in bounds))


class Response:
    def __init__(self, course: Course, dt: float, error: Real, rate: Real) -> None:
        self._course, self._gains = course, gains_of(dt)
        self._sums = error, rate, 0.0
        self._worst: tuple[Real, Real] = 0.0, 0.0

    def error(self, steady: tuple[Real, Real], jumps: tuple[Real, Real], travel: Real) -> Real:
        """After one more step, given what it may add to e and u, and what a change of row in it may."""
        gains, course, burst = self._gains, self._course, 0.0
        if course.spacing > _SPARSE * course.stride and not course.straight:
            # Rows change once in a spacing. A response that rises and then fades, summed over places so far
            # apart, is at most its peak plus its integral. Twice the peak allows for a change back.
            self._worst = across, sideways = tuple(map(maximum, self._worst, jumps))
            peak = -1 / (np.e * gains.radius * np.log(gains.radius))
            burst = across * (2 + 2 * peak * gains.from_error) + sideways * (2 * peak * gains.from_rate)
            share = travel * (1 / ((1 - GENTLE) * course.spacing))
            jumps = across * share, sideways * share
        errors, rates, both = self._sums
        both = upper(gains.radius * both + gains.from_error * errors + gains.from_rate * rates)
        errors, rates = (
            upper(gains.radius * own + added + jump)
            for own, added, jump in zip((errors, rates), steady, jumps, strict=True)
        )
        self._sums = errors, rates, both
        return errors + both + burst
