"""Finds a road's corridors, and relates their coordinates to the road's."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from roadtest.core.arrays import Floats, Real
from roadtest.road.bands import Band, Edges, adjacent_lanes, follow, paved_surfaces
from roadtest.road.cubics import Offsets
from roadtest.road.lanes import THROUGH_TYPES, Direction
from roadtest.road.road import Road
from roadtest.road.strips import DRIVABLE_WIDTH, Strip

MIN_CORRIDOR_LENGTH = 10.0  # m


@dataclass(frozen=True, slots=True, eq=False)
class Carriageway:
    """A corridor as a part of its road, in the road's own coordinates."""

    road: Road
    direction: Direction
    start: float
    end: float
    offsets: Offsets
    """From right to left: the paved surface's edge, the lanes' edges, the paved surface's other edge."""

    def convert(self, s: Real) -> Real:
        """The road's s for the corridor's, and the other way round."""
        return s if self.direction is Direction.FORWARD else self.road.start + self.road.end - s

    def joints(self) -> Floats:
        """The s between the ends at which the reference line or an offset changes its formula."""
        joints = np.concatenate([self.road.line.joints, self.offsets.starts])
        return joints[(self.start < joints) & (joints < self.end)]


def carriageways(road: Road) -> list[Carriageway]:
    """A road's corridors: first those along its reference line, then those against it."""
    if road.junction is not None:
        return []
    return [
        Carriageway(road, direction, band.start, band.end, _with_paved_edges(band).offsets())
        for direction in (Direction.FORWARD, Direction.BACKWARD)
        for band in follow(road.strips, partial(_through_lanes, direction))
        if band.end - band.start >= MIN_CORRIDOR_LENGTH
    ]


def _through_lanes(direction: Direction, strip: Strip) -> list[Edges]:
    def is_through(index: int) -> bool:
        lane = strip.lanes[index]
        return (
            lane.type in THROUGH_TYPES
            and lane.direction is direction
            and strip.width(index) >= DRIVABLE_WIDTH
        )

    return adjacent_lanes(strip, is_through)


def _with_paved_edges(band: Band) -> Band:
    return Band(
        tuple(
            (strip, (right, *edges, left))
            for strip, edges in band.parts
            for right, left in paved_surfaces(strip)
            if right <= edges[0] < left
        )
    )
