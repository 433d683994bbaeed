"""The threshold on coverage."""

from collections.abc import Sequence

from roadtest.assessment.checks import Check, at_least, percent, without_evidence
from roadtest.scenario.coverage import Coverage

_HOLES_NAMED = 3


def grade_of(items: Sequence[Coverage]) -> float | None:
    """The mean of the items' grades, without the buckets that lie beyond the domain."""
    grades = [
        item.filled / (item.hits.size - len(item.goal.unreachable))
        for item in items
        if item.goal.kind == "cover" and item.hits.size > len(item.goal.unreachable)
    ]
    return sum(grades) / len(grades) if grades else None


def coverage(items: Sequence[Coverage], least: float) -> Check:
    claim = f"Coverage is at least {percent(least)}"
    if (grade := grade_of(items)) is None:
        return without_evidence("coverage", claim, "There is no cover item.")
    graded = [item for item in items if item.goal.kind == "cover"]
    holes = [
        f"{item.goal.name} {hole}"
        for item in sorted(graded, key=lambda own: own.grade)
        for hole in item.holes
    ]
    finding = f"It is {percent(grade)}"
    if holes:
        finding += f", with {len(holes):,} hole{'s' * (len(holes) != 1)}"
    if holes and grade < least:
        finding += (", such as " if len(holes) > _HOLES_NAMED else ": ") + "; ".join(holes[:_HOLES_NAMED])
    finding += "."
    if beyond := sum(len(item.goal.unreachable) for item in graded):
        finding += f" {beyond:,} {'buckets lie' if beyond > 1 else 'bucket lies'} outside the domain."
    return at_least("coverage", claim, finding, grade, least)
