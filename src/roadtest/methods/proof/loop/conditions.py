"""Requirements that ask the same of each sample, and ask it of nothing that following does not settle."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from roadtest.core.arrays import Floats, Mask, Real
from roadtest.logic.expression import Expression, Measure, State, Variable, all_of, apply, leaves
from roadtest.logic.formula import (
    Connective,
    Formula,
    Gauge,
    Negation,
    Predicate,
    Quantifier,
    Window,
    parts_of,
)
from roadtest.methods.proof.loop.reading import Reading
from roadtest.methods.proof.loop.undefined import undefined
from roadtest.methods.proof.loop.world import World
from roadtest.methods.proof.sets import codes as op
from roadtest.methods.proof.sets import values
from roadtest.methods.proof.sets.graph import NOTHING
from roadtest.methods.proof.sets.tape import Tape

_STATES = ("x", "y", "heading", "speed", "s", "t", "lane", "lane_width", "offset", "lateral_speed")
_GAUGES = ("driven", "road_margin", "speed_limit", "has_speed_limit")
_STATEMENTS = (op.NEEDS, op.CLAIMS, op.FAILS, op.TELLS)


def lasting(formula: Formula) -> Expression | None:
    """A condition that meets the formula if it holds at every sample."""
    match formula:
        case Connective(_, "and", left, right):
            first, second = lasting(left), lasting(right)
            return None if first is None or second is None else all_of(first, second)
        case Quantifier(_, True, False, Window(0, math.inf), operand):
            return _of_one_sample(operand)
        case Negation(_, Quantifier(text, False, False, Window(0, math.inf), operand)):
            return _of_one_sample(Negation(text, operand))
    return None


def all_hold(world: World, reading: Reading, formulas: Mapping[str, Formula]) -> Real:
    """The truth, at one sample, of the conditions of these `lasting` formulas, none of which may be NaN."""
    truth: Real = 1.0
    for name, formula in formulas.items():
        condition, location = lasting(formula), world.rig.judge.requirements.locations.get(name)
        assert condition is not None
        own = reading.truth(Predicate(formula.text, condition, condition), location)
        truth = values.minimum(truth, own)
        for part in parts_of(formula):
            if isinstance(part, Predicate):
                truth = values.minimum(truth, 1.0 - undefined(part.margin, reading))
    return truth


def _of_one_sample(formula: Formula) -> Expression | None:
    match formula:
        case Predicate(_, condition) if all(map(_is_settled, leaves(condition))):
            return condition
        case Negation(_, operand) if (inner := _of_one_sample(operand)) is not None:
            return apply("not", inner)
        case Connective(_, operator, left, right):
            first, second = _of_one_sample(left), _of_one_sample(right)
            return None if first is None or second is None else apply(operator, first, second)
    return None


def _is_settled(leaf: Expression) -> bool:
    """By the places and the speeds of two that keep their lines."""
    match leaf:
        case State(_, quantity):
            return quantity in _STATES
        case Gauge(name):
            return name in _GAUGES
    return isinstance(leaf, Variable | Measure)


@dataclass(frozen=True, slots=True)
class Probe:
    """The conditions in any test of a chart, anywhere on the way, by the gap and the two speeds."""

    tape: Tape
    box: Floats
    """(low or high, input of the tape), but for the gap and the speeds."""
    longest: float
    """No gap is longer."""

    def holds(self, gap: Floats, own: Floats, lead: Floats) -> Mask:
        """Whether they do at this gap and each longer one. The speeds have the shape (low or high, count)."""
        ends = np.empty((2, len(gap), self.box.shape[1] + 3))
        ends[..., :-3], ends[..., -2], ends[..., -1] = self.box[:, None], own, lead
        ends[0, :, -3], ends[1, :, -3] = gap, np.maximum(gap, self.longest)
        return np.asarray(self.tape.run(ends[0], ends[1]).shown[:, 0, 0] > 0.5)


def probe_of(world: World, formulas: Mapping[str, Formula]) -> Probe:
    """The world has just two actors, and has taken no step."""
    row, ego, lead = world.row, world.bodies[world.anchor], world.bodies[1 - world.anchor]
    way, gap, own_speed, lead_speed = (
        values.parameter(row.graph, len(row.chart.axes) + at) for at in range(4)
    )
    ahead = gap + 0.5 * (ego.build.length + lead.build.length)
    bodies = {
        ego.build.name: replace(ego, s=ego.s + way, speed=own_speed),
        lead.build.name: replace(lead, s=ego.s + way + ahead, ahead=ahead, speed=lead_speed),
    }
    history = list[Reading]()
    history.append(Reading(world.ledger, row, history, 0, world.dt, bodies, bodies, 1.0, {}))
    shows = op.SHOWS, values.operand(row.graph, all_hold(world, history[0], formulas)), 0, NOTHING
    first, *tops = row.ranges(lead.ahead, ego.build.top_speed, lead.build.top_speed)
    reach = 1.2 * max(high for _, high in tops) * world.samples * world.dt
    box = np.column_stack([np.array(row.chart.box[:2]), [-1.0, reach]])
    return Probe(row.graph.tape(extra=(shows,), without=_STATEMENTS), box, max(first[1], 0.0) + reach)
