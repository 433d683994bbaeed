"""Temporal-logic formulas. Each part keeps the text that it was written as, for reports."""

import math
from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeAlias

from roadtest.logic.expression import Expression, Operation, apply


class Window(NamedTuple):
    """Seconds from now, both ends included."""

    low: float = 0.0
    high: float = math.inf


@dataclass(frozen=True, slots=True)
class Signal(Expression):
    """A series of samples that the user supplies."""

    name: str


@dataclass(frozen=True, slots=True, eq=False)
class Predicate:
    text: str
    condition: Expression
    margin: Expression


@dataclass(frozen=True, slots=True, eq=False)
class Negation:
    text: str
    operand: "Formula"


@dataclass(frozen=True, slots=True, eq=False)
class Connective:
    text: str
    operator: Literal["and", "or", "=>"]
    left: "Formula"
    right: "Formula"


@dataclass(frozen=True, slots=True, eq=False)
class Quantifier:
    """`always` and `historically` ask for every sample of a window; `eventually` and `once` for one."""

    text: str
    every: bool
    past: bool
    window: Window
    operand: "Formula"


@dataclass(frozen=True, slots=True, eq=False)
class Until:
    """Toward the past it is `since`."""

    text: str
    past: bool
    window: Window
    hold: "Formula"
    goal: "Formula"


Formula: TypeAlias = Predicate | Negation | Connective | Quantifier | Until


def margin_of(condition: Expression) -> Expression:
    """By how much a condition holds, or by how much it fails if negative."""
    match condition:
        case Operation("<" | "<=", (left, right)):
            return right - left
        case Operation("==", (left, right)):
            return -apply("abs", left - right)
        case Operation("not", (inner,)):
            return -margin_of(inner)
        case Operation(("and" | "or") as operator, parts):
            return apply("min" if operator == "and" else "max", *map(margin_of, parts))
        case Operation("if", (test, then, otherwise)):
            return apply("if", test, margin_of(then), margin_of(otherwise))
    return apply("if", condition, math.inf, -math.inf)
