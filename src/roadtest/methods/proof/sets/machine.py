"""The kernel that runs a tape on cells."""

import math

from roadtest.core.arrays import Floats, Integers
from roadtest.core.compiled import inlined, kernel
from roadtest.methods.proof.sets import codes as op
from roadtest.methods.proof.sets import facts, hulls, operations, reduction
from roadtest.methods.proof.sets.facts import Pool
from roadtest.methods.proof.sets.forms import (
    CENTRE,
    ERROR,
    HIGH,
    LOW,
    RADIUS,
    SUMMING,
    called,
    row_of,
    settle,
)
from roadtest.methods.proof.sets.hulls import OPEN, TIGHT
from roadtest.methods.proof.sets.operations import CERTAIN, NEXT, SAMPLE, SWITCHES, USED

STATUS, DOUBT, DOUBT_AT, SURE, POSSIBLE, COMPLETE, CUT_INTO, REPORT = range(8)
"""Of a cell: the label that it could not meet (or -1) and at which sample; how many samples all of its tests
have, and how many any has; whether the enclosure holds up to there; and in how many parts it was followed."""
PERSISTS, UNTIL, MEMORY, CUTS_FROM, PARTS, ORDERS = range(6)
"""A cell's orders, as `tape.Care` has them. With a memory for facts the run is careful."""
SLOPES, NOISE = range(2)
"""Hints for splitting: how what was in doubt depends on each parameter, and owes its looseness to each."""
KNOWN, MIDDLE, REST, LEAST, MOST, MULTIPLES = range(6)
"""A form that is told: 1 if it was reached; its centre; a bound on all that is not a multiple of a
parameter; its interval; those multiples; and then how much of the rest is owed to each parameter."""


@inlined
def _add_hints(hints: Floats, forms: Floats, multiples: Floats, blame: Floats, used: int, x: int) -> None:
    if forms[x, RADIUS] > 0:
        weight = 1 / (forms[x, RADIUS] + forms[x, ERROR])
        for parameter in range(blame.shape[1]):
            hints[SLOPES, parameter] += multiples[x, parameter] * weight
        reduction.add_blame(hints[NOISE], blame, multiples[x], blame.shape[1], used, weight)


@inlined
def _tell(told: Floats, forms: Floats, multiples: Floats, blame: Floats, used: int, x: int) -> None:
    parameters, row = blame.shape[1], multiples[row_of(forms, x)]
    told[KNOWN], told[MIDDLE] = 1.0, forms[x, CENTRE]
    told[LEAST], told[MOST] = forms[x, LOW], forms[x, HIGH]
    told[REST] = (reduction.noise(row, parameters, used) + forms[x, ERROR]) * SUMMING
    for parameter in range(parameters):
        told[MULTIPLES + parameter] = row[parameter]
    reduction.add_blame(told[MULTIPLES + parameters :], blame, row, parameters, used, 1.0)


@inlined
def _swap(stored: Floats, place: int, part: Floats, rows: int, restore: bool) -> int:
    for row in range(rows):
        own, kept = part[row], stored[place + row * part.shape[1] :]
        for column in range(len(own) if restore else 0):
            own[column] = kept[column]
        for column in range(0 if restore else len(own)):
            kept[column] = own[column]
    return int(place + rows * part.shape[1])


@called
def _swap_run(stored: Floats, pool: Pool, blame: Floats, at: Integers, restore: bool) -> None:
    """Copy all that a run knows to a flat array, or back from it."""
    place = 0
    for part in (pool.forms[: len(pool.multiples)], pool.multiples, blame):
        place = _swap(stored, place, part, len(part), restore)
    place = _swap(stored, place, pool.table, len(pool.table), restore)
    for field in range(len(at)):
        if restore:
            at[field] = stored[place + field]
        stored[place + field] = at[field]


@inlined
def _take_input(pool: Pool, result: int, parameter: int, low: float, high: float) -> None:
    forms, multiples = pool.forms, pool.multiples
    settle(forms, result, low, high)
    forms[result, TIGHT] = 0.0
    if 0 < forms[result, ERROR] < 1e150:
        multiples[result, :] = 0.0
        multiples[result, parameter] = forms[result, RADIUS] = forms[result, ERROR]
        forms[result, ERROR] = 0.0


@inlined
def _end_part(report: Integers, at: Integers) -> None:
    sure = at[CERTAIN] if at[CERTAIN] >= 0 else max(at[SAMPLE] + report[COMPLETE], 0)
    report[SURE], report[POSSIBLE] = min(report[SURE], sure), max(report[POSSIBLE], at[SAMPLE] + 1)


