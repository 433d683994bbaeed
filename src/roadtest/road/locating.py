"""Finds OpenDRIVE's road, lane, s and t for places on corridors and for points of the plane."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from roadtest.core.arrays import Floats, Integers
from roadtest.road.centre_line import CentreLine
from roadtest.road.corridors import HEADING, X, Y
from roadtest.road.lanes import ROUTE_TYPES
from roadtest.road.plane import Points
from roadtest.road.road import END_TOLERANCE, Road

POINTS_AT_ONCE = 16_384  # keeps the intermediate arrays in the processor's cache
SEED_SPACING = 2.0  # m
NEARBY = 10.0  # m around a road's lanes
OFF_LANES, NOT_FOR_DRIVING, WRONG_WAY = 100.0, 10.0, 4.0
"""Costs, in metres from a lane's middle, by which one of several overlapping roads is chosen."""

Found = tuple[Integers, Integers, Floats, Floats]
"""An index of the roads (-1 for a point that is not finite), the lane, s and t."""


def _groups(labels: Integers, at_once: int) -> Iterator[tuple[int, Integers]]:
    """The indices that have each label, some at a time."""
    counts = np.bincount(labels)
    # NumPy sorts short integers in linear time.
    order = np.argsort(labels.astype(np.min_scalar_type(len(counts))), kind="stable")
    ends = np.cumsum(counts)
    for label in np.flatnonzero(counts).tolist():
        for first in range(ends[label] - counts[label], ends[label], at_once):
            yield label, order[first : min(first + at_once, ends[label])]


