"""Keeping the number of symbols bounded, and track of the parameters to which each is owed.

`blame` has a row for each symbol, with a share for each parameter. It only guides the splitting of cells.
"""

import math

import numpy as np

from roadtest.core.arrays import Floats, Integers
from roadtest.core.compiled import inlined
from roadtest.methods.proof.sets.forms import CENTRE, ERROR, HIGH, LOW, RADIUS, SUMMING, flat
from roadtest.methods.proof.sets.intervals import ROUNDING, TINY
from roadtest.methods.proof.sets.vectors import distance

NORM, COST, PARTNER, WORK = range(4)
"""Rows of the work array. After them come the symbols' products with each other, and the scaled forms."""


@inlined
def add_blame(shares: Floats, blame: Floats, row: Floats, first: int, stop: int, weight: float) -> None:
    for symbol in range(first, stop):
        size = abs(row[symbol]) * weight
        if size > 0:
            for parameter in range(len(shares)):
                shares[parameter] += size * blame[symbol, parameter]


@inlined
def normalise(shares: Floats) -> None:
    total = TINY
    for parameter in range(len(shares)):
        total += shares[parameter]
    for parameter in range(len(shares)):
        shares[parameter] /= total


@inlined
def noise(row: Floats, parameters: int, used: int) -> float:
    total = 0.0
    for symbol in range(parameters, used):
        total += abs(row[symbol])
    return total


@inlined
def name_errors(
    forms: Floats, multiples: Floats, blame: Floats, live: Integers, used: int, floor: float, worth: float
) -> int:
    """Give each error that matters a symbol, or it would grow as an interval does. Returns `used`.

    It matters from this share of the form's other errors on.
    """
    for register in live:
        error, row = forms[register, ERROR], multiples[register]
        if not floor < error < 1e100 or used == len(row):
            continue
        if forms[register, RADIUS] == 0:
            row[:] = 0.0
        elif error < worth * noise(row, blame.shape[1], used):
            continue
        blame[used, :] = 0.0
        add_blame(blame[used], blame, row, 0, blame.shape[1], 1e-3)
        add_blame(blame[used], blame, row, blame.shape[1], used, 1.0)
        normalise(blame[used])
        row[used], forms[register, ERROR] = error, 0.0
        forms[register, RADIUS] = (forms[register, RADIUS] + error) * SUMMING
        used += 1
    return used


@inlined
def _find_partner(work: Floats, symbol: int, first: int, used: int, rows: int) -> None:
    """The larger symbol, or else the axis, that leaves the least of this one unexplained."""
    width, best, partner = work.shape[1], 0.0, -1
    for row in range(rows):
        best = max(best, work[WORK + width + row, symbol] ** 2)
    for other in range(first, used):
        if other != symbol and work[NORM, other] >= work[NORM, symbol]:
            explained = work[WORK + symbol, other] ** 2
            if explained > best * work[NORM, other]:
                best, partner = explained / work[NORM, other], other
    work[COST, symbol], work[PARTNER, symbol] = 1.0001 * work[NORM, symbol] - best, partner


@inlined
def _absorb(
    forms: Floats, multiples: Floats, live: Integers, symbol: int, partner: int, share: float
) -> None:
    """The symbol is `share` times its partner, which grows by as much, and a rest that joins the errors."""
    for register in live:
        if forms[register, RADIUS] > 0:
            row = multiples[register]
            own, other = row[symbol], row[partner]
            rest = abs(own - share * other) + ROUNDING * (abs(own) + abs(other) * (1 + abs(share)))
            forms[register, ERROR] = (forms[register, ERROR] + rest) * SUMMING
            row[partner] = other * (1 + abs(share))
            row[symbol] = 0.0


@inlined
def _scale(forms: Floats, multiples: Floats, live: Integers, work: Floats, first: int, used: int) -> int:
    """Put the noisy forms in the work array, each in units of its own noise. Returns how many they are."""
    rows, width = 0, work.shape[1]
    for register in live:
        own = noise(multiples[register], first, used) if forms[register, RADIUS] > 0 else 0.0
        if own > forms[register, HIGH] - forms[register, LOW]:
            line = flat(forms[register, LOW], forms[register, HIGH])
            forms[register, CENTRE], forms[register, RADIUS] = line.constant, 0.0
            forms[register, ERROR] = line.error
        elif own > 0:
            unit = 1 / (own + forms[register, ERROR] + 0.02 * forms[register, RADIUS])
            for symbol in range(width):
                work[WORK + width + rows, symbol] = multiples[register, symbol] * unit
            rows += 1
    return rows


