"""The rail on which a replay's camera runs: a line along the road, worked out from the actors' traces."""

from dataclasses import dataclass

import numpy as np

from roadtest.core.arrays import Floats

_SPACING = 5.0  # m
_MOST_POINTS = 400
_STANDING = 0.01  # m; a shorter move tells no direction


@dataclass(frozen=True, slots=True)
class Rail:
    """Evenly spaced points, midway between the leftmost and the rightmost place that an actor reaches."""

    sign: int
    """-1 where traffic runs against OpenDRIVE's s, else 1. `along` is s times this."""
    along: Floats
    x: Floats
    y: Floats
    direction: Floats
    """Of travel, unwrapped."""


def rail(x: Floats, y: Floats, heading: Floats, s: Floats, t: Floats) -> Rail:
    """The arguments have the shape (samples, actors)."""
    world, on_road = x + 1j * y, s + 1j * t
    moved = np.abs(np.diff(on_road, axis=0)) > _STANDING
    if not moved.any():
        return Rail(1, s[0, :1], x[0, :1], y[0, :1], heading[0, :1])
    # A move in the world is the same move on the road, turned by the road's direction.
    turn = np.exp(1j * np.angle(np.diff(world, axis=0)[moved] / np.diff(on_road, axis=0)[moved]))
    sign = 1 if np.cos(np.angle(turn[0]) - heading[1:][moved][0]) >= 0 else -1
    middles, places = ((own[1:] + own[:-1])[moved] / 2 for own in (world, on_road))
    centres = middles + 1j * turn * ((t.min() + t.max()) / 2 - places.imag)
    order = np.argsort(sign * places.real, kind="stable")
    known = sign * places.real[order]
    along = np.linspace(known[0], known[-1], min(int((known[-1] - known[0]) / _SPACING) + 2, _MOST_POINTS))
    line = np.interp(along, known, centres[order])
    direction = np.interp(along, known, np.unwrap(np.angle(sign * turn[order])))
    return Rail(sign, along, line.real, line.imag, direction)
