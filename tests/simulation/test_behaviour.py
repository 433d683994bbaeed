"""The reference driver, background traffic and pedestrians keep the rules of the road."""

from functools import cache
from itertools import combinations

import numpy as np
import polars as pl
import pytest

import roadtest
from roadtest.simulation.drivers.reference import Reference


@roadtest.batched
class Logged(Reference):
    def __call__(self, obs):
        command = super().__call__(obs)
        command.signals = {
            "to_line": obs.signals.distance,
            "red": obs.signals.control == roadtest.Control.RED,
        }
        return command


@pytest.fixture(scope="module")
def traces(tmp_path_factory):
    @cache
    def traces(name, **options):
        out = tmp_path_factory.mktemp(name)
        result = roadtest.run(name, driver=Logged, tests=40, workers=1, out=out, **options)
        assert result.failed == result.errors == 0
        return result.campaign.traces().partition_by("test")

    return traces


def test_reference_stops_at_a_stop_sign_and_goes_on(traces):
    for trace in traces("t_junction_right_turn"):
        ego = trace.filter(actor="ego")
        assert ego.filter(pl.col("signal.to_line").is_between(0, 3))["speed"].min() < 0.05
        assert ego["signal.to_line"].min() < -10


def test_reference_waits_at_a_red_light_until_it_is_green(traces):
    for ego in traces("red_light"):
        assert 0 < ego.filter(pl.col("signal.red") == 1)["signal.to_line"].min() < 3
        assert ego["signal.to_line"].min() < -10


def test_reference_gives_way(traces, run):
    together = {"set": "delay=[-0.2s..0.5s]"}
    for trace in traces("interceptor_at_yield", **together):
        ego, other = (trace.filter(actor=name).select("x", "y").to_numpy() for name in ("ego", "interceptor"))
        apart = np.linalg.norm(ego[:, None] - other, axis=2)
        ego_there, other_there = np.unravel_index(apart.argmin(), apart.shape)
        assert other_there < ego_there or apart.min() > 2
    assert run("interceptor_at_yield", driver="careful", tests=40, **together).failed > 0


def test_background_traffic_follows_changes_lanes_and_does_not_collide(traces):
    changes = followers = 0
    for trace in traces("background_traffic"):
        actors = trace.partition_by("actor")
        changes += sum(own["lane"].n_unique() > 1 for own in actors if own["actor"][0] != "ego")
        for one, other in combinations(actors, 2):
            ahead = (other["x"] - one["x"]).to_numpy()
            gap = np.abs(ahead) - (one["length"][0] + other["length"][0]) / 2
            in_line = (one["y"] - other["y"]).abs().to_numpy() < (one["width"][0] + other["width"][0]) / 2
            headway = gap / np.where(ahead > 0, one["speed"], other["speed"])
            assert (headway[in_line] > 0.3).all()
            followers += in_line[-1] and headway[-1] < 2.5 and abs(one["speed"][-1] - other["speed"][-1]) < 1
    assert changes >= 10
    assert followers >= 10


@pytest.mark.parametrize("name", ["ncap_cpna", "occluded_pedestrian"])
def test_a_pedestrian_walks_across_the_egos_path(run, name):
    result = run(name, driver="reference", tests=20)
    for trace in result.campaign.traces().partition_by("test"):
        walker, ego = trace.filter(actor="walker"), trace.filter(actor="ego")
        side = (walker["y"] - ego["y"]).to_numpy()
        assert side[0] * side[-1] < 0
        assert np.ptp(walker["x"].to_numpy()) < 0.1
        assert walker["speed"].max() < 2.5


def test_a_pedestrian_crosses_where_the_crossing_is(run, write):
    text = """
        scenario across:
            ego: car
            walker: person
            path: crossing
            map.crossing_connects(path, start_s_coord: 60m)
            do parallel(duration: 10s):
                ego.drive() with:
                    position(0m, at: start)
                    speed(30kph, at: start)
                walker.walk() with:
                    along(path)
                    position(-8m, at: start)
                    speed(5kph)
    """
    result = run(write("across.osc", text), driver="reference", tests=10)
    assert result.passed == 10
    for trace in result.campaign.traces().partition_by("test"):
        ahead = (trace.filter(actor="walker")["x"] - trace.filter(actor="ego")["x"][0]).abs()
        assert ahead.to_numpy() == pytest.approx(60, abs=0.1)


def test_background_traffic_does_not_wander_from_its_speed(traces):
    for trace in traces("background_traffic"):
        # Nothing is ahead of the lorry.
        speed = trace.filter(actor="lorry")["speed"]
        assert speed.to_numpy() == pytest.approx(speed[0], abs=0.1)


def test_reference_merges_without_being_run_into(run):
    assert run("on_ramp_merge", driver="reference", tests=1000).failed == 0


def test_background_traffic_stays_on_a_small_map(run, data):
    result = run("background_traffic", driver="reference", map=data / "maps/carla/Town01.xodr", tests=300)
    assert result.happened >= 0.97 * 300
