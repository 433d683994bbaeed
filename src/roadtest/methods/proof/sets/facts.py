"""Facts: linear conditions that the symbols are known to meet, which cut corners off the forms' set.

A fact is a register like any other, whose interval is narrower than its form. A form less any multiples
of facts is bounded by its own terms, and the multiples by their intervals. `simplex` picks the multiples.
"""

import math
from typing import NamedTuple

import numpy as np

from roadtest.core.arrays import Floats, Integers
from roadtest.core.compiled import inlined
from roadtest.methods.proof.sets import simplex
from roadtest.methods.proof.sets.forms import CENTRE, ERROR, HIGH, LOW, RADIUS, SUMMING, called, size_of
from roadtest.methods.proof.sets.intervals import ROUNDING, TINY
from roadtest.methods.proof.sets.lanes import LANES, largest, load, narrowed, store
from roadtest.methods.proof.sets.simplex import FREE, GAINS, OFFSETS, Singles
from roadtest.methods.proof.sets.vectors import combine

_REST, ASKED, STATE, FIRST = 1, 2, 3, 4
"""Registers: three for scratch, and then one for each lane of the table."""
RESERVED = FIRST + LANES
_AGES, _UNITS, TABLE_ROWS = range(OFFSETS + 1, OFFSETS + 4)
_VACANT, _PINNED = 1e6, -1e6
_WORTH_KEEPING, _THINNEST = 0.01, 1e-4


class Pool(NamedTuple):
    """The registers, as a careful run sees them."""

    forms: Floats
    multiples: Floats
    table: Singles
    """The facts as `simplex` takes them; then how many have come since each, and its scale."""
    tableau: Singles
    names: Integers


def new_pool(forms: Floats, multiples: Floats) -> Pool:
    table, tableau = (np.zeros((rows, LANES), np.float32) for rows in (TABLE_ROWS, simplex.ROWS))
    return Pool(forms, multiples, table, tableau, np.zeros((2, LANES), np.int64))


@called
def enter(pool: Pool, fact: int) -> None:
    """Bring the table up to date with a fact's register."""
    forms, table, own = pool.forms, pool.table, FIRST + fact
    middle, reach = 0.5 * (forms[own, LOW] + forms[own, HIGH]), 0.5 * (forms[own, HIGH] - forms[own, LOW])
    reach = max(reach + forms[own, ERROR], _THINNEST * forms[own, RADIUS])
    unit = 1 / reach if forms[own, RADIUS] > 1e-20 else 0.0
    for symbol in range(LANES):
        table[symbol, fact] = pool.multiples[own, symbol] * unit
    table[OFFSETS, fact], table[_UNITS, fact] = (forms[own, CENTRE] - middle) * unit if unit else 0.0, unit


@inlined
def forget_all(pool: Pool) -> None:
    for row in range(TABLE_ROWS):
        store(pool.table, row, _VACANT if row == _AGES else 0.0)
    pool.forms[FIRST:RESERVED, RADIUS] = 0.0


@inlined
def keep_newest(pool: Pool, count: int) -> None:
    for fact in range(LANES):
        if count <= pool.table[_AGES, fact] < _VACANT:
            pool.forms[FIRST + fact, RADIUS], pool.table[_AGES, fact] = 0.0, _VACANT
            enter(pool, fact)


@inlined
def pin(pool: Pool, fact: int) -> None:
    pool.table[_AGES, fact] = _PINNED


@inlined
def copy(pool: Pool, register: int, to: int) -> None:
    for field in range(HIGH + 1):
        pool.forms[to, field] = pool.forms[register, field]
    for symbol in range(LANES):
        pool.multiples[to, symbol] = pool.multiples[register, symbol]


@called
def remember(pool: Pool, register: int, always: bool) -> int:
    """Keep a register's interval as a fact, in place of the oldest. Says where, or -1 if it is no news."""
    forms, table = pool.forms, pool.table
    spread = 0.5 * (forms[register, HIGH] - forms[register, LOW])
    if not (
        forms[register, RADIUS] > 0 and (always or spread < (1 - _WORTH_KEEPING) * forms[register, RADIUS])
    ):
        return -1
    store(table, _AGES, load(table, _AGES) + 1.0)
    fact = max(largest(load(table, _AGES)), 0)
    copy(pool, register, FIRST + fact)
    enter(pool, fact)
    table[_AGES, fact] = 0.0
    return int(fact)


@inlined
def _highest(pool: Pool, used: int, register: int, sign: float, enough: float) -> float:
    """A bound on a register, times a sign. The search ends at one that is below `enough`."""
    forms, multiples, table, tableau = pool.forms, pool.multiples, pool.table, pool.tableau
    radius, rest = forms[register, RADIUS], multiples[_REST]
    store(tableau, GAINS, narrowed(multiples, register) * (sign / radius))
    bound = sign * forms[register, CENTRE] + forms[register, ERROR]
    if not simplex.maximise(table, tableau, pool.names, used, (bound + radius - enough) / radius + 1e-4):
        return math.inf
    size, left = size_of(forms, register), combine(rest, sign, multiples[register], 0.0, multiples[0])
    for row in range(used):
        own = FIRST + pool.names[FREE, row] - LANES
        if own >= FIRST and forms[own, RADIUS] > 0 and abs(tableau[GAINS, row]) > 1e-6:
            factor = radius * tableau[GAINS, row] * table[_UNITS, own - FIRST]
            end = forms[own, HIGH if factor > 0 else LOW]
            bound += factor * (end - forms[own, CENTRE]) + abs(factor) * forms[own, ERROR]
            size += abs(factor) * (size_of(forms, own) + abs(end))
            left = combine(rest, 1.0, rest, -factor, multiples[own])
    # Each of up to 64 terms is rounded a few times.
    return float(bound + left * SUMMING + 8 * ROUNDING * size + TINY) if size < 1e150 else math.inf


@called
def tighten(pool: Pool, used: int, register: int, enough: float) -> None:
    """Narrow a register's interval, or stop once it lies beyond `enough` or minus that, away from 0."""
    forms = pool.forms
    sign = 1.0 if forms[register, HIGH] < -forms[register, LOW] else -1.0
    for _ in range(2 if forms[register, RADIUS] > 1e-20 else 0):
        bound, end = _highest(pool, used, register, sign, enough), HIGH if sign > 0 else LOW
        if bound < sign * forms[register, end]:
            forms[register, end] = sign * bound
        if bound < enough:
            return
        sign = -sign
