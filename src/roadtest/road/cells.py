"""Cells: the lanes that a route can use, cut at their road's strips."""

import cmath
import math
from dataclasses import dataclass
from functools import partial

import numpy as np

from roadtest.road.bands import MIN_STRIP_LENGTH, adjacent_lanes
from roadtest.road.lanes import ROUTE_TYPES, Direction, Lane
from roadtest.road.road import Road
from roadtest.road.strips import DRIVABLE_WIDTH, Strip


@dataclass(frozen=True, slots=True, eq=False)
class Cell:
    """One lane within one strip. Traffic enters it at `entry` and leaves at `exit`, both an s of the road."""

    road: Road
    strip: Strip
    index: int
    """Among the strip's lanes."""
    number: int
    """Among the adjacent cells of its direction; 1 is the driver's rightmost."""
    abreast: int
    """How many those are."""

    @property
    def lane(self) -> Lane:
        return self.strip.lanes[self.index]

    @property
    def direction(self) -> int:
        return int(self.lane.direction)

    @property
    def entry(self) -> float:
        return self.strip.start if self.direction > 0 else self.strip.end

    @property
    def exit(self) -> float:
        return self.strip.end if self.direction > 0 else self.strip.start

    @property
    def length(self) -> float:
        return self.strip.end - self.strip.start

    @property
    def is_bay(self) -> bool:
        return self.lane.type == "parking"

    def middle(self, s: float) -> float:
        return (self.strip.edges[self.index].at(s) + self.strip.edges[self.index + 1].at(s)) / 2

    def pose(self, s: float) -> tuple[complex, float]:
        """The lane's middle, and the road's heading in the direction of travel, at the nearest station."""
        survey = self.road.survey
        station = min(int(np.searchsorted(survey.s, s)), len(survey.s) - 1)
        heading = float(survey.heading[station])
        offset = complex(s - survey.s[station], self.middle(s))
        point = complex(survey.points[station]) + offset * cmath.exp(1j * heading)
        return point, heading + (math.pi if self.direction < 0 else 0.0)


Abreast = tuple[Cell, ...]
"""Adjacent cells of one direction, from the driver's right to the left."""


def cells_of(road: Road, direction: Direction) -> list[list[Abreast]]:
    """The cells of each strip, in the order in which traffic of this direction passes them."""
    strips = [strip for strip in road.strips if strip.end - strip.start >= MIN_STRIP_LENGTH] or road.strips
    types = {lane.type for section in road.sections for lane in section.lanes if lane.id}
    # A road that is only for parking is a bay; a parking lane beside a street is not a route.
    wanted = ROUTE_TYPES if types & ROUTE_TYPES else frozenset({"parking"})

    def is_usable(strip: Strip, index: int) -> bool:
        lane = strip.lanes[index]
        return (
            lane.direction is direction
            and lane.type in wanted
            and (road.junction is not None or strip.width(index) >= DRIVABLE_WIDTH)
        )

    return [
        [
            tuple(
                Cell(road, strip, index, number, len(edges) - 1)
                for number, index in enumerate(edges[:-1][::direction], 1)
            )
            for edges in adjacent_lanes(strip, partial(is_usable, strip))
        ]
        for strip in strips[::direction]
    ]
