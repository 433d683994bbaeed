"""Percept sequences: what a rig of sensors reads over time.

Points and objects are in the ego's coordinates: x ahead, y left, z up, in metres.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from roadtest.core.arrays import Columns, Floats
from roadtest.core.deadline import uncounted
from roadtest.core.display import Glance, Shown

Kind: TypeAlias = Literal["lidar", "camera", "radar", "objects"]
Points: TypeAlias = NDArray[np.float32]
Pixels: TypeAlias = NDArray[np.uint8]
Objects: TypeAlias = Columns
"""A row for each object, under the names of `ObjectList`: `x`, `y`, `class`, `id`, `left`, and so on.
No columns means no objects. `vx` and `vy` are over the ground, along the ego's axes."""

LOOKING_AHEAD = np.array([[0.0, 0, 1], [-1, 0, 0], [0, -1, 0]])
"""The rotation of a camera that looks along the ego's x."""


@dataclass(frozen=True, eq=False)
class Sensor:
    name: str
    kind: Kind
    mounting: Floats = field(default_factory=lambda: np.eye(4))
    """4 by 4, from the sensor's axes to the ego's. A camera's are x right, y down and z ahead."""
    intrinsics: Floats | None = None
    """3 by 3, for a calibrated camera."""

    @property
    def position(self) -> Floats:
        return self.mounting[:3, 3]


@dataclass(frozen=True, eq=False)
class Cloud:
    """A sweep of a lidar or a radar."""

    sensor: Sensor
    time: float
    points: Points
    """Rows of x, y, z and intensity (0 to 1)."""
    extra: Columns = field(default_factory=dict)
    """More for each point, where known: a lidar's `beam`, a radar's `vx` and `vy`."""

    def copy(self) -> "Cloud":
        return replace(self, points=self.points.copy(), extra=take(self.extra, slice(None)))


@dataclass(frozen=True, eq=False)
class Image:
    sensor: Sensor
    time: float
    pixels: Pixels
    """Height by width by red, green and blue."""

    def copy(self) -> "Image":
        return replace(self, pixels=self.pixels.copy())


@dataclass(frozen=True, eq=False)
class Detections:
    """What a sensor that reports whole objects has found."""

    sensor: Sensor
    time: float
    objects: Objects

    def copy(self) -> "Detections":
        return replace(self, objects=take(self.objects, slice(None)))


Reading: TypeAlias = Cloud | Image | Detections


class Readings(Mapping[str, Reading]):
    """Each is loaded when it is first asked for."""

    def __init__(self, loaders: Mapping[str, Callable[[], Reading]]) -> None:
        self._loaders = loaders
        self._loaded: dict[str, Reading] = {}
        self.asked: set[object] = set()
        """The sensors that anyone has wanted to know of."""
        self.failure: Exception | None = None
        """Why a reading could not be loaded."""

    def __getitem__(self, name: str) -> Reading:
        self.asked.add(name)
        if name not in self._loaded:
            load = self._loaders[name]
            try:
                with uncounted():
                    self._loaded[name] = load()
            except Exception as error:
                self.failure = error
                raise
        return self._loaded[name]

    def __contains__(self, name: object) -> bool:
        self.asked.add(name)
        return name in self._loaders

    def __iter__(self) -> Iterator[str]:
        self.asked.update(self._loaders)
        return iter(self._loaders)

    def __len__(self) -> int:
        self.asked.update(self._loaders)
        return len(self._loaders)


