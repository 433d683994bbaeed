"""ROS 2 bags, in SQLite or MCAP: one list of tracked objects, the ego's odometry, and the frames."""

from array import array
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from roadtest.core.errors import InputError, Location
from roadtest.core.extras import import_extra
from roadtest.core.objects import NANOSECONDS
from roadtest.formats.drives.assembly import assemble
from roadtest.formats.drives.drive import Drive
from roadtest.formats.drives.frames import Poses, Tree, in_world, lineage, with_ego
from roadtest.formats.drives.ros_messages import LISTS, layouts
from roadtest.road.network import RoadMap

_ODOMETRY, _TRANSFORMS = "nav_msgs/msg/Odometry", "tf2_msgs/msg/TFMessage"
_USUAL_TOPICS = ("/perception/object_recognition/tracking/objects", "/localization/kinematic_state")
_WORLDS, _BODY = ("map", "world", "odom", "earth", "utm"), "base_link"
_AUTOWARE_CENTRE = 1.4  # m; its base_link is on the rear axle
_SCHEMA = {
    "id": pl.String,
    "class": pl.String,
    "length": pl.Float64,
    "width": pl.Float64,
    "oriented": pl.Boolean,
}


@dataclass
class _Content:
    """Poses are kept flat, as rows of `Poses.of`."""

    boxes: dict[str, list[tuple[Any, ...]]] = field(default_factory=lambda: defaultdict(list))
    """By their frame; so are their poses."""
    poses: dict[str, "array[float]"] = field(default_factory=lambda: defaultdict(lambda: array("d")))
    links: dict[tuple[str, str], "array[float]"] = field(
        default_factory=lambda: defaultdict(lambda: array("d"))
    )
    """By parent and child."""
    odometry: "array[float]" = field(default_factory=lambda: array("d"))
    ego_frames: tuple[str, str] | None = None
    kind: str = ""


def read_bag(
    path: Path, topics: Sequence[str], road: RoadMap | None, ego_centre: float | None
) -> list[Drive]:
    place, content = Location(str(path)), _content(path, topics)
    tree = {child: (parent, _poses(rows)) for (parent, child), rows in content.links.items()}
    ego_frame, ego = _ego(content, tree)
    world = lineage(ego_frame, tree)[-1] if ego else None
    parts = []
    for frame, boxes in content.boxes.items():
        root = lineage(frame, tree)[-1]
        if root != (world or root) or (not world and root not in _WORLDS):
            raise InputError(
                f"nothing places the objects' frame '{frame}' in '{world or 'map'}'",
                place,
                "Record /tf, /tf_static and the ego's odometry too.",
            )
        poses = in_world(_poses(content.poses[frame]), frame, tree)
        parts.append(pl.DataFrame(boxes, _SCHEMA, orient="row").hstack(poses.from_above()))
    if not parts:
        raise InputError("its object lists are all empty", place, "Choose another with --topic.")
    table, name = pl.concat(parts).with_columns(heading=pl.when("oriented").then("heading")), None
    if (table["id"] == "").any():
        raise InputError(
            "its objects have no ids, so they make no tracks", place, "Record a tracker's output."
        )
    if table["x"].is_nan().mean() > 0.5:  # type: ignore[operator]
        cause = "most objects have stamps at which their frame's pose is unknown"
        raise InputError(cause, place, "Record the objects and the ego's poses on one clock.")
    if ego:
        centre = _AUTOWARE_CENTRE * content.kind.startswith("autoware") if ego_centre is None else ego_centre
        table, name = with_ego(table, in_world(ego, ego_frame, tree).from_above(centre), "ego")
    return assemble(table, str(path), ego=name, road=road)


def _poses(rows: "array[float]") -> Poses:
    return Poses.of(np.array(rows).reshape(-1, 8))


def _ego(content: _Content, tree: dict[str, tuple[str, Poses]]) -> tuple[str, Poses | None]:
    """The ego's poses and their frame. Odometry joins the tree where that lacks the link."""
    if content.ego_frames:
        (parent, child), poses = content.ego_frames, _poses(content.odometry)
        if child not in tree:
            tree[child] = parent, poses
        return parent, poses
    return _from_tree(tree)


def _from_tree(tree: Tree) -> tuple[str, Poses | None]:
    """The poses of base_link, at the times of the first link above it that moves."""
    for frame in lineage(_BODY, tree)[:-1]:
        if len(time := np.unique(tree[frame][1].time)) > 1:
            return _BODY, Poses.of(np.column_stack([time, np.zeros((len(time), 7))]))
    return _BODY, None


