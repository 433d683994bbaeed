"""What one actor knows of itself, its lane, and the way ahead."""

import numpy as np

from roadtest.core.arrays import Floats, Integers, Mask
from roadtest.core.compiled import kernel
from roadtest.core.elementwise import cos_sin
from roadtest.core.trace import COLUMNS
from roadtest.road import corridors as table
from roadtest.simulation.drivers.interface import PIECE
from roadtest.simulation.drivers.sensing import row_at, shown_step
from roadtest.simulation.junctions import Control
from roadtest.simulation.world import layout as at
from roadtest.simulation.world.localisation import EXTENT_FIRST_ROW, EXTENT_ROWS, EXTENT_SPACING

OFFSET, TO_ROAD, LANE_WIDTH, CURVATURE, ACCELERATION, X, Y, HEADING, FRONT, OWN_FIELDS = range(10)
NUMBER, LANES, TARGET, ROW, OWN_COUNTS = range(5)
"""The rows of the floats and of the integers that `sense_self` gives. ROW is -1 for a test that it skips."""
DISTANCE, EXIT, MIDDLE_X, MIDDLE_Y, LIMIT, END, WAY_FIELDS = range(7)
ROUTE_LANE, CONTROL, BENDS_FROM, WAY_COUNTS = range(4)
"""Those of `sense_way`. BENDS_FROM is one more than the row for which the bends were last looked up."""
_X, _Y, _HEADING, _SPEED, _S, _T, _LANE = map(COLUMNS.index, ("x", "y", "heading", "speed", "s", "t", "lane"))
_GREEN, _RED = int(Control.GREEN), int(Control.RED)


@kernel
def sense_self(
    states: Floats,
    step: int,
    samples: Integers,
    lean: bool,
    observer: int,
    corridor: Integers,
    lanes: Integers,
    length: Floats,
    rows: Floats,
    extents: Floats,
    sensed: Floats,
    dt: float,
    own: Floats,
    counts: Integers,
) -> None:
    """Fill `own` and `counts`, which have the shape (field, test)."""
    for test in range(np.uint64(len(samples))):
        shown = shown_step(step, samples[test], lean)
        if shown < 0:
            counts[ROW, test] = -1
            continue
        now, before = states[:, shown, observer, test], states[_SPEED, max(shown - 1, 0), observer, test]
        row, past = row_at(extents, corridor[observer, test], now[_S])
        road = rows[row]
        number, curvature = min(max(np.rint(now[_LANE]), 1.0), lanes[observer, test]), road[table.CURVATURE]
        width = road[table.FIRST_EDGE + int(number)] - road[table.FIRST_EDGE + int(number) - 1]
        own[X, test], own[Y, test], own[HEADING, test] = now[_X], now[_Y], now[_HEADING]
        own[FRONT, test] = now[_S] + length[observer, test] / 2
        own[ACCELERATION, test] = (now[_SPEED] - before) / dt
        own[OFFSET, test], own[LANE_WIDTH, test] = (now[_LANE] - number) * width, width
        own[TO_ROAD, test] = now[_HEADING] - road[table.HEADING] - curvature * past
        own[CURVATURE, test] = curvature / (1 - curvature * now[_T])
        counts[NUMBER, test], counts[LANES, test] = int(number), lanes[observer, test]
        counts[TARGET, test], counts[ROW, test] = int(np.rint(sensed[at.SENSED_AIM, test])), row


@kernel
def sense_way(
    time: float,
    own: Floats,
    rows_at: Integers,
    corridor: Integers,
    rows: Floats,
    bends: Floats,
    extents: Floats,
    sensed: Floats,
    junction: tuple[np.ndarray, ...],
    way: Floats,
    counts: Integers,
    give_way: Mask,
    curvature: Floats,
) -> None:
    """Fill the last four. `junction` has the fields of a `JunctionAhead`; `curvature` is (test, piece)."""
    control, yields, line, far_side, end, middle, red_for, crosswise = junction
    for test in range(np.uint64(len(rows_at))):
        row, front = rows_at[test], own[FRONT, test]
        if row < 0:
            continue
        if counts[BENDS_FROM, test] != row + 1:
            extent, counts[BENDS_FROM, test] = extents[corridor[test]], row + 1
            stride, last = PIECE / extent[EXTENT_SPACING], extent[EXTENT_FIRST_ROW] + extent[EXTENT_ROWS] - 1
            for index in range(curvature.shape[1]):
                curvature[test, index] = bends[np.uint64(min(row + index * stride + 0.5, last))]
            way[LIMIT, test] = rows[row, table.SPEED_LIMIT]
        red = ((time < red_for[test]) != crosswise[test]) & (control[test] == _GREEN)
        counts[CONTROL, test], give_way[test] = _RED if red else control[test], yields[test] & (not red)
        counts[ROUTE_LANE, test] = int(sensed[at.SENSED_ROUTE_LANE, test])
        way[DISTANCE, test], way[EXIT, test] = line[test] - front, far_side[test] - front
        way[END, test] = end[test] - front
    x, y, heading, ahead, left = own[X], own[Y], own[HEADING], way[MIDDLE_X], way[MIDDLE_Y]
    for test in range(len(x)):
        (cos, sin), dx, dy = cos_sin(heading[test]), middle[test].real - x[test], middle[test].imag - y[test]
        ahead[test], left[test] = dx * cos + dy * sin, dy * cos - dx * sin
