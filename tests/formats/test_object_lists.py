"""Each format against the same objects in another form, or against what its publisher says of it."""

import gzip
import json
import math

import numpy as np
import polars as pl
import pytest

import roadtest
from roadtest import InputError
from roadtest.formats.columns import ColumnMap
from roadtest.formats.object_lists import read_objects

CLEAN = "time,id,class,x,y,yaw\n0,1,car,10.5,0.25,0.5\n0.1,1,car,11.125,-1,0.5\n0.1,2,bus,1030,0,0\n"
KITTI = "0 4 Car 0 1 -1.5 296.5 161.5 455.25 292.5 2.0 1.8 4.4 -4.5 1.75 13.25 -1.5707963267948966\n"
MOT = "1,3,113.5,274.5,57.25,130.5,0.5,-1,-1,-1\n2,3,114,274,57,130,1,-1,-1,-1\n"


@pytest.fixture
def read(tmp_path):
    def rows(content, name="objects.csv", **columns):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        table = read_objects(tmp_path / name, "output", ColumnMap(columns)).table.drop("file", "line")
        return table.select(sorted(table.columns)).to_dicts()

    return rows


SAVED = {
    "windows": lambda text, _: "\ufeff" + text.replace("\n", "\r\n"),
    "old mac": lambda text, _: text.replace("\n", "\r"),
    "semicolons and decimal commas": lambda text, mark: text.replace(mark, ";").replace(".", ","),
    "tabs": lambda text, mark: text.replace(mark, "\t"),
    "padded": lambda text, mark: text.replace(mark, f"{mark}  "),
    "a title": lambda text, mark: f"Drive 12 of 2026{mark * 4}\n\n{text}",
    "empty rows": lambda text, mark: text.replace("\n", f"\n\n{mark * 5}\n"),
    "blank rows": lambda text, _: text.replace("\n", "\n  \n"),
    "empty columns": lambda text, mark: text.replace("\n", f"{mark * 2}\n"),
    "no last newline": lambda text, _: text.rstrip(),
    "quotes": lambda text, mark: "".join(
        '"' + line.replace(mark, '","') + '"\n' for line in text.splitlines()
    ),
}


@pytest.mark.parametrize("how", SAVED)
@pytest.mark.parametrize(
    ("clean", "mark"), [(CLEAN, ","), (KITTI * 2, " "), (MOT, ",")], ids=["table", "kitti", "mot"]
)
def test_a_file_as_a_spreadsheet_saves_it_is_the_clean_file(read, clean, mark, how):
    assert read(SAVED[how](clean, mark)) == read(clean)


def test_headers_in_other_words_and_units(read):
    clean = read(CLEAN)
    body = CLEAN.partition("\n")[2]
    assert read(" Time (s),Track ID,CATEGORY,X [m],Y [m],Heading\n" + body) == clean
    assert read(CLEAN.replace("\n", "".join(f" ,my note {own}" for own in "abcdefgh") + "\n", 1)) == clean
    assert read("when,who,class,east,north,yaw\n" + body, time="when", id="who", x="east", y="North") == clean
    assert read(gzip.compress(CLEAN.encode()), "objects.csv.gz") == clean
    (row,) = read("timestamp_ns,x_cm,y,yaw_deg,sigma_x,sigma_y\n315971916960141001,250,0,90,2,3")
    assert (row["time"], row["x"], row["heading"], row["var_y"]) == (315971916960141001, 2.5, math.pi / 2, 9)


def test_parquet_is_read_like_csv(read, tmp_path):
    pl.read_csv(CLEAN.encode(), schema_overrides={"id": pl.String}).write_parquet(tmp_path / "made.parquet")
    assert read((tmp_path / "made.parquet").read_bytes(), "objects.parquet") == read(CLEAN)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("time;x;y\n0;1,234;5\n", ":2: x is '1,234', where the comma may mark decimals or thousands"),
        ("time;x;y\n0;1.234,5;5\n", "may mark decimals or thousands"),
        ("timestamp_us,x,y\n1.53539E+15,1,2\n", ":2: .*a spreadsheet has rounded the time stamps"),
        ("time,id,track_id,x,y\n0,1,1,2,3\n", "'id' and 'track_id' could both be the id"),
        ("time,x,y,yaw\n0,1,2,170\n", "seems to be in degrees"),
        ("time,x (furlong),y\n0,1,2\n", "unit of 'x \\(furlong\\)' is unknown"),
        ("a,b,c,d,e,f\n0,1,2,3,4,5\n", ":1: 'a, b, c, d, e, f' is neither"),
        ("frame,x,y\n0.5,1,2\n", ":2: the frame is 0.5"),
        (CLEAN + "#DIV/0!,1,car,1,2,3\n", ":5: time is '#DIV/0!'"),
        (CLEAN + "Total,,,1051,,\n", ":5: time is 'Total'"),
        (CLEAN + '0.2,"1,car,1,2,3\n', "a quote is amiss"),
        (CLEAN.encode("utf-16"), "not text in UTF-8"),
        (KITTI + KITTI[:30], ":2: this row has 9 values"),
        (KITTI[:12] + "\n" + KITTI, ":1: .* is neither a row of KITTI"),
        (MOT + "3,3,114,274\n", ":3: this row has 4 values"),
    ],
)
def test_what_is_ambiguous_or_broken_is_refused_at_its_place(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)


