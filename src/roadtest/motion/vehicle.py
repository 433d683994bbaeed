"""The vehicle under test, as its owner describes it."""

from dataclasses import dataclass

WHEELBASE_PER_LENGTH = 0.6


@dataclass(frozen=True, slots=True)
class Vehicle:
    """In SI units. What is None follows from the scenario and the vehicle's category."""

    length: float | None = None
    width: float | None = None
    wheelbase: float | None = None
    max_speed: float | None = None
    max_acceleration: float | None = None
    max_braking: float | None = None
    max_steering: float = 0.6
    lag: float = 0.0
    """The time constant with which acceleration and steering follow their commands."""
