"""Counts, precision and recall, CLEAR MOT (Bernardin and Stiefelhagen 2008), and nuScenes' TID and LGD."""

import numpy as np

from roadtest.core.arrays import Floats, Mask
from roadtest.perception.engine import Judgement
from roadtest.perception.indexing import Index, count_of, previous
from roadtest.perception.matching.matcher import Matches, shared_turns
from roadtest.perception.metrics.cells import OUTPUT, REFERENCE, Cells, Sums, ratio
from roadtest.perception.rules.grace import Runs


def switches(judgement: Judgement, matches: Matches, before: Index) -> Mask:
    """The reference rows whose partner is on another track than the partner of the matched row before."""
    track = np.append(judgement.scene.output["track"], -1)[matches.reference_partner]
    return np.asarray((track >= 0) & (before >= 0) & (track != track[before]))


class Counts:
    def __init__(self, judgement: Judgement, matches: Matches, on: tuple[Mask, Mask]) -> None:
        self._judgement, self._on = judgement, on
        self._found = np.flatnonzero(matches.of_reference >= 0)
        self._missed = np.flatnonzero(on[REFERENCE] & (matches.of_reference < 0))
        self._ghosts = np.flatnonzero(on[OUTPUT] & (matches.of_output < 0))
        self._distance = matches.pairs.distance[matches.of_reference[self._found]]

    def tally(self, cells: Cells) -> Sums:
        found = cells.of(REFERENCE, self._found)
        sums = {
            "tp": cells.add(found),
            "fn": cells.sum(REFERENCE, self._missed),
            "fp": cells.sum(OUTPUT, self._ghosts),
            "distance": cells.add(found, self._distance),
            "frames": cells.add(cells.slots(self._on)[1]),
        }
        for name, side, rows in (("likely_fn", REFERENCE, self._missed), ("likely_fp", OUTPUT, self._ghosts)):
            if "sight" in (boxes := self._judgement.scene.lists[side]):
                sums[name] = cells.sum(side, rows, boxes["sight"][rows])
        return sums

    def scores(self, sums: Sums) -> Sums:
        tp, fp, fn = sums["tp"], sums["fp"], sums["fn"]
        distance = ratio(sums["distance"], tp)
        soft = {"soft_recall": "likely_fn", "soft_precision": "likely_fp"}
        return {
            "gt": tp + fn,
            "tp": tp,
            "fp": fp,
            "fn": fn,
            "precision": ratio(tp, tp + fp),
            "recall": ratio(tp, tp + fn),
            "f1": ratio(2 * tp, 2 * tp + fp + fn),
            "moda": ratio(tp - fp, tp + fn),
            "motp": 1 - distance if self._judgement.oracle.by_overlap else distance,
            "faf": 100 * ratio(fp, sums["frames"]),
        } | {name: ratio(tp, tp + sums[errors]) for name, errors in soft.items() if errors in sums}


class Tracking:
    """What needs identities. A number of a whole track stands in the cell where the track begins."""

    def __init__(self, judgement: Judgement, matches: Matches, on: tuple[Mask, Mask]) -> None:
        scene, oracle = judgement.scene, judgement.oracle
        self._floor = 0.0 if oracle.metrics.floor_mota else -np.inf
        track, counted, matched = scene.reference["track"], on[REFERENCE], matches.of_reference >= 0
        # Forgiven misses are no errors, but they do take time.
        runs = Runs(track, scene.reference["judged"], matched)
        self.switched = switches(judgement, matches, runs.before)
        earlier = previous(track, counted)
        if oracle.gaps.fragments == "after_miss":
            broken = earlier != runs.before
        else:
            turns = shared_turns(scene, oracle, scene.reference["judged"], on[OUTPUT])
            forgiven = previous(track, scene.reference["judged"]) != earlier
            broken = (turns != turns[runs.before] + 1) & ~(forgiven & (earlier == runs.before))
        self._resumed = np.flatnonzero(matched & (runs.before >= 0) & broken)

        self._firsts = np.flatnonzero(counted & (earlier < 0))
        tracks, own = count_of(track), track[self._firsts]
        share = (
            np.bincount(track[matched], minlength=tracks)[own]
            / np.bincount(track[counted], minlength=tracks)[own]
        )
        mostly = share > 0.8 if oracle.metrics.mostly_tracked == "above_80_percent" else share >= 0.8
        self._of_tracks: dict[str, Floats | Mask] = {
            "mt": mostly,
            "pt": ~mostly & (share >= 0.2),
            "ml": share < 0.2,
        }
        assumed = oracle.metrics.assumed_frame_time
        timed = scene.timed or assumed is not None
        self._of_tracks["timed_tracks"] = (share > 0) & timed
        durations = (
            scene.frames.duration[scene.reference["frame"]]
            if assumed is None
            else np.full(len(track), assumed)
        )
        elapsed = runs.elapsed(np.nan_to_num(durations))
        for name, rows in (("tid", runs.unmatched & (runs.before < 0)), ("lgd", runs.unmatched)):
            longest = np.zeros(tracks)
            np.maximum.at(longest, track[rows], elapsed[rows])
            self._of_tracks[name] = longest[own] * (share > 0)

    def tally(self, cells: Cells) -> Sums:
        firsts = cells.of(REFERENCE, self._firsts)
        return {
            "id_switches": cells.sum(REFERENCE, self.switched),
            "frag": cells.sum(REFERENCE, self._resumed),
        } | {name: cells.add(firsts, values) for name, values in self._of_tracks.items()}

    def scores(self, sums: Sums) -> Sums:
        kept = sums["tp"] - sums["id_switches"]
        return {name: sums[name] for name in ("id_switches", "frag", "mt", "pt", "ml")} | {
            "mota": np.maximum(ratio(kept - sums["fp"], sums["tp"] + sums["fn"]), self._floor),
            "motar": motar(ratio(sums["fp"], kept)),
            "tid": ratio(sums["tid"], sums["timed_tracks"]),
            "lgd": ratio(sums["lgd"], sums["timed_tracks"]),
        }


def motar(false_per_kept: Floats) -> Floats:
    """MOTA normalised by recall, from the false positives for each match that is no switch."""
    return np.maximum(1 - false_per_kept, 0.0)
