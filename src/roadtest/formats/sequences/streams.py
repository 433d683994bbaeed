"""What the readers share: sensors' files over time, and their assembly into frames."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO, Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from roadtest.core.arrays import Columns, Floats, Integers
from roadtest.core.errors import InputError, Location, suggest
from roadtest.core.extras import import_extra
from roadtest.core.objects import NANOSECONDS
from roadtest.formats.delimited import reading
from roadtest.perception.percepts import (
    Cloud,
    Frame,
    Image,
    Objects,
    PerceptSequence,
    Reading,
    Readings,
    Sample,
    Sensor,
    mounted,
)

IMAGES = (".png", ".jpg", ".jpeg")
USUAL_PERIOD = NANOSECONDS // 10
Load: TypeAlias = Callable[[Path, Sensor, float], Reading]
PoseAt: TypeAlias = Callable[[int], Floats | None]


@dataclass(frozen=True, eq=False)
class Stream:
    sensor: Sensor
    times: Integers
    """Rising, in nanoseconds."""
    load: Callable[[int, float], Reading]
    """From a reading's number, and its time in the sequence's seconds."""
    names: Sequence[str] = ()


def assembled(
    name: str,
    streams: Sequence[Stream],
    truth_at: Callable[[int], Objects | None] = lambda _: None,
    pose_at: PoseAt = lambda _: None,
    **more: Any,
) -> PerceptSequence:
    """The first stream gives the frames. Of each other, a frame holds the nearest reading, if any is."""
    streams = [own for own in streams if len(own.times)]
    if not streams:
        raise InputError("it holds no sensor's readings", Location(name), "Check that the download is whole.")
    clock, rig = streams[0], {own.sensor.name: own.sensor for own in streams}
    period = period_of(clock.times)
    reaches = [0.6 * max(period, period_of(own.times)) for own in streams]

    def samples() -> Iterator[Sample]:
        start = int(clock.times[0])
        for number, time in enumerate(map(int, clock.times)):
            loaders = {
                own.sensor.name: partial(own.load, index, (int(own.times[index]) - start) / NANOSECONDS)
                for own, reach in zip(streams, reaches, strict=True)
                if (index := nearest(own.times, time, reach)) is not None
            }
            frame = Frame((time - start) / NANOSECONDS, rig, Readings(loaders), pose_at(time))
            yield Sample(frame, truth_at(time), clock.names[number] if clock.names else str(number))

    return PerceptSequence(name, rig, samples, len(clock.times), period / NANOSECONDS, **more)


def period_of(times: Integers) -> float:
    return float(np.median(np.diff(times))) if len(times) > 1 else USUAL_PERIOD


def nearest(times: Integers, time: int, reach: float) -> int | None:
    after = int(times.searchsorted(time))
    near = [index for index in (after - 1, after) if 0 <= index < len(times)]
    best = min(near, key=lambda index: abs(times[index] - time), default=None)
    return best if best is not None and abs(times[best] - time) <= reach else None


def names_in(folder: Path, suffixes: Sequence[str]) -> list[str]:
    """Numbers are in the order of their value."""
    files = folder.iterdir() if folder.is_dir() else ()
    names = [own.name for own in files if own.name.lower().endswith(tuple(suffixes)) and own.name[0] != "."]
    return sorted(names, key=lambda name: (len(name), name))


def stream_of(sensor: Sensor, folder: Path, names: list[str], times: ArrayLike, load: Load) -> Stream:
    def loaded(index: int, time: float) -> Reading:
        with reading(folder / names[index]):
            return load(folder / names[index], sensor, time)

    return Stream(sensor, np.asarray(times, np.int64), loaded, [Path(own).stem for own in names])


def numbers_in(folder: Path, names: list[str]) -> Integers:
    """The files' names as whole numbers."""
    if wrong := next((own for own in names if not own.partition(".")[0].isdecimal()), None):
        raise InputError("this file's name is no number", Location(str(folder / wrong)), "Move it elsewhere.")
    return np.array([int(own.partition(".")[0]) for own in names], np.int64)


def chosen(names: Sequence[str], scene: str | None, source: Path) -> str:
    """One of the sequences that a data set holds."""
    if scene is None and len(names) == 1:
        return names[0]
    if scene is None or scene not in names:
        cause = f"it holds {len(names)} sequences" if scene is None else f"it holds no sequence '{scene}'"
        raise InputError(
            cause, Location(str(source)), f"Name one with --scene. {suggest(scene or '', names)}"
        )
    return scene


def load_image(file: Path | IO[bytes], sensor: Sensor, time: float) -> Image:
    with import_extra("PIL.Image", "sensors", "reading images", file).open(file) as picture:
        if picture.mode.startswith("I;16"):
            return Image(sensor, time, (np.array(picture) >> 8).astype(np.uint8)[..., None].repeat(3, 2))
        return Image(sensor, time, np.array(picture if picture.mode == "RGB" else picture.convert("RGB")))


def float_rows(path: Path, width: int) -> np.ndarray:
    if path.stat().st_size % (4 * width):
        cause = f"its size is no multiple of a point's, which is {width} numbers of 4 bytes"
        raise InputError(cause, Location(str(path)), "Check that it is whole.")
    return np.fromfile(path, "<f4").reshape(-1, width)


def cloud_of(
    sensor: Sensor, time: float, rows: np.ndarray, full_intensity: float = 1.0, extra: Columns | None = None
) -> Cloud:
    """`rows` begin with x, y, z and intensity, in the sensor's axes."""
    change = np.diag([1, 1, 1, 1 / full_intensity]).astype(np.float32)
    change[:3, :3] = sensor.mounting[:3, :3].T
    points = np.ascontiguousarray(rows[:, :4], np.float32) @ change
    for axis, offset in enumerate(sensor.position.tolist()):
        points[:, axis] += offset
    return Cloud(sensor, time, points, extra or {})


def placed(position: Sequence[float], quaternion: Sequence[float]) -> Floats:
    """A mounting or a pose. The quaternion has w first."""
    w, x, y, z = np.array(quaternion, float) / np.linalg.norm(quaternion)
    cross = np.array([[0, -z, y], [z, 0, -x], [-y, x, 0]])
    return mounted(position, np.eye(3) + 2 * w * cross + 2 * cross @ cross)


def tilted(roll: float, pitch: float, yaw: float) -> Floats:
    """The rotation by these angles about x, y and z, in that order."""
    (cr, cp, cy), (sr, sp, sy) = np.cos([roll, pitch, yaw]), np.sin([roll, pitch, yaw])
    about_z, about_y = (
        np.array([[cy, -sy, 0], [sy, cy, 0], [0, 0, 1]]),
        [[cp, 0, sp], [0, 1, 0], [-sp, 0, cp]],
    )
    return np.asarray(about_z @ about_y @ [[1, 0, 0], [0, cr, -sr], [0, sr, cr]])
