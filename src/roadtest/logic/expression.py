"""Immutable expressions over parameters and actors' states.

Every value is a float in SI units: a Boolean is 0 or 1, a choice is its member's index,
and NaN stands for undefined. Types and units are checked before an expression is built.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import reduce
from importlib import import_module
from operator import is_
from typing import Literal, TypeAlias

import numpy as np

from roadtest.core.arrays import Real

Operand: TypeAlias = "Expression | float"
Quantity = Literal[
    "x",
    "y",
    "heading",
    "speed",
    "acceleration",
    "jerk",
    "s",
    "t",
    "lane",
    "lane_width",
    "offset",
    "lateral_speed",
]
MeasureName = Literal["time_to_collision", "distance", "min_ttc", "min_gap", "min_distance"]


class Expression:
    """Arithmetic on expressions builds expressions; `apply` builds all the others."""

    __slots__ = ()

    def __add__(self, other: Operand) -> "Expression":
        return apply("+", self, other)

    def __sub__(self, other: Operand) -> "Expression":
        return apply("-", self, other)

    def __mul__(self, other: Operand) -> "Expression":
        return apply("*", self, other)

    def __truediv__(self, other: Operand) -> "Expression":
        return apply("/", self, other)

    def __neg__(self) -> "Expression":
        return apply("-", 0.0, self)


@dataclass(frozen=True, slots=True)
class Constant(Expression):
    value: float


@dataclass(frozen=True, slots=True)
class Variable(Expression):
    """A column of the test's row: fixed for the whole test."""

    name: str


@dataclass(frozen=True, slots=True)
class State(Expression):
    """What an actor is doing. `s` and `t` are the box centre along and across the route.

    `lane` counts from 1 at the right, and `offset` is from that lane's centre. Left is positive.
    """

    actor: str
    quantity: Quantity


@dataclass(frozen=True, slots=True)
class Measure(Expression):
    """`time_to_collision` and `distance` are between two actors' boxes, now.

    The `min_*` measures take no actors: they are the ego's, against all others, over the test so far.
    """

    name: MeasureName
    actors: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Moment:
    """The start or end of the phase with this name."""

    phase: str
    edge: Literal["start", "end"]


@dataclass(frozen=True, slots=True)
class During(Expression):
    """True at the sample at which a moment lies."""

    moment: Moment


@dataclass(frozen=True, slots=True)
class Since(Expression):
    """The time from a moment until now."""

    moment: Moment


@dataclass(frozen=True, slots=True)
class Earlier(Expression):
    """The value that an expression had some time ago, one sample at the least. Before 0 s, that at 0 s."""

    expression: Expression
    seconds: float = 0.0


@dataclass(frozen=True, slots=True)
class Occurrence:
    """An event that may come any number of times: each sample of a phase at which a condition holds."""

    condition: Expression
    phase: str


@dataclass(frozen=True, slots=True)
class Sampled(Expression):
    """The value that an expression had when an event last came; `default` before it first does."""

    expression: Expression
    moment: Moment | Occurrence
    default: Expression = Constant(np.nan)


@dataclass(frozen=True, slots=True)
class Operation(Expression):
    operator: str
    operands: tuple[Expression, ...]


def _equal(left: Real, right: Real) -> Real:
    # 0.1 + 0.2 and 0.3 are the same length.
    return (left == right) | (np.abs(left - right) <= 1e-9)


EXTERNAL = "external:"
"""With `module.function` after it, the operator that calls a user's Python function for each value."""


class _Operators(dict[str, Callable[..., Real]]):
    def __missing__(self, operator: str) -> Callable[..., Real]:
        if not operator.startswith(EXTERNAL):
            raise KeyError(operator)
        module, _, name = operator.removeprefix(EXTERNAL).rpartition(".")
        return np.vectorize(getattr(import_module(module), name), otypes=[float])


