"""Whether one of the regulation's drivers gets through a test in which the ego collided.

It changes no verdict.
"""

from functools import partial

import numpy as np

from roadtest.campaign import columns as named
from roadtest.core.arrays import Columns
from roadtest.simulation.drivers.loading import LoadedDriver
from roadtest.simulation.drivers.pilots import BatchedPilot
from roadtest.simulation.drivers.regulation import MODELS, Regulation
from roadtest.simulation.drivers.watchdog import Watchdog
from roadtest.simulation.engine import Engine
from roadtest.simulation.world import layout as at


def label_collisions(engine: Engine, values: Columns, batch_size: int) -> Columns:
    """The columns that say so, which are undefined for the other tests."""
    avoided = np.full((len(MODELS), len(values["test"])), np.nan)
    crashes = np.flatnonzero(values["collision"] & (engine.ego >= 0))
    if len(crashes):
        durations = engine.planned_durations(named.take(values, crashes))
        # One batch holds all three models, since a step costs much the same for few tests as for many.
        tests = np.repeat(crashes[np.argsort(-durations)], len(MODELS))
        models = np.resize(np.arange(len(MODELS)), len(tests))
        size = min(engine.largest_batch(float(durations.max())), batch_size)
        for part in (slice(first, first + size) for first in range(0, len(tests), size)):
            driver = LoadedDriver("regulation", False, Regulation, {"model": models[part]}, inner=True)
            outcome = engine.simulate(
                named.take(values, tests[part]), partial(BatchedPilot, driver, Watchdog(0), {})
            )
            avoided[models[part], tests[part]] = outcome.endings == at.FINISHED
    return {named.AVOIDABLE: avoided.max(axis=0), **dict(zip(named.AVOIDED_BY, avoided, strict=True))}
