"""Robustness over time, stored beside the traces of the worst tests so that a page needs no simulation."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from roadtest.campaign import columns as named
from roadtest.campaign.compliance import Course
from roadtest.campaign.store import COURSES, Store, read_part, write_part
from roadtest.core.arrays import Columns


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
    kinds = {"robustness": pl.Float64, "time": pl.Float64, "vacuous": pl.Boolean, "values": pl.Binary}
    fields: dict[str, Any] = dict(zip(Course._fields, zip(*courses, strict=True), strict=True))
    fields["values"] = [own.astype("<f8").tobytes() for own in fields["values"]]
    series = [pl.Series(name, own, kinds.get(name, pl.String)) for name, own in fields.items()]
    table = pl.DataFrame([pl.Series("test", tests), pl.Series(named.DIGEST, digests), *series])
    write_part(store.folder / COURSES / f"{part:010d}.parquet", table)


def stored_courses(store: Store, rows: Sequence[Mapping[str, Any]]) -> list[list[Course]]:
    """For each of these rows of the runs table; none in a campaign of format 1."""
    found: dict[tuple[int, int], dict[str, Course]] = {(row["test"], row[named.DIGEST]): {} for row in rows}
    for path in sorted((store.folder / COURSES).glob("*.parquet")):
        for row in read_part(path, ["test", named.DIGEST, *Course._fields]).iter_rows(named=True):
            if (own := found.get((row.pop("test"), row.pop(named.DIGEST)))) is not None:
                own[row["name"]] = Course(**row)._replace(values=np.frombuffer(row["values"], "<f8"))
    return [list(found[row["test"], row[named.DIGEST]].values()) for row in rows]
