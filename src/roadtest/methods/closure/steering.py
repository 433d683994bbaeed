"""Choosing each round's tests from the holes that are left."""

from dataclasses import dataclass

import numpy as np

from roadtest.campaign.chunks import occurred
from roadtest.campaign.columns import take
from roadtest.campaign.runner import Bench
from roadtest.core.arrays import Columns, Floats, Integers
from roadtest.methods.closure.aiming import ISLANDS, Aim
from roadtest.methods.closure.reachability import with_unreachable
from roadtest.scenario.coverage import Goal
from roadtest.scenario.generation.space import Space

_SMALLEST_ROUND, _LARGEST_ROUND, _GROWTH = 32, 8192, 0.2
_AT_RANDOM = 0.15
"""The least share of each round that is drawn as `run` draws it, to find what no neighbour leads to."""


def close_holes(bench: Bench) -> None:
    """Spends all the bench's tests; those that no hole needs are drawn at random."""
    bench.note(goals=with_unreachable(bench.generator, bench.manifest.goals))
    space, rng = Space(bench.generator), np.random.default_rng(bench.job.seed)
    steering = _Steering(space, [goal for goal in bench.manifest.goals if goal.kind == "cover"], rng)
    while bench.left:
        size = int(np.clip(_GROWTH * bench.spent, _SMALLEST_ROUND, _LARGEST_ROUND))
        points, islands = steering.propose(min(size, bench.left))
        steering.learn(points, islands, bench.trial(space.rows(points)))


@dataclass(slots=True)
class _Holes:
    """Of one goal, by flattened bucket."""

    goal: Goal
    missing: Integers
    tries: Integers


class _Steering:
    def __init__(self, space: Space, goals: list[Goal], rng: np.random.Generator) -> None:
        self._space, self._rng = space, rng
        self._holes = []
        for goal in goals:
            missing = np.full(int(np.prod(goal.shape)), goal.target)
            missing[list(goal.unreachable)] = 0
            self._holes.append(_Holes(goal, missing, np.zeros_like(missing)))
        self._axes = list({axis.column: axis for goal in goals for axis in goal.axes}.values())
        self._aim = Aim(space, self._axes, rng)

    def propose(self, count: int) -> tuple[Floats, Integers]:
        """Points, and the island of each."""
        points, islands = np.zeros((0, self._space.dimensions)), np.zeros(0, dtype=np.int64)
        if self._aim.ready and len(targets := self._targets(int((1 - _AT_RANDOM) * count))):
            points, islands = self._aim.aimed(targets)
        drawn = self._space.sample(count - len(points), self._rng)
        return np.concatenate([points, drawn]), np.append(islands, np.arange(len(drawn)) % ISLANDS)

    def learn(self, points: Floats, islands: Integers, values: Columns) -> None:
        counted = occurred(values)
        filled = np.zeros(len(points), dtype=np.bool_)
        for holes in self._holes:
            buckets = np.where(counted, holes.goal.bucket(values), -1)
            fresh, first, hits = np.unique(buckets, return_index=True, return_counts=True)
            own = (fresh >= 0) & (holes.missing[fresh] > 0)
            filled[first[own]] = True
            holes.missing[fresh[own]] = np.maximum(holes.missing[fresh[own]] - hits[own], 0)
        self._aim.remember(points[counted], islands[counted], take(values, counted), filled[counted])

    def _targets(self, count: int) -> Floats:
        """For each test, the middle of its hole on the axes of that goal, and NaN on the others."""
        open_ones = [(holes, own) for holes in self._holes if len(own := np.flatnonzero(holes.missing))]
        if not open_ones:
            return np.zeros((0, len(self._axes)))
        # A hole is worth its share of its item's grade, and less the longer it has resisted.
        worth = np.concatenate(
            [1 / len(holes.missing) / np.sqrt(1 + holes.tries[own]) for holes, own in open_ones]
        )
        most = np.concatenate([holes.missing[own] + holes.tries[own] for holes, own in open_ones])
        tickets = np.repeat(np.arange(len(worth)), np.minimum(most, max(4 * count // len(worth), 1)))
        chosen = tickets[np.argsort(self._rng.exponential(size=len(tickets)) / worth[tickets])[:count]]
        targets, first = np.full((len(chosen), len(self._axes)), np.nan), 0
        columns = [axis.column for axis in self._axes]
        for holes, own in open_ones:
            tests = np.flatnonzero((chosen >= first) & (chosen < first + len(own)))
            buckets, first = own[chosen[tests] - first], first + len(own)
            np.add.at(holes.tries, buckets, 1)
            for axis, index in zip(holes.goal.axes, np.unravel_index(buckets, holes.goal.shape), strict=True):
                targets[tests, columns.index(axis.column)] = index + 0.5
        return targets
