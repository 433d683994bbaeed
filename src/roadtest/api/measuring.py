"""`kpi`: distributions of what a campaign recorded, by bucket, against thresholds."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from roadtest.api import defaults
from roadtest.api.arguments import several
from roadtest.api.options import PathLike
from roadtest.campaign.campaign import Campaign, as_campaign
from roadtest.campaign.chunks import OCCURRENCE, chunks, occurred
from roadtest.campaign.columns import ERROR
from roadtest.core.display import BY_STATUS, Glance, Shown, tabled
from roadtest.methods.buckets import grouping
from roadtest.methods.kpi import LEVELS, Figures, Measured, is_sample, measure, parse_kpi, standing_columns

if TYPE_CHECKING:
    import polars as pl


@dataclass(frozen=True, slots=True)
class KpiResult(Shown):
    kpis: tuple[Measured, ...]
    by: str | None
    sampled: bool
    """False for a campaign that steered its tests: its shares are not rates."""
    doubts: tuple[str, ...]
    """Why this campaign cannot show that a goal is met."""

    @property
    def exit_status(self) -> int:
        verdicts = {own.verdict for own in self.kpis} - {None}
        if "missed" in verdicts:
            return defaults.FELL_SHORT
        return defaults.NO_VERDICT if "undecided" in verdicts or (verdicts and self.doubts) else defaults.OK

    @property
    def table(self) -> "pl.DataFrame":
        """A row for each KPI and bucket, the first of a KPI for `all` its tests."""
        import polars as pl

        rows = [
            {"kpi": own.kpi.text, **_flat(figures)}
            for own in self.kpis
            for figures in (own.overall, *own.buckets)
        ]
        return pl.DataFrame(rows, infer_schema_length=None)

    def to_json(self) -> dict[str, Any]:
        return {
            "ok": self.exit_status == defaults.OK,
            "by": self.by,
            "sampled": self.sampled,
            "doubts": list(self.doubts),
            "kpis": [
                {"kpi": own.kpi.text, "column": own.kpi.column.name, "unit": own.kpi.column.unit}
                | {"operator": own.kpi.operator, "threshold": own.kpi.threshold, "goal": own.kpi.share}
                | _flat(own.overall)
                | {"verdict": own.verdict, "left_out": own.left_out, "exact": own.exact}
                | {"members": own.members, "buckets": [_flat(figures) for figures in own.buckets]}
                for own in self.kpis
            ],
        }

    def glance(self) -> Glance:
        kpis = self.to_json()["kpis"]
        table = tabled(kpis, "kpi", "verdict", "tests", "missed", "share", "min", "max", "unit")
        judged = any(own.verdict for own in self.kpis)
        tone, word = BY_STATUS[self.exit_status] if judged else ("none", "")
        return Glance({"kpis": len(kpis)}, [table], tone, word, " ".join(self.doubts))


def _flat(figures: Figures) -> dict[str, Any]:
    fields = asdict(figures)
    quantiles = fields.pop("quantiles")
    return fields | {f"p{100 * level:g}": quantiles.get(level) for level in LEVELS}


def kpi(campaign: Campaign | PathLike, *kpis: str, by: str | Iterable[str] | None = None) -> KpiResult:
    """Measure KPIs such as `record.ttc`, `record.ttc >= 1.5s` or `record.ttc >= 1.5s in 99%`.

    With none given, all records, measures and robustness values are described. `by` names a coverage
    item, a cross or any column, or gives edges as in `gap=5m,10m,20m`; several are crossed.
    """
    campaign = as_campaign(campaign)
    manifest = campaign.manifest
    texts = kpis or [column.name for column in standing_columns(manifest)]
    parsed = [parse_kpi(text, manifest) for text in texts]
    groups = grouping(campaign, several(by))
    found = measure(campaign, parsed, groups)
    return KpiResult(tuple(found), groups.name if groups else None, is_sample(manifest), _doubts(campaign))


def _doubts(campaign: Campaign) -> tuple[str, ...]:
    tests = errors = unreached = 0
    for rows in chunks(campaign, ["verdict", *OCCURRENCE]):
        tests += len(rows["test"])
        errors += int(np.sum(rows["verdict"] == ERROR))
        unreached += int(np.sum(~occurred(rows)))
    manifest = campaign.manifest
    missing = manifest.tests - tests
    doubts = (
        (errors, f"{errors:,} of {tests:,} tests ended in an error."),
        (manifest.repetition.failed or manifest.repetition.mishaps, manifest.repetition.warning),
        (missing > 0, f"The campaign is unfinished: {missing:,} of its tests have not run."),
        (
            unreached > manifest.max_not_reached * tests,
            f"In {unreached:,} of {tests:,} tests the scenario did not happen.",
        ),
    )
    return tuple(sentence for applies, sentence in doubts if applies)
