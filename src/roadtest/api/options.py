"""Checking the options that several commands share."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any, TypedDict

from roadtest.api import defaults
from roadtest.api.arguments import Assignments as Assignments
from roadtest.api.arguments import PathLike as PathLike
from roadtest.api.arguments import assignments as assignments
from roadtest.api.arguments import several
from roadtest.api.arguments import within as within
from roadtest.campaign.campaign import DriverSource
from roadtest.campaign.crew import Effort
from roadtest.campaign.header import with_header
from roadtest.campaign.manifest import MOST_TESTS as MOST_TESTS
from roadtest.campaign.runner import Job
from roadtest.campaign.setup import Setup, Situation
from roadtest.core.errors import InputError, Location
from roadtest.core.files import writing
from roadtest.language.requirements import read_requirements
from roadtest.library import find_scenario
from roadtest.motion.vehicle import Vehicle
from roadtest.simulation.backends.choice import BUILT_IN, SimulatorChoice
from roadtest.simulation.drivers.loading import LoadedDriver, load_driver


class Simulating(TypedDict, total=False):
    """The options of every command that simulates."""

    driver: DriverSource
    driver_param: Assignments
    mix: bool
    vehicle: PathLike | None
    sensor: PathLike | None
    simulator: str | None
    simulator_param: Assignments
    scenario: str | None
    ego: str | None
    map: PathLike | None
    require: PathLike | Iterable[PathLike] | None
    set: Assignments
    seed: int
    dt: float
    aftermath: float
    workers: int | None
    batch_size: int | None
    ray: str | None
    driver_timeout: float
    real_time: bool
    max_not_reached: float
    allow_external: bool
    out: PathLike | None
    progress: Callable[[int, int], None] | None


def job(command: str, sources: Sequence[PathLike], given: Simulating, like: Situation | None = None) -> Job:
    """`like` is an earlier campaign's situation, whose conditions are to hold again."""
    if unknown := sorted(given.keys() - Simulating.__optional_keys__):
        raise TypeError(f"{command}() got an unexpected keyword argument '{unknown[0]}'")
    if len(sources) != 1 and not (given.get("mix") and sources):
        remedy = (
            "Give one, or lay several over each other with --mix. A campaign holds one scenario or one mix."
        )
        raise InputError(f"{len(sources)} scenarios were given", Location(command), remedy)
    seed, max_not_reached = given.get("seed", 0), given.get("max_not_reached", defaults.MAX_NOT_REACHED)
    within("seed", seed, 0, 2**63 - 1, whole=True)
    within("max-not-reached", max_not_reached, 0, 1)
    stated, source = situation(sources, given), given.get("driver", defaults.DRIVER)
    setup = Setup(stated if like is None else _continuing(stated, like, given))
    driver = load_driver(source, assignments(given.get("driver_param"), "driver-param"))
    own_effort = effort(given, setup, driver, isinstance(source, str))
    if given.get("real_time"):
        _check_real_time(driver, setup, given)
        driver, own_effort = replace(driver, real_time=True), replace(own_effort, workers=1)
    return Job(setup, driver, int(seed), max_not_reached, partial(folder_for, given.get("out")), own_effort)


def _continuing(stated: Situation, earlier: Situation, given: Simulating) -> Situation:
    """The earlier requirements are added. Its vehicle and sensors stay, unless others are given."""
    sensors = stated.sensors if given.get("sensor") else earlier.sensors
    if sensors and sensors.runs_code and not given.get("sensor"):
        cause = "the campaign's sensors call a perception function, and a folder may not choose code to run"
        raise InputError(cause, Location("--sensor"), "Give their file again.")
    requirements = {own.text: own for own in (*earlier.requirements, *stated.requirements)}
    vehicle = stated.vehicle if given.get("vehicle") else earlier.vehicle
    return replace(stated, requirements=tuple(requirements.values()), vehicle=vehicle, sensors=sensors)


