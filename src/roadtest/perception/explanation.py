"""Why each object has its outcome, and which item of the checklist decided it."""

from functools import cached_property

import numpy as np

from roadtest.core.arrays import Floats, Mask
from roadtest.perception.engine import Judgement, at_a_frame, right_class
from roadtest.perception.indexing import Index, count_of, nearest_of
from roadtest.perception.matching.assignment import heaviest
from roadtest.perception.matching.candidates import Pairs, find_pairs
from roadtest.perception.metrics.cells import OUTPUT, REFERENCE
from roadtest.perception.rules.grace import Runs, since_partner_ended
from roadtest.perception.rules.ledger import REMARK, in_play, of_classes

NOTHING = "(none)"


class Verdicts:
    """For one list: each row's reason, and the object of the other list that the reason speaks of."""

    def __init__(self, judgement: Judgement, side: int) -> None:
        self._ledger, self._side = judgement.ledger, side
        self.reason = judgement.scene.lists[side]["ignored"].copy()
        self.other: Index = np.full(len(self.reason), -1, np.int32)
        self.distance: Floats = np.full(len(self.reason), np.nan)

    def give(self, rows: Mask, section: str, text: str) -> None:
        """The first reason that a row is given stays."""
        self.reason[rows & (self.reason == 0)] = self._ledger.code(section, text)

    def point_at_nearest(self, pairs: Pairs) -> Mask:
        """Of the rows that have no reason yet; returns those that have one of these pairs."""
        own, other = (pairs.reference, pairs.output)[:: 1 if self._side == REFERENCE else -1]
        open_pairs = np.flatnonzero(self.reason[own] == 0)
        nearest = open_pairs[nearest_of(own[open_pairs], pairs.cost[open_pairs])]
        self.other[own[nearest]], self.distance[own[nearest]] = other[nearest], pairs.distance[nearest]
        rows = np.zeros(len(self.reason), np.bool_)
        rows[own[nearest]] = True
        return rows


