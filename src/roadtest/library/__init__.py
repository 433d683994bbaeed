"""The scenarios that come with Roadtest."""

import os
from pathlib import Path

from roadtest.core.errors import InputError, Location, suggest


def scenarios() -> dict[str, Path]:
    return {path.stem: path for path in sorted(Path(__file__).with_name("scenarios").glob("*.osc"))}


def starter_files() -> list[Path]:
    return sorted(filter(Path.is_file, Path(__file__).with_name("starter").iterdir()))


def description(path: Path) -> str:
    """The comment on a scenario's first line."""
    return path.read_text(encoding="utf-8").partition("\n")[0].removeprefix("# ")


def find_scenario(source: str | os.PathLike[str]) -> Path:
    """A file, or the library's scenario of that name."""
    path, known = Path(source), scenarios()
    if path.is_file() or path.suffix or len(path.parts) > 1:
        return path
    if str(source) not in known:
        raise InputError(
            f"'{source}' is neither a file nor a scenario of the library",
            Location("SCENARIO"),
            suggest(str(source), known),
        )
    return known[str(source)]
