"""Reading a TOML file of settings, and finding where in it a key is written."""

import re
import tomllib
from pathlib import Path
from typing import Any

from roadtest.core.errors import InputError, Location

MOST_BYTES, MOST_LEVELS = 1_000_000, 64
_TOO_LARGE = "a whole number has more than 64 bits"
_LONG_KEY = re.compile(
    rf"""(?m)(?:^|[{{,])[ \t\[]*+(?:(?:[\w-]++|"[^"\n]*+"|'[^'\n]*+')[ \t]*+\.[ \t]*+){{{MOST_LEVELS}}}"""
)


def read_toml(path: Path, what: str, help: str) -> tuple[str, dict[str, Any]]:
    """Its text and its tables. `what` is what messages call the file, and `help` their remedy."""
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(MOST_BYTES + 1)
    except (OSError, ValueError) as error:
        remedy = "Give the path of a TOML file in UTF-8."
        raise InputError(f"cannot read {what}: {error}", Location(str(path)), remedy) from error
    if len(text) > MOST_BYTES:
        raise InputError(f"{what} may have 1 MB at most", Location(str(path)), help)
    return text, parse_toml(text, str(path), help)


def parse_toml(text: str, source: str, help: str) -> dict[str, Any]:
    too_deep = f"it is nested more than {MOST_LEVELS} levels deep"
    try:
        # tomllib takes time and memory by the square of a key's parts.
        if long := _LONG_KEY.search(text):
            raise InputError(too_deep, Location(source, text.count("\n", 0, long.end()) + 1), help)
        level: list[Any] = [tables := tomllib.loads(text)]
    except RecursionError:
        raise InputError(too_deep, Location(source), help) from None
    except ValueError as error:
        cause, *place = re.split(r" \(at line (\d+), column (\d+)\)", str(error))[:3]
        cause = cause if isinstance(error, tomllib.TOMLDecodeError) else _TOO_LARGE
        raise InputError(f"not valid TOML: {cause}", Location(source, *map(int, place)), help) from error
    for _ in range(MOST_LEVELS):
        if any(isinstance(own, int) and not -(2**63) <= own < 2**63 for own in level):
            line = text.count("\n", 0, found.start()) + 1 if (found := re.search(r"\d{19}", text)) else 0
            raise InputError(f"not valid TOML: {_TOO_LARGE}", Location(source, line), help)
        holders = (
            own.values() if isinstance(own, dict) else own for own in level if isinstance(own, dict | list)
        )
        level = [value for holder in holders for value in holder]
    if level:
        raise InputError(too_deep, Location(source), help)
    return tables


def locate_keys(path: Path, text: str, keys: list[str]) -> Location:
    """The line of the last of these keys that is written after the ones before it."""
    uncommented, position = re.sub(r"(?m)^[ \t]*#.*", "", text), None
    for key in keys:
        if found := re.compile(rf"(?<![\w-]){re.escape(key)}[\"']?\s*[=.\]]").search(
            uncommented, position or 0
        ):
            position = found.start()
    if position is None:
        return Location(str(path))
    return Location(
        str(path), uncommented.count("\n", 0, position) + 1, position - uncommented.rfind("\n", 0, position)
    )
