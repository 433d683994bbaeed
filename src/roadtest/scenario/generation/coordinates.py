"""Which unknowns to draw, so that the equations give the rest.

Drawing the narrowest ranges and solving for the others rejects far fewer rows than the reverse.
"""

import math
from dataclasses import dataclass

import numpy as np

from roadtest.core.arrays import Floats
from roadtest.core.units import TIME
from roadtest.scenario.generation.algebra import Algebra, Infeasible, Range
from roadtest.scenario.generation.system import Role, typical_size

_NARROW = 0.05
"""A range this narrow, for the size of its terms, is drawn from rather than hoped for."""


@dataclass(frozen=True, slots=True)
class Coordinates:
    free: list[str]
    equations: list[Range]
    """Independent ones, as many as there are unknowns to solve for."""
    solved: list[str]
    helpers: dict[str, Range]
    """Narrow ranges, each drawn from under a name of its own."""


def choose_coordinates(algebra: Algebra, times_first: bool) -> Coordinates:
    """`times_first` draws open durations even if a quiet unknown must then make up for them."""
    unknowns = algebra.system.unknowns
    priority = {
        name: _priority(algebra, name, times_first)
        for name in algebra.bounds
        if name not in algebra.fixed and name not in algebra.definitions
    }
    equations = [limits for limits in algebra.ranges if limits.is_equation]
    helpers = {}
    for limits in algebra.ranges:
        size = max(
            abs(coefficient) * math.prod(_size(algebra, name) for name in monomial)
            for monomial, coefficient in limits.polynomial.items()
        )
        width = float((limits.high - limits.low) / size)
        if (
            not limits.is_equation
            and width < _NARROW
            and not all(isinstance(why, str) for why in limits.reasons)
        ):
            name = f"#range{len(helpers)}"
            helpers[name] = limits
            stated = all(other in unknowns and unknowns[other].role == Role.STATED for other in limits.names)
            priority[name] = (Role.STATED, width) if stated else (Role.OPEN, width - 9)
            equations.append(Range({**limits.polynomial, (name,): -1.0}, 0.0, 0.0, limits.reasons))
    names = sorted(priority, key=lambda name: priority[name], reverse=True)
    jacobian = _jacobian_on_solution(
        algebra, equations, [*names, *(name for name in algebra.definitions if name not in algebra.fixed)]
    )
    pivots = _pivots(jacobian[:, : len(names)])
    return Coordinates(
        [name for column, name in reversed(list(enumerate(names))) if column not in pivots],
        [equations[row] for row in pivots.values()],
        [names[column] for column in pivots],
        helpers,
    )


def _size(algebra: Algebra, name: str) -> float:
    unknown = algebra.system.unknowns.get(name)
    return 1.0 if unknown is None or unknown.whole else typical_size(unknown.type.dimension)


def _priority(algebra: Algebra, name: str, times_first: bool) -> tuple[float, float]:
    if (unknown := algebra.system.unknowns.get(name)) is None:
        return Role.DERIVED, 0.0
    if unknown.role == Role.STATED:
        low, high = algebra.bounds[name]
        # With the durations known, the rest is linear; and a declared parameter should be spread evenly.
        favour = 0.01 if unknown.on_steps else 0.25 if unknown.rank < 0 else 1.0
        return Role.STATED, 0.0 if unknown.whole else favour * min((high - low) / _size(algebra, name), 1e6)
    return (
        Role.QUIET - 0.5 if times_first and unknown.role == Role.OPEN_TIME else unknown.role
    ), unknown.rank


def _jacobian_on_solution(algebra: Algebra, equations: list[Range], names: list[str]) -> Floats:
    """Equations that repeat each other may do so only where they hold, so look there."""
    column = {name: index for index, name in enumerate(names)}
    unknowns = algebra.system.unknowns
    is_duration = np.array(
        [name in unknowns and unknowns[name].type.dimension == TIME and name[0] != "#" for name in names],
        dtype=bool,
    )
    sizes = np.array(
        [
            _size(algebra, name) / 10 if name in unknowns and not unknowns[name].whole else 1.0
            for name in names
        ]
    )
    low, high = np.array([algebra.bounds.get(name, (-1.0, 1.0)) for name in names]).reshape(-1, 2).T
    near = np.clip(0.0, low, high)
    low, high = np.maximum(low, near - 3 * sizes), np.minimum(high, near + 3 * sizes)
    rng = np.random.default_rng(0)
    for _ in range(3):
        point = rng.uniform(low + 0.2 * (high - low), high)
        for _ in range(60):
            residual, jacobian = _linearise(equations, column, point)
            jacobian *= sizes
            norms = np.maximum(np.abs(jacobian).max(axis=1, initial=0.0), 1e-9)
            residual, jacobian = residual / norms, jacobian / norms[:, None]
            if np.abs(residual).max(initial=0.0) < 1e-10:
                return np.asarray(jacobian)
            damped = jacobian @ jacobian.T + 1e-10 * np.eye(len(equations))
            step = sizes * (jacobian.T @ np.linalg.solve(damped, residual))
            # A duration of 0 would solve many equations, and mean nothing.
            point = np.where(is_duration & (point > 0), np.maximum(point - step, 0.2 * point), point - step)
    raise Infeasible


def _linearise(equations: list[Range], column: dict[str, int], point: Floats) -> tuple[Floats, Floats]:
    values = point.tolist()
    residual = np.array([-equation.low for equation in equations])
    jacobian = np.zeros((len(equations), len(values)))
    for row, equation in enumerate(equations):
        for monomial, coefficient in equation.polynomial.items():
            factors = [values[column[name]] for name in monomial]
            residual[row] += coefficient * math.prod(factors)
            for position, name in enumerate(monomial):
                jacobian[row, column[name]] += coefficient * math.prod(
                    factors[:position] + factors[position + 1 :]
                )
    return residual, jacobian


def _pivots(matrix: Floats) -> dict[int, int]:
    """Gaussian elimination from the left: the row that settles each column that is not free."""
    matrix, unused, pivots = matrix.copy(), np.ones(len(matrix), dtype=bool), {}
    terms = np.count_nonzero(matrix, axis=1)
    for column in range(matrix.shape[1]):
        sizes = np.abs(matrix[:, column]) * unused
        if len(rows := np.flatnonzero(sizes > 1e-7)):
            sound = rows[sizes[rows] > 1e-3 * sizes.max()]
            pivots[column] = row = int(sound[np.argmin(terms[sound])])
            unused[row] = False
            others = np.flatnonzero(sizes * unused)
            matrix[others] -= np.outer(matrix[others, column] / matrix[row, column], matrix[row])
    return pivots
