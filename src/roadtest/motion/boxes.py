"""Distances and collisions between oriented boxes."""

import math
from typing import NamedTuple

import numpy as np

from roadtest.core.arrays import Real
from roadtest.core.compiled import inlined
from roadtest.core.elementwise import cos_sin, maximum, minimum, where

SWEEP_PIECE = 0.02
"""Seconds over which a sweep takes the motion as straight: the error is under 1 mm at 20 m/s²."""
SIDES = ("front", "rear", "left", "right")


class Box(NamedTuple):
    x: Real
    y: Real
    cos: Real
    sin: Real
    half_length: Real
    half_width: Real


class Pose(NamedTuple):
    x: Real
    y: Real
    heading: Real
    speed: Real


@inlined
def box_at(pose: Pose, length: Real, width: Real) -> Box:
    cos, sin = cos_sin(pose.heading)
    return Box(pose.x, pose.y, cos, sin, 0.5 * length, 0.5 * width)


@inlined
def seen_from(own: Box, other: Box) -> Box:
    dx, dy = other.x - own.x, other.y - own.y
    return Box(
        dx * own.cos + dy * own.sin,
        dy * own.cos - dx * own.sin,
        other.cos * own.cos + other.sin * own.sin,
        other.sin * own.cos - other.cos * own.sin,
        other.half_length,
        other.half_width,
    )


@inlined
def shadow_reach(own: Box, seen: Box) -> tuple[Real, Real]:
    """The offsets along and across `own` within which the two boxes' shadows overlap."""
    cos, sin = np.abs(seen.cos), np.abs(seen.sin)
    return (
        own.half_length + seen.half_length * cos + seen.half_width * sin,
        own.half_width + seen.half_length * sin + seen.half_width * cos,
    )


@inlined
def _shadow_gap(own: Box, other: Box) -> Real:
    seen = seen_from(own, other)
    along, across = shadow_reach(own, seen)
    return maximum(np.abs(seen.x) - along, np.abs(seen.y) - across)


def side_facing(own: Box, other: Box) -> Real:
    """An index into SIDES: that of the one box beyond which the other lies furthest."""
    seen = seen_from(own, other)
    along, across = shadow_reach(own, seen)
    return np.where(np.abs(seen.x) - along >= np.abs(seen.y) - across, seen.x < 0, 2 + (seen.y < 0))


@inlined
def separation(first: Box, second: Box) -> Real:
    """The widest gap on a separating axis: at most the distance, and minus the depth of an overlap."""
    return maximum(_shadow_gap(first, second), _shadow_gap(second, first))


@inlined
def _corner_distance_squared(own: Box, seen: Box, front: float, left: float) -> Real:
    along, across = front * seen.half_length, left * seen.half_width
    dx = maximum(np.abs(seen.x + along * seen.cos - across * seen.sin) - own.half_length, 0.0)
    dy = maximum(np.abs(seen.y + along * seen.sin + across * seen.cos) - own.half_width, 0.0)
    return dx * dx + dy * dy


@inlined
def _nearest_corner_squared(own: Box, other: Box) -> Real:
    seen = seen_from(own, other)
    return minimum(
        minimum(
            _corner_distance_squared(own, seen, 1.0, 1.0), _corner_distance_squared(own, seen, 1.0, -1.0)
        ),
        minimum(
            _corner_distance_squared(own, seen, -1.0, 1.0), _corner_distance_squared(own, seen, -1.0, -1.0)
        ),
    )


@inlined
def clearance(first: Box, second: Box) -> Real:
    """The distance between two boxes, or minus the depth of their overlap."""
    gap = separation(first, second)
    squared = minimum(_nearest_corner_squared(first, second), _nearest_corner_squared(second, first))
    return where(gap > 0, np.sqrt(squared), gap)


@inlined
def _overlap_times(offset: Real, rate: Real, reach: Real) -> tuple[Real, Real]:
    # Below a nanometre a second, rounding alone would decide the direction.
    per_metre = 1 / where(np.abs(rate) < 1e-9, 1e-300, rate)
    middle = np.sign(per_metre) * -offset
    return (middle - reach) * np.abs(per_metre), (middle + reach) * np.abs(per_metre)


