"""`check`: parse, type-check, test satisfiability, and list the parameters."""

import math
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any

from roadtest.api import defaults
from roadtest.core.display import Glance, Shown, tabled
from roadtest.core.errors import InputError, Location
from roadtest.language.loading import NoScenario, check_syntax
from roadtest.library import find_scenario

if TYPE_CHECKING:
    from roadtest.api.options import Assignments, PathLike, Simulating
    from roadtest.scenario.generation.ranges import Reach


@dataclass(frozen=True, slots=True)
class ParameterRange:
    """In SI units. A choice or a Boolean has `values` in place of `low` and `high`."""

    name: str
    file: str
    line: int | None
    """None for what the scenario leaves open."""
    unit: str
    low: float | None
    high: float | None
    """With `low`, the feasible range."""
    stated_low: float | None
    stated_high: float | None
    values: tuple[str, ...]
    narrowed: bool
    """Whether physics, the map or other statements leave less than was stated."""


@dataclass(frozen=True, slots=True)
class CheckResult(Shown):
    parameters: tuple[ParameterRange, ...]
    errors: tuple[InputError, ...]
    """One for each file that is not in order."""
    good: tuple[str, ...]
    """The files that are."""

    @property
    def ok(self) -> bool:
        return not self.errors

    def to_json(self) -> dict[str, Any]:
        return {
            "ok": self.ok,
            "parameters": list(map(asdict, self.parameters)),
            "errors": [error.to_json() for error in self.errors],
        }

    def glance(self) -> Glance:
        parameters = tabled(map(asdict, self.parameters), "name", "low", "high", "unit", "narrowed")
        verdict = ("passed", "OK") if self.ok else ("failed", "Refused")
        errors = [("error",), *((error,) for error in self.errors)]
        return Glance({"files": len(self.good), "errors": len(self.errors)}, [errors, parameters], *verdict)


def check(
    *sources: "PathLike",
    syntax_only: bool = False,
    scenario: str | None = None,
    ego: str | None = None,
    mix: bool = False,
    map: "PathLike | None" = None,
    set: "Assignments" = None,
    vehicle: "PathLike | None" = None,
    sensor: "PathLike | None" = None,
    dt: float = defaults.DT,
    aftermath: float = defaults.AFTERMATH,
    allow_external: bool = False,
) -> CheckResult:
    """Check scenario files or library names. What is wrong with them is in the result, and is not raised."""
    if not sources:
        raise InputError(
            "there is nothing to check", Location("check"), "Give a scenario file or a library name."
        )
    given: Simulating = {"scenario": scenario, "ego": ego, "set": set, "map": map, "vehicle": vehicle}
    given |= {"dt": dt, "aftermath": aftermath, "allow_external": allow_external, "sensor": sensor}
    parameters, errors, good = [], [], []
    for group in [sources] if mix else [(source,) for source in sources]:
        source = " + ".join(str(own) for own in group)
        try:
            if syntax_only:
                for own in group:
                    check_syntax(find_scenario(own))
            else:
                # Checking syntax alone should not wait for the compiler to load.
                from roadtest.api.options import situation
                from roadtest.campaign.setup import Setup
                from roadtest.scenario.coverage import goals_of
                from roadtest.scenario.generation.ranges import feasible_ranges

                generator = Setup(situation(group, given)).generator()
                goals_of(generator.scenario, generator.stated)
                parameters += [_described(source, reach) for reach in feasible_ranges(generator)]
        except NoScenario:
            pass
        except InputError as error:
            errors.append(error)
            continue
        good.append(source)
    return CheckResult(tuple(parameters), tuple(errors), tuple(good))


def _described(file: str, reach: "Reach") -> ParameterRange:
    unknown, (low, high) = reach.unknown, reach.feasible
    stated_low, stated_high = (
        end if math.isfinite(end) else None for end in reach.stated or (math.inf, math.inf)
    )
    line, unit = unknown.origin.location.line if unknown.origin else None, unknown.type.dimension.symbol
    if reach.values:
        members = unknown.type.members or ("false", "true")
        return ParameterRange(
            unknown.name,
            file,
            line,
            unit,
            None,
            None,
            None,
            None,
            tuple(members[int(value)] for value in reach.values),
            reach.narrowed,
        )
    return ParameterRange(
        unknown.name, file, line, unit, low, high, stated_low, stated_high, (), reach.narrowed
    )
