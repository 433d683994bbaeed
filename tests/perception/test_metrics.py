"""The metrics that no leaderboard file covers, against brute force and closed forms."""

from itertools import permutations

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import chi2

import roadtest
from tests.perception.scenes import judged, random_lists, thing, track

SAFETY = {"metrics": {"families": ["safety"]}}


@settings(max_examples=30)
@given(st.integers(0, 2**32), st.integers(0, 4), st.integers(1, 4), st.sampled_from([1, 2]))
def test_ospa_and_gospa_against_every_permutation(seed, found, true, order):
    random, cutoff = np.random.default_rng(seed), 3.0
    sets = [random.uniform(0, 6, (count, 2)) for count in (true, found)]
    few, many = sorted(sets, key=len)
    best = min(
        sum(
            min(np.linalg.norm(few[index] - many[other]), cutoff) ** order
            for index, other in enumerate(chosen)
        )
        for chosen in permutations(range(len(many)), len(few))
    )
    left = cutoff**order * (len(many) - len(few))
    lists = [[thing(f"{index}", *place) for index, place in enumerate(own)] for own in sets]
    result = judged(*lists, metrics={"ospa_cutoff": cutoff, "ospa_order": order}).overall
    assert (result.ospa, result.gospa) == pytest.approx(
        (((best + left) / len(many)) ** (1 / order), (best + left / 2) ** (1 / order))
    )


def test_a_list_against_itself_is_perfect_and_claims_no_interval():
    reference = random_lists(3, frames=100, objects=9)[1].with_columns(
        vx=1.0, vy=0.0, attribute=pl.lit("moving")
    )
    result = roadtest.perception.evaluate(reference, reference, metric=["amota", "ap"]).with_intervals.overall
    assert [
        getattr(result, name) for name in ("recall", "mota", "idf1", "hota", "amota", "map", "nds")
    ] == pytest.approx([1] * 7)
    assert (result.motp, result.ospa, result.lgd) == (0, 0, 0)
    assert "recall" not in result.intervals


def test_errors_of_the_true_positives_and_nds():
    reference = [
        thing("r", 10, vx=1.0, vy=0.0, attribute="parked"),
        thing("s", 30, vx=0.0, vy=0.0, attribute="parked"),
    ]
    output = [
        own
        | {
            "y": 0.75,
            "length": 9.0,
            "heading": 2 * np.pi - 0.1,
            "vy": 0.2,
            "attribute": "moving",
            "score": 0.5,
        }
        for own in reference
    ]
    result = judged(reference, output, "nuscenes-detection", metrics={"absent_classes": "skip"}).overall
    errors = (0.75, 0.5, 0.1, 0.2, 1)
    assert (
        result.position_error,
        result.size_error,
        result.heading_error,
        result.velocity_error,
        result.attribute_error,
    ) == pytest.approx(errors)
    assert (result.map, result.nds) == pytest.approx((0.75, (5 * 0.75 + 5 - sum(errors)) / 10))


def test_what_is_undefined_is_not_zero():
    result = judged([thing("r", 10)], [thing("o", 40, kind="truck")])
    assert (result.classes["truck"].recall, result.classes["car"].precision, result.overall.motp) == (
        None,
    ) * 3
    assert result.to_json()["classes"]["truck"]["mota"] is None
    stand_in = judged([thing("r", 10)], [thing("o", 40)], metrics={"undefined": "as_trackeval"}).overall
    assert (stand_in.loca, stand_in.defined("loca")) == (1, None)


def test_a_pair_stands_in_the_band_of_its_reference():
    result = judged(
        [thing("r", 14.5), thing("missed", 40)],
        [thing("o", 15.5, score=1.0), thing("ghost", 80, score=0.5)],
        metrics={"families": ["ap"]},
    )
    bands = {
        name: (own.overall.tp, own.overall.fp, own.overall.fn, own.overall.ap)
        for name, own in result.by_distance.items()
    }
    assert bands == {
        "0-15m": (1, 0, 0, pytest.approx(1)),
        "15-30m": (0, 0, 0, None),
        "30-50m": (0, 0, 1, 0),
        "50m+": (0, 1, 0, None),
    }


def drives(random, sequences=12, frames=25):
    """The true recall is 0.7, but each sequence has its own, so its frames are not independent."""
    table = pl.DataFrame(
        {"sequence": np.repeat(range(sequences), frames), "frame": np.tile(range(frames), sequences)}
    )
    table = table.with_columns(id=1, x=10.0, y=0.0, score=random.random(table.height))
    found = random.random(table.height) < np.repeat(random.beta(7, 3, sequences), frames)
    return table, table.filter(found)


