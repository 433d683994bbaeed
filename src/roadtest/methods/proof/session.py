"""A proof over all of a scenario's charts: begun or resumed, refined for a time, and kept."""

import time
from collections.abc import Callable, Mapping
from pathlib import Path

import numpy as np

from roadtest.campaign import columns as named
from roadtest.campaign.runner import Bench, Job
from roadtest.core.arrays import Columns
from roadtest.core.errors import InputError, Location
from roadtest.methods.proof.cells import Partition
from roadtest.methods.proof.charts import charts_of
from roadtest.methods.proof.loop.rows import refuse
from roadtest.methods.proof.prover import MOST_COUNTEREXAMPLES, UNSAFE, Prover
from roadtest.methods.proof.stored import PROOF, Proof, Sheet, read_proof, write_proof
from roadtest.simulation.drivers.watchdog import Watchdog

FIRST_TESTS = 1000
TESTS = FIRST_TESTS + MOST_COUNTEREXAMPLES
MOST_OPERATIONS = 12_000_000
"""In the tapes of all charts together, at some 25 bytes each."""
_SAVE_SECONDS = 20.0


class Session:
    def __init__(self, job: Job, sensor_error: Mapping[str, float]) -> None:
        """Raises InputError for what cannot be enclosed, before anything is written."""
        self.rig, self.sensor_error = job.setup.rig(job.driver), dict(sensor_error)
        watchdog = Watchdog(job.effort.driver_timeout)
        charts = charts_of(job.setup.generator())
        self.provers = list[Prover]()
        for chart in charts:
            self.provers.append(Prover(self.rig, chart, sensor_error, job.seed, watchdog))
            if sum(len(own.loop.tape) + len(own.loop.showing) for own in self.provers) > MOST_OPERATIONS:
                cause = f"its {len(charts)} branches take more than {MOST_OPERATIONS:,} operations"
                refuse(
                    cause, self.rig.scenario.origin.location, "Pin a choice with --set, or use a longer --dt."
                )
        for prover in self.provers:
            prover.check_against_engine()
            prover.share_memory(len(self.provers))
        total = sum(prover.weight for prover in self.provers)
        self.weights = np.array([prover.weight / total for prover in self.provers])

    def run(self, bench: Bench, more_time: Callable[[], bool], workers: int) -> bool:
        """True if it was interrupted. The tests that failed are in the bench's campaign."""
        try:
            return self._run(bench, more_time, workers)
        finally:
            if any(own.contradicted for own in self.provers):
                (bench.store.folder / PROOF).unlink()

    def _run(self, bench: Bench, more_time: Callable[[], bool], workers: int) -> bool:
        folder, interrupted = bench.store.folder, False
        self._resume(folder)
        counts = np.maximum((self.weights * (FIRST_TESTS - len(self.provers))).astype(int), 1)
        first = named.join([own.first_rows(count) for own, count in zip(self.provers, counts, strict=True)])
        verdicts = bench.trial(first)["verdict"]
        any_failed, unsafe = (verdicts == named.FAILED).any(), np.flatnonzero(np.isin(verdicts, UNSAFE))
        try:
            saved = time.monotonic()
            while more_time() and (prover := max(self.provers, key=lambda own: own.urgency)).urgency > 0:
                prover.seeks_counterexamples = not (
                    any_failed or any(own.counterexamples for own in self.provers)
                )
                prover.refine(time.monotonic, workers)
                if time.monotonic() - saved > _SAVE_SECONDS:
                    write_proof(folder, self.sensor_error, self.sheets())
                    saved = time.monotonic()
        except KeyboardInterrupt:
            interrupted = True
        for prover in self.provers:
            prover.free_tables()
        proof = Proof(bench.store.manifest().fingerprint, self.sensor_error, self.sheets())
        if len(unsafe) and proof.covers(named.take(first, unsafe)).any():
            self.provers[0].disagree()
        write_proof(folder, self.sensor_error, self.sheets())
        found: list[Columns] = [
            own.chart.rows(np.array(own.counterexamples))[0] for own in self.provers if own.counterexamples
        ]
        if found:
            bench.trial(named.join(found))
        bench.note(unspent=bench.left)
        return interrupted

    def sheets(self) -> list[Sheet]:
        return [
            Sheet(
                list(own.chart.axes),
                own.chart.fixed,
                own.loop.labels,
                own.partition.cells,
                np.array(own.counterexamples).reshape(len(own.counterexamples), len(own.chart.axes)),
            )
            for own in self.provers
        ]

    def _resume(self, folder: Path) -> None:
        if not (folder / PROOF).exists():
            write_proof(folder, self.sensor_error, self.sheets())
            return
        stored = read_proof(folder)
        if stored.sensor_error != self.sensor_error:
            cause = "the folder holds a proof with a different --sensor-error"
            raise InputError(cause, Location(str(folder)), "Give another --out; nothing here was changed.")
        for prover, sheet in zip(self.provers, stored.sheets, strict=True):
            room, prover.partition = (
                prover.partition.room,
                Partition(*prover.chart.box, prover.matters, sheet.cells),
            )
            prover.partition.room, prover.counterexamples = room, list(sheet.counterexamples)
