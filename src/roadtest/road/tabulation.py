"""Samples centre lines into the engine's table."""

import math
from collections.abc import Sequence

import numpy as np

from roadtest.core.arrays import Floats, Integers
from roadtest.road.centre_line import CentreLine
from roadtest.road.corridors import FIRST_EDGE, HEADING, PAVED_LEFT, PAVED_RIGHT, SPEED_LIMIT, Corridors, X, Y

POSITION_TOLERANCE = 0.002  # m
HEADING_TOLERANCE = 0.001  # rad
PAVED_TOLERANCE = 0.05  # m
FINEST_SPACING = 0.5  # m
LIMIT_SPACING = 2.0  # m, at most, on a corridor whose speed limit changes

Sampled = tuple[float, float, Floats]
"""A corridor's start, end, and columns at evenly spaced s."""


def tabulate(corridors: Sequence[Sampled], origins: Sequence[float]) -> Corridors:
    start, end = (np.array([each[index] for each in corridors], dtype=float) for index in (0, 1))
    columns, rows = np.array([each[2].shape for each in corridors], dtype=np.int64).reshape(-1, 2).T.copy()
    first_row = np.cumsum(rows) - rows
    table = np.empty((rows.sum(), columns.max(initial=FIRST_EDGE + 2)))
    for first, (_, _, own) in zip(first_row, corridors, strict=True):
        block = table[first : first + own.shape[1]]
        block[:, : len(own)], block[:, len(own) :] = own.T, own[-1:].T
    spacing, lanes = (end - start) / (rows - 1), columns - FIRST_EDGE - 1
    return Corridors(table, first_row, rows, start, end, spacing, lanes, np.array(origins, dtype=float))


def finely(line: CentreLine, start: float, end: float) -> Sampled:
    return start, end, line.columns(np.linspace(start, end, math.ceil((end - start) / FINEST_SPACING) + 1))


def coarsely(line: CentreLine) -> Sampled:
    """Add rows until reading them as the engine does gives the true line."""
    start, end = float(line.s[0]), float(line.s[-1])
    at_knots = line.columns(line.s)
    has_one_limit = (at_knots[SPEED_LIMIT] == at_knots[SPEED_LIMIT, 0]).all()
    steps = 1 if has_one_limit else math.ceil((end - start) / LIMIT_SPACING)
    while (spacing := (end - start) / steps) > FINEST_SPACING:
        on_grid = line.columns(np.linspace(start, end, 2 * steps + 1))
        rows, halfway = on_grid[:, ::2], on_grid[:, 1::2]
        # Halfway between two rows either may be the nearest, so both are tried.
        middles, others = np.arange(0.5, steps, dtype=np.float64), (line.s - start) / spacing
        place = np.concatenate([middles, middles, others])
        nearest = np.concatenate([middles - 0.5, middles + 0.5, np.rint(others)])
        truth = np.hstack([halfway, halfway, at_knots])
        if (worst := _worst_error(rows, spacing, place, nearest.astype(np.int64), truth)) <= 1:
            return start, end, rows
        # Errors fall at most about as the cube of the spacing, so this seldom overshoots by much.
        steps = math.ceil(steps * min(max(math.cbrt(worst), 1.5), 32))
    return finely(line, start, end)


def _worst_error(rows: Floats, spacing: float, place: Floats, nearest: Integers, truth: Floats) -> float:
    """The engine's largest error at these places (counted in rows), as a multiple of its tolerance."""
    x, y, heading, curvature = rows[:PAVED_RIGHT].take(nearest, axis=1)
    ds = (place - nearest) * spacing
    dx, dy, turn = truth[X] - x, truth[Y] - y, truth[HEADING] - heading
    cos, sin = np.cos(heading), np.sin(heading)
    ahead, left = dx * cos + dy * sin, dy * cos - dx * sin
    # The osculating circle is worst far from the centre line, at one of the outer edges.
    t = truth[[FIRST_EDGE, -1]]
    u, w = ahead - t * np.sin(turn), left + t * np.cos(turn)
    position = max(np.abs(w - curvature * u**2 / 2 - t).max(), np.abs(ahead - ds).max())

    def interpolation(column: int) -> float:
        return float(np.abs(np.interp(place, np.arange(rows.shape[1]), rows[column]) - truth[column]).max())

    return float(
        max(
            max(position, *map(interpolation, range(FIRST_EDGE, len(rows)))) / POSITION_TOLERANCE,
            max(interpolation(PAVED_RIGHT), interpolation(PAVED_LEFT)) / PAVED_TOLERANCE,
            np.abs(turn - curvature * ds).max() / HEADING_TOLERANCE,
        )
    )
