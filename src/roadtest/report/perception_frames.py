"""The frames that the page lets one step through."""

from typing import Any

import numpy as np
import polars as pl

from roadtest.core.arrays import Floats, Integers
from roadtest.core.objects import IMAGE_BOX
from roadtest.perception.evaluation import Evaluation
from roadtest.perception.rules.regions import frame_of, road_surface

MOST_OBJECTS = 100_000
"""In the page. Of more, it holds the stretches with the most errors."""
_STRETCH = 50
_NUMBERS = ("x", "y", "length", "width", "heading", *IMAGE_BOX, "score", "distance", "overlap")
_TEXTS = ("list", "id", "class", "outcome", "item", "reason", "partner")


def viewer_data(evaluation: Evaluation) -> dict[str, Any] | None:
    scene, table = evaluation.judgement.scene, evaluation.objects
    frame = np.concatenate([boxes["frame"] for boxes in scene.lists])
    shown = _chosen(frame, table["outcome"].is_in(["fn", "fp"]).to_numpy().astype(float), len(scene.frames))
    rows = np.flatnonzero(np.isin(frame, shown))
    rows = rows[np.argsort(frame[rows], kind="stable")]
    table = table[rows]
    on_ground, in_image = ("x" in table.columns and table["x"].count() > 0), "left" in table.columns
    if not (len(rows) and (on_ground or in_image)):
        return None
    keys, in_world = scene.frames.key[shown], scene.coordinates == "world" and not scene.ego.moves
    poses = {name: scene.ego.at(f"ego_{name}", keys) for name in "xy"}
    return {
        "views": [name for name, there in (("top", on_ground), ("image", in_image)) if there],
        "sequences": scene.sequences,
        "allFrames": len(scene.frames),
        "frames": {
            "sequence": scene.frames.sequence[shown].tolist(),
            "number": scene.frames.number[shown].tolist(),
            "time": _rounded(scene.frames.time[shown], 3),
            "start": np.searchsorted(frame[rows], [*shown, len(scene.frames)]).tolist(),
            **{name: _rounded(own) for name, own in poses.items()},
            "heading": _rounded(scene.ego.heading_if_known(keys), 3),
        },
        "ego": None
        if in_world
        else evaluation.oracle.safety.model_dump(include={"ego_length", "ego_width", "ego_centre"}),
        "numbers": {
            name: _rounded(table[name].to_numpy(), 0 if name in IMAGE_BOX else 2)
            for name in _NUMBERS
            if name in table.columns
        },
        "texts": {name: _listed(table[name]) for name in _TEXTS},
        "flags": {
            name: np.flatnonzero(table[name].to_numpy()).tolist()
            for name in ("id_switch", "rss_critical")
            if name in table.columns
        },
        "regions": _regions(evaluation),
    }


def _chosen(frame: Integers, errors: Floats, frames: int) -> Integers:
    """All frames, or as many stretches as fit."""
    if len(frame) <= MOST_OBJECTS and frames <= MOST_OBJECTS:
        return np.arange(frames)
    length = int(np.clip(MOST_OBJECTS // (4 * np.bincount(frame).max(initial=1)), 1, _STRETCH))
    order = np.argsort(-np.bincount(frame // length, errors), kind="stable")
    sizes = np.maximum(np.bincount(frame // length), length)
    kept = order[: max(int(np.searchsorted(np.cumsum(sizes[order]), MOST_OBJECTS)), 1)]
    return np.flatnonzero(np.isin(np.arange(frames) // length, kept))


def _rounded(values: Floats, digits: int = 2) -> list[float | None]:
    rounded = pl.Series(np.round(values, digits), nan_to_null=True)
    return (rounded if digits else rounded.cast(pl.Int64)).to_list()


def _listed(texts: pl.Series) -> dict[str, list[Any]]:
    texts = texts.cast(pl.String).fill_null("")
    return {"names": texts.unique().sort().to_list(), "codes": (texts.rank("dense") - 1).to_list()}


def _regions(evaluation: Evaluation) -> list[dict[str, Any]]:
    oracle = evaluation.oracle
    fields, areas = oracle.fields_of_view, oracle.areas
    declared = {
        "reference's view": fields.reference,
        "reference is blind": fields.reference_blind,
        "output's view": fields.output,
        "relevant area": areas.relevant,
        "no-test area": areas.no_test,
    }
    regions = [
        {"kind": "road", "frame": "world", "polygon": own.round(2).tolist()}
        for own in road_surface(evaluation.judgement.scene, areas)
    ]
    regions += [
        own.model_dump() | {"kind": kind, "frame": frame_of(own)}
        for kind, each in declared.items()
        for own in each
    ]
    circle = {"frame": "ego", "opening": 2 * np.pi, "direction": 0, "position": [0, 0]}
    regions += [circle | {"kind": "range limit", "range": own} for own in sorted(set(areas.range.values()))]
    soft = oracle.soft_fields_of_view
    for kind, curve in (("reference's view", soft.reference), ("output's view", soft.output)):
        regions += [
            circle | {"kind": kind, "range": own, "label": f"{chance:.0%}"}
            for own, chance in curve or ()
            if own > 0
        ]
    return regions
