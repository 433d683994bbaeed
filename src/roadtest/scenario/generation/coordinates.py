"""Which unknowns to draw, so that the equations give the rest.

Drawing the narrowest ranges and solving for the others rejects far fewer rows than the reverse.
"""

import math
from collections import defaultdict
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from roadtest.core.arrays import Floats, Integers
from roadtest.core.units import SPEED, TIME
from roadtest.scenario.generation.algebra import Algebra, Infeasible, Range
from roadtest.scenario.generation.styles import STYLES
from roadtest.scenario.generation.system import Role, typical_size

_NARROW = 0.05
"""A range of parameters this narrow, for the size of its terms, is drawn from rather than hoped for."""
_DAMPING, _SPARSE_DAMPING = 1e-10, 1e-14
"""A long chain of equations is nearly singular, and the usual damping would stall it."""
_MOST_DENSE = 300
"""With more equations, sparse matrices make up for the time that SciPy takes to load."""


@dataclass(frozen=True, slots=True)
class Coordinates:
    free: list[str]
    equations: list[Range]
    """Independent ones, as many as there are unknowns to solve for."""
    solved: list[str]
    helpers: dict[str, Range]
    """Narrow ranges, each drawn from under a name of its own."""
    open: list[str]
    """The free unknowns that the scenario does not state."""


def choose_coordinates(algebra: Algebra, times_first: bool) -> Coordinates:
    """`times_first` draws open durations even if a quiet unknown must then make up for them."""
    priority = {
        name: _priority(algebra, name, times_first)
        for name in algebra.bounds
        if name not in algebra.fixed and name not in algebra.definitions
    }
    equations = [limits for limits in algebra.ranges if limits.is_equation]
    helpers: dict[str, Range] = {}
    for limits in algebra.ranges:
        if (
            not limits.is_equation
            and math.isfinite(limits.high - limits.low)
            and not all(isinstance(why, str) for why in limits.reasons)
        ):
            name = f"#range{len(helpers)}"
            helpers[name], priority[name] = limits, _range_priority(algebra, limits)
            equations.append(Range({**limits.polynomial, (name,): -1.0}, 0.0, 0.0, limits.reasons))
    names = sorted(priority, key=lambda name: priority[name], reverse=True)
    defined = [name for name in algebra.definitions if name not in algebra.fixed]
    jacobian = _jacobian_on_solution(algebra, equations, names + defined)[:, : len(names)]
    pivots = _pivots(jacobian)
    solved = [names[column] for column in pivots]
    free = [name for column, name in enumerate(names) if column not in pivots]
    if helpers:
        rows = jacobian[list(pivots.values())]
        effects = np.linalg.solve(rows[:, list(pivots)], np.delete(rows, list(pivots), axis=1))
        _prefer_bands(algebra, helpers, solved, free, np.asarray(effects, dtype=np.float64))
    unused = {name for name in helpers if name in solved}
    return Coordinates(
        free,
        [equations[row] for row in pivots.values() if unused.isdisjoint(equations[row].names)],
        [name for name in solved if name not in unused],
        {name: limits for name, limits in helpers.items() if name not in unused},
        [name for name in free if priority[name][0] != Role.STATED],
    )


def _range_priority(algebra: Algebra, limits: Range) -> tuple[float, float]:
    unknowns = algebra.system.unknowns
    size = max(
        abs(factor) * math.prod(_size(algebra, name) for name in monomial)
        for monomial, factor in limits.polynomial.items()
    )
    width = (limits.high - limits.low) / size
    stated = all(
        name in unknowns and unknowns[name].role == Role.STATED and not unknowns[name].whole
        for name in limits.names
    )
    return (Role.STATED, width) if stated and width < _NARROW else (Role.DERIVED + 1, 0.0)


def _prefer_bands(
    algebra: Algebra, helpers: dict[str, Range], solved: list[str], free: list[str], effects: Floats
) -> None:
    """Swap an open unknown for a band that it would sweep across and beyond.

    `effects` tells how each solved unknown grows with each free one, and is kept up to date.
    """
    unknowns = algebra.system.unknowns

    def width(name: str) -> float:
        if name in helpers:
            return helpers[name].high - helpers[name].low
        if name not in unknowns or unknowns[name].role != Role.OPEN or unknowns[name].whole:
            return 0.0
        low, high = getattr(STYLES[0], unknowns[name].taste, (0.0, 0.0))
        return min(high - low, algebra.bounds[name][1] - algebra.bounds[name][0])

    def stage(name: str) -> tuple[int, int]:
        return max(
            unknowns[own].stage if own in unknowns else (0, 0)
            for own in (helpers[name].names if name in helpers else [name])
        )

    widths, stages = np.array([width(name) for name in free]), [stage(name) for name in free]
    for row in [*range(len(solved))] * 2:
        if (band := solved[row]) in helpers:
            own_stage = stage(band)
            sweeps = np.abs(effects[row]) * widths * [other == own_stage for other in stages]
            if sweeps.max(initial=0.0) > 1.5 * width(band):
                column = int(sweeps.argmax())
                pivot, old_row, old_column = (
                    effects[row, column],
                    effects[row].copy(),
                    effects[:, column].copy(),
                )
                effects -= np.outer(old_column, old_row) / pivot
                effects[row], effects[:, column], effects[row, column] = (
                    old_row / pivot,
                    old_column / pivot,
                    1 / pivot,
                )
                solved[row], free[column], widths[column] = free[column], band, width(band)


