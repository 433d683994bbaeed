"""The box, in a few parameters, that best tells failing tests from the others."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from roadtest.core.arrays import Columns, Floats, Mask
from roadtest.core.ranks import edges_passed
from roadtest.methods.triage.features import Feature

MOST_BOUNDS = 4
_CUTS = 24
_LEAST_GAIN, _LEAST_SHARE = 4.5, 0.03
"""What a bound must add to the log-likelihood: outright, and as a share of all that there is to explain."""
_UNDECLARED = 0.55
"""The share of its gain that such a value is credited with: many only follow from the declared ones."""
_RECALL_WEIGHT = 0.8
_ROUNDING_LOSS = 0.015

_Score = Callable[[Floats, Floats], Floats]
"""Of a box, from the weights of the failures and of the other tests in it."""


@dataclass(frozen=True, slots=True)
class Bound:
    feature: Feature
    low: float = -math.inf
    high: float = math.inf

    def holds(self, rows: Columns) -> Mask:
        return np.asarray((rows[self.feature.name] >= self.low) & (rows[self.feature.name] <= self.high))

    def __str__(self) -> str:
        own, low, high = self.feature, self.low, self.high
        if own.members:
            named = [member for index, member in enumerate(own.members) if low <= index <= high]
            others = [member for member in own.members if member not in named]
            words = " or ".join(named) if len(named) <= len(others) else f"not {' or '.join(others)}"
            return f"{own.name} is {words}"
        whole = own.column.kind == "integer"
        if low == high:
            return f"{own.name} is {own.spoken(low)}"
        if math.isinf(low):
            return f"{own.name} is {'at most' if whole else 'under'} {own.spoken(high)}"
        if math.isinf(high):
            return f"{own.name} is {'at least' if whole else 'over'} {own.spoken(low)}"
        return f"{own.name} is {own.number(low)} to {own.spoken(high)}"


Region = tuple[Bound, ...]


def inside(region: Region, rows: Columns) -> Mask:
    found = np.ones(len(next(iter(rows.values()))), dtype=np.bool_)
    for bound in region:
        found &= bound.holds(rows)
    return found


def fit_region(features: Sequence[Feature], rows: Columns, failing: Mask, weights: Floats) -> Region:
    """Likelihood picks the parameters, as it sees a rare failure's; then the F-score sets the limits."""
    fit, bounds = _Fit(rows, failing, weights), list[Bound]()
    bad, good = weights[failing].sum(), weights[~failing].sum()
    if not bad or not good:
        return ()
    # Weights give the shares; the evidence is no stronger than the number of failures that were seen.
    scale = failing.sum() / bad

    def likelihood(failures: Floats, others: Floats) -> Floats:
        value = _entropy(bad, good) - _entropy(failures, others) - _entropy(bad - failures, good - others)
        return np.where(failures * good >= others * bad, value * scale, 0.0)

    def f_score(failures: Floats, others: Floats) -> Floats:
        return np.asarray((1 + _RECALL_WEIGHT) * failures / (_RECALL_WEIGHT * bad + failures + others))

    least = max(_LEAST_GAIN, _LEAST_SHARE * scale * float(_entropy(bad, good)))
    while len(bounds) < MOST_BOUNDS:
        within, reached = fit.within(bounds), fit.score(bounds, likelihood)
        used = {bound.feature.name for bound in bounds}
        found = [fit.best(each, within, likelihood) for each in features if each.name not in used]
        gains = [(score - reached) * (1.0 if own.feature.declared else _UNDECLARED) for own, score in found]
        if max(gains, default=0.0) < least:
            break
        bounds = fit.tuned([*bounds, found[int(np.argmax(gains))][0]], likelihood)
    for bound in list(bounds):
        others = [each for each in bounds if each is not bound]
        if others and fit.score(bounds, likelihood) - fit.score(others, likelihood) < least / 2:
            bounds = others
    return fit.rounded(fit.tuned(fit.tuned(bounds, f_score), f_score), f_score)


