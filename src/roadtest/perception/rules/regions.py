"""Which objects lie in a region, or near the road. An object is where its centre is."""

import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from roadtest.core.arrays import Floats, Mask
from roadtest.core.compiled import kernel
from roadtest.core.errors import InputError, Location
from roadtest.core.objects import IMAGE_BOX
from roadtest.perception.checklist.sections import Areas
from roadtest.perception.checklist.values import Region
from roadtest.perception.rules.ledger import in_play
from roadtest.perception.scene.arranging import Scene
from roadtest.perception.scene.boxes import Boxes, wrapped
from roadtest.perception.scene.ego import GIVE_POSES


def frame_of(region: Region) -> str:
    return region.frame or ("world" if region.polygon else "ego")


def inside(scene: Scene, boxes: Boxes, regions: Sequence[Region], purpose: str) -> Mask:
    """Whether each object is in any of the regions."""
    found = np.zeros(len(boxes), np.bool_)
    for region in regions:
        x, y = centres(scene, boxes, frame_of(region), purpose, stated=region.frame is not None)
        if region.polygon:
            found |= near_polygons(x, y, [region.polygon], 0.0)
            continue
        x, y = x - region.position[0], y - region.position[1]
        in_sight = np.abs(wrapped(np.arctan2(y, x) - region.direction)) <= region.opening / 2
        found |= in_sight & (np.hypot(x, y) <= (region.range or np.inf))
    return found


def centres(scene: Scene, boxes: Boxes, frame: str, purpose: str, stated: bool) -> tuple[Floats, Floats]:
    rows = in_play(boxes)
    if frame == "image":
        boxes.require(IMAGE_BOX, rows, purpose)
        return (boxes["left"] + boxes["right"]) / 2, (boxes["top"] + boxes["bottom"]) / 2
    if frame == "ego":
        scene.require_ego(boxes, rows, purpose)
        return boxes["forward"], boxes["leftward"]
    if stated and scene.coordinates == "ego":
        cause = f"{purpose} is in world coordinates, and the lists are in ego coordinates"
        raise InputError(cause, Location(boxes.source.source), GIVE_POSES)
    boxes.require(("x", "y"), rows, purpose)
    return boxes["x"], boxes["y"]


def road_surface(scene: Scene, areas: Areas) -> list[Floats]:
    """Polygons; of an OpenDRIVE map, only those near the objects."""
    polygons = [np.array(polygon) for polygon in areas.road]
    if areas.map is None:
        return polygons
    if areas.map.lower().endswith(".json"):
        try:
            found = json.loads(Path(areas.map).read_bytes())["drivable_areas"].values()
            return polygons + [
                np.array([(at["x"], at["y"]) for at in own["area_boundary"]], float) for own in found
            ]
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise InputError(
                "this is not an Argoverse 2 map with drivable areas",
                Location(areas.map),
                "Give a log_map_archive file, or an OpenDRIVE map.",
            ) from error
    from roadtest.road.loading import load_road

    x, y = (np.concatenate([boxes.filled(axis, np.nan) for boxes in scene.lists]) for axis in "xy")
    return [*polygons, *load_road(areas.map).drawing_around(x, y, areas.max_road_distance or 0).surfaces]


def near_polygons(x: Floats, y: Floats, polygons: Sequence[ArrayLike], distance: float) -> Mask:
    """Whether each point is in a polygon, or at most a distance from one."""
    found, x, y = np.zeros(len(x), np.bool_), np.array(x), np.array(y)
    for polygon in polygons:
        corners = np.array(polygon, float, order="C")
        _mark_near(
            x, y, corners, corners.min(axis=0) - distance, corners.max(axis=0) + distance, distance, found
        )
    return found


@kernel
def _mark_near(
    x: Floats, y: Floats, corners: Floats, low: Floats, high: Floats, distance: float, found: Mask
) -> None:
    for point in range(len(x)):
        if found[point] or not (low[0] <= x[point] <= high[0] and low[1] <= y[point] <= high[1]):
            continue
        within, near = False, False
        for corner in range(len(corners)):
            ax, ay = corners[corner - 1, 0] - x[point], corners[corner - 1, 1] - y[point]
            bx, by = corners[corner, 0] - x[point], corners[corner, 1] - y[point]
            dx, dy = bx - ax, by - ay
            within ^= (ay > 0) != (by > 0) and ax - ay * dx / dy > 0
            share = min(max(-(ax * dx + ay * dy) / max(dx * dx + dy * dy, 1e-300), 0.0), 1.0)
            near |= (ax + share * dx) ** 2 + (ay + share * dy) ** 2 <= distance * distance
        found[point] = within or near
