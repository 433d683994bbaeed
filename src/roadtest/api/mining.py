"""`mine`: find a scenario in recorded drives. `vary`: simulate tests around one of its occurrences."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Unpack

import polars as pl

from roadtest.api import defaults, options
from roadtest.api.logs import Logged, Logs, opened, refuse_if_none_read
from roadtest.api.options import Assignments, PathLike, Simulating
from roadtest.api.running import RunResult, concluded, run_job
from roadtest.campaign.campaign import open_campaign
from roadtest.campaign.manifest import Platform
from roadtest.campaign.setup import Setup
from roadtest.core.display import BY_STATUS, Glance
from roadtest.core.errors import InputError, Location, suggest
from roadtest.core.files import write_whole
from roadtest.formats.table_files import write_table
from roadtest.methods.mining.exposure import Exposure, exposure_of, exposure_text
from roadtest.methods.mining.miner import Miner
from roadtest.methods.mining.needs import refuse_lacking
from roadtest.methods.mining.variation import free_parameters, settings_around
from roadtest.report.overview import NEAR_MISSES

EXPOSURE = "exposure.toml"
_PLATFORMS: dict[str, Platform] = {
    "street": "street",
    "track": "test_track",
    "test_track": "test_track",
    "simulation": "simulation",
}


@dataclass(frozen=True, slots=True)
class MineResult(RunResult):
    """Each test is an occurrence."""

    exposure: Exposure
    near_misses: pl.DataFrame = field(repr=False, compare=False)
    all_near_misses: bool
    """False if the search for them stopped early, as there were so many."""
    refused: tuple[InputError, ...]
    """Why each of the logs that could not be mined was not."""
    notes: tuple[str, ...]

    @property
    def matches(self) -> int:
        return self.tests

    def to_json(self) -> dict[str, Any]:
        reasons = self.near_misses["reason"].value_counts().sort("count", "reason", descending=[True, False])
        ledger = self.campaign.ledger
        return {
            "matches": self.matches,
            **RunResult.to_json(self),
            "logs": len(ledger.logs) if ledger else 0,
            "refused": [error.to_json() for error in self.refused],
            "near_misses": len(self.near_misses),
            "near_miss_reasons": dict(reasons.rows()),
            "all_near_misses": self.all_near_misses,
            "exposure": self.exposure.rates | {"file": str(self.out / EXPOSURE)},
            "notes": list(self.notes),
        }

    def glance(self) -> Glance:
        own = RunResult.glance(self)
        facts = {**own.facts, "near_misses": len(self.near_misses), "refused": len(self.refused)}
        if self.refused and own.tone == "passed":
            return Glance(facts, own.tables, *BY_STATUS[defaults.BAD_INPUT], own.text)
        return replace(own, facts=facts)


def mine(
    source: PathLike,
    *logs: Logs,
    ego: str | None = None,
    scenario: str | None = None,
    set: Assignments = None,
    require: PathLike | Iterable[PathLike] | None = None,
    platform: str = "street",
    tolerance: float = 1.0,
    dt: float = defaults.LOG_DT,
    aftermath: float = defaults.AFTERMATH,
    workers: int | None = None,
    allow_external: bool = False,
    out: PathLike | None = None,
    progress: Callable[[int, int], None] | None = None,
    **reading: Unpack[Logged],
) -> MineResult:
    """Find every occurrence of a scenario, given as a file or a library name, in logs or folders of logs.

    The arguments are the command's options. A log that cannot be mined is listed in `refused`, and makes
    the exit status 2; if none can, that raises InputError, as all other bad input does. `workers` is the most
    processes that may be used, and mining needs but one.
    """
    if platform not in _PLATFORMS:
        raise InputError(
            f"there is no platform '{platform}'", Location("--platform"), suggest(platform, _PLATFORMS)
        )
    options.within("tolerance", tolerance, 0, 100)
    options.within("workers", 1 if workers is None else workers, 1, 1024)
    shared: Simulating = {
        "scenario": scenario,
        "set": set,
        "require": require,
        "allow_external": allow_external,
    }
    stated = options.situation([source], shared | {"dt": dt, "aftermath": aftermath})
    setup = Setup(replace(stated, map="straight", dt=float(dt)))
    if ego is not None and setup.scenario.ego is None:
        roles = [actor.name for actor in setup.scenario.actors]
        role, ego = (ego, None) if ego in roles else (roles[0], ego)
        setup = Setup(replace(setup.situation, ego=role))
    miner, (files, intake) = Miner(setup, tolerance), opened("mine", logs, reading, ego)
    for drives in intake.groups(files, partial(refuse_lacking, setup.scenario)):
        intake.attempt(miner.add, drives)
        if progress:
            progress(len(intake.digests) + len(intake.errors), len(files))
    refuse_if_none_read(intake)
    campaign = miner.store(
        options.folder_for(out, setup.scenario.name), intake.digests, _PLATFORMS[platform], ego
    )
    assert campaign.ledger is not None
    parameters, near_misses = free_parameters(setup.scenario), miner.near_misses
    exposure = exposure_of(campaign.runs, campaign.ledger.logs, parameters, miner.ranges)
    write_whole(campaign.folder / EXPOSURE, exposure_text(exposure, setup.scenario.name, parameters).encode())
    write_table(near_misses, campaign.folder / NEAR_MISSES)
    outcome = concluded(campaign)
    if intake.errors:
        outcome["exit_status"] = defaults.BAD_INPUT
    return MineResult(
        **outcome,
        exposure=exposure,
        near_misses=near_misses,
        all_near_misses=miner.all_near_misses,
        refused=tuple(intake.errors),
        notes=tuple(intake.notes),
    )


def vary(
    folder: PathLike,
    test: int,
    *,
    spread: float = 0.1,
    tests: int = defaults.TESTS,
    **shared: Unpack[Simulating],
) -> RunResult:
    """Run a campaign's scenario with its parameters near the values of one test, such as a mined occurrence.

    Each real parameter varies by `spread` of its range to either side, and the others stay. The remaining
    arguments are those of `run`; `set` overrides a parameter's variation. The campaign's requirements
    still hold, and its vehicle and sensors stay unless others are given.
    """
    options.within("spread", spread, 0, 1)
    campaign = open_campaign(folder, allow_external=shared.get("allow_external", False))
    row, stored = campaign.select_runs([test]).row(0, named=True), campaign.setup.situation
    settings = options.assignments(stored.settings, "set") | settings_around(
        campaign.setup.scenario, row, spread
    )
    settings |= options.assignments(shared.get("set"), "set")
    given: Simulating = {"scenario": stored.entry, "ego": stored.ego}
    given |= {name: value for name, value in shared.items() if value is not None}  # type: ignore[typeddict-item]
    given |= {"set": settings, "mix": bool(stored.mix)}
    return run_job(options.job("vary", (stored.file, *stored.mix), given, like=stored), tests)
