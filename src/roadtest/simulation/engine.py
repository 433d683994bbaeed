"""The batch engine: rows in, a trace out."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, partial
from itertools import combinations
from typing import Any, Protocol

import numpy as np

from roadtest.core.arrays import Columns, Floats, Integers, Real
from roadtest.core.errors import InputError
from roadtest.core.runs import aligned_empty, aligned_zeros, keep_freed_memory
from roadtest.core.trace import COLUMNS, Trace
from roadtest.logic.evaluation import evaluate, variables_from
from roadtest.logic.expression import FALSE
from roadtest.motion.vehicle import Vehicle
from roadtest.road.corridors import Corridors
from roadtest.road.network import RoadMap
from roadtest.road.places import bends_ahead
from roadtest.scenario import director
from roadtest.scenario.environment import visibility_of
from roadtest.scenario.fleet import Fleet
from roadtest.scenario.generation.pins import SCHEDULE, SEED
from roadtest.scenario.model import Scenario, length_of, width_of
from roadtest.scenario.plan import boundary_times
from roadtest.scenario.routes import CORRIDOR, anchor_of, corridors_for, route_numbers
from roadtest.scenario.schedule import Schedule, schedules
from roadtest.scenario.timeline import END
from roadtest.scenario.whereabouts import Whereabouts
from roadtest.simulation.junctions import JunctionAhead, JunctionGuide
from roadtest.simulation.world import layout as at
from roadtest.simulation.world.localisation import extents_of
from roadtest.simulation.world.lookout import Lookout
from roadtest.simulation.world.population import populate
from roadtest.simulation.world.stepping import WHOLE, Rules, step_world

TRACE_BYTES = 420e6
"""A batch is made smaller if its trace could take more."""
_STAGGER = 8
"""Rows that are a power of two apart would evict each other from the processor's cache."""


@dataclass(frozen=True, slots=True)
class Scene:
    """A running batch, as far as one actor's driver is concerned. The arrays change with each step."""

    trace: Trace
    ego: int
    """The actor that is driven."""
    sensed: Floats
    commands: Floats
    endings: Integers
    seeds: Floats
    corridors: Corridors
    extents: Floats
    bends: Callable[[float], Floats]
    """`road.places.bends_ahead` of these corridors, for a distance."""
    junction: JunctionAhead
    grip: Floats
    """For each test, the share of a dry road's grip; the vehicles' limits already allow for it."""
    visibility: Floats
    """For each test, how far the sensor sees: its range, or less in fog. No lead is sensed beyond it."""


class Pilot(Protocol):
    def command(self, step: int) -> None:
        """Write the scene's commands, in answer to sample `step`."""


@dataclass(frozen=True, slots=True)
class Outcome:
    trace: Trace
    """It shares the engine's memory, and lasts until the next batch."""
    endings: Integers
    driven: bool = True
    """False if the ego had no driver, and obeyed the scenario."""


@dataclass(frozen=True, slots=True)
class Running:
    """A batch that is ready for its first sample."""

    rows: Columns
    trace: Trace
    world: Floats
    scratch: Floats
    settings: Floats
    arguments: tuple[Any, ...]
    """The others of `step_world`."""
    pilots: list[Pilot]
    look: Callable[[int], None]


