"""The built-in highways."""

from roadtest.road.cubics import Cubic
from roadtest.road.lanes import Direction, Lane, LaneSection, Mark, Paint
from roadtest.road.network import RoadMap
from roadtest.road.reference_line import ReferenceLine, Segment
from roadtest.road.road import Road
from roadtest.road.shapes import continued, spiral

LANE_WIDTH = 3.5  # m
SHOULDER_WIDTH = 1.0  # m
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
    return RoadMap(name, None, _highway(segments, STRAIGHT_END, lanes), origin=0.0)


def curved(name: str, lanes: int) -> RoadMap:
    """A highway that bends left and right in turn."""
    segments: list[Segment] = []
    end = Segment(0.0, 0.0, 0.0, 0.0)
    for line, radius, arc in BENDS:
        bend = 1 / radius
        pieces = (line, 0, 0), (TRANSITION_LENGTH, 0, bend), (arc, bend, bend), (TRANSITION_LENGTH, bend, 0)
        for length, first_curvature, last_curvature in pieces:
            segments += spiral(end, length, first_curvature, last_curvature)
            end = continued(segments[-1], end.s + length)
    segments += spiral(end, LAST_LINE_LENGTH, 0, 0)
    return RoadMap(name, None, _highway(segments, end.s + LAST_LINE_LENGTH, lanes))


def _highway(segments: list[Segment], end: float, lanes: int) -> dict[str, Road]:
    """A one-way road whose reference line is the left edge of its leftmost lane."""
    start = segments[0].s

    def lane(lane_id: int, lane_type: str, width: float, paint: Paint) -> Lane:
        return Lane(
            lane_id, lane_type, Direction.FORWARD, (Cubic(start, width),), marks=(Mark(start, paint),)
        )

    driving = [
        lane(-number, "driving", LANE_WIDTH, Paint.DASHED if number < lanes else Paint.SOLID)
        for number in range(1, lanes + 1)
    ]
    right, left = (lane(lane_id, "shoulder", SHOULDER_WIDTH, Paint.NONE) for lane_id in (-lanes - 1, 1))
    section = LaneSection(start, (*driving, right), Lane(0, marks=(Mark(start, Paint.SOLID),)), (left,))
    return {"1": Road("1", start, end, ReferenceLine.of(segments), (section,))}
