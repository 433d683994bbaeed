"""The situations of Fig. 3 of the checklist paper, rebuilt from its text."""

import numpy as np
import polars as pl
import pytest

from roadtest import InputError
from tests.perception.scenes import counts, judged, thing, track, verdicts

TICKS = np.arange(30) / 10
INTERPOLATED = {"interpolate": "reference"}

# a) The reference's samples lie between the output's, and its track is longer at both ends.
A = track("a_res", TICKS[:6], speed=30), track("a_out", TICKS[:5] + 0.04, speed=30)
# b) The output changes its id after one missed frame, and goes on to follow the next reference track.
B = (
    track("b_res1", TICKS[:8]) + track("b_res2", TICKS[9:14]),
    track("b_out1", TICKS[:4]) + track("b_out2", TICKS[5:14]),
)
# c) The output begins three frames late and ends two frames late.
C = track("c_res", TICKS[:10]), track("c_out", TICKS[3:12])


def test_a_needs_synchronization():
    with pytest.raises(InputError, match="share no time"):
        judged(*A)


def test_a_every_stamp_of_the_output_is_covered_and_the_overhangs_are_neglected():
    result = judged(*A, synchronization=INTERPOLATED)
    assert verdicts(result, "a_res") == [("ignored", "IV-B1"), *[("tp", "IV-A7")] * 5, ("ignored", "IV-B1")]
    assert result.overall.motp == pytest.approx(0, abs=1e-9)


@pytest.mark.parametrize(
    ("tolerance", "ends"), [(0, ["fn", "fn"]), (0.05, ["ignored", "fn"]), (0.06, ["ignored"] * 2)]
)
def test_a_overhangs_are_false_negatives_unless_below_a_threshold(tolerance, ends):
    settings = INTERPOLATED | {"overhang": "count", "overhang_tolerance": tolerance}
    found = verdicts(judged(*A, synchronization=settings), "a_res")
    assert [found[0], found[-1]] == [(end, "IV-B1") for end in ends]


def test_a_the_output_can_be_interpolated_instead():
    assert counts(judged(*A, synchronization={"interpolate": "output"})) == (4, 0, 2)


def test_b_single_frames_give_exactly_one_false_negative_and_one_false_positive():
    result = judged(*B, tracks={"unit": "frame"})
    assert counts(result) == (12, 1, 1)
    assert result.overall.id_switches is None


def test_b_whole_tracks_match_one_to_one_with_large_overhangs():
    result = judged(*B, tracks={"unit": "track"})
    pairs = result.objects.filter(outcome="tp", list="reference").select("id", "partner").unique()
    assert sorted(pairs.rows()) == [("b_res1", "b_out1"), ("b_res2", "b_out2")]
    assert (*counts(result), result.overall.id_switches) == (9, 4, 4, 0)
    assert verdicts(result, "b_res1")[-3:] == [("fn", "IV-B2")] * 3


def test_b_subsequences_match_three_more_frames_at_the_price_of_a_switch():
    result = judged(*B, tracks={"unit": "subsequence"})
    rows = result.objects.filter(id="b_res1")
    assert rows["partner"].to_list()[-3:] == ["b_out2"] * 3
    assert rows.filter("id_switch")["frame"].to_list() == [5]
    assert (*counts(result), result.overall.id_switches, result.overall.frag) == (12, 1, 1, 1, 1)


@pytest.mark.parametrize(
    ("gaps", "found"),
    [
        ({}, "fn"),
        ({"tolerated": "0.1s"}, "ignored"),
        ({"tolerated": "0.09s"}, "fn"),
        ({"tolerated_frames": 1}, "ignored"),
    ],
)
def test_b_the_missed_frame_can_be_tolerated(gaps, found):
    result = judged(*B, gaps=gaps)
    assert verdicts(result, "b_res1")[4] == (found, "IV-B3")
    assert result.overall.frag == (found == "fn")
    assert result.overall.lgd == pytest.approx(0.05)


