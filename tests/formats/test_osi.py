import math
import struct

import pytest

import roadtest
from roadtest import InputError
from roadtest.formats.columns import ColumnMap
from roadtest.formats.object_lists import read_objects

pytest.importorskip("osi_utilities")
GroundTruth = pytest.importorskip("osi3.osi_groundtruth_pb2").GroundTruth
SensorData = pytest.importorskip("osi3.osi_sensordata_pb2").SensorData
SensorView = pytest.importorskip("osi3.osi_sensorview_pb2").SensorView
CAR = {"type": 2, "vehicle_classification": {"type": 4}}
SIZE = {"dimension": {"length": 4, "width": 2, "height": 1.5}}


def write(path, messages):
    path.write_bytes(
        b"".join(struct.pack("<I", own.ByteSize()) + own.SerializeToString() for own in messages)
    )
    return path


def truth(step):
    """The host drives north at 10 m/s, and a car stands to its right."""
    host = {"position": {"x": 100, "y": 200 + step}, "orientation": {"yaw": math.pi / 2}}
    return GroundTruth(
        timestamp={"nanos": step * 10**8},
        host_vehicle_id={"value": 1},
        moving_object=[
            {"id": {"value": 1}, "base": host | SIZE, "vehicle_attributes": {"bbcenter_to_rear": {"x": -1.5}}}
            | CAR,
            {
                "id": {"value": 2},
                "base": {"position": {"x": 105, "y": 230}, "velocity": {}, "orientation": {}} | SIZE,
            }
            | CAR,
        ],
    )


def sensed(step):
    """By a sensor 3.5 m ahead of the rear axle that looks to the right, and misses the car in one frame."""
    base = {"position": {"x": 5, "y": 28 - step}, "velocity": {"y": -10}, "orientation": {}} | SIZE
    seen = {"header": {"tracking_id": {"value": 7}, "existence_probability": 0.9}, "base": base}
    return SensorData(
        timestamp={"nanos": step * 10**8 + 3 * 10**7},
        last_measurement_time={"nanos": step * 10**8},
        mounting_position={"position": {"x": 3.5}, "orientation": {"yaw": -math.pi / 2}},
        moving_object=[seen | {"candidate": [{"type": 3, "probability": 0.2}, CAR | {"probability": 0.8}]}]
        * (step != 2),
    )


@pytest.mark.parametrize("wrapped", [False, True])
def test_sensor_data_meets_the_ground_truth(tmp_path, wrapped):
    messages = [
        SensorView(timestamp=own.timestamp, global_ground_truth=own) if wrapped else own
        for own in map(truth, range(5))
    ]
    result = roadtest.perception.evaluate(
        write(tmp_path / "a.osi", messages), write(tmp_path / "b.osi", map(sensed, range(5)))
    )
    car = result.classes["car"]
    assert (car.tp, car.fp, car.fn) == (4, 0, 1)
    assert (car.position_error, car.heading_error, car.velocity_error, car.latency) == pytest.approx(
        (0, 0, 0, 0.03), abs=1e-9
    )


def test_public_traces(data):
    cut_in = read_objects(data / "drives/osi/alks_cut-in.osi", "reference", ColumnMap())
    ego = cut_in.table.filter(id="0")
    assert (cut_in.stamps.height, cut_in.table["id"].n_unique(), ego["length"][0]) == (
        305,
        2,
        pytest.approx(5.04),
    )
    assert (ego["x"][9] - ego["x"][0]) / (ego["time"][9] - ego["time"][0]) * 1e9 == pytest.approx(20)
    mcap = read_objects(data / "drives/osi/osi_centerline_example.mcap", "reference", ColumnMap())
    assert mcap.poses.height == mcap.stamps.height == 91
    assert "225" not in mcap.table["id"].to_list()


def test_broken_traces_are_refused(tmp_path):
    whole = write(tmp_path / "a.osi", map(truth, range(3))).read_bytes()
    for name, content, message in (
        ("a.osi", whole[:-9], "message 3 is broken"),
        ("a.osi", b"text, not OSI", "no OSI trace"),
        ("a.mcap", b"text, not MCAP", "no MCAP"),
    ):
        (tmp_path / name).write_bytes(content)
        with pytest.raises(InputError, match=message):
            read_objects(tmp_path / name, "reference", ColumnMap())
