"""Running a campaign's missing tests, and storing their results."""

import hashlib
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from functools import lru_cache, reduce
from pathlib import Path
from typing import Any

import numpy as np

from roadtest.campaign import columns as named
from roadtest.campaign.campaign import Campaign
from roadtest.campaign.courses import store_courses
from roadtest.campaign.crew import Crew, Effort
from roadtest.campaign.manifest import Manifest, Method
from roadtest.campaign.repetition import Repetition
from roadtest.campaign.setup import Setup
from roadtest.campaign.shift import Delivery, Shift
from roadtest.campaign.store import Store, read_part
from roadtest.campaign.summary import Summary
from roadtest.campaign.workers import Lost
from roadtest.core.arrays import Columns, Integers, Mask
from roadtest.core.errors import InputError, Location
from roadtest.core.trace import Trace
from roadtest.scenario.generation.pins import SEED
from roadtest.simulation.drivers.loading import LoadedDriver
from roadtest.simulation.drivers.watchdog import Watchdog

MOST_KEPT_WHOLE = 2000
"""Up to this many tests keep all their traces if their driver cannot be loaded again by name."""
_STORE_SECONDS = 1.0
_ELSEWHERE = "Give another --out; nothing here was changed."


@dataclass(frozen=True, slots=True)
class Job:
    """What every command that simulates is given."""

    setup: Setup
    driver: LoadedDriver
    seed: int
    max_not_reached: float
    folder: Callable[[str], Path]
    """Gives the campaign's folder for the scenario's name, once all input has been found good."""
    effort: Effort


@contextmanager
def opened_bench(
    job: Job, tests: int, method: Method, own_inputs: Mapping[str, bytes] | None = None, repeats: int = 1
) -> Iterator["Bench"]:
    """Starts the campaign, or goes on with it. `own_inputs` are files that decide what the method does."""
    rig, generator = job.setup.rig(job.driver), job.setup.generator()
    manifest, inputs = job.setup.describe(generator, rig, tests, job.seed, method)
    fingerprint = replace(manifest.fingerprint, repeats=repeats)
    manifest = replace(manifest, fingerprint=fingerprint, max_not_reached=job.max_not_reached)
    if own_inputs:
        inputs |= own_inputs
        steering = hashlib.sha256(repr(sorted(own_inputs.items())).encode()).hexdigest()
        manifest = replace(manifest, fingerprint=replace(manifest.fingerprint, steering=steering))
    store = Store(job.folder(manifest.scenario))
    keep_all = not manifest.driver_findable and tests <= MOST_KEPT_WHOLE
    keep_all |= job.driver.real_time or bool(rig.simulator and not rig.simulator.deterministic)
    # Half of an estimator's tests fail, and driving those again would cost more than the estimate.
    shift = Shift(generator, rig, job.seed, job.effort.batch_size, keep_all, labelled=method != "risk")
    with store.claimed(manifest, inputs) as lock, closing(Crew(job.setup, shift, job.effort, lock)) as crew:
        bench = Bench(job, store, manifest, crew)
        try:
            yield bench
        finally:
            bench.flush()


