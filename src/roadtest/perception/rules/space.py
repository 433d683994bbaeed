"""Where objects count: relevant areas, fields of view and occlusion."""

import numpy as np

from roadtest.core.arrays import Mask
from roadtest.core.errors import InputError, Location
from roadtest.core.objects import IMAGE_BOX
from roadtest.perception.checklist.definition import Oracle
from roadtest.perception.checklist.sections import SoftFieldsOfView
from roadtest.perception.checklist.values import LabelledArea, Policy
from roadtest.perception.danger import Danger
from roadtest.perception.indexing import spread, starts_of
from roadtest.perception.matching.overlap import ROUNDING, image_intersection
from roadtest.perception.rules.ledger import EXCUSED, REMARK, Ledger, by_class, in_play, of_classes
from roadtest.perception.rules.occlusion import visible_shares
from roadtest.perception.rules.regions import centres, inside, near_polygons, road_surface
from roadtest.perception.scene.arranging import Scene
from roadtest.perception.scene.boxes import Boxes
from roadtest.perception.scene.ego import GIVE_POSES, turned

_AT_ONCE = 4096
_FAR = 200.0
"""Metres from the origin within which an ego would have some object."""


def apply_areas(scene: Scene, oracle: Oracle, ledger: Ledger) -> None:
    areas = oracle.areas
    road = road_surface(scene, areas)
    for boxes in scene.lists:
        rows, outside = in_play(boxes), {}
        if areas.range:
            scene.require_ego(boxes, rows, "areas.range")
            _check_origin(scene, boxes, rows)
            limit = by_class(areas.range, scene.labels, np.inf)[boxes["label"]]
            outside["beyond the range of its class"] = boxes["range"] >= limit
        if areas.relevant:
            outside["outside the relevant area"] = ~inside(scene, boxes, areas.relevant, "areas.relevant")
        if areas.no_test:
            outside["in a no-test area"] = inside(scene, boxes, areas.no_test, "areas.no_test")
        if areas.max_road_distance is not None:
            x, y = centres(scene, boxes, "world", "the road", stated=areas.map is not None)
            outside["too far from the road"] = ~near_polygons(x, y, road, areas.max_road_distance)
        excusable = rows
        if areas.reachable_within is not None or areas.keep_colliding_within is not None:
            danger = Danger(scene, boxes, rows, oracle.safety, "criticality")
            if areas.reachable_within is not None:
                outside["it cannot reach the ego in time"] = ~danger.reachable(areas.reachable_within)
            if areas.keep_colliding_within is not None:
                excusable = rows & ~(danger.time_to_collision <= areas.keep_colliding_within)
        for text, beyond in outside.items():
            ledger.set_aside(boxes, beyond & excusable, areas.stage, "areas", text)
            ledger.mark(boxes, REMARK, beyond & ~excusable, "areas", f"{text}, but on a collision course")
        for area in areas.labelled:
            if area.lists in (boxes.role, "both"):
                within = _in_labelled(
                    scene, boxes, excusable & of_classes(boxes, scene.labels, area.classes), area
                )
                ledger.set_aside(boxes, within, area.stage, "areas", f"in an area labelled {area.label}")


def _check_origin(scene: Scene, boxes: Boxes, rows: Mask) -> None:
    if scene.coordinates is None and rows.any() and (nearest := boxes["range"][rows].min()) > _FAR:
        raise InputError(
            f"the nearest object is {nearest:,.0f} m from the origin, so the ego is not at the origin, "
            "and areas.range needs to know where it is",
            Location(boxes.source.source),
            f'{GIVE_POSES} If it is there after all, declare transform.{boxes.role} = "ego".',
        )


def _in_labelled(scene: Scene, boxes: Boxes, among: Mask, area: LabelledArea) -> Mask:
    reference, found = scene.reference, np.zeros(len(boxes), np.bool_)
    is_marker = of_classes(reference, scene.labels, [area.label])
    if not (is_marker.any() and among.any()):
        return found
    purpose, in_image = f"the area labelled {area.label}", area.image_share is not None
    reference.require(IMAGE_BOX if in_image else ("x", "y", "length", "width", "heading"), is_marker, purpose)
    boxes.require(IMAGE_BOX if in_image else ("x", "y"), among, purpose)
    markers, every = np.flatnonzero(is_marker), np.flatnonzero(among)
    starts = starts_of(reference["frame"][markers], len(scene.frames))
    for rows in np.split(every, range(_AT_ONCE, len(every), _AT_ONCE)):
        frames = boxes["frame"][rows]
        which, marker = spread(starts[frames], starts[frames + 1] - starts[frames])
        within = _within(boxes.take(rows[which]), reference.take(markers[marker]), area.image_share)
        found[rows[which[within]]] = True
    return found


def _within(own: Boxes, areas: Boxes, image_share: float | None) -> Mask:
    if image_share is not None:
        size = np.maximum(own["image_width"] * own["image_height"], ROUNDING)
        return np.asarray(image_intersection(own, areas) / size > image_share + ROUNDING)
    along, across = turned(own["x"] - areas["x"], own["y"] - areas["y"], -areas["heading"])
    above = np.abs(own.filled("z", np.nan) - areas.filled("z", np.nan)) > areas.filled("height", np.inf) / 2
    return np.asarray(
        (np.abs(along) <= areas["length"] / 2) & (np.abs(across) <= areas["width"] / 2) & ~above
    )


def apply_sight(scene: Scene, oracle: Oracle, ledger: Ledger) -> None:
    """Neither system is excused from what it does report, only from what it could not see."""
    fields, reference, output = oracle.fields_of_view, scene.reference, scene.output

    def decide(boxes: Boxes, rows: Mask, policy: Policy, section: str, text: str) -> None:
        if policy == "ignore":
            ledger.mark(boxes, EXCUSED, rows, section, text)
        else:
            ledger.mark(boxes, REMARK, rows, section, f"{text}, which is no excuse")

    if fields.reference or fields.reference_blind:
        unseen = inside(scene, output, fields.reference_blind, "the reference's field of view")
        if fields.reference:
            unseen |= ~inside(scene, output, fields.reference, "the reference's field of view")
        decide(
            output,
            unseen,
            fields.outside_reference,
            "fields_of_view",
            "outside the reference's field of view",
        )
    if fields.output:
        unseen = ~inside(scene, reference, fields.output, "the output's field of view")
        decide(
            reference, unseen, fields.outside_output, "fields_of_view", "outside the output's field of view"
        )
    if oracle.occlusion.hidden is not None:
        solid = ~of_classes(reference, scene.labels, oracle.markers)
        solid &= reference.filled("overhang") == 0
        reference["visible"] = visible_shares(scene, oracle.occlusion, solid)
        hidden = reference["visible"] < oracle.occlusion.min_visible
        decide(reference, hidden, oracle.occlusion.hidden, "occlusion", "hidden behind other objects")
    _apply_soft_fields(scene, oracle.soft_fields_of_view, ledger)


def _apply_soft_fields(scene: Scene, soft: SoftFieldsOfView, ledger: Ledger) -> None:
    """Adds the column `sight`: the probability that the other system sees an object at this range."""
    for boxes, other, curve in (
        (scene.reference, "output", soft.output),
        (scene.output, "reference", soft.reference),
    ):
        if curve is not None:
            scene.require_ego(boxes, in_play(boxes), "a soft field of view")
            boxes["sight"] = np.interp(boxes["range"], *np.transpose(curve))
            text = f"the {other} is unlikely to see anything this far away"
            ledger.mark(boxes, EXCUSED, boxes["sight"] < soft.min_probability, "soft_fields_of_view", text)
