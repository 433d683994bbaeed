"""The packages that only some of Roadtest needs."""

from importlib import import_module
from typing import Any

from roadtest.core.errors import InputError, Location


def how_to_install(extra: str) -> str:
    return f"In Roadtest's folder, run: pip install '.[{extra}]'"


def import_extra(module: str, extra: str, purpose: str, source: object) -> Any:
    """`extra` is what installs the module. A message says that `purpose` needs it, and names `source`."""
    try:
        return import_module(module)
    except ImportError as error:
        raise InputError(
            f"{purpose} needs the package {error.name}", Location(str(source)), how_to_install(extra)
        ) from error
