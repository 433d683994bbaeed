"""A rig that the user declares in TOML."""

from pathlib import Path
from typing import Annotated

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, FiniteFloat

from roadtest.core.quantities import in_si
from roadtest.core.settings_files import locate_keys, read_toml
from roadtest.core.units import ANGLE, LENGTH
from roadtest.core.validation import validated
from roadtest.formats.sequences.streams import tilted
from roadtest.perception.percepts import LOOKING_AHEAD, Kind, Sensor, mounted

RIG = "rig.toml"
_HELP = "docs/perception-sequences.md shows a rig."
_Length = Annotated[FiniteFloat, in_si(LENGTH)]
_Angle = Annotated[FiniteFloat, in_si(ANGLE)]


class DeclaredSensor(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    kind: Kind
    source: str
    """A folder of files, a table of objects, or a topic."""
    position: tuple[_Length, _Length, _Length] | None = None
    rotation: tuple[_Angle, _Angle, _Angle] = (0, 0, 0)
    """Roll, pitch and yaw; none for a sensor that looks ahead."""
    intrinsics: tuple[FiniteFloat, FiniteFloat, FiniteFloat, FiniteFloat] | None = None
    """fx, fy, cx and cy in pixels."""

    def sensor(self, name: str) -> Sensor:
        rotation = tilted(*self.rotation) @ (LOOKING_AHEAD if self.kind == "camera" else np.eye(3))
        fx, fy, cx, cy = self.intrinsics or (0, 0, 0, 0)
        lens = np.array([[fx, 0, cx], [0, fy, cy], [0, 0, 1]]) if self.intrinsics else None
        position = self.position or (0, 0, 1.6 * (self.kind == "camera"))
        return Sensor(name, self.kind, mounted(position, rotation), lens)


class Rig(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    sensors: Annotated[dict[str, DeclaredSensor], Field(min_length=1)]
    """The first gives the frames."""
    labels: str | None = None
    poses: str | None = None
    rate: Annotated[float, Field(gt=0, le=1000)] | None = None
    """Frames a second, where files and rows are numbered and not time-stamped."""


def read_rig(path: Path) -> Rig:
    text, declared = read_toml(path, "the rig", _HELP)
    return validated(Rig, declared, lambda keys: locate_keys(path, text, keys), _HELP)
