"""Cleaned tracks on their map, and the traces that are cut from them."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from roadtest.core.arrays import Floats, Integers, Mask
from roadtest.core.compiled import kernel
from roadtest.core.elementwise import cos_sin
from roadtest.core.errors import InputError, Location
from roadtest.core.runs import RUN
from roadtest.core.trace import COLUMNS, Trace
from roadtest.methods.mining.gates import Readings
from roadtest.methods.mining.placing import LANE, S, Stints, place
from roadtest.methods.mining.ragged import spread
from roadtest.methods.mining.tracks import Tracks
from roadtest.motion.boxes import Box, Pose, box_at, clearance, time_to_collision, time_to_touch
from roadtest.road.corridors import HEADING, Corridors
from roadtest.road.places import rows_at

_X, _Y, _HEADING, _SPEED, _S, _T = range(6)
_SAMPLES_AT_ONCE, _TESTS_AT_ONCE = 150_000, 64
_FREE_PAIRS, _MOST_NEAR = 200_000, 20
_GLANCE = 0.5
"""Seconds between the moments at which all tracks are searched for contacts."""
_PARTS_OF_A_STEP = 16
_LEEWAY = 1.0
"""Metres that two tracks may close between glances, beyond what their velocities tell."""


class Brushes(NamedTuple):
    """The steps at which two tracks touch. From either's side, sorted by track and step."""

    track: Integers
    step: Integers
    other: Integers
    overlap: Mask
    """At the step, or before the next."""
    touching: Mask
    """As `Traffic.touching` has it."""


