"""Robustness over time, stored beside the traces of the worst tests so that a page needs no simulation."""

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from roadtest.campaign import columns as named
from roadtest.campaign.compliance import Course
from roadtest.campaign.store import COURSES, Store, damaged, read_part, write_part
from roadtest.core.arrays import Columns

if TYPE_CHECKING:
    import polars as pl


def store_courses(
    store: Store, part: int, batches: Iterable[tuple[Columns, Sequence[Sequence[Course]]]]
) -> None:
    """`part` is the first test of the part of the runs table that has these rows, each with its courses."""
    import polars as pl

    found = [
        (int(test), int(digest), course)
        for rows, courses in batches
        for test, digest, own in zip(rows["test"], rows[named.DIGEST].view(np.int64), courses, strict=True)
        for course in own
    ]
    if not found:
        return
    tests, digests, courses = zip(*found, strict=True)
    fields: dict[str, Any] = dict(zip(Course._fields, zip(*courses, strict=True), strict=True))
    fields["values"] = [own.astype("<f8").tobytes() for own in fields["values"]]
    series = [pl.Series(name, own, _kind(name)) for name, own in fields.items()]
    table = pl.DataFrame([pl.Series("test", tests), pl.Series(named.DIGEST, digests), *series])
    write_part(store.folder / COURSES / f"{part:010d}.parquet", table)


def stored_courses(store: Store, rows: Sequence[Mapping[str, Any]]) -> list[list[Course]]:
    """For each of these rows of the runs table; none in a campaign of format 1."""
    found: dict[tuple[int, int], dict[str, Course]] = {(row["test"], row[named.DIGEST]): {} for row in rows}
    for path in sorted((store.folder / COURSES).glob("*.parquet")):
        table = read_part(path, ["test", named.DIGEST, *Course._fields])
        if not _is_sound(table):
            raise damaged(path, "it is no table of robustness over time")
        for row in table.iter_rows(named=True):
            if (own := found.get((row.pop("test"), row.pop(named.DIGEST)))) is not None:
                own[row["name"]] = Course(**row)._replace(values=np.frombuffer(row["values"], "<f8"))
    return [list(found[row["test"], row[named.DIGEST]].values()) for row in rows]


def _kind(field: str) -> "type[pl.DataType]":
    import polars as pl

    kinds = {"robustness": pl.Float64, "time": pl.Float64, "vacuous": pl.Boolean, "values": pl.Binary}
    return kinds.get(field, pl.String)


def _is_sound(table: "pl.DataFrame") -> bool:
    return (
        all(table.schema[name] == _kind(name) for name in Course._fields)
        and all(table.schema[name].is_integer() for name in ("test", named.DIGEST))
        and not any(table[name].has_nulls() for name in ("name", "unit", "values"))
        and table["verdict"].is_in(["passed", "failed", "undecided", "error"]).fill_null(False).all()
        and (table["values"].bin.size() % 8 == 0).all()
    )
