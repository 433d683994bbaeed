"""`list`: what comes with Roadtest."""

import tomllib
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from roadtest import library
from roadtest.core.display import Glance, Shown
from roadtest.library.plans import named_plans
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
    plans: dict[str, str]
    folder: str
    """Where the scenarios' files are."""
    plans_folder: str

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    def glance(self) -> Glance:
        parts = {name: own for name, own in self.to_json().items() if isinstance(own, dict)}
        return Glance({name: ", ".join(own) for name, own in parts.items()})


def list() -> Listing:
    """The library's scenarios and plans, the built-in drivers and roads, and the named sensors."""
    scenarios, plans = library.scenarios(), named_plans()
    return Listing(
        scenarios={name: library.description(path) for name, path in scenarios.items()},
        drivers=descriptions(),
        maps=dict(BUILT_IN),
        sensors=_stated("description", named_sensors()),
        plans=_stated("title", plans),
        folder=_folder(scenarios),
        plans_folder=_folder(plans),
    )


def _stated(key: str, files: dict[str, Path]) -> dict[str, str]:
    return {name: tomllib.loads(path.read_text("utf-8"))[key] for name, path in files.items()}


def _folder(files: dict[str, Path]) -> str:
    return str(next(iter(files.values())).parent)
