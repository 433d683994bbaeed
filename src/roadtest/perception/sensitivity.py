"""How far the metrics move when each of the oracle's decisions is made otherwise."""

import gc
import math
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass
from typing import Any, TypeAlias

import numpy as np

from roadtest.core.errors import InputError
from roadtest.perception.checklist.definition import Oracle
from roadtest.perception.checklist.items import CHECKLIST
from roadtest.perception.checklist.loading import changed
from roadtest.perception.engine import Judgement
from roadtest.perception.metrics.scores import COUNTS, WATCHED, Scores

_LARGE = 100_000
Change: TypeAlias = tuple[str, dict[str, Any]]
"""In words, and as values for keys of one section; a key with a dot names another section."""


@dataclass(frozen=True, slots=True)
class Variation:
    section: str
    item: str
    change: str
    settings: dict[str, Any]
    """As `set` takes them."""
    metrics: dict[str, float]
    shifts: dict[str, float]
    """From the oracle as it is."""
    not_applicable: str
    """Why these lists cannot be judged so; empty if they can."""

    @property
    def largest_shift(self) -> float:
        """Among the ratios."""
        return max((abs(shift) for name, shift in self.shifts.items() if name not in COUNTS), default=0.0)

    def to_json(self) -> dict[str, Any]:
        return asdict(self) | {"largest_shift": self.largest_shift}


def variations(judgement: Judgement, base: Scores, score: Callable[[Oracle], Scores]) -> list[Variation]:
    """The ones that move a ratio most come first."""
    found = []
    for section, changes in _CHANGES.items():
        for words, values in changes(judgement):
            settings = {key if "." in key else f"{section}.{key}": value for key, value in values.items()}
            metrics, obstacle = {}, ""
            try:
                scores = score(changed(judgement.oracle, settings))
                metrics = {name: scores.defined(name) for name in WATCHED if scores.defined(name) is not None}
            except InputError as error:
                obstacle = error.cause
            # A judgement's columns refer to each other, so a large one lingers until it is collected.
            if sum(map(len, judgement.scene.lists)) > _LARGE:
                gc.collect()
            shifts = {
                name: own - base.defined(name)
                for name, own in metrics.items()
                if base.defined(name) is not None
            }
            found.append(
                Variation(section, CHECKLIST[section].code, words, settings, metrics, shifts, obstacle)
            )
    return sorted(found, key=lambda own: (bool(own.not_applicable), -own.largest_shift))


def _otherwise(settings: Any, key: str, *choices: str) -> Iterator[Change]:
    return ((f'{key} = "{choice}"', {key: choice}) for choice in choices if choice != getattr(settings, key))


def _fields_of_view(judgement: Judgement) -> Iterator[Change]:
    fields = judgement.oracle.fields_of_view
    if fields.reference or fields.reference_blind:
        yield from _otherwise(fields, "outside_reference", "count", "ignore")
    if fields.output:
        yield from _otherwise(fields, "outside_output", "count", "ignore")
    else:
        yield (
            "the output is held to see 60° ahead only",
            {"output": [{"opening": math.pi / 3}], "outside_output": "ignore"},
        )


def _occlusion(judgement: Judgement) -> Iterator[Change]:
    if judgement.oracle.occlusion.hidden == "ignore":
        yield "hidden objects count", {"hidden": "count"}
    else:
        yield "hidden objects are ignored", {"hidden": "ignore"}
    yield "half-hidden objects are ignored", {"hidden": "ignore", "min_visible": 0.5}


def _labelling(judgement: Judgement) -> Iterator[Change]:
    filters = judgement.oracle.declared("labelling").get("filters", [])
    for index, own in enumerate(filters):
        yield f"without the filter: {own['reason']}", {"filters": filters[:index] + filters[index + 1 :]}
    if len(judgement.classes) > 1 and not filters:
        yield "all classes are one", {"rename": {"*": "object"}, "classes": ["object"]}


