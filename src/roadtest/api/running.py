"""`run`: generate, simulate, judge, cover, report."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

from roadtest.api import defaults, options
from roadtest.api.options import PathLike, Simulating
from roadtest.campaign.campaign import Campaign
from roadtest.campaign.runner import Job, opened_bench
from roadtest.campaign.store import REPORT
from roadtest.core.display import Glance, Shown
from roadtest.core.errors import InputError
from roadtest.core.files import write_whole

if TYPE_CHECKING:
    import polars as pl


@dataclass(frozen=True, slots=True)
class RunResult(Shown):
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
        summary, repetition = self.campaign.summary, self.campaign.manifest.repetition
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
            "repeatable": False if repetition.warning else True if repetition.tests else None,
            "repeats": {
                "diverged": list(repetition.diverged),
                "failed": list(repetition.failed),
                "mishaps": repetition.mishaps,
            },
            "collisions": summary.collisions,
            "avoidable": summary.avoidable,
            "missed_deadlines": summary.missed_deadlines,
            "violations": dict(summary.violations),
            "waived": summary.waived,
            "replaced": summary.replaced,
            "vacuous": dict(summary.vacuous),
            "items": {
                item.goal.name: {
                    "grade": item.grade,
                    "buckets": item.hits.size,
                    "holes": item.holes,
                    "unreachable": item.unreachable,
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

    def glance(self) -> Glance:
        from roadtest.report.overview import campaign_headline

        own = self.campaign.glance()
        return campaign_headline(self.campaign).over({**own.facts, "report": self.report}, *own.tables)


def run(
    *sources: PathLike,
    tests: int = defaults.TESTS,
    close_coverage: bool = False,
    **shared: Unpack[Simulating],
) -> RunResult:
    """Run a scenario, given as a file or a library name, against a driver; or resume the campaign in `out`.

    The arguments are the command's options. `driver` may also be a function or class, and
    `progress` is called with the numbers of finished and of all tests. Bad input raises InputError.
    """
    job = options.job("run", sources, shared)
    if close_coverage and not any(each.kind == "cover" for each in job.setup.scenario.items):
        cause, remedy = "the scenario has no coverage to close", "Give it a cover() item."
        raise InputError(cause, job.setup.scenario.origin.location, remedy)
    return run_job(job, tests, close_coverage)


def run_job(job: Job, tests: int, close_coverage: bool = False) -> RunResult:
    options.within("tests", tests, 1, options.MOST_TESTS, whole=True)
    with opened_bench(job, int(tests), "closure" if close_coverage else "random") as bench:
        if close_coverage:
            from roadtest.methods.closure.steering import close_holes

            close_holes(bench)
        else:
            bench.run_random()
        campaign = bench.campaign()
    return RunResult(**concluded(campaign))


def concluded(campaign: Campaign) -> dict[str, Any]:
    """Writes the report, and gives the fields of a `RunResult`."""
    from roadtest.report.page import campaign_page

    write_whole(campaign.folder / REPORT, campaign_page(campaign).encode())
    summary = campaign.summary
    failed, undecided = summary.verdicts["failed"], summary.undecided(campaign.manifest.max_not_reached)
    counts = ("tests", "happened", "cut_short", "vehicle_steps", "coverage")
    return {
        **{name: getattr(summary, name) for name in counts},
        **{verdict: summary.verdicts[verdict] for verdict in ("passed", "failed", "not_reached")},
        "errors": summary.verdicts["error"],
        "exit_status": campaign.manifest.repetition.status(failed, undecided),
        "out": campaign.folder,
        "report": campaign.folder / REPORT,
        "campaign": campaign,
    }
