"""Regions, signals and measures in requirements, against closed forms."""

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import roadtest
from roadtest.core.trace import COLUMNS, Trace
from roadtest.motion.boxes import Pose, box_at, clearance
from roadtest.motion.encounters import distances, encroachment_times
from roadtest.motion.outlines import box_depth, point_depth

PAIR = """
    scenario pair:
        ego, lead, beside: vehicle
        do parallel(duration: 4s):
            ego.drive() with:
                position(0m, at: start)
                lane(1, at: start)
                speed(20mps)
            lead.drive() with:
                lane(1, at: start)
                position(60m, ahead_of: ego, at: start)
                speed(15mps)
            beside.drive() with:
                lane(2, at: start)
                position(1m, ahead_of: ego, at: start)
                speed(20mps)
"""
RSS = 20 * 0.75 + 3 * 0.75**2 / 2 + (20 + 3 * 0.75) ** 2 / 12 - 15**2 / 12


@pytest.fixture(scope="module")
def pair(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pair")
    (folder / "pair.osc").write_text(PAIR.replace("\n    ", "\n"))
    options = {"driver": "scripted", "tests": 2, "aftermath": 0, "workers": 1}
    return roadtest.run(folder / "pair.osc", out=folder / "out", **options).campaign


def robustness(formula, campaign):
    return roadtest.monitor_campaign(f"always[0s..0s] ({formula})", campaign)["robustness"].to_numpy()


def straight_lines(starts, velocities, sizes, dt, steps):
    """A trace of one test with two actors. Places and velocities are complex."""
    states, time = np.zeros((len(COLUMNS), steps, 2, 64)), np.arange(steps)[:, None] * dt
    places = np.array(starts) + time * np.array(velocities)
    for column, values in enumerate((places.real, places.imag, np.angle(velocities), np.abs(velocities))):
        states[column, :, :, 0] = values
    (length, width), none = np.array(sizes, float).T[..., None], np.zeros((2, 1), int)
    return Trace(dt, ("a", "b"), states, np.array([steps]), length, width, (0, 1), none, none * 0.0, none)


@pytest.mark.parametrize(
    ("formula", "wanted"),
    [
        ("always inside(ego, lane(1))", 1.75),
        ("always inside(ego, lane(2))", -1.75),
        ("always touches(ego, lane(2))", -1.75 + 0.9),
        ("eventually inside(ego, stretch([30m..50m]))", 10),
        ("eventually touches(ego, stretch([100m..120m]))", -20 + 2.25),
        ("eventually inside(ego, rectangle([83m..90m], [-20m..-12.75m]))", -5),
        ("always distance(ego, rectangle([85.25m..90m], [-20m..-13.65m])) > 0m", 5),
        ("eventually inside(ego, polygon([40m, -12m], [0m, 0m], [80m, 0m]))", 3.25 * 40 / np.hypot(40, 12)),
        ('always inside(ego, road("1"))', 20_000),
        ("eventually inside(ego, junction)", -np.inf),
        ("always speed_limit(ego) > 0mps", np.inf),
        ("rss_distance(ego, lead) > 0m", RSS),
        ("rss_distance(lead, ego) > 0m", 0),
        ("rss_distance(ego, lead, reaction: 0s, braking: 4mpsps) > 0m", 20**2 / 8 - 15**2 / 12),
        ("always rss_margin(ego, lead) > 0m", 60 - 5 * 4 - RSS),
        ("always pet(ego, lead) > 0s", 40 / 15),
        ("always pet(ego, beside) > 0s", np.inf),
    ],
)
def test_on_a_straight_road(pair, formula, wanted):
    np.testing.assert_allclose(robustness(formula, pair), wanted, atol=1e-3)


def test_rss_holds_a_neighbour_safe_by_its_lateral_distance(pair):
    side_gap = 3.5 - (pair.runs["ego.width"] + pair.runs["beside.width"]) / 2
    np.testing.assert_allclose(robustness("rss_margin(ego, beside) > 0m", pair), side_gap - 0.3 - 2 * 0.75**2)


def test_regions_and_lights_of_a_junction_agree_with_the_traces_table(run):
    campaign = run("red_light", driver="reference", tests=3, set={"direction": "straight"}).campaign

    def first_time(condition, test):
        found = roadtest.monitor_campaign(f"always (({condition}) ? false : true)", campaign, tests=[test])
        return found["time"][0]

    for row in campaign.runs.rows(named=True):
        trace = campaign.traces(test := row["test"])
        within = trace.filter(pl.col("road").str.len_chars() == 2)
        assert first_time("inside(ego, junction)", test) == pytest.approx(within["time"][0])
        assert first_time(f'inside(ego, road("{within["road"][0]}"))', test) == pytest.approx(
            within["time"][0]
        )
        assert first_time("green_light(ego)", test) == pytest.approx(row["way_in.red_for"], abs=0.05)
    for formula, wanted in {
        "eventually inside(ego, junction)": 32.5 / 2,
        "eventually inside(ego, crossing)": 2.0,
        "always speed_limit(ego) > 0mps": 50 / 3.6,
    }.items():
        np.testing.assert_allclose(robustness(formula, campaign), wanted, atol=0.3)


def test_a_ramp_ends_with_its_acceleration_lane(run):
    campaign = run("on_ramp_merge", driver="reference", tests=3).campaign
    to_go = campaign.runs["road.ego.length"] - campaign.runs["ego.start_position"]
    np.testing.assert_allclose(robustness("inside(ego, ramp)", campaign), to_go, atol=1e-3)
    assert (robustness("eventually inside(other, ramp)", campaign) == -np.inf).all()


def test_a_drivers_signal_is_read_and_an_unknown_one_is_an_error(run):
    options = {"driver": "hybrid_acc", "tests": 20}
    result = run("lead_braking", require='always signal("region") < 3', **options)
    highest = result.campaign.traces().group_by("test").agg(pl.col("signal.region").max()).sort("test")
    assert result.runs['robustness.always signal("region") < 3'].equals(3 - highest["signal.region"])
    assert run("rain", require='always signal("regoin") < 3', **options).errors == 20


@pytest.mark.parametrize(
    ("marked", "message"),
    [
        ("inside(ego, ^other)", "expected region"),
        ("inside(ego, lane(^0))", "no lane 0"),
        ("inside(ego, stretch(^[1s..2s]))", "expected length"),
        ("inside(ego, ^polygon([0m, 0m], [1m, 1m]))", "three corners"),
        ("inside(ego, polygon(^0m, 1m, 2m))", "not a corner"),
        ("pet(ego, other) > ^2m", "expected time"),
        ("rss_margin(ego, other, braking: ^0mpsps) > 0m", "cannot be 0"),
        ("red_light(^egoo)", "Did you mean 'ego'"),
        ("always ego.speed < ^50m", "expected speed"),
        ("always^[3s..1s] true", "reversed"),
    ],
)
def test_a_mistake_is_refused_with_its_column_before_a_run(run, tmp_path, marked, message):
    with pytest.raises(roadtest.InputError, match=message) as caught:
        run("cut_in", require=marked.replace("^", ""), out=tmp_path / "out")
    assert (caught.value.location.column, (tmp_path / "out").exists()) == (marked.index("^") + 1, False)


def test_an_unknown_road_is_refused_before_a_run(run, tmp_path):
    with pytest.raises(roadtest.InputError, match="no road '7'"):
        run("cut_in", require='always inside(ego, road("7"))', out=tmp_path / "out")
    assert not (tmp_path / "out").exists()


@settings(max_examples=60)
@given(st.floats(0.2, 6), st.floats(3, 30), st.floats(3, 30), st.sampled_from([0.05, 0.1]), st.floats(0, 1))
def test_post_encroachment_time_at_a_right_angle(delay, first, second, dt, phase):
    """The first leaves the square that both cross at 2 s, and the second enters it `delay` later."""
    leaves = 2 + phase * dt
    starts = (2.25 + 1.0) - first * leaves, -1j * (2.5 + 0.9 + second * (leaves + delay))
    trace = straight_lines(starts, (first, 1j * second), [(4.5, 1.8), (5, 2)], dt, round(11 / dt))
    assert encroachment_times(trace, 0, 1).min() == pytest.approx(delay, abs=1e-3)
    assert encroachment_times(trace, 1, 0).min() == pytest.approx(delay, abs=1e-3)


@settings(max_examples=60)
@given(st.integers(0, 2**32), st.sampled_from([0.05, 0.25, 1.0]))
def test_the_least_distance_is_that_between_the_samples(seed, dt):
    random, sizes = np.random.default_rng(seed), [(4.5, 1.8), (2, 0.8)]
    velocities = random.uniform(3, 30, 2) * np.exp(1j * random.uniform(0, 7, 2))
    starts = random.normal(0, 4, 2) + 1j * random.normal(0, 4, 2) - 2.4 * velocities
    found = distances(straight_lines(starts, velocities, sizes, dt, round(5 / dt) + 1), 0, 1).min()
    places = starts + np.linspace(0, 5, 100_001)[:, None] * velocities
    boxes = [
        box_at(Pose(own.real, own.imag, np.angle(velocity), 0), *size)
        for own, velocity, size in zip(places.T, velocities, sizes, strict=True)
    ]
    assert max(found, 0) == pytest.approx(max(clearance(*boxes).min(), 0), abs=0.01)


def test_signed_distances_to_a_concave_polygon():
    corners = [(0, 0), (10, 0), (10, 4), (4, 4), (4, 10), (0, 10)]
    x, y = np.array([(1, 5), (3, 3), (7, 6), (13, -4), (10, 2)], float).T
    for outline in (corners, corners[::-1]):
        np.testing.assert_allclose(point_depth(x, y, outline), [1, 2**0.5, -2, -5, 0], atol=1e-12)
    # A box that lies across an arm touches it, though no corner of either is inside the other.
    across, beside = (box_at(Pose(7.0, y, np.pi / 2, 0), 20, 1) for y in (8.0, 17.0))
    assert box_depth(across, corners) > 0
    assert box_depth(beside, corners) == pytest.approx(-2.5)
