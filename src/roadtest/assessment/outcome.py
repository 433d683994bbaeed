"""The plan's tree with its findings, and the rating that follows from it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from roadtest.assessment.checks import Check, Status, gravest
from roadtest.assessment.coverage_checks import grade_of
from roadtest.assessment.evidence import Evidence
from roadtest.assessment.plan import Stage
from roadtest.scenario.coverage import Coverage

_LIMITING = ("It waives", "It replaces", "It has no test")


@dataclass(frozen=True, slots=True)
class GoalResult:
    """Only a goal with none below it has checks and evidence."""

    name: str
    title: str
    stage: Stage | None = None
    weight: float = 1.0
    goals: tuple["GoalResult", ...] = ()
    checks: tuple[Check, ...] = ()
    evidence: tuple[Evidence, ...] = ()
    items: tuple[Coverage, ...] = ()
    scenario: str | None = None
    notes: tuple[str, ...] = ()
    """How the goal departs from its scenario and the domain."""
    avoidable_only: bool = False

    @property
    def status(self) -> Status:
        parts: tuple[GoalResult | Check, ...] = (*self.goals, *self.checks)
        return gravest(own.status for own in parts)

    @property
    def met(self) -> bool:
        return self.status == "met"

    @property
    def score(self) -> float:
        """From 0 to 1: half for being met, and half for the worst of its findings."""
        if self.goals:
            return mean_score(self.goals)
        return (self.met + min((own.nearness for own in self.checks), default=0.0)) / 2

    @property
    def departures(self) -> list[str]:
        """The notes that limit what it means to meet the goal, and that a summary must not hide."""
        return [own.partition(": ")[0].rstrip(".") + "." for own in self.notes if own.startswith(_LIMITING)]

    def leaves(self) -> Iterator["GoalResult"]:
        if not self.goals:
            yield self
        for goal in self.goals:
            yield from goal.leaves()

    def to_json(self) -> dict[str, Any]:
        head = {name: getattr(self, name) for name in ("name", "title", "met", "status", "score", "weight")}
        if self.goals:
            return head | {"goals": [own.to_json() for own in self.goals]}
        return head | {
            "stage": self.stage,
            "scenario": self.scenario,
            "coverage": grade_of(self.items),
            "checks": [own.to_json() for own in self.checks],
            "notes": list(self.notes),
            "evidence": [own.to_json() for own in self.evidence],
        }


def losses(goals: Sequence[GoalResult], share: float = 1.0) -> Iterator[tuple[GoalResult, float]]:
    """Each goal with none below it, and what it takes from the mean score."""
    whole = sum(own.weight for own in goals)
    for goal in goals:
        own = share * goal.weight / whole
        yield from losses(goal.goals, own) if goal.goals else [(goal, own * (1 - goal.score))]


def mean_score(goals: Sequence[GoalResult]) -> float:
    return sum(own.weight * own.score for own in goals) / sum(own.weight for own in goals)
