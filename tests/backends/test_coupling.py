"""What holds for any outside simulator, shown on toys."""

import importlib
import sys
from pathlib import Path

import pytest

import roadtest

TOYS = Path(__file__).with_name("toys.py")
IDEAL = f"{TOYS}:Ideal"


@pytest.mark.parametrize(
    ("scenario", "options"),
    [
        ("overtake", {"map": "curved", "sensor": "camera"}),
        ("unprotected_left_turn", {}),
        ("cut_out", {"driver": "scripted"}),
    ],
)
def test_with_the_same_vehicle_model_the_results_are_the_built_in_engines(run, scenario, options):
    own, outside = (run(scenario, tests=2, simulator=name, **options).runs for name in ("built-in", IDEAL))
    assert own.equals(outside)


@pytest.mark.parametrize(
    ("how", "words"),
    [
        ("raise", "simulator raised RuntimeError\nat 0.5 s"),
        ("nan", "simulator returned a state that cannot be"),
        ("crash", "simulator crashed its process with signal SIGKILL"),
        ("hang", "simulator hung"),
    ],
)
def test_a_failing_simulator_costs_one_test_and_is_started_again(run, how, words):
    sound = run("cut_in", tests=5).runs
    settings = {"how": how, "speed": sound["ego.start_speed"][2], "timeout": 1.5 if how == "hang" else 60}
    runs = run("cut_in", tests=5, simulator=f"{TOYS}:Faulty", simulator_param=settings).runs
    assert runs["verdict"][2] == "error" and runs["reason"][2].startswith(words)
    assert runs[[0, 1, 3, 4]].equals(sound[[0, 1, 3, 4]])


def test_a_collision_that_only_the_simulator_sees_fails_the_test(run):
    row = run("cut_in", tests=1, simulator=f"{TOYS}:Touchy").runs.row(0, named=True)
    assert (row["verdict"], row["collision"], row["test.duration"]) == ("failed", True, 1.0)


def test_the_simulator_and_its_settings_tell_campaigns_apart(run, tmp_path):
    shared = {"tests": 1, "out": tmp_path / "out"}
    first = run("cut_in", simulator=IDEAL, **shared)
    assert first.campaign.manifest.simulator == IDEAL
    assert run("cut_in", simulator=IDEAL, simulator_param="timeout=99", **shared).runs.equals(first.runs)
    for other in ({}, {"simulator": IDEAL, "simulator_param": "careful_reset=false"}):
        with pytest.raises(roadtest.InputError, match="--simulator"):
            run("cut_in", **other, **shared)


def test_an_installed_package_adds_a_simulator(run, tmp_path, monkeypatch):
    (about := tmp_path / "toy-1.0.dist-info").mkdir()
    (about / "METADATA").write_text("Name: toy\nVersion: 1.0\n")
    (about / "entry_points.txt").write_text("[roadtest.simulators]\ntoy = tests.backends.toys:Ideal\n")
    monkeypatch.syspath_prepend(tmp_path)
    assert roadtest.replay(run("cut_in", tests=1, simulator="toy").out, 0).identical
    with pytest.raises(roadtest.InputError, match="Did you mean 'toy'"):
        run("cut_in", simulator="toys")


@pytest.mark.parametrize(("extra", "module"), [("sumo", "libsumo"), ("carla", "carla")])
def test_a_missing_extra_gives_the_install_command(run, monkeypatch, extra, module):
    monkeypatch.setitem(sys.modules, module, None)
    monkeypatch.delitem(sys.modules, f"roadtest.simulation.backends.{extra}.simulator", raising=False)
    importlib.invalidate_caches()
    with pytest.raises(roadtest.InputError, match=rf"pip install '\.\[{extra}\]'"):
        run("cut_in", simulator=extra)


@pytest.mark.parametrize(
    ("scenario", "options", "words"),
    [
        ("cut_in", {"simulator_param": "trafic=3"}, "Did you mean 'traffic'"),
        ("cut_in", {"simulator_param": "traffic=many"}, "(?s)traffic cannot be 'many'.*0 to 60"),
        ("cut_in", {"simulator": None, "simulator_param": "traffic=3"}, "built-in engine has no settings"),
        ("cut_in", {"simulator": f"{TOYS}:Motion"}, "is no simulator"),
        ("ncap_cpna", {"simulator_param": "traffic=3"}, "no traffic around a scenario with a junction"),
    ],
)
def test_refusals(run, tmp_path, scenario, options, words):
    with pytest.raises(roadtest.InputError, match=words):
        run(scenario, **{"simulator": IDEAL} | options)
    assert not list(tmp_path.iterdir())
