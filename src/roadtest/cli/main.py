"""The commands and their options."""

from typing import Annotated

import typer

import roadtest
from roadtest.api import defaults
from roadtest.cli import perception, text
from roadtest.cli.conduct import Debug, Json, complain, finish, handling_errors, progress_bar

app = typer.Typer(
    help="A driving test for automated driving systems.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

app.add_typer(perception.app, name="perception")

Folder = Annotated[str, typer.Argument(metavar="DIR", help="A campaign's folder.")]
Entry = Annotated[
    str | None, typer.Option(metavar="NAME", help="The scenario to run, if the file has several.")
]
Ego = Annotated[str | None, typer.Option(metavar="NAME", help="The vehicle under test.")]
Map = Annotated[
    str | None,
    typer.Option(
        metavar="FILE.xodr|NAME", help="An OpenDRIVE map or a built-in road; by default one that fits."
    ),
]
Mix = Annotated[bool, typer.Option("--mix", help="Lay the scenarios over each other, around one ego.")]
External = Annotated[
    bool, typer.Option("--allow-external", help="Let the scenario call external methods, which run code.")
]
Require = Annotated[
    list[str] | None,
    typer.Option(metavar="FILE.stl|FORMULA", help="A requirement besides the default ones. Repeatable."),
]
Set = Annotated[
    list[str] | None,
    typer.Option(metavar="NAME=VALUE|RANGE", help="Fix or narrow a parameter: 'gap=[5m..9m]'. Repeatable."),
]
Vehicle = Annotated[str | None, typer.Option(metavar="FILE.toml", help="The ego's size, limits and lag.")]
Step = Annotated[float, typer.Option(metavar="SECONDS", help="The time step.")]
Aftermath = Annotated[
    float, typer.Option(metavar="SECONDS", help="How long a test goes on after its scenario.")
]
DriverParameters = Annotated[
    list[str] | None, typer.Option(metavar="NAME=VALUE", help="An argument for the driver. Repeatable.")
]
DriverTimeout = Annotated[
    float, typer.Option(metavar="SECONDS", help="How long one call of the driver may take.")
]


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
def run(
    sources: Annotated[
        list[str],
        typer.Argument(metavar="SCENARIO...", help="An .osc or .sdl file, or a name from `roadtest list`."),
    ],
    driver: Annotated[
        str, typer.Option(help="A built-in name, file.py:name or package.module:name.")
    ] = defaults.DRIVER,
    tests: Annotated[int, typer.Option(metavar="N", help="How many tests to run.")] = defaults.TESTS,
    driver_param: DriverParameters = None,
    vehicle: Vehicle = None,
    scenario: Entry = None,
    ego: Ego = None,
    mix: Mix = False,
    map: Map = None,
    require: Require = None,
    set: Set = None,
    seed: Annotated[int, typer.Option(metavar="N", help="The same seed gives the same tests.")] = 0,
    dt: Step = defaults.DT,
    aftermath: Aftermath = defaults.AFTERMATH,
    workers: Annotated[
        int | None, typer.Option(metavar="N", help="Processes; by default one for each core.")
    ] = None,
    batch_size: Annotated[
        int | None, typer.Option(metavar="N", help="Tests that are stepped together.")
    ] = None,
    driver_timeout: DriverTimeout = defaults.DRIVER_TIMEOUT,
    max_not_reached: Annotated[
        float, typer.Option(metavar="SHARE", help="With more tests not reached than this, exit with 3.")
    ] = defaults.MAX_NOT_REACHED,
    out: Annotated[
        str | None, typer.Option(metavar="DIR", help="The campaign's folder. The same command resumes it.")
    ] = None,
    allow_external: External = False,
    json: Json = False,
    debug: Debug = False,
) -> None:
    """Generate tests from a scenario, simulate and judge them, and write a report."""
    with handling_errors(json, debug):
        with progress_bar() as progress:
            result = roadtest.run(
                *sources,
                driver=driver,
                tests=tests,
                driver_param=driver_param,
                vehicle=vehicle,
                scenario=scenario,
                ego=ego,
                mix=mix,
                map=map,
                allow_external=allow_external,
                require=require,
                set=set,
                seed=seed,
                dt=dt,
                aftermath=aftermath,
                workers=workers,
                batch_size=batch_size,
                driver_timeout=driver_timeout,
                max_not_reached=max_not_reached,
                out=out,
                progress=progress,
            )
        finish(result, text.run_summary(result), json, result.exit_status)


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
        str | None, typer.Option(metavar="FILE", help="A row for each test, time and actor.")
    ] = None,
    test: Annotated[
        list[int] | None, typer.Option(metavar="N", help="Only this test's trace. Repeatable.")
    ] = None,
    driver: Annotated[
        str | None, typer.Option(help="Where the campaign's driver is, if it has moved.")
    ] = None,
    allow_external: External = False,
    json: Json = False,
    debug: Debug = False,
) -> None:
    """Write a campaign's tables."""
    with handling_errors(json, debug):
        result = roadtest.export(
            folder, runs=runs, traces=traces, test=test or None, driver=driver, allow_external=allow_external
        )
        finish(result, text.export_summary(result), json)


@app.command("list")
def list_library(json: Json = False, debug: Debug = False) -> None:
    """Show the library's scenarios, and the built-in drivers and roads."""
    with handling_errors(json, debug):
        result = roadtest.list()
        finish(result, text.listing(result), json)


@app.command()
def init(
    folder: Annotated[str, typer.Argument(metavar="DIR", help="A new folder.")],
    json: Json = False,
    debug: Debug = False,
) -> None:
    """Write a starter project: a scenario, a driver and a vehicle."""
    with handling_errors(json, debug):
        result = roadtest.init(folder)
        finish(result, text.init_summary(result), json)


def main() -> None:
    app(prog_name="roadtest")
