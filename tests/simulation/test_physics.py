"""The engine against closed forms."""

import math

import numpy as np
import polars as pl
import pytest

import roadtest
from roadtest import Command

ALONE = """
    scenario alone:
        ego: car
        do ego.drive(duration: 8s) with:
            speed({speed}mps, at: start)
            lane(2, at: start)
"""
WALL = """
    scenario wall:
        ego, wall: car
        gap: length with:
            keep(it in [20m..200m])
        do parallel(duration: 4s):
            ego.drive() with:
                speed({speed}mps, at: start)
            wall.drive() with:
                lane(same_as: ego, at: start)
                position(gap, ahead_of: ego, at: start)
                speed(0mps)
"""


@pytest.fixture
def alone(run, write):
    def trace(driver, speed=20, **options):
        result = run(write("alone.osc", ALONE.format(speed=speed)), driver=driver, tests=1, **options)
        return result.campaign.traces(), result.runs.row(0, named=True)

    return trace


def travel(trace):
    return trace["x"][-1] - trace["x"][0]


def test_braking_is_clipped_and_never_reverses(alone):
    trace, _ = alone(lambda obs: Command(-100.0))
    assert travel(trace) == pytest.approx(20**2 / (2 * 9), abs=0.02)
    assert trace["speed"].min() == trace["speed"][-1] == 0


def test_the_vehicle_file_sets_size_limits_and_lag(alone, write):
    vehicle = write("van.toml", 'length = "6m"\nmax_acceleration = 2\nmax_speed = "108kph"\nlag = "500ms"')
    trace, _ = alone(lambda obs: Command(100.0), vehicle=vehicle, dt=0.005)
    assert trace.filter(time=2.0)["speed"][0] == pytest.approx(
        20 + 2 * (2 - 0.5 * (1 - math.exp(-4))), abs=0.01
    )
    assert trace["speed"].max() == pytest.approx(30)
    assert trace["length"][0] == 6


def test_a_fixed_steering_angle_drives_a_circle_off_the_road(alone):
    trace, row = alone(lambda obs: Command(0.0, steering=0.1), speed=5)
    radius = 0.6 * 4.5 / math.tan(0.1)
    from_centre = np.hypot(trace["x"] - trace["x"][0], trace["y"] - trace["y"][0] - radius)
    assert np.abs(from_centre.to_numpy() - radius).max() < 1e-6
    assert (row["verdict"], row["reason"]) == ("failed", "stay_on_road: ego left the road")


def test_grip_limits_steering(alone):
    trace, _ = alone(lambda obs: Command(0.0, steering=0.5), speed=30)
    assert (trace["heading"].diff() / 0.05 * 30).max() == pytest.approx(9.81, abs=0.01)


@pytest.mark.parametrize(("side", "lane"), [(1, -1), (-1, -3)])
def test_a_lane_change_ends_on_the_next_lanes_centre(alone, side, lane):
    trace, row = alone(lambda obs: Command(0.0, lane_change=side * (obs.time == 1.0)))
    assert trace["lane"].to_list()[:: len(trace) - 1] == [-2, lane]
    assert trace["y"][-1] - trace["y"][0] == pytest.approx(3.5 * side, abs=0.02)
    assert row["verdict"] == "passed"


def test_the_ego_holds_its_lane_through_curves(run, write):
    result = run(write("alone.osc", ALONE.format(speed=30)), tests=100, map="curved")
    assert (result.campaign.traces()["t"] + 1.5 * 3.5).abs().max() < 0.05


@pytest.mark.parametrize(("speed", "dt"), [(10, 0.05), (70, 0.05), (70, 0.5), (70, 1.0), (33, 0.01)])
def test_no_speed_or_step_tunnels_through_a_car(run, write, speed, dt):
    file = write("wall.osc", WALL.format(speed=speed))
    runs = run(file, driver=lambda obs: Command(0.0), tests=200, dt=dt).runs
    assert runs["collision"].to_list() == (runs["gap"] <= 7 * speed).to_list()
    crashed = runs.filter("collision")
    assert (crashed["verdict"] == "failed").all()
    assert (crashed["test.duration"] - crashed["gap"] / speed).is_between(0, dt + 1e-9).all()
    assert np.allclose(crashed["measure.impact_speed"], speed)


def test_least_gap_and_time_to_collision(run, write):
    file = write("wall.osc", WALL.format(speed=10))
    runs = run(file, driver=lambda obs: Command(0.0), tests=50, set="gap=[80m..200m]").runs
    assert np.allclose(runs["measure.min_gap"], runs["gap"] - 70)
    assert np.allclose(runs["measure.min_ttc"], (runs["gap"] - 70) / 10)


def test_idm_stops_at_its_standstill_gap(run, write):
    file = write("wall.osc", WALL.format(speed=15))
    options = {"set": "gap=[60m..90m]", "aftermath": 60, "driver_param": "standstill_gap=4m"}
    result = run(file, driver="idm", tests=20, **options)
    assert result.passed == 20
    assert np.allclose(result.runs["measure.min_gap"], 4, atol=0.3)


def test_the_observation_is_what_the_trace_shows(run):
    def watch(obs):
        seen = {
            "gap": obs.lead.gap,
            "present": obs.lead.present,
            "dx": obs.objects.x[0],
            "dy": obs.objects.y[0],
        }
        return Command(0.0, signals=seen)

    trace = run("cut_in", driver=watch, tests=10).campaign.traces()
    both = (
        trace.filter(actor="ego")
        .join(trace.filter(actor="other"), on=["test", "time"])
        .drop_nulls("signal.gap")
    )
    assert np.allclose(both["signal.dx"], both["x_right"] - both["x"], atol=1e-6)
    assert np.allclose(both["signal.dy"], both["y_right"] - both["y"], atol=1e-6)
    led = both.filter(pl.col("signal.present") == 1)
    assert 0 < len(led) < len(both)
    assert np.allclose(
        led["signal.gap"], led["x_right"] - led["x"] - (led["length"] + led["length_right"]) / 2
    )


def test_plain_and_batched_drivers_agree_to_the_bit(run):
    def drive(obs):
        return Command(np.minimum(obs.lead.gap - obs.speed, obs.random.uniform(-1, 1)))

    plain = run("cut_in", driver=drive, tests=30).runs
    assert plain.equals(run("cut_in", driver=roadtest.batched(drive), tests=30).runs)
