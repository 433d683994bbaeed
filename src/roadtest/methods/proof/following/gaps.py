"""The gap from which the ego is safe for good, by its speed and the lead's.

A table has a row for each speed of the lead and a column for each of the ego, and is bilinear in between.
It is raised until, from every gap on or above it, the next gap is on or above it too. Only the hardest
acceleration has to be tried, since what is needed after a step is taken to grow with the ego's speed.
"""

import math
from typing import NamedTuple

import numpy as np

from roadtest.core.arrays import Floats, Integers
from roadtest.core.compiled import inlined, kernel
from roadtest.methods.proof.following.ceilings import ACCELERATION, BY_LEAD, BY_OWN, HEIGHT, Ceilings

FINER = 4
"""So many of a table's tiles lie along a tile of the ceilings."""
SAG = 2e-5
"""How far below the table one step may end, in m. It covers the rounding here, too."""
_OVERSHOOT, _SWEEPS_PER_ROW, _FIRST_SWEEPS = 1e-3, 12, 1500
_LOWER, _UPPER, _BETWEEN, _EXCESS, _WORK = range(5)


class Slowing(NamedTuple):
    """A lead that brakes at a rate in one range, to a speed in another, and keeps that.

    If the mildest rate is negative, it *roams*: it takes any of those rates at any step, within those speeds.
    """

    mildest: float
    hardest: float
    slowest: int
    """These two are rows."""
    fastest: int
    tiles: int
    """The ego stays within the first so many tiles of its speed."""

    @property
    def roams(self) -> bool:
        return self.mildest < 0

    def covers(self, other: "Slowing") -> bool:
        rates = self.mildest <= other.mildest and other.hardest <= self.hardest
        return (
            rates
            and self.slowest <= other.slowest
            and other.fastest <= self.fastest
            and other.tiles <= self.tiles
        )


def safe_gaps(ceilings: Ceilings, lead: Slowing, least: Floats | float) -> Floats:
    """From the row `lead.slowest` on, as far as there are any; one row alone says nothing.

    No gap is below `least`: a number, or the values at the corners of the ceilings' tiles.
    """
    rows = max(FINER * lead.tiles + 1 if lead.hardest else 0, lead.fastest + 2)
    rows = lead.fastest + 1 if lead.roams else rows
    shape = min(rows, FINER * ceilings.shape[0] + 1), FINER * lead.tiles + 1
    gaps = _finer(least, shape) if isinstance(least, np.ndarray) else np.full(shape, least)
    spacing, work = ceilings.spacing / FINER, np.zeros((_WORK, gaps.shape[1]))
    mildest, hardest = (rate * ceilings.dt / spacing for rate in (lead.mildest, lead.hardest))
    plain = ceilings.starts, ceilings.shape[1], ceilings.slabs, spacing, ceilings.dt
    last = _raise_all(gaps, *plain, mildest, hardest, lead.slowest, min(lead.fastest, len(gaps) - 1), work)
    # A lead that roams gets from any row to those that do not hold.
    return gaps[lead.slowest : (lead.slowest if lead.roams and last < lead.fastest else last) + 1]


def _finer(corners: Floats, shape: tuple[int, int]) -> Floats:
    """The same bilinear function, at the knots of a table."""
    for count in shape[::-1]:
        whole, part = np.divmod(np.arange(count), FINER)
        corners = corners.T
        corners = corners[whole] + (corners[whole + (part > 0)] - corners[whole]) * (part / FINER)[:, None]
    return np.ascontiguousarray(corners)


@inlined
def _needed(out: Floats, gaps: Floats, low: float, high: float, stride: float) -> None:
    """The most, over the rows between these two, of the gap less what the lead gains by ending so fast."""
    out[:] = -math.inf
    at = low
    while True:
        row = min(int(at), len(gaps) - 2)
        share, gain, lower, upper = at - row, at * stride, gaps[row], gaps[row + 1]
        for column in range(len(out)):
            out[column] = max(out[column], lower[column] + share * (upper[column] - lower[column]) - gain)
        if at >= high:
            return
        at = min(np.floor(at) + 1, high)


@inlined
def _highest_next(row: float, mildest: float, fastest: int) -> float:
    return min(row - mildest, fastest) if mildest < 0 else max(row - mildest, min(row, fastest))


