"""`replay`: run one test of a campaign again, and show it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

from roadtest.api import defaults, options
from roadtest.api.options import Assignments, PathLike
from roadtest.campaign import columns as named
from roadtest.campaign.campaign import Campaign, DriverSource, open_campaign
from roadtest.campaign.compliance import Course
from roadtest.campaign.courses import stored_courses
from roadtest.campaign.culprits import Culprit, culprits
from roadtest.campaign.trace_table import trace_table
from roadtest.core.display import Glance, Shown, plain_values
from roadtest.core.errors import InputError, Location
from roadtest.core.files import write_whole
from roadtest.report.page import replay_page
from roadtest.simulation.drivers.loading import load_driver
from roadtest.simulation.drivers.watchdog import Watchdog

_STATUS = {"passed": defaults.OK, "failed": defaults.FELL_SHORT}


@dataclass(frozen=True, slots=True)
class ReplayResult(Shown):
    test: int
    verdict: str
    """Of this replay; `recorded_verdict` is the campaign's."""
    reason: str | None
    identical: bool
    """Whether the trace is the recorded one, to the bit."""
    recorded_verdict: str
    driver: str
    page: Path
    row: Mapping[str, Any] = field(repr=False)
    trace: pl.DataFrame = field(repr=False, compare=False)
    culprits: tuple[Culprit, ...] = ()
    """With `--sensor`: the misses, ghosts and faults that changed the driver's command."""

    @property
    def exit_status(self) -> int:
        return _STATUS.get(self.verdict, defaults.NO_VERDICT)

    def to_json(self) -> dict[str, Any]:
        plain = ("test", "verdict", "reason", "identical", "recorded_verdict", "driver")
        return {name: getattr(self, name) for name in plain} | {
            "page": str(self.page),
            "row": dict(self.row),
            "culprits": [own.to_json() for own in self.culprits],
        }

    def glance(self) -> Glance:
        facts = plain_values(self.to_json())
        facts.pop("reason", None)
        word = self.verdict.replace("_", " ").capitalize()
        return Glance(facts, (), self.verdict, word, self.reason or "")


class _Again(NamedTuple):
    row: dict[str, Any]
    trace: pl.DataFrame
    driver: str
    courses: list[Course]
    culprits: tuple[Culprit, ...] = ()


def replay(
    folder: PathLike,
    test: int,
    *,
    driver: DriverSource | None = None,
    driver_param: Assignments = None,
    driver_timeout: float = defaults.DRIVER_TIMEOUT,
    page: PathLike | None = None,
    allow_external: bool = False,
) -> ReplayResult:
    """Simulate a test again, with the campaign's driver as it is now or with another.

    A mined test is shown as it was recorded, unless a driver is given: that takes the ego's seat, and the
    others do as they did. The campaign's results stay.

    The page is `replay-<test>.html` in the campaign's folder, unless `page` names another.
    """
    options.within("driver-timeout", driver_timeout, 0.1, 86400)
    campaign = open_campaign(folder, allow_external=allow_external)
    recorded, parameters = campaign.select_runs([test]), options.assignments(driver_param, "driver-param")
    again = _mined_again if campaign.ledger else _simulated_again
    row, trace, name, courses, found = again(campaign, recorded, driver, parameters, Watchdog(driver_timeout))
    identical = row[named.DIGEST] == recorded[named.DIGEST][0]
    path = Path(page or campaign.folder / f"replay-{test}.html")
    write_whole(
        path,
        replay_page(
            campaign, campaign.replay_of(row, trace), name, identical, courses, [*map(str, found)]
        ).encode(),
    )
    return ReplayResult(
        test, row["verdict"], row["reason"], identical, recorded["verdict"][0], name, path, row, trace, found
    )


def _simulated_again(
    campaign: Campaign,
    run: pl.DataFrame,
    driver: DriverSource | None,
    parameters: Mapping[str, Any],
    watchdog: Watchdog,
) -> _Again:
    columns, rig = campaign.manifest.columns, campaign.rig(driver, parameters)
    batch = next(rig.batches(named.from_frame(columns, run), watchdog))
    trace = trace_table(batch.trace, batch.values, rig.scenario, rig.road)
    courses = rig.judge.courses(batch.values, batch.trace)[0]
    row = named.to_frame(columns, batch.values | rig.labels(batch.values, watchdog)).row(0, named=True)
    found = tuple(culprits(rig, named.from_frame(columns, run), watchdog))
    return _Again(row, trace, Path(rig.driver.name).name, courses, found)


def _mined_again(
    campaign: Campaign,
    run: pl.DataFrame,
    driver: DriverSource | None,
    parameters: Mapping[str, Any],
    watchdog: Watchdog,
) -> _Again:
    from roadtest.methods.mining.resimulation import driven_again

    if driver is None:
        if parameters:
            raise InputError(
                "a recording has no driver", Location("--driver-param"), "Give one with --driver."
            )
        row = run.row(0, named=True)
        courses = stored_courses(campaign.store, [row])[0]
        return _Again(row, campaign.traces(row["test"]), campaign.manifest.driver, courses)
    loaded = load_driver(driver, parameters)
    row, trace, courses = driven_again(campaign, run, loaded, watchdog)
    return _Again(row, trace, Path(loaded.name).name, courses)
