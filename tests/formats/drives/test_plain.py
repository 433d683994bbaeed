import gzip

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from roadtest import InputError, load_road
from roadtest.formats.drives import find_logs, read_drives
from roadtest.formats.drives.assembly import assemble
from roadtest.formats.drives.kinds import category_of

TABLE = """time,actor,category,x,y,speed
0.0,ego,car,0.5,-1.75,10.5
0.0,10,Truck,30.25,-5.25,8.5
0.1,ego,car,1.55,-1.75,10.5
0.1,10,Truck,31.1,-5.25,8.5
0.1,9,person,7.5,2.5,1.5
"""
HEAD, *ROWS = TABLE.splitlines()


def facts(drive):
    columns = (drive.starts, drive.time, drive.x, drive.y, drive.speed)
    return drive.ids, drive.categories, drive.ego, [own.tolist() for own in columns]


def test_rows_are_sorted_by_actor_and_time(write):
    (drive,) = read_drives(write("a.csv", TABLE))
    assert (drive.ids, drive.categories) == (("9", "10", "ego"), ("pedestrian", "truck", "car"))
    assert (drive.ego, drive.road, drive.duration) == ("ego", None, 0.1)
    assert drive.x[drive.rows(1)].tolist() == [30.25, 31.1]
    assert np.isnan([*drive.heading, *drive.length]).all()


@pytest.mark.parametrize(
    "text",
    [
        "\n".join([HEAD, *ROWS[::-1]]),
        TABLE + ROWS[0] + "\n",
        TABLE + "0.2,ego,car,,,\n\n\n",
        TABLE.replace(",", "\t"),
        TABLE.replace(",", ";").replace(".", ","),
        TABLE.replace(",", ", ").replace("\n", "\r\n"),
        "\ufeffTrack day\n\n" + TABLE.replace(HEAD, HEAD.upper()),
    ],
)
def test_a_table_as_people_save_it(write, text):
    assert facts(*read_drives(write("b.csv", text))) == facts(*read_drives(write("a.csv", TABLE)))


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        (TABLE[:-9], 6, "truncated"),
        (TABLE[:-4], 6, "truncated"),
        (TABLE.replace("0.1,ego,car,1.55,-1.75,10.5", "0.1,ego,c"), 4, "3 of 6 cells"),
        (TABLE.replace("31.1", "3l.1"), 5, "not a number"),
        (TABLE[:70] + "\0" * 28 + TABLE[98:], 3, "zero bytes"),
        (TABLE.replace("31.1", "inf"), 5, "x is inf"),
        (TABLE.replace("0.1,9,", "0.1,,"), 6, "actor is missing"),
        (TABLE.replace("0.1,10", "0.0,10"), 5, "two places at 0 s; the other is in line 3"),
        (TABLE.replace(".", ","), 2, "cells"),
        (TABLE.replace(",y,", ",north,"), 0, "no column is the y"),
        (TABLE.replace("time", "frame").replace("0.1,", "1,"), 0, "frames but no times"),
        (HEAD + "\n", 0, "no actors"),
        ("", 0, "empty"),
    ],
)
def test_damage_is_named(write, text, line, cause):
    with pytest.raises(InputError, match=cause) as caught:
        read_drives(path := write("bad.csv", text))
    assert (caught.value.location.file, caught.value.location.line) == (str(path), line)


def test_a_packed_table_must_be_whole(tmp_path):
    (path := tmp_path / "a.csv.gz").write_bytes(packed := gzip.compress(TABLE.encode()))
    assert len(read_drives(path)[0].x) == 5
    path.write_bytes(packed[:-12])
    with pytest.raises(InputError, match=r"a\.csv\.gz"):
        read_drives(path)


def test_names_and_units_are_mapped(write):
    path = write("a.csv", "stamp,who,east,y [ft],v,yaw_deg\n1500,007,10,10,36,90\n")
    columns = {"time_ms": "stamp", "actor": "who", "x_ft": "east", "speed_kph": "v"}
    (drive,) = read_drives(path, columns=columns)
    assert drive.ids == ("007",)
    assert np.r_[drive.time, drive.x, drive.y, drive.speed, drive.heading] == pytest.approx(
        [1.5, 3.048, 3.048, 10, np.pi / 2]
    )
    with pytest.raises(InputError, match="no column 'vv'"):
        read_drives(path, columns=columns | {"speed_kph": "vv"})


