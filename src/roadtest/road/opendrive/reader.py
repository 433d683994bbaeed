"""Reads an OpenDRIVE file into a map."""

from pathlib import Path

from roadtest.road.network import RoadMap
from roadtest.road.opendrive.document import Node, parse
from roadtest.road.opendrive.lane_sections import read_lanes
from roadtest.road.opendrive.plan_view import MIN_PIECE_LENGTH, read_reference_line
from roadtest.road.road import Road

MAX_ROAD_LENGTH = 200_000.0  # m
MAX_TOTAL_LENGTH = 2_000_000.0  # m
NO_JUNCTION = "-1"


def read_map(path: Path) -> RoadMap:
    root = parse(path)
    if root.tag != "OpenDRIVE":
        raise root.error(
            f"This is not an OpenDRIVE map: its root element is <{root.tag}>.",
            "Give an .xodr file, whose root is <OpenDRIVE>.",
        )
    nodes = _road_nodes(root)
    return RoadMap(path.stem, path.resolve(), {road_id: _road(node) for road_id, node in nodes.items()})


def _road_nodes(root: Node) -> dict[str, Node]:
    """The roads by id. Lengths are checked here, before any work is spent on them."""
    nodes: dict[str, Node] = {}
    total_length = 0.0
    for node in root.required("road"):
        road_id, length = node.text("id"), node.number("length", low=0)
        if road_id in nodes:
            raise node.error(
                f"The road id '{road_id}' is already used on line {nodes[road_id].line}.",
                "Give each road an id of its own.",
            )
        total_length += length
        if length > MAX_ROAD_LENGTH or total_length > MAX_TOTAL_LENGTH:
            raise node.error(
                f"Road '{road_id}', of {length / 1000:g} km, makes the map too large.",
                f"Keep each road within {MAX_ROAD_LENGTH / 1000:g} km "
                f"and all together within {MAX_TOTAL_LENGTH / 1000:g} km.",
            )
        nodes[road_id] = node
    return nodes


def _road(node: Node) -> Road:
    length = max(node.number("length"), MIN_PIECE_LENGTH)
    line = read_reference_line(node, length)
    sections, lane_offsets = read_lanes(node)
    junction = node.text("junction", NO_JUNCTION)
    return Road(
        node.text("id"),
        0.0,
        length,
        line,
        sections,
        lane_offsets,
        None if junction == NO_JUNCTION else junction,
    )
