"""The rig for an outside simulator: tests are simulated one by one, and judged together."""

import sys
from collections.abc import Iterator
from contextlib import nullcontext, redirect_stdout
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from roadtest.campaign import columns as named
from roadtest.campaign.judge import Judge
from roadtest.campaign.rig import Batch, Rig
from roadtest.core.arrays import Columns, Integers
from roadtest.core.runs import RUN
from roadtest.core.trace import Trace
from roadtest.language.requirements import rulebook
from roadtest.road.network import RoadMap
from roadtest.scenario.model import Scenario
from roadtest.simulation.backends.coupling import CoupledEngine, SimulatorFailed, TrafficEngine
from roadtest.simulation.backends.interface import Simulator
from roadtest.simulation.backends.traffic import with_traffic
from roadtest.simulation.drivers.loading import LoadedDriver
from roadtest.simulation.drivers.watchdog import Watchdog
from roadtest.simulation.engine import Outcome
from roadtest.simulation.pacing import Pacer
from roadtest.simulation.world import layout as at

if TYPE_CHECKING:
    from roadtest.campaign.setup import Situation
    from roadtest.simulation.sensors.running import Sensors

_JUDGED_TOGETHER = 16
"""Judging costs much the same for these as for one."""


class OutsideRig(Rig):
    engine: CoupledEngine

    def __init__(
        self,
        scenario: Scenario,
        road: RoadMap,
        situation: "Situation",
        driver: LoadedDriver,
        sensors: "Sensors | None",
        simulator: Simulator,
    ) -> None:
        vehicle, dt, aftermath = situation.vehicle, situation.dt, situation.aftermath
        scenario = with_traffic(scenario, simulator)
        requirements = rulebook(situation.requirements, scenario, situation.sensor_names)
        simulator.check(dt)
        self.simulator = simulator
        super().__init__(scenario, road, vehicle, driver, dt, aftermath, requirements, sensors)
        self.own_engine = TrafficEngine(scenario, road, vehicle, dt, aftermath)
        self.engine = CoupledEngine(scenario, road, vehicle, dt, aftermath, simulator)
        self.judge = Judge(scenario, self.engine, requirements)

    @property
    def built_in(self) -> bool:
        return False

    @property
    def slow(self) -> bool:
        return True

    def completed(self, rows: Columns) -> Columns:
        return self.engine.completed(rows)

    def batches(self, rows: Columns, watchdog: Watchdog, batch_size: int | None = None) -> Iterator[Batch]:
        """In the order of the rows, which matters to a simulator that is not carefully reset."""
        rows, tests = self.completed(rows), np.arange(len(rows["test"]))
        size = 1 if self.driver.real_time else min(batch_size or _JUDGED_TOGETHER, RUN)
        for first in range(0, len(tests), size):
            yield from self._run(rows, tests[first : first + size], watchdog)

    def _run(self, rows: Columns, tests: Integers, watchdog: Watchdog) -> Iterator[Batch]:
        outcomes, faults, pacers = [], dict[int, str](), [Pacer() for _ in tests]
        self.engine.pulse = watchdog.pulse
        for place, pacer in enumerate(pacers):
            outcome, fault = self._simulated(named.take(rows, tests[place : place + 1]), pacer, watchdog)
            outcomes.append(outcome)
            faults |= {place: fault} if fault else {}
        own, outcome = named.take(rows, tests), _joined(outcomes)
        yield Batch(self._judged(own, outcome, faults) | self._deadlines(pacers), outcome.trace)

    def _simulated(self, row: Columns, pacer: Pacer, watchdog: Watchdog) -> tuple[Outcome, str | None]:
        faults, self.engine.feed = dict[int, str](), None
        if self.sensors and self.sensors.perceivers and self.engine.simulator.renders:
            from roadtest.simulation.backends.rendering import Feed, Relay

            self.engine.feed = Feed(self.sensors.suite, row)
            self.sensors.scanner = partial(Relay, self.engine.feed)
        pilot = partial(self._paced_pilot, pacer, row, watchdog, faults) if self.driver.target else None
        watched = nullcontext() if super().built_in else watchdog.watching()
        try:
            with redirect_stdout(sys.stderr), watched:
                outcome = self.engine.simulate(row, pilot)
        except SimulatorFailed as failure:
            outcome, faults[0] = (
                Outcome(failure.trace, np.array([at.DRIVER_FAULT]), bool(pilot)),
                str(failure),
            )
        return Outcome(
            outcome.trace.select(np.arange(1), padded=False), outcome.endings, outcome.driven
        ), faults.get(0)


def _joined(outcomes: list[Outcome]) -> Outcome:
    trace = Trace.joined([outcome.trace for outcome in outcomes])
    return Outcome(trace, np.concatenate([outcome.endings for outcome in outcomes]), outcomes[0].driven)
