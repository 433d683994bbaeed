"""Average precision, the errors that go with it, and NDS, as nuScenes defines them."""

import numpy as np

from roadtest.core.arrays import Floats, Integers, Mask
from roadtest.perception.engine import Judgement
from roadtest.perception.indexing import rows_of
from roadtest.perception.matching.matcher import greedily, greedy_order
from roadtest.perception.metrics.bootstrap import Curve, Estimate
from roadtest.perception.metrics.cells import OUTPUT, REFERENCE, Cells, Sums
from roadtest.perception.metrics.errors import pair_errors

ERRORS = {
    "position": "trans_err",
    "size": "scale_err",
    "heading": "orient_err",
    "velocity": "vel_err",
    "attribute": "attr_err",
}
_RECALLS, _FIRST, _LEAST_PRECISION = np.linspace(0, 1, 101), 11, 0.1
_STEPS = 64
"""Thresholds on the score that are kept for resampling."""


def _above_least(precision: Floats) -> Floats:
    return np.maximum(precision - _LEAST_PRECISION, 0) / (1 - _LEAST_PRECISION)


def nds(means: Sums) -> Floats:
    """Undefined unless all five errors are known."""
    errors = [means.get(name, np.full_like(means["ap"], np.nan)) for name in ERRORS.values()]
    return np.asarray((5 * means["ap"] + np.maximum(1 - np.array(errors), 0).sum(axis=0)) / 10)


class AveragePrecision:
    def __init__(self, judgement: Judgement, cells: Cells, on: tuple[Mask, Mask]) -> None:
        """The labels of `cells` are the classes, and its parts the blocks."""
        (reference, output), settings = judgement.scene.lists, judgement.oracle.metrics
        pairs = judgement.pairs.among(*on)
        pairs = pairs.where(reference["group"][pairs.reference] == output["group"][pairs.output])
        order = greedy_order(judgement.scene, pairs, by_score=True) if len(pairs) else np.zeros(0, np.int64)
        usual = greedily(pairs, order, judgement.within_threshold(pairs)).output_partner
        hits = {
            f"{own:g}": greedily(
                pairs, order, pairs.cost <= judgement.ruler.limit_for(np.array(own))
            ).of_output
            >= 0
            for own in settings.ap_thresholds or ()
        }
        score, rows = output.filled("score"), rows_of(on[OUTPUT])
        ranked = rows[np.argsort(score[rows], kind="stable")[::-1]]
        self.estimates: list[dict[str, Estimate]] = []
        self.by_threshold: list[dict[str, float]] = []
        for group, name in enumerate(judgement.classes):
            own = ranked[output["group"][ranked] == group]
            block = cells.part[output["frame"][own]]
            ranking = _Ranking(
                score[own], block, cells.sum(REFERENCE, on[REFERENCE])[group], settings.absent_classes
            )
            each = {key: ranking.precision(hit[own]) for key, hit in (hits or {"": usual >= 0}).items()}
            curves = [curve for estimate in each.values() for curve in estimate.curves]
            estimates = {
                "ap": Estimate(float(np.mean([estimate.value for estimate in each.values()])), curves, 1.0)
            }
            exempt = ["heading"] * (name in settings.round_classes)
            exempt += ["velocity", "attribute"] * (name in settings.static_classes)
            hit = usual[own] >= 0
            for kind, values in pair_errors(judgement, usual[own[hit]], own[hit]).items():
                estimates[ERRORS[kind]] = Estimate(np.nan) if kind in exempt else ranking.error(hit, values)
            self.estimates.append(estimates)
            self.by_threshold.append({key: estimate.value for key, estimate in each.items() if key})


class _Ranking:
    """One class's outputs, from the surest down."""

    def __init__(self, score: Floats, block: Integers, gt: Floats, if_absent: str) -> None:
        self._score, self._gt = score, gt
        self._cell = np.arange(len(score)) * _STEPS // max(len(score), 1) * len(gt) + block
        self._defined = 1.0 if gt.any() or if_absent == "zero" else np.nan

    def _running(self, values: Floats | Mask) -> Floats:
        return np.cumsum(
            np.bincount(self._cell, values, _STEPS * len(self._gt)).reshape(_STEPS, -1), axis=0, dtype=float
        )

    def precision(self, hit: Mask) -> Estimate:
        if not hit.any():
            return Estimate(0.0 * self._defined)
        found = np.cumsum(hit)
        precision = np.interp(_RECALLS, found / self._gt.sum(), found / np.arange(1, len(hit) + 1), right=0)
        hits, tried = self._running(hit), self._running(np.ones(len(hit)))
        curve = Curve(hits, self._gt, hits, tried, _RECALLS[_FIRST:], 0.0, _above_least)
        return Estimate(float(_above_least(precision[_FIRST:]).mean()), [curve])

    def error(self, hit: Mask, values: Floats) -> Estimate:
        """The running mean of the matches' errors, averaged over the recalls that are reached; else 1."""
        known = ~np.isnan(values)
        if not known.any():
            return Estimate(1.0 * self._defined)
        scores = np.interp(_RECALLS, np.cumsum(hit) / self._gt.sum(), self._score, right=0)
        last = np.flatnonzero(scores).max(initial=0)
        if last < _FIRST:
            return Estimate(1.0)
        means = np.nancumsum(values) / np.maximum(np.cumsum(known), 1)
        errors = np.interp(scores, self._score[hit][::-1], means[::-1])
        sums = np.zeros((2, len(hit)))
        sums[:, hit] = np.nan_to_num(values), known
        curve = Curve(
            self._running(hit),
            self._gt,
            self._running(sums[0]),
            self._running(sums[1]),
            _RECALLS[_FIRST:],
            np.nan,
        )
        return Estimate(float(errors[_FIRST : last + 1].mean()), [curve])
