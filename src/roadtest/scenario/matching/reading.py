"""Reading the leaves of expressions from a trace."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from roadtest.core.arrays import Floats, Integers, Real
from roadtest.core.trace import COLUMNS, Trace
from roadtest.logic.evaluation import evaluate
from roadtest.logic.expression import Earlier, Expression, Measure, Since, State, Variable
from roadtest.motion import boxes
from roadtest.road.corridors import Corridors
from roadtest.road.widths import lane_widths


@dataclass(frozen=True)
class TraceReader:
    """Reads each test at one sample of its own, giving (test,), or at many samples, giving (time, test)."""

    trace: Trace
    row: Mapping[str, Real]
    corridors: Corridors
    when: slice | Integers
    looking_back: bool = False
    """Take the rates of the step before a sample, not of the one after it."""

    def __call__(self, leaf: Expression) -> Real:
        match leaf:
            case Variable(name):
                return self.row[name]
            case State(actor, "acceleration"):
                return self._rate("speed", actor)
            case State(actor, "jerk"):
                acceleration = State(actor, "acceleration")
                return evaluate((acceleration - Earlier(acceleration)) / self.trace.dt, self)
            case State(actor, "lateral_speed"):
                return self._rate("lane", actor) * self._lane_width(actor)
            case State(actor, "lane_width"):
                return self._lane_width(actor)
            case State(actor, "offset"):
                lane = self._column("lane", actor)
                return (lane - np.rint(lane)) * self._lane_width(actor)
            case Earlier(expression, seconds):
                steps = max(round(seconds / self.trace.dt), 1)
                return evaluate(expression, replace(self, when=np.maximum(self.now - steps, 0)))
            case Since():
                # Only a timer that starts with the test can be awaited.
                return self.now * self.trace.dt
            case State(actor, "lane"):
                return np.rint(self._column("lane", actor))
            case State(actor, "s"):
                return self._column("s", actor) - self.trace.origin[self.trace.actors.index(actor)]
            case State(actor, quantity):
                return self._column(quantity, actor)
            case Measure("distance", (first, second)):
                return boxes.clearance(self._box(first), self._box(second))
            case Measure("time_to_collision", (first, second)):
                return boxes.time_to_collision(
                    self._box(first),
                    self._column("speed", first),
                    self._box(second),
                    self._column("speed", second),
                )
        raise AssertionError(f"{leaf} is not a state of the trace")

    @property
    def now(self) -> Integers:
        return (
            np.arange(self.when.start, self.when.stop)[:, None] if isinstance(self.when, slice) else self.when
        )

    def _column(self, name: str, actor: str) -> Floats:
        tests = len(self.trace.samples)
        series = self.trace.states[COLUMNS.index(name), :, self.trace.actors.index(actor), :tests]
        return np.asarray(
            series[self.when] if isinstance(self.when, slice) else series[self.when, np.arange(tests)]
        )

    def _box(self, actor: str) -> boxes.Box:
        index, pose = (
            self.trace.actors.index(actor),
            boxes.Pose(*(self._column(name, actor) for name in boxes.Pose._fields)),
        )
        return boxes.box_at(pose, self.trace.length[index], self.trace.width[index])

    def _rate(self, name: str, actor: str) -> Floats:
        after, last = np.maximum(self.now + (not self.looking_back), 1), self.trace.samples - 1
        if not isinstance(self.when, slice):
            after = np.minimum(after, last)
            new, old = (
                replace(self, when=when)._column(name, actor) for when in (after, np.maximum(after - 1, 0))
            )
            return (new - old) / self.trace.dt
        # Whole rows are much faster to read, and only a test's last sample needs more care.
        series = replace(self, when=slice(0, self.trace.steps))._column(name, actor)
        after = np.minimum(after[:, 0], len(series) - 1)
        rates = series[after]
        with np.errstate(all="ignore"):
            rates -= series[np.maximum(after - 1, 0)]
            rates /= self.trace.dt
        ending = np.flatnonzero((self.when.start <= last) & (last < self.when.stop))
        rates[last[ending] - self.when.start, ending] = replace(self, when=last)._rate(name, actor)[ending]
        return rates

    def _lane_width(self, actor: str) -> Floats:
        index, s = self.trace.actors.index(actor), self._column("s", actor)
        corridor, lanes = np.maximum(self.trace.corridor[index], 0), self.trace.lanes[index]
        return lane_widths(self.corridors, corridor, s, self._column("lane", actor), lanes)
