"""When a dearer way to prove a cell is worth more than halving it."""

import time
from collections import defaultdict
from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import ArrayLike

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
    """Each is used while it proves cells about as fast as the plain run does. Else it is only probed.

    That is judged for each doubt apart. Care mends a set that has grown loose, but not a cell that comes
    too near a collision.
    """

    def __init__(self, count: int, rng: np.random.Generator) -> None:
        self._plain, self._rng, self._credits = _Record(), rng, [0.0] * count
        self._records = defaultdict[tuple[int, int], _Record](_Record)

    def follow(
        self, proved: Mask, seconds: float, hopeful: Mask, attempts: Sequence[Attempt], doubts: ArrayLike = 0
    ) -> None:
        """Try the `hopeful` cells that the plain run, in so much processor time, has not `proved`."""
        left, began, doubts = hopeful & ~proved, _clocks(), np.full(len(proved), doubts)
        self._plain.note(proved[hopeful], seconds * float(hopeful.mean()))
        for index, attempt in enumerate(attempts):
            self._credits[index] += _PROBING * seconds
            order = self._rng.permutation(np.flatnonzero(left))
            for doubt in dict.fromkeys(doubts[order].tolist()):
                record, waiting, size = self._records[index, doubt], order[doubts[order] == doubt], 2
                while len(waiting) and ((pays := self._pays(record)) or self._credits[index] > 0):
                    if ((now := _clocks()) - began).min() > _LONGEST:
                        return
                    size = 2 * size if pays else 1
                    own, waiting = waiting[:size], waiting[size:]
                    won = attempt(own)
                    taken, left[own] = float((_clocks() - now)[0]), ~won
                    record.note(won, taken)
                    self._credits[index] -= 0.0 if pays else taken
                    seconds += taken if pays else 0.0

    def _pays(self, record: _Record) -> bool:
        return (
            record.proved > _LEAST_CHANCE * record.tried
            and record.proved * self._plain.seconds >= _LEAST_YIELD * self._plain.proved * record.seconds
        )


def _clocks() -> Floats:
    return np.array([time.process_time(), time.monotonic()])
