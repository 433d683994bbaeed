"""What a driver is given and what it gives back.

For a plain driver every value is a float. Under `@batched` it is an array over tests.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Generic, NamedTuple, TypeVar

import numpy as np

from roadtest.core.arrays import Real

if TYPE_CHECKING:
    from roadtest.simulation.drivers.surroundings import Stream, Surroundings

Part = TypeVar("Part")
Driver = TypeVar("Driver", bound=Callable[..., Any])


PIECE, PIECES = 10.0, 10
"""`route.curvature` covers so many pieces of so many metres."""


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


class Objects(NamedTuple):
    """The other actors along the last axis, in the scenario's order.

    With `--sensor` there are also slots for ghosts, and the order differs from test to test.
    """

    present: Real
    """False for one that is out of range, which then seems far ahead, at the ego's speed."""
    x: Real
    """The box centre, ahead of the ego's; `y` is to its left."""
    y: Real
    heading: Real
    """Relative to the ego's."""
    speed: Real
    acceleration: Real
    length: Real
    width: Real
    s: Real
    """The box centre along the ego's route, less the ego's; `t` is across the route, positive to the left."""
    t: Real
    along: Real
    """The part of its velocity that is along the route; `across` is that to the left."""
    across: Real
    lane: Real
    """Lanes to the left of the ego's; negative to the right."""


class Lane(NamedTuple):
    number: Real
    """1 is the rightmost."""
    lanes: Real
    """How many there are in the ego's direction."""
    target: Real
    """The lane that the ego is steered to."""
    offset: Real
    """From the lane's centre, positive to the left."""
    heading: Real
    """The ego's, relative to the road's."""
    width: Real
    curvature: Real
    """Positive in a left bend."""


class Route(NamedTuple):
    lane: Real
    """The lane that the scenario wants the ego in at the end of the present phase."""
    curvature: Real
    """Along the last axis: the sharpest from here to 10 m ahead, from 10 m to 20 m, and so on to 100 m."""
    speed_limit: Real
    """Infinite where there is none."""
    end: Real
    """From the front bumper to where the route ends, as it does in a parking bay; else infinite."""


class Signals(NamedTuple):
    """The junction on the ego's route. With none, the distances are infinite."""

    control: Real
    """A `roadtest.Control`."""
    give_way: Real
    """Whether the route meets another that has the right of way."""
    distance: Real
    """From the front bumper to the line at which to wait, negative beyond it; `exit` is to the far side."""
    exit: Real
    x: Real
    """The middle of the way through, or where it merges, ahead of the ego's centre; `y` is to its left."""
    y: Real


class _Sensed(Generic[Part]):
    """A part of the observation that is worked out only if a driver asks for it."""

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, obs: "Observation", owner: type) -> Part:
        if obs is None:
            return self
        surroundings = obs._surroundings
        return surroundings.select(getattr(surroundings, self._name), obs._tests)  # type: ignore[no-any-return]


@dataclass(slots=True, repr=False)
class Observation:
    """SI units throughout."""

    time: Real
    dt: float
    speed: Real
    set_speed: Real
    lead: Lead
    _surroundings: "Surroundings"
    _tests: Any
    _stream: "Stream | None" = None

    ended = _Sensed[Real]()
    """Whether the test is over, so that its command is ignored."""
    acceleration = _Sensed[Real]()
    """Over the last step."""
    length = _Sensed[Real]()
    width = _Sensed[Real]()
    grip = _Sensed[Real]()
    """As a share of a dry road's."""
    visibility = _Sensed[Real]()
    """The ideal sensor's range in this weather."""
    sensor_lost = _Sensed[Real]()
    """Whether any sensor has sent nothing for its `timeout`."""
    sensors_lost = _Sensed[Real]()
    """The same for each sensor, along the last axis, in the order of their file."""
    objects = _Sensed[Objects]()
    lane = _Sensed[Lane]()
    route = _Sensed[Route]()
    signals = _Sensed[Signals]()

    @property
    def random(self) -> "Stream":
        """The test's own random numbers: the same in every run, whatever the batch."""
        self._stream = self._stream or self._surroundings.stream(self._tests)
        return self._stream

    def __repr__(self) -> str:
        return (
            f"Observation(time={self.time}, speed={self.speed}, set_speed={self.set_speed}, lead={self.lead})"
        )


def ended_in(obs: Observation) -> Real:
    """For a built-in driver, which a user's may wrap and show an observation of its own making."""
    ended = getattr(obs, "ended", None)
    return np.zeros(len(obs.speed), dtype=np.bool_) if ended is None else ended
