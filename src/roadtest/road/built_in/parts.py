"""What the built-in maps are put together from."""

import cmath
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from roadtest.road import shapes
from roadtest.road.cubics import Cubic
from roadtest.road.furniture import Crossing
from roadtest.road.lanes import Direction, Lane, LaneSection, Limit, Mark, Paint
from roadtest.road.links import Junction, Link
from roadtest.road.network import RoadMap
from roadtest.road.reference_line import ReferenceLine, Segment
from roadtest.road.road import Road

LANE_WIDTH = 3.5  # m
CROSSING_WIDTH = 4.0  # m
KILOMETRES_AN_HOUR = 1 / 3.6  # m/s

LanePlan = tuple[str, float | tuple[Cubic, ...], Paint]
"""A lane's type, width, and the line on its outer edge."""


def section(
    right: Sequence[LanePlan], left: Sequence[LanePlan] = (), centre: Paint = Paint.NONE, start: float = 0.0
) -> LaneSection:
    """For right-hand traffic. Each side is listed from the centre outwards."""

    def side(plans: Sequence[LanePlan], sign: int) -> tuple[Lane, ...]:
        return tuple(
            Lane(
                sign * number,
                lane_type,
                Direction(-sign),
                width if isinstance(width, tuple) else (Cubic(start, width),),
                marks=(Mark(start, paint),),
            )
            for number, (lane_type, width, paint) in enumerate(plans, 1)
        )

    return LaneSection(start, side(right, -1), Lane(0, marks=(Mark(start, centre),)), side(left, 1))


class Pen:
    """Draws a reference line, piece after piece."""

    def __init__(self, point: complex, heading: float) -> None:
        self.end = Segment(0.0, point.real, point.imag, heading)
        self.segments: list[Segment] = []

    def bend(self, length: float, first_curvature: float, last_curvature: float) -> "Pen":
        return self._add(shapes.spiral(self.end, length, first_curvature, last_curvature), length)

    def line(self, length: float) -> "Pen":
        return self.bend(length, 0.0, 0.0) if length > 1e-9 else self

    def arc(self, radius: float, angle: float) -> "Pen":
        """A positive angle turns left."""
        curvature = np.sign(angle) / radius
        return self.bend(radius * abs(angle), curvature, curvature)

    def spline(self, point: complex, heading: float) -> "Pen":
        """The cubic Hermite curve to a pose."""
        chord = (point - complex(self.end.x, self.end.y)) * cmath.exp(-1j * self.end.heading)
        first, last = abs(chord), cmath.rect(abs(chord), heading - self.end.heading)
        terms = np.array([0, first, 3 * chord - 2 * first - last, first + last - 2 * chord])
        curve = np.array([terms.real, terms.imag])
        length = float(shapes.arc_lengths(curve, np.linspace(0.0, 1.0, 65))[-1])
        self._add(shapes.cubic(self.end, length, curve, 1.0), length)
        self.end = Segment(self.end.s, point.real, point.imag, heading)
        return self

    def road(self, road_id: str, lanes: Sequence[LaneSection], limit: float | None = None) -> Road:
        """`limit` is in km/h."""
        limits = (Limit(0.0, limit * KILOMETRES_AN_HOUR),) if limit else ()
        return Road(road_id, 0.0, self.end.s, ReferenceLine.of(self.segments), tuple(lanes), limits=limits)

    def _add(self, segments: list[Segment], length: float) -> "Pen":
        self.segments += segments
        self.end = shapes.continued(segments[-1], self.end.s + length)
        return self


def connecting(road: Road, junction: str, origin: str, destination: str) -> Road:
    return replace(road, junction=junction, predecessor=Link(origin), successor=Link(destination))


def crossing(road: Road, s: float, half_length: float) -> Crossing:
    along, across = np.array([[-1, 1, 1, -1, -1], [-1, -1, 1, 1, -1]])
    x, y = road.line.at(s + along * CROSSING_WIDTH / 2).beside(across * half_length)
    return Crossing(x + 1j * y)


def road_map(name: str, roads: Iterable[Road], *junctions: Junction) -> RoadMap:
    return RoadMap(name, None, {road.id: road for road in roads}, {each.id: each for each in junctions})
