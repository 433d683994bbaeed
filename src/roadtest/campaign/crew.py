"""Sharing tests out between this process, its workers and a cluster's."""

import os
import pickle
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from roadtest.campaign import columns as named
from roadtest.campaign.setup import Setup
from roadtest.campaign.shift import Delivery, Shift
from roadtest.campaign.workers import CAN_FORK, Lost, Pool
from roadtest.core.arrays import Columns, Integers, Mask
from roadtest.scenario.generation.generator import BLOCK
from roadtest.simulation.drivers.loading import load_driver
from roadtest.simulation.drivers.watchdog import Watchdog

if TYPE_CHECKING:
    from roadtest.campaign.cluster import Cluster
    from roadtest.campaign.dispatch import Dispatcher

_FEWEST_FOR_A_WORKER = {True: 8, False: 512}


@dataclass(frozen=True, slots=True)
class Effort:
    """How a campaign is run. None of it changes the results."""

    workers: int | None
    batch_size: int | None
    driver_timeout: float
    shares_process: bool
    """A single worker may be this process: the driver is built in, or an object of the caller's."""
    progress: Callable[[int, int], None] | None
    ray: str | None = None
    """`local`, or a cluster's address."""


class Crew:
    """Its workers last until it is closed, so a method may come back with many small rounds."""

    def __init__(self, setup: Setup, shift: Shift, effort: Effort, lock: int | None) -> None:
        self.shift, self._setup, self._effort, self._lock = shift, setup, effort, lock
        simulator = shift.rig.simulator
        alone = shift.rig.driver.real_time or bool(simulator and simulator.is_shared)
        self._asked = 1 if alone else effort.workers
        self._cores = (
            len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
        )
        self._held = ExitStack()
        self._held.callback(shift.rig.own_engine.release)

    def drawn(self, wanted: Mask) -> Iterator[Delivery | Lost]:
        """The results of the tests with these numbers, whose rows the workers draw."""
        return self._results(wanted, lambda tests: {"test": tests})

    def given(self, rows: Columns) -> Iterator[Delivery | Lost]:
        return self._results(np.ones(len(rows["test"]), dtype=np.bool_), lambda some: named.take(rows, some))

    def afresh(
        self, tasks: Iterator[Columns], shift: type[Shift], keep_all: bool
    ) -> Iterator[Delivery | Lost]:
        """Each task in a new interpreter, under that kind of shift."""
        with closing(self._dispatcher(shift, keep_all, once=True)) as dispatcher:
            yield from dispatcher.work(tasks)

    def at_home(self, tasks: Iterator[Columns], workers: int) -> Iterator[Delivery | Lost]:
        """In this process, or in forks of it."""
        rig, effort = self.shift.rig, self._effort
        watched = rig.built_in or Watchdog.works_here()
        if not CAN_FORK or (workers == 1 and effort.shares_process and watched and not rig.simulator):
            watchdog = Watchdog(effort.driver_timeout)
            return (delivery for each in tasks for delivery in self.shift.work(each, watchdog))
        return self._pool.work(tasks)

    def workers_for(self, tests: int) -> int:
        return tests and min(self._capacity(), -(-tests // _FEWEST_FOR_A_WORKER[self.shift.rig.slow]))

    def close(self) -> None:
        self._held.close()

    def _capacity(self) -> int:
        return self._asked or (self._cluster.cores() if self._cluster else self._cores)

    def _results(self, wanted: Mask, task: Callable[[Integers], Columns]) -> Iterator[Delivery | Lost]:
        if workers := self.workers_for(int(wanted.sum())):
            tasks = map(task, _portions(wanted, workers, 1024 if self.shift.rig.slow else BLOCK))
            yield from self._outposts.work(tasks) if self._cluster else self.at_home(tasks, workers)

    @cached_property
    def _pool(self) -> Pool:
        # Kernels that are loaded now are loaded once for all workers.
        row = self.shift.rows({"test": np.arange(1)})
        next(self._setup.own_rig(load_driver("scripted", {})).batches(row, Watchdog(0)))
        pool = Pool(self.shift, self._capacity(), self._effort.driver_timeout, self._lock)
        return self._held.enter_context(closing(pool))

    @cached_property
    def _cluster(self) -> "Cluster | None":
        if self._effort.ray is None:
            return None
        from roadtest.campaign.cluster import Cluster, joined

        self._held.enter_context(joined(self._effort.ray, self._asked or self._cores))
        return self._held.enter_context(closing(Cluster()))

    @cached_property
    def _outposts(self) -> "Dispatcher":
        return self._held.enter_context(closing(self._dispatcher(Shift, self.shift.keep_all, once=False)))

    def _dispatcher(self, kind: type[Shift], keep_all: bool, once: bool) -> "Dispatcher":
        from roadtest.campaign.dispatch import Dispatcher
        from roadtest.campaign.outpost import Interpreter, Order
        from roadtest.campaign.parcel import pack

        shift, cluster = self.shift, self._cluster
        effort = replace(self._effort, workers=1, progress=None, ray=None)
        parcel = pack(self._setup, shift.rig, with_files=cluster is not None)
        order = pickle.dumps(Order(parcel, kind, shift.seed, keep_all, shift.labelled, effort))
        if cluster:
            cluster.share(order)
        # A second task keeps a fast worker busy while its first result is stored.
        depth = 1 if once or shift.rig.slow else 2
        return Dispatcher(cluster.hire if cluster else Interpreter, self._capacity, order, depth, once)


def _portions(wanted: Mask, workers: int, most: int) -> Iterator[Integers]:
    """Whole blocks of the generator, and smaller ones at the end, so that the workers finish together."""
    left = int(wanted.sum())
    for first in range(0, len(wanted), BLOCK):
        tests = first + np.flatnonzero(wanted[first : first + BLOCK])
        while len(tests):
            size = min(most, max(-(-left // workers), min(most // 4, -(-len(wanted) // workers))))
            yield tests[:size]
            left, tests = left - len(tests[:size]), tests[size:]
