"""A road measured at stations so close that all between them can be interpolated."""

import math
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from roadtest.core.arrays import Floats, Integers, Mask
from roadtest.road.bands import Band
from roadtest.road.cubics import Offsets
from roadtest.road.plane import Points
from roadtest.road.reference_line import ReferenceLine, Segment, advance

STEP, TIGHT_STEP = 1.0, 0.5  # m
TIGHT_CURVATURE = 0.02  # 1/m
DENSE_REACH = 128.0  # m from either end of a plain straight, where a route may be shifted sideways
SCRAP_LENGTH = 0.2  # m; the heading of a shorter piece says little about the road
MAX_SCRAP_RUN = 0.5  # m
NUDGE = 1e-7  # m, into a piece, so that its end is computed by its own formula
SMOOTH_GAP, SMOOTH_KINK, SMOOTH_CURVATURE_JUMP = 2e-4, 1e-4, 2e-3  # m, rad, 1/m
_CURVATURE, _SHARPNESS, _STRETCH = map(Segment._fields.index, ("curvature", "sharpness", "stretch"))


@dataclass(frozen=True, slots=True, eq=False)
class Survey:
    """Stations in the order of s. Where the road may jump or kink there are two, one for each side."""

    s: Floats
    inside: Floats
    """`s`, nudged into the piece that the station belongs to."""
    piece: Integers
    is_scrap: Mask
    points: Points
    heading: Floats
    curvature: Floats
    stretch: Floats
    edges: Floats
    """The t of every lane edge; shape (edges, stations)."""
    slopes: Floats

    def pick(self, band: Band) -> tuple[Integers, Integers, Integers]:
        """A band's stations, the part that each lies in, and its edges there, shape (edges, stations)."""
        stations = np.arange(*np.searchsorted(self.inside, (band.start, band.end)))
        part = np.searchsorted([strip.start for strip, _ in band.parts[1:]], self.inside[stations], "right")
        return stations, part, np.array([edges for _, edges in band.parts]).T[:, part]

    def lines(self, band: Band) -> tuple[Integers, Points]:
        """A band's stations, and its edges there in world coordinates."""
        stations, _, edges = self.pick(band)
        left = 1j * np.exp(1j * self.heading[stations])
        return stations, self.points[stations] + left * self.edges[edges, stations]


def survey(line: ReferenceLine, edges: Offsets, start: float, end: float) -> Survey:
    bounds = sorted({start, end, *(s for s in [*_breaks(line), *edges.starts.tolist()] if start < s < end)})
    bends = _sharpest(line, end)
    first_segments = np.searchsorted(line.joints, bounds[:-1], "right")
    last_segments = np.searchsorted(line.joints, bounds[1:], "left")
    varies = np.abs(edges.coefficients[1:]).max(axis=(0, 1))[edges.piece(np.array(bounds[:-1]))]
    pieces, scraps, sound_until = [], [], start
    for index, (first, last) in enumerate(pairwise(bounds)):
        bend = max(bends[first_segments[index] : last_segments[index] + 1])
        pieces.append(_stations(first, last, bend, plain=not (bend or varies[index])))
        scraps.append(last - first < SCRAP_LENGTH and last - sound_until < MAX_SCRAP_RUN)
        sound_until = sound_until if scraps[-1] else last
    s, piece = np.concatenate(pieces), np.repeat(np.arange(len(pieces)), [len(each) for each in pieces])
    low, high = np.array(bounds[:-1])[piece], np.array(bounds[1:])[piece]
    nudge = np.minimum(NUDGE, (high - low) / 4)
    inside = np.clip(s, low + nudge, high - nudge)
    segments, strip = line.segments[:, np.searchsorted(line.joints, inside, "right")], edges.piece(inside)
    poses = advance(segments, s)
    return Survey(
        s,
        inside,
        piece,
        np.array(scraps)[piece],
        poses.points,
        poses.heading,
        poses.curvature,
        segments[_STRETCH],
        edges.on(strip, s),
        edges.slopes_on(strip, s),
    )


def _breaks(line: ReferenceLine) -> list[float]:
    if not len(line.joints):
        return []
    gaps, kinks = line.mismatches()
    s, curvature, sharpness = line.segments[[0, _CURVATURE, _SHARPNESS]]
    jumps = np.abs(np.diff(curvature) - sharpness[:-1] * np.diff(s))
    breaks = (gaps > SMOOTH_GAP) | (kinks > SMOOTH_KINK) | (jumps > SMOOTH_CURVATURE_JUMP)
    return list(line.joints[breaks].tolist())


def _sharpest(line: ReferenceLine, end: float) -> list[float]:
    """The largest curvature of each segment."""
    s, curvature, sharpness = line.segments[[0, _CURVATURE, _SHARPNESS]]
    at_end = curvature + sharpness * (np.append(s[1:], end) - s)
    return list(np.maximum(np.abs(curvature), np.abs(at_end)).tolist())


def _stations(first: float, last: float, bend: float, plain: bool) -> Floats:
    if plain and last - first > 3 * DENSE_REACH:
        reach = np.arange(0.0, DENSE_REACH, STEP)
        return np.concatenate([first + reach, last - reach[::-1]])
    steps = math.ceil((last - first) / (TIGHT_STEP if bend > TIGHT_CURVATURE else STEP))
    stations = first + np.arange(steps + 1) * ((last - first) / steps)
    stations[-1] = last
    return stations
