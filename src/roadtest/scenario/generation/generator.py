"""The generator: concrete tests, as rows, that satisfy a scenario and physics."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import groupby
from typing import TypeAlias

import numpy as np

from roadtest.core.arrays import Columns, Floats, Integers
from roadtest.core.errors import InputError, Location, suggest
from roadtest.core.randomness import random_bits
from roadtest.logic.evaluation import Interval, Recipe
from roadtest.logic.expression import Operation, Variable, all_of, between
from roadtest.road.network import RoadMap
from roadtest.scenario.fleet import Fleet
from roadtest.scenario.generation.algebra import Algebra, Infeasible, names_in
from roadtest.scenario.generation.conflicts import conflict_error, find_conflict
from roadtest.scenario.generation.encounters import Encounters, Planning
from roadtest.scenario.generation.formulation import FIRST_ACTOR_STAGE, formulate, placing_order
from roadtest.scenario.generation.pins import EGO_SPEED, SCHEDULE, SEED, STYLE, pins_in
from roadtest.scenario.generation.sources import Case, Source
from roadtest.scenario.generation.steps import Step
from roadtest.scenario.generation.styles import STYLES
from roadtest.scenario.generation.system import (
    Condition,
    System,
    Unknown,
    Why,
    alternatives,
    default_range,
    negate,
)
from roadtest.scenario.generation.terrain import Terrain
from roadtest.scenario.model import Origin, Scenario, ValueType
from roadtest.scenario.schedule import Schedule, schedules
from roadtest.scenario.timeline import Timeline

BLOCK = 8192
_EARLY_EDGES = (0, 512, 2048, BLOCK, BLOCK + 2048, 2 * BLOCK)
"""Tests are drawn in blocks, each from its own stream.

