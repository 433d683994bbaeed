"""Running a campaign's missing tests, and storing their results."""

import os
from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from roadtest.campaign import columns as named
from roadtest.campaign.campaign import Campaign
from roadtest.campaign.manifest import Manifest
from roadtest.campaign.setup import Setup
from roadtest.campaign.shift import Delivery, Shift
from roadtest.campaign.store import Store, read_part
from roadtest.campaign.summary import Summary
from roadtest.campaign.workers import CAN_FORK, Lost, Pool
from roadtest.core.arrays import Columns, Integers, Mask
from roadtest.core.errors import InputError, Location
from roadtest.scenario.generation.generator import BLOCK
from roadtest.simulation.drivers.loading import LoadedDriver, load_driver
from roadtest.simulation.drivers.watchdog import Watchdog

MOST_KEPT_WHOLE = 2000
"""Up to this many tests keep all their traces if their driver cannot be loaded again by name."""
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


def run_campaign(
    setup: Setup,
    driver: LoadedDriver,
    tests: int,
    seed: int,
    max_not_reached: float,
    folder: Callable[[str], Path],
    effort: Effort,
) -> Campaign:
    """`folder` gives the campaign's folder for the scenario's name, once all input has been found good."""
    rig, generator = setup.rig(driver), setup.generator()
    manifest, inputs = setup.describe(generator, rig, tests, seed)
    manifest = replace(manifest, max_not_reached=max_not_reached)
    store = Store(folder(manifest.scenario))
    shift = Shift(
        generator,
        rig,
        seed,
        effort.batch_size,
        keep_all=not manifest.driver_findable and tests <= MOST_KEPT_WHOLE,
    )
    summary, done = (
        Summary.empty(manifest.goals, len(manifest.actors), manifest.fingerprint.dt),
        np.zeros(tests, dtype=np.bool_),
    )
    report = effort.progress or (lambda *_: None)
    with store.claimed(manifest, inputs) as lock:
        for part in store.run_parts():
            values = named.from_frame(manifest.columns, read_part(part))
            summary.add(values)
            done[values["test"].astype(np.int64)] = True
        if done.any() and not driver.built_in:
            _refuse_changed_driver(store, manifest, shift, effort)
        report(summary.tests, tests)
        with closing(_results(setup, shift, done, effort, lock)) as results:
            for result in results:
                delivery = (
                    result if isinstance(result, Delivery) else Delivery(_errors(manifest, shift, result), [])
                )
                summary.add(delivery.values)
                _store(store, manifest, setup, delivery, summary)
                report(summary.tests, tests)
    return Campaign(store, manifest, summary, setup, driver)


def _results(
    setup: Setup, shift: Shift, done: Mask, effort: Effort, lock: int | None
) -> Generator[Delivery | Lost, None, None]:
    missing, plain = int(np.sum(~done)), shift.rig.plain
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    workers = effort.workers or min(cores, -(-missing // _FEWEST_FOR_A_WORKER[plain]))
    tasks = _tasks(done, workers, 1024 if plain else BLOCK)
    watched = shift.rig.driver.built_in or Watchdog.works_here()
    if not CAN_FORK or (workers <= 1 and effort.shares_process and watched):
        watchdog = Watchdog(effort.driver_timeout)
        yield from (delivery for tests in tasks for delivery in shift.work(tests, watchdog))
    elif missing:
        # Kernels that are loaded now are loaded once for all workers.
        next(setup.rig(load_driver("scripted", {})).batches(shift.rows(np.arange(1)), Watchdog(0)))
        yield from Pool(shift, workers, effort.driver_timeout, lock).work(tasks)


def _tasks(done: Mask, workers: int, most: int) -> Iterator[Integers]:
    """Whole blocks of the generator, and smaller tasks at the end, so that the workers finish together."""
    left = int(np.sum(~done))
    for first in range(0, len(done), BLOCK):
        tests = first + np.flatnonzero(~done[first : first + BLOCK])
        while len(tests):
            size = min(most, max(-(-left // workers), min(most // 4, -(-len(done) // workers))))
            yield tests[:size]
            left, tests = left - len(tests[:size]), tests[size:]


def _store(store: Store, manifest: Manifest, setup: Setup, delivery: Delivery, summary: Summary) -> None:
    from roadtest.campaign.trace_table import stack, trace_table

    tables = []
    for rows, trace in delivery.traces:
        kept = np.flatnonzero(np.isin(rows["test"], summary.worst["test"]) | delivery.keep_all)
        if len(kept):
            tables.append(trace_table(trace.select(kept), named.take(rows, kept), setup.scenario, setup.road))
    store.add(named.to_frame(manifest.columns, delivery.values), stack(tables) if tables else None)


def _errors(manifest: Manifest, shift: Shift, lost: Lost) -> Columns:
    count = len(lost.tests)
    unknown: Columns = {column.name: np.full(count, np.nan) for column in manifest.columns}
    return (
        unknown
        | shift.rows(lost.tests)
        | dict.fromkeys(("happened", "cut_short", "collision"), np.zeros(count, dtype=np.bool_))
        | {
            "verdict": np.full(count, named.ERROR),
            "reason": np.full(count, lost.reason, dtype=object),
            named.DIGEST: np.zeros(count, dtype=np.uint64),
        }
    )


def _refuse_changed_driver(store: Store, manifest: Manifest, shift: Shift, effort: Effort) -> None:
    """A driver can change in ways that no digest shows, so some finished tests are driven again."""
    part = store.run_parts()[0]
    values = named.from_frame(manifest.columns, read_part(part))
    stored = [
        test
        for path in store.trace_parts()
        if path.name == part.name
        for test in read_part(path, ["test"])["test"].unique()
    ]
    sound = np.flatnonzero(values["verdict"] != named.ERROR)
    if not len(sound) or (len(stored) == len(values["test"]) and not shift.keep_all):
        return
    if not shift.rig.repeats(
        named.take(values, sound[:: -(-len(sound) // 32)]), Watchdog(effort.driver_timeout)
    ):
        raise InputError(
            "the folder holds a campaign whose tests this driver now drives differently",
            Location(str(store.folder)),
            "Give another --out; nothing here was changed.",
        )
