"""The one path from two object lists and an oracle to an outcome for every object."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from roadtest.core.arrays import Mask
from roadtest.core.errors import InputError, Location
from roadtest.core.objects import ObjectList
from roadtest.perception.checklist.definition import Oracle
from roadtest.perception.indexing import Index, combined
from roadtest.perception.matching.candidates import Pairs, TrackPairs, find_pairs
from roadtest.perception.matching.distances import Ruler
from roadtest.perception.matching.matcher import Matcher, Matches
from roadtest.perception.rules import grace
from roadtest.perception.rules.labels import apply_confidence, apply_labelling
from roadtest.perception.rules.ledger import EXCUSED, REMARK, REMOVED, Ledger, in_play
from roadtest.perception.rules.space import apply_areas, apply_sight
from roadtest.perception.scene.arranging import Scene, arrange
from roadtest.perception.scene.boxes import Boxes
from roadtest.perception.scene.intake import has_ids
from roadtest.perception.scene.resampling import gaps_filled

_FAR_APART, _ENOUGH, _HARDLY_ANY = 500.0, 10, 0.1


@dataclass(frozen=True, eq=False)
class Judgement:
    """Each list has the column `ignored`: the code of the reason why a row does not count, or 0."""

    scene: Scene
    oracle: Oracle
    classes: list[str]
    ledger: Ledger
    ruler: Ruler
    pairs: Pairs
    """The near pairs of objects that count and may match by their classes, also beyond the threshold."""
    matches: Matches
    trial: tuple[Index, Index] | None
    """Each list's partners in the matching that decides what is excused, if there was one."""

    @cached_property
    def counted(self) -> tuple[Mask, Mask]:
        return self.scene.reference["ignored"] == 0, self.scene.output["ignored"] == 0

    @cached_property
    def matched(self) -> tuple[Mask, Mask]:
        return self.matches.of_reference >= 0, self.matches.of_output >= 0

    @cached_property
    def has_identities(self) -> bool:
        return self.oracle.tracks.unit != "frame" and all(map(has_ids, self.scene.lists))

    @cached_property
    def track_pairs(self) -> TrackPairs:
        return TrackPairs.of(self.pairs, self.scene.reference["track"], self.scene.output["track"])

    def within_threshold(self, pairs: Pairs) -> Mask:
        return _within_threshold(self.scene, self.ruler, pairs)


def judge(reference: ObjectList, output: ObjectList, oracle: Oracle, notes: list[str]) -> Judgement:
    """The lists must name the same sequences. What the user should know besides is added to `notes`."""
    scene = arrange(reference, output, oracle, notes)
    ledger = Ledger(scene)
    classes = apply_labelling(scene, oracle, ledger)
    _check_distance_between(scene, oracle)
    apply_areas(scene, oracle, ledger)
    apply_sight(scene, oracle, ledger)
    apply_confidence(scene, oracle.confidence, ledger)
    scene.reference, scene.output = (_over_time(scene, boxes, oracle, ledger) for boxes in scene.lists)

    playing = [in_play(boxes) for boxes in scene.lists]
    if oracle.matching.algorithm == "greedy_by_score":
        scene.output.require(["score"], playing[1], 'matching.algorithm = "greedy_by_score"')
    ruler = Ruler(scene, oracle, classes, playing)
    pairs = find_pairs(
        scene,
        ruler,
        [on & at_a_frame(boxes) for on, boxes in zip(playing, scene.lists, strict=True)],
        not oracle.crosses_classes,
    )
    if oracle.confidence.top_classes > 1 and oracle.confidence.wrong_class == "fn_and_fp":
        pairs = pairs.where(right_class(scene, oracle, classes, pairs.reference, pairs.output))
    matcher = Matcher(scene, oracle, ruler, pairs.where(_within_threshold(scene, ruler, pairs)))
    trial = _excuse(scene, ledger, matcher, playing)
    matches = matcher.match(scene.reference["ignored"] == 0, scene.output["ignored"] == 0)
    _forgive(scene, oracle, ledger, matches)
    pairs = pairs.among(scene.reference["ignored"] == 0, scene.output["ignored"] == 0)
    judgement = Judgement(scene, oracle, classes, ledger, ruler, pairs, matches, trial)
    _check_outcome(judgement)
    return judgement


