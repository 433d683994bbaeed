"""Two campaigns side by side: drivers or versions on the same tests, or simulation beside reality."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from roadtest.campaign import columns as named
from roadtest.campaign.campaign import Campaign
from roadtest.campaign.chunks import occurred
from roadtest.campaign.columns import Column
from roadtest.campaign.manifest import Manifest
from roadtest.core.arrays import Columns, Integers, Mask
from roadtest.core.errors import InputError, Location
from roadtest.methods import significance
from roadtest.methods.buckets import columns_of
from roadtest.methods.differences import FAILED, Difference, corrected, of_shares, of_values
from roadtest.methods.identity import buckets_of
from roadtest.methods.kpi import is_sample, standing_columns
from roadtest.methods.novelty import Novelty, novelties
from roadtest.methods.pairing import Changes, Pairs, changes, pair
from roadtest.methods.sides import Side, read_side, shared_columns
from roadtest.scenario.coverage import Coverage, Goal
from roadtest.scenario.generation.pins import SEED

NO_VERDICT, UNDEFINED = "no verdict", " undefined"


@dataclass(frozen=True, slots=True)
class ItemPair:
    first: Coverage
    second: Coverage
    correlation: float | None
    """Spearman's, of the hits across the buckets."""


@dataclass(frozen=True, slots=True)
class Comparison:
    first: Side
    second: Side
    changes: Changes | None
    """None unless they hold the same tests."""
    differences: tuple[Difference, ...]
    items: tuple[ItemPair, ...]
    quantities: tuple[Column, ...]
    novelties: tuple[Novelty, ...]
    """What `seen` has and the other lacks."""
    seen: Side
    """The real one, if just one is; else the second."""
    testable: bool
    notes: tuple[str, ...]

    @property
    def significant(self) -> bool | None:
        return any(own.significant for own in self.differences) if self.testable else None

    @property
    def correlation(self) -> float | None:
        """The mean over the `cover` items."""
        known = [own.correlation for own in self.items if own.first.goal.kind == "cover"]
        return float(np.mean(values)) if (values := [own for own in known if own is not None]) else None

    @property
    def regressed(self) -> bool:
        """Whether the second fails where the first did not, or more often than chance explains."""
        if self.first.real != self.second.real:
            return False
        failures = (
            own for own in self.differences if own.name == FAILED or own.name.startswith(named.VIOLATED)
        )
        worse = any(own.significant and (own.effect or 0) > 0 for own in failures)
        return worse or bool(self.changes and len(self.changes.newly_failing))

    @property
    def doubts(self) -> list[str]:
        """Why a regression may have gone unseen."""
        sides, second = (self.first, self.second), self.second
        verdicts, repetition = second.rows["verdict"], second.manifest.repetition
        lost = any(
            own.name == NO_VERDICT and own.significant and (own.effect or 0) > 0 for own in self.differences
        )
        unreached = np.mean(verdicts == named.NOT_REACHED) > second.manifest.max_not_reached
        untested = not self.testable and self.first.real == second.real and np.any(verdicts == named.FAILED)
        doubts = (
            (any(side.tests < side.manifest.tests for side in sides), "A campaign is unfinished."),
            (any(np.any(side.rows["verdict"] == named.ERROR) for side in sides), "Tests ended in an error."),
            (lost, "More of the second's tests have no verdict."),
            (unreached, "Too many of the second's tests were not reached."),
            (untested, "The second has failures, and steered tests cannot show whether they are new."),
            (repetition.failed or repetition.mishaps, f"The second: {repetition.warning}"),
        )
        return [sentence for applies, sentence in doubts if applies]


def compare_campaigns(one: Campaign, other: Campaign) -> Comparison:
    shared = {column.name: column for column in shared_columns(one.manifest, other.manifest)}
    theirs = {goal.name: goal for goal in other.manifest.goals}
    goals = [goal for goal in one.manifest.goals if goal.name in theirs and columns_of(goal) <= shared.keys()]
    if one.manifest.scenario != other.manifest.scenario and not goals:
        cause = f"{one.manifest.scenario} and {other.manifest.scenario} have no coverage item in common"
        raise InputError(cause, Location(str(other.folder)), "Compare two campaigns of one scenario.")
    kpis = [column for column in standing_columns(one.manifest) if column.name in shared]
    covered = {name for goal in goals for name in columns_of(goal)}
    inputs = [
        own for own in shared.values() if own.name in covered and own.kind == "real" and own not in kpis
    ]
    violated = [name for name in shared if name.startswith(named.VIOLATED)]
    parameters = [own.name for own in shared.values() if own.is_parameter]
    names = {*covered, *violated, *(column.name for column in kpis)}
    first, second = (read_side(campaign, names, parameters) for campaign in (one, other))

    pairs = pair(first.keys, second.keys) if SEED in parameters and _simulated(first, second) else None
    if pairs and 2 * len(np.unique(pairs.tests)) < min(len(np.unique(own.keys)) for own in (first, second)):
        pairs = None
    items = [_item(first, second, goal) for goal in goals]
    testable = bool(pairs) or all(
        is_sample(own) or own.method == "repeats" for own in (one.manifest, other.manifest)
    )
    if pairs:
        rows = first.take(pairs.first), second.take(pairs.second)
        found = [*_outcomes(*rows, violated, pairs.tests), *_kpis(*rows, kpis, pairs.tests)]
    else:
        kpis += inputs
        rows = first.take(np.flatnonzero(first.independent)), second.take(np.flatnonzero(second.independent))
        found = [*_outcomes(*rows, violated, None), *_kpis(*rows, kpis, None)]
        found += [_hits(*rows, item) for item in items]
    known, seen = (second, first) if first.real and not second.real else (first, second)
    return Comparison(
        first,
        second,
        changes(first, second, pairs) if pairs else None,
        tuple(corrected(found if testable else [replace(own, p=None) for own in found])),
        tuple(items),
        tuple(kpis),
        tuple(
            novelties(known, seen, goals, [own for own in kpis if not own.name.startswith(named.ROBUSTNESS)])
        ),
        seen,
        testable,
        (*_mismatches(first.manifest, second.manifest, goals), *_limits(first, second, pairs, testable)),
    )


