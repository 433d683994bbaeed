import numpy as np
import pytest

from roadtest.methods.proof.cells import Cells
from roadtest.methods.proof.locating import locate


@pytest.mark.parametrize("count", [0, 1, 7, 9, 100, 3001])
@pytest.mark.parametrize("axes", [0, 1, 4])
def test_a_point_is_found_whenever_a_cell_holds_it_even_on_its_face(count, axes):
    rng = np.random.default_rng(count)
    low = rng.integers(0, 12, (60 * axes**2 + 1, axes)).astype(float)
    cells = Cells.of(low, low + rng.integers(0, 4, low.shape), np.ones(len(low)))
    points = rng.integers(-2, 30, (count, axes)) / 2
    points[::5, :1] = np.nan
    holds = ((cells.low <= points[:, None]) & (points[:, None] <= cells.high)).all(axis=2)
    assert locate(cells, points).tolist() == np.where(holds.any(axis=1), holds.argmax(axis=1), -1).tolist()
