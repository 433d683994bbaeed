"""One test as it went, apart from any scenario or campaign."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from roadtest.core.arrays import Floats

WHEEL_DIAMETER = 0.65  # m


@dataclass(frozen=True, slots=True)
class Mover:
    """An actor. `x` and `y` are its box centre, midway between its axles."""

    name: str
    category: str
    length: float
    width: float
    wheelbase: float
    """0 for what is no vehicle."""
    limits: Mapping[str, float]
    """`max_speed`, `max_acceleration`, `max_braking` and `max_steering`."""
    time: Floats
    x: Floats
    y: Floats
    heading: Floats
    speed: Floats


class Waypoint(NamedTuple):
    """In the exported map."""

    road: str
    lane: int
    s: float


class LightState(NamedTuple):
    time: float
    signal: str
    lamps: str
    """From the top down, as in `on;off;off`."""


@dataclass(frozen=True, slots=True)
class Weather:
    """SI units. Angles are counter-clockwise from +x."""

    clock: datetime
    sun_heading: float
    sun_elevation: float
    oktas: int
    rain: float
    snow: float
    visual_range: float
    wind_speed: float
    wind_heading: float
    """Where it blows to."""
    temperature: float
    pressure: float
    grip: float


@dataclass(frozen=True, slots=True)
class ConcreteTest:
    number: int
    description: str
    date: datetime
    movers: tuple[Mover, ...]
    ego: str | None
    duration: float
    map_file: str | None
    """Its name; it lies beside the test's file."""
    route: tuple[Waypoint, ...] = ()
    lights: tuple[LightState, ...] = ()
    weather: Weather | None = None
