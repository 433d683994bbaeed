"""A coverage item, as the page's script takes it."""

from collections.abc import Iterable
from typing import Any

from roadtest.report import wording
from roadtest.scenario.coverage import Coverage

_MOST_BYTES = 3e6
_BYTES_OF_A_COUNT, _BYTES_OF_A_LABEL = 3, 20


def fitted(items: Iterable[dict[str, Any]]) -> list[dict[str, Any]]:
    """Where the buckets of all would make too large a page, the largest items keep only their grades."""
    found, room = list(items), _MOST_BYTES
    for size, place in sorted((_size(item), place) for place, item in enumerate(found)):
        if (room := room - size) < 0:
            axes = [own | {"labels": ()} for own in found[place]["axes"]]
            found[place] |= {"hits": None, "platforms": None, "unreachable": (), "axes": axes}
    return found


def _size(item: dict[str, Any]) -> int:
    counts = len(item["hits"]) * (1 + len(item.get("platforms", ()))) + 2 * len(item["unreachable"])
    return _BYTES_OF_A_COUNT * counts + _BYTES_OF_A_LABEL * sum(len(own["labels"]) for own in item["axes"])


def item_data(item: Coverage) -> dict[str, Any]:
    goal, graded = item.goal, item.goal.kind == "cover"
    barred = [bucket for bucket in goal.unreachable if item.hits.flat[bucket] < goal.target]
    holes = item.hits.size - item.filled - len(barred) if graded else 0
    samples = f"{wording.count(int(item.hits.sum()), 'sample')} in {wording.count(item.hits.size, 'bucket')}"
    target = f", target {goal.target:,}" if graded else ""
    return {
        "name": goal.name,
        "text": goal.text,
        "graded": graded,
        "grade": wording.share(item.grade) if graded else "recorded, not graded",
        "holes": wording.count(holes, "hole") if holes else "",
        "unreachable": barred,
        "notes": f"{samples}{target}\n{item.outside:,} outside the range, {item.undefined:,} undefined",
        "target": goal.target if graded else 0,
        "axes": [
            {"name": axis.name, "unit": wording.unit(axis.unit), "labels": axis.labels} for axis in goal.axes
        ],
        "hits": item.hits.ravel().tolist(),
    }
