"""A map: roads by their ids, and the corridors on them."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

from roadtest.core.arrays import Floats, Integers
from roadtest.core.errors import InputError, Location, suggest
from roadtest.road.carriageways import Carriageway, carriageways
from roadtest.road.corridors import Corridors
from roadtest.road.drawing import Drawing, draw
from roadtest.road.road import Road
from roadtest.road.tabulation import tabulate

END_TOLERANCE = 1e-3  # m; a length rounded to millimetres is still on the road
POINTS_AT_ONCE = 8192  # keeps the intermediate arrays of `locate` in the processor's cache


@dataclass(frozen=True, eq=False)
class RoadMap:
    """An OpenDRIVE map or a built-in road."""

    name: str
    file: Path | None
    roads: Mapping[str, Road] = field(repr=False)
    origin: float = math.nan
    """The corridors' `origin`."""

    @overload
    def lane_center(self, road: str, lane: int, s: float) -> tuple[float, float]: ...
    @overload
    def lane_center(self, road: str, lane: int, s: Floats | list[float]) -> tuple[Floats, Floats]: ...
    def lane_center(self, road: str, lane: int, s: ArrayLike) -> tuple[float, float] | tuple[Floats, Floats]:
        """The x and y of a lane's middle, by OpenDRIVE's ids: floats for one `s`, arrays for an array."""
        found = self._road(str(road))
        places = np.asarray(s, dtype=float).ravel()
        on_road = (found.start - END_TOLERANCE <= places) & (places <= found.end + END_TOLERANCE)
        if not on_road.all():
            raise self._error(
                f"s = {places[~on_road][0]:g} m is not on road '{road}'.",
                f"Give an s from {found.start:g} to {found.end:.3f} m.",
            )
        t = found.lane_middle(lane, places)
        if len(without_lane := places[np.isnan(t)]):
            there = next((each for each in found.strips if without_lane[0] < each.end), found.strips[-1])
            raise self._error(
                f"Road '{road}' has no lane {lane!r} at s = {without_lane[0]:g} m.",
                f"The lanes there are {there.lanes[0].id} to {there.lanes[-1].id}.",
            )
        x, y = found.line.at(places).beside(t)
        shape = np.shape(s)
        return (x.reshape(shape), y.reshape(shape)) if shape else (float(x[0]), float(y[0]))

    @cached_property
    def corridors(self) -> Corridors:
        """The stretches on which a test can be placed."""
        return tabulate(self._carriageways, self.origin)

    def locate(
        self, corridor: Integers, s: Floats, t: Floats
    ) -> tuple[NDArray[np.str_], Integers, Floats, Floats]:
        """OpenDRIVE's road, lane, s and t for places in corridors' coordinates.

        The lane is 0 off every lane. The arguments broadcast, and `s` may lie beyond a corridor's ends.
        """
        shape = np.broadcast_shapes(np.shape(corridor), np.shape(s), np.shape(t))
        corridor = np.broadcast_to(corridor, shape).ravel()
        s, t = np.broadcast_to(s, shape).ravel(), np.broadcast_to(t, shape).ravel()
        lane, road_s, road_t = np.empty(len(s), dtype=np.int64), np.empty(len(s)), np.empty(len(s))
        order, counts = np.argsort(corridor, kind="stable"), np.bincount(corridor)
        for index, members in enumerate(np.split(order, np.cumsum(counts)[:-1])):
            for first in range(0, len(members), POINTS_AT_ONCE):
                way, some = self._carriageways[index], members[first : first + POINTS_AT_ONCE]
                road_s[some] = along = way.convert(s[some])
                road_t[some] = across = t[some] * int(way.direction)
                lane[some] = way.road.lane_at(along, across)
        road = np.array([way.road.id for way in self._carriageways], dtype=np.str_)[corridor]
        return road.reshape(shape), lane.reshape(shape), road_s.reshape(shape), road_t.reshape(shape)

    def drawing(self, corridor: int, s_from: float, s_to: float) -> Drawing:
        """The whole width of a corridor's road between two of the corridor's s, as far as the road goes."""
        way = self._carriageways[corridor]
        return draw(way.road, *sorted([way.convert(s_from), way.convert(s_to)]))

    @cached_property
    def _carriageways(self) -> list[Carriageway]:
        return [way for road in self.roads.values() for way in carriageways(road)]

    def _road(self, road: str) -> Road:
        if road not in self.roads:
            raise self._error(f"The map has no road '{road}'.", suggest(road, self.roads))
        return self.roads[road]

    def _error(self, cause: str, remedy: str) -> InputError:
        return InputError(cause, Location(str(self.file or self.name)), remedy)
