"""The drivers that UN Regulation 157 measures a system against, and RSS. They brake, and never steer.

docs/drivers.md gives their rules and sources.
"""

from typing import NamedTuple

import numpy as np

from roadtest.core.arrays import Floats, Integers, Mask, Real
from roadtest.core.compiled import inlined, kernel
from roadtest.simulation.drivers.interface import Command, Objects, Observation, batched, ended_in

MODELS = ("careful", "fsm", "rss")
_CAREFUL, _FSM, _RSS = range(3)
_G = 9.81
REACTION, JERK, HARDEST = 0.75, 12.65, 0.774 * _G
_PERCEPTION, _WANDER, _DANGER_TIME, _LEAD_BRAKING, _FULL_OVERLAP_BRAKING = 0.4, 0.375, 2.0, 5.0, 0.85 * _G
_COMFORT, _MOST, _OTHERS_MOST, _MARGIN = 4.0, 6.0, 7.0, 2.0
_RSS_ACCELERATION, _RSS_BRAKING, _RSS_LATERAL, _RSS_MARGIN = 3.0, 6.0, 1.0, 0.3


class _Other(NamedTuple):
    gap: float
    side_gap: float
    speed: float
    approach: float
    """Its lateral speed towards the ego."""
    lengths: float


@inlined
def _extent(objects: Objects, test: int, slot: int) -> tuple[float, float]:
    """Of a box along the route and across it. A corner of one that yaws is nearer than its side would be."""
    speed, length, width = objects.speed[test, slot], objects.length[test, slot], objects.width[test, slot]
    sin = min(abs(objects.across[test, slot]) / speed, 1.0) if speed > 0.1 else 0.0
    cos = np.sqrt(1 - sin**2)
    return length * cos + width * sin, width * cos + length * sin


@inlined
def _share(distance: float, safe: float, unsafe: float) -> float:
    return min(max((distance - safe) / min(unsafe - safe, -1e-9), 0.0), 1.0)


@inlined
def fuzzy_braking(other: _Other, speed: float, acceleration: float) -> float:
    """What the Fuzzy Safety Model asks for, from its proactive and its critical measure."""
    closing = speed - other.speed
    if other.side_gap > 0 and not (
        other.approach > 0
        and closing > 0
        and other.side_gap / other.approach <= (other.gap + other.lengths) / closing + 0.1
    ):
        return 0.0
    beyond = speed * REACTION - other.speed**2 / (2 * _OTHERS_MOST)
    proactive = _share(
        other.gap - _MARGIN, beyond + speed**2 / (2 * _COMFORT) + _MARGIN, beyond + speed**2 / (2 * _MOST)
    )
    left = closing + max(acceleration, -_COMFORT) * REACTION
    if closing <= 0:
        critical = 0.0
    elif left <= 0:
        critical = 1.0 * (other.gap < closing**2 / (2 * abs(acceleration)))
    else:
        closed = 0.5 * (closing + left) * REACTION
        critical = _share(other.gap, closed + left**2 / (2 * _COMFORT), closed + left**2 / (2 * _MOST))
    return _COMFORT + critical * (_MOST - _COMFORT) if critical > 0 else proactive * _COMFORT


@inlined
def stopping_distance(speed: Real, reaction: Real, acceleration: Real, braking: Real) -> Real:
    """Accelerating while it reacts, as RSS assumes."""
    return (speed + 0.5 * acceleration * reaction) * reaction + (speed + acceleration * reaction) ** 2 / (
        2 * braking
    )


@inlined
def _rss_unsafe(other: _Other, speed: float) -> bool:
    along = stopping_distance(speed, REACTION, _RSS_ACCELERATION, _RSS_BRAKING) - other.speed**2 / (
        2 * _RSS_BRAKING
    )
    across = _RSS_MARGIN + stopping_distance(max(other.approach, 0.0), REACTION, _RSS_LATERAL, _RSS_LATERAL)
    return bool(other.gap < along and other.side_gap < across)


@inlined
def _careful_braking(other: _Other, speed: float, braking: float, alarmed: bool) -> float:
    """For a vehicle that the driver has had the time to take in."""
    closing = speed - other.speed
    threatened = closing > 0 and (
        alarmed
        or other.gap < _DANGER_TIME * (speed if other.side_gap < 0 and other.approach < 0.05 else closing)
    )
    return HARDEST * (threatened or (other.side_gap < 0 and braking > _LEAD_BRAKING))


