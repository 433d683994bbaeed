"""A piece of evidence, and what its tests add up to."""

import shlex
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

from roadtest.assessment.domain import Domain
from roadtest.campaign import columns as named
from roadtest.campaign.campaign import Campaign
from roadtest.campaign.chunks import OCCURRENCE, chunks, occurred
from roadtest.campaign.summary import Summary
from roadtest.core.arrays import Columns, Floats, Mask
from roadtest.methods.identity import buckets_of
from roadtest.methods.triage.symptoms import Symptom, symptoms_in
from roadtest.scenario.coverage import Coverage
from roadtest.scenario.plan import start_columns
from roadtest.scenario.rulebook import COLLISIONS

Method: TypeAlias = Literal[
    "random", "closure", "search", "retest", "flaky", "proof", "risk", "mining", "evaluation", "stress"
]
TESTING: tuple[Method, ...] = ("random", "closure", "search", "retest", "mining")
"""Those whose failures a goal counts. An estimate or a proof is meant to meet some."""
SAMPLING: tuple[Method, ...] = ("random", "mining")
_EXAMPLES = 8


class Failing(NamedTuple):
    """A way in which tests fail."""

    symptom: Symptom
    unavoidable: bool


@dataclass(slots=True)
class Tally:
    summary: Summary
    domain: list[Coverage]
    unavoidable: int = 0
    """Failed tests that only collided, where each of the regulation's drivers collides too."""
    outside: int = 0
    """Recorded occurrences beyond the domain's speeds. Only their failures count."""
    failings: Counter[Failing] = field(default_factory=Counter)
    examples: dict[Failing, list[int]] = field(default_factory=dict)


@dataclass(frozen=True, slots=True, eq=False)
class Evidence:
    method: Method
    label: str
    folder: Path
    command: tuple[str, ...]
    """What makes it again, after `roadtest`."""
    result: Mapping[str, Any]
    """What that command prints with `--json`."""
    simulated: int = 0
    """How many of its tests this assessment had to simulate."""
    reused: bool = False
    situation: str = ""
    """A digest of all that gives a row of parameters its meaning."""
    campaign: Campaign | None = None
    tally: Tally | None = None

    @property
    def report(self) -> Path:
        return self.folder / Path(self.result.get("report") or "report.html").name

    @property
    def tests(self) -> int:
        return self.tally.summary.tests if self.tally else 0

    def to_json(self) -> dict[str, Any]:
        counts = (
            {"tests": self.tests, **self.tally.summary.verdicts, "unavoidable": self.tally.unavoidable}
            if self.tally
            else {}
        )
        paths = {"out": str(self.folder), "report": str(self.report)}
        command = shlex.join(["roadtest", *self.command])
        return {
            "method": self.method,
            "label": self.label,
            "reused": self.reused,
            **counts,
            **paths,
            "command": command,
        }


def tallied(campaign: Campaign, domain: Domain, road: str | None) -> Tally:
    """`domain` is the plan's for a simulated campaign, and the goal's for a recorded one."""
    manifest, goals = campaign.manifest, [] if campaign.ledger else domain.goals()
    tally = Tally(
        Summary.empty(manifest.goals, len(manifest.actors), manifest.fingerprint.dt),
        [Coverage(goal, np.zeros(goal.shape, dtype=np.int64)) for goal in goals],
    )
    for rows, outside in rows_that_count(campaign, [column.name for column in manifest.columns], domain):
        tally.outside += outside
        if goals:
            speed = rows[start_columns(manifest.ego or manifest.actors[0])[1]]
            samples = named.take(domain.samples(rows, speed, road), occurred(rows))
            tally.domain = [item.plus(item.goal.bucket(samples)) for item in tally.domain]
        if len(rows["test"]):
            tally.summary.add(rows)
            _count_failures(tally, rows)
    return tally


def rows_that_count(
    campaign: Campaign, names: Iterable[str], domain: Domain
) -> Iterator[tuple[Columns, int]]:
    """In chunks, each with the number of recorded occurrences that began outside the domain's speeds.

    Those are left out unless they failed or erred, and even then they cover nothing.
    """
    for rows in chunks(campaign, ["verdict", *OCCURRENCE, *names]):
        if not campaign.ledger or "speed" not in domain.ranges:
            yield rows, 0
            continue
        (low, high), speed = domain.ranges["speed"], _first_speeds(campaign, rows["test"])
        inside = (speed >= low) & (speed <= high)
        rows |= {name: rows[name] * inside for name in OCCURRENCE}
        kept = inside | np.isin(rows["verdict"], (named.FAILED, named.ERROR))
        yield named.take(rows, kept), int(np.sum(~inside))


def _first_speeds(campaign: Campaign, tests: Floats) -> Floats:
    ego, speeds = campaign.manifest.ego or campaign.manifest.actors[0], dict[int, float]()
    for part in campaign.trace_parts(map(int, tests)):
        first = part.filter(actor=ego).sort("time").unique("test", keep="first")
        speeds |= dict(first.select("test", "speed").rows())
    return np.array([speeds.get(int(test)) for test in tests], dtype=np.float64)


def unavoidable_in(rows: Columns) -> Mask:
    """A collision that has no label, or that came with another offence, is not excused."""
    others = [
        values == 1
        for name, values in rows.items()
        if name.startswith(named.VIOLATED) and name.removeprefix(named.VIOLATED) not in COLLISIONS
    ]
    collided = (rows["verdict"] == named.FAILED) & (rows[named.AVOIDABLE] == 0)
    return np.asarray(collided & ~np.any(others, axis=0))


def failings_in(rows: Columns) -> dict[Failing, Mask]:
    excused = unavoidable_in(rows)
    return {
        Failing(symptom, unavoidable): own
        for symptom, shown in symptoms_in(rows).items()
        for unavoidable in (False, True)
        if (own := shown & (excused == unavoidable)).any()
    }


def _count_failures(tally: Tally, rows: Columns) -> None:
    tally.unavoidable += int(unavoidable_in(rows).sum())
    for failing, shown in failings_in(rows).items():
        tally.failings[failing] += int(shown.sum())
        own = named.take(rows, shown)
        # The most telling first: those in the scenario, and then the gravest.
        margin = own.get(named.ROBUSTNESS + failing.symptom.requirement, own["test"])
        gravity = -own[named.IMPACT_SPEED] if failing.symptom.requirement in COLLISIONS else margin
        order = np.lexsort([own["test"], np.nan_to_num(gravity), ~occurred(own)])
        known = tally.examples.setdefault(failing, [])
        known += map(int, own["test"][order[: _EXAMPLES - len(known)]])


def added_up(items: Iterable[Coverage]) -> list[Coverage]:
    """Items of one name and the same buckets become one."""
    whole: dict[Hashable, Coverage] = {}
    for item in items:
        key = item.goal.name, buckets_of(item.goal)
        own = whole.get(key) or Coverage(item.goal, np.zeros_like(item.hits))
        goal = replace(
            own.goal, unreachable=tuple(sorted({*own.goal.unreachable} & {*item.goal.unreachable}))
        )
        whole[key] = Coverage(
            goal, own.hits + item.hits, own.outside + item.outside, own.undefined + item.undefined
        )
    return list(whole.values())
