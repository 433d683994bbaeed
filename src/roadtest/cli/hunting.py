"""The commands that hunt for failures."""

from textwrap import fill
from typing import TYPE_CHECKING, Annotated, Any

import typer

import roadtest
from roadtest.api import defaults
from roadtest.cli.conduct import Debug, Json, finish, handling_errors, progress_bar
from roadtest.cli.options import DriverTimeout, External, Folder, Out, Ray, Sources, Workers, simulating
from roadtest.cli.text import vacuous_lines
from roadtest.report.wording import command, count

if TYPE_CHECKING:
    from roadtest.api.falsifying import FalsifyResult, TriageResult

Budget = Annotated[int, typer.Option(metavar="N", help="The most simulations.")]


@simulating
def falsify(
    sources: Sources, json: bool, debug: bool, budget: Budget = defaults.BUDGET, **shared: Any
) -> None:
    """Search a scenario for failures, group them into kinds, and shrink one of each."""
    with handling_errors(json, debug):
        with progress_bar() as progress:
            result = roadtest.falsify(*sources, budget=budget, progress=progress, **shared)
        finish(result, "\n".join([*_found(result), *_kinds(result)]), json, result.exit_status)


def triage(
    folder: Folder,
    budget: Budget = defaults.TRIAGE_BUDGET,
    driver: Annotated[
        str | None, typer.Option(help="Where the campaign's driver is, if it has moved.")
    ] = None,
    workers: Workers = None,
    ray: Ray = None,
    driver_timeout: DriverTimeout = defaults.DRIVER_TIMEOUT,
    out: Out = None,
    allow_external: External = False,
    json: Json = False,
    debug: Debug = False,
) -> None:
    """Group a campaign's failures into kinds, shrink one of each, and write regression tests."""
    with handling_errors(json, debug):
        with progress_bar() as progress:
            result = roadtest.triage(
                folder,
                budget=budget,
                driver=driver,
                workers=workers,
                ray=ray,
                driver_timeout=driver_timeout,
                allow_external=allow_external,
                out=out,
                progress=progress,
            )
        heading = f"{count(len(result.kinds), 'kind')} of failure, from {count(result.tests, 'simulation')}"
        finish(result, "\n".join([heading, *_kinds(result)]), json, result.exit_status)


def _found(result: "FalsifyResult") -> list[str]:
    manifest, summary = result.campaign.manifest, result.campaign.summary
    subject = f"{manifest.scenario} with {manifest.driver_label} on {manifest.map}"
    lines = [f"{subject}: {count(result.simulations, 'simulation')}"]
    if result.first_failure:
        lines.append(f"Falsified after {result.first_failure:,}.")
    elif not result.passed:
        lines.append("No test gave a verdict.")
    else:
        lines.append("No failure was found, which does not prove that there is none.")
        lines += ["The least robustness, in SI units:"] * bool(result.least_robustness)
        lines += [f"  {margin:9.4g}  {name}" for name, margin in result.least_robustness.items()]
    for verdict, tests in (("error", result.errors), ("not_reached", result.not_reached)):
        if reason := next((each for each in summary.reasons if each.verdict == verdict), None):
            lines.append(
                f"{tests:,} ended as {verdict.replace('_', ' ')}, such as test {reason.first}: {reason.text}"
            )
    return lines + vacuous_lines(summary)


def _kinds(result: "TriageResult") -> list[str]:
    warning = result.campaign.manifest.repetition.warning
    lines = [warning] if warning else []
    for number, kind in enumerate(result.kinds, 1):
        avoidable = f", {kind.avoidable:,} of them avoidable" * bool(kind.avoidable)
        values = ", ".join(f"{name} {value}" for name, value in kind.simplest) or "every value is neutral"
        details = [
            kind.sentence,
            f"Simplest: {values}." if kind.simplest_test is not None else "It was not shrunk.",
        ]
        lines += ["", f"{number}. {kind.title}: {count(kind.tests, 'test')}{avoidable}"]
        lines += [fill(detail, 110, initial_indent="   ", subsequent_indent="   ") for detail in details]
        lines += [f"   Keep: {result.out / kind.file}"] if kind.file else []
        if (test := kind.simplest_test) is not None or result.campaign.manifest.method != "triage":
            lines.append(f"   See:  {command('replay', result.out, kind.example if test is None else test)}")
    lines += ["", f"Report: {result.report}"]
    if kept := next((kind.file for kind in result.kinds if kind.file), None):
        again = command("run", result.out / kept, "--tests", 1, "--driver", "DRIVER")
        lines.append(f"After a fix: {again}")
    return lines
