"""The parts of an observation that are worked out on demand, once for a whole batch."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Generic, TypeVar

import numpy as np

from roadtest.core.arrays import Floats, Integers, Mask, Real
from roadtest.core.randomness import random_bits
from roadtest.core.runs import aligned_zeros
from roadtest.simulation.drivers import bearings, sensing
from roadtest.simulation.drivers.interface import PIECE, PIECES, Lane, Objects, Route, Signals
from roadtest.simulation.engine import Scene
from roadtest.simulation.world import layout as at

if TYPE_CHECKING:
    from roadtest.simulation.sensors.running import Perceiving

Part = TypeVar("Part")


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


class _Once(Generic[Part]):
    """`cached_property`, without the lock that it takes before Python 3.12."""

    def __init__(self, work_out: Callable[[Any], Part]) -> None:
        self._work_out = work_out

    def __get__(self, instance: object, owner: type) -> Part:
        part = instance.__dict__[self._work_out.__name__] = self._work_out(instance)
        return part


class Senses:
    """The arrays into which a batch is sensed.

    A `lean` driver is one of ours, which changes and keeps none of them, and skips the tests that have ended.
    It gets the same arrays at each step, with those tests left out.
    """

    def __init__(self, scene: Scene, lean: bool) -> None:
        self.scene, self.lean, self.tests = scene, lean, len(scene.seeds)
        self.routes, self.work = np.array(scene.trace.routes), aligned_zeros(sensing.WORK_SIZE)
        self.junction = tuple(getattr(scene.junction, name) for name in scene.junction.__slots__)
        self._kept: dict[Callable[..., Any], Any] = {}

    def room(self, make: Callable[["Senses"], Part]) -> Part:
        if not self.lean:
            return make(self)
        return self._kept.get(make) or self._kept.setdefault(make, make(self))  # type: ignore[no-any-return]

    def lent(self, values: Floats) -> Floats:
        return values if self.lean else values.copy()

    def for_objects(self) -> tuple[Floats, Objects]:
        shape = (self.tests, len(self.routes) - 1)
        seen = np.empty((len(sensing.FIELDS), *shape))
        return seen, Objects(np.zeros(shape, dtype=np.bool_), *seen)

    def for_self(self) -> tuple[Floats, Integers, Lane]:
        own = np.zeros((bearings.OWN_FIELDS, self.tests))
        counts = np.empty((bearings.OWN_COUNTS, self.tests), dtype=np.int64)
        return own, counts, Lane(*counts[: bearings.ROW], *own[: bearings.ACCELERATION])

    def for_way(self) -> tuple[Floats, Integers, Route, Signals]:
        way, curvature = np.empty((bearings.WAY_FIELDS, self.tests)), np.empty((self.tests, PIECES))
        counts, give_way = np.zeros((bearings.WAY_COUNTS, self.tests), np.int64), np.empty(self.tests, bool)
        route = Route(counts[bearings.ROUTE_LANE], curvature, *way[bearings.LIMIT :])
        return way, counts, route, Signals(counts[bearings.CONTROL], give_way, *way[: bearings.LIMIT])


class Surroundings:
    def __init__(self, senses: Senses, step: int, sensed: Floats, perceiving: "Perceiving | None") -> None:
        """Without `perceiving`, the sensor is ideal."""
        self._senses, self._scene, self._step = senses, senses.scene, step
        self._sensed, self._perceiving = sensed, perceiving

    @staticmethod
    def select(whole: Any, tests: int | slice | Integers) -> Any:
        if isinstance(tests, slice):
            return whole
        if isinstance(whole, tuple):
            return whole._make(Surroundings.select(field, tests) for field in whole)  # type: ignore[attr-defined]
        return whole.item(tests) if isinstance(tests, int) and whole.ndim == 1 else whole[tests].copy()

    def stream(self, tests: int | slice | Integers) -> Stream:
        return Stream(self._scene.seeds[tests], self._step << 32)

    @property
    def ended(self) -> Mask:
        return self._scene.trace.samples <= self._step + 1

    @property
    def acceleration(self) -> Floats:
        return np.asarray(self._own[0][bearings.ACCELERATION])

    @property
    def length(self) -> Floats:
        return self._senses.lent(self._scene.trace.length[self._scene.ego])

    @property
    def width(self) -> Floats:
        return self._senses.lent(self._scene.trace.width[self._scene.ego])

    @property
    def grip(self) -> Floats:
        return self._senses.lent(self._scene.grip)

    @property
    def visibility(self) -> Floats:
        return self._senses.lent(self._scene.visibility)

    @property
    def sensor_lost(self) -> Mask:
        return (
            self._perceiving.any_lost.copy()
            if self._perceiving
            else np.zeros(len(self._scene.seeds), np.bool_)
        )

    @property
    def sensors_lost(self) -> Mask:
        return self._perceiving.lost.copy() if self._perceiving else self.sensor_lost[:, None]

    @_Once
    def objects(self) -> Objects:
        if self._perceiving:
            return self._perceiving.objects(self._sensed[at.SENSED_SPEED])
        senses, scene, trace = self._senses, self._scene, self._scene.trace
        seen, objects = senses.room(Senses.for_objects)
        sensing.sense_objects(
            trace.states,
            self._step,
            trace.samples,
            senses.lean,
            scene.ego,
            senses.routes,
            trace.corridor,
            trace.length,
            trace.width,
            scene.corridors.table,
            scene.extents,
            scene.visibility,
            trace.dt,
            senses.work,
            objects.present,
            seen,
        )
        return objects

    @property
    def lane(self) -> Lane:
        return self._own[2]

    @property
    def route(self) -> Route:
        return self._way[0]

    @property
    def signals(self) -> Signals:
        return self._way[1]

    def find_lead_on_any_route(self) -> None:
        """Puts the gap to it, and its speed along the route, among what is sensed."""
        gap, speed = self._sensed[at.SENSED_GAP], self._sensed[at.SENSED_LEAD_SPEED]
        gap[:], speed[:] = at.SENSOR_RANGE, self._sensed[at.SENSED_SPEED]
        sensing.sense_lead(self.objects, self.length, self.lane.width, gap, speed)

    @_Once
    def _own(self) -> tuple[Floats, Integers, Lane]:
        scene, trace, room = self._scene, self._scene.trace, self._senses.room(Senses.for_self)
        bearings.sense_self(
            trace.states,
            self._step,
            trace.samples,
            self._senses.lean,
            scene.ego,
            trace.corridor,
            trace.lanes,
            trace.length,
            scene.corridors.table,
            scene.extents,
            self._sensed,
            trace.dt,
            *room[:2],
        )
        return room

    @_Once
    def _way(self) -> tuple[Route, Signals]:
        scene, (own, own_counts, _) = self._scene, self._own
        way, counts, route, signals = self._senses.room(Senses.for_way)
        bearings.sense_way(
            self._step * scene.trace.dt,
            own,
            own_counts[bearings.ROW],
            scene.trace.corridor[scene.ego],
            scene.corridors.table,
            scene.bends(PIECE),
            scene.extents,
            self._sensed,
            self._senses.junction,
            way,
            counts,
            signals.give_way,
            route.curvature,
        )
        return route, signals
