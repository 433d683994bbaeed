"""Legs: the parts of a corridor that lie on one road each, measured along their middle."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from roadtest.core.arrays import Floats
from roadtest.road.bands import Band, Edges, paved_surfaces
from roadtest.road.cells import Abreast
from roadtest.road.graph import LaneGraph
from roadtest.road.paving import Paving
from roadtest.road.road import Road
from roadtest.road.rules import SpeedLimits

X, Y, HEADING, ROAD_S, ROAD_T, SKEW, RATE, LEG, PIECE, LIMIT, RIGHT, LEFT, FIRST_EDGE = range(13)
"""The rows of an array of knots, which has a column for each place on a centre line.

ROAD_S and ROAD_T are the place on the road. SKEW is the angle from the road's direction to the line's.
RATE is the road's s for each metre ahead, negative against the reference line. The line can jump or kink
where LEG or PIECE changes. RIGHT and LEFT are the paved edges, and the lanes' edges follow.
"""
MIN_SHRINK = 0.05  # a lane beyond the centre of its road's curvature would run backwards


@dataclass(frozen=True, slots=True)
class Leg:
    rows: tuple[Abreast, ...]
    """The cells, strip by strip in the direction of travel."""

    @property
    def road(self) -> Road:
        return self.rows[0][0].road


def legs_of(rows: Sequence[Abreast]) -> list[Leg]:
    runs: list[list[Abreast]] = []
    for row in rows:
        last, cell = runs[-1][-1][0] if runs else None, row[0]
        same_road = last and last.road is cell.road and last.direction == cell.direction
        if not (last and same_road and (cell.strip.start - last.strip.start) * cell.direction > 0):
            runs.append([])
        runs[-1].append(row)
    return [Leg(tuple(run)) for run in runs]


class Surveyor:
    """Measures legs, each once however many corridors share it."""

    def __init__(self, graph: LaneGraph) -> None:
        self.limits = SpeedLimits(graph)
        self._paving = Paving(graph)
        self._knots: dict[Leg, Floats] = {}

    def knots(self, leg: Leg) -> Floats:
        if leg not in self._knots:
            self._knots[leg] = self._measure(leg)
        return self._knots[leg]

    def _measure(self, leg: Leg) -> Floats:
        road, direction = leg.road, leg.rows[0][0].direction
        survey, rows = road.survey, leg.rows[::direction]
        stations, part, edges = survey.pick(Band(tuple((row[0].strip, _edges(row)) for row in rows)))
        sound = np.flatnonzero(~survey.is_scrap[stations])[::direction]
        stations, part, edges = stations[sound], part[sound], edges[::direction, sound]
        t, slopes = survey.edges[edges, stations], survey.slopes[edges, stations]
        middle = (t[1] + t[-2]) / 2
        pace = survey.stretch[stations] * np.maximum(1 - survey.curvature[stations] * middle, MIN_SHRINK)
        skew = np.arctan((slopes[1] + slopes[-2]) / 2 / pace)
        points = survey.points[stations] + 1j * middle * np.exp(1j * survey.heading[stations])
        heading = survey.heading[stations] + skew + (np.pi if direction < 0 else 0.0)
        # Measured at a right angle to the centre line, not to the reference line.
        offsets = direction * (t - middle) / np.maximum(np.cos(skew) + slopes / pace * np.sin(skew), 0.5)
        right, left = offsets[0], offsets[-1]
        if road.junction is not None and len(points):
            wider_right, wider_left = self._paving.around(road.junction, points, heading)
            right, left = np.minimum(right, wider_right), np.maximum(left, wider_left)
        limits = np.array([min(map(self.limits.of, row)) for row in rows])
        place = survey.s[stations], middle, skew, direction / pace
        labels = np.zeros(len(points)), survey.piece[stations], limits[part]
        return np.array([points.real, points.imag, heading, *place, *labels, right, left, *offsets[1:-1]])


def _edges(row: Abreast) -> Edges:
    """The paved surface's edge, the lanes' edges and its other edge, from the road's right to its left."""
    lanes = sorted(cell.index for cell in row)
    right, left = next(edges for edges in paved_surfaces(row[0].strip) if edges[0] <= lanes[0] < edges[1])
    return (right, *lanes, lanes[-1] + 1, left)
