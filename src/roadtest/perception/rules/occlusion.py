"""How much of each reference object the system under test can see past the others."""

import math

import numpy as np

from roadtest.core.arrays import Floats, Mask
from roadtest.core.compiled import inlined, kernel
from roadtest.motion.boxes import Box, time_to_touch
from roadtest.perception.checklist.sections import Occlusion
from roadtest.perception.indexing import Index, starts_of
from roadtest.perception.rules.ledger import in_play
from roadtest.perception.scene.arranging import Scene
from roadtest.perception.scene.boxes import wrapped

RAYS = 32
_SHAPE = ("length", "width", "heading")
_X, _Y, _COS, _SIN, _LENGTH, _WIDTH, _HEIGHT, _MIDDLE, _HALF_ANGLE = range(9)


def visible_shares(scene: Scene, settings: Occlusion, solid: Mask) -> Floats:
    """The share of rays, spread over an object's width, that reach its top. All stand on flat ground.

    `solid` says which reference rows are things, which also hide others if they are not evaluated.
    """
    boxes = scene.reference
    scene.require_ego(boxes, in_play(boxes), "occlusion")
    boxes.require(_SHAPE, in_play(boxes) & (settings.hidden == "ignore"), "occlusion")
    rows = np.flatnonzero(solid & boxes.known(("forward", *_SHAPE)))
    x, y = boxes["forward"][rows] - settings.viewpoint[0], boxes["leftward"][rows] - settings.viewpoint[1]
    heading = (boxes["heading"] - scene.ego_at("ego_heading", boxes))[rows]
    cos, sin, length, width = (
        np.cos(heading),
        np.sin(heading),
        boxes["length"][rows] / 2,
        boxes["width"][rows] / 2,
    )
    bearing = np.arctan2(y, x)
    corners = [
        wrapped(np.arctan2(y + along * sin + across * cos, x + along * cos - across * sin) - bearing)
        for along in (length, -length)
        for across in (width, -width)
    ]
    low, high = np.min(corners, axis=0), np.max(corners, axis=0)
    height = boxes.filled("height", settings.height)[rows]
    shapes = np.column_stack(
        [x, y, cos, sin, length, width, height, bearing + (low + high) / 2, (high - low) / 2]
    )
    shares, found = np.ones(len(boxes)), np.ones(len(rows))
    _look(starts_of(boxes["frame"][rows], len(scene.frames)), shapes, settings.height, found)
    shares[rows] = found
    return shares


@inlined
def _entry(shape: Floats, angle: float) -> float:
    """How far a ray from the viewpoint goes until it meets a box."""
    box = Box(shape[_X], shape[_Y], shape[_COS], shape[_SIN], shape[_LENGTH], shape[_WIDTH])
    return float(time_to_touch(Box(0.0, 0.0, 1.0, 0.0, 0.0, 0.0), box, -math.cos(angle), -math.sin(angle)))


@inlined
def _between(first: float, second: float) -> float:
    return float(abs(first - second - 2 * math.pi * np.rint((first - second) / (2 * math.pi))))


@kernel
def _look(starts: Index, shapes: Floats, eye: float, visible: Floats) -> None:
    for frame in range(len(starts) - 1):
        for row in range(starts[frame], starts[frame + 1]):
            target, blocked, hidden = shapes[row], 0, 0
            for other in range(starts[frame], starts[frame + 1]):
                shape = shapes[other]
                apart = _between(shape[_MIDDLE], target[_MIDDLE]) > shape[_HALF_ANGLE] + target[_HALF_ANGLE]
                if other == row or apart:
                    continue
                for ray in range(RAYS):
                    angle = target[_MIDDLE] + target[_HALF_ANGLE] * ((2 * ray + 1) / RAYS - 1)
                    if blocked >> ray & 1 or _between(angle, shape[_MIDDLE]) > shape[_HALF_ANGLE]:
                        continue
                    # A box around the viewpoint is the ego itself, and hides nothing.
                    near, far = _entry(shape, angle), _entry(target, angle)
                    if (
                        0 < near < far < np.inf
                        and shape[_HEIGHT] >= eye + (target[_HEIGHT] - eye) * near / far
                    ):
                        blocked |= 1 << ray
                        hidden += 1
                if hidden == RAYS:
                    break
            visible[row] = 1 - hidden / RAYS
