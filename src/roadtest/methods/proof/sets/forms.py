"""Affine forms, and the line that encloses each operation.

A form is a centre, plus a multiple of each of some symbols that range over [-1, 1], plus an error of its
own. It has an interval too, and each tightens the other. The first symbols are the cell's parameters.
"""

import math
from typing import NamedTuple, cast

import numpy as np
from numba.extending import register_jitable

from roadtest.core.arrays import Floats
from roadtest.core.compiled import Function, inlined
from roadtest.methods.proof.sets import codes as op
from roadtest.methods.proof.sets import intervals
from roadtest.methods.proof.sets.intervals import ROUNDING, TINY, Range, down, up
from roadtest.methods.proof.sets.vectors import combine, distance

CENTRE, RADIUS, ERROR, LOW, HIGH, FIELDS = 0, 1, 2, 3, 4, 8
"""A form's numbers. RADIUS bounds the sum of its multiples; if it is 0 they are not read."""
SUMMING = 1 + 2.0**-42
"""Covers the rounding of a sum of up to 1,000 positive terms, in any order."""
TABLE_START, TABLE_SPACING, TABLE_KNOTS, TABLE_BAND = range(4)
"""A table is these numbers, and then a lower and an upper value at each knot, with straight lines between."""


def called(function: Function) -> Function:
    """As `inlined`, for one that is too large to be copied into each caller."""
    return cast(Function, register_jitable(error_model="numpy", _nrt=False)(function))


class Line(NamedTuple):
    """A result lies within `error` of `constant` plus these multiples of the operands, and in a range."""

    first: float
    second: float
    third: float
    constant: float
    error: float
    low: float
    high: float


@inlined
def flat(low: float, high: float) -> Line:
    if low == high:
        return Line(0.0, 0.0, 0.0, low, 0.0, low, high)
    middle = 0.5 * low + 0.5 * high
    return Line(0.0, 0.0, 0.0, middle, up(max(high - middle, middle - low)), low, high)


@inlined
def row_of(forms: Floats, register: int) -> int:
    """Row 0 of the multiples is all 0."""
    return register if forms[register, RADIUS] > 0 else 0


@inlined
def size_of(forms: Floats, register: int) -> float:
    return float(abs(forms[register, CENTRE]) + forms[register, RADIUS] + forms[register, ERROR])


@inlined
def difference(forms: Floats, multiples: Floats, x: int, y: int) -> Range:
    """The range of x - y."""
    low, high = intervals.add(forms[x, LOW], forms[x, HIGH], -forms[y, HIGH], -forms[y, LOW])
    if forms[x, RADIUS] > 0 and forms[y, RADIUS] > 0:
        reach = (distance(multiples[x], multiples[y]) + forms[x, ERROR] + forms[y, ERROR]) * SUMMING
        reach += ROUNDING * (size_of(forms, x) + size_of(forms, y))
        centre = forms[x, CENTRE] - forms[y, CENTRE]
        low, high = max(low, centre - reach), min(high, centre + reach)
    return low, high


@inlined
def _middle(low: float, high: float) -> tuple[float, float]:
    middle = 0.5 * low + 0.5 * high
    return middle, up(max(high - middle, middle - low))


@inlined
def product(low: float, high: float, other_low: float, other_high: float) -> Line:
    least, most = intervals.multiply(low, high, other_low, other_high)
    if other_low == other_high:
        return Line(other_low, 0.0, 0.0, 0.0, 0.0, least, most)
    if low == high:
        return Line(0.0, low, 0.0, 0.0, 0.0, least, most)
    (x, x_reach), (y, y_reach) = _middle(low, high), _middle(other_low, other_high)
    return Line(y, x, 0.0, -x * y, x_reach * y_reach, least, most)


@inlined
def ramp(low: float, high: float) -> tuple[float, float]:
    """Across 0, max(d, 0) lies from slope * d to twice the second number above that."""
    slope = high / (high - low)
    return slope, 0.5 * up(max(-slope * low, high - slope * high) + ROUNDING * high)


