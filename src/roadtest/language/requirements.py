"""Reads requirements, each a formula or an `.stl` file: over a user's own signals, or over a scenario."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from os import PathLike
from pathlib import Path
from types import MappingProxyType

from roadtest.core.errors import InputError, Location, suggest
from roadtest.language.declarations.program import Program
from roadtest.language.declarations.types import Definition
from roadtest.language.limits import FILE_BYTES, REQUIREMENTS, at_most
from roadtest.language.lowering.actors import (
    names_in,
    refuse_unknown_actors,
    resolve_names,
    roles_around,
    short_names,
)
from roadtest.language.lowering.draft import Draft
from roadtest.language.lowering.formulas import lower_formula
from roadtest.language.lowering.gauges import gauges_in
from roadtest.language.lowering.measurements import FUNCTIONS
from roadtest.language.lowering.scope import Scope
from roadtest.language.lowering.signals import FUNCTION_NAMES, resolve
from roadtest.language.lowering.values import Instance, Value
from roadtest.language.parsing.formulas import parse_requirements
from roadtest.language.parsing.source import Source, read_source
from roadtest.language.parsing.syntax import Name, Requirement
from roadtest.logic.expression import TRUE, Variable, leaves
from roadtest.logic.formula import Connective, Formula, Predicate, Quantifier, Until, margin_of, parts_of
from roadtest.scenario.model import Scenario
from roadtest.scenario.rulebook import (
    COLLISIONS,
    DEFAULTS,
    NO_COLLISION,
    OFFENCES,
    STAY_ON_ROAD,
    Rulebook,
    kind_of,
)

DEFAULTS_FILE = Path(__file__).with_name("defaults.stl")
_FORMULA = "formula"
"""The name of a source that is not a file."""


@dataclass(frozen=True, slots=True)
class Vocabulary:
    """The names of the signals, of the Boolean ones among them, and the units stated for some."""

    signals: frozenset[str]
    flags: frozenset[str]
    units: tuple[tuple[str, str], ...]


def is_file(given: str | PathLike[str]) -> bool:
    return isinstance(given, PathLike) or (isinstance(given, str) and given.lower().endswith(".stl"))


def read_requirements(given: str | PathLike[str]) -> Source:
    if is_file(given):
        return read_source(Path(given))
    if not isinstance(given, str):
        raise InputError(f"this is a {type(given).__name__}", Location(_FORMULA), "Give it as text.")
    if not given.strip():
        raise InputError("this formula is empty", Location(_FORMULA), "Give a formula or an .stl file.")
    at_most(FILE_BYTES, len(given), "characters in one formula", Location(_FORMULA))
    return Source(_FORMULA, given.replace("\r\n", "\n"))


# A search asks for the same formula thousands of times.
@lru_cache(maxsize=128)
def over_signals(source: Source, vocabulary: Vocabulary) -> Mapping[str, Formula]:
    """The formulas by name."""
    units, numeric = {}, vocabulary.signals - vocabulary.flags
    for name, unit in vocabulary.units:
        if name not in numeric:
            cause = f"no signal of numbers is named '{name}'"
            raise InputError(cause, Location("units"), suggest(name, numeric))
        units[name] = _standard().units.find(unit, Location(f"units['{name}']"))
    formulas = {}
    requirements, waived = _parsed([source])
    for waiver in waived:
        raise InputError("signals have no default requirement to waive", waiver.location, "Remove this.")
    for each in requirements:
        resolved = resolve(each.formula, vocabulary.signals, vocabulary.flags, units)
        formulas[each.name] = lower_formula(each.formula, each.texts, replace(_scope({}), resolved=resolved))
    return MappingProxyType(formulas)


def over_scenario(
    sources: Sequence[Source], scenario: Scenario, sensors: Sequence[str] = ()
) -> dict[str, Formula]:
    """The formulas by name, without the default ones."""
    terms = _Terms(scenario, sensors)
    return {each.name: terms.given(each) for each in _parsed(sources)[0]}


def rulebook(sources: Sequence[Source], scenario: Scenario, sensors: Sequence[str] = ()) -> Rulebook:
    """The default requirements that these neither waive nor replace, and then these."""
    terms, (given, waivers) = _Terms(scenario, sensors), _parsed(sources)
    for waiver in waivers:
        if waiver.text not in DEFAULTS:
            cause = f"no default requirement is named '{waiver.text}'"
            raise InputError(cause, waiver.location, f"Choose from: {', '.join(DEFAULTS)}.")
    waived = {waiver.text for waiver in waivers}
    for each in given:
        # A name that is taken by chance must not switch off the gravest checks.
        if each.name in (NO_COLLISION, *COLLISIONS, STAY_ON_ROAD) and each.name not in waived:
            remedy = f"Rename yours, or add the line 'waive {each.name}' to replace it."
            cause = f"'{each.name}' is a default requirement"
            raise InputError(cause, each.location, remedy if each.name in DEFAULTS else "Rename yours.")
    own = {each.name: terms.given(each) for each in given}
    defaults = {each.name: terms.default(each) for each in _defaults() if each.name not in {*waived, *own}}
    return Rulebook(defaults | own, defaults, {each.name: each.location for each in given})


class _Terms:
    """The names that a requirement on a scenario may use."""

    def __init__(self, scenario: Scenario, sensors: Sequence[str]) -> None:
        self._scenario, self._gauges = scenario, gauges_in(scenario, sensors)
        self._names = names_in(scenario, _scope({}).draft)

    def given(self, requirement: Requirement) -> Formula:
        """The scenario's own names come first."""
        ego = self._scenario.ego
        roles = roles_around(ego, self._scenario, self._names) if ego else {}
        names = short_names(self._scenario, self._names) | roles | self._names
        refuse_unknown_actors(requirement.formula, names, self._gauges)
        if _ends_at_the_start(formula := self._lower(requirement, names)):
            cause = "this would be checked at the first sample only"
            remedy = "Write 'always (...)' around it, or 'always[0s..0s] (...)' if you mean the start alone."
            raise InputError(cause, requirement.formula.location, remedy)
        return formula

    def default(self, requirement: Requirement) -> Formula:
        """With no ego, every actor must keep clear and on the road, and nobody has a driver to judge."""
        scenario, text = self._scenario, requirement.texts[requirement.formula]
        if scenario.ego:
            return self._lower(requirement, roles_around(scenario.ego, scenario, self._names))
        formula: Formula = Predicate(text, TRUE, margin_of(TRUE))
        for actor in scenario.actors if requirement.name not in OFFENCES else ():
            roles = roles_around(actor.name, scenario, self._names)
            if kind_of(actor) != "vehicle":
                # It counts as that vehicle's collision with a pedestrian or an object.
                roles["vehicles"] = []
            formula = Connective(text, "and", formula, self._lower(requirement, roles))
        return formula

    def _lower(self, requirement: Requirement, names: dict[str, Value]) -> Formula:
        resolved = resolve_names(requirement.formula, names)
        scope = replace(_scope(self._gauges), local=self._gauges | names, resolved=resolved)
        return lower_formula(requirement.formula, requirement.texts, scope)


