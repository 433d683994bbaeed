"""`falsify` and `triage`: find failures, group them into kinds, and shrink one of each."""

from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from functools import partial
from typing import Any, Unpack

import numpy as np

from roadtest.api import defaults, options
from roadtest.api.options import PathLike, Simulating
from roadtest.api.running import RunResult, concluded
from roadtest.campaign import columns as named
from roadtest.campaign.campaign import Campaign, DriverSource, open_campaign
from roadtest.campaign.outcomes import requirements_in
from roadtest.campaign.runner import Job, opened_bench
from roadtest.campaign.store import read_part
from roadtest.core.display import Glance, tabled
from roadtest.core.errors import InputError, Location
from roadtest.methods.falsification import hunt
from roadtest.methods.triage import triaging
from roadtest.methods.triage.grouping import MOST_KINDS, gather
from roadtest.methods.triage.kinds import Kind
from roadtest.methods.triage.symptoms import Symptom, symptoms_in
from roadtest.scenario.generation.space import Space

_TRIAGE_SHARE = 0.5


@dataclass(frozen=True, slots=True)
class TriageResult(RunResult):
    kinds: tuple[Kind, ...]

    def to_json(self) -> dict[str, Any]:
        return RunResult.to_json(self) | {"kinds": list(map(asdict, self.kinds))}

    def glance(self) -> Glance:
        own = RunResult.glance(self)
        kinds = tabled(map(asdict, self.kinds), "title", "tests", "sentence", "simplest_test")
        text = f"{own.text} The tests were steered, so this is no failure rate."
        return replace(own, tables=[kinds] if self.kinds else own.tables, text=text)


@dataclass(frozen=True, slots=True)
class FalsifyResult(TriageResult):
    falsified: bool
    first_failure: int | None
    """The simulations spent until a test failed, with that test's whole batch."""
    simulations: int
    robustness: float | None
    """The least that any requirement had in any test that decided it."""
    least_robustness: dict[str, float]
    """The same for each requirement that applied."""

    def to_json(self) -> dict[str, Any]:
        own = ("falsified", "first_failure", "simulations", "robustness", "least_robustness")
        return {name: getattr(self, name) for name in own} | TriageResult.to_json(self)


def falsify(*sources: PathLike, budget: int = defaults.BUDGET, **shared: Unpack[Simulating]) -> FalsifyResult:
    """Search a scenario for failures, and triage them, with at most `budget` simulations in all.

    The other arguments are those of `run`.
    """
    options.within("budget", budget, 1, options.MOST_TESTS, whole=True)
    job, first, symptoms = options.job("falsify", sources, shared), None, set[Symptom]()
    with opened_bench(job, int(budget), "falsification") as bench:
        space, rng = Space(bench.generator), np.random.default_rng(job.seed)
        for values in hunt(bench, space, rng):
            symptoms |= symptoms_in(values).keys()
            first = first or (bench.spent if symptoms else None)
            wanted = triaging.TESTS_FOR_A_KIND * min(2 * len(symptoms), MOST_KINDS)
            if bench.left <= min(_TRIAGE_SHARE * budget, wanted):
                break
        kinds = triaging.triage(bench, space, gather(bench.campaign(), bench.spent), rng) if first else []
        bench.note(unspent=bench.left)
        campaign = bench.campaign()
    least = _least_margins(campaign)
    return FalsifyResult(
        **concluded(campaign),
        kinds=tuple(kinds),
        falsified=first is not None,
        first_failure=first,
        simulations=bench.spent,
        robustness=min(least.values(), default=None),
        least_robustness=least,
    )


def _least_margins(campaign: Campaign) -> dict[str, float]:
    """The margin of an undecided requirement is left out: it may be negative with nothing broken."""
    names = requirements_in(column.name for column in campaign.manifest.columns)
    wanted = [prefix + name for name in names for prefix in (named.ROBUSTNESS, named.VIOLATED)]
    least: dict[str, float] = {}
    for path in campaign.store.run_parts():
        runs = read_part(path, ["verdict", *wanted])
        sound = runs["verdict"] != "error"
        for name in names:
            decided = sound & runs[named.VIOLATED + name].is_not_null()
            if isinstance(own := runs[named.ROBUSTNESS + name].filter(decided).min(), float):
                least[name] = min(own, least.get(name, own))
    return least


def triage(
    folder: PathLike,
    *,
    budget: int = defaults.TRIAGE_BUDGET,
    driver: DriverSource | None = None,
    workers: int | None = None,
    ray: str | None = None,
    driver_timeout: float = defaults.DRIVER_TIMEOUT,
    allow_external: bool = False,
    out: PathLike | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> TriageResult:
    """Group a campaign's failures into kinds, shrink one of each, and write them as regression tests.

    The tests that this takes are a new campaign.
    `driver` is needed only if the campaign's own cannot be found.
    """
    options.within("budget", budget, 1, options.MOST_TESTS, whole=True)
    source = open_campaign(folder, allow_external=allow_external)
    manifest, location = source.manifest, Location(str(folder))
    if manifest.method == "mining":
        raise InputError("recorded drives cannot be shrunk", location, "Its report groups the failures.")
    if not source.summary.verdicts["failed"]:
        raise InputError("no test of this campaign failed", location, "`roadtest falsify` searches for one.")
    loaded = source.rig(driver).driver
    given: Simulating = {
        "workers": workers,
        "ray": ray,
        "driver_timeout": driver_timeout,
        "progress": progress,
    }
    job = Job(
        source.setup,
        loaded,
        manifest.fingerprint.seed,
        1.0,
        partial(options.folder_for, out),
        options.effort(given, source.setup, loaded, driver is None or isinstance(driver, str)),
    )
    with opened_bench(job, int(budget), "triage") as bench:
        rng, evidence = np.random.default_rng(job.seed), gather(source, manifest.tests)
        kinds = triaging.triage(bench, Space(bench.generator), evidence, rng)
        bench.note(unspent=bench.left)
        campaign = bench.campaign()
    # The failures that it was given stand, whatever came of its own tests.
    return replace(TriageResult(**concluded(campaign), kinds=tuple(kinds)), exit_status=defaults.FELL_SHORT)
