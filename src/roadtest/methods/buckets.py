"""Buckets to group tests by: those of a coverage item, or round ones over any other column."""

import math
from collections.abc import Mapping, Sequence
from functools import reduce
from itertools import pairwise, product

from roadtest.campaign.campaign import Campaign
from roadtest.campaign.chunks import chunks
from roadtest.campaign.columns import Column
from roadtest.campaign.manifest import Manifest
from roadtest.campaign.summary import Extents, widened
from roadtest.core.errors import InputError, Location, suggest
from roadtest.core.units import NUMBER, UNITS, Unit, parse_quantity
from roadtest.scenario.coverage import Axis, Goal

MOST_GROUPS = 10_000
_BUCKETS = 8
_CUSTOMARY = {"m/s": "kph", "rad": "deg", "K": "C"}
_PREFIXES = ("record.", "cover.", "measure.", "robustness.")

Extent = tuple[float, float]


def find_column(manifest: Manifest, name: str, location: Location) -> Column:
    """A column of numbers or choices. Its prefix may be left out where that leaves no doubt."""
    columns = {own.name: own for own in manifest.columns if own.kind not in ("text", "digest")}
    found = [name] if name in columns else [own + name for own in _PREFIXES if own + name in columns]
    if len(found) > 1:
        raise InputError(f"'{name}' is ambiguous", location, f"Write {' or '.join(found)}.")
    if not found:
        stem = name.partition(".")[2]
        near = [own + stem for own in _PREFIXES if own + stem in columns]
        known = [own for own in columns if own.startswith(_PREFIXES) or "." not in own]
        remedy = f"Did you mean '{near[0]}'?" if near else suggest(name, known)
        raise InputError(f"the campaign has no '{name}'", location, remedy)
    return columns[found[0]]


def shown_unit(manifest: Manifest, column: Column) -> Unit:
    """The unit of the column's coverage item, or else the one that people use for its kind."""
    own = [axis.unit for goal in manifest.goals for axis in goal.axes if axis.column == column.name]
    names = (*own, _CUSTOMARY.get(column.unit, "") * (not column.name.startswith("robustness.")))
    return next((UNITS[name] for name in names if name in UNITS), Unit(column.unit, NUMBER))


def si_value(text: str, column: Column, location: Location) -> float:
    """A value for this column, as a user writes it: `1.5s`, `true`, `left`. A bare number is in SI units."""
    if members := members_of(column):
        if text not in members:
            raise InputError(f"'{text}' is no value of {column.name}", location, suggest(text, members))
        return float(members.index(text))
    value = parse_quantity(text, location)
    if value is None or not math.isfinite(value):
        raise InputError(f"'{text}' is not a number", location, "Write a number with its unit, such as 1.5s.")
    unit = written_unit(text)
    # A requirement that joins unlike quantities has a robustness without a unit of its own.
    unknown = column.name.startswith("robustness.") and not column.unit
    if unit and unit.dimension.symbol != column.unit and not unknown:
        kind = f"in {column.unit}" if column.unit else "a plain number"
        fitting = [name for name, own in UNITS.items() if own.dimension.symbol == column.unit]
        raise InputError(
            f"'{text}' does not fit {column.name}, which is {kind}",
            location,
            suggest("", fitting) or "Leave the unit out.",
        )
    return value


def written_unit(text: str) -> Unit | None:
    return UNITS.get(text.lstrip("+-.0123456789eE "))


def members_of(column: Column) -> tuple[str, ...]:
    return ("false", "true") if column.kind == "boolean" else column.members


def round_edges(extent: Extent, unit: Unit, most: int, whole: bool = False) -> tuple[float, ...]:
    """In SI units: at most `most` even steps that span the extent, round numbers in `unit`."""
    low, high = map(unit.from_si, extent)
    if high - low <= 1e-9 * abs(high):
        return extent
    power = 10.0 ** math.floor(math.log10((high - low) / most))
    for step in (power * factor for factor in (1, 2, 5, 10, 20, 50)):
        first, last = math.floor(low / step + 1e-10), math.ceil(high / step - 1e-10)
        if last - first <= most and (step >= 1 or not whole):
            break
    return tuple(unit.to_si(float(f"{index * step:.14g}")) for index in range(first, last + 1))


def axis_over(column: Column, unit: Unit, extent: Extent, most: int = _BUCKETS) -> Axis:
    if members := members_of(column):
        return Axis(column.name, column.name, members)
    if column.kind == "integer" and extent[1] - extent[0] < most:
        numbers = range(int(extent[0]), int(extent[1]) + 1)
        return Axis(column.name, column.name, tuple(map(str, numbers)), (*numbers, numbers[-1] + 0.5))
    return _between(column, unit, round_edges(extent, unit, most, column.kind == "integer"))


def _between(column: Column, unit: Unit, edges: Sequence[float]) -> Axis:
    shown = [f"{round(unit.from_si(edge), 9) + 0.0:.10g}" for edge in edges]
    return Axis(column.name, column.name, tuple(map("..".join, pairwise(shown))), tuple(edges), unit.name)


def grouping(campaign: Campaign, by: Sequence[str]) -> Goal | None:
    """The cross of these items, crosses or columns; `gap=5m,10m,20m` gives a column's edges."""
    if not by:
        return None
    manifest, location = campaign.manifest, Location("--by")
    goals = {name: goal for goal in manifest.goals for name in (goal.name, f"{goal.kind}.{goal.name}")}
    if len(by) == 1 and by[0] in goals:
        crossed = goals[by[0]]
    else:
        axes = (axis for text in by for axis in _axes(campaign, goals, text, location))
        crossed = Goal(", ".join(by), "record", tuple(axes))
    if (size := math.prod(crossed.shape)) > MOST_GROUPS:
        cause = f"{size:,} buckets are more than a KPI can have, which is {MOST_GROUPS:,}"
        raise InputError(cause, location, "Group by fewer items.")
    return crossed


def _axes(campaign: Campaign, goals: Mapping[str, Goal], text: str, location: Location) -> tuple[Axis, ...]:
    if text in goals:
        return goals[text].axes
    manifest = campaign.manifest
    whole = any(column.name == text for column in manifest.columns)
    name, _, listed = (text, "", "") if whole else (part.strip() for part in text.partition("="))
    column = find_column(manifest, name, location)
    unit = shown_unit(manifest, column)
    if not listed:
        extent = reduce(widened, chunks(campaign, [column.name]), Extents()).get(column.name, (0.0, 0.0))
        return (axis_over(column, unit, extent),)
    texts = [part.strip() for part in listed.strip("[]").split(",")]
    edges = [si_value(own, column, location) for own in texts]
    if members_of(column) or len(edges) < 2 or any(low >= high for low, high in pairwise(edges)):
        remedy = "Give two or more rising numbers, as in 'gap=5m,10m,20m'."
        raise InputError(f"'{listed}' are not the edges of buckets", location, remedy)
    return (_between(column, written_unit(texts[-1]) or unit, edges),)


def columns_of(goal: Goal | None) -> set[str]:
    return {axis.column for axis in goal.axes} | {goal.filter} - {""} if goal else set()


def bucket_names(goal: Goal) -> list[str]:
    """In the order of `Goal.bucket`."""
    labels = ([f"{label} {axis.unit}".rstrip() for label in axis.labels] for axis in goal.axes)
    return [", ".join(own) for own in product(*labels)]
