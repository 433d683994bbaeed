"""Reading the leaves of expressions from a trace."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from roadtest.core.arrays import Floats, Integers, Real
from roadtest.core.trace import Trace
from roadtest.logic.expression import Expression, Measure, State, Variable
from roadtest.motion import boxes
from roadtest.scenario.generation.placement import ORIGIN


@dataclass(frozen=True, slots=True)
class TraceReader:
    """Reads each test at one sample of its own, giving (test,), or at a slice of samples, giving
    (time, test).
    """

    trace: Trace
    row: Mapping[str, Real]
    when: slice | Integers
    looking_back: bool = False
    """Take the acceleration of the step before a sample, not of the one after it."""

    def __call__(self, leaf: Expression) -> Real:
        match leaf:
            case Variable(name):
                return self.row[name]
            case State(actor, "acceleration"):
                return self._acceleration(actor)
            case State(actor, "lane"):
                return np.rint(self._column("lane", actor))
            case State(actor, "s"):
                return self._column("s", actor) - self.row[ORIGIN]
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

    def _column(self, name: str, actor: str) -> Floats:
        series = self.trace.column(name)[:, self.trace.actors.index(actor)]
        return (
            series[self.when]
            if isinstance(self.when, slice)
            else series[self.when, np.arange(len(self.when))]
        )

    def _box(self, actor: str) -> boxes.Box:
        index, pose = (
            self.trace.actors.index(actor),
            boxes.Pose(*(self._column(name, actor) for name in boxes.Pose._fields)),
        )
        return boxes.box_at(pose, self.trace.length[index], self.trace.width[index])

    def _acceleration(self, actor: str) -> Floats:
        speed, last = self.trace.column("speed")[:, self.trace.actors.index(actor)], self.trace.samples - 1
        now = np.arange(self.trace.steps)[self.when, None] if isinstance(self.when, slice) else self.when
        after, tests = np.minimum(np.maximum(now + (not self.looking_back), 1), last), np.arange(len(last))
        return np.asarray((speed[after, tests] - speed[np.maximum(after - 1, 0), tests]) / self.trace.dt)
