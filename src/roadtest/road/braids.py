"""Braids: adjacent lanes that cross a junction side by side, each on a connecting road of its own."""

from itertools import takewhile

import numpy as np

from roadtest.core.arrays import Floats
from roadtest.road import legs as knot
from roadtest.road.cells import Cell
from roadtest.road.centre_line import CentreLine
from roadtest.road.corridors import FIRST_EDGE, HEADING, SPEED_LIMIT, X, Y
from roadtest.road.graph import AHEAD, LaneGraph
from roadtest.road.legs import Leg, Surveyor
from roadtest.road.mending import distances, shift
from roadtest.road.plane import project

MAX_PARTING = 0.5  # m by which two neighbours' edges may part or overlap
SAMPLES = 64


def strand(graph: LaneGraph, first: Cell) -> list[Cell]:
    """A lane's cells from this one to the end of its road."""
    following = graph.walk(first, AHEAD, first.road.end - first.road.start, change_lanes=False)
    return [first, *takewhile(lambda cell: cell.road is first.road, following)]


def braid_knots(graph: LaneGraph, surveyor: Surveyor, firsts: tuple[Cell, ...]) -> Floats | None:
    """The knots of all lanes together, on the rightmost one's road. None unless they stay side by side."""
    legs = [Leg(tuple((cell,) for cell in strand(graph, first))) for first in firsts]
    lines = [CentreLine.through([leg], [surveyor.knots(leg)], {}) for leg in legs]
    lanes = [line.columns(np.linspace(0, line.s[-1], SAMPLES)) for line in lines if line]
    if len(lanes) < len(legs):
        return None
    samples, base = np.arange(SAMPLES), lanes[0][X] + 1j * lanes[0][Y]
    edges = [lanes[0][FIRST_EDGE], lanes[0][FIRST_EDGE + 1]]
    for lane in lanes[1:]:
        points = lane[X] + 1j * lane[Y]
        place = project(base, points)[0]
        middle = ((np.interp(place, samples, points) - base) * np.exp(-1j * lanes[0][HEADING])).imag
        right, left = (middle + np.interp(place, samples, edge) for edge in lane[FIRST_EDGE:])
        if np.abs(right - edges[-1]).max() > MAX_PARTING:
            return None
        edges.append(left)
    own = surveyor.knots(legs[0])
    s = distances(own)
    along, middle = np.linspace(0, s[-1], SAMPLES), (edges[0] + edges[-1]) / 2
    knots = np.vstack([own[: knot.FIRST_EDGE], *(np.interp(s, along, edge - middle) for edge in edges)])
    limits = np.min([lane[SPEED_LIMIT] for lane in lanes], axis=0)
    knots[knot.LIMIT] = limits[np.searchsorted(along[:-1], s)]
    shift(knots, np.interp(s, along, middle), np.interp(s, along, np.gradient(middle, along)))
    knots[knot.RIGHT] = np.minimum(knots[knot.RIGHT], knots[knot.FIRST_EDGE])
    knots[knot.LEFT] = np.maximum(knots[knot.LEFT], knots[-1])
    return knots
