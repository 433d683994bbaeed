"""The right answers of a subtask, such as road masks or the classes of signs: a file for each frame."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from roadtest.core.errors import InputError, Location
from roadtest.core.extras import import_extra
from roadtest.formats.delimited import reading

_SUFFIXES = (".png", ".npy", ".txt", ".json")


@dataclass(frozen=True)
class TargetFolder:
    folder: Path

    def __post_init__(self) -> None:
        if not self.folder.is_dir():
            remedy = f"It holds a file for each frame, of the frame's name: {', '.join(_SUFFIXES)}."
            raise InputError("there is no such folder", Location(str(self.folder)), remedy)

    def __call__(self, frame: str) -> Any:
        """None for a frame without a file."""
        paths = (self.folder / f"{frame}{suffix}" for suffix in _SUFFIXES)
        if (path := next((own for own in paths if own.is_file()), None)) is None:
            return None
        try:
            with reading(path):
                return _read(path)
        except ValueError as error:
            raise InputError(
                f"cannot read this: {error}", Location(str(path)), "Check that it is whole."
            ) from error


def _read(path: Path) -> Any:
    if path.suffix == ".png":
        with import_extra("PIL.Image", "sensors", "reading masks", path).open(path) as picture:
            mask = np.array(picture)
        if mask.ndim == 3 and (mask[..., :3].max(2) != mask[..., :3].min(2)).any():
            raise InputError(
                "this mask is in colour", Location(str(path)), "Save one channel, with 0 for the background."
            )
        return mask[..., 0] if mask.ndim == 3 else mask
    if path.suffix == ".npy":
        return np.load(path)
    text = path.read_text(encoding="utf-8-sig")
    return json.loads(text) if path.suffix == ".json" else text.strip()