The first are short, so that a small run draws few to spare.
"""
_PROBE = 2048
_LARGEST = 9e15
_POOR_YIELD = 0.1
MAX_CASES = 64
ENOUGH_ORDERS = 6
"""Of the orders in which floating phases can come, this many feasible ones are used."""
_MOST_SEARCHES, _MOST_NAMED = 3, 12


_Failure: TypeAlias = tuple[list[System], list[Why]]
"""The systems of a variant that has no test, and what the best rows of a search still broke."""


@dataclass(frozen=True, slots=True)
class Option:
    """One way in which the scenario can go, in each style that suits it."""

    schedule: int
    sources: list[Source]

    def shares(self) -> Floats:
        """Equal, except that a style which barely suits the scenario, and is slow to draw, gets less."""
        kept = np.array([source.share_kept or np.inf for source in self.sources])
        best = max(source.share_kept for source in self.sources) or 1.0
        weights = np.minimum(kept / (_POOR_YIELD * best), 1.0)
        return np.asarray(weights / weights.sum())


class Generator:
    """Raises InputError, naming the lines that conflict, if the scenario has no test."""

    def __init__(self, scenario: Scenario, road: RoadMap, fleet: Fleet, dt: float, aftermath: float) -> None:
        self.scenario, self.schedules = scenario, schedules(scenario)
        self.unknowns: dict[str, Unknown] = {}
        self.stated: dict[str, Interval] = {}
        """The range that the scenario gives each of its values, before physics has its say."""
        self.options: list[Option] = []
        self._pins = pins_in(scenario.settings)
        self.terrain, self._dt, self._aftermath = Terrain(scenario, road, self._pins), dt, aftermath
        self._fleet, self._grip = fleet, Recipe(fleet.grip)
        refusals = []
        wanted = [index for index in range(len(self.schedules)) if self._pins.get(SCHEDULE, index) == index]
        if not wanted:
            remedy = f"Give a number from 0 to {len(self.schedules) - 1}."
            raise InputError(f"there is no such {SCHEDULE}", Location("--set"), remedy)
        for _, own in groupby(wanted, key=lambda index: self.schedules[index].variant_index):
            indices = list(own)
            manners = _manners(self.schedules[indices[0]].timeline)
            for loosely in manners:
                refusal = self._add_options(indices, fleet, loosely, search=loosely == manners[-1])
                if refusal is None:
                    break
            else:
                refusals.append(refusal)
        self._check_settings()
        self._check_magnitudes()
        if not self.options:
            raise _refusal([refusal for refusal in refusals if refusal], scenario.origin)
        self.columns = self._columns()
        self.sources = [(option, source) for option in self.options for source in option.sources]
        self.shares = self._shares()
        """Of the tests that come from each source."""
        self._block = lru_cache(maxsize=1)(self._draw_block)

    def rows(self, seed: int, start: int, stop: int) -> Columns:
        """The rows of the tests from `start` up to `stop`.

        A test's row depends on nothing but its number and the seed.
        """
        parts = []
        while start < stop:
            edges = (*_EARLY_EDGES, start - start % BLOCK, start - start % BLOCK + BLOCK)
            first, last = (
                max(edge for edge in edges if edge <= start),
                min(edge for edge in edges if edge > start),
            )
            block = self._block(seed, first, last)
            parts.append({name: column[start - first : stop - first] for name, column in block.items()})
            start = last
        return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}

    def probe(self) -> Columns:
        """Rows that are the same for every seed, to see where the scenario fits."""
        return self._draw_block(2**63, 0, _PROBE)

    def systems(self) -> list[System]:
        """Every test meets the conditions of one of these."""
        return [
            formulate(self.scenario, schedule, self._fleet, self.terrain, self._dt, loosely)
            for schedule in self.schedules
            for loosely in _manners(schedule.timeline)
        ]

    def seeds(self, seed: int, tests: Integers) -> Floats:
        return np.full(len(tests), self._pins[SEED]) if SEED in self._pins else seeds_of(seed, tests)

    def labels(self, option: Option, source: Source) -> dict[str, float]:
        """The columns that are the same for all of a source's rows."""
        return {STYLE: STYLES.index(source.cube.style), SCHEDULE: option.schedule}

    def _shares(self) -> Floats:
        variants = [self.schedules[option.schedule].variant_index for option, _ in self.sources]
        ways = Counter(self.schedules[option.schedule].variant_index for option in self.options)
        shares = np.concatenate([option.shares() for option in self.options]) / [
            ways[own] for own in variants
        ]
        return np.asarray(shares / shares.sum())

    def _draw_block(self, seed: int, first: int, last: int) -> Columns:
        rng = np.random.Generator(np.random.Philox(key=[seed, first]))
        chosen = rng.choice(len(self.sources), last - first, p=self.shares)
        block: Columns = {name: np.full(last - first, np.nan) for name in self.columns}
        for index, (option, source) in enumerate(self.sources):
            if len(tests := np.flatnonzero(chosen == index)):
                values = source.rows(self.columns, len(tests), rng) | self.labels(option, source)
                for name in values.keys() & block.keys():
                    block[name][tests] = values[name] + 0.0
        return block | {SEED: self.seeds(seed, np.arange(first, last))}

    def _add_options(self, indices: list[int], fleet: Fleet, loosely: bool, search: bool) -> _Failure | None:
        """For the schedules of one variant."""
        systems, stubborn, before = [], [], len(self.options)
        floats = self.schedules[indices[0]].timeline.loose
        for index in indices:
            schedule = self.schedules[index]
            systems.append(self._system(schedule, fleet, loosely))
            for algebra in _cases(systems[-1], self.scenario):
                case = Case(
                    algebra,
                    self._closing(schedule, floats and not loosely),
                    self._dt,
                    len(self.scenario.actors) - 1,
                    STYLES[int(self._pins[STYLE]) :][:1] if STYLE in self._pins else STYLES,
                )
                if sources := case.by_rejection(quickly=floats and not loosely):
                    self.options.append(Option(index, sources))
                else:
                    stubborn.append((index, case))
            if floats and len(self.options) - before >= ENOUGH_ORDERS:
                break
        # A choice that no statement asks for is a sign, and the wrong sign is not worth a search.
        if floats or not search or any(not choice.why for choice in systems[0].choices):
            stubborn = stubborn[: _MOST_SEARCHES * (len(self.options) == before and (search or not floats))]
        broken: list[Why] = []
        for index, case in stubborn:
            sources, reasons = case.by_search()
            broken = broken or reasons
            self.options += [Option(index, sources)] if sources else []
        return None if len(self.options) > before else (systems, broken)

    def _check_settings(self) -> None:
        columns = [name for name, unknown in self.unknowns.items() if unknown.column]
        known = (*columns, *self.terrain.place_draws.values(), SEED, STYLE, SCHEDULE, EGO_SPEED)
        for setting in self.scenario.settings:
            if setting.name not in known:
                cause = f"the scenario has no parameter '{setting.name}'"
                raise InputError(cause, setting.origin.location, suggest(setting.name, columns))

    def _check_magnitudes(self) -> None:
        for name, bounds in self.stated.items():
            if any(_LARGEST <= abs(bound) < np.inf for bound in bounds):
                origin = self.unknowns[name].origin or self.scenario.origin
                cause = f"'{name}' reaches beyond ±{_LARGEST:.0e}, where numbers are no longer exact"
                raise InputError(cause, origin.location, "Give it a smaller range.")

    def _system(self, schedule: Schedule, fleet: Fleet, loosely: bool) -> System:
        system = formulate(self.scenario, schedule, fleet, self.terrain, self._dt, loosely)
        self.unknowns |= system.unknowns
        given = {name for name, unknown in system.unknowns.items() if unknown.origin}
        statements = [
            condition
            for condition in system.conditions
            if (isinstance(condition.why, Origin) or not condition.why)
            and given.issuperset(names_in(condition.expression))
        ]
        try:
            bounds = Algebra(replace(system, definitions={}), statements).bounds
        except Infeasible:
            return system
        for name in (name for name in system.unknowns if name in given):
            low, high = self.stated.get(name, bounds[name])
            self.stated[name] = min(low, bounds[name][0]), max(high, bounds[name][1])
            if Variable(name) in schedule.variant.branches:
                self.stated[name] = 0.0, len(system.unknowns[name].type.members) - 1.0
        return system

    def _closing(self, schedule: Schedule, considerate: bool) -> dict[int, Sequence[Step]]:
        actors = [actor.name for actor in placing_order(self.scenario)]
        closing: dict[int, Sequence[Step]] = {
            FIRST_ACTOR_STAGE + len(actors): self.terrain.steps(actors, self._aftermath, self._grip)
        }
        for index, actor in enumerate(actors):
            encounters = Encounters(
                self.scenario,
                schedule,
                actors[: index + 1],
                self.terrain.lane_width,
                self._aftermath,
                considerate,
            )
            closing[FIRST_ACTOR_STAGE + index] = [Planning(schedule, actor), encounters]
        return closing

    def _columns(self) -> dict[str, ValueType]:
        """What a plan may do unasked gets a column only if some test does it."""
        algebras = [option.sources[0].cube.program.algebra for option in self.options]
        idle = (".jerk", ".lane_change", ".lane_change_delay", ".lane_change_time", ".offset_change")
        columns = {
            name: unknown.type
            for name, unknown in sorted(self.unknowns.items(), key=lambda item: item[1].stage)
            if unknown.column
            and (unknown.stage == (0, 0) or any(name in each.system.unknowns for each in algebras))
            and not (
                name.endswith(idle)
                and not unknown.origin
                and all(each.fixed.get(name) == 0 for each in algebras if name in each.system.unknowns)
            )
        }
        columns |= self.terrain.columns
        columns |= {SCHEDULE: ValueType("integer")} if len(self.schedules) > 1 else {}
        return columns | {
            STYLE: ValueType("choice", members=tuple(style.name for style in STYLES)),
            SEED: ValueType("integer"),
        }


