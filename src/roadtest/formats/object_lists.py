"""Reading object lists from files or folders, whatever their format."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeAlias

import numpy as np
import polars as pl

from roadtest.core.errors import InputError, Location
from roadtest.core.objects import POSE, Coordinates, ObjectList
from roadtest.formats import benchmarks, discovery, nuscenes, nuscenes_results, osi, tables
from roadtest.formats.columns import ColumnMap
from roadtest.formats.delimited import Line, first_lines

Source: TypeAlias = str | os.PathLike[str] | pl.DataFrame | ObjectList
_FORMATS = "Roadtest reads KITTI, MOTChallenge, nuScenes, Argoverse 2, ASAM OSI, and tables with a header."
_FRAME_KEYS = ("sequence", "time", "frame", "token")


@dataclass(frozen=True)
class _Part:
    """What one file holds. Its tables have the column `sequence` only if the file names its sequences."""

    format: str
    table: pl.DataFrame
    stamps: pl.DataFrame | None = None
    poses: pl.DataFrame | None = None
    coordinates: Coordinates | None = None
    rate: float | None = None


_EMPTY = _Part("", pl.DataFrame())


def read_objects(
    source: Source, role: str, columns: ColumnMap, samples: pl.DataFrame | None = None
) -> ObjectList:
    """`role` is `reference` or `output`. `samples` gives the sequence and time of nuScenes' sample tokens."""
    if isinstance(source, ObjectList):
        return source
    if isinstance(source, pl.DataFrame):
        name = f"the {role}'s table"
        part = (
            _plain(tables.read_frame(source.lazy(), name, columns), name, samples) if source.width else _EMPTY
        )
        return _joined([part], [name], [role], name)
    path = Path(source)
    if not path.exists():
        raise InputError("there is no such file or folder", Location(str(path)), f"Check --{role}.")
    files = discovery.files_in(path, role) if path.is_dir() else [path]
    if files[0].name == nuscenes.LABELS:
        return nuscenes.read_tables(files[0].parent)
    parts = [_read_file(file, role, columns, samples) for file in files]
    return _joined(parts, [*map(str, files)], [*map(discovery.sequence_name, files)], str(path))


def read_poses(source: Source, sequences: Sequence[str]) -> pl.DataFrame:
    """A table of the ego's poses. It needs no column `sequence` if there is only one."""
    columns, name = ColumnMap(), "--ego" if isinstance(source, pl.DataFrame | ObjectList) else str(source)
    if isinstance(source, pl.DataFrame | ObjectList):
        table = tables.read_frame(
            (source if isinstance(source, pl.DataFrame) else source.table).lazy(), name, columns
        )
    elif Path(source).suffix.lower() in tables.BINARY:
        table = tables.read_binary(Path(source), columns)[0]
    else:
        lines = first_lines(Path(source))
        if (
            header := next(
                (
                    line
                    for line in lines
                    if not any(line.numbers) and any(map(columns.meaning, line.cells[1:]))
                ),
                None,
            )
        ) is None:
            raise InputError(
                "these poses have no header", Location(name), "Give the columns time, x, y and heading."
            )
        table = tables.read_text(Path(source), header, lines, columns)
    poses = tables.as_poses(table, name)
    if "sequence" not in poses.columns and len(sequences) > 1:
        raise InputError(
            "the poses do not say which sequence they are of", Location(name), "Add the column sequence."
        )
    return _in_sequence(poses, sequences[0] if sequences else "")


def _read_file(path: Path, role: str, columns: ColumnMap, samples: pl.DataFrame | None) -> _Part:
    suffix, name = path.suffix.lower(), str(path)
    if suffix in (".pkl", ".pickle", ".xlsx", ".xls", ".ods", ".zip"):
        raise InputError(
            f"{suffix} files are not read", Location(name), f"Save it as CSV or Parquet. {_FORMATS}"
        )
    if path.is_file() and not path.stat().st_size:
        return _EMPTY
    if suffix in osi.SUFFIXES:
        table, frames, coordinates = osi.read_trace(path, role)
        return _Part("OSI", table, frames.select("time"), tables.poses_in(frames, name), coordinates)
    if name.lower().endswith(nuscenes_results.SUFFIXES):
        table, stamps = (
            nuscenes.at_samples(own, samples, name) for own in nuscenes_results.read_results(path)
        )
        return _Part("nuScenes", table, stamps, coordinates="world")
    if suffix in tables.BINARY:
        table, headers = tables.read_binary(path, columns)
        part = _plain(table, name, samples)
        if "tx_m" in headers and (poses := path.with_name(discovery.ARGOVERSE_POSES)).is_file():
            part = replace(part, poses=tables.as_poses(tables.read_binary(poses, ColumnMap())[0], str(poses)))
        return replace(part, coordinates="ego") if "tx_m" in headers else part
    return _read_text(path, role, columns, samples)


