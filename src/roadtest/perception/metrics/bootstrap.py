"""Intervals from resampling whole sequences, or blocks of frames: neighbouring frames are not independent."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from roadtest.core.arrays import Floats
from roadtest.perception.indexing import Index, count_of, numbered
from roadtest.perception.metrics.cells import ratio
from roadtest.perception.scene.clock import Frames

_ENOUGH, _LEAST, _MOST = 10, 5, 200
_LONGEST_SECONDS, _SHORTEST_FRAMES = 10.0, 10


@dataclass(frozen=True, eq=False)
class Blocks:
    of_frame: Index
    count: int
    method: str

    @classmethod
    def of(cls, frames: Frames) -> "Blocks":
        block, unit = numbered(frames.sequence.astype(np.int64))[0], "sequences"
        if 0 < count_of(block) < _ENOUGH:
            step = np.median(frames.duration)
            longest = _LONGEST_SECONDS / step if step > 0 else np.inf
            length = max(int(min(longest, len(frames) / _ENOUGH)), _SHORTEST_FRAMES)
            place = np.arange(len(frames)) - np.searchsorted(block, block)
            block, unit = (np.cumsum(place % length == 0) - 1).astype(np.int32), f"blocks of {length} frames"
        count = count_of(block)
        if count < _LEAST:
            return cls(np.zeros_like(block), 1, "none: there are too few frames to resample")
        merged = (block.astype(np.int64) * min(count, _MOST) // count).astype(np.int32)
        return cls(merged, min(count, _MOST), f"95%, from resampling {count:,} {unit}")

    def weights(self, resamples: int) -> Floats:
        """How often each block stands in each resample. The first row is the data as they are."""
        if not resamples or self.count == 1:
            return np.ones((1, self.count))
        draws = np.random.default_rng(0).multinomial(
            self.count, np.full(self.count, 1 / self.count), resamples
        )
        return np.vstack([np.ones(self.count), draws])

    def interval(self, values: Floats) -> Floats:
        """The two ends, last, from values that have the resamples first; NaN where resampling says nothing.

        The percentiles are widened as Student's t widens a normal interval, since blocks are few.
        """
        z, freedom = NormalDist().inv_cdf(0.975), self.count - 1
        t = z + (z**3 + z) / (4 * freedom) + (5 * z**5 + 16 * z**3 + 3 * z) / (96 * freedom**2)
        tail = NormalDist().cdf(-t * (self.count / freedom) ** 0.5)
        ordered, defined = np.sort(values, axis=0), (~np.isnan(values)).sum(axis=0)
        low = (tail * defined).astype(np.int64)
        ends = np.stack(
            [np.take_along_axis(ordered, place[None], axis=0)[0] for place in (low, defined - 1 - low)], -1
        )
        # Where every resample agrees, as on a recall of 1, that is for want of errors and not a certainty.
        telling = (defined >= 0.8 * len(values)) & (ends[..., 1] - ends[..., 0] > 1e-12)
        return np.where(telling[..., None], ends, np.nan)


@dataclass(frozen=True, eq=False)
class Curve:
    """A ratio at falling thresholds on the score, from sums with the shape (threshold, block)."""

    recalled: Floats
    gt: Floats
    above: Floats
    below: Floats
    recalls: Floats
    """At which the ratio is averaged."""
    unreached: float
    """The value beyond the last recall; NaN leaves those out."""
    transform: Callable[[Floats], Floats] = np.asarray

    def mean(self, weights: Floats) -> Floats:
        recall = np.maximum.accumulate(
            np.nan_to_num(ratio(weights @ self.recalled.T, (weights @ self.gt)[:, None])), 1
        )
        values = self.transform(np.nan_to_num(ratio(weights @ self.above.T, weights @ self.below.T)))
        # The resamples are laid side by side, so that one interpolation serves them all.
        shift, wanted = 2.0 * np.arange(len(weights))[:, None], np.maximum(self.recalls, recall[:, :1])
        found = np.interp(wanted + shift, (recall + shift).ravel(), values.ravel())
        found = np.where(self.recalls <= recall[:, -1:], found, self.unreached)
        means = ratio(np.nansum(found, axis=1), (~np.isnan(found)).sum(axis=1))
        return np.where(weights @ self.gt > 0, means, np.nan)


@dataclass(frozen=True, eq=False)
class Estimate:
    """A mean over recall. Its resamples keep the thresholds, and move it as much as they move its curves."""

    value: float
    curves: Sequence[Curve] = ()
    most: float = np.inf

    def resampled(self, weights: Floats) -> Floats:
        if len(weights) == 1 or not self.curves:
            return np.full(len(weights), self.value)
        means = np.mean([curve.mean(weights) for curve in self.curves], axis=0)
        return np.append(self.value, np.clip(self.value + means[1:] - means[0], 0, self.most))
