"""`flaky`: repeat each test, and say whether, where and why the repeats differ."""

from collections import Counter
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np

from roadtest.api import defaults, options
from roadtest.api.options import PathLike, Simulating
from roadtest.api.running import concluded
from roadtest.campaign import columns as named
from roadtest.campaign.campaign import Campaign
from roadtest.campaign.runner import opened_bench
from roadtest.campaign.store import FLAKINESS
from roadtest.core.display import Glance, Shown, plain_values
from roadtest.core.files import write_whole
from roadtest.methods.flakiness.repeating import repeat_tests
from roadtest.methods.flakiness.study import Cause, Study, study_repeats

if TYPE_CHECKING:
    import polars as pl

MOST_RUNS, MOST_REPEATS = 1_000_000, 1000


@dataclass(frozen=True, slots=True)
class FlakyResult(Shown):
    tests: int
    repeats: int
    flaky: int
    """Tests with several behaviours."""
    diverged: int
    """Tests whose traces differ at all."""
    cause: Cause | None
    upper_bound: float
    """With 95% confidence, on the share of the scenario's tests that are flaky in so many repeats."""
    exit_status: int
    out: Path
    report: Path
    study: Study = field(repr=False, compare=False)
    campaign: Campaign = field(repr=False, compare=False)

    @property
    def table(self) -> "pl.DataFrame":
        """A row for each test."""
        import polars as pl

        study = self.study
        columns = {"test": np.arange(self.tests), "behaviours": study.distinct, "traces": study.traces}
        verdicts = {name: np.sum(study.verdicts == own, axis=1) for own, name in enumerate(named.VERDICTS)}
        return pl.DataFrame(
            columns | verdicts | {f"deviation.{kind}": own for kind, own in study.deviations.items()}
        )

    def to_json(self) -> dict[str, Any]:
        study, names = self.study, ("tests", "repeats", "flaky", "diverged", "cause", "upper_bound")
        return {name: getattr(self, name) for name in names} | {
            "flaky_share": self.flaky / self.tests,
            "upper_bound_for_a_repeat": None if self.flaky else study.high(0, self.repeats - 1),
            "behaviours": dict(sorted(Counter(study.distinct.tolist()).items())),
            "deviations": {kind: asdict(own) for kind, own in study.spreads.items()},
            "causes": dict(study.causes),
            "divergences": list(map(asdict, study.divergences)),
            "preparations": list(map(asdict, study.checks)),
            "verdicts": {name: self.campaign.summary.verdicts[name] for name in named.VERDICTS},
            "mishaps": self.campaign.manifest.repetition.mishaps,
            "out": str(self.out),
            "report": str(self.report),
        }

    def glance(self) -> Glance:
        from roadtest.report.flakiness import headline

        return headline(self.campaign, self.study).over(plain_values(self.to_json()))


def flaky(
    *sources: PathLike,
    tests: int = defaults.REPEATED_TESTS,
    repeats: int = defaults.REPEATS,
    **shared: Unpack[Simulating],
) -> FlakyResult:
    """Run the tests that `run` would, each `repeats` times: in one process, and in fresh ones.

    The other arguments are those of `run`.
    """
    from roadtest.report.flakiness import flakiness_page

    options.within("repeats", repeats, 2, MOST_REPEATS, whole=True)
    options.within("tests", tests, 1, MOST_RUNS // int(repeats), whole=True)
    job, tests, repeats = options.job("flaky", sources, shared), int(tests), int(repeats)
    with opened_bench(job, tests * repeats, "repeats", repeats=repeats) as bench:
        repeat_tests(bench, tests, repeats)
        study = study_repeats(bench, tests, repeats)
        diverged = tuple(sorted(own.test for own in study.divergences))
        bench.note(repetition=replace(bench.manifest.repetition, tests=tests, diverged=diverged))
        campaign = bench.campaign()
    write_whole(campaign.folder / FLAKINESS, flakiness_page(campaign, study).encode())
    concluded(campaign)
    return FlakyResult(
        tests,
        repeats,
        study.flaky,
        len(study.divergences),
        study.cause,
        study.high(study.flaky),
        campaign.manifest.repetition.status(study.flaky, campaign.summary.undecided(job.max_not_reached)),
        campaign.folder,
        campaign.folder / FLAKINESS,
        study,
        campaign,
    )
