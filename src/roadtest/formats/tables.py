"""Plain tables of objects or of ego poses: CSV, Parquet, Feather, or a Polars frame."""

import math
import re
from collections.abc import Iterable
from itertools import islice
from pathlib import Path

import polars as pl

from roadtest.core.errors import InputError, Location
from roadtest.core.objects import NANOSECONDS, POSE
from roadtest.formats.columns import TEXTS, ColumnMap, Meaning
from roadtest.formats.delimited import Line, converted, read_rows, reading, whole
from roadtest.formats.packing import refuse_inflated

BINARY = (".parquet", ".feather", ".arrow")
_TIMES = ("time", "output_time")
_ROUNDED = re.compile(r"\d([.,]\d{1,9})?E\+(09|1\d)", re.IGNORECASE)
_MOST_SECONDS, _MOST_RADIANS = 4e9, 50.0
_SAME_PLACE = 5.0
"""Metres that the ego may drive while one frame is taken."""


def is_header(line: Line, columns: ColumnMap) -> bool:
    names = [own.name for cell in line.cells if (own := columns.meaning(cell))]
    return len(names) >= 3 and not any(line.numbers) and bool({"time", "frame", "token"} & {*names})


def _kind(meaning: Meaning, columns: ColumnMap) -> type[pl.DataType]:
    if meaning.name in TEXTS:
        return pl.Categorical if columns.interned else pl.String
    return pl.Int64 if meaning.name in _TIMES and meaning.factor == 1 / NANOSECONDS else pl.Float64


def read_text(path: Path, header: Line, following: Iterable[Line], columns: ColumnMap) -> pl.DataFrame:
    cells = header.cells[header.cells[0] == "#" :]
    meanings = columns.meanings(cells, Location(str(path), header.number))
    for line in islice(following, 20):
        for place in (
            place for place, own in meanings.items() if own.name in _TIMES and place < len(line.cells)
        ):
            if _ROUNDED.fullmatch(line.cells[place]):
                raise InputError(
                    f"{cells[place]} is '{line.cells[place]}': a spreadsheet has rounded the time stamps",
                    Location(str(path), line.number),
                    "Use the original file, or format the column as a whole number before saving.",
                )
    names = [cell if place in meanings else f"#{place}#" for place, cell in enumerate(cells)]
    kinds = {
        name: _kind(meanings[place], columns) if place in meanings else None
        for place, name in enumerate(names)
    }
    table = read_rows(path, header._replace(cells=cells), header.number, kinds)
    return _canonical(table, {cells[place]: own for place, own in meanings.items()}, str(path))


def scan(path: Path) -> pl.LazyFrame:
    frame = (pl.scan_parquet if path.suffix.lower() == ".parquet" else pl.scan_ipc)(path, glob=False)
    refuse_inflated(path, frame.select(pl.len()).collect().item())
    return frame


def read_binary(path: Path, columns: ColumnMap) -> tuple[pl.DataFrame, list[str]]:
    """The table, and the names that its columns had."""
    with reading(path):
        frame = scan(path)
        return read_frame(frame, str(path), columns), frame.collect_schema().names()


def read_frame(frame: pl.LazyFrame, source: str, columns: ColumnMap) -> pl.DataFrame:
    """`line` is a row's number, from 1."""
    headers = frame.collect_schema().names()
    meanings = {headers[place]: own for place, own in columns.meanings(headers, Location(source)).items()}
    table = (
        frame.select(pl.nth(headers.index(header)) for header in meanings).collect().with_row_index("line", 1)
    )
    for header, own in meanings.items():
        if isinstance(table[header].dtype, pl.Datetime | pl.Duration):
            kind = pl.Datetime("ns") if table[header].dtype == pl.Datetime else pl.Duration("ns")
            table = table.with_columns(table[header].cast(kind).cast(pl.Int64))
            meanings[header] = own._replace(factor=1 / NANOSECONDS)
        elif table[header].dtype.is_nested():
            raise InputError(
                f"the column {header} holds lists or structs", Location(source), "Give each number a column."
            )
        elif not (own.name == "id" and table[header].dtype.is_integer()):
            table = table.with_columns(converted(table, header, _kind(own, columns), source))
    return _canonical(table, meanings, source)


def _canonical(table: pl.DataFrame, meanings: dict[str, Meaning], source: str) -> pl.DataFrame:
    """With our names and units, and without the columns that are empty."""
    columns = [table["line"]]
    for header, own in meanings.items():
        column = table[header].alias(own.name)
        if column.null_count() == table.height and not (table.is_empty() or own.name in ("time", "frame")):
            continue
        if own.name in _TIMES:
            column = _nanoseconds(table, header, own, source).alias(own.name)
        elif own.name == "frame":
            column = whole(table.select("line", frame=header, file=0), "frame", [source])
        elif own.factor not in (None, 1.0):
            column = column * own.factor
        elif (
            own.name.endswith("heading")
            and not own.factor
            and (column.is_finite() & (column.abs() > _MOST_RADIANS)).any()
        ):
            raise InputError(
                f"{header} reaches {column.abs().sort(nulls_last=False)[-1]:g}, so it seems to be in degrees",
                Location(source),
                f"Say --column {own.name}_deg={header}, or --column {own.name}_rad={header}.",
            )
        elif own.name in TEXTS and column.dtype == pl.Categorical:
            column = trimmed(column)
        columns.append(column)
    table = _derived(pl.DataFrame(columns), source)
    if not {"time", "frame", "token"} & {*table.columns}:
        raise InputError(
            f"no column is the time or the frame; the known ones are: {', '.join(meanings) or 'none'}",
            Location(source),
            "Name it with --column time=YOURS (seconds), timestamp_us=YOURS or frame=YOURS.",
        )
    return table


