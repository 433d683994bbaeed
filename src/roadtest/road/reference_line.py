"""A road's reference line: a chain of clothoid segments, to which every kind of geometry is lowered."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from roadtest.core.arrays import Floats
from roadtest.road.plane import Points

# Five-point Gauss-Legendre quadrature on [0, 1]; numpy.polynomial would derive it, but is slow to import.
GAUSS_NODES = (
    0.5 + np.array([-0.906179845938664, -0.5384693101056831, 0, 0.5384693101056831, 0.906179845938664]) / 2
)
GAUSS_WEIGHTS = (
    np.array([0.2369268850561891, 0.4786286704993665, 128 / 225, 0.4786286704993665, 0.2369268850561891]) / 2
)
MAX_SEGMENT_TURN = 1.0
"""Radians. Up to here the quadrature's error stays under a millionth of the segment's length."""


class Segment(NamedTuple):
    """A curve whose curvature changes at a constant rate, given by its start."""

    s: float
    x: float
    y: float
    heading: float
    curvature: float = 0.0
    sharpness: float = 0.0
    """The change of curvature per metre."""
    stretch: float = 1.0
    """Metres of curve per metre of s; not 1 only where a map misstates a length."""


@dataclass(frozen=True, slots=True)
class Poses:
    """Places on a reference line."""

    x: Floats
    y: Floats
    heading: Floats
    curvature: Floats

    @property
    def points(self) -> Points:
        return self.x + 1j * self.y

    def beside(self, t: Floats) -> tuple[Floats, Floats]:
        """The points `t` metres to the left."""
        return self.x - t * np.sin(self.heading), self.y + t * np.cos(self.heading)


def advance(segments: Floats, s: Floats) -> Poses:
    """The pose at each `s` on its own segment. `segments` has a row for each field of `Segment`."""
    start, x, y, heading, curvature, sharpness, stretch = segments
    distance = (s - start) * stretch
    nodes = distance[..., None] * GAUSS_NODES
    turn = nodes * (curvature[..., None] + sharpness[..., None] * nodes / 2)
    # Integrating the shortfall from 1 keeps a straight line exact.
    ahead = distance * (1 - (1 - np.cos(turn)) @ GAUSS_WEIGHTS)
    left = distance * (np.sin(turn) @ GAUSS_WEIGHTS)
    cos, sin = np.cos(heading), np.sin(heading)
    return Poses(
        x + ahead * cos - left * sin,
        y + ahead * sin + left * cos,
        heading + distance * (curvature + sharpness * distance / 2),
        curvature + sharpness * distance,
    )


@dataclass(frozen=True, slots=True, eq=False)
class ReferenceLine:
    """Segments in the order of s, each in force until the next. The heading has no jump of 2π."""

    segments: Floats
    """A row for each field of `Segment`, a column for each segment."""

    @classmethod
    def of(cls, segments: list[Segment]) -> "ReferenceLine":
        line = cls(np.array(segments, dtype=float).T.copy())
        heading = line.segments[Segment._fields.index("heading")]
        heading[1:] -= 2 * np.pi * np.cumsum(np.round(np.diff(heading) / (2 * np.pi)))
        return line

    @property
    def joints(self) -> Floats:
        """The s at which one segment gives way to the next."""
        return self.segments[0, 1:]

    def at(self, s: Floats) -> Poses:
        return advance(self.segments[:, np.searchsorted(self.joints, s, side="right")], s)

    def mismatches(self) -> tuple[Floats, Floats]:
        """The gap (m) and the kink (rad) at each joint."""
        before, after = advance(self.segments[:, :-1], self.joints), self.at(self.joints)
        return np.hypot(after.x - before.x, after.y - before.y), np.abs(after.heading - before.heading)
