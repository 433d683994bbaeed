"""`init`: a starter project."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from roadtest import library
from roadtest.core.display import Shown
from roadtest.core.errors import InputError, Location
from roadtest.core.files import write_whole


@dataclass(frozen=True, slots=True)
class InitResult(Shown):
    folder: Path
    files: tuple[Path, ...]

    def to_json(self) -> dict[str, Any]:
        return {"folder": str(self.folder), "files": list(map(str, self.files))}


def init(folder: str | os.PathLike[str]) -> InitResult:
    """Write a scenario, a driver, a vehicle and a plan to begin with. No file is overwritten."""
    files = {Path(folder, source.name): source for source in library.starter_files()}
    for target in files:
        if os.path.lexists(target):
            raise InputError(
                "this file exists already", Location(str(target)), "Give another folder; nothing was written."
            )
    for target, source in files.items():
        write_whole(target, source.read_bytes())
    return InitResult(Path(folder), tuple(files))
