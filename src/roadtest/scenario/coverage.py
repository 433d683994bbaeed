"""Coverage: the buckets of each item, and how often tests have hit them."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from roadtest.core.arrays import Floats, Integers
from roadtest.core.errors import InputError
from roadtest.core.ranks import edges_passed
from roadtest.core.units import Unit
from roadtest.logic.evaluation import Interval, enclose
from roadtest.scenario.generation.system import default_range
from roadtest.scenario.model import Item, Scenario

UNDEFINED, OUTSIDE = -1, -2
MOST_CROSS_BUCKETS, MOST_BUCKETS = 100_000, 1_000_000
_DEFAULT_BUCKETS, _MOST_WHOLE_BUCKETS = 5, 32


@dataclass(frozen=True, slots=True)
class Axis:
    """The buckets of one item. Numbers are closed below and open above, and the last includes its top."""

    name: str
    column: str
    labels: tuple[str, ...]
    edges: tuple[float, ...] = ()
    """In SI units; empty if the value is already the index of its bucket."""
    unit: str = ""
    values: tuple[int, ...] = ()
    """If there are any, those of a whole number that have a bucket, ascending."""

    def bucket(self, values: Floats) -> Integers:
        if self.values:
            index = np.searchsorted(self.values[:-1], values)
            return np.where(np.take(self.values, index) == values, index, OUTSIDE)
        if not self.edges:
            return np.where(np.isnan(values), UNDEFINED, values).astype(np.int64)
        edges = np.array(self.edges)
        # 50 km/h belongs to "50..60", however its conversion to m/s rounds.
        rounding = 1e-9 * (edges[-1] - edges[0]) + 1e-12
        index = np.minimum(edges_passed(edges, values + rounding) - 1, len(self.labels) - 1)
        inside = (index >= 0) & (values <= edges[-1] + rounding)
        return np.where(np.isnan(values), UNDEFINED, np.where(inside, index, OUTSIDE))


@dataclass(frozen=True, slots=True)
class Goal:
    """A `cover` item, which has one axis, or a cross. A `record` has buckets to show, but no grade."""

    name: str
    kind: str
    axes: tuple[Axis, ...]
    target: int = 1
    text: str = ""
    filter: str = ""
    """A column that is undefined for the tests that a cross ignores."""
    unreachable: tuple[int, ...] = ()
    """Among the flattened buckets, those that the constraints rule out. Only closure looks for them."""

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(len(axis.labels) for axis in self.axes)

    def bucket(self, columns: Mapping[str, Floats]) -> Integers:
        """Indices into the flattened buckets."""
        parts = np.array([axis.bucket(columns[axis.column]) for axis in self.axes])
        flat = np.ravel_multi_index(tuple(np.maximum(parts, 0)), self.shape)
        return np.where(
            (parts == UNDEFINED).any(axis=0) | (np.isnan(columns[self.filter]) if self.filter else False),
            UNDEFINED,
            np.where((parts == OUTSIDE).any(axis=0), OUTSIDE, flat),
        )


@dataclass(frozen=True, slots=True)
class Coverage:
    goal: Goal
    hits: Integers
    """With the goal's shape."""
    outside: int = 0
    """Samples that lay beyond the buckets."""
    undefined: int = 0
    """Tests that happened and gave no sample: a time to collision off a collision course, or an
    ignored value.
    """

    def plus(self, buckets: Integers) -> "Coverage":
        hits = np.bincount(buckets[buckets >= 0], minlength=self.hits.size).reshape(self.hits.shape)
        return Coverage(
            self.goal,
            self.hits + hits,
            self.outside + int(np.sum(buckets == OUTSIDE)),
            self.undefined + int(np.sum(buckets == UNDEFINED)),
        )

    @property
    def filled(self) -> int:
        return int(np.sum(self.hits >= self.goal.target))

    @property
    def grade(self) -> float:
        return self.filled / self.hits.size

    @property
    def holes(self) -> list[str]:
        """The buckets with fewer hits than the target, which a test may yet reach."""
        short = np.flatnonzero(self.hits < self.goal.target)
        return self._labels(np.setdiff1d(short, np.array(self.goal.unreachable, dtype=np.int64)))

    @property
    def unreachable(self) -> list[str]:
        return self._labels(np.array(self.goal.unreachable, dtype=np.int64))

    def _labels(self, buckets: Integers) -> list[str]:
        return [
            ", ".join(
                f"{axis.labels[index]} {axis.unit}".rstrip()
                for axis, index in zip(self.goal.axes, bucket, strict=True)
            )
            for bucket in zip(*np.unravel_index(buckets, self.goal.shape), strict=True)
        ]


def column_of(item: Item) -> str:
    return f"{item.kind}.{item.name}"


def goals_of(scenario: Scenario, stated: Mapping[str, Interval]) -> list[Goal]:
    """`stated` has the ranges of the parameters, from which a number without buckets gets its own."""
    axes = {item.name: _axis(item, stated) for item in scenario.items}
    goals = [
        Goal(item.name, item.kind, (axes[item.name],), item.target, item.text) for item in scenario.items
    ]
    total = 0
    for cross in scenario.crosses:
        own, counted = (
            tuple(axes[name] for name in cross.items),
            column_of(cross.filter) if cross.filter else "",
        )
        goals.append(Goal(cross.name, cross.kind, own, cross.target, cross.text, counted))
        size, remedy = math.prod(goals[-1].shape), "Cross fewer items, or use wider buckets."
        if size > MOST_CROSS_BUCKETS:
            raise InputError(
                f"the cross has more than {MOST_CROSS_BUCKETS:,} buckets", cross.origin.location, remedy
            )
        if (total := total + size) > MOST_BUCKETS:
            raise InputError(
                f"the crosses have more than {MOST_BUCKETS:,} buckets in all", cross.origin.location, remedy
            )
    return goals


def _axis(item: Item, stated: Mapping[str, Interval]) -> Axis:
    if item.type.kind in ("boolean", "choice"):
        return Axis(item.name, column_of(item), item.type.members or ("false", "true"))
    unit, edges = item.unit or Unit(item.type.dimension.symbol, item.type.dimension), item.edges
    if not edges:
        low, high = default_range(item.type.dimension, enclose(item.expression, stated))
        if item.type.kind == "integer" and high - low < _MOST_WHOLE_BUCKETS:
            numbers = range(math.ceil(low), math.floor(high) + 1)
            return Axis(item.name, column_of(item), tuple(map(str, numbers)), (*numbers, numbers[-1] + 0.5))
        edges = tuple(np.linspace(low, high, _DEFAULT_BUCKETS + 1 if low < high else 2).tolist())
    labels = tuple(
        f"{round(unit.from_si(low), 9):g}..{round(unit.from_si(high), 9):g}" for low, high in pairwise(edges)
    )
    return Axis(item.name, column_of(item), labels, edges, unit.name)
