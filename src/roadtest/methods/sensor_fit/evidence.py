"""What an oracle's table of objects says about a sensor."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy.spatial import KDTree

from roadtest.core.errors import InputError, Location

FEWEST_TRACKS, MOST_CLUSTERS, _ENOUGH_SEQUENCES, BLOCKS = 10, 500, 30, 20
_READ = ("sequence", "time", "list", "id", "outcome", "partner", "range", "forward", "leftward", "x", "y")
_GATE, _ALL_AROUND, _APART = 2.5, np.radians(340), 1e7


@dataclass(frozen=True, slots=True)
class Evidence:
    objects: pl.DataFrame
    """The reference's: `cluster`, `range`, `found`, the errors `farther` and `side_square`, and whether
    it `follows` the row above, as the same object one frame on."""
    ghosts: pl.DataFrame
    """The false positives: `block`, `range`, and whether each is `new`, `could_stay` in range and `stays`."""
    frames: int
    sequences: int
    period: float
    range: float
    field_of_view: float
    """As far and as wide as anything was reported."""

    @property
    def seconds(self) -> float:
        """In which a new ghost could be told from an old one."""
        return (self.frames - self.sequences) * self.period


def evidence_of(table: pl.DataFrame, frames: int, source: str, like: Evidence | None = None) -> Evidence:
    """With the range and the field of view of `like`, if that is given."""
    if not {"range", "x", "y"} <= {*table.columns} or table["range"].is_null().all():
        remedy = "Judge lists with x and y, and give the ego's poses if they are in world coordinates."
        raise InputError("the objects have no distance from the ego", Location(source), remedy)
    table = table.select(name for name in _READ if name in table.columns).cast({pl.Categorical: pl.String})
    times = table.select("sequence", "time").drop_nulls().unique().sort("sequence", "time")
    period = times.select(pl.col("time").diff().over("sequence").median()).item()
    if not period:
        remedy = "Judge a sequence. If its frames are only numbered, --set synchronization.frame_rate=10."
        raise InputError("the results have no two frames with times", Location(source), remedy)
    bearing = pl.arctan2("leftward", "forward").abs() if "forward" in table.columns else pl.lit(np.pi)
    table = (
        table.with_columns(
            bearing=bearing.fill_null(np.pi), number=pl.col("sequence").rank("dense").cast(pl.Int64)
        )
        .join(_ticks(times, period), on=("sequence", "time"))
        .filter(pl.col("outcome") != "ignored", pl.col("range").is_not_null())
        .sort("number", "step", maintain_order=True)
    )
    output = table.filter(list="output")
    reach, opening = (like.range, like.field_of_view) if like else _extent(output)
    objects = _with_errors(table.filter(list="reference"), output.filter(outcome="tp"))
    in_view = (pl.col("range") <= reach) & (2 * pl.col("bearing") <= opening)
    objects = _clustered(objects.filter(in_view))
    if (tracks := objects.filter("found")["cluster"].n_unique()) < FEWEST_TRACKS:
        cause = f"only {tracks} objects were ever found, and an interval needs {FEWEST_TRACKS}"
        raise InputError(cause, Location(source), "Judge more sequences, or more classes.")
    ghosts = _linked(output.filter(in_view, outcome="fp"), reach, times.height)
    return Evidence(objects, ghosts, frames, times["sequence"].n_unique(), period, reach, opening)


def _ticks(times: pl.DataFrame, period: float) -> pl.DataFrame:
    """`step` counts a sequence's frames, also the empty ones. `order` counts all frames with objects."""
    gaps = (pl.col("time").diff().over("sequence") / period).round().clip(1).fill_null(0)
    last = pl.col("time") == pl.col("time").max().over("sequence")
    times = times.with_columns(gap=gaps, last=last).with_row_index("order")
    return times.with_columns(step=pl.col("gap").cum_sum().over("sequence"))


def _extent(output: pl.DataFrame) -> tuple[float, float]:
    reach, bearing = (float(output[name].to_numpy().max(initial=0)) for name in ("range", "bearing"))
    return float(np.ceil(reach)), 2 * np.pi if 2 * bearing > _ALL_AROUND else max(2 * bearing, np.radians(1))


def _places(rows: pl.DataFrame, later: int = 0) -> np.ndarray:
    """Objects of different frames lie far apart."""
    frame = [pl.col("number") * _APART, (pl.col("step") + later) * _APART]
    return rows.select("x", "y", *frame).to_numpy()


def _with_errors(reference: pl.DataFrame, found: pl.DataFrame) -> pl.DataFrame:
    """An output names its partner. Where the reference has no ids, the nearest in the frame stands in."""
    reference = reference.with_row_index("row").with_columns(found=pl.col("outcome") == "tp")
    matched = reference.filter("found")
    if matched["id"].null_count() and matched.height and found.height:
        found = found.with_columns(
            row=matched["row"].gather(KDTree(_places(matched)).query(_places(found))[1])
        )
    else:
        keys = matched.select("number", "step", "row", partner="id")
        found = found.select("number", "step", "partner", "x", "y", "range").join(
            keys, on=("number", "step", "partner"), maintain_order="left"
        )
    seen = found.unique("row", keep="first").select("row", seen_x="x", seen_y="y", seen_range="range")
    farther = pl.col("seen_range") - pl.col("range")
    square = (pl.col("seen_x") - pl.col("x")) ** 2 + (pl.col("seen_y") - pl.col("y")) ** 2
    return reference.join(seen, on="row", how="left", maintain_order="left").with_columns(
        farther=farther, side_square=(square - farther**2).clip(0)
    )


def _clustered(objects: pl.DataFrame) -> pl.DataFrame:
    """What persists belongs to a track, so tracks are resampled whole. If there are many, sequences are."""
    track = (
        pl.struct("number", pl.col("id").fill_null(pl.format("row {}", "row"))).rank("dense").cast(pl.Int64)
    )
    objects = objects.with_columns(track=track).sort("track", "step", maintain_order=True)
    unit = "number" if objects.filter("found")["number"].n_unique() >= _ENOUGH_SEQUENCES else "track"
    return objects.select(
        "range",
        "found",
        "farther",
        "side_square",
        cluster=(pl.col(unit).rank("dense").cast(pl.Int64) - 1) % MOST_CLUSTERS,
        follows=((pl.col("track").diff() == 0) & (pl.col("step").diff() == 1)).fill_null(False),
    )


def _linked(ghosts: pl.DataFrame, reach: float, frames: int) -> pl.DataFrame:
    """A false positive continues the nearest of the frame before, if each is the other's nearest."""
    ranges, stays = ghosts["range"].to_numpy(), np.zeros(ghosts.height, dtype=np.bool_)
    continues, margin = stays.copy(), 0.0
    if ghosts.height:
        now, moved_on = _places(ghosts), _places(ghosts, later=1)
        distance, successor = KDTree(now).query(moved_on)
        stays = (distance < _GATE) & (KDTree(moved_on).query(now)[1][successor] == np.arange(len(now)))
        continues[successor[stays]] = True
        margin = np.abs(ranges[successor] - ranges)[stays].max(initial=0)
    return ghosts.select(
        "range",
        block=pl.col("order").cast(pl.Int64) * BLOCKS // frames,
        new=pl.Series(~continues) & (pl.col("step") > 0),
        could_stay=pl.Series(ranges + margin <= reach) & ~pl.col("last"),
        stays=pl.Series(stays),
    )
