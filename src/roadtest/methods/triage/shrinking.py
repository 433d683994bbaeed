"""Shrinking a failure to its simplest form.

It stays in the region of its kind. Simpler means, in this order: the seed of a run's first test;
more values that are neutral; fewer digits in the others.
A neutral value is fair weather, else 0, else the first choice, else a round one mid-range.
"""

from dataclasses import dataclass

import numpy as np

from roadtest.campaign import columns as named
from roadtest.campaign.chunks import occurred
from roadtest.core.arrays import Columns, Floats, Mask
from roadtest.logic.evaluation import Interval
from roadtest.methods.triage.errands import Errand
from roadtest.methods.triage.features import Feature
from roadtest.methods.triage.grouping import Group
from roadtest.methods.triage.regions import inside
from roadtest.methods.triage.symptoms import Symptom
from roadtest.scenario.environment import CONDITIONS
from roadtest.scenario.generation.generator import seeds_of
from roadtest.scenario.generation.pins import SEED
from roadtest.scenario.generation.space import Space
from roadtest.scenario.generation.steps import Draw

FIRST_SEED = float(seeds_of(0, np.arange(1))[0])
_DIGITS = (1, 2, 3)


@dataclass(frozen=True, slots=True)
class Simplest:
    point: Floats
    row: Columns
    """One test, with its results."""
    start: int
    """The number of the test that repeated the example."""
    telling: list[str]
    """The drawn values that could not be made neutral."""


class Shrinker:
    def __init__(self, space: Space, features: dict[str, Feature], group: Group, allowance: int) -> None:
        self._space, self._features, self._group, self._left = space, features, group, allowance

    def shrink(self, point: Floats, example: Columns) -> Errand[Simplest | None]:
        """None if the example does not fail again."""
        self._point, self._row = point, example
        self._region = tuple(bound for bound in self._group.region if bound.holds(example)[0])
        for self._seed in dict.fromkeys((FIRST_SEED, float(example[SEED][0]))):
            if (yield from self._take_first(point[None])):
                break
        else:
            return None
        start, draws = int(self._row["test"][0]), self._space.draws_at(point)
        neutral = {axis: [self._neutral(*draws[axis])] for axis in draws}
        unsettled = telling = yield from self._settle(neutral)
        for digits in _DIGITS:
            nearby = {axis: self._rounded(axis, *draws[axis], digits) for axis in unsettled}
            unsettled = yield from self._settle(nearby)
        return Simplest(self._point, self._row, start, [draws[axis][0].name for axis in telling])

    def _settle(self, wanted: dict[int, list[float]]) -> Errand[list[int]]:
        """Moves as many axes as it can, each to one of its shares, and gives those that it could not move."""

        def unmoved() -> list[int]:
            return [
                axis for axis, own in wanted.items() if not np.isclose(own, self._point[axis], 0, 1e-11).any()
            ]

        moves = [(axis, share) for axis in unmoved() for share in wanted[axis]]
        together = [(axis, wanted[axis][0]) for axis in unmoved() if wanted[axis]]
        if len(together) > 1 and (yield from self._take_first(self._moved([together]))):
            return unmoved()
        while moves and self._left:
            alone, _ = yield from self._same(self._moved([[move] for move in moves]), keep=1)
            harmless = list(
                dict(reversed([move for move, same in zip(moves, alone, strict=True) if same])).items()
            )
            # Moves that are harmless alone may not be so together: take as many as will go.
            sizes = sorted({-(-len(harmless) // 2**halvings) for halvings in range(4)} | {1}, reverse=True)
            if not harmless or not (yield from self._take_first(self._moved([harmless[:n] for n in sizes]))):
                break
            moves = [move for move in harmless if move[0] in unmoved()]
        return unmoved()

    def _moved(self, changes: list[list[tuple[int, float]]]) -> Floats:
        points = np.tile(self._point, (len(changes), 1))
        for point, moves in zip(points, changes, strict=True):
            for axis, share in moves:
                point[axis] = share
        return points

    def _take_first(self, points: Floats) -> Errand[bool]:
        same, values = yield from self._same(points)
        if same.any():
            first = int(np.argmax(same))
            self._point, self._row = points[first], values[first]
        return bool(same.any())

    def _same(self, points: Floats, keep: int = 0) -> Errand[tuple[Mask, dict[int, Columns]]]:
        """Which points fail as the example does, and their rows. It leaves `keep` tests of the allowance."""
        same = np.zeros(len(points), dtype=np.bool_)
        rows, feasible = self._space.evaluate(points, self._space.columns)
        tried = np.flatnonzero(feasible & inside(self._region, rows))[: max(self._left - keep, 0)]
        if not len(tried):
            return same, {}
        self._left -= len(tried)
        values = yield named.take(rows, tried) | {SEED: np.full(len(tried), self._seed)}
        same[tried] = _like(values, self._row, self._group.symptom)
        return same, {int(index): named.take(values, slice(row, row + 1)) for row, index in enumerate(tried)}

    def _neutral(self, draw: Draw, bounds: Interval) -> float:
        (low, high), feature = bounds, self._features.get(draw.name)
        if draw.name in CONDITIONS:
            value = CONDITIONS[draw.name].fair
        elif feature and (feature.members or low <= 0 <= high):
            value = 0.0
        else:
            third = (high - low) / 3
            value = feature.roundest(low + third, high - third) if feature else (low + high) / 2
        return _share(draw, bounds, value)

    def _rounded(self, axis: int, draw: Draw, bounds: Interval, digits: int) -> list[float]:
        if (feature := self._features.get(draw.name)) is None or feature.column.kind != "real":
            return []
        values = feature.rounded(float(self._row[draw.name][0]), digits)
        return list(dict.fromkeys(_share(draw, bounds, value) for value in values))


def _like(values: Columns, example: Columns, symptom: Symptom) -> Mask:
    """A simpler test must still be in the scenario, and avoidable, if the example was."""
    same = symptom.shown_by(values)
    if occurred(example)[0]:
        same = same & occurred(values)
    if symptom.detail and example[named.AVOIDABLE][0] == 1:
        same = same & (values[named.AVOIDABLE] == 1)
    return same


def _share(draw: Draw, bounds: Interval, value: float) -> float:
    value = round(value / draw.grid) * draw.grid if draw.grid else value
    return float(np.clip(draw.share_of(np.clip(np.array(value), *bounds), {draw.name: bounds}), 0.0, 1.0))
