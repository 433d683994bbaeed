"""Signed distances to a polygon: positive inside it."""

from collections.abc import Sequence
from functools import reduce

import numpy as np

from roadtest.core.arrays import Floats, Real
from roadtest.core.compiled import inlined, kernel
from roadtest.core.elementwise import clip, maximum, minimum, where
from roadtest.motion.boxes import Box, clearance

Corners = Sequence[tuple[Real, Real]]


def point_depth(x: Real, y: Real, corners: Corners) -> Real:
    """A point is inside if a ray from it crosses the outline an odd number of times."""
    edges = _edges(corners)
    if _suit_kernels(corners, x, y):
        nearest, sign = np.full(x.shape, np.inf), np.full(x.shape, -1.0)
        ends = np.array(edges, float).reshape(-1, 4)
        _reach_edges(np.ascontiguousarray(x), np.ascontiguousarray(y), ends, nearest, sign)
        return np.multiply(np.sqrt(nearest, out=nearest), sign, out=nearest)
    least: Real = np.inf
    inside: Real = False
    for start, end in edges:
        squared, crosses = _to_edge(x, y, *start, *end)
        least, inside = np.minimum(least, squared), inside ^ crosses
    return np.sqrt(least) * np.where(inside, 1.0, -1.0)


def box_depth(box: Box, corners: Corners) -> Real:
    """Minus the distance while they are apart; else the depth of the overlap, or of the centre if more."""
    edges = [_as_box(*start, *end) for start, end in _edges(corners)]
    if _suit_kernels(corners, *box[:4]) and all(np.shape(own) == box.x.shape[1:] for own in box[4:]):
        apart = np.full(box.x.shape, np.inf)
        x, y, cos, sin, long, wide = (np.ascontiguousarray(own, float) for own in box)
        _clear_edges(x, y, cos, sin, long, wide, np.array(edges, float), apart)
    else:
        apart = reduce(np.minimum, (clearance(box, edge) for edge in edges))
    return np.maximum(-apart, point_depth(box.x, box.y, corners))


def _suit_kernels(corners: Corners, *arrays: Real) -> bool:
    """Arrays of the shape (time, test), and one polygon for all. The kernels give the same bits, sooner."""
    return all(
        type(own) is np.ndarray and own.dtype == float and own.ndim == 2 and own.shape == arrays[0].shape
        for own in arrays
    ) and all(isinstance(own, float) and abs(own) < 1e100 for corner in corners for own in corner)


def _as_box(x0: Real, y0: Real, x1: Real, y1: Real) -> Box:
    angle, half = np.arctan2(y1 - y0, x1 - x0), 0.5 * np.hypot(x1 - x0, y1 - y0)
    return Box(0.5 * (x0 + x1), 0.5 * (y0 + y1), np.cos(angle), np.sin(angle), half, 0.0)


@inlined
def _to_edge(x: Real, y: Real, x0: Real, y0: Real, x1: Real, y1: Real) -> tuple[Real, Real]:
    """The square of the distance, and whether the ray crosses it."""
    dx, dy, px, py = x1 - x0, y1 - y0, x - x0, y - y0
    share = clip((px * dx + py * dy) / maximum(dx * dx + dy * dy, 1e-300), 0.0, 1.0)
    squared = np.square(px - share * dx) + np.square(py - share * dy)
    return squared, ((y0 > y) != (y1 > y)) & ((px * dy < py * dx) == (dy > 0))


@kernel
def _reach_edges(x: Floats, y: Floats, edges: Floats, nearest: Floats, sign: Floats) -> None:
    for time in range(len(x)):
        xs, ys, least, side = x[time], y[time], nearest[time], sign[time]
        for edge in edges:
            x0, y0, x1, y1 = edge[0], edge[1], edge[2], edge[3]
            for i in range(len(xs)):
                squared, crosses = _to_edge(xs[i], ys[i], x0, y0, x1, y1)
                least[i], side[i] = minimum(least[i], squared), where(crosses, -side[i], side[i])


@kernel
def _clear_edges(
    x: Floats, y: Floats, cos: Floats, sin: Floats, long: Floats, wide: Floats, edges: Floats, apart: Floats
) -> None:
    for time in range(len(x)):
        xs, ys, coss, sins, least = x[time], y[time], cos[time], sin[time], apart[time]
        for own in edges:
            edge = Box(own[0], own[1], own[2], own[3], own[4], own[5])
            for i in range(len(xs)):
                box = Box(xs[i], ys[i], coss[i], sins[i], long[i], wide[i])
                # A kernel's minimum and maximum may lose a NaN.
                defined = 0.0 * (box.x + box.y + box.cos + box.half_length + box.half_width)
                least[i] = minimum(least[i], clearance(box, edge)) + defined


def _edges(corners: Corners) -> list[tuple[tuple[Real, Real], tuple[Real, Real]]]:
    return list(zip(corners, [*corners[1:], corners[0]], strict=True))
