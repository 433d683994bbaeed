"""Roads as outlines and lines, for a view from above."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from roadtest.core.arrays import Floats
from roadtest.road.bands import Edges, adjacent_lanes, follow, paved_surfaces
from roadtest.road.furniture import SignalKind
from roadtest.road.graph import BACK, LaneGraph
from roadtest.road.lanes import WALKING_TYPES, Paint
from roadtest.road.plane import Points, outline, thinned
from roadtest.road.road import Road
from roadtest.road.rules import approach
from roadtest.road.strips import Strip

THINNING_TOLERANCE = 0.04  # m; sampling adds up to 1 cm
MARKER_SPACING = 10.0  # m between the places by which a road is found to be near
POINTS_AT_ONCE = 256


class Sign(NamedTuple):
    """A sign or a traffic light."""

    kind: SignalKind
    x: float
    y: float


@dataclass(frozen=True, slots=True, eq=False)
class Drawing:
    """Polylines in world coordinates, each of shape (n, 2). An outline ends with its first point."""

    surfaces: tuple[Floats, ...]
    """The outlines of the paved surface, all counter-clockwise. In a junction they overlap."""
    solid: tuple[Floats, ...]
    dashed: tuple[Floats, ...]
    sidewalks: tuple[Floats, ...] = ()
    """Outlines."""
    crossings: tuple[Floats, ...] = ()
    """Outlines."""
    stop_lines: tuple[Floats, ...] = ()
    signs: tuple[Sign, ...] = ()


class _Shape(NamedTuple):
    """A line, or the two sides of an area, each with the road's s at its points."""

    layer: str
    sides: list[tuple[Floats, Points]]
    whole: Floats


def _sidewalks(strip: Strip) -> list[Edges]:
    runs = adjacent_lanes(strip, lambda index: strip.lanes[index].type in WALKING_TYPES)
    return [(run[0], run[-1]) for run in runs]


_LAYERS: dict[str, Callable[[Strip], Iterable[Edges]]] = {
    "surfaces": paved_surfaces,
    "sidewalks": _sidewalks,
    "solid": lambda strip: [(edge,) for edge in sorted(strip.painted(Paint.SOLID))],
    "dashed": lambda strip: [(edge,) for edge in sorted(strip.painted(Paint.DASHED))],
}


class Draughtsman:
    """Draws each road once, when it is first needed, and cuts drawings from that."""

    def __init__(self, roads: Sequence[Road], graph: LaneGraph) -> None:
        self._roads = roads
        self._shapes: dict[Road, list[_Shape]] = {}
        places = [np.linspace(r.start, r.end, int((r.end - r.start) / MARKER_SPACING) + 2) for r in roads]
        self._s, self._road = np.concatenate(places), np.repeat(range(len(roads)), list(map(len, places)))
        self._markers = np.concatenate([r.line.at(s).points for r, s in zip(roads, places, strict=True)])
        self._reach = np.array([np.abs(road.survey.edges).max() + MARKER_SPACING for road in roads])[
            self._road
        ]
        self._stop_lines = _stop_lines(graph)
        self._signs = {road: _signs(road) for road in roads}

    def around(self, points: Points, margin: float) -> Drawing:
        layers: dict[str, list[Floats]] = defaultdict(list)
        signs: list[Sign] = []
        for road, start, end in self._stretches(points[np.isfinite(points)], margin):
            if road not in self._shapes:
                self._shapes[road] = _shapes(road)
            for shape in self._shapes[road]:
                first, last = shape.sides[0][0][0], shape.sides[0][0][-1]
                if start <= first and last <= end:
                    layers[shape.layer].append(shape.whole)
                elif start < last and first < end:
                    layers[shape.layer].append(_polyline([_cut(*side, start, end) for side in shape.sides]))
            layers["stop_lines"] += [line for s, line in self._stop_lines[road] if start <= s <= end]
            layers["crossings"] += [
                _polyline([crossing.outline])
                for crossing in road.crossings
                if start <= road.nearest_s(crossing.outline[0]) <= end
            ]
            signs += [sign for s, sign in self._signs[road] if start <= s <= end]
        surfaces, solid, dashed, sidewalks, crossings, stop_lines = (
            tuple(layers[name])
            for name in ("surfaces", "solid", "dashed", "sidewalks", "crossings", "stop_lines")
        )
        return Drawing(surfaces, solid, dashed, sidewalks, crossings, stop_lines, tuple(signs))

    def _stretches(self, points: Points, margin: float) -> list[tuple[Road, float, float]]:
        if not len(points):
            return []
        # One point stands for all in its square.
        side = max(margin / 4, 1.0)
        squares = np.round(points / side)
        points = np.unique(squares[np.append(True, squares[1:] != squares[:-1])]) * side
        reach = self._reach + margin + side
        is_near = np.zeros(len(reach), dtype=bool)
        for some in np.split(points, range(POINTS_AT_ONCE, len(points), POINTS_AT_ONCE)):
            close = np.flatnonzero(np.abs(self._markers - some[0]) <= reach + np.abs(some - some[0]).max())
            is_near[close] |= np.abs(self._markers[close, None] - some).min(axis=1) <= reach[close]
        near = np.flatnonzero(is_near)
        runs = np.split(near, np.flatnonzero((np.diff(near) > 1) | (np.diff(self._road[near]) > 0)) + 1)
        return [(self._roads[self._road[run[0]]], *self._s[run[[0, -1]]]) for run in runs if len(run) > 1]


def _shapes(road: Road) -> list[_Shape]:
    shapes = []
    for layer, pick in _LAYERS.items():
        for band in follow(road.strips, pick):
            stations, lines = road.survey.lines(band)
            sides = [
                (road.survey.s[stations[kept]], line[kept])
                for line in lines
                for kept in [thinned(line, THINNING_TOLERANCE)]
            ]
            shapes.append(_Shape(layer, sides, _polyline([line for _, line in sides])))
    return shapes


def _cut(s: Floats, line: Points, start: float, end: float) -> Points:
    first, last = np.interp((start, end), s, line)
    return np.concatenate([[first], line[(max(start, s[0]) < s) & (s < min(end, s[-1]))], [last]])


def _polyline(sides: Sequence[Points]) -> Floats:
    points = outline(*sides) if len(sides) == 2 else sides[0]
    return np.column_stack([points.real, points.imag])


def _signs(road: Road) -> list[tuple[float, Sign]]:
    signs = []
    for signal in road.signals:
        if signal.stands_here and signal.kind != "stop_line":
            x, y = road.line.at(np.array(signal.s)).beside(np.array(signal.t))
            signs.append((min(max(signal.s, road.start), road.end), Sign(signal.kind, float(x), float(y))))
    return signs


def _stop_lines(graph: LaneGraph) -> dict[Road, list[tuple[float, Floats]]]:
    """A line across each lane that a sign or light can hold up."""
    lines: dict[Road, list[tuple[float, Floats]]] = defaultdict(list)
    approaches = ((last, approach(graph, last, first)) for last, first in graph.entries)
    for last, setback in {last: told.setback for last, told in approaches if told.control != "none"}.items():
        for cell in (last, *graph.walk(last, BACK, setback)):
            if setback <= cell.length:
                s = cell.exit - cell.direction * setback
                t = np.array([edge.at(s) for edge in cell.strip.edges[cell.index : cell.index + 2]])
                lines[cell.road].append((s, np.column_stack(cell.road.line.at(np.full(2, s)).beside(t))))
                break
            setback -= cell.length
    return lines
