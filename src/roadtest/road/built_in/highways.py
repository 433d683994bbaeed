"""The built-in highways."""

from roadtest.road.built_in.parts import LANE_WIDTH, LanePlan, Pen, road_map, section
from roadtest.road.lanes import LaneSection, Paint
from roadtest.road.network import RoadMap
from roadtest.road.reference_line import ReferenceLine, Segment
from roadtest.road.road import Road

SHOULDER: LanePlan = ("shoulder", 1.0, Paint.NONE)
STRAIGHT_START, STRAIGHT_END = -20_000.0, 100_000.0  # m

TRANSITION_LENGTH = 150.0  # m, of the spiral on either side of an arc
BENDS = (
    # In metres: the line before the bend, its radius (positive to the left), the length of its arc.
    # The heading stays within a right angle of +x, so the road cannot cross itself.
    (400, 1500, 700),
    (200, -800, 800),
    (300, 600, 600),
    (150, -400, 350),
    (400, 1000, 1000),
    (200, -1500, 1400),
    (250, 400, 400),
    (150, -600, 700),
    (400, 1200, 1200),
    (200, -500, 400),
    (300, 700, 700),
    (200, -1000, 1100),
    (300, 450, 400),
    (200, -1300, 750),
)
LAST_LINE_LENGTH = 1650.0  # m


def straight(name: str, lanes: int) -> RoadMap:
    """A highway along the x axis."""
    # A segment of its own from 0 on makes x equal to s without rounding.
    segments = [Segment(s, s, 0.0, 0.0) for s in (STRAIGHT_START, 0.0)]
    sections = (highway_lanes(lanes, STRAIGHT_START),)
    road = Road("1", STRAIGHT_START, STRAIGHT_END, ReferenceLine.of(segments), sections)
    return RoadMap(name, None, {road.id: road}, origin=0.0)


def curved(name: str, lanes: int) -> RoadMap:
    """A highway that bends left and right in turn."""
    pen = Pen(0, 0.0)
    for line, radius, arc in BENDS:
        bend = 1 / radius
        pen.line(line).bend(TRANSITION_LENGTH, 0, bend).bend(arc, bend, bend).bend(TRANSITION_LENGTH, bend, 0)
    return road_map(name, [pen.line(LAST_LINE_LENGTH).road("1", [highway_lanes(lanes)])])


def highway_lanes(lanes: int, start: float = 0.0) -> LaneSection:
    """One-way, with the reference line as the left edge of the leftmost lane."""
    paints = [Paint.DASHED] * (lanes - 1) + [Paint.SOLID]
    driving: list[LanePlan] = [("driving", LANE_WIDTH, paint) for paint in paints]
    return section([*driving, SHOULDER], [SHOULDER], Paint.SOLID, start)
