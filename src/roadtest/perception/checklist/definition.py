"""A whole oracle, and its fingerprint."""

import hashlib
import json
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from pydantic import Field, model_validator

from roadtest.perception.checklist import sections
from roadtest.perception.checklist.items import SECTIONS
from roadtest.perception.checklist.sections import IN_METRES, OVERLAPS
from roadtest.perception.checklist.values import EVERY_CLASS, Settings

WITHOUT_EFFECT = ("families", "distance_bands", "resamples")
"""These keys of the metrics choose what is shown, and change no number."""


class Oracle(Settings):
    name: str = "custom"
    description: str = ""

    fields_of_view: sections.FieldsOfView = Field(default_factory=sections.FieldsOfView)
    occlusion: sections.Occlusion = Field(default_factory=sections.Occlusion)
    hardware: sections.Section = Field(default_factory=sections.Section)
    labelling: sections.Labelling = Field(default_factory=sections.Labelling)
    areas: sections.Areas = Field(default_factory=sections.Areas)
    transform: sections.Transform = Field(default_factory=sections.Transform)
    distance: sections.Distance = Field(default_factory=sections.Distance)
    matching: sections.Matching = Field(default_factory=sections.Matching)
    synchronization: sections.Synchronization = Field(default_factory=sections.Synchronization)
    tracks: sections.Tracks = Field(default_factory=sections.Tracks)
    gaps: sections.Gaps = Field(default_factory=sections.Gaps)
    latency: sections.Latency = Field(default_factory=sections.Latency)
    soft_fields_of_view: sections.SoftFieldsOfView = Field(default_factory=sections.SoftFieldsOfView)
    probabilistic_distance: sections.ProbabilisticDistance = Field(
        default_factory=sections.ProbabilisticDistance
    )
    confidence: sections.Confidence = Field(default_factory=sections.Confidence)

    metrics: sections.Metrics = Field(default_factory=sections.Metrics)
    safety: sections.Safety = Field(default_factory=sections.Safety)

    @property
    def distance_section(self) -> str:
        """The section whose function and threshold are in force."""
        return "distance" if self.probabilistic_distance.function == "none" else "probabilistic_distance"

    @property
    def function(self) -> str:
        return str(getattr(self, self.distance_section).function)

    @property
    def by_overlap(self) -> bool:
        return self.function in OVERLAPS

    @property
    def thresholds(self) -> dict[str, float]:
        usual = 0.5 if self.by_overlap else 3.0 if self.function == "mahalanobis" else 2.0
        return {EVERY_CLASS: usual} | dict(getattr(self, self.distance_section).threshold)

    @property
    def markers(self) -> list[str]:
        """The classes that label an area and no object. KITTI's DontCare is one under any oracle."""
        return ["dontcare", *(area.label for area in self.areas.labelled)]

    @property
    def crosses_classes(self) -> bool:
        return self.confidence.wrong_class == "flagged_tp" or self.confidence.top_classes > 1

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        """No declared decision may be without effect, or mean something else than it seems to."""
        transform, classes = self.transform, self.labelling.classes
        by_class = {
            "areas.range": self.areas.range,
            f"{self.distance_section}.threshold": self.thresholds,
            "confidence.min_score": self.confidence.min_score,
        }
        problems = {
            f"{self.distance_section}.threshold: the least overlap is at most 1": self.by_overlap
            and max(*self.thresholds.values(), *(self.metrics.ap_thresholds or [0])) > 1,
            "distance.threshold: a function of your own needs one": ":" in self.function
            and not self.distance.threshold,
            "distance.search_radius: it goes with a function of your own": ":" not in self.function
            and self.distance.search_radius is not None,
            "transform.tolerated_sigmas: it needs a distance in metres": transform.tolerated_sigmas > 0
            and self.function not in IN_METRES,
            'distance.class_penalty: it needs confidence.wrong_class = "flagged_tp" or top_classes': (
                self.distance.class_penalty > 0 and not self.crosses_classes
            ),
            'latency.delay: it needs clock = "output"': self.latency.delay is not None
            and self.latency.clock == "acquisition",
            "soft_fields_of_view.min_probability: it needs a curve for the reference or the output": (
                self.soft_fields_of_view.min_probability > 0
                and not (self.soft_fields_of_view.reference or self.soft_fields_of_view.output)
            ),
        } | {
            f"{key}: '{name}' is not among labelling.classes": name not in (*classes, EVERY_CLASS)
            for key, values in by_class.items()
            if classes is not None
            for name in values
        }
        if problem := next((text for text, holds in problems.items() if holds), None):
            raise ValueError(problem)
        return self

    def declared(self, section: str) -> dict[str, Any]:
        """The keys that the oracle states, with their values in SI units."""
        return dict(getattr(self, section).model_dump(exclude_unset=True))

    @cached_property
    def in_force(self) -> dict[str, dict[str, Any]]:
        """Every decision, defaults included, with a digest in the place of each file's path."""
        values = self.model_dump(include=set(SECTIONS))
        values["metrics"] = {
            key: value for key, value in values["metrics"].items() if key not in WITHOUT_EFFECT
        }
        values[self.distance_section]["threshold"] = self.thresholds
        file, _, function = self.distance.function.rpartition(":")
        if file.endswith(".py"):
            values["distance"]["function"] = f"{_digest(Path(file).read_bytes())}:{function}"
        if self.areas.map:
            values["areas"]["map"] = _digest(Path(self.areas.map).read_bytes())
        return values

    @cached_property
    def fingerprint(self) -> str:
        """The same for oracles that decide and say the same, however their files are written."""
        # The order of the patterns that rename classes is a decision too.
        return _digest(json.dumps([self.in_force, list(self.labelling.rename)], sort_keys=True).encode())


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:12]
