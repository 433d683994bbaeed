"""Where the ego is, and one coordinate frame for both lists."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import polars as pl

from roadtest.core.arrays import Floats, Integers
from roadtest.core.errors import InputError, Location
from roadtest.core.objects import COVARIANCE, NANOSECONDS, POSE, VELOCITY, Coordinates
from roadtest.perception.checklist.sections import Transform
from roadtest.perception.scene.boxes import Boxes
from roadtest.perception.scene.clock import Clock

GIVE_POSES = "Give the ego's poses, as --ego FILE or as the columns ego_x, ego_y and ego_heading."
_LONGEST_HOLD = NANOSECONDS
"""How long the first and the last pose of a sequence stand for the ones that are missing."""
_SPEED_SLACK = 2.0
"""In m/s: by how much noise in the poses may make their speed differ from the stated one."""
_LEAST_SPEED = 0.5
"""In m/s: below this, the direction of travel says nothing about the heading."""


class Ego:
    """The ego's poses. Without any, it is at the origin and looks along x."""

    def __init__(
        self, lists: Sequence[Boxes], clock: Clock, notes: list[str], assumed_speed: float | None
    ) -> None:
        self._clock, self._notes, self._assumed_speed = clock, notes, assumed_speed
        self._columns: dict[str, Floats] = {}
        self._key: Integers = np.zeros(0, np.int64)
        self.source = lists[0].source.source
        parts = []
        for objects in (boxes.source for boxes in lists):
            if objects.poses is not None:
                rows, keys = clock.keys_of(objects.poses, objects)
                parts.append(
                    objects.poses.select(name for name in POSE if name in objects.poses)[rows].with_columns(
                        key=keys
                    )
                )
        if parts:
            poses = pl.concat(
                [own.select(parts[0].columns) for own in parts if set(parts[0].columns) <= set(own.columns)]
            )
            poses = poses.unique("key", keep="first", maintain_order=True).sort("key")
            self._key = poses["key"].to_numpy()
            self._columns = {own.name: own.to_numpy() for own in poses.drop("key").iter_columns()}
            if "ego_heading" in self._columns:
                self._columns["ego_heading"] = np.unwrap(self._columns["ego_heading"])
        self._sequence = clock.sequence_of(self._key)
        self._stated_speed = self._columns.get("ego_speed")
        self._alone = np.bincount(self._sequence)[self._sequence] == 1
        """The poses that are their sequence's only one, and so show no motion."""
        self.moves = "ego_x" in self._columns
        """Whether there are positions, and so the lists are judged in world coordinates."""

    @property
    def knows_speed(self) -> bool:
        return self.moves or "ego_speed" in self._columns

    def at(self, name: str, keys: Integers) -> Floats:
        """One of POSE, or the rates `ego_vx`, `ego_vy` and `ego_turn`, at some times."""
        if name not in self._columns and not (self.moves and self._infer(name)):
            return np.zeros(len(keys))
        sequence = self._clock.sequence_of(keys)
        first, last = (
            np.searchsorted(self._sequence, sequence),
            np.searchsorted(self._sequence, sequence, "right") - 1,
        )
        held = np.clip(keys, self._key[first], self._key[last]) if (first <= last).all() else None
        if (uncovered := first > last if held is None else np.abs(held - keys) > _LONGEST_HOLD).any():
            raise InputError(
                f"the ego's poses do not cover sequence '{self._clock.names[sequence[uncovered.argmax()]]}'",
                Location(self.source),
                "Give poses for the whole of each sequence, under its name and on the lists' clock.",
            )
        return (
            np.asarray(np.interp(keys if held is None else held, self._key, self._columns[name]))
            if len(keys)
            else np.zeros(0)
        )

    def check_speed(self) -> None:
        """For whatever judges danger: an ego that wrongly stands still is in none."""
        if not self.moves:
            return
        if self._stated_speed is None:
            if self._alone.any():
                self.note(
                    f"One pose gives no speed; in {self._alone.sum():,} of the sequences the ego is taken to "
                    f"drive at {self._assumed_speed or 0:.3g} m/s. Give the column ego_speed."
                )
            return
        moved = np.hypot(self.at("ego_vx", self._key), self.at("ego_vy", self._key))
        poses = np.maximum(np.bincount(self._sequence), 1)
        stated, moved = (
            np.bincount(self._sequence, own) / poses for own in (np.abs(self._stated_speed), moved)
        )
        if (wrong := np.abs(stated - moved) > np.maximum(_SPEED_SLACK, stated / 4)).any():
            at = int(wrong.argmax())
            raise InputError(
                f"in sequence '{self._clock.names[at]}' ego_speed averages {stated[at]:.3g} m/s, "
                f"but the ego's poses move at {moved[at]:.3g} m/s",
                Location(self.source),
                "Check the units. For lists in ego coordinates, give ego_speed without ego_x and ego_y.",
            )

    def note(self, text: str) -> None:
        if text not in self._notes:
            self._notes.append(text)

    def heading_if_known(self, keys: Integers) -> Floats:
        """For drawing, where any direction will do if there is none."""
        try:
            return self.at("ego_heading", keys)
        except InputError:
            return np.zeros(len(keys))

    def _infer(self, name: str) -> bool:
        if not len(self._key):
            self._columns[name] = np.zeros(0)
        elif name in ("ego_vx", "ego_vy", "ego_turn"):
            own = np.arange(len(self._key))
            before = own - (np.diff(self._sequence, prepend=-1) == 0)
            after = own + (np.diff(self._sequence, append=-1) == 0)
            values = self.at(
                {"ego_vx": "ego_x", "ego_vy": "ego_y", "ego_turn": "ego_heading"}[name], self._key
            )
            seconds = np.maximum(self._key[after] - self._key[before], 1) / NANOSECONDS
            self._columns[name] = (values[after] - values[before]) / seconds
            if name != "ego_turn" and "ego_heading" in self._columns:
                speed = self._assumed_speed or 0.0 if self._stated_speed is None else self._stated_speed
                share = (np.cos if name == "ego_vx" else np.sin)(self._columns["ego_heading"])
                self._columns[name] = np.where(self._alone, speed * share, self._columns[name])
        elif name == "ego_speed":
            self._columns[name] = np.hypot(self.at("ego_vx", self._key), self.at("ego_vy", self._key))
        elif name == "ego_heading":
            self._columns[name] = self._direction_of_travel()
        return name in self._columns

    def _direction_of_travel(self) -> Floats:
        vx, vy = self.at("ego_vx", self._key), self.at("ego_vy", self._key)
        heading = pl.when(pl.Series(np.hypot(vx, vy) > _LEAST_SPEED)).then(pl.Series(np.arctan2(vy, vx)))
        held = pl.DataFrame({"sequence": self._sequence}).with_columns(heading=heading)
        held = held.select(pl.col("heading").forward_fill().backward_fill().over("sequence"))
        if held["heading"].has_nulls():
            raise InputError(
                "the ego stands still, and its poses have no heading", Location(self.source), GIVE_POSES
            )
        self.note("The ego's poses have no heading; its direction of travel stands in.")
        return np.unwrap(held["heading"].to_numpy())