@dataclass(frozen=True)
class Traffic:
    tracks: Tracks
    stints: Stints
    corridors: Corridors | None

    @cached_property
    def readings(self) -> Readings:
        """With no map, `x` and `y` stand in the places of `s` and `lane`."""
        tracks, stints = self.tracks, self.stints
        if self.corridors is None:
            values = np.array([tracks.x, tracks.y, tracks.speed])
        else:
            speed = tracks.speed[stints.samples_in(tracks)]
            values = np.array([stints.places[S], np.rint(stints.places[LANE]), speed])
        steps = np.abs(np.diff(values, append=0.0))
        steps[:, stints.edges[1:] - 1] = 0.0
        fastest = np.maximum.reduceat(steps, stints.edges[:-1], axis=1)
        return Readings(values, fastest, stints.edges[:-1] - stints.first, stints.last)

    @cached_property
    def lane_changes(self) -> Integers:
        """The stints' samples that are in another lane than the one before."""
        changes = np.flatnonzero(np.diff(self.readings.values[1])) + 1
        return np.setdiff1d(changes, self.stints.edges, assume_unique=True)

    @cached_property
    def in_lane(self) -> Mask:
        """The stints that are in one of their corridor's own lanes at some time, and not only beside them."""
        assert self.corridors is not None
        low, high = (
            own.reduceat(self.readings.values[1], self.stints.edges[:-1]) for own in (np.minimum, np.maximum)
        )
        return np.asarray((high >= 1) & (low <= self.corridors.lanes[self.stints.corridor]))

    def cut(
        self, actors: tuple[str, ...], bound: Integers, first: Integers, samples: Integers, run: int = RUN
    ) -> Trace:
        """A trace of the stints `bound` (actor, test), which must last so long from the steps `first`.

        With no map, `s` and `t` of the other actors are along and across the first one's heading.
        The tests are padded to a multiple of `run`, as `motion.measures` needs.
        """
        tracks, stints, tests = self.tracks, self.stints, len(first)
        track = stints.track[bound]
        states = np.empty((len(COLUMNS), samples.max(initial=1), len(actors), -(-tests // run) * run))
        states[..., tests:] = 0.0
        own, last = states[..., :tests], np.ascontiguousarray(samples - 1)
        at_track = np.ascontiguousarray(first + tracks.edges[track] - tracks.first[track])
        at_stint = np.ascontiguousarray(first + stints.edges[bound] - stints.first[bound])
        for column, values in enumerate((tracks.x, tracks.y, tracks.heading, tracks.speed, *stints.places)):
            _gather(values, at_track if column < _S else at_stint, last, states[column])
        corridor, corridors = stints.corridor[bound], self.corridors
        if (unknown := np.isnan(own[_HEADING, 0])).any():
            # What never moves is taken to face along the road.
            along = (
                corridors.table[rows_at(corridors, corridor, own[_S, 0])[0], HEADING] if corridors else 0.0
            )
            own[_HEADING] = np.where(unknown, along, own[_HEADING])
        if corridors is None:
            _beside_first(states, tests)
        return Trace(
            tracks.dt,
            actors,
            states,
            samples,
            tracks.length[track],
            tracks.width[track],
            (0,) * len(actors),
            corridor,
            np.zeros(bound.shape) + own[_S, 0, 0],
            corridors.lanes[corridor] if corridors else np.ones_like(corridor),
        )

    @cached_property
    def contacts(self) -> tuple[Integers, Integers]:
        """The tracks that crash into another, and the steps at which they first touch it.

        Two that are last seen about to touch count too, as a recording often ends with its crash.
        Two that part at once and drive on do not: the boxes of cars side by side often overlap by noise.
        """
        tracks = self.tracks
        track, step, other = (own[self.brushes.touching] for own in self.brushes[:3])
        pairs = track * len(tracks.first) + other
        _, first, pair, steps = np.unique(pairs, return_index=True, return_inverse=True, return_counts=True)
        ending = np.bincount(pair, step == np.minimum(tracks.last[track], tracks.last[other])) > 0
        first = first[ending | (steps * tracks.dt >= _GLANCE)]
        return track[first], step[first]

    @cached_property
    def brushes(self) -> Brushes:
        tracks, every = self.tracks, max(round(_GLANCE / self.tracks.dt), 1)
        pair, glance = self._close_pairs(every)
        steps = glance + np.arange(-every, every + 1)[:, None]
        steps = np.clip(steps, tracks.first[pair].max(axis=0), tracks.last[pair].min(axis=0)).ravel()
        pair = np.tile(pair, 2 * every + 1)
        apart, soon, touching = self._nearness(pair, steps)
        overlap = apart <= 0
        grazing = np.flatnonzero(~overlap & (soon <= 2 * tracks.dt) & (steps < tracks.last[pair].min(axis=0)))
        overlap[grazing] = self._touch_within_step(pair[:, grazing], steps[grazing])
        rows = np.array([pair[0], steps, pair[1], overlap, touching])[:, touching | overlap]
        rows = np.unique(np.hstack([rows, rows[[2, 1, 0, 3, 4]]]), axis=1)
        return Brushes(rows[0], rows[1], rows[2], rows[3] > 0, rows[4] > 0)

    def _close_pairs(self, every: int) -> tuple[Integers, Integers]:
        """Pairs of tracks, and the glances around which they are near enough to touch."""
        tracks = self.tracks
        counts = (tracks.last - 1) // every - tracks.first // every + 1
        track = np.repeat(np.arange(len(counts)), counts)
        index = spread(np.zeros_like(counts), counts)
        step = np.minimum((tracks.first[track] // every + 1 + index) * every, tracks.last[track])
        sample = tracks.edges[track] + step - tracks.first[track]
        turn = 1 if np.ptp(tracks.x[sample]) > np.ptp(tracks.y[sample]) else -1j
        place = (tracks.x[sample] + 1j * tracks.y[sample]) * turn
        order = np.argsort(step * (np.ptp(place.real) + 1e3) + (place.real - place.real.min()))
        track, step, sample, place = track[order], step[order], sample[order], place[order]
        way = tracks.speed[sample] * np.exp(1j * np.nan_to_num(tracks.heading[sample])) * turn
        way *= every * tracks.dt
        reach = np.hypot(tracks.length, tracks.width)[track] / 2 + _LEEWAY
        furthest = (
            place.real
            + reach
            + reach.max()
            + np.maximum(way.real - way.real.min(), way.real.max() - way.real)
        )
        found = [np.zeros((2, 0), dtype=np.int64)]
        one = other = np.arange(len(track))
        room = _FREE_PAIRS + _MOST_NEAR * len(track)
        while len(one):
            one, other = one[other + 1 < len(track)], other[other + 1 < len(track)] + 1
            going = (step[one] == step[other]) & (place.real[other] < furthest[one])
            one, other = one[going], other[going]
            closing = np.abs(way[one] - way[other])
            near = np.abs(place[one] - place[other]) < reach[one] + reach[other] + closing
            pair = np.array([one[near], other[near]])
            if (room := room - pair.shape[1]) < 0:
                crowded = tracks.drives[tracks.drive[track[pair[0, 0]]]].source
                cause = f"each actor is within reach of more than {_MOST_NEAR} others"
                raise InputError(cause, Location(crowded), "Check that x and y are in metres.")
            boxes = self._boxes(track[pair], sample[pair])
            # Most are cars that pass each other in their lanes.
            wider = boxes[0]._replace(
                half_length=boxes[0].half_length + _LEEWAY, half_width=boxes[0].half_width + _LEEWAY
            )
            drift = (way[pair[1]] - way[pair[0]]) / turn
            back = boxes[1]._replace(x=boxes[1].x - drift.real, y=boxes[1].y - drift.imag)
            found.append(pair[:, time_to_touch(wider, back, drift.real, drift.imag) <= 2])
        pair = np.hstack(found)
        return track[pair], step[pair[0]]

    def touching(self, track: Integers, step: Integers) -> Mask:
        """Whether two tracks (the first axis) touch at these steps; or both end there, about to."""
        return self._nearness(track, step)[2]

    def _nearness(self, track: Integers, step: Integers) -> tuple[Floats, Floats, Mask]:
        """The distance between the boxes, their time to collision, and whether that counts as touching."""
        tracks = self.tracks
        sample = tracks.edges[track] + step - tracks.first[track]
        speed, boxes = tracks.speed[sample], self._boxes(track, sample)
        with np.errstate(all="ignore"):
            soon = np.asarray(time_to_collision(boxes[0], speed[0], boxes[1], speed[1]))
        apart = np.asarray(clearance(*boxes))
        doubt = (tracks.doubts.position + tracks.doubts.length / 2)[track].sum(axis=0)
        ending = (step == tracks.last[track]).all(axis=0)
        return apart, soon, (apart <= 0) | (ending & ((soon <= 1.5 * tracks.dt) | (apart <= doubt + 0.1)))

    def _touch_within_step(self, track: Integers, step: Integers) -> Mask:
        sample = self.tracks.edges[track] + step - self.tracks.first[track]
        shares = np.arange(1, _PARTS_OF_A_STEP)[:, None] / _PARTS_OF_A_STEP
        between = (
            Box(*(now + shares * (then - now) for now, then in zip(*ends, strict=True)))
            for ends in zip(self._boxes(track, sample), self._boxes(track, sample + 1), strict=True)
        )
        return np.asarray(np.any(clearance(*between) <= 0, axis=0))

    def _boxes(self, track: Integers, sample: Integers) -> list[Box]:
        """One that never moves, and has no heading, is taken to face as the other does."""
        tracks, heading = self.tracks, self.tracks.heading[sample]
        heading = np.nan_to_num(np.where(np.isnan(heading), heading[::-1], heading))
        return [
            box_at(Pose(tracks.x[at], tracks.y[at], facing, 0.0), tracks.length[own], tracks.width[own])
            for own, at, facing in zip(track, sample, heading, strict=True)
        ]


@kernel
def _gather(values: Floats, firsts: Integers, last: Integers, states: Floats) -> None:
    """Into `states` (step, actor, test), from `firsts` (actor, test) on.

    After its `last` step a test stands.
    """
    for actor in range(len(firsts)):
        # A few tests at a time, so that both what is read and what is written stay in the cache.
        for block in range(0, len(last), _TESTS_AT_ONCE):
            own, ends = firsts[actor, block : block + _TESTS_AT_ONCE], last[block:]
            for step in range(len(states)):
                row = states[step, actor, block:]
                for test in range(len(own)):
                    row[test] = values[np.uint64(own[test] + min(step, ends[test]))]


@kernel
def _beside_first(states: Floats, tests: int) -> None:
    """Puts the other actors' `s` and `t` along and across the first one's heading."""
    x, y, s, t = states[_X], states[_Y], states[_S], states[_T]
    for step in range(len(x)):
        for actor in range(1, x.shape[1]):
            for test in range(tests):
                cos, sin = cos_sin(states[_HEADING, step, 0, test])
                dx, dy = x[step, actor, test] - x[step, 0, test], y[step, actor, test] - y[step, 0, test]
                s[step, actor, test] = s[step, 0, test] + dx * cos + dy * sin
                t[step, actor, test] = dy * cos - dx * sin


def traffic_on(tracks: Tracks, corridors: Corridors | None) -> Traffic:
    stints = place(tracks, corridors)
    seen, placed = (
        {tracks.drives[own].source for own in np.unique(each)}
        for each in (tracks.drive, tracks.drive[stints.track])
    )
    if astray := seen - placed:
        remedy = "Check that the map is the right one, and that x and y are in its frame and in metres."
        raise InputError("no actor is ever on a lane of the map", Location(min(astray)), remedy)
    return Traffic(tracks, stints, corridors)


def by_length(samples: Integers) -> Iterator[Integers]:
    """The indices of traces, in batches of like lengths that stay in the processor's cache."""
    order, done = np.argsort(-samples, kind="stable"), 0
    while done < len(order):
        yield (batch := order[done : done + max(_SAMPLES_AT_ONCE // samples[order[done]], 1)])
        done += len(batch)
