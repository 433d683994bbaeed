"""From a table to checked columns, with numbers for sequences, classes and tracks."""

from collections.abc import Sequence
from fnmatch import fnmatchcase
from functools import partial

import numpy as np
import polars as pl

from roadtest.core.arrays import Floats
from roadtest.core.errors import InputError, Location
from roadtest.core.objects import CLASS_PROBABILITY, NANOSECONDS, SIZE, VELOCITY, ObjectList
from roadtest.perception.checklist.sections import Labelling
from roadtest.perception.checklist.values import class_name
from roadtest.perception.indexing import Index, coded, combined, count_of, following, numbered, previous
from roadtest.perception.scene.boxes import Boxes

UNCLASSIFIED = "object"
"""The class of every row of a list without classes."""
LARGEST, MOST_CLASSES = 1e12, 200
_STRUCTURE = ("sequence", "id", "class", "time", "output_time", "frame", "file", "line")
_SAMPLE = 100_000
_LONGEST_DIFFERENCE = 1.5
"""Seconds between two samples of a track from which a velocity is still estimated."""


def sequence_codes(table: pl.DataFrame, names: Sequence[str]) -> Index:
    """-1 for a sequence that is not among the names."""
    places, own = coded(table["sequence"])
    numbers = {name: number for number, name in enumerate(names)}
    return np.array([numbers.get(name, -1) for name in own], np.int32)[places]


def read_columns(objects: ObjectList, role: str, sequences: Sequence[str]) -> Boxes:
    table = objects.table
    boxes = Boxes(objects, role, table.height)
    boxes["row"] = np.arange(table.height, dtype=np.int32)
    for column in table.iter_columns():
        if column.name not in _STRUCTURE and column.dtype.is_numeric():
            boxes[column.name] = column.cast(pl.Float64).to_numpy()
            _check_numbers(boxes, column)
    if len(boxes) and ("vx" in boxes) != ("vy" in boxes):
        own, other = VELOCITY if "vx" in boxes else VELOCITY[::-1]
        raise InputError(
            f"the {role} has {own} but no {other}",
            Location(objects.source),
            f"Add {other}, or say --{role}-column {own}= to work both out from the tracks.",
        )
    boxes["sequence"] = sequence_codes(table, sequences)
    if boxes.has("left", "top", "right", "bottom"):
        boxes.derive("image_width", lambda: boxes["right"] - boxes["left"])
        boxes.derive("image_height", lambda: boxes["bottom"] - boxes["top"])
    return boxes


def _check_numbers(boxes: Boxes, column: pl.Series) -> None:
    name, values = column.name, boxes[column.name]
    least = 0.0 if name in (*SIZE, "var_x", "var_y") else -LARGEST
    if not len(values) or least <= values.min() <= values.max() <= LARGEST:
        return
    wrong = ~((least <= values) & (values <= LARGEST)) & column.is_not_null().to_numpy()
    # Benchmarks write NaN for a velocity that cannot be known.
    wrong &= ~np.isnan(values) if name in VELOCITY else True
    if wrong.any():
        value = values[wrong.argmax()]
        kind = "NaN, not a number" if np.isnan(value) else f"{value:g}, which no object can have"
        raise boxes.error(int(wrong.argmax()), f"{name} is {kind}", "Correct the value, or remove the row.")


def name_classes(lists: Sequence[Boxes], labelling: Labelling) -> list[str]:
    """Gives each list the column `label`, which points into the names that this returns."""

    def renamed(text: str) -> str:
        name = class_name(text)
        return next((new for old, new in labelling.rename.items() if fnmatchcase(name, old)), name)

    found = [_own_classes(boxes) for boxes in lists]
    names = sorted({renamed(text) for _, texts in found for text in texts})
    if len(names) > MOST_CLASSES:
        raise InputError(
            f"there are {len(names):,} classes, such as '{names[0]}', and may be at most {MOST_CLASSES}",
            Location(lists[0].source.source),
            "Check which column is the class, or merge classes under labelling.rename.",
        )
    for boxes, (places, texts) in zip(lists, found, strict=True):
        if (empty := np.array([not text.strip() for text in texts], np.bool_)[places]).any():
            raise boxes.error(
                int(empty.argmax()), "this object has no class", "Fill it in, or remove the row."
            )
        boxes["label"] = np.array([names.index(renamed(text)) for text in texts], np.int32)[places]
        probabilities = {name: boxes.filled(name) for name in _probabilities(boxes)}
        for new in {renamed(name.removeprefix(CLASS_PROBABILITY)) for name in probabilities}:
            boxes[f"belief.{new}"] = np.add.reduce(
                [
                    own
                    for name, own in probabilities.items()
                    if renamed(name.removeprefix(CLASS_PROBABILITY)) == new
                ]
            )
    return names


