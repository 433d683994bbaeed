"""Where evidence is kept, and when it may be used again."""

import json
import re
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any

from roadtest.assessment.inputs import Entry, Reads, add_entries, are_unchanged, read_entries
from roadtest.core.files import write_whole, writing

EVIDENCE = "evidence"
_LOG, _RESULT = "inputs.jsonl", "evidence.json"
_STATE, _LOADED, _RETIRED = "state", "loaded", "retired"


@dataclass(frozen=True, slots=True)
class Shelf:
    """A folder of evidence about one thing, such as one version of a driver. Its log says what that read."""

    folder: Path

    def remember(self, state: str) -> None:
        """The driver may be found in this state too: driving changes a count of calls, say."""
        add_entries(self.folder / _LOG, [(_STATE, state, None)])


def shelf_for(
    out: Path, name: str, digest: str, reads: Reads, fresh: bool, state: str | None = None
) -> Shelf:
    """The one with this digest whose inputs are all unchanged, or else a new one.

    `state` is given for code that was in memory already, and so may be other than its files say.
    """
    mark: Entry = (_STATE, state, None) if state else (_LOADED, "", None)
    stem = f"{slug(name)}-{digest[:12]}"
    with writing(out):
        for folder in sorted((out / EVIDENCE).glob(f"{stem}-*")):
            try:
                entries = read_entries(folder / _LOG)
            except (OSError, ValueError, TypeError):
                continue
            if fresh:
                add_entries(folder / _LOG, [(_RETIRED, "", None)])
            elif mark in entries and (_RETIRED, "", None) not in entries and are_unchanged(entries):
                break
        else:
            folder = next(
                own for number in count(1) if not (own := out / EVIDENCE / f"{stem}-{number}").exists()
            )
            folder.mkdir(parents=True)
            add_entries(folder / _LOG, [mark])
        reads.keep_in(folder / _LOG)
    return Shelf(folder)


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
