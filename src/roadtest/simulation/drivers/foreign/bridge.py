"""What the three kinds of foreign driver have in common."""

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from roadtest.core.errors import InputError, Location
from roadtest.simulation.drivers.interface import Command, Observation

EXEC = "exec:"
FORMS = "file.fmu, file.onnx, a program's path or 'exec:COMMAND ARGUMENT...'"
PARAMETER_OPTION = Location("--driver-param")


class DriverFault(Exception):
    """What a foreign driver did, to follow the word "driver", and then any lines of detail."""


@dataclass(frozen=True, slots=True)
class Bridge:
    name: str
    """What loads it again, from any folder."""
    begin: Callable[[], Callable[[Observation], Command]]
    """Gives a driver for one batch. It may start a process, and limits that wait itself."""
    files: tuple[Path, ...]
    """All that it is made of; first the one that stands for it."""
    words: tuple[str, ...] = ()
    """What else tells it from another, without any path."""
    alone: bool = False
    """Whether it can drive only one test at a time."""


def load_bridge(reference: str, parameters: Mapping[str, Any]) -> Bridge | None:
    """None if the reference is not of a foreign driver."""
    suffix = Path(reference).suffix.lower()
    if not reference.startswith(EXEC) and suffix in (".fmu", ".onnx"):
        if not os.path.isfile(reference):  # noqa: PTH113 (a name that is too long is no error here)
            raise InputError("there is no such driver file", Location(reference), "Check its path.")
        from roadtest.simulation.drivers.foreign import fmu, policy

        return (fmu.load_fmu if suffix == ".fmu" else policy.load_policy)(
            Path(reference).resolve(), parameters
        )
    if reference.startswith(EXEC) or (suffix != ".py" and os.path.isfile(reference)):  # noqa: PTH113
        from roadtest.simulation.drivers.foreign.program import load_program

        return load_program(reference, parameters)
    return None
