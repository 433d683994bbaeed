"""A goal's scenario on one road and in one weather."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, cast

from roadtest.api import options
from roadtest.api.assessing.terms import code_beside, in_the_plans_words, scenario_options, sources_of
from roadtest.api.options import Simulating
from roadtest.assessment.digests import digest_of
from roadtest.assessment.domain import ANY, QUANTITIES, Domain
from roadtest.assessment.plan import PlanFile, PlanGoal, Terms
from roadtest.assessment.shelf import Shelf, slug
from roadtest.campaign.manifest import Fingerprint
from roadtest.campaign.setup import Setup, Situation
from roadtest.core.errors import InputError
from roadtest.scenario.generation.pins import EGO_SPEED
from roadtest.simulation.drivers.loading import LoadedDriver


@dataclass(frozen=True)
class Study:
    sources: tuple[str, ...]
    given: Simulating
    """The options with which a command runs it."""
    setup: Setup
    weather: str
    driver: LoadedDriver
    shelf: Shelf
    apparatus: tuple[str | None, str | None]
    """The sensor and the simulator that the goal names."""

    @property
    def label(self) -> str:
        road = self.setup.road.file.name if self.setup.road.file else self.setup.road.name
        return road + f", {self.weather} weather" * (self.weather != ANY)

    @cached_property
    def fingerprint(self) -> Fingerprint:
        return self.setup.fingerprint(self.driver, 0, 0, "random")

    @property
    def situation(self) -> str:
        """A digest of what makes a row the same test. The vehicle and its own sensors are what is tested."""
        own, columns = self.fingerprint, [parameter.name for parameter in self.setup.scenario.parameters]
        scene = own.scenario, own.entry, own.ego, own.settings, own.map, columns
        return digest_of(scene, own.requirements, own.aftermath, self.apparatus)[:16]

    @cached_property
    def folder(self) -> Path:
        digest = digest_of(self.fingerprint, self._sensors_digest())
        return self.shelf.folder / f"{slug(self.setup.scenario.name)}-{slug(self.label)}-{digest[:12]}"

    def _sensors_digest(self) -> str | None:
        suite = self.setup.situation.sensors
        if not suite or not suite.runs_code or not (sensors := self.setup.own_rig(self.driver).sensors):
            return suite.text if suite else None
        # The same perceiver in another folder may read other files.
        return digest_of(sensors.digest(), suite.folder)


class Studies:
    """Goals that study the same share it."""

    def __init__(self, file: PlanFile, shared: Simulating, driver: LoadedDriver, shelf: Shelf) -> None:
        self._file, self._shared, self._driver, self._shelf = file, shared, driver, shelf
        self._made: dict[str, Study | InputError] = {}

    def of(self, goal: PlanGoal, weathers: list[str]) -> tuple[list[Study], list[str]]:
        """Those that have tests, and why each of the others has none. With none at all, that is raised."""
        own, found, unfit = self._situation(goal), list[Study](), dict[str, InputError]()
        for road in self._roads(goal, own):
            for weather in weathers:
                if isinstance(study := self._study(goal, own, road, weather), Study):
                    found.append(study)
                else:
                    unfit[Path(road or "its road").name + f" in {weather} weather" * (weather != ANY)] = study
        if not found:
            # The foul weather has the wider ranges, so its conflict is the one to resolve.
            raise [*unfit.values()][: len(weathers)][-1]
        return found, [
            f"It has no test on {where}: {in_the_plans_words(error.cause, goal)}"
            for where, error in unfit.items()
        ]

    def outside_the_domain(self, goal: PlanGoal, like: Study) -> Study | None:
        """On the same road, with nothing asked but what the goal asks."""
        road, free = like.given.get("map"), replace(goal, domain=Domain())
        study = self._study(free, self._situation(goal), None if road is None else str(road), ANY)
        return study if isinstance(study, Study) else None

    def _study(self, goal: PlanGoal, own: Situation, road: str | None, weather: str) -> Study | InputError:
        stated = options.assignments(own.settings, "set")
        if EGO_SPEED in stated and "speed" in goal.domain.ranges:
            raise InputError(
                f"{EGO_SPEED} is the domain's", None, 'Narrow it with domain.speed = ["…", "…"].'
            )
        settings = {
            name: value for name, value in goal.domain.settings(weather).items() if name not in stated
        }
        given: Simulating = {"set": goal.terms.set | settings, "map": None if own.map else road}
        sources, given = sources_of(self._file, goal.terms), self._options(goal.terms) | given
        overrides = bool(stated.keys() & goal.domain.settings(ANY).keys())
        if (
            key := repr((sources, given, goal.terms.sensor, goal.terms.simulator, goal.domain.ranges))
        ) not in self._made:
            self._made[key] = self._new_study(goal, sources, given, weather, overrides)
        return self._made[key]

    def _new_study(
        self, goal: PlanGoal, sources: tuple[str, ...], given: Simulating, weather: str, overrides: bool
    ) -> Study | InputError:
        """The error says why the scenario has no test there. A map that cannot be read is raised."""
        situation, terms = options.situation(sources, given), goal.terms
        try:
            setup = Setup(situation)
        except InputError as error:
            # Without a map, a setup looks for one on which there is a test.
            if situation.map is None:
                return error
            raise
        study = Study(
            sources, given, setup, weather, self._driver, self._shelf, (terms.sensor, terms.simulator)
        )
        try:
            # Evidence of it is there only if it has passed this before.
            if overrides or not study.folder.exists():
                _check_within(study, goal.domain)
        except InputError as error:
            return error
        return study

    def _roads(self, goal: PlanGoal, own: Situation) -> tuple[str | None, ...]:
        """A regression test names its own."""
        if own.map is None:
            return goal.domain.roads or (None,)
        if goal.domain.roads and str(own.map) not in goal.domain.roads:
            raise InputError(
                f"its file names the map {own.map}, which is not in the domain",
                None,
                "Add it to the domain's roads.",
            )
        return (str(own.map),)

    def _situation(self, goal: PlanGoal) -> Situation:
        return options.situation(sources_of(self._file, goal.terms), self._options(goal.terms))

    def _options(self, terms: Terms) -> Simulating:
        own: dict[str, Any] = {
            "mix": bool(terms.mix),
            "sensor": terms.sensor and self._file.file_or_name(terms.sensor),
            "simulator": terms.simulator and code_beside(self._file, terms.simulator),
            "simulator_param": terms.simulator_param,
        }
        given = dict(self._shared) | ({"simulator_param": None} if terms.simulator else {})
        given |= scenario_options(self._file, terms) | {name: value for name, value in own.items() if value}
        return cast(Simulating, given)


def _check_within(study: Study, domain: Domain) -> None:
    """Raises InputError if it has no test, or if its own settings reach outside the domain."""
    stated = study.setup.generator().stated
    for name, (low, high) in domain.ranges.items():
        own = stated.get(QUANTITIES[name].setting, (low, high))
        if own[0] < low - 1e-9 * abs(low) or own[1] > high + 1e-9 * abs(high):
            cause = f"it sets {name} to {QUANTITIES[name].text(own)}, and the domain has {domain.words[name]}"
            raise InputError(cause, None, "Narrow it, or widen the domain.")
