"""Placing: where along and across the corridors of a map the tracks run."""

from dataclasses import dataclass

import numpy as np

from roadtest.core.arrays import Floats, Integers
from roadtest.core.compiled import inlined, kernel
from roadtest.methods.mining.ragged import edges_of, runs_of, spread
from roadtest.methods.mining.tracks import Tracks
from roadtest.motion.categories import CATEGORIES
from roadtest.road.corridors import CURVATURE, FIRST_EDGE, HEADING, PAVED_LEFT, PAVED_RIGHT, Corridors, X, Y
from roadtest.scenario.whereabouts import NO_CORRIDOR

S, T, LANE, MARGIN = range(4)
"""Rows of `Stints.places`, with the meanings that they have in a trace."""
_BESIDE_ROAD, _BESIDE_FOR_WALKERS, _PAST_END = 3.0, 15.0, 2.0  # m
_LEAST_ALIGNED = 0.3
"""The cosine of a motor vehicle's heading to a corridor on which it counts as driving."""
_MANOEUVRING = 3.0
"""m/s. Below this a vehicle stays on its corridor whichever way it seems to face."""
_ROAMERS = [list(CATEGORIES).index(name) for name in ("bicycle", "pedestrian", "object")]
_SEED_SPACING = 20.0  # m


@dataclass(frozen=True, slots=True)
class Stints:
    """A stint is a track for as long as it is on one corridor. Those overlap, so a track may have many."""

    track: Integers
    corridor: Integers
    first: Integers
    """The step of its first sample."""
    edges: Integers
    """Stint i has the columns `edges[i]:edges[i + 1]` of `places`."""
    places: Floats

    @property
    def counts(self) -> Integers:
        return np.diff(self.edges)

    @property
    def last(self) -> Integers:
        return self.first + self.counts - 1

    def samples_in(self, tracks: Tracks) -> Integers:
        """For each column of `places`, the index of its sample among the tracks'."""
        return spread(tracks.edges[self.track] + self.first - tracks.first[self.track], self.counts)


def place(tracks: Tracks, corridors: Corridors | None) -> Stints:
    """With no corridors each track is one stint, whose `s` is the distance that it has covered."""
    if corridors is None:
        return _unmapped(tracks)
    roams, begins = np.isin(tracks.category, _ROAMERS), tracks.edges[:-1]
    traits = np.column_stack(
        [
            tracks.length,
            tracks.width,
            np.where(roams, _BESIDE_FOR_WALKERS, _BESIDE_ROAD),
            np.where(roams, -2.0, _LEAST_ALIGNED),
        ]
    )
    boxes = [
        (np.minimum.reduceat(own, begins), np.maximum.reduceat(own, begins)) for own in (tracks.x, tracks.y)
    ]
    parts, places = [np.zeros((4, 0), dtype=np.int64)], [np.zeros((4, 0))]
    for corridor, first_row in enumerate(corridors.first_row):
        rows, spacing = corridors.table[first_row:][: corridors.rows[corridor]], corridors.spacing[corridor]
        reach = np.abs(rows[:, [PAVED_RIGHT, PAVED_LEFT]]).max() + _BESIDE_FOR_WALKERS + spacing / 4
        near = np.ones(len(begins), dtype=np.bool_)
        for (low, high), column in zip(boxes, (X, Y), strict=True):
            near &= (high >= rows[:, column].min() - reach) & (low <= rows[:, column].max() + reach)
        chosen = np.flatnonzero(near)
        edges = edges_of(tracks.counts[chosen])
        found = np.full((4, edges[-1]), np.nan)
        _project(
            (tracks.x, tracks.y, tracks.heading, tracks.speed),
            begins[chosen],
            edges,
            traits[chosen],
            (rows, np.cos(rows[:, HEADING]), np.sin(rows[:, HEADING])),
            spacing,
            (
                corridors.lanes[corridor],
                max(corridors.lanes[corridor] + 1, len(np.unique(rows[0, FIRST_EDGE:])) - 1),
            ),
            found,
        )
        firsts, counts = runs_of(~np.isnan(found[S]), edges)
        firsts, counts = firsts[counts > 2], counts[counts > 2]
        own = np.searchsorted(edges, firsts, side="right") - 1
        first = tracks.first[chosen[own]] + firsts - edges[own]
        parts.append(np.array([chosen[own], np.full(len(own), corridor), first, counts]))
        found[S] += corridors.start[corridor]
        places.append(found if counts.sum() == edges[-1] else found[:, spread(firsts, counts)])
    track, corridor_of, first, counts = np.concatenate(parts, axis=1)
    stints = Stints(
        track, corridor_of, first, edges_of(counts), np.ascontiguousarray(np.concatenate(places, axis=1))
    )
    if len(corridors.lanes) > 1:
        # What is off one corridor may be well on another.
        samples, margins = stints.samples_in(tracks), np.full(len(tracks.x), -np.inf)
        np.maximum.at(margins, samples, stints.places[MARGIN])
        stints.places[MARGIN] = margins[samples]
    return stints


