"""The few kinds of step that a driver takes behind one vehicle, and all that it may remember in each."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import count
from typing import Any, NamedTuple

import numpy as np

from roadtest.core.arrays import Floats, Integers, Real
from roadtest.methods.proof.loop.body import Ledger
from roadtest.methods.proof.loop.chauffeur import Chauffeur
from roadtest.methods.proof.loop.defaults import IN_THE_WAY
from roadtest.methods.proof.loop.handover import Handover
from roadtest.methods.proof.loop.sensing import View
from roadtest.methods.proof.sets import codes as op
from roadtest.methods.proof.sets import values
from roadtest.methods.proof.sets.graph import Graph, Node
from roadtest.methods.proof.sets.values import Value
from roadtest.motion.conduct import STANDING
from roadtest.simulation.drivers.loading import LoadedDriver
from roadtest.simulation.world.layout import SENSOR_RANGE

UNSEEN = SENSOR_RANGE + 1
"""At this gap, and at any longer one, the driver is shown no lead."""
_OBSERVED = 5
"""A step's first inputs: the gap, the ego's and the lead's speed, the set speed and the sight."""
_MOST_NODES = 2000
"""In all kinds of step. The ceilings of a larger driver would take minutes."""
_MOST_KINDS, _MOST_REMEMBERED, _ANY = 4, 8, 1e6


class Unfit(Exception):
    """Says why there can be no tables."""


class Step(NamedTuple):
    nodes: tuple[Node, ...]
    """All that the command depends on. An input is observed, or else remembered."""
    constants: list[float]
    memory: Floats
    """(low or high, remembered input): whatever the driver has been shown so far."""

    def show(self, graph: Graph, inputs: Sequence[Value]) -> None:
        """Record it again, with the command as the output."""
        places: list[int] = []
        for code, *operands in self.nodes:
            if code == op.INPUT:
                places.append(inputs[operands[0]].node)
                continue
            own = [places[at] if at >= 0 else graph.constant(self.constants[-1 - at]) for at in operands]
            places.append(graph.append(code, own[0], 0) if code == op.SHOWS else graph.append(code, *own))


@dataclass
class _Behind(View):
    gap: Real
    lead_speed: Real

    def _lead(self) -> tuple[Real, Real, Real]:
        return self.gap < self.sight, self.gap, self.lead_speed

    def _more(self) -> Any:
        self._refuse("more than the lead")

    acceleration = lane = route = objects = property(_more)


class History:
    """A whole test, in which the driver is shown anything at all at each step. Raises Unfit.

    It is recorded at once: a simulation in between would upset what a driver keeps in its module.
    """

    def __init__(
        self, handover: Handover, driver: LoadedDriver, errors: Mapping[str, float], dt: float
    ) -> None:
        self._handover, self._errors, self._dt = handover, errors, dt
        graph, chauffeur, outputs = Graph(), Chauffeur(driver), count(handover.samples)
        kinds, first = dict[tuple[Node, ...], list[list[int]]](), handover.times[handover.times >= 0].min()
        with graph.recording():
            stands_from: Real = values.parameter(graph, 0)
            for sample in range(handover.samples):
                graph.forget_repeats()
                start = graph.append(op.STEP)
                observed, command = self._drive(Ledger(graph), chauffeur, sample, stands_from <= sample)
                values.state(graph, op.SHOWS, command, sample)
                if (sample + 0.5) * dt < first:
                    continue
                nodes, remembered = _slice(graph, start, observed, command)
                kinds.setdefault(nodes, []).append([next(outputs) for _ in remembered])
                for output, node in zip(kinds[nodes][-1], remembered, strict=True):
                    graph.append(op.SHOWS, node, output)
                _check_size(kinds, len(remembered))
        self._tape = graph.tape()
        never = np.full((1, 1), float(handover.samples))
        shown = self._tape.run(never, never).shown[0]
        if not (np.abs(shown[handover.samples :]) < 1e100).all():
            raise Unfit("the driver remembers a number that has no bound")
        self.briskest = float(shown[: handover.samples, 1].max(initial=0.0))
        """No command is higher."""
        self.steps: list[Step] = []
        """From the first sample that may be handed over."""
        for nodes, places in kinds.items():
            low, high = shown[np.array(places, np.int64)].T
            self.steps.append(Step(nodes, graph.constants, np.array([low.min(axis=1), high.max(axis=1)])))

    def least_commands(self, starts: Integers, steps: int) -> Floats:
        """(start, step): of a driver that stands from that sample on, with nothing in its way."""
        given = starts[:, None].astype(np.float64)
        shown = self._tape.run(given, given, until=starts + steps + 1).shown[..., 0]
        return np.take_along_axis(shown, starts[:, None] + np.arange(steps), axis=1)

    def _drive(
        self, ledger: Ledger, chauffeur: Chauffeur, sample: int, stands: Real
    ) -> tuple[list[Real], Real]:
        handover = self._handover
        gap, own, lead = (
            ledger.between(values.where(stands, low, least), values.where(stands, high, _ANY))
            for low, high, least in (
                (IN_THE_WAY, UNSEEN, -_ANY),
                (0.0, STANDING, 0.0),
                (0.0, handover.lead_speed[1] + 1, -_ANY),
            )
        )
        set_speed, sight, grip, length, width = (
            ledger.between(*ends) if ends[0] < ends[1] else ends[0]
            for ends in (handover.set_speed, handover.sight, handover.grip, handover.length, handover.width)
        )
        ego = replace(handover.ego, speed=own, build=replace(handover.ego.build, length=length, width=width))
        view = _Behind(ledger, ego, [], sight, grip, 0.0, self._errors, False, 0.0, gap, lead)
        wish = chauffeur.command(view, round(sample * self._dt, 9), self._dt, set_speed)
        return [gap, own, lead, set_speed, sight], wish.acceleration


def _check_size(kinds: Collection[tuple[Node, ...]], remembered: int) -> None:
    if remembered > _MOST_REMEMBERED:
        raise Unfit(f"the driver remembers more than {_MOST_REMEMBERED} numbers")
    if len(kinds) > _MOST_KINDS:
        raise Unfit(f"the driver's law changes with the time more than {_MOST_KINDS - 1} times")
    if sum(map(len, kinds)) > _MOST_NODES:
        raise Unfit(f"the driver takes more than {_MOST_NODES:,} operations a step")


def _slice(
    graph: Graph, start: int, observed: list[Real], command: Real
) -> tuple[tuple[Node, ...], list[int]]:
    """A `Step`'s nodes, and those from before `start` that it reads."""
    inputs = {own.node: at for at, own in enumerate(observed) if type(own) is Value}
    needed, remembered = {last := values.operand(graph, command)}, list[int]()
    for at in range(last, start, -1):
        if at in needed and at not in inputs:
            needed.update(graph.nodes[at][1:])
    places = {node: place for place, node in enumerate(sorted(own for own in needed if own >= 0))}
    nodes: list[Node] = []
    for node in places:
        if node < start:
            inputs[node] = _OBSERVED + len(remembered)
            remembered.append(node)
        code, x, y, z = graph.nodes[node]
        own = code, places.get(x, x), places.get(y, y), places.get(z, z)
        nodes.append((op.INPUT, inputs[node], 0, 0) if node in inputs else own)
    return (*nodes, (op.SHOWS, places.get(last, last), -1, -1)), remembered
