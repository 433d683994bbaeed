"""One chart's closed loop, recorded step by step up to its longest test."""

import gc
from collections.abc import Mapping
from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial
from itertools import count
from typing import NamedTuple

from roadtest.campaign.rig import Rig
from roadtest.core.arrays import Floats, Integers
from roadtest.core.errors import Location
from roadtest.logic.formula import Formula, Predicate, parts_of
from roadtest.methods.proof.charts import Chart
from roadtest.methods.proof.loop.chauffeur import place_of
from roadtest.methods.proof.loop.defaults import Defaults
from roadtest.methods.proof.loop.handover import Handover, Teller, hindrance
from roadtest.methods.proof.loop.passages import with_passages
from roadtest.methods.proof.loop.reading import Reading
from roadtest.methods.proof.loop.rows import Row, refuse
from roadtest.methods.proof.loop.sensing import pose_of
from roadtest.methods.proof.loop.undefined import MAY_BE_NAN, undefined
from roadtest.methods.proof.loop.world import World
from roadtest.methods.proof.remains import repeatable
from roadtest.methods.proof.sets import codes as op
from roadtest.methods.proof.sets import machine, values
from roadtest.methods.proof.sets.arrays import NO_RAISING, RAISES, may_raise
from roadtest.methods.proof.sets.graph import Graph
from roadtest.methods.proof.sets.tape import Care, Tape
from roadtest.scenario import director

TUBE = ("x", "y", "heading", "speed", "s", "t")
_FLOOR = 1e-4
"""Metres, or m/s, of error that are not worth a symbol."""
_FALSIFY = "Use `roadtest falsify` for this scenario."
_WORTH_FREEING = 200_000


class Carriageway(NamedTuple):
    rows: Floats
    """Of the corridors' table."""
    lanes: int


@dataclass(frozen=True)
class Loop:
    tape: Tape
    showing: Tape
    """The same loop, with the actors' states as its outputs."""
    inputs: Integers
    """The axes on which a proof depends."""
    labels: list[str]
    samples: int
    actors: int
    courses: list[Carriageway]
    formulas: dict[str, Formula]
    predicates: list[Predicate]
    handover: Handover | None
    hindrance: str
    """Why there is none."""

    def equals(self, other: "Loop") -> bool:
        return self.tape.equals(other.tape)

    def tubes(self, low: Floats, high: Floats, care: Care | None = None) -> Floats:
        """(cell, sample, actor, field of TUBE, low or high): unbounded where nothing is known."""
        shown = self.showing.run(low, high, care=care).shown[:, self.samples * len(self.predicates) :]
        return shown.reshape(len(low), self.samples, self.actors, len(TUBE), 2)

    def doubted_at(self, low: Floats, high: Floats) -> list[int | None]:
        """For each cell of a loop with a handover, the sample from which it takes a table of safe gaps."""
        reports = self.tape.run(low, high, care=Care()).reports.tolist()
        return [
            own[machine.DOUBT_AT] if self.handover and own[machine.DOUBT] >= 0 else None for own in reports
        ]


def record_loop(rig: Rig, chart: Chart, errors: Mapping[str, float]) -> Loop:
    """Raises InputError for what cannot be enclosed."""
    _refuse_unsupported(rig, chart)
    driver = () if rig.driver.built_in else (rig.driver.target, rig.driver.parameters)
    if (loop := repeatable(partial(_record_once, rig, chart, errors), *driver)) is None:
        remedy = (
            "Keep all state in the instance of a class, and none in a module, a closure or the class itself."
        )
        refuse("the driver keeps state from one test to the next", place_of(rig.driver), remedy)
    return loop


def _record_once(rig: Rig, chart: Chart, errors: Mapping[str, float]) -> Loop:
    graph = Graph()
    with graph.recording():
        world = World(rig, Row(graph, chart), errors)
        with world.chauffeur.watched() if world.chauffeur else nullcontext():
            loop = _record(world)
    if len(graph.nodes) > _WORTH_FREEING:
        # It takes ten times the memory of its tapes, and is held by cycles.
        del graph, world
        gc.collect()
    return loop


def _refuse_unsupported(rig: Rig, chart: Chart) -> None:
    scenario = rig.scenario
    if rig.sensors:
        refuse(
            "a sensor model's errors have no bound", Location("--sensor"), "Give bounds with --sensor-error."
        )
    if may_raise():
        refuse(RAISES, place_of(rig.driver), NO_RAISING)
    for actor in scenario.actors:
        if actor.free:
            refuse(f"{actor.name} drives freely", actor.origin.location, _FALSIFY)
    for interval in director.awaited(chart.generator.schedules[chart.option.schedule].timeline):
        refuse(
            "a phase ends on a condition",
            interval.phase.origin.location,
            "Give it a duration instead, or use `roadtest falsify`.",
        )
    for item in (each for each in scenario.sampled if each.illegal):
        refuse(
            f"{item.name} has illegal values", item.origin.location, "State them as a requirement instead."
        )


def _record(world: World) -> Loop:
    row, ledger, graph, requirements = world.row, world.ledger, world.row.graph, world.rig.judge.requirements
    formulas = {
        name: with_passages(own, world.dt)
        for name, own in requirements.items()
        if name not in requirements.defaults
    }
    predicates = {
        part: requirements.locations.get(name)
        for name, own in formulas.items()
        for part in parts_of(own)
        if isinstance(part, Predicate)
    }
    defaults, readings = Defaults(ledger, world.rig, row, world.bodies), list[Reading]()
    outputs, goes_on = count(world.samples * len(predicates)), 1.0
    hindered = hindrance(world, defaults, formulas)
    teller = None if hindered else Teller(world, defaults, formulas)
    for sample in range(world.samples):
        graph.append(op.STEP)
        values.state(graph, op.GOES_ON, goes_on)
        bodies = world.bodies
        defaults.judge(bodies, sample)
        for body in bodies:
            for value in (*pose_of(ledger, body), body.speed, body.s, body.across.t):
                values.state(graph, op.SHOWS, value, next(outputs))
        goes_on = world.goes_on(sample)
        if teller:
            teller.before_step(sample)
        world.step(sample)
        now, following = ({body.build.name: body for body in own} for own in (bodies, world.bodies))
        signals = world.wish.signals if world.chauffeur else None
        readings.append(
            Reading(ledger, row, readings, sample, world.dt, now, following, goes_on > 0, signals)
        )
        for at, (predicate, location) in enumerate(predicates.items(), sample * len(predicates)):
            values.state(graph, op.WEIGHS, readings[-1].truth(predicate, location) - 0.5, at)
        for predicate in predicates:
            ledger.claims(0.5 - undefined(predicate.margin, readings[-1]), f"'{predicate.text}' {MAY_BE_NAN}")
        if teller:
            teller.after_step(readings[-1])
    handover = teller.handover() if teller else None
    return Loop(
        graph.tape(_FLOOR, without=(op.SHOWS,) if handover else (op.SHOWS, op.TELLS)),
        graph.tape(_FLOOR, without=(op.WEIGHS, op.CLAIMS, op.FAILS, op.TELLS)),
        graph.tape(without=(op.SHOWS, op.FAILS, op.TELLS)).inputs,
        [*ledger.labels, *formulas],
        world.samples,
        len(world.bodies),
        [Carriageway(course.rows, course.lanes) for course in world.cast.roads.values()],
        formulas,
        list(predicates),
        handover,
        hindered if teller is None else "" if handover else teller.hindrance,
    )