def _ends_at_the_start(formula: Formula) -> bool:
    """It reads what changes during a test and never looks ahead, so it would pass whatever came next."""
    parts = list(parts_of(formula))
    if any(isinstance(part, Quantifier | Until) and not part.past for part in parts):
        return False
    conditions = (part.condition for part in parts if isinstance(part, Predicate))
    return any(not isinstance(leaf, Variable) for condition in conditions for leaf in leaves(condition))


@cache
def _defaults() -> list[Requirement]:
    return _parsed([read_source(DEFAULTS_FILE)])[0]


def _parsed(sources: Sequence[Source]) -> tuple[list[Requirement], list[Name]]:
    """The requirements, and the names that are waived."""
    found: dict[str, Requirement] = {}
    waived = []
    for source in sources:
        is_formula = source.name == _FORMULA
        named = not is_formula or bool(re.match(r"\s*\w+[ \t]*:", source.text))
        if not (lines := parse_requirements(source, named)):
            raise InputError("this file has no requirement", Location(source.name), "Write 'name: formula'.")
        if is_formula and len(lines) > 1:
            raise InputError(
                "this is a second requirement", lines[1].location, "Put several in an .stl file."
            )
        for each in lines:
            at_most(REQUIREMENTS, len(found) + 1, "requirements", each.location)
            if isinstance(each, Name):
                waived.append(each)
            elif found.setdefault(each.name, each) is not each:
                raise InputError(f"two requirements are named '{each.name}'", each.location, "Rename one.")
    return list(found.values()), waived


@cache
def _standard() -> Program:
    return Program([])


def _scope(measures: Mapping[str, Value]) -> Scope:
    draft, functions = (
        Draft(_standard(), allow_external=False),
        {name: FUNCTIONS[name] for name in FUNCTION_NAMES},
    )
    draft.built_in = lambda name: measures.get(name.text) or functions.get(name.text)
    return Scope(
        draft, Instance(Definition("struct", "requirement", Location(_FORMULA), False, []), "", ""), ""
    )
