"""The page of a stress test, its pictures, and the split of its frames."""

import base64
import io
import re
from collections.abc import Collection, Mapping
from dataclasses import replace

import numpy as np
import polars as pl
from PIL import Image as Pillow

from roadtest.perception.faults.catalogue import FAULTS
from roadtest.perception.percepts import PerceptSequence
from roadtest.perception.stressing.results import Curve, Example, StressResult
from roadtest.perception.stressing.study import Study
from roadtest.report import stress_words as words
from roadtest.report.percept_pictures import before_and_after
from roadtest.report.perception import perception_page
from roadtest.report.wording import count

_PLOT = (28, 8, 150, 80)
"""Left, top, width and height of a curve's plot."""


def illustrated(result: StressResult, study: Study) -> tuple[StressResult, dict[str, bytes]]:
    """The result with the names of its pictures, and the pictures: one for each fault and kind of sensor."""
    pictures: dict[str, bytes] = {}

    def drawn(example: Example, name: str, title: str, sensors: Collection[str]) -> list[str]:
        kinds, names = {result.rig[own]: own for own in reversed([*sensors])}, []
        for kind, sensor in sorted(kinds.items()):
            stem = f"pictures/{re.sub(r'[^A-Za-z0-9_]+', '-', name)[:80]}-{kind}"
            names.append(f"{stem}-{len(pictures)}.png" if f"{stem}.png" in pictures else f"{stem}.png")
            pictures[names[-1]] = before_and_after(example, sensor, title)
        return names

    curves = [
        replace(
            own,
            pictures=drawn(
                study.example(plan), own.name, f"{own.name}, severity {own.severities[-1]:.2g}", own.sensors
            ),
        )
        for plan, own in zip(study.plans, result.faults, strict=True)
    ]
    if (search := result.search) and search.example:
        read = [
            name for name in result.rig if name in study.bench.survey.read and result.rig[name] != "objects"
        ]
        search = replace(
            search, pictures=drawn(search.example, "search", "perturbed: the red object is missed", read)
        )
    return replace(result, faults=curves, search=search), pictures


def split_table(sequence: PerceptSequence, held_out: Collection[str]) -> pl.LazyFrame:
    """A frame that shows a held-out class is for testing only."""
    rows = [
        (
            own.name,
            own.frame.time,
            "test" if np.isin(own.truth.get("class", []), [*held_out]).any() else "train",
        )
        for own in sequence
        if own.truth is not None
    ]
    return pl.LazyFrame(rows, ["frame", "time", "split"], orient="row")


def stress_page(result: StressResult, pictures: Mapping[str, bytes]) -> str:
    oracle = {"Oracle": f"{result.oracle} ({result.fingerprint})"} if result.oracle else {}
    return perception_page(
        "stress.html",
        "stress.css",
        data=None,
        result=result,
        words=words,
        plot=_PLOT,
        points={own.name: _points(own) for own in result.faults},
        descriptions={name: own.description for name, own in FAULTS.items()},
        pictures={name: _embedded(own) for name, own in pictures.items()},
        conditions={
            "Sequence": f"{result.sequence} ({count(result.frames, 'frame')})",
            "Rig": ", ".join(result.rig),
            "Perceiver": result.perceiver,
            "Score": result.scored,
            **oracle,
            "Baseline": result.baseline or "a perceiver that finds nothing",
            "Seed": str(result.seed),
        },
    )


def _points(curve: Curve) -> list[tuple[float, float]]:
    left, top, width, height = _PLOT
    return [
        (round(left + severity * width, 1), round(top + (1 - score) * height, 1))
        for severity, score in zip(curve.severities, curve.scores, strict=True)
        if score is not None
    ]


def _embedded(picture: bytes) -> str:
    Pillow.open(io.BytesIO(picture)).save(small := io.BytesIO(), "JPEG", quality=85, subsampling=0)
    return f"data:image/jpeg;base64,{base64.b64encode(small.getvalue()).decode()}"
