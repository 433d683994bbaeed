"""When a dearer way to prove a cell is worth more than halving it."""

import time
from collections.abc import Callable, Sequence

import numpy as np

from roadtest.core.arrays import Floats, Integers, Mask

Attempt = Callable[[Integers], Mask]
"""Tries the cells with these numbers, and says which it proved."""

_MEMORY, _LEAST_CHANCE, _LEAST_YIELD, _PROBING = 0.99, 0.06, 0.5, 0.05
_LONGEST = 1.0
"""Seconds for one round, which was sized before a tactic began to pay."""


class _Record:
    """Of the last hundred cells or so."""

    def __init__(self) -> None:
        self.tried, self.proved, self.seconds = 0.0, 0.0, 0.0

    def note(self, proved: Mask, seconds: float) -> None:
        kept = _MEMORY ** len(proved)
        self.tried, self.proved = kept * self.tried + len(proved), kept * self.proved + int(proved.sum())
        self.seconds = kept * self.seconds + seconds


class Tactics:
    """Each is used while it proves cells about as fast as the plain run does. Else it is only probed."""

    def __init__(self, count: int, rng: np.random.Generator) -> None:
        self._plain, self._records, self._rng = _Record(), [_Record() for _ in range(count)], rng
        self._credits = [0.0] * count

    def follow(self, proved: Mask, seconds: float, hopeful: Mask, attempts: Sequence[Attempt]) -> None:
        """Try the `hopeful` cells that the plain run, in so much processor time, has not `proved`."""
        left, began = self._rng.permutation(np.flatnonzero(hopeful & ~proved)), _clocks()
        self._plain.note(proved[hopeful], seconds * float(hopeful.mean()))
        for index, (record, attempt) in enumerate(zip(self._records, attempts, strict=True)):
            self._credits[index] += _PROBING * seconds
            failed, size = [left[:0]], 2
            while len(left) and ((pays := self._pays(record)) or self._credits[index] > 0):
                if ((now := _clocks()) - began).min() > _LONGEST:
                    return
                size = 2 * size if pays else 1
                own, left = left[:size], left[size:]
                won = attempt(own)
                taken = float((_clocks() - now)[0])
                record.note(won, taken)
                failed.append(own[~won])
                self._credits[index] -= 0.0 if pays else taken
                seconds += taken if pays else 0.0
            left = np.concatenate([*failed, left])

    def _pays(self, record: _Record) -> bool:
        return (
            record.proved > _LEAST_CHANCE * record.tried
            and record.proved * self._plain.seconds >= _LEAST_YIELD * self._plain.proved * record.seconds
        )


def _clocks() -> Floats:
    return np.array([time.process_time(), time.monotonic()])
