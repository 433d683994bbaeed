"""Moving objects from one list's time stamps onto another's."""

from typing import NamedTuple

import numpy as np

from roadtest.core.arrays import Floats, Integers, Mask
from roadtest.core.errors import InputError, Location
from roadtest.core.objects import NANOSECONDS
from roadtest.perception.indexing import distinct, following, previous, spread
from roadtest.perception.scene.boxes import Boxes, Column
from roadtest.perception.scene.clock import MOST_FRAMES, Clock


class Cadence(NamedTuple):
    """How often a list has a frame, in nanoseconds."""

    period: int
    silence: int
    """A longer wait between two stamps hides frames in which the system saw nothing."""


def cadence(stamps: Integers, clock: Clock, max_gap: float) -> Cadence | None:
    steps = np.diff(stamps)[np.diff(clock.sequence_of(stamps)) == 0]
    if not len(steps):
        return None
    longest = round(max_gap * NANOSECONDS)
    # The lower quartile, since the waits of a system that is often silent would pull the median up.
    period = min(int(np.quantile(steps, 0.25, method="lower")), longest)
    return Cadence(period, min(3 * period // 2, longest))


def too_slow(stamps: Integers, clock: Clock, max_gap: float) -> bool:
    """Whether most of a list's frames are too far apart to be bridged."""
    steps = np.diff(stamps)[np.diff(clock.sequence_of(stamps)) == 0]
    return bool(len(steps) and np.median(steps) > round(max_gap * NANOSECONDS))


def snapped(keys: Integers, onto: Integers, tolerance: float) -> Integers:
    """Each key, or the nearest of `onto` if that is within the tolerance."""
    if not len(onto):
        return keys
    nearest = onto[np.searchsorted(onto[:-1] + np.diff(onto) // 2, keys)]
    return np.where(np.abs(nearest - keys) <= tolerance * NANOSECONDS, nearest, keys)


def completed(stamps: Integers, other: Integers, clock: Clock, max_gap: float) -> Integers:
    """A list's stamps, and more at its usual pace wherever it is silent while the other list goes on.

    A table has no row for a frame without objects. Without these stamps, whatever the other list
    holds at such a time would never be judged.
    """
    usual = cadence(stamps, clock, max_gap) or cadence(other, clock, max_gap)
    own, others = clock.sequence_of(stamps), clock.sequence_of(other)
    unheard = other[~np.isin(others, own)]
    if usual is None or not len(stamps):
        return distinct(np.concatenate([stamps, unheard]))
    period, waits = usual.period, np.diff(stamps)
    silent = np.flatnonzero((np.diff(own) == 0) & (waits > usual.silence))
    parts = np.maximum(np.round(waits[silent] / period).astype(np.int64), 2)
    first, last = (np.searchsorted(own, np.intersect1d(own, others), side) for side in ("left", "right"))
    begin, end = (
        other[np.searchsorted(others, own[first], side) - (side == "right")] for side in ("left", "right")
    )
    origins = np.concatenate([stamps[silent], stamps[first], stamps[last - 1]])
    steps = np.concatenate(
        [waits[silent] // parts, np.full(len(first), -period), np.full(len(first), period)]
    )
    counts = np.maximum(
        np.concatenate([parts - 1, (stamps[first] - begin) // period, (end - stamps[last - 1]) // period]), 0
    )
    if counts.sum() > MOST_FRAMES:
        raise InputError(
            f"stamps {period / NANOSECONDS:g} s apart would make more than {MOST_FRAMES:,} frames",
            Location("synchronization.interpolate"),
            "Give all objects of a frame the same time stamp.",
        )
    which, number = spread(np.ones_like(counts), counts)
    return distinct(np.concatenate([stamps, unheard, origins[which] + number * steps[which]]))


def interpolated(boxes: Boxes, stamps: Integers, targets: Integers, usual: Cadence | None) -> Boxes:
    """The list at the targets. A track is bridged only from one of its list's frames to the next.

    The ends of a track that lie between targets stay as rows, whose `overhang` says by how many seconds;
    it is infinite for a piece of track that holds no target at all, and 0 for the other rows.
    """
    key, track, own = boxes["key"], boxes["track"], np.arange(len(boxes))
    after = following(track, np.ones(len(boxes), np.bool_))
    place = np.searchsorted(stamps, key)
    bridged = (
        (after >= 0) & (place[after] == place + 1) & (key[after] - key <= (usual.silence if usual else 0))
    )
    first = np.searchsorted(targets, key)
    counts = np.searchsorted(targets, np.where(bridged, key[after], key + 1)) - first
    earlier, target = spread(first, counts)
    later = np.where(targets[target] > key[earlier], after[earlier], earlier)
    weight = (targets[target] - key[earlier]) / np.maximum(key[later] - key[earlier], 1)

    begins = np.ones(len(boxes), np.bool_)
    begins[after[bridged]] = False
    piece = np.where(begins, own, previous(track, begins))
    unseen = np.bincount(piece, counts, len(boxes))[piece] == 0
    ahead, behind = targets[np.minimum(first, len(targets) - 1)] - key, key - targets[first - 1]
    ends = np.flatnonzero((ahead != 0) & (begins | (~bridged & ~unseen)))
    overhang = np.where(unseen, np.inf, np.where(begins, ahead, behind) / NANOSECONDS)[ends]
    return _in_order(boxes, (earlier, later, weight, targets[target]), ends, overhang)


def gaps_filled(boxes: Boxes, among: Mask, frames: Integers, backwards: bool) -> Boxes:
    """The list, and an object in each frame in which a track of `among` is absent between two others."""
    key, track = boxes["key"], boxes["track"]
    after = following(track, among)
    rows = np.flatnonzero(among & (after >= 0))
    # In a frame, the filled objects follow the others in the order in which their tracks appeared.
    appeared = np.full(len(boxes) + int(track.max(initial=0)) + 1, len(boxes))
    np.minimum.at(appeared, track[rows], rows)
    rows = rows[boxes["frame"][after[rows]] > boxes["frame"][rows] + 1]
    rows = rows[np.argsort(appeared[track[rows]], kind="stable")]
    first = np.searchsorted(frames, key[rows], side="right")
    which, frame = spread(first, np.maximum(np.searchsorted(frames, key[after[rows]]) - first, 0))
    if not len(which):
        return boxes
    earlier, later = rows[which], after[rows[which]]
    weight = (key[later] - frames[frame] if backwards else frames[frame] - key[earlier]) / (
        key[later] - key[earlier]
    )
    return _in_order(boxes, (earlier, later, weight, frames[frame]), np.arange(len(boxes)))


def _in_order(
    boxes: Boxes,
    between: tuple[Column, Column, Column, Column],
    kept: Integers,
    overhang: Floats | None = None,
) -> Boxes:
    """Some rows as they are, and then new ones from the rows before and after, a weight and a key."""
    own: tuple[Column, ...] = (kept, kept, np.zeros(len(kept)), boxes["key"][kept])
    earlier, later, weight, key = (np.concatenate(pair) for pair in zip(own, between, strict=True))
    order = np.argsort(key, kind="stable")
    blended = boxes.blend(earlier[order], later[order], weight[order])
    blended["key"] = key[order]
    blended["interpolated"] = (earlier != later)[order] | blended["interpolated"]
    if overhang is not None:
        blended["overhang"] = np.append(overhang, np.zeros(len(key) - len(kept)))[order]
    return blended
