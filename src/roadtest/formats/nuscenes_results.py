"""The JSON of nuScenes' detection and tracking results."""

import json
import math
from collections import Counter
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl

from roadtest.core.errors import InputError, Location
from roadtest.formats.delimited import opened, reading
from roadtest.formats.nuscenes import VECTORS, unpacked
from roadtest.formats.tables import quaternion_angles

SUFFIXES = (".json", ".json.gz")
_SHAPE = 'A result is {"meta": {...}, "results": {SAMPLE_TOKEN: [BOX, ...]}}.'
_VECTORS = VECTORS | {"velocity": ("vx", "vy")}
_FAULTS = (TypeError, ValueError, OverflowError)


def read_results(path: Path) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The boxes and the samples, both by `token`. `line` is a box's number in the file."""
    results = _samples(path)
    boxes = [box for own in results.values() for box in own]
    tokens = [token for token, own in results.items() for _ in own]

    def error(row: int, cause: str, remedy: str) -> InputError:
        place = f"box {row - tokens.index(tokens[row]) + 1} of sample '{tokens[row]}'"
        return InputError(f"{place} {cause}", Location(str(path)), remedy)

    for row, (box, token) in enumerate(zip(boxes, tokens, strict=True)):
        if not isinstance(box, dict):
            raise error(row, "is not an object with keys", _SHAPE)
        if box.get("sample_token", token) != token:
            raise error(row, f"has the sample_token '{box['sample_token']}'", "List it under its own sample.")

    def column(key: str, convert: Callable[[Any], Any], kind: Any, expected: str) -> pl.Series:
        values = []
        try:
            for box in boxes:
                values.append(convert(box.get(key)))
        except _FAULTS as fault:
            found = f"has the {key} {json.dumps(box[key])[:60]}" if key in box else f"has no {key}"
            raise error(len(values), found, f"Write it as {expected}.") from fault
        return pl.Series(key, values, kind)

    task = "tracking" if boxes and {"tracking_name", "tracking_score"} & {*boxes[0]} else "detection"
    columns = [
        pl.Series("token", tokens, pl.String),
        column(f"{task}_name", _text, pl.Categorical, "the name of a class").alias("class"),
        column(f"{task}_score", _number, pl.Float64, "a number").alias("score"),
        column("tracking_id", _identifier, pl.Categorical, "text or a number").alias("id")
        if task == "tracking"
        else column("attribute_name", _attribute, pl.String, "text").alias("attribute"),
    ]
    for key, parts in _VECTORS.items():
        convert = _velocity if key == "velocity" else partial(_numbers, len(parts))
        columns.append(column(key, convert, pl.List(pl.Float64), f"the numbers [{', '.join(parts)}]"))
    table = unpacked(pl.DataFrame(columns), _VECTORS, path)
    _check_rotations(table, error)
    table = table.with_columns(heading=quaternion_angles()["heading"]).drop(VECTORS["rotation"])
    return table.with_row_index("line", 1), pl.DataFrame({"token": list(results)}, {"token": pl.String})


def _samples(path: Path) -> dict[str, list[Any]]:
    def once_each(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        """Of two equal keys JSON keeps the last, which would lose a sample's boxes."""
        if len(merged := dict(pairs)) < len(pairs):
            key = Counter(key for key, _ in pairs).most_common(1)[0][0]
            raise InputError(f"the key '{key}' stands twice", Location(str(path)), "Merge the two entries.")
        return merged

    with reading(path), opened(path) as file:
        text = file.read()
    try:
        whole = json.loads(text, object_pairs_hook=once_each)
    except json.JSONDecodeError as error:
        place = Location(str(path), error.lineno, error.colno)
        raise InputError(f"not valid JSON: {error.msg}", place, _SHAPE) from error
    except (ValueError, RecursionError) as error:
        raise InputError(f"not valid JSON: {error}", Location(str(path)), _SHAPE) from error
    if not isinstance(whole, dict) or not isinstance(results := whole.get("results"), dict):
        raise InputError(
            "this is no nuScenes result: it has no object 'results'", Location(str(path)), _SHAPE
        )
    for token, boxes in results.items():
        if not isinstance(boxes, list):
            cause = f"sample '{token}' is not a list of boxes"
            raise InputError(cause, Location(str(path)), "Write [] for a sample without any.")
    return results


def _text(value: Any) -> str:
    if not isinstance(value, str) or not value.strip():
        raise TypeError
    return value.strip()


def _identifier(value: Any) -> str:
    return str(value) if isinstance(value, int | float) and math.isfinite(value) else _text(value)


def _attribute(value: Any) -> str | None:
    return value if value in (None, "") else _text(value)


def _number(value: Any) -> float:
    if not math.isfinite(number := float(value)):
        raise ValueError
    return number


def _numbers(count: int, value: Any) -> list[float]:
    if not isinstance(value, list) or len(value) != count:
        raise TypeError
    numbers = [*map(float, value)]
    if not math.isfinite(sum(numbers)):
        raise ValueError
    return numbers


def _velocity(value: Any) -> list[float]:
    """Python writes an unknown one as NaN, and other writers as null. Some add a third number."""
    if value is None:
        return [math.nan, math.nan]
    if not isinstance(value, list) or len(value) not in (2, 3):
        raise TypeError
    return [math.nan if own is None else float(own) for own in value[:2]]


def _check_rotations(table: pl.DataFrame, error: Callable[[int, str, str], InputError]) -> None:
    w, x, y, z = (table[name] ** 2 for name in VECTORS["rotation"])
    remedy = "Write it as [qw, qx, qy, qz]; SciPy and ROS put qw last."
    if (zero := w + x + y + z == 0).any():
        raise error(zero.arg_true()[0], "has a rotation of four zeros", remedy)
    # With qw last, a heading reads as a roll. No road tilts a tenth of the boxes by 60 degrees.
    tilted = w + z - x - y < 0.5 * (w + x + y + z)
    if tilted.sum() > 0.1 * table.height:
        cause = f"lies on its side or upside down, as do {tilted.sum():,} of all {table.height:,}"
        raise error(tilted.arg_true()[0], cause, remedy)
