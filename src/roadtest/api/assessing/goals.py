"""From the evidence that goals need to their results."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from roadtest.api.assessing.needs import Needs
from roadtest.api.assessing.reach import within_domain
from roadtest.api.assessing.recorded import Recorded, evidence_from
from roadtest.api.assessing.simulated import Order, simulated
from roadtest.api.assessing.studies import Studies
from roadtest.api.assessing.terms import located
from roadtest.assessment import method_checks, metrics
from roadtest.assessment.checks import Check, without_evidence
from roadtest.assessment.coverage_checks import coverage
from roadtest.assessment.evidence import TESTING, Evidence, Method, added_up
from roadtest.assessment.outcome import GoalResult
from roadtest.assessment.plan import Plan, PlanGoal, Terms
from roadtest.assessment.shelf import Shelves
from roadtest.assessment.verdict_checks import checks_of_tests
from roadtest.core.errors import InputError, Location
from roadtest.scenario.coverage import Coverage


class Examination:
    """Makes each piece of evidence once, however many goals rest on it."""

    def __init__(
        self,
        plan: Plan,
        needs: Mapping[tuple[str, ...], Needs],
        studies: Studies,
        shelves: Shelves,
        progress: Callable[[int, int], None] | None,
    ) -> None:
        self._plan, self._needs, self._studies = plan, needs, studies
        self._shelves, self._progress = shelves, progress
        self._made: dict[Path | str, Evidence | InputError] = {}
        self._sizes = {order.folder: order.size for own in needs.values() for order in own.orders}

    @property
    def evidence(self) -> list[Evidence]:
        return [own for own in self._made.values() if isinstance(own, Evidence)]

    def results(self) -> tuple[GoalResult, ...]:
        goals = tuple(map(self._result, self._plan.goals))
        return (*goals, self._of_domain(goals)) if self._plan.domain.goals() else goals

    def _of_domain(self, others: Sequence[GoalResult]) -> GoalResult:
        tallies = (own.tally for own in self.evidence if own.method in TESTING and own.tally)
        items = added_up(item for own in tallies for item in own.domain)
        check = coverage(items, self._plan.min_domain_coverage)
        if not items:
            check = replace(check, finding="No goal has simulated tests that count failures.")
        elif check.status == "missed" and any(own.status == "undecided" for own in others):
            check = replace(check, status="undecided")
        title = "The operating domain is covered"
        return GoalResult("domain", title, "simulation", checks=(check,), items=tuple(items))

    def _result(self, goal: PlanGoal) -> GoalResult:
        head = GoalResult(goal.name, goal.title, weight=goal.weight)
        if goal.goals:
            return replace(head, goals=tuple(map(self._result, goal.goals)))
        needs = self._needs[goal.keys]
        head = replace(
            head, stage=goal.stage, notes=tuple(needs.notes), avoidable_only=goal.terms.avoidable_only
        )
        if needs.lacking:
            return replace(head, checks=(without_evidence("evidence", "It has evidence", needs.lacking),))
        with located(self._plan.file, goal):
            if needs.recorded:
                return self._of_files(goal, head, needs.recorded)
            return self._of_orders(goal, head, needs.orders)

    def _of_files(self, goal: PlanGoal, head: GoalResult, own: Recorded) -> GoalResult:
        key = repr((own, goal.domain.ranges.get("speed")))
        if not isinstance(evidence := self._made.get(key), Evidence):
            evidence = self._made[key] = evidence_from(own, self._plan.file, goal, self._shelves)
        if evidence.tally:
            return _with_tests(goal, head, [evidence], evidence.tally.summary.items)
        asked = (metrics.parse_metric(text, Location("metrics")) for text in goal.terms.metrics)
        found = [metrics.soundness(evidence.result)] if own.method == "stress" else []
        found += [metrics.checked(metric, evidence.result) for metric in asked]
        notes = (*head.notes, *evidence.result["notes"])
        return replace(head, checks=tuple(found), evidence=(evidence,), notes=notes)

    def _of_orders(self, goal: PlanGoal, head: GoalResult, orders: Sequence[Order]) -> GoalResult:
        made = list(map(self._evidence, orders))
        evidence = [own for own in made if isinstance(own, Evidence)]
        tallies = (own.tally for own in _tested(goal.terms, evidence) if own.tally)
        items = added_up(item for own in tallies for item in own.summary.items)
        items = within_domain(items, goal, [own.study for own in orders], self._studies)
        result = _with_tests(goal, head, evidence, items)
        return replace(result, checks=(*result.checks, *_checks_of_methods(goal.terms, made)))

    def _evidence(self, order: Order) -> Evidence | InputError:
        """A driver that cannot be proved is no bad input: the goal just has no evidence."""
        if order.folder not in self._made:
            done = sum(size for folder, size in self._sizes.items() if folder in self._made)
            whole, report = sum(self._sizes.values()), self._progress
            progress = report and (lambda own, of: report(done + order.size * own // max(of, 1), whole))
            try:
                self._made[order.folder] = simulated(order, self._plan.domain, progress)
            except InputError as error:
                if order.method != "proof" or not error.cause.startswith("this cannot be proved"):
                    raise
                self._made[order.folder] = error
        return self._made[order.folder]


def _tested(terms: Terms, evidence: Sequence[Evidence]) -> list[Evidence]:
    return [own for own in evidence if own.method in TESTING and terms.runs_tests]


def _with_tests(
    goal: PlanGoal, head: GoalResult, evidence: Sequence[Evidence], items: Sequence[Coverage]
) -> GoalResult:
    tested = _tested(goal.terms, evidence)
    return replace(
        head,
        checks=tuple(checks_of_tests(goal.terms, goal.domain, tested, items) if tested else ()),
        evidence=tuple(evidence),
        items=tuple(items),
        scenario=next((own.campaign.manifest.scenario for own in evidence if own.campaign), None),
        notes=(*head.notes, *dict.fromkeys(_notes_on(evidence, tested))),
    )


def _notes_on(evidence: Sequence[Evidence], tested: Sequence[Evidence]) -> Iterator[str]:
    for summary in (own.tally.summary for own in evidence if own.tally):
        yield from (f"It waives {name}." for name in summary.waived)
        yield from (f"It replaces {name}." for name in summary.replaced)
    yield from filter(None, (own.campaign.manifest.repetition.warning for own in tested if own.campaign))


def _checks_of_methods(terms: Terms, made: Sequence[Evidence | InputError]) -> Iterator[Check]:
    def by(method: Method) -> list[Evidence]:
        return [own for own in made if isinstance(own, Evidence) and own.method == method]

    if terms.max_flaky is not None:
        yield method_checks.flakiness(by("flaky"), terms.max_flaky, terms.max_not_reached)
    if refusal := next((own for own in made if isinstance(own, InputError)), None):
        yield without_evidence("proved", "A share is proved safe", str(refusal).replace("\n", ". "))
    elif terms.min_proved is not None:
        yield method_checks.proved_share(by("proof"), terms.min_proved)
    if terms.max_risk is not None:
        yield method_checks.risk(by("risk"), terms.max_risk)