def _simulated(*sides: Side) -> bool:
    return all(side.manifest.method != "mining" for side in sides)


def _item(first: Side, second: Side, goal: Goal) -> ItemPair:
    empty = Coverage(replace(goal, unreachable=()), np.zeros(goal.shape, dtype=np.int64))
    one, other = (empty.plus(goal.bucket(side.rows)[side.occurred]) for side in (first, second))
    return ItemPair(one, other, significance.rank_correlation(one.hits.ravel(), other.hits.ravel()))


def _outcomes(
    first: Columns, second: Columns, violated: Sequence[str], tests: Integers | None
) -> list[Difference]:
    def marks(rows: Columns) -> dict[str, Mask]:
        found = {FAILED: rows["verdict"] == named.FAILED, NO_VERDICT: rows["verdict"] > named.FAILED}
        return found | {name: rows[name] == 1 for name in violated}

    one, other = marks(first), marks(second)
    return [of_shares(name, one[name].astype(float), other[name].astype(float), tests) for name in one]


def _kpis(
    first: Columns, second: Columns, kpis: Sequence[Column], tests: Integers | None
) -> Iterator[Difference]:
    """Where the scenario happened; for pairs, in both. Having no value is a difference of its own."""
    counted = [occurred(first), occurred(second)]
    if tests is not None:
        counted = [counted[0] & counted[1]] * 2
        tests = tests[counted[0]]
    for column in kpis:
        one, other = first[column.name][counted[0]], second[column.name][counted[1]]
        undefined = [np.isnan(own).astype(float) for own in (one, other)]
        if not all(own.all() for own in undefined):
            yield of_values(column.name, one, other, tests)
            if any(own.any() for own in undefined) and not column.name.startswith(named.ROBUSTNESS):
                yield of_shares(column.name + UNDEFINED, undefined[0], undefined[1], tests)


def _hits(first: Columns, second: Columns, item: ItemPair) -> Difference:
    """What lies outside the buckets is a class of its own."""
    goal, size = item.first.goal, item.first.hits.size
    buckets = (goal.bucket(rows)[occurred(rows)] for rows in (first, second))
    one, other = (np.bincount(own % (size + 2), minlength=size + 2)[:-1] for own in buckets)
    found = Difference(goal.name, "buckets", item.first.grade, item.second.grade, None, None)
    if not (one.any() and other.any()):
        return found
    apart = float(np.abs(one / one.sum() - other / other.sum()).sum() / 2)
    return replace(found, effect=apart, p=significance.same_proportions(one, other))


def _mismatches(first: Manifest, second: Manifest, goals: Sequence[Goal]) -> Iterator[str]:
    if first.scenario != second.scenario:
        yield f"The scenarios differ: items of {first.scenario} and {second.scenario} are matched by name."
    if {own.text for own in first.fingerprint.requirements} != {
        own.text for own in second.fingerprint.requirements
    }:
        yield "The requirements differ, so a verdict may have changed for that alone."
    theirs = {goal.name: buckets_of(goal) for goal in second.goals}
    if other := [goal.name for goal in goals if theirs[goal.name] != buckets_of(goal)]:
        yield f"The buckets of {', '.join(other)} differ: both campaigns are counted in those of the first."
    if lone := sorted({goal.name for goal in (*first.goals, *second.goals)} - {goal.name for goal in goals}):
        yield f"Not compared, as the campaigns do not record them alike: {', '.join(lone)}."


def _limits(first: Side, second: Side, pairs: Pairs | None, testable: bool) -> Iterator[str]:
    if not testable:
        yield "A campaign steered its tests, so the two differ by design, and no difference is tested."
    for name, side in (("first", first), ("second", second)):
        if side.tests < side.manifest.tests:
            yield f"The {name} campaign is unfinished, with {side.tests:,} of {side.manifest.tests:,}."
        if side.manifest.repetition.diverged and side.manifest.method != "repeats":
            yield (
                f"The {name} campaign's tests do not repeat, so any one may have changed by chance. "
                "Campaigns made by `roadtest flaky` tell which did not."
            )
        if pairs and (alone := side.tests - len(pairs.tests)):
            yield f"Left out: {alone:,} of the {name} campaign's tests or repeats, which the other lacks."
        elif not pairs and (tied := int(np.sum(~side.independent))):
            yield (
                f"The statistics leave out {tied:,} of the {name} campaign's {side.tests:,} tests, "
                "which repeat another or share an actor with it at the same time."
            )
