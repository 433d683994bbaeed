"""One axis of whole nanoseconds, on which the sequences lie one after another. A place on it is a key."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from roadtest.core.arrays import Floats, Integers
from roadtest.core.errors import InputError, Location
from roadtest.core.objects import NANOSECONDS, ObjectList
from roadtest.perception.checklist.definition import Oracle
from roadtest.perception.indexing import Index, distinct, spread
from roadtest.perception.scene.boxes import Boxes
from roadtest.perception.scene.intake import sequence_codes

MOST_FRAMES = 20_000_000
MARGIN = 4000 * NANOSECONDS
"""Room around each sequence: more than any delay or tolerance."""
_NEVER = np.iinfo(np.int64).max


@dataclass(frozen=True, slots=True)
class Frames:
    """The frames that are judged, in order."""

    key: Integers
    sequence: Index
    time: Floats
    """In seconds, on the lists' own clock; NaN where they only number their frames."""
    number: Integers
    duration: Floats
    """The seconds until the next frame; NaN like `time`."""

    def __len__(self) -> int:
        return len(self.key)


class Clock:
    def __init__(self, lists: Sequence[Boxes], names: Sequence[str], oracle: Oracle) -> None:
        """Gives each list the column `acquired`, of keys."""
        self.names = names
        filled = [boxes.source for boxes in lists if len(boxes) or boxes.source.stamps is not None]
        self._timestamped = all("time" in objects.table.columns for objects in filled)
        self._by_number = not self._timestamped and all(
            "frame" in objects.table.columns for objects in filled
        )
        rates = _frame_rates(filled, names, oracle.synchronization.frame_rate)
        self.timed = self._timestamped or None not in rates
        if not (self.timed or self._by_number):
            raise InputError(
                "one list has time stamps and the other only frame numbers, so they share no time",
                Location(lists[1].source.source),
                "Give both the same column, or declare synchronization.frame_rate.",
            )
        self._period = np.array([round(NANOSECONDS / (rate or 1)) for rate in rates], np.int64)
        tables = [[own.source.table, own.source.stamps] for own in lists]
        times = [
            [self._times(table, own.source) for table in pair]
            for own, pair in zip(lists, tables, strict=True)
        ]
        self.spans = [self._span(own) for own in times]
        """For each list, the first and the last time of each sequence."""
        self._check_overlap(lists[1].source)
        first, last = (
            np.minimum(*(span[0] for span in self.spans)),
            np.maximum(*(span[1] for span in self.spans)),
        )
        self._first, self._last = np.where(first <= last, first, 0), np.where(first <= last, last, 0)
        if (self._last.astype(float) - self._first + 2 * MARGIN).sum() > 4e18:
            raise InputError(
                "the time stamps span centuries", Location(lists[1].source.source), "Check their unit."
            )
        lengths = self._last - self._first + 2 * MARGIN
        self._begins = np.cumsum(lengths) - lengths
        for boxes, ((sequence, time), _) in zip(lists, times, strict=True):
            boxes["acquired"] = self.keys(sequence, time)

    def numbers_frames(self, objects: ObjectList) -> bool:
        return self._by_number or not (self._timestamped or "time" in objects.table.columns)

    def keys(self, sequence: Index, time: Integers) -> Integers:
        return np.asarray(time + (self._begins + MARGIN - self._first)[sequence])

    def sequence_of(self, keys: Integers) -> Index:
        return (np.searchsorted(self._begins, keys, side="right") - 1).astype(np.int32)

    def keys_of(self, table: pl.DataFrame | None, objects: ObjectList) -> tuple[Integers, Integers]:
        """The rows of a table that lie in or near a sequence, and their keys."""
        sequence, time = self._times(table, objects)
        near = (
            (sequence >= 0) & (self._first[sequence] - MARGIN < time) & (time < self._last[sequence] + MARGIN)
        )
        return np.flatnonzero(near), self.keys(sequence[near], time[near])

    def stamps(self, boxes: Boxes) -> Integers:
        """The keys of a list's frames. Where frames are numbered, every number is a frame, however empty."""
        own = distinct(
            np.concatenate([boxes["acquired"], self.keys_of(boxes.source.stamps, boxes.source)[1]])
        )
        if not self.numbers_frames(boxes.source):
            return own
        used = np.flatnonzero(np.any([first <= last for first, last in self.spans], axis=0))
        period = self._period[used]
        first = -(-self._first[used] // period)
        counts = self._last[used] // period - first + 1
        if counts.sum() > MOST_FRAMES:
            raise InputError(
                f"the frame numbers span {counts.sum():,} frames, and at most {MOST_FRAMES:,} can be judged",
                Location(boxes.source.source),
                "If they are time stamps, name their column time or timestamp_us.",
            )
        which, numbers = spread(first, counts)
        return self.keys(used[which].astype(np.int32), numbers * period[which])

    def frames(self, keys: Integers) -> Frames:
        sequence = self.sequence_of(keys)
        time = keys - self.keys(sequence, np.zeros_like(keys))
        steps = np.diff(keys, append=0) / NANOSECONDS
        last = np.diff(sequence, append=-1) != 0
        # A sequence's last frame lasts as long as the one before it.
        alone = last & (np.diff(sequence, prepend=-1) != 0)
        lone_duration = 0.0 if self._timestamped else self._period[sequence] / NANOSECONDS
        duration = np.where(alone, lone_duration, np.where(last, np.roll(steps, 1), steps))
        place = np.arange(len(keys)) - np.searchsorted(sequence, sequence)
        number = time // self._period[sequence] if self._by_number else place
        unit = 1.0 if self.timed else np.nan
        return Frames(keys, sequence, time / NANOSECONDS * unit, number, duration * unit)

    @property
    def off_by_one(self) -> bool:
        """Whether one list seems to number its frames from 0, and the other from 1."""
        (first, last), (other_first, other_last) = self.spans
        both = (first < last) & (other_first < other_last)
        if not (self._by_number and both.any()):
            return False
        period, zero = self._period[both], np.minimum(first, other_first)[both] == 0
        early, late = (other_first[both] - first[both]) // period, (other_last[both] - last[both]) // period
        return bool(np.mean(zero & (np.abs(early) == 1) & (late == early)) >= 0.5)

    def no_shared_time(self, sequence: int, output: ObjectList, remedy: str) -> InputError:
        def span(first: Integers, last: Integers) -> str:
            if self._by_number:
                period = self._period[sequence]
                return f"frames {first[sequence] // period} to {last[sequence] // period}"
            return f"{first[sequence] / NANOSECONDS:.3f} s to {last[sequence] / NANOSECONDS:.3f} s"

        return InputError(
            f"the lists share no time in sequence '{self.names[sequence]}': the reference has "
            f"{span(*self.spans[0])}, and the output {span(*self.spans[1])}",
            Location(output.source),
            remedy,
        )

    def _times(self, table: pl.DataFrame | None, objects: ObjectList) -> tuple[Index, Integers]:
        if table is None or table.is_empty():
            return np.zeros(0, np.int32), np.zeros(0, np.int64)
        sequence = sequence_codes(table, self.names)
        name = (
            "frame"
            if "time" not in table.columns or (self._by_number and "frame" in table.columns)
            else "time"
        )
        if name not in table.columns or (name == "frame" and self._timestamped):
            raise InputError(
                "a table has no column time", Location(objects.source), "Give it the lists' times."
            )
        values = table[name].fill_null(_NEVER).to_numpy()
        if (wrong := np.abs(values) > (4e18 if name == "time" else 4e18 / self._period.max())).any():
            place = (
                objects.location(int(wrong.argmax())) if table is objects.table else Location(objects.source)
            )
            raise InputError(
                f"the {name} is missing or far too large", place, "Correct it, or remove the row."
            )
        return sequence, values * self._period[sequence] if name == "frame" else values

    def _span(self, parts: list[tuple[Index, Integers]]) -> tuple[Integers, Integers]:
        first, last = np.full(len(self.names), _NEVER), np.full(len(self.names), -_NEVER)
        for sequence, time in parts:
            np.minimum.at(first, sequence, time)
            np.maximum.at(last, sequence, time)
        return first, last

    def _check_overlap(self, output: ObjectList) -> None:
        (first, last), (other_first, other_last) = self.spans
        slack = 0 if self._by_number else NANOSECONDS // 10
        apart = np.maximum(first, other_first).astype(float) - np.minimum(last, other_last) > slack
        if (apart := apart & (first <= last) & (other_first <= other_last)).any():
            raise self.no_shared_time(
                int(apart.argmax()), output, "Put both on one clock, and check each one's unit."
            )


def _frame_rates(lists: list[ObjectList], names: Sequence[str], declared: float | None) -> list[float | None]:
    known: dict[str, float] = {}
    for objects in reversed(lists):
        if {"time", "frame"} <= set(objects.table.columns):
            frames, time = (pl.col(name).max() - pl.col(name).min() for name in ("frame", "time"))
            rates = objects.table.group_by("sequence").agg(rate=frames / time * NANOSECONDS)
            known |= dict(rates.filter(pl.col("rate").is_between(0.01, 10_000)).iter_rows())
        known |= objects.frame_rates
    return [declared or known.get(name) for name in names]
