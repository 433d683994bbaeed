"""One step of a driver that has no memory, behind one vehicle."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from roadtest.core.arrays import Floats, Real
from roadtest.methods.proof.loop.body import Ledger
from roadtest.methods.proof.loop.chauffeur import Chauffeur
from roadtest.methods.proof.loop.handover import Handover
from roadtest.methods.proof.loop.sensing import View
from roadtest.methods.proof.sets import codes as op
from roadtest.methods.proof.sets import values
from roadtest.methods.proof.sets.graph import Graph, Node
from roadtest.methods.proof.sets.pointwise import Pointwise
from roadtest.simulation.drivers.loading import LoadedDriver
from roadtest.simulation.world.layout import SENSOR_RANGE

UNSEEN = SENSOR_RANGE + 1
"""At this gap, and at any longer one, the driver is shown no lead."""
NEAREST = 1e-4
_MOST_NODES = 2000
"""In one step. The ceilings of a larger driver would take minutes."""


class Unfit(Exception):
    """Says why there can be no tables."""


@dataclass
class _Behind(View):
    gap: Real
    lead_speed: Real

    def _lead(self) -> tuple[Real, Real, Real]:
        return self.gap < self.sight, self.gap, self.lead_speed

    def _more(self) -> Any:
        self._refuse("more than the lead")

    acceleration = lane = route = objects = property(_more)


class Law:
    """Raises Unfit unless each step does the same, from the ego's speed, its lead and what stays the same."""

    def __init__(
        self, handover: Handover, driver: LoadedDriver, errors: Mapping[str, float], dt: float
    ) -> None:
        self.handover, self.dt, self._errors = handover, dt, errors
        self._graph, self._chauffeur = Graph(), Chauffeur(driver)
        first = self._step(0)
        self._tape, self._pointwise = self._graph.tape(), Pointwise(self._graph)
        if len(first) > _MOST_NODES:
            raise Unfit(f"the driver takes more than {_MOST_NODES:,} operations a step")
        # All at once: a simulation in between would upset what a driver keeps in its module.
        for sample in range(1, handover.samples):
            start = len(self._graph.nodes)
            if self._step(sample) != first:
                raise Unfit("the driver has a memory, or heeds the time")
            self._graph.blank_from(start)

    def __len__(self) -> int:
        return len(self._tape)

    def bounds(
        self, height: Floats, own: Floats, lead: Floats, tilt: Floats, set_speed: Any = None
    ) -> Floats:
        """The range of the command. The gap is `height`, plus `tilt` times the ego's and the lead's speed.

        The first three, and the result, have the shape (low or high, count).
        """
        ends = np.empty((2, height.shape[1], 7))
        for axis, each in enumerate((height, own, lead, *tilt)):
            ends[..., axis] = each
        ends[..., 5] = np.array(self.handover.set_speed)[:, None] if set_speed is None else set_speed
        ends[..., 6] = np.array(self.handover.sight)[:, None]
        return self._tape.run(ends[0], ends[1]).shown[:, 0].T

    def guess(self, gap: Floats, own: Floats, lead: Floats) -> Floats:
        """The command at these points, with the highest set speed and the least sight."""
        return self._pointwise(gap, own, lead, 0.0, 0.0, self.handover.set_speed[1], self.handover.sight[0])

    def _step(self, sample: int) -> list[Any]:
        """Gives its nodes, with their operands counted from the step's beginning."""
        graph, handover, ledger = self._graph, self.handover, Ledger(self._graph)
        with graph.recording():
            graph.forget_repeats()
            start = graph.append(op.STEP)
            inputs: list[Real] = [values.parameter(graph, axis) for axis in range(7)]
            height, own, lead, by_own, by_lead, set_speed, sight = inputs
            gap = values.meet(height + by_own * own + by_lead * lead, NEAREST, np.inf)
            grip, length, width = (
                ledger.between(*ends) if ends[0] < ends[1] else ends[0]
                for ends in (handover.grip, handover.length, handover.width)
            )
            ego = replace(
                handover.ego, speed=own, build=replace(handover.ego.build, length=length, width=width)
            )
            view = _Behind(ledger, ego, [], sight, grip, 0.0, self._errors, False, 0.0, gap, lead)
            wish = self._chauffeur.command(view, round(sample * self.dt, 9), self.dt, set_speed)
            values.state(graph, op.SHOWS, wish.acceleration)
        return [_counted_from(start, node) for node in graph.nodes[start:]]


def _counted_from(start: int, node: Node) -> Any:
    code, *operands = node
    if code == op.INPUT:
        return node
    if code == op.SHOWS:
        del operands[1]
    return code, *(own if own < 0 else (own - start,) for own in operands)
