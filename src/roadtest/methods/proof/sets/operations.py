"""One instruction of a tape, and what is done between two samples."""

import math
from typing import Any

import numpy as np

from roadtest.core.arrays import Floats, Integers
from roadtest.core.compiled import inlined
from roadtest.methods.proof.sets import codes as op
from roadtest.methods.proof.sets import facts, hulls, intervals, reduction
from roadtest.methods.proof.sets import forms as affine
from roadtest.methods.proof.sets.facts import Pool
from roadtest.methods.proof.sets.folding import fold
from roadtest.methods.proof.sets.forms import ERROR, HIGH, LOW, RADIUS, SUMMING, Line, flat, row_of
from roadtest.methods.proof.sets.hulls import OPEN, TIGHT
from roadtest.methods.proof.sets.intervals import TINY, Range, undefined
from roadtest.methods.proof.sets.lanes import LANES
from roadtest.methods.proof.sets.vectors import combine

NEXT, SAMPLE, CERTAIN, USED, _USED_BEFORE, _RECENT, MEMORY, _MADE, _SWITCHED, PLACE = range(10)
"""Where a run is: its instruction and sample; how many samples all of its tests have, once some may end;
its symbols; how many facts it keeps at least, or 0 if it is not careful; and what this step has seen."""
MATTERS, SWITCHES, WEIGHED = 1, 2, 8
"""Flags of an instruction: more than its range is used; it is a guard that chooses between such values; a
WEIGHS reads its form. What only that reads is worth no symbols and facts, but its guards are narrowed."""
_UNDEFINED = Line(0.0, 0.0, 0.0, 0.0, math.inf, -math.inf, math.inf)
_WORTH_A_SYMBOL, _WORTH_A_NAME, _KEPT = 0.002, (0.03, 0.003), 44


@inlined
def fields(instruction: Integers) -> tuple[Any, Any, Any, Any, Any]:
    """Its code, its result and its three operands."""
    own, wide = instruction, np.int64
    return wide(own[0]), wide(own[1]), wide(own[2]), wide(own[3]), wide(own[4])


@inlined
def begin(pool: Pool, at: Integers, parameters: int, memory: int) -> None:
    at[:] = 0
    at[SAMPLE], at[CERTAIN], at[MEMORY] = -1, -1, memory
    at[USED] = at[_USED_BEFORE] = at[_RECENT] = parameters
    if memory:
        facts.forget_all(pool)


@inlined
def _line(
    code: int, forms: Floats, tables: Floats, x: int, y: int, z: int, apart: Range, jump: float
) -> Line:
    """`apart` is the range of the difference of the two values that are compared, or chosen from."""
    low, high, other_low, other_high = forms[x, LOW], forms[x, HIGH], forms[y, LOW], forms[y, HIGH]
    if code == op.WHERE:
        return affine.choice(forms, x, y, z, apart[0], apart[1])
    if code == op.MEET:
        return Line(1.0, 0.0, 0.0, 0.0, 0.0, max(low, other_low), min(high, forms[z, HIGH]))
    if undefined(low, high) or undefined(other_low, other_high):
        return flat(0.0, 1.0) if op.LESS <= code <= op.EQUAL or code == op.IS_NAN else _UNDEFINED
    if code <= op.SUBTRACT:
        sign = 1.0
        if code == op.SUBTRACT:
            sign, other_low, other_high = -1.0, -other_high, -other_low
        least, most = intervals.add(low, high, other_low, other_high)
        return Line(1.0, sign, 0.0, 0.0, 0.0, least, most)
    if code == op.MULTIPLY:
        return affine.product(low, high, other_low, other_high)
    if code == op.DIVIDE:
        least, most = intervals.divide(low, high, other_low)
        return Line(1 / other_low, 0.0, 0.0, 0.0, 0.0, least, most)
    if code <= op.MINIMUM:
        return affine.extreme(forms, x, y, 1.0 if code == op.MAXIMUM else -1.0, apart[0], apart[1])
    if code <= op.EQUAL:
        return affine.guard(code, -apart[1], -apart[0], jump)
    if code <= op.ARCTAN:
        return affine.curve(code, low, high, forms[x, RADIUS] > 0)
    if code == op.ABSOLUTE:
        return affine.absolute(low, high)
    if code in (op.FLOOR, op.RINT, op.WHOLE):
        return affine.rounded(code, low, high)
    if code == op.LOOK_UP:
        return affine.look_up(tables[int(other_low) :], low, high)
    if code == op.NOISE:
        return flat(-max(-low, high), max(-low, high))
    if code == op.IS_NAN:
        return flat(0.0, 0.0)
    return flat(high if code == op.UPPER else low, low if code == op.LOWER else high)


@inlined
def _blame_operands(
    shares: Floats, instruction: Integers, forms: Floats, multiples: Floats, blame: Floats, used: int
) -> None:
    """What two values that are compared have in common is not to blame."""
    kind, _, x, y, z = fields(instruction)
    shares[:] = 0.0
    if op.MAXIMUM <= kind <= op.WHERE:
        first, second = (
            (row_of(forms, y), row_of(forms, z)) if kind == op.WHERE else (row_of(forms, x), row_of(forms, y))
        )
        apart = combine(multiples[1], 1.0, multiples[first], -1.0, multiples[second])
        reduction.add_blame(shares, blame, multiples[1], 0, used, 1 / (apart + TINY))
    for operand in (x, y):
        if forms[operand, RADIUS] > 0 and (
            not op.MAXIMUM <= kind <= op.WHERE or (kind == op.WHERE and operand == x)
        ):
            reduction.add_blame(shares, blame, multiples[operand], 0, used, 1 / forms[operand, RADIUS])
    reduction.normalise(shares)


