"""The JSON files in which results describe themselves."""

import json
from pathlib import Path
from typing import Any

from roadtest.core.errors import InputError, Location

RESULT_FORMAT = 1
"""Of what `perception evaluate` and `perception stress` write."""


def read_result(path: Path) -> dict[str, Any]:
    return read_description(path, "the result", RESULT_FORMAT)


def read_description(path: Path, what: str, newest: int) -> dict[str, Any]:
    """Raises InputError if a later Roadtest wrote it, and OSError or ValueError if it is damaged."""
    if path.exists() and not path.is_file():
        raise ValueError("it is not a file")
    try:
        description = json.loads(path.read_bytes())
    except RecursionError:
        raise ValueError("it is nested too deeply") from None
    if not isinstance(description, dict):
        raise ValueError("it is no JSON object")
    if type(version := description.get("format", 1)) is not int or version < 1:
        raise ValueError("its format is no version number")
    if version > newest:
        cause = f"{what} has format {version}, and this Roadtest reads up to {newest}"
        raise InputError(cause, Location(str(path)), "Upgrade Roadtest.")
    return description


def json_text(value: object, indent: int | None = None) -> str:
    """JSON has no infinity, which a robustness may be, and no NaN. Both become null."""
    return json.dumps(json.loads(json.dumps(value), parse_constant=lambda _: None), indent=indent)


def what_is_wrong(error: Exception) -> str:
    """In one line, with the key that Pydantic objects to."""
    if hasattr(error, "errors"):
        first = error.errors()[0]
        return f"{'.'.join(map(str, first['loc']))}: {first['msg']}".removeprefix(": ")
    return f"it has no {error}" if isinstance(error, KeyError) else str(error).partition("\n")[0]
