"""ASAM OSI traces, as .osi or .mcap: GroundTruth, SensorView and SensorData. Only moving objects are read."""

import math
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import polars as pl

from roadtest.core.errors import InputError, Location
from roadtest.core.extras import import_extra
from roadtest.core.objects import CLASS_PROBABILITY, NANOSECONDS, Coordinates
from roadtest.formats.delimited import reading

SUFFIXES = (".osi", ".mcap")
_MCAP = b"\x89MCAP0\r\n"
_KINDS = ("GroundTruth", "SensorData", "SensorView")
_TYPES = {3: "pedestrian", 4: "animal"}
_VEHICLE = 2
_VEHICLES = dict.fromkeys((2, 3, 4, 5), "car") | {
    **{6: "van", 7: "truck", 8: "trailer", 9: "trailer", 10: "motorcycle", 11: "bicycle", 12: "bus"},
    **{13: "tram", 14: "train", 15: "wheelchair", 16: "truck", 17: "scooter"},
}
Row = dict[str, Any]


def read_trace(path: Path, role: str) -> tuple[pl.DataFrame, pl.DataFrame, Coordinates]:
    """The objects, and a row for each message with the host's pose where it is known. `line` counts messages.

    The host is no object. Its pose is that of OSI's vehicle frame, in the middle of the rear axle.
    """
    objects: list[Row] = []
    frames: list[Row] = []
    coordinates: Coordinates = "world"
    for number, message in enumerate(messages(path, role), 1):
        frame = {"line": number, "time": _nanoseconds(message.timestamp)}
        if message.DESCRIPTOR.name == "SensorData":
            coordinates, times = "ego", {}
            if message.HasField("last_measurement_time"):
                times = {"output_time": frame["time"]}
                frame["time"] = _nanoseconds(message.last_measurement_time)
            objects += [
                frame | times | _detected(own, message.mounting_position) for own in message.moving_object
            ]
        else:
            truth = message.global_ground_truth if message.DESCRIPTOR.name == "SensorView" else message
            named = host_of(message, truth)
            others = [own for own in truth.moving_object if str(own.id.value) != named]
            objects += [
                frame | {"id": str(own.id.value), "class": class_of(own)} | box_of(own.base) for own in others
            ]
            for host in (own for own in truth.moving_object if str(own.id.value) == named):
                frame |= _pose(host)
        frames.append(frame)
    tables = [
        pl.DataFrame(rows or {"line": [], "time": []}, infer_schema_length=None) for rows in (objects, frames)
    ]
    tables = [
        own.cast({"line": pl.UInt32, "time": pl.Int64}).cast({pl.String: pl.Categorical}) for own in tables
    ]
    return tables[0], tables[1], coordinates


def host_of(*messages: Any) -> str | None:
    return next((str(own.host_vehicle_id.value) for own in messages if own.HasField("host_vehicle_id")), None)


def library(path: Path) -> Any:
    """ASAM's, for reading or writing this file."""
    import_extra("osi3", "osi", "OSI", path)
    return import_extra("osi_utilities", "osi", "OSI", path)


def messages(path: Path, role: str, channels: Sequence[str] = ()) -> Iterator[Any]:
    place, osi = Location(str(path)), library(path)
    # A trace with both holds the reference as GroundTruth or SensorView, and the output as SensorData.
    kinds = sorted(_KINDS, key=lambda kind: (kind == "SensorData") == (role == "reference"))
    if path.suffix.lower() == ".mcap":
        refuse_broken_mcap(path)
        reader = osi.MultiTraceReader()
        topics = reader.get_available_topics() if reader.open(path) else []
        topics = [topic for topic in topics if topic in channels] or topics
        types = {topic: getattr(reader.get_message_type_for_topic(topic), "value", None) for topic in topics}
        fitting = next(
            (own for kind in kinds if (own := [topic for topic in topics if types[topic] == kind])), []
        )
        if len(fitting) != 1:
            reader.close()
            cause = (
                f"it has {len(fitting)} channels of objects ({', '.join(fitting) or 'or is no MCAP file'})"
            )
            raise InputError(
                cause, place, "Give a trace with one channel of GroundTruth, SensorView or SensorData."
            )
        reader.set_topics(fitting)
    else:
        reader = osi.SingleTraceReader()
        reader.set_message_type(osi.MessageType(_kind(osi, path, kinds)))
        reader.open(path)
    with reader:
        for number, result in enumerate(iter(reader.read_message, None), 1):
            if result.status != osi.ReadStatus.OK:
                raise InputError(
                    f"message {number} is broken: {result.error_message}", place, "Check that it is whole."
                )
            yield result.message