@pytest.mark.parametrize("name", ["straight", "curved", "straight-5", "t-junction"])
def test_the_columns_of_an_export_tell_its_road(tmp_path, name):
    road = load_road(name)
    lane, s = (-5 if name == "straight-5" else -1), np.linspace(0, 3000 if name != "t-junction" else 300, 50)
    x, y = road.lane_center("1", lane, s)
    table = pl.DataFrame({"time": s, "x": x, "y": y, "s": s, "t": road.locate_points(x, y, np.nan)[3]})
    table.with_columns(actor=1, road=pl.lit("1"), lane=lane).write_parquet(path := tmp_path / "a.parquet")
    (drive,) = read_drives(path)
    assert drive.road_is_guessed
    assert np.allclose(drive.road.lane_center("1", lane, s), (x, y))
    assert read_drives(path, road=road)[0].road is road


@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    st.lists(
        st.tuples(st.integers(0, 2), st.sampled_from([0, 7, 70_000, 2**40]), st.integers(0, 5)), min_size=1
    )
)
def test_any_order_of_rows_gives_the_sorted_ones(rows):
    table = pl.DataFrame(rows, ["sequence", "id", "time"], orient="row").cast({"time": pl.Float64})
    drives = assemble(table.with_columns(x=pl.col("time") + pl.col("sequence"), y=0.0), "log")
    found = [
        (int(own.name), int(own.ids[actor]), time, x)
        for own in drives
        for actor, time, x in zip(own.actor, own.time, own.x, strict=True)
    ]
    assert found == [(*row, row[0] + row[2]) for row in sorted(set(rows))]


def test_classes_of_the_data_sets():
    labels = "REGULAR_VEHICLE truck_bus parkedVehicle BICYCLIST riderless_bicycle vehicle.motorcycle BOLLARD"
    assert " ".join(map(category_of, labels.split())) == "car truck car bicycle object motorcycle object"


def test_a_folder_stands_for_its_logs(tmp_path):
    names = (
        "01_tracks.csv 01_tracksMeta.csv README.md map.xodr .a.csv bag/metadata.yaml bag/bag_0.db3 x/b.xml.gz"
    )
    for path in (tmp_path / name for name in names.split()):
        path.parent.mkdir(exist_ok=True)
        path.touch()
    found = find_logs([tmp_path, tmp_path / "01_tracks.csv"])
    assert found == [tmp_path / name for name in ("01_tracks.csv", "bag", "x/b.xml.gz")]


@pytest.mark.parametrize(
    ("label", "category"),
    {
        "human.pedestrian.construction_worker": "pedestrian",
        "OBJECT_PEDESTRIAN": "pedestrian",
        "static_person": "pedestrian",
        "vehicle.construction": "car",
        "motor_vehicle": "car",
        "Motor Bike": "motorcycle",
        "static_object.bicycle_rack": "object",
        "movable_object.pushable_pullable": "object",
        "constructionZone": "object",
        "MOBILE_PEDESTRIAN_CROSSING_SIGN": "object",
    }.items(),
)
def test_a_vague_word_hides_no_road_user(label, category):
    assert category_of(label) == category


def test_logs_in_a_linked_folder_are_found_once(tmp_path):
    for name in ("logs/a.csv", "disk/b.csv"):
        (tmp_path / name).parent.mkdir()
        (tmp_path / name).touch()
    (tmp_path / "logs/more").symlink_to(tmp_path / "disk")
    (tmp_path / "disk/back").symlink_to(tmp_path / "logs")
    assert find_logs([tmp_path / "logs"]) == [tmp_path / "logs/a.csv", tmp_path / "logs/more/b.csv"]


def test_a_folder_that_cannot_be_listed_is_not_passed_over(tmp_path, monkeypatch):
    def forbidden(path):
        raise PermissionError(13, "Permission denied", path)

    monkeypatch.setattr("os.scandir", forbidden)
    with pytest.raises(InputError, match="cannot read this folder"):
        find_logs([tmp_path])
