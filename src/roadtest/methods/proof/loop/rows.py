"""A chart's rows as sets, and the director's script for them."""

import math
from collections.abc import Callable
from functools import reduce
from itertools import islice, product
from typing import NoReturn

import numpy as np

from roadtest.core.arrays import Real
from roadtest.core.errors import InputError, Location
from roadtest.logic.evaluation import Interval
from roadtest.logic.expression import OPERATORS, Constant, Expression, Operation, Variable
from roadtest.methods.proof.charts import Chart
from roadtest.methods.proof.loop.equations import cancels, solve_loop
from roadtest.methods.proof.sets import codes as op
from roadtest.methods.proof.sets import values
from roadtest.methods.proof.sets.arrays import Sets
from roadtest.methods.proof.sets.graph import NOTHING, Graph
from roadtest.methods.proof.sets.values import Value
from roadtest.scenario import director, plan
from roadtest.scenario.environment import RAIN, SNOW
from roadtest.scenario.generation.algebra import SLACK
from roadtest.scenario.generation.steps import (
    Define,
    Holds,
    InBounds,
    InRange,
    Iterate,
    Solve,
    Step,
    value_of,
)
from roadtest.scenario.model import Scenario
from roadtest.scenario.schedule import Schedule

_MOST_COMBINATIONS, _NEGLIGIBLE = 512, 1e-5


def refuse(cause: str, location: Location | None, remedy: str) -> NoReturn:
    raise InputError(f"this cannot be proved: {cause}", location, remedy)


def _operate(operator: str, *operands: Real) -> Real:
    if not any(type(each) is Value for each in operands):
        return float(OPERATORS[operator](*operands))
    if operator == "pick":
        index, *table = operands
        return reduce(
            lambda rest, at: values.where(index < at + 1, table[at], rest),
            range(len(table))[-2::-1],
            table[-1],
        )
    if operator not in OPERATORS:
        refuse(f"{operator.partition(':')[2]} is an external function", None, "Write it as an expression.")
    return OPERATORS[operator](*operands)


def worked_out(
    expression: Expression, read: Callable[[Expression], Real], known: dict[int, Real] | None = None
) -> Real:
    """`known` keeps the value of each part, by its id."""
    known = {} if known is None else known

    def visit(part: Expression) -> Real:
        if isinstance(part, Constant):
            return part.value
        if id(part) not in known:
            is_leaf = not isinstance(part, Operation)
            known[id(part)] = read(part) if is_leaf else _operate(part.operator, *map(visit, part.operands))  # type: ignore[attr-defined]
        return known[id(part)]

    return visit(expression)


