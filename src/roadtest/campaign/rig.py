"""The rig: everything that takes rows to their results."""

import copy
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import nullcontext, redirect_stdout
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from roadtest.campaign import columns as named
from roadtest.campaign.avoidability import label_collisions
from roadtest.campaign.judge import Judge
from roadtest.campaign.missed_faults import without_missed_faults
from roadtest.core.arrays import Columns, Floats, Integers
from roadtest.core.errors import InputError
from roadtest.core.trace import Trace
from roadtest.motion.vehicle import Vehicle
from roadtest.road.network import RoadMap
from roadtest.scenario.model import Scenario
from roadtest.scenario.rulebook import Rulebook
from roadtest.simulation.drivers.loading import LoadedDriver
from roadtest.simulation.drivers.pilots import (
    BadCommand,
    BatchedPilot,
    MustSplit,
    PlainPilot,
    narrowed,
    never_alone,
)
from roadtest.simulation.drivers.traffic import traffic_pilot
from roadtest.simulation.drivers.watchdog import Hang, Watchdog
from roadtest.simulation.engine import Engine, Outcome, Pilot, Scene
from roadtest.simulation.pacing import Pacer

if TYPE_CHECKING:
    from roadtest.simulation.backends.interface import Simulator
    from roadtest.simulation.sensors.running import Sensors

BATCH_SIZE, _FIRST_SIZE, _FIRST_PLAIN_SIZE = 2048, 1024, 16
_WORTH_MORE_MEMORY = 16_384
"""The tests after which batches get their full size. A short campaign would not earn back the memory."""
_PLACE = "test.place"


@dataclass(frozen=True, slots=True)
class Batch:
    values: Columns
    """The rows with their results."""
    trace: Trace
    """It lasts until the next batch is asked for."""


