"""Testing perception: the oracle, sensor faults, and percept sequences.

The public names are those in `__all__` of the modules below, each of which is imported when it is needed.
"""

from collections.abc import Iterator
from importlib import import_module
from importlib.util import find_spec
from types import ModuleType
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from roadtest.api.likeness import *  # noqa: F403
    from roadtest.api.oracles import *  # noqa: F403
    from roadtest.api.perception import *  # noqa: F403
    from roadtest.api.sensor_fitting import *  # noqa: F403
    from roadtest.api.sensor_recording import *  # noqa: F403
    from roadtest.api.stressing import *  # noqa: F403

_MODULES = {
    "oracle": "oracles",
    "evaluate": "perception",
    "stress": "stressing",
    "fidelity": "likeness",
    "fit": "sensor_fitting",
    "record": "sensor_recording",
}
"""Each by its command, for which it alone is imported. Any other name is looked for in all, in this order."""


def _modules(name: str = "") -> Iterator[ModuleType]:
    homes = [_MODULES[name]] if name in _MODULES else _MODULES.values()
    return (import_module(f"roadtest.api.{home}") for home in homes)


def __getattr__(name: str) -> Any:
    # `from roadtest.perception import percepts` asks here before it imports that module.
    if not name.startswith("_") and name.isidentifier() and not find_spec(f"{__name__}.{name}"):
        for module in _modules(name):
            if name in module.__all__:
                return getattr(module, name)
    raise AttributeError(f"module 'roadtest.perception' has no attribute '{name}'")


def __dir__() -> list[str]:
    return [name for module in _modules() for name in module.__all__]
