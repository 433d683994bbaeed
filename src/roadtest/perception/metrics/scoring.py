"""Putting the families of metrics together, for classes, bands of ranges, sequences and resamples."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from roadtest.core.arrays import Floats, Integers, Mask
from roadtest.perception.engine import Judgement
from roadtest.perception.indexing import Index, combined
from roadtest.perception.metrics import safety
from roadtest.perception.metrics.amota import Amota
from roadtest.perception.metrics.bootstrap import Blocks, Estimate
from roadtest.perception.metrics.cells import Cells, Family, Sums, ratio
from roadtest.perception.metrics.clear import Counts, Tracking
from roadtest.perception.metrics.errors import Errors
from roadtest.perception.metrics.identity import ALPHAS, Hota, Identity
from roadtest.perception.metrics.ospa import Ospa
from roadtest.perception.metrics.precision import AveragePrecision, nds
from roadtest.perception.metrics.scores import COUNTS, Scores

_TRACKEVAL: dict[str, Any] = {"loca": 1.0, "hota_alpha": [0.0] * len(ALPHAS)} | dict.fromkeys(
    [
        "precision",
        "recall",
        "f1",
        "moda",
        "mota",
        "motp",
        "idf1",
        "idp",
        "idr",
        "hota",
        "deta",
        "assa",
        "detre",
        "detpr",
        "assre",
        "asspr",
    ],
    0.0,
)
"""What TrackEval writes where there is nothing to divide by."""
_HEADLINES = {
    "identity": ["idf1"],
    "hota": ["hota"],
    "amota": ["amota", "amotp"],
    "ap": ["ap"],
    "safety": ["rss_misses", "rss_ghosts"],
}


@dataclass(frozen=True, slots=True)
class Summary:
    classes: dict[str, Scores]
    overall: Scores

    def to_json(self) -> dict[str, Any]:
        return {
            "classes": {name: own.to_json() for name, own in self.classes.items()},
            "overall": self.overall.to_json(),
        }


@dataclass(frozen=True, slots=True)
class _Swept:
    """What comes of varying the threshold on the score, for each class; `details` ends with all together."""

    estimates: list[dict[str, Estimate]]
    details: list[dict[str, Any]]

    def add(self, estimates: list[dict[str, Estimate]], name: str, details: Sequence[Any]) -> None:
        for own, more in zip(self.estimates, estimates, strict=True):
            own.update(more)
        for known, detail in zip(self.details, details, strict=False):
            known[name] = detail


class Scorer:
    def __init__(self, judgement: Judgement) -> None:
        self._judgement = judgement
        self._sweeps: dict[int | None, _Swept] = {}
        given = judgement, judgement.matches, judgement.counted
        asked, identities = set(judgement.oracle.metrics.families), judgement.has_identities
        lacking = self._lacking(asked)
        self._asked = asked - set(lacking) - (set() if identities else {"identity", "hota", "amota"})
        self._missing = ["id_switches", "mota"] * (not identities)
        self._missing += [
            name for family, names in _HEADLINES.items() if family in asked - self._asked for name in names
        ]
        judgement.scene.notes += [f"There is no {family} without {what}." for family, what in lacking.items()]
        self.tracking = Tracking(*given) if identities else None
        self.safety = safety.Safety(judgement) if "safety" in self._asked else None
        if self.safety and not judgement.scene.ego.knows_speed:
            speed = judgement.oracle.safety.assumed_ego_speed
            judgement.scene.notes.append(
                f"The ego's speed is unknown; the safety measures assume {speed:.3g} m/s."
            )
        self._families: list[Family] = [
            Counts(*given),
            *filter(None, [self.tracking, self.safety]),
            Errors(judgement),
        ]
        for name, family in (("identity", Identity), ("hota", Hota), ("ospa", Ospa)):
            self._families += [family(judgement)] if name in self._asked else []

    def _lacking(self, asked: set[Any]) -> dict[str, str]:
        output, counted, lacking = self._judgement.scene.output, self._judgement.counted[1], {}
        for family in sorted(asked & {"amota", "ap"}):
            if "score" in output or not counted.any():
                output.require(["score"], counted, family)
            else:
                lacking[family] = "the output's scores"
        if "safety" in asked and (what := safety.why_not(self._judgement)):
            lacking["safety"] = what
        return lacking

    @cached_property
    def blocks(self) -> Blocks:
        return Blocks.of(self._judgement.scene.frames)

    @cached_property
    def band_names(self) -> list[str]:
        """Empty if the objects have no range."""
        judgement = self._judgement
        edges = sorted(set(judgement.oracle.metrics.distance_bands))
        ranged = all(
            own.known(["range"])[on].all()
            for own, on in zip(judgement.scene.lists, judgement.counted, strict=True)
        )
        if not (edges and ranged and any(map(np.any, judgement.counted))):
            return []
        return [
            *(f"{low:g}-{high:g}m" for low, high in zip([0, *edges], edges, strict=False)),
            f"{edges[-1]:g}m+",
        ]

    @cached_property
    def _band(self) -> tuple[Index, Index]:
        edges = sorted(set(self._judgement.oracle.metrics.distance_bands))
        lists = self._judgement.scene.lists
        return self._like_partners(
            [np.searchsorted(edges, own.filled("range", np.inf), "right") for own in lists]
        )

    def _like_partners(self, labels: list[Any]) -> tuple[Index, Index]:
        """A matched output stands wherever its reference object does."""
        partner = self._judgement.matches.output_partner
        return labels[0].astype(np.int32), np.where(
            partner < 0, labels[1], np.append(labels[0], 0)[partner]
        ).astype(np.int32)

    def _cells(self, part: Index, parts: int, bands: int = 1, own_class: bool = False) -> Cells:
        """The label after the last class holds the objects of all other classes."""
        lists, classes = self._judgement.scene.lists, len(self._judgement.classes) + 1
        groups = [np.where(own["group"] < 0, np.int32(classes - 1), own["group"]) for own in lists]
        crossing = self._judgement.oracle.crosses_classes and not own_class
        label = self._like_partners(groups) if crossing else (groups[0], groups[1])
        if bands > 1:
            label = self._band[0] * classes + label[0], self._band[1] * classes + label[1]
        return Cells(label, (lists[0]["frame"], lists[1]["frame"]), part, (bands * classes, parts))

    def summary(self, resamples: int = 0) -> Summary:
        return self._summaries([None], resamples)[0]

    def by_distance(self, resamples: int = 0) -> dict[str, Summary]:
        names = self.band_names
        return dict(zip(names, self._summaries(range(len(names)), resamples), strict=True)) if names else {}

    def by_sequence(self) -> dict[str, Summary]:
        """Without the means over recall, whose thresholds belong to the whole."""
        scene = self._judgement.scene
        sums = {
            name: np.zeros((len(scene.sequences), *own.shape[:1], *own.shape[2:]))
            for name, own in self._tallies.items()
        }
        for name, own in self._tallies.items():
            np.add.at(sums[name], scene.frames.sequence[self._pieces[1]], own.swapaxes(0, 1))
        values = _scored(self._families, sums)
        return {
            name: self._summary({key: own[index : index + 1] for key, own in values.items()})
            for index, name in enumerate(scene.sequences)
        }

    @cached_property
    def _pieces(self) -> tuple[Index, Integers]:
        """A piece lies in one block and one sequence. Each frame's piece, and each piece's first frame."""
        piece = combined(self.blocks.of_frame, self._judgement.scene.frames.sequence)
        return piece, np.flatnonzero(np.diff(piece, prepend=-1))

    @cached_property
    def _tallies(self) -> Sums:
        return _tallied(self._families, self._cells(self._pieces[0], len(self._pieces[1])))

    def _summaries(self, bands: Sequence[int | None], resamples: int) -> list[Summary]:
        blocks, classes = self.blocks, len(self._judgement.classes) + 1
        weights, summaries = blocks.weights(resamples), []
        if bands[0] is None:
            tallies, shares = self._tallies, weights[:, blocks.of_frame[self._pieces[1]]]
        else:
            tallies, shares = (
                _tallied(self._families, self._cells(blocks.of_frame, blocks.count, len(bands))),
                weights,
            )
        for index, band in enumerate(bands):
            own = slice(index * classes, (index + 1) * classes)
            values = _scored(
                self._families,
                {name: np.tensordot(shares, sums[own], (1, 1)) for name, sums in tallies.items()},
            )
            swept = self._swept(band)
            summary = self._summary(values | _over_recall(swept.estimates, weights))
            classes_with_details = {
                name: replace(own, **more)
                for (name, own), more in zip(summary.classes.items(), swept.details, strict=False)
            }
            summaries.append(Summary(classes_with_details, replace(summary.overall, **swept.details[-1])))
        return summaries

    def _swept(self, band: int | None) -> _Swept:
        if band in self._sweeps:
            return self._sweeps[band]
        count = len(self._judgement.classes)
        swept = self._sweeps[band] = _Swept([{} for _ in range(count)], [{} for _ in range(count + 1)])
        if not self._asked & {"amota", "ap"}:
            return swept
        on: tuple[Mask, Mask] = self._judgement.counted
        on = on if band is None else (on[0] & (self._band[0] == band), on[1] & (self._band[1] == band))
        cells = self._cells(self.blocks.of_frame, self.blocks.count, own_class=True)
        if "amota" in self._asked:
            amota = Amota(self._judgement, cells, on)
            swept.add(amota.estimates, "best_mota", self._at_best_mota(amota, cells))
        if "ap" in self._asked:
            ap = AveragePrecision(self._judgement, cells, on)
            each = [{key: _plain(value) for key, value in own.items()} or None for own in ap.by_threshold]
            swept.add(ap.estimates, "ap_by_threshold", each)
        return swept

    def _at_best_mota(self, amota: Amota, cells: Cells) -> list[Scores | None]:
        """For each class, and then for all: as on the leaderboard, counts are summed and ratios averaged."""
        given = self._judgement, *amota.matched_from(amota.best_thresholds)
        families: list[Family] = [Counts(*given), Tracking(*given)]
        sums = {name: own.sum(axis=1)[None] for name, own in _tallied(families, cells).items()}
        values = _scored(families, sums)
        best = self._summary(
            {name: own if name in COUNTS else _with_mean(own[:, :-1]) for name, own in values.items()}
        )
        pairs = zip(best.classes.values(), amota.best_thresholds.tolist(), strict=True)
        return [
            *(replace(own, min_score=least) if least < math.inf else None for own, least in pairs),
            best.overall,
        ]

    def _summary(self, values: Sums) -> Summary:
        """From values for each resample, and each class and then all together."""
        stand_ins = _TRACKEVAL if self._judgement.oracle.metrics.undefined == "as_trackeval" else {}
        intervals = {
            name: self.blocks.interval(own[1:]).tolist()
            for name, own in values.items()
            if len(own) > 1 and own.ndim == 2 and name not in COUNTS and not name.startswith("time_between")
        }
        points, scores = {name: own[0].tolist() for name, own in values.items()}, []
        for label in range(len(self._judgement.classes) + 1):
            whole = label == len(self._judgement.classes)
            own = {
                name: _plain(each[label])
                for name, each in points.items()
                if whole or name not in ("map", "nds")
            }
            undefined = (*(name for name, value in own.items() if value is None), *self._missing)
            own = {
                name: stand_ins.get(name) if value is None else round(value) if name in COUNTS else value
                for name, value in own.items()
            }
            ends = {
                name: tuple(each[label])
                for name, each in intervals.items()
                if name in own and not math.isnan(each[label][0])
            }
            scores.append(Scores(**own, undefined=undefined, intervals=ends))
        return Summary(dict(zip(self._judgement.classes, scores, strict=False)), scores[-1])


def _plain(value: Any) -> Any:
    return None if math.isnan(value[0] if isinstance(value, list) else value) else value


def _tallied(families: list[Family], cells: Cells) -> Sums:
    return {name: sums for family in families for name, sums in family.tally(cells).items()}


def _scored(families: list[Family], sums: Sums) -> Sums:
    """The labels are the second axis. The last becomes the sum of all."""
    pooled = {
        name: own
        if name == safety.SECONDS
        else np.concatenate([own[:, :-1], own.sum(axis=1, keepdims=True)], axis=1)
        for name, own in sums.items()
    }
    return {name: values for family in families for name, values in family.scores(pooled).items()}


def _with_mean(each: Floats) -> Floats:
    """A resample that loses a rare class must not change which classes the mean is over."""
    held = np.where(np.isnan(each), each[0], each)
    return np.column_stack([each, ratio(np.nansum(held, axis=1), (~np.isnan(held)).sum(axis=1))])


def _over_recall(estimates: list[dict[str, Estimate]], weights: Floats) -> Sums:
    """For each class, and then the mean over the classes that have a value."""
    values = {}
    for name in estimates[0] if estimates else ():
        each = np.column_stack([own[name].resampled(weights) for own in estimates])
        values[name] = _with_mean(each)
    return values | ({"map": values["ap"], "nds": nds(values)} if "ap" in values else {})