class Locator:
    def __init__(self, roads: Sequence[Road]) -> None:
        self._roads = roads
        self._numbers = {road: number for number, road in enumerate(roads)}
        self._in_junction = np.array([road.junction is not None for road in roads])
        self._starts, self._ends = np.array([(road.start, road.end) for road in roads]).T
        self._seeds: dict[Road, tuple[Floats, Any]] = {}

    def on_lines(self, lines: Sequence[CentreLine], corridor: Integers, s: Floats, t: Floats) -> Found:
        road, lane = np.empty((2, len(s)), dtype=np.int64)
        road_s, road_t = np.empty((2, len(s)))
        is_astray = np.empty(len(s), dtype=bool)
        for index, some in _groups(corridor, 8 * POINTS_AT_ONCE):
            line, along = lines[index], s[some]
            leg, found_s, road_t[some] = line.on_roads(along, t[some])
            road[some] = numbers = np.array([self._numbers[each] for each in line.roads])[leg]
            # Between two roads, a line may skip a very short third or bridge a gap.
            clipped = np.clip(found_s, self._starts[numbers], self._ends[numbers])
            is_within = (line.s[0] <= along) & (along <= line.s[-1])
            is_astray[some] = is_within & (np.abs(clipped - found_s) > END_TOLERANCE)
            road_s[some] = np.where(is_within, clipped, found_s)
        for index, some in _groups(road, POINTS_AT_ONCE):
            lane[some] = self._roads[index].lane_at(road_s[some], road_t[some])
        # In a junction, what is beside one road may be on another.
        astray = np.flatnonzero(
            (is_astray | ((lane == 0) & self._in_junction[road])) & np.isfinite(road_s + road_t)
        )
        if len(astray):
            points, heading = np.empty(len(astray), dtype=np.complex128), np.empty(len(astray))
            for index, some in _groups(corridor[astray], POINTS_AT_ONCE):
                x, y, heading[some] = lines[index].columns(s[astray[some]])[[X, Y, HEADING]]
                points[some] = x + 1j * y + 1j * t[astray[some]] * np.exp(1j * heading[some])
            found = self.at_points(points, heading)
            for whole, part in zip((road, lane, road_s, road_t), found, strict=True):
                whole[astray[found[1] != 0]] = part[found[1] != 0]
        return road, lane, road_s, road_t

    def at_points(self, points: Points, heading: Floats) -> Found:
        road, lane = np.full(len(points), -1), np.zeros(len(points), dtype=np.int64)
        s, t = np.full((2, len(points)), np.nan)
        lowest = np.full(len(points), np.inf)

        def consider(number: int, candidates: Integers) -> None:
            for first in range(0, len(candidates), POINTS_AT_ONCE):
                some = candidates[first : first + POINTS_AT_ONCE]
                cost, *found = self._on_road(self._roads[number], points[some], heading[some])
                is_better = cost < lowest[some]
                better = some[is_better]
                road[better], lowest[better] = number, cost[is_better]
                lane[better], s[better], t[better] = (each[is_better] for each in found)

        finite = np.flatnonzero(np.isfinite(points))
        by_x = finite[np.argsort(points.real[finite])]
        x, y = points.real[by_x], points.imag[by_x]
        for number, (west, east, south, north) in enumerate(self._boxes):
            first, last = np.searchsorted(x, (west, east))
            consider(number, by_x[first:last][(south <= y[first:last]) & (y[first:last] <= north)])
        remote = finite[lowest[finite] > OFF_LANES * (1 + NEARBY)]
        for number in range(len(self._roads)):
            consider(number, remote)
        return road, lane, s, t

    @cached_property
    def _boxes(self) -> list[tuple[float, float, float, float]]:
        boxes = []
        for survey in (road.survey for road in self._roads):
            x, y, reach = survey.points.real, survey.points.imag, np.abs(survey.edges).max() + NEARBY
            boxes.append((x.min() - reach, x.max() + reach, y.min() - reach, y.max() + reach))
        return boxes

    def _on_road(
        self, road: Road, points: Points, heading: Floats
    ) -> tuple[Floats, Integers, Floats, Floats]:
        """The cost of choosing this road, and the lane, s and t on it."""
        s = self._seed(road, points)
        for _ in range(3):
            inside = np.clip(s, road.start, road.end)
            poses = road.line.at(inside)
            local = (points - poses.points) * np.exp(-1j * poses.heading)
            s = inside + np.clip(local.real / np.maximum(1 - poses.curvature * local.imag, 0.1), -5.0, 5.0)
        t, edges = local.imag, road.edges_at(s)
        is_beyond = (s < road.start - END_TOLERANCE) | (s > road.end + END_TOLERANCE)
        s = np.where(is_beyond, inside + local.real, s)
        aside = np.maximum(np.maximum(edges[0] - t, t - edges[-1]), 0.0)
        outside = np.hypot(aside, np.where(is_beyond, local.real, 0.0))
        lane = np.where(is_beyond, 0, road.lane_at(s, t))
        slot, columns = np.clip((edges <= t).sum(axis=0), 1, len(edges) - 1), np.arange(len(s))
        cost = np.abs(t - (edges[slot - 1, columns] + edges[slot, columns]) / 2)
        directions = np.zeros((len(road.strips), len(edges) + 1))
        for row, strip in zip(directions, road.strips, strict=True):
            row[1 : len(strip.edges)] = [each.direction * (each.type in ROUTE_TYPES) for each in strip.lanes]
        direction = directions[np.searchsorted([strip.start for strip in road.strips[1:]], s, "right"), slot]
        against = np.nan_to_num(np.arccos(direction * np.cos(heading - poses.heading)))
        cost += np.where(direction == 0, NOT_FOR_DRIVING + WRONG_WAY * np.pi, WRONG_WAY * against)
        return np.where(lane == 0, OFF_LANES * (1 + outside), np.minimum(cost, OFF_LANES / 2)), lane, s, t

    def _seed(self, road: Road, points: Points) -> Floats:
        """An s near each point's."""
        if road not in self._seeds:
            from scipy.spatial import KDTree

            s = np.linspace(road.start, road.end, int((road.end - road.start) / SEED_SPACING) + 2)
            poses = road.line.at(s)
            self._seeds[road] = s, KDTree(np.column_stack([poses.x, poses.y]))
        s, tree = self._seeds[road]
        nearest: Floats = s[tree.query(np.column_stack([points.real, points.imag]).clip(-1e12, 1e12))[1]]
        return nearest
