"""Finding a driver by its name, and giving it its parameters."""

import copy
import inspect
import os
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from roadtest.core.errors import InputError, Location, suggest
from roadtest.core.importing import import_named
from roadtest.core.units import Dimension, parse_quantity
from roadtest.simulation.drivers.built_in import BUILT_IN, DIMENSIONS, SCRIPTED
from roadtest.simulation.drivers.foreign.bridge import FORMS, Bridge, load_bridge
from roadtest.simulation.drivers.interface import Command, Observation

_OPTION, _PARAMETER_OPTION = Location("--driver"), Location("--driver-param")
_FORMS = f"A driver is {', '.join([*BUILT_IN, SCRIPTED])}, file.py:name, package.module:name, {FORMS}."


@dataclass(frozen=True, slots=True)
class LoadedDriver:
    name: str
    """What loads it again, from any folder; if it is not `findable`, only a description."""
    findable: bool
    target: Callable[..., Any] | None
    """None for `scripted`."""
    parameters: Mapping[str, Any]
    file: Path | None = None
    bridge: Bridge | None = None
    """For a driver that is not Python."""
    real_time: bool = False
    inner: bool = False
    """Whether it is one of ours that has no name for users."""

    @property
    def alone(self) -> bool:
        """Whether it must be shown one test at a time, and that once."""
        return self.real_time or bool(self.bridge and self.bridge.alone)

    @property
    def built_in(self) -> bool:
        return self.target is None or self.inner or self.target is BUILT_IN.get(self.name)

    @property
    def batched(self) -> bool:
        return bool(self.bridge) or getattr(unwrap(self.target), "roadtest_batched", False)

    @property
    def keeps_state(self) -> bool:
        return bool(self.bridge) or not inspect.isfunction(unwrap(self.target))

    def fresh(self) -> Callable[[Observation], Command]:
        """A driver that has not driven yet."""
        assert self.target is not None
        if self.bridge:
            return self.bridge.begin()
        if inspect.isclass(unwrap(self.target)):
            return self.target(**self.parameters)  # type: ignore[no-any-return]
        target = copy.deepcopy(self.target) if self.keeps_state else self.target
        return partial(target, **self.parameters) if self.parameters else target


def unwrap(target: Any) -> Any:
    return unwrap(target.func) if isinstance(target, partial) else target


def load_driver(driver: str | Callable[..., Any], parameters: Mapping[str, Any]) -> LoadedDriver:
    """Parameters that are text, such as `2s`, `0.5` or `true`, become numbers in SI units or Booleans."""
    dimensions = DIMENSIONS if isinstance(driver, str) and driver in BUILT_IN else {}
    values = {
        name: _parse(name, value, dimensions.get(name)) if isinstance(value, str) else value
        for name, value in parameters.items()
    }
    is_named = isinstance(driver, str | os.PathLike) and driver not in (*BUILT_IN, SCRIPTED)
    if is_named and (bridge := load_bridge(str(driver), values)):
        return LoadedDriver(bridge.name, True, bridge.begin, values, bridge.files[0], bridge)
    if driver == SCRIPTED:
        loaded = LoadedDriver(SCRIPTED, True, None, values)
    elif isinstance(driver, str):
        loaded = (
            LoadedDriver(driver, True, BUILT_IN[driver], values)
            if driver in BUILT_IN
            else _load_named(driver, values)
        )
    else:
        loaded = _describe(driver, values)
    _check_call(loaded)
    return loaded


def _parse(name: str, text: str, dimension: Dimension | None) -> Any:
    if text.lower() in ("true", "false"):
        return text.lower() == "true"
    if text.lstrip("+-").isdecimal():
        return int(text)
    number = parse_quantity(text, Location(f"--driver-param {name}"), dimension)
    return text if number is None else number


def _describe(target: Callable[..., Any], parameters: Mapping[str, Any]) -> LoadedDriver:
    inner = unwrap(target)
    module, name = (
        sys.modules.get(getattr(inner, "__module__", "")),
        getattr(inner, "__qualname__", type(inner).__qualname__),
    )
    source = getattr(module, "__file__", None)
    file = Path(source).resolve() if source and Path(source).is_file() else None
    if module is None or getattr(module, name, None) is not target:
        return LoadedDriver(name, False, target, parameters, file)
    # A script's file cannot be loaded again without running the script.
    by_file = file is not None and module.__name__ != "__main__" and not module.__package__
    return LoadedDriver(f"{file if by_file else module.__name__}:{name}", True, target, parameters, file)


def _load_named(reference: str, parameters: Mapping[str, Any]) -> LoadedDriver:
    if ":" not in reference:
        remedy = (
            f"Name what in it drives, as in {reference}:drive."
            if reference.endswith(".py")
            else f"There is no such file. {_FORMS}"
            if os.sep in reference
            else f"{suggest(reference, [*BUILT_IN, SCRIPTED])} {_FORMS}"
        )
        raise InputError(f"unknown driver '{reference}'", _OPTION, remedy)
    name, target, file = import_named(reference, "driver", _OPTION, _FORMS)
    return LoadedDriver(name, True, target, parameters, file)


def _check_call(driver: LoadedDriver) -> None:
    target, location = driver.target, Location(str(driver.file)) if driver.file else _OPTION
    if target is None:
        if driver.parameters:
            raise InputError(
                f"{SCRIPTED} has no parameters",
                _PARAMETER_OPTION,
                "Leave them out, or choose another --driver.",
            )
        return
    is_class = inspect.isclass(unwrap(target))
    if not callable(target) or (is_class and "__call__" not in dir(unwrap(target))):
        remedy = (
            "Write a function drive(obs), or a class with a method __call__(self, obs), "
            "that returns a Command."
        )
        raise InputError(f"the driver {driver.name} cannot be called", location, remedy)
    signature = inspect.signature(target)
    known = dict(list(signature.parameters.items())[not is_class :])
    takes_any = any(parameter.kind == parameter.VAR_KEYWORD for parameter in known.values())
    for name, value in driver.parameters.items():
        if name not in known and not takes_any:
            raise InputError(
                f"the driver has no parameter '{name}'",
                _PARAMETER_OPTION,
                suggest(name, known) or "It has none.",
            )
        if name in known and isinstance(known[name].default, int | float) and isinstance(value, str):
            raise InputError(
                f"the driver's parameter '{name}' is a number, not '{value}'",
                _PARAMETER_OPTION,
                f"Its default is {known[name].default}.",
            )
    try:
        signature.bind(*[None] * (not is_class), **driver.parameters)
    except TypeError as error:
        remedy = "A driver takes the observation; give its other arguments with --driver-param NAME=VALUE."
        raise InputError(f"the driver {driver.name} cannot be called: {error}", location, remedy) from error