def _manners(timeline: Timeline) -> tuple[bool, ...]:
    """Floating phases and conditions are first planned with care, and only then loosely: in any way."""
    twice = timeline.loose or any(interval.phase.until for interval in timeline.intervals)
    return (False, True) if twice else (False,)


def seeds_of(seed: int, tests: Integers) -> Floats:
    """48 bits are exact in a float, and so in every table."""
    key = random_bits(np.array([seed], dtype=np.uint64), np.zeros(1))
    return (random_bits(key, tests) >> np.uint64(16)).astype(np.float64)


def _cases(system: System, scenario: Scenario) -> Iterator[Algebra]:
    """The ways to take one alternative of each choice, less those that bounds alone rule out."""
    pending, found = [(system.conditions, system.choices)], 0
    while pending:
        conditions, choices = pending.pop()
        try:
            algebra = Algebra(system, conditions)
        except Infeasible:
            continue
        if choices:
            choice, options = choices[0], alternatives(choices[0].expression)
            for index, option in enumerate(options):
                # Leaving out the earlier alternatives keeps overlapping ones from being drawn twice as often.
                earlier = [
                    negate(other)
                    for other in options[:index]
                    if choice.why and isinstance(choice.why, Origin)
                ]
                branch = replace(
                    system,
                    conditions=[*conditions, Condition(all_of(*earlier), choice.why)],
                    choices=choices[1:],
                )
                branch.require_or_split(option, choice.why)
                pending.append((branch.conditions, branch.choices))
            continue
        if (found := found + 1) > MAX_CASES:
            cause = f"the constraints have more than {MAX_CASES} combinations of alternatives"
            raise InputError(
                cause, scenario.origin.location, "Use ranges or enums in place of lists and 'or'."
            )
        yield _with_default_ranges(algebra, conditions, {each.origin for each in scenario.constraints})


