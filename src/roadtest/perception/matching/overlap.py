"""Intersection over union of pairs of boxes: in the image, on the ground and in space."""

import numpy as np

from roadtest.core.arrays import Floats
from roadtest.core.compiled import inlined, kernel
from roadtest.perception.scene.boxes import Boxes
from roadtest.perception.scene.ego import turned

ROUNDING = float(np.finfo(float).eps)
"""An overlap this much below a threshold reaches it."""


def image_intersection(first: Boxes, second: Boxes) -> Floats:
    width = np.minimum(first["right"], second["right"]) - np.maximum(first["left"], second["left"])
    height = np.minimum(first["bottom"], second["bottom"]) - np.maximum(first["top"], second["top"])
    return np.asarray(np.maximum(width, 0) * np.maximum(height, 0))


def image_iou(first: Boxes, second: Boxes) -> Floats:
    areas = [own["image_width"] * own["image_height"] for own in (first, second)]
    return over_union(image_intersection(first, second), *areas)


def ground_iou(first: Boxes, second: Boxes) -> Floats:
    areas = [own["length"] * own["width"] for own in (first, second)]
    return over_union(_ground_intersection(first, second), *areas)


def iou_3d(first: Boxes, second: Boxes) -> Floats:
    top = np.minimum(*(own["z"] + own["height"] / 2 for own in (first, second)))
    bottom = np.maximum(*(own["z"] - own["height"] / 2 for own in (first, second)))
    volumes = [own["length"] * own["width"] * own["height"] for own in (first, second)]
    return over_union(_ground_intersection(first, second) * np.maximum(top - bottom, 0), *volumes)


def over_union(intersection: Floats, first: Floats, second: Floats) -> Floats:
    return np.minimum(intersection / np.maximum(first + second - intersection, ROUNDING), 1.0)


def _ground_intersection(first: Boxes, second: Boxes) -> Floats:
    x, y = turned(second["x"] - first["x"], second["y"] - first["y"], -first["heading"])
    turn, areas = second["heading"] - first["heading"], np.empty(len(first))
    sizes = [own[name] / 2 for own in (first, second) for name in ("length", "width")]
    _intersect(np.column_stack([x, y, np.cos(turn), np.sin(turn), *sizes]), np.empty((2, 16, 2)), areas)
    return areas


@inlined
def _clip(polygon: Floats, count: int, axis: int, sign: float, limit: float, clipped: Floats) -> int:
    """Keeps the part of a convex polygon where sign times a coordinate is at most the limit."""
    kept = 0
    for corner in range(count):
        start, end = polygon[corner - 1 if corner else count - 1], polygon[corner]
        before, after = sign * start[axis] - limit, sign * end[axis] - limit
        if (before > 0) != (after > 0):
            for coordinate in range(2):
                clipped[kept, coordinate] = start[coordinate] + (
                    end[coordinate] - start[coordinate]
                ) * before / (before - after)
            kept += 1
        if after <= 0:
            clipped[kept, 0], clipped[kept, 1] = end[0], end[1]
            kept += 1
    return kept


@kernel
def _intersect(pairs: Floats, work: Floats, areas: Floats) -> None:
    """Each row holds the second box in the first one's axes, and both boxes' half sizes."""
    for row in range(len(pairs)):
        x, y, cos, sin, own_length, own_width, length, width = pairs[row]
        for corner in range(4):
            along, across = length if corner in (0, 3) else -length, width if corner < 2 else -width
            work[0, corner, 0], work[0, corner, 1] = (
                x + along * cos - across * sin,
                y + along * sin + across * cos,
            )
        count = 4
        for side in range(4):
            limit = own_length if side < 2 else own_width
            count = _clip(work[side % 2], count, side // 2, 1.0 - 2 * (side % 2), limit, work[1 - side % 2])
        twice = 0.0
        for corner in range(count):
            start, end = work[0, corner - 1 if corner else count - 1], work[0, corner]
            twice += start[0] * end[1] - start[1] * end[0]
        areas[row] = abs(twice) / 2