def trimmed(texts: pl.Series) -> pl.Series:
    if all(own and own == own.strip() for own in texts.unique().drop_nulls()):
        return texts
    return texts.cast(pl.String).str.strip_chars().replace("", None).cast(pl.Categorical)


def _nanoseconds(table: pl.DataFrame, header: str, meaning: Meaning, source: str) -> pl.Series:
    values, factor = table[header], meaning.factor or 1.0
    wrong = ~(values.cast(pl.Float64).abs() * factor <= _MOST_SECONDS).fill_null(meaning.name != "time")
    if wrong.any():
        value, line = values[row := wrong.arg_true()[0]], table["line"][row]
        if value is None or not math.isfinite(value):
            cause = f"{header} is {'missing' if value is None else 'NaN or infinite'}"
            raise InputError(cause, Location(source, line), "Fill it in, or remove the row.")
        raise InputError(
            f"{header} is {value:.6g}, which is too large for {'its unit' if meaning.factor else 'seconds'}",
            Location(source, line),
            f"State the unit, as in --column {meaning.name}_us={header}; there are also _ms and _ns.",
        )
    per_unit = round(factor * NANOSECONDS)
    if values.dtype.is_integer():
        return values * per_unit
    # The whole part apart, since a float cannot hold every nanosecond since 1970.
    return values.floor().cast(pl.Int64) * per_unit + ((values - values.floor()) * per_unit).round().cast(
        pl.Int64
    )


def quaternion_angles() -> dict[str, pl.Expr]:
    """Heading, pitch and roll from the columns qw, qx, qy and qz."""
    w, x, y, z = (pl.col(f"q{name}") for name in "wxyz")
    return {
        "heading": pl.arctan2(2 * (w * z + x * y), w * w + x * x - y * y - z * z),
        "pitch": (2 * (w * y - z * x) / (w * w + x * x + y * y + z * z)).clip(-1, 1).arcsin(),
        "roll": pl.arctan2(2 * (w * x + y * z), w * w - x * x - y * y + z * z),
    }


def _derived(table: pl.DataFrame, source: str) -> pl.DataFrame:
    known = set(table.columns)
    new: dict[str, pl.Expr] = {}
    if {"qw", "qx", "qy", "qz"} <= known and "heading" not in known:
        if (zero := table.select(pl.all_horizontal(pl.col("qw", "qx", "qy", "qz") == 0)).to_series()).any():
            place = Location(source, table["line"][zero.arg_true()[0]])
            raise InputError("the quaternion is four zeros", place, "For a heading of 0, qw is 1.")
        new |= quaternion_angles()
    for start, end, size in (("left", "right", "width"), ("top", "bottom", "height")):
        if start in known and end not in known and (own := {f"image_{size}", size} & known):
            name = f"image_{size}" if len(own) > 1 else own.pop()
            table = table.with_columns((pl.col(start) + pl.col(name)).alias(end)).drop(name)
    new |= {f"var_{axis}": pl.col(f"sigma_{axis}") ** 2 for axis in "xy" if f"sigma_{axis}" in known}
    spent = ("qw", "qx", "qy", "qz", "sigma_x", "sigma_y", "image_width", "image_height")
    return table.with_columns(**new).drop(spent, strict=False)


def poses_in(table: pl.DataFrame, source: str) -> pl.DataFrame | None:
    """One row for each frame, from a table's ego columns."""
    keys, values = (
        [name for name in names if name in table.columns] for names in (("sequence", "time", "frame"), POSE)
    )
    if not values:
        return None
    if ("ego_x" in values) != ("ego_y" in values):
        raise InputError("the ego's position needs both x and y", Location(source), "Add the other column.")
    poses = table.select("line", *keys, *values).filter(~pl.all_horizontal(pl.col(values).is_null()))
    for name in values:
        if (wrong := ~poses[name].is_finite().fill_null(False)).any():
            row = wrong.arg_true()[0]
            cause = f"{name} is {'missing' if poses[name][row] is None else 'NaN or infinite'}"
            raise InputError(cause, Location(source, poses["line"][row]), "Correct it, or remove the row.")
    poses = poses.unique([*keys, *values], keep="first", maintain_order=True)
    if "ego_x" in values and keys:
        x, y = (pl.col(name) - pl.col(name).first().over(keys) for name in ("ego_x", "ego_y"))
        if len(elsewhere := poses.filter(x**2 + y**2 > _SAME_PLACE**2)):
            raise InputError(
                f"the ego is more than {_SAME_PLACE:g} m from where an earlier row of this frame has it",
                Location(source, elsewhere["line"][0]),
                "If the table holds several recordings, give it the column sequence.",
            )
    return poses.drop("line").unique(keys, keep="first", maintain_order=True)


def as_poses(table: pl.DataFrame, source: str) -> pl.DataFrame:
    """A table that is about the ego alone, whether or not its columns begin with ego_."""
    own = {name[4:]: name for name in POSE if name[4:] in table.columns and name not in table.columns}
    poses = poses_in(table.rename(own), source)
    if poses is None or not {"time", "frame"} & {*poses.columns}:
        raise InputError("these are no poses", Location(source), "Give the columns time, x, y and heading.")
    return poses
