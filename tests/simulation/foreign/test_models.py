import sys

import numpy as np
import polars as pl
import pytest

import roadtest
from roadtest.core.errors import InputError
from tests.simulation.foreign import building
from tests.simulation.foreign.building import Cruise


def assert_drive_alike(first, second, tolerance):
    assert not first.errors
    both = first.campaign.traces().join(second.campaign.traces(), on=["test", "time", "actor"])
    assert len(both) > 100
    for name in "xy":
        np.testing.assert_allclose(both[name], both[f"{name}_right"], rtol=0, atol=tolerance)


@pytest.mark.parametrize("version", [2, 3])
def test_an_fmu_with_its_own_names_units_and_types(run, built, version):
    path = str(building.fmu(built / "own.fmu", version, "v_ego", "km/h", echo=True))
    with pytest.raises(InputError, match=r"input\.v_ego=FIELD"):
        run("cut_in", driver=path)
    result = run("cut_in", driver=path, driver_param=["input.v_ego=speed"], tests=5)
    assert_drive_alike(result, run("cut_in", driver=Cruise, tests=5), 1e-9)
    assert set(result.campaign.traces()["signal.echo"].drop_nulls()) == {0, 1}


def test_an_fmu_with_global_variables_gets_a_process_for_each_test(run, built):
    path = building.fmu(built / "global.fmu", 2, flags=["-DGLOBAL"])
    assert run("cut_in", driver=path, tests=4).runs.equals(run("cut_in", driver=Cruise, tests=4).runs)


@pytest.fixture(scope="module")
def sound(tmp_path_factory):
    return roadtest.run("overtake", driver=Cruise, tests=3, workers=1, out=tmp_path_factory.mktemp("sound"))


@pytest.mark.parametrize(
    ("fault", "reason"),
    [
        (0, "reported: fmi2DoStep returned Error\nat 0 s:\ntoo fast for me"),
        (1, "SIGABRT"),
        (2, "driver hung"),
    ],
)
def test_an_fmus_fault_costs_only_its_test(run, built, sound, fault, reason):
    starts = sound.campaign.traces().filter(actor="ego", time=0)["speed"]
    limit = (starts.median() + starts.max()) / 2
    given = {"fails_over": limit, "fault": fault}
    runs = run("overtake", driver=str(built / "fmi2.fmu"), driver_param=given, tests=3, driver_timeout=2).runs
    assert runs.filter(verdict="error")["test"].to_list() == [starts.arg_max()]
    assert reason in runs["reason"][starts.arg_max()]
    assert runs.filter(starts < limit).equals(sound.runs.filter(starts < limit))


def test_a_network_drives_as_numpy_has_it_whatever_the_batch(run, tmp_path):
    function = building.network(path := tmp_path / "net.onnx")

    @roadtest.batched
    def expected(obs):
        return roadtest.Command(
            function(np.array([obs.speed, obs.set_speed, obs.lead.gap, obs.lead.speed]).T)[:, 0]
        )

    options = {"driver": str(path), "tests": 37}
    result = run("lead_braking", **options)
    assert_drive_alike(result, run("lead_braking", **options | {"driver": expected}), 0.01)
    assert run("lead_braking", **options, batch_size=7).runs.equals(result.runs)
    assert roadtest.replay(result.out, 36).identical
    building.network(path, rows=1)
    assert_drive_alike(run("lead_braking", **options | {"tests": 2}), result, 0.01)


def test_a_model_with_named_inputs_and_a_memory(run, tmp_path):
    path = building.onnx_model(
        tmp_path / "named.onnx",
        """(double[N] v, double[N, 1] obs_dt, double[N, 2] objects_speed, double[N, 1] clock)
        => (double[N] acceleration, double[N, 1] clock_next, double[N, 1] seen, double[N, 2] others) {
            acceleration = Sub(v, v) clock_next = Add(clock, obs_dt) seen = Identity(clock)
            others = Identity(objects_speed) }""",
    )
    traces = run("cut_in", driver=str(path), driver_param="input.v=speed", tests=3).campaign.traces()
    ego = traces.filter(actor="ego").drop_nulls("signal.seen")
    other = traces.filter(pl.col("actor") != "ego").join(ego, on=["test", "time"], how="semi")
    np.testing.assert_allclose(ego["signal.seen"], ego["time"], atol=1e-9)
    np.testing.assert_array_equal(ego["signal.others[2]"], ego["speed"])
    near = (other["x"] - ego["x"]).abs() < 190
    np.testing.assert_array_equal(ego["signal.others[1]"].filter(near), other["speed"].filter(near))


def test_weights_beside_a_model_are_in_its_fingerprint(run, tmp_path):
    building.network(path := tmp_path / "net.onnx", save_as_external_data=True, location="weights.bin")
    before = run("cut_in", driver=str(path), tests=1).campaign.manifest.fingerprint.driver
    (tmp_path / "weights.bin").write_bytes(bytes((tmp_path / "weights.bin").stat().st_size))
    assert run("cut_in", driver=str(path), tests=1).campaign.manifest.fingerprint.driver != before


def test_bad_models_are_refused(run, built, write, tmp_path, monkeypatch):
    def refused(driver, words, *parameters):
        with pytest.raises(InputError, match=words):
            run("cut_in", driver=str(driver), driver_param=parameters)

    building.network(net := tmp_path / "net.onnx")
    refused(write("a.fmu", "text"), "no FMU")
    refused(write("a.onnx", "text"), "cannot load")
    refused(tmp_path / "missing.FMU", "no such driver file")
    refused(built / "fmi2.fmu", "Did you mean 'time_gap'", "timegap=1")
    refused(built / "fmi3.fmu", "cannot be '1.5'", "fault=1.5")
    refused(building.fmu(built / "feet.fmu", 2, unit="ft/s"), "does not define")
    refused(net, "takes 4 numbers for each test, not 3", "inputs=speed,objects.x[1..2]")
    refused(net, "no parameter 'gain'", "gain=1")
    for module, driver, extra in (("fmpy", built / "fmi2.fmu", "fmu"), ("onnxruntime", net, "onnx")):
        monkeypatch.setitem(sys.modules, module, None)
        refused(driver, rf"pip install '\.\[{extra}\]'")
