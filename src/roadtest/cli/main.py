"""The commands and their options."""

import atexit
import gc
from typing import Annotated, Any

import typer

import roadtest
from roadtest.api import defaults
from roadtest.cli import (
    assessing,
    hunting,
    kpi,
    mining,
    perception,
    proving,
    repeating,
    reporting,
    risk,
    shadowing,
    text,
)
from roadtest.cli.conduct import Debug, Json, complain, finish, handling_errors, progress_bar
from roadtest.cli.options import (
    Aftermath,
    DriverParameters,
    DriverTimeout,
    Ego,
    Entry,
    External,
    Folder,
    Map,
    Mix,
    Sensor,
    Set,
    Sources,
    Step,
    Vehicle,
    simulating,
)

app = typer.Typer(
    help="A driving test for automated driving systems.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

app.add_typer(perception.app, name="perception")


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"roadtest {roadtest.__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    pass


@app.command()
@simulating
def run(
    sources: Sources,
    json: bool,
    debug: bool,
    tests: Annotated[int, typer.Option(metavar="N", help="How many tests to run.")] = defaults.TESTS,
    close_coverage: Annotated[
        bool, typer.Option("--close-coverage", help="Steer the tests into the coverage holes.")
    ] = False,
    **shared: Any,
) -> None:
    """Generate tests from a scenario, simulate and judge them, and write a report."""
    with handling_errors(json, debug):
        with progress_bar() as progress:
            result = roadtest.run(
                *sources, tests=tests, close_coverage=close_coverage, progress=progress, **shared
            )
        finish(result, text.run_summary(result), json, result.exit_status)


app.command()(assessing.assess)
app.command()(hunting.falsify)
app.command()(hunting.triage)
app.command()(proving.prove)
app.command()(repeating.flaky)
app.command()(risk.risk)


@app.command()
def check(
    sources: Annotated[list[str], typer.Argument(metavar="FILE...", help="Scenario files or library names.")],
    syntax_only: Annotated[bool, typer.Option("--syntax-only", help="Only parse each file.")] = False,
    scenario: Entry = None,
    ego: Ego = None,
    mix: Mix = False,
    map: Map = None,
    set: Set = None,
    vehicle: Vehicle = None,
    sensor: Sensor = None,
    dt: Step = defaults.DT,
    aftermath: Aftermath = defaults.AFTERMATH,
    allow_external: External = False,
    json: Json = False,
    debug: Debug = False,
) -> None:
    """Check scenarios, and list their parameters with the ranges that are feasible."""
    with handling_errors(json, debug):
        result = roadtest.check(
            *sources,
            syntax_only=syntax_only,
            scenario=scenario,
            ego=ego,
            mix=mix,
            map=map,
            allow_external=allow_external,
            set=set,
            vehicle=vehicle,
            sensor=sensor,
            dt=dt,
            aftermath=aftermath,
        )
        for error in result.errors:
            complain(error, debug)
        finish(result, text.check_summary(result), json, defaults.OK if result.ok else defaults.BAD_INPUT)


@app.command()
def replay(
    folder: Folder,
    test: Annotated[int, typer.Argument(metavar="TEST", help="The test's number.")],
    driver: Annotated[str | None, typer.Option(help="Another driver than the campaign's.")] = None,
    driver_param: DriverParameters = None,
    driver_timeout: DriverTimeout = defaults.DRIVER_TIMEOUT,
    page: Annotated[
        str | None,
        typer.Option(metavar="FILE.html", help="Where to write the page; by default in the campaign."),
    ] = None,
    allow_external: External = False,
    json: Json = False,
    debug: Debug = False,
) -> None:
    """Run one test again, and write a page that shows it."""
    with handling_errors(json, debug):
        result = roadtest.replay(
            folder,
            test,
            driver=driver,
            driver_param=driver_param,
            driver_timeout=driver_timeout,
            page=page,
            allow_external=allow_external,
        )
        finish(result, text.replay_summary(result), json, result.exit_status)


@app.command()
def export(
    folder: Folder,
    runs: Annotated[
        str | None, typer.Option(metavar="FILE", help="A row for each test, as .csv or .parquet.")
    ] = None,
    traces: Annotated[
        str | None,
        typer.Option(metavar="FILE", help="A row for each test, time and actor; or OSI, as .osi or .mcap."),
    ] = None,
    xosc: Annotated[
        str | None,
        typer.Option(metavar="DIR", help="Each test as OpenSCENARIO XML, with its OpenDRIVE road."),
    ] = None,
    junit: Annotated[
        str | None, typer.Option(metavar="FILE.xml", help="The verdicts as JUnit XML, for a CI server.")
    ] = None,
    xosc_version: Annotated[
        str, typer.Option(metavar="1.2|1.0", help="CARLA's ScenarioRunner reads 1.0.")
    ] = "1.2",
    test: Annotated[
        list[int] | None, typer.Option(metavar="N", help="Only this test's trace or scenario. Repeatable.")
    ] = None,
    driver: Annotated[
        str | None, typer.Option(help="Where the campaign's driver is, if it has moved.")
    ] = None,
    allow_external: External = False,
    json: Json = False,
    debug: Debug = False,
) -> None:
    """Write a campaign's tables, or its tests for other tools."""
    with handling_errors(json, debug):
        result = roadtest.export(
            folder,
            runs=runs,
            traces=traces,
            xosc=xosc,
            junit=junit,
            xosc_version=xosc_version,
            test=test or None,
            driver=driver,
            allow_external=allow_external,
        )
        finish(result, text.export_summary(result), json)


app.command()(kpi.kpi)
app.command()(reporting.report)
app.command()(reporting.compare)
app.command()(mining.mine)
app.command()(mining.judge)
app.command()(mining.vary)
app.command()(shadowing.shadow)


@app.command("list")
def list_library(json: Json = False, debug: Debug = False) -> None:
    """Show the library's scenarios and plans, and the built-in drivers, roads and sensors."""
    with handling_errors(json, debug):
        result = roadtest.list()
        finish(result, text.listing(result), json)


@app.command()
def init(
    folder: Annotated[str, typer.Argument(metavar="DIR", help="A new folder.")],
    json: Json = False,
    debug: Debug = False,
) -> None:
    """Write a starter project: a scenario, a driver, a vehicle and a plan."""
    with handling_errors(json, debug):
        result = roadtest.init(folder)
        finish(result, text.init_summary(result), json)


def main() -> None:
    # Searching the libraries for garbage, as they load and at the exit, takes a quarter of a short run.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    app(prog_name="roadtest")
