"""The scenarios that come with Roadtest."""

import os
from pathlib import Path

from roadtest.library.finding import find, shipped


def scenarios() -> dict[str, Path]:
    return shipped("scenarios", ".osc")


def starter_files() -> list[Path]:
    return sorted(filter(Path.is_file, Path(__file__).with_name("starter").iterdir()))


def description(path: Path) -> str:
    """The comment on a scenario's first line."""
    return path.read_text(encoding="utf-8").partition("\n")[0].removeprefix("# ")


def find_scenario(source: str | os.PathLike[str]) -> Path:
    """A file, or the library's scenario of that name."""
    return find(source, scenarios(), "scenario", "SCENARIO")
