"""The text files of KITTI and of MOTChallenge."""

import configparser
import math
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Literal, TypeAlias

import polars as pl

from roadtest.core.errors import InputError, Location
from roadtest.formats.delimited import Kinds, Line, read_rows, whole

Layout: TypeAlias = Literal["kitti", "kitti-object", "mot"]

KITTI_RATE = 10.0
_KITTI_OBJECT: Kinds = {"class": pl.Categorical} | dict.fromkeys(
    [
        "truncation",
        "occlusion",
        "alpha",
        "left",
        "top",
        "right",
        "bottom",
        "height",
        "width",
        "length",
        "x",
        "y",
        "z",
        "rotation_y",
        "score",
    ],
    pl.Float64,
)
_COLUMNS: dict[Layout, tuple[Kinds, int]] = {
    "kitti": ({"frame": pl.Float64, "id": pl.Float64, **_KITTI_OBJECT}, 17),
    "kitti-object": (_KITTI_OBJECT, 15),
    "mot": (
        dict.fromkeys(
            ["frame", "id", "left", "top", "width", "height", "conf", "class", "visibility", "z"], pl.Float64
        ),
        6,
    ),
}
"""Each layout's columns, and how many of them every row has."""
_MOT_CLASSES = [
    "pedestrian",
    "person_on_vehicle",
    "car",
    "bicycle",
    "motorbike",
    "non_motorized_vehicle",
    "static_person",
    "distractor",
    "occluder",
    "ground_occluder",
    "full_occluder",
    "reflection",
    "crowd",
]


def layout_of(line: Line) -> Layout | None:
    numbers = line.numbers
    if 15 <= len(numbers) <= 18 and not numbers[2 if len(numbers) > 16 else 0]:
        return "kitti" if len(numbers) > 16 else "kitti-object"
    return "mot" if 6 <= len(numbers) <= 10 else None


def names_a_benchmark(header: Line) -> bool:
    """Whether a header only spells out one of these layouts, whose rules a plain table would lose."""
    cells = [cell.lower() for cell in header.cells if cell]
    return (len(cells) >= 15 and "alpha" in cells[3:6]) or (
        cells[2:4] == ["bb_left", "bb_top"] and len(cells) <= 10
    )


def read_file(path: Path, layout: Layout, first: Line, role: str) -> pl.DataFrame:
    table = read_rows(path, first, first.number - 1, *_COLUMNS[layout])
    if layout == "mot":
        return _mot(table, role, str(path))
    return table.with_columns(frame=0.0, id=-1.0) if layout == "kitti-object" else table


def _mot(table: pl.DataFrame, role: str, source: str) -> pl.DataFrame:
    """The eighth column is a class since 2016; before, and in trackers' files, it is a position or -1."""
    classed = {"class", "visibility"} <= {*table.columns} and _has_classes(table, source)
    places = table["class"].cast(pl.Int64) - 1 if classed else pl.zeros(table.height, pl.Int64, eager=True)
    return table.select(
        *("line", "frame", "id", "left", "top"),
        (pl.col("left") + pl.col("width")).alias("right"),
        (pl.col("top") + pl.col("height")).alias("bottom"),
        pl.Series("class", _MOT_CLASSES, pl.Categorical).gather(places),
        *[pl.col("conf").alias("flag" if role == "reference" else "score")] * ("conf" in table.columns),
        *["visibility"] * classed,
    )


def _has_classes(table: pl.DataFrame, source: str) -> bool:
    """One wrong row must not turn every distractor of a file into a pedestrian."""
    known = table["class"].is_in([float(own + 1) for own in range(len(_MOT_CLASSES))]).fill_null(False)
    fits = known & (table["visibility"].abs() <= 1).fill_null(False)
    if fits.all() or fits.sum() <= table.height / 2:
        return fits.all()
    row = table.row((~fits).arg_true()[0], named=True)
    raise InputError(
        f"the class is {row['class']} and the visibility {row['visibility']}, unlike those of most rows",
        Location(source, row["line"]),
        f"MOTChallenge's classes run from 1 to {len(_MOT_CLASSES)}, and a visibility is at most 1.",
    )


def finished(table: pl.DataFrame, layout: str, files: Sequence[str]) -> pl.DataFrame:
    """From the rows of all files. Negative ids, and KITTI's other stand-ins, become nulls."""
    columns = [whole(table, "frame", [*files]), whole(table, "id", [*files])]
    lazy = table.with_columns(columns).lazy().with_columns(id=pl.when(pl.col("id") >= 0).then("id"))
    if layout != "mot":
        # From the camera's axes and the middle of the box's bottom, to x ahead, y left and the box's centre.
        placed = pl.col("z") != -1000
        placed &= ~(
            (pl.col("height") == -1000) | ((pl.col("x") == -1) & (pl.col("y") == -1) & (pl.col("z") == -1))
        )
        sizes = {name: pl.when(pl.col(name) >= 0).then(name) for name in ("length", "width", "height")}
        lazy = lazy.with_columns(
            **sizes,
            x=pl.when(placed).then("z"),
            y=pl.when(placed).then(-pl.col("x")),
            z=pl.when(placed).then(sizes["height"] / 2 - pl.col("y")),
            heading=pl.when(placed & (pl.col("rotation_y") != -10)).then(-pl.col("rotation_y") - math.pi / 2),
        ).drop("alpha", "rotation_y")
    table = lazy.collect()
    return table.drop(
        name
        for name in ("score", "flag")
        if name in table.columns and table[name].null_count() == table.height
    )


def mot_rate(path: Path) -> float | None:
    """From a `seqinfo.ini` beside the file or its folder."""
    parser = configparser.ConfigParser()
    with suppress(configparser.Error, ValueError):
        parser.read([path.parent.parent / "seqinfo.ini", path.parent / "seqinfo.ini"], "utf-8-sig")
        return rate if 0.01 <= (rate := parser.getfloat("Sequence", "frameRate")) <= 10_000 else None
    return None