def _probabilities(boxes: Boxes) -> list[str]:
    return [name for name in boxes.names if name.startswith(CLASS_PROBABILITY)]


def _own_classes(boxes: Boxes) -> tuple[Index, list[str]]:
    if boxes.given("class"):
        return coded(boxes.source.table["class"])
    if names := _probabilities(boxes):
        likeliest = np.argmax([boxes.filled(name) for name in names], axis=0).astype(np.int32)
        return likeliest, [name.removeprefix(CLASS_PROBABILITY) for name in names]
    return np.zeros(len(boxes), np.int32), [UNCLASSIFIED] * bool(len(boxes))


def has_ids(boxes: Boxes) -> bool:
    table = boxes.source.table
    return table.is_empty() or (boxes.given("id") and table["id"].null_count() < table.height)


def number_tracks(boxes: Boxes, sequences: Sequence[str], notes: list[str]) -> None:
    """Adds the column `track` to rows in the order of time. A row without an id is a track of its own."""
    if not len(boxes) or not has_ids(boxes):
        boxes["track"], boxes["anonymous"] = (
            np.arange(len(boxes), dtype=np.int32),
            np.zeros(len(boxes), np.bool_),
        )
        return
    ids = boxes.source.table["id"]
    codes = numbered(ids.fill_null(0).to_numpy())[0] if ids.dtype.is_integer() else _id_codes(ids)
    track, anonymous = (
        combined(boxes["sequence"], codes[boxes["row"]]),
        ids.is_null().to_numpy()[boxes["row"]],
    )
    track[anonymous] = count_of(track) + np.arange(anonymous.sum())
    if _first_duplicate(boxes, track):
        track = combined(track, boxes["label"])
        if duplicate := _first_duplicate(boxes, track):
            first, second = duplicate
            raise boxes.error(
                second,
                f"duplicate id: '{ids[int(boxes['row'][second])]}' stands twice in one frame of sequence "
                f"'{sequences[boxes['sequence'][second]]}', also at {boxes.place(first)}",
                "Give each object of a frame an id of its own. If the rows belong to different frames or "
                "sequences, check those columns: a spreadsheet rounds long time stamps.",
            )
        notes.append(
            f"The {boxes.role} has duplicate ids in a frame, in different classes; ids are taken by class."
        )
    boxes["track"], boxes["anonymous"] = track, anonymous


def _id_codes(ids: pl.Series) -> Index:
    """`7.0` is `7`: pandas writes whole numbers so in any batch of rows with a gap."""
    places, texts = coded(ids)
    if not any(text.endswith(".0") for text in texts):
        return places
    plain = [text[:-2] if text.endswith(".0") and text[:-2].isdigit() else text for text in texts]
    first: dict[str, int] = {}
    return np.array([first.setdefault(text, len(first)) for text in plain], np.int32)[places]


def _first_duplicate(boxes: Boxes, track: Index) -> tuple[int, int] | None:
    before = previous(track, np.ones(len(track), np.bool_))
    twice = (before >= 0) & (boxes["key"][before] == boxes["key"])
    return (int(before[twice.argmax()]), int(twice.argmax())) if twice.any() else None


def stamped_by_object(boxes: Boxes) -> bool:
    """Whether tracks hardly ever go on at their list's next stamp, as when a sweep stamps each object."""
    key, track = boxes["key"][:_SAMPLE], boxes["track"][:_SAMPLE]
    before = previous(track, np.ones(len(track), np.bool_))
    place = np.cumsum(np.diff(key, prepend=key[:1]) != 0)
    steps = (place - place[before])[before >= 0]
    return len(steps) >= 4 and bool(np.mean(steps > 1) > 0.75)


def estimate_velocities(boxes: Boxes) -> None:
    """For a list without them: differences over each row's neighbours on its track."""

    def rate(axis: str) -> Floats:
        every, own = np.ones(len(boxes), np.bool_), np.arange(len(boxes))
        before, after = previous(boxes["track"], every), following(boxes["track"], every)
        steps = (before >= 0).astype(np.int8) + (after >= 0)
        before, after = np.where(before < 0, own, before), np.where(after < 0, own, after)
        seconds = (boxes["acquired"][after] - boxes["acquired"][before]) / NANOSECONDS
        seconds[(seconds <= 0) | (seconds > steps * _LONGEST_DIFFERENCE)] = np.nan
        return np.asarray((boxes[axis][after] - boxes[axis][before]) / seconds)

    if boxes.has("x", "y") and not boxes.has(*VELOCITY):
        for axis in "xy":
            boxes.derive(f"v{axis}", partial(rate, axis))
