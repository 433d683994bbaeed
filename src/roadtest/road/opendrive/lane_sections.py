"""Reads a road's <lanes>."""

from operator import attrgetter

from roadtest.road.cubics import Cubic
from roadtest.road.lanes import LANE_TYPES, Direction, Lane, LaneSection, Limit, Mark, Paint
from roadtest.road.opendrive.document import MAX_GAP, MAX_NUMBER, Node
from roadtest.road.opendrive.signals import read_speed

MAX_LANES_A_SIDE = 50
DIRECTION_FACTORS = {"standard": 1, "reversed": -1, "both": 0}
PAINTS = {
    **dict.fromkeys(("solid", "solid solid", "solid broken", "broken solid"), Paint.SOLID),
    **dict.fromkeys(("broken", "broken broken", "botts dots"), Paint.DASHED),
}


def read_lanes(road: Node, left_hand: bool) -> tuple[tuple[LaneSection, ...], tuple[Cubic, ...]]:
    """A road's lane sections and lane offsets."""
    layers = [each for each in road.required("lanes") if each.text("layer", "permanent") == "permanent"]
    if len(layers) != 1:
        raise road.error(f"The road has {len(layers)} permanent <lanes> elements, where it needs one.")
    forward_side = 1 if left_hand else -1
    sections: list[LaneSection] = []
    for node in sorted(layers[0].required("laneSection"), key=lambda node: node.number("s")):
        sections.append(_section(node, sections[-1] if sections else None, forward_side))
    # The offset is 0 until the first record.
    return tuple(sections), (Cubic(0.0), *_cubics(layers[0].children("laneOffset"), "s", 0.0))


def _section(node: Node, previous: LaneSection | None, forward_side: int) -> LaneSection:
    start = max(node.number("s", low=-MAX_GAP), 0.0)
    if previous is None:
        if start > MAX_GAP:
            raise node.error(f"The road has no lanes before s = {start:g} m.", 'Start this section at s="0".')
        start = 0.0
    right = _side(node.children("right"), -1, start, forward_side)
    left = _side(node.children("left"), 1, start, forward_side)
    centers = node.below("center", "lane")
    center = Lane(0, marks=_marks(centers[0], start) if centers else ())
    if previous and node.choice("singleSide", ("true", "false", "1", "0"), "false") in ("true", "1"):
        right, left = right or previous.right, left or previous.left
        center = center if centers else previous.center
    return LaneSection(start, right, center, left)


def _side(groups: list[Node], side: int, start: float, forward_side: int) -> tuple[Lane, ...]:
    nodes = [lane for group in groups for lane in group.children("lane")]
    nodes.sort(key=lambda node: abs(node.number("id", -MAX_LANES_A_SIDE, MAX_LANES_A_SIDE)))
    for number, node in enumerate(nodes, 1):
        if node.number("id") != side * number:
            raise node.error(
                f"Lane {node.text('id')} stands where lane {side * number} should be.",
                f"Number the lanes of <{groups[0].tag}> {side}, {2 * side}, ... with no gap and none twice.",
            )
    return tuple(
        _lane(node, side * number, start, side * forward_side) for number, node in enumerate(nodes, 1)
    )


def _lane(node: Node, lane_id: int, start: float, standard_direction: int) -> Lane:
    widths = _cubics(node.children("width"), "sOffset", start, lowest=-MAX_GAP)
    borders = () if widths else _cubics(node.children("border"), "sOffset", start)
    outline = widths or borders
    if not outline or outline[0].start > start + MAX_GAP:
        raise node.error(
            f"Lane {lane_id} has no width at the start of its section.",
            'Add a <width> or a <border> with sOffset="0".',
        )
    factor = DIRECTION_FACTORS[node.choice("direction", DIRECTION_FACTORS, "standard")]
    lane_type = node.choice("type", LANE_TYPES)
    limits = [Limit(_start(each, "sOffset", start), read_speed(each)) for each in node.children("speed")]
    return Lane(
        lane_id,
        lane_type,
        Direction(standard_direction * factor),
        widths,
        borders,
        _marks(node, start),
        tuple(sorted(limits, key=attrgetter("start"))),
        _linked(node, "predecessor"),
        _linked(node, "successor"),
    )


def _linked(lane: Node, tag: str) -> tuple[int, ...]:
    links = lane.below("link", tag)
    return tuple(link.integer("id") for link in links if link.text("layer", "permanent") == "permanent")


def _cubics(nodes: list[Node], place: str, origin: float, lowest: float = -MAX_NUMBER) -> tuple[Cubic, ...]:
    cubics = (
        Cubic(_start(node, place, origin), node.number("a", low=lowest), *map(node.number, "bcd"))
        for node in nodes
    )
    return tuple(sorted(cubics, key=attrgetter("start")))


def _marks(lane: Node, origin: float) -> tuple[Mark, ...]:
    marks = (
        Mark(_start(node, "sOffset", origin), PAINTS.get(node.text("type", "none").lower(), Paint.NONE))
        for node in lane.children("roadMark")
    )
    return tuple(sorted(marks, key=attrgetter("start")))


def _start(node: Node, place: str, origin: float) -> float:
    """A record's s on the road. Rounding in an exporter can leave it just before its origin."""
    return origin + max(node.number(place, low=-MAX_GAP), 0.0)
