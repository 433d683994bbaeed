"""Telling a sequence's format from its files."""

import os
from collections.abc import Collection, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

from roadtest.core.errors import InputError, Location, suggest
from roadtest.core.extras import import_extra
from roadtest.formats.delimited import reading
from roadtest.formats.sequences import argoverse, folders, kitti, nuscenes
from roadtest.formats.sequences.rigs import RIG, DeclaredSensor, Rig, read_rig
from roadtest.formats.sequences.streams import IMAGES, Stream, assembled, chosen, load_image, stream_of
from roadtest.perception.faults.definition import selects
from roadtest.perception.percepts import PerceptSequence, Readings, Sample

_BAGS = (".mcap", ".bag", ".db3")
_FORMATS = "Give a folder of KITTI, nuScenes, Argoverse 2 or images, one with a rig.toml, or an MCAP file."
_UNDECLARED = "No rig is declared, so the sensors are taken to look ahead from a car's roof, at 10 Hz."


def read_sequence(
    source: str | os.PathLike[str], scene: str | None = None, rig: str | os.PathLike[str] | None = None
) -> PerceptSequence:
    """`scene` picks one of a data set's sequences. `rig` declares the sensors of a folder or a recording."""
    path = Path(source)
    if not path.exists():
        raise InputError("there is no such file or folder", Location(str(path)), _FORMATS)
    if path.is_file() and path.suffix.lower() == ".toml":
        path, rig = path.parent, rig or path
    declared = read_rig(Path(rig or path / RIG)) if rig or (path / RIG).is_file() else None
    if path.suffix.lower() == ".osi" or (path.suffix.lower() == ".mcap" and _holds_osi(path)):
        return folders.read_folder(
            path.parent, Rig(sensors={"objects": DeclaredSensor(kind="objects", source=path.name)})
        )
    if _is_bag(path):
        from roadtest.formats.sequences.bags import read_bag

        return read_bag(path, declared)
    if declared:
        return folders.read_folder(path, declared)
    if path.is_file():
        return nuscenes.read_info(path) if path.suffix.lower() == ".json" else _one_image(path)
    if (path / nuscenes.INFO).is_file():
        return nuscenes.read_info(path / nuscenes.INFO)
    if tables := nuscenes.tables_in(path):
        return nuscenes.read_scene(tables, scene)
    if argoverse.is_log(path):
        return argoverse.read_log(path)
    if kitti.is_kitti(path):
        return kitti.read_kitti(path, scene)
    if kitti.is_tracking_sequence(path.resolve()):
        return kitti.read_kitti(path.resolve().parents[1], path.resolve().name)
    inner = sorted(
        own.name for own in path.iterdir() if _is_bag(own) or argoverse.is_log(own) or kitti.is_kitti(own)
    )
    if "training" in inner:
        return kitti.read_kitti(path / "training", scene)
    if inner:
        return read_sequence(path / chosen(inner, scene, path))
    if plain := folders.plain_rig(path):
        return folders.read_folder(path, plain, (_UNDECLARED,))
    raise InputError("this is no sequence of sensors' readings", Location(str(path)), _FORMATS)


def _is_bag(path: Path) -> bool:
    return (path.is_file() and path.suffix.lower() in _BAGS) or (path / "metadata.yaml").is_file()


def _holds_osi(path: Path) -> bool:
    make_reader = import_extra("mcap.reader", "sensors", "reading MCAP", path).make_reader
    with reading(path), path.open("rb") as file:
        try:
            summary = make_reader(file).get_summary()
        except Exception as error:
            raise OSError(f"it is no whole MCAP file ({type(error).__name__})") from error
    return bool(summary) and any(own.name.startswith("osi3.") for own in summary.schemas.values())


def _one_image(path: Path) -> PerceptSequence:
    if path.suffix.lower() not in IMAGES or not (rig := folders.plain_rig(path.parent)):
        raise InputError("this is no sequence of sensors' readings", Location(str(path)), _FORMATS)
    stream: Stream = stream_of(
        rig.sensors["camera"].sensor("camera"), path.parent, [path.name], [0], load_image
    )
    return assembled(str(path), [stream], notes=(_UNDECLARED,))


def narrowed(sequence: PerceptSequence, sensors: Collection[str], frames: int | None) -> PerceptSequence:
    """Only the sensors that these names, kinds or patterns select, and only the first frames."""
    for pattern in sensors:
        if not any(selects(pattern, own) for own in sequence.rig.values()):
            raise InputError(
                f"the rig has no sensor '{pattern}'", Location("--use"), suggest(pattern, sequence.rig)
            )
    if frames is not None and frames < 1:
        raise InputError("it must be at least 1", Location("--frames"))
    rig = {
        name: own for pattern in sensors or "*" for name, own in sequence.rig.items() if selects(pattern, own)
    }
    length = min(frames or len(sequence), len(sequence))

    def samples() -> Iterator[Sample]:
        for _, sample in zip(range(length), sequence, strict=False):
            given = sample.frame.readings
            readings = Readings({name: partial(given.__getitem__, name) for name in rig if name in given})
            yield replace(sample, frame=replace(sample.frame, rig=rig, readings=readings))

    return replace(sequence, rig=rig, samples=samples, length=length) if sensors or frames else sequence
