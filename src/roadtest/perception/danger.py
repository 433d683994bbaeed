"""How dangerous an object is to the ego: time to collision, reachability, and RSS's safe distances."""

from functools import cached_property

import numpy as np

from roadtest.core.arrays import Floats, Mask
from roadtest.core.compiled import kernel
from roadtest.core.objects import VELOCITY
from roadtest.motion.boxes import Box, clearance, time_to_touch
from roadtest.perception.checklist.sections import Safety
from roadtest.perception.scene.arranging import Scene
from roadtest.perception.scene.boxes import Boxes
from roadtest.perception.scene.ego import turned

_PIECES = 16


def knows_ego_speed(scene: Scene, safety: Safety) -> bool:
    return scene.ego.knows_speed or safety.assumed_ego_speed is not None


class Danger:
    """One list in the ego's axes. An object of unknown size is a point; one of unknown speed stands."""

    def __init__(self, scene: Scene, boxes: Boxes, among: Mask, safety: Safety, purpose: str) -> None:
        scene.require_ego(boxes, among, purpose)
        scene.require_time(purpose)
        scene.ego.check_speed()
        if unknown := np.count_nonzero(among & ~boxes.known(VELOCITY)):
            taken = (
                "stand still"
                if knows_ego_speed(scene, safety)
                else "move with the ego, whose speed is unknown"
            )
            scene.ego.note(
                f"For {purpose}, {unknown:,} of the {boxes.role}'s {np.count_nonzero(among):,} objects "
                f"have no velocity, given or from a track, and are taken to {taken}."
            )
        self._safety = safety
        ego_heading = scene.ego_at("ego_heading", boxes) if scene.ego.moves else np.zeros(len(boxes))
        heading = np.nan_to_num(boxes.filled("heading", np.nan) - ego_heading)
        self._box = Box(
            boxes["forward"] - safety.ego_centre,
            boxes["leftward"],
            np.cos(heading),
            np.sin(heading),
            boxes.filled("length") / 2,
            boxes.filled("width") / 2,
        )
        if scene.ego.moves:
            ego = turned(scene.ego_at("ego_vx", boxes), scene.ego_at("ego_vy", boxes), -ego_heading)
            own = turned(boxes.filled("vx"), boxes.filled("vy"), -ego_heading)
            self._ego_velocity, self._relative = ego, (own[0] - ego[0], own[1] - ego[1])
        else:
            assumed = np.full(len(boxes), safety.assumed_ego_speed or 0.0)
            speed = scene.ego_at("ego_speed", boxes) if scene.ego.knows_speed else assumed
            self._ego_velocity = speed, np.zeros(len(boxes))
            self._relative = np.where(boxes.known(["vx"]), boxes.filled("vx"), -speed), boxes.filled("vy")

    @cached_property
    def time_to_collision(self) -> Floats:
        """At constant velocities; infinite if there is none."""
        ego = Box(0.0, 0.0, 1.0, 0.0, self._safety.ego_length / 2, self._safety.ego_width / 2)
        with np.errstate(over="ignore", invalid="ignore"):
            return np.asarray(time_to_touch(ego, self._box, *self._relative))

    @property
    def at_ego(self) -> Mask:
        """Whether an object's centre lies within the ego's outline."""
        box, safety = self._box, self._safety
        return np.asarray((np.abs(box.x) < safety.ego_length / 2) & (np.abs(box.y) < safety.ego_width / 2))

    @property
    def time_to_stop(self) -> Floats:
        return np.abs(self._ego_velocity[0]) / self._safety.min_braking + self._safety.response_time

    def reachable(self, within: Floats | float) -> Mask:
        """Whether the two could touch in this time, if each accelerates fully towards the other."""
        safety, found = self._safety, np.zeros(len(self._box.x), np.bool_)
        states = np.column_stack([*self._box, *self._relative, np.broadcast_to(within, found.shape)])
        _reach(states, safety.ego_length / 2, safety.ego_width / 2, 2 * safety.max_acceleration, found)
        return found

    @cached_property
    def unsafe(self) -> Mask:
        """Closer than RSS allows both along and across the ego's heading (Shalev-Shwartz et al. 2017)."""
        safety, box = self._safety, self._box
        cos, sin = np.abs(box.cos), np.abs(box.sin)
        along = np.abs(box.x) - safety.ego_length / 2 - box.half_length * cos - box.half_width * sin
        across = np.abs(box.y) - safety.ego_width / 2 - box.half_length * sin - box.half_width * cos

        def needed(axis: int, offset: Floats, acceleration: float, least: float, most: float) -> Floats:
            """How far the two may yet close in, each given its speed towards the other."""
            side = np.where(offset < 0, -1.0, 1.0)
            ego = side * self._ego_velocity[axis]
            speeds = ego, -(ego + side * self._relative[axis])
            if axis == 0:
                # Whoever drives away, or stands with the other coming, may brake as hard as it can.
                passive = speeds[0] < 0, (speeds[1] < 0) | ((speeds[1] == 0) & (speeds[0] >= 0))
            else:
                passive = np.zeros(len(ego), np.bool_), np.zeros(len(ego), np.bool_)
            total = np.zeros(len(ego))
            for speed, only_brakes in zip(speeds, passive, strict=True):
                after = speed + safety.response_time * acceleration
                responding = (speed + after) / 2 * safety.response_time + after * np.abs(after) / (2 * least)
                total += np.where(only_brakes, -(speed**2) / (2 * most), responding)
            return np.maximum(total, 0.0)

        lengthwise = needed(0, box.x, safety.max_acceleration, safety.min_braking, safety.max_braking)
        sideways = needed(
            1, box.y, safety.lateral_acceleration, safety.lateral_braking, safety.lateral_braking
        )
        return np.asarray((along <= lengthwise) & (across <= sideways + safety.lateral_margin))


@kernel
def _reach(states: Floats, half_length: float, half_width: float, acceleration: float, found: Mask) -> None:
    """Errs towards reachable: each piece of time is given the way and the reach of the whole piece."""
    ego = Box(0.0, 0.0, 1.0, 0.0, half_length, half_width)
    for row in range(len(states)):
        x, y, cos, sin, length, width, vx, vy, within = states[row]
        piece = within / _PIECES
        slack = 0.5 * piece * np.hypot(vx, vy)
        for number in range(_PIECES):
            time = (number + 0.5) * piece
            gap = clearance(ego, Box(x + vx * time, y + vy * time, cos, sin, length, width))
            if gap - slack <= 0.5 * acceleration * ((number + 1) * piece) ** 2:
                found[row] = True
                break
