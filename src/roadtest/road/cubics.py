"""Cubic polynomials in s, in which OpenDRIVE gives widths and offsets."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from roadtest.core.arrays import Floats, Integers


class Cubic(NamedTuple):
    """a + b·ds + c·ds² + d·ds³, where ds = s - start."""

    start: float
    a: float = 0.0
    b: float = 0.0
    c: float = 0.0
    d: float = 0.0

    def at(self, s: float) -> float:
        ds = s - self.start
        return self.a + ds * (self.b + ds * (self.c + ds * self.d))

    def restarted(self, start: float) -> "Cubic":
        """The same function, with ds counted from another start."""
        ds = start - self.start
        slope = self.b + ds * (2 * self.c + ds * 3 * self.d)
        return Cubic(start, self.at(start), slope, self.c + 3 * self.d * ds, self.d)

    def plus(self, other: "Cubic", factor: float) -> "Cubic":
        """self + factor · other"""
        _, a, b, c, d = other.restarted(self.start)
        return Cubic(
            self.start, self.a + factor * a, self.b + factor * b, self.c + factor * c, self.d + factor * d
        )

    def crossings(self, level: float, end: float) -> list[float]:
        """The s between `start` and `end` at which the function takes the value `level`."""
        span = end - self.start
        terms = [self.d * span**3, self.c * span**2, self.b * span]
        if abs(self.a - level) >= sum(map(abs, terms)):
            return []
        # A vanishing leading term would ruin the other roots.
        roots = np.roots([*(term if abs(term) > 1e-9 else 0.0 for term in terms), self.a - level])
        return [self.start + span * float(root.real) for root in roots if not root.imag and 0 < root.real < 1]


@dataclass(frozen=True, slots=True, eq=False)
class Offsets:
    """Several offsets t side by side, each a cubic in s on each of the same pieces."""

    starts: Floats
    coefficients: Floats
    """Shape (4, offsets, pieces)."""

    @classmethod
    def of(cls, pieces: Sequence[Sequence[Cubic]]) -> "Offsets":
        """From the cubics of each piece, which start where it starts."""
        table = np.array(pieces, dtype=float).T
        return cls(table[0, 0].copy(), table[1:].copy())

    def piece(self, s: Floats) -> Integers:
        return np.searchsorted(self.starts[1:], s, side="right")

    def on(self, piece: Integers, s: Floats) -> Floats:
        """The offsets, shape (offsets, len(s)), by the cubics of the given pieces."""
        if not self.coefficients[1:].any():
            constant: Floats = self.coefficients[0].take(piece, axis=1)
            return constant
        a, b, c, d = self.coefficients.take(piece, axis=2)
        ds = s - self.starts[piece]
        offsets: Floats = a + ds * (b + ds * (c + ds * d))
        return offsets

    def slopes_on(self, piece: Integers, s: Floats) -> Floats:
        b, c, d = self.coefficients[1:].take(piece, axis=2)
        ds = s - self.starts[piece]
        slopes: Floats = b + ds * (2 * c + ds * 3 * d)
        return slopes
