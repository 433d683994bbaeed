"""Where two routes through a junction cross or merge."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from roadtest.core.arrays import Floats
from roadtest.road.corridors import HEADING, X, Y
from roadtest.road.plane import Points, project
from roadtest.road.routes import Route

STRIP_WIDTH = 2.0  # m
JOINED = 0.1  # m between two centre lines
STEP = 0.25  # m
MAX_SAMPLES = 600
MERGE_BEFORE, MERGE_AFTER = 100.0, 25.0  # m around a junction, in which merging lanes can overlap


@dataclass(frozen=True, slots=True)
class Meeting:
    """Each pair has an s on the first movement and one on the second."""

    kind: Literal["crossing", "merging"]
    s: tuple[float, float]
    """Where the centre lines cross or have joined; if they only come close, where they are closest."""
    enter: tuple[float, float]
    """Where strips 2 m wide around the two lines begin to overlap."""
    leave: tuple[float, float]
    """Where they part again. Merging strips never do: there it is `s`, or the junction's end if later."""

    def swapped(self) -> "Meeting":
        return Meeting(self.kind, self.s[::-1], self.enter[::-1], self.leave[::-1])


@dataclass(frozen=True, slots=True, eq=False)
class _Path:
    s: Floats
    points: Points
    left: Points

    @classmethod
    def of(cls, route: Route, before: float, after: float) -> "_Path":
        start, end = -min(before, route.before), route.length + min(after, route.after)
        s = np.linspace(start, end, min(math.ceil((end - start) / STEP), MAX_SAMPLES) + 2)
        columns = route.line.columns(s)
        return cls(s, columns[X] + 1j * columns[Y], 1j * np.exp(1j * columns[HEADING]))

    def clearance(self, other: "_Path") -> Floats:
        """From each cross-section of this strip to the other strip; negative where they overlap."""
        across = self.points + self.left * np.array([[-0.5], [0], [0.5]]) * STRIP_WIDTH
        distance = project(across.ravel(), other.points)[1].reshape(3, -1)
        clearance: Floats = distance.min(axis=0) - STRIP_WIDTH / 2
        return clearance

    def zero_after(self, values: Floats, index: int) -> float:
        """The s at which `values` change sign after an index; the path's end if that is beyond it."""
        if not 0 <= index < len(values) - 1:
            return float(self.s[0 if index < 0 else -1])
        share = values[index] / (values[index] - values[index + 1])
        return float(self.s[index] + share * (self.s[index + 1] - self.s[index]))

    def last_fall(self, values: Floats) -> float:
        """Where `values` turn negative, for the run that is lowest."""
        positive = np.flatnonzero(values[: len(values) - int(np.argmax(values[::-1] <= 0))] > 0)
        return self.zero_after(values, positive[-1] if len(positive) else -1)


def meet(first: Route, second: Route) -> Meeting | None:
    """None for routes that stay apart, or that start in the same lane."""
    own, other = first.passage.cells, second.passage.cells
    if own[0] is other[0]:
        return None
    return _merging(first, second) if set(own[1:]) & set(other[1:]) else _crossing(first, second)


def _merging(first: Route, second: Route) -> Meeting:
    is_early = any(each.passage.kind == "on_ramp" or len(each.passage.cells) == 2 for each in (first, second))
    a, b = (_Path.of(each, MERGE_BEFORE if is_early else 0.0, MERGE_AFTER) for each in (first, second))
    place, distance = project(a.points, b.points)
    s = a.last_fall(distance - max(JOINED, distance.min()))
    joined = s, float(np.interp(np.interp(s, a.s, place), np.arange(len(b.s)), b.s))
    enter = a.last_fall(a.clearance(b)), b.last_fall(b.clearance(a))
    return Meeting("merging", joined, enter, (max(joined[0], first.length), max(joined[1], second.length)))


def _crossing(first: Route, second: Route) -> Meeting | None:
    if min(first.length, second.length) < STEP:
        return None
    a, b = _Path.of(first, 0.0, 0.0), _Path.of(second, 0.0, 0.0)
    place, distance = project(a.points, b.points)
    if distance.min() >= STRIP_WIDTH:
        return None
    spans = []
    for path, clearance in ((a, a.clearance(b)), (b, b.clearance(a))):
        if not len(overlap := np.flatnonzero(clearance < 0)):
            return None
        spans.append((path.zero_after(clearance, overlap[0] - 1), path.zero_after(clearance, overlap[-1])))
    nearest = np.rint(place).astype(np.int64)
    side = np.copysign(distance, ((a.points - b.points[nearest]) / b.left[nearest]).real)
    crosses = np.flatnonzero((side[:-1] * side[1:] <= 0) & (side[:-1] != side[1:]) & (distance[1:] < 1))
    s = a.zero_after(side, crosses[0]) if len(crosses) else float(a.s[distance.argmin()])
    on_second = float(np.interp(np.interp(s, a.s, place), np.arange(len(b.s)), b.s))
    return Meeting("crossing", (s, on_second), (spans[0][0], spans[1][0]), (spans[0][1], spans[1][1]))
