"""The command that proves."""

import shlex
from pathlib import Path
from textwrap import fill
from typing import TYPE_CHECKING, Annotated, Any

import typer

import roadtest
from roadtest.cli.conduct import finish, handling_errors, progress_bar
from roadtest.cli.options import Sources, simulating

if TYPE_CHECKING:
    from roadtest.api.proving import ProveResult


@simulating
def prove(
    sources: Sources,
    json: bool,
    debug: bool,
    seconds: Annotated[float, typer.Option(metavar="N", help="For how long to work.")] = 60.0,
    sensor_error: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME=BOUND", help="The largest error of gap, lead_speed or speed, at any step."
        ),
    ] = None,
    cells: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write the cells, as CSV or Parquet.")
    ] = None,
    **shared: Any,
) -> None:
    """Split a scenario's parameters into proved safe, violated and unknown."""
    with handling_errors(json, debug):
        with progress_bar() as progress:
            result = roadtest.prove(
                *sources, seconds=seconds, sensor_error=sensor_error, cells=cells, progress=progress, **shared
            )
        finish(result, "\n".join(_lines(result)), json, result.exit_status)


def _lines(result: "ProveResult") -> list[str]:
    from roadtest.report.proof import notes, portion, statement

    manifest, folder = result.campaign.manifest, shlex.quote(str(result.out))
    shares = ", ".join(
        f"{portion(getattr(result, name))} {name}" for name in ("proved", "violated", "unknown")
    )
    lines = [f"{manifest.scenario} with {manifest.driver_label} on {manifest.map}: {shares}"]
    lines += [
        f"  {region.sentence.capitalize()[0]}{region.sentence[1:]} ({portion(region.share)})."
        for region in result.regions
    ]
    lines += ["", *noted] if (noted := notes(result, result.campaign)) else []
    lines += [""] + [
        fill(f"{name}: {text}", 110, subsequent_indent="  ")
        for name, text in statement(result, manifest).items()
    ]
    lines += [""] + [
        f"Counterexample: roadtest replay {folder} {test}" for test in result.counterexamples[:1]
    ]
    if not result.complete:
        lines.append(f"The same command with --out {folder} goes on from here.")
    return [*lines, f"Report: {result.report}"]
