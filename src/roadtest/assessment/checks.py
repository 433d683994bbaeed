"""One threshold of a goal, held against its evidence."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

from roadtest.assessment.evidence import Evidence

Status: TypeAlias = Literal["missed", "no_evidence", "undecided", "met"]
GRAVITY: tuple[Status, ...] = ("missed", "no_evidence", "undecided", "met")
_NEGLIGIBLE = 1e-5


@dataclass(frozen=True, slots=True)
class Check:
    name: str
    status: Status
    claim: str
    """What the goal asks, in words."""
    finding: str
    value: float | None = None
    threshold: float | None = None
    nearness: float = 1.0
    """From 0 to 1, for the rating: how good the finding is."""
    example: tuple[Evidence, int] | None = None
    """A test that shows it."""

    def to_json(self) -> dict[str, Any]:
        plain = ("name", "status", "claim", "finding", "value", "threshold")
        return {name: getattr(self, name) for name in plain} | {"met": self.status == "met"}


def gravest(statuses: Iterable[Status]) -> Status:
    return min(statuses, key=GRAVITY.index, default="no_evidence")


def without_evidence(name: str, claim: str, why: str) -> Check:
    return Check(name, "no_evidence", claim, why, nearness=0.0)


def at_least(name: str, claim: str, finding: str, value: float, threshold: float) -> Check:
    met = value >= threshold * (1 - 1e-12)
    return Check(
        name, "met" if met else "missed", claim, finding, value, threshold, 1.0 if met else value / threshold
    )


def rarity(share: float) -> float:
    """0 for what always happens, a fifth more for each tenth as often, and 1 from one in 100,000 on."""
    return math.log(min(max(share, _NEGLIGIBLE), 1.0)) / math.log(_NEGLIGIBLE) + 0.0


def percent(share: float) -> str:
    """Never 100% for less than all."""
    return f"{100 * (min(share, 0.9999) if share < 1 else share):.{4 if share > 0.99 else 3}g}%"


def flakiness(evidence: Sequence[Evidence], most: int) -> Check:
    flaky, tests = (sum(own.result[name] for own in evidence) for name in ("flaky", "tests"))
    claim = f"At most {most:,} tests are flaky" if most else "No test is flaky"
    finding = (
        f"{flaky:,} of {tests:,} tests behaved in several ways in {evidence[0].result['repeats']} repeats."
    )
    if causes := sorted(
        {own.result["cause"] for own in evidence if own.result["flaky"] and own.result["cause"]}
    ):
        finding += f" The cause: {', '.join(causes)}."
    unsound = any(
        own.result["verdicts"]["error"] or own.result["mishaps"] or _no_verdict(own) for own in evidence
    )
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
    """`risk --limit` has decided on each road."""
    result = max((own.result for own in evidence), key=lambda own: own["high_overall"])
    statuses: dict[int, Status] = {0: "met", 1: "missed"}
    status = gravest(statuses.get(own.result["exit_status"], "undecided") for own in evidence)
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


def _no_verdict(evidence: Evidence) -> bool:
    return bool(evidence.result["exit_status"] == 3)