def at_a_frame(boxes: Boxes) -> Mask:
    """An overhang is not: it lies between two frames, and has nothing to match."""
    return np.asarray(boxes["overhang"] == 0) if "overhang" in boxes else np.ones(len(boxes), np.bool_)


def right_class(scene: Scene, oracle: Oracle, classes: list[str], reference: Index, output: Index) -> Mask:
    """For pairs of rows, whether the reference's class is among the output's likeliest."""
    group = scene.reference["group"][reference]
    right = np.asarray(group == scene.output["group"][output])
    if oracle.confidence.top_classes == 1 or not len(group):
        return right
    names = [name for name in scene.output.names if name.startswith("belief.")]
    if not names:
        raise InputError(
            "confidence.top_classes needs the output's class probabilities",
            Location(scene.output.source.source),
            "Give it a column for each class, such as p_car.",
        )
    own = scene.output.take(output)
    belief = np.select(
        [group == index for index in range(len(classes))], [own.filled(f"belief.{name}") for name in classes]
    )
    # A tie counts against the output: equal probabilities for all classes name none of them.
    rank = np.sum([own[name] >= belief for name in names], axis=0)
    return np.asarray(right | ((belief > 0) & (rank <= oracle.confidence.top_classes)))


def _within_threshold(scene: Scene, ruler: Ruler, pairs: Pairs) -> Mask:
    return np.asarray(pairs.cost <= ruler.limits[scene.reference["group"]][pairs.reference])


def _over_time(scene: Scene, boxes: Boxes, oracle: Oracle, ledger: Ledger) -> Boxes:
    settings = oracle.synchronization
    if "overhang" in boxes:
        limit = settings.overhang_tolerance + 1e-9 if settings.overhang == "count" else settings.max_gap
        text = "an end of a track, between the other list's time stamps"
        ledger.mark(
            boxes, REMOVED, (boxes["overhang"] > 0) & (boxes["overhang"] <= limit), "synchronization", text
        )
        ledger.mark(boxes, REMARK, boxes["overhang"] > limit, "synchronization", text)
    if settings.fill_gaps != "none":
        among = in_play(boxes) & at_a_frame(boxes)
        boxes = scene.place(gaps_filled(boxes, among, scene.frames.key, settings.fill_gaps == "reversed"))
    if not oracle.crosses_classes:
        boxes["track"] = combined(boxes["track"], boxes["group"] + 1)
    return boxes


def _excuse(
    scene: Scene, ledger: Ledger, matcher: Matcher, playing: list[Mask]
) -> tuple[Index, Index] | None:
    reference, output = scene.lists
    reference["ignored"] = np.where(playing[0], reference[EXCUSED], reference[REMOVED])
    output["ignored"] = output[REMOVED].copy()
    if not (reference[EXCUSED].any() or output[EXCUSED].any()):
        return None
    trial = matcher.in_each_frame(*playing)
    partner = trial.output_partner
    inherited = [
        0,
        *(
            ledger.code(section, f"its partner does not count: {text}")
            for section, text in ledger.reasons[1:]
        ),
    ]
    excuses = np.append(np.where(reference["competing"], 0, reference[EXCUSED]), 0)
    decided = np.where(partner >= 0, np.array(inherited, np.int16)[excuses[partner]], output[EXCUSED])
    output["ignored"] = np.where(playing[1], decided, output[REMOVED])
    return trial.reference_partner, partner


