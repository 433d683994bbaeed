"""A short digest of each test's trace, against which a regenerated trace is checked."""

import zlib

import numpy as np
from numpy.typing import NDArray

from roadtest.core.arrays import Floats, Integers
from roadtest.core.compiled import kernel
from roadtest.core.trace import COLUMNS, Trace

_PHYSICAL = COLUMNS.index("speed") + 1
_ODD = np.uint64(0x9E3779B97F4A7C15)


def trace_digests(trace: Trace) -> NDArray[np.uint64]:
    """Of every bit of each actor's x, y, heading and speed, and of the driver's signals."""
    digests = trace.samples.astype(np.uint64)
    _absorb(trace.states.view(np.uint64), trace.samples, trace.steps, digests)
    for name, values in trace.signals.items():
        key = np.uint64(zlib.crc32(name.encode()) << 32)
        _add_signal(key, values, values.view(np.uint64), trace.samples, trace.steps, digests)
    return digests


@kernel
def _add_signal(
    key: np.uint64,
    values: Floats,
    bits: NDArray[np.uint64],
    samples: Integers,
    steps: int,
    digests: NDArray[np.uint64],
) -> None:
    """A sum that skips NaN, since a batch's signals and their order depend on its other tests."""
    for step in range(steps):
        place = (key + np.uint64(step)) * _ODD
        for test in range(len(samples)):
            if step < samples[test] and not np.isnan(values[step, test]):
                mixed = bits[step, test] ^ place
                for _ in range(3):
                    mixed = (mixed ^ (mixed >> np.uint64(29))) * _ODD
                digests[test] += mixed


@kernel
def _absorb(bits: NDArray[np.uint64], samples: Integers, steps: int, digests: NDArray[np.uint64]) -> None:
    count = len(samples)
    for step in range(steps):
        while samples[count - 1] <= step:
            count -= 1
        for actor in range(bits.shape[2]):
            for column in range(_PHYSICAL):
                values = bits[column, step, actor]
                for test in range(count):
                    mixed = (digests[test] ^ values[test]) * _ODD
                    digests[test] = (
                        mixed ^ (mixed >> np.uint64(29)) if step < samples[test] else digests[test]
                    )
