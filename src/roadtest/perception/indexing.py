"""Working along tracks and groups of rows without sorting them."""

from typing import Any, TypeAlias

import numpy as np
import polars as pl
from numpy.typing import NDArray

from roadtest.core.arrays import Floats, Integers, Mask
from roadtest.core.compiled import kernel

Index: TypeAlias = NDArray[np.int32]
"""Numbers of rows, frames or tracks; -1 is none."""


def rows_of(mask: Mask) -> Index:
    return np.flatnonzero(mask).astype(np.int32)


def count_of(index: Index) -> int:
    """How many things an index can point at."""
    return int(index.max(initial=-1)) + 1


def starts_of(index: Index, count: int) -> Index:
    """Where each number's rows begin in a rising index, and where the last one's end."""
    starts = np.zeros(count + 1, np.int32)
    np.cumsum(np.bincount(index, minlength=count), out=starts[1:])
    return starts


def distinct(keys: Integers) -> Integers:
    """Sorted. Keys mostly come in runs, and dropping those first saves most of the sorting."""
    return _without_runs(np.sort(_without_runs(keys)))


def _without_runs(keys: Integers) -> Integers:
    return keys[np.append(True, keys[1:] != keys[:-1])] if len(keys) else keys


def numbered(keys: Integers) -> tuple[Index, Integers]:
    """The distinct keys in order, and for each key its place among them."""
    if len(keys) and keys.min() >= 0 and (size := int(keys.max()) + 1) <= 4 * len(keys) + 10_000:
        present = np.zeros(size, np.bool_)
        present[keys] = True
        return (np.cumsum(present, dtype=np.int32) - 1)[keys], np.flatnonzero(present)
    known = distinct(keys)
    return np.searchsorted(known, keys).astype(np.int32), known


def combined(first: NDArray[Any], second: NDArray[Any]) -> Index:
    """A number for each distinct pair of numbers from 0 up."""
    return numbered(first.astype(np.int64) * count_of(second) + second)[0]


def coded(texts: pl.Series) -> tuple[Index, list[str]]:
    """The distinct texts, with an empty one for null, and for each text its place among them."""
    texts = texts if texts.dtype == pl.Categorical else texts.cast(pl.String).cast(pl.Categorical)
    texts = texts.fill_null("") if texts.has_nulls() else texts
    places, known = numbered(texts.to_physical().to_numpy())
    example = np.zeros(len(known), np.int64)
    example[places] = np.arange(len(places))
    return places, texts.gather(example).to_list()


def previous(track: Index, among: Mask) -> Index:
    """For each row, the last row of `among` before it on its track."""
    found = np.empty(len(track), np.int32)
    _link(track, among, False, np.full(count_of(track), -1, np.int32), found)
    return found


def following(track: Index, among: Mask) -> Index:
    found = np.empty(len(track), np.int32)
    _link(track, among, True, np.full(count_of(track), -1, np.int32), found)
    return found


@kernel
def _link(track: Index, among: Mask, backwards: bool, last: Index, found: Index) -> None:
    for step in range(len(track)):
        row = len(track) - 1 - step if backwards else step
        found[row] = last[track[row]]
        if among[row]:
            last[track[row]] = row


def running_total(track: Index, values: Floats) -> Floats:
    """For each row, the sum of its track's values up to and with it."""
    totals = np.empty(len(track))
    _accumulate(track, values, np.zeros(count_of(track)), totals)
    return totals


@kernel
def _accumulate(track: Index, values: Floats, sums: Floats, totals: Floats) -> None:
    for row in range(len(track)):
        sums[track[row]] += values[row]
        totals[row] = sums[track[row]]


def spread(firsts: NDArray[Any], counts: NDArray[Any]) -> tuple[Integers, Integers]:
    """Ranges laid end to end: which range each number comes from, and the numbers."""
    which = np.repeat(np.arange(len(counts)), counts)
    return which, np.arange(len(which)) + (firsts - np.cumsum(counts) + counts)[which]


def nearest_of(owner: Index, cost: Floats) -> Integers:
    """For each distinct owner, the place of its least cost."""
    order = np.lexsort((cost, owner))
    return np.asarray(order[np.diff(owner[order], prepend=-1) != 0])
