"""The plans that `assess` knows by name."""

import os
from pathlib import Path

from roadtest.core.errors import InputError, Location, suggest


def named_plans() -> dict[str, Path]:
    return {path.stem: path for path in sorted(Path(__file__).parent.glob("*.toml"))}


def find_plan(source: str | os.PathLike[str]) -> Path:
    path, known = Path(source), named_plans()
    if path.is_file() or path.suffix:
        return path
    if str(source) not in known:
        cause = f"'{source}' is neither a file nor a plan of the library"
        raise InputError(cause, Location("PLAN"), suggest(str(source), known))
    return known[str(source)]
