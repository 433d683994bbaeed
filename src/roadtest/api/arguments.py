"""Checking single arguments. Unlike `options`, this does not load the simulator."""

import os
from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias, TypeVar, cast

from roadtest.core.errors import InputError, Location

PathLike: TypeAlias = str | os.PathLike[str]
Assignments: TypeAlias = Mapping[str, Any] | Iterable[str] | str | None
"""Values by name, or texts of the form NAME=VALUE."""
_One = TypeVar("_One", bound=PathLike)


def several(given: _One | Iterable[_One] | None) -> list[_One]:
    """The values of a repeatable option, which in Python may also be given one or none."""
    return [cast(_One, given)] if isinstance(given, str | os.PathLike) else list(given or ())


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
    for text in several(given):
        name, equals, value = (part.strip() for part in text.partition("="))
        if not (name and equals) or name in values:
            raise InputError(
                f"'{name}' is given twice" if name in values else f"'{text}' is not NAME=VALUE",
                Location(f"--{option}"),
                f"Write --{option} NAME=VALUE, once for each name.",
            )
        values[name] = value
    return values