@kernel
def run_cells(
    code: Integers,
    live: Integers,
    tables: Floats,
    floor: float,
    low: Floats,
    high: Floats,
    orders: Integers,
    pool: Pool,
    blame: Floats,
    work: Floats,
    at: Integers,
    stack: Floats,
    reports: Integers,
    hints: Floats,
    shown: Floats,
    told: Floats,
) -> None:
    """A cell is given up at the first claim that is in doubt, unless its orders say that it persists.

    `low` and `high` have the shape (cell, parameter), and `shown` (cell, output, low or high). An error below
    `floor` is not worth a symbol. `stack` keeps the parts of a cut set that wait their turn.
    """
    forms, multiples = pool.forms, pool.multiples
    for cell in range(len(low)):
        report, order, waiting, parts, furthest = reports[cell], orders[cell], 0, 1, 0
        report[STATUS], report[DOUBT], report[SURE], report[COMPLETE] = op.PROVED, -1, len(code), 1
        operations.begin(pool, at, blame.shape[1], order[MEMORY])
        while waiting or at[NEXT] < len(code):
            if at[NEXT] >= len(code):
                _end_part(report, at)
                waiting -= 1
                _swap_run(stack[waiting], pool, blame, at, True)
                hulls.cut(pool, operations.fields(code[at[NEXT] - 1])[1], 0.0)
                continue
            instruction = code[at[NEXT]]
            kind, result, x, y, z = operations.fields(instruction)
            at[NEXT] += 1
            if kind < op.INPUT:
                operations.work_out(instruction, pool, blame, tables, floor, at)
                if not forms[result, LOW] <= forms[result, HIGH]:
                    if parts > 1:
                        at[NEXT] = len(code)
                        continue
                    report[STATUS], report[COMPLETE] = op.INFEASIBLE if at[SAMPLE] < 0 else op.UNKNOWN, 0
                    break
                if (
                    parts < order[PARTS]
                    and instruction[5] & SWITCHES
                    and forms[result, OPEN]
                    and at[SAMPLE] >= order[CUTS_FROM]
                    and waiting < len(stack)
                ):
                    _swap_run(stack[waiting], pool, blame, at, False)
                    waiting, parts = waiting + 1, parts + 1
                    hulls.cut(pool, result, 1.0)
                continue
            if kind == op.INPUT:
                _take_input(pool, result, x, low[cell, x], high[cell, x])
                continue
            if kind == op.STEP and 0 < order[UNTIL] <= at[SAMPLE] + 1:
                report[STATUS], report[COMPLETE] = op.UNKNOWN, 0
                break
            if kind == op.STEP:
                operations.begin_sample(pool, blame, live[x:y], work, floor, at)
                continue
            if kind == op.TELLS:
                if report[DOUBT] < 0 and order[PARTS] <= 1:
                    _tell(told[cell, y], forms, multiples, blame, at[USED], x)
                continue
            if (
                order[MEMORY]
                and kind != op.FAILS
                and kind != op.WEIGHS
                and forms[x, LOW] <= 0 < forms[x, HIGH]
            ):
                facts.tighten(pool, at[USED], x, 0.0)
            if kind == op.GOES_ON:
                if at[CERTAIN] < 0 and not forms[x, LOW] > 0:
                    at[CERTAIN] = at[SAMPLE]
                if forms[x, HIGH] <= 0:
                    at[SAMPLE], at[NEXT] = at[SAMPLE] - 1, len(code)
            elif kind == op.FAILS:
                if at[CERTAIN] < 0 and parts == 1 and forms[x, LOW] > 0:
                    report[STATUS], report[COMPLETE] = op.VIOLATED, 0
                    break
            elif kind >= op.SHOWS:
                own, again = shown[cell, y], at[NEXT] <= furthest
                own[0] = min(own[0], forms[x, LOW]) if again else forms[x, LOW]
                own[1] = max(own[1], forms[x, HIGH]) if again else forms[x, HIGH]
                furthest = max(furthest, at[NEXT])
                if kind == op.WEIGHS and report[DOUBT] < 0 and forms[x, LOW] < 0 < forms[x, HIGH]:
                    _add_hints(hints[cell], forms, multiples, blame, at[USED], x)
            elif not forms[x, LOW] > 0:
                if report[DOUBT] < 0:
                    report[STATUS], report[DOUBT], report[DOUBT_AT] = op.UNKNOWN, y, at[SAMPLE]
                    hints[cell, :, :] = 0.0
                    _add_hints(hints[cell], forms, multiples, blame, at[USED], x)
                    _add_hints(hints[cell], forms, multiples, blame, at[USED], z)
                if kind == op.NEEDS or not order[PERSISTS]:
                    report[COMPLETE] = 0
                    break
        _end_part(report, at)
        report[CUT_INTO] = parts
        if parts > 1 and not report[COMPLETE]:
            report[SURE], shown[cell, :, 0], shown[cell, :, 1] = 0, -math.inf, math.inf


run_cells.targetoptions["nogil"] = True  # type: ignore[attr-defined]
