"""Writing a table for users, as CSV or Parquet."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path

import polars as pl

from roadtest.core.errors import InputError, Location
from roadtest.core.files import replacing

TABLES = (".csv", ".parquet")
_FORMULA = r"(?s)^(\s*[=@]|[\t\r]|\s*[-+].*[^\d.])"
"""Text that a spreadsheet would work out."""
_TEXTS = pl.selectors.string(include_categorical=True) | pl.selectors.enum()


def table_path(name: str | os.PathLike[str], suffixes: Sequence[str] = TABLES) -> Path:
    path = Path(name)
    if path.suffix.lower() not in suffixes:
        raise InputError(
            "the extension does not tell which format to write",
            Location(str(path)),
            f"End the name with {', '.join(suffixes[:-1])} or {suffixes[-1]}.",
        )
    return path


def refuse_input(path: Path, inputs: Iterable[str | Path]) -> None:
    if path.exists() and any(Path(file).exists() and path.samefile(file) for file in inputs):
        raise InputError("this is one of the inputs", Location(str(path)), "Write the table to another file.")


def write_table(table: pl.DataFrame | pl.LazyFrame, path: Path) -> None:
    """Whole or not at all, in the format of its extension."""
    rows = table.lazy()
    with replacing(path) as temporary, temporary.open("wb") as file:
        if path.suffix.lower() == ".parquet":
            rows.sink_parquet(file)
        else:
            names = rows.collect_schema().names()
            harmless = dict(zip(names, pl.Series(names).str.replace(_FORMULA, "'$1"), strict=True))
            rows.with_columns(_TEXTS.cast(pl.String).str.replace(_FORMULA, "'$1")).rename(harmless).sink_csv(
                file
            )
