"""The regulation's models, and the labels that they give to collisions, against closed forms."""

import numpy as np
import polars as pl
import pytest

import roadtest
from roadtest.simulation.drivers.regulation import _Other, fuzzy_braking, stopping_distance

G, JERK, SPEED = 9.81, 12.65, 20.0
WALL = """
    scenario wall:
        ego, wall: car
        gap: length with:
            keep(it in [20m..90m])
        do parallel(duration: 8s):
            ego.drive() with:
                speed(20mps, at: start)
            wall.drive() with:
                lane(same_as: ego, at: start)
                position(gap, ahead_of: ego, at: start)
                speed(0mps)
                avoid_collisions(false)
"""


def travel(delay, braking):
    """To a stop from SPEED, with braking that begins after a delay and rises at JERK."""
    rise = braking / JERK
    left = SPEED - JERK * rise**2 / 2
    return SPEED * (delay + rise) - JERK * rise**3 / 6 + left**2 / (2 * braking)


@pytest.mark.parametrize(
    ("gap", "other_speed", "braking"),
    [
        # Both at 20 m/s, PFS runs from 40.43 m to 21.76 m.
        (41.0, 20.0, 0.0),
        ((15 - 400 / 14 + 3) + (50 + 400 / 12) / 2, 20.0, 2.0),
        (21.0, 20.0, 4.0),
        # Closing at 12 m/s, CFS runs from 9 + 18 m to 9 + 12 m.
        (27.0, 8.0, 4.0),
        (24.0, 8.0, 5.0),
        (21.0, 8.0, 6.0),
    ],
)
def test_the_fuzzy_demand(gap, other_speed, braking):
    assert fuzzy_braking(_Other(gap, -1.0, other_speed, 0.0, 9.0), SPEED, 0.0) == pytest.approx(braking)


@pytest.mark.parametrize(("approach", "brakes"), [(0.0, False), (0.47, False), (0.48, True)])
def test_fsm_ignores_a_car_that_the_ego_will_have_passed(approach, brakes):
    # It has passed in 2 s, and allows 0.1 s more.
    assert (fuzzy_braking(_Other(11.0, 1.0, 10.0, approach, 9.0), SPEED, 0.0) > 0) == brakes


def test_the_stopping_distance_of_rss():
    assert stopping_distance(SPEED, 0.75, 3.0, 6.0) == pytest.approx(15 + 1.5 * 0.75**2 + 22.25**2 / 12)


@pytest.mark.parametrize(
    ("driver", "danger_at", "hardest"),
    [("careful", 2 * SPEED, 0.85 * G), ("rss", 57.1, 0.774 * G), ("fsm", 15 + 50 + 4, None)],
)
def test_braking_begins_a_reaction_time_after_the_danger(run, write, driver, danger_at, hardest):
    trace = run(write("wall.osc", WALL), driver=driver, tests=1, set="gap=90m", dt=0.01).campaign.traces()
    speed = trace.filter(actor="ego")["speed"].to_numpy()
    assert np.argmax(speed < SPEED - 1e-9) * 0.01 == pytest.approx((90 - danger_at) / SPEED + 0.75, abs=0.03)
    assert -np.diff(speed, 2)[: np.argmax(speed < 15)].min() / 0.01**2 <= JERK + 1e-3
    assert -np.diff(speed).min() / 0.01 == pytest.approx(hardest) if hardest else speed[-1] < 1


def test_a_collision_is_avoidable_where_a_model_can_stop(run, write):
    blind = roadtest.batched(lambda obs: roadtest.Command(0.0))
    runs = run(write("wall.osc", WALL), driver=blind, tests=200).runs
    assert set(runs["verdict"]) == {"failed"}
    # The careful driver waits for 2 s to collision, which is less room than it needs.
    assert travel(0.75, 0.85 * G) > 2 * SPEED
    assert not runs["avoided_by.careful"].any()
    needed = travel(0.75, 0.774 * G)
    clear = runs.filter((pl.col("gap") - needed).abs() > 1.0)
    assert clear["avoided_by.rss"].to_list() == (clear["gap"] > needed).to_list()
    # Between its hardest stop and its safe distance, fsm eases off and may just touch.
    assert set(runs.filter(pl.col("gap") < travel(0.75, 6.0) - 1.0)["avoided_by.fsm"]) == {False}
    assert set(runs.filter(pl.col("gap") > 15 + 50 + 4)["avoided_by.fsm"]) == {True}
    assert runs["avoidable"].to_list() == (runs["avoided_by.rss"] | runs["avoided_by.fsm"]).to_list()


def test_a_test_without_a_collision_has_no_label(run, write):
    runs = run(write("wall.osc", WALL), driver="reference", tests=60).runs
    assert 0 < runs["collision"].sum() < 60
    assert runs["avoidable"].is_not_null().to_list() == runs["collision"].to_list()
