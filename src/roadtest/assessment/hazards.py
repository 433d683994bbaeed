"""The hazard list: the kinds of failure, kept from one assessment to the next."""

import json
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Literal, NamedTuple, TypeAlias

import numpy as np
from pydantic import TypeAdapter

from roadtest.assessment.evidence import SAMPLING, Evidence, Failing
from roadtest.core.arrays import Columns
from roadtest.core.errors import InputError, Location
from roadtest.core.stored import read_description, what_is_wrong

FORMAT, HAZARDS = 1, "hazards.json"
_TELLING = 20
Standing: TypeAlias = Literal["new", "returned", "known", "unconfirmed", "fixed"]
Row: TypeAlias = dict[str, float | None]


@dataclass(frozen=True, slots=True)
class Example:
    """A test that showed a hazard. Its row is kept here, so that it outlasts its campaign."""

    evidence: str
    """The campaign's folder, from the assessment's."""
    test: int
    situation: str
    row: Row


@dataclass(frozen=True, slots=True)
class Hazard:
    id: str
    scenario: str
    title: str
    unavoidable: bool
    status: Standing
    first_seen: int
    """The number of an assessment, as are `last_seen` and `fixed_in`."""
    last_seen: int
    fixed_in: int | None = None
    tests: int = 0
    """That failed in this way in the latest assessment."""
    sampled: tuple[int, int] = (0, 0)
    """The random or recorded ones among them, and all such tests of the scenario."""
    where: tuple[str, ...] = ()
    """The regions in which it was last seen."""
    retested: int = 0
    """How many of its examples were driven again in the latest assessment, and passed."""
    examples: tuple[Example, ...] = ()

    @property
    def is_open(self) -> bool:
        return self.status in ("new", "returned", "known")


@dataclass(frozen=True, slots=True)
class HazardList:
    assessments: int = 0
    hazards: tuple[Hazard, ...] = ()
    format: int = FORMAT

    def to_json(self) -> bytes:
        return json.dumps(asdict(self), indent=1).encode()


class Sighting(NamedTuple):
    evidence: Evidence
    failing: Failing
    tests: int


Key: TypeAlias = tuple[str, str, bool]


def key_of(hazard: Hazard) -> Key:
    return hazard.scenario, hazard.title, hazard.unavoidable


def read_hazards(path: Path) -> HazardList:
    if not path.exists():
        return HazardList()
    try:
        return TypeAdapter(HazardList).validate_python(read_description(path, "the hazard list", FORMAT))
    except (OSError, ValueError) as error:
        cause = f"the hazard list cannot be read: {what_is_wrong(error)}"
        raise InputError(
            cause, Location(str(path)), "Restore it, or move it away to begin a new list."
        ) from error


def rows_to_retest(earlier: HazardList, situation: str, present: Iterable[str]) -> list[Row]:
    """The examples in this situation, but for those in the campaigns that are evidence again anyway."""
    reused = set(present)
    examples = (own for hazard in earlier.hazards for own in hazard.examples)
    rows = (own.row for own in examples if own.situation == situation and own.evidence not in reused)
    return [json.loads(text) for text in sorted({json.dumps(row) for row in rows})]


def as_columns(rows: Sequence[Row]) -> Columns:
    return {name: np.array([row[name] for row in rows], dtype=np.float64) for name in rows[0]}


def sightings_in(evidence: Iterable[Evidence]) -> dict[Key, list[Sighting]]:
    """For each hazard, the one that tells most first: a sample, unless it has too few failures."""
    found = defaultdict[Key, list[Sighting]](list)
    for own in evidence:
        for failing, tests in own.tally.failings.items() if own.tally and own.campaign else ():
            assert own.campaign is not None
            key = own.campaign.manifest.scenario, str(failing.symptom), failing.unavoidable
            found[key].append(Sighting(own, failing, tests))
    return {
        key: sorted(
            own, key=lambda each: (each.evidence.method not in SAMPLING or each.tests < _TELLING, -each.tests)
        )
        for key, own in sorted(found.items())
    }
