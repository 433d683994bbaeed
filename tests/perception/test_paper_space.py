"""The situations of Fig. 2 of the checklist paper, rebuilt from its text. The ego is at the origin.

The text describes A to H, J and K. It says only that I and L need a decision too, so they stand
for the two remaining cases that it discusses: an object hidden from the reference, and a wrong class.
"""

import pytest

from tests.perception.scenes import counts, judged, thing, verdicts

REFERENCE = [
    thing("A", 16, 4, "truck"),
    thing("C", 12, -8),
    thing("D", 30, -32, "pedestrian"),
    thing("E", -12, 6, "pedestrian"),
    thing("F1", 25, -3.0, "cyclist", vx=4.0, vy=0.0),
    thing("F2", 25, -4.0, "cyclist", vx=-4.0, vy=0.0),
    thing("G", 28, 8, "cyclist"),
    thing("H", 40, 0, "truck"),
    thing("L", 8, -3, "cyclist"),
]
OUTPUT = [
    thing("a", 16.2, 4.1, "truck"),
    thing("b", 31, 4.5, "cyclist"),
    thing("f", 25, -3.4, "cyclist", vx=-4.0, vy=0.0),
    thing("h", 35.1, 0, "truck", length=2.0),
    thing("i", 20, -14, "pedestrian"),
    thing("j", 70, -10, "pedestrian"),
    thing("l", 8, -3, "pedestrian", p_pedestrian=0.6, p_cyclist=0.3, p_car=0.1),
]
FIELDS = {
    "reference": [{"polygon": [[-20, -40], [50, -40], [50, 20], [-20, 20]]}],
    "output": [{"range": "100m", "opening": "120deg"}],
}
TREE = [{"range": "3m", "position": [20, -14], "frame": "world"}]
ROAD = {"road": [[[-50, -6], [90, -6], [90, 6], [-50, 6]]], "max_road_distance": "20m"}


def outcome(name, **sections):
    (found,) = verdicts(judged(REFERENCE, OUTPUT, **sections), name)
    return found


@pytest.mark.parametrize("function", ["centre", "nearest_edge", "ground_iou"])
def test_a_b_and_c_are_obvious_under_any_reasonable_distance(function):
    found = [outcome(name, distance={"function": function})[0] for name in ("A", "a", "b", "C")]
    assert found == ["tp", "tp", "fp", "fn"]


def test_d_is_excluded_far_from_the_road_or_in_a_no_test_area():
    assert outcome("D") == ("fn", "IV-A7")
    assert outcome("D", areas=ROAD) == ("ignored", "IV-A5")
    assert outcome("D", areas={"no_test": [{"polygon": [[25, -35], [35, -35], [30, -25]]}]}) == (
        "ignored",
        "IV-A5",
    )
    assert outcome("C", areas=ROAD)[0] == "fn"


@pytest.mark.parametrize(
    ("stage", "found", "would_be"),
    [
        ("reference", (0, 1, 0), None),
        ("before_matching", (0, 0, 0), None),
        ("after_matching", (0, 0, 0), "tp"),
    ],
)
def test_d_can_be_excluded_at_three_stages(stage, found, would_be):
    result = judged([REFERENCE[2]], [thing("d", 30, -32, "pedestrian")], areas=ROAD | {"stage": stage})
    assert counts(result) == found
    assert result.objects.filter(id="D")["would_be"].item() == would_be


@pytest.mark.parametrize(("stage", "found"), [("before_matching", (0, 0, 1)), ("after_matching", (1, 0, 0))])
def test_a_pair_across_the_border_depends_on_the_stage(stage, found):
    assert (
        counts(judged([thing("r", 30, -25.8)], [thing("o", 30, -26.2)], areas=ROAD | {"stage": stage}))
        == found
    )


