"""The threshold of a KPI."""

from collections.abc import Sequence

import numpy as np

from roadtest.assessment.checks import Check, percent, rarity, without_evidence
from roadtest.assessment.domain import Domain
from roadtest.assessment.evidence import Evidence, rows_that_count
from roadtest.methods import kpi


def held_to_kpi(
    text: str, domain: Domain, evidence: Sequence[Evidence], sampled: Sequence[Evidence]
) -> Check:
    """What must hold in every test is held against all of them, and a share against the random ones."""
    assert evidence[0].campaign is not None
    parsed = kpi.parse_kpi(text, evidence[0].campaign.manifest)
    tally, example, worst = kpi.Tally(parsed), None, -1.0
    for own in evidence if parsed.share == 1 else sampled:
        assert own.campaign is not None
        for rows, _ in rows_that_count(own.campaign, tally.columns, domain):
            if not len(rows["test"]):
                continue
            tally.add(rows)
            values = rows[parsed.column.name]
            excess = np.where(parsed.missed_by(values), np.abs(values - (parsed.threshold or 0)), -1.0)
            if excess.max() > worst:
                worst, example = float(excess.max()), (own, int(rows["test"][excess.argmax()]))
    found = tally.result(bool(sampled)).overall
    if not found.tests or found.share is None or found.verdict is None:
        return without_evidence("kpi", text, "No test has a value for it.")
    finding = (
        f"{found.missed:,} of {found.tests:,} tests miss it."
        if found.missed
        else f"All {found.tests:,} tests meet it."
    )
    if parsed.share < 1 and found.low is not None:
        finding += f" With 95% confidence over {percent(found.low)} meet it."
    if found.min is not None and found.max is not None:
        low, high = (f"{parsed.unit.from_si(end):.4g}" for end in (found.min, found.max))
        finding += f" The values are {low} to {high} {parsed.unit.name or parsed.column.unit}".rstrip() + "."
    finding += f" {found.undefined:,} have no value." * bool(found.undefined)
    nearness = 1.0 if found.verdict == "met" else rarity(1 - found.share)
    return Check("kpi", found.verdict, text, finding, found.share, parsed.share, nearness, example)
