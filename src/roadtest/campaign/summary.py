"""What a campaign's tests add up to, counted part by part so that memory does not grow with them."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from roadtest.campaign import columns as named
from roadtest.campaign.columns import ERROR, FAILED, NOT_REACHED, PASSED, VERDICTS
from roadtest.core.arrays import Columns, Integers
from roadtest.scenario.coverage import Coverage, Goal
from roadtest.scenario.rulebook import DEFAULTS

SHOWN = {FAILED: 8, ERROR: 1, PASSED: 4, NOT_REACHED: 3}
"""How many of the worst tests of each verdict keep their traces."""
MOST_REASONS = 200
Extents = dict[str, tuple[float, float]]


def worst(values: Columns) -> Integers:
    """The hardest crashes, the nearest misses, and the first errors and tests that did not happen."""
    keys = {
        FAILED: (values[named.ROAD_MARGIN], -np.nan_to_num(values[named.IMPACT_SPEED])),
        PASSED: (values[named.CLEARANCE], values[named.MIN_TTC]),
    }
    chosen = []
    for verdict, count in SHOWN.items():
        rows = np.flatnonzero(values["verdict"] == verdict)
        own = [np.where(np.isnan(key[rows]), np.inf, key[rows]) for key in keys.get(verdict, ())]
        if own and len(rows) > count:
            near = own[-1] <= np.partition(own[-1], count)[count]
            rows, own = rows[near], [key[near] for key in own]
        chosen.append(rows[np.lexsort([values["test"][rows], *own])[:count]])
    return np.concatenate(chosen)


def widened(extents: Extents, values: Columns) -> Extents:
    """The least and greatest stored value of each column that has any. An infinite one counts as 0."""
    extents = dict(extents)
    for name, column in values.items():
        if column.dtype.kind in "fib" and len(column):
            low, high = float(np.fmin.reduce(column)), float(np.fmax.reduce(column))
            if low == -np.inf or high == np.inf:
                kept = (column == -np.inf) & name.startswith(named.ROBUSTNESS)
                own = np.where(np.isinf(column), np.where(kept, 0.0, np.nan), column)
                low, high = float(np.fmin.reduce(own)), float(np.fmax.reduce(own))
            if low <= high:
                known = extents.get(name, (low, high))
                extents[name] = min(low, known[0]), max(high, known[1])
    return extents


@dataclass(slots=True)
class Reason:
    """Tests with the same verdict, for the same reason."""

    verdict: str
    text: str
    count: int
    first: int
    detail: str
    """The first test's whole reason: for an error, with its traceback."""


@dataclass(slots=True)
class Summary:
    items: list[Coverage]
    actors: int
    dt: float
    verdicts: Counter[str] = field(default_factory=Counter)
    happened: int = 0
    cut_short: int = 0
    collisions: int = 0
    avoidable: int = 0
    """Collisions that one of the regulation's drivers avoids."""
    fails_anyway: int | None = None
    """Failed tests that also fail with perfect perception; None without sensors."""
    missed_deadlines: int | None = None
    """None unless the campaign ran in real time."""
    late_tests: int = 0
    vehicle_steps: int = 0
    violations: Counter[str] = field(default_factory=Counter)
    """For each requirement, the default ones first, the tests that broke it. A test may break several."""
    unsettled: Counter[str] = field(default_factory=Counter)
    """For each requirement, the tests in which it was undecided or NaN, or was not judged at all."""
    vacuous: Counter[str] = field(default_factory=Counter)
    """For each requirement, the tests that met it only because its premise never held."""
    worst: Columns = field(default_factory=dict)
    """Rows of the runs table, the worst of each verdict first."""
    extents: Extents = field(default_factory=dict)
    _reasons: dict[tuple[str, str], Reason] = field(default_factory=dict)

    @staticmethod
    def empty(goals: Sequence[Goal], actors: int, dt: float) -> "Summary":
        return Summary([Coverage(goal, np.zeros(goal.shape, dtype=np.int64)) for goal in goals], actors, dt)

    @property
    def tests(self) -> int:
        return self.verdicts.total()

    @property
    def coverage(self) -> float | None:
        """The mean grade of the `cover` items; None if there are none."""
        grades = [item.grade for item in self.items if item.goal.kind == "cover"]
        return sum(grades) / len(grades) if grades else None

    @property
    def reasons(self) -> list[Reason]:
        """Failures, errors and then tests that did not happen, the commonest first."""
        order = ("failed", "error", "not_reached")
        return sorted(
            self._reasons.values(),
            key=lambda reason: (order.index(reason.verdict), -reason.count, reason.first),
        )

    @property
    def waived(self) -> list[str]:
        """The default requirements that were not judged. A campaign that counted none has none waived."""
        return [name for name in DEFAULTS if self.violations and name not in self.violations]

    @property
    def replaced(self) -> list[str]:
        """Those that were judged by a formula of the user's."""
        return [name for name in DEFAULTS if named.VACUOUS + name in self.worst and name in self.violations]

    def undecided(self, max_not_reached: float) -> bool:
        """Whether too little is known to pass the driver, even if no test failed."""
        return bool(self.verdicts["error"] or self.verdicts["not_reached"] > max_not_reached * self.tests)

    def add(self, values: Columns) -> None:
        verdicts = values["verdict"].astype(np.int64)
        self.verdicts.update(
            dict(zip(VERDICTS, np.bincount(verdicts, minlength=len(VERDICTS)).tolist(), strict=True))
        )
        self.happened += int(values["happened"].sum())
        self.cut_short += int(values["cut_short"].sum())
        self.collisions += int(values["collision"].sum())
        self.avoidable += int(np.nansum(values[named.AVOIDABLE]))
        if named.FAILS_ANYWAY in values:
            self.fails_anyway = (self.fails_anyway or 0) + int((values[named.FAILS_ANYWAY] == 1).sum())
        if named.MISSED in values:
            self.missed_deadlines = (self.missed_deadlines or 0) + int(np.nansum(values[named.MISSED]))
            self.late_tests += int((values[named.MISSED] > 0).sum())
        self.vehicle_steps += self.actors * int(np.rint(np.nansum(values[named.DURATION]) / self.dt))
        for name, column in values.items():
            if name.startswith(named.VIOLATED):
                self.violations[name.removeprefix(named.VIOLATED)] += int((column == 1).sum())
                self.unsettled += Counter({name.removeprefix(named.VIOLATED): int(np.isnan(column).sum())})
            elif name.startswith(named.VACUOUS):
                self.vacuous += Counter({name.removeprefix(named.VACUOUS): int((column == 1).sum())})
        self.extents = widened(self.extents, values)
        counted = (values["happened"] == 1) | (values["cut_short"] == 1)
        self.items = [item.plus(item.goal.bucket(values)[counted]) for item in self.items]
        candidates = named.join([part for part in (self.worst, named.take(values, worst(values))) if part])
        self.worst = named.take(candidates, worst(candidates))
        rows = np.flatnonzero(verdicts != PASSED)
        for test, verdict, detail in zip(
            values["test"][rows].tolist(), verdicts[rows].tolist(), values["reason"][rows], strict=True
        ):
            self._count(VERDICTS[verdict], int(test), detail)

    def _count(self, verdict: str, test: int, detail: str) -> None:
        key = verdict, detail.partition("\n")[0]
        if key not in self._reasons and len(self._reasons) >= MOST_REASONS:
            key = verdict, "other reasons"
        reason = self._reasons.get(key) or self._reasons.setdefault(key, Reason(*key, 0, test, detail))
        reason.count += 1
        if test < reason.first:
            reason.first, reason.detail = test, detail