OPERATORS = _Operators(
    {
        "+": np.add,
        "-": np.subtract,
        "*": np.multiply,
        "/": np.divide,
        "%": np.fmod,
        "abs": np.abs,
        "sqrt": np.sqrt,
        "cos": np.cos,
        "sin": np.sin,
        "trunc": np.trunc,
        "min": np.minimum,
        "max": np.maximum,
        "<": np.less,
        "<=": np.less_equal,
        "==": _equal,
        "not": np.logical_not,
        "and": np.logical_and,
        "or": np.logical_or,
        "if": np.where,
        "pick": lambda index, *table: np.array(table).take(np.asarray(index).astype(np.int64), mode="clip"),
    }
)
TRUE, FALSE = Constant(1.0), Constant(0.0)


def lift(value: Operand) -> Expression:
    return value if isinstance(value, Expression) else Constant(float(value))


def apply(operator: str, *values: Operand) -> Expression:
    """An operation, with constants folded. `>`, `>=`, `!=` and `=>` are rewritten to OPERATORS."""
    operands = tuple(map(lift, values))
    match operator:
        case ">" | ">=":
            return apply(operator.replace(">", "<"), *operands[::-1])
        case "!=":
            return apply("not", apply("==", *operands))
        case "=>":
            return apply("or", apply("not", operands[0]), operands[1])
    return _folded(operator, operands) if Constant in map(type, operands) else Operation(operator, operands)


def _folded(operator: str, operands: tuple[Expression, ...]) -> Expression:
    match operator, operands:
        case "if", (Constant(condition), then, otherwise):
            return then if condition else otherwise
        case (("and" | "or"), (Constant(known), other) | (other, Constant(known))):
            return other if bool(known) == (operator == "and") else Constant(float(bool(known)))
        case (("+" | "-"), (other, Constant(0.0))) | ("+", (Constant(0.0), other)):
            return other
        case "*", (Constant(1.0), other) | (other, Constant(1.0)):
            return other
    constants = [operand.value for operand in operands if isinstance(operand, Constant)]
    if len(constants) == len(operands):
        with np.errstate(all="ignore"):
            return Constant(float(OPERATORS[operator](*constants)))
    return Operation(operator, operands)


def all_of(*conditions: Expression) -> Expression:
    return reduce(lambda left, right: apply("and", left, right), conditions, lift(TRUE))


def between(value: Operand, low: Operand, high: Operand) -> Expression:
    if lift(low) == lift(high):
        return apply("==", value, low)
    return all_of(apply("<=", low, value), apply("<=", value, high))


def leaves(expression: Expression) -> Iterator[Expression]:
    """The variables, states, measures and samples that an expression reads."""
    if isinstance(expression, Operation):
        for operand in expression.operands:
            yield from leaves(operand)
    elif not isinstance(expression, Constant):
        yield expression


def deep_leaves(expression: Expression) -> Iterator[Expression]:
    """Also those that it reads at an earlier time."""
    for leaf in leaves(expression):
        yield from deep_leaves(leaf.expression) if isinstance(leaf, Earlier) else (leaf,)


def rise(condition: Expression) -> Expression:
    return all_of(condition, apply("not", Earlier(condition)))


def substitute(expression: Expression, replace: Callable[[Expression], Expression]) -> Expression:
    """The expression with `replace` applied to each of its leaves."""
    return substitution(replace)(expression)


def substitution(replace: Callable[[Expression], Expression]) -> Callable[[Expression], Expression]:
    """`substitute` for many expressions. A part that they share is visited once."""
    # Each node is kept, so that no other takes its id.
    done: dict[int, tuple[Expression, Expression]] = {}

    def visit(node: Expression) -> Expression:
        if type(node) is not Operation:
            return node if type(node) is Constant else replace(node)
        if id(node) not in done:
            first, *rest = node.operands
            operands = [visit(first)]
            if type(operands[0]) is Constant and (node.operator, operands[0]) in (
                ("or", TRUE),
                ("and", FALSE),
            ):
                return operands[0]
            operands += map(visit, rest)
            same = all(map(is_, operands, node.operands))
            done[id(node)] = node, node if same else apply(node.operator, *operands)
        return done[id(node)][1]

    return visit
