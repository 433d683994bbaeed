"""AMOTA and AMOTP as nuScenes defines them: the matching is made again at 40 recalls."""

import numpy as np

from roadtest.core.arrays import Floats, Mask
from roadtest.perception.engine import Judgement
from roadtest.perception.indexing import Index, previous
from roadtest.perception.matching.matcher import Matcher, Matches
from roadtest.perception.metrics.bootstrap import Curve, Estimate
from roadtest.perception.metrics.cells import OUTPUT, REFERENCE, Cells, ratio
from roadtest.perception.metrics.clear import motar, switches
from roadtest.perception.rules.ledger import by_class

RECALLS = np.linspace(0.1, 1, 40).round(12)


class Amota:
    def __init__(self, judgement: Judgement, cells: Cells, on: tuple[Mask, Mask]) -> None:
        """The labels of `cells` are the classes, and its parts the blocks."""
        (reference, output), pairs, oracle = judgement.scene.lists, judgement.pairs, judgement.oracle
        self._judgement, self._cells, self._on = judgement, cells, on
        alike = reference["group"][pairs.reference] == output["group"][pairs.output]
        pairs = pairs.where(alike & judgement.within_threshold(pairs)).among(*on)
        self._matcher, self._score = (
            Matcher(judgement.scene, oracle, judgement.ruler, pairs),
            output.filled("score"),
        )
        classes, gt = len(judgement.classes), cells.sum(REFERENCE, on[REFERENCE])

        whole, scored = self._pass(np.full(classes, -np.inf))
        thresholds = np.full((len(RECALLS), classes), np.inf)
        for group in range(classes):
            if len(own := np.sort(self._score[scored[output["group"][scored] == group]])[::-1]):
                recall = np.arange(1, len(own) + 1) / gt[group].sum()
                thresholds[:, group] = np.interp(RECALLS, recall, own, right=np.inf)
        known: dict[bytes, Floats] = {}
        for own in thresholds:
            if own.tobytes() not in known:
                known[own.tobytes()] = self._pass(own)[0]
        sums = np.array([known[own.tobytes()] for own in thresholds])

        self.estimates: list[dict[str, Estimate]] = []
        self.best_thresholds = np.full(classes, np.inf)
        """For each class, where MOTA is highest; infinite if no recall is reached."""
        for group, worst in enumerate(by_class(oracle.thresholds, judgement.classes)):
            reached = np.isfinite(thresholds[:, group])
            kept, found, fp, distance = sums[:, :, group].sum(axis=-1).T
            if reached.any():
                gains = np.where(reached, np.maximum(kept - fp, 0), -1)
                self.best_thresholds[group] = thresholds[np.flatnonzero(gains == gains.max())[-1], group]
            values = np.nan_to_num(motar(ratio(fp, kept))), np.nan_to_num(ratio(distance, found), nan=worst)
            amota, amotp = (float(own.mean()) if gt[group].any() else np.nan for own in values)
            kept, found, fp, distance = np.concatenate([sums[reached], whole[None]])[:, :, group].transpose(
                1, 0, 2
            )
            self.estimates.append(
                {
                    "amota": Estimate(amota, [Curve(kept, gt[group], fp, kept, RECALLS, 0.0, motar)], 1.0),
                    "amotp": Estimate(amotp, [Curve(kept, gt[group], distance, found, RECALLS, worst)]),
                }
            )

    def matched_from(self, thresholds: Floats) -> tuple[Matches, tuple[Mask, Mask]]:
        """With only the outputs whose score reaches their class's threshold."""
        group = self._judgement.scene.output["group"]
        on = self._on[REFERENCE], self._on[OUTPUT] & (self._score >= np.append(thresholds, np.inf)[group])
        return self._matcher.match(*on), on

    def _pass(self, thresholds: Floats) -> tuple[Floats, Index]:
        """Sums of matches that are no switch, all matches, FPs and distances; and the first's outputs."""
        (matches, on), cells = self.matched_from(thresholds), self._cells
        found = matches.of_reference >= 0
        kept = found & ~switches(
            self._judgement, matches, previous(self._judgement.scene.reference["track"], found)
        )
        distance = matches.pairs.distance[matches.of_reference[found]]
        sums = [
            cells.sum(REFERENCE, kept),
            cells.sum(REFERENCE, found),
            cells.sum(OUTPUT, on[OUTPUT] & (matches.of_output < 0)),
            cells.sum(REFERENCE, found, 1 - distance if self._judgement.oracle.by_overlap else distance),
        ]
        return np.array(sums), matches.reference_partner[kept]