class Explanation:
    def __init__(self, judgement: Judgement) -> None:
        self._judgement = judgement
        self._errors = [
            on & ~matched for on, matched in zip(judgement.counted, judgement.matched, strict=True)
        ]

    @cached_property
    def _leftovers(self) -> Pairs:
        """The pairs within the threshold among all objects without a partner, whatever their classes."""
        judgement = self._judgement
        scene, markers = judgement.scene, judgement.oracle.markers
        among = [
            ~matched
            & boxes.known(judgement.ruler.needs)
            & at_a_frame(boxes)
            & ~of_classes(boxes, scene.labels, markers)
            for boxes, matched in zip(scene.lists, judgement.matched, strict=True)
        ]
        pairs = find_pairs(scene, judgement.ruler, among, same_class=False)
        return pairs.where(judgement.within_threshold(pairs))

    @cached_property
    def _misclassified(self) -> Pairs:
        """False negatives and false positives of different classes that would match each other."""
        (reference, output), pairs = self._judgement.scene.lists, self._leftovers.among(*self._errors)
        pairs = pairs.where(reference["group"][pairs.reference] != output["group"][pairs.output])
        chosen = np.zeros(len(pairs), np.bool_)
        chosen[heaviest(pairs.reference, pairs.output, 2 * self._judgement.ruler.reach - pairs.cost)] = True
        return pairs.where(chosen)

    @cached_property
    def confusion(self) -> dict[str, dict[str, int]]:
        """Counts by the reference's class and the output's. A miss or a ghost is paired with NOTHING."""
        judgement, wrong = self._judgement, self._misclassified
        (reference, output), names = judgement.scene.lists, [*judgement.classes, NOTHING]
        partner, ghosts = judgement.matches.reference_partner.copy(), self._errors[OUTPUT].copy()
        partner[wrong.reference], ghosts[wrong.output] = wrong.output, False
        seen_as = np.append(output["group"], len(names) - 1)[partner]
        cells = (reference["group"] * len(names) + seen_as)[judgement.counted[REFERENCE]]
        counts = np.bincount(cells, minlength=len(names) ** 2).reshape(len(names), -1)
        counts[-1] = np.bincount(output["group"][ghosts], minlength=len(names))
        return {
            name: dict(zip(names, row, strict=True)) for name, row in zip(names, counts.tolist(), strict=True)
        }

    def verdicts(self, side: int) -> Verdicts:
        verdicts = Verdicts(self._judgement, side)
        if self._judgement.trial is not None:
            verdicts.other[verdicts.reason != 0] = self._judgement.trial[side][verdicts.reason != 0]
        self._of_matches(verdicts, side)
        self._of_errors(verdicts, side)
        return verdicts

    def _of_matches(self, verdicts: Verdicts, side: int) -> None:
        judgement, matches = self._judgement, self._judgement.matches
        scene, oracle, pairs = judgement.scene, judgement.oracle, matches.pairs
        own, matched = (matches.of_reference, matches.of_output)[side], judgement.matched[side]
        verdicts.other[matched] = (pairs.output, pairs.reference)[side][own[matched]]
        verdicts.distance[matched] = pairs.distance[own[matched]]
        groups, numbers = (
            (scene.reference["group"][pairs.reference], scene.output["group"][pairs.output]),
            np.arange(len(pairs)),
        )
        right = right_class(scene, oracle, judgement.classes, pairs.reference, pairs.output)
        shared = (matches.of_reference[pairs.reference] != numbers) | (
            matches.of_output[pairs.output] != numbers
        )
        for of_pairs, section, text in (
            (~right, "confidence", "matched, with the wrong class"),
            (
                groups[0] != groups[1],
                "confidence",
                "matched; the right class is among the output's likeliest",
            ),
            (shared, "matching", "matched with a partner that it shares"),
            (
                pairs.distance > judgement.ruler.limits[groups[0]],
                "transform",
                "matched, allowing for misalignment",
            ),
        ):
            verdicts.give(np.append(of_pairs, False)[own], section, text)
        verdicts.give(matched, oracle.distance_section, "matched within the threshold")

    def _of_errors(self, verdicts: Verdicts, side: int) -> None:
        judgement, ledger, oracle = self._judgement, self._judgement.ledger, self._judgement.oracle
        boxes, others = judgement.scene.lists[:: 1 if side == REFERENCE else -1]
        other = "output" if side == REFERENCE else "reference object"
        runs = Runs(boxes["track"], judgement.counted[side], judgement.matched[side])
        verdicts.reason = np.where(
            ~at_a_frame(boxes) & (verdicts.reason == 0), boxes[REMARK], verdicts.reason
        )
        if side == REFERENCE and oracle.latency.clock != "acquisition":
            verdicts.give(self._late(runs), "latency", "already sensed, but the output came later")

        within = judgement.within_threshold(judgement.pairs)
        taken = verdicts.point_at_nearest(judgement.pairs.where(within))
        if oracle.tracks.unit == "track":
            verdicts.give(
                taken, "tracks", f"the {other} nearby is not on the track that this one is matched with"
            )
        elif oracle.tracks.unit == "subsequence" and oracle.tracks.keep != "nothing":
            verdicts.give(
                taken & self._held(verdicts, side), "tracks", f"the {other} nearby keeps its farther partner"
            )
        verdicts.give(taken, "matching", f"the {other} nearby went to another object")

        verdicts.give(
            verdicts.point_at_nearest(self._misclassified),
            "confidence",
            f"the {other} here has another class",
        )
        ignored = others["ignored"][(self._leftovers.output, self._leftovers.reference)[side]] != 0
        beside = verdicts.point_at_nearest(self._leftovers.where(ignored))
        theirs = np.append(others["ignored"], 0)[verdicts.other]
        for code in np.unique(theirs[beside]):
            section, text = ledger.reasons[code]
            verdicts.give(beside & (theirs == code), section, f"the {other} here does not count: {text}")

        verdicts.reason = np.where(verdicts.reason == 0, boxes[REMARK], verdicts.reason)
        far = verdicts.point_at_nearest(judgement.pairs.where(~within).among(*self._errors))
        verdicts.give(far, oracle.distance_section, f"the nearest free {other} is beyond the threshold")
        if side == REFERENCE:
            verdicts.give((runs.before >= 0) & (runs.after >= 0), "gaps", "missed between two matches")
            verdicts.give(runs.after >= 0, "latency", "not found yet")
            verdicts.give(runs.before >= 0, "latency", "lost before its end")
        else:
            lingering = since_partner_ended(judgement.scene, runs, judgement.matches.output_partner) > 0
            verdicts.give(lingering, "latency", "it lingers after its reference has ended")
        verdicts.give(in_play(boxes), oracle.distance_section, f"no {other} is near")

    def _held(self, verdicts: Verdicts, side: int) -> Mask:
        """Whether the object that a row points at is matched with one that is farther from it."""
        matches = self._judgement.matches
        theirs = np.append((matches.of_output, matches.of_reference)[side], -1)[verdicts.other]
        farther = np.append(matches.pairs.distance, 0.0)[theirs] > verdicts.distance
        reference, output = self._judgement.scene.lists
        before = Runs(
            reference["track"], self._judgement.counted[REFERENCE], self._judgement.matched[REFERENCE]
        ).before
        track = np.append(output["track"], -1)[matches.reference_partner]
        kept = (before >= 0) & (track == track[before])
        return np.asarray(farther & np.append(kept[matches.pairs.reference], False)[theirs])

    def _late(self, runs: Runs) -> Mask:
        """Misses at a track's beginning that come after the data for its first match were acquired."""
        reference, output = self._judgement.scene.lists
        if not count_of(self._judgement.matches.reference_partner):
            return np.zeros(len(reference), np.bool_)
        acquired = output["acquired"][self._judgement.matches.reference_partner[runs.after]]
        return np.asarray((runs.before < 0) & (runs.after >= 0) & (acquired <= reference["key"]))
