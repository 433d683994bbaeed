"""What a careful run adds to an operation: its operands' ranges given the facts, and facts about its result.

A line encloses an operation in a parallelogram. These facts cut that down to the operation's convex hull.
The ranges become facts too, and stand in for those of earlier steps, which are forgotten.
"""

import math

from roadtest.core.arrays import Floats, Integers
from roadtest.core.compiled import inlined
from roadtest.methods.proof.sets import codes as op
from roadtest.methods.proof.sets import facts, reduction
from roadtest.methods.proof.sets.facts import ASKED, STATE, Pool
from roadtest.methods.proof.sets.forms import (
    CENTRE,
    ERROR,
    HIGH,
    LOW,
    RADIUS,
    SUMMING,
    Line,
    apply,
    called,
    settle,
    size_of,
)
from roadtest.methods.proof.sets.intervals import TINY, Range, add, up
from roadtest.methods.proof.sets.lanes import LANES
from roadtest.methods.proof.sets.vectors import distance

TIGHT, OPEN, _BLUR = 5, 6, 7
"""More of a form's numbers: whether its interval is as narrow as the facts allow; whether it is a guard that
was narrowed, and may go either way; and for STATE, how far from it the guard's difference may be."""
_BENT, _BLURRED, _LARGEST = 0.02, 0.2, 1e15


@inlined
def may_gain(kind: int, forms: Floats, x: int, y: int, apart: Range, floor: float) -> bool:
    first, second = forms[x, RADIUS], forms[y, RADIUS]
    if kind <= op.SUBTRACT or kind == op.DIVIDE:
        return False
    if kind == op.MULTIPLY:
        return bool(first * second > _BENT * (first * size_of(forms, y) + second * size_of(forms, x)) + floor)
    if kind <= op.AT_MOST:
        least = floor if kind <= op.MINIMUM else 0.0
        return bool(min(-apart[0], apart[1]) > least and size_of(forms, x) + size_of(forms, y) < _LARGEST)
    if kind == op.WHERE:
        return bool(10 * floor < max(-apart[0], apart[1]) < _LARGEST and first > 0)
    if op.SQUARE <= kind <= op.ARCTAN:
        return bool(first > _BENT * min(abs(forms[x, CENTRE]), 10.0) + floor)
    return bool(kind in (op.ABSOLUTE, op.LOWER) and first > 0 and forms[x, LOW] < 0 < forms[x, HIGH])


@inlined
def are_tight(forms: Floats, x: int, y: int) -> bool:
    """Whether one is tight, and the other next to constant."""
    first, second = forms[x, HIGH] - forms[x, LOW], forms[y, HIGH] - forms[y, LOW]
    return bool(
        forms[x if first > second else y, TIGHT] > 0 and min(first, second) < 0.002 * max(first, second)
    )


@called
def _ask(pool: Pool, line: Line, x: int, y: int, z: int) -> None:
    apply(line, pool.forms, pool.multiples, ASKED, x, y, z)


@inlined
def _state(pool: Pool, x: int, b: float, y: int, c: float, z: int, low: float, high: float) -> int:
    """That x + b y + c z lies in this range. Says whether that is a new fact."""
    _ask(pool, Line(1.0, b, c, 0.0, 0.0, low, high), x, y, z)
    return facts.remember(pool, ASKED, False) >= 0


@inlined
def _linear_part(pool: Pool, fresh: int) -> None:
    """Put in STATE the part of ASKED that is linear in the state with which the step began.

    Were the errors of this step part of the range that is handed on, they would pile up.
    """
    forms, multiples = pool.forms, pool.multiples
    for symbol in range(LANES):
        multiples[STATE, symbol] = multiples[ASKED, symbol] if symbol < fresh else 0.0
    radius, centre = distance(multiples[STATE], multiples[0]) * SUMMING, forms[ASKED, CENTRE]
    forms[STATE, CENTRE], forms[STATE, RADIUS], forms[STATE, ERROR] = centre, radius, 0.0
    forms[STATE, LOW], forms[STATE, HIGH] = add(centre, centre, -radius, radius)
    forms[STATE, _BLUR] = (distance(multiples[ASKED], multiples[STATE]) + forms[ASKED, ERROR]) * SUMMING


