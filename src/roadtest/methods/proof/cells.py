"""Cells of a box of parameters, and the branch and bound that settles them."""

from collections.abc import Callable
from dataclasses import dataclass, fields
from typing import Any

import numpy as np
from numpy.typing import NDArray

from roadtest.core.arrays import Floats, Integers, Mask
from roadtest.methods.proof.sets.codes import UNKNOWN

MOST_BYTES = 200e6
"""For all cells together. When they take this much, none is split any more."""
_ROUND_SECONDS, _FINEST = 0.4, 2.0**-40
_MOST_RANKED = 20_000


@dataclass(slots=True)
class Cells:
    """Closed boxes that share only their faces. Each array is over cells."""

    low: Floats
    high: Floats
    status: NDArray[np.int8]
    urgency: Floats
    """What settling it would be worth; 0 if it is settled, or cannot be split."""
    happens: NDArray[np.int8]
    """Whether the scenario happened in the point that was tried: 1 or 0, and -1 if none was."""
    doubt: NDArray[np.int16]
    """The label of what stood in the way of a proof, or -1."""
    until: NDArray[np.int32]
    """How many samples its next run needs, or 0 for all. It is not stored."""

    @staticmethod
    def of(low: Floats, high: Floats, urgency: Floats) -> "Cells":
        count = len(low)
        status, happens = np.full(count, UNKNOWN, np.int8), np.full(count, -1, np.int8)
        return Cells(
            low, high, status, urgency, happens, np.full(count, -1, np.int16), np.zeros(count, np.int32)
        )

    @property
    def arrays(self) -> dict[str, NDArray[Any]]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def __len__(self) -> int:
        return len(self.low)

    def __getitem__(self, index: Any) -> "Cells":
        return Cells(**{name: array[index] for name, array in self.arrays.items()})

    def __setitem__(self, index: Any, cells: "Cells") -> None:
        for name, array in self.arrays.items():
            array[index] = getattr(cells, name)


Examine = Callable[[Cells], Floats]
"""Writes what it finds into the cells, and says how much a split along each axis would help."""
Divide = Callable[[Cells, Floats], tuple[Cells, Integers]]
"""Given those, pieces that make up the cells, as `Partition.halve` gives them."""


class Partition:
    """A box, cut into cells. It is a valid answer at any time. A `whole` axis has only whole numbers."""

    def __init__(
        self, low: Floats, high: Floats, whole: Mask, matters: Mask, cells: Cells | None = None
    ) -> None:
        self.low, self.high, self.whole, self._matters = low, high, whole, matters
        self._store = cells or Cells.of(low[None].copy(), high[None].copy(), np.ones(1))
        self._count, self._round = len(self._store), 1
        self._favour = np.ones(self._count, np.float32)
        self._usual, self._first = np.zeros(len(low)), 2.0 * (whole & (high - low == 1))
        self.room = int(MOST_BYTES / (16 * len(low) + 20))

    @property
    def cells(self) -> Cells:
        return self._store[: self._count]

    @property
    def urgency(self) -> float:
        return float(self._urgencies.max())

    @property
    def _urgencies(self) -> Floats:
        return self.cells.urgency * self._favour[: self._count]

    def rank(self, favour: Callable[[Cells], Floats]) -> None:
        """Weigh the most urgent cells by positive factors, which their halves inherit."""
        urgency = self.cells.urgency
        count = min(_MOST_RANKED, int(np.count_nonzero(urgency)))
        own = np.argpartition(-urgency, count - 1)[:count]
        self._favour[own] = favour(self._store[own])

    def widths(self, cells: Cells) -> Floats:
        """As shares of the box's."""
        whole = self.high - self.low + self.whole
        return np.where(whole > 0, (cells.high - cells.low + self.whole) / np.where(whole > 0, whole, 1), 1.0)

    def volumes(self, cells: Cells) -> Floats:
        return np.asarray(self.widths(cells).prod(axis=1))

    def points(self, cells: Cells, shares: Floats) -> Floats:
        """`shares` has the shape (..., cell, axis)."""
        points = cells.low + shares * (cells.high - cells.low + self.whole)
        return np.clip(np.where(self.whole, np.floor(points), points), cells.low, cells.high)

    def refine(
        self, examine: Examine, clock: Callable[[], float], most: int = 4096, divide: Divide | None = None
    ) -> None:
        """Examine the most urgent cells, and halve those that stay unknown."""
        urgency, began = self._urgencies, clock()
        size = min(self._round, most, int(np.count_nonzero(urgency >= 0.25 * urgency.max())))
        chosen = np.argpartition(-urgency, size - 1)[:size]
        cells = self._store[chosen]
        self._replace(chosen, *(divide or self.halve)(cells, examine(cells)))
        taken = max(clock() - began, 1e-4)
        self._round = int(np.clip(size * _ROUND_SECONDS / taken, 1, 4 * self._round))

    def halve(self, cells: Cells, scores: Floats, added: int = 0) -> tuple[Cells, Integers]:
        """The cells, with the unknown ones cut to their lower halves, and then the upper halves; and the
        cell that each came from. `added` cells are already waiting for room.
        """
        widths, middles = self.widths(cells), 0.5 * cells.low + 0.5 * cells.high
        may_split = self._matters & (cells.low < middles) & (middles < cells.high) & (widths > _FINEST)
        scores = _shares(np.nan_to_num(scores, posinf=0.0) * may_split)
        # What has helped elsewhere decides where a cell gives no hint; and no axis is left out for ever.
        self._usual = 0.7 * self._usual + _shares(scores / np.maximum(widths, _FINEST)).mean(axis=0)
        scores += 0.1 * _shares(self._usual * widths * may_split) + self._first
        scores += 0.003 * widths / np.take_along_axis(widths, scores.argmax(axis=1)[:, None], axis=1)
        splits = (cells.status == UNKNOWN) & may_split.any(axis=1)
        splits &= self._count + added + np.cumsum(splits) <= self.room
        cells.urgency[:] *= 0.5 * splits
        origins = np.concatenate([np.arange(len(cells)), np.flatnonzero(splits)])
        pieces, lower, upper = cells[origins], origins[len(cells) :], np.arange(len(cells), len(origins))
        if len(lower):
            axes = np.where(may_split, scores, -1.0)[lower].argmax(axis=1)
            middle, whole = middles[lower, axes], self.whole[axes]
            pieces.high[lower, axes] = np.where(whole, np.floor(middle), middle)
            pieces.low[upper, axes] = np.where(whole, np.floor(middle) + 1, middle)
        return pieces, origins

    def _replace(self, chosen: Integers, pieces: Cells, origins: Integers) -> None:
        size, count = len(chosen), self._count + len(pieces) - len(chosen)
        if count > len(self._store):
            self._store = self._store[np.arange(min(2 * count, max(self.room, count))) % self._count]
            self._favour = np.resize(self._favour, len(self._store))
        self._favour[self._count : count] = self._favour[chosen[origins[size:]]]
        # In this order, an interruption leaves no part of the box without a cell.
        self._store[self._count : count] = pieces[size:]
        self._count = count
        self._store[chosen] = pieces[:size]


def _shares(scores: Floats) -> Floats:
    return np.asarray(scores / np.maximum(scores.sum(axis=1, keepdims=True), 1e-300))
