"""IDF1 (Ristani et al. 2016) and HOTA (Luiten et al. 2020). Each makes a one-to-one matching of its own."""

import numpy as np

from roadtest.core.arrays import Floats, Integers
from roadtest.core.compiled import kernel
from roadtest.perception.engine import Judgement
from roadtest.perception.indexing import Index, count_of, numbered
from roadtest.perception.matching.assignment import heaviest
from roadtest.perception.matching.matcher import of_whole_tracks
from roadtest.perception.matching.overlap import ROUNDING
from roadtest.perception.metrics.cells import OUTPUT, REFERENCE, Cells, Sums, ratio

ALPHAS = np.arange(0.05, 0.99, 0.05)
_HOTA_SUMS = (
    "hota_tp",
    "hota_output_tp",
    "similarity",
    "association",
    "association_recall",
    "association_precision",
)


class Identity:
    def __init__(self, judgement: Judgement) -> None:
        pairs = judgement.pairs
        kept = of_whole_tracks(judgement.track_pairs, judgement.within_threshold(pairs))
        self._found = pairs.reference[kept]
        self._ghosts = judgement.counted[OUTPUT].copy()
        self._ghosts[pairs.output[kept]] = False

    def tally(self, cells: Cells) -> Sums:
        return {"idtp": cells.sum(REFERENCE, self._found), "idfp": cells.sum(OUTPUT, self._ghosts)}

    def scores(self, sums: Sums) -> Sums:
        tp, fp, gt = sums["idtp"], sums["idfp"], sums["tp"] + sums["fn"]
        ratios = {"idf1": ratio(2 * tp, gt + tp + fp), "idp": ratio(tp, tp + fp), "idr": ratio(tp, gt)}
        return {"idtp": tp, "idfp": fp, "idfn": gt - tp} | ratios


class Hota:
    """The similarity is the overlap, or else falls from 1 to 0 over twice the threshold."""

    def __init__(self, judgement: Judgement) -> None:
        pairs, tracks, scene = judgement.pairs, judgement.track_pairs, judgement.scene
        self._outputs, self._as_trackeval = (
            judgement.counted[OUTPUT],
            judgement.oracle.metrics.undefined != "null",
        )
        similarity = judgement.ruler.scales[scene.reference["group"]][pairs.reference]
        np.maximum(
            np.subtract(1, np.divide(pairs.cost, similarity, similarity), similarity), 0, out=similarity
        )
        together = np.zeros(len(tracks.reference))
        totals = np.zeros(pairs.references), np.zeros(pairs.outputs)
        _align(pairs.reference, pairs.output, tracks.of_pair, similarity, *totals, together)
        self._lengths = np.array(
            [
                np.bincount(boxes["track"][counted], minlength=count_of(boxes["track"]))[track]
                for boxes, counted, track in zip(
                    scene.lists, judgement.counted, (tracks.reference, tracks.output), strict=True
                )
            ],
            float,
        )
        weight = (together / (self._lengths.sum(axis=0) - together))[tracks.of_pair]
        weight *= similarity
        chosen = heaviest(pairs.reference, pairs.output, weight)
        self._rows = pairs.reference[chosen], pairs.output[chosen]
        tracks_of_matches, used = numbered(tracks.of_pair[chosen])
        self._tracks, self._similarity = tracks_of_matches, similarity[chosen]
        self._lengths = np.ascontiguousarray(self._lengths[:, used])

    def tally(self, cells: Cells) -> Sums:
        sums = np.zeros((len(ALPHAS), cells.shape[0] * cells.shape[1], len(_HOTA_SUMS)))
        places = cells.of(REFERENCE, self._rows[REFERENCE]), cells.of(OUTPUT, self._rows[OUTPUT])
        work = np.empty((self._lengths.shape[1], 3))
        _associate(*places, self._tracks, self._similarity, self._lengths, ALPHAS - ROUNDING, work, sums)
        found = dict(zip(_HOTA_SUMS, sums.T.reshape(len(_HOTA_SUMS), *cells.shape, len(ALPHAS)), strict=True))
        return found | {"outputs": cells.sum(OUTPUT, self._outputs)}

    def scores(self, sums: Sums) -> Sums:
        tp, gt = sums["hota_tp"], (sums["tp"] + sums["fn"])[..., None]
        fp = sums["outputs"][..., None] - sums["hota_output_tp"]
        detection = ratio(tp, gt + fp)
        any_match = np.where(tp[..., 0] > 0, 1.0, np.nan)
        association = {name: sums[name] / np.maximum(tp, 1) for name in _HOTA_SUMS[3:]}
        each = np.sqrt(detection * association["association"])
        located = np.where(tp > 0, sums["similarity"] / np.maximum(tp, 1), float(self._as_trackeval)).sum(
            axis=-1
        )
        return {
            "hota": each.mean(axis=-1),
            "deta": detection.mean(axis=-1),
            "assa": association["association"].mean(axis=-1) * any_match,
            "loca": ratio(located, np.asarray(len(ALPHAS) if self._as_trackeval else (tp > 0).sum(axis=-1)))
            * any_match,
            "detre": ratio(tp, gt).mean(axis=-1),
            "detpr": ratio(tp, tp + fp).mean(axis=-1),
            "assre": association["association_recall"].mean(axis=-1) * any_match,
            "asspr": association["association_precision"].mean(axis=-1) * any_match,
            "hota_alpha": each,
        }


@kernel
def _align(
    reference: Index,
    output: Index,
    tracks: Index,
    similarity: Floats,
    of_reference: Floats,
    of_output: Floats,
    together: Floats,
) -> None:
    """Sums up for each pair of tracks how much its objects belong together, rather than to their rivals."""
    for pair in range(len(tracks)):
        of_reference[reference[pair]] += similarity[pair]
        of_output[output[pair]] += similarity[pair]
    for pair in range(len(tracks)):
        rivalry = of_output[output[pair]] + of_reference[reference[pair]] - similarity[pair]
        together[tracks[pair]] += similarity[pair] / max(rivalry, ROUNDING)


@kernel
def _associate(
    cell: Integers,
    output_cell: Integers,
    tracks: Index,
    similarity: Floats,
    lengths: Floats,
    alphas: Floats,
    work: Floats,
    sums: Floats,
) -> None:
    """For each alpha, sums up the matches that reach it, in the order of _HOTA_SUMS."""
    for level in range(len(alphas)):
        for pair in range(len(work)):
            work[pair, 0] = 0
        for match in range(len(cell)):
            work[tracks[match], 0] += similarity[match] >= alphas[level]
        for pair in range(len(work)):
            count, own, other = work[pair, 0], lengths[0, pair], lengths[1, pair]
            work[pair, 0], work[pair, 1], work[pair, 2] = (
                count / (own + other - count),
                count / own,
                count / other,
            )
        for match in range(len(cell)):
            if similarity[match] >= alphas[level]:
                sums[level, cell[match], 0] += 1
                sums[level, output_cell[match], 1] += 1
                sums[level, cell[match], 2] += similarity[match]
                for kind in range(3):
                    sums[level, cell[match], 3 + kind] += work[tracks[match], kind]
