"""Background traffic: the reference driver, choosing its own lanes."""

import numpy as np

from roadtest.core.arrays import Floats
from roadtest.core.trace import COLUMNS
from roadtest.scenario.model import Scenario
from roadtest.simulation.drivers.interface import Command, Observation, batched
from roadtest.simulation.drivers.loading import LoadedDriver
from roadtest.simulation.drivers.pilots import BatchedPilot
from roadtest.simulation.drivers.reference import Reference
from roadtest.simulation.drivers.watchdog import Watchdog
from roadtest.simulation.engine import Scene

_STANDING, _EASY, _SPARE = 1.0, 1.5, 15.0  # m/s, m/s², m
_S = COLUMNS.index("s")


@batched
class Traffic:
    """Without a `stated_speed` to reach, its plan's is arbitrary, so it keeps to its first speed."""

    def __init__(self, scene: Scene, stated_speed: bool) -> None:
        self._drive, self._stated_speed = Reference(overtakes=True, anticipates=False), stated_speed
        self._scene, self._end = scene, scene.corridors.end[scene.trace.corridor[scene.ego]]
        self._start_speed: Floats | None = None

    def __call__(self, obs: Observation) -> Command:
        if self._start_speed is None:
            self._start_speed = np.array(obs.speed)
        if not self._stated_speed:
            obs.set_speed = np.where(self._start_speed > _STANDING, self._start_speed, obs.set_speed)
            obs.set_speed = np.minimum(obs.set_speed, self._speed_that_stops_on_the_map(obs))
        return self._drive(obs)

    def _speed_that_stops_on_the_map(self, obs: Observation) -> Floats:
        """A test is placed with room for its plan only, and ends if anyone runs out of road."""
        trace = self._scene.trace
        s = trace.states[_S, round(obs.time[0] / obs.dt), self._scene.ego, : len(self._end)]
        s = np.where(obs.ended, 0.0, s)
        return np.asarray(np.sqrt(2 * _EASY * np.maximum(self._end - s - _SPARE, 0.0)))


def traffic_pilot(scenario: Scenario, scene: Scene) -> BatchedPilot:
    stated_speed = any(
        (relation.actor, relation.axis) == (scene.trace.actors[scene.ego], "speed") and relation.at != "start"
        for phase in scenario.root.walk()
        for relation in phase.relations
    )
    driver = LoadedDriver(
        "traffic", False, Traffic, {"scene": scene, "stated_speed": stated_speed}, inner=True
    )
    return BatchedPilot(driver, Watchdog(0), {}, scene)
