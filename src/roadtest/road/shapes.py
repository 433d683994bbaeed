"""Lines, arcs, spirals and cubic curves, as the segments of a reference line."""

import math

import numpy as np

from roadtest.core.arrays import Floats
from roadtest.road.reference_line import GAUSS_NODES, GAUSS_WEIGHTS, MAX_SEGMENT_TURN, Segment, advance

CUBIC_SEGMENT_LENGTH = 1.0  # m
CUBIC_SEGMENTS = (32, 512)  # the fewest and the most for one curve


def continued(segment: Segment, s: float) -> Segment:
    """The same clothoid, described from `s` on."""
    pose = advance(np.array(segment), np.array(s))
    x, y, heading, curvature = map(float, (pose.x, pose.y, pose.heading, pose.curvature))
    return segment._replace(s=s, x=x, y=y, heading=heading, curvature=curvature)


def spiral(start: Segment, length: float, first_curvature: float, last_curvature: float) -> list[Segment]:
    """A spiral from the pose of `start`; an arc if the curvatures are equal, a line if both are 0."""
    count = math.ceil(max(abs(first_curvature), abs(last_curvature)) * length / MAX_SEGMENT_TURN)
    sharpness = (last_curvature - first_curvature) / length
    segments = [start._replace(curvature=first_curvature, sharpness=sharpness)]
    for index in range(1, count):
        segments.append(continued(segments[-1], start.s + length * index / count))
    return segments


def arc_lengths(curve: Floats, p: Floats) -> Floats:
    """The distance from p[0] to each p along a cubic `curve`: u and v, each as coefficients a to d."""
    steps = np.diff(p)
    speed = np.hypot(*_velocity(curve, p[:-1, None] + steps[:, None] * GAUSS_NODES))
    return np.concatenate([[0.0], np.cumsum(steps * (speed @ GAUSS_WEIGHTS))])


def parameter_at(curve: Floats, length: float) -> float:
    """The p at which a cubic `curve` with u = p has become `length` long."""
    p = np.linspace(0.0, length, 4097)
    return float(np.interp(length, arc_lengths(curve, p), p))


def cubic(start: Segment, length: float, curve: Floats, last_p: float) -> list[Segment]:
    """A cubic `curve` in the frame of `start`, with `length` metres of s spread evenly along it.

    Each segment starts exactly on the curve, and has its heading at the start, middle and end.
    """
    count = int(np.clip(length / CUBIC_SEGMENT_LENGTH, *CUBIC_SEGMENTS))
    p = np.linspace(0.0, last_p, 2 * count + 1)
    distance = arc_lengths(curve, p)
    along, across = _velocity(curve, p)
    heading = start.heading + np.unwrap(np.arctan2(across, along))

    steps = np.diff(distance)
    mean_curvature = np.diff(heading) / steps
    sharpness = 2 * (mean_curvature[1::2] - mean_curvature[::2]) / (steps[::2] + steps[1::2])
    curvature = mean_curvature[::2] - sharpness * steps[::2] / 2

    firsts = slice(None, -1, 2)
    u, v = (np.polyval(coefficients[::-1], p[firsts]) for coefficients in curve)
    cos, sin = math.cos(start.heading), math.sin(start.heading)
    stretch = float(distance[-1]) / length
    columns = (
        start.s + distance[firsts] / stretch,
        start.x + u * cos - v * sin,
        start.y + u * sin + v * cos,
        heading[firsts],
        curvature,
        sharpness,
        np.full(count, stretch),
    )
    return [Segment(*row) for row in np.column_stack(columns).tolist()]


def _velocity(curve: Floats, p: Floats) -> tuple[Floats, Floats]:
    along, across = (b + p * (2 * c + p * 3 * d) for _, b, c, d in curve)
    return along, across