@inlined
def _after_lead(
    work: Floats, gaps: Floats, row: int, drops: tuple[float, float], ends: tuple[int, int], stride: float
) -> None:
    """Along the two edges of a strip: the gap that is needed after the lead's step, by the ego's next speed.

    Between the places where the lead's next speed passes a row this is convex, so those are all to try.
    """
    (mildest, hardest), (slowest, fastest) = drops, ends
    lower, upper, between, excess = work[_LOWER], work[_UPPER], work[_BETWEEN], work[_EXCESS]
    excess[:] = 0.0
    for turn, share in enumerate((0.0, 1.0, mildest % 1, hardest % 1)):
        own, at = work[min(turn, _BETWEEN)], row + share
        _needed(own, gaps, max(at - hardest, slowest), _highest_next(at, mildest, fastest), stride)
        for column in range(len(own) if turn >= _BETWEEN else 0):
            chord = lower[column] + share * (upper[column] - lower[column])
            excess[column] = max(excess[column], between[column] - chord)
    for edge in (lower, upper):
        most = -math.inf
        for column in range(len(edge)):
            edge[column] = most = max(most, edge[column] + excess[column] + column * stride)


@inlined
def _shifted(edge: Floats, column: int, share: float) -> tuple[float, float]:
    """The ends of a line that is nowhere below the edge, over one tile's width from `column + share`."""
    last = len(edge) - 1
    first, second = edge[min(max(column, 0), last)], edge[min(max(column + 1, 0), last)]
    third = edge[min(max(column + 2, 0), last)]
    bulge = share * (1 - share) * max(2 * second - first - third, 0.0)
    return first + share * (second - first) + bulge, second + share * (third - second) + bulge


@inlined
def _is_above(slab: Floats, own: float, lead: float, spacing: float, corners: tuple[float, ...]) -> bool:
    top, across, up = slab[HEIGHT] + slab[BY_OWN] * own + slab[BY_LEAD] * lead, slab[BY_OWN], slab[BY_LEAD]
    return bool(
        (top >= corners[0])
        & (top + across * spacing >= corners[1])
        & (top + up * spacing >= corners[2])
        & (top + (across + up) * spacing >= corners[3])
    )


@inlined
def _tile(
    work: Floats, slabs: Floats, first: int, slab: int, row: int, column: int, spacing: float, dt: float
) -> tuple[float, float, float, float]:
    """The gaps that a tile's corners need. One above a slab's top is safe if that top is, at any acceleration
    that was still possible; so only the slabs below it are left, with their lesser acceleration.
    """
    stride, own, lead = 0.5 * spacing * dt, column * spacing, row * spacing
    while True:
        shift = slabs[slab, ACCELERATION] * dt / spacing
        whole = np.floor(shift)
        lower = _shifted(work[_LOWER], column + int(whole), shift - whole)
        upper = _shifted(work[_UPPER], column + int(whole), shift - whole)
        closing = (column - row) * stride
        corners = (
            lower[0] + closing,
            lower[1] + closing + stride,
            upper[0] + closing - stride,
            upper[1] + closing,
        )
        found, step = slab, 1
        while step:
            if found - step >= first and _is_above(slabs[found - step], own, lead, spacing, corners):
                found, step = found - step, 2 * step
            else:
                step //= 4 if step > 3 else 2
        if found == slab:
            return corners
        slab = found


@kernel
def _raise_all(
    gaps: Floats,
    starts: Integers,
    tiles: int,
    slabs: Floats,
    spacing: float,
    dt: float,
    mildest: float,
    hardest: float,
    slowest: int,
    fastest: int,
    work: Floats,
) -> int:
    """Gives the last row that holds. The lead's speed drops by `mildest` to `hardest` rows in a step."""
    rows, columns = gaps.shape
    row, reached, sweeps = slowest, slowest, 0
    while row < rows - 1:
        reached, sweeps = max(reached, row), sweeps + 1
        if sweeps > _FIRST_SWEEPS + (_SWEEPS_PER_ROW + 2 * max(-mildest, 0.0)) * (reached - slowest):
            return row
        _after_lead(work, gaps, row, (mildest, hardest), (slowest, fastest), 0.5 * spacing * dt)
        raised, extra = rows + 1, _OVERSHOOT * (_highest_next(row + 1, mildest, fastest) > row - 1)
        for column in range(columns - 1):
            tile = row // FINER * tiles + column // FINER
            corners = _tile(work, slabs, starts[tile], starts[tile + 1] - 1, row, column, spacing, dt)
            for corner in range(4):
                own, across = row + corner // 2, column + corner % 2
                if corners[corner] > gaps[own, across] + 0.5 * SAG:
                    gaps[own, across], raised = corners[corner] + extra, min(raised, own)
        row += 1
        # A strip from which the lead can reach a row that was raised has to be tried again.
        while row > slowest and _highest_next(row, mildest, fastest) > raised - 1:
            row -= 1
    return int(rows - 1)
