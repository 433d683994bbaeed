"""Conditions as polynomials with ranges, and the bounds on unknowns that follow from them."""

import math
from collections import defaultdict, deque
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import TypeAlias

from roadtest.logic.evaluation import COMPARISONS, EVERYTHING, Interval, divide, enclose, multiply
from roadtest.logic.expression import Constant, Expression, Operation, Variable, leaves, substitution
from roadtest.scenario.generation.system import Condition, System, Why, conjuncts

Monomial: TypeAlias = tuple[str, ...]
Polynomial: TypeAlias = dict[Monomial, float]

SLACK = 1e-7
"""Rounding that a condition forgives."""
STRICT = 1e-6
"""How far below its limit `<` keeps a value."""
_MOST_TERMS = 400


class Infeasible(Exception):
    """The conditions cannot all hold."""


@dataclass(slots=True)
class Range:
    polynomial: Polynomial
    low: float = -math.inf
    high: float = math.inf
    reasons: list[Why] = field(default_factory=list)

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys(name for monomial in self.polynomial for name in monomial))

    @property
    def is_equation(self) -> bool:
        return self.high - self.low < 1e-9


def names_in(expression: Expression) -> list[str]:
    return list(dict.fromkeys(leaf.name for leaf in leaves(expression) if isinstance(leaf, Variable)))


class Algebra:
    """What is not polynomial becomes an unknown with a definition, or stays in `logic`.

    Unknowns that the bounds fix are put in as constants, which often makes more of it polynomial.
    """

    def __init__(
        self, system: System, conditions: Iterable[Condition], bounds: Mapping[str, Interval] | None = None
    ) -> None:
        self.system, self.conditions = system, list(conditions)
        self.bounds: dict[str, Interval] = dict.fromkeys(system.unknowns, EVERYTHING) | dict(bounds or {})
        self.fixed: dict[str, float] = {}
        while True:
            self.bounds = {name: self.bounds[name] for name in system.unknowns}
            self.fixed = {name: low for name, (low, high) in self.bounds.items() if low == high}
            self._translate()
            self._narrow(self.bounds, [*self.ranges, *self.definitions])
            if all(
                low < high or name in self.fixed or name not in system.unknowns
                for name, (low, high) in self.bounds.items()
            ):
                break
        if any(enclose(condition.expression, self.bounds)[1] == 0 for condition in self.logic):
            raise Infeasible

    def narrowed(
        self, bounds: Mapping[str, Interval], name: str, limits: Interval
    ) -> dict[str, Interval] | None:
        """The bounds with one more, and what follows from it; None if they then contradict each other."""
        tighter = dict(bounds)
        try:
            if self._tighten(tighter, name, limits):
                self._narrow(tighter, self._users[name])
        except Infeasible:
            return None
        return tighter

    def _translate(self) -> None:
        self.definitions: dict[str, Expression] = {}
        self.logic: list[Condition] = []
        self.reasons: dict[str, list[Why]] = defaultdict(list)
        self._helpers: dict[Expression, str] = {}
        self._ranges: dict[tuple[tuple[Monomial, float], ...], Range] = {}
        with_constants = substitution(self._as_constant)
        for name, definition in self.system.definitions.items():
            self.definitions[name] = with_constants(definition)
        self.conditions = [
            Condition(part, condition.why, condition.only_tested)
            for condition in self.conditions
            for part in conjuncts(with_constants(condition.expression))
            if type(part) is not Constant or part.value != 1
        ]
        for condition in self.conditions:
            if condition.only_tested and not isinstance(condition.expression, Constant):
                self.logic.append(condition)
            else:
                self._add(condition.expression, condition.why)
        self.ranges = list(self._ranges.values())
        self._users: dict[str, list[Range | str]] = defaultdict(list)
        for limits in self.ranges:
            for name in limits.names:
                self._users[name].append(limits)
        for defined, definition in self.definitions.items():
            for name in names_in(definition):
                self._users[name].append(defined)

    def _as_constant(self, leaf: Expression) -> Expression:
        if isinstance(leaf, Variable) and leaf.name in self.fixed:
            return Constant(self.fixed[leaf.name])
        return leaf

    def _add(self, condition: Expression, why: Why) -> None:
        match condition:
            case Constant(value):
                if value != 1:
                    raise Infeasible
            case Variable():
                self._add_range(self._polynomial(condition), 1.0, 1.0, why)
            case Operation("not", (Variable() as flag,)):
                self._add_range(self._polynomial(flag), 0.0, 0.0, why)
            case Operation(operator, (left, right)) if operator in COMPARISONS:
                difference = _sum(self._polynomial(left), self._polynomial(right), -1.0)
                # All of a rain's intensity, in m/s, is as small as the usual margin.
                margin = min(STRICT, 1e-3 * abs(difference.get((), 1.0))) * (operator == "<")
                self._add_range(difference, 0.0 if operator == "==" else -math.inf, -margin, why)
            case _:
                self.logic.append(Condition(condition, why))

    def _add_range(self, polynomial: Polynomial, low: float, high: float, why: Why) -> None:
        constant = polynomial.pop((), 0.0)
        if constant == -math.inf == low:
            return
        if not math.isfinite(constant) or (not polynomial and not low - SLACK <= constant <= high + SLACK):
            raise Infeasible
        if not polynomial:
            return
        terms = sorted(polynomial.items())
        lead = terms[0][1]
        limits = divide((low - constant, high - constant), (lead, lead))
        if len(terms) == len(terms[0][0]) == 1:
            self._tighten(self.bounds, terms[0][0][0], limits)
            self.reasons[terms[0][0][0]].append(why)
            return
        scaled = tuple((monomial, coefficient / lead) for monomial, coefficient in terms)
        known = self._ranges.setdefault(scaled, Range(dict(scaled)))
        known.low, known.high = max(known.low, limits[0]), min(known.high, limits[1])
        known.reasons.append(why)
        if known.low > known.high + SLACK:
            raise Infeasible

    def _polynomial(self, expression: Expression) -> Polynomial:
        match expression:
            case Constant(value):
                return {(): value} if value else {}
            case Variable(name):
                return {(name,): 1.0}
            case Operation(("+" | "-") as operator, (left, right)):
                return _sum(self._polynomial(left), self._polynomial(right), 1.0 if operator == "+" else -1.0)
            case Operation("*", (left, right)):
                first, second = self._polynomial(left), self._polynomial(right)
                if len(first) * len(second) <= _MOST_TERMS:
                    return _product(first, second)
            case Operation("/", (left, Constant(divisor))) if divisor:
                return _product(self._polynomial(left), {(): 1 / divisor})
        if expression not in self._helpers:
            name = self._helpers[expression] = f"#{len(self._helpers)}"
            self.bounds[name] = EVERYTHING
            if isinstance(expression, Operation) and expression.operator == "/":
                # As an equation, a quotient can be solved for either of its parts.
                numerator, divisor_ = map(self._polynomial, expression.operands)
                self._add_range(_sum(_product({(name,): 1.0}, divisor_), numerator, -1.0), 0.0, 0.0, "")
            else:
                self.definitions[name] = expression
        return {(self._helpers[expression],): 1.0}

    def _narrow(self, bounds: dict[str, Interval], first: Iterable[Range | str]) -> None:
        queue = deque(first)
        waiting = set(map(id, queue))
        for _ in range(40 * (len(self.ranges) + len(self.definitions) + 1)):
            if not queue:
                return
            item = queue.popleft()
            waiting.discard(id(item))
            found = (
                [(item, enclose(self.definitions[item], bounds))]
                if isinstance(item, str)
                else _implied(item, bounds)
            )
            for name, limits in found:
                if self._tighten(bounds, name, limits):
                    fresh = [user for user in self._users[name] if id(user) not in waiting]
                    waiting.update(map(id, fresh))
                    queue.extend(fresh)

    def _tighten(self, bounds: dict[str, Interval], name: str, limits: Interval) -> bool:
        """Whether the bounds shrank by enough to matter to others."""
        old_low, old_high = bounds[name]
        low, high = max(old_low, limits[0]), min(old_high, limits[1])
        if (low, high) == (old_low, old_high):
            return False
        if name in self.system.unknowns and self.system.unknowns[name].whole:
            low = float(math.ceil(low - SLACK)) if math.isfinite(low) else low
            high = float(math.floor(high + SLACK)) if math.isfinite(high) else high
        if low > high + SLACK or low == math.inf or high == -math.inf:
            raise Infeasible
        if high - low < 1e-9:
            low = high = 0.0 if abs(low) < 1e-9 else min(max(low, old_low), old_high)
        bounds[name] = low, high
        width = old_high - old_low
        return high - low < 0.99 * width or (
            math.isinf(width)
            and (math.isinf(old_low) != math.isinf(low) or math.isinf(old_high) != math.isinf(high))
        )