def _check_real_time(driver: LoadedDriver, setup: Setup, given: Mapping[str, Any]) -> None:
    if not driver.target:
        cause = "the scripted ego has no driver to keep in time"
        raise InputError(cause, Location("--real-time"), "Choose another --driver.")
    clashes = {"--simulator": setup.situation.simulator, "--ray": given.get("ray")}
    clashes |= {
        f"--{name}": (given.get(name.replace("-", "_")) or 1) > 1 for name in ("workers", "batch-size")
    }
    if clash := next((name for name, stated in clashes.items() if stated), None):
        cause = "in real time, tests run one after another, here, on the built-in engine"
        raise InputError(cause, Location("--real-time"), f"Leave out {clash}.")


def effort(given: Simulating, setup: Setup, driver: LoadedDriver, by_name: bool) -> Effort:
    """The user's code runs in a process of its own, unless the driver was given as a Python object."""
    suite = setup.situation.sensors
    shares_process = not by_name or (driver.built_in and not (suite and suite.runs_code))
    workers, batch_size = given.get("workers"), given.get("batch_size")
    timeout = given.get("driver_timeout", defaults.DRIVER_TIMEOUT)
    within("workers", workers, 1, 1024, whole=True)
    within("batch-size", batch_size, 1, MOST_TESTS, whole=True)
    within("driver-timeout", timeout, 0.1, 86400)
    if (ray := given.get("ray")) is not None:
        from roadtest.campaign.cluster import check_address

        check_address(ray)
    return Effort(workers, batch_size, timeout, shares_process, given.get("progress"), ray)


def folder_for(out: PathLike | None, scenario: str) -> Path:
    """`out`, or else a new folder that is named after the scenario."""
    if out is not None:
        return Path(out)
    stem, parent = re.sub(r"\W+", "_", scenario.rpartition(".")[2])[:60], Path(defaults.OUT)
    with writing(parent):
        parent.mkdir(exist_ok=True)
        for number in count(1):
            with suppress(FileExistsError):
                (parent / f"{stem}-{number}").mkdir()
                break
    return parent / f"{stem}-{number}"


def situation(sources: Sequence[PathLike], given: Simulating) -> Situation:
    dt, aftermath = given.get("dt", defaults.DT), given.get("aftermath", defaults.AFTERMATH)
    settings = assignments(given.get("set"), "set")
    vehicle = Vehicle()
    if (vehicle_file := given.get("vehicle")) is not None:
        from roadtest.simulation.vehicle_file import read_vehicle

        vehicle = read_vehicle(Path(vehicle_file))
    sensors = None
    if (sensor := given.get("sensor")) is not None:
        from roadtest.library.sensors import find_sensor
        from roadtest.simulation.sensors.reading import read_suite

        sensors = read_suite(find_sensor(sensor))
    file, *mixed = (find_scenario(source) for source in sources)
    stated = Situation(
        file,
        given.get("scenario"),
        given.get("ego"),
        tuple(f"{name}={literal(value)}" for name, value in settings.items()),
        given.get("map"),
        vehicle,
        float(dt),
        float(aftermath),
        tuple(mixed),
        given.get("allow_external", False),
        tuple(map(read_requirements, several(given.get("require")))),
        sensors,
        simulator_choice(given.get("simulator"), given.get("simulator_param")),
    )
    found = with_header(stated)
    within("dt", found.dt, 0.001, 1)
    within("aftermath", found.aftermath, 0, 600)
    return found


def simulator_choice(name: str | None, given: Assignments) -> SimulatorChoice | None:
    parameters = assignments(given, "simulator-param")
    if name is not None and name.lower() not in (BUILT_IN, "builtin", "roadtest"):
        return SimulatorChoice(name, tuple(parameters.items()))
    if parameters:
        cause = "the built-in engine has no settings"
        raise InputError(cause, Location("--simulator-param"), "Choose another with --simulator.")
    return None


def literal(value: Any) -> str:
    if isinstance(value, tuple | list):
        return f"[{'..'.join(map(literal, value))}]"
    return str(value).lower() if isinstance(value, bool) else str(value)
