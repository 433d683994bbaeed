import json

import polars as pl
import pytest

import roadtest
from roadtest import InputError
from roadtest.library.oracles import presets
from tests.perception.scenes import counts, judged, random_lists, thing, track

HEADER = "time,id,class,x,y\n"
GOOD = HEADER + "0,1,car,10,0\n0.1,1,car,11,0\n0.1,2,car,30,0\n"


@pytest.fixture
def evaluate(tmp_path, command):
    def run(output, *options, reference=GOOD):
        for name, text in (("reference.csv", reference), ("output.csv", output)):
            (tmp_path / name).write_text(text)
        return command(
            "evaluate",
            "--reference",
            tmp_path / "reference.csv",
            "--output",
            tmp_path / "output.csv",
            *options,
        )

    return run


@pytest.mark.parametrize("empty", ["", "\n\n", HEADER, HEADER + ",,,,\n"])
@pytest.mark.parametrize(
    "oracle", [[], ["--metric", "all"], ["--oracle", "nuscenes-tracking"], ["--oracle", "nuscenes-detection"]]
)
def test_an_empty_output_file_means_all_false_negatives(evaluate, empty, oracle):
    run = evaluate(empty, "--json", *oracle)
    car = json.loads(run.stdout)["classes"]["car"]
    assert (run.exit_code, car["tp"], car["fp"], car["fn"], car["recall"], car["precision"]) == (
        0,
        0,
        0,
        3,
        0,
        None,
    )


@pytest.mark.parametrize("oracle", presets())
def test_an_empty_output_under_every_preset(perception, tmp_path, oracle):
    (tmp_path / "empty.txt").touch()
    labels = perception / ("mot/TUD-Campus/gt.txt" if "mot" in oracle else "kitti/labels/0000.txt")
    result = roadtest.perception.evaluate(
        labels, tmp_path / "empty.txt", oracle, metric="all", out=tmp_path / "out"
    )
    assert result.overall.fn == result.overall.gt > 100
    assert (result.overall.recall, result.overall.fp, result.overall.ap) == (0, 0, 0)


def test_an_empty_table_stands_for_every_sequence(perception, tmp_path):
    (tmp_path / "none.csv").touch()
    assert counts(roadtest.perception.evaluate(perception / "argoverse2/gt.csv", tmp_path / "none.csv")) == (
        0,
        0,
        5303,
    )


@pytest.mark.parametrize(
    ("output", "message"),
    [
        (GOOD + "0.1,2,car,40,0\n", "output.csv:5: duplicate id: '2' stands twice in one frame"),
        (GOOD + "0.1,3,car,nan,0\n", "output.csv:5: x is NaN"),
        (GOOD + "0.1,3,car,5,-inf\n", "output.csv:5: y is -inf"),
        (GOOD + "NaN,3,car,5,0\n", "output.csv:5: time is NaN"),
        (GOOD + ",3,car,5,0\n", "output.csv:5: time is missing"),
        (GOOD + "0.1,3,car,,0\n", "output.csv:5: this object has no x"),
        (GOOD + "0.1,3,car,#N/A,0\n", "output.csv:5: x is '#N/A', which is not a number"),
        (GOOD + "0.1,3,,5,0\n", "output.csv:5: this object has no class"),
        (GOOD + "0.1,3,car,5,5,0\n", "output.csv:5: this row has 6 values"),
        (HEADER + "1700000000,1,car,10,0\n", "the lists share no time"),
        (HEADER + "0.05,1,car,10,0\n", "the lists share no time"),
        (HEADER + "1700000000000,1,car,10,0\n", "too large for seconds"),
        (HEADER + "0,1,car,4010,2000\n", "different coordinate frames"),
        ("frame,id,class,x,y\n0,1,car,10,0\n", "only frame numbers"),
        ("time,id,x,y\n0,1,10,0\n", "only one of the lists has classes"),
        ("time,id,class,left,top\n0,1,car,10,0\n", "the output has no x"),
    ],
)
def test_bad_lists_get_a_message_that_names_the_cause(evaluate, output, message):
    run = evaluate(output)
    assert (run.exit_code, run.stdout) == (2, "")
    assert message in run.stderr


def test_declared_frames_that_differ_need_the_egos_poses(evaluate, tmp_path):
    frames = "--set", "transform.reference=world", "--set", "transform.output=ego"
    seen = HEADER + "0,1,car,5,0\n0.1,1,car,5,0\n"
    world = HEADER + "0,1,car,1000,2005\n0.1,1,car,1000,2006\n"
    assert "different coordinate frames" in evaluate(seen, *frames, reference=world).stderr
    (tmp_path / "ego.csv").write_text("time,x,y,yaw [deg]\n0,1000,2000,90\n0.2,1000,2002,90\n")
    car = json.loads(
        evaluate(seen, *frames, "--ego", tmp_path / "ego.csv", "--json", reference=world).stdout
    )["overall"]
    assert (car["tp"], car["motp"]) == (2, pytest.approx(0, abs=1e-9))


def test_swapped_axes_are_pointed_out():
    reference = random_lists(0, frames=30)[0]
    assert "different coordinate frames" in judged(reference, reference.rename({"x": "y", "y": "x"})).notes[0]


def test_a_range_in_world_coordinates_needs_the_ego():
    with pytest.raises(InputError, match="ego is not at the origin"):
        judged([thing("r", 4000)], [thing("o", 4000)], "nuscenes-tracking")


def test_a_sequence_that_one_list_lacks(perception, tmp_path, command):
    labels, tracker = perception / "kitti/labels", perception / "kitti/CIWT"
    (tmp_path / "0003.txt").write_bytes((tracker / "0003.txt").read_bytes())
    for reference, output, lacking in (
        (labels, tmp_path, "output"),
        (labels / "0003.txt", tracker, "reference"),
    ):
        run = command("evaluate", "--reference", reference, "--output", output, "--oracle", "kitti")
        assert run.exit_code == 2
        assert f"the {lacking} lacks the sequences '0000', '0001'" in run.stderr
    whole, alone = (
        roadtest.perception.evaluate(own, tracker / own.name if own.is_file() else tracker, "kitti")
        for own in (labels, labels / "0003.txt")
    )
    skipped, emptied = (
        roadtest.perception.evaluate(labels, tmp_path, "kitti", missing=own) for own in ("skip", "empty")
    )
    assert counts(skipped) == counts(alone)
    assert (emptied.overall.tp, emptied.overall.gt) == (alone.overall.tp, whole.overall.gt)
    assert "left out" in skipped.notes[0]


def test_nothing_judged_is_no_verdict(evaluate):
    run = evaluate(GOOD, "--set", "areas.range=1m")
    assert run.exit_code == 3
    assert "nothing has been judged" in run.stdout
    assert "None of the reference's objects counts. The commonest reason: beyond the range" in run.stdout


def test_an_id_may_stand_once_in_each_class_and_detections_need_none():
    both = [thing("1", 10), thing("1", 30, kind="truck")]
    result = judged(both, both)
    assert (counts(result), "duplicate ids" in result.notes[0]) == ((2, 0, 0), True)
    anonymous = judged(track("r", [0, 1]), pl.DataFrame(track("o", [0, 1])).drop("id"))
    assert (counts(anonymous), anonymous.overall.mota, anonymous.overall.idf1) == ((2, 0, 0), None, None)


def test_frame_numbers_beyond_the_limit_are_refused():
    table = pl.DataFrame({"frame": [0, 10**9], "x": [1.0, 1.0], "y": [0.0, 0.0]})
    with pytest.raises(InputError, match="at most 20,000,000"):
        judged(table, table)
