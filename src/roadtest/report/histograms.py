"""The KPIs of a page: a histogram of each quantity in each bucket, whose edges serve as thresholds."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from roadtest.campaign import columns as named
from roadtest.campaign.chunks import occurred
from roadtest.campaign.columns import Column
from roadtest.campaign.manifest import Manifest
from roadtest.core.arrays import Columns, Floats
from roadtest.core.ranks import edges_passed
from roadtest.core.units import UNITS, Unit
from roadtest.methods.buckets import Extent, axis_over, bucket_names, round_edges, shown_unit
from roadtest.methods.kpi import APART, is_sample
from roadtest.report import wording
from roadtest.scenario.coverage import Goal

_MOST_BINS, _MOST_QUANTITIES, _MOST_BUCKETS, _MOST_IN_ALL = 50, 24, 150, 500
_LONG_TAIL = 3


class Histograms:
    def __init__(
        self,
        manifest: Manifest,
        quantities: Sequence[Column],
        parameters: Sequence[Column],
        spans: Mapping[str, Extent],
        first: Columns,
    ) -> None:
        self._sampled = is_sample(manifest)
        self._quantities = [own for own in quantities if spans[own.name][0] < spans[own.name][1]]
        del self._quantities[_MOST_QUANTITIES:]
        self._units = [shown_unit(manifest, own) for own in self._quantities]
        self._edges = [
            _edges(own, unit, spans[own.name], first[own.name], manifest.goals)
            for own, unit in zip(self._quantities, self._units, strict=True)
        ]
        items = {goal.name for goal in manifest.goals}
        others = [
            Goal(own.name, "record", (axis_over(own, shown_unit(manifest, own), spans[own.name]),))
            for own in parameters
            if own.name not in items and ("." not in own.name or own.name == "test.style")
        ]
        self._groupings: list[Goal] = []
        self._starts = [1]
        for goal in (*manifest.goals, *others):
            if (size := math.prod(goal.shape)) <= min(_MOST_BUCKETS, _MOST_IN_ALL - self._starts[-1]):
                self._groupings.append(goal)
                self._starts.append(self._starts[-1] + size + len(APART))
        # By whether the scenario did not happen, by bucket (the first is all tests), and by bin: one below
        # the edges, one from each edge on, and one for no value.
        self._counts = [np.zeros((2, self._starts[-1], len(own) + 2), dtype=np.int64) for own in self._edges]

    def add(self, rows: Columns) -> None:
        everyone = np.where(occurred(rows), 0, self._starts[-1])
        groups = np.array(
            [
                everyone,
                *(
                    everyone + start + goal.bucket(rows) % (end - start)
                    for goal, start, end in zip(self._groupings, self._starts, self._starts[1:], strict=False)
                ),
            ]
        )
        for column, edges, counts in zip(self._quantities, self._edges, self._counts, strict=True):
            values = rows[column.name]
            bins = edges_passed(edges, values) + np.isnan(values)
            flat = (groups * counts.shape[2] + bins).ravel()
            counts += np.bincount(flat, minlength=counts.size).reshape(counts.shape)

    def data(self) -> dict[str, Any] | None:
        if not self._quantities:
            return None
        return {
            "sampled": self._sampled,
            "groupings": [
                {
                    "name": goal.name,
                    "first": start,
                    "buckets": [*map(wording.units_in, bucket_names(goal)), *APART],
                }
                for goal, start in zip(self._groupings, self._starts, strict=False)
            ],
            "quantities": [
                {
                    "name": column.name,
                    "unit": wording.unit(unit.name),
                    "literal": unit.name if unit.name in UNITS else "",
                    "edges": [float(f"{unit.from_si(edge):.12g}") for edge in edges],
                    "lowIsGood": column.name == named.IMPACT_SPEED,
                    "counts": counts[0].tolist(),
                    "elsewhere": counts[1].tolist() if counts[1].any() else None,
                }
                for column, unit, edges, counts in zip(
                    self._quantities, self._units, self._edges, self._counts, strict=True
                )
            ],
        }


def _edges(
    column: Column, unit: Unit, span: Extent, sample: Floats, goals: Sequence[Goal]
) -> tuple[float, ...]:
    """Over the item's own range if most values are in it; else over all, short of a long tail."""
    own = [axis.edges for goal in goals for axis in goal.axes if axis.column == column.name and axis.edges]
    (low, high), sample = span, np.sort(sample[~np.isnan(sample)])
    if (
        own
        and own[0][0] < own[0][-1]
        and 2 * np.sum((sample >= own[0][0]) & (sample <= own[0][-1])) >= len(sample)
    ):
        low, high = own[0][0], own[0][-1]
    elif len(sample):
        median = sample[len(sample) // 2]
        below, above = median - sample[len(sample) // 10], sample[-1 - len(sample) // 10] - median
        if 0 < _LONG_TAIL**2 * below < high - median:
            high = median + _LONG_TAIL * below
        elif 0 < _LONG_TAIL**2 * above < median - low:
            low = median - _LONG_TAIL * above
    if column.name.startswith(named.ROBUSTNESS):
        low, high = min(low, 0), max(high, 0)
    return round_edges((low, high), unit, _MOST_BINS, column.kind == "integer")