@inlined
def _name_error(error: float, forms: Floats, multiples: Floats, used: int, result: int) -> None:
    """Move so much of a result's error to a new symbol."""
    if forms[result, RADIUS] == 0:
        multiples[result, :] = 0.0
    multiples[result, used] = error
    forms[result, RADIUS] = (forms[result, RADIUS] + error) * SUMMING
    forms[result, ERROR] = intervals.up(forms[result, ERROR] - error)


@inlined
def _hand_on_tightness(kind: int, forms: Floats, result: int, x: int, y: int) -> None:
    forms[result, TIGHT] = (kind <= op.MINIMUM and hulls.are_tight(forms, x, y)) or (
        kind == op.MEET and forms[x, TIGHT] > 0
    )


@inlined
def work_out(
    instruction: Integers, pool: Pool, blame: Floats, tables: Floats, floor: float, at: Integers
) -> None:
    kind, result, x, y, z = fields(instruction)
    forms, multiples, matters = pool.forms, pool.multiples, instruction[5] & MATTERS
    apart, jump, hulled = (0.0, 0.0), 0.0, False
    has_symbols = forms[x, RADIUS] + forms[y, RADIUS] > 0 and not op.HULL <= kind <= op.UPPER
    if not (has_symbols or op.LESS <= kind <= op.WHERE):
        # Most operations are on mere intervals. Here the compiler leaves out all of the line but its range.
        line = _line(kind, forms, tables, x, y, z, apart, jump)
        affine.settle(forms, result, line.low, line.high)
        if at[MEMORY]:
            _hand_on_tightness(kind, forms, result, x, y)
        return
    # The commonest of the rest have no error to name.
    if kind <= op.SUBTRACT and affine.apply(
        _line(kind, forms, tables, x, y, z, apart, jump), forms, multiples, result, x, y, z
    ):
        if at[MEMORY]:
            _hand_on_tightness(kind, forms, result, x, y)
        return
    if op.MAXIMUM <= kind <= op.EQUAL:
        apart = affine.difference(forms, multiples, x, y)
        if apart[0] < 0 < apart[1] and kind >= op.LESS:
            jump = affine.last_jump(forms, multiples, x, y, at[_RECENT])
    elif kind == op.WHERE and forms[x, LOW] <= 0 and forms[x, HIGH] >= 1:
        apart = affine.difference(forms, multiples, y, z)
    if at[MEMORY]:
        weighed = instruction[5] & WEIGHED and op.LESS <= kind <= op.AT_MOST
        hulled = (matters or weighed) and hulls.may_gain(kind, forms, x, y, apart, floor)
        if hulled:
            apart, made = hulls.narrow(kind, pool, at[USED], at[_USED_BEFORE], x, y, apart)
            at[_MADE] += made
            at[_SWITCHED] |= kind == op.WHERE
        _hand_on_tightness(kind, forms, result, x, y)
        forms[result, OPEN] = hulled and apart[0] < 0 < apart[1]
    line = _line(kind, forms, tables, x, y, z, apart, jump)
    if kind != op.LESS and kind != op.AT_MOST and line.error > 0.48 * (line.high - line.low):
        line = flat(line.low, line.high)
    error = line.error
    if not affine.apply(line, forms, multiples, result, x, y, z):
        varies = kind < op.HULL and (forms[x, RADIUS] > 0 or forms[y, RADIUS] > 0)
        error = forms[result, ERROR] if varies else 0.0
    worth = max(floor, _WORTH_A_SYMBOL * forms[result, RADIUS])
    if worth < error < 1e100 and matters and at[USED] < multiples.shape[1]:
        _blame_operands(blame[at[USED]], instruction, forms, multiples, blame, at[USED])
        _name_error(error, forms, multiples, at[USED], result)
        at[USED] += 1
        if hulled:
            at[_MADE] += hulls.enclose(kind, pool, result, x, y, z, apart)


@affine.called
def begin_sample(pool: Pool, blame: Floats, live: Integers, work: Floats, floor: float, at: Integers) -> None:
    """`live` begins with the facts' registers."""
    forms, multiples, state, careful = pool.forms, pool.multiples, live[LANES:], at[MEMORY] > 0
    parameters, used, fresh = blame.shape[1], at[USED], at[USED] - at[_USED_BEFORE]
    spare = multiples.shape[1] - parameters
    wanted = min(max(fresh, 2) + (6 if careful else 3), spare // 2)
    if careful:
        facts.keep_newest(pool, max(at[_MADE], at[MEMORY]))
    if used + wanted > multiples.shape[1]:
        if careful:
            used = fold(pool, blame, live, work, used, min(_KEPT, LANES - wanted))
        else:
            keep = parameters + min(spare // 2, max(spare - 2 * wanted, spare // 3))
            used = reduction.reduce_order(forms, multiples, blame, state, work, used, keep)
    at[SAMPLE], at[_RECENT], at[_MADE] = at[SAMPLE] + 1, max(used - fresh, parameters), 0
    used = reduction.name_errors(forms, multiples, blame, state, used, floor, _WORTH_A_NAME[int(careful)])
    if at[_SWITCHED]:
        used, at[_MADE] = hulls.bound_state(pool, blame, state, used, floor)
    at[USED], at[_USED_BEFORE], at[_SWITCHED] = used, used, 0
