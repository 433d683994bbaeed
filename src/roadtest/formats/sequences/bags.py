"""ROS recordings: MCAP, and the other kinds of bag."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from roadtest.core.arrays import Floats
from roadtest.core.errors import InputError, Location, suggest
from roadtest.core.extras import import_extra
from roadtest.core.objects import NANOSECONDS
from roadtest.formats.sequences import messages
from roadtest.formats.sequences.rigs import DeclaredSensor, Rig
from roadtest.formats.sequences.streams import USUAL_PERIOD
from roadtest.perception.percepts import Frame, PerceptSequence, Reading, Readings, Sample, Sensor

_ORDER = ("lidar", "camera", "radar", "objects")
_LABELS = re.compile(r"ground_?truth|labels|annotations", re.IGNORECASE)
_BASES = ("base_footprint", "base_link", "ego_vehicle", "vehicle")
_SURVEY = 2 * NANOSECONDS
"""How much of a recording's beginning is searched for mountings and lenses."""


class _Tree:
    """The latest transform of each frame to its parent."""

    def __init__(self) -> None:
        self.links: dict[str, tuple[str, Floats]] = {}

    def update(self, message: Any) -> None:
        for own in message.transforms:
            link = messages.placement(own.transform.translation, own.transform.rotation)
            self.links[own.child_frame_id.strip("/")] = (own.header.frame_id.strip("/"), link)

    def to_root(self, frame: str) -> tuple[str, Floats]:
        change, frame = np.eye(4), frame.strip("/")
        for _ in range(len(self.links)):
            if frame in self.links:
                frame, link = self.links[frame]
                change = link @ change
        return frame, change

    def between(self, frame: str, base: str) -> Floats | None:
        (root, own), (other_root, other) = self.to_root(frame), self.to_root(base)
        return np.linalg.inv(other) @ own if root == other_root else None


class _Message(NamedTuple):
    time: int
    kind: str
    content: bytes


@contextmanager
def _understood(path: Path, topic: str = "") -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        cause = f"cannot read {topic or 'this as a ROS recording'}: {error}"
        raise InputError(cause, Location(str(path)), "Check that it is whole.") from error


def _opened(path: Path) -> Any:
    types = import_extra("rosbags.typesys", "sensors", "reading ROS recordings", path)
    reader = import_extra("rosbags.highlevel", "sensors", "reading ROS recordings", path).AnyReader
    return reader([path], default_typestore=types.get_typestore(types.Stores.LATEST))


def read_bag(path: Path, rig: Rig | None) -> PerceptSequence:
    """Without a rig, every topic of points, images or detections is a sensor, mounted as `/tf` says."""
    with _understood(path), _opened(path) as reader:
        topics = {topic: own for topic, own in reader.topics.items() if own.msgcount}
        rig = _checked(rig, topics, path) if rig else _found(topics, path)
        tree, frames, lenses = _survey(reader, rig)
        clock = next(iter(rig.sensors.values())).source
        length, duration = topics[clock].msgcount, reader.duration
    known = {*tree.links, *(parent for parent, _ in tree.links.values()), *frames.values()}
    base = next((own for own in _BASES if own in known), frames[clock])
    sensors, notes = {}, []
    for name, own in rig.sensors.items():
        sensor = own.sensor(name)
        mounting = None if own.position else tree.between(frames[own.source], base)
        lens = (
            lenses.get(frames[own.source])
            if own.kind == "camera" and not own.intrinsics
            else sensor.intrinsics
        )
        if not own.position and own.kind != "objects" and (mounting is None or base not in _BASES):
            notes.append(f"No transform leads from {name} to base_link; --rig can say where it is mounted.")
        # A camera's mounting is that of its optical frame, in which z looks along the ground.
        if mounting is not None and (
            own.kind in _ORDER[::2] or (own.kind == "camera" and abs(mounting[2, 2]) < 0.9)
        ):
            sensor = replace(sensor, mounting=mounting)
        sensors[name] = replace(sensor, intrinsics=lens)
    period = duration / (length - 1) if length > 1 else USUAL_PERIOD
    samples = partial(_samples, path, rig, sensors, base, frames, period)
    return PerceptSequence(str(path), sensors, samples, length, period / NANOSECONDS, notes=tuple(notes))


def _found(topics: Mapping[str, Any], path: Path) -> Rig:
    kinds = {
        topic: kind for topic, own in topics.items() if (kind := messages.kind_of(topic, own.msgtype or ""))
    }
    labels = next(
        (topic for topic, kind in kinds.items() if kind == "objects" and _LABELS.search(topic)), None
    )
    order = sorted(
        (own for own in kinds if own != labels and "depth" not in own),
        key=lambda own: (_ORDER.index(kinds[own]), own),
    )
    if not order:
        remedy = "Roadtest reads PointCloud2, Image, CompressedImage and Detection3DArray."
        raise InputError("it has no topic of a sensor", Location(str(path)), remedy)
    return Rig(
        sensors={own.strip("/"): DeclaredSensor(kind=kinds[own], source=own) for own in order}, labels=labels
    )