def _implied(limits: Range, bounds: Mapping[str, Interval]) -> list[tuple[str, Interval]]:
    def product(coefficient: float, names: Iterable[str]) -> Interval:
        result = (coefficient, coefficient)
        for name in names:
            result = multiply(result, bounds[name])
        return result

    terms = [product(coefficient, monomial) for monomial, coefficient in limits.polynomial.items()]
    found = []
    for index, (monomial, coefficient) in enumerate(limits.polynomial.items()):
        low, high = limits.low, limits.high
        for other, term in enumerate(terms):
            if other != index:
                low, high = low - term[1], high - term[0]
        if low > terms[index][0] or high < terms[index][1]:
            for position, name in enumerate(monomial):
                factor = product(coefficient, monomial[:position] + monomial[position + 1 :])
                # Rounding must not turn "possibly zero" into "surely not".
                near_zero = factor[0] <= 0 <= factor[1] and low - SLACK <= 0 <= high + SLACK
                found.append((name, EVERYTHING if near_zero else divide((low, high), factor)))
    return found


def _sum(first: Polynomial, second: Polynomial, sign: float) -> Polynomial:
    total = dict(first)
    for monomial, coefficient in second.items():
        total[monomial] = total.get(monomial, 0.0) + sign * coefficient
    return {monomial: coefficient for monomial, coefficient in total.items() if not abs(coefficient) < 1e-13}


def _product(first: Polynomial, second: Polynomial) -> Polynomial:
    total: Polynomial = defaultdict(float)
    for left, left_coefficient in first.items():
        for right, right_coefficient in second.items():
            total[tuple(sorted(left + right))] += left_coefficient * right_coefficient
    return _sum(total, {}, 1.0)
