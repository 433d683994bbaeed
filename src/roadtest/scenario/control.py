"""The director's control law. Deviations are from the plan; a miss is a deviation less the reference's."""

import numpy as np

from roadtest.core.arrays import Real
from roadtest.core.compiled import inlined
from roadtest.core.elementwise import clip, maximum, minimum, where

MAX_SLANT = 0.45
"""The lateral speed with which a vehicle seeks its lane, as a share of its speed."""
STOPPING = 4.0
"""The m/s² at which an actor brakes for the end of its route."""
_SHORTEST_HORIZON = 1.2
_AIM = 0.6
"""The share of its leeway that an actor uses before it is corrected."""


@inlined
def correct_position(miss: Real, speed_miss: Real, low: Real, high: Real, time_left: Real, dt: float) -> Real:
    """The acceleration that brings the miss within its leeway when it is due, with the least effort."""
    horizon = maximum(time_left, _SHORTEST_HORIZON + 2 * dt)
    predicted = miss + speed_miss * horizon
    return -3 * (predicted - clip(predicted, _AIM * low, _AIM * high)) / (horizon * horizon)


@inlined
def correct_speed(wanted: Real, miss: Real, low: Real, high: Real, time_left: Real, dt: float) -> Real:
    """As much of `wanted` as leaves the miss within its leeway, or at 1 m/s² from it, when it is due."""
    reserve, gain = maximum(time_left - 1.0, 0.0), 1 / (0.25 + dt)
    return clip(wanted, (_AIM * low - reserve - miss) * gain, (_AIM * high + reserve - miss) * gain)


@inlined
def within_style(planned: Real, correction: Real, gentlest: Real, briskest: Real) -> Real:
    """Danger is to come from the scenario, not from the director."""
    return clip(planned + correction, minimum(gentlest, planned), maximum(briskest, planned))


@inlined
def stay_behind(gap: Real, closing: Real, lead_acceleration: Real) -> Real:
    """The most that a closing actor may accelerate: no limit until it takes more than easing off."""
    needed = closing * closing / (2 * maximum(gap - 1.0, 0.1)) + maximum(1.0 - gap, 0.0)
    return where((needed > 1.0) | (gap < 2.0), minimum(lead_acceleration, 0.0) - needed, np.inf)


@inlined
def stop_within(way: Real, speed: Real) -> tuple[Real, Real]:
    """Whether it is time to brake, so as to stop after this way; and how hard."""
    needed = speed * speed / (2 * maximum(way, 0.01))
    return (needed > STOPPING) | (way < 0), needed


@inlined
def follow_lane(
    error: Real, rate: Real, next_rate: Real, lateral_speed: Real, speed: Real, dt: float
) -> Real:
    """The lateral acceleration that tracks a line `error` to the left, which moves left at `rate`."""
    wanted = clip(rate + error / (0.7 + 2 * dt), -MAX_SLANT * speed, MAX_SLANT * speed)
    return (next_rate - rate) / dt + (wanted - lateral_speed) / (0.2 + dt)