@inlined
def _shadow_times(own: Box, other: Box, vx: Real, vy: Real) -> tuple[Real, Real]:
    seen = seen_from(own, other)
    along, across = shadow_reach(own, seen)
    enter_along, leave_along = _overlap_times(seen.x, vx * own.cos + vy * own.sin, along)
    enter_across, leave_across = _overlap_times(seen.y, vy * own.cos - vx * own.sin, across)
    return maximum(enter_along, enter_across), minimum(leave_along, leave_across)


@inlined
def time_to_touch(first: Box, second: Box, vx: Real, vy: Real) -> Real:
    """When the boxes first touch if the second moves at (vx, vy) past the first; infinite if never."""
    enter_first, leave_first = _shadow_times(first, second, vx, vy)
    enter_second, leave_second = _shadow_times(second, first, -vx, -vy)
    enter = maximum(maximum(enter_first, enter_second), 0.0)
    return where((enter <= minimum(leave_first, leave_second)) & (enter < 1e100), enter, np.inf)


@inlined
def time_to_collision(first: Box, first_speed: Real, second: Box, second_speed: Real) -> Real:
    """At constant velocities; infinite where the two are not on a collision course."""
    vx = second_speed * second.cos - first_speed * first.cos
    vy = second_speed * second.sin - first_speed * first.sin
    return time_to_touch(first, second, vx, vy)


@inlined
def pose_between(before: Pose, after: Pose, share: float) -> Pose:
    """The pose at a share of a step, on an arc at constant acceleration through both poses."""
    sum_of_speeds = before.speed + after.speed
    lead = (before.speed - after.speed) / sum_of_speeds if sum_of_speeds > 0 else 0.0
    along = share + lead * share * (1 - share)
    dx, dy, turn = after.x - before.x, after.y - before.y, after.heading - before.heading
    bow = 0.5 * turn * along * (1 - along)
    x, y = before.x + along * dx + bow * dy, before.y + along * dy - bow * dx
    return Pose(x, y, before.heading + along * turn, before.speed)


@inlined
def wander(before: Pose, after: Pose, length: Real, width: Real, dt: float) -> Real:
    """A bound on how far a point of the box strays in a step from moving straight and evenly."""
    arm = 0.5 * (length + width) + 0.25 * (before.speed + after.speed) * dt
    return np.abs(after.heading - before.heading) * arm + 0.25 * np.abs(after.speed - before.speed) * dt


@inlined
def could_touch(gap: Real, first: tuple[Pose, Pose], second: tuple[Pose, Pose], stray: Real) -> Real:
    """False only if boxes that end a step `gap` apart cannot have touched during it."""
    dx = (second[1].x - second[0].x) - (first[1].x - first[0].x)
    dy = (second[1].y - second[0].y) - (first[1].y - first[0].y)
    return gap <= np.abs(dx) + np.abs(dy) + stray


@inlined
def swept_clearance(
    first: tuple[Pose, Pose],
    first_size: tuple[float, float],
    second: tuple[Pose, Pose],
    second_size: tuple[float, float],
    dt: float,
) -> float:
    """The least clearance during a step from one pair of poses to the next; 0 or less if the boxes touch."""
    pieces = math.ceil(dt / SWEEP_PIECE)
    own = box_at(first[0], first_size[0], first_size[1])
    other = box_at(second[0], second_size[0], second_size[1])
    least = np.inf
    for piece in range(1, pieces + 1):
        next_own = box_at(pose_between(first[0], first[1], piece / pieces), first_size[0], first_size[1])
        next_other = box_at(
            pose_between(second[0], second[1], piece / pieces), second_size[0], second_size[1]
        )
        dx = (next_other.x - other.x) - (next_own.x - own.x)
        dy = (next_other.y - other.y) - (next_own.y - own.y)
        least = min(least, clearance(next_own, next_other))
        if time_to_touch(own, other, dx, dy) <= 1:
            least = min(least, 0.0)
        own, other = next_own, next_other
    return least
