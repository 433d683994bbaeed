"""The thresholds on a goal's tests, and of those the ones on verdicts."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

from roadtest.assessment.checks import (
    Check,
    Status,
    at_least,
    percent,
    rarity,
    too_few_reached,
    without_evidence,
)
from roadtest.assessment.coverage_checks import coverage
from roadtest.assessment.domain import Domain
from roadtest.assessment.evidence import SAMPLING, Evidence, Failing, Tally
from roadtest.assessment.kpi_checks import held_to_kpi
from roadtest.assessment.plan import Terms
from roadtest.methods.distribution import exact_interval
from roadtest.scenario.coverage import Coverage


def checks_of_tests(
    terms: Terms, domain: Domain, evidence: Sequence[Evidence], items: Sequence[Coverage]
) -> list[Check]:
    """`items` are the goal's, with the buckets beyond the domain marked as unreachable."""
    sampled = [own for own in evidence if own.method in SAMPLING]
    verdicts = _verdicts(terms, evidence, sampled)
    checks = [*_failures(terms, evidence, sampled), verdicts]
    if terms.avoidable_only and _all_excused(evidence):
        why = "Each test with a verdict ended in a collision that is excused, so none tells of the driver."
        checks.append(without_evidence("passed", "Some test passes", why))
    if terms.logs:
        checks.insert(0, _matches(terms, evidence[0]))
    if terms.min_coverage is not None:
        own = coverage(items, terms.min_coverage)
        # Tests without a verdict leave holes, which is not to say that the driver fell short.
        checks.append(
            replace(own, status="undecided") if own.status == "missed" and verdicts.status != "met" else own
        )
    return checks + [held_to_kpi(text, domain, evidence, sampled) for text in terms.kpis]


def _tallies(evidence: Sequence[Evidence]) -> list[Tally]:
    return [own.tally for own in evidence if own.tally]


def _all_excused(evidence: Sequence[Evidence]) -> bool:
    verdicts = sum((own.summary.verdicts for own in _tallies(evidence)), Counter[str]())
    excused = sum(own.unavoidable for own in _tallies(evidence))
    return not verdicts["passed"] and 0 < excused == verdicts["failed"]


def _counted(terms: Terms, evidence: Sequence[Evidence]) -> int:
    """A test that failed only when it ran again has no label, and is not excused."""
    failed = sum(
        own.summary.verdicts["failed"] - terms.avoidable_only * own.unavoidable for own in _tallies(evidence)
    )
    return failed + sum(len(own.campaign.manifest.repetition.failed) for own in evidence if own.campaign)


def _failures(terms: Terms, evidence: Sequence[Evidence], sampled: Sequence[Evidence]) -> Iterator[Check]:
    tests, everywhere = sum(own.tests for own in evidence), _counted(terms, evidence)
    judged = sum(own.summary.verdicts["failed"] + own.summary.verdicts["passed"] for own in _tallies(sampled))
    random = _counted(terms, sampled)
    rate = random / max(judged, 1)
    nearness = rarity(max(rate, min(everywhere, 1) / max(tests, 1)))
    ways, example = _commonest(terms, evidence)
    avoidably, rest = " avoidably" * terms.avoidable_only, _excuses(terms, evidence)
    if terms.max_failures is not None or terms.max_failure_rate is None:
        most, failed, among = terms.max_failures or 0, everywhere, tests
        if most and sampled:
            # A search that has found one failure can find any number.
            failed, among = random, sum(own.tests for own in sampled)
        claim = f"At most {most:,} tests fail{avoidably}" if most else f"No test fails{avoidably}"
        finding = f"{failed:,} of {among:,} tests failed{avoidably}{ways * bool(failed)}.{rest}"
        status: Status = "met" if failed <= most else "missed"
        yield Check("failures", status, claim, finding, failed, most, nearness, example)
    if (limit := terms.max_failure_rate) is not None:
        high = exact_interval(min(random, judged), judged)[1]
        status = "missed" if rate > limit else "met" if high <= limit else "undecided"
        claim = f"At most {percent(limit)} of the tests fail{avoidably}"
        finding = (
            f"{random:,} of {judged:,} random tests with a verdict failed{avoidably}{ways * bool(random)}. "
            f"With 95% confidence the share is under {percent(high)}.{rest}"
        )
        yield Check("failure_rate", status, claim, finding, rate, limit, nearness, example)


def _excuses(terms: Terms, evidence: Sequence[Evidence]) -> str:
    excused = sum(own.unavoidable for own in _tallies(evidence)) if terms.avoidable_only else 0
    return f" In {excused:,} more, each of the regulation's drivers collides too." * bool(excused)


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
    most, summaries = terms.max_not_reached, {own: own.tally.summary for own in evidence if own.tally}
    shares = {own: summaries[own].verdicts["not_reached"] / max(own.tests, 1) for own in sampled or evidence}
    errors = sum(own.verdicts["error"] for own in summaries.values())
    mishaps = sum(own.campaign.manifest.repetition.mishaps for own in evidence if own.campaign)
    if errors:
        worst, verdict = max(summaries, key=lambda own: summaries[own].verdicts["error"]), "error"
        finding = f"{errors:,} ended in an error"
    else:
        worst = max(shares, key=shares.__getitem__)
        verdict = "not_reached" * too_few_reached(shares[worst], most)
        where = f"On {worst.label}, " * (len(shares) > 1 and shares[worst] > 0)
        finding = f"{where}{percent(shares[worst])} were not reached"
    reason = next((own for own in summaries[worst].reasons if own.verdict == verdict), None)
    finding += f": {reason.text.rstrip('.')}." if reason else "."
    finding += f" The driver raised or crashed {mishaps:,} times, but not when tried again." * bool(mishaps)
    allowed = f"at most {percent(most)} are not reached" if most < 1 else "some are reached"
    met = Check(
        "verdicts", "met", f"No test ends in an error, and {allowed}", finding, max(shares.values()), most
    )
    if not verdict and not mishaps:
        return met
    nearness = rarity(max(shares.get(worst, 0), (errors + mishaps) / max(worst.tests, 1)))
    return replace(
        met, status="undecided", nearness=nearness, example=(worst, reason.first) if reason else None
    )


def _matches(terms: Terms, evidence: Evidence) -> Check:
    outside = evidence.tally.outside if evidence.tally else 0
    found, refused = evidence.result["matches"] - outside, evidence.result["refused"]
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
