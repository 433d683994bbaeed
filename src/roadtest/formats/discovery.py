"""Finding the files of objects in a folder of any layout, and the sequence that each is about."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from roadtest.core.errors import InputError, Location
from roadtest.formats import nuscenes, osi, tables

ARGOVERSE_LABELS, ARGOVERSE_POSES = "annotations.feather", "city_SE3_egovehicle.feather"
_SUFFIXES = (".txt", ".csv", ".tsv", ".gz", ".json", *tables.BINARY, *osi.SUFFIXES)
_OTHER_FILES = re.compile(
    r"[.~]|readme|(licen[cs]e|notice)\.|.*seqmap|ego_?pose|city_se3|log_map", re.IGNORECASE
)
_OTHER_FOLDERS = re.compile(
    r"\..*|__macosx|calib(rations?|s)?|oxts|seqmaps?|img1|image_\d+|velodyne|sensors|samples|sweeps|maps?",
    re.IGNORECASE,
)
_OF_REFERENCE = ("gt", "labels", "annotations", "reference", "groundtruth", "ground_truth")
_OF_OUTPUT = ("test", "pred", "predictions", "output", "results", "tracks", "detections", "det")


def _stem(path: Path) -> str:
    return Path(path.name.removesuffix(".gz")).stem


def is_generic(name: str) -> bool:
    return name.lower() in (*_OF_REFERENCE, *_OF_OUTPUT)


def sequence_name(path: Path) -> str:
    """The file's own name, unless that only says which list it holds: then its folder's."""
    if not is_generic(_stem(path)):
        return _stem(path)
    return next(
        (own.name for own in path.resolve().parents[:2] if own.name and not is_generic(own.name)), _stem(path)
    )


def walk(folder: Path) -> Iterator[tuple[str, list[str], list[str]]]:
    """As `os.walk`, but leaves nothing out: it follows links, once each, and refuses what it cannot list."""

    def refuse(error: OSError) -> None:
        cause = f"cannot read this folder: {error.strerror}"
        raise InputError(
            cause, Location(str(error.filename)), "Allow it to be read, or move it away."
        ) from error

    visited = set()
    for parent, folders, names in os.walk(folder, onerror=refuse, followlinks=True):
        if (real := Path(parent).resolve()) in visited:
            folders.clear()
        else:
            visited.add(real)
            yield parent, folders, names


def files_in(folder: Path, role: str) -> list[Path]:
    found = []
    for parent, folders, names in walk(folder):
        folders[:] = [name for name in folders if not _OTHER_FOLDERS.fullmatch(name)]
        found += [
            Path(parent, name)
            for name in names
            if name.lower().endswith(_SUFFIXES) and not _OTHER_FILES.match(name)
        ]
    labels = [path for path in found if path.name == nuscenes.LABELS]
    if not labels and (samples := [path for path in found if path.name == "sample.json"]):
        cause = f"these are tables of nuScenes, but without {nuscenes.LABELS}"
        raise InputError(
            cause, Location(str(samples[0].parent)), "Add it, or give the file of objects itself."
        )
    if len(labels) > 1:
        cause = (
            f"it holds several versions of nuScenes: {', '.join(sorted(path.parent.name for path in labels))}"
        )
        raise InputError(cause, Location(str(folder)), "Give the folder of one.")
    # Both lists may share a folder, as MOTChallenge's gt.txt, det.txt and a tracker's file do.
    references = [path for path in found if _stem(path).lower() in _OF_REFERENCE]
    outputs = [path for path in found if _stem(path).lower() not in _OF_REFERENCE]
    tracks = [path for path in outputs if path.name != "det.txt"]
    chosen = labels or (references if role == "reference" else tracks or outputs) or found
    if not chosen:
        raise InputError(
            "this folder holds no file of objects",
            Location(str(folder)),
            f"They end in {', '.join(_SUFFIXES)}.",
        )
    return sorted(chosen)
