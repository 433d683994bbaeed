import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial import ConvexHull

from roadtest.motion.boxes import Pose, box_at, clearance, swept_clearance, time_to_collision

poses = st.builds(Pose, st.floats(-12, 12), st.floats(-12, 12), st.floats(-4, 4), st.floats(0, 40))
sizes = st.tuples(st.floats(0.5, 12), st.floats(0.5, 2.5))


def corners(pose, size, time=0.0):
    forward = np.exp(1j * pose.heading)
    centre = complex(pose.x, pose.y) + forward * pose.speed * time
    return (
        centre + forward * (np.array([1, 1, -1, -1]) * size[0] + 1j * np.array([1, -1, -1, 1]) * size[1]) / 2
    )


def signed_distance(first, second):
    """From the origin to the hull of all differences between the corners."""
    points = (first[:, None] - second).ravel()
    hull = ConvexHull(np.c_[points.real, points.imag], qhull_options="QJ")
    if (outside := hull.equations[:, 2].max()) <= 0:
        return outside
    start, end = points[hull.simplices].T
    share = np.clip(-(start * np.conj(end - start)).real / np.maximum(np.abs(end - start) ** 2, 1e-30), 0, 1)
    return np.abs(start + share * (end - start)).min()


@given(poses, sizes, poses, sizes)
def test_clearance_is_the_distance_or_the_depth(first, first_size, second, second_size):
    expected = signed_distance(corners(first, first_size), corners(second, second_size))
    found = clearance(box_at(first, *first_size), box_at(second, *second_size))
    assert found == pytest.approx(expected, abs=1e-4)


@given(poses, sizes, poses, sizes)
def test_boxes_first_touch_at_the_time_to_collision(first, first_size, second, second_size):
    def distance(time):
        return signed_distance(corners(first, first_size, time), corners(second, second_size, time))

    with np.errstate(all="ignore"):
        time = float(
            time_to_collision(
                box_at(first, *first_size), first.speed, box_at(second, *second_size), second.speed
            )
        )
    assert time > 100 or distance(time) < 1e-4
    assert time == 0 or all(distance(earlier) > -1e-4 for earlier in np.linspace(0, min(time, 5), 20))


@pytest.mark.parametrize(("miss", "touches"), [(0.0, True), (3.1, True), (3.2, False)])
def test_a_sweep_sees_a_crossing_between_two_samples(miss, touches):
    car, standing = (4.5, 1.8), Pose(0.0, miss, math.pi / 2, 0.0)
    with np.errstate(all="ignore"):
        least = swept_clearance(
            (Pose(-50, 0, 0, 100), Pose(50, 0, 0, 100)), car, (standing, standing), car, 1.0
        )
    assert (least <= 0) == touches
