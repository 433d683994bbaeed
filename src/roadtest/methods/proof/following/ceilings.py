"""Bounds on the ego's acceleration, for every gap and both speeds.

Each square tile of the two speeds has a stack of slabs, and each slab a plane as its top. Up to that gap the
ego accelerates no more than the slab says. The tops are guessed from points, so that they lie along the
driver's guards; what each slab says is then enclosed.
"""

from collections.abc import Generator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from roadtest.core.arrays import Floats, Integers
from roadtest.methods.proof.following.law import NEAREST, Law
from roadtest.methods.proof.following.steps import UNSEEN, Unfit
from roadtest.methods.proof.loop.body import ROUNDING

HEIGHT, BY_OWN, BY_LEAD, ACCELERATION = range(4)
PADDING = 1e-3
"""The bounds hold for speeds that lie so far outside a tile, too."""
_TILES, _LEVEL, _APART = 128, 0.25, 0.25
_GAPS = NEAREST + UNSEEN * np.linspace(0.0, 1.0, 48) ** 2
_PROBES = np.append([-16.0, -4.0], _GAPS)
"""A top that passes through a gap of 0 gets its tilt from beyond that."""
_HALVINGS, _LOWERINGS = 10, 0.01 * 1.6 ** np.arange(16)
_PLATEAU, _CROSSING, _ROWS_AT_ONCE = 0.002, 0.5, 4
_RUNS_AWAY = "the driver may speed up without end"


@dataclass(frozen=True)
class Ceilings:
    """The ego never leaves the speeds of its tiles."""

    shape: tuple[int, int]
    """How many tiles there are along the lead's speed, and along the ego's."""
    spacing: float
    dt: float
    starts: Integers
    """Where each tile's slabs begin. The last of them has no top."""
    slabs: Floats

    @cached_property
    def briskest(self) -> float:
        return float(self.slabs[:, ACCELERATION].max(initial=0.0))


def ceilings_of(law: Law, most_bytes: float) -> Generator[None, None, Ceilings]:
    """It yields between parts of the work. Raises Unfit."""
    handover, own_speed, lead_speed = law.handover, law.handover.own_speed[1], law.handover.lead_speed[1]
    if not np.isfinite([own_speed, lead_speed, *handover.braking, *handover.most]).all():
        raise Unfit("the vehicles' speeds or limits have no bound")
    if (fastest := _fastest(law, own_speed, lead_speed)) is None:
        raise Unfit(_RUNS_AWAY)
    spacing = max(fastest, lead_speed) / (_TILES - 3)
    shape = int(lead_speed / spacing) + 1, int(fastest / spacing) + 3
    lead, own = (np.asarray(spacing * np.arange(count + 1), np.float64) for count in shape)
    levels, counts, parts = _levels(law, own, lead), list[Integers](), list[Floats]()
    for row in range(0, shape[0], _ROWS_AT_ONCE):
        yield
        tiles, slabs = _slabs(law, levels, own, lead[row : row + _ROWS_AT_ONCE + 1])
        counts.append(np.bincount(tiles))
        parts.append(slabs)
        if not np.isfinite(slabs).all():
            raise Unfit("the driver's command may be undefined at some gap and speeds")
        if sum(own.nbytes for own in parts) > most_bytes:
            raise Unfit("the scenario has too many branches")
    starts, slabs = np.cumsum(np.concatenate([[0], *counts])), np.concatenate(parts)
    wanted = np.clip(slabs[:, ACCELERATION], -handover.braking[0], handover.most[1])
    reached = own[1:] + law.dt * wanted[starts[1:] - 1].reshape(shape)
    slabs[:, ACCELERATION] = wanted + ROUNDING / law.dt
    if not reached.max() <= own[-1] + ROUNDING:
        raise Unfit(_RUNS_AWAY)
    return Ceilings(shape, spacing, law.dt, starts, slabs)


def _fastest(law: Law, own_speed: float, lead_speed: float) -> float | None:
    """A speed that the driver seems not to exceed."""
    own, lead = own_speed + _APART * np.arange(-8, 200), np.linspace(0.0, lead_speed, 8)
    commands = law.guess(_GAPS[:, None, None], np.maximum(own, 0.0), lead[:, None]).max(axis=(0, 1))
    reached, speeds_up = own + _APART + law.dt * np.fmin(commands, law.handover.most[1]), ~(commands <= 0)
    return None if speeds_up[-1] else float(reached[speeds_up].max(initial=own_speed))


