"""`risk`: how likely a failure is under an exposure, and how bad."""

import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any, Unpack

import numpy as np

from roadtest.api import defaults, options
from roadtest.api.arguments import several
from roadtest.api.estimating import check_method
from roadtest.api.options import PathLike, Simulating
from roadtest.campaign.campaign import Campaign
from roadtest.campaign.runner import Job, opened_bench
from roadtest.campaign.store import INPUTS, MANIFEST, REPORT, RISK
from roadtest.core.display import Glance, Shown, plain_values
from roadtest.core.errors import InputError, Location
from roadtest.core.files import write_whole
from roadtest.methods.probability.choosing import Method
from roadtest.methods.proof.sets.codes import PROVED
from roadtest.methods.proof.stored import Proof
from roadtest.methods.risk.drawing import Drawing
from roadtest.methods.risk.exposure import read_exposure
from roadtest.methods.risk.findings import Findings, findings_of
from roadtest.methods.risk.limit import limit_status
from roadtest.methods.risk.profile import Part, profile_of
from roadtest.methods.risk.proved import proof_for
from roadtest.methods.risk.sampling import sample
from roadtest.methods.risk.study import Study
from roadtest.report.risk import profile_page, risk_page
from roadtest.report.wording import count
from roadtest.simulation.drivers.loading import load_driver

BASELINE = "careful"


@dataclass(frozen=True, slots=True)
class RiskResult(Shown):
    """Of several scenarios, the first five figures are those of the one whose `high_overall` is greatest."""

    probability: float
    """Of a failure, given a feasible test. If none was seen, this is `high`, an upper bound."""
    low: float
    high: float
    outside: float
    """The share of the exposure that is no feasible test."""
    high_overall: float
    """`high`, with that and the tests without a verdict counted as failures."""
    simulations: int
    """With the driver under test; the baseline's are not counted."""
    converged: bool
    study: Study
    exit_status: int
    out: Path
    report: Path
    campaigns: tuple[Campaign, ...] = field(repr=False, compare=False)

    def to_json(self) -> dict[str, Any]:
        plain = ("probability", "low", "high", "outside", "high_overall", "simulations", "converged")
        paths = {"out": str(self.out), "report": str(self.report)}
        return {name: getattr(self, name) for name in plain} | asdict(self.study) | paths

    def glance(self) -> Glance:
        from roadtest.report.risk_words import warnings

        text = " ".join(line for own in self.study.scenarios for line in warnings(own))
        return Glance(plain_values(self.to_json()), text=text)


def risk(
    *sources: PathLike,
    exposure: PathLike | Sequence[PathLike],
    budget: int = defaults.RISK_BUDGET,
    precision: float = defaults.PRECISION,
    method: Method = "auto",
    limit: float | None = None,
    baseline: bool | None = None,
    proof: PathLike | Sequence[PathLike] = (),
    **shared: Unpack[Simulating],
) -> RiskResult:
    """Estimate the probability of failure in each scenario, under the exposure file in the same place.

    `budget` is the most simulations for each. The careful driver of UN R157 is estimated beside the driver
    if `baseline` says so, and by default if the exposures have rates. `proof` is a folder that
    `prove` wrote, for each scenario. The other arguments are those of `run`.
    """
    options.within("budget", budget, 1, options.MOST_TESTS, whole=True)
    options.within("limit", limit, 0, 1)
    check_method(method, precision)
    groups = [sources] if shared.get("mix") or not sources else [(source,) for source in sources]
    files = _one_each("exposure", exposure, len(groups))
    proof_folders = _one_each("proof", proof, len(groups)) if proof else [None] * len(groups)
    jobs = [options.job("risk", group, shared) for group in groups]
    for job in jobs:
        job.setup.rig(job.driver)
    exposures = [read_exposure(file, job.setup.generator()) for file, job in zip(files, jobs, strict=True)]
    proofs = [proof_for(job, own) if own else None for job, own in zip(jobs, proof_folders, strict=True)]
    drawings = [
        Drawing(job.setup.generator(), own, np.random.default_rng([job.seed, index]))
        for index, (job, own) in enumerate(zip(jobs, exposures, strict=True))
    ]
    out = jobs[0].folder(jobs[0].setup.scenario.name if len(jobs) == 1 else "risk")
    if len(jobs) > 1 and (out / MANIFEST).exists():
        raise InputError("the folder holds another campaign", Location(str(out)), "Give another --out.")
    folders = [out] if len(jobs) == 1 else [out / str(number + 1) for number in range(len(jobs))]
    estimated = partial(_estimated, int(budget), method, precision)
    campaigns, parts = zip(*map(estimated, jobs, drawings, folders, proofs), strict=True)
    rng = np.random.default_rng(jobs[0].seed)
    profile, careful = profile_of(parts, rng), list[Part]()
    if (profile is not None if baseline is None else baseline) and all(
        job.setup.scenario.ego for job in jobs
    ):
        others = [replace(job, driver=load_driver(BASELINE, {})) for job in jobs]
        careful = [part for _, part in map(estimated, others, drawings, [own / BASELINE for own in folders])]
    study = Study(
        tuple(part.findings for part in parts),
        profile,
        tuple(part.findings for part in careful),
        profile_of(careful, rng) if careful else None,
    )
    _write_pages(out, study, campaigns)
    worst = max(study.scenarios, key=lambda own: own.high_overall)
    statuses = {_status(own, limit, jobs[0].max_not_reached) for own in study.scenarios}
    return RiskResult(
        worst.probability.value,
        worst.probability.low,
        worst.probability.high,
        worst.outside,
        worst.high_overall,
        sum(own.simulations for own in study.scenarios),
        all(own.converged for own in study.scenarios),
        study,
        defaults.FELL_SHORT if defaults.FELL_SHORT in statuses else max(statuses),
        out,
        out / REPORT,
        campaigns,
    )