def test_c_a_delay_is_initial_false_negatives_or_a_property_of_the_match():
    assert verdicts(judged(*C), "c_res")[:4] == [("fn", "IV-B4")] * 3 + [("tp", "IV-A7")]
    graced = judged(*C, latency={"initial_grace": "0.3s"})
    assert (graced.overall.fn, graced.overall.tid) == (0, pytest.approx(0.3))
    assert judged(*C, latency={"initial_grace": "0.2s"}).overall.fn == 3


def test_c_the_end_of_the_track_has_a_policy_too():
    assert verdicts(judged(*C), "c_out")[-2:] == [("fp", "IV-B4")] * 2
    assert verdicts(judged(*C, latency={"final_grace": "0.1s"}), "c_out")[-2:] == [
        ("ignored", "IV-B4"),
        ("fp", "IV-B4"),
    ]


def test_c_slow_computation_is_told_from_a_late_detection():
    reference = track("c_res", TICKS[:10])
    slow = [own | {"output_time": own["time"] + 0.2} for own in track("c_out", TICKS[1:8])]
    assert counts(judged(reference, slow)) == (7, 0, 3)
    result = judged(reference, slow, latency={"clock": "output"})
    assert result.objects.filter(outcome="fn")["reason"].to_list() == [
        "not found yet",
        *["already sensed, but the output came later"] * 2,
    ]
    assert result.overall.latency == pytest.approx(0.2)


def test_latency_moves_a_fast_object_out_of_its_match():
    lists = track("r", TICKS, speed=30), track("o", TICKS[:-2], speed=30)
    assert (
        judged(*lists, synchronization=INTERPOLATED, latency={"clock": "output", "delay": "50ms"}).overall.tp
        == 28
    )
    assert (
        judged(*lists, synchronization=INTERPOLATED, latency={"clock": "output", "delay": "80ms"}).overall.tp
        == 0
    )


def test_a_match_is_kept_although_a_nearer_candidate_appears():
    lists = track("r", TICKS[:3]), track("old", TICKS[:3], x=21) + track("new", TICKS[1:3])
    assert verdicts(judged(*lists), "new") == [("fp", "IV-B2")] * 2
    assert judged(*lists, tracks={"keep": "nothing"}).overall.id_switches == 1


@pytest.mark.parametrize(("fill", "places"), [("linear", [0, 1, 2, 3, 4]), ("reversed", [0, 3, 2, 1, 4])])
def test_gaps_are_filled_forwards_unless_the_leaderboard_is_declared(fill, places):
    result = judged(
        track("r", range(5)), track("o", [0, 4], x=0, speed=1), synchronization={"fill_gaps": fill}
    )
    assert result.objects.filter(id="o")["x"].to_list() == places


@pytest.mark.parametrize(
    "silent", [range(10, 11), range(10, 20), range(12), range(15, 30), range(1, 30), range(30)]
)
def test_interpolation_does_not_hide_the_frames_in_which_the_output_is_silent(silent):
    stamps = np.delete(TICKS, silent) + 0.03
    result = judged(track("r", np.arange(31) / 10), track("o", stamps), synchronization=INTERPOLATED)
    assert counts(result) == (30 - len(silent), 0, len(silent) + (len(silent) == 30))


def test_interpolation_does_not_hide_a_ghost_between_two_stamps():
    output = [*track("o", TICKS), thing("ghost", 50, time=1.05)]
    assert verdicts(
        judged(track("r", TICKS), output, synchronization={"interpolate": "output"}), "ghost"
    ) == [("fp", "IV-B1")]


def test_interpolation_bridges_no_absence_and_turns_the_short_way():
    reference = pl.DataFrame(track("r", np.delete(TICKS[:7], 3)) + track("other", TICKS[:7], x=60))
    reference = reference.with_columns(heading=pl.when(pl.col("time") < 0.05).then(3.1).otherwise(-3.1))
    result = judged(reference, track("o", TICKS[:6] + 0.05), synchronization=INTERPOLATED)
    assert [own[0] for own in verdicts(result, "o")] == ["tp", "tp", "fp", "fp", "tp", "tp"]
    assert result.objects.filter(id="r", outcome="tp")["heading"][0] == pytest.approx(np.pi)