@dataclass(frozen=True, eq=False)
class Frame:
    """What a perceiver is given at one moment."""

    time: float
    """Seconds since the sequence began. A reading has its own time of acquisition."""
    rig: Mapping[str, Sensor]
    readings: Mapping[str, Reading]
    """By the sensor's name. A sensor that is silent is absent."""
    pose: Floats | None = None
    """4 by 4, from the ego's coordinates to the world's."""

    def of(self, kind: Kind) -> list[Any]:
        return [
            self.readings[name]
            for name, own in self.rig.items()
            if own.kind == kind and name in self.readings
        ]

    @property
    def points(self) -> Points:
        """Of all lidars together; no rows if they are silent."""
        clouds = [cloud.points for cloud in self.of("lidar")]
        return clouds[0] if len(clouds) == 1 else np.concatenate([np.empty((0, 4), np.float32), *clouds])

    @property
    def image(self) -> Pixels | None:
        """Of the rig's first camera; None if it is silent."""
        reading = self.readings.get(first_camera(self.rig) or "")
        return reading.pixels if isinstance(reading, Image) else None


@dataclass(frozen=True, eq=False)
class Sample:
    """A frame, and what only the judge knows of it."""

    frame: Frame
    truth: Objects | None = None
    """None if the frame has no labels. The column `points` counts the returns from each object."""
    name: str = ""
    """Such as its file's stem."""
    staged: Mapping[str, Objects] = field(default_factory=dict)
    """The objects that faults have `hidden`, `inserted`, or feigned as `phantom`."""


@dataclass(frozen=True, eq=False)
class PerceptSequence(Shown):
    name: str
    rig: Mapping[str, Sensor]
    samples: Callable[[], Iterable[Sample]]
    """Each call goes through the sequence afresh, and gives the same."""
    length: int
    period: float
    """The usual seconds from frame to frame."""
    labelled_opening: float | None = None
    """The angle ahead within which objects are labelled, if they are not all around."""
    notes: tuple[str, ...] = ()
    """What was assumed in reading it."""

    def __iter__(self) -> Iterator[Sample]:
        return iter(self.samples())

    def __len__(self) -> int:
        return self.length

    def glance(self) -> Glance:
        facts = {"name": self.name, "frames": self.length, "period": self.period, "rig": ", ".join(self.rig)}
        return Glance(facts, text=" ".join(self.notes))


def first_camera(rig: Mapping[str, Sensor]) -> str | None:
    return next((name for name, sensor in rig.items() if sensor.kind == "camera"), None)


def mounted(position: Iterable[float], rotation: Floats | None = None) -> Floats:
    """A mounting, or a pose."""
    matrix = np.eye(4)
    matrix[:3, 3] = list(position)
    if rotation is not None:
        matrix[:3, :3] = rotation
    return matrix


def turned(yaw: float) -> Floats:
    """The rotation about z."""
    return np.array([[np.cos(yaw), -np.sin(yaw), 0], [np.sin(yaw), np.cos(yaw), 0], [0, 0, 1]])


def count(columns: Columns) -> int:
    return len(next(iter(columns.values()), ()))


def take(columns: Columns, rows: Any) -> Columns:
    """A copy of these rows."""
    return {name: np.array(values[rows]) for name, values in columns.items()}


def joined(parts: Iterable[Columns]) -> Columns:
    """One after the other. Where a part lacks a column, it is NaN, or empty text."""
    parts = [part for part in parts if count(part)]
    blanks = {name: "" if own.dtype.kind in "UO" else np.nan for part in parts for name, own in part.items()}
    return {
        name: np.concatenate([part[name] if name in part else np.full(count(part), blank) for part in parts])
        for name, blank in blanks.items()
    }


def moved(objects: Objects, change: NDArray[np.floating[Any]]) -> Objects:
    """In other coordinates, to which `change` (4 by 4) leads."""
    if "x" not in objects:
        return objects
    height = np.nan_to_num(objects.get("z", np.zeros(count(objects))))
    x, y, z = change[:3, :3] @ np.stack([objects["x"], objects["y"], height]) + change[:3, 3:]
    yaw, own = np.arctan2(change[1, 0], change[0, 0]), {"x": x, "y": y, "z": z}
    if "heading" in objects:
        own["heading"] = objects["heading"] + yaw
    if "vx" in objects and "vy" in objects:
        own["vx"], own["vy"] = turned(yaw)[:2, :2] @ np.stack([objects["vx"], objects["vy"]])
    return {name: own.get(name, values) for name, values in objects.items()}
