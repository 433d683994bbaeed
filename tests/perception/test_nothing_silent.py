"""Input that could change a number unnoticed gives the right number, an error or a note."""

import polars as pl
import pytest

import roadtest
from roadtest import InputError
from roadtest.report.perception_tables import change
from tests.perception.scenes import counts, judged, thing, track

TIMES = [0, 0.1, 0.2]
ELSEWHERE = track("ghost", TIMES, -90)
AT_ORIGIN = {"ego_x": 0.0, "ego_y": 0.0, "ego_heading": 0.0}
TABLE = "time,id,class,x,y,remark\n0,a,car,10,0,{0}\n0,b,car,20,0,{0}\n"


def noted(result, words):
    return any(words in note for note in result.notes)


def against_itself(path, text):
    path.write_text(text)
    return roadtest.perception.evaluate(path, path)


def test_ditto_marks_do_not_swallow_rows(tmp_path):
    with pytest.raises(InputError, match=r"a\.csv:2: a quote opens here and closes in line 3"):
        against_itself(tmp_path / "a.csv", TABLE.format('"'))


def test_a_remark_may_have_several_lines(tmp_path):
    result = against_itself(tmp_path / "a.csv", TABLE.format('"wet,\nand dark"'))
    assert sorted({*result.objects["line"]}) == [3, 5]


def test_sequences_are_not_mistaken_for_licences_or_calibration(tmp_path):
    for side in ("labelled", "tracked"):
        (tmp_path / side / "calibration_drive").mkdir(parents=True)
        (tmp_path / side / "LICENSE.txt").write_text("All rights reserved")
        for name in ("license_plates", "notice_board", "calibration_drive/first"):
            (tmp_path / side / f"{name}.csv").write_text(TABLE.format(""))
    assert roadtest.perception.evaluate(tmp_path / "labelled", tmp_path / "tracked").overall.tp == 6


def test_a_folder_without_output_does_not_score_the_labels_against_themselves(tmp_path):
    (tmp_path / "gt.csv").write_text(TABLE.format(""))
    with pytest.raises(InputError, match="the reference's own file"):
        roadtest.perception.evaluate(tmp_path, tmp_path)


def test_one_wrong_class_does_not_strip_a_mot_file_of_its_classes(tmp_path):
    rows = [f"1,{number},10,10,5,5,1,{kind},1\n" for number, kind in enumerate((1, 8, -1))]
    with pytest.raises(InputError, match=r"gt\.txt:3: the class is -1"):
        against_itself(tmp_path / "gt.txt", "".join(rows))


def test_an_id_with_a_decimal_point_is_no_switch():
    output = [thing(name, 20, time=time) for name, time in zip(("7", "7.0", "7"), TIMES, strict=True)]
    assert judged(track("a", TIMES), output).overall.id_switches == 0


def test_a_quaternion_of_zeros_is_no_heading():
    rows = pl.DataFrame([thing("a", 20, qw=0, qx=0, qy=0, qz=0)]).drop("heading")
    with pytest.raises(InputError, match="four zeros"):
        judged(rows, rows)


def test_half_a_velocity_is_not_dropped():
    with pytest.raises(InputError, match="has vx but no vy"):
        judged([thing("a", 90, vx=-40.0)], ELSEWHERE, "safety")


@pytest.mark.parametrize(("stated", "critical"), [({"ego_speed": 20.0}, 1), ({"ego_speed": 2.0}, 0), ({}, 1)])
def test_a_single_pose_takes_the_stated_or_the_assumed_speed(stated, critical):
    result = judged([thing("a", 30, **AT_ORIGIN, **stated)], ELSEWHERE[:1], "safety")
    assert (result.overall.rss_misses, noted(result, "One pose")) == (critical, not stated)


def test_a_speed_that_contradicts_the_poses_is_refused_where_danger_is_judged():
    reference = track("a", TIMES, 30, ego_speed=20.0, **AT_ORIGIN)
    assert counts(judged(reference, ELSEWHERE)) == (0, 3, 3)
    with pytest.raises(InputError, match="ego_speed averages 20 m/s, but the ego's poses move at 0"):
        judged(reference, ELSEWHERE, "safety")


