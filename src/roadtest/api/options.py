"""Checking the options that several commands share."""

import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias

from roadtest.campaign.setup import Situation
from roadtest.core.errors import InputError, Location
from roadtest.language.requirements import read_requirements
from roadtest.library import find_scenario
from roadtest.motion.vehicle import Vehicle

PathLike: TypeAlias = str | os.PathLike[str]
Assignments: TypeAlias = Mapping[str, Any] | Iterable[str] | str | None
"""Values by name, or texts of the form NAME=VALUE."""

MOST_TESTS = 100_000_000


def within(option: str, value: float | None, low: float, high: float, whole: bool = False) -> None:
    if value is not None and (not low <= value <= high or (whole and value != int(value))):
        raise InputError(
            f"{value} is out of range",
            Location(f"--{option}"),
            f"Give a {'whole ' * whole}number from {low:,} to {high:,}.",
        )


def assignments(given: Assignments, option: str) -> dict[str, Any]:
    if isinstance(given, Mapping):
        return dict(given)
    values = {}
    for text in [given] if isinstance(given, str) else given or ():
        name, equals, value = (part.strip() for part in text.partition("="))
        if not (name and equals) or name in values:
            raise InputError(
                f"'{name}' is given twice" if name in values else f"'{text}' is not NAME=VALUE",
                Location(f"--{option}"),
                f"Write --{option} NAME=VALUE, once for each name.",
            )
        values[name] = value
    return values


def situation(
    sources: Sequence[PathLike],
    entry: str | None,
    ego: str | None,
    settings: Assignments,
    map: PathLike | None,
    vehicle: PathLike | None,
    dt: float,
    aftermath: float,
    allow_external: bool = False,
    require: PathLike | Iterable[PathLike] | None = None,
) -> Situation:
    within("dt", dt, 0.001, 1)
    within("aftermath", aftermath, 0, 600)
    texts = tuple(f"{name}={_literal(value)}" for name, value in assignments(settings, "set").items())
    described = Vehicle()
    if vehicle is not None:
        from roadtest.simulation.vehicle_file import read_vehicle

        described = read_vehicle(Path(vehicle))
    file, *mixed = (find_scenario(source) for source in sources)
    given = [require] if isinstance(require, str | os.PathLike) else require or ()
    return Situation(
        file,
        entry,
        ego,
        texts,
        map,
        described,
        float(dt),
        float(aftermath),
        tuple(mixed),
        allow_external,
        tuple(read_requirements(each) for each in given),
    )


def _literal(value: Any) -> str:
    if isinstance(value, tuple | list):
        return f"[{'..'.join(map(_literal, value))}]"
    return str(value).lower() if isinstance(value, bool) else str(value)
