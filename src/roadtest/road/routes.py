"""A passage with the road before and after it, as one centre line."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise, takewhile

import numpy as np

from roadtest.core.arrays import Floats
from roadtest.road import legs as knot
from roadtest.road.cells import Cell
from roadtest.road.centre_line import CentreLine
from roadtest.road.graph import AHEAD, BACK, LaneGraph
from roadtest.road.legs import Leg, Surveyor, legs_of
from roadtest.road.mending import Reach
from roadtest.road.passages import Passage
from roadtest.road.strips import DRIVABLE_WIDTH

REACH = 250.0  # m before and after the junction
SPARE = 1.25  # a lane on the inside of a bend is shorter than its road
LANE_CHANGE_TIME = 5.0  # s, at the speed limit
MIN_LANE_CHANGE, MAX_LANE_CHANGE = 25.0, 100.0  # m


@dataclass(frozen=True, slots=True, eq=False)
class Route:
    """s is 0 where it enters the junction."""

    passage: Passage
    line: CentreLine
    before: float
    length: float
    after: float


def route(passage: Passage, graph: LaneGraph, surveyor: Surveyor) -> Route | None:
    """None where the roads are too short to make a line."""
    first, last = passage.cells[0], passage.cells[-1]
    leading = graph.walk(first, BACK, SPARE * REACH + passage.lead - first.length)[::-1]
    cells = [*leading, *passage.cells, *graph.walk(last, AHEAD, SPARE * REACH - last.length)]
    entry, leaving = len(leading) + 1, len(leading) + len(passage.cells) - 1
    changes = [
        index for index in range(1, len(cells)) if cells[index] not in graph.links[AHEAD][cells[index - 1]]
    ]
    legs: list[Leg] = []
    leg_at: dict[int, int] = {}
    for start, end in pairwise(sorted({0, entry, leaving, *changes, len(cells)})):
        leg_at[start] = len(legs)
        legs += legs_of([(cell,) for cell in cells[start:end]])
    parts = [surveyor.knots(leg) for leg in legs]
    parts[0] = _near(parts[0], legs[0].rows[-1][0].exit, SPARE * REACH + passage.lead)
    parts[-1] = _near(parts[-1], legs[-1].rows[0][0].entry, SPARE * REACH)
    reaches = {leg_at[index]: _lane_change(cells, index, graph, surveyor) for index in changes}
    line = CentreLine.through(legs, parts, reaches)
    if line is None:
        return None
    # A connecting lane that grows from nothing is still driven as a whole lane.
    edges = line.knots[knot.FIRST_EDGE :]
    edges[0], edges[1] = np.minimum(edges[0], -DRIVABLE_WIDTH / 2), np.maximum(edges[1], DRIVABLE_WIDTH / 2)
    zero = max(line.start_of(leg_at[entry]) - passage.lead, 0.0)
    left_at = line.start_of(leg_at[leaving])
    return Route(
        passage,
        line.counted_from(zero),
        min(zero, REACH),
        left_at - zero,
        min(float(line.s[-1]) - left_at, REACH),
    )


def _near(knots: Floats, s: float, distance: float) -> Floats:
    """The knots within a distance of a road's s, and one more."""
    near = np.flatnonzero(np.abs(knots[knot.ROAD_S] - s) <= distance)
    return knots[:, max(near[0] - 1, 0) : near[-1] + 2] if len(near) else knots


def _lane_change(cells: Sequence[Cell], index: int, graph: LaneGraph, surveyor: Surveyor) -> Reach:
    """Over the last stretch of a lane that ends before `index`, or the first of one that begins there."""
    ends = not graph.links[AHEAD][cells[index - 1]]
    own = cells[index - 1 :: -1] if ends else cells[index:]
    alongside = takewhile(lambda cell: cell.abreast > 1 and cell.road.junction == own[0].road.junction, own)
    wanted = min(max(LANE_CHANGE_TIME * surveyor.limits.of(own[0]), MIN_LANE_CHANGE), MAX_LANE_CHANGE)
    within = min(sum(cell.length for cell in alongside), wanted)
    beyond = max(MIN_LANE_CHANGE - within, 0.0)
    return (within, beyond) if ends else (beyond, within)