@called
def narrow(kind: int, pool: Pool, used: int, fresh: int, x: int, y: int, apart: Range) -> tuple[Range, int]:
    """Before an operation. Gives the range of x - y, if it compares them, and how many facts are new."""
    forms, made = pool.forms, 0
    if kind == op.WHERE or (op.MAXIMUM <= kind <= op.MINIMUM and are_tight(forms, x, y)):
        return apart, 0
    if not op.MAXIMUM <= kind <= op.AT_MOST:
        for place in range(2 if kind == op.MULTIPLY else 1):
            operand = y if place else x
            if not forms[operand, TIGHT]:
                facts.tighten(pool, used, operand, 0.0 if kind > op.ARCTAN else -math.inf)
                made += facts.remember(pool, operand, False) >= 0
                forms[operand, TIGHT] = kind <= op.ARCTAN
        return apart, made
    _ask(pool, Line(1.0, -1.0, 0.0, 0.0, 0.0, apart[0], apart[1]), x, y, y)
    forms[STATE, RADIUS] = 0.0
    if kind >= op.LESS and forms[ASKED, RADIUS] > 0:
        _linear_part(pool, fresh)
        blur = forms[STATE, _BLUR]
        facts.tighten(pool, used, STATE, -blur)
        made += facts.remember(pool, STATE, False) >= 0
        low, high = add(forms[STATE, LOW], forms[STATE, HIGH], -blur, blur)
        forms[ASKED, LOW], forms[ASKED, HIGH] = max(low, forms[ASKED, LOW]), min(high, forms[ASKED, HIGH])
        if blur < _BLURRED * (high - low) or not low < 0 < high:
            return (forms[ASKED, LOW], forms[ASKED, HIGH]), made
        forms[STATE, RADIUS] = 0.0
    facts.tighten(pool, used, ASKED, 0.0)
    if kind >= op.LESS:
        facts.copy(pool, ASKED, STATE)
        forms[STATE, _BLUR] = 0.0
    return (forms[ASKED, LOW], forms[ASKED, HIGH]), made


@called
def enclose(kind: int, pool: Pool, result: int, x: int, y: int, z: int, apart: Range) -> int:
    """After an operation whose error got a symbol. Says how many facts are new."""
    forms, inf, (low, high), made = pool.forms, math.inf, apart, 0
    if kind == op.WHERE:
        made += _state(pool, result, -1.0, z, -low, x, 0.0, inf)
        made += _state(pool, result, -1.0, z, -high, x, -inf, 0.0)
        made += _state(pool, result, -1.0, y, -low, x, -inf, -low)
        made += _state(pool, result, -1.0, y, -high, x, -high, inf)
    elif op.LESS <= kind <= op.AT_MOST:
        made += facts.remember(pool, result, False) >= 0
        if forms[STATE, RADIUS] > 0:
            # Where the guard holds, STATE is at most the blur; elsewhere it is at least minus that.
            blur, low, high = forms[STATE, _BLUR], forms[STATE, LOW], forms[STATE, HIGH]
            made += _state(pool, STATE, up(-low - blur), result, 0.0, result, -blur, inf)
            made += _state(pool, STATE, -up(blur - high), result, 0.0, result, -inf, high)
    elif kind == op.ABSOLUTE:
        made += _state(pool, result, -1.0, x, 0.0, x, 0.0, inf) + _state(
            pool, result, 1.0, x, 0.0, x, 0.0, inf
        )
    elif op.MAXIMUM <= kind <= op.MINIMUM:
        low, high = (0.0, inf) if kind == op.MAXIMUM else (-inf, 0.0)
        made += _state(pool, result, -1.0, x, 0.0, x, low, high) + _state(
            pool, result, -1.0, y, 0.0, y, low, high
        )
    return made


@called
def cut(pool: Pool, guard: int, truth: float) -> None:
    """Keep the side on which the guard that was narrowed last has this value."""
    forms = pool.forms
    if truth:
        forms[STATE, HIGH] = min(forms[STATE, HIGH], forms[STATE, _BLUR])
    else:
        forms[STATE, LOW] = max(forms[STATE, LOW], -forms[STATE, _BLUR])
    if forms[STATE, RADIUS] > 0:
        facts.pin(pool, facts.remember(pool, STATE, True))
    settle(forms, guard, truth, truth)


@inlined
def _begin_afresh(pool: Pool, blame: Floats, register: int, symbol: int) -> None:
    """Give a register a form that spans just its interval. That both forms are of one number is a fact."""
    forms, multiples = pool.forms, pool.multiples
    blame[symbol, :] = 0.0
    reduction.add_blame(blame[symbol], blame, multiples[register], 0, symbol, 1.0)
    reduction.normalise(blame[symbol])
    facts.copy(pool, register, STATE)
    settle(forms, register, forms[register, LOW], forms[register, HIGH])
    multiples[register, :] = 0.0
    multiples[register, symbol] = forms[register, RADIUS] = forms[register, ERROR]
    forms[register, ERROR] = 0.0
    _state(pool, register, -1.0, STATE, 0.0, STATE, -TINY, TINY)


@called
def bound_state(pool: Pool, blame: Floats, live: Integers, used: int, floor: float) -> tuple[int, int]:
    """Keep the ranges of the registers that owe most to errors. Gives `used`, and how many facts are new."""
    forms, made = pool.forms, 0
    for register in live:
        radius = forms[register, RADIUS]
        if (
            radius > 100 * floor
            and reduction.noise(pool.multiples[register], blame.shape[1], used) > 0.4 * radius
        ):
            facts.tighten(pool, used, register, -math.inf)
            forms[register, TIGHT], made = 1.0, made + 1
            if used < LANES and 0 < forms[register, HIGH] - forms[register, LOW] < radius:
                _begin_afresh(pool, blame, register, used)
                used += 1
            else:
                facts.remember(pool, register, False)
    return used, made
