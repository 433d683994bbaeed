"""A worker's job: run some tests, and hand over the results as they come."""

import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np

from roadtest.campaign import columns as named
from roadtest.campaign.repetition import Repetition
from roadtest.campaign.rig import Batch, Rig
from roadtest.campaign.summary import worst
from roadtest.core.arrays import Columns
from roadtest.core.trace import Trace
from roadtest.scenario.generation.generator import Generator
from roadtest.simulation.drivers.watchdog import Watchdog

_HAND_OVER_SECONDS, _HAND_OVER_BYTES = 1.0, 32e6
_REPEATED_TESTS = _GROWTH = 8


@dataclass(frozen=True, slots=True)
class Delivery:
    values: Columns
    """Finished rows, in the order of their tests."""
    traces: list[tuple[Columns, Trace]]
    keep_all: bool = False
    """Whether every trace is to be stored, and not only those of the worst tests."""
    repetition: Repetition = field(default_factory=Repetition)


@dataclass(slots=True)
class Shift:
    checks_itself: ClassVar[bool] = True

    generator: Generator
    rig: Rig
    seed: int
    batch_size: int | None
    keep_all: bool
    labelled: bool = True
    """Whether failed tests are driven again, for `Rig.labels`."""
    _ran: int = 0
    _next_check: int = 0
    _worst: Columns | None = None

    @property
    def known_to_repeat(self) -> bool:
        rig = self.rig
        own_code = not rig.driver.built_in or bool(rig.sensors and rig.sensors.perceivers)
        return not own_code and (rig.simulator is None or rig.simulator.deterministic)

    def rows(self, task: Columns) -> Columns:
        """A task is whole rows, or only the ascending numbers of tests that are to be drawn."""
        if len(task) > 1:
            return task
        tests = task["test"]
        first = int(tests[0])
        rows = self.generator.rows(self.seed, first, int(tests[-1]) + 1)
        return (rows if len(tests) == tests[-1] + 1 - first else named.take(rows, tests - first)) | task

    def work(self, task: Columns, watchdog: Watchdog) -> Iterator[Delivery]:
        rows = self.rows(task)
        parts: list[Columns] = []
        traces: list[tuple[Columns, Trace]] = []
        since, missing, repetition = time.monotonic(), len(task["test"]), Repetition()
        for batch in self.batches(rows, watchdog):
            repetition = repetition.plus(self._repeated(batch, watchdog))
            parts.append(batch.values)
            traces += self._traces_to_keep(batch.values, batch.trace)
            missing -= len(batch.values["test"])
            if (
                not missing
                or time.monotonic() - since > _HAND_OVER_SECONDS
                or sum(trace.states.nbytes for _, trace in traces) > _HAND_OVER_BYTES
            ):
                values = named.join(parts)
                repetition, watchdog.mishaps = repetition.plus(Repetition(mishaps=watchdog.mishaps)), 0
                values |= self.rig.labels(values, watchdog) if self.labelled else {}
                yield Delivery(
                    named.take(values, np.argsort(values["test"])), traces, self.keep_all, repetition
                )
                parts, traces, since, repetition = [], [], time.monotonic(), Repetition()

    def batches(self, rows: Columns, watchdog: Watchdog) -> Iterator[Batch]:
        return self.rig.batches(rows, watchdog, self.batch_size)

    def _repeated(self, batch: Batch, watchdog: Watchdog) -> Repetition:
        """Runs a few of its tests again: at first, and whenever eight times as many have been run."""
        values, sound = batch.values, np.flatnonzero(batch.values["verdict"] != named.ERROR)
        self._ran += len(sound)
        if not len(sound) or not self.checks_itself or self.known_to_repeat or self._ran < self._next_check:
            return Repetition()
        most = 1 if self.rig.driver.real_time else _REPEATED_TESTS
        sample = named.take(values, sound[:: -(-len(sound) // most)])
        with self.rig.engine.aside():
            again = named.join([own.values for own in self.rig.batches(sample, watchdog)])
        sample, again = (named.take(own, np.argsort(own["test"])) for own in (sample, again))
        diverged = (sample[named.DIGEST] != again[named.DIGEST]) | (sample["verdict"] != again["verdict"])
        failed = (again["verdict"] == named.FAILED) & (sample["verdict"] != named.FAILED)
        # What cannot be made again must be kept.
        self.keep_all |= bool(diverged.any())
        self._next_check = _GROWTH * self._ran * (self._ran >= most)
        differing, failing = (
            tuple(sample["test"][own].astype(np.int64).tolist()) for own in (diverged, failed)
        )
        errors = int(np.sum(again["verdict"] == named.ERROR))
        return Repetition(len(diverged), differing, failing, errors)

    def _traces_to_keep(self, values: Columns, trace: Trace) -> list[tuple[Columns, Trace]]:
        everything = np.arange(len(values["test"]))
        own = named.take(values, chosen := worst(values))
        candidates = named.join([part for part in (self._worst, own) if part])
        self._worst = named.take(candidates, worst(candidates))
        kept = everything if self.keep_all else chosen[np.isin(own["test"], self._worst["test"])]
        return [(named.take(values, kept), trace.select(kept, padded=False))] if len(kept) else []
