"""SUMO and MetaDrive themselves."""

import gc

import numpy as np
import polars as pl
import pytest

import roadtest
from roadtest.simulation.drivers.watchdog import Watchdog
from roadtest.simulator_contract import SCENARIOS, SimulatorContract


@pytest.fixture(autouse=True, scope="module")
def _simulators():
    """Only the process that runs these tests spends seconds on the imports."""
    pytest.importorskip("libsumo")
    pytest.importorskip("metadrive")
    gc.freeze()


class TestSumo(SimulatorContract):
    simulator, tolerance = "sumo", 0.01


class TestMetaDrive(SimulatorContract):
    simulator = "metadrive"


def test_one_report_merges_three_simulators(run, tmp_path):
    names = ("built-in", "sumo", "metadrive")
    results = [run(scenario, simulator=name, tests=2) for name in names for scenario in SCENARIOS]
    merged = roadtest.report(*(own.out for own in results), out=tmp_path / "merged.html")
    assert merged.tests == 18
    assert list(merged.platforms) == ["simulation", "metadrive", "sumo"]
    assert all(own.tests == 6 and own.share > 0.2 for own in merged.platforms.values())
    assert merged.coverage >= max(own.coverage for own in merged.platforms.values())


@pytest.mark.parametrize(("name", "traffic"), [("sumo", 4), ("metadrive", 18)])
def test_without_the_careful_reset_a_test_does_not_repeat(run, name, traffic):
    options = {"tests": 1, "aftermath": 0, "simulator": name}
    for careful in (True, False):
        campaign = run(
            "cut_in", simulator_param={"careful_reset": careful, "traffic": traffic}, **options
        ).campaign
        rig, row = campaign.rig(), campaign.setup.generator().rows(0, 0, 1) | {"test": np.arange(1)}
        digests = {next(rig.batches(row, Watchdog(10))).values["test.digest"][0] for _ in range(3)}
        assert (len(digests) == 1) == careful == rig.simulator.deterministic


def test_sumos_traffic_gives_way_to_the_ego_and_changes_lanes(run):
    result = run("lead_braking", simulator="sumo", simulator_param="traffic=12", tests=3, driver="reference")
    assert result.passed == 3
    cars = result.campaign.traces().filter(pl.col("actor").str.starts_with("traffic."))
    assert cars.group_by("test", "actor").agg(pl.col("lane").n_unique())["lane"].max() > 1


def test_a_failure_that_is_found_on_sumo_is_shrunk_there(tmp_path, run):
    found = roadtest.falsify("lead_braking", simulator="sumo", budget=40, workers=1, out=tmp_path / "hunt")
    assert found.falsified
    again = run(next((found.out / "regressions").glob("*.osc")), tests=1)
    assert again.failed == 1 and again.campaign.manifest.simulator == "sumo"
    roadtest.export(found.out, traces=tmp_path / "traces.csv")
    assert pl.read_csv(tmp_path / "traces.csv")["actor"].n_unique() == 6


def test_sumo_refuses_a_step_that_it_would_round(run):
    with pytest.raises(roadtest.InputError, match="milliseconds"):
        run("cut_in", simulator="sumo", dt=0.0125)
