"""Reads scenario files."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from roadtest.language.declarations.checks import check_declarations
from roadtest.language.declarations.entry import choose_entry
from roadtest.language.declarations.imports import read_modules
from roadtest.language.declarations.program import Program
from roadtest.language.lowering.scenario import lower
from roadtest.language.parsing.parser import parse
from roadtest.language.parsing.source import read_source
from roadtest.language.refusals import NoScenario
from roadtest.scenario.model import Scenario

__all__ = ["Loaded", "NoScenario", "check_syntax", "load_scenario"]


@dataclass(frozen=True)
class Loaded:
    scenario: Scenario
    files: tuple[Path, ...]
    """Every file of the user's that was read, resolved, the entry file first."""


def check_syntax(path: Path) -> None:
    """Raises InputError unless this one file follows the grammar. Imports are not followed."""
    parse(read_source(path))


def load_scenario(
    path: Path, *, scenario: str | None = None, ego: str | None = None, settings: Sequence[str] = ()
) -> Loaded:
    """Lowers a file's entry scenario. `settings` are `NAME=VALUE` or `NAME=[LOW..HIGH]`.

    Raises NoScenario if the file is well-formed but has nothing to run, and InputError for all else.
    """
    modules = read_modules(path)
    program = Program(modules)
    check_declarations(program, [statement for module in modules for statement in module.statements])
    entry = choose_entry(program, modules[-1].source.name, scenario)
    files = tuple(module.path for module in (modules[-1], *modules[:-1]))
    return Loaded(lower(program, entry, ego, settings), files)
