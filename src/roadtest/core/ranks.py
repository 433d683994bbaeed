"""Which bucket each of many values falls into."""

import numpy as np
from numpy.typing import ArrayLike

from roadtest.core.arrays import Floats, Integers
from roadtest.core.compiled import kernel


def edges_passed(edges: ArrayLike, values: ArrayLike) -> Integers:
    """`np.searchsorted` from the right, several times as fast for values in no order. No edge is NaN."""
    passed = np.empty(np.shape(values), dtype=np.int64)
    _bisect(np.array(edges, float), np.array(values, float, order="C").ravel(), passed.ravel())
    return passed


@kernel
def _bisect(edges: Floats, values: Floats, passed: Integers) -> None:
    """A round at a time for all values, and without a branch, so that the processor never guesses wrong."""
    for index in range(len(values)):
        passed[index] = 0
    left = len(edges)
    while left:
        half = (left + 1) // 2
        for index in range(len(values)):
            passed[index] += half * (not values[index] < edges[np.uint64(passed[index] + half - 1)])
        left -= half
