"""Reaching a rectangle, where the tests of a cell are in it at different times.

Then there is no sample at which all of them are inside. But one that was short of the far side, and is now
past the near side, has been inside on the way, if it kept between the other two sides and took short steps.
"""

from dataclasses import replace
from functools import reduce
from typing import Literal

from roadtest.logic.expression import Constant, Expression, Operation, State, apply
from roadtest.logic.formula import (
    Connective,
    Formula,
    Gauge,
    Negation,
    Predicate,
    Quantifier,
    Until,
    Window,
    margin_of,
)
from roadtest.methods.proof.loop.measures import rectangle_of

_RIM, _LONGER = 1e-3, 1.5
"""Metres inside a side that no rounding undoes; and a step's length, at most, over its speed times `dt`."""


def with_passages(formula: Formula, dt: float) -> Formula:
    """It has the same truth at the first sample, and that is certain in larger cells."""
    match formula:
        case Negation():
            return replace(formula, operand=with_passages(formula.operand, dt))
        case Connective():
            return replace(
                formula, left=with_passages(formula.left, dt), right=with_passages(formula.right, dt)
            )
        case Quantifier(_, False, False, Window(0, _), Predicate() as goal):
            return replace(formula, operand=_joined("or", goal, *_passages(goal, dt)))
    return formula


def _passages(goal: Predicate, dt: float) -> list[Formula]:
    """Each implies that the goal holds now, or did."""
    match goal.condition:
        case Operation("<=", (Constant(0), Gauge("in_polygon" | "box_in_polygon", (actor,), arguments))):
            numbers = [own.value for own in arguments if isinstance(own, Constant)]
        case _:
            return []
    if len(numbers) != len(arguments):
        return []
    if (box := rectangle_of(list(zip(numbers[::2], numbers[1::2], strict=True)))) is None:
        return []

    def at_most(less: Expression | float, more: Expression | float) -> Predicate:
        condition = apply("<=", less, more)
        return Predicate(goal.text, condition, margin_of(condition))

    axes = [
        (State(actor, "x"), box.x, box.half_length - _RIM),
        (State(actor, "y"), box.y, box.half_width - _RIM),
    ]
    sides = [(at_most(middle - half, own), at_most(own, middle + half)) for own, middle, half in axes]
    found = list[Formula]()
    for along, across, (_, _, half) in zip(sides, sides[::-1], axes, strict=True):
        on_course = _joined("and", *across, at_most(State(actor, "speed"), 2 * half / (_LONGER * dt)))
        for near, far in (along, along[::-1]):
            since = Until(goal.text, True, Window(), on_course, _joined("and", far, on_course))
            found.append(_joined("and", near, since))
    return found


def _joined(operator: Literal["and", "or"], *parts: Formula) -> Formula:
    return reduce(lambda left, right: Connective(left.text, operator, left, right), parts)
