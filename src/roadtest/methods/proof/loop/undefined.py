"""Where a requirement's condition may be NaN. A test is then an error, whatever the rest of the formula says.

On sets, a comparison with NaN is merely uncertain, and a formula may be certain without it.
"""

import math
from collections.abc import Sequence
from functools import partial, reduce

import numpy as np

from roadtest.core.arrays import Real
from roadtest.logic.expression import Constant, Earlier, Expression, Measure, Operation, Since, State, apply
from roadtest.logic.formula import Gauge
from roadtest.methods.proof.loop.reading import Reading
from roadtest.methods.proof.loop.reals import is_zero
from roadtest.methods.proof.loop.rows import worked_out
from roadtest.methods.proof.sets import values
from roadtest.scenario.generation.system import conjuncts

MAY_BE_NAN = "may be NaN, which is an error"


def undefined(expression: Expression, reading: Reading) -> Real:
    """A truth value, which is 0 only where the expression is a number or infinite."""
    known, value = dict[int, Real](), partial(worked_out, read=reading, known={})

    def visit(part: Expression) -> Real:
        if id(part) not in known:
            known[id(part)] = work_out(part)
        return known[id(part)]

    def work_out(part: Expression) -> Real:
        match part:
            case State() | Measure() | Since():
                return 0.0
            case Gauge(name, _, arguments) if name != "signal":
                return _any([1.0 - np.isfinite(value(own)) for own in arguments])
            case Earlier(inner):
                return undefined(inner, reading.earlier(part))
            case Operation("if", (test, then, otherwise)):
                sides = visit(_unguarded_part(then, test)), visit(otherwise)
                return _any([visit(test), values.where(values.truth(value(test)), *sides)])
            case Operation("/", operands):
                # The quotient's own range would be unbounded wherever the divisor may be 0.
                sizes = [abs(values.hull(value(own))) for own in operands]
                zeros, infinite = values.maximum(*sizes) <= 0, 1.0 - (values.minimum(*sizes) < math.inf)
                return _any([*map(visit, operands), zeros, infinite])
            case Operation(operator, operands) if not _may_make_nan(operator, operands):
                return _any(list(map(visit, operands)))
        operands = part.operands if isinstance(part, Operation) else ()
        return _any([*map(visit, operands), values.is_nan(values.hull(value(part)))])

    return visit(expression)


def _unguarded_part(side: Expression, test: Expression) -> Expression:
    """As in `headway`, a finite divisor that the test keeps above 0 makes no NaN."""
    match side:
        case Operation("/", (size, State() as divisor)) if apply(">", divisor, 0) in conjuncts(test):
            return size
    return side


def _may_make_nan(operator: str, operands: Sequence[Expression]) -> bool:
    finite = [own.value for own in operands if isinstance(own, Constant) and math.isfinite(own.value)]
    if operator in ("+", "-"):
        return not finite and State not in map(type, operands)
    if operator == "*":
        return not any(finite)
    return operator not in ("abs", "min", "max", "trunc", "<", "<=", "==", "not", "and", "or", "pick")


def _any(truths: Sequence[Real]) -> Real:
    return reduce(values.maximum, [own for own in truths if not is_zero(own)] or [0.0])
