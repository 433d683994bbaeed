"""Evidence that takes simulation: made if it is missing, and else read from its shelf."""

import shutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from roadtest.api import options
from roadtest.api.assessing.studies import Study
from roadtest.api.assessing.terms import words_of
from roadtest.api.options import Simulating
from roadtest.api.running import RunResult, concluded, run_job
from roadtest.assessment.digests import content_digest, digest_of
from roadtest.assessment.domain import Domain
from roadtest.assessment.evidence import Evidence, Method, tallied
from roadtest.assessment.hazards import Row, as_columns
from roadtest.assessment.shelf import finish, finished
from roadtest.campaign import manifest
from roadtest.campaign.campaign import Campaign
from roadtest.campaign.runner import Job, opened_bench
from roadtest.campaign.store import MANIFEST, Store
from roadtest.core.errors import InputError, Location

_COMMANDS: dict[Method, str] = {"search": "falsify", "flaky": "flaky", "proof": "prove", "risk": "risk"}
_THRESHOLDS = ("max_not_reached", "limit")
"""They decide a command's exit status, and none of its tests."""
_EFFORT = ("workers", "batch_size", "ray", "driver_timeout", "progress", "driver")


@dataclass(frozen=True)
class Order:
    """One piece of evidence that a goal needs."""

    study: Study
    method: Method
    arguments: dict[str, Any]
    """Of the command, beside the study's."""
    rows: Sequence[Row] = field(default=(), repr=False)
    """For a retest."""

    @property
    def folder(self) -> Path:
        own = {name: value for name, value in self.arguments.items() if name not in _THRESHOLDS}
        exposure = content_digest(Path(own.pop("exposure"))) if "exposure" in own else None
        return self.study.folder / f"{self.method}-{digest_of(sorted(own.items()), exposure, self.rows)[:12]}"

    @property
    def size(self) -> int:
        """Roughly, in tests."""
        return int(self.arguments.get("tests") or self.arguments.get("budget") or len(self.rows) or 1000)


def simulated(order: Order, domain: Domain, progress: Callable[[int, int], None] | None) -> Evidence:
    study, folder, store = order.study, order.folder, Store(order.folder)
    before = Campaign(store, store.manifest()).finished if (folder / MANIFEST).exists() else 0
    result = (
        finished(folder) if before and (order.method == "proof" or before == store.manifest().tests) else None
    )
    reused = result is not None
    if result is None:
        made = _made(order, study.given | {"out": folder, "progress": progress})
        _refuse_changed_inputs(order, store.manifest().fingerprint)
        result = finish(folder, made.to_json())
    campaign = Campaign(store, store.manifest(), None, study.setup, study.driver)
    tally, road = tallied(campaign, domain, str(study.setup.situation.map)), study.label
    stated = {name: value for name, value in study.given.items() if name not in _EFFORT}
    command = words_of(
        _COMMANDS.get(order.method, "run"),
        study.sources,
        {"driver": study.driver.name} | stated | order.arguments,
    )
    return Evidence(
        order.method,
        road,
        folder,
        () if order.rows else command,
        result,
        tally.summary.tests - before,
        reused,
        study.situation,
        campaign,
        tally,
    )


def _made(order: Order, given: Simulating) -> Any:
    sources, arguments = order.study.sources, order.arguments
    match order.method:
        case "search":
            from roadtest.api.falsifying import falsify

            return falsify(*sources, **given, **arguments)
        case "flaky":
            from roadtest.api.repeating import flaky

            return flaky(*sources, **given, **arguments)
        case "risk":
            from roadtest.api.risking import risk

            return risk(*sources, baseline=False, **given, **arguments)
        case "proof":
            from roadtest.api.proving import prove

            if (proof := prove(*sources, **given, **arguments)).interrupted:
                raise KeyboardInterrupt
            return proof
    return _tests(order, given)


def _tests(order: Order, given: Simulating) -> RunResult:
    """With the study's own scenario and driver, which are loaded already."""
    study, own = order.study, order.arguments
    effort = options.effort(given, study.setup, study.driver, isinstance(given["driver"], str))
    job = Job(study.setup, study.driver, own["seed"], own["max_not_reached"], lambda _: order.folder, effort)
    if not order.rows:
        return run_job(job, own["tests"], order.method == "closure")
    with opened_bench(job, len(order.rows), "retest") as bench:
        bench.trial(as_columns(order.rows))
        return RunResult(**concluded(bench.campaign()))


def _refuse_changed_inputs(order: Order, found: manifest.Fingerprint) -> None:
    """An assessment takes minutes, in which someone may save a file."""
    now = order.study.setup.fingerprint(order.study.driver, 0, 0, "random")
    stored = replace(found, tests=0, seed=0, method="random", sensor=None, steering="", repeats=1)
    if changed := order.study.fingerprint.differences(stored) or order.study.fingerprint.differences(now):
        shutil.rmtree(order.folder)
        raise InputError(
            f"the {' and the '.join(changed)} changed during the assessment",
            Location("assess"),
            "Run it again.",
        )