def _content(path: Path, topics: Sequence[str]) -> _Content:
    content = _Content()
    for topic, kind, received, message in _messages(path, topics):
        if kind == _TRANSFORMS:
            for own in message.transforms:
                rows = content.links[_name(own.header.frame_id), _name(own.child_frame_id)]
                if topic.endswith("tf_static"):
                    del rows[:]
                rows.extend(_row(_time(own, received), own.transform.translation, own.transform.rotation))
        elif kind == _ODOMETRY:
            pose = message.pose.pose
            content.ego_frames = (
                _name(message.header.frame_id) or "map",
                _name(message.child_frame_id) or _BODY,
            )
            content.odometry.extend(_row(_time(message, received), pose.position, pose.orientation))
        else:
            frame, time, content.kind = _name(message.header.frame_id), _time(message, received), kind
            for box in LISTS[kind](message):
                content.boxes[frame].append((box.id, box.label, box.length, box.width, box.is_oriented))
                content.poses[frame].extend(_row(time, box.pose.position, box.pose.orientation))
    return content


def _name(frame: str) -> str:
    return frame.lstrip("/")


def _time(message: Any, received: int) -> float:
    stamp = message.header.stamp
    return float(stamp.sec + stamp.nanosec / NANOSECONDS or received / NANOSECONDS)


def _row(time: float, place: Any, turn: Any) -> tuple[float, ...]:
    return time, place.x, place.y, place.z, turn.x, turn.y, turn.z, turn.w


def _messages(path: Path, topics: Sequence[str]) -> Iterator[tuple[str, str, int, Any]]:
    """Of the chosen topics: the topic, the type, when it was received, and the message."""
    place = Location(str(path))
    highlevel, typesys = (
        import_extra(f"rosbags.{name}", "ros", "reading a ROS bag", path) for name in ("highlevel", "typesys")
    )
    known = typesys.get_typestore(typesys.Stores.ROS2_HUMBLE)
    known.register(
        {key: own for name, text in layouts() for key, own in typesys.get_types_from_msg(text, name).items()}
    )
    try:
        with highlevel.AnyReader([path], default_typestore=known) as reader:
            kinds = {own.topic: own.msgtype for own in reader.connections if own.msgcount}
            chosen = _chosen(kinds, topics, place)
            connections = [own for own in reader.connections if own.topic in chosen]
            count = 0
            for own, received, raw in reader.messages(connections):
                count += 1
                has_type = own.msgtype in reader.typestore.fielddefs
                decode = reader.deserialize if has_type else known.deserialize_cdr
                yield own.topic, own.msgtype, received, decode(raw, own.msgtype)
            if count < (stated := sum(own.msgcount for own in connections)):
                raise EOFError(f"it holds {count} of {stated} messages")
    except InputError:
        raise
    except Exception as error:  # Damage surfaces as the errors of SQLite, zstd, YAML, struct and more.
        cause = f"this bag cannot be read: {str(error).partition(chr(10))[0][:200] or type(error).__name__}"
        raise InputError(cause, place, "Check that it is whole; ros2 bag reindex may mend it.") from error


def _chosen(kinds: dict[str, str], topics: Sequence[str], place: Location) -> set[str]:
    def one(types: Collection[str], what: str) -> list[str]:
        fitting = [topic for topic, kind in kinds.items() if kind in types]
        found = [own for own in fitting if own in topics] or [own for own in fitting if own in _USUAL_TOPICS]
        if len(found := found or fitting) > 1:
            cause = f"it has several topics of {what}: {', '.join(found)}"
            raise InputError(cause, place, "Choose one with --topic.")
        return found

    usable = [topic for topic, kind in kinds.items() if kind in (*LISTS, _ODOMETRY)]
    if unknown := [topic for topic in topics if topic not in usable]:
        cause = f"it has no objects or odometry on the topic {unknown[0]}"
        raise InputError(cause, place, f"Choose from: {', '.join(usable) or 'none'}.")
    if not (objects := one(LISTS, "objects")):
        others = ", ".join(sorted({*kinds.values()})[:12])
        cause = f"it has no list of tracked objects, only: {others or 'nothing'}"
        raise InputError(cause, place, f"Record one of: {', '.join(LISTS)}.")
    return {*objects, *one([_ODOMETRY], "odometry"), *(own for own in kinds if kinds[own] == _TRANSFORMS)}
