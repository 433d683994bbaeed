"""One road: a reference line with lanes beside it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from roadtest.core.arrays import Floats, Integers
from roadtest.road.cubics import Cubic, Offsets
from roadtest.road.furniture import Crossing, Signal
from roadtest.road.lanes import LaneSection, Limit
from roadtest.road.links import Link
from roadtest.road.reference_line import ReferenceLine
from roadtest.road.strips import Strip, cut
from roadtest.road.survey import Survey, survey

END_TOLERANCE = 1e-3  # m; a length rounded to millimetres is still on the road


@dataclass(frozen=True, eq=False)
class Road:
    """A road, in OpenDRIVE's coordinates: s along the reference line, and t to its left."""

    id: str
    start: float
    end: float
    line: ReferenceLine
    sections: tuple[LaneSection, ...]
    lane_offsets: tuple[Cubic, ...] = ()
    junction: str | None = None
    predecessor: Link | None = None
    successor: Link | None = None
    limits: tuple[Limit, ...] = ()
    signals: tuple[Signal, ...] = ()
    """In the order of s."""
    crossings: tuple[Crossing, ...] = ()
    left_hand: bool = False

    @cached_property
    def strips(self) -> tuple[Strip, ...]:
        places = [limit.start for limit in self.limits]
        places += [signal.s for signal in self.signals if signal.kind == "speed"]
        return tuple(cut(self.sections, self.lane_offsets, self.end, sorted(places)))

    @cached_property
    def survey(self) -> Survey:
        return survey(self.line, self._edges, self.start, self.end)

    def edges_at(self, s: Floats) -> Floats:
        """The t of all lanes' edges, from right to left; shape (edges, len(s))."""
        s = np.clip(s, self.start, self.end)
        return self._edges.on(self._edges.piece(s), s)

    def lane_at(self, s: Floats, t: Floats) -> Integers:
        """The lane at each place, or 0. Beyond its ends the road is as it is at the end."""
        s = np.clip(s, self.start, self.end)
        strip = self._edges.piece(s)
        lanes: Integers = self._lane_ids[strip, (self._edges.on(strip, s) <= t).sum(axis=0)]
        return lanes

    def nearest_s(self, point: complex) -> float:
        survey = self.survey
        nearest = np.abs(survey.points - point).argmin()
        ahead = ((point - survey.points[nearest]) * np.exp(-1j * survey.heading[nearest])).real
        return float(np.clip(survey.s[nearest] + ahead, self.start, self.end))

    def lane_middle(self, lane: int, s: Floats) -> Floats:
        """The t of a lane's middle at each s; NaN where there is no such lane."""
        # Slot n lies between the edges n - 1 and n. The centre lane follows the right-hand lanes.
        slots = (self._lane_ids < 0).sum(axis=1) + 1 + lane
        exists = (self._lane_ids == lane).any(axis=1)
        strip = self._edges.piece(s)
        # The s at which a lane ends is still part of it.
        strip = np.where(exists[strip], strip, np.searchsorted(self._edges.starts[1:], s, side="left"))
        slot = np.where(exists, slots, 1)[strip]
        edges, points = self._edges.on(strip, s), np.arange(len(s))
        return np.where(exists[strip], (edges[slot - 1, points] + edges[slot, points]) / 2, np.nan)

    @cached_property
    def _edges(self) -> Offsets:
        """Every edge of every strip; a strip with fewer edges than the others repeats its last."""
        most = max(len(strip.edges) for strip in self.strips)
        return Offsets.of([(strip.edges + strip.edges[-1:] * most)[:most] for strip in self.strips])

    @cached_property
    def _lane_ids(self) -> Integers:
        """The lane, by strip and by the number of edges to a place's right."""
        ids = np.zeros((len(self.strips), self._edges.coefficients.shape[1] + 1), dtype=np.int64)
        for row, strip in zip(ids, self.strips, strict=True):
            row[1 : len(strip.edges)] = [lane.id for lane in strip.lanes]
        return ids
