"""The parts of an observation that are worked out on demand, once for a whole batch."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from roadtest.core.arrays import Floats, Integers, Real
from roadtest.core.randomness import random_bits
from roadtest.core.trace import COLUMNS
from roadtest.road import corridors as table
from roadtest.simulation.engine import Scene
from roadtest.simulation.world import layout as at

LOOK_AHEAD = np.arange(0.0, 101.0, 10.0)
"""The distances in metres at which `route.curvature` is given."""


class Objects(NamedTuple):
    """The other actors along the last axis, in the scenario's order.

    One that is not `present` is out of range.
    """

    present: Real
    x: Real
    """The box centre, ahead of the ego's; `y` is to its left."""
    y: Real
    heading: Real
    """Relative to the ego's."""
    speed: Real
    length: Real
    width: Real
    s: Real
    """The box centre along the road, less the ego's."""
    lane: Real
    """Lanes to the left of the ego's; negative to the right."""


class Lane(NamedTuple):
    number: Real
    """1 is the rightmost."""
    lanes: Real
    """How many there are in the ego's direction."""
    target: Real
    """The lane that the ego is steered to."""
    offset: Real
    """From the lane's centre, positive to the left."""
    heading: Real
    """The ego's, relative to the road's."""
    width: Real
    curvature: Real
    """Positive in a left bend."""


class Route(NamedTuple):
    lane: Real
    """The lane that the scenario wants the ego in at the end of the present phase."""
    curvature: Real
    """Along the last axis, at 0, 10, ... 100 m ahead."""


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
        if isinstance(whole, tuple):
            return whole._make(Surroundings.select(field, tests) for field in whole)  # type: ignore[attr-defined]
        return whole.item(tests) if isinstance(tests, int) and whole.ndim == 1 else whole[tests].copy()

    def stream(self, tests: int | slice | Integers) -> Stream:
        return Stream(self._scene.seeds[tests], self._step << 32)

    @cached_property
    def acceleration(self) -> Floats:
        before = self._column("speed", back=1)[:, self._scene.ego]
        return np.asarray((self._own("speed") - before) / self._scene.trace.dt)

    @cached_property
    def objects(self) -> Objects:
        trace, ego = self._scene.trace, self._scene.ego
        others = np.delete(np.arange(len(trace.actors)), ego)
        x, y, heading, speed, s, lane = map(self._column, ("x", "y", "heading", "speed", "s", "lane"))
        dx, dy, turned, ahead, beside = (
            values[:, others] - values[:, [ego]] for values in (x, y, heading, s, np.rint(lane))
        )
        cos, sin = np.cos(heading[:, [ego]]), np.sin(heading[:, [ego]])
        present = np.hypot(dx, dy) <= at.SENSOR_RANGE
        seen = Objects(
            present,
            dx * cos + dy * sin,
            dy * cos - dx * sin,
            turned,
            speed[:, others],
            trace.length[others].T,
            trace.width[others].T,
            ahead,
            beside,
        )
        far = Objects(False, at.SENSOR_RANGE, 0.0, 0.0, speed[:, [ego]], 0.0, 0.0, at.SENSOR_RANGE, 0.0)
        return Objects._make(np.where(present, near, unseen) for near, unseen in zip(seen, far, strict=True))

    @cached_property
    def lane(self) -> Lane:
        corridors, position = self._scene.corridors, self._own("lane")
        lanes = corridors.lanes[self._scene.corridor]
        number = np.clip(np.rint(position), 1, lanes).astype(np.int64)
        rows, beyond = self._rows(np.zeros(1))
        row, past = rows[:, 0], beyond[:, 0]
        width = (
            corridors.table[row, table.FIRST_EDGE + number]
            - corridors.table[row, table.FIRST_EDGE + number - 1]
        )
        curvature = corridors.table[row, table.CURVATURE]
        heading = self._own("heading") - corridors.table[row, table.HEADING] - curvature * past
        target = np.rint(self._sensed[at.SENSED_AIM]).astype(np.int64)
        return Lane(
            number,
            lanes,
            target,
            (position - number) * width,
            heading,
            width,
            curvature / (1 - curvature * self._own("t")),
        )

    @cached_property
    def route(self) -> Route:
        curvature = self._scene.corridors.table[self._rows(LOOK_AHEAD)[0], table.CURVATURE]
        return Route(self._sensed[at.SENSED_ROUTE_LANE].astype(np.int64), curvature)

    def _rows(self, ahead: Floats) -> tuple[Integers, Floats]:
        """The table's rows at distances ahead, and how far past each row that is."""
        corridors, own = self._scene.corridors, self._scene.corridor[:, None]
        along = self._own("s")[:, None] + ahead - corridors.start[own]
        index = np.clip(np.rint(along / corridors.spacing[own]), 0, corridors.rows[own] - 1).astype(np.int64)
        return corridors.first_row[own] + index, along - index * corridors.spacing[own]

    def _own(self, name: str) -> Floats:
        return self._column(name)[:, self._scene.ego]

    def _column(self, name: str, back: int = 0) -> Floats:
        """(test, actor). A test that has ended stays at the last sample that its driver answered."""
        trace = self._scene.trace
        steps = np.maximum(np.minimum(self._step, trace.samples - 2) - back, 0)
        return np.asarray(trace.states[COLUMNS.index(name)][steps, :, np.arange(len(steps))])
