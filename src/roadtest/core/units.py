"""Physical dimensions and units. Inside Roadtest every number is in SI units."""

import math
import re
from dataclasses import dataclass
from typing import NamedTuple

from roadtest.core.errors import InputError, Location, suggest


class Dimension(NamedTuple):
    """Exponents of the base units."""

    kg: int = 0
    m: int = 0
    s: int = 0
    A: int = 0
    K: int = 0
    mol: int = 0
    cd: int = 0
    rad: int = 0

    def times(self, other: "Dimension", power: int = 1) -> "Dimension":
        return Dimension(*(own + power * theirs for own, theirs in zip(self, other, strict=True)))

    @property
    def symbol(self) -> str:
        """The SI unit, such as `m/s^2`; empty for a plain number."""

        def product(sign: int) -> str:
            powers = [(base, sign * power) for base, power in self._asdict().items() if sign * power > 0]
            return "*".join(base if power == 1 else f"{base}^{power}" for base, power in powers)

        above, below = product(1), product(-1)
        return f"{above or 1}/{below}" if below else above


NUMBER = Dimension()
LENGTH = Dimension(m=1)
TIME = Dimension(s=1)
SPEED = Dimension(m=1, s=-1)
ACCELERATION = Dimension(m=1, s=-2)
ANGLE = Dimension(rad=1)


@dataclass(frozen=True, slots=True)
class Unit:
    name: str
    dimension: Dimension
    factor: float = 1.0
    offset: float = 0.0

    def to_si(self, value: float) -> float:
        return value * self.factor + self.offset

    def from_si(self, value: float) -> float:
        return (value - self.offset) / self.factor


_KPH, _MPH, _DEGREE = 1 / 3.6, 0.44704, math.pi / 180

# Factors are exact where the standard rounds them: 36kph is 10 m/s.
_TYPES: dict[str, tuple[Dimension, dict[str, float]]] = {
    "length": (
        LENGTH,
        {
            "nm nanometer": 1e-9,
            "mm millimeter": 1e-3,
            "cm centimeter": 1e-2,
            "m meter": 1,
            "km kilometer": 1e3,
            "inch": 0.0254,
            "feet": 0.3048,
            "mi mile": 1609.344,
        },
    ),
    "time": (TIME, {"ms millisecond": 1e-3, "s sec second": 1, "min minute": 60, "h hour": 3600}),
    "speed": (
        SPEED,
        {
            "mps meter_per_second": 1,
            "kph kmph kilometer_per_hour": _KPH,
            "mph miph mile_per_hour": _MPH,
            "mmph millimeter_per_hour": 1e-3 / 3600,
        },
    ),
    "acceleration": (
        ACCELERATION,
        {
            "mpsps mpss meter_per_sec_sqr": 1,
            "kmphps kphps kilometer_per_hour_per_sec": _KPH,
            "miphps mile_per_hour_per_sec": _MPH,
        },
    ),
    "jerk": (
        Dimension(m=1, s=-3),
        {"mpspsps meter_per_sec_cubed": 1, "mipspsps mile_per_sec_cubed": 1609.344},
    ),
    "angle": (ANGLE, {"deg degree": _DEGREE, "rad radian": 1}),
    "angular_rate": (
        Dimension(rad=1, s=-1),
        {"degps degree_per_second": _DEGREE, "radps radian_per_second": 1},
    ),
    "angular_acceleration": (
        Dimension(rad=1, s=-2),
        {"degpsps degree_per_second_sqr": _DEGREE, "radpsps radian_per_second_sqr": 1},
    ),
    "mass": (Dimension(kg=1), {"gram": 1e-3, "kg kilogram": 1, "ton": 1e3, "lb pound": 0.45359237}),
    "temperature": (Dimension(K=1), {"K kelvin": 1, "C celsius": 1, "F fahrenheit": 5 / 9}),
    "pressure": (Dimension(kg=1, m=-1, s=-2), {"Pa pascal": 1, "hPa": 100, "atm": 101325}),
    "illuminance": (Dimension(cd=1, rad=2, m=-2), {"lx lux": 1}),
}
_OFFSETS = {"C celsius": 273.15, "F fahrenheit": 459.67 * 5 / 9}

PHYSICAL_TYPES = {name: dimension for name, (dimension, _) in _TYPES.items()}
UNITS = {
    name: Unit(name, dimension, factor, _OFFSETS.get(names, 0.0))
    for dimension, factors in _TYPES.values()
    for names, factor in factors.items()
    for name in names.split()
}

_QUANTITY = re.compile(r"\s*([-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)\s*([A-Za-z_]*)\s*")


def describe(dimension: Dimension) -> str:
    """The name of a dimension, for messages."""
    names = [name for name, known in PHYSICAL_TYPES.items() if known == dimension]
    return names[0] if names else dimension.symbol or "plain number"


def parse_quantity(text: str, location: Location, expected: Dimension | None = None) -> float | None:
    """The SI value of text such as `30kph`, or None if it is no number. A bare number is in SI units."""
    if not (match := _QUANTITY.fullmatch(text)):
        return None
    number, name = match.groups()
    if not name:
        return float(number)
    fitting = [unit.name for unit in UNITS.values() if expected in (None, unit.dimension)]
    if name not in UNITS:
        raise InputError(f"unknown unit '{name}' in '{text}'", location, suggest(name, fitting))
    if expected is not None and name not in fitting:
        cause = f"'{text}' measures {describe(UNITS[name].dimension)}, not {describe(expected)}"
        raise InputError(cause, location, suggest("", fitting))
    return UNITS[name].to_si(float(number))