def test_intervals_hold_the_truth_about_as_often_as_they_claim():
    random, held = np.random.default_rng(0), {"recall": 0, "ap": 0}
    for _ in range(120):
        result = judged(*drives(random), metrics={"families": ["ap"], "resamples": 400})
        for name, truth in (("recall", 0.7), ("ap", (0.7 - 0.105) / 0.9)):
            low, high = result.with_intervals.overall.intervals[name]
            held[name] += low <= truth <= high
    assert result.interval_method == "95%, from resampling 12 sequences"
    assert all(108 <= own < 120 for own in held.values()), held


def test_a_short_recording_has_no_interval():
    result = judged(*random_lists(0))
    assert (result.with_intervals.overall.intervals, result.interval_method[:4]) == ({}, "none")


def driving(rows, speed=20.0):
    return [own | {"ego_speed": speed} for own in rows]


@pytest.mark.parametrize(
    ("other_speed", "safe_distance"),
    [
        # Response 0.5 s at 3.5 m/s², then 4 m/s² against the other's 8 m/s².
        (15, 10 + 3.5 / 8 + 21.75**2 / 8 - 15**2 / 16),
        (0, 10 + 3.5 / 8 + 21.75**2 / 8),
        (-10, 10 + 3.5 / 8 + 21.75**2 / 8 + 5 + 3.5 / 8 + 11.75**2 / 8),
    ],
)
def test_a_miss_ahead_is_critical_within_rss_safe_distance(other_speed, safe_distance):
    for margin, critical in ((-0.01, 1), (0.01, 0)):
        ahead = thing("r", 2.4 + 2.25 + safe_distance + margin, vx=other_speed - 20.0, vy=0.0)
        assert judged(driving([ahead]), [], **SAFETY).overall.rss_misses == critical


def test_rss_behind_and_beside():
    behind = 2.4 + 2.25 + 12.5 + 3.5 / 8 + 26.75**2 / 8 - 20**2 / 16
    beside = 0.95 + 0.9 + 0.1 + 2 * (0.025 + 0.1**2 / 1.6)
    for margin, critical in ((-0.01, 2), (0.01, 0)):
        rows = [
            thing("behind", -behind - margin, vx=5.0, vy=0.0),
            thing("beside", 0, beside + margin, vx=0.0, vy=0.0),
        ]
        assert judged(driving(rows), [], **SAFETY).overall.rss_misses == critical


def test_recall_is_ranked_by_the_risk_of_collision():
    standing = {"vx": -20.0, "vy": 0.0}
    reference = [
        thing("in the lane", 50, **standing),
        thing("at the kerb", 50, 6, **standing),
        thing("far", -300, 200, **standing),
    ]
    result = judged(driving(reference), reference[1:], **SAFETY).overall
    assert (result.gt_imminent, result.gt_potential, result.gt_other) == (1, 1, 1)
    assert (result.recall, result.recall_imminent, result.recall_potential) == (pytest.approx(2 / 3), 0, 1)


def test_mean_time_between_critical_events():
    ticks = np.arange(100) / 10
    output = track("o", np.delete(ticks, [10, 11, 12, 50])) + track("harmless", ticks, x=-90)
    result = judged(driving(track("r", ticks)), output, **SAFETY).overall
    assert (result.rss_misses, result.rss_miss_events, result.rss_ghosts, result.fp) == (4, 2, 0, 100)
    assert (result.time_between_misses, result.time_between_ghosts) == (pytest.approx(5), None)
    lows = result.time_between_misses_low, result.time_between_ghosts_low
    assert lows == pytest.approx((20 / chi2.ppf(0.95, 6), 20 / chi2.ppf(0.95, 2)))


def test_danger_that_a_match_or_the_oracle_would_hide_is_counted():
    lead = thing("r", 40, vx=-20.0, vy=0.0)
    assert judged(driving([lead]), [lead | {"vx": 15.0}], **SAFETY).overall.rss_misjudged == 1
    assert judged(driving([lead]), [], areas={"range": "30m"}, **SAFETY).overall.rss_ignored == 1
    unknown = judged([lead], [], **SAFETY)
    assert (unknown.overall.rss_misses, "the ego's speed" in unknown.notes[-1]) == (None, True)


def test_sensitivity_is_the_change_that_each_setting_really_makes():
    lists = [own.with_columns(z=1.0) for own in random_lists(5, frames=30)]
    result = roadtest.perception.evaluate(*lists, sensitivity=True)
    assert len({own.section for own in result.sensitivity}) == 14
    assert not [own for own in result.sensitivity if own.not_applicable]
    shifts = [own.largest_shift for own in result.sensitivity]
    assert shifts == sorted(shifts, reverse=True)
    (halved,) = (own for own in result.sensitivity if own.change == "the threshold times 0.5")
    assert halved.shifts["fn"] == judged(*lists, distance={"threshold": 1}).overall.fn - result.overall.fn > 0
