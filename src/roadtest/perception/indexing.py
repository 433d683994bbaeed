"""Working along tracks and groups of rows without sorting them."""

from typing import Any, TypeAlias

import numpy as np
import polars as pl
from numpy.typing import NDArray

from roadtest.core.arrays import Floats, Integers, Mask
from roadtest.core.compiled import kernel

Index: TypeAlias = NDArray[np.int32]
"""Numbers of rows, frames or tracks; -1 is none."""
_ODD = 0x61C8864680B583EB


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


def numbered(keys: Integers | Index) -> tuple[Index, Integers]:
    """The distinct keys in order, and for each key its place among them."""
    if len(keys) and keys.min() >= 0 and (size := int(keys.max()) + 1) <= 4 * len(keys) + 10_000:
        present = np.zeros(size, np.bool_)
        present[keys] = True
        return (np.cumsum(present, dtype=np.int32) - 1)[keys], np.flatnonzero(present)
    places, bits, count = np.empty(len(keys), np.int32), 12, -1
    while count < 0:
        bits += 3
        known = np.empty(1 << bits - 1, np.int64)
        count = _hash(
            keys.astype(np.int64, copy=False), bits, np.full(1 << bits, -1, np.int32), known, places
        )
    order, rank = np.argsort(known[:count]), np.empty(count, np.int32)
    rank[order] = np.arange(count)
    return rank[places], known[order]


@kernel
def _hash(keys: Integers, bits: int, slots: Index, known: Integers, places: Index) -> int:
    """Numbers the keys as they first appear; -1 if there are more than `known` has room for."""
    count = 0
    for row in range(len(keys)):
        slot = (keys[row] * _ODD >> 64 - bits) & (len(slots) - 1)
        while slots[slot] >= 0 and known[slots[slot]] != keys[row]:
            slot = (slot + 1) & (len(slots) - 1)
        if slots[slot] < 0:
            if count == len(known):
                return -1
            slots[slot], known[count] = count, keys[row]
            count += 1
        places[row] = slots[slot]
    return count


def combined(first: NDArray[Any], second: NDArray[Any]) -> Index:
    """A number for each distinct pair of numbers from 0 up."""
    return numbered(paired_keys(first, second, count_of(second)))[0]


def paired_keys(first: NDArray[Any], second: NDArray[Any], count: int) -> Integers:
    """`count` is above every second number."""
    keys = np.multiply(first, count, dtype=np.int64)
    keys += second
    return np.asarray(keys)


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
