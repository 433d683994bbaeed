"""The labelling policy, and the threshold on existence."""

import operator

import numpy as np

from roadtest.core.arrays import Floats, Mask
from roadtest.core.errors import InputError, Location
from roadtest.perception.checklist.definition import Oracle
from roadtest.perception.checklist.sections import Confidence
from roadtest.perception.checklist.values import CONDITION, LabelFilter
from roadtest.perception.indexing import Index, count_of
from roadtest.perception.rules.ledger import EXCUSED, REMOVED, Ledger, by_class, in_play, of_classes
from roadtest.perception.scene.arranging import Scene
from roadtest.perception.scene.boxes import Boxes
from roadtest.perception.scene.intake import UNCLASSIFIED

_COMPARISONS = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
}


def apply_labelling(scene: Scene, oracle: Oracle, ledger: Ledger) -> list[str]:
    """Returns the classes that are scored, and adds the column `group`, which points into them."""
    labelling, markers = oracle.labelling, oracle.markers
    stand_ins = {name for own in labelling.filters if own.stands_for for name in own.classes or ()}
    targets = {own.stands_for for own in labelling.filters if own.stands_for}
    classes = labelling.classes or sorted({*scene.labels} - {*markers} - stand_ins | targets)
    groups = np.array([classes.index(name) if name in classes else -1 for name in scene.labels], np.int32)
    for boxes in scene.lists:
        boxes["group"] = groups[boxes["label"]]
        unsettled = ~of_classes(boxes, scene.labels, markers)
        ledger.mark(boxes, REMOVED, ~unsettled, "areas", "it marks an area, and is no object")
        for own in labelling.filters:
            if own.lists in (boxes.role, "both") and len(boxes):
                rows = unsettled & _selected(scene, boxes, own)
                unsettled &= ~rows
                if own.stands_for:
                    boxes["group"][rows] = classes.index(own.stands_for)
                ledger.mark(
                    boxes, REMOVED if own.effect == "remove" else EXCUSED, rows, "labelling", own.reason
                )
                boxes["competing"][rows] = own.effect == "compete"
        ledger.mark(boxes, REMOVED, boxes["group"] < 0, "labelling", "its class is not evaluated")
    _check_classes(scene, classes)
    _note_unknown_classes(scene, oracle, classes)
    return list(classes)


def _selected(scene: Scene, boxes: Boxes, own: LabelFilter) -> Mask:
    rows = of_classes(boxes, scene.labels, own.classes)
    for condition in filter(None, map(CONDITION.fullmatch, own.when)):
        name, comparison, number = condition.groups()
        if name not in boxes and own.optional:
            scene.notes.append(
                f"The {boxes.role} has no column {name}, so this filter is not applied: {own.reason}."
            )
            return np.zeros_like(rows)
        if name not in boxes:
            boxes.require([name], rows, f"the filter '{condition[0]}'")
        rows &= _COMPARISONS[comparison](boxes[name], float(number)) & boxes.known([name])
    return rows


def _check_classes(scene: Scene, classes: list[str]) -> None:
    """Names that differ between the lists, or from the oracle's, would go unnoticed as zeros."""
    seen = [
        {scene.labels[label] for label in np.flatnonzero(np.bincount(own["label"]))} for own in scene.lists
    ]
    listed = [", ".join(sorted(names)[:8]) for names in seen]
    remedy = "Rename classes under labelling.rename; for a table without classes, give --class NAME."
    if seen[0] and not ((scene.reference["group"] >= 0).any() or seen[1] & {*classes}):
        own = "no classes" if seen[0] == {UNCLASSIFIED} else f"the classes {listed[0]}"
        raise InputError(
            f"the reference has {own}, and the oracle evaluates only {', '.join(classes)}",
            Location(scene.reference.source.source),
            remedy,
        )
    if all(seen) and (seen[0] == {UNCLASSIFIED}) != (seen[1] == {UNCLASSIFIED}):
        raise InputError("only one of the lists has classes", Location(scene.output.source.source), remedy)
    if all(seen) and not seen[0] & seen[1]:
        scene.notes.append(f"The lists share no class: {listed[0]} against {listed[1]}. {remedy}")


def _note_unknown_classes(scene: Scene, oracle: Oracle, classes: list[str]) -> None:
    """A misspelt class would hide an output's ghosts, or leave a class's own limit unused."""
    reference, output = (
        np.bincount(own["label"][rows], minlength=len(scene.labels))
        for own, rows in ((scene.reference, slice(None)), (scene.output, scene.output["group"] < 0))
    )
    foreign = [
        f"{name!r} ({count:,})"
        for name, count, known in zip(scene.labels, output, reference, strict=True)
        if count and not known and name not in oracle.markers
    ]
    if foreign:
        scene.notes.append(
            "Outputs are ignored whose class neither the oracle evaluates nor the reference has: "
            f"{', '.join(foreign[:8])}{', ...' * (len(foreign) > 8)}. See labelling.rename."
        )
    tables = {
        "areas.range": oracle.areas.range,
        "distance.threshold": oracle.distance.threshold,
        "probabilistic_distance.threshold": oracle.probabilistic_distance.threshold,
        "confidence.min_score": oracle.confidence.min_score,
    }
    for key, table in tables.items():
        if unused := sorted({*table} - {"*", *classes, *scene.labels}):
            scene.notes.append(f"{key} names classes that neither list has: {', '.join(unused)}.")


def apply_confidence(scene: Scene, confidence: Confidence, ledger: Ledger) -> None:
    """Comes after the other rules: a track's mean score is that of the objects which they leave."""
    output, rows = scene.output, in_play(scene.output)
    if confidence.max_per_frame is not None and len(output):
        counts = np.bincount(output["frame"])
        if counts.max() > confidence.max_per_frame:
            raise output.error(
                int(np.searchsorted(output["frame"], counts.argmax())),
                f"this frame holds {counts.max():,} objects, of at most {confidence.max_per_frame:,}",
                "Keep those with the highest scores, or raise confidence.max_per_frame.",
            )
    if confidence.score == "track_mean":
        output.require(["score"], rows, 'confidence.score = "track_mean"')
        scores = output["score"].copy()
        scores[rows] = _track_means(output["track"][rows], scores[rows])
        output["score"] = scores
    if confidence.min_score or confidence.min_score_by_range:
        output.require(["score"], rows, "a threshold on existence")
        least = by_class(confidence.min_score, scene.labels, -np.inf)[output["label"]]
        if confidence.min_score_by_range:
            scene.require_ego(output, rows, "confidence.min_score_by_range")
            least = np.maximum(
                least, np.interp(output["range"], *np.transpose(confidence.min_score_by_range))
            )
        ledger.mark(
            output, REMOVED, output["score"] < least, "confidence", "its score is below the threshold"
        )


def _track_means(track: Index, scores: Floats) -> Floats:
    """To the last bit what `np.mean` gives, since scores are compared with thresholds made from them."""
    if not len(track):
        return scores
    counts = np.bincount(track, minlength=count_of(track))
    firsts = np.cumsum(counts) - counts
    # `reduceat` sets each run's first value apart from its pairwise sum, so every run begins with a zero.
    padded = np.insert(scores[np.argsort(track, kind="stable")], firsts, 0.0)
    return np.asarray(np.add.reduceat(padded, firsts + np.arange(len(counts)))[track] / counts[track])
