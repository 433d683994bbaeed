import numpy as np
import pytest

from roadtest.core.errors import InputError

LANE = 3.5


def beside_the_ego(action):
    return f"""
    do serial:
        approach: parallel(duration: 1s):
            ego.drive() with:
                speed([40kph..100kph])
                lane(2)
            other.drive() with:
                lane(right_of: ego)
                speed(same_as: ego)
                position([20m..40m], ahead_of: ego)
        cut: other.{action} with:
            keep_speed()
        after: other.drive(duration: 1s) with:
            keep_speed()
    """


def offsets(played, actor):
    lane = played.series("lane", actor)
    return (lane - np.rint(lane)) * LANE


def test_an_offset_holds_throughout_and_changes_between_phases(play):
    played = play(
        """
    do serial:
        hold: other.follow_lane([0.3m..0.8m], duration: 2s)
        swerve: other.drive(duration: 3s) with:
            lateral(-0.5m, at: end)
    var last: length = sample(other.lateral_offset, @swerve.end)
    record(last, unit: m)
    """,
        actors="other",
    )
    assert played.reached == 1
    held = offsets(played, "other")[:40]
    assert (
        np.ptp(held, axis=0).max() < 0.01 and held.min() > 0.29 and held.max() < 0.81 and np.ptp(held) > 0.3
    )
    assert played.at("swerve.end", offsets(played, "other")) == pytest.approx(-0.5, abs=0.1)
    assert played["record.last"] == pytest.approx(-0.5, abs=0.1)


@pytest.mark.parametrize(
    ("arguments", "bodies", "distance"),
    [
        ("0.6m, side: left", 0, 0.6),
        ("-0.6m, side: left", 0, -0.6),
        ("1m, side: right, measure_by: closest", -1, -1),
    ],
)
def test_a_lateral_distance_to_another_vehicle(play, arguments, bodies, distance):
    played = play(f"""
    do parallel(duration: 2s):
        ego.drive()
        other.drive() with:
            lateral({arguments}, side_of: ego)
            position(30m, ahead_of: ego)
    """)
    apart = played.series("t", "other")[20] - played.series("t", "ego")[20]
    assert played.reached == 1
    assert apart == pytest.approx(
        distance + bodies * (played["ego.width"] + played["other.width"]) / 2, abs=0.02
    )


def test_a_distance_to_the_edge_of_the_lane_counts_inwards(play):
    played = play("do other.drive(duration: 1s) with:\n    lateral(0.2m, measure_by: left_to_left)")
    assert offsets(played, "other")[10] + played["other.width"] / 2 == pytest.approx(LANE / 2 - 0.2, abs=0.01)


@pytest.mark.parametrize("rate", [0.3, 1.0, 3.0])
def test_a_constant_lane_change_holds_its_lateral_speed(play, rate):
    played = play(beside_the_ego(f"change_lane(side: left, rate_profile: constant, rate_peak: {rate}mps)"))
    speeds = played.rate("t", "other")
    assert played.reached == 1
    assert np.nanmax(speeds, axis=0) == pytest.approx(rate, rel=0.04)
    # All but two ramps at 5.4 m/s² is spent at that speed.
    assert (np.sum(speeds > 0.96 * rate, axis=0) * 0.05 > LANE / rate - rate / 5.4 - 0.15).all()


def test_a_smooth_lane_change_reaches_its_peak_and_its_offset(play):
    played = play(beside_the_ego("change_lane(1, same, ego, 0.4m, smooth, [0.5mps..2.5mps])"))
    assert played.reached == 1
    assert np.nanmax(played.rate("t", "other"), axis=0) == pytest.approx(played["cut.rate_peak"], rel=0.04)
    assert np.ptp(played["cut.rate_peak"]) > 1.5
    assert played.at("after.end", played.series("lane", "other")) == pytest.approx(2 + 0.4 / LANE, abs=0.01)


def test_a_lane_change_goes_on_while_the_speed_changes(play):
    played = play(
        """
    do parallel:
        cut: other.change_lane(side: left, rate_profile: constant, rate_peak: 1mps)
        serial:
            other.drive(duration: 1s) with:
                speed(20mps)
            other.drive() with:
                acceleration(-1mpsps)
    """,
        actors="other",
    )
    assert played.reached == 1
    assert played.rate("t", "other")[10:65] == pytest.approx(1.0, abs=0.03)


def test_follow_lane_moves_to_its_offset_at_its_rate(play):
    played = play("do other.follow_lane(-0.4m, smooth, 0.2mps, duration: 8s)", actors="other")
    assert played.reached == 1
    assert np.nanmin(played.rate("t", "other"), axis=0) == pytest.approx(-0.2, abs=0.01)
    assert offsets(played, "other")[150] == pytest.approx(-0.4, abs=0.01)


@pytest.mark.parametrize(
    "other", ["constant, rate_peak: 0.8mps", "constant, rate_peak: 1.2mps", "smooth, rate_peak: 1mps"]
)
def test_a_lane_change_at_another_rate_does_not_match(play, other):
    wanted, done = (
        play(f"do other.change_lane(side: left, rate_profile: {profile})", actors="other")
        for profile in ("constant, rate_peak: 1mps", other)
    )
    assert wanted.reached == done.reached == 1
    assert not done.judged_by(wanted)["happened"].any()


def test_an_offset_beyond_the_lane_is_refused(play):
    with pytest.raises(InputError, match=r"(?s)follow_lane\(2m.*centre is in a lane"):
        play("do other.follow_lane(2m, duration: 1s)")
