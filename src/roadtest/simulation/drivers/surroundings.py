"""The parts of an observation that are worked out on demand, once for a whole batch."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from roadtest.core.arrays import Floats, Integers, Real
from roadtest.core.randomness import random_bits
from roadtest.simulation.drivers import sensing
from roadtest.simulation.drivers.interface import PIECE, PIECES, Lane, Objects, Route, Signals
from roadtest.simulation.engine import Scene
from roadtest.simulation.world import layout as at
from roadtest.simulation.world.localisation import extents_of


@dataclass(slots=True)
class Stream:
    """Each call gives one number for each test; `size` asks for more, as it does in NumPy."""

    keys: Any
    count: int

    def random(self, size: int | tuple[int, ...] | None = None) -> Real:
        tests = np.shape(self.keys)
        shape = tests if size is None else (size,) if isinstance(size, int) else tuple(size)
        if shape[: len(tests)] != tests:
            raise ValueError(f"size {shape} must begin with the number of tests, {tests[0]}")
        each = math.prod(shape[len(tests) :])
        bits = random_bits(np.reshape(self.keys, (-1, 1)), self.count + np.arange(each))
        self.count += each
        values = ((bits >> np.uint64(12)) + 0.5).reshape(shape) * 2.0**-52
        return values if shape else float(values)

    def uniform(self, low: Real = 0.0, high: Real = 1.0, size: int | tuple[int, ...] | None = None) -> Real:
        return low + (high - low) * self.random(size)

    def normal(self, loc: Real = 0.0, scale: Real = 1.0, size: int | tuple[int, ...] | None = None) -> Real:
        from scipy.special import ndtri

        return loc + scale * ndtri(self.random(size))


class Surroundings:
    def __init__(self, scene: Scene, step: int, sensed: Floats) -> None:
        self._scene, self._step, self._sensed = scene, step, sensed

    @staticmethod
    def select(whole: Any, tests: int | slice | Integers) -> Any:
        if isinstance(tests, slice):
            return whole
        if isinstance(whole, tuple):
            return whole._make(Surroundings.select(field, tests) for field in whole)  # type: ignore[attr-defined]
        return whole.item(tests) if isinstance(tests, int) and whole.ndim == 1 else whole[tests].copy()

    def stream(self, tests: int | slice | Integers) -> Stream:
        return Stream(self._scene.seeds[tests], self._step << 32)

    @cached_property
    def acceleration(self) -> Floats:
        return self._own["acceleration"]

    @property
    def length(self) -> Floats:
        return np.array(self._scene.trace.length[self._scene.ego])

    @property
    def width(self) -> Floats:
        return np.array(self._scene.trace.width[self._scene.ego])

    @property
    def grip(self) -> Floats:
        return np.ones(len(self._steps))

    @property
    def visibility(self) -> Floats:
        return np.full(len(self._steps), at.SENSOR_RANGE)

    @cached_property
    def objects(self) -> Objects:
        scene, trace = self._scene, self._scene.trace
        shape = (len(self._steps), len(trace.actors) - 1)
        present, seen = np.empty(shape, dtype=np.bool_), np.empty((len(sensing.FIELDS), *shape))
        corridor = np.tile(scene.corridor, (len(trace.actors), 1))
        sensing.sense_objects(
            trace.states,
            self._steps,
            scene.ego,
            corridor,
            trace.length,
            trace.width,
            scene.corridors.table,
            extents_of(scene.corridors),
            self.visibility,
            trace.dt,
            present,
            seen,
        )
        return Objects(present, **dict(zip(sensing.FIELDS, seen, strict=True)))

    @cached_property
    def lane(self) -> Lane:
        own, lanes = self._own, self._scene.corridors.lanes[self._scene.corridor]
        target = np.rint(self._sensed[at.SENSED_AIM]).astype(np.int64)
        return Lane(
            own["lane"].astype(np.int64),
            lanes,
            target,
            own["offset"],
            own["to_road"],
            own["lane_width"],
            own["curvature"],
        )

    @cached_property
    def route(self) -> Route:
        scene, curvature = self._scene, np.empty((len(self._steps), PIECES))
        sensing.sharpest_ahead(
            self._own["s"],
            scene.corridor,
            scene.corridors.table,
            extents_of(scene.corridors),
            PIECE,
            curvature,
        )
        never = np.full(len(curvature), np.inf)
        return Route(self._sensed[at.SENSED_ROUTE_LANE].astype(np.int64), curvature, never, never)

    @cached_property
    def signals(self) -> Signals:
        never = np.full(len(self._steps), np.inf)
        return Signals(np.zeros(len(never), dtype=np.int64), never < 0, never, never, never, never)

    @cached_property
    def _own(self) -> dict[str, Floats]:
        scene, own = self._scene, np.empty((len(sensing.OWN_FIELDS), len(self._steps)))
        corridors, trace = scene.corridors, scene.trace
        sensing.sense_self(
            trace.states,
            self._steps,
            scene.ego,
            scene.corridor,
            corridors.lanes,
            corridors.table,
            extents_of(corridors),
            trace.dt,
            own,
        )
        return dict(zip(sensing.OWN_FIELDS, own, strict=True))

    @cached_property
    def _steps(self) -> Integers:
        """A test that has ended stays at the last sample that its driver answered."""
        return np.maximum(np.minimum(self._step, self._scene.trace.samples - 2), 0)
