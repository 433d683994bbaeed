"""Lanes and lane sections, as a map describes them. Every `start` is an s of the road."""

from dataclasses import dataclass
from enum import Enum, IntEnum, auto
from typing import NamedTuple

from roadtest.road.cubics import Cubic

THROUGH_TYPES = frozenset({"driving"})
ENTRY_TYPES = frozenset({"entry", "mwyEntry", "onRamp"})
RAMP_TYPES = ENTRY_TYPES | {"exit", "mwyExit", "offRamp", "connectingRamp", "slipLane"}
ROUTE_TYPES = THROUGH_TYPES | RAMP_TYPES
WALKING_TYPES = frozenset({"sidewalk", "walking"})
PAVED_TYPES = ROUTE_TYPES | {
    *("shoulder", "stop", "parking", "restricted", "roadWorks"),
    *("bidirectional", "biking", "shared", "bus", "taxi", "HOV"),
}
LANE_TYPES = PAVED_TYPES | {
    *WALKING_TYPES,
    *("border", "median", "curb", "none"),
    *("tram", "rail", "special1", "special2", "special3"),
}


class Direction(IntEnum):
    """The way traffic goes, as the sign of its speed along the reference line."""

    FORWARD = 1
    BACKWARD = -1
    BOTH = 0


class Paint(Enum):
    NONE = auto()
    SOLID = auto()
    DASHED = auto()


class Mark(NamedTuple):
    """The line on a lane's outer edge, from `start` on."""

    start: float
    paint: Paint


class Limit(NamedTuple):
    """The speed limit from `start` on, in m/s; None where the map leaves it open."""

    start: float
    speed: float | None


@dataclass(frozen=True, slots=True)
class Lane:
    """Ids count outwards from the centre lane, 0, which has no width; they are positive on the left."""

    id: int
    type: str = "none"
    direction: Direction = Direction.BOTH
    widths: tuple[Cubic, ...] = ()
    borders: tuple[Cubic, ...] = ()
    """The outer edge's own t, which counts only where there are no widths."""
    marks: tuple[Mark, ...] = ()
    limits: tuple[Limit, ...] = ()
    predecessors: tuple[int, ...] = ()
    successors: tuple[int, ...] = ()
    """Lane ids in the next section or road along the reference line, whichever way traffic goes."""


@dataclass(frozen=True, slots=True)
class LaneSection:
    """The lanes from `start` until the next section. Each side is listed from the centre outwards."""

    start: float
    right: tuple[Lane, ...]
    center: Lane
    left: tuple[Lane, ...]

    @property
    def lanes(self) -> tuple[Lane, ...]:
        """From right to left."""
        return (*reversed(self.right), self.center, *self.left)
