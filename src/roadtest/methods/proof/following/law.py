"""The command of a driver behind one vehicle, at any time and whatever it remembers.

The gap and the ego's speed are the settled ones of `lag`.
"""

from collections.abc import Mapping
from functools import reduce
from itertools import pairwise, product
from typing import Any

import numpy as np

from roadtest.core.arrays import Floats, Real
from roadtest.methods.proof.following.steps import UNSEEN, History, Step
from roadtest.methods.proof.loop.body import Ledger
from roadtest.methods.proof.loop.handover import Handover
from roadtest.methods.proof.loop.lag import Lag
from roadtest.methods.proof.sets import codes as op
from roadtest.methods.proof.sets import values
from roadtest.methods.proof.sets.graph import Graph
from roadtest.methods.proof.sets.pointwise import Pointwise
from roadtest.methods.proof.sets.tape import Tape
from roadtest.simulation.drivers.loading import LoadedDriver

NEAREST = 1e-4
_AXES, _MOST_MOODS = 7, 4


class Law:
    """Raises Unfit unless a few kinds of step describe the driver."""

    def __init__(
        self, handover: Handover, driver: LoadedDriver, errors: Mapping[str, float], dt: float
    ) -> None:
        self.handover, self.dt, self.history = handover, dt, History(handover, driver, errors, dt)
        self.lag = lag = handover.lag._replace(briskest=self.history.briskest)
        self._tapes: list[tuple[Tape, Floats]] = []
        self._moods: list[tuple[Pointwise, tuple[float, ...]]] = []
        """Steps, each with a share for `Lag.real` and something that the driver may remember."""
        for step in self.history.steps:
            graph = _graph_of(step, lag)
            boxes = [np.column_stack([own, step.memory]) for own in pairwise(lag.shares)]
            self._tapes += product([graph.tape()], boxes)
            self._moods += product([Pointwise(graph)], product(*map(np.unique, (lag.shares, *step.memory.T))))
        self.remembers = any(step.memory.size for step in self.history.steps)
        if len(self._moods) > 1:
            self._keep_boldest_moods()

    def bounds(
        self, height: Floats, own: Floats, lead: Floats, tilt: Floats, set_speed: Any = None
    ) -> Floats:
        """The range of the command. The gap is `height`, plus `tilt` times the ego's and the lead's speed.

        The first three, and the result, have the shape (low or high, count).
        """
        found = []
        for tape, hidden in self._tapes:
            ends = np.empty((2, height.shape[1], _AXES + hidden.shape[1]))
            for axis, each in enumerate((height, own, lead, *tilt)):
                ends[..., axis] = each
            ends[..., 5] = np.array(self.handover.set_speed)[:, None] if set_speed is None else set_speed
            ends[..., 6], ends[..., _AXES:] = np.array(self.handover.sight)[:, None], hidden[:, None]
            found.append(tape.run(ends[0], ends[1]).shown[:, 0].T)
        return np.array([np.min(found, axis=0)[0], np.max(found, axis=0)[1]])

    def guess(self, gap: Floats, own: Floats, lead: Floats) -> Floats:
        """About the highest command at these points, with the highest set speed and the least sight."""
        return reduce(np.maximum, self._guesses(gap, own, lead))

    def _guesses(self, gap: Floats, own: Floats, lead: Floats) -> list[Floats]:
        shown = gap, own, lead, 0.0, 0.0, self.handover.set_speed[1], self.handover.sight[0]
        return [step(*shown, *hidden) for step, hidden in self._moods]

    def _keep_boldest_moods(self) -> None:
        tops = UNSEEN**0.5, self.handover.own_speed[1] + 5, self.handover.lead_speed[1]
        root, own, lead = np.random.default_rng(0).random((3, 2000)) * np.minimum(tops, 60.0)[:, None]
        commands = np.array(self._guesses(root * root, own, lead))
        boldest, kept = ~(commands < commands.max(axis=0)), list[int]()
        while boldest.any() and len(kept) < _MOST_MOODS:
            kept.append(int(boldest.sum(axis=1).argmax()))
            boldest = boldest[:, ~boldest[kept[-1]]]
        self._moods = [self._moods[at] for at in kept]


def _graph_of(step: Step, lag: Lag) -> Graph:
    graph = Graph()
    graph.append(op.STEP)
    inputs: list[Real] = [values.parameter(graph, axis) for axis in range(_AXES + 1 + step.memory.shape[1])]
    height, own, lead, by_own, by_lead, set_speed, sight, share, *remembered = inputs
    gap = values.meet(height + by_own * own + by_lead * lead, NEAREST, np.inf)
    gap, own = lag.real(gap, own, share)
    gap += Ledger(graph).between(0.0, lag.leeway)
    step.show(graph, [gap, own, lead, set_speed, sight, *remembered])
    return graph
