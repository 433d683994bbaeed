"""Which scenario to run."""

from roadtest.core.errors import InputError, Location, suggest
from roadtest.language.declarations.program import Program
from roadtest.language.declarations.types import Definition
from roadtest.language.parsing.syntax import Step
from roadtest.language.refusals import NoScenario

_CUSTOMARY = ("top", "top.main", "main")


def choose_entry(program: Program, file: str, wanted: str | None) -> Definition:
    written = {
        declaration: definition
        for declaration, definition in program.definitions.items()
        if definition.kind == "scenario" and (definition.members or not definition.standard)
    }
    everywhere = list(dict.fromkeys(written.values()))
    here = list(dict.fromkeys(each for where, each in written.items() if where.location.file == file))
    if wanted is not None:
        named = [each for each in everywhere if wanted in (each.name, str(each))]
        if not named:
            remedy = suggest(wanted, map(str, everywhere)) or f"{file} declares none."
            raise InputError(f"there is no scenario '{wanted}'", Location("--scenario"), remedy)
        return _only([each for each in named if each in here] or named, file)

    runnable = [each for each in here if each.behaviors]
    for name in _CUSTOMARY:
        if named := [each for each in (runnable or everywhere) if str(each) == name and each.behaviors]:
            return _only(named, file)
    if not runnable:
        remedy = "Add a scenario with a 'do', or pick an imported one with --scenario."
        raise NoScenario("this file has no scenario to run", Location(file), remedy)
    invoked = {
        step.call.name
        for scenario in runnable
        for step in scenario.behaviors[0].walk()
        if isinstance(step, Step) and step.call.name != scenario.name
    }
    return _only([each for each in runnable if each.name not in invoked] or runnable, file)


def _only(candidates: list[Definition], file: str) -> Definition:
    if len(candidates) > 1:
        cause = f"several scenarios could be run: {', '.join(map(str, candidates[:12]))}"
        raise InputError(cause, Location(file), "Pick one with --scenario.")
    return candidates[0]