@inlined
def _compare(work: Floats, first: int, used: int, rows: int) -> None:
    width = work.shape[1]
    for symbol in range(first, used):
        products = work[WORK + symbol]
        products[:] = 0.0
        for row in range(rows):
            scaled = work[WORK + width + row]
            own = scaled[symbol]
            for other in range(width if own != 0 else 0):
                products[other] += own * scaled[other]
        work[NORM, symbol] = products[symbol]


@inlined
def _cheapest(work: Floats, first: int, used: int) -> int:
    found, least = first, math.inf
    for symbol in range(first, used):
        if work[NORM, symbol] >= 0 and work[COST, symbol] <= least:
            found, least = symbol, work[COST, symbol]
    return found


@inlined
def _grow(work: Floats, blame: Floats, used: int, symbol: int, partner: int, share: float) -> None:
    growth = 1 + abs(share)
    for parameter in range(blame.shape[1]):
        blame[partner, parameter] = (
            blame[partner, parameter] + abs(share) * blame[symbol, parameter]
        ) / growth
    for other in range(blame.shape[1], used):
        work[WORK + partner, other] *= growth
        work[WORK + other, partner] *= growth
    work[NORM, partner] *= growth * growth
    work[COST, partner] *= growth * growth


@inlined
def _drop_unused(
    forms: Floats, multiples: Floats, blame: Floats, live: Integers, work: Floats, used: int
) -> int:
    """Half of the symbols or so served only the last step, and comparing them all would take long."""
    sizes = work[NORM]
    sizes[:] = 0.0
    for register in live:
        if forms[register, RADIUS] > 0:
            row = multiples[register]
            for symbol in range(len(row)):
                sizes[symbol] += abs(row[symbol])
    for symbol in range(used):
        sizes[symbol] = -1.0 if sizes[symbol] == 0 else 0.0
    return close_gaps(forms, multiples, blame, live, work, used)


@inlined
def reduce_order(
    forms: Floats, multiples: Floats, blame: Floats, live: Integers, work: Floats, used: int, keep: int
) -> int:
    """Merge symbols that act alike, until `keep` are left. The parameters stay. Returns `used`."""
    first = blame.shape[1]
    left = used = _drop_unused(forms, multiples, blame, live, work, used)
    rows = _scale(forms, multiples, live, work, first, used)
    _compare(work, first, used, rows)
    for each in range(first, used):
        _find_partner(work, each, first, used, rows)
    for _ in range(used - first):
        symbol = _cheapest(work, first, used)
        if left <= keep and work[COST, symbol] > 1e-7:
            break
        if work[PARTNER, symbol] >= 0 and work[NORM, int(work[PARTNER, symbol])] < 0:
            _find_partner(work, symbol, first, used, rows)
        partner, share = int(work[PARTNER, symbol]), 0.0
        if partner >= 0:
            share = work[WORK + symbol, partner] / work[NORM, partner]
            _grow(work, blame, used, symbol, partner, share)
        _absorb(forms, multiples, live, symbol, partner if partner >= 0 else symbol, share)
        work[NORM, symbol] = -1.0
        left -= 1
    return close_gaps(forms, multiples, blame, live, work, used)


@inlined
def close_gaps(
    forms: Floats, multiples: Floats, blame: Floats, live: Integers, work: Floats, used: int
) -> int:
    """Move up the symbols whose NORM is not negative. Returns how many they are."""
    first = place = blame.shape[1]
    sources = work[PARTNER]
    for symbol in range(first, used):
        if work[NORM, symbol] >= 0:
            for parameter in range(first):
                blame[place, parameter] = blame[symbol, parameter]
            sources[place], place = symbol, place + 1
    for register in live:
        if forms[register, RADIUS] > 0:
            row = multiples[register]
            for symbol in range(first, place):
                row[symbol] = row[np.uint32(sources[symbol])]
            row[place:used] = 0.0
            forms[register, RADIUS] = distance(row, multiples[0]) * SUMMING
    return int(place)
