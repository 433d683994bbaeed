"""Finds the logs among files and folders."""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from roadtest.formats.discovery import ARGOVERSE_LABELS, walk

BAG_INDEX = "metadata.yaml"
_LOG = re.compile(
    r"(?![.~]).*\.(csv|tsv|xml|parquet|feather|arrow|osi|mcap|db3|bag)(\.gz)?|trajectories.*\.txt",
    re.IGNORECASE,
)
_META = re.compile(r"(tracks|recording)Meta(?=\.csv)", re.IGNORECASE)


def find_logs(paths: Iterable[str | os.PathLike[str]]) -> list[Path]:
    """The logs that the paths name, each once. A folder stands for the logs in it, or else for itself."""
    found: dict[Path, Path] = {}
    for path in map(Path, paths):
        for own in map(whole_log, [*_within(path)] or [path]):
            found.setdefault(own.resolve(), own)
    return list(found.values())


def whole_log(path: Path) -> Path:
    """The one path that stands for a log of several files."""
    if path.name == BAG_INDEX:
        return path.parent
    if path.is_dir():
        return path / ARGOVERSE_LABELS if (path / ARGOVERSE_LABELS).is_file() else path
    tracks = path.parent / _META.sub("tracks", path.name)
    return tracks if tracks.is_file() else path


def _within(folder: Path) -> Iterator[Path]:
    for parent, folders, names in walk(folder) if folder.is_dir() else ():
        is_one_log = BAG_INDEX in names or ARGOVERSE_LABELS in names
        folders[:] = (
            [] if is_one_log else sorted(name for name in folders if not name.startswith((".", "__")))
        )
        if is_one_log:
            yield Path(parent)
        else:
            yield from (Path(parent, name) for name in sorted(names) if _LOG.fullmatch(name))
