"""The page of an assessment: the verdict, the plan's tree, the hazards, and what it all rests on."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any
from urllib.parse import quote

from roadtest.assessment.checks import Check, percent
from roadtest.assessment.coverage_checks import grade_of
from roadtest.assessment.evidence import Evidence
from roadtest.assessment.hazards import key_of, sightings_in
from roadtest.assessment.outcome import GoalResult
from roadtest.assessment.plan import STAGES
from roadtest.assessment.result import TONES, Assessment
from roadtest.campaign import columns as named
from roadtest.campaign.courses import stored_courses
from roadtest.core.errors import InputError
from roadtest.report import wording
from roadtest.report.assessment_words import (
    METHODS,
    STANDINGS,
    assumptions,
    conditions,
    ranked,
    what_happens,
    where_it_fails,
)
from roadtest.report.coverage import fitted, item_data
from roadtest.report.page import assets, render
from roadtest.report.replays import replay_data

MOST_REPLAYS, _MAIN_REASONS = 60, 3
_STYLES = ("page.css", "coverage.css", "player.css", "charts.css", "assessment.css")
_PLAYER = ("motion.js", "scene.js", "plots.js", "courses.js", "player.js")
_SCRIPTS = ("elements.js", "controls.js", "coverage.js", *_PLAYER, "assessment.js")
_Test = tuple[Evidence, int]


def assessment_page(result: Assessment) -> str:
    leaves, examples = result.leaves, _hazard_examples(result)
    replays = _replays(result, examples)
    items = [item_data(item) | {"goal": place} for place, leaf in enumerate(leaves) for item in leaf.items]

    def link(evidence: Evidence) -> str:
        return quote(evidence.report.relative_to(result.out).as_posix(), errors="surrogateescape")

    return render(
        "assessment.html",
        {"items": fitted(items), "replays": list(replays.values()), "noun": "test"},
        **assets(_STYLES, _SCRIPTS),
        result=result,
        conditions=conditions(result),
        assumptions=assumptions(result),
        reasons=_main_reasons(result),
        place={id(leaf): place for place, leaf in enumerate(leaves)},
        watch={test: place for place, test in enumerate(replays)},
        examples=examples,
        nearest=_nearest_miss,
        hazards=ranked(result),
        excused=result.excused,
        what_happens=what_happens,
        cards=_oracle_cards(result),
        link=link,
        grade_of=grade_of,
        percent=percent,
        key=id,
        stages=STAGES,
        tones=TONES,
        methods=METHODS,
        standings=STANDINGS,
    )


def _hazard_examples(result: Assessment) -> dict[str, _Test]:
    seen = sightings_in(result.evidence)
    firsts = {own.id: seen[key_of(own)][0] for own in result.hazards if own.is_open}
    return {
        name: (own.evidence, own.evidence.tally.examples[own.failing][0])
        for name, own in firsts.items()
        if own.evidence.tally
    }


def _main_reasons(result: Assessment) -> list[tuple[GoalResult, Check, str]]:
    """One for each of the goals that cost the most, with where it fails."""
    firsts = {goal.name: (goal, check) for goal, check in reversed(result.shortfalls)}
    names = list(dict.fromkeys(goal.name for goal, _ in result.shortfalls))[:_MAIN_REASONS]
    return [(*firsts[name], where_it_fails(result, *firsts[name])) for name in names]


def _nearest_miss(goal: GoalResult) -> _Test | None:
    """The test that passed with the least clearance, among those whose traces are stored anyway."""
    found: list[tuple[float, int, Evidence, int]] = []
    for evidence in goal.evidence:
        worst = evidence.tally.summary.worst if evidence.tally else {}
        for index in (worst["verdict"] == named.PASSED).nonzero()[0][:1] if worst else ():
            found.append(
                (float(worst[named.CLEARANCE][index]), len(found), evidence, int(worst["test"][index]))
            )
    return min(found, key=lambda own: own[:2])[2:] if found else None


def _wanted(result: Assessment, examples: dict[str, _Test]) -> Iterator[tuple[_Test | None, str]]:
    """With their titles, the most telling first."""
    yield from ((own.example, goal.title) for goal, own in result.shortfalls)
    yield from (
        (examples[own.id], f"{own.id}, {own.scenario}") for own in result.hazards if own.id in examples
    )
    yield from ((own.example, leaf.title) for leaf in result.leaves for own in leaf.checks)
    yield from ((_nearest_miss(leaf), leaf.title) for leaf in result.leaves)


def _replays(result: Assessment, examples: dict[str, _Test]) -> dict[_Test, dict[str, Any]]:
    titles: dict[_Test, str] = {}
    for test, title in _wanted(result, examples):
        if test and len(titles) < MOST_REPLAYS:
            titles.setdefault(test, title)
    found = {}
    for evidence in dict.fromkeys(own for own, _ in titles):
        campaign = evidence.campaign
        assert campaign is not None
        runs = campaign.select_runs(test for own, test in titles if own is evidence).drop_nulls(
            named.DURATION
        )
        # A test that does not go the same way twice has no replay, and its result stands all the same.
        with suppress(InputError):
            campaign.keep_traces(runs["test"])
            traces, rows = (
                campaign.traces(runs["test"]).partition_by("test", as_dict=True),
                runs.rows(named=True),
            )
            for row, courses in zip(rows, stored_courses(campaign.store, rows), strict=True):
                test, replay = (evidence, row["test"]), campaign.replay_of(row, traces[row["test"],])
                about = {"title": titles[test], "folder": wording.word_of(campaign.folder)}
                found[test] = replay_data(campaign, replay, courses) | about
    return {test: found[test] for test in titles if test in found}


def _oracle_cards(result: Assessment) -> list[Any]:
    files = [path for own in result.evidence if (path := own.folder / "oracle.toml").exists()]
    if not files:
        return []
    from roadtest.perception.checklist.card import Card
    from roadtest.perception.checklist.loading import load_oracle

    oracles = {own.fingerprint: own for own in (load_oracle(str(file), {}) for file in files)}
    return [Card((own,)) for own in oracles.values()]
