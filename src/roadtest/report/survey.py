"""The charts that need every test, gathered in one pass over the runs table."""

from collections.abc import Sequence
from itertools import chain
from typing import Any

import numpy as np

from roadtest.campaign import columns as named
from roadtest.campaign.campaign import Campaign
from roadtest.campaign.chunks import OCCURRENCE, chunks
from roadtest.campaign.columns import Column
from roadtest.core.arrays import Columns
from roadtest.methods.buckets import Extent, columns_of
from roadtest.methods.kpi import standing_columns
from roadtest.report.histograms import Histograms
from roadtest.report.maps import RobustnessMaps
from roadtest.report.progress import CoverageGrowth, Records
from roadtest.scenario.generation.pins import SEED

_ENOUGH_TO_TELL_COPIES = 20


def survey(campaign: Campaign) -> dict[str, Any]:
    manifest = campaign.manifest
    quantities = standing_columns(manifest)
    parameters = [own for own in manifest.columns if own.is_parameter and own.name != SEED]
    names = {"verdict", *OCCURRENCE, *(name for goal in manifest.goals for name in columns_of(goal))}
    names |= {own.name for own in (*quantities, *parameters)}
    names |= {own.name for own in manifest.columns if own.name.startswith(named.VIOLATED)}
    pieces = chunks(campaign, names)
    if (first := next(pieces, None)) is None:
        return {"kpis": None, "map": None, "growth": None, "search": None, "bounded": []}
    spans = campaign.summary.extents
    quantities = [own for own in quantities if own.name in spans]
    parameters = _varying(parameters, spans, first)
    requirements = [own for own in quantities if own.name.startswith(named.ROBUSTNESS)]
    gatherers: dict[str, Histograms | RobustnessMaps | CoverageGrowth | Records] = {
        "kpis": Histograms(manifest, quantities, parameters, spans, first),
        "map": RobustnessMaps(manifest, requirements, parameters, spans),
        "growth": CoverageGrowth([goal for goal in manifest.goals if goal.kind == "cover"]),
        "search": Records(requirements if manifest.method == "falsification" else []),
    }
    for rows in chain([first], pieces):
        for gatherer in gatherers.values():
            gatherer.add(rows)
    return {name: gatherer.data() for name, gatherer in gatherers.items()} | {
        "bounded": [own.name for own in requirements]
    }


def _varying(parameters: Sequence[Column], spans: dict[str, Extent], first: Columns) -> list[Column]:
    """The declared ones first. What only repeats another, as a start speed may, is left out."""
    kept, seen = [], set()
    for column in sorted(parameters, key=lambda own: "." in own.name):
        low, high = spans.get(column.name, (0, 0))
        head = first[column.name].astype(np.float32)
        copy = "." in column.name and len(head) >= _ENOUGH_TO_TELL_COPIES and head.tobytes() in seen
        if high - low > 1e-9 * max(abs(low), abs(high), 1e-3) and not copy:
            kept.append(column)
            seen.add(head.tobytes())
    return kept
