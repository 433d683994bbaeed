"""The command that holds the whole driving test."""

from collections.abc import Iterator
from textwrap import fill
from typing import TYPE_CHECKING, Annotated, Any

import typer

import roadtest
from roadtest.cli.conduct import finish, handling_errors, progress_bar
from roadtest.cli.options import simulating_without

if TYPE_CHECKING:
    from roadtest.assessment.outcome import GoalResult
    from roadtest.assessment.result import Assessment

_HAZARDS_NAMED, _WIDTH = 6, 110
_OF_THE_PLAN = (
    "scenario",
    "ego",
    "mix",
    "map",
    "require",
    "set",
    "dt",
    "aftermath",
    "max_not_reached",
    "real_time",
)


@simulating_without(*_OF_THE_PLAN, "out")
def assess(
    plan: Annotated[
        str, typer.Argument(metavar="PLAN.toml|NAME", help="A plan's file, or highway, ncap or urban.")
    ],
    json: bool,
    debug: bool,
    out: Annotated[
        str | None,
        typer.Option(
            metavar="DIR", help="Holds the evidence and the hazard list. Use it again for each version."
        ),
    ] = None,
    junit: Annotated[
        str | None, typer.Option(metavar="FILE", help="Write the goals as JUnit XML here too.")
    ] = None,
    fresh: Annotated[bool, typer.Option("--fresh", help="Use no earlier evidence.")] = False,
    **shared: Any,
) -> None:
    """Hold a driver against a plan, and grant or refuse the licence."""
    with handling_errors(json, debug):
        with progress_bar() as progress:
            result = roadtest.assess(plan, out=out, junit=junit, fresh=fresh, progress=progress, **shared)
        finish(result, "\n".join(_lines(result)), json, result.exit_status)


def _lines(result: "Assessment") -> Iterator[str]:
    areas = result.areas
    yield f"{result.plan.title}, with {result.driver}"
    for goal in result.goals:
        yield from _tree(result, goal, 1)
    yield ""
    verdict = "GRANTED" if result.granted else "REFUSED"
    yield f"{verdict}. {result.headline} Rating: {result.shown_rating} of 100."
    yield f"Hazards: {areas.new:,} new, {areas.known:,} known, {areas.fixed:,} fixed."
    yield from _hazards(result)
    yield f"Tests: {result.tests:,}, of which {result.simulations:,} were simulated now."
    if result.plan.description:
        yield fill(result.plan.description, _WIDTH)
    yield f"Report: {result.report}"


def _hazards(result: "Assessment") -> Iterator[str]:
    from roadtest.report.assessment_words import STANDINGS, ranked, what_happens
    from roadtest.report.wording import command

    listed = [own for own in ranked(result) if own.fixed_in in (None, result.number)]
    for own in listed[:_HAZARDS_NAMED]:
        yield f"  {own.id}, {STANDINGS[own.status].words}: in {own.scenario}, {what_happens(own)}"
    if len(listed) > _HAZARDS_NAMED:
        yield f"  and {len(listed) - _HAZARDS_NAMED:,} more"
    for evidence, test in [own.example for _, own in result.shortfalls if own.example][:1]:
        yield f"See one: {command('replay', evidence.folder, test)}"


def _tree(result: "Assessment", goal: "GoalResult", level: int) -> Iterator[str]:
    from roadtest.report.assessment_words import where_it_fails

    indent = "  " * level
    yield indent + ("" if goal.goals else f"{'met' if goal.met else 'NOT MET':8}") + goal.title
    unmet = [own for own in goal.checks if own.status != "met"]
    reasons = [f"{own.claim}: {own.finding}" for own in unmet]
    regions = dict.fromkeys(where_it_fails(result, goal, own) for own in unmet)
    for line in filter(None, (*reasons, *regions, *goal.departures)):
        yield fill(line, _WIDTH, initial_indent=indent + " " * 8, subsequent_indent=indent + " " * 10)
    for own_goal in goal.goals:
        yield from _tree(result, own_goal, level + 1)
