"""Rows of text with separators, as programs and spreadsheets write them."""

import csv
import io
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import partial
from itertools import islice
from pathlib import Path
from typing import NamedTuple, TypeAlias

import polars as pl

from roadtest.core.errors import InputError, Location
from roadtest.formats.packing import Unpacking

Kinds: TypeAlias = Mapping[str, type[pl.DataType] | None]
"""The columns of a file in order, by what messages call them. None is one that is not wanted."""

BLANKS = " "
_HEAD_LINES, _BATCH = 200, 100_000
_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?|[-+]?(nan|inf)", re.IGNORECASE)
_GROUPED = r"^[-+]?[1-9]\d{0,2},\d{3}$"


class Line(NamedTuple):
    number: int
    separator: str
    cells: list[str]
    trailing: int = 0
    """Blanks at the end, which Polars takes for more cells."""
    old_mac: bool = False
    """Whether lines end in a lone carriage return, which Polars takes for no end."""

    @property
    def numbers(self) -> list[bool]:
        """For each cell up to the last that is not empty, whether it is a number."""
        last = max((place for place, cell in enumerate(self.cells) if cell), default=-1)
        return [bool(_NUMBER.fullmatch(cell)) for cell in self.cells[: last + 1]]


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Turn a failure to read into an error for the user."""
    try:
        yield
    except (UnicodeError, csv.Error) as error:
        raise InputError(
            f"this is not text in UTF-8: {error}",
            Location(str(path)),
            "Save it in UTF-8; a spreadsheet calls that CSV UTF-8.",
        ) from error
    except (OSError, EOFError, pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        cause = getattr(error, "strerror", None) or str(error).partition("\n")[0]
        raise InputError(
            f"cannot read this: {cause}", Location(str(path)), "Check that it is whole."
        ) from error


def opened(path: Path) -> io.TextIOWrapper:
    return io.TextIOWrapper(
        io.BufferedReader(Unpacking(path)) if _is_packed(path) else path.open("rb"), "utf-8-sig"
    )


def _is_packed(path: Path) -> bool:
    return path.suffix.lower() == ".gz"


def _source(path: Path) -> Path | bytes:
    """Polars would unpack a file without bound."""
    if not _is_packed(path):
        return path
    with Unpacking(path) as file:
        return file.readall()


def first_lines(path: Path) -> Iterator[Line]:
    """The first lines that are not empty, each split at whatever seems to separate its cells."""
    with reading(path), opened(path) as file:
        lines = ((number, text) for number, text in enumerate(file, 1) if text.strip(" \t\n,;|\x1a"))
        for number, text in islice(lines, _HEAD_LINES):
            fewest = 2 if len(text.split()) > 1 else 1
            separator = next((own for own in "\t;|," if text.count(own) >= fewest), BLANKS)
            # KITTI's many columns, with decimal commas.
            if separator == "," and len(text.split()) > 14 and not re.search(r"\D,|,\D", text):
                separator = BLANKS
            text = text.rstrip("\n")
            trailing = len(text) - len(text.rstrip(BLANKS)) if separator == BLANKS else 0
            cells = [cell.strip() for cell in split(text, separator)]
            ends = file.newlines if isinstance(file.newlines, tuple) else [file.newlines]
            yield Line(number, separator, cells, trailing, "\r" in ends)


def split(text: str, separator: str) -> list[str]:
    return (
        text.split()
        if separator == BLANKS
        else next(csv.reader([text], delimiter=separator, skipinitialspace=True))
    )


def read_rows(path: Path, like: Line, skip: int, kinds: Kinds, least: int = 0) -> pl.DataFrame:
    """The wanted columns and `line`, without empty rows. The first `least` cells of each row must be there.

    A file as programs write it is Polars' work alone. Any other is gone through cell by cell, which
    also finds the place of what is wrong.
    """
    schema = {name: kind or pl.String for name, kind in islice(kinds.items(), len(like.cells))}
    schema |= {f"#{place}": pl.String for place in range(len(schema), len(like.cells) + like.trailing)}
    beyond = [name for name in schema if name not in kinds]
    needed = [*schema][:least] or [name for name, kind in schema.items() if kind.is_numeric()][:1]
    with reading(path):
        with suppress(pl.exceptions.PolarsError):
            table = pl.read_csv(
                _source(path),
                has_header=False,
                separator=like.separator,
                skip_lines=skip,
                schema=schema,
                decimal_comma=_has_decimal_commas(path, like.separator, skip),
                glob=False,
            ).with_row_index("line", skip + 1)
            if any(table[name].has_nulls() for name in needed):
                table = table.filter(pl.any_horizontal(pl.exclude("line").is_not_null()))
            complete = not any(table[name].has_nulls() for name in needed)
            plain = like.separator == BLANKS or not (_may_hold(path, b'"') and _has_line_breaks(table))
            fits = all(table[name].null_count() == table.height for name in beyond)
            if complete and plain and fits and not like.old_mac:
                return table[["line", *(name for name in schema if kinds.get(name))]]
        return _cell_by_cell(path, like.separator, skip, kinds, least)


def _may_hold(path: Path, mark: bytes) -> bool:
    if _is_packed(path):
        return True
    with path.open("rb") as file:
        return any(mark in block for block in iter(partial(file.read, 1 << 18), b""))


def _has_decimal_commas(path: Path, separator: str, skip: int) -> bool:
    """Beyond doubt: there is no point anywhere, and an early comma cannot be one that groups thousands."""
    cells = (cell for line in first_lines(path) if line.number > skip for cell in line.cells)
    is_decimal = ("," in cell and _NUMBER.fullmatch(cell) and not re.search(_GROUPED, cell) for cell in cells)
    return separator != "," and not _may_hold(path, b".") and any(is_decimal)


def _has_line_breaks(table: pl.DataFrame) -> bool:
    """Within cells, where they shift the numbers of the lines, or show that stray quotes swallowed rows."""
    return any(
        (own if own.dtype == pl.String else own.unique().cast(pl.String))
        .str.contains("\n", literal=True)
        .any()
        for own in table.get_columns()
        if not own.dtype.is_numeric()
    )


def _cell_by_cell(path: Path, separator: str, skip: int, kinds: Kinds, least: int) -> pl.DataFrame:
    wanted = {name: (place, kind) for place, (name, kind) in enumerate(kinds.items()) if kind}
    batches: list[pl.DataFrame] = []
    with opened(path) as file:
        rows = _rows(path, islice(file, skip, None), separator, skip, (least, len(kinds)))
        while (batch := list(islice(rows, _BATCH))) or not batches:
            columns = {name: [row[place] or None for _, row in batch] for name, (place, _) in wanted.items()}
            schema = {"line": pl.UInt32} | dict.fromkeys(wanted, pl.String)
            batches.append(pl.DataFrame({"line": [line for line, _ in batch], **columns}, schema))
    table = pl.concat(batches)
    numeric = [name for name, (_, kind) in wanted.items() if kind.is_numeric()]
    table = _with_decimal_points(table, numeric, str(path))
    return table.with_columns(converted(table, name, kind, str(path)) for name, (_, kind) in wanted.items())


def _rows(
    path: Path, lines: Iterator[str], separator: str, skip: int, width: tuple[int, int]
) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    rows = (
        enumerate(map(str.split, lines), 1)
        if separator == BLANKS
        else ((reader.line_num, row) for row in reader)
    )
    last = 0
    try:
        for line, row in rows:
            if line > last + 1 and any(
                "\n" in cell and cell.count(separator) >= len(row) - 1 for cell in row
            ):
                raise InputError(
                    f"a quote opens here and closes in line {skip + line}, swallowing the rows between",
                    Location(str(path), skip + last + 1),
                    "Remove the quotes.",
                )
            last = line
            cells = [cell.strip(" \t\xa0\x1a") for cell in row]
            while cells and not cells[-1]:
                cells.pop()
            if not cells or (cells[0] + " ").startswith("# "):
                if separator != BLANKS and len(cells) == width[1] and any(map(_NUMBER.fullmatch, cells)):
                    raise InputError(
                        "this begins like a comment, but has all the cells of a row",
                        Location(str(path), skip + line),
                        "Delete the line, or its #.",
                    )
                continue
            if not width[0] <= len(cells) <= width[1] or "" in cells[: width[0]]:
                expected = f"at most {width[1]}" if len(cells) > width[1] else f"at least {width[0]}"
                raise InputError(
                    f"this row has {sum(map(bool, cells))} values in {len(cells)} cells, not {expected}",
                    Location(str(path), skip + line),
                    "Correct the row. Between commas, a number with a decimal comma needs quotes.",
                )
            yield skip + line, cells + [""] * (width[1] - len(cells))
    except csv.Error as error:
        raise InputError(
            f"a quote is amiss: {error}", Location(str(path), skip + reader.line_num), "Correct it."
        ) from error


def _with_decimal_points(table: pl.DataFrame, numeric: list[str], source: str) -> pl.DataFrame:
    """Commas are decimal commas, unless they may as well group thousands."""
    with_comma = [name for name in numeric if table[name].str.contains(r"\d,\d").any()]
    if not with_comma:
        return table
    pointed = any(table[name].str.contains(".", literal=True).any() for name in numeric)
    decimal = any(
        (table[name].str.contains(",") & ~table[name].str.contains(_GROUPED)).any() for name in with_comma
    )
    if pointed or not decimal:
        first = table.filter(pl.col(with_comma[0]).str.contains(",")).row(0, named=True)
        raise InputError(
            f"{with_comma[0]} is '{first[with_comma[0]]}', where the comma may mark decimals or thousands",
            Location(source, first["line"]),
            "Write all numbers with one decimal mark, and without separators of thousands.",
        )
    return table.with_columns(pl.col(with_comma).str.replace(",", "."))


def converted(table: pl.DataFrame, name: str, kind: type[pl.DataType], source: str) -> pl.Series:
    """A column as numbers or as names. The table has the column `line`."""
    column = table[name]
    if not kind.is_numeric():
        return (column if column.dtype == pl.Categorical else column.cast(pl.String)).cast(kind)
    if column.dtype.is_numeric() or column.dtype in (pl.Boolean, pl.Null):
        return column.cast(kind if not column.dtype.is_float() else pl.Float64)
    text = column.cast(pl.String).str.replace("\N{MINUS SIGN}", "-")
    values = text.cast(kind, strict=False)
    if values.null_count() > text.null_count():
        values = text.cast(pl.Float64, strict=False)
    if values.null_count() > text.null_count():
        row = (values.is_null() & text.is_not_null()).arg_true()[0]
        raise InputError(
            f"{name} is '{column[row][:60]}', which is not a number",
            Location(source, table["line"][row]),
            "Correct it, or remove the row.",
        )
    return values


def whole(table: pl.DataFrame, name: str, files: list[str]) -> pl.Series:
    """A column of floats as integers. The table has the columns `file` and `line`."""
    values = table[name].cast(pl.Int64, strict=False)
    if (wrong := values.ne_missing(table[name]) | values.is_null()).any():
        row = table.row(wrong.arg_true()[0], named=True)
        value = "missing" if row[name] is None else str(row[name]).replace("nan", "NaN")
        raise InputError(
            f"the {name} is {value}, and must be a whole number",
            Location(files[row["file"]], row["line"]),
            "Correct it, or remove the row.",
        )
    return values
