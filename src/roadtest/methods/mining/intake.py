"""Reading many logs, of which a bad one does not stop the others."""

import hashlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from roadtest.core.arrays import Mask
from roadtest.core.errors import InputError, Location, suggest
from roadtest.formats.drives import Drive
from roadtest.methods.mining.tracks import Tracks
from roadtest.road.network import RoadMap

_ROWS_AT_ONCE = 1_000_000
_PARKED = 1.0
"""m/s. A vehicle that is never faster is not being driven."""


@dataclass
class Intake:
    read: Callable[[Path], list[Drive]]
    ego: str | None = None
    """The id that takes the place of each log's own ego."""
    errors: list[InputError] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    digests: dict[str, str] = field(default_factory=dict)
    """Of the motion in each log that was taken, by its source."""
    _sources: dict[tuple[str, tuple[int, ...]], str] = field(default_factory=dict)
    """The first log with each digest and egos."""

    def groups(
        self, logs: Iterable[Path], check: Callable[[Drive], None] = lambda _: None
    ) -> Iterator[list[Drive]]:
        """Drives on one map, enough to be worth a batch. `check` may refuse one, and with it its log."""
        group: list[Drive] = []
        rows = 0
        for drive in (drive for log in logs for drive in self._drives(log, check)):
            if group and (rows + len(drive.time) > _ROWS_AT_ONCE or not _same(group[0].road, drive.road)):
                yield group
                group, rows = [], 0
            group.append(drive)
            rows += len(drive.time)
        if group:
            yield group

    def attempt(self, work: Callable[[list[Drive]], None], drives: list[Drive]) -> None:
        """The work may refuse a log, before it has done anything. That log then counts as not read."""
        sources = list(dict.fromkeys(drive.source for drive in drives))
        try:
            work(drives)
        except InputError as error:
            if error.location not in [Location(source) for source in sources]:
                raise
            if len(sources) > 1:
                for half in map(set, (sources[: len(sources) // 2], sources[len(sources) // 2 :])):
                    self.attempt(work, [drive for drive in drives if drive.source in half])
            elif self.digests.pop(sources[0], None):
                self.errors.append(error)

    def _drives(self, log: Path, check: Callable[[Drive], None]) -> list[Drive]:
        try:
            drives = self._with_ego(self.read(log))
            for drive in drives:
                check(drive)
        except InputError as error:
            self.errors.append(error)
            return []
        content, source = hashlib.sha256(), drives[0].source
        for values in (values for drive in drives for values in (drive.time, drive.x, drive.y)):
            content.update(np.ascontiguousarray(values).data)
        key = content.hexdigest(), tuple(map(_ego_index, drives))
        if (twin := self._sources.setdefault(key, source)) != source:
            self.notes.append(f"{source} records the same as {twin}, and counts once.")
            return []
        self.digests[source] = content.hexdigest()
        if drives[0].road and drives[0].road_is_guessed:
            note = (
                f"Lanes are those of the built-in road {drives[0].road.name}, which agrees with the columns "
                "road, lane, s and t; --map names another."
            )
            if note not in self.notes:
                self.notes.append(note)
        return drives

    def _with_ego(self, drives: Sequence[Drive]) -> list[Drive]:
        if self.ego is None:
            return list(drives)
        if not (found := [replace(drive, ego=self.ego) for drive in drives if self.ego in drive.ids]):
            ids = (name for drive in drives for name in drive.ids)
            raise InputError(
                f"the log has no actor '{self.ego}'", Location(drives[0].source), suggest(self.ego, ids)
            )
        return found


def _same(one: RoadMap | None, other: RoadMap | None) -> bool:
    return one is other or bool(one and other and not (one.file or other.file) and one.name == other.name)


def _ego_index(drive: Drive) -> int:
    return -1 if drive.ego is None else drive.ids.index(drive.ego)


def possible_egos(tracks: Tracks) -> Mask:
    """For each track, whether it is its drive's ego or that drive names none."""
    ego = np.array([_ego_index(own) for own in tracks.drives])[tracks.drive]
    return np.asarray((ego < 0) | (ego == tracks.actor))


def being_driven(tracks: Tracks, categories: Sequence[int], as_ego: bool) -> Mask:
    """The tracks of these categories that move. For an ego, a drive that names its own has only that one."""
    moves = np.isin(tracks.category, categories) & (
        np.maximum.reduceat(tracks.speed, tracks.edges[:-1]) > _PARKED
    )
    has_ego = np.array([drive.ego is not None for drive in tracks.drives])[tracks.drive]
    return np.where(has_ego & as_ego, possible_egos(tracks), moves)
