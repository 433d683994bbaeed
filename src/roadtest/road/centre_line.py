"""A corridor's centre line: one smooth curve over all its legs, measured by its own length."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from roadtest.core.arrays import Floats, Integers
from roadtest.road import corridors as table
from roadtest.road import legs as knot
from roadtest.road.legs import Leg
from roadtest.road.mending import Reach, distances, mended
from roadtest.road.road import Road

CURVATURE_REACH = 0.5  # m to either side, over which the curvature is averaged


@dataclass(frozen=True, slots=True, eq=False)
class CentreLine:
    roads: tuple[Road, ...]
    """The road of each leg."""
    s: Floats
    knots: Floats

    @classmethod
    def through(
        cls, legs: Sequence[Leg], parts: Sequence[Floats], lane_changes: Mapping[int, Reach]
    ) -> "CentreLine | None":
        """From each leg's knots, with s = 0 at the first. None if they are too few to make a line."""
        knots = np.concatenate(parts, axis=1)
        if knots.shape[1] < 2:
            return None
        knots[knot.LEG] = np.repeat(np.arange(len(parts)), [part.shape[1] for part in parts])
        knots = mended(knots, lane_changes)
        s = distances(knots)
        return cls(tuple(leg.road for leg in legs), s, knots) if s[-1] > 0 else None

    def start_of(self, leg: int) -> float:
        return float(self.s[min(int(np.searchsorted(self.knots[knot.LEG], leg)), len(self.s) - 1)])

    def counted_from(self, zero: float) -> "CentreLine":
        return replace(self, s=self.s - zero)

    def heading(self, s: Floats) -> Floats:
        heading: Floats = np.interp(s, self.s, self.knots[knot.HEADING])
        return heading

    def columns(self, s: Floats) -> Floats:
        """The columns of `Corridors.table` at each s; shape (columns, len(s))."""
        index, share = self._between(s)
        here, there = self.knots.take(index, axis=1), self.knots.take(index + 1, axis=1)
        columns = np.empty((table.FIRST_EDGE + len(here) - knot.FIRST_EDGE, len(s)))
        dx, dy, turn = there[: knot.ROAD_S] - here[: knot.ROAD_S]
        bulge = turn * share * (1 - share) / 2
        columns[table.X] = here[knot.X] + share * dx + bulge * dy
        columns[table.Y] = here[knot.Y] + share * dy - bulge * dx
        columns[table.HEADING] = here[knot.HEADING] + share * turn
        behind, ahead = (
            np.maximum(s - CURVATURE_REACH, self.s[0]),
            np.minimum(s + CURVATURE_REACH, self.s[-1]),
        )
        columns[table.CURVATURE] = (self.heading(ahead) - self.heading(behind)) / (ahead - behind)
        columns[table.SPEED_LIMIT] = here[knot.LIMIT]
        offsets = here[knot.RIGHT :] + share * (there[knot.RIGHT :] - here[knot.RIGHT :])
        columns[[table.PAVED_RIGHT, table.PAVED_LEFT]], columns[table.FIRST_EDGE :] = offsets[:2], offsets[2:]
        return columns

    def on_roads(self, s: Floats, t: Floats) -> tuple[Integers, Floats, Floats]:
        """The leg, and its road's s and t. Beyond an end, the line goes on along its road."""
        road_s, road_t, skew, rate, leg = self.knots[knot.ROAD_S : knot.PIECE]
        index = np.searchsorted(self.s[1:-1], s, side="right")
        inside = np.clip(s, self.s[0], self.s[-1])
        past, own_rate = inside - self.s[index], rate[index]

        def along(values: Floats, at_change_of_road: Floats) -> Floats:
            slopes = np.where(np.diff(leg), at_change_of_road[:-1], np.diff(values) / np.diff(self.s))
            return values[index] + slopes[index] * past

        found_s = along(road_s, rate * np.cos(skew)) + (s - inside) * own_rate
        found_t = along(road_t, np.sign(rate) * np.sin(skew))
        if skew.any():
            angle = along(skew, np.zeros(len(skew)))
            found_s, t = found_s - t * np.sin(angle) * own_rate, t * np.cos(angle)
        return leg.astype(np.int64)[index], found_s, found_t + t * np.sign(own_rate)

    def _between(self, s: Floats) -> tuple[Integers, Floats]:
        index = np.searchsorted(self.s[1:-1], s, side="right")
        return index, (s - self.s[index]) / (self.s[index + 1] - self.s[index])
