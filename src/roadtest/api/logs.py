"""The options of the commands that read recorded drives."""

from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import TypedDict

from roadtest.api.arguments import Assignments, PathLike, assignments, several
from roadtest.core.errors import InputError, Location
from roadtest.formats.drives import find_logs, read_drives
from roadtest.methods.mining.intake import Intake
from roadtest.road.loading import load_road

Logs = PathLike | Iterable[PathLike]
"""A log or a folder of logs, or several."""


class Logged(TypedDict, total=False):
    """How logs are read."""

    map: PathLike | None
    column: Assignments
    frame_rate: float | None
    topic: str | Iterable[str] | None
    ego_centre: float | None


def opened(command: str, logs: Sequence[Logs], given: Logged, ego: str | None) -> tuple[list[Path], Intake]:
    """The logs that are named, and what reads them. `ego` is an actor's id in them."""
    if unknown := sorted(given.keys() - Logged.__optional_keys__):
        raise TypeError(f"{command}() got an unexpected keyword argument '{unknown[0]}'")
    paths = [path for own in logs for path in several(own)]
    if not paths:
        raise InputError("no log was given", Location(command), "Name files, or folders that hold some.")
    road = given.get("map")
    read = partial(
        read_drives,
        road=None if road is None else load_road(road),
        columns=assignments(given.get("column"), "column"),
        frame_rate=given.get("frame_rate"),
        topics=several(given.get("topic")),
        ego_centre=given.get("ego_centre"),
    )
    return find_logs(paths), Intake(read, None if ego is None else str(ego))


def refuse_if_none_read(intake: Intake) -> None:
    if not intake.digests:
        first, *others = intake.errors
        for error in others:
            first.add_note(f"error: {error}")
        raise first
