"""The columns of the runs table, and their passage between NumPy and Polars."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from roadtest.core.arrays import Columns
from roadtest.logic.formula import unit_of
from roadtest.motion.boxes import SIDES
from roadtest.motion.categories import CATEGORIES
from roadtest.scenario.rulebook import COLLISIONS, NO_COLLISION, STAY_ON_ROAD, Rulebook
from roadtest.simulation.drivers.regulation import MODELS

if TYPE_CHECKING:
    import polars as pl

VERDICTS = ("passed", "failed", "not_reached", "error")
PASSED, FAILED, NOT_REACHED, ERROR = range(4)
ROBUSTNESS, VIOLATED, VACUOUS = "robustness.", "violated.", "vacuous."
CLEARANCE, ROAD_MARGIN = ROBUSTNESS + NO_COLLISION, ROBUSTNESS + STAY_ON_ROAD
MIN_GAP, MIN_TTC, IMPACT_SPEED = "measure.min_gap", "measure.min_ttc", "measure.impact_speed"
IMPACT_SIDE, IMPACT_ON, DELTA_V = "measure.impact_side", "measure.impact_on", "measure.delta_v"
DURATION, DIGEST, COMPLETE, DRIVEN = "test.duration", "test.digest", "test.complete", "test.driven"
AVOIDABLE = "avoidable"
AVOIDED_BY = tuple(f"avoided_by.{model}" for model in MODELS)
FAILS_ANYWAY = "fails_with_perfect_perception"
"""Only a campaign with sensors has this column."""
MISSED, SLOWEST = "real_time.missed", "real_time.slowest"
"""Only a campaign in real time has these."""
PHASE = "match."
"""`match.<phase>.start` and `.end` are the times at which the matcher found a phase."""


@dataclass(frozen=True, slots=True)
class Column:
    """In NumPy a choice is its member's index, and null is NaN."""

    name: str
    kind: str
    """`real`, `integer`, `boolean`, `choice`, `text` or `digest`."""
    unit: str = ""
    members: tuple[str, ...] = ()
    is_parameter: bool = False


LEADING = (
    Column("test", "integer"),
    Column("verdict", "choice", members=VERDICTS),
    *(Column(name, "boolean") for name in ("happened", "cut_short", "collision")),
    Column("reason", "text"),
)
REAL_TIME = (Column(MISSED, "integer"), Column(SLOWEST, "real", "s"))
TRAILING = (
    *(Column(name, "real", "m") for name in (CLEARANCE, ROAD_MARGIN, MIN_GAP)),
    Column(MIN_TTC, "real", "s"),
    Column(IMPACT_SPEED, "real", "m/s"),
    Column(DELTA_V, "real", "m/s"),
    Column(IMPACT_ON, "choice", members=tuple(CATEGORIES)),
    Column(IMPACT_SIDE, "choice", members=SIDES),
    *(Column(name, "boolean") for name in (AVOIDABLE, *AVOIDED_BY)),
    Column(DURATION, "real", "s"),
    *(Column(name, "boolean") for name in (COMPLETE, DRIVEN)),
    Column(DIGEST, "digest"),
)


def of_requirements(rules: Rulebook) -> list[Column]:
    """TRAILING has the margin to the road's edge, whether or not it is required."""
    units = {name: "m" if name in COLLISIONS else unit_of(formula) for name, formula in rules.items()}
    return [
        *(Column(ROBUSTNESS + name, "real", units[name]) for name in rules if name != STAY_ON_ROAD),
        *(Column(VIOLATED + name, "boolean") for name in rules),
        *(Column(VACUOUS + name, "boolean") for name in rules if name not in rules.defaults),
    ]


def to_frame(columns: Sequence[Column], values: Columns) -> "pl.DataFrame":
    """What is infinite or NaN becomes null: a time to collision off a collision course, say.

    Only a robustness of -∞ is kept, as null must not hide a failure.
    """
    import polars as pl

    def series(column: Column) -> pl.Series:
        own = values[column.name]
        if column.kind == "text":
            return pl.Series(column.name, own.tolist(), dtype=pl.String)
        if column.kind == "digest":
            return pl.Series(column.name, own.view(np.int64))
        kept = own < np.inf if column.name.startswith(ROBUSTNESS) else np.isfinite(own)
        numbers = pl.Series(column.name, np.where(kept, own, np.nan), nan_to_null=True)
        if column.kind == "choice":
            return pl.Series(column.name, column.members, dtype=pl.String).gather(numbers.cast(pl.UInt32))
        return numbers.cast({"real": pl.Float64, "integer": pl.Int64, "boolean": pl.Boolean}[column.kind])

    return pl.DataFrame([series(column) for column in columns])


def from_frame(columns: Sequence[Column], frame: "pl.DataFrame") -> Columns:
    import polars as pl

    def array(column: Column) -> np.ndarray:
        series = frame[column.name]
        if column.kind in ("text", "digest"):
            return series.to_numpy() if column.kind == "text" else series.to_numpy().view(np.uint64)
        if column.kind == "choice":
            series = series.cast(pl.Enum(column.members)).to_physical()
        if not series.null_count():
            return series.to_numpy().astype(np.float64)
        return series.cast(pl.Float64).to_numpy(writable=True)

    return {column.name: array(column) for column in columns}


def take(values: Mapping[str, np.ndarray], rows: np.ndarray | slice) -> Columns:
    return {name: column[rows] for name, column in values.items()}


def join(parts: Sequence[Columns]) -> Columns:
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
