"""The generator's equations on sets."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence

import numpy as np

from roadtest.core.arrays import Real
from roadtest.methods.proof.loop.reals import is_zero, times
from roadtest.methods.proof.sets import values
from roadtest.methods.proof.sets.graph import Graph
from roadtest.scenario.generation.algebra import SLACK, Polynomial
from roadtest.scenario.generation.steps import Iterate, Solve, Step, value_of

Linear = list[Real]
"""A constant, and then a factor for each guessed unknown."""


def cancels(graph: Graph, polynomial: Polynomial, row: Mapping[str, Real]) -> bool:
    """Whether it is one number less itself, which sets could only enclose."""
    sums = defaultdict[tuple[int, ...], float](float)
    for monomial, factor in polynomial.items():
        sums[tuple(values.operand(graph, row[name]) for name in monomial)] += factor
    return len(polynomial) == 2 and not any(sums.values())


def solve_loop(graph: Graph, loop: Iterate, row: dict[str, Real], follow: Callable[[Step], None]) -> None:
    """Narrow the guessed unknowns, which `row` holds as anything within their bounds, to the solution.

    Each equation is made linear in them: where it is not, what is known so far stands in for a factor.
    `follow` works out a step of the chain in `row`.
    """
    count = len(loop.guessed)
    linear: dict[str, Linear] = dict(zip(loop.guessed, np.eye(count + 1)[1:].tolist(), strict=True))
    for step in loop.chain:
        follow(step)
        if isinstance(step, Solve):
            divisor = value_of(step.divisor, row) if step.divisor else 1.0
            own = _linear(step.numerator, linear, row, count)
            linear[step.name] = [part if is_zero(part) else values.divide(part, divisor) for part in own]
    sides, matrix = [], []
    for equation in loop.residuals:
        constant, *factors = _linear(equation.polynomial, linear, row, count)
        sides.append(equation.low - constant + values.noise(graph, 2 * SLACK))
        matrix.append(factors)
    for at, name in enumerate(loop.guessed):
        replaced = [[*own[:at], side, *own[at + 1 :]] for own, side in zip(matrix, sides, strict=True)]
        solution = values.divide(_determinant(replaced), _determinant(matrix))
        row[name] = values.meet(solution, row[name], row[name])
    for step in loop.chain:
        follow(step)


def _linear(
    polynomial: Polynomial, linear: Mapping[str, Linear], row: Mapping[str, Real], count: int
) -> Linear:
    total: Linear = [0.0] * (count + 1)
    for monomial, factor in polynomial.items():
        names, parts = list(monomial), [1.0] + [0.0] * count
        if varying := next((name for name in names if name in linear), None):
            names.remove(varying)
            parts = linear[varying]
        rest = value_of({tuple(names): factor}, dict(row))
        total = [own + times(part, rest) for own, part in zip(total, parts, strict=True)]
    return total


def _determinant(matrix: Sequence[Sequence[Real]]) -> Real:
    if not matrix:
        return 1.0
    return sum(
        (-1) ** at * times(first, _determinant([[*own[:at], *own[at + 1 :]] for own in matrix[1:]]))
        for at, first in enumerate(matrix[0])
        if not is_zero(first)
    )
