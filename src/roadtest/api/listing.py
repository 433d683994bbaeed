"""`list`: what comes with Roadtest."""

import tomllib
from dataclasses import asdict, dataclass
from typing import Any

from roadtest import library
from roadtest.core.display import Glance, Shown
from roadtest.library.sensors import named_sensors
from roadtest.road.loading import BUILT_IN
from roadtest.simulation.drivers.built_in import descriptions


@dataclass(frozen=True, slots=True)
class Listing(Shown):
    """Names, each with a line of description."""

    scenarios: dict[str, str]
    drivers: dict[str, str]
    maps: dict[str, str]
    sensors: dict[str, str]
    folder: str
    """Where the scenarios' files are."""

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    def glance(self) -> Glance:
        parts = {name: own for name, own in self.to_json().items() if name != "folder"}
        return Glance({name: ", ".join(own) for name, own in parts.items()})


def list() -> Listing:
    """The library's scenarios, the built-in drivers and roads, and the named sensors."""
    files = library.scenarios()
    folder = str(next(iter(files.values())).parent)
    return Listing(
        {name: library.description(path) for name, path in files.items()},
        descriptions(),
        dict(BUILT_IN),
        {
            name: tomllib.loads(path.read_text("utf-8"))["description"]
            for name, path in named_sensors().items()
        },
        folder,
    )