def _read_text(path: Path, role: str, columns: ColumnMap, samples: pl.DataFrame | None) -> _Part:
    """Lines before the header or the first row of numbers are titles."""
    lines = first_lines(path)
    titles: list[Line] = []
    for line in lines:
        numbers = line.numbers
        if sum(numbers) < 5:
            if tables.is_header(line, columns) and not benchmarks.names_a_benchmark(line):
                return _plain(tables.read_text(path, line, lines, columns), str(path), samples)
            titles.append(line)
            continue
        header = (
            titles
            and len(titles[-1].numbers) == len(numbers)
            and not benchmarks.names_a_benchmark(titles[-1])
        )
        if header or not (layout := benchmarks.layout_of(line)) or any(_may_be_cut(own) for own in titles):
            titles.append(line)
            break
        table = benchmarks.read_file(path, layout, line, role)
        if layout == "mot":
            return _Part(layout, table, rate=benchmarks.mot_rate(path))
        return _Part(layout, table, coordinates="ego", rate=benchmarks.KITTI_RATE)
    if not titles or (len(titles) == 1 and benchmarks.names_a_benchmark(titles[0])):
        return _EMPTY
    shown = next(
        (own for own in titles if _may_be_cut(own) or len(own.numbers) == len(titles[-1].numbers)), titles[0]
    )
    raise InputError(
        f"'{', '.join(shown.cells)[:100]}' is neither a row of KITTI or MOTChallenge, nor a header with the "
        "time or the frame and two more known columns",
        Location(str(path), shown.number),
        f"Name a table's columns, as in --column time=YOURS --column x=YOURS. {_FORMATS}",
    )


def _may_be_cut(line: Line) -> bool:
    """A line that begins with a number may be a broken row, and must not pass for a title."""
    return line.numbers[0] and all(line.numbers[:2])


def _plain(table: pl.DataFrame, source: str, samples: pl.DataFrame | None) -> _Part:
    """A row with nothing but its frame and the ego's pose says that the frame holds no object."""
    if not {"time", "frame"} & {*table.columns}:
        table = nuscenes.at_samples(table, samples, source)
    if "sequence" in table.columns and table["sequence"].has_nulls():
        line = table["line"][table["sequence"].is_null().arg_true()[0]]
        raise InputError("the sequence is missing", Location(source, line), "Fill it in, or remove the row.")
    keys, poses = [name for name in _FRAME_KEYS if name in table.columns], tables.poses_in(table, source)
    table = table.drop(*POSE, "pitch", "roll", "speed", strict=False)
    own = [name for name in table.columns if name not in (*keys, "line", "output_time")]
    stamps = None
    if "token" in keys or all(table[name].has_nulls() for name in own):
        stamps = table.select(keys).unique(maintain_order=True)
        table = table.filter(~pl.all_horizontal(pl.lit(True), *(pl.col(name).is_null() for name in own)))
    return _Part("table", table.drop("token", strict=False), stamps, poses)


def _in_sequence(table: pl.DataFrame, name: str) -> pl.DataFrame:
    return table if "sequence" in table.columns else table.with_columns(sequence=pl.lit(name, pl.Categorical))


def _joined(parts: list[_Part], files: list[str], names: list[str], source: str) -> ObjectList:
    """`names` are the files' sequences, where a file does not name its own."""
    filled = [(part, file) for part, file in zip(parts, files, strict=True) if part.format]
    first = filled[0][0] if filled else _EMPTY
    for part, file in filled:
        if (part.format, part.coordinates) != (first.format, first.coordinates):
            cause = f"this file ({part.format}) is of another kind than {filled[0][1]} ({first.format})"
            raise InputError(cause, Location(file), "Give a folder with one list in one format.")
    homes: dict[str, str] = {}
    for part, file, name in zip(parts, files, names, strict=True):
        listing = part.table if part.stamps is None else part.stamps
        for own in (
            listing["sequence"].unique(maintain_order=True) if "sequence" in listing.columns else [name]
        ):
            if homes.setdefault(own, file) != file:
                cause = f"sequence '{own}' is in this file and in {homes[own]}"
                raise InputError(
                    cause, Location(file), "Give a folder or a file that holds only one of the lists."
                )

    def gathered(own: list[pl.DataFrame | None]) -> pl.DataFrame | None:
        there = [
            _in_sequence(table, name) for table, name in zip(own, names, strict=True) if table is not None
        ]
        return pl.concat(there, how="diagonal_relaxed") if there else None

    heights = [part.table.height for part in parts]
    stamps = gathered([part.stamps for part in parts])
    table = pl.DataFrame(schema={"sequence": pl.Categorical}) if stamps is None else stamps.clear()
    if any(heights):
        table = pl.concat([part.table for part in parts if part.table.height], how="diagonal_relaxed")
        numbers = pl.Series("file", np.repeat(np.arange(len(parts), dtype=np.uint32), heights))
        own = pl.Series("sequence", names, pl.Categorical).gather(numbers)
        table = table.with_columns(
            numbers, table["sequence"].fill_null(own) if "sequence" in table.columns else own
        )
        if first.format in ("kitti", "kitti-object", "mot"):
            table = benchmarks.finished(table, first.format, files)
    return ObjectList(
        table.rechunk(),
        source,
        tuple(homes),
        first.coordinates,
        stamps,
        first.format == "OSI",
        gathered([part.poses for part in parts]),
        {name: part.rate for part, name in zip(parts, names, strict=True) if part.rate},
        tuple(files),
        named_by_file=len(parts) == 1 and "sequence" not in parts[0].table.columns,
    )
