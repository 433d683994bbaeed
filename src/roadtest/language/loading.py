"""Reads scenario files."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from roadtest.core.errors import Location
from roadtest.language.declarations.checks import check_declarations
from roadtest.language.declarations.entry import choose_entry
from roadtest.language.declarations.imports import read_modules
from roadtest.language.declarations.program import Program
from roadtest.language.limits import MIXED, at_most
from roadtest.language.lowering.draft import Names
from roadtest.language.lowering.scenario import lower
from roadtest.language.parsing.parser import parse
from roadtest.language.parsing.source import read_source
from roadtest.language.refusals import NoScenario
from roadtest.scenario.environment import with_fair_weather
from roadtest.scenario.equipment import Knob, with_equipment
from roadtest.scenario.mixing import mix as overlay
from roadtest.scenario.model import Scenario
from roadtest.scenario.staggering import staggered

__all__ = ["Loaded", "NoScenario", "check_syntax", "load_scenario"]


@dataclass(frozen=True)
class Loaded:
    scenario: Scenario
    files: tuple[Path, ...]
    """Every file of the user's that was read, resolved, the entry files first."""


def check_syntax(path: Path) -> None:
    """Raises InputError unless this one file follows the grammar. Imports are not followed."""
    parse(read_source(path))


def load_scenario(
    path: Path,
    *,
    mix: Sequence[Path] = (),
    scenario: str | None = None,
    ego: str | None = None,
    settings: Sequence[str] = (),
    allow_external: bool = False,
    knobs: Sequence[Knob] = (),
) -> Loaded:
    """Lowers a file's entry scenario, overlaid with those of the files in `mix`.

    `scenario` picks the first file's entry. `settings` are `NAME=VALUE` or `NAME=[LOW..HIGH]`.
    `knobs` are the settings of the sensors, which the scenario and `settings` may name too.
    Raises NoScenario if the file is well-formed but has nothing to run, and InputError for all else.
    """
    at_most(MIXED, len(mix) + 1, "scenarios in one mix", Location(str(path)))
    sources, names = [read_modules(each) for each in (path, *mix)], Names()
    parts, shared = [], list(settings)
    for index, modules in enumerate(sources):
        program = Program(modules)
        check_declarations(program, [statement for module in modules for statement in module.statements])
        entry = choose_entry(program, modules[-1].source.name, None if index else scenario)
        name = names.claim(modules[-1].path.stem if mix and entry.name in ("top", "main") else entry.name)
        own = [text for text in shared if not mix or text.startswith(f"{name}.")]
        shared = [text for text in shared if text not in own]
        parts.append((program, entry, name, [text.removeprefix(f"{name}.") if mix else text for text in own]))
    lowered = []
    for index, (program, entry, name, own) in enumerate(parts):
        part = lower(
            program, entry, None if index else ego, own if index else own + shared, allow_external, knobs
        )
        named_ego = ego if any(actor.name == ego for actor in part.actors) else None
        lowered.append(replace(part, name=name, ego=part.ego or named_ego))
    whole = overlay(lowered, [knob.name for knob in knobs]) if mix else lowered[0]
    if whole.root.timeless or not whole.actors:
        remedy = "Give it a vehicle that drives, or mix it with a scenario that has one."
        raise NoScenario(f"nothing drives in '{whole.name}'", whole.origin.location, remedy)
    files = [modules[-1].path for modules in sources] + [each.path for modules in sources for each in modules]
    return Loaded(with_fair_weather(with_equipment(staggered(whole), knobs)), tuple(dict.fromkeys(files)))
