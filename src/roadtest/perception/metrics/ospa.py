"""OSPA (Schuhmacher et al. 2008) and GOSPA with alpha 2 (Rahmathullah et al. 2017)."""

import numpy as np

from roadtest.perception.engine import Judgement
from roadtest.perception.matching.assignment import heaviest
from roadtest.perception.metrics.cells import OUTPUT, REFERENCE, Cells, Sums, ratio


class Ospa:
    """On the oracle's distance. Each is the mean over the frames in which either list holds the class."""

    def __init__(self, judgement: Judgement) -> None:
        self._judgement = judgement

    def tally(self, cells: Cells) -> Sums:
        judgement, settings = self._judgement, self._judgement.oracle.metrics
        order = settings.ospa_order
        usual = 1.0 if judgement.oracle.by_overlap else float(judgement.ruler.scales[:-1].max(initial=0)) / 2
        cutoff = (settings.ospa_cutoff or usual) ** order
        pairs = judgement.pairs.where(judgement.pairs.distance < (settings.ospa_cutoff or usual))
        pairs = pairs.where(cells.label[REFERENCE][pairs.reference] == cells.label[OUTPUT][pairs.output])
        saving = cutoff - pairs.distance**order
        chosen = heaviest(pairs.reference, pairs.output, saving)

        slots, cell = cells.slots(judgement.counted)
        counts = [np.bincount(own, minlength=len(cell)) for own in slots]
        slot_of_row = np.zeros(pairs.references, np.int32)
        slot_of_row[judgement.counted[REFERENCE]] = slots[REFERENCE]
        saved = np.bincount(slot_of_row[pairs.reference[chosen]], saving[chosen], len(cell))
        powers = {
            "ospa": cutoff - saved / np.maximum(*counts),
            "gospa": cutoff * (counts[0] + counts[1]) / 2 - saved,
        }
        return {name: cells.add(cell, np.maximum(power, 0) ** (1 / order)) for name, power in powers.items()}

    def scores(self, sums: Sums) -> Sums:
        return {name: ratio(sums[name], sums["frames"]) for name in ("ospa", "gospa")}