def test_kitti_boxes_lie_where_the_camera_sees_them(data):
    """Taken back to the camera and projected, each 3D box has its centre in its image box."""
    folder = data / "perception/kitti"
    table = read_objects(folder / "labels/0001.txt", "reference", ColumnMap()).table.filter(
        pl.col("class") == "Car", pl.col("left") > 0, pl.col("right") < 1240, pl.col("bottom") < 373
    )
    camera = np.loadtxt(folder / "calib/0001.txt", usecols=range(1, 13), skiprows=2, max_rows=1).reshape(3, 4)
    x, y, z, length, heading = (table[name].to_numpy() for name in ("x", "y", "z", "length", "heading"))
    left, top, right, bottom = table.select("left", "top", "right", "bottom").to_numpy().T
    for end in (-0.5, 0, 0.5):
        u, v, w = camera @ [
            -y - end * length * np.sin(heading),
            -z,
            x + end * length * np.cos(heading),
            np.ones(len(x)),
        ]
        assert ((left - 3 < u / w) & (u / w < right + 3) & (top < v / w) & (v / w < bottom)).all()


def test_kitti_with_a_header_or_without_frames_keeps_its_axes(read):
    (row,) = read(KITTI)
    assert (row["x"], row["y"], row["z"], row["heading"]) == (13.25, 4.5, -0.75, 0)
    header = "frame id type truncated occluded alpha left top right bottom h w l x y z rotation_y\n"
    assert read(header + KITTI) == [row]
    assert read(KITTI[4:]) == [row | {"id": None}]


def test_both_lists_may_share_a_folder_of_any_layout(tmp_path):
    for path in (
        "train/A/gt/gt.txt",
        "train/B/gt/gt.txt",
        "train/A/det/det.txt",
        "mine/data/A.txt",
        "mine/data/B.txt",
    ):
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / path).write_text(MOT)
    (tmp_path / "README.txt").write_text("Notes")
    for name in "AB":
        (tmp_path / f"train/{name}/seqinfo.ini").write_text("[Sequence]\nframeRate=25\n")
    result = roadtest.perception.evaluate(tmp_path, tmp_path, "mot15")
    assert (list(result.by_sequence), result.overall.tp, result.objects["time"][1]) == (["A", "B"], 4, 0.08)


def test_a_folder_with_two_outputs_is_refused(data):
    with pytest.raises(InputError, match="sequence '0000' is in this file and in"):
        read_objects(data / "perception/kitti", "output", ColumnMap())


def test_argoverse_boxes_at_rest_stand_still_in_the_city(data):
    (log,) = (data / "drives/argoverse2").glob("7fab*")
    labels = pl.read_ipc(log / "annotations.feather")
    detections = labels.drop("track_uuid").with_columns(score=1.0, log_id=pl.lit(log.name))
    areas = {"areas.map": str(next(log.glob("map/*.json"))), "areas.max_road_distance": "5m"}
    result = roadtest.perception.evaluate(log, detections, set={"transform.output": "ego"} | areas)
    assert result.overall.gt + result.overall.ignored_references == labels.height
    assert (result.overall.recall, result.overall.motp) == (1, 0)
    bollards = (
        result.objects.filter(pl.col("class") == "bollard", list="reference")
        .group_by("id")
        .agg(pl.col("x", "y").std())
    )
    assert bollards.select(pl.max_horizontal("x", "y").median()).item() < 0.1
    assert result.classes["regular_vehicle"].gt > 5 * result.classes["regular_vehicle"].ignored_references > 0


