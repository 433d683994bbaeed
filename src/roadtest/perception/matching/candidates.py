"""The pairs of a reference object and an output that are near enough to matter."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from roadtest.core.arrays import Floats, Integers, Mask
from roadtest.core.compiled import kernel
from roadtest.core.errors import InputError, Location
from roadtest.perception.indexing import Index, count_of, numbered, paired_keys, starts_of
from roadtest.perception.matching.distances import Ruler
from roadtest.perception.scene.arranging import Scene

MOST_PAIRS = 150_000_000
_AT_ONCE = 1 << 16
_LEFT, _TOP, _RIGHT, _BOTTOM = range(4)


@dataclass(frozen=True, eq=False)
class Pairs:
    """Sorted by the reference's row, and then by the output's."""

    reference: Index
    output: Index
    distance: Floats
    cost: Floats
    """The distance with penalties, which is what thresholds apply to."""
    references: int
    outputs: int
    """How many rows each list has."""

    def __len__(self) -> int:
        return len(self.cost)

    @cached_property
    def starts(self) -> Index:
        return starts_of(self.reference, self.references)

    def where(self, kept: Mask) -> "Pairs":
        if kept.all():
            return self
        distance = self.distance[kept]
        cost = distance if self.cost is self.distance else self.cost[kept]
        return Pairs(self.reference[kept], self.output[kept], distance, cost, self.references, self.outputs)

    def among(self, reference: Mask, output: Mask) -> "Pairs":
        return self.where(reference[self.reference] & output[self.output])


@dataclass(frozen=True, eq=False)
class TrackPairs:
    """The distinct pairs of tracks among some pairs of rows, sorted by the reference's track."""

    of_pair: Index
    reference: Index
    output: Index

    @classmethod
    def of(cls, pairs: Pairs, reference_track: Index, output_track: Index) -> "TrackPairs":
        count = max(count_of(output_track), 1)
        of_pair, keys = numbered(
            paired_keys(reference_track[pairs.reference], output_track[pairs.output], count)
        )
        return cls(of_pair, (keys // count).astype(np.int32), (keys % count).astype(np.int32))


def find_pairs(scene: Scene, ruler: Ruler, among: list[Mask], same_class: bool) -> Pairs:
    """Those of some rows of each list that are in the same frame, at a cost below the ruler's reach."""
    rows = [np.flatnonzero(mask).astype(np.int32) for mask in among]
    starts = [
        starts_of(boxes["frame"][own], len(scene.frames))
        for boxes, own in zip(scene.lists, rows, strict=True)
    ]
    crowd = int(np.diff(starts[1]).max(initial=0))
    found, work = np.empty((2, max(_AT_ONCE, crowd)), np.int32), np.empty((2, crowd + 2), np.int32)
    parts: list[list[Index | Floats]] = [
        [np.zeros(0, np.int32), np.zeros(0, np.int32), np.zeros(0), np.zeros(0)]
    ]
    total = 0
    # A few frames at a time, so that what is worked out for them stays small.
    cuts = np.unique(
        [
            0,
            *np.searchsorted(starts[0] + starts[1], np.arange(0, sum(map(len, rows)), _AT_ONCE)),
            len(scene.frames),
        ]
    )
    for first, last in pairwise(cuts):
        some = [own[start[first] : start[last]] for own, start in zip(rows, starts, strict=True)]
        if not all(map(len, some)):
            continue
        lists = [boxes.take(own) for boxes, own in zip(scene.lists, some, strict=True)]
        groups = [boxes["group"] * np.int32(same_class) for boxes in lists]
        sides = [
            (ruler.bounds(boxes), start[first : last + 1] - start[first], group)
            for boxes, start, group in zip(lists, starts, groups, strict=True)
        ]
        progress = np.zeros(2, np.int64)
        while progress[0] < last - first:
            count = _overlapping(*sides[0], *sides[1], progress, work, found)
            pair = [
                boxes.take(own) for boxes, own in zip(lists, found[:, :count].astype(np.int64), strict=True)
            ]
            if (total := total + count) > MOST_PAIRS:
                raise InputError(
                    f"more than {MOST_PAIRS:,} pairs of objects are near each other",
                    Location(scene.output.source.source),
                    "Check the units, and that frames are told apart; or judge fewer sequences.",
                )
            if count:
                distance = ruler.distance(*pair)
                cost = ruler.cost(pair[0], pair[1], distance) if ruler.adjusts else distance
                near = np.flatnonzero(cost < ruler.reach)
                parts.append(
                    [
                        some[0][found[0, near]],
                        some[1][found[1, near]],
                        distance[near],
                        cost[near if ruler.adjusts else near[:0]],
                    ]
                )
    columns = list(zip(*parts, strict=True))
    parts.clear()
    reference, output, distance, cost = (np.concatenate(columns.pop(0)) for _ in range(4))
    return Pairs(reference, output, distance, cost if ruler.adjusts else distance, *map(len, scene.lists))


@kernel
def _overlapping(
    own: Floats,
    own_starts: Index,
    own_groups: Index,
    other: Floats,
    other_starts: Index,
    other_groups: Index,
    progress: Integers,
    work: Index,
    found: Index,
) -> int:
    """Finds overlapping rectangles until `found` is full. `progress` is the frame and row to go on from.

    In each frame the other list is sorted into as many strips as it has objects, so a crowd is not squared.
    """
    count, strips, members = 0, work[0], work[1]
    for frame in range(progress[0], len(own_starts) - 1):
        first, size = other_starts[frame], other_starts[frame + 1] - other_starts[frame]
        low, high, widest = np.inf, -np.inf, 0.0
        for row in range(first, first + size):
            low, high = min(low, other[row, _LEFT]), max(high, other[row, _LEFT])
            widest = max(widest, other[row, _RIGHT] - other[row, _LEFT])
        density = (size - 1) / (high - low) if high - low > 1e-9 else 0.0
        for strip in range(size + 2):
            strips[strip] = 0
        for row in range(first, first + size):
            strips[int((other[row, _LEFT] - low) * density) + 2] += 1
        for strip in range(size + 1):
            strips[strip + 1] += strips[strip]
        for row in range(first, first + size):
            strip = int((other[row, _LEFT] - low) * density) + 1
            members[strips[strip]] = row
            strips[strip] += 1
        for row in range(max(own_starts[frame], progress[1]), own_starts[frame + 1] if size else 0):
            if count + size > found.shape[1]:
                progress[0], progress[1] = frame, row
                return count
            begin = int(min(max((own[row, _LEFT] - widest - low) * density - 1, 0.0), size))
            end = int(min(max((own[row, _RIGHT] - low) * density + 1, 0.0), size))
            row_start = count
            for member in members[strips[begin] : strips[end]]:
                across = own[row, _TOP] <= other[member, _BOTTOM] and other[member, _TOP] <= own[row, _BOTTOM]
                along = own[row, _LEFT] <= other[member, _RIGHT] and other[member, _LEFT] <= own[row, _RIGHT]
                if across and along and own_groups[row] == other_groups[member]:
                    place = count
                    while place > row_start and found[1, place - 1] > member:
                        found[1, place] = found[1, place - 1]
                        place -= 1
                    found[0, count], found[1, place] = row, member
                    count += 1
    progress[0] = len(own_starts) - 1
    return count