def _areas(judgement: Judgement) -> Iterator[Change]:
    areas = judgement.oracle.areas
    for factor in (0.8, 1.2) if areas.range else ():
        yield f"ranges times {factor}", {"range": {name: own * factor for name, own in areas.range.items()}}
    if not areas.range:
        yield "only within 40 m", {"range": 40.0}
    for key in ("relevant", "no_test", "labelled"):
        if getattr(areas, key):
            yield f"without the {key.replace('_', '-')} areas", {key: []}
    for key in ("max_road_distance", "reachable_within"):
        for factor in (0.5, 2) if getattr(areas, key) else ():
            yield f"{key} times {factor}", {key: getattr(areas, key) * factor}
    if (
        areas.range
        or areas.relevant
        or areas.no_test
        or areas.max_road_distance is not None
        or areas.reachable_within
    ):
        yield from _otherwise(areas, "stage", "reference", "before_matching", "after_matching")


def _transform(judgement: Judgement) -> Iterator[Change]:
    if judgement.oracle.function == "image_iou":
        return
    own = judgement.oracle.transform
    offset, turn = own.position_sigma or 0.2, own.rotation_sigma or math.radians(0.5)
    for sign in (1, -1):
        for axis, name in enumerate("xy"):
            moved = [value + sign * offset * (index == axis) for index, value in enumerate(own.translation)]
            yield f"the reference lies {sign * offset:+.3g} m off in {name}", {"translation": moved}
        # About the origin of world coordinates, a turn would say nothing about a sensor's mounting.
        if (
            own.reference or judgement.scene.reference.source.coordinates or judgement.scene.coordinates
        ) != "world":
            yield (
                f"the reference is turned by {math.degrees(sign * turn):+.3g}°",
                {"rotation": own.rotation + sign * turn},
            )
    if own.tolerated_sigmas:
        yield "misalignment is not allowed for", {"tolerated_sigmas": 0.0}


def _distance(judgement: Judgement) -> Iterator[Change]:
    oracle = judgement.oracle
    key, plain = (
        f"{oracle.distance_section}.threshold",
        {"probabilistic_distance.function": "none", "search_radius": None},
    )
    for factor in (0.6, 1.4) if oracle.by_overlap else (0.5, 2):
        values = {
            name: min(own * factor, 1.0 if oracle.by_overlap else math.inf)
            for name, own in oracle.thresholds.items()
        }
        yield f"the threshold times {factor}", {key: values}
    for function, threshold in (
        ("centre", 2.0),
        ("nearest_edge", 2.0),
        ("ground_iou", 0.5),
        ("iou_3d", 0.25),
    ):
        if function != oracle.function:
            own = {"function": function, "threshold": threshold, "metrics.ap_thresholds": None}
            yield f"{function} at {threshold}", plain | own | {"transform.tolerated_sigmas": 0.0}
    if oracle.distance.velocity_penalty or oracle.distance.heading_penalty or oracle.distance.class_penalty:
        yield "no penalties", {"velocity_penalty": 0.0, "heading_penalty": 0.0, "class_penalty": 0.0}


def _matching(judgement: Judgement) -> Iterator[Change]:
    matching = judgement.oracle.matching
    yield from _otherwise(matching, "algorithm", "hungarian", "greedy", "greedy_by_score")
    yield from _otherwise(matching, "cardinality", "1:1", "n:n")
    if matching.algorithm == "hungarian":
        yield from _otherwise(matching, "objective", "most_pairs", "most_similarity")


def _synchronization(judgement: Judgement) -> Iterator[Change]:
    settings = judgement.oracle.synchronization
    yield from _otherwise(settings, "fill_gaps", "none", "linear")
    if settings.interpolate != "none":
        yield from _otherwise(settings, "interpolate", "reference", "output")
        yield from _otherwise(settings, "overhang", "count", "ignore")