@pytest.fixture
def nuscenes(data, tmp_path):
    """The release's tables for two scenes, and a detection result, made from the same data as CSV."""
    source = data / "perception/nuscenes"
    poses = pl.read_csv(source / "ego_poses_2scenes.csv").to_dicts()
    labels = (
        pl.read_csv(source / "mini_annotations.csv.gz")
        .filter(pl.col("scene").is_in(["scene-0655", "scene-0757"]))
        .to_dicts()
    )
    tables = {path.stem: json.loads(path.read_text()) for path in (source / "tables").glob("*.json")}
    categories = {own["name"]: own["token"] for own in tables["category"]}
    lidar = next(own["token"] for own in tables["sensor"] if own["channel"] == "LIDAR_TOP")
    mounts = [
        next(own["token"] for own in tables["calibrated_sensor"] if (own["sensor_token"] == lidar) == it)
        for it in (False, True)
    ]

    def placed(row):
        turn = (
            [math.cos(row["yaw"] / 2), 0, 0, math.sin(row["yaw"] / 2)]
            if "yaw" in row
            else [row[f"q{n}"] for n in "wxyz"]
        )
        sized = {"size": [row["w"], row["l"], row["h"]]} if "w" in row else {}
        return {
            "sample_token": row["sample_token"],
            "translation": [row[n] for n in "xyz"],
            "rotation": turn,
        } | sized

    tables["instance"] = [
        {"token": token, "category_token": categories[name]}
        for token, name in {own["instance_token"]: own["category"] for own in labels}.items()
    ]
    tables["attribute"] = [{"token": "a", "name": "vehicle.parked"}]
    seen = {"num_lidar_pts": 0, "num_radar_pts": 2, "attribute_tokens": ["a"]}
    tables["sample_annotation"] = [
        placed(own) | seen | {"instance_token": own["instance_token"]} for own in labels
    ]
    tables["ego_pose"] = [placed(own) | {"token": own["sample_token"]} for own in poses]
    tables["ego_pose"].append(tables["ego_pose"][0] | {"token": "elsewhere", "translation": [0, 0, 0]})
    tables["sample_data"] = [
        {
            "sample_token": own["sample_token"],
            "ego_pose_token": pose,
            "calibrated_sensor_token": mount,
            "is_key_frame": True,
        }
        for own in poses
        for pose, mount in zip(("elsewhere", own["sample_token"]), mounts, strict=True)
    ]
    (tmp_path / "v1.0-mini").mkdir()
    for name, rows in tables.items():
        (tmp_path / f"v1.0-mini/{name}.json").write_text(json.dumps(rows))
    results = {own["sample_token"]: [] for own in poses}
    for own in pl.read_csv(source / "megvii_detections_2scenes.csv").to_dicts():
        more = {
            "detection_name": own["class"],
            "detection_score": own["score"],
            "attribute_name": "vehicle.parked",
        }
        results[own["sample_token"]].append(placed(own) | more | {"velocity": [0, 0]})
    return tmp_path, results


def test_nuscenes_tables_and_result_json(data, nuscenes, tmp_path_factory):
    folder, results = nuscenes
    file = tmp_path_factory.mktemp("result") / "megvii.json"

    def evaluated(results):
        file.write_text(json.dumps({"meta": {}, "results": results}))
        return roadtest.perception.evaluate(folder, file, "nuscenes-detection", missing="skip")

    result = evaluated(results)
    theirs = json.loads((data / "perception/expected/nuscenes-detection.json").read_text())["results"][
        "both"
    ]["classes"]
    for name, own in theirs.items():
        ours = result.classes[name]
        assert (ours.ap, ours.orient_err) == pytest.approx(
            (np.mean([*own["AP"].values()]), own["orient_err"]), abs=1e-6
        )
    assert (result.classes["car"].attr_err, 0 < result.overall.nds < 1) == (0, True)
    assert evaluated({token: [] for token in results}).overall.fn == result.overall.gt
    with pytest.raises(InputError, match="different coordinate frames"):
        evaluated(
            {token: [box | {"translation": [5, 1, 0]} for box in own] for token, own in results.items()}
        )
    token = next(iter(results))
    for wrong, message in (
        ({"unknown": []}, "no sample 'unknown'"),
        ({token: [{}]}, "has no detection_name"),
        ({token: results[token] * 50}, "at most 500"),
    ):
        with pytest.raises(InputError, match=message):
            evaluated(results | wrong)
