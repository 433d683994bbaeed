"""Most metrics are ratios of sums over objects. Summing in cells gives them by class, range and resample."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray

from roadtest.core.arrays import Floats, Integers, Mask
from roadtest.perception.indexing import Index, numbered, paired_keys

Sums: TypeAlias = dict[str, Floats]
REFERENCE, OUTPUT = 0, 1


@dataclass(frozen=True, eq=False)
class Cells:
    """A cell is a label, such as a class in a band of ranges, and a part of the frames."""

    label: tuple[Index, Index]
    """For the rows of each list."""
    frame: tuple[Index, Index]
    part: Index
    """For each frame."""
    shape: tuple[int, int]
    """How many labels and parts there are."""

    @cached_property
    def _cell(self) -> list[Index]:
        return [
            label * self.shape[1] + self.part[frame]
            for label, frame in zip(self.label, self.frame, strict=True)
        ]

    def of(self, side: int, rows: NDArray[Any]) -> Integers:
        return np.asarray(self._cell[side][rows], np.int64)

    def add(self, cells: Integers, values: NDArray[Any] | None = None) -> Floats:
        return np.bincount(cells, values, self.shape[0] * self.shape[1]).reshape(self.shape).astype(float)

    def sum(self, side: int, rows: NDArray[Any], values: NDArray[Any] | None = None) -> Floats:
        """Of a value for each of some rows; without values, their number."""
        return self.add(self.of(side, rows), values)

    def slots(self, on: tuple[Mask, Mask]) -> tuple[list[Index], Integers]:
        """A slot is a label in a frame. Gives the slots of some rows of each list, and each slot's cell."""
        keys = [
            paired_keys(self.frame[side][on[side]], self.label[side][on[side]], self.shape[0])
            for side in (0, 1)
        ]
        places, known = numbered(np.concatenate(keys))
        frame, label = np.divmod(known, self.shape[0])
        return np.split(places, [len(keys[0])]), label * self.shape[1] + self.part[frame]


class Family(Protocol):
    """Metrics that are worked out together."""

    def tally(self, cells: Cells) -> Sums:
        """Arrays that begin with the cells' shape."""

    def scores(self, sums: Sums) -> Sums:
        """From sums of the tallies, of any shape. NaN is undefined."""


def ratio(above: Floats, below: Floats) -> Floats:
    return np.asarray(above / np.where(below > 0, below, np.nan))
