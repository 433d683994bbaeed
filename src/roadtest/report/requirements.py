"""The requirements on a page: how often each was broken, and its robustness over the time of a replay."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from roadtest.campaign.columns import ROBUSTNESS
from roadtest.campaign.compliance import Course
from roadtest.campaign.summary import Summary
from roadtest.core.arrays import Floats
from roadtest.report import thinning, wording
from roadtest.report.packing import packed
from roadtest.scenario.rulebook import DEFAULTS

_MOST_POINTS, _MOST_CURVES = 400, 24
_ORDER = ("failed", "error", "undecided", "passed")
_TONES = {"undecided": "not_reached"}
_OUTCOMES = {"failed": "does not hold", "undecided": "is still open", "error": "is NaN"}


@dataclass(frozen=True, slots=True)
class Count:
    name: str
    note: str
    broken: int
    unsettled: int
    vacuous: int
    met: int
    applied: bool


def counts(summary: Summary, bounded: Collection[str]) -> list[Count]:
    """The most often broken first. `bounded` are the columns in which some test has a value."""
    found = []
    for name, broken in summary.violations.most_common():
        unsettled, vacuous = summary.unsettled[name], summary.vacuous[name]
        note = "replaced by --require" * (name in summary.replaced)
        applied = name not in DEFAULTS or bool(note or broken or unsettled) or ROBUSTNESS + name in bounded
        met = summary.tests - broken - unsettled - vacuous
        found.append(Count(name, note, broken, unsettled, vacuous, met, applied))
    return found


def course_data(courses: Sequence[Course], time: Floats) -> list[dict[str, Any]]:
    """The gravest first. One that had nothing to judge has no curve."""
    ordered = sorted(courses, key=lambda own: (_ORDER.index(own.verdict), not own.vacuous))
    curved = [own.name for own in ordered if np.isfinite(own.values).any() or own.verdict != "passed"]
    return [
        {
            "name": own.name,
            "unit": wording.unit(own.unit),
            "verdict": "vacuous" if own.vacuous else own.verdict,
            "tone": "none" if own.vacuous else _TONES.get(own.verdict, own.verdict),
            "moment": own.time,
            "finding": _finding(own),
            "curve": _curve(own.values, time) if own.name in curved[:_MOST_CURVES] else None,
        }
        for own in ordered
    ]


def _curve(values: Floats, time: Floats) -> dict[str, str]:
    kept = thinning.for_curve(values, _MOST_POINTS)
    return {"time": packed(time[kept]), "values": packed(values[kept])}


def _finding(course: Course) -> str:
    when = "" if course.time is None else f" at {course.time:g} s"
    if course.vacuous:
        return f"'{course.part}' never held."
    margin = ""
    if np.isfinite(course.robustness):
        margin = f"{wording.quantity(float(course.robustness))} {wording.unit(course.unit)}".strip()
    if course.verdict == "passed":
        return f"Robustness {margin}{when}." if margin else "Nothing came near breaking it."
    return f"'{course.part}' {_OUTCOMES[course.verdict]}{when}." + f" Robustness {margin}." * bool(margin)