def _unmapped(tracks: Tracks) -> Stints:
    places = np.zeros((4, len(tracks.x)))
    places[S, 1:] = np.cumsum(np.hypot(np.diff(tracks.x), np.diff(tracks.y)))
    places[S] -= np.repeat(places[S, tracks.edges[:-1]], tracks.counts)
    places[LANE], places[MARGIN] = np.nan, np.inf
    every = np.arange(len(tracks.first))
    return Stints(every, np.full(len(every), NO_CORRIDOR), tracks.first, tracks.edges, places)


@inlined
def _nearest_row(rows: Floats, spacing: float, x: float, y: float) -> int:
    best, least = 0, np.inf
    for row in range(0, len(rows), min(max(int(_SEED_SPACING / spacing), 1), len(rows) // 8 + 1)):
        squared = (rows[row, X] - x) ** 2 + (rows[row, Y] - y) ** 2
        if squared < least:
            best, least = row, squared
    return best


@inlined
def _onto_line(
    line: tuple[Floats, Floats, Floats], spacing: float, row: int, x: float, y: float
) -> tuple[int, float, float]:
    """The row nearest to a point, starting from a guess, and the point's s from that row and its t."""
    rows, cos, sin = line
    along = t = 0.0
    for attempt in range(8):
        dx, dy, curvature = x - rows[row, X], y - rows[row, Y], rows[row, CURVATURE]
        forward, left = dx * cos[row] + dy * sin[row], dy * cos[row] - dx * sin[row]
        along = forward / max(1 - curvature * left, 0.5)
        t = left - 0.5 * curvature * along * forward
        better = min(max(row + int(np.rint(along / spacing)), 0), len(rows) - 1)
        if better == row or abs(along) < 0.6 * spacing or attempt == 7:
            break
        row = better
    return row, along, t


@kernel
def _project(
    poses: tuple[Floats, Floats, Floats, Floats],
    begins: Integers,
    edges: Integers,
    traits: Floats,
    line: tuple[Floats, Floats, Floats],
    spacing: float,
    lanes: tuple[int, int],
    found: Floats,
) -> None:
    """Fill `found` where the tracks are on one corridor. `s` is from the corridor's start.

    `lanes` has its number of lanes, and the highest number that a lane beside them gets.
    """
    (xs, ys, headings, speeds), rows = poses, line[0]
    for track in range(len(begins)):
        length, width, beside, aligned = (
            traits[track, 0],
            traits[track, 1],
            traits[track, 2],
            traits[track, 3],
        )
        row, away, from_x, from_y = -1, 0.0, 0.0, 0.0
        for at in range(edges[track], edges[track + 1]):
            sample = begins[track] + at - edges[track]
            x, y = xs[sample], ys[sample]
            if (x - from_x) ** 2 + (y - from_y) ** 2 < away**2:
                continue
            row, along, t = _onto_line(
                line, spacing, row if row >= 0 else _nearest_row(rows, spacing, x, y), x, y
            )
            s = row * spacing + along
            other = min(row + 1, len(rows) - 1) if along > 0 else max(row - 1, 0)
            share = min(abs(along) / spacing, 1.0)
            to_right = t - _between(rows, row, other, share, PAVED_RIGHT)
            to_left = _between(rows, row, other, share, PAVED_LEFT) - t
            off = max(max(-s, s - (len(rows) - 1) * spacing) - _PAST_END, -min(to_right, to_left) - beside)
            if off > 0 or abs(along) > spacing + _PAST_END:
                # It cannot be on the corridor before it has come about that far.
                row, away, from_x, from_y = -1, min(max(off, 0.0) / 2, _SEED_SPACING), x, y
                continue
            away, angle = 0.0, headings[sample] - rows[row, HEADING] - rows[row, CURVATURE] * along
            cos = 1.0 if np.isnan(angle) else np.cos(angle)
            is_on = at > edges[track] and not np.isnan(found[S, at - 1])
            if cos < aligned and not (is_on and speeds[sample] < _MANOEUVRING):
                continue
            lane = 1
            while lane < lanes[0] and t > _between(rows, row, other, share, FIRST_EDGE + lane):
                lane += 1
            right = _between(rows, row, other, share, FIRST_EDGE + lane - 1)
            left = _between(rows, row, other, share, FIRST_EDGE + lane)
            found[S, at], found[T, at] = s, t
            found[LANE, at] = min(
                max(lane - 0.5 + (t - right) / max(left - right, 0.5), -0.49), lanes[1] + 0.49
            )
            across = length * np.sqrt(1 - cos * cos) + width * abs(cos)
            found[MARGIN, at] = min(to_right, to_left) - across / 2


@inlined
def _between(rows: Floats, row: int, other: int, share: float, column: int) -> float:
    return float(rows[row, column] + (rows[other, column] - rows[row, column]) * share)
