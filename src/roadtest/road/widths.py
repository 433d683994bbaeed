"""The width of the lane at each sample of a trace."""

import numpy as np

from roadtest.core.arrays import Floats, Integers
from roadtest.core.compiled import kernel
from roadtest.core.elementwise import maximum, minimum
from roadtest.road.corridors import FIRST_EDGE, Corridors


def lane_widths(corridors: Corridors, corridor: Integers, s: Floats, lane: Floats, lanes: Integers) -> Floats:
    """At the nearest row and lane. `s` and `lane` have the tests along their last axis, and may be NaN."""
    own = (corridors.start, corridors.spacing, corridors.first_row, corridors.rows - 1)
    extents, widths = (
        np.array([*(each[corridor] for each in own), lanes], float),
        np.array(s, float, order="C"),
    )
    lane, by_row = np.ascontiguousarray(lane, float), (-1, len(corridor))
    if widths.size:
        _look_up(corridors.table, extents, lane.reshape(by_row), widths.reshape(by_row))
    return widths


@kernel
def _look_up(table: Floats, extents: Floats, lane: Floats, values: Floats) -> None:
    """Each `s` among the values gives way to its width."""
    start, spacing, first, last, lanes = extents[0], extents[1], extents[2], extents[3], extents[4]
    for sample in range(len(values)):
        for test in range(values.shape[1]):
            index = np.rint((values[sample, test] - start[test]) / spacing[test])
            row = np.uint64(first[test] + minimum(maximum(index, 0.0), last[test]))
            edge = FIRST_EDGE + int(minimum(maximum(np.rint(lane[sample, test]), 1.0), lanes[test]))
            values[sample, test] = table[row, edge] - table[row, edge - 1]
