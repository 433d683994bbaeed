"""Coordinates in which a vehicle with a lag moves exactly as one without.

Its *settled* speed is what a command of 0 would bring it to. A step changes that by the command times the
step. The *settled* gap changes as if the vehicle drove at that speed, and the real one is never shorter.
"""

import math
from typing import NamedTuple

from roadtest.core.arrays import Real
from roadtest.core.elementwise import maximum


class Lag(NamedTuple):
    inertia: float
    dt: float
    most: float
    braking: float
    """These two bound the acceleration in each test."""
    briskest: float = math.inf
    """No command is higher."""

    @property
    def seconds(self) -> float:
        return self.dt * self.inertia / (1 - self.inertia)

    @property
    def shares(self) -> tuple[float, ...]:
        """For `real`, in ranges that are best enclosed apart. Most drivers are boldest near 0."""
        return (0.0, 0.1, 0.35, 1.0) if self.inertia else (0.0, 0.0)

    @property
    def leeway(self) -> float:
        """By how much a gap may be longer than `real` says."""
        return 0.5 * self.seconds * self.dt * (self.most + self.braking)

    def settled(self, gap: Real, speed: Real, acceleration: Real) -> tuple[Real, Real]:
        """A settled speed below 0 counts as 0, which only takes more off the gap."""
        if not self.inertia:
            return gap, speed
        shorter = self.seconds * (speed + 0.5 * self.dt * (self.most - acceleration))
        return gap - shorter, maximum(speed + self.seconds * acceleration, 0.0)

    def real(self, gap: Real, speed: Real, share: Real) -> tuple[Real, Real]:
        """From the settled gap and speed. Some `share` from 0 to 1 gives the real ones."""
        if not self.inertia:
            return gap, speed
        most = min(self.briskest, self.most)
        speed = maximum(speed - self.seconds * most, 0.0) + share * (self.seconds * (most + self.braking))
        return gap + self.seconds * speed, speed
