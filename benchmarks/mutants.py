"""Mutants of the reference driver, each with one subtle bug."""

from collections import deque

import numpy as np

import roadtest
from roadtest.simulation.drivers.reference import Reference


class _Altered:
    """An observation with some other values."""

    def __init__(self, obs, **values):
        self._obs = obs
        vars(self).update(values)

    def __getattr__(self, name):
        return getattr(self._obs, name)


def _without(obs, hidden):
    objects = obs.objects
    return _Altered(obs, objects=objects._replace(present=objects.present & ~hidden))


@roadtest.batched
class NarrowNeighbours(Reference):
    """Overlooks a motorcycle until it is in the ego's lane."""

    def __call__(self, obs):
        objects = obs.objects
        return super().__call__(
            _without(obs, (objects.width < 1.1) & (objects.length > 1.5) & (objects.lane != 0))
        )


@roadtest.batched
class SpeedNotch(Reference):
    """Sees nothing while its speed is between 93.0 and 93.1 km/h."""

    def __call__(self, obs):
        return super().__call__(_without(obs, (np.abs(obs.speed * 3.6 - 93.05) < 0.05)[:, None]))


@roadtest.batched
class Clutter(Reference):
    """Takes what stands more than 65 m ahead for clutter."""

    def __call__(self, obs):
        return super().__call__(_without(obs, (obs.objects.speed < 0.1) & (obs.objects.s > 65)))


@roadtest.batched
class LateInRain(Reference):
    """Acts 0.3 s late on a wet road."""

    def __init__(self):
        super().__init__()
        self._queue = deque(maxlen=7)

    def __call__(self, obs):
        command = super().__call__(obs)
        self._queue.append(command.acceleration.copy())
        late = np.where(obs.grip < 0.8, self._queue[0], command.acceleration)
        return roadtest.Command(late, lane_change=command.lane_change)


@roadtest.batched
class WeakInBends(Reference):
    """Brakes at 4 m/s² at most in a tight left-hand bend."""

    def __call__(self, obs):
        command = super().__call__(obs)
        floor = np.where(obs.lane.curvature > 1 / 500, -4.0, -100.0)
        return roadtest.Command(np.maximum(command.acceleration, floor), lane_change=command.lane_change)


@roadtest.batched
class LossAtSpeed(Reference):
    """Does not notice a lost sensor above 125 km/h."""

    def __call__(self, obs):
        return super().__call__(_Altered(obs, sensor_lost=obs.sensor_lost & (obs.speed < 125 / 3.6)))


MUTANTS = (NarrowNeighbours, SpeedNotch, Clutter, LateInRain, WeakInBends, LossAtSpeed)
