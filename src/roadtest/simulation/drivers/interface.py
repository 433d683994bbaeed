"""What a driver is given and what it gives back.

For a plain driver every value is a float. Under `@batched` it is an array over tests.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeVar

from roadtest.core.arrays import Real

if TYPE_CHECKING:
    from roadtest.simulation.drivers.surroundings import Lane, Objects, Route, Stream, Surroundings

Driver = TypeVar("Driver", bound=Callable[..., Any])


def batched(driver: Driver) -> Driver:
    """Mark a function or class as one that drives many tests at once, on arrays."""
    driver.roadtest_batched = True  # type: ignore[attr-defined]
    return driver


@dataclass(slots=True)
class Command:
    """With neither `steering` nor `lane_change`, the ego follows its route."""

    acceleration: Real
    """In m/s². The vehicle's limits clip it."""
    steering: Real | None = None
    """The angle of the front wheels in radians, positive to the left."""
    lane_change: Real | None = None
    """1 begins a change to the left, -1 to the right, and 0 holds the lane. A change under way goes on."""
    signals: Mapping[str, Real] | None = None
    """Numbers to keep in the trace and to plot in replays."""


@dataclass(slots=True)
class Lead:
    """The nearest vehicle ahead that reaches into a lane-wide strip around the ego."""

    present: Real
    gap: Real
    """Bumper to bumper along the road; the sensor's range if there is no lead."""
    speed: Real
    """The ego's own if there is no lead."""


@dataclass(slots=True, repr=False)
class Observation:
    """SI units throughout. The properties are worked out only if a driver asks for them."""

    time: Real
    dt: float
    speed: Real
    set_speed: Real
    lead: Lead
    _surroundings: "Surroundings"
    _tests: Any
    _stream: "Stream | None" = None

    @property
    def acceleration(self) -> Real:
        """Over the last step."""
        return self._surroundings.select(self._surroundings.acceleration, self._tests)

    @property
    def objects(self) -> "Objects":
        return self._surroundings.select(self._surroundings.objects, self._tests)  # type: ignore[no-any-return]

    @property
    def lane(self) -> "Lane":
        return self._surroundings.select(self._surroundings.lane, self._tests)  # type: ignore[no-any-return]

    @property
    def route(self) -> "Route":
        return self._surroundings.select(self._surroundings.route, self._tests)  # type: ignore[no-any-return]

    @property
    def random(self) -> "Stream":
        """The test's own random numbers: the same in every run, whatever the batch."""
        self._stream = self._stream or self._surroundings.stream(self._tests)
        return self._stream

    def __repr__(self) -> str:
        return (
            f"Observation(time={self.time}, speed={self.speed}, set_speed={self.set_speed}, lead={self.lead})"
        )
