"""`run`: generate, simulate, judge, cover, report."""

import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Any

from roadtest.api import defaults, options
from roadtest.api.options import Assignments, PathLike
from roadtest.campaign.campaign import Campaign, DriverSource
from roadtest.campaign.runner import Effort, run_campaign
from roadtest.campaign.setup import Setup
from roadtest.campaign.store import REPORT
from roadtest.core.errors import InputError, Location
from roadtest.core.files import write_whole, writing
from roadtest.simulation.drivers.loading import load_driver

if TYPE_CHECKING:
    import polars as pl


@dataclass(frozen=True, slots=True)
class RunResult:
    tests: int
    passed: int
    failed: int
    not_reached: int
    errors: int
    happened: int
    cut_short: int
    vehicle_steps: int
    coverage: float | None
    """The mean of the `cover` items' grades; None if the scenario has none."""
    exit_status: int
    out: Path
    report: Path
    campaign: Campaign = field(repr=False, compare=False)

    @property
    def runs(self) -> "pl.DataFrame":
        return self.campaign.runs

    def to_json(self) -> dict[str, Any]:
        summary = self.campaign.summary
        counts = (
            "tests",
            "passed",
            "failed",
            "not_reached",
            "errors",
            "happened",
            "cut_short",
            "vehicle_steps",
            "coverage",
        )
        return {name: getattr(self, name) for name in counts} | {
            "collisions": summary.collisions,
            "avoidable": summary.avoidable,
            "vacuous": dict(summary.vacuous),
            "items": {
                item.goal.name: {
                    "grade": item.grade,
                    "buckets": item.hits.size,
                    "holes": item.holes,
                    "outside": item.outside,
                    "undefined": item.undefined,
                }
                for item in summary.items
                if item.goal.kind == "cover"
            },
            "reasons": [
                {
                    "verdict": reason.verdict,
                    "reason": reason.detail,
                    "tests": reason.count,
                    "first": reason.first,
                }
                for reason in summary.reasons
            ],
            "out": str(self.out),
            "report": str(self.report),
        }


def run(
    *sources: PathLike,
    mix: bool = False,
    driver: DriverSource = defaults.DRIVER,
    tests: int = defaults.TESTS,
    driver_param: Assignments = None,
    vehicle: PathLike | None = None,
    scenario: str | None = None,
    ego: str | None = None,
    map: PathLike | None = None,
    require: PathLike | Iterable[PathLike] | None = None,
    set: Assignments = None,
    seed: int = 0,
    dt: float = defaults.DT,
    aftermath: float = defaults.AFTERMATH,
    workers: int | None = None,
    batch_size: int | None = None,
    driver_timeout: float = defaults.DRIVER_TIMEOUT,
    max_not_reached: float = defaults.MAX_NOT_REACHED,
    allow_external: bool = False,
    out: PathLike | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> RunResult:
    """Run a scenario, given as a file or a library name, against a driver; or resume the campaign in `out`.

    The arguments are the command's options. `driver` may also be a function or class, and
    `progress` is called with the numbers of finished and of all tests. Bad input raises InputError.
    """
    if len(sources) != 1 and not (mix and sources):
        remedy = (
            "Give one, or lay several over each other with --mix. A campaign holds one scenario or one mix."
        )
        raise InputError(f"{len(sources)} scenarios were given", Location("run"), remedy)
    options.within("tests", tests, 1, options.MOST_TESTS, whole=True)
    options.within("seed", seed, 0, 2**63 - 1, whole=True)
    options.within("workers", workers, 1, 1024, whole=True)
    options.within("batch-size", batch_size, 1, options.MOST_TESTS, whole=True)
    options.within("driver-timeout", driver_timeout, 0.1, 86400)
    options.within("max-not-reached", max_not_reached, 0, 1)
    setup = Setup(
        options.situation(sources, scenario, ego, set, map, vehicle, dt, aftermath, allow_external, require)
    )
    loaded = load_driver(driver, options.assignments(driver_param, "driver-param"))
    effort = Effort(
        workers, batch_size, driver_timeout, loaded.built_in or not isinstance(driver, str), progress
    )
    campaign = run_campaign(
        setup, loaded, int(tests), int(seed), max_not_reached, partial(_folder, out), effort
    )

    from roadtest.report.page import campaign_page

    write_whole(campaign.folder / REPORT, campaign_page(campaign).encode())
    summary = campaign.summary
    passed, failed, not_reached, errors = (
        summary.verdicts[verdict] for verdict in ("passed", "failed", "not_reached", "error")
    )
    undecided = summary.undecided(max_not_reached)
    status = defaults.FELL_SHORT if failed else defaults.NO_VERDICT if undecided else defaults.OK
    return RunResult(
        summary.tests,
        passed,
        failed,
        not_reached,
        errors,
        summary.happened,
        summary.cut_short,
        summary.vehicle_steps,
        summary.coverage,
        status,
        campaign.folder,
        campaign.folder / REPORT,
        campaign,
    )


def _folder(out: PathLike | None, scenario: str) -> Path:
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