def _tracks(judgement: Judgement) -> Iterator[Change]:
    tracks = judgement.oracle.tracks
    yield from _otherwise(tracks, "unit", "frame", "subsequence", "track")
    if tracks.unit == "subsequence":
        yield from _otherwise(tracks, "keep", "last_partner", "previous_frame", "nothing")


def _gaps(judgement: Judgement) -> Iterator[Change]:
    gaps = judgement.oracle.gaps
    if gaps.tolerated or gaps.tolerated_frames:
        yield "no gap is tolerated", {"tolerated": 0.0, "tolerated_frames": 0}
    yield (
        f"gaps of {gaps.tolerated_frames + 2} frames are tolerated",
        {"tolerated_frames": gaps.tolerated_frames + 2},
    )


def _latency(judgement: Judgement) -> Iterator[Change]:
    latency = judgement.oracle.latency
    if latency.clock != "acquisition" and "latency" in judgement.scene.output:
        yield "judged at acquisition time", {"clock": "acquisition", "delay": None}
    else:
        delay = None if "latency" in judgement.scene.output else 0.1
        words = "judged at output time" + ", 0.1 s later" * bool(delay)
        yield words, {"clock": "output", "delay": delay, "synchronization.interpolate": "reference"}
    for key in ("initial_grace", "final_grace"):
        grace = 0.0 if getattr(latency, key) else 0.5
        yield f"{key} = {grace} s", {key: grace}


def _soft_fields_of_view(judgement: Judgement) -> Iterator[Change]:
    soft = judgement.oracle.soft_fields_of_view
    if soft.reference or soft.output:
        for least in {0.0, 0.5, 0.9} - {soft.min_probability}:
            yield f"cut off at a probability of {least}", {"min_probability": least}
    else:
        fading = [[40.0, 1.0], [80.0, 0.0]]
        yield (
            "both fade from 40 m to 80 m, cut at half",
            {"reference": fading, "output": fading, "min_probability": 0.5},
        )


def _probabilistic_distance(judgement: Judgement) -> Iterator[Change]:
    own = judgement.oracle.probabilistic_distance
    if own.function != "none":
        yield "the deterministic distance", {"function": "none", "metrics.ap_thresholds": None}
    else:
        sigma = {} if "var_x" in judgement.scene.output else {"output_sigma": 0.5}
        rest = {
            "transform.tolerated_sigmas": 0.0,
            "metrics.ap_thresholds": None,
            "distance.search_radius": None,
        }
        yield (
            "Mahalanobis at 3" + ", with a sigma of 0.5 m" * bool(sigma),
            {"function": "mahalanobis"} | sigma | rest,
        )


def _confidence(judgement: Judgement) -> Iterator[Change]:
    confidence, scores = judgement.oracle.confidence, judgement.scene.output.filled("score", np.nan)
    for words, values in _otherwise(confidence, "wrong_class", "fn_and_fp", "flagged_tp"):
        yield (
            words,
            values | ({"distance.class_penalty": 0.0} if values["wrong_class"] == "fn_and_fp" else {}),
        )
    if confidence.min_score or confidence.min_score_by_range:
        yield "every score counts", {"min_score": {}, "min_score_by_range": None}
    if confidence.top_classes > 1:
        yield "only the likeliest class counts", {"top_classes": 1, "distance.class_penalty": 0.0}
    if len(scores := scores[~np.isnan(scores)]):
        for least in np.unique(np.quantile(scores, [0.25, 0.5])).tolist():
            yield f"only scores from {least:.3g}", {"min_score": least}
        yield from _otherwise(confidence, "score", "own", "track_mean")


_CHANGES = {
    own.__name__.removeprefix("_"): own
    for own in (
        *(_fields_of_view, _occlusion, _labelling, _areas, _transform, _distance, _matching),
        *(
            _synchronization,
            _tracks,
            _gaps,
            _latency,
            _soft_fields_of_view,
            _probabilistic_distance,
            _confidence,
        ),
    )
}
"""The reference's hardware is the one item that no setting can vary."""
