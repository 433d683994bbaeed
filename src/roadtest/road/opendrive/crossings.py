"""Reads pedestrian crossings: crosswalk objects and markings, and junctions' cross paths."""

from collections.abc import Iterator, Mapping

import numpy as np

from roadtest.road.bands import follow, paved_surfaces
from roadtest.road.furniture import Crossing
from roadtest.road.opendrive.document import Node
from roadtest.road.opendrive.signals import code_of
from roadtest.road.plane import Points, outline
from roadtest.road.road import Road

MARKING_CODES = ("1000003", "293")
USUAL_WIDTH = 4.0  # m, of a crossing whose width the map does not give


def read_crossings(node: Node, road: Road) -> tuple[Crossing, ...]:
    objects = [
        each for each in node.below("objects", "object") if each.optional("type").lower() == "crosswalk"
    ]
    outlines = [_object(each, road) for each in objects]
    for marking in node.below("signals", "signal"):
        if code_of(marking) in MARKING_CODES:
            width = marking.number_or("value", 0.0)
            outlines.append(_across(road, marking.number("s"), width if width > 0 else USUAL_WIDTH))
    return tuple(Crossing(np.append(corners, corners[0])) for corners in outlines if len(corners) > 2)


def read_cross_paths(root: Node, roads: Mapping[str, Road]) -> Iterator[tuple[str, Crossing]]:
    """Each with the id of the road at which it starts."""
    for node in root.below("junction", "crossPath"):
        path, crossed = roads.get(node.text("crossingRoad")), node.text("roadAtStart")
        if path and crossed in roads:
            for band in follow(path.strips, lambda strip: [(0, len(strip.lanes))]):
                yield crossed, Crossing(outline(*path.survey.lines(band)[1]))


def _object(node: Node, road: Road) -> Points:
    s, t = node.number("s"), node.number_or("t", 0.0)
    shape = next(iter(node.children("outline") + node.below("outlines", "outline")), node)
    if corners := shape.children("cornerRoad"):
        return _world(road, [(corner.number("s"), corner.number("t")) for corner in corners])
    local = [complex(corner.number("u"), corner.number("v")) for corner in shape.children("cornerLocal")]
    if not local:
        length, width = node.number_or("length", 0.0), node.number_or("width", 0.0)
        if min(length, width) <= 0:
            return _across(road, s, USUAL_WIDTH)
        local = [complex(u * length, v * width) / 2 for u, v in ((-1, -1), (1, -1), (1, 1), (-1, 1))]
    heading = road.line.at(np.array(s)).heading + node.number_or("hdg", 0.0)
    placed: Points = _world(road, [(s, t)]) + np.array(local) * np.exp(1j * heading)
    return placed


def _across(road: Road, s: float, width: float) -> Points:
    """From one edge of the paved surface to the other."""
    strip = next((each for each in road.strips if s < each.end), road.strips[-1])
    inside = min(max(s, strip.start), strip.end)
    t = [strip.edges[edge].at(inside) for surface in paved_surfaces(strip) for edge in surface]
    near, far = s - width / 2, s + width / 2
    return _world(road, [(near, t[0]), (far, t[0]), (far, t[-1]), (near, t[-1])] if t else [])


def _world(road: Road, places: list[tuple[float, float]]) -> Points:
    s, t = np.array(places).reshape(-1, 2).T
    x, y = road.line.at(s).beside(t)
    return x + 1j * y