class Engine:
    def __init__(
        self,
        scenario: Scenario,
        road: RoadMap,
        vehicle: Vehicle,
        dt: float,
        aftermath: float,
        traffic: Callable[[Scene], Pilot],
    ) -> None:
        """`traffic` gives the driver of a background vehicle."""
        keep_freed_memory()
        corridors = corridors_for(scenario, road)
        self._where, self._guide, self._traffic = (
            Whereabouts(scenario, corridors),
            JunctionGuide(road),
            traffic,
        )
        self.scenario, self.road, self.corridors, self.dt = scenario, road, corridors, dt
        self.aftermath_steps = math.ceil(aftermath / dt - 1e-9)
        self.names = tuple(actor.name for actor in scenario.actors)
        self.ego = -1 if scenario.ego is None else self.names.index(scenario.ego)
        self.judged = [pair for pair in combinations(range(len(self.names)), 2) if self.ego in (-1, *pair)]
        """The pairs of actors whose collision fails a test: the ego's, or all if there is no ego."""
        self._vehicle, self._schedules, self._extents = vehicle, schedules(scenario), extents_of(corridors)
        watched = {pair for schedule in self._schedules for pair in director.references(scenario, schedule)}
        self._watched = [
            (self.names.index(actor), self.names.index(other)) for actor, other in sorted(watched)
        ]
        self.fleet, self._bends = Fleet.of(scenario, vehicle), cache(partial(bends_ahead, corridors))
        self._red_for = next((way.red_for for way in scenario.ways if way.name == anchor_of(scenario)), FALSE)
        self._memory: dict[str, Floats] = {}

    def planned_durations(self, rows: Columns) -> Floats:
        durations = np.empty(len(rows[SEED]))
        for schedule, tests, own in self._by_schedule(rows):
            durations[tests] = boundary_times(schedule, own)[END]
        return durations

    def planned_variants(self, rows: Columns) -> Integers:
        variants = np.empty(len(rows[SEED]), dtype=np.int64)
        for schedule, tests, _ in self._by_schedule(rows):
            variants[tests] = schedule.variant_index
        return variants

    def largest_batch(self, duration: float) -> int:
        tiles = int(TRACE_BYTES / (self._room(duration) * len(self.names) * len(COLUMNS) * 8 * at.TILE))
        if not tiles:
            cause = (
                f"{len(self.names)} actors for {duration:g} s in steps of {self.dt:g} s are more than a "
                "trace can hold"
            )
            raise InputError(
                cause, self.scenario.root.origin.location, "Use a longer --dt, or a shorter scenario."
            )
        return tiles * at.TILE

    def simulate(
        self, rows: Columns, pilot_for: Callable[[Scene], Pilot] | None, recorded: Floats | None = None
    ) -> Outcome:
        """Without a pilot the ego obeys the scenario, like everyone else.

        `recorded` has x, y, heading and speed, with the shape (4, time, actor, test). The ego starts from
        it. The others follow it, also beyond their corridors, and keep its last sample.
        """
        count, actors = len(rows[SEED]), len(self.names)
        tiles = -(-count // at.TILE)
        padded, room = tiles * at.TILE, self._room(float(self.planned_durations(rows).max()))
        states = self._states(room, padded + _STAGGER)
        samples, endings = np.where(np.arange(padded) < count, room, 0), np.zeros(padded, dtype=np.int64)
        trace = self._blank_trace(rows, states, samples[:count])
        world, tests = (
            self._reuse("world", (tiles, actors, at.ACTOR_SIZE)),
            aligned_zeros(tiles, at.TEST_SIZE),
        )
        sight = np.minimum(
            evaluate(visibility_of(self.scenario), variables_from(rows)), at.SENSOR_RANGE
        ) + np.zeros(count)
        populate(world, tests, self._where, self.fleet, rows, trace, sight)
        drivers = {index: self._traffic for index, actor in enumerate(self.scenario.actors) if actor.free} | (
            {self.ego: pilot_for} if pilot_for else {}
        )
        seats = np.array([list(drivers).index(index) if index in drivers else -1 for index in range(actors)])
        commands, sensed = aligned_zeros(len(drivers), 3, padded), aligned_zeros(len(drivers), 6, padded)
        grip, red_for = (
            evaluate(part, variables_from(rows)) + np.zeros(count)
            for part in (self.fleet.grip, self._red_for)
        )
        pilots = [
            driver(
                Scene(
                    trace,
                    index,
                    sensed[seat, :, :count],
                    commands[seat, :, :count],
                    endings[:count],
                    rows[SEED],
                    self.corridors,
                    self._extents,
                    self._bends,
                    self._guide.ahead(trace.corridor[index], rows[CORRIDOR].astype(np.int64), red_for),
                    grip,
                    sight,
                )
            )
            for seat, (index, driver) in enumerate(drivers.items())
        ]
        lookout = Lookout(trace, rows, self.corridors, [pair[:2] for pair in self._by_schedule(rows)])

        vehicle = self._vehicle
        response = -math.expm1(-self.dt / vehicle.lag) if vehicle.lag else 1.0
        rules = Rules(
            self.dt,
            self.aftermath_steps,
            self.ego,
            math.tan(vehicle.max_steering),
            math.tan(Vehicle().max_steering),
            response,
        )
        watched = [pair for pair in self._watched if pair[0] not in drivers]
        scratch = aligned_zeros(actors, at.SCRATCH_SIZE)
        arguments = (
            world,
            tests,
            scratch,
            self._script(rows),
            lookout.triggers,
            self.corridors.table,
            self._extents,
            *(np.array(pairs, dtype=np.int64).reshape(-1, 2) for pairs in (watched, self.judged)),
            seats,
            commands,
            sensed,
            np.empty((0, 0, 0, 0)) if recorded is None else np.array(recorded, np.float64, order="C"),
            states,
            samples,
            endings,
        )
        settings = np.array([*rules, WHOLE], dtype=np.float64)
        self._run(Running(rows, trace, world, scratch, settings, arguments, pilots, lookout.look))
        return Outcome(trace, endings[:count], pilot_for is not None)

    def _run(self, running: Running) -> None:
        step = 0
        while step_world(step, running.settings, *running.arguments):
            for pilot in running.pilots:
                pilot.command(step)
            running.look(step)
            step += 1

    def _blank_trace(self, rows: Columns, states: Floats, samples: Integers) -> Trace:
        length, width = (
            np.array([rows[size(name).name] for name in self.names]) for size in (length_of, width_of)
        )
        routes = np.empty((3, *length.shape))
        for index, actor in enumerate(self.scenario.actors):
            routes[0, index], routes[1, index], routes[2, index] = self._where.route(actor, rows)
        corridor, origin, lanes = routes
        return Trace(
            self.dt,
            self.names,
            states,
            samples,
            length,
            width,
            route_numbers(self.scenario),
            corridor.astype(np.int64),
            origin,
            lanes.astype(np.int64),
        )

    def _room(self, duration: float) -> int:
        return math.ceil((duration + 2 * director.LONGEST_WAIT) / self.dt) + self.aftermath_steps + 3

    def release(self) -> None:
        """Gives back the memory that is kept from one batch to the next."""
        self._memory.clear()

    @contextmanager
    def aside(self) -> Iterator[None]:
        """What is simulated meanwhile leaves the last trace as it is."""
        memory, self._memory = self._memory, {}
        try:
            yield
        finally:
            self._memory = memory

    def _states(self, room: int, tests: int) -> Floats:
        """The last batch's, if there is room enough: another shape would touch fresh memory."""
        last = self._memory.pop("trace", np.empty((0, 0, 0, 0)))
        if last.shape[1] < room or last.shape[3] < tests:
            del last
            last = self._reuse("states", (len(COLUMNS), room, len(self.names), tests))
        return self._memory.setdefault("trace", last)

    def _reuse(self, purpose: str, shape: tuple[int, ...]) -> Floats:
        """Fresh memory costs more to touch than the engine does to run."""
        size = math.prod(shape)
        if len(self._memory.get(purpose, ())) < size:
            self._memory.pop(purpose, None)
            self._memory[purpose] = aligned_empty(size)
        return self._memory[purpose][:size].reshape(shape)

    def _by_schedule(self, rows: Columns) -> Iterator[tuple[Schedule, Real, Columns]]:
        if len(self._schedules) == 1:
            yield self._schedules[0], slice(None), rows
            return
        for index in np.unique(rows[SCHEDULE]):
            tests = np.flatnonzero(rows[SCHEDULE] == index)
            # What only another schedule has is empty in these rows, and is 0 to their plans.
            own = {name: np.nan_to_num(column[tests]) for name, column in rows.items()}
            yield self._schedules[int(index)], tests, own

    def _script(self, rows: Columns) -> Floats:
        legs = 1 + max(len(own) for schedule in self._schedules for own in schedule.legs.values())
        script = self._reuse("script", (len(self.names), legs, director.FIELDS, len(rows[SEED])))
        for schedule, tests, own in self._by_schedule(rows):
            part = script[..., tests]
            director.write_script(self.scenario, schedule, own, part)
            if not np.shares_memory(part, script):
                script[..., tests] = part
        return script
