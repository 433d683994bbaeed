"""Finding the cell of each point. The points are put in a tree, since cells may be far more."""

import numpy as np

from roadtest.core.arrays import Floats, Integers
from roadtest.core.compiled import kernel
from roadtest.methods.proof.cells import Cells

_LEAF, _SAMPLE = 4, 1000


def locate(cells: Cells, points: Floats) -> Integers:
    """A cell that holds each point, or -1."""
    found, order = np.full(len(points), -1), np.flatnonzero(~np.isnan(points).any(axis=1))
    if not len(order) or not len(cells):
        return found
    some = cells[:: 1 + len(cells) // _SAMPLE]
    spans = np.ptp(points[order], axis=0)
    spans /= (some.high - some.low).mean(axis=0) + 1e-3 * spans + 1e-300
    levels = int(np.log2(max(len(order) / _LEAF, 1))) if len(spans) else 0
    axes, cuts = np.zeros(levels, np.int64), np.zeros(2**levels)
    # Node k has the children 2k and 2k + 1, and the nodes of a level have equal parts of `order`.
    for level in range(levels):
        axes[level] = axis = spans.argmax()
        edges = np.arange(2 ** (level + 1) + 1) * len(order) >> level + 1
        order = order[np.lexsort((points[order, axis], np.repeat(np.arange(2**level), np.diff(edges[::2]))))]
        cuts[2**level : 2 ** (level + 1)], spans[axis] = points[order[edges[1::2]], axis], 0.5 * spans[axis]
    own, (low, high, points) = found[order], map(np.ascontiguousarray, (cells.low, cells.high, points[order]))
    _visit(own, low, high, points, axes, cuts, np.zeros((levels + 1, 2), np.int64))
    found[order] = own
    return found


@kernel
def _visit(
    found: Integers, low: Floats, high: Floats, points: Floats, axes: Integers, cuts: Floats, stack: Integers
) -> None:
    for cell in range(len(low)):
        stack[0, 0], stack[0, 1], waiting = 1, 0, 1
        while waiting:
            waiting -= 1
            node, level = stack[waiting, 0], stack[waiting, 1]
            if level < len(axes):
                if low[cell, axes[level]] <= cuts[node]:
                    stack[waiting, 0], stack[waiting, 1], waiting = 2 * node, level + 1, waiting + 1
                if high[cell, axes[level]] >= cuts[node]:
                    stack[waiting, 0], stack[waiting, 1], waiting = 2 * node + 1, level + 1, waiting + 1
                continue
            leaf = node - len(cuts)
            for point in range(leaf * len(points) >> level, (leaf + 1) * len(points) >> level):
                holds = found[point] < 0
                for axis in range(low.shape[1]):
                    holds &= (low[cell, axis] <= points[point, axis]) & (
                        points[point, axis] <= high[cell, axis]
                    )
                if holds:
                    found[point] = cell
