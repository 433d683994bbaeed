"""`shadow`: run a driver on recorded drives without giving it control."""

import json
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Unpack

import polars as pl

from roadtest.api import defaults, options
from roadtest.api.arguments import several
from roadtest.api.logs import Logged, Logs, opened, refuse_if_none_read
from roadtest.api.options import Assignments, PathLike
from roadtest.campaign.campaign import DriverSource
from roadtest.core.display import BY_STATUS, Glance, Shown, plain_values, tabled
from roadtest.core.errors import InputError, Location
from roadtest.core.files import write_whole
from roadtest.core.units import SPEED, parse_quantity
from roadtest.formats.table_files import write_table
from roadtest.language.requirements import read_requirements
from roadtest.methods.shadow.episodes import table_of
from roadtest.methods.shadow.shadower import Shadower, Terms
from roadtest.motion.vehicle import Vehicle
from roadtest.report.shadow import shadow_page
from roadtest.simulation.drivers.loading import load_driver
from roadtest.simulation.drivers.watchdog import Watchdog
from roadtest.simulation.vehicle_file import read_vehicle

EVENTS, COMMAND, REPORT = "events.csv", "shadow.json", "report.html"
_MOST_IN_JSON = 1000
_NO_MAP = "Where a log has no map, its ego's own path is the lane, and stay_on_road is not judged."


@dataclass(frozen=True, slots=True)
class ShadowResult(Shown):
    events: int
    """Episodes: `violations` and `differences` together."""
    violations: int
    differences: int
    egos: int
    moments: int
    seconds: float
    """Of the egos' driving that the driver answered, out of `recorded_seconds`."""
    recorded_seconds: float
    logs: int
    exit_status: int
    out: Path
    table: pl.DataFrame = field(repr=False, compare=False)
    """A row for each episode, the gravest first."""
    faults: tuple[dict[str, Any], ...]
    refused: tuple[InputError, ...]
    notes: tuple[str, ...]

    @property
    def report(self) -> Path:
        return self.out / REPORT

    def to_json(self) -> dict[str, Any]:
        counts = "events violations differences egos moments seconds recorded_seconds logs"
        finite = self.table.head(_MOST_IN_JSON).with_columns(
            robustness=pl.when(pl.col("robustness").is_finite()).then("robustness")
        )
        return {name: getattr(self, name) for name in counts.split()} | {
            "errors": len(self.faults),
            "episodes": finite.to_dicts(),
            "faults": list(self.faults[:_MOST_IN_JSON]),
            "refused": [error.to_json() for error in self.refused],
            "notes": list(self.notes),
            "out": str(self.out),
            "report": str(self.report),
        }

    def glance(self) -> Glance:
        facts = self.to_json()
        table = tabled(facts["episodes"], "kind", "ego", "start", "end", "reason")
        return Glance(plain_values(facts), [table], *BY_STATUS[self.exit_status], " ".join(self.notes))