def refuse_broken_mcap(path: Path) -> None:
    """An MCAP file ends as it begins."""
    with reading(path), path.open("rb") as file:
        head = file.read(len(_MCAP))
        file.seek(max(path.stat().st_size - len(_MCAP), 0))
        if head == _MCAP != file.read():
            cause = "this MCAP file lacks its end, so it seems to be truncated"
            raise InputError(cause, Location(str(path)), "Copy it again, or mend it with: mcap recover")


def _kind(osi: Any, path: Path, kinds: list[str]) -> str:
    """A .osi file does not say what it holds, but only one type of message reads it without leftovers."""
    if (named := osi.infer_message_type_from_filename(path.name).value) in kinds or not path.stat().st_size:
        return str(named) if named in kinds else kinds[0]
    understood = {}
    for kind in kinds:
        with osi.SingleTraceReader() as reader:
            reader.set_message_type(osi.MessageType(kind))
            messages = (
                [result.message for result in islice(iter(reader.read_message, None), 50)]
                if reader.open(path)
                else []
            )
        if messages and messages[0] is not None:
            for message in filter(None, messages):
                message.DiscardUnknownFields()
            understood[kind] = sum(message.ByteSize() for message in filter(None, messages))
    if not any(understood.values()):
        raise InputError(
            "this is no OSI trace of objects", Location(str(path)), f"Give one of {', '.join(_KINDS)}."
        )
    return max(understood, key=understood.__getitem__)


def _nanoseconds(stamp: Any) -> int:
    return int(stamp.seconds * NANOSECONDS + stamp.nanos)


def class_of(thing: Any) -> str:
    if thing.type == _VEHICLE:
        return _VEHICLES.get(thing.vehicle_classification.type, "vehicle")
    return _TYPES.get(thing.type, "other")


def box_of(base: Any) -> Row:
    box = {"heading": base.orientation.yaw} if base.HasField("orientation") else {}
    if base.HasField("position"):
        box |= {"x": base.position.x, "y": base.position.y, "z": base.position.z}
    if base.HasField("dimension"):
        box |= {
            "length": base.dimension.length,
            "width": base.dimension.width,
            "height": base.dimension.height,
        }
    return box | ({"vx": base.velocity.x, "vy": base.velocity.y} if base.HasField("velocity") else {})


def _rotated(vector: tuple[float, float, float], orientation: Any) -> tuple[float, float, float]:
    def turn(first: float, second: float, angle: float) -> tuple[float, float]:
        return first * math.cos(angle) - second * math.sin(angle), first * math.sin(
            angle
        ) + second * math.cos(angle)

    y, z = turn(vector[1], vector[2], orientation.roll)
    z, x = turn(z, vector[0], orientation.pitch)
    return *turn(x, y, orientation.yaw), z


def _pose(host: Any) -> Row:
    rear, base = host.vehicle_attributes.bbcenter_to_rear, host.base
    offset = _rotated((rear.x, rear.y, rear.z), base.orientation)
    place = {
        f"ego_{axis}": getattr(base.position, axis) + own for axis, own in zip("xyz", offset, strict=True)
    }
    return place | {
        "ego_heading": base.orientation.yaw,
        "ego_pitch": base.orientation.pitch,
        "ego_roll": base.orientation.roll,
    }


def _detected(thing: Any, mounting: Any) -> Row:
    """In the host's vehicle frame."""
    row, header, turn = box_of(thing.base), thing.header, mounting.orientation
    if "x" in row:
        place = _rotated((row["x"], row["y"], row["z"]), turn)
        row |= {axis: own + getattr(mounting.position, axis) for axis, own in zip("xyz", place, strict=True)}
    if "heading" in row:
        row["heading"] += turn.yaw
    if "vx" in row:
        row["vx"], row["vy"], _ = _rotated((row["vx"], row["vy"], 0.0), turn)
    if thing.base_rmse.HasField("position"):
        along, across = (
            _rotated((thing.base_rmse.position.x, 0, 0), turn),
            _rotated((0, thing.base_rmse.position.y, 0), turn),
        )
        row |= {"var_x": along[0] ** 2 + across[0] ** 2, "var_y": along[1] ** 2 + across[1] ** 2}
        row["cov_xy"] = along[0] * along[1] + across[0] * across[1]
    beliefs: dict[str, float] = {}
    for candidate in thing.candidate:
        beliefs[class_of(candidate)] = beliefs.get(class_of(candidate), 0.0) + candidate.probability
    row |= {CLASS_PROBABILITY + name: belief for name, belief in beliefs.items()}
    row |= {"id": str(header.tracking_id.value)} if header.HasField("tracking_id") else {}
    row |= {"score": header.existence_probability} if header.HasField("existence_probability") else {}
    return row | {"class": max(beliefs, key=beliefs.__getitem__, default="other")}
