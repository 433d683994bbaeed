"""The ray-cast lidar: its geometry, its way to the driver, and its recordings."""

from pathlib import Path

import numpy as np
import pytest

import roadtest
from roadtest.formats.sequences.reading import read_sequence
from roadtest.simulation.sensors import layout
from roadtest.simulation.sensors.tracking import Tracker

DETECTOR = Path(__file__).parents[2] / "examples" / "lidar_detector.py"
SMALL = "[sensor.lidar]\nbeams = 32\ncolumns = 512\nrange_noise = 0\n"
EXACT = SMALL + "range_noise_growth = 0\n"


def first_sample(write, scenario, sensor=EXACT, **options):
    return next(
        iter(roadtest.perception.record(scenario, sensor=write("s.toml", sensor), **options).sequence)
    )


def test_rays_end_on_the_ground_or_on_the_first_box(write, scene):
    sample = first_sample(write, scene((2, 10, 10), (2, 15, 10), (3, -8, 10)))
    x, y, z, _ = sample.frame.points.T.astype(float)
    truth, raised = sample.truth, z > 1e-4
    assert np.allclose(truth["x"], [14, 19, -12]) and (z > -1e-4).all()
    depth = np.array(
        [
            np.min([2 - abs(x - own_x), 0.9 - abs(y - own_y), 1.5 - z], axis=0)
            for own_x, own_y in zip(truth["x"], truth["y"], strict=True)
        ]
    )
    assert np.abs(depth.max(axis=0)[raised]).max() < 1e-3
    assert truth["points"].tolist() == (np.abs(depth) < 1e-3).sum(axis=1).tolist()
    slopes, bearings = (
        np.tan(np.radians(np.linspace(-22, 3, 32)))[:, None],
        (np.arange(512) + 0.5) * np.pi / 256 - np.pi,
    )
    height = 1.9 + 12 / np.cos(bearings) * slopes
    on_rear = (np.cos(bearings) > 0) & (np.abs(12 * np.tan(bearings)) < 0.9) & (height > 0) & (height < 1.5)
    assert np.isclose(x[raised], 12, atol=1e-4).sum() == on_rear.sum() > 50
    assert not ((x > 12.01) & (x < 50) & (np.abs(y) < 0.8) & (z < 0.5)).any()


def test_fog_thins_a_sweep(write, scene):
    clear, foggy = (
        np.linalg.norm(
            first_sample(write, scene(), set={"environment.fog.visual_range": own}).frame.points[:, :2],
            axis=1,
        )
        for own in (10_000, 30)
    )
    assert foggy.max() < 30 < clear.max() and len(foggy) < (clear < 30).sum()


def test_the_driver_gets_what_the_perceiver_finds(scene, watch):
    seen = watch(
        scene((2, 25, 7)), f"{SMALL}perceiver = '{DETECTOR}:detect'\nlatency = 0\n[fault.lost]\nstart = 3"
    )
    assert seen.gap[:30, 0] == pytest.approx(25 - 0.3 * np.arange(30), abs=0.3)
    assert seen.lead_speed[8:30, 0] == pytest.approx(7, abs=0.5)
    assert seen.lost[33:].all() and not seen.lead[33:].any() and not seen.lost[:30].any()


def test_a_perceiver_that_raises_under_a_fault_costs_only_those_tests(run, write, scene):
    write("fragile.py", "def detect(frame):\n    assert frame.points.any()\n    return []\n")
    text = "[sensor.lidar]\nbeams = 4\ncolumns = 16\n"
    text += "perceiver = 'fragile.py:detect'\n[fault.zeros]\nstart = [0, 8]"
    options = {"driver": "reference", "sensor": write("s.toml", text), "tests": 8, "aftermath": 0}
    result = run(scenario := scene(), **options)
    struck = result.runs["fault.zeros.start"] < 3.9
    assert result.runs["verdict"].to_list() == ["error" if own else "not_reached" for own in struck]
    assert 0 < result.errors < 8 and "fragile.py:2: AssertionError" in result.runs.filter(struck)["reason"][0]
    write("fragile.py", "def detect(frame):\n    return []\n")
    with pytest.raises(roadtest.InputError, match="--sensor"):
        run(scenario, out=result.out, **options)


def test_replay_tells_a_perceivers_ghost_from_what_is_there(run, write, scene):
    write(
        "haunted.py",
        """
        def detect(frame):
            real = [{"x": 64, "y": 0, "length": 4}]
            return real + [{"x": 9, "y": 0, "length": 4}] * (1 <= frame.time < 1.3)
        """,
    )
    sensor = write("s.toml", "[sensor.lidar]\nbeams = 1\ncolumns = 1\nperceiver = 'haunted.py:detect'")
    result = run(scene((2, 60, 10)), driver="idm", sensor=sensor, tests=1, aftermath=0)
    assert ("ghost", 1, 1.3) in [
        (own.kind, own.start, own.end) for own in roadtest.replay(result.out, 0).culprits
    ]


def test_a_recording_is_a_percept_sequence_on_disk(run, write, scene, tmp_path):
    sensor = write("s.toml", f"{EXACT}[sensor.objects]\nlatency = 0.5\n")
    campaign = run(scene((2, 25, 7)), driver="idm", tests=2, aftermath=0)
    with pytest.raises(roadtest.InputError, match="is what it was"):
        roadtest.perception.record(campaign.out, driver="idm")
    recording = roadtest.perception.record(campaign.out, test=1, sensor=sensor, out=tmp_path / "sequence")
    stored, trace = read_sequence(tmp_path / "sequence"), campaign.campaign.traces([1])
    apart = trace.filter(actor="car0")["x"] - trace.filter(actor="ego")["x"]
    assert (len(stored), stored.period) == (80, pytest.approx(0.05))
    for step, (made, read) in enumerate(zip(recording.sequence, stored, strict=True)):
        assert np.allclose(made.frame.points, read.frame.points, atol=1e-4)
        assert read.truth["x"] == pytest.approx([apart[step]], abs=1e-3)
        assert read.frame.readings["objects"].objects["x"] == pytest.approx([apart[step]], abs=1e-3)


def test_a_reading_with_the_time_of_the_last_keeps_the_velocity():
    extras = np.zeros((1, layout.EXTRA_FIELDS))
    tracker = Tracker(0, extras)
    for time, x in ((0.1, 10.0), (0.2, 11.0), (0.2, 11.0)):
        tracker.update(time, {"x": np.array([x]), "y": np.zeros(1)}, 0j)
    assert extras[0, layout.EXTRA_SPEED] == pytest.approx(10)
