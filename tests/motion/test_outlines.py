"""The compiled depths give the bits of NumPy's, which stored results hold."""

import numpy as np
import pytest

from roadtest.motion import outlines
from roadtest.motion.boxes import Box, Pose, box_at

SHAPES = [
    [(-4.0, -2.0), (6.0, -2.0), (6.0, 3.0), (-4.0, 3.0)],
    [(-5.1, -3.3), (7.7, 0.1), (0.3, 0.9), (0.3, 0.9), (1.9, 6.2)],
]


@pytest.mark.parametrize("corners", SHAPES)
def test_a_batch_gives_what_each_sample_gives(corners):
    rng = np.random.default_rng(0)
    x, y, heading = rng.normal(size=(3, 30, 67)) * 5
    x[:10], y[:10], heading[:5] = np.rint(x[:10]), np.rint(y[:10]), 0.0
    x[29, 0] = y[29, 1] = heading[29, 2] = np.nan
    box = box_at(Pose(x, y, heading, 0.0), rng.integers(1, 6, 67) * 1.0, np.full(67, 2.0))
    rows = [Box(*(own[time] for own in box[:4]), *box[4:]) for time in range(30)]
    for depth in (outlines.box_depth, lambda box, corners: outlines.point_depth(box.x, box.y, corners)):
        batch, each = depth(box, corners), np.array([depth(row, corners) for row in rows])
        assert np.array_equal(batch, each, equal_nan=True)
        assert (np.signbit(batch) == np.signbit(each))[:29].all()
        assert np.isnan(batch[29, :2]).all()
        assert (batch > 0).any()
