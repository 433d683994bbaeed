"""A user's signals, checked: a batch of traces on one clock."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache, cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from roadtest.core.arrays import Floats, Integers, Mask, Real
from roadtest.core.compiled import kernel
from roadtest.core.elementwise import minimum, where
from roadtest.core.errors import InputError, Location
from roadtest.logic.evaluation import Reader
from roadtest.logic.expression import Expression
from roadtest.logic.formula import Signal, Window
from roadtest.logic.windows import Clock

_BLOCK_SAMPLES = 32_000
"""So that what is worked out for a block stays in the processor's cache."""


@dataclass(frozen=True)
class Block:
    """Some traces on one clock. What `read` gives has their shape, or broadcasts to it."""

    clock: Clock
    read: Reader
    traces: int
    samples: Integers | None = None
    """How many each trace has, if some end early. What is read beyond a trace's end means nothing."""

    @property
    def shape(self) -> tuple[int, int]:
        return self.traces, len(self.clock.time)

    @cached_property
    def last(self) -> Integers:
        """Each trace's last sample."""
        return np.full(self.traces, self.shape[1] - 1) if self.samples is None else self.samples - 1

    def ended(self, values: NDArray[Any], beyond: float | bool) -> NDArray[Any]:
        """The values, with `beyond` after each trace's end."""
        if self.samples is None:
            return values
        by_time = values.strides[0] < values.strides[1]
        return np.where(self._exists_by_time if by_time else self._exists, values, beyond)

    def extreme(self, values: Floats, seen: slice, least: bool) -> Floats:
        """Each trace's least or greatest value among those of some samples that it has."""
        pick, nothing = (np.min, np.inf) if least else (np.max, -np.inf)
        if self.samples is None:
            return np.asarray(pick(values[:, seen], axis=1, initial=nothing))
        result, sign = np.full(self.traces, np.inf), 1.0 if least else -1.0
        _lower(np.ascontiguousarray(values.T[seen]), sign, self.samples - seen.start, result)
        return result if least else -result

    def still_open(self, window: Window) -> Mask:
        """The samples whose window reaches past their trace."""
        return np.arange(self.shape[1]) >= self.clock.first_open(window, self.last)[:, None]

    def parts(self, rows: Integers) -> Iterator[tuple[Integers, "Block"]]:
        """These traces alone, in blocks that stay in the processor's cache."""
        size = max(1, 2 * _BLOCK_SAMPLES // self.shape[1])
        for first in range(0, len(rows), size):
            own = rows[first : first + size]
            samples = None if self.samples is None else self.samples[own]
            yield own, Block(self.clock, cache(partial(self._read_rows, own)), len(own), samples)

    def stretches(self) -> Iterator["Block"]:
        """Its samples, in blocks that stay in the processor's cache. They serve no temporal operator."""
        size, samples = max(1, 2 * _BLOCK_SAMPLES // self.traces), self.last + 1
        for first in range(0, self.shape[1], size):
            own = slice(first, first + size)
            read = partial(self._read_samples, own)
            yield Block(Clock(self.clock.time[own]), read, self.traces, samples - first)

    def _read_samples(self, samples: slice, leaf: Expression) -> Real:
        values = self.read(leaf)
        return values[..., samples] if np.ndim(values) and np.shape(values)[-1] > 1 else values

    def _read_rows(self, rows: Integers, leaf: Expression) -> Real:
        values = self.read(leaf)
        if np.ndim(values) < 2 or len(values) == 1:
            return values
        return np.ascontiguousarray(values[rows])

    @cached_property
    def _exists(self) -> Mask:
        return np.arange(self.shape[1]) <= self.last[:, None]

    @cached_property
    def _exists_by_time(self) -> Mask:
        """Laid out as a simulation's trace is. Mixing the two layouts would be several times slower."""
        return (np.arange(self.shape[1])[:, None] <= self.last).T


@kernel
def _lower(values: Floats, sign: float, samples: Integers, least: Floats) -> None:
    for sample in range(len(values)):
        row = values[sample]
        for trace in range(len(least)):
            least[trace] = minimum(least[trace], where(sample < samples[trace], sign * row[trace], np.inf))


class Recording:
    def __init__(self, time: ArrayLike, signals: Mapping[str, ArrayLike]) -> None:
        self.clock = _clock(_numbers(time, Location("time")))
        if not isinstance(signals, Mapping) or not all(isinstance(name, str) for name in signals):
            raise InputError("this does not map names to arrays", Location("signals"), "Give a dict.")
        self.signals = {name: _numbers(values, _place(name)) for name, values in signals.items()}
        batches = [len(values) for values in self.signals.values() if values.ndim == 2]
        self.is_batch, self.traces = bool(batches), batches[0] if batches else 1
        samples = len(self.clock.time)
        for name, values in self.signals.items():
            if values.shape not in ((samples,), (self.traces, samples)):
                remedy = (
                    f"Give it the shape ({samples},) or ({self.traces if batches else 'traces'}, {samples})."
                )
                raise InputError(f"its shape is {values.shape}", _place(name), remedy)

    def blocks(self) -> Iterator[tuple[range, Block]]:
        size = max(1, _BLOCK_SAMPLES // len(self.clock.time))
        for start in range(0, self.traces, size):
            traces = range(start, min(start + size, self.traces))
            yield traces, Block(self.clock, partial(self._read, slice(start, traces.stop)), len(traces))

    def _read(self, traces: slice, leaf: Expression) -> Floats:
        assert isinstance(leaf, Signal)
        values = self.signals[leaf.name]
        return np.asarray(values[traces] if values.ndim == 2 else values, float)


def _place(name: str) -> Location:
    return Location(f"signals['{name}']")


def _numbers(given: ArrayLike, location: Location) -> NDArray[Any]:
    try:
        values = np.asarray(given)
    except ValueError:
        raise InputError("its rows differ in length", location, "Judge such traces one by one.") from None
    if values.dtype.kind not in "biuf":
        raise InputError(f"it holds {values.dtype}, not real numbers", location, "Convert it to floats.")
    if isinstance(given, np.ma.MaskedArray) and np.any(given.mask):
        return np.where(given.mask, np.nan, values)
    return values


def _clock(given: NDArray[Any]) -> Clock:
    location = Location("time")
    if given.ndim != 1 or not given.size:
        remedy = "Give one time for each sample, shared by all traces, and one sample at least."
        raise InputError(f"its shape is {given.shape}", location, remedy)
    time = np.ascontiguousarray(given, float)
    rising = time[1:] > time[:-1]
    if not (rising.all() and np.isfinite(time[[0, -1]]).all()):
        sample = np.argmin(np.isfinite(time) & np.append(True, rising))
        remedy = "Times are finite seconds, each later than the one before."
        raise InputError(f"sample {sample} is at {time[sample]:g} s", location, remedy)
    return Clock(time, float(np.finfo(np.float32 if given.dtype == np.float32 else float).eps))
