"""`roadtest mine`, `judge` and `vary`."""

import shlex
from typing import TYPE_CHECKING, Annotated, Any

import typer

import roadtest
from roadtest.api import defaults
from roadtest.cli import logs, options, text
from roadtest.cli.conduct import Debug, Json, complain, finish, handling_errors, progress_bar
from roadtest.cli.text import aligned
from roadtest.report.wording import count, share

if TYPE_CHECKING:
    from roadtest.api.driving import JudgeResult
    from roadtest.api.mining import MineResult

_MOST_SHOWN = 5


def mine(
    source: Annotated[
        str, typer.Argument(metavar="SCENARIO", help="An .osc or .sdl file, or a name from `roadtest list`.")
    ],
    paths: logs.Logs,
    ego: logs.LogEgo = None,
    map: logs.LogMap = None,
    scenario: options.Entry = None,
    set: options.Set = None,
    require: options.Require = None,
    platform: Annotated[
        str, typer.Option(metavar="street|track|simulation", help="Where the drives were recorded.")
    ] = "street",
    tolerance: Annotated[
        float, typer.Option(metavar="FACTOR", help="Multiplies the matcher's tolerances, such as 1 km/h.")
    ] = 1.0,
    column: logs.Columns = None,
    frame_rate: logs.FrameRate = None,
    topic: logs.Topics = None,
    ego_centre: logs.EgoCentre = None,
    dt: options.Step = defaults.LOG_DT,
    aftermath: options.Aftermath = defaults.AFTERMATH,
    workers: Annotated[
        int | None, typer.Option(metavar="N", help="The most processes; mining needs but one.")
    ] = None,
    out: Annotated[str | None, typer.Option(metavar="DIR", help="The campaign's folder.")] = None,
    allow_external: options.External = False,
    json: Json = False,
    debug: Debug = False,
) -> None:
    """Find a scenario in recorded drives, judge its occurrences, and write a report and its exposure."""
    given = {
        name: value for name, value in locals().items() if name not in ("source", "paths", "json", "debug")
    }
    with handling_errors(json, debug):
        with progress_bar() as progress:
            result = roadtest.mine(source, *paths, progress=progress, **given)
        for error in result.refused:
            complain(error, debug)
        finish(result, _mine_summary(result), json, result.exit_status)


def judge(
    paths: logs.Logs,
    require: options.Require = None,
    ego: logs.LogEgo = None,
    map: logs.LogMap = None,
    column: logs.Columns = None,
    frame_rate: logs.FrameRate = None,
    topic: logs.Topics = None,
    ego_centre: logs.EgoCentre = None,
    dt: options.Step = defaults.DT,
    table: Annotated[
        str | None, typer.Option(metavar="FILE", help="Write every judgement, as .csv or .parquet.")
    ] = None,
    json: Json = False,
    debug: Debug = False,
) -> None:
    """Judge whole drives or test-track runs against requirements, with no scenario."""
    with handling_errors(json, debug):
        result = roadtest.judge(
            *paths,
            require=require,
            ego=ego,
            map=map,
            column=column,
            frame_rate=frame_rate,
            topic=topic,
            ego_centre=ego_centre,
            dt=dt,
            table=table,
        )
        for error in result.refused:
            complain(error, debug)
        finish(result, _judge_summary(result), json, result.exit_status)


@options.simulating
def vary(
    folder: options.Folder,
    test: Annotated[int, typer.Argument(metavar="TEST", help="The test's number.")],
    spread: Annotated[
        float,
        typer.Option(metavar="SHARE", help="How much of its range each parameter varies to either side."),
    ] = 0.1,
    tests: Annotated[int, typer.Option(metavar="N", help="How many tests to run.")] = defaults.TESTS,
    *,
    json: bool,
    debug: bool,
    **shared: Any,
) -> None:
    """Simulate tests whose parameters lie around those of a mined occurrence, or of any other test."""
    with handling_errors(json, debug):
        with progress_bar() as progress:
            result = roadtest.vary(folder, test, spread=spread, tests=tests, progress=progress, **shared)
        finish(result, text.run_summary(result), json, result.exit_status)


def _mine_summary(result: "MineResult") -> str:
    campaign, exposure, facts = result.campaign, result.exposure, result.to_json()
    lines = [
        *result.notes,
        f"{campaign.manifest.scenario}: {count(result.matches, 'occurrence')} in "
        f"{count(facts['logs'], 'log')} of {exposure.recorded_hours * 60:,.1f} min"
        + f"; {len(result.refused)} not mined"
        * bool(result.refused),
    ]
    if exposure.per_hour is not None and exposure.per_km is not None:
        lines.append(
            f"{exposure.per_hour:.3g} per hour and {exposure.per_km:.3g} per km, "
            f"in {exposure.hours:.3g} h and {exposure.kilometres:,.1f} km of driving."
        )
    if result.matches:
        reasons = campaign.summary.reasons[:_MOST_SHOWN]
        rows = [(own.verdict.replace("_", " "), f"{own.count:,}", own.text) for own in reasons]
        lines += aligned([("passed", f"{result.passed:,}", ""), *rows], right=(1,))
    if result.coverage is not None:
        lines.append(f"Coverage {share(result.coverage)}")
    if missed := facts["near_miss_reasons"]:
        lines += ["", f"Near misses: {'at least ' * (not result.all_near_misses)}{facts['near_misses']:,}"]
        lines += aligned(
            [(f"{number:,}", reason) for reason, number in missed.items()][:_MOST_SHOWN], right=(0,)
        )
    lines += ["", f"Report: {result.report}", "Beside it: exposure.toml, near-misses.csv"]
    if result.matches:
        lines.append(f"Look at one: {shlex.join(['roadtest', 'replay', str(result.out), '0'])}")
    return "\n".join(lines)


def _judge_summary(result: "JudgeResult") -> str:
    rows = [("requirement", "passed", "failed", "no verdict", "worst")]
    for name, own in result.to_json()["requirements"].items():
        worst = own["worst"]
        where = (
            worst and f"{worst['actor']} in {' '.join(filter(None, (worst['source'], worst['recording'])))}"
        )
        when = worst and worst["time"] is not None and f" at {worst['time']:.2f} s"
        counts = (own["passed"], own["failed"], own["undecided"] + own["error"])
        rows.append((name, *(f"{number:,}" for number in counts), f"{where or ''}{when or ''}"))  # type: ignore[arg-type]
    return "\n".join(
        [*result.notes, f"Judged {count(result.drives, 'drive')}.", *aligned(rows, right=(1, 2, 3))]
    )
