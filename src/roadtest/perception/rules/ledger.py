"""Which decision has touched which object."""

from typing import NamedTuple

import numpy as np

from roadtest.core.arrays import Floats, Mask
from roadtest.perception.checklist.values import EVERY_CLASS, Stage
from roadtest.perception.scene.arranging import Scene
from roadtest.perception.scene.boxes import Boxes

REMOVED, EXCUSED, REMARK = "removed", "excused", "remark"
"""Columns of reasons' codes, where 0 is none.

A removed object takes no part in matching. An excused reference object does not count, and nor does the
output that it matches; an excused output counts only if it matches. A remark changes no outcome.
"""


class Reason(NamedTuple):
    section: str
    text: str


class Ledger:
    def __init__(self, scene: Scene) -> None:
        self.reasons = [Reason("", "")]
        for boxes in scene.lists:
            for column in (REMOVED, EXCUSED, REMARK):
                boxes[column] = np.zeros(len(boxes), np.int16)
            boxes["competing"] = np.zeros(len(boxes), np.bool_)

    def code(self, section: str, text: str) -> int:
        if (reason := Reason(section, text)) not in self.reasons:
            self.reasons.append(reason)
        return self.reasons.index(reason)

    def mark(self, boxes: Boxes, column: str, rows: Mask, section: str, text: str) -> None:
        """The first reason that a row is given stays."""
        boxes[column][rows & (boxes[column] == 0)] = self.code(section, text)

    def set_aside(self, boxes: Boxes, rows: Mask, stage: Stage, section: str, text: str) -> None:
        if stage != "reference" or boxes.role == "reference":
            self.mark(boxes, EXCUSED if stage == "after_matching" else REMOVED, rows, section, text)


def in_play(boxes: Boxes) -> Mask:
    return np.asarray(boxes[REMOVED] == 0)


def of_classes(boxes: Boxes, labels: list[str], classes: list[str] | None) -> Mask:
    return np.asarray(
        np.array([classes is None or name in classes for name in labels], np.bool_)[boxes["label"]]
    )


def by_class(values: dict[str, float], names: list[str], default: float = np.nan) -> Floats:
    return np.array([values.get(name, values.get(EVERY_CLASS, default)) for name in names])
