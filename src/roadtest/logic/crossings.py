"""Equalities between quantities that move: a trace passes a value between two of its samples."""

from roadtest.logic.expression import Earlier, Expression, Measure, Operation, Since, State, apply, leaves

_AS_GOOD_AS_EQUAL = 0.005


def moves_smoothly(expression: Expression) -> bool:
    return any(
        isinstance(leaf, Measure | Since) or (isinstance(leaf, State) and leaf.quantity != "lane")
        for leaf in leaves(expression)
    )


def on_samples(condition: Expression, near: float = _AS_GOOD_AS_EQUAL) -> Expression:
    """The condition, with each such equality true at the first sample at or past its value."""
    match condition:
        case Operation("==", (left, right)) if moves_smoothly(condition):
            miss = left - right
            close = apply("<=", apply("abs", miss), near)
            return apply("or", close, apply("<", miss * Earlier(miss), 0.0))
        case Operation(("and" | "or" | "not") as operator, parts):
            return apply(operator, *(on_samples(part, near) for part in parts))
        case Earlier(inner, seconds):
            return Earlier(on_samples(inner, near), seconds)
    return condition
