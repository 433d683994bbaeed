"""Makes a line of knots smooth where the map jumps or kinks, or a route changes lanes."""

import math
from collections.abc import Mapping

import numpy as np

from roadtest.core.arrays import Floats
from roadtest.road import legs as knot
from roadtest.road.plane import wrapped

GENTLE_CURVATURE = 0.001  # 1/m that mending may add, if it finds the room
MIN_REACH, MAX_REACH = 2.0, 20.0  # m to either side of a seam
KINK_REACH = 1.0  # m·rad; keeps the line within 0.13 m of a kinked lane's middle
UNNOTICED_GAP, UNNOTICED_KINK = 5e-4, 2e-4  # m, rad
MIN_KNOT_SPACING = 0.02  # m
MAX_PAVED_SLOPE = 1.0  # the engine extrapolates the edges from a row, and would overshoot a step

Reach = tuple[float, float]
"""The metres before and after a seam over which a sideways step is spread."""


def distances(knots: Floats) -> Floats:
    """The length of the line up to each knot. It falls where the next road starts before the last ends."""
    s: Floats = np.concatenate([[0.0], np.cumsum(_steps(knots)[0])])
    return s


def mended(knots: Floats, lane_changes: Mapping[int, Reach]) -> Floats:
    """Changes `knots`. `lane_changes` has the legs that start in another lane than the last one ends in."""
    heading = knots[knot.HEADING]
    heading[1:] -= 2 * np.pi * np.cumsum(np.round(np.diff(heading) / (2 * np.pi)))
    _close_seams(knots, lane_changes)
    s = distances(knots)
    ahead = np.append(np.minimum.accumulate(s[::-1])[::-1][1:], np.inf)
    knots = knots[:, s < ahead - MIN_KNOT_SPACING]
    s = distances(knots)
    knots[knot.RIGHT], knots[knot.LEFT] = -_tapered(s, -knots[knot.RIGHT]), _tapered(s, knots[knot.LEFT])
    return knots


def _steps(knots: Floats) -> tuple[Floats, Floats]:
    """From each knot to the next: the length of the arc, and what is left over sideways."""
    dx, dy, turn = np.diff(knots[[knot.X, knot.Y, knot.HEADING]])
    turn = wrapped(turn)
    direction = knots[knot.HEADING, :-1] + turn / 2
    cos, sin = np.cos(direction), np.sin(direction)
    return (dx * cos + dy * sin) * (1 + turn * turn / 24), dy * cos - dx * sin


def _close_seams(knots: Floats, lane_changes: Mapping[int, Reach]) -> None:
    is_seam = np.diff(knots[[knot.LEG, knot.PIECE]]).any(axis=0)
    seams = np.flatnonzero(is_seam)
    if not len(seams):
        return
    (lengths, gaps), turns = _steps(knots), np.diff(knots[knot.HEADING])
    s = np.concatenate([[0.0], np.cumsum(np.maximum(lengths, 0))])
    bends = np.append(np.where(is_seam, 0.0, turns / np.maximum(lengths, 1e-3)), 0.0)
    # A seam that has a length may turn as the road does on either side of it.
    usual = np.sort([bends[seams - 1], bends[seams + 1]], axis=0) * np.maximum(lengths[seams], 0)
    kinks = turns[seams] - np.clip(turns[seams], *usual)
    jumps = knots[knot.FIRST_EDGE :, seams + 1] - knots[knot.FIRST_EDGE :, seams]
    sizes = np.maximum(np.abs(gaps[seams]), np.abs(jumps).max(axis=0))
    bends[seams] = bends[seams - 1]
    left, slope = np.zeros((2, len(s)))
    for index in np.flatnonzero((sizes > UNNOTICED_GAP) | (np.abs(kinks) > UNNOTICED_KINK)):
        seam, kink = int(seams[index]), float(kinks[index])
        old_leg, new_leg = knots[knot.LEG, seam : seam + 2].astype(int).tolist()
        reach = _within_reach(math.sqrt(1.5 * sizes[index] / GENTLE_CURVATURE))
        changes = [lane_changes[leg] for leg in range(old_leg + 1, new_leg + 1) if leg in lane_changes]
        near, _, share, rate = _transition(s, seam, changes[0] if changes else (reach, reach))
        left[near] += gaps[seam] * share
        slope[near] += gaps[seam] * rate
        knots[knot.FIRST_EDGE :, near] += jumps[:, index, None] * share
        if abs(kink) > UNNOTICED_KINK:
            reach = _within_reach(min(1.5 * abs(kink) / GENTLE_CURVATURE, KINK_REACH / abs(kink)))
            near, past, share, rate = _transition(s, seam, (reach, reach))
            left[near] += kink * past * share
            slope[near] += kink * (share + past * rate)
    if left.any() or slope.any():
        shift(knots, left, np.arctan(slope / np.maximum(1 - bends * left, 0.5)))


def _within_reach(reach: float) -> float:
    return min(max(reach, MIN_REACH), MAX_REACH)


def _transition(s: Floats, seam: int, reach: Reach) -> tuple[slice, Floats, Floats, Floats]:
    """The knots near a seam, their distance past it, a smooth step less the abrupt one, and its slope."""
    place, (before, after) = (s[seam] + s[seam + 1]) / 2, reach
    first, last = np.searchsorted(s, (place - before - 1e-9, place + after + 1e-9))
    past = s[first:last] - place
    u = np.clip((past + before) / (before + after), 0, 1)
    share = u * u * (3 - 2 * u) - (np.arange(first, last) > seam)
    return slice(first, last), past, share, 6 * u * (1 - u) / (before + after)


def shift(knots: Floats, left: Floats, turn: Floats) -> None:
    """Move the line and its lanes sideways. The paved edges stay where they are."""
    heading, skew, rate = knots[[knot.HEADING, knot.SKEW, knot.RATE]]
    knots[knot.X] -= left * np.sin(heading)
    knots[knot.Y] += left * np.cos(heading)
    knots[knot.ROAD_S] -= left * np.sin(skew) * rate
    knots[knot.ROAD_T] += left * np.cos(skew) * np.sign(rate)
    knots[[knot.HEADING, knot.SKEW]] += turn
    knots[[knot.RIGHT, knot.LEFT]] -= left


def _tapered(s: Floats, room: Floats) -> Floats:
    """The most room that is nowhere more than `room` and changes no faster than MAX_PAVED_SLOPE."""
    ramp = MAX_PAVED_SLOPE * s
    opening = np.minimum.accumulate(room - ramp) + ramp
    closing = np.minimum.accumulate((room + ramp)[::-1])[::-1] - ramp
    least = np.minimum(opening, closing)
    return np.where(least < room - 1e-6, least, room)
