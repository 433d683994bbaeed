import numpy as np
import pytest

from roadtest.campaign.setup import Setup, Situation
from roadtest.library import find_scenario
from roadtest.scenario.generation import coordinates


@pytest.fixture(autouse=True)
def shared_library():
    """Each generator is made anew."""


@pytest.mark.parametrize("name", ["cut_in", "stop_and_go", "r157_cut_out"])
def test_the_way_of_large_systems_gives_the_same_tests(name, monkeypatch):
    def rows():
        return Setup(Situation(find_scenario(name))).generator().rows(0, 0, 16)

    usual = rows()
    monkeypatch.setattr(coordinates, "_MOST_DENSE", 0)
    np.testing.assert_equal(rows(), usual)