def _entropy(first: Floats, second: Floats) -> Floats:
    """Of that many tests of two sorts, in all."""

    def term(count: Floats) -> Floats:
        return np.asarray(count * np.log(np.maximum(count, 1e-300)))

    return term(first + second) - term(first) - term(second)


@dataclass(frozen=True, slots=True)
class _Fit:
    rows: Columns
    failing: Mask
    weights: Floats

    def within(self, bounds: Sequence[Bound]) -> Mask:
        return inside(tuple(bounds), self.rows)

    def score(self, bounds: Sequence[Bound], score: _Score) -> float:
        weights = self.weights * self.within(bounds)
        return float(score(weights[self.failing].sum(), weights[~self.failing].sum()))

    def best(self, feature: Feature, within: Mask, score: _Score) -> tuple[Bound, float]:
        """The best limits for one more parameter. Only a failure's value can be one."""
        values = self.rows[feature.name]
        within = within & np.isfinite(values)
        rows = slice(None) if within.all() else np.flatnonzero(within)
        values, failing, weights = values[rows], self.failing[rows], self.weights[rows]
        if not failing.any() or values.min() == values.max():
            return Bound(feature), 0.0
        cuts = np.sort(values[failing])
        cuts = np.unique(cuts[np.linspace(0, len(cuts) - 1, _CUTS).round().astype(int)])
        # An odd cell holds the values at a cut, and an even one those between two.
        passed, size = edges_passed(cuts, values), 2 * len(cuts) + 1
        cells = 2 * passed - (cuts[passed - 1] == values) + size * ~failing
        sums = np.bincount(cells, weights, minlength=2 * size).reshape(2, size).cumsum(axis=1)
        bad, good = (np.maximum(each[1::2][None, :] - each[:-1:2][:, None], 0.0) for each in sums)
        scores = np.triu(score(bad, good))
        low, high = np.unravel_index(np.argmax(scores), scores.shape)
        return Bound(feature, float(cuts[low]), float(cuts[high])), float(scores[low, high])

    def tuned(self, bounds: list[Bound], score: _Score) -> list[Bound]:
        bounds = list(bounds)
        for index, bound in enumerate(bounds):
            others = self.within(bounds[:index] + bounds[index + 1 :])
            bounds[index] = self.best(bound.feature, others, score)[0]
        return bounds

    def rounded(self, bounds: list[Bound], score: _Score) -> Region:
        """Drops each limit that hardly matters, and gives the others as few digits as they can bear."""
        for index in range(len(bounds)):
            for sign in (-1.0, 1.0):
                enough, own = self.score(bounds, score) - _ROUNDING_LOSS, bounds[index]
                for value in self._simpler(bounds, index, own.low if sign < 0 else own.high, sign):
                    moved = replace(own, low=value) if sign < 0 else replace(own, high=value)
                    trial = [*bounds[:index], moved, *bounds[index + 1 :]]
                    if self.score(trial, score) >= enough:
                        bounds = trial
                        break
        return tuple(bound for bound in bounds if (bound.low, bound.high) != (-math.inf, math.inf))

    def _simpler(self, bounds: list[Bound], index: int, limit: float, sign: float) -> list[float]:
        if math.isinf(limit):
            return []
        feature, values = bounds[index].feature, self.rows[bounds[index].feature.name]
        if feature.column.kind != "real":
            edge = sign * np.nanmax(sign * values)
            return [sign * math.inf] * bool(limit == edge and bounds[index].low < bounds[index].high)
        others = self.within(bounds[:index] + bounds[index + 1 :])
        beyond = sign * values[others & ~self.failing & (sign * values > sign * limit)]
        # The limit lies somewhere between the last failure and the next test that passed.
        middle = (limit + sign * beyond.min()) / 2 if len(beyond) else limit
        near = 0.03 * float(np.nanmax(values) - np.nanmin(values)) + abs(middle - limit)
        rounded = [value for digits in range(1, 5) for value in feature.rounded(middle, digits)]
        return [sign * math.inf, *(value for value in rounded if abs(value - middle) <= near)]