def test_d_counts_again_if_it_runs_at_the_ego():
    running = [thing("D", 0, -32, "pedestrian", vx=0.0, vy=8.0)]
    assert verdicts(judged(running, [], areas=ROAD), "D") == [("ignored", "IV-A5")]
    assert verdicts(judged(running, [], areas=ROAD | {"keep_colliding_within": "5s"}), "D") == [
        ("fn", "IV-A5")
    ]
    assert counts(judged(running, [], areas={"reachable_within": "1s"})) == (0, 0, 0)
    assert counts(judged(running, [], areas={"reachable_within": "3s"})) == (0, 0, 1)


def test_e_is_a_miss_of_the_sensors_but_not_of_the_software():
    assert outcome("E", fields_of_view=FIELDS | {"outside_output": "count"}) == ("fn", "IV-A1")
    assert outcome("E", fields_of_view=FIELDS | {"outside_output": "ignore"}) == ("ignored", "IV-A1")


def test_f_one_to_one_leaves_a_false_negative():
    assert (outcome("F1"), outcome("F2")) == (("tp", "IV-A7"), ("fn", "IV-A8"))


def test_f_a_velocity_penalty_picks_the_other_cyclist():
    penalty = {"velocity_penalty": 0.1}
    assert (outcome("F1", distance=penalty)[0], outcome("F2", distance=penalty)[0]) == ("fn", "tp")


@pytest.mark.parametrize(("cardinality", "second"), [("1:n", "tp"), ("n:n", "tp"), ("n:1", "fn")])
def test_f_has_no_false_negative_if_an_output_may_cover_several(cardinality, second):
    assert outcome("F2", matching={"cardinality": cardinality}) == (second, "IV-A8")


def test_g_behind_truck_a_is_a_false_negative_or_excluded():
    assert outcome("G", occlusion={"hidden": "count"}) == ("fn", "IV-A2")
    assert outcome("G", occlusion={"hidden": "ignore"}) == ("ignored", "IV-A2")
    assert outcome("C", occlusion={"hidden": "ignore"})[0] == "fn"
    assert verdicts(judged(REFERENCE[1:], OUTPUT, occlusion={"hidden": "ignore"}), "G")[0][0] == "fn"


def test_g_and_b_merge_under_a_threshold_that_is_too_loose():
    assert [outcome(name, distance={"threshold": "5m"})[0] for name in ("G", "b", "H")] == ["tp"] * 3


@pytest.mark.parametrize(
    ("function", "threshold", "found"),
    [("centre", 2, ["fn", "fp"]), ("ground_iou", 0.5, ["fn", "fp"]), ("nearest_edge", 2, ["tp", "tp"])],
)
def test_h_whose_rear_end_is_seen_matches_only_by_its_nearest_edge(function, threshold, found):
    distance = {"function": function, "threshold": threshold}
    assert [outcome(name, distance=distance)[0] for name in "Hh"] == found
    assert outcome("G", distance=distance)[0] == "fn"


def test_i_is_hidden_from_the_reference():
    fields = FIELDS | {"reference_blind": TREE}
    assert outcome("i", fields_of_view=FIELDS | {"outside_reference": "ignore"})[0] == "fp"
    assert outcome("i", fields_of_view=fields) == ("fp", "IV-A1")
    assert outcome("i", fields_of_view=fields | {"outside_reference": "ignore"}) == ("ignored", "IV-A1")


def test_j_is_a_false_positive_only_because_the_reference_cannot_see_it():
    assert outcome("j", fields_of_view=FIELDS) == ("fp", "IV-A1")
    assert outcome("j", fields_of_view=FIELDS | {"outside_reference": "ignore"}) == ("ignored", "IV-A1")
    assert outcome("b", fields_of_view=FIELDS | {"outside_reference": "ignore"})[0] == "fp"


def test_k_which_neither_system_sees_leaves_no_trace_until_a_better_reference_has_it():
    better = [*REFERENCE, thing("K", 60, 16, "pedestrian")]
    tp, fp, fn = counts(judged(REFERENCE, OUTPUT))
    assert counts(judged(better, OUTPUT)) == (tp, fp, fn + 1)
    assert verdicts(judged(better, OUTPUT, occlusion={"hidden": "ignore"}), "K") == [("ignored", "IV-A2")]


