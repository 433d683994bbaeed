"""The model's parameters from the evidence, and how well they tell of other evidence."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import polars as pl
from scipy.special import expit

from roadtest.core.arrays import Floats
from roadtest.methods.sensor_fit.evidence import BLOCKS, MOST_CLUSTERS, Evidence
from roadtest.methods.sensor_fit.resampling import (
    FEWEST_CLUSTERS,
    RESAMPLES,
    Clusters,
    Estimate,
    best_fit,
    counted,
)
from roadtest.simulation.sensors.settings import FAR, NEAREST_GHOST, OBJECT_LEVEL

_BINS, _BANDS, _TINY = 60, 5, 1e-9


@dataclass(frozen=True, slots=True)
class Agreement:
    """A measure of some results, and what the model says it would be."""

    name: str
    unit: str
    predicted: Estimate
    observed: Estimate
    agrees: bool
    """Whether the interval of their difference holds 0."""


class Fit:
    def __init__(self, evidence: Evidence, seed: int) -> None:
        self.evidence, self._rng = evidence, np.random.default_rng(seed)
        objects = evidence.objects
        self._clusters = Clusters(objects["cluster"].to_numpy(), self._rng)
        self._distance, self._found = objects["range"].to_numpy(), objects["found"].to_numpy()
        self._bins, self._centres = _binned(self._distance)
        self._pairs = objects["follows"].to_numpy()
        self.samples: dict[str, Floats] = {}
        self._fit_recall()
        self._fit_noise("range", objects["farther"].to_numpy() ** 2)
        self._fit_noise("side", objects["side_square"].to_numpy())
        self._fit_miss_time()
        self._fit_noise_time()
        self._ghost_samples = self._ghosts(evidence)
        self.samples |= {key: own for key, own in self._ghost_samples.items() if key in OBJECT_LEVEL}

    @property
    def parameters(self) -> dict[str, Estimate]:
        """Those that the evidence says nothing of are absent."""
        return {
            key: Estimate.of(
                np.clip(self.samples[key], setting.low, setting.high),
                BLOCKS if key.startswith("ghost") else self._clusters.count,
            )
            for key, setting in OBJECT_LEVEL.items()
            if key in self.samples
        }

    def recall(self, distance: Floats, samples: slice = slice(None)) -> Floats:
        """(sample, distance)"""
        top, half_range, fade = (self.samples[key][samples, None] for key in ("recall", "half_range", "fade"))
        return np.asarray(top * expit((half_range - distance) / fade))

    def noise(self, axis: str, distance: Floats) -> Floats:
        return (
            self.samples[f"{axis}_noise"][:, None] + self.samples[f"{axis}_noise_growth"][:, None] * distance
        )

    def against(self, other: Evidence) -> list[Agreement]:
        """The model is given the other's objects at their distances. A band with too few has no error."""
        objects = other.objects
        clusters, distance = Clusters(objects["cluster"].to_numpy(), self._rng), objects["range"].to_numpy()
        square = (objects["farther"] ** 2 + objects["side_square"]).to_numpy()
        bins, centres = _binned(distance)
        found, paired = objects["found"].to_numpy(), ~np.isnan(square)
        recall, variance = (
            self.recall(centres),
            self.noise("range", centres) ** 2 + self.noise("side", centres) ** 2,
        )

        def compared(name: str, unit: str, predicted: Floats, observed: Floats, count: float) -> Agreement:
            difference = Estimate.of(predicted - observed, min(self._clusters.count, count))
            own = Estimate.of(predicted, self._clusters.count), Estimate.of(observed, count)
            return Agreement(name, unit, *own, difference.low <= 0 <= difference.high)

        edges = np.linspace(0, self.evidence.range, _BANDS + 1).round()
        bands = {"overall": np.ones_like(found)} | {
            f"{low:g}..{high:g} m": (distance > low) & (distance <= high) for low, high in pairwise(edges)
        }
        recalls, errors = [], []
        for band, rows in bands.items():
            if count := clusters.among(rows):
                # Jeffreys' prior, as one more cluster: a few that were all found prove no recall of 1.
                hit, miss = np.insert(self._rng.gamma(0.5, rows.sum() / count, (2, RESAMPLES)), 0, 0, axis=1)
                observed = (clusters.total(rows & found) + hit) / (clusters.total(rows) + hit + miss)
                predicted = recall @ np.bincount(bins, rows) / rows.sum()
                recalls.append(
                    compared(f"recall {band}", "", predicted, observed, max(count, FEWEST_CLUSTERS))
                )
            if (count := clusters.among(rows := rows & paired)) >= FEWEST_CLUSTERS:
                observed = np.sqrt(clusters.total(np.where(rows, square, 0)) / clusters.total(rows))
                predicted = np.sqrt(variance @ np.bincount(bins, rows) / rows.sum())
                errors.append(compared(f"position error {band}", "m", predicted, observed, count))
        theirs = self._ghosts(other)
        return (
            recalls
            + errors
            + [
                compared(name, unit, self._ghost_samples[key], theirs[key], BLOCKS)
                for name, unit, key in (
                    ("ghost rate", "1/s", "ghost_rate"),
                    ("ghosts in a frame", "", "ghosts"),
                )
            ]
        )

    def _fit_recall(self) -> None:
        """In the logarithm of `fade`, and with `half_range` in fades, the likelihood is nearly quadratic."""
        centres, reach = self._centres, self.evidence.range
        trials, hits = (
            self._clusters.sums(own, self._bins) for own in (np.ones(len(self._found)), self._found)
        )
        # One more miss, somewhere, in half of the resamplings: that none was seen does not rule one out.
        places = self._rng.choice(self._bins, RESAMPLES)
        trials[np.arange(1, RESAMPLES + 1), places] += self._rng.gamma(np.arange(RESAMPLES) % 2)

        def curve(point: Floats) -> Floats:
            top, offset, fade = point[:, :1], point[:, 1:2], np.exp(point[:, 2:])
            return np.asarray(_TINY + (1 - 2 * _TINY) * top * expit(offset - centres / fade))

        def solved(start: Floats, rows: np.ndarray | slice) -> tuple[Floats, Floats]:
            def loss(mean: Floats) -> Floats:
                return np.asarray(
                    -(hits[rows] * np.log(mean) + (trials - hits)[rows] * np.log1p(-mean)).sum(axis=1)
                )

            limits = np.array([0, 0, np.log(0.5)]), np.array([1, 1000, np.log(OBJECT_LEVEL["fade"].high)])
            observed = hits[rows] / np.maximum(trials[rows], _TINY)
            point = best_fit(
                curve, loss, lambda mean: trials[rows] / (mean * (1 - mean)), observed, start, limits
            )
            return point, loss(curve(point))

        starts = np.array(
            [[0.9, half * part, np.log(reach / part)] for half in (0.5, 1, 1.5) for part in (2, 6, 15)]
        )
        points, losses = solved(starts, np.zeros(len(starts), dtype=np.int64))
        top, offset, fade = solved(points[np.argmin(losses)], slice(None))[0].T
        self.samples |= {
            "recall": top,
            "half_range": np.minimum(offset * np.exp(fade), FAR),
            "fade": np.exp(fade),
        }

    def _fit_noise(self, axis: str, squares: Floats) -> None:
        count, total = (
            self._clusters.sums(own, self._bins) for own in (~np.isnan(squares), np.nan_to_num(squares))
        )
        point = best_fit(
            lambda point: (point[:, :1] + point[:, 1:] * self._centres) ** 2 + _TINY,
            lambda mean: (count * np.log(mean) + total / mean).sum(axis=1) / 2,
            lambda mean: count / (2 * mean**2),
            total / np.maximum(count, _TINY),
            np.sqrt(np.nanmean(squares)) * np.array([0.5, 0.5 / self._distance.mean()]),
            (np.zeros(2), np.full(2, np.inf)),
        )
        self.samples[f"{axis}_noise"], self.samples[f"{axis}_noise_growth"] = point.T

    def _fit_miss_time(self) -> None:
        """From how often an object changes between found and missed, against how often chance would."""
        pairs, recall = self._pairs, self.recall(self._centres)
        changes = pairs & (self._found != np.roll(self._found, 1))
        if changes.any():
            own = self.recall(self._distance, slice(1))[0]
            forced = self._clusters.total(pairs * np.abs(own - np.roll(own, 1)))
            by_chance = (self._clusters.sums(pairs, self._bins) * 2 * recall * (1 - recall)).sum(axis=1)
            redrawn = (self._clusters.total(changes) - forced) / np.maximum(by_chance - forced, _TINY)
            self.samples["miss_time"] = self._time_of(1 - redrawn)

    def _fit_noise_time(self) -> None:
        spread = self.samples["range_noise"][0] + self.samples["range_noise_growth"][0] * self._distance
        unit = self.evidence.objects["farther"].to_numpy() / (spread + _TINY)
        before = np.roll(unit, 1)
        pairs = self._pairs & (np.nan_to_num(unit * before) != 0)
        if pairs.any():
            product, square = (
                self._clusters.total(np.where(pairs, own, 0))
                for own in (unit * before, (unit**2 + before**2) / 2)
            )
            self.samples["noise_time"] = self._time_of(product / square)

    def _ghosts(self, evidence: Evidence) -> dict[str, Floats]:
        ghosts, equal = evidence.ghosts, np.ones(BLOCKS)

        def by_block(rows: pl.Expr) -> Floats:
            return np.bincount(ghosts.filter(rows)["block"].to_numpy(), minlength=BLOCKS).astype(np.float64)

        samples = {
            "ghost_rate": counted(by_block(pl.col("new")), equal, self._rng) / evidence.seconds,
            "ghosts": counted(by_block(pl.lit(True)), equal, self._rng) / evidence.frames,
        }
        if (exposed := by_block(pl.col("could_stay"))).any():
            stayed, went = (
                counted(by_block(pl.col("could_stay") & (pl.col("stays") == own)), exposed, self._rng)
                for own in (True, False)
            )
            samples["ghost_time"] = self._time_of(stayed / (stayed + went))
        if len(ranges := ghosts.filter("new")["range"].to_numpy()) > 1:
            mean = Clusters(np.arange(len(ranges)) % MOST_CLUSTERS, self._rng).total
            farthest = 2 * mean(ranges) / mean(np.ones(len(ranges))) - NEAREST_GHOST
            samples["ghost_range"] = np.minimum(farthest, evidence.range)
        return samples

    def _time_of(self, memory: Floats) -> Floats:
        """From the share that is kept from one frame to the next."""
        with np.errstate(divide="ignore"):
            return np.asarray(-self.evidence.period / np.log(np.clip(memory, 0, 1 - _TINY)))


def _binned(distance: Floats) -> tuple[np.ndarray, Floats]:
    """Each row's bin, and each bin's mean distance."""
    bins = np.unique((distance * _BINS / (distance.max() + _TINY)).astype(np.int64), return_inverse=True)[1]
    return bins, np.bincount(bins, distance) / np.bincount(bins)