class Bench:
    """A campaign that is being written. Methods differ only in which rows they ask it for next."""

    def __init__(self, job: Job, store: Store, manifest: Manifest, crew: Crew) -> None:
        self.job, self.store, self.manifest, self.crew = job, store, manifest, crew
        self.generator = crew.shift.generator
        self.summary = Summary.empty(manifest.goals, len(manifest.actors), manifest.fingerprint.dt)
        self.spent = 0
        """The tests that `trial` has given out, which is the next one's number."""
        self._waiting: list[Delivery] = []
        self._stored_at = time.monotonic()
        self._parts, self._part = store.run_parts(), lru_cache(maxsize=4)(self._read)
        self._part_of = np.full(manifest.fingerprint.tests, -1, dtype=np.int32)
        for index in range(len(self._parts)):
            self.summary.add(values := self._part(index))
            self._part_of[values["test"].astype(np.int64)] = index
        simulator = crew.shift.rig.simulator
        if self._parts:
            self.manifest = replace(manifest, repetition=store.manifest().repetition)
        steady = (not simulator or simulator.deterministic) and not self.manifest.repetition.diverged
        if (
            self._parts
            and not (job.driver.built_in or job.driver.real_time)
            and steady
            and manifest.method != "repeats"
        ):
            self._refuse_changed_driver()
        self._report()

    @property
    def left(self) -> int:
        return self.manifest.fingerprint.tests - self.spent

    @property
    def missing(self) -> Mask:
        """For each test, whether it had not run when the campaign was opened."""
        return self._part_of < 0

    def campaign(self) -> Campaign:
        self.flush()
        return Campaign(self.store, self.manifest, self.summary, self.job.setup, self.job.driver)

    def run_random(self) -> None:
        """Every test, as the generator draws it."""
        for _ in self._accepted(self.crew.drawn(self.missing)):
            self.flush()

    def absorb(self, results: Iterable[Delivery | Lost]) -> None:
        """Stores what a method has got from the crew itself."""
        for _ in self._accepted(results):
            pass

    def trial(self, rows: Columns) -> Columns:
        """Makes these rows the next tests, and gives their results as they are stored: null is NaN.

        A test that has already run is not run again, so a method that repeats its choices resumes.
        """
        tests = self.spent + np.arange(len(next(iter(rows.values()))))
        rows = {SEED: self.generator.seeds(self.job.seed, tests)} | rows | {"test": tests}
        self.spent += len(tests)
        missing = named.take(rows, self._part_of[tests] < 0)
        parts = [*self._recorded(tests), *self._accepted(self.crew.given(missing))]
        values = named.join([self._as_stored(part) for part in parts])
        values = named.take(values, np.argsort(values["test"]))
        if not all(np.array_equal(values[name], own, equal_nan=True) for name, own in rows.items()):
            cause = "the folder holds a campaign whose tests were chosen differently"
            raise InputError(cause, Location(str(self.store.folder)), "Give another --out.")
        return values

    def note(self, **changes: Any) -> None:
        """Puts what a method has found out into the manifest."""
        self.flush()
        self.manifest = replace(self.manifest, **changes)
        self.summary.items = [
            replace(item, goal=goal)
            for item, goal in zip(self.summary.items, self.manifest.goals, strict=True)
        ]
        self.store.describe(self.manifest)

    def flush(self) -> None:
        from roadtest.campaign.trace_table import stack, trace_table

        waiting, self._waiting, self._stored_at = self._waiting, [], time.monotonic()
        if not waiting:
            return
        values = named.join([delivery.values for delivery in waiting])
        values = named.take(values, np.argsort(values["test"])) if len(waiting) > 1 else values
        self.summary.add(values)
        repetition = reduce(Repetition.plus, (own.repetition for own in waiting), self.manifest.repetition)
        if repetition != self.manifest.repetition:
            self.manifest = replace(self.manifest, repetition=repetition)
            self.store.describe(self.manifest)
        rig, tables, shown = self.crew.shift.rig, [], []
        for delivery in waiting:
            for rows, trace in delivery.traces:
                worst = np.flatnonzero(np.isin(rows["test"], self.summary.worst["test"]))
                if delivery.keep_all:
                    tables.append(trace_table(trace, rows, rig.scenario, self.job.setup.road))
                if len(worst):
                    shown.append((named.take(rows, worst), trace.select(worst, padded=False)))
                    if not delivery.keep_all:
                        tables.append(trace_table(*shown[-1][::-1], rig.scenario, self.job.setup.road))
        if shown:
            rows, trace = named.join([own[0] for own in shown]), Trace.joined([own[1] for own in shown])
            store_courses(self.store, int(values["test"][0]), [(rows, rig.judge.courses(rows, trace))])
        self.store.add(named.to_frame(self.manifest.columns, values), stack(tables) if tables else None)
        self._report()

    def _accepted(self, results: Iterable[Delivery | Lost]) -> Iterator[Columns]:
        for result in results:
            delivery = result if isinstance(result, Delivery) else Delivery(self._errors(result), [])
            delivery.values.update(self._unknown(delivery.values))
            self._waiting.append(delivery)
            if time.monotonic() - self._stored_at > _STORE_SECONDS:
                self.flush()
            yield delivery.values

    def _report(self) -> None:
        if self.job.effort.progress:
            self.job.effort.progress(self.summary.tests, self.manifest.fingerprint.tests)

    def _read(self, index: int) -> Columns:
        return named.from_frame(self.manifest.columns, read_part(self._parts[index]))

    def _recorded(self, tests: Integers) -> Iterator[Columns]:
        for index in np.unique(self._part_of[tests]).tolist():
            if index >= 0:
                yield named.take(part := self._part(index), np.isin(part["test"], tests))

    def _as_stored(self, values: Columns) -> Columns:
        return {
            column.name: own if column.kind in ("text", "digest") else np.where(np.isfinite(own), own, np.nan)
            for column in self.manifest.columns
            for own in [values[column.name]]
        }

    def _unknown(self, values: Columns) -> Columns:
        missing = [column.name for column in self.manifest.columns if column.name not in values]
        return {name: np.full(len(values["test"]), np.nan) for name in missing}

    def _errors(self, lost: Lost) -> Columns:
        count = len(lost.task["test"])
        return (
            self.crew.shift.rows(lost.task)
            | dict.fromkeys(("happened", "cut_short", "collision"), np.zeros(count, dtype=np.bool_))
            | {
                "verdict": np.full(count, named.ERROR),
                "reason": np.full(count, lost.reason, dtype=object),
                named.DIGEST: np.zeros(count, dtype=np.uint64),
            }
        )

    def _refuse_changed_driver(self) -> None:
        """A driver can change in ways that no digest shows, so some finished tests are driven again."""
        values, shift = self._part(0), self.crew.shift
        stored = [
            test
            for path in self.store.trace_parts()
            if path.name == self._parts[0].name
            for test in read_part(path, ["test"])["test"].unique()
        ]
        sound = np.flatnonzero(values["verdict"] != named.ERROR)
        if not len(sound) or (len(stored) == len(values["test"]) and not shift.keep_all):
            return
        sample = named.take(values, sound[:: -(-len(sound) // 32)])
        if not shift.rig.repeats(sample, Watchdog(self.job.effort.driver_timeout)):
            cause = "the folder holds a campaign whose tests this driver now drives differently"
            raise InputError(cause, Location(str(self.store.folder)), _ELSEWHERE)
