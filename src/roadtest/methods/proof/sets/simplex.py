"""The dual simplex method, for a largest value over symbols and facts that all range over [-1, 1].

It only suggests multipliers. `facts` works out what they prove, so no error here can make a proof wrong.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from roadtest.core.arrays import Integers
from roadtest.core.compiled import inlined
from roadtest.methods.proof.sets.lanes import LANES, if_positive, largest, load, size, store

OFFSETS = LANES
"""A table has a row for each symbol, with a lane for each fact, and then the facts' constant terms."""
GAINS, _SIGNS, _VALUES, _FACT, _ORDER, ROWS = range(OFFSETS + 1, OFFSETS + 7)
"""Further rows of the tableau. GAINS is the objective, with a lane for each of the table's rows."""
FREE, BOUND = range(2)
"""Rows of `names`: which variable each row and each lane stands for. Fact n is LANES + n."""
_MOST_PIVOTS, _TOLERANCE = 60, 1.002

Singles = NDArray[Any]


@inlined
def _most_violated(tableau: Singles, values: Any, norms: Any) -> int:
    store(tableau, _VALUES, values)
    excess = size(values) - _TOLERANCE
    return int(largest(excess * size(excess) / (norms + 1e-12)))


@inlined
def _entering(tableau: Singles, side: float, excess: float) -> tuple[int, float]:
    """The variable that uses up the fact's excess, taking the cheapest first; and how much that gains."""
    fact, gains = load(tableau, _FACT) * side, load(tableau, GAINS)
    helps = size(fact) + fact * load(tableau, _SIGNS)
    store(tableau, _ORDER, if_positive(helps - 1e-4, size(fact) / (size(gains) + 1e-6), 0.0))
    gained, step, found = 0.0, 0.0, -1
    for _ in range(LANES):
        order = load(tableau, _ORDER)
        if largest(order) < 0:
            break
        found = largest(order)
        further = 1 / tableau[_ORDER, found]
        gained, step = gained + excess * (further - step), further
        excess -= abs(tableau[_FACT, found]) * (1 + abs(tableau[_SIGNS, found]))
        tableau[_SIGNS, found] = -side if tableau[_FACT, found] > 0 else side
        if excess <= 0:
            break
        store(tableau, _ORDER, if_positive(tableau[_ORDER, found] - order, order, 0.0))
    return found, gained


@inlined
def _exchange(tableau: Singles, used: int, fact: int, leaving: int) -> tuple[Any, Any]:
    """Gives each lane's value at the best corner, and the square of its length."""
    inverse = 1 / tableau[_FACT, leaving]
    tableau[leaving, fact] += 1
    # With the 1 more, the same subtraction gives the exchanged lane its new value too.
    column = load(tableau, leaving) * inverse
    store(tableau, leaving, column)
    tableau[leaving, fact] = inverse
    gain = tableau[GAINS, leaving] * inverse
    store(tableau, GAINS, load(tableau, GAINS) - load(tableau, _FACT) * gain)
    tableau[GAINS, leaving], tableau[_FACT, leaving] = gain, 0.0
    values = load(tableau, OFFSETS) - column * tableau[OFFSETS, fact]
    store(tableau, OFFSETS, values)
    norms = values * 0.0
    for row in range(used):
        own = load(tableau, row) - column * tableau[_FACT, row]
        store(tableau, row, own)
        values, norms = values + own * tableau[_SIGNS, row], norms + own * own
    return values, norms


@inlined
def maximise(table: Singles, tableau: Singles, names: Integers, used: int, enough: float) -> int:
    """Exchange symbols for facts, until the objective's bound has fallen by `enough` or can fall no more."""
    gains = load(tableau, GAINS)
    store(tableau, _SIGNS, if_positive(gains, 1.0, if_positive(0.0 - gains, -1.0, 0.0)))
    values = load(table, OFFSETS)
    store(tableau, OFFSETS, values)
    norms = values * 0.0
    for row in range(used):
        own = load(table, row)
        store(tableau, row, own)
        values, norms = values + own * tableau[_SIGNS, row], norms + own * own
    for lane in range(LANES):
        names[FREE, lane], names[BOUND, lane] = lane, LANES + lane
    store(tableau, _FACT, 0.0)
    for pivots in range(_MOST_PIVOTS):
        fact = _most_violated(tableau, values, norms)
        if enough < 0 or fact < 0:
            return pivots
        for row in range(used):
            tableau[_FACT, row] = tableau[row, fact]
        value = tableau[_VALUES, fact]
        leaving, gained = _entering(tableau, np.sign(value), abs(value) - 1)
        if leaving < 0:
            return pivots
        enough, tableau[_SIGNS, leaving] = enough - gained, np.sign(value)
        names[FREE, leaving], names[BOUND, fact] = names[BOUND, fact], names[FREE, leaving]
        values, norms = _exchange(tableau, used, fact, leaving)
    return _MOST_PIVOTS
