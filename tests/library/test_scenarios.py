"""The library's scenarios happen with the reference driver, alone and mixed."""

import re
from pathlib import Path

import pytest

import roadtest

NAMES = sorted(roadtest.list().scenarios)
MANUAL = (Path(__file__).parents[2] / "docs" / "library.md").read_text(encoding="utf-8")
LISTED_ROADS = dict(re.findall(r"^\| `(\w+)` \|.*\| `([\w-]+)` \|$", MANUAL, re.MULTILINE))


def reached(result):
    return (result.runs["happened"] | result.runs["cut_short"]).mean()


def test_the_manual_lists_every_scenario():
    assert sorted(LISTED_ROADS) == NAMES


@pytest.mark.parametrize("name", NAMES)
def test_a_scenario_happens_on_its_listed_road_whatever_the_batch(run, name):
    result = run(name, driver="reference", tests=200)
    assert reached(result) >= 0.95
    assert result.errors == 0
    assert result.campaign.manifest.map == LISTED_ROADS[name]
    # Traces are simulated again in other batches, and refused if their digests differ.
    assert result.campaign.traces(list(range(0, 200, 7)))["test"].n_unique() == 29


@pytest.mark.parametrize(
    "mix", ["cut_in+rain", "cut_in+lead_braking", "interceptor_at_yield+crossing_cyclist"]
)
def test_a_mix_happens_and_replays_identically(run, mix):
    result = run(*mix.split("+"), mix=True, driver="reference", tests=200)
    assert reached(result) >= 0.85
    assert roadtest.replay(result.campaign.folder, 17).identical
