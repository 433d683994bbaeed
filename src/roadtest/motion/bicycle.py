"""The kinematic bicycle model, about the box centre, with the vehicle's limits."""

import numpy as np

from roadtest.core.arrays import Real
from roadtest.core.compiled import inlined
from roadtest.core.elementwise import clip, cos_sin, maximum, minimum

GRIP_PER_BRAKING = 1.09
"""The tyres' whole grip, as a multiple of the hardest braking: some is always left to steer with."""


@inlined
def lagged(wanted: Real, last: Real, inertia: float) -> Real:
    """What an actuator gets to in one step. `inertia` is the share of the way that it does not go."""
    return wanted + inertia * (last - wanted)


@inlined
def curvature_at(steering: Real, wheelbase: Real) -> Real:
    return np.tan(clip(steering, -1.5, 1.5)) / wheelbase


@inlined
def limit_acceleration(
    wanted: Real, speed: Real, dt: float, most: Real, braking: Real, top_speed: Real
) -> Real:
    """What the vehicle can do of `wanted` for one step; it never reverses."""
    return clip(wanted, maximum(-braking, -speed / dt), minimum(most, (top_speed - speed) / dt))


@inlined
def limit_curvature(
    wanted: Real, speed: Real, acceleration: Real, dt: float, braking: Real, tightest: Real
) -> Real:
    """What the steering lock, and the grip that accelerating leaves, allow of `wanted`."""
    grip = GRIP_PER_BRAKING * braking
    sideways = np.sqrt(maximum(grip * grip - acceleration * acceleration, 0.1 * grip * grip))
    fastest = maximum(maximum(speed, speed + acceleration * dt), 0.1)
    most = minimum(tightest, sideways / (fastest * fastest))
    return clip(wanted, -most, most)


@inlined
def advance(
    x: Real, y: Real, heading: Real, speed: Real, acceleration: Real, curvature: Real, dt: float
) -> tuple[Real, Real, Real, Real]:
    """One step along an arc at constant acceleration: the next x, y, heading and speed."""
    travel = (speed + 0.5 * acceleration * dt) * dt
    turn = curvature * travel
    chord = travel * (1 - turn * turn * (1 / 24) * (1 - turn * turn * (1 / 80)))
    cos, sin = cos_sin(heading + 0.5 * turn)
    return x + chord * cos, y + chord * sin, heading + turn, maximum(speed + acceleration * dt, 0.0)
