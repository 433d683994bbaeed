"""`prove`: split a scenario's parameters into proved, violated and unknown."""

import os
import time
from dataclasses import asdict, dataclass, field, fields
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

from roadtest.api import options
from roadtest.api.options import Assignments, PathLike, Simulating
from roadtest.api.running import concluded
from roadtest.campaign.campaign import Campaign
from roadtest.campaign.runner import opened_bench
from roadtest.core.display import Glance, Shown, plain_values, tabled
from roadtest.core.errors import InputError, Location, suggest
from roadtest.core.files import write_whole
from roadtest.core.units import LENGTH, SPEED, parse_quantity
from roadtest.formats.table_files import table_path, write_table
from roadtest.methods.proof.answer import Answer, answer_of
from roadtest.methods.proof.clock import without_compiling
from roadtest.methods.proof.session import TESTS, Session
from roadtest.methods.proof.stored import Proof

if TYPE_CHECKING:
    import polars as pl

PAGE = "proof.html"
_ERRORS = {"gap": LENGTH, "lead_speed": SPEED, "speed": SPEED}
_LONGEST, _LISTED = 1e9, 16


@dataclass(frozen=True, slots=True)
class ProveResult(Answer, Shown):
    counterexamples: tuple[int, ...]
    """Tests of the campaign that fail, the worst first."""
    errors: int
    """How many of its tests ended in an error."""
    interrupted: bool
    exit_status: int
    out: Path
    report: Path
    campaign: Campaign = field(repr=False, compare=False)
    proof: Proof = field(repr=False, compare=False)

    @property
    def cells(self) -> "pl.DataFrame":
        return self.proof.table()

    def to_json(self) -> dict[str, Any]:
        plain = {own.name: getattr(self, own.name) for own in fields(Answer)}
        return plain | {
            "regions": list(map(asdict, self.regions)),
            "assumptions": asdict(self.assumptions),
            "counterexamples": list(self.counterexamples),
            "errors": self.errors,
            "cells": sum(len(sheet.cells) for sheet in self.proof.sheets),
            "interrupted": self.interrupted,
            "out": str(self.out),
            "report": str(self.report),
        }

    def glance(self) -> Glance:
        from roadtest.report.proof import headline

        regions = tabled(map(asdict, self.regions), "sentence", "share")
        return headline(self, self.counterexamples).over(plain_values(self.to_json()), regions)


def prove(
    *sources: PathLike,
    seconds: float = 60.0,
    sensor_error: Assignments = None,
    cells: PathLike | None = None,
    **shared: Unpack[Simulating],
) -> ProveResult:
    """Prove where a scenario cannot fail, for about `seconds`; or go on with the proof in `out`.

    `sensor_error` bounds the errors of `gap`, `lead_speed` and `speed`. `cells` is a CSV or Parquet file to
    write. The other arguments are those of `run`. What cannot be enclosed raises InputError with its line.
    """
    from roadtest.report.proof import proof_page

    began = time.monotonic()
    options.within("seconds", seconds, 0, _LONGEST)
    table = None if cells is None else table_path(cells)
    job = options.job("prove", sources, shared)
    if job.setup.situation.simulator:
        cause = "this cannot be proved: an outside simulator cannot be run on sets"
        raise InputError(cause, Location("--simulator"), "Leave it out, or use `roadtest falsify`.")
    with without_compiling() as clock:
        session = Session(job, _bounds(sensor_error))
        # However long it took to begin, and to run the first tests, the search itself has half of the time.
        deadline = cache(lambda: max(began + seconds, clock() + seconds / 2))

        def more_time() -> bool:
            left = deadline() - clock()
            if job.effort.progress:
                job.effort.progress(int(min(max(seconds - left, 0), seconds)), int(seconds))
            return left > 0

        with opened_bench(job, TESTS, "proof") as bench:
            interrupted = session.run(bench, more_time, job.effort.workers or os.cpu_count() or 1)
            campaign = bench.campaign()
    run, answer = concluded(campaign), answer_of(session, campaign.manifest)
    failed = campaign.runs.filter(verdict="failed").sort("robustness.no_collision", nulls_last=True)
    counterexamples = tuple(failed["test"][:_LISTED])
    undecided = answer.proved < 1 or run["errors"] or answer.not_happening > job.max_not_reached
    status = campaign.manifest.repetition.status(counterexamples or answer.violated, undecided)
    proof = Proof(campaign.manifest.fingerprint, session.sensor_error, session.sheets())
    if table:
        write_table(proof.table(), table)
    write_whole(campaign.folder / PAGE, proof_page(campaign, session, answer, counterexamples).encode())
    return ProveResult(
        *(getattr(answer, own.name) for own in fields(Answer)),
        counterexamples=counterexamples,
        errors=run["errors"],
        interrupted=interrupted,
        exit_status=status,
        out=campaign.folder,
        report=campaign.folder / PAGE,
        campaign=campaign,
        proof=proof,
    )  # type: ignore[misc]


def _bounds(given: Assignments) -> dict[str, float]:
    place, bounds = Location("--sensor-error"), dict[str, float]()
    for name, value in options.assignments(given, "sensor-error").items():
        if name not in _ERRORS:
            raise InputError(f"'{name}' is not sensed", place, suggest(name, _ERRORS))
        bound = parse_quantity(value, place, _ERRORS[name]) if isinstance(value, str) else float(value)
        if bound is None or not 0 <= bound < 1e6:
            raise InputError(
                f"'{value}' is no bound for {name}", place, "Give the largest error, such as gap=0.5m."
            )
        bounds |= {name: bound} if bound else {}
    return bounds
