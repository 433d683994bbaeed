"""Order reduction for a careful run. It keeps every linear relation between the registers.

Facts bind the state only through the symbols that they share with it, and an error added to each register
by itself would loosen that. So a symbol is written as a sum of basic ones, which grow to make room for it.
"""

from roadtest.core.arrays import Floats, Integers
from roadtest.core.compiled import inlined
from roadtest.methods.proof.sets import facts, reduction
from roadtest.methods.proof.sets.facts import Pool
from roadtest.methods.proof.sets.forms import ERROR, RADIUS, SUMMING, called
from roadtest.methods.proof.sets.intervals import ROUNDING, TINY
from roadtest.methods.proof.sets.lanes import LANES, if_positive, largest, load, narrowed, size, store
from roadtest.methods.proof.sets.reduction import NORM, WORK
from roadtest.methods.proof.sets.simplex import Singles
from roadtest.methods.proof.sets.vectors import combine

_ROW, _COSTS = LANES, LANES + 1
_INDEPENDENT = 2e-4


@inlined
def _find_basis(pool: Pool, live: Integers, first: int, most: int) -> int:
    """Gauss and Jordan's elimination. The tableau's row n gets each symbol's multiple of basic one n."""
    forms, sums, basis, rank = pool.forms, pool.tableau, pool.names[0], 0
    for register in live[::-1]:
        if rank == most or not forms[register, RADIUS] > 0:
            continue
        store(sums, _ROW, narrowed(pool.multiples, register) / forms[register, RADIUS])
        sums[_ROW, :first] = 0.0
        row = load(sums, _ROW)
        for known in range(rank):
            row = row - load(sums, known) * sums[_ROW, basis[known]]
        pivot = largest(size(row) - _INDEPENDENT)
        if pivot >= 0:
            store(sums, _ROW, row)
            row = row / sums[_ROW, pivot]
            for known in range(rank):
                store(sums, known, load(sums, known) - row * sums[known, pivot])
            store(sums, rank, row)
            basis[rank], rank = pivot, rank + 1
    return rank


@inlined
def _choose(
    sums: Singles, basis: Integers, rank: int, work: Floats, first: int, used: int, keep: int
) -> None:
    """Mark those to go that lie nearest to a single basic symbol."""
    total = most = load(sums, _ROW) * 0.0
    for known in range(rank):
        own = size(load(sums, known))
        total, most = total + own, if_positive(own - most, own, most)
    store(sums, _COSTS, 1 / (total - most + 1e-9))
    sums[_COSTS, :first], sums[_COSTS, used:], work[NORM, :] = 0.0, 0.0, 0.0
    for known in range(rank):
        sums[_COSTS, basis[known]] = 0.0
    for _ in range(used - keep):
        symbol = largest(load(sums, _COSTS))
        if symbol >= 0:
            sums[_COSTS, symbol], work[NORM, symbol] = 0.0, -1.0


@called
def fold(pool: Pool, blame: Floats, live: Integers, work: Floats, used: int, keep: int) -> int:
    """Leave `keep` symbols, the parameters among them. Returns how many are left.

    `live` includes the facts.
    """
    forms, multiples, sums, basis, first = (
        pool.forms,
        pool.multiples,
        pool.tableau,
        pool.names[0],
        blame.shape[1],
    )
    rank = _find_basis(pool, live, first, keep - first)
    _choose(sums, basis, rank, work, first, used, keep)
    growths, rest = work[reduction.COST], work[reduction.PARTNER]
    for known in range(rank):
        shares, basic = work[WORK + known], basis[known]
        for symbol in range(LANES):
            share = sums[known, symbol]
            shares[symbol] = share if work[NORM, symbol] < 0 and 1e-7 < abs(share) < 1e3 else 0.0
        growths[known] = (1 + combine(rest, 1.0, shares, 0.0, shares)) * SUMMING
        reduction.add_blame(blame[basic], blame, shares, first, used, 1.0)
        reduction.normalise(blame[basic])
    for register in live:
        if forms[register, RADIUS] > 0:
            row, grown = multiples[register], forms[register, RADIUS]
            for symbol in range(LANES):
                rest[symbol] = row[symbol] if work[NORM, symbol] < 0 else 0.0
                row[symbol] -= rest[symbol]
            left = combine(rest, 1.0, rest, 0.0, rest)
            for known in range(rank):
                own = row[basis[known]]
                if own != 0 and growths[known] > SUMMING:
                    left = combine(rest, 1.0, rest, -own, work[WORK + known])
                    row[basis[known]] = own * growths[known]
                    grown += abs(own) * growths[known]
            forms[register, ERROR] = (forms[register, ERROR] + left + 4 * ROUNDING * grown + TINY) * SUMMING
    used = reduction.close_gaps(forms, multiples, blame, live, work, used)
    for fact in range(LANES):
        if forms[facts.FIRST + fact, RADIUS] > 0:
            facts.enter(pool, fact)
    return used
