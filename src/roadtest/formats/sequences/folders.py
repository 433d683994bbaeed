"""A sequence of one's own: a folder of files for each sensor, and tables of objects, labels and poses."""

import json
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path
from typing import IO

import numpy as np
import polars as pl

from roadtest.core.errors import InputError, Location
from roadtest.core.extras import import_extra
from roadtest.core.files import write_whole, writing
from roadtest.core.objects import IMAGE_BOX, NANOSECONDS, POSITION, SIZE, VELOCITY
from roadtest.formats.columns import ColumnMap
from roadtest.formats.object_lists import read_objects, read_poses
from roadtest.formats.sequences import streams as shared
from roadtest.formats.sequences.nuscenes import load_sweep
from roadtest.formats.sequences.rigs import RIG, DeclaredSensor, Rig
from roadtest.formats.sequences.tables import ObjectTable, poses_of
from roadtest.perception.percepts import LOOKING_AHEAD, Cloud, Image, Objects, PerceptSequence, Sensor, count

_SWEEPS = (".bin", ".npy")
_LEAST_STEP = 100_000
"""Whole numbers that are nearer to each other than this count frames, not nanoseconds."""
_COLUMNS = ("id", "class", *POSITION, *SIZE, "heading", *VELOCITY, *IMAGE_BOX, "score", "points")


def plain_rig(folder: Path) -> Rig | None:
    """For a folder of nothing but images, sweeps, or both."""
    sensors = {}
    if shared.names_in(folder, _SWEEPS):
        sensors["lidar"] = DeclaredSensor(kind="lidar", source=".", position=(0, 0, 1.73))
    if shared.names_in(folder, shared.IMAGES):
        sensors["camera"] = DeclaredSensor(kind="camera", source=".")
    return Rig(sensors=sensors, rate=10) if sensors else None


def read_folder(folder: Path, rig: Rig, notes: tuple[str, ...] = ()) -> PerceptSequence:
    period = NANOSECONDS / (rig.rate or 10)
    labels = read_objects(folder / rig.labels, "reference", ColumnMap()) if rig.labels else None
    lists = {
        name: read_objects(folder / own.source, "output", ColumnMap())
        for name, own in rig.sensors.items()
        if own.kind == "objects"
    }
    known = (own.poses for own in (labels, *lists.values()) if own and own.poses is not None)
    poses = read_poses(folder / rig.poses, [""]) if rig.poses else next(known, None)
    pose_at, streams = poses_of(poses, period), []
    for name, own in rig.sensors.items():
        sensor, source = own.sensor(name), folder / own.source
        if own.kind == "objects":
            streams.append(ObjectTable(lists[name], period, pose_at).stream(sensor))
        elif names := shared.names_in(source, shared.IMAGES if own.kind == "camera" else _SWEEPS):
            load = shared.load_image if own.kind == "camera" else _sweep
            streams.append(shared.stream_of(sensor, source, names, _times(source, names, rig), load))
        else:
            kinds = " or ".join(shared.IMAGES if own.kind == "camera" else _SWEEPS)
            raise InputError(
                f"no {kinds} file is here", Location(str(source)), f"Check the source of '{name}'."
            )
    for own_stream in streams[1:]:
        if len(streams[0].times) and len(own_stream.times):
            _check_clocks(streams[0], own_stream, folder)
    if labels is None:
        return shared.assembled(str(folder), streams, pose_at=pose_at, notes=notes)
    truth = ObjectTable(labels, period, pose_at)
    if not any(truth.at(int(time)) for time in streams[0].times):
        remedy = "Name the files by nanoseconds, or give the rig a rate and the labels a column frame."
        raise InputError("no label has the time of a frame", Location(labels.source), remedy)
    return shared.assembled(str(folder), streams, truth.labels_at, pose_at, notes=notes)


def _check_clocks(first: shared.Stream, other: shared.Stream, folder: Path) -> None:
    if max(first.times[0], other.times[0]) > min(first.times[-1], other.times[-1]) + NANOSECONDS:
        cause = f"the times of '{first.sensor.name}' and '{other.sensor.name}' do not overlap"
        raise InputError(cause, Location(str(folder)), "Give all sensors one clock.")


def _times(folder: Path, names: list[str], rig: Rig) -> np.ndarray:
    period = NANOSECONDS / (rig.rate or 10)
    if rig.rate and not all(name.partition(".")[0].isdecimal() for name in names):
        return np.round(np.arange(len(names)) * period)
    numbers = shared.numbers_in(folder, names)
    if (steps := np.diff(numbers)).size and steps.min() <= 0:
        cause = "the files' numbers repeat, or differ in their leading zeros"
        raise InputError(
            cause, Location(str(folder / names[steps.argmin() + 1])), "Name each by its nanoseconds."
        )
    counted = np.median(steps) < _LEAST_STEP if steps.size else numbers[0] < _LEAST_STEP
    return np.round(numbers * period) if counted else numbers


