"""An assessment for continuous integration: a suite for each stage, and a case for each goal."""

from roadtest.assessment.checks import Status
from roadtest.assessment.outcome import GoalResult
from roadtest.assessment.plan import STAGES
from roadtest.assessment.result import Assessment
from roadtest.formats.junit import Case, Outcome, Suite, junit_xml

# A goal without evidence is not met, so none is ever `skipped`.
_OUTCOMES: dict[Status, Outcome] = {
    "met": "passed",
    "missed": "failed",
    "no_evidence": "failed",
    "undecided": "error",
}


def junit_of(result: Assessment) -> bytes:
    facts = {
        "granted": result.granted,
        "rating": result.shown_rating,
        "driver": result.driver,
        "command": result.command,
    }
    suites = [
        Suite(title, cases, facts)
        for stage, title in STAGES.items()
        if (cases := [_case(own) for own in result.leaves if own.stage == stage])
    ]
    return junit_xml(result.plan.title, suites)


def _case(goal: GoalResult) -> Case:
    checks = sorted(goal.checks, key=lambda own: own.status == "met")
    lines = [f"{own.claim} ({own.status.replace('_', ' ')}): {own.finding}" for own in checks]
    return Case(goal.name, _OUTCOMES[goal.status], "\n".join([*lines, *goal.notes]), {"title": goal.title})
