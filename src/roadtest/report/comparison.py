"""The page that compares two campaigns."""

from typing import Any

import numpy as np

from roadtest.core.arrays import Floats, Integers
from roadtest.core.units import Unit
from roadtest.methods.comparison import Comparison, ItemPair
from roadtest.report import contrasts, wording
from roadtest.report.coverage import fitted, item_data
from roadtest.report.page import render
from roadtest.scenario.coverage import Coverage

MOST_LISTED, _MOST_NOVELTIES = 16, 200
_STEPS = 80


def comparison_page(found: Comparison) -> str:
    rows, units = contrasts.contrasts(found), contrasts.units_of(found)
    hits = {own.difference.name: own for own in rows if own.difference.kind == "buckets"}
    sides = (found.first, found.second)
    return render(
        "comparison.html",
        {
            "items": fitted(_item(own, hits.get(own.first.goal.name)) for own in found.items),
            "platforms": ["first", "second"],
        },
        found=found,
        conclusion=contrasts.conclusion(found),
        conditions=[(str(side.campaign.folder), contrasts.label(side)) for side in sides],
        shares=[own for own in rows if own.difference.kind == "share"],
        values=[
            (
                own,
                _curves(
                    [side.rows[own.difference.name][side.occurred] for side in sides],
                    units[own.difference.name],
                ),
            )
            for own in rows
            if own.difference.kind == "value"
        ],
        changed=_changed(found),
        novelty_title=contrasts.novelty_title(found),
        novelties=[(contrasts.novelty(own, units), own) for own in found.novelties[:_MOST_NOVELTIES]],
        replay=wording.command("replay", found.seen.campaign.folder),
    )


def _item(pair: ItemPair, tested: contrasts.Contrast | None) -> dict[str, Any]:
    """Both campaigns' hits, shown as two platforms are."""
    parts = {"first": pair.first, "second": pair.second}
    data = item_data(Coverage(pair.first.goal, pair.first.hits + pair.second.hits))
    notes = [] if pair.correlation is None else [f"Rank correlation {pair.correlation:+.2f}"]
    if tested and tested.effect:
        notes.append(f"Hits {tested.effect}" + f", p {tested.p}" * bool(tested.p))
    return data | {
        "grade": "",
        "notes": "\n".join(notes),
        "significant": bool(tested and tested.difference.significant),
        "platforms": {name: own.hits.ravel().tolist() for name, own in parts.items()},
        "alone": {name: wording.share(own.grade) for name, own in parts.items()},
    }


def _changed(found: Comparison) -> list[tuple[str, str, Integers, list[int]]]:
    if not (changes := found.changes):
        return []
    kinds = (
        ("newly failing", "failed", changes.newly_failing),
        ("fixed", "passed", changes.fixed),
        ("lost their verdict", "not_reached", changes.unsettled),
        *[("flaky", "not_reached", changes.flaky)] * bool(len(changes.flaky)),
    )
    return [(name, tone, tests, tests[:MOST_LISTED].tolist()) for name, tone, tests in kinds]


def _curves(samples: list[Floats], unit: Unit) -> dict[str, Any] | None:
    """The share of each sample up to a value, as paths in a square of 100, without the long tails."""
    samples = [np.sort(own[np.isfinite(own)]) for own in samples]
    marks = np.array([np.quantile(own, (0, 0.1, 0.9, 1)) for own in samples if len(own)]).reshape(-1, 4)
    if not len(marks) or marks.min() == marks.max():
        return None
    low, high = marks[:, 1].min(), marks[:, 2].max()
    reach = (high - low) / 2 or np.inf
    low, high = max(marks.min(), low - reach), min(marks.max(), high + reach)
    steps = np.linspace(low, high, _STEPS + 1)

    def path(own: Floats) -> str:
        heights = 100 - 100 * np.searchsorted(own, steps, "right") / len(own)
        return "M0 100" + "".join(
            f"H{100 * index / _STEPS:g}V{height:.1f}" for index, height in enumerate(heights)
        )

    paths = [path(own) if len(own) else "" for own in samples]
    return {"paths": paths, "low": wording.in_unit(low, unit), "high": wording.in_unit(high, unit)}
