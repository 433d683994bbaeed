"""Spells: the stretches of a recording through which a driver rides along with one vehicle."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from roadtest.core.arrays import Floats, Integers
from roadtest.formats.drives import Drive
from roadtest.methods.mining.casting import MOTORED
from roadtest.methods.mining.intake import being_driven
from roadtest.methods.mining.placing import LANE, MARGIN, S, Stints, place
from roadtest.methods.mining.ragged import edges_of, runs_of, spread
from roadtest.methods.mining.tracks import Tracks, clean
from roadtest.road.corridors import FIRST_EDGE, HEADING, SPEED_LIMIT, Corridors
from roadtest.road.network import RoadMap
from roadtest.road.places import rows_at
from roadtest.road.tabulation import Sampled, tabulate

SHORTEST = 1.0  # s
_PATH_SPACING, _PATH_RUN_OUT, _PATH_WIDTH, _PATH_ROOM = 1.0, 250.0, 3.5, 1000.0  # m
_PATH_CHORD = 3
"""The rows to either side over which a path's heading is taken."""


@dataclass(frozen=True, eq=False)
class Paths(RoadMap):
    """For logs without a map: each ego's own path is a corridor of one lane, with no edge near it."""

    lines: Sequence[Sampled] = field(default=(), repr=False)

    @cached_property
    def corridors(self) -> Corridors:
        return tabulate(self.lines, [0.0] * len(self.lines))


@dataclass(frozen=True)
class Spells:
    tracks: Tracks
    stints: Stints
    """One for each spell. Those of one track do not overlap."""
    road: RoadMap
    recorded: float
    """The seconds for which the egos were recorded, in a spell or not."""

    @cached_property
    def samples(self) -> Integers:
        """For each sample of the spells, its index among the tracks'."""
        return self.stints.samples_in(self.tracks)

    @cached_property
    def top_speed(self) -> Floats:
        return np.maximum.reduceat(self.tracks.speed, self.tracks.edges[:-1])[self.stints.track]

    def states(self, spell: Integers, steps: Integers) -> Floats:
        """The columns of a trace at steps from each spell's beginning. Beyond its end, the last."""
        at = self.stints.edges[spell] + np.minimum(steps, self.stints.counts[spell] - 1)
        own, tracks = self.samples[at], self.tracks
        poses = [values[own] for values in (tracks.x, tracks.y, tracks.heading, tracks.speed)]
        return np.array([*poses, *self.stints.places[:, at]])

    def limit(self, spell: Integers, s: Floats) -> Floats:
        corridors = self.road.corridors
        return corridors.table[:, SPEED_LIMIT].take(rows_at(corridors, self.stints.corridor[spell], s)[0])


def spells_in(drives: Sequence[Drive], dt: float) -> Spells:
    """The drives share their map, or have none."""
    tracks = clean(drives, dt)
    is_ego = being_driven(tracks, MOTORED, as_ego=True)
    is_ego &= np.isfinite(tracks.heading[tracks.edges[:-1]]) & (tracks.counts * dt > SHORTEST)
    egos, road = np.flatnonzero(is_ego), drives[0].road
    recorded = float((tracks.counts[egos] - 1).sum() * dt)
    if road is None or not len(egos):
        return Spells(tracks, *_on_own_paths(tracks, egos), recorded)
    corridors = road.unbroken.corridors
    stints = _in_lanes(place(tracks, corridors), is_ego, corridors, dt)
    return Spells(tracks, stints, road.unbroken, recorded)


def _in_lanes(stints: Stints, is_ego: np.ndarray, corridors: Corridors, dt: float) -> Stints:
    """The parts that lie within a corridor's lanes. Where corridors overlap, the longer part goes first."""
    lanes, counts = corridors.lanes[stints.corridor], stints.counts
    inside = np.abs(stints.places[LANE] - np.repeat((lanes + 1) / 2, counts)) <= np.repeat(lanes / 2, counts)
    firsts, lengths = runs_of(inside & np.repeat(is_ego[stints.track], counts), stints.edges)
    owner = np.searchsorted(stints.edges, firsts, side="right") - 1
    taken: dict[int, list[tuple[int, int]]] = {}
    kept = []
    for run in np.argsort(-lengths, kind="stable").tolist():
        stint = owner[run]
        shift, others = stints.first[stint] - stints.edges[stint], taken.setdefault(stints.track[stint], [])
        begin, end = firsts[run] + shift, firsts[run] + lengths[run] + shift
        for other_begin, other_end in others:
            begin = other_end if other_begin <= begin < other_end else begin
            end = other_begin if other_begin < end <= other_end else end
        if (end - begin) * dt > SHORTEST:
            others.append((begin, end))
            kept.append((stints.track[stint], begin, stints.corridor[stint], begin - shift, end - begin))
    track, first, corridor, column, count = np.array(sorted(kept), dtype=np.int64).reshape(-1, 5).T
    return Stints(track, corridor, first, edges_of(count), stints.places[:, spread(column, count)])


def _on_own_paths(tracks: Tracks, egos: Integers) -> tuple[Stints, Paths]:
    edges, lines = edges_of(tracks.counts[egos]), []
    places = np.zeros((4, edges[-1]))
    places[LANE], places[MARGIN] = 1.0, _PATH_ROOM
    for index, track in enumerate(egos.tolist()):
        own = slice(tracks.edges[track], tracks.edges[track + 1])
        points, ahead = tracks.x[own] + 1j * tracks.y[own], np.exp(1j * tracks.heading[own])
        # Only progress counts, so that the jitter of a standing vehicle adds no road.
        progress = np.cumsum((np.diff(points, prepend=points[0]) / ahead).real)
        places[S, edges[index] : edges[index + 1]] = progress
        lines.append(_line(np.maximum.accumulate(progress), points, ahead))
    stints = Stints(egos, np.arange(len(egos)), tracks.first[egos], edges, places)
    return stints, Paths("paths", None, {}, lines=lines)


def _line(along: Floats, points: np.ndarray, ahead: np.ndarray) -> Sampled:
    """It goes straight on at both ends."""
    s = np.arange(-_PATH_RUN_OUT, along[-1] + _PATH_RUN_OUT, _PATH_SPACING)
    line = (
        np.interp(s, along, points) + np.minimum(s, 0) * ahead[0] + np.maximum(s - along[-1], 0) * ahead[-1]
    )
    padded = np.pad(line, _PATH_CHORD, "edge")
    columns = np.empty((FIRST_EDGE + 2, len(s)))
    heading = np.unwrap(np.angle(padded[2 * _PATH_CHORD :] - padded[: -2 * _PATH_CHORD]))
    columns[: HEADING + 2] = line.real, line.imag, heading, np.gradient(heading, _PATH_SPACING)
    columns[HEADING + 2 :].T[:] = -_PATH_ROOM, _PATH_ROOM, np.inf, -_PATH_WIDTH / 2, _PATH_WIDTH / 2
    return float(s[0]), float(s[-1]), columns
