"""A scenario as unknowns and the conditions on them."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import IntEnum
from typing import TypeAlias

from roadtest.core.units import ACCELERATION, ANGLE, LENGTH, SPEED, TIME, Dimension
from roadtest.logic.expression import (
    Constant,
    Expression,
    Operand,
    Operation,
    Variable,
    all_of,
    apply,
    between,
    leaves,
)
from roadtest.scenario.model import Origin, ValueType

Why: TypeAlias = Origin | str
"""The statement that asks for a condition, or the law of physics in words."""

_TYPICAL = {LENGTH: 100.0, TIME: 10.0, SPEED: 40.0, ACCELERATION: 9.0, ANGLE: 3.14}
_SPARSE = 50
"""Whole numbers that are further apart than this are taken one at a time, and not hoped for."""


def typical_size(dimension: Dimension) -> float:
    return _TYPICAL.get(dimension, 100.0)


def default_range(dimension: Dimension, bounds: tuple[float, float]) -> tuple[float, float]:
    """Bounds with a default in place of each infinite end."""
    (low, high), size = bounds, typical_size(dimension)
    if math.isinf(low):
        low = min(high, 0.0) - size if dimension in (ACCELERATION, ANGLE) or high <= 0 else 0.0
    return low, max(low, 0.0) + size if math.isinf(high) else high


class Role(IntEnum):
    """Which unknowns are drawn, and which follow from them: the earlier role is drawn first."""

    STATED = 0
    """A parameter, or a value in a range that the scenario states."""
    QUIET = 1
    """Stays 0 unless the scenario needs it: an unasked lane change, say."""
    OPEN_TIME = 2
    OPEN = 3
    """Left open by the scenario, and so random within the test's style."""
    DERIVED = 4


@dataclass(frozen=True, slots=True)
class Unknown:
    name: str
    type: ValueType
    role: Role
    stage: tuple[int, int]
    """Unknowns are drawn in this order, and those of one stage are redrawn together."""
    rank: float = 0.0
    """Among those of one role, the lowest is drawn first."""
    taste: str = ""
    """The field of a style that bounds it; for a quiet unknown also the liberty that frees it."""
    column: bool = True
    origin: Origin | None = None
    on_steps: bool = False
    """A time that is drawn in whole steps, so that phases begin on a sample."""

    @property
    def whole(self) -> bool:
        return self.type.kind != "real"


@dataclass(frozen=True, slots=True)
class Condition:
    expression: Expression
    why: Why
    only_tested: bool = False
    """Too intricate to be worth solving for."""


@dataclass(slots=True)
class System:
    unknowns: dict[str, Unknown] = field(default_factory=dict)
    conditions: list[Condition] = field(default_factory=list)
    definitions: dict[str, Expression] = field(default_factory=dict)
    """Unknowns that are computed from others and never solved for."""
    choices: list[Condition] = field(default_factory=list)
    """Conditions with alternatives, to be taken one at a time."""
    bystanders: list[str] = field(default_factory=list)
    """The speeds and accelerations of the actors of which nothing is asked: as a last resort they are 0."""
    steady: set[str] = field(default_factory=set)
    """Quiet unknowns to which even stated values give way."""

    def add(self, unknown: Unknown, definition: Expression | None = None) -> Variable:
        self.unknowns[unknown.name] = unknown
        if definition is not None:
            self.definitions[unknown.name] = definition
        return Variable(unknown.name)

    def require(self, expression: Expression, why: Why) -> None:
        self.conditions.append(Condition(expression, why))

    def bound(self, value: Operand, low: Operand, high: Operand, why: Why) -> None:
        self.require(between(value, low, high), why)

    def require_or_split(self, expression: Expression, why: Why) -> None:
        """Drawing at random never meets `v == 1mps or v == 2mps`, but each alternative is easy."""
        for part in conjuncts(expression):
            names = [leaf.name for leaf in leaves(part) if isinstance(leaf, Variable)]
            splits = len(alternatives(part)) > 1 and not all(self.unknowns[name].whole for name in names)
            hull = {} if splits else _hull(alternatives(part))
            splits |= any(
                high - low > _SPARSE * len(alternatives(part))
                for low, high in hull.values()
                if math.isfinite(high - low)
            )
            for name, (low, high) in hull.items():
                self.bound(Variable(name), low, high, why)
            (self.choices if splits else self.conditions).append(Condition(part, why))


def _hull(options: list[Expression]) -> dict[str, tuple[float, float]]:
    """Bounds that hold whichever of several alternatives does."""
    boxes: list[dict[str, tuple[float, float]]] = []
    for option in options if len(options) > 1 else ():
        boxes.append({})
        for part in conjuncts(option):
            match part:
                case Operation("==" | "<=" | "<" as operator, (Variable(name), Constant(value))):
                    low, high = value if operator == "==" else -math.inf, value
                case Operation("==" | "<=" | "<" as operator, (Constant(value), Variable(name))):
                    low, high = value, value if operator == "==" else math.inf
                case _:
                    continue
            known = boxes[-1].get(name, (low, high))
            boxes[-1][name] = max(low, known[0]), min(high, known[1])
    shared = [name for name in (boxes[0] if boxes else ()) if all(name in box for box in boxes)]
    return {name: (min(box[name][0] for box in boxes), max(box[name][1] for box in boxes)) for name in shared}


def negate(condition: Expression) -> Expression:
    match condition:
        case Operation("not", (inner,)):
            return inner
        case Operation(("and" | "or") as operator, parts):
            return apply("or" if operator == "and" else "and", *map(negate, parts))
        case Operation(("<" | "<=") as operator, (left, right)):
            return apply("<=" if operator == "<" else "<", right, left)
    return apply("not", condition)


def without_magnitudes(condition: Expression) -> Expression:
    """A limit on a parameter's magnitude or square, as limits that bounds can follow to both signs."""
    match condition:
        case Operation("and" | "or" | "not" as operator, parts):
            return apply(operator, *map(without_magnitudes, parts))
        case Operation("<" | "<=" | "==" as operator, (left, right)):
            if found := _magnitude(left, right):
                (value, limit), joint = found, "or" if operator == "==" else "and"
                return apply(joint, apply(operator, value, limit), apply(operator, -limit, value))
            if found := _magnitude(right, left):
                value, limit = found
                return apply("or", apply(operator, limit, value), apply(operator, value, -limit))
    return condition


def _magnitude(side: Expression, limit: Expression) -> tuple[Expression, Expression] | None:
    match side, limit:
        case Operation("abs", (Variable() as value,)), Constant(size) if size > 0:
            return value, limit
        case Operation("*", (Variable() as value, again)), Constant(size) if value == again and size > 0:
            return value, Constant(math.sqrt(size))
    return None


def _opened(condition: Expression) -> Expression:
    match condition:
        case Operation("not", (inner,)) if negate(inner) != condition:
            return _opened(negate(inner))
        case Operation("if", (test, then, otherwise)):
            return apply("or", all_of(test, then), all_of(negate(test), otherwise))
    return condition


def conjuncts(condition: Expression) -> Iterator[Expression]:
    condition = _opened(condition)
    if isinstance(condition, Operation) and condition.operator == "and":
        for part in condition.operands:
            yield from conjuncts(part)
    else:
        yield condition


def alternatives(condition: Expression) -> list[Expression]:
    """The parts of a disjunction."""
    condition = _opened(condition)
    if isinstance(condition, Operation) and condition.operator == "or":
        return [alternative for part in condition.operands for alternative in alternatives(part)]
    return [condition]
