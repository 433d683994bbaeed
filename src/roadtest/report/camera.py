"""The rail on which a replay's camera runs: the part of the ego's route beside which the actors move."""

from dataclasses import dataclass

import numpy as np

from roadtest.core.arrays import Floats

_MOST_POINTS = 400


@dataclass(frozen=True, slots=True)
class Rail:
    line: Floats
    """The scenario's s, and x, y and heading, each along the last axis."""
    along: Floats
    """Where each actor is beside the rail, with the shape (samples, actors); `aside` is how far from it."""
    aside: Floats


def rail(route: Floats, x: Floats, y: Floats) -> Rail:
    """`route` is as a Rail's line, and `x` and `y` have the shape (samples, actors)."""
    points, places = route[1] + 1j * route[2], x + 1j * y
    stride = len(points) // 60 + 1
    roughly = np.abs(places[..., None] - points[::stride]).argmin(axis=-1) * stride
    around = np.clip(roughly[..., None] + np.arange(-stride, stride + 1), 0, len(points) - 1)
    nearest = np.take_along_axis(
        around, np.abs(places[..., None] - points[around]).argmin(axis=-1)[..., None], -1
    )[..., 0]
    offsets = (places - points[nearest]) * np.exp(-1j * route[3, nearest])
    first, last = max(nearest.min() - 1, 0), nearest.max() + 2
    return Rail(
        route[:, first : last : (last - first) // _MOST_POINTS + 1],
        route[0, nearest] + offsets.real,
        offsets.imag,
    )
