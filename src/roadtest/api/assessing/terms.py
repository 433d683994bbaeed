"""From a goal's terms to the options of a command, and from the command's errors back to the plan."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from roadtest.api import options
from roadtest.assessment.domain import QUANTITIES
from roadtest.assessment.plan import PlanFile, PlanGoal, Terms
from roadtest.core.errors import InputError, Location
from roadtest.language.requirements import is_file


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
            for own in value if isinstance(value, list | tuple) else [value]:
                words += [option, str(own)]
    return tuple(words)


def in_the_plans_words(cause: str, goal: PlanGoal) -> str:
    """The domain and the goal's `set` reach a scenario as `--set`, which the user never wrote."""
    for name in goal.domain.ranges:
        if (setting := QUANTITIES[name].setting) not in goal.terms.set:
            cause = cause.replace(f"--set: {setting}=", f"the domain: {name} = ")
    return cause.replace("--set: ", "set: ")


@contextmanager
def located(file: PlanFile, goal: PlanGoal) -> Iterator[None]:
    """What would be blamed on an option is blamed on the goal's table."""
    try:
        yield
    except InputError as error:
        source = error.location.file if error.location else ""
        if Path(source).is_file():
            error.add_note(f"This came up for the goal '{goal.name}' at {file.at(*goal.keys)}.")
            raise
        cause = f"{source}: " * ("/" in source) + in_the_plans_words(error.cause, goal)
        raise InputError(
            f"the goal '{goal.name}': {cause}", _blamed(file, goal, source), error.remedy
        ) from error


def _blamed(file: PlanFile, goal: PlanGoal, source: str) -> Location:
    key = source.removeprefix("--").replace("-", "_").lower()
    if goal.domain.roads and (key == "map" or source in goal.domain.roads):
        return file.at("domain", "roads")
    key = "require" if key == "formula" else "kpis" if key.startswith("kpi") else key
    return file.at(*goal.keys, key if key in Terms.model_fields else "scenario")
