"""Two lists on the same frames, in the same coordinates."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from roadtest.core.arrays import Floats, Integers, Mask
from roadtest.core.errors import InputError, Location
from roadtest.core.objects import NANOSECONDS, Coordinates, ObjectList
from roadtest.perception.checklist.definition import Oracle
from roadtest.perception.indexing import distinct
from roadtest.perception.scene import intake, resampling
from roadtest.perception.scene.boxes import Boxes
from roadtest.perception.scene.clock import MARGIN, Clock, Frames
from roadtest.perception.scene.ego import GIVE_POSES, Ego, align, turned

_INTERPOLATE = (
    'If the clocks tick at different moments, declare synchronization.interpolate = "reference", '
    "or a wider synchronization.tolerance."
)


@dataclass(eq=False)
class Scene:
    """Rows are in the order of their column `frame`, which points into `frames`."""

    reference: Boxes
    output: Boxes
    frames: Frames
    sequences: tuple[str, ...]
    labels: list[str]
    """What the column `label` points into."""
    ego: Ego
    coordinates: Coordinates | None
    timed: bool
    notes: list[str]

    @property
    def lists(self) -> tuple[Boxes, Boxes]:
        return self.reference, self.output

    @property
    def knows_ego(self) -> bool:
        return self.ego.moves or self.coordinates != "world"

    def place(self, boxes: Boxes) -> Boxes:
        """Adds `frame`, and the place as the ego sees it: `range`, `forward` and `leftward`."""
        frames = self.frames
        # An overhang lies between frames, or before its sequence's first.
        frame = np.maximum(np.searchsorted(frames.key, boxes["key"], side="right") - 1, 0)
        if "overhang" in boxes:
            frame += frames.sequence[frame] != boxes["sequence"]
        boxes["frame"] = frame.astype(np.int32)

        def offset() -> tuple[Floats, Floats]:
            if not self.ego.moves:
                return boxes["x"], boxes["y"]
            return boxes["x"] - self.ego_at("ego_x", boxes), boxes["y"] - self.ego_at("ego_y", boxes)

        def seen(axis: int) -> Floats:
            return (turned(*offset(), -self.ego_at("ego_heading", boxes)) if self.ego.moves else offset())[
                axis
            ]

        if boxes.has("x", "y") and self.knows_ego:
            boxes.derive("range", lambda: np.hypot(*offset()))
            boxes.derive("forward", partial(seen, 0))
            boxes.derive("leftward", partial(seen, 1))
        return boxes

    def ego_at(self, name: str, boxes: Boxes) -> Floats:
        return np.asarray(self.ego.at(name, self.frames.key)[boxes["frame"]])

    def require_ego(self, boxes: Boxes, among: Mask, purpose: str) -> None:
        """Makes sure that some rows have a place as the ego sees it."""
        boxes.require(("x", "y"), among, purpose)
        if among.any() and not self.knows_ego:
            raise InputError(
                f"{purpose} needs to know where the ego is, and the lists are in world coordinates",
                Location(boxes.source.source),
                GIVE_POSES,
            )
        for name in ("range", "forward", "leftward"):
            if name not in boxes:
                boxes[name] = np.full(len(boxes), np.nan)

    def require_time(self, purpose: str) -> None:
        if not self.timed:
            raise InputError(
                f"{purpose} needs seconds, and the lists only number their frames",
                Location(self.reference.source.source),
                "Declare the rate, as in --set synchronization.frame_rate=30.",
            )


def arrange(reference: ObjectList, output: ObjectList, oracle: Oracle, notes: list[str]) -> Scene:
    """Both lists must name the same sequences."""
    names, settings = reference.sequences, oracle.synchronization
    lists = [intake.read_columns(reference, "reference", names), intake.read_columns(output, "output", names)]
    labels = intake.name_classes(lists, oracle.labelling)
    clock = Clock(lists, names, oracle)
    if clock.off_by_one:
        notes.append("One list seems to number its frames from 0 and the other from 1. They are not shifted.")
    ego = Ego(lists, clock, notes, oracle.safety.assumed_ego_speed)
    coordinates = align(lists[0], lists[1], ego, oracle.transform)
    stamps = [clock.stamps(boxes) for boxes in lists]
    lists[0]["key"] = lists[0]["acquired"]
    lists[1]["key"], stamps[1] = _as_judged(lists[1], stamps[1], clock, oracle, notes)
    moved = 0 if settings.interpolate == "reference" else 1
    if not np.array_equal(stamps[0], stamps[1]):
        lists[moved]["key"] = resampling.snapped(lists[moved]["key"], stamps[1 - moved], settings.tolerance)
        stamps[moved] = distinct(resampling.snapped(stamps[moved], stamps[1 - moved], settings.tolerance))
    lists = [_in_time_order(boxes) for boxes in lists]
    for boxes in lists:
        intake.number_tracks(boxes, names, notes)
        if not clock.numbers_frames(boxes.source) and intake.stamped_by_object(boxes):
            notes.append(
                f"The {boxes.role}'s tracks skip most of its time stamps, as if each object had its own. "
                "Every stamp is judged as a whole frame, which makes false errors: "
                "give a frame's objects one stamp."
            )
        boxes["interpolated"] = np.zeros(len(boxes), np.bool_)
        if clock.timed:
            intake.estimate_velocities(boxes)
    if settings.interpolate == "none" or np.array_equal(stamps[0], stamps[1]):
        keys = _shared_frames(stamps, clock, lists, notes)
    else:
        if not intake.has_ids(lists[moved]):
            raise InputError(
                f"the {lists[moved].role} has no ids, so it cannot be interpolated",
                Location(lists[moved].source.source),
                "Interpolate the other list, or widen synchronization.tolerance.",
            )
        keys = resampling.completed(stamps[1 - moved], stamps[moved], clock, settings.max_gap)
        usual = resampling.cadence(stamps[moved], clock, settings.max_gap)
        if resampling.too_slow(stamps[moved], clock, settings.max_gap):
            notes.append(
                f"The {lists[moved].role}'s frames are more than synchronization.max_gap "
                f"({settings.max_gap:g} s) apart, so it is not interpolated and is empty between them."
            )
        lists[moved] = resampling.interpolated(lists[moved], stamps[moved], keys, usual)
    scene = Scene(lists[0], lists[1], clock.frames(keys), names, labels, ego, coordinates, clock.timed, notes)
    for boxes in scene.lists:
        scene.place(boxes)
    return scene


def _as_judged(
    output: Boxes, stamps: Integers, clock: Clock, oracle: Oracle, notes: list[str]
) -> tuple[Integers, Integers]:
    """The times at which the output's rows and frames are judged. Adds the column `latency`."""
    table, latency = output.source.table, oracle.latency
    if {"output_time", "time"} <= set(table.columns):
        output["latency"] = ((table["output_time"] - table["time"]) / NANOSECONDS).to_numpy()
        if (wrong := (output["latency"] < 0) | (output["latency"] >= MARGIN / NANOSECONDS)).any():
            cause = f"output_time minus time is {output['latency'][wrong.argmax()]:g} s"
            raise output.error(
                int(wrong.argmax()), cause, "An object is put out after it was acquired, on the same clock."
            )
    if latency.clock == "acquisition" or not len(output):
        return output["acquired"], stamps
    if latency.delay is not None:
        if not clock.timed:
            raise output.error(0, "latency.delay needs seconds", "Declare synchronization.frame_rate.")
        output["latency"] = output.filled("latency", latency.delay)
    if latency.clock == "output_if_known" and "latency" not in output:
        notes.append("The output has no column output_time, so its latency is not judged.")
        return output["acquired"], stamps
    remedy = "Give it the column output_time, or declare latency.delay."
    output.require(["latency"], np.ones(len(output), np.bool_), 'latency.clock = "output"', remedy)
    delays = np.round(output["latency"] * NANOSECONDS).astype(np.int64)
    keys, empty = output["acquired"] + delays, np.setdiff1d(stamps, output["acquired"])
    return keys, distinct(np.concatenate([keys, empty + int(np.median(delays))]))


