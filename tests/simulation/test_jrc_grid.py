"""The regulation's models against the outcomes of JRC's program. benchmarks/r157.py has the method."""

import polars as pl
import pytest

from benchmarks import r157


@pytest.fixture(scope="module")
def grid(data):
    return pl.read_csv(data / "r157" / "cut_in.csv")


@pytest.mark.parametrize("model", ["fsm", "rss"])
def test_a_model_finds_jrcs_collisions_under_jrcs_kinematics(grid, model):
    # The whole grid, since a sample's noise is more than the margin.
    found = r157.agreement(grid, model, r157.SLIDING)
    assert found.precision >= 0.95
    assert found.recall >= 0.95


@pytest.mark.parametrize("model", ["fsm", "rss"])
def test_a_car_that_steers_is_hit_more_often_than_one_that_slides(grid, model):
    found = r157.agreement(grid.gather_every(7), model, r157.STEERING)
    assert found.only_ours > found.only_theirs
    assert found.precision >= 0.7
    assert found.recall >= 0.85
