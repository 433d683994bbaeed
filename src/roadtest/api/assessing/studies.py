"""A goal's scenario on one road and in one weather."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, cast

from roadtest.api import options
from roadtest.api.options import Simulating
from roadtest.assessment.domain import ANY, QUANTITIES, Domain
from roadtest.assessment.inputs import digest_of
from roadtest.assessment.plan import PlanFile, PlanGoal, Terms
from roadtest.assessment.shelf import Shelf, slug
from roadtest.campaign.manifest import Fingerprint
from roadtest.campaign.setup import Setup, Situation
from roadtest.core.errors import InputError
from roadtest.core.files import write_whole
from roadtest.language.requirements import is_file
from roadtest.methods.closure.reachability import with_unreachable
from roadtest.scenario.coverage import Goal, goals_of
from roadtest.scenario.generation.pins import EGO_SPEED
from roadtest.simulation.drivers.loading import LoadedDriver

_RULED_OUT = "unreachable.json"


@dataclass(frozen=True)
class Study:
    sources: tuple[str, ...]
    given: Simulating
    """The options with which a command runs it."""
    setup: Setup
    weather: str
    driver: LoadedDriver
    shelf: Shelf

    @property
    def label(self) -> str:
        road = self.setup.road.file.name if self.setup.road.file else self.setup.road.name
        return road + f", {self.weather} weather" * (self.weather != ANY)

    @cached_property
    def fingerprint(self) -> Fingerprint:
        return self.setup.fingerprint(self.driver, 0, 0, "random")

    @property
    def situation(self) -> str:
        """A digest of what gives a row its meaning.

        The vehicle and its sensors are under test, and may change.
        """
        own, columns = self.fingerprint, [parameter.name for parameter in self.setup.scenario.parameters]
        return digest_of(own.scenario, own.entry, own.ego, own.settings, own.map, own.requirements, columns)[
            :16
        ]

    @cached_property
    def folder(self) -> Path:
        sensors = self.setup.situation.sensors
        digest = digest_of(
            self.fingerprint, sensors and (sensors.text, sensors.runs_code and str(sensors.folder))
        )
        return self.shelf.folder / f"{slug(self.setup.scenario.name)}-{slug(self.label)}-{digest[:12]}"

    def ruled_out(self) -> dict[str, set[int]]:
        """For each coverage item, the buckets that the constraints allow no test in."""
        with suppress(OSError, ValueError, AttributeError, TypeError):
            return {
                name: set(own) for name, own in json.loads((self.folder / _RULED_OUT).read_bytes()).items()
            }
        generator = self.setup.generator()
        goals = goals_of(generator.scenario, generator.stated)
        found: dict[str, set[int]] = {own.name: set() for own in goals}
        for own in with_unreachable(generator, [*goals, *map(_without_lower_edges, goals)]):
            found[own.name] |= set(own.unreachable)
        write_whole(self.folder / _RULED_OUT, json.dumps(found, default=sorted).encode())
        return found


def _without_lower_edges(goal: Goal) -> Goal:
    """A domain that ends at 80 km/h touches the bucket from 80 km/h on, and no random test hits that."""
    axes = [
        replace(axis, edges=tuple(edge + 1e-4 * (axis.edges[1] - axis.edges[0]) for edge in axis.edges))
        if axis.unit
        else axis
        for axis in goal.axes
    ]
    return replace(goal, axes=tuple(axes))


class Studies:
    """Goals that study the same share it."""

    def __init__(self, file: PlanFile, shared: Simulating, driver: LoadedDriver, shelf: Shelf) -> None:
        self._file, self._shared, self._driver, self._shelf = file, shared, driver, shelf
        self._made: dict[str, Study | InputError] = {}

    def of(self, goal: PlanGoal, weathers: list[str]) -> tuple[list[Study], list[str]]:
        """Those that have tests, and why each of the others has none. With none at all, that is raised."""
        own, found, unfit = self._situation(goal), list[Study](), dict[str, InputError]()
        roads = self._roads(goal, own)
        for road in roads:
            for weather in weathers:
                if isinstance(study := self._study(goal, own, road, weather), Study):
                    found.append(study)
                else:
                    unfit[Path(road or "its road").name + f" in {weather} weather" * (weather != ANY)] = study
        if not found:
            raise next(iter(unfit.values()))
        return found, [f"It has no test on {where}: {error.cause}" for where, error in unfit.items()]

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
        if (key := repr((sources, given))) not in self._made:
            setup = Setup(options.situation(sources, given))
            study = Study(sources, given, setup, weather, self._driver, self._shelf)
            try:
                # Evidence of it is there only if it has passed this before.
                if not study.folder.exists() or stated.keys() & goal.domain.settings(ANY).keys():
                    _check_within(study, goal.domain)
                self._made[key] = study
            except InputError as error:
                self._made[key] = error
        return self._made[key]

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


def sources_of(file: PlanFile, terms: Terms) -> tuple[str, ...]:
    return tuple(file.file_or_name(name) for name in (terms.scenario or "", *terms.mix))


def scenario_options(file: PlanFile, terms: Terms) -> dict[str, Any]:
    """Those that `mine` takes too."""
    require = [str(file.beside(own)) if is_file(own) else own for own in terms.require]
    own = {"scenario": terms.entry, "ego": terms.ego, "set": terms.set, "require": require}
    times = {name: value for name in ("dt", "aftermath") if (value := getattr(terms, name)) is not None}
    return {name: value for name, value in own.items() if value} | times


def code_beside(file: PlanFile, reference: str) -> str:
    """`file.py:name` starts at the plan; `package.module:name` stays."""
    return str(file.beside(reference)) if reference.rpartition(":")[0].endswith(".py") else reference


def _check_within(study: Study, domain: Domain) -> None:
    """Raises InputError if it has no test, or if its own settings reach outside the domain."""
    stated = study.setup.generator().stated
    for name, (low, high) in domain.ranges.items():
        own = stated.get(QUANTITIES[name].setting, (low, high))
        if own[0] < low - 1e-9 * abs(low) or own[1] > high + 1e-9 * abs(high):
            cause = f"it sets {name} to {QUANTITIES[name].text(own)}, and the domain has {domain.words[name]}"
            raise InputError(cause, None, "Narrow it, or widen the domain.")


@contextmanager
def located(file: PlanFile, goal: PlanGoal) -> Iterator[None]:
    """What would be blamed on an option is blamed on the goal's table."""
    try:
        yield
    except InputError as error:
        if error.location and Path(error.location.file).is_file():
            error.add_note(f"This came up for the goal '{goal.name}' at {file.at(*goal.keys)}.")
            raise
        key = error.location.file.removeprefix("--").replace("-", "_").lower() if error.location else ""
        key = {"formula": "require", "map": "roads"}.get(key, "kpis" if key.startswith("kpi") else key)
        named = f"{error.location.file}: " if error.location and "/" in error.location.file else ""
        raise InputError(
            f"the goal '{goal.name}': {named}{error.cause}",
            file.at(*goal.keys, key or "scenario"),
            error.remedy,
        ) from error


def words_of(name: str, sources: tuple[object, ...], given: Mapping[str, Any]) -> tuple[str, ...]:
    """The command that a function call stands for, after `roadtest`."""
    words = [*name.split(), *map(str, sources)]
    for key, value in given.items():
        option = f"--{key.replace('_', '-')}"
        if isinstance(value, Mapping):
            value = [f"{own}={options.literal(each)}" for own, each in value.items()]
        if value is True:
            words.append(option)
        elif value is not None and value is not False:
            words += [
                word
                for own in (value if isinstance(value, list | tuple) else [value])
                for word in (option, str(own))
            ]
    return tuple(words)
