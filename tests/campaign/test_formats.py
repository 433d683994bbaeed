"""A campaign that an earlier release stored opens whole."""

import json
import shutil
from pathlib import Path

import polars as pl
import pytest

import roadtest


@pytest.fixture
def first(tmp_path):
    return Path(shutil.copytree(Path(__file__).with_name("format1") / "cut_in", tmp_path / "old"))


def test_format_1_keeps_its_rows_counts_and_traces(first):
    campaign = roadtest.open_campaign(first)
    stored = pl.read_parquet(first / "runs")
    assert campaign.runs.select(stored.columns).equals(stored)
    assert campaign.summary.tests == 12
    assert campaign.summary.verdicts["failed"] == (stored["verdict"] == "failed").sum() > 0
    assert campaign.manifest.method == "random"
    assert len(campaign.worst()) == pl.read_parquet(first / "traces")["test"].n_unique()
    assert set(campaign.traces()["test"]) == set(range(12))


def test_format_1_replays_to_the_same_verdicts(first):
    for test in (0, 5, 11):
        result = roadtest.replay(first, test)
        assert result.verdict == result.recorded_verdict


@pytest.mark.parametrize("name", ["parking", "occluded_pedestrian"])
def test_format_1_keeps_the_road_and_the_driver_that_made_it(name, tmp_path):
    folder = shutil.copytree(Path(__file__).with_name("format1") / name, tmp_path / name)
    assert all(roadtest.replay(folder, test).identical for test in (3, 4))


def test_format_2_keeps_the_reference_driver_that_made_it(tmp_path):
    folder = shutil.copytree(Path(__file__).with_name("format2") / "r157_cut_in", tmp_path / "old")
    campaign = roadtest.open_campaign(folder)
    assert campaign.runs.select(pl.read_parquet(folder / "runs").columns).equals(
        pl.read_parquet(folder / "runs")
    )
    assert set(campaign.traces()["test"]) == set(range(12))
    assert all(roadtest.replay(folder, test).identical for test in range(4))
    assert not all(roadtest.replay(folder, test, driver="reference").identical for test in range(4))


def test_format_3_keeps_its_rows_requirements_and_traces(tmp_path):
    folder = shutil.copytree(Path(__file__).with_name("format3") / "on_ramp", tmp_path / "old")
    campaign, runs, kept = (
        roadtest.open_campaign(folder),
        *(pl.read_parquet(folder / name) for name in ("runs", "traces")),
    )
    assert campaign.runs.select(runs.columns).equals(runs)
    assert campaign.summary.verdicts["failed"] == (runs["verdict"] == "failed").sum() > 0
    assert "robustness.reach_goal" in runs.columns
    # The others are simulated again, and held against their digests.
    assert set(kept["test"]) < set(campaign.traces()["test"]) == set(range(12))
    for test in range(12):
        result = roadtest.replay(folder, test)
        assert result.identical
        assert result.verdict == result.recorded_verdict


def test_a_later_format_is_refused(first):
    manifest = first / "campaign.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"format": 99}))
    with pytest.raises(roadtest.InputError, match="format 99"):
        roadtest.open_campaign(first)
