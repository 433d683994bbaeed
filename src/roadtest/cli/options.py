"""The options that several commands share."""

import inspect
from collections.abc import Callable
from functools import partial
from typing import Annotated, Any, TypeVar

import typer

from roadtest.api import defaults
from roadtest.cli.conduct import Debug, Json

_Command = TypeVar("_Command", bound=Callable[..., None])

Sources = Annotated[
    list[str],
    typer.Argument(metavar="SCENARIO...", help="An .osc or .sdl file, or a name from `roadtest list`."),
]
Driver = Annotated[
    str,
    typer.Option(
        help="A built-in name, file.py:name, package.module:name, file.fmu, file.onnx or a program."
    ),
]
Seed = Annotated[int, typer.Option(metavar="N", help="The same seed gives the same tests.")]
Workers = Annotated[int | None, typer.Option(metavar="N", help="Processes; by default one for each core.")]
Ray = Annotated[
    str | None,
    typer.Option(
        metavar="ADDRESS|local", help="Simulate on a Ray cluster; `local` starts one on this machine."
    ),
]
Out = Annotated[
    str | None, typer.Option(metavar="DIR", help="The campaign's folder. The same command resumes it.")
]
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
    bool,
    typer.Option(
        "--allow-external",
        help="Let the scenario's external methods run, and any code that a campaign names.",
    ),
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
Sensor = Annotated[
    str | None,
    typer.Option(
        metavar="FILE.toml|NAME", help="The sensors through which the driver sees, and their faults."
    ),
]
Simulator = Annotated[
    str | None,
    typer.Option(
        metavar="NAME", help="What moves the vehicles: built-in, sumo, metadrive, carla or your own."
    ),
]
SimulatorParameters = Annotated[
    list[str] | None, typer.Option(metavar="NAME=VALUE", help="A setting of the simulator. Repeatable.")
]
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


def _simulating(
    driver: Driver = defaults.DRIVER,
    driver_param: DriverParameters = None,
    vehicle: Vehicle = None,
    sensor: Sensor = None,
    simulator: Simulator = None,
    simulator_param: SimulatorParameters = None,
    scenario: Entry = None,
    ego: Ego = None,
    mix: Mix = False,
    map: Map = None,
    require: Require = None,
    set: Set = None,
    seed: Seed = 0,
    dt: Step = defaults.DT,
    aftermath: Aftermath = defaults.AFTERMATH,
    workers: Workers = None,
    batch_size: Annotated[
        int | None, typer.Option(metavar="N", help="Tests that are stepped together.")
    ] = None,
    ray: Ray = None,
    driver_timeout: DriverTimeout = defaults.DRIVER_TIMEOUT,
    real_time: Annotated[
        bool, typer.Option("--real-time", help="Keep to the wall clock, and count missed deadlines.")
    ] = False,
    max_not_reached: Annotated[
        float, typer.Option(metavar="SHARE", help="With more tests not reached than this, exit with 3.")
    ] = defaults.MAX_NOT_REACHED,
    out: Out = None,
    allow_external: External = False,
    json: Json = False,
    debug: Debug = False,
) -> None:
    pass


def simulating_without(*names: str) -> Callable[[_Command], _Command]:
    return partial(simulating, without=names)


def simulating(command: _Command, without: tuple[str, ...] = ()) -> _Command:
    """Gives a command the options of all that simulate. It takes them as keywords."""
    signature, every = inspect.signature(command), inspect.signature(_simulating).parameters
    shared = {name: each for name, each in every.items() if name not in without}
    own = [each for name, each in signature.parameters.items() if name not in (*shared, "shared")]
    keywords = [each.replace(kind=each.KEYWORD_ONLY) for each in (*own, *shared.values())]
    described: Any = command
    described.__signature__ = signature.replace(parameters=keywords)
    described.__annotations__ = {each.name: each.annotation for each in keywords}
    return command
