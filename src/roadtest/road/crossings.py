"""Where a corridor passes over pedestrian crossings."""

from collections.abc import Iterable

import numpy as np

from roadtest.road import legs as knot
from roadtest.road.centre_line import CentreLine
from roadtest.road.plane import cuts
from roadtest.road.road import Road


def crossings_on(line: CentreLine, roads: Iterable[Road]) -> list[tuple[float, float]]:
    """The s of each crossing's middle, and its width along the line."""
    # A crossing on another road lies above or below this one, unless they share a junction.
    junctions = {road.junction for road in line.roads} - {None}
    near = [road for road in roads if road.crossings and (road in line.roads or road.junction in junctions)]
    points = line.knots[knot.X] + 1j * line.knots[knot.Y]
    spans: list[tuple[float, float]] = []
    for outline in (crossing.outline for road in near for crossing in road.crossings):
        step, share, sense = cuts(points[:-1], np.diff(points), outline[:-1], outline[1:])
        s = line.s[step] + share * np.diff(line.s)[step]
        order = np.lexsort((share, step))
        for entry, leaving in order.reshape(-1, 2).tolist():
            if share[entry] <= 1 and share[leaving] >= 0 and sense[entry] != sense[leaving]:
                first, last = line.s[step[entry] : step[entry] + 2]
                spans.append((max(s[entry], first), min(s[leaving], last)))
    # The steps of the line, and crossings that a map gives twice, are joined.
    joined: list[list[float]] = []
    for start, end in sorted(spans):
        if joined and start <= joined[-1][1] + 1e-6:
            joined[-1][1] = max(joined[-1][1], end)
        else:
            joined.append([start, end])
    return [(float(start + end) / 2, float(end - start)) for start, end in joined if end > start]
