"""The thresholds on a goal's tests: verdicts, failures, coverage and KPIs."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from roadtest.assessment.checks import Check, Status, at_least, percent, rarity, without_evidence
from roadtest.assessment.domain import Domain
from roadtest.assessment.evidence import SAMPLING, Evidence, Failing, Tally, within_speeds
from roadtest.assessment.plan import Terms
from roadtest.campaign.chunks import OCCURRENCE, chunks
from roadtest.methods import kpi
from roadtest.methods.distribution import exact_interval
from roadtest.scenario.coverage import Coverage

_HOLES_NAMED = 3


def checks_of_tests(
    terms: Terms, domain: Domain, evidence: Sequence[Evidence], items: Sequence[Coverage]
) -> list[Check]:
    """`items` are the goal's, with the buckets beyond the domain marked as unreachable."""
    sampled = [own for own in evidence if own.method in SAMPLING]
    verdicts = _verdicts(terms, evidence, sampled)
    checks = [*_failures(terms, evidence, sampled), verdicts]
    if terms.logs:
        checks.insert(0, _matches(terms, evidence[0]))
    if terms.min_coverage is not None:
        own = coverage(items, terms.min_coverage)
        # Tests without a verdict leave holes, which is not to say that the driver fell short.
        checks.append(
            replace(own, status="undecided") if own.status == "missed" and verdicts.status != "met" else own
        )
    return checks + [_kpi(text, domain, evidence, sampled) for text in terms.kpis]


def grade_of(items: Sequence[Coverage]) -> float | None:
    """The mean of the items' grades, without the buckets that lie beyond the domain."""
    grades = [
        item.filled / (item.hits.size - len(item.goal.unreachable))
        for item in items
        if item.goal.kind == "cover" and item.hits.size > len(item.goal.unreachable)
    ]
    return sum(grades) / len(grades) if grades else None


def coverage(items: Sequence[Coverage], least: float) -> Check:
    claim = f"Coverage is at least {percent(least)}"
    if (grade := grade_of(items)) is None:
        return without_evidence("coverage", claim, "There is no cover item.")
    graded = [item for item in items if item.goal.kind == "cover"]
    holes = [
        f"{item.goal.name} {hole}"
        for item in sorted(graded, key=lambda own: own.grade)
        for hole in item.holes
    ]
    finding = f"It is {percent(grade)}, with {len(holes):,} hole{'s' * (len(holes) != 1)}"
    finding += f", such as {'; '.join(holes[:_HOLES_NAMED])}." if holes and grade < least else "."
    if beyond := sum(len(item.goal.unreachable) for item in graded):
        finding += f" {beyond:,} buckets lie outside the domain."
    return at_least("coverage", claim, finding, grade, least)


def _tallies(evidence: Sequence[Evidence]) -> list[Tally]:
    return [own.tally for own in evidence if own.tally]


def _counted(terms: Terms, evidence: Sequence[Evidence]) -> int:
    """A test that failed only when it ran again has no label, and is not excused."""
    failed = sum(
        own.summary.verdicts["failed"] - terms.avoidable_only * own.unavoidable for own in _tallies(evidence)
    )
    return failed + sum(len(own.campaign.manifest.repetition.failed) for own in evidence if own.campaign)


def _failures(terms: Terms, evidence: Sequence[Evidence], sampled: Sequence[Evidence]) -> Iterator[Check]:
    tests, random = sum(own.tests for own in evidence), _counted(terms, sampled)
    judged = sum(own.summary.verdicts["failed"] + own.summary.verdicts["passed"] for own in _tallies(sampled))
    everywhere, avoidably = _counted(terms, evidence), " avoidably" * terms.avoidable_only
    nearness = rarity(max(random / max(judged, 1), min(everywhere, 1) / max(tests, 1)))
    excused = sum(own.unavoidable for own in _tallies(evidence))
    rest = f" In {excused:,} more, each of the regulation's drivers collides too." * bool(
        terms.avoidable_only and excused
    )
    ways, example = _commonest(terms, evidence)
    if terms.max_failures is not None or terms.max_failure_rate is None:
        # A search that has found one failure can find any number.
        most = terms.max_failures or 0
        failed, among = (
            (random, sum(own.tests for own in sampled)) if most and sampled else (everywhere, tests)
        )
        claim = f"At most {most:,} tests fail{avoidably}" if most else f"No test fails{avoidably}"
        finding = f"{failed:,} of {among:,} tests failed{avoidably}{ways * bool(failed)}.{rest}"
        yield Check(
            "failures", "met" if failed <= most else "missed", claim, finding, failed, most, nearness, example
        )
    if (limit := terms.max_failure_rate) is not None:
        rate, high = random / max(judged, 1), exact_interval(min(random, judged), judged)[1]
        status: Status = "missed" if rate > limit else "met" if high <= limit else "undecided"
        finding = (
            f"{random:,} of {judged:,} random tests with a verdict failed{avoidably}{ways * bool(random)}. "
            f"With 95% confidence the share is under {percent(high)}.{rest}"
        )
        claim = f"At most {percent(limit)} of the tests fail{avoidably}"
        yield Check("failure_rate", status, claim, finding, rate, limit, nearness, example)


