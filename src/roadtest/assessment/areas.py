"""The four areas of ISO 21448 (SOTIF), as far as tests can tell them, and the risk that remains."""

from collections.abc import Sequence
from dataclasses import dataclass

from roadtest.assessment.evidence import Evidence, added_up
from roadtest.assessment.hazards import Hazard, sightings_in
from roadtest.assessment.outcome import GoalResult
from roadtest.methods.distribution import exact_interval


@dataclass(frozen=True, slots=True)
class Areas:
    passed: int
    """Area 1, known and not hazardous: the tests that passed, and the coverage `buckets` that tests reached.
    """
    buckets: int
    known: int
    """Area 2, known and hazardous: the hazards of earlier assessments that are not confirmed as fixed."""
    new: int
    """Area 3, unknown and hazardous: those that this assessment has brought out of it."""
    unseen: float | None
    """What may be left there: a 95% bound on the share of random tests that would show a hazard not seen."""
    holes: int
    """Area 4, unknown and not hazardous: the buckets that no test reached. Any of them may be of area 3."""
    fixed: int
    random_tests: int
    """The simulated ones that have a verdict. The remaining risk is that of the `failed` among them."""
    failed: int
    unavoidable: int
    high: float | None
    """A 95% bound on their share."""


def areas_of(goals: Sequence[GoalResult], evidence: Sequence[Evidence], hazards: Sequence[Hazard]) -> Areas:
    random = [own for own in evidence if own.method == "random"]
    tallies = [own.tally for own in random if own.tally]
    failed, passed = (sum(own.summary.verdicts[name] for own in tallies) for name in ("failed", "passed"))
    # Good and Turing: what was seen just once tells how much was not seen at all.
    once = sum(sum(own.tests for own in sightings) == 1 for sightings in sightings_in(random).values())
    judged, leaves = failed + passed, [leaf for goal in goals for leaf in goal.leaves() if leaf.scenario]
    items = [
        item
        for scenario in {leaf.scenario for leaf in leaves}
        for item in added_up(item for leaf in leaves if leaf.scenario == scenario for item in leaf.items)
        if item.goal.kind == "cover"
    ]
    return Areas(
        sum(own.tally.summary.verdicts["passed"] for own in evidence if own.tally and own.method != "flaky"),
        sum(item.filled for item in items),
        sum(own.status in ("known", "returned", "unconfirmed") for own in hazards),
        sum(own.status == "new" for own in hazards),
        exact_interval(min(once, judged), judged)[1] if judged else None,
        sum(len(item.holes) for item in items),
        sum(own.status == "fixed" for own in hazards),
        judged,
        failed,
        sum(own.unavoidable for own in tallies),
        exact_interval(failed, judged)[1] if judged else None,
    )
