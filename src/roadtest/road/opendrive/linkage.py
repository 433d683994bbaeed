"""Reads roads' links and junctions."""

from roadtest.road.links import Connection, Junction, Link
from roadtest.road.opendrive.document import Node

MAX_CONNECTIONS = 1000  # of one junction


def read_link(road: Node, tag: str) -> Link | None:
    for node in road.below("link", tag):
        # A link to the middle of a road belongs to a virtual junction.
        if node.optional("elementId") and not node.optional("elementS"):
            kind = node.choice("elementType", ("road", "junction"), "road")
            return Link(node.text("elementId"), kind == "junction")
    return None


def read_junctions(root: Node) -> dict[str, Junction]:
    nodes: dict[str, Node] = {}
    for node in root.children("junction"):
        if (first := nodes.setdefault(node.text("id"), node)) is not node:
            raise node.error(
                f"The junction id '{node.text('id')}' is already used on line {first.line}.",
                "Give each junction an id of its own.",
            )
    return {junction_id: _junction(node) for junction_id, node in nodes.items()}


def _junction(node: Node) -> Junction:
    connections = [each for each in node.children("connection") if each.optional("type") != "virtual"]
    if len(connections) > MAX_CONNECTIONS:
        raise node.error(
            f"The junction has {len(connections)} connections, more than the limit of {MAX_CONNECTIONS}.",
            "Split it into several junctions.",
        )
    priorities = frozenset(
        (each.optional("high"), each.optional("low")) for each in node.children("priority")
    )
    return Junction(node.text("id"), tuple(map(_connection, connections)), priorities)


def _connection(node: Node) -> Connection:
    return Connection(
        node.optional("incomingRoad"),
        node.optional("linkedRoad") or node.text("connectingRoad"),
        tuple((link.integer("from"), link.integer("to")) for link in node.children("laneLink")),
    )