def _commonest(terms: Terms, evidence: Sequence[Evidence]) -> tuple[str, tuple[Evidence, int] | None]:
    """How most of the failures that count went, and one of them."""
    counts, examples = Counter[str](), dict[str, tuple[Evidence, int]]()
    for own in evidence:
        failings = own.tally.failings if own.tally else Counter[Failing]()
        for failing, count in failings.items():
            if own.tally and not (terms.avoidable_only and failing.unavoidable):
                counts[str(failing.symptom)] += count
                examples.setdefault(str(failing.symptom), (own, own.tally.examples[failing][0]))
    if not counts:
        return "", None
    ranked = [words for words, _ in counts.most_common()]
    return f": {'; '.join(ranked[:2])}" + "; and more" * (len(ranked) > 2), examples[ranked[0]]


def _verdicts(terms: Terms, evidence: Sequence[Evidence], sampled: Sequence[Evidence]) -> Check:
    """Each road and weather is judged alone: the others do not make up for one that was not tested."""
    claim = f"No test ends in an error, and at most {percent(terms.max_not_reached)} are not reached"
    summaries = {own: own.tally.summary for own in evidence if own.tally}
    shares = {own: summaries[own].verdicts["not_reached"] / max(own.tests, 1) for own in sampled or evidence}
    worst = max(shares, key=shares.__getitem__)
    errors = sum(own.verdicts["error"] for own in summaries.values())
    mishaps = sum(own.campaign.manifest.repetition.mishaps for own in evidence if own.campaign)
    finding = f"{percent(shares[worst])} were not reached" + " where most were" * (
        len(shares) > 1 and shares[worst] > 0
    )
    verdict = "error" if errors else "not_reached" if shares[worst] > terms.max_not_reached else None
    if errors:
        finding, worst = (
            f"{errors:,} ended in an error",
            max(summaries, key=lambda own: summaries[own].verdicts["error"]),
        )
    reason = next((own for own in summaries[worst].reasons if own.verdict == verdict), None)
    finding += f": {reason.text.rstrip('.')}." if reason else "."
    finding += f" The driver raised or crashed {mishaps:,} times, but not when tried again." * bool(mishaps)
    status: Status = "undecided" if verdict or mishaps else "met"
    nearness = (
        1.0
        if status == "met"
        else rarity(max(shares.get(worst, 0), (errors + mishaps) / max(worst.tests, 1)))
    )
    return Check(
        "verdicts",
        status,
        claim,
        finding,
        max(shares.values()),
        terms.max_not_reached,
        nearness,
        (worst, reason.first) if reason else None,
    )


def _matches(terms: Terms, evidence: Evidence) -> Check:
    outside = evidence.tally.outside if evidence.tally else 0
    found, refused = evidence.tests - outside, evidence.result["refused"]
    claim = f"The logs hold the scenario at least {terms.min_matches:,} time{'s' * (terms.min_matches != 1)}"
    finding = (
        f"They hold it {found:,} time{'s' * (found != 1)}"
        + f", and {outside:,} more outside the domain's speeds" * bool(outside)
        + "."
    )
    if refused:
        finding += (
            f" {len(refused):,} could not be read, such as {refused[0].get('file')}: {refused[0]['cause']}."
        )
    if not found:
        return without_evidence("matches", claim, finding)
    own = at_least("matches", claim, finding, found, terms.min_matches)
    return replace(own, status="undecided") if refused and own.status == "met" else own


def _kpi(text: str, domain: Domain, evidence: Sequence[Evidence], sampled: Sequence[Evidence]) -> Check:
    """What must hold in every test is held against all of them, and a share against the random ones."""
    assert evidence[0].campaign is not None
    parsed = kpi.parse_kpi(text, evidence[0].campaign.manifest)
    tally, example, worst = kpi.Tally(parsed), None, -1.0
    for own in evidence if parsed.share == 1 else sampled:
        assert own.campaign is not None
        for rows in chunks(own.campaign, tally.columns):
            if own.campaign.ledger:
                inside = within_speeds(own.campaign, rows, domain)
                rows |= {name: rows[name] * inside for name in OCCURRENCE}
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