def align(reference: Boxes, output: Boxes, ego: Ego, transform: Transform) -> Coordinates | None:
    """Brings both lists into the coordinates that this returns: None if nothing says which they are."""
    stated = [
        transform.reference or reference.source.coordinates,
        transform.output or output.source.coordinates,
    ]
    usual: Coordinates | None = "world" if ego.moves else stated[0] or stated[1]
    frames = [own or usual for own in stated]
    placed = [boxes.has("x", "y") and len(boxes) > 0 for boxes in (reference, output)]
    if placed[0] and (transform.rotation or any(transform.translation)):
        x, y, z = [*transform.translation, 0.0][:3]
        _move(reference, np.array(transform.rotation), (np.array(x), np.array(y), np.array(z)))
    if not ego.moves:
        if frames[0] != frames[1] and all(placed):
            raise InputError(
                f"the lists lie in different coordinate frames: the reference in {frames[0]} coordinates, "
                f"and the output in {frames[1]} coordinates",
                Location(output.source.source),
                GIVE_POSES,
            )
        return frames[0]
    for boxes, frame, has_places in zip((reference, output), frames, placed, strict=True):
        if frame == "ego" and has_places:
            # Between two lists in ego coordinates, tilting would only distort the distances on the ground.
            _into_world(boxes, ego, tilted=frames[0] != frames[1])
    return "world"


def _into_world(boxes: Boxes, ego: Ego, tilted: bool) -> None:
    at = partial(ego.at, keys=boxes["acquired"])
    if tilted:
        y, z = turned(boxes["y"], boxes.filled("z"), at("ego_roll"))
        z, boxes["x"] = turned(z, boxes["x"], at("ego_pitch"))
        boxes["y"] = y
        if "z" in boxes:
            boxes["z"] = z
    _move(boxes, at("ego_heading"), (at("ego_x"), at("ego_y"), at("ego_z")))
    if boxes.has(*VELOCITY):
        boxes["vx"] = boxes["vx"] + at("ego_vx") - at("ego_turn") * (boxes["y"] - at("ego_y"))
        boxes["vy"] = boxes["vy"] + at("ego_vy") + at("ego_turn") * (boxes["x"] - at("ego_x"))


def turned(x: Floats, y: Floats, angle: Floats) -> tuple[Floats, Floats]:
    cos, sin = np.cos(angle), np.sin(angle)
    return x * cos - y * sin, x * sin + y * cos


def _move(boxes: Boxes, turn: Floats, shift: tuple[Floats, Floats, Floats]) -> None:
    x, y = turned(boxes["x"], boxes["y"], turn)
    boxes["x"], boxes["y"] = x + shift[0], y + shift[1]
    if "z" in boxes:
        boxes["z"] = boxes["z"] + shift[2]
    if "heading" in boxes:
        boxes["heading"] = boxes["heading"] + turn
    if boxes.has(*VELOCITY):
        boxes["vx"], boxes["vy"] = turned(boxes["vx"], boxes["vy"], turn)
    if boxes.has(*COVARIANCE[:2]):
        mean = (boxes["var_x"] + boxes["var_y"]) / 2
        half, boxes["cov_xy"] = turned(boxes["var_x"] - mean, boxes.filled("cov_xy"), 2 * turn)
        boxes["var_x"], boxes["var_y"] = mean + half, mean - half