def shadow(
    *logs: Logs,
    driver: DriverSource = defaults.DRIVER,
    driver_param: Assignments = None,
    ego: str | None = None,
    require: PathLike | Iterable[PathLike] | None = None,
    vehicle: PathLike | None = None,
    horizon: float = 2.0,
    difference: float = 2.5,
    set_speed: float | str | None = None,
    dt: float = defaults.DT,
    seed: int = 0,
    driver_timeout: float = defaults.DRIVER_TIMEOUT,
    out: PathLike | None = None,
    progress: Callable[[int, int], None] | None = None,
    **reading: Unpack[Logged],
) -> ShadowResult:
    """List where a driver's commands would have broken a requirement, or differ sharply from the human's.

    The arguments are the command's options. A log that cannot be read is listed in `refused`, and makes
    the exit status 2; if none can, that raises InputError, as all other bad input does.
    """
    speed = _speed(set_speed)
    for option, value, low, high in (
        ("horizon", horizon, 0.5, 10),
        ("difference", difference, 0.1, 100),
        ("set-speed", speed, 0, 150),
        ("dt", dt, 0.005, 0.5),
        ("driver-timeout", driver_timeout, 0.1, 86400),
    ):
        options.within(option, value, low, high)
    options.within("seed", seed, 0, 2**63 - 1, whole=True)
    loaded = load_driver(driver, options.assignments(driver_param, "driver-param"))
    if loaded.target is None:
        raise InputError(
            "a scripted ego gives no commands", Location("--driver"), "Name a driver, such as acc."
        )
    formulas = tuple(map(read_requirements, several(require)))
    car = Vehicle() if vehicle is None else read_vehicle(Path(vehicle))
    terms = Terms(loaded, car, formulas, dt, horizon, difference, speed, seed)
    shadower = Shadower(terms, Watchdog(driver_timeout))
    files, intake = opened("shadow", logs, reading, ego)
    command = _command(terms, files, ego, dict(reading))
    _refuse_if_taken(out, command)
    for drives in intake.groups(files):
        intake.attempt(shadower.add, drives)
        if progress:
            progress(len(intake.digests) + len(intake.errors), len(files))
    refuse_if_none_read(intake)
    episodes = sorted(shadower.episodes, key=lambda own: own.rank)
    violations = sum(own.kind == "violation" for own in episodes)
    notes = [*intake.notes, *[_NO_MAP] * shadower.without_map]
    if untried := [source for source in intake.digests if source not in shadower.tried]:
        logs_named = untried[0] + f" and {len(untried) - 1:,} more" * (len(untried) > 1)
        notes.append(
            f"In {logs_named}, no ego drove in a lane for a second, so nothing was tried. "
            "Check --map and --ego."
        )
    status = defaults.NO_VERDICT if shadower.faults or untried or not shadower.moments else defaults.OK
    result = ShadowResult(
        len(episodes),
        violations,
        len(episodes) - violations,
        shadower.egos,
        shadower.moments,
        round(shadower.shadowed, 6),
        round(shadower.recorded, 6),
        len(intake.digests),
        defaults.BAD_INPUT if intake.errors else defaults.FELL_SHORT if violations else status,
        options.folder_for(out, "shadow"),
        table_of(episodes),
        tuple(shadower.faults),
        tuple(intake.errors),
        tuple(notes),
    )
    write_whole(result.out / COMMAND, command)
    write_table(result.table, result.out / EVENTS)
    page = shadow_page(
        shadower, episodes, [*notes, *(f"Not read: {own}" for own in intake.errors)], result.logs
    )
    write_whole(result.report, page.encode())
    return result


def _speed(given: float | str | None) -> float | None:
    if not isinstance(given, str):
        return given
    if (speed := parse_quantity(given, Location("--set-speed"), SPEED)) is None:
        raise InputError(f"'{given}' is no speed", Location("--set-speed"), "Write one such as 100kph.")
    return speed


def _command(terms: Terms, files: list[Path], ego: str | None, reading: dict[str, Any]) -> bytes:
    """What tells two uses of one folder apart."""
    stated = {
        name: getattr(terms, name) for name in ("vehicle", "dt", "horizon", "difference", "set_speed", "seed")
    }
    stated |= {name: value for name, value in reading.items() if value is not None}
    stated |= {"driver": terms.driver.name, "driver_param": dict(terms.driver.parameters), "ego": ego}
    stated |= {"logs": [own.resolve() for own in files], "require": [own.text for own in terms.requirements]}
    return json.dumps(stated, default=str, indent=1, sort_keys=True).encode()


def _refuse_if_taken(out: PathLike | None, command: bytes) -> None:
    if out is None or not (folder := Path(out)).exists():
        return
    is_ours = (folder / COMMAND).is_file() and (folder / COMMAND).read_bytes() == command
    if not (is_ours or (folder.is_dir() and not any(folder.iterdir()))):
        raise InputError("this holds something else", Location(str(out)), "Give --out a new or empty folder.")
