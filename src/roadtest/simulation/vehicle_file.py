"""Reading `--vehicle FILE.toml`."""

import math
import re
import tomllib
from pathlib import Path
from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from roadtest.core.errors import InputError, Location, suggest
from roadtest.core.quantities import in_si
from roadtest.core.units import ACCELERATION, ANGLE, LENGTH, SPEED, TIME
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
    try:
        text = path.read_text(encoding="utf-8-sig")
        return Vehicle(**_VehicleFile.model_validate(tomllib.loads(text)).model_dump())
    except (OSError, UnicodeError) as error:
        raise InputError(
            f"cannot read the vehicle file: {error}",
            Location(str(path)),
            "Give the path of a TOML file in UTF-8.",
        ) from error
    except tomllib.TOMLDecodeError as error:
        place = re.search(r" \(at line (\d+), column (\d+)\)", str(error))
        location = Location(str(path), *map(int, place.groups() if place else ()))
        raise InputError(
            f"not valid TOML: {str(error).split(' (at ')[0]}",
            location,
            'Write lines such as length = "4.8m".',
        ) from error
    except ValidationError as error:
        first = error.errors()[0]
        key = str(first["loc"][0])
        line = next(
            (
                number
                for number, line in enumerate(text.splitlines(), 1)
                if re.match(rf"[\s\[\"']*{re.escape(key)}\b", line)
            ),
            0,
        )
        location = Location(str(path), line, 1 if line else 0)
        if first["type"] == "extra_forbidden":
            raise InputError(
                f"unknown key '{key}'", location, suggest(key, _VehicleFile.model_fields)
            ) from error
        cause = f"{key}: {first['msg'].removeprefix('Value error, ')}"
        raise InputError(
            cause, location, 'Give a positive number in SI units, or text with a unit such as "4.8m".'
        ) from error
