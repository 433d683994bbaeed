"""Grouping a campaign's failures: by their symptom, and then by the regions in which they lie."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from roadtest.campaign import columns as named
from roadtest.campaign.campaign import Campaign
from roadtest.campaign.store import read_runs
from roadtest.core.arrays import Columns, Floats, Mask
from roadtest.methods.triage.features import Feature, explaining, features_of
from roadtest.methods.triage.regions import Region, fit_region, inside
from roadtest.methods.triage.symptoms import Symptom, symptoms_in

MOST_KINDS = 12
_TESTS_READ, _FAILURES_READ = 8000, 1000
_MOST_REGIONS, FEWEST_TO_FIT = 4, 5


@dataclass(frozen=True, slots=True)
class Evidence:
    """Tests that passed or failed, thinned. A row's weight is the number of tests that it stands for."""

    rows: Columns
    weights: Floats
    features: list[Feature]
    random: bool


@dataclass(frozen=True, slots=True)
class Group:
    symptom: Symptom
    region: Region
    members: Mask
    """Among the evidence; so are `others`, which do not show the symptom."""
    others: Mask
    siblings: tuple[Region, ...] = ()
    """The regions of the other groups with this symptom."""


def gather(campaign: Campaign, tests: int) -> Evidence:
    """Of the first `tests`: a share of all, and a greater one of a symptom's failures the rarer it is."""
    import polars as pl

    manifest = campaign.manifest
    columns = [
        column
        for column in manifest.columns
        if not column.name.startswith(("cover.", "record.", named.PHASE, named.VACUOUS))
    ]
    telling = [
        column
        for column in columns
        if column in named.LEADING or column.name.startswith((named.VIOLATED, named.IMPACT_SIDE))
    ]
    stride, seen = -(-tests // _TESTS_READ), Counter[Symptom]()
    parts, shares = [], []
    for path in campaign.store.run_parts():
        frame = read_runs(path, columns)
        if (beyond := frame["test"].to_numpy() >= tests).any():
            frame = frame[np.flatnonzero(~beyond)]
        values = named.from_frame(telling, frame)
        share = np.full(len(values["test"]), 1 / stride)
        for symptom, shown in symptoms_in(values).items():
            order = seen[symptom] + np.cumsum(shown)
            share = np.maximum(share, shown * np.minimum(_FAILURES_READ / np.maximum(order, 1), 1.0))
            seen[symptom] = int(order[-1])
        # The golden ratio spreads the test numbers evenly, so the same tests are taken each time.
        taken = (values["test"] * 0.6180339887498949 % 1 < share) & np.isin(
            values["verdict"], (named.PASSED, named.FAILED)
        )
        parts.append(frame[np.flatnonzero(taken)])
        shares.append(share[taken])
    rows = named.from_frame(columns, pl.concat(parts, rechunk=True))
    order = np.argsort(rows["test"])
    rows = named.take(rows, order)
    varying = [
        feature
        for feature in explaining(features_of(manifest))
        if np.fmax.reduce(own := rows[feature.name], initial=-np.inf) > np.fmin.reduce(own, initial=np.inf)
    ]
    return Evidence(rows, 1 / np.concatenate(shares)[order], varying, manifest.method == "random")


def groups_in(evidence: Evidence) -> list[Group]:
    """The largest first. Each symptom gets one before any gets a second."""

    def size(members: Mask) -> float:
        return float(evidence.weights[members].sum())

    symptoms = sorted(symptoms_in(evidence.rows).items(), key=lambda item: (-size(item[1]), item[0]))
    ranked = [
        (rank, -size(group.members), group)
        for symptom, shown in symptoms[:MOST_KINDS]
        for rank, group in enumerate(split(evidence, symptom, shown))
    ]
    kept = sorted(ranked, key=lambda each: each[:2])[:MOST_KINDS]
    return [group for *_, group in sorted(kept, key=lambda each: each[1])]


def united(evidence: Evidence, first: Group, second: Group) -> Group:
    members = first.members | second.members
    return Group(first.symptom, _fitted(evidence, members, first.others), members, first.others)


def _fitted(evidence: Evidence, members: Mask, others: Mask) -> Region:
    if members.sum() < FEWEST_TO_FIT:
        return ()
    used = members | others
    rows = {name: evidence.rows[name][used] for name in ("test", *(each.name for each in evidence.features))}
    return fit_region(evidence.features, rows, members[used], evidence.weights[used])


def split(evidence: Evidence, symptom: Symptom, shown: Mask) -> list[Group]:
    """Fits a box, and another to the failures that are left, for as long as the boxes are apart."""
    regions, left = list[Region](), shown
    while len(regions) < _MOST_REGIONS:
        region = _fitted(evidence, left, ~shown)
        if regions and not _stands_apart(evidence, region, regions, left, shown):
            break
        regions.append(region)
        left = left & ~inside(region, evidence.rows)
        if left.sum() < FEWEST_TO_FIT:
            break
    nearest = np.argmin([_distance(region, evidence) for region in regions], axis=0)
    return [
        Group(symptom, region, shown & (nearest == index), ~shown)
        for index, region in enumerate(regions)
        if (shown & (nearest == index)).any()
    ]


def _stands_apart(
    evidence: Evidence, region: Region, known: Sequence[Region], left: Mask, shown: Mask
) -> bool:
    """The steps of a slanting border touch each other, or share their parameters and are thin on failures."""
    within = inside(region, evidence.rows)
    own = left & within
    rate = evidence.weights[shown & within].sum() / max(evidence.weights[within].sum(), 1e-9)
    if not region or own.sum() < FEWEST_TO_FIT or rate < 0.5:
        return False
    spare = [_distance(other, evidence)[own] for other in known]
    return all(np.quantile(each, 0.5) > 0.1 and np.quantile(each, 0.1) > 0.03 for each in spare)


def _distance(region: Region, evidence: Evidence) -> Floats:
    """How far each test lies outside, as a share of a parameter's range."""
    distance = np.zeros(len(evidence.weights))
    for bound in region:
        values = evidence.rows[bound.feature.name]
        beyond = np.maximum(bound.low - values, values - bound.high) / (np.nanmax(values) - np.nanmin(values))
        distance = np.maximum(distance, np.nan_to_num(beyond, nan=1.0))
    return distance
