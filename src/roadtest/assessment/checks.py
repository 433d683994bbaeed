"""One threshold of a goal, held against its evidence."""

import math
from collections.abc import Iterable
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


def too_few_reached(share: float, most: float) -> bool:
    """Whatever share may be not reached, a scenario that never happened has tested nothing."""
    return share > most or share == 1
