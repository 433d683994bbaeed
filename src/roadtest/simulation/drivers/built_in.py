"""The built-in drivers. They are written as a user's would be."""

from collections.abc import Callable
from typing import Any

import numpy as np

from roadtest.core.units import ACCELERATION, LENGTH, NUMBER, TIME
from roadtest.simulation.drivers.interface import Command, Observation, batched
from roadtest.simulation.drivers.reference import Reference
from roadtest.simulation.drivers.regulation import Careful, Fuzzy, Rss


@batched
def acc(
    obs: Observation,
    time_gap: float = 1.5,
    standstill_gap: float = 3.0,
    max_acceleration: float = 2.0,
    max_braking: float = 3.5,
) -> Command:
    """Adaptive cruise control: holds the set speed or a time gap, and brakes only in comfort."""
    follow = 0.2 * (obs.lead.gap - standstill_gap - time_gap * obs.speed) + 0.8 * (obs.lead.speed - obs.speed)
    cruise = obs.set_speed - obs.speed
    return Command(np.maximum(np.minimum(np.minimum(cruise, follow), max_acceleration), -max_braking))


@batched
def idm(
    obs: Observation,
    time_gap: float = 1.5,
    standstill_gap: float = 2.0,
    max_acceleration: float = 1.5,
    comfortable_braking: float = 2.0,
) -> Command:
    """The Intelligent Driver Model, which brakes as hard as it must."""
    closing = (obs.speed - obs.lead.speed) * (0.5 / (max_acceleration * comfortable_braking) ** 0.5)
    wanted_gap = standstill_gap + np.maximum(obs.speed * (time_gap + closing), 0.0)
    crowding = obs.lead.present * wanted_gap / np.maximum(obs.lead.gap, 0.1)
    haste = np.square(np.square((obs.speed + 0.01) / (obs.set_speed + 0.01)))
    # Well above its set speed the plain model would make an emergency stop.
    free_road = np.maximum(max_acceleration * (1 - haste), -comfortable_braking)
    return Command(free_road - max_acceleration * np.square(crowding))


@batched
def hybrid_acc(
    obs: Observation,
    min_ttc: float = 6.0,
    time_gap: float = 1.2,
    standstill_gap: float = 3.0,
    comfortable_braking: float = 2.5,
    max_braking: float = 6.0,
) -> Command:
    """A cruise control with three modes: speed, headway once the time to collision is short, and braking."""
    gap, closing = obs.lead.gap - standstill_gap, np.maximum(obs.speed - obs.lead.speed, 0.0)
    follows, brakes = (
        gap < time_gap * obs.speed + min_ttc * closing,
        gap < closing**2 / (2 * comfortable_braking),
    )
    cruise = np.clip(obs.set_speed - obs.speed, -comfortable_braking, 2.0)
    headway = np.maximum(
        0.2 * (gap - time_gap * obs.speed) + 0.8 * (obs.lead.speed - obs.speed), -comfortable_braking
    )
    acceleration = np.where(brakes, -max_braking, np.where(follows, np.minimum(headway, cruise), cruise))
    return Command(acceleration, signals={"region": np.where(brakes, 3, 1 + follows)})


SCRIPTED = "scripted"
BUILT_IN: dict[str, Callable[..., Any]] = {
    "acc": acc,
    "idm": idm,
    "hybrid_acc": hybrid_acc,
    "reference": Reference,
    "careful": Careful,
    "fsm": Fuzzy,
    "rss": Rss,
}
DIMENSIONS = {
    "time_gap": TIME,
    "min_ttc": TIME,
    "standstill_gap": LENGTH,
    "max_acceleration": ACCELERATION,
    "max_braking": ACCELERATION,
    "comfortable_braking": ACCELERATION,
    "overtakes": NUMBER,
    "anticipates": NUMBER,
    "escapes": NUMBER,
}
"""What each parameter of a built-in driver measures."""


def descriptions() -> dict[str, str]:
    return {name: driver.__doc__ or "" for name, driver in BUILT_IN.items()} | {
        SCRIPTED: "No driver: the ego obeys the scenario, like every other actor."
    }
