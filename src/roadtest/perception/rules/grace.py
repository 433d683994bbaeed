"""Errors that are forgiven for being brief: missed frames, late beginnings and lingering ends."""

from functools import cached_property

import numpy as np

from roadtest.core.arrays import Floats, Mask
from roadtest.core.objects import NANOSECONDS
from roadtest.perception.checklist.definition import Oracle
from roadtest.perception.indexing import Index, count_of, following, previous, running_total
from roadtest.perception.rules.ledger import Reason
from roadtest.perception.scene.arranging import Scene

_ROUNDING = 1e-6
"""Seconds by which a sum of frame times may be off."""


class Runs:
    """The stretches of a list's tracks that have no partner."""

    def __init__(self, track: Index, counted: Mask, matched: Mask) -> None:
        self._track, self._matched = track, matched
        self.unmatched = counted & ~matched
        self.before = previous(track, matched)
        """For each row, the last matched row before it on its track."""

    @cached_property
    def after(self) -> Index:
        return following(self._track, self._matched)

    def elapsed(self, durations: Floats) -> Floats:
        """For each unmatched row, how long its stretch has lasted by the row's end."""
        total = running_total(self._track, np.where(self.unmatched, durations, 0.0))
        return total - np.where(self.before >= 0, total[self.before], 0.0)

    def length(self, durations: Floats) -> Floats:
        """For each unmatched row, how long its stretch lasts until the next match; infinite without one."""
        return np.where(self.after >= 0, self.elapsed(durations)[self.after], np.inf)


def forgiven_misses(scene: Scene, oracle: Oracle, runs: Runs) -> dict[Reason, Mask]:
    """A miss is forgiven only if the object is found in time; if it is not, the whole stretch counts."""
    gaps, found = oracle.gaps, {}
    in_gap, gap = (
        runs.unmatched & (runs.before >= 0),
        Reason("gaps", "in a gap that is short enough to be tolerated"),
    )
    if gaps.tolerated_frames:
        found[gap] = in_gap & (runs.length(np.ones(len(in_gap))) <= gaps.tolerated_frames)
    if gaps.tolerated or oracle.latency.initial_grace:
        scene.require_time("gaps.tolerated" if gaps.tolerated else "latency.initial_grace")
        length = runs.length(scene.frames.duration[scene.reference["frame"]]) - _ROUNDING
        if gaps.tolerated:
            found[gap] = (in_gap & (length <= gaps.tolerated)) | found.get(gap, False)
        if grace := oracle.latency.initial_grace:
            initial = runs.unmatched & (runs.before < 0) & (length <= grace)
            found[Reason("latency", "it has just appeared, and is found within the grace")] = initial
    return found


def since_partner_ended(scene: Scene, runs: Runs, partner: Index) -> Floats:
    """For each unmatched output, the seconds since its last partner's track ended; else NaN."""
    reference, output = scene.lists
    ends = np.zeros(count_of(reference["track"]), np.int64)
    np.maximum.at(ends, reference["track"], reference["key"])
    rows = np.flatnonzero(runs.unmatched & (runs.before >= 0))
    since = np.full(len(output), np.nan)
    since[rows] = (output["key"][rows] - ends[reference["track"][partner[runs.before[rows]]]]) / NANOSECONDS
    return np.where(since > 0, since, np.nan)


def forgiven_ghosts(scene: Scene, oracle: Oracle, runs: Runs, partner: Index) -> dict[Reason, Mask]:
    scene.require_time("latency.final_grace")
    lingering = since_partner_ended(scene, runs, partner) - _ROUNDING <= oracle.latency.final_grace
    return {Reason("latency", "it lingers within the grace after its reference has ended"): lingering}
