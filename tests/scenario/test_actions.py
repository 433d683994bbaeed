import numpy as np
import pytest

import roadtest
from roadtest.core.errors import InputError
from roadtest.scenario.coverage import UNDEFINED, goals_of


def from_20_mps(*actions):
    steps = "".join(f"\n    {action}" for action in actions)
    return f"do serial:\n    ego.assign_speed(20mps)\n    ego.keep_speed(duration: 1s){steps}"


@pytest.mark.parametrize(
    ("arguments", "seconds", "peak"),
    [
        ("10mps, constant, 4mpsps", 2.5, -4),
        ("26mps, rate_peak: 2mpsps", 3, 2),
        ("11mps, asap", 1, -9),
        ("28mps, asap", 2, 4),
        ("10mps, smooth, 4mpsps", 5, -4),
        ("14mps, rate_profile: constant, duration: 3s", 3, -2),
        ("14mps, smooth, duration: 4s", 4, -3),
    ],
)
def test_change_speed(play, arguments, seconds, peak):
    played = play(
        from_20_mps(f"go: ego.change_speed({arguments})", "ego.keep_speed(duration: 1s)"), actors="ego"
    )
    rates = played.rate("speed", "ego")
    assert played.reached == 1
    assert np.nanmax(rates * np.sign(peak), axis=0) == pytest.approx(abs(peak), rel=0.05)
    assert np.sum(np.abs(rates) > 1e-3, axis=0) * 0.05 == pytest.approx(seconds, abs=0.11)


def test_smooth_changes_of_speed_follow_each_other(play):
    steps = (f"ego.change_speed({target}, smooth, 2mpsps)" for target in ("[14mps..18mps]", "[21mps..23mps]"))
    played = play(from_20_mps(*steps), actors="ego")
    assert played.reached == 1
    assert np.nanmin(played.series("speed", "ego"), axis=0) == pytest.approx(
        played["change_speed.target"], abs=0.02
    )


def test_an_acceleration_is_ramped_up_and_kept(play):
    steps = "ego.change_acceleration(-4mpsps, constant, 5mpspsps)", "ego.keep_acceleration(duration: 2s)"
    played = play(from_20_mps(*steps), actors="ego")
    wanted = -np.clip((np.arange(75) * 0.05 + 0.025 - 1) * 5, 0, 4)
    assert played.reached == 1
    assert np.abs(played.rate("speed", "ego")[:75] - wanted[:, None]).max() < 0.01


def test_distance_and_standing_still(play):
    played = play("""
    do parallel:
        other.remain_stationary()
        serial:
            ego.assign_position() with:
                position(100m, behind: other)
                lane(same_as: other)
            go: ego.move() with:
                distance([30m..40m])
    """)
    assert played.reached == 1
    assert np.nanmax(played.series("speed", "other")) == 0
    assert played.gap("other", "ego")[0] == pytest.approx(100)
    assert played.at("parallel.end", played.gap("other", "ego")) == pytest.approx(65, abs=5.51)


@pytest.mark.parametrize("unit", ["space", "time"])
@pytest.mark.parametrize("measure", ["gap", "headway"])
def test_a_gap_is_reached_and_then_kept_around_an_ego_that_speeds_up(play, unit, measure):
    @roadtest.batched
    def speeding(observation):
        return roadtest.Command(acceleration=np.where(observation.time > 6.5, 0.3, 0.0))

    target, direction = {"space": "30m", "time": "1.5s"}[unit], ", longitudinal" * (measure == "gap")
    text = f"""
    do serial:
        ego.assign_speed(20mps)
        other.assign_position() with:
            position(45m, ahead_of: ego)
            speed(same_as: ego)
        reach: other.change_{unit}_{measure}({target}, ahead, ego, duration: 6s)
        stay: other.keep_{unit}_{measure}(ego{direction}, duration: 3s)
    """
    played = play(text, speeding)
    apart = played.gap("other", "ego") + played["other.length"] * (measure == "headway")
    apart = apart * 20 / played.series("speed", "ego") if unit == "time" else apart
    assert played.reached > 0.9, set(played["reason"])
    assert apart[120:180, played["happened"]] == pytest.approx(30, abs=0.6)


def test_only_a_reckless_vehicle_is_planned_into_the_ego(play):
    text = """
    do parallel(duration: 3s):
        ego.drive() with:
            speed(10mps)
            keep_lane()
        other.drive() with:
            speed(20mps)
            lane(same_as: ego)
            position(20m, behind: ego, at: start)
            avoid_collisions({})
    """
    assert play(text.format("false"))["collision"].all()
    with pytest.raises(InputError, match="run into"):
        play(text.format("true"))


def test_distances_are_measured_as_the_standard_signs_them(play):
    measures = {
        "ego.road_distance(other, longitudinal)": 24.0,
        "ego.road_distance(other, lateral, bounding_boxes)": 1.5,
        "ego.object_distance(other, longitudinal, bounding_boxes)": 20.0,
        "other.object_distance(ego, lateral)": -3.5,
        "ego.object_distance(other, euclidean)": np.hypot(24, 3.5),
        "ego.space_gap(other, lateral)": -1.5,
    }
    items = "".join(f"record(m{n}, expression: {text}, unit: m)\n" for n, text in enumerate(measures))
    do = "do other.drive(duration: 1s) with:\n    position(20m, ahead_of: ego)\n    lane(left_of: ego)"
    sizes = [f"{actor}.{size}" for actor in ("ego", "other") for size in ("length=4m", "width=2m")]
    played = play(items + do, settings=sizes)
    for n, value in enumerate(measures.values()):
        assert played[f"record.m{n}"] == pytest.approx(value, abs=0.01)


def test_a_cross_ignores_and_forbids_combinations(play):
    played = play(
        """
    a, b: bool
    do ego.drive(duration: 1s)
    cover(a)
    cover(b)
    cover(both, items: [a, b], ignore: a and not b, illegal: a and b)
    """,
        actors="ego",
    )
    a, b = played["a"] == 1, played["b"] == 1
    assert ((played["verdict"] == 1) == (a & b)).all()
    assert ((goals_of(played.rig.scenario, {})[-1].bucket(played.values) == UNDEFINED) == a).all()