def test_l_with_the_wrong_class_is_a_flagged_match_or_two_errors():
    assert (outcome("L"), outcome("l")) == (("fn", "IV-C3"), ("fp", "IV-C3"))
    flagged = judged(REFERENCE, OUTPUT, confidence={"wrong_class": "flagged_tp"})
    assert verdicts(flagged, "L") == [("tp", "IV-C3")]
    assert (flagged.classes["cyclist"].wrong_class, flagged.classes["pedestrian"].wrong_class) == (1, 0)
    for result in (flagged, judged(REFERENCE, OUTPUT)):
        assert result.confusion["cyclist"]["pedestrian"] == 1
    assert outcome("L", confidence={"wrong_class": "flagged_tp"}, distance={"class_penalty": 2.5})[0] == "fn"


def test_l_is_right_if_the_second_likeliest_class_will_do():
    assert outcome("L", confidence={"top_classes": 2}) == ("tp", "IV-C3")
    for kind, top, found in (("car", 2, "fn"), ("car", 3, "tp"), ("truck", 4, "fn")):
        result = judged([thing("L", 8, -3, kind)], OUTPUT[-1:], confidence={"top_classes": top})
        assert verdicts(result, "L")[0][0] == found


def test_in_a_crowd_the_hungarian_method_finds_what_greed_loses():
    reference, output = [thing("r1", 10), thing("r2", 12)], [thing("o1", 11.1), thing("o2", 13.5)]
    assert counts(judged(reference, output)) == (2, 0, 0)
    assert counts(judged(reference, output, matching={"algorithm": "greedy"})) == (1, 1, 1)


def test_a_small_error_in_the_angle_breaks_only_distant_matches():
    reference, output = [thing("near", 10), thing("far", 150)], [thing("n", 10), thing("f", 150)]
    turned = {"rotation": "1deg"}
    assert [
        verdicts(judged(reference, output, transform=turned), name)[0][0] for name in ("near", "far")
    ] == ["tp", "fn"]
    allowed = judged(
        reference, output, transform=turned | {"rotation_sigma": "0.5deg", "tolerated_sigmas": 2}
    )
    assert verdicts(allowed, "far") == [("tp", "IV-A6")]


def test_soft_fields_of_view_are_cut_off_or_weigh_the_errors():
    lists = [thing("r", 10), thing("far", 75)], [thing("o", 10), thing("ghost", 90, 30)]
    soft = {"output": [["50m", 1], ["100m", 0]], "reference": [["50m", 1], ["90m", 0]]}
    weighed = judged(*lists, soft_fields_of_view=soft).overall
    assert (weighed.recall, weighed.soft_recall, weighed.soft_precision) == pytest.approx((1 / 2, 1 / 1.5, 1))
    cut = judged(*lists, soft_fields_of_view=soft | {"min_probability": 0.6})
    assert verdicts(cut, "far") == verdicts(cut, "ghost") == [("ignored", "IV-C1")]


def test_objects_too_far_apart_match_if_their_distributions_overlap():
    def result(var_x, var_y, **settings):
        return verdicts(judged([thing("r", 50)], [thing("o", 53, var_x=var_x, var_y=var_y)], **settings), "r")

    likely = {"probabilistic_distance": {"function": "mahalanobis"}}
    assert result(4.0, 0.1) == [("fn", "IV-A7")]
    assert result(4.0, 0.1, **likely) == [("tp", "IV-C2")]
    assert result(0.5, 4.0, **likely) == [("fn", "IV-C2")]


def test_the_threshold_on_existence_may_depend_on_the_range():
    lists = [thing("near", 10), thing("far", 80)], [thing("n", 10, score=0.4), thing("f", 80, score=0.4)]
    assert verdicts(judged(*lists, confidence={"min_score": 0.5}), "far") == [("fn", "IV-C3")]
    result = judged(*lists, confidence={"min_score_by_range": [["20m", 0.5], ["60m", 0.3]]})
    assert [verdicts(result, name)[0][0] for name in ("near", "far")] == ["fn", "tp"]
