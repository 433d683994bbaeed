"""A road cut crosswise into strips, so short that nothing about the lanes changes in kind within one."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from operator import attrgetter
from typing import TypeVar

from roadtest.road.cubics import Cubic
from roadtest.road.lanes import Lane, LaneSection, Limit, Mark, Paint

DRIVABLE_WIDTH = 2.5 - 1e-9  # m; a lane of exactly 2.5 m counts, whatever the rounding
SLIVER_WIDTH = 0.05  # m; a narrower lane does not part its neighbours

Record = TypeVar("Record", Cubic, Mark, Limit)
_start = attrgetter("start")


@dataclass(frozen=True, slots=True)
class Strip:
    """A part of a road in which each edge is one cubic, no mark or limit changes, and no width
    passes a threshold.

    Lanes go from right to left; lane i lies between the edges i and i + 1.
    """

    start: float
    end: float
    lanes: tuple[Lane, ...]
    edges: tuple[Cubic, ...]

    @property
    def middle(self) -> float:
        return (self.start + self.end) / 2

    def width(self, index: int) -> float:
        return self.edges[index + 1].at(self.middle) - self.edges[index].at(self.middle)

    def painted(self, paint: Paint) -> set[int]:
        """The edges that carry a line of this kind."""
        return {
            index + (lane.id > 0)
            for index, lane in enumerate(self.lanes)
            if lane.marks
            and lane.marks[0].start <= self.middle
            and _in_force(lane.marks, self.middle).paint is paint
        }


def cut(
    sections: Sequence[LaneSection], lane_offsets: Sequence[Cubic], end: float, places: Sequence[float]
) -> Iterator[Strip]:
    """The strips of a road, in the order of s. They are also cut at the sorted `places`."""
    section_ends = [min(section.start, end) for section in sections[1:]] + [end]
    for section, section_end in zip(sections, section_ends, strict=True):
        if section.start >= section_end:
            continue
        lanes = section.lanes
        changes = _starts_within(lane_offsets, section.start, section_end)
        changes.update(places[bisect_right(places, section.start) : bisect_left(places, section_end)])
        for lane in lanes:
            changes |= _starts_within(lane.widths or lane.borders, section.start, section_end)
            changes |= _starts_within(lane.marks, section.start, section_end)
            changes |= _starts_within(lane.limits, section.start, section_end)
        for first, last in pairwise(sorted({section.start, *changes, section_end})):
            center = _in_force(lane_offsets, first).restarted(first) if lane_offsets else Cubic(first)
            edges = (*reversed(_edges(center, section.right)), *_edges(center, section.left))
            yield from _cut_at_thresholds(Strip(first, last, lanes, edges))


def limit_at(limits: Sequence[Limit], s: float) -> float | None:
    return _in_force(limits, s).speed if limits and limits[0].start <= s else None


def _in_force(records: Sequence[Record], s: float) -> Record:
    return records[max(bisect_right(records, s, key=_start) - 1, 0)]


def _starts_within(records: Sequence[Record], start: float, end: float) -> set[float]:
    within = records[bisect_right(records, start, key=_start) : bisect_left(records, end, key=_start)]
    return {record.start for record in within}


def _edges(center: Cubic, side: Sequence[Lane]) -> list[Cubic]:
    edges = [center]
    for lane in side:
        if lane.widths:
            edges.append(edges[-1].plus(_in_force(lane.widths, center.start), 1 if lane.id > 0 else -1))
        else:
            edges.append(_in_force(lane.borders, center.start).restarted(center.start))
    return edges


def _cut_at_thresholds(strip: Strip) -> Iterator[Strip]:
    widths = [left.plus(right, -1) for right, left in pairwise(strip.edges)]
    crossings = {
        s
        for width in widths
        for threshold in (SLIVER_WIDTH, DRIVABLE_WIDTH)
        for s in width.crossings(threshold, strip.end)
    }
    for start, end in pairwise(sorted({strip.start, *crossings, strip.end})):
        yield Strip(start, end, strip.lanes, tuple(edge.restarted(start) for edge in strip.edges))
