"""From a plan's goals to the evidence that they need. All that can be checked beforehand is checked here."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from roadtest.api.assessing.recorded import Recorded, recorded_for
from roadtest.api.assessing.simulated import Order
from roadtest.api.assessing.studies import Studies, Study
from roadtest.api.assessing.terms import located
from roadtest.assessment.domain import ANY
from roadtest.assessment.evidence import Method
from roadtest.assessment.hazards import HazardList, rows_to_retest
from roadtest.assessment.metrics import parse_metric
from roadtest.assessment.plan import Plan, PlanGoal
from roadtest.core.errors import InputError, Location
from roadtest.methods.kpi import parse_kpi

_TESTS = 1000
_SEEDS_APART = 1_000_003
"""With one seed, the tests on two roads would have the same parameters, and not be independent."""


@dataclass
class Needs:
    """Of one goal with none below it."""

    orders: list[Order] = field(default_factory=list)
    recorded: Recorded | None = None
    lacking: str = ""
    """Why it can have no evidence."""
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True, slots=True)
class Planner:
    plan: Plan
    studies: Studies
    seed: int
    allow_external: bool

    def needs(self, earlier: HazardList, out: Path) -> dict[tuple[str, ...], Needs]:
        """By the keys of each goal."""
        needs = {}
        for goal in self.plan.leaves():
            with located(self.plan.file, goal):
                needs[goal.keys] = self._needs_of(goal)
        _add_retests(needs.values(), earlier, out)
        return needs

    def _needs_of(self, goal: PlanGoal) -> Needs:
        terms = goal.terms
        for text in terms.metrics:
            parse_metric(text, Location("metrics"))
        if terms.source is None:
            return Needs(lacking="The plan names no scenario, logs, output or sequence for it.")
        notes = [f"It sets {name} to {_spoken(value)}." for name, value in terms.set.items()]
        if terms.source in ("scenario", "logs"):
            notes += [
                f"It narrows the domain's {name.replace('_', ' ')} to {words}."
                for name, words in goal.domain.words.items()
                if words != self.plan.domain.words.get(name) and (not terms.logs or name == "speed")
            ]
        if terms.source != "scenario":
            own = recorded_for(self.plan.file, goal, self.allow_external)
            absent = ", ".join(f"'{path}'" for path in own.missing)
            return Needs(recorded=own, lacking=f"No file is at {absent}." * bool(absent), notes=notes)
        studies, unfit = self.studies.of(goal, goal.domain.weathers())
        if studies[0].setup.situation.sensors and not studies[0].driver.target:
            return Needs(lacking="The scripted ego has no driver to give sensors to.", notes=notes)
        orders = list(self._orders(goal, studies))
        if terms.kpis or not all(own.folder.exists() for own in studies):
            _check_kpis(terms.kpis, studies[0])
            _check_exposures(orders)
        return Needs(orders, notes=notes + unfit)

    def _orders(self, goal: PlanGoal, studies: list[Study]) -> Iterator[Order]:
        terms = goal.terms

        def split(
            method: Method, among: Sequence[Study], budget: str, whole: float, **same: Any
        ) -> Iterator[Order]:
            for index, study in enumerate(among):
                part = whole / len(among) if budget == "seconds" else max((whole + index) // len(among), 1)
                seed = (self.seed + _SEEDS_APART * index) % 2**63
                arguments = {budget: part, **same, "seed": seed, "max_not_reached": terms.max_not_reached}
                yield Order(study, method, arguments)

        # One for each road, in the foul weather, whose ranges reach to the fair.
        hardest = list({own.setup.situation.map: own for own in studies}.values())
        if terms.runs_tests:
            if terms.tests != 0:
                yield from split("random", studies, "tests", terms.tests or _TESTS)
            if terms.closure:
                yield from split("closure", studies, "tests", terms.closure, close_coverage=True)
            if terms.search:
                yield from split("search", hardest, "budget", terms.search)
        if terms.max_flaky is not None:
            yield from split("flaky", hardest, "tests", terms.flaky_tests, repeats=terms.repeats)
        if terms.min_proved is not None:
            whole, _ = self.studies.of(goal, [ANY])
            yield from split("proof", whole, "seconds", terms.proof_seconds, sensor_error=terms.sensor_error)
        if terms.max_risk is not None:
            whole, _ = self.studies.of(goal, [ANY])
            exposure = str(self.plan.file.beside(terms.exposure or ""))
            yield from split(
                "risk", whole, "budget", terms.risk_budget, exposure=exposure, limit=terms.max_risk
            )


def _spoken(value: object) -> str:
    return f"[{'..'.join(map(str, value))}]" if isinstance(value, list) else str(value)


def _check_kpis(kpis: Sequence[str], study: Study) -> None:
    setup = study.setup
    manifest, _ = setup.describe(setup.generator(), setup.rig(study.driver), 1, 0, "random")
    for text in kpis:
        if parse_kpi(text, manifest).operator is None:
            raise InputError(
                f"'{text}' has no threshold", Location("kpis"), f"Write one, as in '{text} >= 1'."
            )


def _check_exposures(orders: Iterable[Order]) -> None:
    for order in (own for own in orders if own.method == "risk"):
        from roadtest.methods.risk.exposure import read_exposure

        read_exposure(Path(order.arguments["exposure"]), order.study.setup.generator())


def _add_retests(all_needs: Iterable[Needs], earlier: HazardList, out: Path) -> None:
    """Another seed must not hide a known failure, so a retest counts for each goal with that study."""
    all_needs = list(all_needs)
    present = [order.folder.relative_to(out).as_posix() for own in all_needs for order in own.orders]
    for needs in all_needs:
        for study in {order.study.folder: order.study for order in needs.orders}.values():
            if rows := rows_to_retest(earlier, study.situation, present):
                needs.orders.append(Order(study, "retest", {"seed": 0, "max_not_reached": 1.0}, rows))
