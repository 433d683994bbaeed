"""Planning a phase so that its `until` first holds at its end."""

import math
from collections.abc import Iterator
from functools import reduce
from itertools import islice, product

from roadtest.logic.crossings import moves_smoothly
from roadtest.logic.evaluation import COMPARISONS, CONNECTIVES
from roadtest.logic.expression import (
    FALSE,
    TRUE,
    Constant,
    Earlier,
    Expression,
    Operation,
    all_of,
    apply,
    substitute,
)
from roadtest.scenario.generation.planned import Plan
from roadtest.scenario.generation.system import Condition, System, negate
from roadtest.scenario.model import Until
from roadtest.scenario.timeline import Interval

_PAST = 1e-3
"""How far past its limit the plan takes a quantity, so that rounding cannot keep it short."""
_SHARES = (0.25, 0.5, 0.75, 0.95)
_MOST_PIECES = 16


def plan_ending(
    system: System, plan: Plan, interval: Interval, until: Until, dt: float, loosely: bool
) -> None:
    """Planned `loosely`, the condition may hold from the start, or from any time before the end.

    The director ends the phase when the condition holds, whatever was planned.
    """
    # A condition that is false until the end and true there rises there.
    condition = substitute(until.condition, lambda leaf: FALSE if isinstance(leaf, Earlier) else leaf)
    start, end, why = plan.instant(interval.start), plan.just_before(interval.end), until.origin
    if until.required:
        system.conditions.append(Condition(plan.value(condition, end), why, moves_smoothly(condition)))
    if until.moment:
        return
    at_start = plan.value(condition, start)
    if loosely:
        at_once = apply("==", plan.timing.duration(interval.start, interval.end), dt)
        system.require_or_split(
            apply("or", negate(at_start), at_once if condition == until.condition else FALSE), why
        )
        return
    system.conditions.append(Condition(apply("not", at_start), why, only_tested=True))
    if moves_smoothly(condition):
        for share in _SHARES:
            early = plan.value(condition, plan.between(interval.start, interval.end, share))
            system.conditions.append(Condition(apply("not", early), why, only_tested=True))
        if until.required:
            edges = [
                all_of(guard, _equation(left, right, past))
                for (*sides, past) in _limits(condition, 1.0)
                for guard, (left, right) in _pieces([plan.value(side, end) for side in sides])
            ]
            system.require_or_split(reduce(lambda *pair: apply("or", *pair), edges, FALSE + 0.0), why)


def _limits(condition: Expression, sign: float) -> Iterator[tuple[Expression, Expression, float]]:
    """For each comparison, its sides, and their difference just after it has turned the right way."""
    if isinstance(condition, Operation) and condition.operator in CONNECTIVES:
        for part in condition.operands:
            yield from _limits(part, -sign if condition.operator == "not" else sign)
    elif isinstance(condition, Operation) and condition.operator in COMPARISONS and moves_smoothly(condition):
        yield condition.operands[0], condition.operands[1], -sign * _PAST * (condition.operator != "==")


def _equation(left: Expression, right: Expression, difference: float) -> Expression:
    for own, other, sign in ((left, right, 1), (right, left, -1)):
        target = other + sign * difference
        match own:
            case Constant(value) if not math.isfinite(value):
                return FALSE
            case Operation("sqrt", (square,)):
                return apply("==", square, target * target)
            case Operation("/", (numerator, divisor)):
                return apply("==", numerator, target * divisor)
    return apply("==", left, right + difference)


def _pieces(expressions: list[Expression]) -> Iterator[tuple[Expression, list[Expression]]]:
    """The cases in which the expressions are smooth, so that an equation in them can be solved."""
    for cases in islice(product(*map(_cases, expressions)), _MOST_PIECES):
        yield all_of(*(guard for guard, _ in cases)), [value for _, value in cases]


def _cases(expression: Expression) -> list[tuple[Expression, Expression]]:
    match expression:
        case Operation("if", (test, then, otherwise)):
            # Of a test with several parts, the opposite would only multiply the cases.
            other = negate(test) if getattr(test, "operator", "") in ("<", "<=") else TRUE
            branches = ((test, then), (other, otherwise))
            return [(all_of(guard, own), value) for guard, part in branches for own, value in _cases(part)]
        case Operation("abs", (inner,)):
            return _cases(apply("if", apply("<", inner, 0.0), -inner, inner))
        case Operation(("min" | "max") as pick, (left, right)):
            return _cases(apply("if", apply("<", left, right), *(left, right)[:: 1 if pick == "min" else -1]))
        case Operation(("+" | "-" | "*" | "/" | "sqrt") as operator, operands):
            return [(guard, apply(operator, *values)) for guard, values in _pieces(list(operands))]
    return [(TRUE, expression)]
