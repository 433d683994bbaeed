"""Reading a plan's file."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from roadtest.assessment.domain import QUANTITIES, Domain
from roadtest.assessment.plan import KEYS, NEEDS, Plan, PlanFile, PlanGoal, Share, Terms, Texts
from roadtest.core.errors import InputError, suggest
from roadtest.core.settings_files import read_toml
from roadtest.core.units import UNITS, parse_quantity
from roadtest.logic.evaluation import Interval

MOST_GOALS, MOST_LEVELS, MOST_ROADS = 500, 8, 50
_HELP = 'A goal is a table such as [goal.cut_in], with lines such as scenario = "cut_in".'
_ADDED_UP = ("require", "kpis", "metrics")
_TABLES = ("set", "simulator_param", "sensor_error", "column")
_SHARES = ("max_failure_rate", "max_not_reached", "min_coverage", "min_proved", "max_risk")
_EVIDENCE = ("scenario", "logs", "output", "sequence")
_COMPANIONS = (
    ("logs", "scenario"),
    ("output", "reference"),
    ("reference", "output"),
    ("sequence", "perceiver"),
    ("perceiver", "sequence"),
    ("output", "metrics"),
    ("sequence", "metrics"),
    ("max_risk", "exposure"),
)
_Model = TypeVar("_Model", bound=BaseModel)


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, allow_inf_nan=False)


class _Top(_Strict):
    title: str = ""
    description: str = ""
    assumptions: Texts = []
    domain: dict[str, Any] = {}
    goal: dict[str, Any] = {}


class _Heading(_Strict):
    title: str = ""
    weight: Annotated[float, Field(gt=0, le=1e6)] = 1.0
    domain: dict[str, Any] = {}


class _Bounds(_Strict):
    roads: Annotated[Texts, Field(min_length=1, max_length=MOST_ROADS)] = []
    min_coverage: Share = 1.0


def read_plan(path: Path) -> Plan:
    text, tables = read_toml(path, "the plan", _HELP)
    reader = _Reader(PlanFile(path, text))
    top = reader.checked(_Top, tables, ())
    domain, least = reader.domain(top.domain, ("domain",), Domain())
    root = reader.goal(top.goal, ("goal",), {}, domain)
    if not root.goals:
        raise InputError("the plan has no goal", reader.file.at("goal"), _HELP)
    return Plan(
        reader.file,
        top.title or path.stem,
        top.description,
        tuple(top.assumptions),
        domain,
        least,
        root.goals,
    )


class _Reader:
    def __init__(self, file: PlanFile) -> None:
        self.file, self._goals = file, 0

    def checked(self, model: type[_Model], table: Mapping[str, Any], keys: tuple[str, ...]) -> _Model:
        try:
            return model.model_validate(table)
        except ValidationError as error:
            raise self._refusal(model, error.errors()[0], keys) from None

    def _refusal(
        self, model: type[BaseModel], problem: Mapping[str, Any], keys: tuple[str, ...]
    ) -> InputError:
        key, given = str(problem["loc"][0]), problem["input"]
        name, location = ".".join((*keys, key)), self.file.at(*keys, key)
        if problem["type"] != "extra_forbidden":
            should = problem["msg"].replace("Input should", "it should").replace("dictionary", "table")
            return InputError(f"'{name}' cannot be {given!r:.60}: {should}", location, _remedy(key, given))
        if isinstance(given, list) and any(isinstance(own, dict) for own in given):
            return InputError(f"'{name}' is a list of tables", location, f"Use single brackets. {_HELP}")
        others: dict[type, list[str]] = {Terms: [*_Heading.model_fields], _Bounds: [*QUANTITIES]}
        known = [*model.model_fields, *others.get(model, [])]
        return InputError(f"unknown key '{name}'", location, suggest(key, known))

    def goal(
        self, table: Mapping[str, Any], keys: tuple[str, ...], inherited: Mapping[str, Any], outer: Domain
    ) -> PlanGoal:
        self._goals += 1
        if self._goals > MOST_GOALS + 1 or len(keys) > MOST_LEVELS + 1:
            cause = f"a plan may have {MOST_GOALS} goals on {MOST_LEVELS} levels at most"
            raise InputError(cause, self.file.at(*keys), "Split it into several plans.")
        below = {
            key: own
            for key, own in table.items()
            if isinstance(own, dict) and key not in (*_TABLES, "domain")
        }
        heading = {
            key: own for key, own in table.items() if key in _Heading.model_fields and key not in below
        }
        head = self.checked(_Heading, heading, keys)
        own = {key: value for key, value in table.items() if key not in below and key not in heading}
        stated = self.checked(Terms, own, keys).model_dump(exclude_unset=True)
        passed_on = _merged(inherited, stated)
        domain, _ = self.domain(head.domain, (*keys, "domain"), outer)
        goals = tuple(self.goal(each, (*keys, key), passed_on, domain) for key, each in below.items())
        goal = PlanGoal(keys, head.title or keys[-1], head.weight, Terms(**passed_on), domain, goals)
        if goals:
            self._check_group(goal, stated)
        elif len(keys) > 1:
            self._check_leaf(goal.terms, keys)
        return goal

    def domain(self, table: Mapping[str, Any], keys: tuple[str, ...], outer: Domain) -> tuple[Domain, float]:
        """A goal's lies within the one above it. Also gives the coverage that is asked of it."""
        bounds = self.checked(_Bounds, {key: table[key] for key in table if key not in QUANTITIES}, keys)
        if "min_coverage" in table and len(keys) > 1:
            raise InputError(
                "only the plan's own domain has a coverage",
                self.file.at(*keys, "min_coverage"),
                "Move it to [domain].",
            )
        roads = tuple(dict.fromkeys(map(self.file.file_or_name, bounds.roads)))
        ranges = {name: self._range(table[name], (*keys, name)) for name in QUANTITIES if name in table}
        outside = ["roads"] * bool(outer.roads and set(roads) - set(outer.roads)) + [
            name
            for name, (low, high) in outer.ranges.items()
            if name in ranges and not low - 1e-12 <= ranges[name][0] <= ranges[name][1] <= high * (1 + 1e-12)
        ]
        for name in outside:
            cause = f"this reaches outside the domain, which has {outer.words[name]}"
            raise InputError(cause, self.file.at(*keys, name), "Narrow it, or widen the domain above it.")
        return outer.narrowed(Domain(roads, ranges)), bounds.min_coverage

    def _range(self, given: Any, keys: tuple[str, ...]) -> Interval:
        own, location = QUANTITIES[keys[-1]], self.file.at(*keys)
        remedy = f'Write the least and the greatest with their unit, as in ["1{own.unit}", "9{own.unit}"].'
        texts = given if isinstance(given, list) else str(given).strip("[] ").split("..")
        ends = []
        for text in (str(each).strip().replace(own.spoken, own.unit) for each in texts):
            value = parse_quantity(text, location, UNITS[own.unit].dimension)
            # Nobody who writes speed = [60, 130] means m/s.
            if value is None or (value and not text[-1].isalpha()):
                raise InputError(f"'{text:.60}' is no number with a unit", location, remedy)
            ends.append(value)
        if len(ends) not in (1, 2) or ends[0] > ends[-1]:
            raise InputError("this is no range", location, remedy)
        if ends[0] < own.possible[0] or ends[-1] > own.possible[1]:
            raise InputError(f"{keys[-1]} can only be {own.text(own.possible)}", location, remedy)
        return ends[0], ends[-1]

    def _check_group(self, goal: PlanGoal, stated: Mapping[str, Any]) -> None:
        """Only the goals below it are tested, so evidence that none of them takes would go unexamined."""
        for key in (own for own in _EVIDENCE if own in stated):
            if all(getattr(leaf.terms, key) != stated[key] for leaf in goal.leaves()):
                cause = (
                    f"this '{key}' would not be tested: each goal below '{goal.name or 'goal'}' has its own"
                )
                raise InputError(
                    cause, self.file.at(*goal.keys, key), "Give it a goal of its own beside those."
                )

    def _check_leaf(self, terms: Terms, keys: tuple[str, ...]) -> None:
        """A threshold that nothing checks would look as if it were met."""
        stated, name = terms.model_fields_set, ".".join(keys[1:])
        for key, needed in (*_COMPANIONS, *NEEDS.items()):
            if key in stated and getattr(terms, needed) in (None, "", []):
                raise InputError(
                    f"the goal '{name}' has '{key}' but no '{needed}'",
                    self.file.at(*keys, key),
                    f"Give it {needed}.",
                )
        for key in sorted(stated - {"stage", *KEYS[terms.source]}) if terms.source else ():
            cause = f"'{key}' does nothing for the goal '{name}', whose evidence is its '{terms.source}'"
            raise InputError(cause, self.file.at(*keys, key), "Move it to the goals that it is meant for.")
        if terms.stage == "road" and terms.source not in ("logs", None):
            cause = f"the goal '{name}' has no recorded drives, so it is no evidence from track or road"
            raise InputError(cause, self.file.at(*keys, "stage"), "Give it logs, or another stage.")
        if terms.tests == 0 and (terms.max_failure_rate is not None or not (terms.closure or terms.search)):
            cause = "only a goal with a closure or a search, and no rate, can do without random tests"
            raise InputError(cause, self.file.at(*keys, "tests"), "Give a number above 0.")


def _remedy(key: str, given: object) -> str:
    if key in _SHARES:
        return 'Write a share as 0.95, or as "95%".'
    if key == "scenario" and isinstance(given, list):
        return "Give each scenario a goal of its own, or lay them over each other with 'mix'."
    return "Only text goes in quotes. Write counts as 1000, and yes or no as true or false."


def _merged(inherited: Mapping[str, Any], stated: Mapping[str, Any]) -> dict[str, Any]:
    lists = {key: [*inherited.get(key, ()), *stated[key]] for key in _ADDED_UP if key in stated}
    tables = {key: inherited.get(key, {}) | _flat(stated[key]) for key in _TABLES if key in stated}
    return {**inherited, **stated, **lists, **tables}


def _flat(table: Mapping[str, Any]) -> dict[str, Any]:
    """TOML makes nested tables of a name with dots, such as other.length."""
    flat: dict[str, Any] = {}
    for key, own in table.items():
        flat |= (
            {f"{key}.{name}": value for name, value in _flat(own).items()}
            if isinstance(own, dict)
            else {key: own}
        )
    return flat
