"""The presets against what TrackEval, motmetrics and nuscenes-devkit gave on the same files."""

import pytest

import roadtest

evaluate = roadtest.perception.evaluate
TRACKEVAL = {"IDSW": "id_switches"}


def benchmark_files(perception, name):
    if name[0] == "kitti":
        return perception / f"kitti/labels/{name[2]}.txt", perception / f"kitti/{name[1]}/{name[2]}.txt"
    return perception / f"mot/{name[1]}/gt.txt", perception / f"mot/{name[1]}/test.txt"


def preset(name):
    return "kitti" if name[0] == "kitti" else "mot15" if name[1].startswith("TUD") else "mot16"


def assert_like_trackeval(scores, theirs, case):
    for key, value in theirs.items():
        ours = getattr(scores, TRACKEVAL.get(key, key.lower()))
        assert ours == (value if isinstance(value, int) else pytest.approx(value, rel=0, abs=1e-9)), (
            case,
            key,
        )


def test_every_count_and_ratio_of_trackeval(perception, expected):
    cases = expected("trackeval")
    for case, theirs in cases.items():
        name = case.split("/")
        assert_like_trackeval(
            evaluate(*benchmark_files(perception, name), preset(name)).classes[name[-1]], theirs, case
        )
    assert len(cases) == 36


def test_a_folder_gives_each_sequence_and_their_sums(perception, expected):
    result = evaluate(perception / "kitti/labels", perception / "kitti/CIWT", "kitti")
    cases = {case: own for case, own in expected("trackeval").items() if case.startswith("kitti/CIWT")}
    for case, theirs in cases.items():
        _, _, sequence, kind = case.split("/")
        assert_like_trackeval(result.by_sequence[sequence].classes[kind], theirs, case)
    cars = [own for case, own in cases.items() if case.endswith("car")]
    assert result.classes["car"].fn == sum(own["FN"] for own in cars)
    assert result.classes["car"].idtp == sum(own["IDTP"] for own in cars)


def test_motmetrics_is_another_oracle_on_the_same_engine(perception, expected):
    rules = {
        "tracks.keep": "last_partner",
        "matching.objective": "most_pairs",
        "gaps.fragments": "after_miss",
    }
    rules["metrics.mostly_tracked"] = "from_80_percent"
    for case, theirs in expected("motmetrics").items():
        filtering, *name = case.split("/")
        if name[0] == "mot" and (filtering == "plain" or name[1].startswith("TUD")):
            scores = evaluate(*benchmark_files(perception, name), "mot15", set=rules).classes["pedestrian"]
            assert 1 - scores.motp == pytest.approx(theirs.pop("MOTP_distance"), abs=1e-9)
            assert_like_trackeval(scores, theirs, case)


@pytest.mark.parametrize(
    ("file", "oracle", "changes"),
    [
        ("released", "nuscenes-tracking-leaderboard", {}),
        ("corrected", "nuscenes-tracking", {"metrics.assumed_frame_time": "0.5s"}),
    ],
)
def test_nuscenes_tracking(perception, expected, file, oracle, changes):
    for case, theirs in expected(f"nuscenes-tracking-{file}").items():
        name = case.split("/")
        if name[0] == "kitti":
            result = evaluate(*benchmark_files(perception, name), oracle, set=changes)
        else:
            files = perception / "argoverse2/gt.csv", perception / "argoverse2/pred.csv"
            result = evaluate(*files, oracle, set=changes, sequence=name[1], class_name="car")
        every = result.classes["car"].to_json()
        for part, ours in (("all_scores", every), ("summary", every | every["best_mota"])):
            ours = ours | {"ids": ours["id_switches"], "tp": ours["tp"] - ours["id_switches"]}
            assert {key: ours[key] for key in theirs[part]} == pytest.approx(theirs[part], rel=0, abs=1e-6), (
                case
            )


def test_durations_are_in_real_seconds_by_default(perception, expected):
    """KITTI has ten frames a second, where the devkit assumes two."""
    theirs = expected("nuscenes-tracking-corrected")["kitti/CIWT/0006"]["all_scores"]
    ours = evaluate(*benchmark_files(perception, ["kitti", "CIWT", "0006"]), "nuscenes-tracking").classes[
        "car"
    ]
    assert (ours.tid, ours.lgd) == pytest.approx((theirs["tid"] / 5, theirs["lgd"] / 5))


def test_nuscenes_detection(perception, expected):
    folder = perception / "nuscenes"
    for scene, theirs in expected("nuscenes-detection").items():
        result = evaluate(
            folder / "mini_annotations.csv.gz",
            folder / "megvii_detections_2scenes.csv",
            "nuscenes-detection",
            ego=folder / "ego_poses_2scenes.csv",
            sequence=None if scene == "both" else scene,
            missing="skip",
        )
        for kind, own in theirs["classes"].items():
            ours = result.classes[kind]
            assert (ours.gt, ours.tp + ours.fp) == (own["n_gt"], own["n_pred"])
            assert list(ours.ap_by_threshold.values()) == pytest.approx(
                list(own["AP"].values()), rel=0, abs=1e-6
            )
            for error in ("trans_err", "scale_err", "orient_err"):
                assert getattr(ours, error) == pytest.approx(own[error], rel=0, abs=1e-6)
        precisions = [value for own in theirs["classes"].values() for value in own["AP"].values()]
        assert result.overall.map == pytest.approx(sum(precisions) / 40)
        assert result.overall.nds is None


@pytest.mark.parametrize(
    ("flag", "kind", "found"), [(1, 1, (1, 0)), (0, 1, (0, 1)), (0, 7, (0, 0)), (0, 3, (0, 1))]
)
def test_mot16_excuses_the_output_of_a_distractor_and_of_nothing_else(tmp_path, flag, kind, found):
    """The public files hold neither a static person, a car, nor a pedestrian that is flagged."""
    (tmp_path / "gt.txt").write_text(f"1,1,10,10,40,80,{flag},{kind},1\n1,2,14,10,40,80,0,12,1\n")
    (tmp_path / "test.txt").write_text("1,5,10,10,40,80,1,-1,-1,-1\n")
    overall = evaluate(tmp_path, tmp_path, "mot16").overall
    assert (overall.tp, overall.fp) == found
