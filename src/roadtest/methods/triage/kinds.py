"""The kinds of failure of a campaign, as they are shown and stored."""

import json
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass

import numpy as np

from roadtest.campaign import columns as named
from roadtest.campaign.campaign import Campaign
from roadtest.campaign.chunks import occurred
from roadtest.campaign.store import KINDS, Store
from roadtest.core.arrays import Integers
from roadtest.core.errors import InputError, Location
from roadtest.core.files import write_whole
from roadtest.core.stored import what_is_wrong
from roadtest.methods.triage.grouping import FEWEST_TO_FIT, Evidence, Group, gather, groups_in
from roadtest.methods.triage.regions import Region, inside


@dataclass(frozen=True, slots=True)
class Kind:
    name: str
    title: str
    requirements: tuple[str, ...]
    tests: int
    """Failures of this kind; an estimate where there are thousands. So is `avoidable`."""
    avoidable: int
    example: int
    sentence: str
    """The region that fails, and the evidence for it."""
    bounds: tuple[tuple[str, float | None, float | None], ...]
    """That region: each parameter with its least and greatest value in SI units, or None for no limit."""
    simplest: tuple[tuple[str, str], ...] = ()
    """The values of the simplest test that are not neutral, or that bound the region."""
    simplest_test: int | None = None
    file: str | None = None
    """The regression test, from the campaign's folder."""


def read_kinds(campaign: Campaign) -> list[Kind]:
    """Those that triage has stored, or else what the campaign's own tests show, with nothing shrunk."""
    if (path := campaign.folder / KINDS).exists():
        from pydantic import TypeAdapter

        try:
            return TypeAdapter(list[Kind]).validate_json(path.read_bytes())
        except (OSError, ValueError) as error:
            cause = f"the kinds of failure cannot be read: {what_is_wrong(error)}"
            raise InputError(cause, Location(str(path)), "Delete this file.") from error
    if not campaign.summary.verdicts["failed"]:
        return []
    evidence = gather(campaign, campaign.manifest.tests)
    return described(evidence, groups_in(evidence))


def store_kinds(store: Store, kinds: Sequence[Kind]) -> None:
    write_whole(store.folder / KINDS, json.dumps(list(map(asdict, kinds)), indent=1).encode())


def described(evidence: Evidence, groups: Sequence[Group]) -> list[Kind]:
    kinds, names, rows, weights = [], Counter[str](), evidence.rows, evidence.weights
    for group in groups:
        words = str(group.symptom) if group.symptom.detail else group.symptom.requirement
        name = re.sub(r"[^a-z0-9]+", "_", words.lower())[:60].strip("_")
        names[name] += 1
        within = inside(group.region, rows)
        tried, failing = (round(weights[own].sum()) for own in (within, within & ~group.others))
        kinds.append(
            Kind(
                (name or "failure") + f"_{names[name]}" * (names[name] > 1),
                str(group.symptom),
                (group.symptom.requirement,),
                round(weights[group.members].sum()),
                round(weights[group.members & (rows[named.AVOIDABLE] == 1)].sum()),
                int(rows["test"][examples(evidence, group)[0]]),
                sentence(evidence, group, failing, tried, fresh=False),
                limits_of(group.region),
            )
        )
    return kinds


def examples(evidence: Evidence, group: Group) -> Integers:
    """The members, the most telling first: in the scenario, avoidable, in the region, and then the worst."""
    rows, members = evidence.rows, np.flatnonzero(group.members)
    margin = rows.get(named.ROBUSTNESS + group.symptom.requirement, rows["test"])
    keys = (
        np.nan_to_num(margin),
        -np.nan_to_num(rows[named.IMPACT_SPEED]) if group.symptom.detail else rows["collision"],
        ~inside(group.region, rows),
        rows[named.AVOIDABLE] == 0,
        ~occurred(rows),
    )
    return np.asarray(members[np.lexsort([key[members] for key in keys])])


def sentence(evidence: Evidence, group: Group, failing: int, tried: int, fresh: bool) -> str:
    counts = f"{failing:,} of {tried:,} fresh tests" if fresh else f"{failing:,} of the {tried:,} tests"
    if not group.region and (not tried or group.members.sum() < FEWEST_TO_FIT):
        return "Too few of its failures were seen to tell where it fails."
    if not group.region:
        return f"No range of the parameters stands out: {counts} fail this way."
    weights, texts = evidence.weights * group.members, list(map(str, group.region))
    held = weights[inside(group.region, evidence.rows)].sum() / weights.sum()
    conditions = " and ".join(filter(None, (", ".join(texts[:-1]), texts[-1])))
    opening = "Fails when" if 2 * failing >= tried else "Can fail when"
    return f"{opening} {conditions}: {counts} there fail this way, and {held:.0%} of this kind lie there."


def limits_of(region: Region) -> tuple[tuple[str, float | None, float | None], ...]:
    def finite(value: float) -> float | None:
        return value if np.isfinite(value) else None

    return tuple((bound.feature.name, finite(bound.low), finite(bound.high)) for bound in region)