@inlined
def extreme(forms: Floats, x: int, y: int, sign: float, low: float, high: float) -> Line:
    """The larger of the two if `sign` is 1, and the smaller if it is -1. x - y has this range."""
    if sign > 0:
        least, most = max(forms[x, LOW], forms[y, LOW]), max(forms[x, HIGH], forms[y, HIGH])
    else:
        least, most = min(forms[x, LOW], forms[y, LOW]), min(forms[x, HIGH], forms[y, HIGH])
        low, high = -high, -low
    if low >= 0:
        return Line(1.0, 0.0, 0.0, 0.0, 0.0, least, most)
    if high <= 0:
        return Line(0.0, 1.0, 0.0, 0.0, 0.0, least, most)
    slope, half = ramp(low, high)
    rounding = ROUNDING * size_of(forms, y)
    return Line(slope, 1 - slope, 0.0, sign * half, half + rounding, least, most)


@inlined
def guard(code: int, low: float, high: float, jump: float) -> Line:
    """Whether x is less than y, at most y or equal to it, where y - x has this range.

    A guard that may go either way cuts the set in two. The line encloses the hull of both parts, each with
    its own answer, so it keeps what the guard depends on: a controller that chatters pulls the set onto
    its switching surface, as it does each point. Any slope up to the hull's is sound. One steeper than
    1 / `jump`, by which the last switch moved y - x, would overshoot that surface.
    """
    if code == op.EQUAL:
        return flat(1.0, 1.0) if low == high == 0 else flat(0.0, 1.0 if low <= 0 <= high else 0.0)
    if low > 0 or (code == op.AT_MOST and low == 0):
        return flat(1.0, 1.0)
    if high < 0 or (code == op.LESS and high == 0):
        return flat(0.0, 0.0)
    slope = down(1 / max(max(-low, high), jump))
    return Line(-slope, slope, 0.0, 0.5, 0.5, 0.0, 1.0)


@inlined
def last_jump(forms: Floats, multiples: Floats, x: int, y: int, recent: int) -> float:
    """Twice the most that x - y owes to any one symbol from `recent` on."""
    first, second, most = multiples[row_of(forms, x)], multiples[row_of(forms, y)], 0.0
    for symbol in range(recent, len(first)):
        most = max(most, abs(first[symbol] - second[symbol]))
    return 2 * most


@inlined
def choice(forms: Floats, condition: int, x: int, y: int, low: float, high: float) -> Line:
    """x - y has this range."""
    if forms[condition, LOW] > 0:
        return Line(0.0, 1.0, 0.0, 0.0, 0.0, forms[x, LOW], forms[x, HIGH])
    if forms[condition, HIGH] < 1:
        return Line(0.0, 0.0, 1.0, 0.0, 0.0, forms[y, LOW], forms[y, HIGH])
    jump, reach = _middle(low, high)
    least, most = min(forms[x, LOW], forms[y, LOW]), max(forms[x, HIGH], forms[y, HIGH])
    return Line(jump, 0.5, 0.5, -0.5 * jump, 0.5 * reach, least, most)


@inlined
def curve(code: int, low: float, high: float, varies: bool) -> Line:
    """The chord of a smooth function, and how far the function can be from it."""
    at_low, at_high = intervals.smooth(code, low), intervals.smooth(code, high)
    least, most = intervals.smooth_range(code, low, high, at_low, at_high)
    if not (varies and high > low and most - least < math.inf):
        return flat(least, most)
    width = high - low
    slope, scale = (at_high - at_low) / width, 0.125 * width * width * (1 + 1e-9) + TINY
    concave, convex = intervals.bend(code, low, high, least, most)
    above, below = max(-concave, 0.0) * scale, max(convex, 0.0) * scale
    rounding = 4 * ROUNDING * (max(-least, most) + abs(slope) * max(-low, high)) + TINY
    if (concave >= 0 or convex <= 0) and width > 1e-6 * max(-low, high):
        # Bent one way, it is nowhere more than twice as far from the chord as in the middle.
        middle = 0.5 * low + 0.5 * high
        twice = 2.001 * (abs(intervals.smooth(code, middle) - at_low - slope * (middle - low)) + rounding)
        above, below = min(above, twice), min(below, twice)
    constant = at_low - slope * low + 0.5 * (above - below)
    return Line(slope, 0.0, 0.0, constant, 0.5 * (above + below) + rounding, least, most)


@inlined
def absolute(low: float, high: float) -> Line:
    if low >= 0:
        return Line(1.0, 0.0, 0.0, 0.0, 0.0, low, high)
    if high <= 0:
        return Line(-1.0, 0.0, 0.0, 0.0, 0.0, -high, -low)
    slope, half = ramp(low, high)
    return Line(2 * slope - 1, 0.0, 0.0, 2 * half, 2 * half + ROUNDING * (high - low), 0.0, max(-low, high))