def _checked(rig: Rig, topics: Mapping[str, Any], path: Path) -> Rig:
    wanted = {own.source: own.kind for own in rig.sensors.values()}
    for topic, kind in (wanted | ({rig.labels: "objects"} if rig.labels else {})).items():
        if topic not in topics:
            raise InputError(
                f"it has no message on the topic '{topic}'", Location(str(path)), suggest(topic, topics)
            )
        if messages.kind_of(kind, topics[topic].msgtype or "") != kind:
            cause = (
                f"the topic '{topic}' holds {topics[topic].msgtype}, which is no reading of the kind {kind}"
            )
            raise InputError(cause, Location(str(path)), "Correct the rig.")
    return rig


def _survey(reader: Any, rig: Rig) -> tuple[_Tree, dict[str, str], dict[str, Floats]]:
    """The transforms, each topic's frame, and each camera frame's intrinsics."""
    wanted = {own.source for own in rig.sensors.values()} | ({rig.labels} if rig.labels else set())
    tree, frames, lenses = _Tree(), dict[str, str](), {}
    for connection, time, content in reader.messages():
        kind = connection.msgtype.rpartition("/")[2]
        if time > reader.start_time + _SURVEY and len(frames) == len(wanted):
            break
        if kind == "TFMessage":
            tree.update(reader.deserialize(content, connection.msgtype))
        elif kind == "CameraInfo":
            info = reader.deserialize(content, connection.msgtype)
            if (lens := np.array(info.k if hasattr(info, "k") else info.K).reshape(3, 3)).any():
                lenses[info.header.frame_id.strip("/")] = lens
        elif connection.topic in wanted and connection.topic not in frames:
            frames[connection.topic] = reader.deserialize(content, connection.msgtype).header.frame_id.strip(
                "/"
            )
    return tree, frames, lenses


def _samples(
    path: Path, rig: Rig, sensors: Mapping[str, Sensor], base: str, frames: Mapping[str, str], period: float
) -> Iterator[Sample]:
    """A frame for each message of the first sensor, with the others' that have arrived since the last one."""
    topics, tree = {name: own.source for name, own in rig.sensors.items()}, _Tree()
    clock, latest = next(iter(topics.values())), dict[str, _Message]()
    start, due, number = None, None, 0

    def load(topic: str, message: _Message, sensor: Sensor, time: float, to_ego: Floats | None) -> Reading:
        with _understood(path, topic):
            return messages.as_reading(
                decoded(message.content, message.kind),
                sensor,
                time,
                sensor.mounting if to_ego is None else to_ego,
            )

    def sample(time: int, first: int) -> Sample:
        loaders = {
            name: partial(
                load,
                own,
                latest[own],
                sensors[name],
                (latest[own].time - first) / NANOSECONDS,
                tree.between(frames[own], base),
            )
            for name, own in topics.items()
            if own in latest
        }
        truth, (root, pose) = None, tree.to_root(base)
        if rig.labels and (labels := latest.get(rig.labels)) and abs(labels.time - time) <= period / 2:
            if (to_ego := tree.between(frames[rig.labels], base)) is None:
                raise InputError(
                    f"no transform leads from the labels' frame to {base}",
                    Location(str(path)),
                    "Record /tf too.",
                )
            truth = messages.as_objects(reader.deserialize(labels.content, labels.kind), to_ego)
        latest.clear()
        frame = Frame(
            (time - first) / NANOSECONDS, sensors, Readings(loaders), None if root == base else pose
        )
        return Sample(frame, truth, str(number))

    with _understood(path), _opened(path) as reader:
        # A reading may be loaded after the reader has closed.
        decoded = reader.typestore.deserialize_cdr if reader.is2 else reader.typestore.deserialize_ros1
        wanted = [
            own for own in reader.connections if own.topic in frames or own.msgtype.endswith("/TFMessage")
        ]
        for connection, time, content in reader.messages(wanted):
            # What belongs to a sweep is often recorded just after it.
            if (
                due is not None
                and start is not None
                and (connection.topic == clock or time > due + period / 4)
            ):
                yield sample(due, start)
                due, number = None, number + 1
            if connection.topic not in frames:
                tree.update(reader.deserialize(content, connection.msgtype))
                continue
            latest[connection.topic] = _Message(time, connection.msgtype, content)
            if connection.topic == clock:
                due, start = time, time if start is None else start
        if due is not None and start is not None:
            yield sample(due, start)