def _forgive(scene: Scene, oracle: Oracle, ledger: Ledger, matches: Matches) -> None:
    reference, output = scene.lists
    reference["judged"] = reference["ignored"] == 0
    if oracle.gaps.tolerated or oracle.gaps.tolerated_frames or oracle.latency.initial_grace:
        runs = grace.Runs(reference["track"], reference["judged"], matches.of_reference >= 0)
        for reason, rows in grace.forgiven_misses(scene, oracle, runs).items():
            ledger.mark(reference, "ignored", rows, *reason)
    if oracle.latency.final_grace:
        runs = grace.Runs(output["track"], output["ignored"] == 0, matches.of_output >= 0)
        for reason, rows in grace.forgiven_ghosts(scene, oracle, runs, matches.output_partner).items():
            ledger.mark(output, "ignored", rows, *reason)


def _check_distance_between(scene: Scene, oracle: Oracle) -> None:
    """Lists in different coordinates would be all FN and FP, or be set aside as out of range."""
    declared = oracle.transform.reference and oracle.transform.output
    if declared or oracle.function == "image_iou" or not all(boxes.has("x", "y") for boxes in scene.lists):
        return
    lows, highs = np.full((2, 2, len(scene.sequences)), np.nan), np.full((2, 2, len(scene.sequences)), np.nan)
    for side, boxes in enumerate(scene.lists):
        firsts = np.flatnonzero(np.diff(boxes["sequence"], prepend=-1))
        for axis, name in enumerate("xy" if len(boxes) else ""):
            lows[side, axis, boxes["sequence"][firsts]] = np.fmin.reduceat(boxes[name], firsts)
            highs[side, axis, boxes["sequence"][firsts]] = np.fmax.reduceat(boxes[name], firsts)
    gaps = np.nan_to_num(np.hypot(*np.maximum(lows.max(axis=0) - highs.min(axis=0), 0)))
    if gaps.max(initial=0) > _FAR_APART:
        raise InputError(
            f"the lists seem to lie in different coordinate frames: in sequence "
            f"'{scene.sequences[gaps.argmax()]}' no output comes within {gaps.max():,.0f} m of the reference",
            Location(scene.output.source.source),
            'Declare transform.reference and transform.output, "ego" or "world"; if they differ, give --ego.',
        )


def _check_outcome(judgement: Judgement) -> None:
    scene, notes = judgement.scene, judgement.scene.notes
    fewer, matched = min(map(np.count_nonzero, judgement.counted)), np.count_nonzero(judgement.matched[0])
    if (fewer >= _ENOUGH and matched < _HARDLY_ANY * fewer) or (fewer > 1 and not len(judgement.pairs)):
        notes.append(
            f"Only {matched:,} of {fewer:,} possible pairs match. The lists may lie in different coordinate "
            "frames, or differ in their axes, units, clocks or names of classes."
        )
    for boxes, counted in zip(scene.lists, judgement.counted, strict=True):
        if judgement.has_identities and (anonymous := np.count_nonzero(boxes["anonymous"] & counted)):
            notes.append(
                f"{anonymous:,} of the {boxes.role}'s objects have no id; each is a track of its own."
            )
        if judgement.oracle.function == "image_iou" and boxes.has("image_width"):
            inverted = counted & ((boxes["image_width"] < 0) | (boxes["image_height"] < 0))
            if inverted.any():
                notes.append(
                    f"{inverted.sum():,} of the {boxes.role}'s image boxes have a negative size, and match "
                    f"nothing; the first is at {boxes.place(int(inverted.argmax()))}."
                )
        if len(boxes) and not counted.any():
            reason = judgement.ledger.reasons[np.bincount(boxes["ignored"]).argmax()].text
            notes.append(f"None of the {boxes.role}'s objects counts. The commonest reason: {reason}.")
    if judgement.oracle.tracks.unit != "frame":
        notes += [
            f"The {boxes.role} has no ids, so whatever needs identities is undefined."
            for boxes in scene.lists
            if not has_ids(boxes)
        ]