@kernel
def _decide(
    model: Integers,
    ended: Mask,
    speed: Floats,
    set_speed: Floats,
    acceleration: Floats,
    size: tuple[Floats, Floats],
    lane: tuple[Floats, Floats],
    objects: Objects,
    dt: float,
    alarmed: Mask,
    hidden: Mask,
    noticed: Floats,
    unsafe_for: Floats,
    ramp: Floats,
    command: Floats,
) -> None:
    (length, width), (offset, lane_width) = size, lane
    for test in range(np.uint64(len(model))):
        if ended[test]:
            continue
        demand, screen, surprised = 0.0, np.inf, False
        for slot in range(objects.s.shape[1] if model[test] == _CAREFUL else 0):
            # A vehicle in the middle of the lane hides those ahead of it.
            if (
                objects.present[test, slot]
                and objects.s[test, slot] > 0
                and abs(objects.t[test, slot]) <= _WANDER
            ):
                screen = min(screen, objects.s[test, slot])
        for slot in range(objects.s.shape[1]):
            s, t = objects.s[test, slot], objects.t[test, slot]
            if not (objects.present[test, slot] and 0 < s <= screen):
                noticed[test, slot] = 0.0
                hidden[test, slot] |= s > screen
                continue
            long, wide = _extent(objects, test, slot)
            lengths, side_gap = length[test] + long, abs(t) - 0.5 * (width[test] + wide)
            other = _Other(
                s - 0.5 * lengths,
                side_gap,
                max(objects.along[test, slot], 0.0),
                -np.sign(t) * objects.across[test, slot],
                lengths,
            )
            if model[test] == _FSM:
                demand = max(demand, fuzzy_braking(other, speed[test], acceleration[test]))
            elif model[test] == _RSS:
                demand = max(demand, HARDEST * _rss_unsafe(other, speed[test]))
            else:
                intrudes = side_gap < 0 or (
                    other.approach > 0 and abs(t + offset[test]) < lane_width[test] - _WANDER
                )
                hard = -objects.acceleration[test, slot]
                noticed[test, slot] = (noticed[test, slot] + dt) * intrudes
                if noticed[test, slot] > _PERCEPTION:
                    wanted = _careful_braking(
                        other, speed[test], hard, alarmed[test] or (hidden[test, slot] and side_gap < 0)
                    )
                    surprised |= wanted > 0 and hard > _LEAD_BRAKING
                    covered = abs(t) <= 0.5 * abs(width[test] - objects.width[test, slot]) + 0.05
                    demand = max(demand, _FULL_OVERLAP_BRAKING if wanted and covered else wanted)
        if demand > 0:
            # A hard stop ahead takes as long to take in as a new vehicle does.
            unsafe_for[test] += dt - _PERCEPTION * (surprised and not alarmed[test])
            alarmed[test] = True
            acting = min(max(unsafe_for[test] - REACTION, 0.0), dt)
            ramp[test] = min(ramp[test] + JERK * acting, demand)
        # Once alarmed, a model never speeds up again.
        cruise = min(max(set_speed[test] - speed[test], -_COMFORT), 2.0)
        command[test] = -(ramp[test] if demand > 0 else 0.0) if alarmed[test] else cruise


@batched
class Regulation:
    """Drives each test by the model of MODELS whose index it is given."""

    def __init__(self, model: int | Integers) -> None:
        self._model, self._memory = model, tuple[Real, ...]()

    def __call__(self, obs: Observation) -> Command:
        objects, lane, tests = obs.objects, obs.lane, len(obs.speed)
        self._memory = self._memory or (
            np.full(tests, self._model),
            np.zeros(tests, dtype=np.bool_),
            np.zeros(objects.s.shape, dtype=np.bool_),
            np.zeros(objects.s.shape),
            np.zeros(tests),
            np.zeros(tests),
        )

        model, alarmed, hidden, noticed, unsafe_for, ramp = self._memory
        command = np.zeros(tests)
        _decide(
            model,
            ended_in(obs),
            obs.speed,
            obs.set_speed,
            obs.acceleration,
            (obs.length, obs.width),
            (lane.offset, lane.width),
            objects,
            obs.dt,
            alarmed,
            hidden,
            noticed,
            unsafe_for,
            ramp,
            command,
        )
        return Command(command)


class Careful(Regulation):
    """UN R157's careful and competent driver: brakes hard after a human's delay."""

    def __init__(self) -> None:
        super().__init__(_CAREFUL)


class Fuzzy(Regulation):
    """UN R157's Fuzzy Safety Model: brakes in proportion to the danger."""

    def __init__(self) -> None:
        super().__init__(_FSM)


class Rss(Regulation):
    """Responsibility-Sensitive Safety, with JRC's parameters: brakes inside its safe distances."""

    def __init__(self) -> None:
        super().__init__(_RSS)