def _in_time_order(boxes: Boxes) -> Boxes:
    key = boxes["key"]
    return (
        boxes if (key[1:] >= key[:-1]).all() else boxes.take(np.argsort(key, kind="stable").astype(np.int32))
    )


def _shared_frames(stamps: list[Integers], clock: Clock, lists: list[Boxes], notes: list[str]) -> Integers:
    """Without interpolation, a frame that one list lacks is one in which it holds no object."""
    if np.array_equal(stamps[0], stamps[1]):
        return stamps[0]
    shared = np.intersect1d(stamps[0], stamps[1], assume_unique=True)
    in_both = np.intersect1d(clock.sequence_of(stamps[0]), clock.sequence_of(stamps[1]))
    if len(apart := np.setdiff1d(in_both, clock.sequence_of(shared))):
        raise clock.no_shared_time(apart[0], lists[1].source, f"No two stamps coincide. {_INTERPOLATE}")
    if lists[0].source.all_stamps and (stray := ~np.isin(lists[1]["key"], stamps[0])).any():
        raise lists[1].error(
            int(stray.argmax()), "the reference has no frame at this object's time", _INTERPOLATE
        )
    for own, boxes, other in zip(stamps, lists, lists[::-1], strict=True):
        if len(other) and len(shared) < len(own):
            notes.append(
                f"The {other.role} has no time stamp for {len(own) - len(shared):,} of the {boxes.role}'s "
                f"{len(own):,} frames, and counts as empty there. {_INTERPOLATE}"
            )
    return np.union1d(*stamps)
