"""Forked workers, and what is done when a driver takes one down or will not let it go."""

import gc
import multiprocessing
import os
import signal
import time
import traceback
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import chain
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess

import numpy as np

from roadtest.campaign.columns import take
from roadtest.campaign.repetition import Repetition
from roadtest.campaign.shift import Delivery, Shift
from roadtest.core.arrays import Columns
from roadtest.core.errors import RoadtestError
from roadtest.core.interrupts import deferring_interrupts
from roadtest.simulation.drivers.watchdog import Pulse, Watchdog

CAN_FORK = "fork" in multiprocessing.get_all_start_methods()
_GRACE = 2.0
"""Seconds past the limit, in which a worker's own watchdog can still stop the driver."""
_MOST_CRASHES, _MOST_KILLS = 200, 2


@dataclass(frozen=True, slots=True)
class Lost:
    """Tests that will have no result but an error."""

    task: Columns
    reason: str


@dataclass(slots=True)
class _Worker:
    process: BaseProcess
    pipe: Connection
    pulse: Pulse
    task: Columns = field(default_factory=lambda: {"test": np.zeros(0, dtype=np.int64)})
    """The tests that it still owes."""

    @property
    def owes(self) -> int:
        return len(self.task["test"])


class Pool:
    def __init__(self, shift: Shift, size: int, limit: float, lock: int | None) -> None:
        self._shift, self._size, self._limit, self._lock = shift, size, limit, lock
        self._workers: list[_Worker] = []
        self._retries: deque[Columns] = deque()
        self._crashes = self._kills = 0
        self._suspects: list[set[int]] = []
        """For each crash whose culprit is still sought, the tests that have yet to run again."""

    def work(self, tasks: Iterator[Columns]) -> Iterator[Delivery | Lost]:
        while self._hand_out(tasks):
            ready = wait([worker.pipe for worker in self._workers], timeout=0.2)
            results = [
                result
                for worker in list(self._workers)
                for result in self._collect(worker, worker.pipe in ready)
            ]
            # The workers go on while the results are stored.
            self._hand_out(tasks)
            yield from results
        retries, self._retries = self._retries, deque()
        for task in chain(retries, tasks):
            yield Lost(
                task, f"not run: the driver had hung {_MOST_KILLS} times, and could not be interrupted"
            )

    def close(self) -> None:
        for worker in list(self._workers):
            self._dismiss(worker)

    def _hand_out(self, tasks: Iterator[Columns]) -> bool:
        """Whether any worker is busy."""
        while self._kills < _MOST_KILLS:
            idle = next((worker for worker in self._workers if not worker.owes), None)
            if (idle is None and len(self._workers) == self._size) or (
                task := self._retries.popleft() if self._retries else next(tasks, None)
            ) is None:
                break
            worker = idle or self._hire()
            worker.task = task
            with suppress(OSError):
                worker.pipe.send(task)
        return any(worker.owes for worker in self._workers)

    def _collect(self, worker: _Worker, ready: bool) -> Iterator[Delivery | Lost]:
        if not ready:
            if 0 < worker.pulse.outside[0] < time.monotonic():
                self._dismiss(worker)
                yield self._lost_by_simulator(worker, "hung: it did not answer within its timeout")
            elif worker.pulse.stuck_for() > self._limit + _GRACE:
                self._dismiss(worker)
                self._kills += 1
                yield Lost(
                    worker.task,
                    f"driver hung: it did not return within the limit of {self._limit:g} s "
                    "(--driver-timeout)\nin this test or one run with it, "
                    "and its process had to be killed",
                )
            return
        try:
            delivery = worker.pipe.recv()
        except (EOFError, OSError):
            yield from self._mourn(worker)
            return
        if isinstance(delivery, RoadtestError):
            raise delivery
        if isinstance(delivery, str):
            raise RoadtestError(f"a worker failed:\n{delivery}")
        worker.task = take(worker.task, ~np.isin(worker.task["test"], delivery.values["test"]))
        self._suspects = [own - set(delivery.values["test"].tolist()) for own in self._suspects]
        # A crash that does not come again must not be forgotten.
        mishaps, self._suspects = self._suspects.count(set()), list(filter(None, self._suspects))
        yield replace(delivery, repetition=delivery.repetition.plus(Repetition(mishaps=mishaps)))

    def _mourn(self, worker: _Worker) -> Iterator[Lost]:
        """Halve the tests of a worker that its driver crashed, until the culprits stand alone."""
        worker.process.join(1.0)
        code, in_driver = worker.process.exitcode or 0, worker.pulse.beat[0] != 0
        self._dismiss(worker)
        how = f"signal {signal.Signals(-code).name}" if code < 0 else f"exit status {code}"
        if worker.pulse.outside[0]:
            yield self._lost_by_simulator(worker, f"crashed its process with {how}")
            return
        if not in_driver or code == -signal.SIGKILL:
            raise RoadtestError(
                f"a worker ended with {how}. Finished tests are kept; the same command goes on from there."
            )
        self._crashes += 1
        owed = set(worker.task["test"].tolist())
        self._suspects = [own for own in self._suspects if own.isdisjoint(owed)]
        if worker.owes == 1:
            yield Lost(worker.task, f"driver crashed its process with {how}")
        elif self._crashes > _MOST_CRASHES:
            yield Lost(worker.task, f"driver crashed its process with {how}\nin this test or one run with it")
        else:
            self._suspects.append(owed)
            self._retries.extendleft(
                take(worker.task, half) for half in np.array_split(np.arange(worker.owes), 2)
            )

    def _lost_by_simulator(self, worker: _Worker, how: str) -> Lost:
        """That test is not tried again. The next worker starts the simulator afresh for the others."""
        own = worker.task["test"] == worker.pulse.outside[1]
        if not own.any():
            # It was being driven again, after its result was handed over.
            raise RoadtestError(f"the simulator {how}. The same command goes on from the finished tests.")
        if not own.all():
            self._retries.appendleft(take(worker.task, ~own))
        return Lost(take(worker.task, own), f"simulator {how}")

    def _hire(self) -> _Worker:
        context, pulse = multiprocessing.get_context("fork"), Pulse()
        ours, theirs = context.Pipe()
        process = context.Process(target=self._serve, args=(theirs, ours, pulse))
        with deferring_interrupts():
            process.start()
            theirs.close()
            self._workers.append(_Worker(process, ours, pulse))
        return self._workers[-1]

    def _dismiss(self, worker: _Worker) -> None:
        worker.process.kill()
        worker.process.join()
        worker.pipe.close()
        self._workers.remove(worker)

    def _serve(self, pipe: Connection, parents_end: Connection, pulse: Pulse) -> None:
        # A collection would write to all that the parent holds, and so copy it.
        gc.freeze()
        # With these closed, a worker notices its parent's death, and does not hold the folder after it.
        for inherited in (parents_end, *(worker.pipe for worker in self._workers)):
            inherited.close()
        if self._lock is not None:
            os.close(self._lock)
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        os.dup2(2, 1)
        watchdog = Watchdog(self._limit, pulse)
        with suppress(EOFError, ConnectionError):
            try:
                while True:
                    for delivery in self._shift.work(pipe.recv(), watchdog):
                        pipe.send(delivery)
            except RoadtestError as error:
                pipe.send(error)
            except Exception:
                pipe.send(traceback.format_exc())
