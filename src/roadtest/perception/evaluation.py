"""The result of judging one output against its reference."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import polars as pl

from roadtest.core.display import Glance, Shown, plain_values
from roadtest.core.objects import ObjectList
from roadtest.core.stored import RESULT_FORMAT
from roadtest.core.version import VERSION
from roadtest.perception.checklist.card import identity
from roadtest.perception.checklist.definition import Oracle
from roadtest.perception.engine import judge
from roadtest.perception.explanation import Explanation
from roadtest.perception.metrics.scores import Scores
from roadtest.perception.metrics.scoring import Scorer, Summary
from roadtest.perception.outcomes import outcome_table
from roadtest.perception.scene.sequences import Missing, paired
from roadtest.perception.sensitivity import Variation, variations

_FIRST = ("tp", "fp", "fn", "recall", "precision", "id_switches", "mota", "idf1", "hota")


class Evaluation(Shown):
    """Making one judges every object, and scores each class. The rest is worked out when it is first read."""

    def __init__(
        self,
        reference: ObjectList,
        output: ObjectList,
        oracle: Oracle,
        sequences: Sequence[str] = (),
        missing: Missing = "error",
    ) -> None:
        self.oracle = oracle
        self.notes: list[str] = []
        """What the user should know before trusting the numbers."""
        self.reference, self.output = paired(reference, output, sequences, missing, self.notes)
        self.judgement = judge(self.reference, self.output, oracle, self.notes)
        self._scorer, self._explanation = Scorer(self.judgement), Explanation(self.judgement)
        summary = self._scorer.summary()
        self.classes: dict[str, Scores] = summary.classes
        self.overall: Scores = summary.overall
        """Counts and their ratios over all objects; means over recall are averaged over the classes."""
        self.report: Path | None = None
        if not self.has_verdict:
            self.notes.append("No object counts under this oracle, so nothing has been judged.")

    @property
    def fingerprint(self) -> str:
        return self.oracle.fingerprint

    @property
    def has_verdict(self) -> bool:
        return self.overall.gt + self.overall.fp > 0

    @cached_property
    def with_intervals(self) -> Summary:
        """`classes` and `overall`, with their `intervals` filled in."""
        return self._scorer.summary(self.oracle.metrics.resamples)

    @property
    def interval_method(self) -> str:
        return self._scorer.blocks.method if self.oracle.metrics.resamples else "none: metrics.resamples is 0"

    @cached_property
    def by_distance(self) -> dict[str, Summary]:
        """By the range from the ego, with intervals; empty if the objects have no range."""
        return self._scorer.by_distance(self.oracle.metrics.resamples)

    @cached_property
    def by_sequence(self) -> dict[str, Summary]:
        return self._scorer.by_sequence()

    @property
    def confusion(self) -> dict[str, dict[str, int]]:
        """Counts by the reference's class and then the output's; `(none)` stands for no object."""
        return self._explanation.confusion

    @cached_property
    def objects(self) -> pl.DataFrame:
        """A row for every object and frame, with its outcome and the reason for it."""
        return outcome_table(self.judgement, self._scorer, self._explanation)

    @cached_property
    def sensitivity(self) -> list[Variation]:
        """How the overall metrics move when one decision at a time is made otherwise."""
        return variations(
            self.judgement,
            self.overall,
            lambda oracle: Evaluation(self.reference, self.output, oracle).overall,
        )

    @property
    def known_sensitivity(self) -> list[Variation]:
        """Empty unless it has been worked out."""
        return self.sensitivity if "sensitivity" in vars(self) else []

    @cached_property
    def inputs(self) -> dict[str, dict[str, Any]]:
        return {
            role: {"source": own.source, "objects": own.table.height, "digest": own.digest()}
            for role, own in (("reference", self.reference), ("output", self.output))
        }

    def to_json(self) -> dict[str, Any]:
        sensitivity = (
            {"sensitivity": [own.to_json() for own in self.sensitivity]} if self.known_sensitivity else {}
        )
        return {
            "format": RESULT_FORMAT,
            "version": VERSION,
            "fingerprint": self.fingerprint,
            "oracle": identity(self.oracle) | {"in_force": self.oracle.in_force},
            **self.inputs,
            "frames": len(self.judgement.scene.frames),
            **self.with_intervals.to_json(),
            "interval_method": self.interval_method,
            "by_distance": {name: own.to_json() for name, own in self.by_distance.items()},
            "by_sequence": {name: own.to_json() for name, own in self.by_sequence.items()},
            "confusion": self.confusion,
            **sensitivity,
            "notes": self.notes,
            "report": self.report and str(self.report),
        }

    def glance(self) -> Glance:
        scores = [*self.classes.items(), ("all", self.overall)]
        table = [
            ("class", *_FIRST),
            *((name, *map(own.defined, _FIRST)) for name, own in scores if own.gt + own.fp),
        ]
        facts = {"oracle": self.oracle.name, "fingerprint": self.fingerprint, "report": self.report}
        counts = {name: self.overall.defined(name) for name in _FIRST[:3]}
        return Glance(plain_values(counts | facts), [table], text=" ".join(self.notes))