def _size(algebra: Algebra, name: str) -> float:
    unknown = algebra.system.unknowns.get(name)
    return 1.0 if unknown is None or unknown.whole else typical_size(unknown.type.dimension)


def _priority(algebra: Algebra, name: str, times_first: bool) -> tuple[float, float]:
    if (unknown := algebra.system.unknowns.get(name)) is None:
        return Role.DERIVED, 0.0
    if name in algebra.system.steady:
        return Role.STATED - 1, 0.0
    if unknown.taste == "sideways":
        # Only an offset can make up the rest of a lateral distance: lanes are whole numbers.
        return Role.OPEN + 0.5, unknown.rank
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
    is_speed = np.array(
        [name in unknowns and unknowns[name].type.dimension == SPEED for name in names], dtype=bool
    )
    is_speed &= np.array([algebra.bounds.get(name, (-1.0, 1.0))[0] >= 0 for name in names], dtype=bool)
    rng, weights, standing = np.random.default_rng(0), np.ones(len(names)), None
    for attempt in range(4):
        point = rng.uniform(low + 0.2 * (high - low), high)
        for iteration in range(60):
            residual, slopes = _linearise(equations, column, point, sizes)
            if np.abs(residual).max(initial=0.0) < 1e-10:
                if standing is not None or not (np.abs(point[is_speed]) < 1e-6).any():
                    return slopes.dense()
                # At a standstill any two time gaps are equal: look again, moving the speeds least.
                standing, weights = slopes.dense(), np.where(is_speed, 1e-4, 1.0)
                break
            # A duration that is held off 0 would stall the others, unless they take over its share.
            shares = weights * np.where(
                is_duration & (point > 0) & (attempt > 1), np.minimum(point, 1.0), 1.0
            )
            if not attempt and iteration < 2 and len(equations) > _MOST_DENSE:
                # Over so many phases the start is kilometres off. With the durations held, all is linear.
                shares = np.where(is_duration, 1e-6, shares)
            step = sizes * shares * slopes.least_step(shares, residual)
            # A duration of 0 would solve many equations, and mean nothing.
            point = np.where(is_duration & (point > 0), np.maximum(point - step, 0.2 * point), point - step)
    if standing is None:
        raise Infeasible
    return standing


class _Slopes(NamedTuple):
    """The entries of a Jacobian."""

    values: Floats
    places: tuple[Integers, Integers]
    shape: tuple[int, int]

    def dense(self) -> Floats:
        matrix = np.zeros(self.shape)
        matrix[self.places] = self.values
        return matrix

    def least_step(self, shares: Floats, residual: Floats) -> Floats:
        """Times `shares`, it is the step that undoes the residual and moves the unknowns least."""
        if len(residual) <= _MOST_DENSE:
            dense = self.dense()
            damped = (dense * shares) @ dense.T + _DAMPING * np.eye(len(residual))
            return np.asarray(dense.T @ np.linalg.solve(damped, residual))
        from scipy import sparse
        from scipy.sparse.linalg import spsolve

        matrix = sparse.csr_array((self.values, self.places), self.shape)
        # The product of the two would be dense wherever many equations share an unknown.
        unknowns, equations = (
            sparse.eye_array(len(shares)),
            -_SPARSE_DAMPING * sparse.eye_array(len(residual)),
        )
        whole = sparse.block_array([[unknowns, matrix.T], [matrix * shares, equations]], format="csc")
        return np.asarray(spsolve(whole, np.append(np.zeros(len(shares)), residual))[: len(shares)])


def _linearise(
    equations: list[Range], column: dict[str, int], point: Floats, sizes: Floats
) -> tuple[Floats, _Slopes]:
    """With each unknown counted in its size, and each equation in its steepest slope."""
    values, residual = point.tolist(), [-equation.low for equation in equations]
    entries: dict[tuple[int, int], float] = defaultdict(float)
    for row, equation in enumerate(equations):
        for monomial, coefficient in equation.polynomial.items():
            factors = [values[column[name]] for name in monomial]
            residual[row] += coefficient * math.prod(factors)
            for position, name in enumerate(monomial):
                others = factors[:position] + factors[position + 1 :]
                entries[row, column[name]] += coefficient * math.prod(others)
    rows, columns = np.array(list(entries), dtype=np.int64).reshape(-1, 2).T
    slopes, norms = np.fromiter(entries.values(), float) * sizes[columns], np.full(len(equations), 1e-9)
    np.maximum.at(norms, rows, np.abs(slopes))
    return residual / norms, _Slopes(slopes / norms[rows], (rows, columns), (len(equations), len(values)))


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
