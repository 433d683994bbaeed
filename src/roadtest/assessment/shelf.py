"""Where evidence is kept, and when it may be used again."""

import json
import re
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from typing import Any

from roadtest.assessment.digests import digest_of
from roadtest.assessment.reads import Entry, Reads, add_entries, read_entries
from roadtest.core.files import write_whole, writing

EVIDENCE = "evidence"
_LOG, _RESULT = "inputs.jsonl", "evidence.json"
_STATE, _LOADED = "state", "loaded"
_RETIRED: Entry = ("retired", "", None)


@dataclass(frozen=True, slots=True)
class Shelf:
    """A folder of evidence about one thing, such as one version of a driver. Its log says what that read."""

    folder: Path

    def remember(self, state: str) -> None:
        """The driver may be found in this state too: driving changes a count of calls, say."""
        add_entries(self.folder / _LOG, [(_STATE, state, None)])


@dataclass(frozen=True, slots=True)
class Shelves:
    """Those of an assessment's folder."""

    out: Path
    number: int
    """The assessment's. A new shelf counts on from it, so it never has the name of one that was deleted."""
    versions: str
    """A digest of Roadtest and of the installed packages."""
    fresh: bool
    _made: set[Path] = field(default_factory=set)

    def shelf(self, name: str, digest: str, reads: Reads, state: str | None = None) -> Shelf:
        """The one with this digest whose inputs are all unchanged, or else a new one.

        `state` is given for code that was in memory already, and so may be other than its files say.
        """
        mark: Entry = (_STATE, state, None) if state else (_LOADED, "", None)
        stem = self.out / EVIDENCE / f"{slug(name)}-{digest_of(self.versions, digest)[:12]}"
        with writing(self.out):
            folder = self._valid(stem, mark, reads) or self._new(stem, mark)
            reads.keep_in(folder / _LOG)
        return Shelf(folder)

    def _valid(self, stem: Path, mark: Entry, reads: Reads) -> Path | None:
        for log in sorted(stem.parent.glob(f"{stem.name}-*/{_LOG}")):
            try:
                entries = read_entries(log)
            except (OSError, ValueError, TypeError):
                continue
            if self.fresh and log.parent not in self._made:
                add_entries(log, [_RETIRED])
            elif mark in entries and _RETIRED not in entries and reads.are_unchanged(entries):
                return log.parent
        return None

    def _new(self, stem: Path, mark: Entry) -> Path:
        names = (stem.with_name(f"{stem.name}-{number}") for number in count(self.number))
        folder = next(own for own in names if not own.exists())
        folder.mkdir(parents=True)
        add_entries(folder / _LOG, [mark])
        self._made.add(folder)
        return folder


def finished(folder: Path) -> dict[str, Any] | None:
    """What the command that made this evidence found; None if it did not get to its end."""
    try:
        return dict(json.loads((folder / _RESULT).read_bytes()))
    except (OSError, ValueError, TypeError):
        return None


def finish(folder: Path, result: dict[str, Any]) -> dict[str, Any]:
    """Gives the result as `finished` will."""
    write_whole(folder / _RESULT, text := json.dumps(result).encode())
    return dict(json.loads(text))


def slug(name: str) -> str:
    return re.sub(r"[^A-Za-z0-9]+", "_", name).strip("_")[:40] or "unnamed"
