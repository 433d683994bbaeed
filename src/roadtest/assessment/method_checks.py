"""The thresholds that each have a method of their own: flakiness, a proof and a risk."""

from collections.abc import Mapping, Sequence
from typing import Any

from roadtest.assessment.checks import Check, Status, gravest, percent, rarity, too_few_reached
from roadtest.assessment.evidence import Evidence
from roadtest.core.statuses import FELL_SHORT, OK
from roadtest.methods.risk.limit import limit_status


def flakiness(evidence: Sequence[Evidence], most: int, max_not_reached: float) -> Check:
    flaky, tests = (sum(own.result[name] for own in evidence) for name in ("flaky", "tests"))
    claim = f"At most {most:,} tests are flaky" if most else "No test is flaky"
    finding = (
        f"{flaky:,} of {tests:,} tests behaved in several ways in {evidence[0].result['repeats']} repeats."
    )
    if causes := sorted(
        {own.result["cause"] for own in evidence if own.result["flaky"] and own.result["cause"]}
    ):
        finding += f" The cause: {', '.join(causes)}."
    unsound = any(_lacks_verdicts(own.result, max_not_reached) for own in evidence)
    status: Status = "missed" if flaky > most else "undecided" if unsound else "met"
    finding += " Too many ended in an error or did not happen." * (status == "undecided")
    return Check("flaky", status, claim, finding, flaky, most, 0.0 if unsound else 1 - flaky / tests)


def proved_share(evidence: Sequence[Evidence], least: float) -> Check:
    """On the worst road. What is safe only since the scenario does not happen is not counted."""
    worst = min(evidence, key=lambda own: _proved(own.result))
    result, value, claim = worst.result, _proved(worst.result), f"At least {percent(least)} is proved safe"
    finding = (
        f"{percent(value)} is proved, {percent(result['violated'])} violated and "
        f"{percent(result['unknown'])} unknown."
    )
    if result["not_happening"]:
        finding += (
            f" Another {percent(result['not_happening'])} is safe, but the scenario does not happen there."
        )
    for region in result["regions"][:1]:
        finding += f" It is {region['sentence']}."
    manifests = [own.campaign.manifest for own in evidence if own.campaign]
    unsound = any(own.repetition.mishaps or own.repetition.failed for own in manifests)
    unsound |= any(own.tally.summary.verdicts["error"] for own in evidence if own.tally)
    refuted = 1 - result["violated"] < least or (
        least == 1 and any(own.result["counterexamples"] for own in evidence)
    )
    status: Status = "missed" if refuted else "met" if value >= least and not unsound else "undecided"
    finding += " Some of its tests ended in an error, or did not repeat." * unsound
    example = next(
        ((own, own.result["counterexamples"][0]) for own in evidence if own.result["counterexamples"]), None
    )
    return Check("proved", status, claim, finding, value, least, value, example)


def risk(evidence: Sequence[Evidence], most: float) -> Check:
    """On the worst road."""
    result = max((own.result for own in evidence), key=lambda own: own["high_overall"])
    status = gravest(_risk_status(own, most) for own in evidence)
    finding = (
        f"It is {result['probability']:.2g}, "
        f"and with 95% confidence {result['low']:.2g} to {result['high']:.2g}."
    )
    if not result["scenarios"][0]["failures"]:
        finding = f"No test failed, so with 95% confidence it is under {result['high']:.2g}."
    if result["high_overall"] > 1.05 * result["high"]:
        finding += (
            f" With all that was not judged counted as failures, it is up to {result['high_overall']:.2g}."
        )
    claim, value = f"The probability of a failure is at most {most:.3g}", result["high_overall"]
    return Check("risk", status, claim, finding, value, most, rarity(value))


def _proved(result: Mapping[str, Any]) -> float:
    return max(float(result["proved"] - result["not_happening"]), 0.0)


def _lacks_verdicts(result: Mapping[str, Any], max_not_reached: float) -> bool:
    verdicts = result["verdicts"]
    not_reached = verdicts["not_reached"] / sum(verdicts.values())
    return bool(verdicts["error"] or result["mishaps"] or too_few_reached(not_reached, max_not_reached))


def _risk_status(evidence: Evidence, most: float) -> Status:
    assert evidence.campaign is not None
    result = evidence.result
    status = limit_status(
        most,
        low=result["low"],
        high_overall=result["high_overall"],
        converged=result["converged"],
        failures=result["scenarios"][0]["failures"],
        again=evidence.campaign.manifest.repetition,
    )
    return "met" if status == OK else "missed" if status == FELL_SHORT else "undecided"
