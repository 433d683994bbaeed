"""The lane keeping at a walking pace, where it acts by the way gone and not by the time."""

from typing import NamedTuple

import numpy as np

from roadtest.core.arrays import Real
from roadtest.core.elementwise import maximum, minimum
from roadtest.methods.proof.loop.course import GENTLE
from roadtest.methods.proof.loop.reals import size
from roadtest.methods.proof.loop.response import Gains
from roadtest.methods.proof.sets.values import lower, upper

ROLLING = 2.0
"""Below this speed the engine steers as if it had this speed."""


class Offset(NamedTuple):
    """Bounds on a distance from the line, and on an angle to it."""

    error: Real
    angle: Real


class Creeping:
    """For a line that keeps its place across the road, and a step of length h.

    With y = w e for the error e, and q = w h, the angle a becomes (1 - k) a - q y, and y grows by q times the
    mean angle. That is nearly a rotation, so the length of (a, y) hardly grows. A change of row is spread
    over the next spacing; what is not spread yet, with a change back, is at most twice the largest.
    """

    def __init__(self, gains: Gains, spacing: float) -> None:
        self._spacing, self._weight = spacing, float(np.sqrt(gains.on_error)) / ROLLING
        self._length: Real = np.inf
        self._jump: Real = 0.0

    def step(self, now: Offset, added: Offset, jumps: Offset, travel: Real, pace: Real, drag: Real) -> Offset:
        """The engine steers for the speed `pace`, and asks for `drag` m/s² for each radian of angle."""
        self._jump = maximum(self._jump, self._length_of(jumps))
        unspread, cos = 2 * self._jump, 1 - 0.5 * now.angle * now.angle
        length = minimum(self._length, self._length_of(now) + unspread)
        slowest, fastest = (maximum(own(pace), ROLLING) for own in (lower, upper))
        q, reach = self._weight * travel, travel / (slowest * slowest * cos)
        k, excited = reach * size(drag), reach * maximum(-lower(drag), 0.0)
        growth = (1 + q * q) * maximum(1 + excited, k - 1) + 0.5 * q * k
        misfit = maximum(1 - ROLLING**2 / (fastest * fastest), 1 / cos - 1) * (q * self._weight * now.error)
        pushed = (added.angle + misfit) * (1 + q) + self._weight * added.error
        spread = unspread * (q + k) * (1 + q) + self._jump * travel * (1 / ((1 - GENTLE) * self._spacing))
        self._length = upper(growth * length + pushed + spread)
        most = self._length + unspread
        return Offset(most / self._weight, most)

    def _length_of(self, offset: Offset) -> Real:
        return upper(np.hypot(offset.angle, self._weight * offset.error))