@inlined
def rounded(code: int, low: float, high: float) -> Line:
    if code == op.FLOOR:
        return Line(1.0, 0.0, 0.0, -0.5, 0.5, np.floor(low), np.floor(high))
    return Line(1.0, 0.0, 0.0, 0.0, 0.5 if code == op.RINT else 1e-7, np.rint(low), np.rint(high))


@inlined
def look_up(table: Floats, low: float, high: float) -> Line:
    """Beyond a table's ends, their values hold."""
    start, spacing, last_knot = table[TABLE_START], table[TABLE_SPACING], table[TABLE_KNOTS] - 1
    begin, end = (low - start) / spacing - 1e-6, (high - start) / spacing + 1e-6
    first, last = int(min(max(np.floor(begin), 0.0), last_knot)), int(min(max(np.ceil(end), 0.0), last_knot))
    band = table[TABLE_BAND + 2 * first : TABLE_BAND + 2 * last + 2]
    rise = 0.5 * (band[-2] + band[-1] - band[0] - band[1]) / max(last - first, 1)
    if not (abs(rise) < math.inf and end - begin < math.inf):
        rise = 0.0
    least, most, below, above = math.inf, -math.inf, math.inf, -math.inf
    for knot in range(last - first + 1):
        least, most = min(least, band[2 * knot]), max(most, band[2 * knot + 1])
        below, above = min(below, band[2 * knot] - rise * knot), max(above, band[2 * knot + 1] - rise * knot)
    if rise == 0:
        return flat(least, most)
    for place in (min(begin, 0.0), max(end, last_knot)):
        if place < 0 or place > last_knot:
            at = 0 if place < 0 else len(band) - 2
            below = min(below, band[at] - rise * (place - first))
            above = max(above, band[at + 1] - rise * (place - first))
    slope, origin = rise / spacing, start + first * spacing
    rounding = 4 * ROUNDING * (max(-least, most) + abs(slope) * (abs(start) + abs(origin) + max(-low, high)))
    constant = 0.5 * (below + above) - slope * origin
    return Line(slope, 0.0, 0.0, constant, 0.5 * (above - below) + rounding, least, most)


@inlined
def settle(forms: Floats, result: int, low: float, high: float) -> None:
    line = flat(low, high)
    bounded = line.error < 1e300 and abs(line.constant) < 1e300
    forms[result, CENTRE], forms[result, RADIUS] = line.constant if bounded else 0.0, 0.0
    forms[result, ERROR] = line.error if bounded else math.inf
    forms[result, LOW], forms[result, HIGH] = low, high


@inlined
def apply(line: Line, forms: Floats, multiples: Floats, result: int, x: int, y: int, z: int) -> bool:
    """Write the result's form. False if its interval says more, and it is only that."""
    centre, size, error, varies = line.constant, abs(line.constant), 0.0, False
    for factor, operand in ((line.first, x), (line.second, y), (line.third, z)):
        if factor != 0:
            centre += factor * forms[operand, CENTRE]
            error += abs(factor) * forms[operand, ERROR]
            size += abs(factor) * size_of(forms, operand)
            varies |= forms[operand, RADIUS] > 0
    if not (varies and size + line.error < 1e150 and line.low < line.high):
        settle(forms, result, line.low, line.high)
        return False
    row = multiples[result]
    if line.third == 0:
        first, second = multiples[row_of(forms, x)], multiples[row_of(forms, y)]
        radius = combine(row, line.first, first, line.second, second)
    else:
        first, second = multiples[row_of(forms, x)], multiples[row_of(forms, y)]
        combine(multiples[1], line.first, first, line.second, second)
        radius = combine(row, 1.0, multiples[1], line.third, multiples[row_of(forms, z)])
    radius *= SUMMING
    error = (error + line.error + ROUNDING * size + TINY) * SUMMING
    reach = (radius + error) * SUMMING + ROUNDING * size
    forms[result, CENTRE], forms[result, RADIUS], forms[result, ERROR] = centre, radius, error
    forms[result, LOW], forms[result, HIGH] = max(line.low, centre - reach), min(line.high, centre + reach)
    return True