def _levels(law: Law, own: Floats, lead: Floats) -> Floats:
    """Even steps, and the values on which the driver dwells, which take the place of the nearest."""
    least, most = -law.handover.braking[0], law.handover.most[1]
    wanted = np.clip(law.guess(_GAPS[:, None, None], own[::2], lead[::2, None]), least, most)
    found, counts = np.unique(wanted[np.isfinite(wanted)], return_counts=True)
    plateaus = found[counts > max(_PLATEAU * wanted.size, wanted[:, :, 0].size)]
    # One lies just below 0, for the ego to be shown to stop.
    even = _LEVEL * (np.arange(np.ceil(least / _LEVEL), most / _LEVEL) - 0.2)
    apart = np.abs(even[:, None] - plateaus).min(axis=1, initial=np.inf) > 0.5 * _LEVEL
    return np.sort(np.concatenate([even[apart], plateaus[plateaus < most]])) + 1e-9


def _crossings(law: Law, levels: Floats, own: Floats, lead: Floats) -> Floats:
    """(lead, own, level): about the gap at which the command first exceeds the level, up to UNSEEN."""
    highest = np.fmax.accumulate(law.guess(_PROBES, own[:, None], lead[:, None, None]), axis=-1)
    after = len(_PROBES) - (highest[:, :, None, :] > levels[:, None]).sum(axis=-1)
    crossings = np.where(after > 0, UNSEEN, _PROBES[0])
    row, column, level = inside = np.nonzero((after > 0) & (after < len(_PROBES)))
    low, high = _PROBES[after[inside] - 1], _PROBES[after[inside]]
    for _ in range(_HALVINGS):
        middle = 0.5 * (low + high)
        below = law.guess(middle, own[column], lead[row]) <= levels[level]
        low, high = np.where(below, middle, low), np.where(below, high, middle)
    crossings[inside] = low
    return crossings


def _slabs(law: Law, levels: Floats, own: Floats, lead: Floats) -> tuple[Integers, Floats]:
    """Of the tiles between these speeds: the tile of each slab, and the slabs."""
    spacing, crossings = own[1], _crossings(law, levels, own, lead)
    crossings = np.concatenate([crossings, np.full((*crossings.shape[:2], 1), UNSEEN)], axis=-1)
    corners = np.stack([crossings[:-1, :-1], crossings[:-1, 1:], crossings[1:, :-1], crossings[1:, 1:]])
    wanted = np.asarray(
        ((np.diff(corners, prepend=0.0) > 0) & (corners > 0)).any(axis=0) & (corners < UNSEEN).any(axis=0)
    )
    wanted[..., -1] = True
    row, column, level = np.nonzero(wanted)
    corners, tiles = corners[:, wanted], row * (len(own) - 1) + column
    tilt = np.array([[-1, 1, -1, 1], [-1, -1, 1, 1]]) @ corners / (2 * spacing)
    padded = np.array([[-PADDING], [spacing + PADDING]])
    speeds = np.maximum(np.stack([own[column] + padded, lead[row] + padded]), 0.0)
    at_corners = speeds[0, [0, 1, 0, 1]], speeds[1, [0, 0, 1, 1]]
    rises = tilt[0] * at_corners[0] + tilt[1] * at_corners[1]
    height = np.where(level < len(levels), (corners - rises).min(axis=0), UNSEEN)

    def bounds(own: Integers, depth: Floats | float) -> Floats:
        heights = np.stack([height[own] - depth, height[own]])
        return law.bounds(heights, speeds[0][:, own], speeds[1][:, own], tilt[:, own])

    # A top that touches a guard would get the value from beyond it.
    limits = np.append(levels, np.inf)[level] + 2 * _LEVEL
    jumps = np.flatnonzero(limits < law.guess(corners.max(axis=0) + 2.0, speeds[0, 0], speeds[1, 0]))
    for lowering in _LOWERINGS:
        jumps = jumps[bounds(jumps, 0.0)[1] > limits[jumps]]
        height[jumps] -= lowering
    # A top that cuts steeply through a lower one would hide that from the search in `gaps`.
    highest = np.zeros((4, *wanted.shape))
    highest[:, wanted] = height + rises
    crossed = (np.maximum.accumulate(highest, axis=-1) - np.maximum(highest, 0.0)).max(axis=0)
    kept = np.flatnonzero(
        ((height + rises).max(axis=0) > NEAREST) & (crossed[wanted] <= _CROSSING) | (level == len(levels))
    )
    tops, lowest = (height + rises)[:, kept], np.diff(tiles[kept], prepend=-1) > 0
    depth = (tops - np.where(lowest, 0.0, np.roll(tops, 1, axis=1))).max(axis=0)
    low, high = bounds(kept, np.maximum(depth, 0.0) + 1e-6)
    stacks = np.full(wanted.shape, -np.inf)
    places = row[kept], column[kept], level[kept]
    stacks[places] = np.where(low > -1e300, high, np.inf)
    most = np.maximum.accumulate(stacks, axis=-1)[places]
    return tiles[kept], np.stack([height[kept], *tilt[:, kept], most], axis=1)
