"""Reading `--vehicle FILE.toml`."""

import math
from pathlib import Path
from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field

from roadtest.core.quantities import in_si
from roadtest.core.settings_files import locate_keys, read_toml
from roadtest.core.units import ACCELERATION, ANGLE, LENGTH, SPEED, TIME
from roadtest.core.validation import validated
from roadtest.motion.vehicle import Vehicle


class _VehicleFile(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, allow_inf_nan=False)

    length: Annotated[float, in_si(LENGTH), Field(ge=0.3, le=30)] | None = None
    width: Annotated[float, in_si(LENGTH), Field(ge=0.2, le=5)] | None = None
    wheelbase: Annotated[float, in_si(LENGTH), Field(ge=0.2, le=30)] | None = None
    max_speed: Annotated[float, in_si(SPEED), Field(gt=0, le=1000)] | None = None
    max_acceleration: Annotated[float, in_si(ACCELERATION), Field(gt=0, le=100)] | None = None
    max_braking: Annotated[float, in_si(ACCELERATION), Field(gt=0, le=100)] | None = None
    max_steering: Annotated[float, in_si(ANGLE), Field(gt=0, lt=math.pi / 2)] = Vehicle().max_steering
    lag: Annotated[float, in_si(TIME), Field(ge=0, le=10)] = Vehicle().lag


def read_vehicle(path: Path) -> Vehicle:
    text, declared = read_toml(path, "the vehicle file", 'Write lines such as length = "4.8m".')
    remedy = 'Give a positive number in SI units, or text with a unit such as "4.8m".'
    stated = validated(_VehicleFile, declared, lambda keys: locate_keys(path, text, keys), remedy)
    return Vehicle(**stated.model_dump())
