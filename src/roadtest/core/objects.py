"""What a perception system, or its reference, says is there."""

import hashlib
import zlib
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from typing import Literal, TypeAlias

import numpy as np
import polars as pl

from roadtest.core.errors import Location

Coordinates: TypeAlias = Literal["ego", "world"]

NANOSECONDS = 1_000_000_000
"""In a second."""
POSITION, SIZE, VELOCITY = ("x", "y", "z"), ("length", "width", "height"), ("vx", "vy")
IMAGE_BOX = ("left", "top", "right", "bottom")
COVARIANCE = ("var_x", "var_y", "cov_xy")
MEASURED = (*POSITION, *SIZE, "heading", *VELOCITY, *IMAGE_BOX, *COVARIANCE, "score")
POSE = ("ego_x", "ego_y", "ego_z", "ego_heading", "ego_pitch", "ego_roll", "ego_speed")
CLASS_PROBABILITY = "p_"
"""The beginning of the names of columns such as `p_car`."""


@dataclass(frozen=True, eq=False)
class ObjectList:
    """A table with a row for each object and time, and what else is known of the recording.

    It has the column `sequence`, and `time` (whole nanoseconds) or `frame`. All others are optional:
    `id`, `class`, `attribute`, `output_time`, those of MEASURED, class probabilities, and any numbers
    that a label filter asks for. A null is an unknown value. `x`, `y` and `z` are the box's centre, with z
    up; in ego coordinates x points ahead. `vx` and `vy` are the rates of `x` and `y`.
    """

    table: pl.DataFrame
    source: str
    sequences: tuple[str, ...]
    """Also those without any object."""
    coordinates: Coordinates | None = None
    """None if the source does not say."""
    stamps: pl.DataFrame | None = None
    """`sequence`, and `time` or `frame`, of frames that may hold no object."""
    all_stamps: bool = False
    """Whether `stamps` is known to hold every frame."""
    poses: pl.DataFrame | None = None
    """The ego over time: `sequence`, `time` or `frame`, and any of POSE."""
    frame_rates: Mapping[str, float] = field(default_factory=dict)
    files: tuple[str, ...] = ()
    """What the columns `file` and `line` point into."""
    named_by_file: bool = False
    """Whether its one sequence has no name but that of its file."""

    def location(self, row: int) -> Location:
        place = self.table.row(row, named=True)
        return Location(
            self.files[place.get("file", 0)] if self.files else self.source, place.get("line") or 0
        )

    def only(self, sequences: Collection[str]) -> "ObjectList":
        def kept(table: pl.DataFrame) -> pl.DataFrame:
            return table.filter(pl.col("sequence").is_in(list(sequences)))

        if all(name in sequences for name in self.sequences):
            return self
        return replace(
            self,
            table=kept(self.table),
            sequences=tuple(name for name in self.sequences if name in sequences),
            stamps=None if self.stamps is None else kept(self.stamps),
        )

    def named(self, sequence: str) -> "ObjectList":
        """Its one sequence under another name."""
        name = pl.lit(sequence, pl.Categorical).alias("sequence")
        return replace(
            self,
            table=self.table.with_columns(name),
            sequences=(sequence,),
            stamps=None if self.stamps is None else self.stamps.with_columns(name),
            poses=None if self.poses is None else self.poses.with_columns(name),
            frame_rates=dict(zip([sequence], self.frame_rates.values(), strict=False)),
        )

    def digest(self) -> str:
        """Of what the table says, wherever it was read from."""
        digest = hashlib.sha256()
        for table in (self.table.drop("file", "line", strict=False), self.poses):
            for column in [] if table is None else (table[name] for name in sorted(table.columns)):
                digest.update(column.name.encode())
                if not column.dtype.is_numeric():
                    texts = column.unique(maintain_order=True)
                    digest.update(repr(texts.to_list()).encode())
                    codes = [own.cast(pl.Categorical).to_physical() for own in (column, texts)]
                    column = codes[0].replace_strict(
                        codes[1], pl.arange(0, len(texts), dtype=pl.UInt32, eager=True)
                    )
                digest.update(zlib.crc32(np.ascontiguousarray(column.to_numpy()).data).to_bytes(4))
        return digest.hexdigest()[:12]
