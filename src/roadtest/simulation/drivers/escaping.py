"""What the reference driver does about a vehicle that cuts in too close to stay behind.

It foresees a lane change of least jerk, a quintic, that ends in its own lane. Against that it tries braking
and speeding up.
"""

from typing import NamedTuple

import numpy as np

from roadtest.core.compiled import inlined
from roadtest.simulation.drivers.interface import Objects

DRIFT = 0.08
"""The least speed across the road, in m/s, that is taken for the start of a lane change."""
_WIDEST_GAP, _END_MARGIN, _TICKS = 3.0, 0.15, 100
_SAFE, _WORTH_TRYING = 0.7, -0.4
"""Foreseen clearances in m. A try that fails ends in a harder collision than braking would."""


class Body(NamedTuple):
    speed: float
    length: float
    width: float


class _Intruder(NamedTuple):
    body: Body
    s: float
    acceleration: float
    distance: float
    """Across the road, of its whole lane change; it is `done` with a share of that change's `duration`."""
    done: float
    duration: float


@inlined
def escape(
    ego: Body, objects: Objects, test: int, slot: int, swerve: float, limits: tuple[float, float]
) -> float:
    """One of the ego's `limits` of acceleration, or 0 where the ordinary rules will do.

    `swerve` is the other's acceleration across the road.
    """
    s, t, (hardest, briskest) = objects.s[test, slot], objects.t[test, slot], limits
    other = Body(objects.along[test, slot], objects.length[test, slot], objects.width[test, slot])
    approach, reach = -np.sign(t) * objects.across[test, slot], 0.5 * (ego.length + other.length)
    cuts_in = DRIFT < approach < other.speed and abs(t) - 0.5 * (ego.width + other.width) < _WIDEST_GAP
    if not (cuts_in and -50.0 < s < reach + _END_MARGIN - ego.speed**2 / (2 * hardest)):
        return 0.0
    done = _share_done(-np.sign(t) * swerve * abs(t) / approach**2)
    distance = abs(t) / (1 - _quintic(done))
    duration = distance * _quintic_rate(done) / approach
    intruder = _Intruder(other, s, objects.acceleration[test, slot], distance, done, duration)
    if s < -reach and _clearance(ego, 0.0, intruder) > _SAFE:
        return 0.0
    braking = _clearance(ego, hardest, intruder)
    if braking == np.inf and s > 0:
        return 0.0
    if braking < _SAFE and _clearance(ego, briskest, intruder) > max(braking, _WORTH_TRYING):
        return briskest
    return hardest if _clearance(ego, 0.0, intruder) < _SAFE else 0.0


@inlined
def _quintic(share: float) -> float:
    return share**3 * (10 - 15 * share + 6 * share**2)


@inlined
def _quintic_rate(share: float) -> float:
    return 30 * (share * (1 - share)) ** 2


@inlined
def _share_done(ratio: float) -> float:
    """From the acceleration times the distance left over the speed squared, which falls all the way."""
    low, high = 0.0, 0.9
    for _ in range(14):
        share = 0.5 * (low + high)
        if (1 - 2 * share) * (1 - _quintic(share)) > 15 * ratio * (share * (1 - share)) ** 3:
            low = share
        else:
            high = share
    return 0.5 * (low + high)


@inlined
def _clearance(ego: Body, acceleration: float, other: _Intruder) -> float:
    """The least gap at the side while the two are level; infinite if they never are."""
    s, speed, along, share, least = other.s, ego.speed, other.body.speed, other.done, np.inf
    for tick in range(_TICKS):
        if abs(s) < 0.5 * (ego.length + other.body.length) + _END_MARGIN:
            # Its nose is nearer than its tail.
            slant = other.distance * _quintic_rate(share) / other.duration / max(along, 0.5)
            foremost = min(0.5 * ego.length - s, 0.5 * other.body.length)
            gap = other.distance * (1 - _quintic(share)) - 0.5 * (ego.width + other.body.width)
            least = min(least, gap - foremost * min(slant, 0.5))
        # Steps grow, to look 14 s ahead.
        before, step = along - speed, 0.04 + 0.002 * tick
        speed = max(speed + acceleration * step, 0.0)
        along = max(along + other.acceleration * step * (share < 1), 0.0)
        s, share = s + 0.5 * (before + along - speed) * step, min(share + step / other.duration, 1.0)
    return least
