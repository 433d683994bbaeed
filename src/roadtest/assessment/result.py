"""What an assessment finds."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from roadtest.assessment.areas import Areas
from roadtest.assessment.checks import Check, Status, gravest
from roadtest.assessment.evidence import Evidence
from roadtest.assessment.hazards import Hazard, key_of, sightings_in
from roadtest.assessment.outcome import GoalResult, losses, mean_score
from roadtest.assessment.plan import STAGES, Plan, Stage
from roadtest.campaign.store import REPORT
from roadtest.core.display import Glance, Shown, tabled
from roadtest.core.statuses import FELL_SHORT, NO_VERDICT, OK

FORMAT = 1
TONES: dict[Status, str] = {
    "met": "passed",
    "missed": "failed",
    "no_evidence": "error",
    "undecided": "not_reached",
}


@dataclass(frozen=True, slots=True)
class Assessment(Shown):
    plan: Plan
    driver: str
    goals: tuple[GoalResult, ...]
    hazards: tuple[Hazard, ...]
    areas: Areas
    evidence: tuple[Evidence, ...]
    number: int
    """How many assessments its folder has seen, with this one."""
    date: str
    versions: dict[str, str]
    command: str
    out: Path

    @property
    def status(self) -> Status:
        return gravest(own.status for own in self.goals)

    @property
    def granted(self) -> bool:
        return self.status == "met"

    @property
    def rating(self) -> float:
        """From 0 to 100. docs/assessment.md has the formula."""
        return 100 * mean_score(self.goals)

    @property
    def shown_rating(self) -> str:
        """Never 100 for less."""
        return f"{self.rating if self.rating > 100 - 1e-9 else min(self.rating, 99.9):.1f}"

    @property
    def shortfalls(self) -> list[tuple[GoalResult, Check]]:
        """Each check that is not met, those of the goal that costs the most rating first."""
        leaves = sorted(losses(self.goals), key=lambda own: -own[1])
        return [(leaf, own) for leaf, _ in leaves for own in leaf.checks if own.status != "met"]

    @property
    def reasons(self) -> list[str]:
        """Why the licence is refused, the costliest first."""
        return [f"{goal.title}. {own.claim}: {own.finding}" for goal, own in self.shortfalls]

    @property
    def excused(self) -> set[str]:
        """The hazards that count for no goal, as each that shows them counts avoidable failures only."""
        counting = (own for leaf in self.leaves if not leaf.avoidable_only for own in leaf.evidence)
        counted = sightings_in(counting)
        return {own.id for own in self.hazards if own.unavoidable and key_of(own) not in counted}

    def hazards_of(self, goal: GoalResult) -> list[tuple[Hazard, int]]:
        """Each with the number of the goal's tests that showed it, the commonest that counts first."""
        seen = sightings_in(goal.evidence)
        shown = [own for own in self.hazards if key_of(own) in seen]
        found = [(own, sum(each.tests for each in seen[key_of(own)])) for own in shown]
        return sorted(found, key=lambda own: (goal.avoidable_only and own[0].unavoidable, -own[1]))

    @property
    def exit_status(self) -> int:
        return OK if self.granted else NO_VERDICT if self.status == "undecided" else FELL_SHORT

    @property
    def report(self) -> Path:
        return self.out / REPORT

    @property
    def simulations(self) -> int:
        """The tests that this assessment ran. `tests` has those of the evidence that it reused too."""
        return sum(own.simulated for own in self.evidence)

    @property
    def tests(self) -> int:
        return sum(own.tests for own in self.evidence)

    @property
    def leaves(self) -> list[GoalResult]:
        return [leaf for goal in self.goals for leaf in goal.leaves()]

    @property
    def stages(self) -> dict[Stage, tuple[int, int]]:
        """For each, how many of its goals are met, and how many it has."""
        own = {stage: [leaf.met for leaf in self.leaves if leaf.stage == stage] for stage in STAGES}
        return {stage: (sum(met), len(met)) for stage, met in own.items()}

    @property
    def headline(self) -> str:
        leaves = self.leaves
        if self.granted:
            return f"All {len(leaves):,} goals are met." if len(leaves) > 1 else "The one goal is met."
        unmet = sum(not own.met for own in leaves)
        return f"{unmet:,} of {len(leaves):,} goals {'is' if unmet == 1 else 'are'} not met."

    def glance(self) -> Glance:
        plain = ("driver", "tests", "simulations", "report")
        facts = {"plan": self.plan.title, "rating": self.shown_rating} | {
            own: getattr(self, own) for own in plain
        }
        goals = sorted(self.leaves, key=lambda own: own.met)
        rows = [
            {
                "goal": own.title,
                "status": own.status,
                "finding": next((each.finding for each in own.checks if each.status != "met"), ""),
            }
            for own in goals
        ]
        word = "Granted" if self.granted else "Refused"
        return Glance(facts, [tabled(rows)], "passed" if self.granted else "failed", word, self.headline)

    def to_json(self) -> dict[str, Any]:
        plain = (
            "granted",
            "rating",
            "status",
            "reasons",
            "driver",
            "tests",
            "simulations",
            "number",
            "date",
            "versions",
            "command",
        )
        return {name: getattr(self, name) for name in plain} | {
            "format": FORMAT,
            "plan": {
                "title": self.plan.title,
                "description": self.plan.description,
                "file": str(self.plan.file.path),
            },
            "domain": {"roads": list(self.plan.domain.roads)}
            | {name: list(own) for name, own in self.plan.domain.ranges.items()},
            "goals": [own.to_json() for own in self.goals],
            "stages": {stage: {"met": met, "goals": goals} for stage, (met, goals) in self.stages.items()},
            "hazards": self._hazards_json(),
            "areas": asdict(self.areas),
            "reused": sum(own.reused for own in self.evidence),
            "made": sum(not own.reused for own in self.evidence),
            "out": str(self.out),
            "report": str(self.report),
        }

    def _hazards_json(self) -> list[dict[str, Any]]:
        excused, described = self.excused, []
        for own in self.hazards:
            examples = [{"out": str(self.out / each.evidence), "test": each.test} for each in own.examples]
            described.append(asdict(own) | {"excused": own.id in excused, "examples": examples})
        return described
