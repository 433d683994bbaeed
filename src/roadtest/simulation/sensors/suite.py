"""The sensors of `--sensor` and their faults, as the file describes them."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from roadtest.core.arrays import Columns, Floats
from roadtest.logic.evaluation import Interval
from roadtest.perception.faults.catalogue import FAULTS
from roadtest.perception.percepts import Kind
from roadtest.scenario.equipment import Knob

LOST = "sensor.lost"
"""The signal that some sensor is lost."""
LOG = "sensor.log."
"""The start of the signals' names that a replay notes."""


@dataclass(frozen=True, slots=True)
class SensorModel:
    name: str
    kind: Kind
    knobs: Mapping[str, Knob]
    """By their keys in the file."""
    scan: Mapping[str, float]
    perceiver: str | None = None
    """With one, rays are cast and it finds the objects."""

    @property
    def lost_signal(self) -> str:
        return f"sensor.{self.name}.lost"

    def can_suffer(self, fault: str) -> bool:
        return self.kind in FAULTS[fault].sensors and (bool(self.perceiver) or any(FAULTS[fault].effect))


@dataclass(frozen=True, slots=True)
class FaultPlan:
    name: str
    kind: str
    """A name in the catalogue of faults."""
    knobs: Mapping[str, Knob]
    targets: tuple[tuple[int, ...], ...]
    """For each member of the knob `sensor`, the sensors that it strikes."""
    listed: bool
    """One that the file does not list strikes only if the scenario or `--set` names one of its knobs."""


@dataclass(frozen=True, slots=True)
class Suite:
    file: Path
    text: str
    folder: Path
    """Where a perceiver's path starts."""
    sensors: tuple[SensorModel, ...]
    faults: tuple[FaultPlan, ...]

    @property
    def knobs(self) -> list[Knob]:
        parts: list[SensorModel | FaultPlan] = [*self.sensors, *self.faults]
        return [knob for part in parts for knob in part.knobs.values()]

    @property
    def runs_code(self) -> bool:
        return any(sensor.perceiver for sensor in self.sensors)

    @property
    def signals(self) -> tuple[str, ...]:
        return LOST, *(sensor.lost_signal for sensor in self.sensors)

    def starts(self, rows: Columns, count: int) -> dict[str, Floats]:
        """Of each fault in each test; NaN where it is switched off."""
        settings = {fault.name: values_of(fault.knobs, rows, count) for fault in self.faults}
        return {
            name: np.where((own["severity"] > 0) & (own["duration"] > 0), own["start"], np.nan)
            for name, own in settings.items()
        }

    def owns_signal(self, name: str) -> bool:
        return name in self.signals or name.startswith(LOG)

    def in_force(self, parameters: Collection[str]) -> "Suite":
        """Without the faults that nothing asks for."""
        asked = (
            fault
            for fault in self.faults
            if fault.listed or any(knob.name in parameters for knob in fault.knobs.values())
        )
        return replace(self, faults=tuple(asked))


def values_of(knobs: Mapping[str, Knob], rows: Columns, count: int) -> dict[str, Floats]:
    """For each of the first tests: from its row, or else from the file."""
    return {
        key: rows[knob.name][:count] if knob.name in rows else np.full(count, float(knob.given[0]))
        for key, knob in knobs.items()
    }


def ranges_of(knobs: Mapping[str, Knob], stated: Mapping[str, Interval]) -> dict[str, Interval]:
    return {key: stated.get(knob.name, knob.given) for key, knob in knobs.items()}
