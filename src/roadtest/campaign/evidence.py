"""All that requirements are judged on. It needs no engine, so it serves recorded drives too."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from roadtest.campaign.wayside import Wayside, wayside_of
from roadtest.core.arrays import Floats, Mask, Real
from roadtest.core.errors import InputError, Location
from roadtest.core.trace import Trace
from roadtest.logic.evaluation import evaluate, variables_from
from roadtest.logic.expression import FALSE, Expression, Measure
from roadtest.logic.formula import Gauge
from roadtest.logic.recording import Block
from roadtest.logic.windows import Clock
from roadtest.motion import conduct, encounters, outlines
from roadtest.motion.boxes import Pose, box_at
from roadtest.motion.measures import closest, least_margin
from roadtest.road.corridors import SPEED_LIMIT, Corridors
from roadtest.road.network import RoadMap
from roadtest.road.places import rows_at
from roadtest.scenario.matching.reading import TraceReader
from roadtest.scenario.model import Scenario
from roadtest.scenario.orders import Orders
from roadtest.scenario.routes import anchor_of
from roadtest.simulation.junctions import Control, JunctionAhead

_USABLE_BRAKING = 0.9
"""The share of its hardest braking that a stop at the line may ask of a driver."""
_PACE = 0.5
"""The share of its set speed, or of the limit if that is lower, below which an ego loses distance."""
_SIGNS = {"traffic_light": Control.GREEN, "stop_sign": Control.STOP, "yield_sign": Control.YIELD}


@dataclass(frozen=True)
class Evidence:
    """A batch of tests. The defaults are those of a recorded drive."""

    scenario: Scenario
    road: RoadMap | None
    trace: Trace
    rows: Mapping[str, Real]
    orders: Orders = field(default_factory=Orders)
    driven: bool = True
    """False if the ego obeyed the scenario."""
    complete: Real = False
    """For each test, whether it went on for as long as its scenario allows."""
    braking: Real = 9.0
    """The hardest of which the ego is capable, on each test's road."""
    lights_known: bool = False
    clearances: dict[frozenset[tuple[int, int]], Floats] = field(default_factory=dict)
    """The least distances that are known already, by their pairs of actors."""
    _known: dict[Expression, Real] = field(default_factory=dict)
    _junctions: dict[int, JunctionAhead] = field(default_factory=dict)

    @property
    def block(self) -> Block:
        """It is not kept here: that cycle would hold a batch's arrays until the collector came by."""
        trace = self.trace
        clock = Clock(np.round(np.arange(trace.steps) * trace.dt, 12))
        return Block(clock, self._by_test, len(trace.samples), trace.samples)

    @property
    def corridors(self) -> Corridors:
        return self._wayside.corridors if self._wayside else _NO_CORRIDORS

    def clearance(self, pairs: Iterable[tuple[int, int]]) -> Floats:
        """The least over these pairs and each whole test, swept between samples."""
        key = frozenset((min(pair), max(pair)) for pair in pairs)
        if key not in self.clearances:
            self.clearances[key] = closest(self.trace, sorted(key), self.trace.samples[None] - 1)[0].distance
        return self.clearances[key]

    @cached_property
    def margins(self) -> dict[str, Floats]:
        """How far inside the paved surface the ego always stayed; with no ego, each actor."""
        names = [self.scenario.ego] if self.scenario.ego else self.trace.actors
        return dict(zip(names, least_margin(self.trace, [*map(self.trace.actors.index, names)]), strict=True))

    def read(self, leaf: Expression) -> Real:
        """What has the shape (time, test), or broadcasts to it."""
        if leaf not in self._known:
            with np.errstate(all="ignore"):
                self._known[leaf] = self._work_out(leaf)
        return self._known[leaf]

    def _by_test(self, leaf: Expression) -> Real:
        values = self.read(leaf)
        return np.atleast_2d(values).T if np.ndim(values) else values

    def _work_out(self, leaf: Expression) -> Real:
        trace = self.trace
        if isinstance(leaf, Measure) and leaf.name == "distance":
            return encounters.distances(trace, *map(trace.actors.index, leaf.actors))
        if not isinstance(leaf, Gauge):
            return TraceReader(trace, self.rows, self.corridors, slice(0, trace.steps))(leaf)
        if leaf.name == "pet":
            return encounters.encroachment_times(trace, *map(trace.actors.index, leaf.actors))
        if not leaf.actors:
            return self._of_the_test(leaf)
        actor = trace.actors.index(leaf.actors[0])
        if leaf.arguments:
            return self._depth(leaf, actor, [evaluate(each, self.read) for each in leaf.arguments])
        return self._of_an_actor(leaf.name, actor)

    def _of_the_test(self, gauge: Gauge) -> Real:
        trace, orders, ego = self.trace, self.orders, self._anchor
        match gauge.name:
            case "driven":
                return self.driven and self.scenario.ego is not None
            case "had_its_time":
                return self.complete & np.isfinite(orders.goal)
            case "planned_wait":
                return orders.wait
            case "to_goal":
                return np.where(np.isnan(orders.goal), np.inf, orders.goal + trace.origin[ego]) - self._at(
                    "s", ego
                )
            case "lost_distance":
                pace = _PACE * np.minimum(orders.least_speed, self._first_limit(ego)) + np.zeros(
                    len(trace.samples)
                )
                return conduct.lost_distance(trace, ego, self._excused(ego), pace)
            case "sensor_lost" if "sensor.lost" not in trace.signals:
                return False
        name = (
            gauge.label if gauge.name == "signal" else ".".join(filter(None, ("sensor", gauge.label, "lost")))
        )
        if name not in trace.signals:
            return np.nan
        # No driver answers a test's last sample.
        values, last = (
            trace.signals[name][: trace.steps, : len(trace.samples)].astype(float),
            trace.samples - 1,
        )
        values[last, np.arange(len(last))] = values[np.maximum(last - 1, 0), np.arange(len(last))]
        return values

    def _of_an_actor(self, name: str, actor: int) -> Real:
        trace, wayside = self.trace, self._wayside
        match name:
            case "road_margin":
                return self._at("margin", actor)
            case "idle_time":
                return conduct.idle_time(trace, actor, self._excused(actor))
            case "has_speed_limit":
                own = trace.corridor[actor]
                return wayside is not None and (own >= 0) & (wayside.limit_ranges[0, own] < np.inf)
            case "speed_limit" | "allowed_speed":
                if wayside is None:
                    return np.inf
                asked = self._asked_speed(actor) if name == "allowed_speed" else None
                return conduct.speed_limits(trace, actor, wayside.corridors, wayside.limit_ranges, asked)
        if (junction := self._junction(actor)) is None:
            return {"to_stop_line": np.inf, "could_stop": True}.get(name, np.zeros(len(trace.samples), bool))
        line = junction.line - trace.length[actor] / 2
        match name:
            case "to_stop_line":
                return line - self._at("s", actor)
            case "could_stop":
                s, speed = self._at("s", actor)[0], self._at("speed", actor)[0]
                return speed * speed <= 2 * _USABLE_BRAKING * self.braking * (line - s)
            case "red_light":
                if not (lit := (junction.control == Control.GREEN) & self.lights_known).any():
                    return lit
                time = np.arange(trace.steps)[:, None] * trace.dt
                return ((time < junction.red_for) != junction.crosswise) & lit
            case "green_light":
                red = self.read(Gauge("red_light", (trace.actors[actor],)))
                return (junction.control == Control.GREEN) & ~red & self.lights_known
        return junction.control == _SIGNS[name]

    def _depth(self, gauge: Gauge, actor: int, arguments: list[Real]) -> Real:
        trace, (x, y) = self.trace, (self._at(name, actor) for name in "xy")
        if gauge.name.endswith("polygon"):
            corners = list(zip(arguments[::2], arguments[1::2], strict=True))
            if gauge.name == "in_polygon":
                return outlines.point_depth(x, y, corners)
            pose = Pose(x, y, self._at("heading", actor), 0.0)
            return outlines.box_depth(box_at(pose, trace.length[actor], trace.width[actor]), corners)
        region = gauge.name.removeprefix("on_")
        if self._wayside is None:
            raise InputError(
                f"'{region}' is a region of a map", Location("--require"), "Give one with --map."
            )
        depth = self._wayside.depth(region, gauge.label, trace.corridor[actor], self._at("s", actor), x, y)
        return depth + arguments[0]

    def _asked_speed(self, actor: int) -> Floats:
        """A scenario that places the ego above the limit asks for that speed."""
        start, later = (self.orders.start_speed, self.orders.later_speed) if actor == self._anchor else (0, 0)
        return np.maximum(later, np.where(start > self._first_limit(actor), start, 0.0))

    def _first_limit(self, actor: int) -> Real:
        if self._wayside is None:
            return np.inf
        row, _ = rows_at(self.corridors, np.maximum(self.trace.corridor[actor], 0), self._at("s", actor)[0])
        return self.corridors.table[row, SPEED_LIMIT]

    def _excused(self, actor: int) -> Mask:
        """Its light is red, or it is the ego and has lost a sensor: a stop is then what is wanted."""
        excused = self.read(Gauge("red_light", (self.trace.actors[actor],)))
        if actor == self._anchor and np.ndim(lost := self.read(Gauge("sensor_lost"))):
            excused = excused | np.logical_or.accumulate(lost == 1)
        return np.ascontiguousarray(np.atleast_2d(excused))

    def _junction(self, actor: int) -> JunctionAhead | None:
        if self._wayside is None or not self.scenario.ways:
            return None
        if actor not in self._junctions:
            corridor, anchor = self.trace.corridor, anchor_of(self.scenario)
            red_for = next((way.red_for for way in self.scenario.ways if way.name == anchor), FALSE)
            self._junctions[actor] = self._wayside.guide.ahead(
                corridor[actor],
                corridor[self._anchor],
                evaluate(red_for, variables_from(self.rows)) if self.lights_known else 0.0,
            )
        return self._junctions[actor]

    def _at(self, column: str, actor: int) -> Floats:
        return self.trace.column(column)[:, actor]

    @cached_property
    def _anchor(self) -> int:
        return self.trace.actors.index(anchor_of(self.scenario))

    @cached_property
    def _wayside(self) -> Wayside | None:
        return wayside_of(self.road, bool(self.scenario.ways)) if self.road else None


_NO_CORRIDORS = Corridors(
    np.full((1, 16), np.nan), *(np.array([value]) for value in (0, 1, 0.0, 0.0, 1.0, 1, np.nan))
)
"""With no map, all that would be read from one is undefined."""
