"""Which simulator the user has asked for."""

from dataclasses import dataclass
from typing import Any

BUILT_IN = "built-in"
IN_PROCESS = ("sumo", "metadrive")
"""The simulators that a file may name: they run no code of the user's, and reach no server."""


@dataclass(frozen=True, slots=True)
class SimulatorChoice:
    """An outside simulator by its name, and its `--simulator-param`. Nothing is loaded yet."""

    name: str
    parameters: tuple[tuple[str, Any], ...] = ()
