"""Which samples of a long trace a page keeps. The first and the last are always among them."""

import numpy as np

from roadtest.core.arrays import Floats, Integers

_ENDING = 4.0  # s


def for_motion(time: Floats, most: int) -> Integers:
    """Evenly spread, and denser in the last seconds, where a crash is."""
    if len(time) <= most:
        return np.arange(len(time))
    last, ending = len(time) - 1, np.searchsorted(time, time[-1] - _ENDING)
    spread = np.concatenate([np.linspace(0, last, most - most // 4), np.linspace(ending, last, most // 4)])
    return np.unique(np.rint(spread).astype(np.int64))


def for_curve(values: Floats, most: int) -> Integers:
    """The least and the greatest value of each stretch, so that no peak is lost."""
    if len(values) <= most:
        return np.arange(len(values))
    width = -(-2 * len(values) // most)
    stretches = np.pad(values, (0, -len(values) % width), mode="edge").reshape(-1, width)
    starts, undefined = np.arange(len(stretches)) * width, np.isnan(stretches)
    least = np.where(undefined, np.inf, stretches).argmin(axis=1)
    greatest = np.where(undefined, -np.inf, stretches).argmax(axis=1)
    return np.unique(np.concatenate([[0, len(values) - 1], starts + least, starts + greatest]))