class Row:
    """It holds every feasible test of a cell. Of the conditions, it heeds those that are arithmetic."""

    def __init__(self, graph: Graph, chart: Chart) -> None:
        self.graph, self.chart = graph, chart
        self.values: dict[str, Real] = {**chart.program.algebra.fixed, **chart.pinned}
        for axis, (name, (low, high)) in enumerate(chart.axes.items()):
            self.values[name] = values.parameter(graph, axis) if low < high else low
        self._tests: list[Real] = []
        self._moved: dict[tuple[int, float, float], Real] = {}
        for step in chart.program.stage.steps:
            self._follow(step)
        self._rule_out_infeasible()
        least, most, whole = chart.box
        choices = [
            np.arange(*ends) for ends in zip(least[whole], most[whole] + 1, strict=True) if np.ptp(ends) < 99
        ]
        listed = list(islice(product(*choices), _MOST_COMBINATIONS + 1))
        apart = len(choices) == whole.sum() and len(listed) <= _MOST_COMBINATIONS
        self._roots = [np.tile(ends, (len(listed) if apart else 1, 1)) for ends in (least, most)]
        for ends in self._roots if apart else ():
            ends[:, whole] = listed
        # In m/s, all the rain that there can be would count as hardly any.
        names = [name for name in self.values if name not in (RAIN.name, SNOW.name)]
        self.values.update(zip(names, self.settled(*map(self.values.get, names)), strict=True))

    def __call__(self, expression: Expression) -> Real:
        return worked_out(expression, self.read)

    def read(self, leaf: Expression) -> Real:
        assert isinstance(leaf, Variable)
        return self.values[leaf.name]

    def ranges(self, *wanted: Real) -> list[Interval]:
        """Over the whole chart. Only for what does not depend on time."""
        shows = [(op.SHOWS, values.operand(self.graph, each), at, NOTHING) for at, each in enumerate(wanted)]
        findings = self.graph.tape(extra=tuple(shows), without=(op.NEEDS,)).run(
            self._roots[0], self._roots[1]
        )
        shown = findings.shown[findings.status != op.INFEASIBLE]
        low, high = shown[..., 0].min(axis=0, initial=math.inf), shown[..., 1].max(axis=0, initial=-math.inf)
        return list(zip(low.tolist(), high.tolist(), strict=True))

    def settled(self, *wanted: Real) -> list[Real]:
        """The same, less the dependence on parameters of those that hardly have any."""
        return [
            0.5 * (low + high) + values.noise(self.graph, (high - low) and high - low + 2.0**-50 * abs(high))
            if type(value) is Value and 0 <= high - low < _NEGLIGIBLE
            else value
            for value, (low, high) in zip(wanted, self.ranges(*wanted), strict=True)
        ]

    def script(self, scenario: Scenario, schedule: Schedule) -> list[list[list[Real]]]:
        """By actor, leg and field."""
        counts = [len(schedule.legs[actor.name]) + 1 for actor in scenario.actors]
        script = Sets(self.graph, np.zeros((len(counts), max(counts), director.FIELDS, 1)))
        row = {
            name: Sets(self.graph, value) if type(value) is Value else value
            for name, value in self.values.items()
        }
        director.write_script(scenario, schedule, row, script, _plan_at)
        fields = np.array(self.settled(*script.items.ravel()), dtype=object).reshape(script.shape[:-1])
        return [own[:count].tolist() for own, count in zip(fields, counts, strict=True)]

    def _rule_out_infeasible(self) -> None:
        """No statement depends on the tests, so each gets one that never applies."""
        for test in self._tests:
            values.state(self.graph, op.FAILS, values.is_nan(test))

    def _follow(self, step: Step) -> None:
        row = self.values
        if isinstance(step, Solve):
            quotient = value_of(step.numerator, row), value_of(step.divisor, row) if step.divisor else 1.0
            row[step.name] = 0.0 if cancels(self.graph, step.numerator, row) else values.divide(*quotient)
        elif isinstance(step, Define):
            row[step.name] = self(self.chart.program.algebra.definitions[step.name])
        elif isinstance(step, InBounds):
            row[step.name] = self._in_bounds(step)
        elif isinstance(step, InRange):
            limits = step.limits
            self._within(value_of(limits.polynomial, row), limits.low - SLACK, limits.high + SLACK)
        elif isinstance(step, Holds):
            self._within(self(step.condition), 0.5, math.inf)
        elif isinstance(step, Iterate):
            for name in step.guessed:
                low, high = self.chart.bounds[name]
                row[name] = values.meet(values.noise(self.graph, math.inf), low - SLACK, high + SLACK)
            solve_loop(self.graph, step, row, self._follow)

    def _in_bounds(self, step: InBounds) -> Real:
        """The generator moves a value that is all but within its style's bounds onto them."""
        own, (low, high) = self.values[step.name], self.chart.bounds[step.name]
        if type(own) is not Value:
            return float(np.clip(np.rint(own) if step.whole else own, low, high))
        if step.whole:
            return self._within(values.whole(own), low, high)
        if any(source.cube.bounds[step.name] != (low, high) for source in self.chart.sources):
            return self._within(own + values.noise(self.graph, SLACK), low, high)
        # Two copies of a number stay the same number.
        if (key := (own.node, low, high)) not in self._moved:
            self._moved[key] = moved = self._within(own + values.noise(self.graph, SLACK), low, high)
            self._moved[moved.node, low, high] = moved
        return self._moved[key]

    def _within(self, value: Real, low: float, high: float) -> Real:
        inside = values.meet(value, max(low, -1e300), min(high, 1e300))
        self._tests.append(inside)
        return inside


def _plan_at(legs: Sets, time: Real, position: Sets, speed: Sets) -> None:
    position[...], speed[...] = legs[0, plan.POSITION], legs[0, plan.SPEED]
    for leg in legs:
        spent = np.clip(time - leg[plan.BEGIN], 0.0, leg[plan.DURATION])
        shape = leg[plan.ACCELERATION], leg[plan.JERK], leg[plan.DURATION], spent
        position += plan.along(0.0, leg[plan.SPEED], *shape)[0]
        speed += plan.along(0.0, 0.0, *shape)[1]