def _sweep(path: Path, sensor: Sensor, time: float) -> Cloud:
    if path.name.lower().endswith(".pcd.bin"):
        return load_sweep(path, sensor, time)
    try:
        rows = np.load(path) if path.suffix.lower() == ".npy" else shared.float_rows(path, 4)
    except ValueError:
        rows = np.empty(0)
    if rows.ndim != 2 or rows.shape[1] < 3 or rows.dtype.kind != "f":
        remedy = "Save floats in rows of x, y, z, and if known intensity and beam."
        raise InputError("this is no array of points", Location(str(path)), remedy)
    extra = {"beam": rows[:, 4].astype(np.int16)} if rows.shape[1] > 4 and sensor.kind == "lidar" else {}
    rows = np.pad(rows, ((0, 0), (0, 1)), constant_values=0.5) if rows.shape[1] == 3 else rows
    return shared.cloud_of(sensor, time, rows, extra=extra)


def write_sequence(sequence: PerceptSequence, folder: Path) -> None:
    """As `read_folder` reads it, into a folder that is new or empty. The rig is written last."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError("this is there already", Location(str(folder)), "Choose a new folder.")
    sources = {
        name: f"{number}_{own.kind}" + ".csv" * (own.kind == "objects")
        for number, (name, own) in enumerate(sequence.rig.items())
    }
    with writing(folder), ExitStack() as stack:
        folder.mkdir(parents=True, exist_ok=True)
        files: dict[str, IO[bytes]] = {}

        def append(name: str, table: pl.DataFrame) -> None:
            if first := name not in files:
                files[name] = stack.enter_context((folder / name).open("wb"))
            files[name].write(table.write_csv(include_header=first).encode())

        for sample in sequence:
            frame, stamp = sample.frame, round(sample.frame.time * NANOSECONDS)
            if sample.truth is not None:
                append("labels.csv", _rows(sample.truth, stamp))
            if frame.pose is not None:
                values = dict(
                    zip(("x", "y", "z", "ego_roll", "ego_pitch", "heading"), _place(frame.pose), strict=True)
                )
                append("poses.csv", pl.DataFrame({"time_ns": stamp} | values))
            for name, own in frame.readings.items():
                if isinstance(own, Cloud | Image):
                    _write_reading(own, folder / sources[name] / str(stamp))
                else:
                    append(sources[name], _rows(own.objects, stamp))
    lines = [f'{name} = "{name}.csv"' for name in ("labels", "poses") if f"{name}.csv" in files]
    for name, sensor in sequence.rig.items():
        lines += _declared(sensor, sources[name]) if (folder / sources[name]).exists() else ()
    write_whole(folder / RIG, "\n".join([*lines, ""]).encode())


def _rows(objects: Objects, stamp: int) -> pl.DataFrame:
    """A row with nothing but its time marks a frame without objects."""
    rows = count(objects)
    columns = {
        name: objects[name] if rows and name in objects else [None] * max(rows, 1) for name in _COLUMNS
    }
    return pl.DataFrame({"time_ns": [stamp] * max(rows, 1)} | columns, nan_to_null=True)


def _place(matrix: np.ndarray) -> list[float]:
    """x, y, z, roll, pitch and yaw."""
    angles = np.arctan2(
        [matrix[2, 1], -matrix[2, 0], matrix[1, 0]], [matrix[2, 2], np.hypot(*matrix[2, 1:3]), matrix[0, 0]]
    )
    return [*map(float, matrix[:3, 3]), *map(float, angles)]


def _write_reading(reading: Cloud | Image, stem: Path) -> None:
    stem.parent.mkdir(exist_ok=True)
    if isinstance(reading, Image):
        import_extra("PIL.Image", "sensors", "writing images", stem).fromarray(reading.pixels).save(
            stem.with_suffix(".png")
        )
        return
    own = (reading.points[:, :3] - reading.sensor.position) @ reading.sensor.mounting[:3, :3]
    columns: list[np.ndarray] = [
        own,
        reading.points[:, 3],
        *([reading.extra["beam"]] if "beam" in reading.extra else []),
    ]
    np.save(stem.with_suffix(".npy"), np.column_stack(columns).astype(np.float32))


def _declared(sensor: Sensor, source: str) -> Iterable[str]:
    mounting = sensor.mounting.copy()
    if sensor.kind == "camera":
        mounting[:3, :3] = mounting[:3, :3] @ LOOKING_AHEAD.T
    place = _place(mounting)
    keys = {"kind": sensor.kind, "source": source, "position": place[:3], "rotation": place[3:]}
    if sensor.intrinsics is not None:
        keys["intrinsics"] = sensor.intrinsics[[0, 1, 0, 1], [0, 1, 2, 2]].tolist()
    return [
        "",
        f"[sensors.{json.dumps(sensor.name)}]",
        *(f"{key} = {json.dumps(own)}" for key, own in keys.items()),
    ]
