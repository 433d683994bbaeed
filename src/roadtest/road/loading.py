"""Finds a map by its name or path. Importing this module loads neither NumPy nor lxml."""

import os
import re
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING

from roadtest.core.errors import InputError, Location, suggest

if TYPE_CHECKING:
    from roadtest.road.network import RoadMap

BUILT_IN: dict[str, str] = {
    "straight": "A straight one-way highway with three lanes (straight-1 to straight-6 for other counts)",
    "curved": "A 20 km highway with three lanes and bends of 400 to 1,500 m radius (curved-1 to curved-6)",
    "street": "A straight 3 km two-way street with parking strips, sidewalks and pedestrian crossings",
    "crossroads-yield": "A crossroads with yield signs on the minor road",
    "crossroads-yield-2": "The same, with two lanes each way",
    "crossroads": "A crossroads with traffic lights",
    "crossroads-2": "The same, with two lanes each way",
    "crossroads-stop": "A crossroads with stop signs on the minor road",
    "t-junction": "A T-junction with a stop sign on its stem",
    "t-junction-yield": "A T-junction with a yield sign on its stem",
    "on-ramp": "A two-lane highway with a ramp (a cubic spline) and a 200 m acceleration lane",
    "car-park": "A one-way aisle with six perpendicular bays on either side",
}
WITH_JUNCTIONS = tuple(name for name in BUILT_IN if name not in ("straight", "curved", "street"))
FIRST_CAR_PARK = "car-park-v1"
"""The one on which campaigns of format 1 ran: its ways are as narrow as a bay from their start."""
DEFAULT_LANES = 3
MAX_LANES = 6


def load_road(source: str | os.PathLike[str]) -> "RoadMap":
    """Load a map of OpenDRIVE, CommonRoad or Argoverse 2, or a built-in road such as `curved-2`."""
    name = os.fspath(source)
    if match := re.fullmatch(r"(straight|curved)(?:-([0-9]{1,9}))?", name):
        return _highway(name, match[1], int(match[2] or DEFAULT_LANES))
    if name in (*BUILT_IN, FIRST_CAR_PARK):
        return _place(name)
    if re.fullmatch(r"[\w -]*", name) and not (name and os.path.lexists(name)):
        raise InputError(
            f"There is no built-in road and no file named '{name}'.",
            Location(name or "--map"),
            f"{suggest(name, BUILT_IN)} A map of your own is the path of an .xodr file.",
        )
    if road := _from_file(Path(name)):
        return road
    raise InputError("This map has no lanes.", Location(name), "Give another.")


def _from_file(path: Path) -> "RoadMap | None":
    if path.suffix.lower() == ".json":
        from roadtest.road.lanelets.argoverse import read_vector_map

        return read_vector_map(path)
    from roadtest.road.opendrive.document import parse
    from roadtest.road.opendrive.reader import map_of

    if (root := parse(path)).tag == "commonRoad":
        from roadtest.road.lanelets.commonroad import read_lanelets

        return read_lanelets(root, path)
    return map_of(root, path)


@cache
def _highway(name: str, shape: str, lanes: int) -> "RoadMap":
    if not 1 <= lanes <= MAX_LANES:
        raise InputError(
            f"A built-in road cannot have {lanes} lanes.",
            Location(name),
            f"Choose from {shape}-1 to {shape}-{MAX_LANES}.",
        )
    from roadtest.road.built_in.highways import curved, straight

    return {"straight": straight, "curved": curved}[shape](name, lanes)


@cache
def _place(name: str) -> "RoadMap":
    from roadtest.road.built_in.car_park import car_park
    from roadtest.road.built_in.on_ramp import on_ramp
    from roadtest.road.built_in.streets import crossroads, street, t_junction

    builders: dict[str, Callable[[str], RoadMap]] = {
        "street": street,
        "on-ramp": on_ramp,
        FIRST_CAR_PARK: partial(car_park, narrowing=False),
        "t-junction": partial(t_junction, sign="stop"),
        "t-junction-yield": partial(t_junction, sign="yield"),
        "crossroads": partial(crossroads, minor="light"),
        "crossroads-yield": partial(crossroads, minor="yield"),
        "crossroads-2": partial(crossroads, minor="light", lanes=2),
        "crossroads-yield-2": partial(crossroads, minor="yield", lanes=2),
        "crossroads-stop": partial(crossroads, minor="stop"),
        "car-park": car_park,
    }
    return builders[name](name)
