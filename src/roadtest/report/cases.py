"""A campaign's tests as JUnit cases."""

from collections import Counter
from collections.abc import Iterator

import polars as pl

from roadtest.campaign.campaign import Campaign
from roadtest.campaign.store import read_part
from roadtest.core.text import shortened
from roadtest.formats.junit import Case, Outcome, Suite, junit_xml
from roadtest.report import overview, wording
from roadtest.report.wording import count, quantity

MOST_LISTED = {"passed": 50_000, "failed": 10_000, "error": 2_000, "not_reached": 10_000}
"""Servers refuse a file of tens of megabytes. One case stands for the further tests of a verdict."""
_OUTCOMES: dict[str, Outcome] = {
    "passed": "passed",
    "failed": "failed",
    "error": "error",
    "not_reached": "skipped",
}
_LONGEST_REASON, _MOST_PARAMETERS = 2000, 12


def campaign_junit(campaign: Campaign) -> bytes:
    """It has a failure or an error unless the campaign has passed."""
    manifest, summary = campaign.manifest, campaign.summary
    headline, listed = overview.campaign_headline(campaign), Counter[str]()
    cases = list(_tests(campaign, listed))
    for verdict, tests in (summary.verdicts - listed).items():
        reasons = [f"{own.text} ({own.count:,} in all)" for own in summary.reasons if own.verdict == verdict]
        cases.append(
            Case(
                f"further tests: {wording.verdict(verdict)}",
                _OUTCOMES[verdict],
                "\n".join([count(tests, "more test"), *reasons]),
            )
        )
    if manifest.repetition.failed:
        cases.append(Case("repeats", "failed", manifest.repetition.warning))
    explained = any(case.outcome in ("failed", "error") for case in cases)
    if summary.tests < manifest.tests or not (headline.tone == "passed" or explained):
        cases.append(Case("verdict", "error", f"{headline.word}: {headline.text}"))
    properties = {
        "verdict": headline.word,
        "tests": summary.tests,
        **summary.verdicts,
        "coverage": summary.coverage,
        "method": manifest.method,
        **overview.conditions(campaign),
    }
    return junit_xml("roadtest", [Suite(manifest.scenario, cases, properties)])


def _tests(campaign: Campaign, listed: Counter[str]) -> Iterator[Case]:
    """The first tests of each verdict, which are counted in `listed`."""
    declared = [own for own in campaign.manifest.columns if own.is_parameter and "." not in own.name]
    del declared[_MOST_PARAMETERS:]
    names, rows = ["test", "verdict", "reason", *(own.name for own in declared)], []
    for path in campaign.store.run_parts():
        part = read_part(path, names).select(names)
        for verdict, most in MOST_LISTED.items():
            own = part.filter(pl.col("verdict") == verdict).head(most - listed[verdict])
            listed[verdict] += len(own)
            rows += own.rows()
    for test, verdict, reason, *values in sorted(rows):
        if verdict == "passed":
            yield Case(f"test {test}", "passed")
            continue
        facts = {own.name: quantity(value, own.unit) for own, value in zip(declared, values, strict=True)}
        facts["to see it"] = wording.command("replay", campaign.folder, test)
        yield Case(f"test {test}", _OUTCOMES[verdict], shortened(reason or "", _LONGEST_REASON), facts)
