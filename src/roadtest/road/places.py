"""Reading the corridors' table at many places at once."""

import numpy as np

from roadtest.core.arrays import Floats, Integers, Real
from roadtest.road.corridors import CURVATURE, FIRST_EDGE, HEADING, Corridors, X, Y


def rows_at(corridors: Corridors, corridor: Real, s: Real) -> tuple[Integers, Floats]:
    """The nearest row to each place, and how far past it that is. NaN gives the corridor's first row."""
    own = np.asarray(corridor).astype(np.int64)
    along, spacing = s - corridors.start[own], corridors.spacing[own]
    index = np.fmin(np.fmax(np.rint(along / spacing), 0), corridors.rows[own] - 1).astype(np.int64)
    return corridors.first_row[own] + index, along - index * spacing


def pose_at(corridors: Corridors, corridor: Real, s: Real, lane: Real) -> tuple[Floats, Floats, Floats]:
    """The x, y and heading on the middle of a lane; between two lanes for a fraction."""
    (row, past), table = rows_at(corridors, corridor, s), corridors.table
    edge = FIRST_EDGE + np.clip(np.rint(lane), 1, table.shape[1] - FIRST_EDGE - 1).astype(np.int64)
    t = table[row, edge] + (lane + FIRST_EDGE - edge - 0.5) * (table[row, edge] - table[row, edge - 1])
    turn, heading = table[row, CURVATURE] * past, table[row, HEADING]
    point = (
        table[row, X] + 1j * table[row, Y] + np.exp(1j * (heading + turn / 2)) * (past + (1j - turn / 2) * t)
    )
    return point.real, point.imag, heading + turn


def bends_ahead(corridors: Corridors, distance: float) -> Floats:
    """For each row of the table, the sharpest curvature from there to a distance ahead."""
    curvature = corridors.table[:, CURVATURE].copy()
    rows, reach = np.arange(len(curvature)), np.rint(distance / corridors.spacing).astype(np.int64)
    corridor = np.searchsorted(corridors.first_row, rows, side="right") - 1
    last = np.minimum(rows + reach[corridor], (corridors.first_row + corridors.rows - 1)[corridor])
    # Each round doubles the stretch that a row knows of.
    known = 1
    while known <= reach.max():
        step = np.clip(reach[corridor] + 1 - known, 0, known)
        further = curvature[np.minimum(rows + step, last)]
        curvature, known = np.where(np.abs(further) > np.abs(curvature), further, curvature), 2 * known
    return curvature
