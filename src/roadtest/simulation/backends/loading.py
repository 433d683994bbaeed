"""Finding a simulator by its name: one that ships, an entry point, or `file.py:Class`."""

import hashlib
import importlib
import inspect
import json
import sys
from contextlib import redirect_stdout
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from roadtest.core.errors import InputError, Location, suggest
from roadtest.core.extras import how_to_install
from roadtest.core.importing import import_named
from roadtest.simulation.backends.choice import BUILT_IN, SimulatorChoice
from roadtest.simulation.backends.interface import Settings, Simulator
from roadtest.simulation.drivers.identity import driver_digest
from roadtest.simulation.drivers.loading import LoadedDriver

GROUP = "roadtest.simulators"
SHIPPED = {"sumo": "Sumo", "metadrive": "MetaDrive", "carla": "Carla"}
"""Each name is also that of its extra and of its package here, which has the class in `simulator`."""
_OPTION, _PARAMETER = Location("--simulator"), Location("--simulator-param")


@dataclass(frozen=True, slots=True)
class LoadedSimulator:
    name: str
    """What loads it again."""
    simulator: Simulator

    @property
    def settings(self) -> dict[str, Any]:
        return dict(self.simulator.settings.model_dump(mode="json"))

    def digest(self) -> str:
        """Of its code, its packages' versions, and the settings that bear on results."""
        kind = type(self.simulator)
        settings = {name: own for name, own in self.settings.items() if name not in kind.Settings.incidental}
        parts = [json.dumps(settings, sort_keys=True), *map(metadata.version, kind.packages)]
        if self.name not in SHIPPED:
            parts.append(driver_digest(LoadedDriver(self.name, True, kind, {}, Path(inspect.getfile(kind)))))
        return hashlib.sha256("\n".join([kind.__name__, *parts]).encode()).hexdigest()


def simulator_names() -> list[str]:
    return list(dict.fromkeys([BUILT_IN, *SHIPPED, *sorted(metadata.entry_points(group=GROUP).names)]))


def load_simulator(choice: SimulatorChoice) -> LoadedSimulator:
    """It is not started."""
    name, kind = _find(choice.name)
    if not (isinstance(kind, type) and issubclass(kind, Simulator)) or inspect.isabstract(kind):
        remedy = "It must be a subclass of roadtest.simulators.Simulator, with `reset` and `step`."
        raise InputError(f"'{choice.name}' is no simulator", _OPTION, remedy)
    return LoadedSimulator(name, kind(_settings(kind.Settings, name, dict(choice.parameters))))


def _find(name: str) -> tuple[str, Any]:
    if name.lower() in SHIPPED:
        return name.lower(), _shipped(name.lower())
    if ":" in name:
        found = import_named(
            name, "simulator", _OPTION, "Give a name, file.py:Class or package.module:Class."
        )
        return found.reference, found.target
    for point in metadata.entry_points(group=GROUP, name=name):
        remedy = "Repair or reinstall the package that provides it."
        return name, import_named(f"{point.module}:{point.attr}", "simulator", _OPTION, remedy).target
    raise InputError(f"there is no simulator '{name}'", _OPTION, suggest(name, simulator_names()))


def _shipped(name: str) -> Any:
    try:
        with redirect_stdout(sys.stderr):
            return getattr(importlib.import_module(f"{__package__}.{name}.simulator"), SHIPPED[name])
    except ImportError as error:
        remedy = how_to_install(name)
        if not isinstance(error, ModuleNotFoundError):
            remedy = (
                "It needs the system's OpenGL and X libraries: on Debian, apt-get install libgl1 libxrender1."
            )
        elif name == "metadrive" and sys.version_info >= (3, 12):
            remedy += "\nMetaDrive needs Python 3.11."
        raise InputError(f"{SHIPPED[name]} cannot be loaded: {error}", _OPTION, remedy) from error


def _settings(model: type[Settings], name: str, given: dict[str, Any]) -> Settings:
    for key in sorted(given.keys() - model.model_fields.keys()):
        raise InputError(f"{name} has no setting '{key}'", _PARAMETER, suggest(key, model.model_fields))
    try:
        return model.model_validate(given)
    except ValidationError as error:
        problem = error.errors()[0]
        key = str(problem["loc"][0]) if problem["loc"] else ""
        cause = f"{name} needs the setting '{key}'" if problem["type"] == "missing" else ""
        cause = cause or f"{key or name} cannot be '{problem['input']}': {problem['msg'].lower()}"
        remedy = (model.model_fields[key].description or "") if key else ""
        raise InputError(cause, _PARAMETER, remedy) from error