def _one_each(option: str, given: PathLike | Sequence[PathLike], scenarios: int) -> list[Path]:
    paths: list[PathLike] = several(given)
    if len(paths) != scenarios:
        cause = f"{count(len(paths), option)} for {count(scenarios, 'scenario')}"
        raise InputError(cause, Location(f"--{option}"), "Give one for each scenario, in the same order.")
    return [Path(own) for own in paths]


def _estimated(
    budget: int,
    method: Method,
    precision: float,
    job: Job,
    drawing: Drawing,
    folder: Path,
    proof: Proof | None = None,
) -> tuple[Campaign, Part]:
    settings: dict[str, Any] = {"method": method, "precision": precision}
    if proof:
        settings["proved_cells"] = [int(np.sum(own.cells.status == PROVED)) for own in proof.sheets]
    inputs = {
        f"{INPUTS}/exposure.toml": drawing.exposure.text.encode(),
        f"{INPUTS}/estimator.json": json.dumps(settings).encode(),
    }
    rng = np.random.default_rng(job.seed)
    with opened_bench(replace(job, folder=lambda _: folder), budget, "risk", inputs) as bench:
        sampled = sample(bench, drawing, method, precision, rng, proof)
        bench.note(unspent=bench.left)
        campaign = bench.campaign()
    findings, severities = findings_of(campaign, drawing, sampled, rng)
    return campaign, Part(findings, drawing, severities)


def _write_pages(out: Path, study: Study, campaigns: Sequence[Campaign]) -> None:
    for index, campaign in enumerate(campaigns):
        own = (
            study
            if len(campaigns) == 1
            else Study(study.scenarios[index:][:1], None, study.careful[index:][:1], None)
        )
        write_whole(campaign.folder / RISK, own.to_json())
        # A driver that does not repeat itself takes nothing from the estimate.
        with suppress(InputError):
            campaign.keep_traces(own.scenarios[0].likeliest)
        write_whole(campaign.folder / REPORT, risk_page(campaign, own).encode())
    if len(campaigns) > 1:
        write_whole(out / RISK, study.to_json())
        write_whole(out / REPORT, profile_page(study).encode())


def _status(own: Findings, limit: float | None, max_not_reached: float) -> int:
    again = own.repetition
    if limit is None:
        return again.status(own.failures, own.errors or own.unjudged > max_not_reached)
    return limit_status(
        limit,
        low=own.probability.low,
        high_overall=own.high_overall,
        converged=own.converged,
        failures=own.failures,
        again=again,
    )