def _with_default_ranges(algebra: Algebra, conditions: list[Condition], stating: set[Origin]) -> Algebra:
    """A parameter that the scenario does not bound gets a default range, not all that physics allows."""
    system = algebra.system
    declared = {
        name for name, unknown in system.unknowns.items() if unknown.origin and unknown.stage == (0, 0)
    }
    own = [condition for condition in conditions if declared.issuperset(names_in(condition.expression))]
    stated = Algebra(replace(system, definitions={}), own).bounds
    bounds, defaults = algebra.bounds, []
    # What is worked out from other values has their range.
    computed = {
        equation.operands[0].name
        for condition in conditions
        if condition.why in stating
        and isinstance(equation := condition.expression, Operation)
        and equation.operator == "=="
        if isinstance(equation.operands[0], Variable)
        and set(names_in(equation.operands[1])) - {equation.operands[0].name}
    }
    for name in sorted(declared - computed):
        limits = default_range(system.unknowns[name].type.dimension, stated[name])
        if limits != stated[name] and (tighter := algebra.narrowed(bounds, name, limits)):
            bounds = tighter
            defaults.append(
                Condition(
                    between(Variable(name), *limits),
                    f"{name} has the default range {limits[0]:g} to {limits[1]:g}",
                )
            )
    return Algebra(system, algebra.conditions + defaults, bounds) if defaults else algebra


def _refusal(failures: list[_Failure], origin: Origin) -> InputError:
    systems = [system for own, _ in failures[:8] for system in own[:4]]
    conflicts = [find_conflict(system, system.conditions + system.choices) for system in systems]
    if all(conflicts):
        headline = "these cannot all hold" + (", whichever branch is taken:" if len(failures) > 1 else ":")
        return conflict_error(headline, [why for found in conflicts for why in found or ()], origin)
    broken = [why for _, reasons in failures for why in reasons]
    if not any(isinstance(why, Origin) for why in broken):
        whys = (condition.why for condition in systems[0].conditions + systems[0].choices)
        broken += [why for why in whys if isinstance(why, Origin)]
    named = list(dict.fromkeys(broken))
    rest = [f"and {len(named) - _MOST_NAMED} more"] * (len(named) > _MOST_NAMED)
    return conflict_error("no test was found that meets all of these:", [*named[:_MOST_NAMED], *rest], origin)