class Rig:
    simulator: "Simulator | None" = None
    """None for the built-in engine."""
    tap: Callable[[Columns, Scene, Callable[[Scene], Pilot]], Pilot] | None = None
    """It stands between the engine and the driver, and is given what makes the pilot for a scene."""

    def __init__(
        self,
        scenario: Scenario,
        road: RoadMap,
        vehicle: Vehicle,
        driver: LoadedDriver,
        dt: float,
        aftermath: float,
        requirements: Rulebook,
        sensors: "Sensors | None" = None,
    ) -> None:
        """Without `sensors`, the ego's perception is perfect."""
        if scenario.ego is None and driver.target is not None:
            actors = ", ".join(actor.name for actor in scenario.actors)
            remedy = f"Name it with --ego (one of {actors}), or use --driver scripted."
            raise InputError(
                f"the scenario has no ego for the driver {driver.name} to drive",
                scenario.origin.location,
                remedy,
            )
        if sensors and not (self.simulator and self.simulator.renders):
            sensors.refuse_pictures()
        self.scenario, self.road, self.driver, self.sensors = scenario, road, driver, sensors
        self.engine = Engine(scenario, road, vehicle, dt, aftermath, partial(traffic_pilot, scenario))
        self.own_engine = self.engine
        """The built-in one, also where `engine` is coupled to an outside simulator."""
        self.judge = Judge(scenario, self.engine, requirements)
        self.plain = driver.target is not None and not driver.batched
        # An FMU or a program may take long for each test, and a step has only so much time.
        self._size = _FIRST_PLAIN_SIZE if driver.bridge or self.slow else _FIRST_SIZE
        self._begun = 0

    @property
    def built_in(self) -> bool:
        """Whether it runs no code of the user's."""
        return self.driver.built_in and not (self.sensors and self.sensors.perceivers)

    @property
    def slow(self) -> bool:
        """Whether it calls Python for each test and step."""
        return self.plain or self.driver.alone or bool(self.sensors and self.sensors.perceivers)

    def completed(self, rows: Columns) -> Columns:
        """With the columns that the engine needs and no campaign stores."""
        return rows

    def batches(self, rows: Columns, watchdog: Watchdog, batch_size: int | None = None) -> Iterator[Batch]:
        """Tests of like length share a batch, so that few steps are spent on tests that have ended."""
        durations = self.engine.planned_durations(rows)
        order, first = np.argsort(-durations, kind="stable"), 0
        batch_size = 1 if self.driver.alone else batch_size
        if self._begun >= _WORTH_MORE_MEMORY and not (self.driver.bridge or self.slow):
            self._size = BATCH_SIZE
        self._begun += len(order)
        wanted = batch_size or self._size
        while first < len(order):
            size, began = (
                min(wanted, self.engine.largest_batch(float(durations[order[first]]))),
                time.monotonic(),
            )
            tests, suspect = order[first : first + size], self.driver.batched and not self.driver.built_in
            yield from self._run(
                rows, never_alone(tests) if suspect and not self.driver.alone else tests, watchdog
            )
            first += size
            # A slow driver keeps to small batches, so that an interruption loses little.
            if not batch_size and wanted < _FIRST_SIZE and time.monotonic() - began < 0.25:
                wanted *= 4
                # Only a full batch shows how long the driver takes.
                self._size = max(self._size, wanted) if len(tests) == size else self._size

    def repeats(self, recorded: Columns, watchdog: Watchdog) -> bool:
        """Whether these finished tests give the same traces again."""
        digests = dict(zip(recorded["test"].tolist(), recorded[named.DIGEST].tolist(), strict=True))
        again = named.join([batch.values for batch in self.batches(recorded, watchdog)])
        return digests == dict(zip(again["test"].tolist(), again[named.DIGEST].tolist(), strict=True))

    def labels(self, values: Columns, watchdog: Watchdog) -> Columns:
        """The columns that come from driving the failed tests again, otherwise. That overwrites the trace."""
        labels = label_collisions(self.own_engine, values, max(self._size, _FIRST_SIZE))
        if self.sensors:
            labels[named.FAILS_ANYWAY] = self._fails_with_perfect_perception(values, watchdog)
        return labels

    def pilot(self, rows: Columns, watchdog: Watchdog, faults: dict[int, str], scene: Scene) -> Pilot:
        make = partial(self._pilot, rows, watchdog, faults)
        return self.tap(rows, scene, make) if self.tap else make(scene)

    def _paced_pilot(
        self, pacer: Pacer, rows: Columns, watchdog: Watchdog, faults: dict[int, str], scene: Scene
    ) -> Pilot:
        unpaced = self.pilot(rows, watchdog, faults, scene)
        return pacer.around(unpaced, scene) if self.driver.real_time else unpaced

    def _judged(self, rows: Columns, outcome: Outcome, faults: dict[int, str]) -> Columns:
        values = rows | self.judge.judge(rows, outcome, faults)
        if self.sensors:
            values |= without_missed_faults(self.sensors.suite, values, outcome.trace)
        return values

    def _deadlines(self, pacers: list[Pacer]) -> Columns:
        """There is a pacer for each test."""
        if not self.driver.real_time:
            return {}
        missed, slowest = np.array([(own.missed, own.slowest) for own in pacers]).T
        return {named.MISSED: missed, named.SLOWEST: slowest}

    def _pilot(self, rows: Columns, watchdog: Watchdog, faults: dict[int, str], scene: Scene) -> Pilot:
        perceiving = self.sensors.begin(rows, scene, self.scenario.actors) if self.sensors else None
        return (PlainPilot if self.plain else BatchedPilot)(self.driver, watchdog, faults, scene, perceiving)

    def _fails_with_perfect_perception(self, values: Columns, watchdog: Watchdog) -> Floats:
        """Undefined for a test that did not fail, or that ends in an error without the sensors."""
        fails, failed = (
            np.full(len(values["test"]), np.nan),
            np.flatnonzero(values["verdict"] == named.FAILED),
        )
        if len(failed):
            perfect = copy.copy(self)
            perfect.sensors = None
            for batch in perfect.batches(named.take(values, failed) | {_PLACE: failed}, watchdog):
                verdict = batch.values["verdict"]
                fails[batch.values[_PLACE]] = np.where(
                    verdict == named.ERROR, np.nan, verdict == named.FAILED
                )
        return fails

    def _run(self, rows: Columns, tests: Integers, watchdog: Watchdog) -> Iterator[Batch]:
        return self._narrowing(rows, tests, watchdog, doubted=False)

    def _narrowing(
        self, rows: Columns, tests: Integers, watchdog: Watchdog, doubted: bool
    ) -> Iterator[Batch]:
        """Tests are tried again before they are split, to tell an error that comes by chance."""
        own, faults = named.take(rows, tests), dict[int, str]()
        pacer = Pacer()
        pilot = partial(self._paced_pilot, pacer, own, watchdog, faults)
        try:
            with redirect_stdout(sys.stderr), nullcontext() if self.built_in else watchdog.watching():
                outcome = self.engine.simulate(own, pilot if self.driver.target else None)
        except MustSplit as split:
            doubted = not doubted and not isinstance(split.__cause__, Hang | BadCommand)
            parts = [tests] if doubted else narrowed(tests, split.__cause__)
        else:
            watchdog.mishaps += doubted
            values, trace = self._judged(own, outcome, faults) | self._deadlines([pacer]), outcome.trace
            if len(tests) == 2 and tests[0] == tests[1]:
                values, trace = named.take(values, slice(1)), trace.select(np.arange(1))
            yield Batch(values, trace)
            return
        for part in parts:
            yield from self._narrowing(rows, part, watchdog, doubted)
