"""Reads requirements over a user's own signals: a formula, or an `.stl` file."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache, lru_cache
from types import MappingProxyType

from roadtest.core.errors import InputError, Location, suggest
from roadtest.language.declarations.program import Program
from roadtest.language.declarations.types import Definition
from roadtest.language.lowering.draft import Draft
from roadtest.language.lowering.formulas import lower_formula
from roadtest.language.lowering.measurements import FUNCTIONS
from roadtest.language.lowering.scope import Scope
from roadtest.language.lowering.signals import resolve
from roadtest.language.lowering.values import Instance
from roadtest.language.parsing.formulas import parse_requirements
from roadtest.language.parsing.source import Source
from roadtest.logic.formula import Formula


@dataclass(frozen=True, slots=True)
class Vocabulary:
    """The names of the signals, of the Boolean ones among them, and the units stated for some."""

    signals: frozenset[str]
    flags: frozenset[str]
    units: tuple[tuple[str, str], ...]


@cache
def _standard() -> Program:
    return Program([])


# A search asks for the same formula thousands of times.
@lru_cache(maxsize=128)
def load_requirements(source: Source, vocabulary: Vocabulary, named: bool) -> Mapping[str, Formula]:
    """By name. The source has lines of `name: formula` if `named`, and else one formula."""
    program, units, numeric = _standard(), {}, vocabulary.signals - vocabulary.flags
    for name, unit in vocabulary.units:
        if name not in numeric:
            raise InputError(
                f"no signal of numbers is named '{name}'", Location("units"), suggest(name, numeric)
            )
        units[name] = program.units.find(unit, Location(f"units['{name}']"))
    formulas = {}
    for requirement in parse_requirements(source, named):
        draft = Draft(program, allow_external=False)
        draft.built_in = lambda name: FUNCTIONS.get(name.text)
        holder = Instance(Definition("struct", "signals", requirement.location, False, []), "", "")
        resolved = resolve(requirement.formula, vocabulary.signals, vocabulary.flags, units)
        scope = Scope(draft, holder, "", resolved=resolved)
        formulas[requirement.name] = lower_formula(requirement.formula, requirement.texts, scope)
    if not formulas:
        raise InputError(
            "this file has no requirement", Location(source.name), "Write lines of 'name: formula'."
        )
    return MappingProxyType(formulas)
