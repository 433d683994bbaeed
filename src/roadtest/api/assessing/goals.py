"""From a plan's goals to the evidence that they need, and from that to their results."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from roadtest.api.assessing.recorded import Recorded, evidence_from, recorded_for
from roadtest.api.assessing.simulated import Order, simulated
from roadtest.api.assessing.studies import Studies, Study, located
from roadtest.assessment import checks, metrics
from roadtest.assessment.checks import Check, without_evidence
from roadtest.assessment.domain import ANY
from roadtest.assessment.evidence import TESTING, Evidence, Method, added_up
from roadtest.assessment.hazards import HazardList, rows_to_retest
from roadtest.assessment.outcome import GoalResult
from roadtest.assessment.plan import Plan, PlanGoal
from roadtest.assessment.verdict_checks import checks_of_tests, coverage
from roadtest.core.errors import InputError, Location
from roadtest.methods.kpi import parse_kpi
from roadtest.scenario.coverage import Coverage

DOMAIN_GOAL = "domain"
_TESTS = 1000
_SEEDS_APART = 1_000_003
"""With one seed, the tests on two roads would have the same parameters, and not be independent."""


@dataclass
class _Needs:
    """Of one goal with none below it."""

    orders: list[Order] = field(default_factory=list)
    recorded: Recorded | None = None
    lacking: str = ""
    """Why it can have no evidence."""
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True, slots=True)
class Conduct:
    """What the caller has chosen, beside the driver."""

    out: Path
    seed: int
    versions: str
    fresh: bool
    allow_external: bool
    progress: Callable[[int, int], None] | None


class Examination:
    """Making one checks all of the plan that can be checked before anything is simulated."""

    def __init__(self, plan: Plan, studies: Studies, earlier: HazardList, conduct: Conduct) -> None:
        self._plan, self._studies, self._conduct = plan, studies, conduct
        self._needs: dict[tuple[str, ...], _Needs] = {}
        for goal in plan.leaves():
            with located(plan.file, goal):
                self._needs[goal.keys] = self._needs_of(goal)
        self._add_retests(earlier)
        self._made: dict[Path | str, Evidence | InputError] = {}
        self._sizes = {order.folder: order.size for own in self._needs.values() for order in own.orders}

    @property
    def evidence(self) -> list[Evidence]:
        """Each piece once, however many goals rest on it."""
        return [own for own in self._made.values() if isinstance(own, Evidence)]

    def results(self) -> tuple[GoalResult, ...]:
        goals = tuple(map(self._result, self._plan.goals))
        items = added_up(
            item for own in self.evidence if own.method in TESTING and own.tally for item in own.tally.domain
        )
        if not self._plan.domain.goals():
            return goals
        own = coverage(items, self._plan.min_domain_coverage)
        if not items:
            own = replace(own, finding="No goal has simulated tests.")
        elif own.status == "missed" and any(goal.status == "undecided" for goal in goals):
            own = replace(own, status="undecided")
        return (
            *goals,
            GoalResult(
                DOMAIN_GOAL,
                "The operating domain is covered",
                "simulation",
                checks=(own,),
                items=tuple(items),
            ),
        )

    def _needs_of(self, goal: PlanGoal) -> _Needs:
        terms, file = goal.terms, self._plan.file
        for text in terms.metrics:
            metrics.parse_metric(text, Location("metrics"))
        if terms.source is None:
            return _Needs(lacking="The plan names no scenario, logs, output or sequence for it.")
        notes = [f"It sets {name} to {value}." for name, value in terms.set.items()]
        if terms.source != "scenario":
            own = recorded_for(file, goal, self._conduct.allow_external)
            absent = ", ".join(map(str, own.missing))
            return _Needs(recorded=own, lacking=f"There is nothing at {absent}." * bool(absent), notes=notes)
        notes += [
            f"It narrows the domain's {name.replace('_', ' ')} to {words}."
            for name, words in goal.domain.words.items()
            if words != self._plan.domain.words.get(name)
        ]
        studies, unfit = self._studies.of(goal, goal.domain.weathers())
        first = studies[0]
        if first.setup.situation.sensors and not first.driver.target:
            return _Needs(lacking="The scripted ego has no driver to give sensors to.", notes=notes)
        orders = list(self._orders(goal, studies))
        if terms.kpis or not all(own.folder.exists() for own in studies):
            self._check_before(goal, studies, orders)
        return _Needs(orders, notes=notes + unfit)

    def _check_before(self, goal: PlanGoal, studies: Sequence[Study], orders: Sequence[Order]) -> None:
        for study in studies[:1]:
            setup = study.setup
            manifest, _ = setup.describe(setup.generator(), setup.rig(study.driver), 1, 0, "random")
            for text in goal.terms.kpis:
                if parse_kpi(text, manifest).operator is None:
                    raise InputError(
                        f"'{text}' has no threshold", Location("kpis"), f"Write one, as in '{text} >= 1'."
                    )
        for order in (own for own in orders if own.method == "risk"):
            from roadtest.methods.risk.exposure import read_exposure

            read_exposure(Path(order.arguments["exposure"]), order.study.setup.generator())

    def _orders(self, goal: PlanGoal, studies: list[Study]) -> Iterator[Order]:
        terms = goal.terms

        def shared(
            method: Method, among: Sequence[Study], budget: dict[str, float], **same: Any
        ) -> Iterator[Order]:
            """The budget is the goal's, and is split evenly."""
            ((name, whole),) = budget.items()
            for index, study in enumerate(among):
                part = (
                    whole / len(among) if isinstance(whole, float) else max((whole + index) // len(among), 1)
                )
                seed = (self._conduct.seed + _SEEDS_APART * index) % 2**63
                yield Order(
                    study,
                    method,
                    {name: part, **same, "seed": seed, "max_not_reached": terms.max_not_reached},
                )

        # The foul weather's ranges reach to the fair.
        hardest = list({own.setup.situation.map: own for own in studies}.values())
        if terms.runs_tests:
            steered = terms.closure or terms.search
            if tests := _TESTS if terms.tests is None else terms.tests or _TESTS * (not steered):
                yield from shared("random", studies, {"tests": tests})
            if terms.closure:
                yield from shared("closure", studies, {"tests": terms.closure}, close_coverage=True)
            if terms.search:
                yield from shared("search", hardest, {"budget": terms.search})
        if terms.max_flaky is not None:
            yield from shared("flaky", hardest, {"tests": terms.flaky_tests}, repeats=terms.repeats)
        if terms.min_proved is not None:
            whole, seconds = self._studies.of(goal, [ANY])[0], {"seconds": terms.proof_seconds}
            yield from shared("proof", whole, seconds, sensor_error=terms.sensor_error)
        if terms.max_risk is not None:
            whole, exposure = (
                self._studies.of(goal, [ANY])[0],
                str(self._plan.file.beside(terms.exposure or "")),
            )
            yield from shared(
                "risk", whole, {"budget": terms.risk_budget}, exposure=exposure, limit=terms.max_risk
            )

    def _add_retests(self, earlier: HazardList) -> None:
        """Another seed must not hide a known failure, so a retest counts for each goal with that study."""
        orders = [order for own in self._needs.values() for order in own.orders]
        present = [order.folder.relative_to(self._conduct.out).as_posix() for order in orders]
        for needs in self._needs.values():
            for study in {order.study.folder: order.study for order in needs.orders}.values():
                if rows := rows_to_retest(earlier, study.situation, present):
                    needs.orders.append(Order(study, "retest", {"seed": 0, "max_not_reached": 1.0}, rows))

    def _result(self, goal: PlanGoal) -> GoalResult:
        head = GoalResult(goal.name, goal.title, weight=goal.weight)
        if goal.goals:
            return replace(head, goals=tuple(map(self._result, goal.goals)))
        needs = self._needs[goal.keys]
        head = replace(head, stage=goal.stage, notes=tuple(needs.notes))
        if needs.lacking:
            return replace(head, checks=(without_evidence("evidence", "There is evidence", needs.lacking),))
        with located(self._plan.file, goal):
            return (
                self._of_files(goal, head, needs.recorded)
                if needs.recorded
                else self._of_orders(goal, head, needs.orders)
            )

    def _of_files(self, goal: PlanGoal, head: GoalResult, own: Recorded) -> GoalResult:
        conduct = self._conduct
        key = repr((own, goal.domain.ranges.get("speed")))
        if not isinstance(evidence := self._made.get(key), Evidence):
            evidence = self._made[key] = evidence_from(
                own, goal, conduct.out, conduct.versions, conduct.fresh
            )
        if evidence.tally:
            return self._with_tests(goal, head, [evidence], evidence.tally.summary.items, [])
        found = [metrics.soundness(evidence.result)] if own.method == "stress" else []
        found += [
            metrics.checked(metrics.parse_metric(text, Location("metrics")), evidence.result)
            for text in goal.terms.metrics
        ]
        return replace(
            head, checks=tuple(found), evidence=(evidence,), notes=(*head.notes, *evidence.result["notes"])
        )

    def _of_orders(self, goal: PlanGoal, head: GoalResult, orders: Sequence[Order]) -> GoalResult:
        made, terms = list(map(self._evidence, orders)), goal.terms
        evidence, others = [own for own in made if isinstance(own, Evidence)], list[Check]()

        def by(method: Method) -> list[Evidence]:
            return [own for own in evidence if own.method == method]

        if terms.max_flaky is not None:
            others.append(checks.flakiness(by("flaky"), terms.max_flaky))
        if refusals := [str(own).replace("\n", ". ") for own in made if isinstance(own, InputError)]:
            others.append(without_evidence("proved", "A share is proved safe", refusals[0]))
        elif terms.min_proved is not None:
            others.append(checks.proved_share(by("proof"), terms.min_proved))
        if terms.max_risk is not None:
            others.append(checks.risk(by("risk"), terms.max_risk))
        tested = [own for own in evidence if own.method in TESTING and terms.runs_tests]
        items = added_up(item for own in tested if own.tally for item in own.tally.summary.items)
        items = self._within_domain(goal, [own.study for own in orders], items)
        return self._with_tests(goal, head, evidence, items, others)

    def _with_tests(
        self,
        goal: PlanGoal,
        head: GoalResult,
        evidence: list[Evidence],
        items: Sequence[Coverage],
        others: list[Check],
    ) -> GoalResult:
        tested = [own for own in evidence if own.method in TESTING and goal.terms.runs_tests]
        found = checks_of_tests(goal.terms, goal.domain, tested, items) if tested else []
        summary = next((own.tally.summary for own in evidence if own.tally), None)
        notes = (
            [f"It waives {name}." for name in summary.waived]
            + [f"It replaces {name}." for name in summary.replaced]
            if summary
            else []
        )
        notes += dict.fromkeys(
            own.campaign.manifest.repetition.warning
            for own in tested
            if own.campaign and own.campaign.manifest.repetition.warning
        )
        scenario = next((own.campaign.manifest.scenario for own in evidence if own.campaign), None)
        return replace(
            head,
            checks=(*found, *others),
            evidence=tuple(evidence),
            items=tuple(items),
            scenario=scenario,
            notes=(*head.notes, *notes),
        )

    def _within_domain(
        self, goal: PlanGoal, studies: Sequence[Study], items: list[Coverage]
    ) -> list[Coverage]:
        """Marks the buckets that the domain rules out.

        Those that the scenario itself rules out stay holes.
        """
        items = [replace(own, goal=replace(own.goal, unreachable=())) for own in items]
        if not goal.domain.ranges or all(own.grade == 1 for own in items if own.goal.kind == "cover"):
            return items
        beyond = {own.goal.name: {int(at) for at in (own.hits.ravel() == 0).nonzero()[0]} for own in items}
        for study in studies:
            if any(beyond.values()):
                beyond = {name: own & study.ruled_out().get(name, set()) for name, own in beyond.items()}
        if not any(beyond.values()) or not (free := self._studies.outside_the_domain(goal, studies[0])):
            return items
        anyway = free.ruled_out()
        return [
            replace(
                own,
                goal=replace(
                    own.goal,
                    unreachable=tuple(sorted(beyond[own.goal.name] - anyway.get(own.goal.name, set()))),
                ),
            )
            for own in items
        ]

    def _evidence(self, order: Order) -> Evidence | InputError:
        """A driver that cannot be proved is no bad input: the goal just has no evidence."""
        if order.folder not in self._made:
            done, whole = (
                sum(size for folder, size in self._sizes.items() if folder in self._made),
                sum(self._sizes.values()),
            )
            report = self._conduct.progress
            progress = report and (lambda own, of: report(done + order.size * own // max(of, 1), whole))
            try:
                self._made[order.folder] = simulated(order, self._plan.domain, progress)
            except InputError as error:
                if order.method != "proof" or not error.cause.startswith("this cannot be proved"):
                    raise
                self._made[order.folder] = error
        return self._made[order.folder]
