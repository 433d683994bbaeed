"""Finds a map by its name or path. Importing this module loads neither NumPy nor lxml."""

import os
import re
from pathlib import Path
from typing import TYPE_CHECKING

from roadtest.core.errors import InputError, Location, suggest

if TYPE_CHECKING:
    from roadtest.road.network import RoadMap

BUILT_IN: dict[str, str] = {
    "straight": "A straight one-way highway with three lanes (straight-1 to straight-6 for other counts)",
    "curved": "A 20 km highway with three lanes and bends of 400 to 1,500 m radius (curved-1 to curved-6)",
}
DEFAULT_LANES = 3
MAX_LANES = 6


def load_road(source: str | os.PathLike[str]) -> "RoadMap":
    """Load an OpenDRIVE file, or a built-in road such as `straight` or `curved-2`."""
    name = os.fspath(source)
    if match := re.fullmatch(rf"({'|'.join(BUILT_IN)})(?:-([0-9]{{1,9}}))?", name):
        return _built_in(name, match[1], int(match[2] or DEFAULT_LANES))
    if re.fullmatch(r"[\w -]*", name) and not (name and os.path.lexists(name)):
        raise InputError(
            f"There is no built-in road and no file named '{name}'.",
            remedy=f"{suggest(name, BUILT_IN)} A map of your own is the path of an .xodr file.",
        )
    from roadtest.road.opendrive.reader import read_map

    return read_map(Path(name))


def _built_in(name: str, shape: str, lanes: int) -> "RoadMap":
    if not 1 <= lanes <= MAX_LANES:
        raise InputError(
            f"A built-in road cannot have {lanes} lanes.",
            Location(name),
            f"Choose from {shape}-1 to {shape}-{MAX_LANES}.",
        )
    from roadtest.road.highways import curved, straight

    return {"straight": straight, "curved": curved}[shape](name, lanes)
