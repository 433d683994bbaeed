"""Bringing the hazard list up to date: what is new, what is back, and which fixes are confirmed."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from roadtest.assessment.evidence import SAMPLING, Evidence, failings_in
from roadtest.assessment.hazards import (
    Example,
    Hazard,
    HazardList,
    Row,
    Sighting,
    Standing,
    key_of,
    sightings_in,
)
from roadtest.campaign import columns as named
from roadtest.methods.triage import grouping
from roadtest.methods.triage.kinds import described


def updated(earlier: HazardList, evidence: Sequence[Evidence], out: Path) -> HazardList:
    number, seen = earlier.assessments + 1, sightings_in(evidence)
    known, retests = {key_of(own): own for own in earlier.hazards}, _Retests(evidence, out)
    for key in (own for own in seen if own not in known):
        known[key] = Hazard(f"H{len(known) + 1}", *key, "new", number, number)
    hazards = [
        _seen(own, seen[key], evidence, retests, number) if key in seen else _unseen(own, retests, number)
        for key, own in known.items()
    ]
    return HazardList(number, tuple(hazards))


class _Retests:
    """How the examples of earlier assessments went in this one."""

    def __init__(self, evidence: Sequence[Evidence], out: Path) -> None:
        self.out, self._present = out, {own.folder.relative_to(out).as_posix() for own in evidence}
        self._results: dict[tuple[str, str], tuple[int, set[tuple[str, bool]]]] = {}
        for own in evidence:
            if own.method == "retest" and own.campaign:
                values = named.from_frame(own.campaign.manifest.columns, own.campaign.runs)
                failings = failings_in(values)
                for index, row in enumerate(_rows(own, values)):
                    shown = {
                        (str(each.symptom), each.unavoidable)
                        for each, mask in failings.items()
                        if mask[index]
                    }
                    self._results[own.situation, json.dumps(row)] = int(values["verdict"][index]), shown

    def verdicts(self, hazard: Hazard) -> list[int]:
        return [found[0] for own in hazard.examples if (found := self._result(own))]

    def still_shown(self, hazard: Hazard) -> bool:
        return any(
            own.evidence in self._present or ((found := self._result(own)) and key_of(hazard)[1:] in found[1])
            for own in hazard.examples
        )

    def _result(self, example: Example) -> tuple[int, set[tuple[str, bool]]] | None:
        return self._results.get((example.situation, json.dumps(example.row)))


def _seen(
    hazard: Hazard,
    sightings: Sequence[Sighting],
    evidence: Sequence[Evidence],
    retests: _Retests,
    number: int,
) -> Hazard:
    status: Standing = (
        "new" if hazard.first_seen == number else "returned" if hazard.status == "fixed" else "known"
    )
    samples = [
        own
        for own in evidence
        if own.method in SAMPLING and own.campaign and own.campaign.manifest.scenario == hazard.scenario
    ]
    return replace(
        hazard,
        status=status,
        last_seen=number,
        fixed_in=None,
        tests=sum(own.tests for own in sightings),
        sampled=(
            sum(own.tests for own in sightings if own.evidence in samples),
            sum(own.tests for own in samples),
        ),
        where=_regions(sightings[0]),
        retested=retests.verdicts(hazard).count(named.PASSED),
        examples=hazard.examples
        + (() if retests.still_shown(hazard) else _examples(sightings[0], retests.out)),
    )


def _unseen(hazard: Hazard, retests: _Retests, number: int) -> Hazard:
    """That no test showed it confirms no fix: the tests that did show it must pass now."""
    verdicts = retests.verdicts(hazard)
    fixed = named.PASSED in verdicts and not {named.FAILED, named.ERROR} & set(verdicts)
    return replace(
        hazard,
        status="fixed" if fixed else "unconfirmed",
        fixed_in=(hazard.fixed_in or number) if fixed else None,
        tests=0,
        sampled=(0, 0),
        retested=verdicts.count(named.PASSED),
    )


def _examples(sighting: Sighting, out: Path) -> tuple[Example, ...]:
    evidence, campaign = sighting.evidence, sighting.evidence.campaign
    assert campaign is not None and evidence.tally is not None
    values = named.from_frame(
        campaign.manifest.columns, campaign.select_runs(evidence.tally.examples[sighting.failing])
    )
    folder = evidence.folder.relative_to(out).as_posix()
    return tuple(
        Example(folder, int(test), evidence.situation, row)
        for test, row in zip(values["test"], _rows(evidence, values), strict=True)
    )


def _rows(evidence: Evidence, values: Mapping[str, np.ndarray]) -> list[Row]:
    assert evidence.campaign is not None
    names = [column.name for column in evidence.campaign.manifest.columns if column.is_parameter]
    return [
        {name: None if np.isnan(own := values[name][index]) else float(own) for name in names}
        for index in range(len(values["test"]))
    ]


def _regions(sighting: Sighting) -> tuple[str, ...]:
    """As triage describes them, among the tests that passed and those that failed in this way."""
    campaign = sighting.evidence.campaign
    assert campaign is not None
    whole = grouping.gather(campaign, campaign.manifest.tests)
    own = failings_in(whole.rows).get(sighting.failing, np.zeros(len(whole.weights), dtype=np.bool_))
    kept = own | ~sighting.failing.symptom.shown_by(whole.rows)
    tests = replace(whole, rows=named.take(whole.rows, kept), weights=whole.weights[kept])
    return tuple(
        kind.sentence for kind in described(tests, grouping.split(tests, sighting.failing.symptom, own[kept]))
    )
