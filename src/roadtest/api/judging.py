"""Requirements on the tests of a stored campaign."""

import math
from collections.abc import Iterable

import polars as pl

from roadtest.api.monitoring import judgement_table
from roadtest.api.options import PathLike
from roadtest.campaign import columns as named
from roadtest.campaign.campaign import Campaign, DriverSource, as_campaign
from roadtest.campaign.compliance import judge_tests
from roadtest.language.requirements import over_scenario, read_requirements
from roadtest.logic.verdicts import Judgement
from roadtest.simulation.drivers.watchdog import DEFAULT_LIMIT, Watchdog

_TESTS_AT_ONCE = 16_384
_ERRED = Judgement("error", math.nan, part="the test ended in an error")
_CHANGED = Judgement("error", math.nan, part="the test no longer gives its recorded trace")


def monitor_campaign(
    requirements: PathLike,
    campaign: Campaign | PathLike,
    *,
    tests: Iterable[int] | None = None,
    driver: DriverSource | None = None,
) -> pl.DataFrame:
    """Judges a campaign's tests by a formula or an `.stl` file over the scenario's actors and parameters.

    Gives the table of `monitor`, with `test` for `trace`. The tests are simulated again, and the campaign
    is left as it is. `driver` is needed only if the campaign's own cannot be found by its name.
    """
    campaign = as_campaign(campaign)
    rig, runs = campaign.rig(driver), campaign.select_runs(tests)
    formulas = over_scenario(
        [read_requirements(requirements)], rig.scenario, campaign.setup.situation.sensor_names
    )
    found = {name: dict.fromkeys(runs["test"].to_list(), _ERRED) for name in formulas}
    for chunk in runs.filter(pl.col("verdict") != "error").iter_slices(_TESTS_AT_ONCE):
        recorded = named.from_frame(campaign.manifest.columns, chunk)
        digests = dict(zip(chunk["test"], recorded[named.DIGEST].tolist(), strict=True))
        for batch in rig.batches(recorded, Watchdog(DEFAULT_LIMIT)):
            again = list(
                zip(map(int, batch.values["test"]), batch.values[named.DIGEST].tolist(), strict=True)
            )
            for name, own in judge_tests(formulas, rig.judge.evidence(batch.values, batch.trace)).items():
                for (test, digest), judgement in zip(again, own, strict=True):
                    found[name][test] = judgement if digest == digests[test] else _CHANGED
    return judgement_table(((name, *pair) for name, own in found.items() for pair in own.items()), "test")
