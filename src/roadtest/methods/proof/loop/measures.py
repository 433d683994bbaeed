"""Measures between boxes, on sets. Their formulas would be enclosed too loosely, so these are bounds."""

import math
from functools import reduce
from typing import NamedTuple

import numpy as np

from roadtest.core.arrays import Real
from roadtest.core.elementwise import maximum, minimum
from roadtest.methods.proof.loop.body import Body, Ledger
from roadtest.methods.proof.loop.reals import is_zero, size
from roadtest.methods.proof.sets import values
from roadtest.methods.proof.sets.values import Value, hull, lower, upper
from roadtest.motion import bicycle, boxes, outlines
from roadtest.motion.boxes import Box, seen_from, shadow_reach

_DEEPEST, _ALIGNED, _DIAGONAL = 1e3, 0.2, 0.4143


class Mover(NamedTuple):
    body: Body
    box: Box


def distance(ledger: Ledger, one: Mover, other: Mover, dt: float) -> Real:
    """A sample also shows how near the two were in the steps next to it."""
    nearer = sum(map(size, _velocity(one, other)))
    for body in (one.body, other.body):
        turn = 0.0 if is_zero(body.across.slant) else _turning(body, dt)
        arm = upper(body.speed) + upper(body.build.length + body.build.width) * (0.5 / dt)
        nearer += upper(maximum(body.build.braking, body.build.most)) * dt + turn * arm
    return _clearance(ledger, one.box, other.box) - ledger.between(0.0, nearer * dt + 1e-3)


def time_to_collision(ledger: Ledger, one: Mover, other: Mover) -> Real:
    """No sooner than their shadows meet on each axis; and no later than a time at which they all do."""
    vx, vy = _velocity(one, other)
    shadows = [*_shadows(one.box, other.box, vx, vy), *_shadows(other.box, one.box, -vx, -vy)]
    soonest = reduce(
        maximum,
        (
            maximum(side * offset - reach, 0.0) / maximum(-side * rate, 1e-9)
            for offset, rate, reach in shadows
            for side in (1.0, -1.0)
        ),
    )
    then = minimum(upper(soonest), 1e6) * 1.002 + 0.002
    overlap = reduce(minimum, (reach - abs(offset + rate * then) for offset, rate, reach in shadows))
    latest = values.where(lower(overlap) > 1e-9 * then, then, math.inf)
    return values.meet(soonest + ledger.noise(latest - lower(soonest)), soonest, latest)


def depth(ledger: Ledger, mover: Mover, corners: outlines.Corners, of_centre: bool) -> Real:
    """`outlines.point_depth` or `box_depth`."""
    box, rectangle = mover.box, rectangle_of(corners)
    if rectangle is None:
        return outlines.point_depth(box.x, box.y, corners) if of_centre else outlines.box_depth(box, corners)
    # Counting the edges that a ray crosses would lose the sign wherever it passes a corner.
    dx, dy = abs(box.x - rectangle.x) - rectangle.half_length, abs(box.y - rectangle.y) - rectangle.half_width
    if of_centre:
        return maximum(-maximum(dx, dy), 0.0) - _beyond(dx, dy)
    if abs(math.sin(2 * mover.body.build.course.heading_near(rectangle.x, rectangle.y))) < 2 * _ALIGNED:
        apart = _clearance(ledger, rectangle, box)
    else:
        apart = boxes.clearance(box, rectangle)
    deepest = max(rectangle.half_length, rectangle.half_width) + upper(box.half_length + box.half_width)
    return ledger.between(0.0, (lower(apart) <= 0) * deepest) - maximum(apart, 0.0)


def _clearance(ledger: Ledger, own: Box, other: Box) -> Real:
    """`boxes.clearance`: the other lies within its shadows on the own axes, and fills them but for a rim."""
    seen = seen_from(own, other)
    along, across = shadow_reach(own, seen)
    dx, dy = abs(seen.x) - along, abs(seen.y) - across
    rim = upper(2 * maximum(seen.half_length, seen.half_width) * size(seen.cos * seen.sin))
    least, shadow = _beyond(dx, dy), minimum(along - own.half_length, across - own.half_width)
    most = values.where(lower(shadow) > rim, _beyond(hull(dx) + rim, hull(dy) + rim, False), math.inf)
    return values.meet(least + ledger.between((lower(least) <= 0) * -_DEEPEST, rim), -_DEEPEST, most)


def _beyond(dx: Real, dy: Real, keeps_form: bool = True) -> Real:
    """The length of what is positive of the two: the longer part, and what the shorter one adds to that.

    Only the longer part keeps its form. The squares of forms would be loose, and dear in a careful run.
    """
    one, other = (maximum(hull(own), 0.0) for own in (dx, dy))
    length = np.sqrt(np.square(one) + np.square(other))
    if not keeps_form:
        return length
    shorter, longer = minimum(one, other), maximum(maximum(dx, dy), 0.0)
    added = minimum(np.square(shorter) / maximum(length + hull(longer), 1e-100), _DIAGONAL * shorter)
    return values.meet(longer + added, length, length)


def rectangle_of(corners: outlines.Corners) -> Box | None:
    """If that is what they make, along the axes and the same in all tests."""
    xs, ys = zip(*corners, strict=True)
    if len(corners) != 4 or Value in map(type, xs + ys) or len(set(corners)) != 4:
        return None
    if any(
        (a[0] == b[0]) == (a[1] == b[1]) for a, b in zip(corners, [*corners[1:], corners[0]], strict=True)
    ):
        return None
    (x, length), (y, width) = ((0.5 * (max(own) + min(own)), 0.5 * (max(own) - min(own))) for own in (xs, ys))
    return Box(x, y, 1.0, 0.0, length, width)


def _velocity(one: Mover, other: Mover) -> tuple[Real, Real]:
    own, others = one.body.speed, other.body.speed
    return others * other.box.cos - own * one.box.cos, others * other.box.sin - own * one.box.sin


def _shadows(own: Box, other: Box, vx: Real, vy: Real) -> list[tuple[Real, Real, Real]]:
    """Along and across `own`: the other's offset, its rate, and within what offset the shadows overlap."""
    seen = seen_from(own, other)
    along, across = shadow_reach(own, seen)
    return [(seen.x, vx * own.cos + vy * own.sin, along), (seen.y, vy * own.cos - vx * own.sin, across)]


def _turning(body: Body, dt: float) -> Real:
    """A bound on how far its heading can change in a step next to this sample."""
    speed, build = hull(body.speed), body.build
    change = dt * upper(maximum(build.most, build.braking))
    grip = bicycle.GRIP_PER_BRAKING * upper(build.braking)
    by_lock, by_grip = upper(speed + change) * upper(build.tightest), grip / maximum(lower(speed), 0.1)
    return dt * upper(minimum(by_lock, by_grip))
