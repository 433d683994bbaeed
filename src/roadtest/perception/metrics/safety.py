"""Recall ranked by the risk of collision (after Bansal et al. 2021), and the errors that matter to RSS."""

import numpy as np

from roadtest.core.arrays import Mask
from roadtest.perception.danger import Danger, knows_ego_speed
from roadtest.perception.engine import Judgement, at_a_frame
from roadtest.perception.indexing import Index, previous
from roadtest.perception.metrics.cells import OUTPUT, REFERENCE, Cells, Sums, ratio
from roadtest.perception.metrics.errors import ignored_objects

RANKS = ("imminent", "potential", "other")
SECONDS = "seconds"
"""The one tally that is the same for every label, and so is not summed over them."""


def why_not(judgement: Judgement) -> str:
    """What the safety measures lack; empty if nothing."""
    scene = judgement.scene
    if not all(
        boxes.known("xy")[counted].all()
        for boxes, counted in zip(scene.lists, judgement.counted, strict=True)
    ):
        return "positions on the ground"
    if not scene.timed:
        return "seconds; declare synchronization.frame_rate"
    if not scene.knows_ego:
        return "the ego's poses; give --ego"
    if not knows_ego_speed(scene, judgement.oracle.safety):
        return "the ego's speed; give --ego, or the column ego_speed, or declare safety.assumed_ego_speed"
    return ""


class Safety:
    def __init__(self, judgement: Judgement) -> None:
        scene, counted, matched = judgement.scene, judgement.counted, judgement.matched
        own, other = (
            Danger(scene, scene.lists[side], counted[side], judgement.oracle.safety, "safety")
            for side in (0, 1)
        )
        if inside := np.count_nonzero(own.at_ego & counted[REFERENCE]):
            scene.notes.append(
                f"{inside:,} reference objects lie within the ego's outline, and count as imminent. "
                "If they are the ego itself, they flatter the recall: "
                'remove them with a filter such as "range < 2".'
            )
        self._durations = scene.frames.duration
        imminent = own.time_to_collision <= own.time_to_stop
        rank = np.where(imminent, 0, np.where(own.reachable(own.time_to_stop), 1, 2))
        self.critical = own.unsafe, other.unsafe
        """For each list, the rows that are within RSS's safe distances."""
        misses, ghosts = (
            counted[side] & ~matched[side] & self.critical[side] for side in (REFERENCE, OUTPUT)
        )
        held_safe = ~np.append(other.unsafe, True)[judgement.matches.reference_partner]
        self._rows = {
            "rss_critical": (REFERENCE, counted[REFERENCE] & own.unsafe),
            "rss_misses": (REFERENCE, misses),
            "rss_ghosts": (OUTPUT, ghosts),
            "rss_misjudged": (REFERENCE, own.unsafe & held_safe),
            "rss_ignored": (
                REFERENCE,
                own.unsafe & ignored_objects(judgement, REFERENCE) & at_a_frame(scene.reference),
            ),
            "rss_miss_events": (REFERENCE, _beginnings(scene.reference["track"], misses)),
            "rss_ghost_events": (OUTPUT, _beginnings(scene.output["track"], ghosts)),
        }
        for index, name in enumerate(RANKS):
            self._rows[f"gt_{name}"] = REFERENCE, counted[REFERENCE] & (rank == index)
            self._rows[f"tp_{name}"] = REFERENCE, matched[REFERENCE] & (rank == index)

    def tally(self, cells: Cells) -> Sums:
        seconds = np.broadcast_to(np.bincount(cells.part, self._durations, cells.shape[1]), cells.shape)
        return {name: cells.sum(side, rows) for name, (side, rows) in self._rows.items()} | {
            SECONDS: seconds.astype(float)
        }

    def scores(self, sums: Sums) -> Sums:
        from scipy.special import gammaincinv

        scores = {name: sums[name] for name in self._rows if not name.startswith("tp_")}
        scores |= {f"recall_{name}": ratio(sums[f"tp_{name}"], sums[f"gt_{name}"]) for name in RANKS}
        for name, events in (("misses", sums["rss_miss_events"]), ("ghosts", sums["rss_ghost_events"])):
            scores[f"time_between_{name}"] = ratio(sums[SECONDS], events)
            # One-sided at 95%, for events that come as a Poisson process.
            counts, places = np.unique(events, return_inverse=True)
            scores[f"time_between_{name}_low"] = sums[SECONDS] / gammaincinv(counts + 1, 0.95)[places]
        return scores


def _beginnings(track: Index, rows: Mask) -> Mask:
    """An event lasts as long as one frame of its track after another is wrong."""
    before = previous(track, np.ones(len(track), np.bool_))
    return np.asarray(rows & ~((before >= 0) & rows[before]))