def test_unknown_velocities_are_noted():
    assert noted(judged([thing("a", 30)], ELSEWHERE, "safety"), "1 of the reference's 1 objects have no")
    assert noted(judged([thing("a", 30)], ELSEWHERE, areas={"reachable_within": 2}), "speed is unknown")
    assert not noted(judged(track("a", TIMES), ELSEWHERE, "safety"), "no velocity")


def test_the_ego_among_the_objects_is_noted_and_can_be_removed():
    rows = track("ego", TIMES, 1.4) + track("a", TIMES, 90)
    assert noted(judged(rows, rows, "safety"), "3 reference objects lie within the ego's outline")
    rule = {"reason": "the ego", "when": "range < 2", "lists": "both", "effect": "remove"}
    result = judged(rows, rows, "safety", labelling={"filters": [rule]})
    assert (result.overall.gt_imminent, noted(result, "outline")) == (0, False)


def test_misspelt_classes_are_noted():
    output = [thing("a", 20), thing("b", 40) | {"class": "car."}]
    assert noted(judged([thing("a", 20)], output, labelling={"classes": ["car"]}), "'car.' (1)")
    assert noted(judged(output, output, areas={"range": {"cra": 5}}), "neither list has: cra")


def test_rows_without_an_id_among_others_are_noted():
    assert noted(judged(track("a", TIMES), [*track("b", TIMES[:2]), thing(None, 20, time=0.2)]), "no id;")


def test_frames_numbered_from_zero_and_from_one_are_noted():
    rows = pl.DataFrame(track("a", range(5))).rename({"time": "frame"})
    assert noted(judged(rows, rows.with_columns(pl.col("frame") + 1)), "from 0 and the other from 1")
    assert not judged(rows, rows[1:]).notes


def test_a_list_too_slow_to_interpolate_is_noted():
    assert noted(judged(track("a", [0, 2, 4]), track("b", [0, 0.5, 1, 1.5, 2]), "safety"), "max_gap (1 s)")


def test_a_stamp_for_each_object_is_noted():
    reference = track("a", TIMES) + track("b", TIMES, 60)
    output = track("a", TIMES) + track("b", [time + 0.01 for time in TIMES], 60)
    assert noted(judged(reference, output, "safety"), "The output's tracks skip most of its time stamps")
    assert not judged(reference, reference).notes


def test_two_recordings_without_names_are_not_merged():
    rows = track("a", TIMES, **AT_ORIGIN) + track("b", TIMES, **AT_ORIGIN | {"ego_x": 500.0})
    with pytest.raises(InputError, match="table:4: the ego is more than 5 m from"):
        judged(rows, ELSEWHERE)


def test_sizes_in_the_place_of_corners_are_noted():
    box = {"frame": 1, "left": 100, "top": 100, "right": 140, "bottom": 150}
    result = judged([box], [box | {"right": 40, "bottom": 50}], distance={"function": "image_iou"})
    assert noted(result, "1 of the output's image boxes have a negative size")


@pytest.mark.parametrize(
    ("metric", "pair", "shown"),
    [("tp", (61, 11252), "+11,191"), ("recall", (0.95, 0.9), "-5.00 points"), ("motp", (None, 1.0), "")],
)
def test_a_comparison_shows_a_change_in_its_metrics_unit(metric, pair, shown):
    assert change(metric, *pair) == shown


def test_a_whole_row_is_not_dropped_as_a_comment(tmp_path):
    with pytest.raises(InputError, match=r"a\.csv:4: this begins like a comment"):
        against_itself(tmp_path / "a.csv", TABLE.format("dry") + "# 0,c,car,30,0,dry\n")
    assert against_itself(tmp_path / "b.csv", TABLE.format("dry") + "# that, and no more\n").objects.height
