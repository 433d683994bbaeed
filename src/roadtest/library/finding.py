"""Finding what ships by its name."""

import os
from collections.abc import Mapping
from pathlib import Path

from roadtest.core.errors import InputError, Location, suggest


def shipped(folder: str, ending: str) -> dict[str, Path]:
    return dict(sorted((path.stem, path) for path in Path(__file__).with_name(folder).glob(f"*{ending}")))


def find(source: str | os.PathLike[str], known: Mapping[str, Path], noun: str, option: str) -> Path:
    """What looks like a path is taken for one, so that its reader says what is wrong with it."""
    path = Path(source)
    if path.is_file() or path.suffix or len(path.parts) > 1:
        return path
    if str(source) not in known:
        cause = f"'{source}' is neither a file nor a {noun} of the library"
        raise InputError(cause, Location(option), suggest(str(source), known))
    return known[str(source)]
