"""What a driver does in every state, on which the default requirements other than collisions rest."""

import numpy as np

from roadtest.core.arrays import Floats
from roadtest.methods.proof.following.ceilings import PADDING
from roadtest.methods.proof.following.law import Law
from roadtest.methods.proof.following.steps import UNSEEN
from roadtest.methods.proof.loop.defaults import IN_THE_WAY
from roadtest.methods.proof.loop.handover import DRIVING_OFF, OVER_SET_SPEED
from roadtest.motion.bicycle import lagged
from roadtest.motion.conduct import STANDING

_STARTS_APART = 0.5


def drives_off(law: Law, lead_speed: float) -> bool:
    """Whether it stands for less than `DRIVING_OFF` with nothing in its way."""
    if law.lag.inertia:
        return _drives_off_in_time(law)
    gap, lead, set_speed = _boxes((IN_THE_WAY, UNSEEN), (0.0, lead_speed + PADDING), law.handover.set_speed)
    own = np.array([[0.0], [STANDING]]) + 0 * gap
    least = min(law.bounds(gap, own, lead, 0 * gap, set_speed)[0].min(), law.handover.most[0])
    return bool(least * DRIVING_OFF > 1.01 * STANDING) or (law.remembers and _drives_off_in_time(law))


def _drives_off_in_time(law: Law) -> bool:
    """A memory or a lag may hold it back at first. A wait that long holds one of the spans tried."""
    apart = max(int(_STARTS_APART / law.dt), 1)
    if (steps := int(DRIVING_OFF / law.dt) - apart - 1) < 1:
        return False
    starts = np.arange(0, law.handover.samples - steps + 1, apart)
    speeds, left = np.zeros(len(starts)), np.zeros(len(starts), np.bool_)
    reached = np.full(len(starts), -law.lag.braking)
    for commands in law.history.least_commands(starts, steps).T:
        reached = lagged(np.clip(commands, -law.lag.braking, law.handover.most[0]), reached, law.lag.inertia)
        speeds = np.maximum(speeds + law.dt * reached, 0.0)
        left |= speeds > 1.01 * STANDING
    return bool(left.all())


def keeps_set_speed(law: Law, own_speed: float, lead_speed: float) -> bool:
    """Whether it never speeds up from `OVER_SET_SPEED` above its set speed."""
    gap, lead, set_speed = _boxes((0.0, UNSEEN), (0.0, lead_speed + PADDING), law.handover.set_speed, 256)
    own = np.stack([set_speed[0], np.maximum(set_speed[0], own_speed)]) + OVER_SET_SPEED
    own += law.lag.seconds * law.lag.most
    return bool(law.bounds(gap, own, lead, 0 * gap, set_speed)[1].max() <= 0)


def _boxes(
    gap: tuple[float, float], lead: tuple[float, float], set_speed: tuple[float, float], last: int = 8
) -> Floats:
    """(axis, low or high, box): a grid over these ranges, with so many boxes along the last."""
    edges = [np.linspace(*ends, count + 1) for ends, count in ((gap, 8), (lead, 8), (set_speed, last))]
    grids = [np.meshgrid(*(own[part] for own in edges)) for part in (slice(-1), slice(1, None))]
    return np.array(grids).reshape(2, 3, -1).swapaxes(0, 1)
