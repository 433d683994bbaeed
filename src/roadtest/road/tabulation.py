"""Samples corridors into the engine's table, with as few rows as its accuracy allows."""

import math
from collections.abc import Sequence

import numpy as np

from roadtest.core.arrays import Floats, Integers
from roadtest.road.carriageways import Carriageway
from roadtest.road.corridors import CURVATURE, FIRST_EDGE, HEADING, PAVED_LEFT, PAVED_RIGHT, Corridors, X, Y
from roadtest.road.lanes import Direction

POSITION_TOLERANCE = 0.002  # m
HEADING_TOLERANCE = 0.001  # rad
FINEST_SPACING = 0.25  # m
BREAK_SPACING = 1.0
"""Metres. No spacing makes a jump or kink in the map accurate, so it is only kept within so short a row."""


def tabulate(carriageways: Sequence[Carriageway], origin: float) -> Corridors:
    tables = [_facing_traffic(way, _coarsest_rows(way)) for way in carriageways]
    rows = np.array([len(table) for table in tables], dtype=np.int64)
    columns = np.array([table.shape[1] for table in tables], dtype=np.int64)
    most = int(columns.max(initial=FIRST_EDGE + 2))
    padded = [table[:, np.minimum(np.arange(most), table.shape[1] - 1)] for table in tables]
    ends = np.array([[way.convert(way.start), way.convert(way.end)] for way in carriageways]).reshape(-1, 2)
    start, end = ends.min(axis=1), ends.max(axis=1)
    return Corridors(
        table=np.ascontiguousarray(np.concatenate([np.empty((0, most)), *padded])),
        first_row=np.cumsum(rows) - rows,
        rows=rows,
        start=start,
        end=end,
        spacing=(end - start) / (rows - 1),
        lanes=columns - FIRST_EDGE - 1,
        origin=np.full(len(tables), origin),
    )


def _sample(way: Carriageway, s: Floats) -> Floats:
    """The table's columns at each s, in the direction of the reference line; shape (columns, len(s))."""
    pose, offsets = way.road.line.at(s), way.offsets.at(s)
    return np.vstack([pose.x, pose.y, pose.heading, pose.curvature, offsets[0], offsets[-1], offsets[1:-1]])


def _facing_traffic(way: Carriageway, columns: Floats) -> Floats:
    table = columns.T
    if way.direction is Direction.FORWARD:
        return table
    table = table[::-1].copy()
    table[:, HEADING] += np.pi
    table[:, CURVATURE] *= -1
    table[:, [PAVED_RIGHT, PAVED_LEFT]] = -table[:, [PAVED_LEFT, PAVED_RIGHT]]
    table[:, FIRST_EDGE:] = -table[:, FIRST_EDGE:][:, ::-1]
    return table


def _coarsest_rows(way: Carriageway) -> Floats:
    """Add rows until reading them as the engine does gives the true road."""
    length = way.end - way.start
    most_steps = int(length / FINEST_SPACING)
    landmarks, breaks = _landmarks(way), _breaks(way)
    at_landmarks = _sample(way, landmarks)
    steps = 1
    while steps < most_steps:
        spacing = length / steps
        grid = np.linspace(way.start, way.end, 2 * steps + 1)
        on_grid = _sample(way, grid)
        rows, halfway = on_grid[:, ::2], on_grid[:, 1::2]
        # Halfway between two rows either may be the nearest, so both are tried.
        middles, others = np.arange(0.5, steps, dtype=np.float64), (landmarks - way.start) / spacing
        place = np.concatenate([middles, middles, others])
        nearest = np.concatenate([middles - 0.5, middles + 0.5, np.rint(others)])
        truth = np.hstack([halfway, halfway, at_landmarks])
        errors = _errors(rows, spacing, place, nearest.astype(np.int64), truth)
        if spacing <= BREAK_SPACING:
            beside_break = np.floor((breaks[:, None] + [-1e-6, 1e-6] - way.start) / spacing)
            errors[np.isin(np.floor(place), beside_break)] = 0.0
        if (worst := errors.max()) <= 1:
            return rows
        # Errors fall at most about as the cube of the spacing, so this seldom overshoots.
        more = math.ceil(steps * min(max(math.cbrt(worst), 1.15), 8))
        steps = min(more, math.ceil(length / BREAK_SPACING)) if spacing > BREAK_SPACING * 1.001 else more
    return _sample(way, np.linspace(way.start, way.end, most_steps + 1))


def _landmarks(way: Carriageway) -> Floats:
    """Places on both sides of each joint and between joints, so that no short feature is missed."""
    bounds = np.sort(np.concatenate([[way.start, way.end], way.joints()]))
    shares = np.array([1e-6, 0.21, 0.5, 0.79, 1 - 1e-6])  # an S-shaped cubic strays most at 0.21 and 0.79
    places: Floats = bounds[:-1, None] + np.diff(bounds)[:, None] * shares
    return places.ravel()


def _breaks(way: Carriageway) -> Floats:
    """The s at which the map itself jumps or kinks by more than the tolerances."""
    gaps, kinks = way.road.line.mismatches()
    in_line = way.road.line.joints[(gaps > POSITION_TOLERANCE) | (kinks > HEADING_TOLERANCE)]
    return np.concatenate([in_line, way.offsets.starts[1:][way.offsets.jumps() > POSITION_TOLERANCE]])


def _errors(rows: Floats, spacing: float, place: Floats, nearest: Integers, truth: Floats) -> Floats:
    """The engine's largest error at each place (counted in rows), as a multiple of its tolerance."""
    x, y, heading, curvature = rows[:PAVED_RIGHT].take(nearest, axis=1)
    ds = (place - nearest) * spacing
    dx, dy, turn = truth[X] - x, truth[Y] - y, truth[HEADING] - heading
    cos, sin = np.cos(heading), np.sin(heading)
    ahead, left = dx * cos + dy * sin, dy * cos - dx * sin
    # The osculating circle is worst far from the reference line, at one of the paved edges.
    t = truth[PAVED_RIGHT:FIRST_EDGE]
    u, w = ahead - t * np.sin(turn), left + t * np.cos(turn)
    sideways = np.abs(w - curvature * u**2 / 2 - t).max(axis=0)

    before = np.minimum(place.astype(np.int64), rows.shape[1] - 2)
    offsets = rows[PAVED_RIGHT:]
    between = offsets.take(before, axis=1) + np.diff(offsets).take(before, axis=1) * (place - before)
    interpolation = np.abs(between - truth[PAVED_RIGHT:]).max(axis=0)

    position = np.maximum(np.maximum(sideways, interpolation), np.abs(ahead - ds))
    worst: Floats = np.maximum(
        position / POSITION_TOLERANCE, np.abs(turn - curvature * ds) / HEADING_TOLERANCE
    )
    return worst
