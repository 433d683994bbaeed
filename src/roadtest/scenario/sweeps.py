"""What a sweep, a single move to another lane or offset, must look like in a trace."""

import math
from dataclasses import replace

from roadtest.logic.expression import Constant, Earlier, Expression, State, apply
from roadtest.motion.vehicle import WHEELBASE_PER_LENGTH
from roadtest.scenario.model import Relation, Span, Sweep, length_of, limit_of
from roadtest.scenario.relations import HOLDS, ZERO, Modifiers

_SETTLED, _MOVING = 0.15, 0.01
"""Lateral speeds below which a vehicle is aligned with its lane, and above which it has yet to be."""
_RAMP_GRIP, _RAMP_STEERING = 0.6, 0.45
"""The share of its braking grip, and the tangent of the steering angle, with which a vehicle ramps."""
SPARE_SECONDS = 0.3


def ramp_acceleration(actor: str, speed: Expression) -> Expression:
    """The lateral acceleration with which a constant sweep gets up to its speed, and off it again."""
    steering = speed * speed * (_RAMP_STEERING / WHEELBASE_PER_LENGTH) / length_of(actor)
    return apply("min", limit_of(actor, "max_braking") * _RAMP_GRIP, steering)


def sweep_relations(modifiers: Modifiers, sweep: Sweep) -> list[Relation]:
    """Where it leads is said by other relations."""
    rate = apply("abs", State(modifiers.actor, "lateral_speed"))
    ending, throughout = replace(modifiers, at="end"), replace(modifiers, at="all")
    relations = [
        ending.watch("aligned", rate, Span(ZERO, Constant(_SETTLED))),
        ending.watch("just_arrived", apply("<", _MOVING, apply("max", rate, Earlier(rate, 1.0))), HOLDS),
    ]
    if sweep.peak is None:
        return relations
    tolerance = sweep.peak * 0.05 + 0.03
    at_peak = apply("<=", sweep.peak - tolerance, rate)
    totals = [throughout.watch("peak_reached", at_peak, Span(Constant(1e-6), Constant(math.inf)))]
    if sweep.constant:
        # Counted in ramps, the time that is spent below the peak comes to two.
        ramp = sweep.peak / ramp_acceleration(modifiers.actor, State(modifiers.actor, "speed"))
        slow = apply("not", at_peak) / (ramp + SPARE_SECONDS)
        totals.append(throughout.watch("constant_rate", slow, Span(ZERO, Constant(2.0))))
    return [
        *relations,
        throughout.watch("peak_rate", rate, Span(ZERO, sweep.peak + tolerance)),
        *(replace(relation, at="total") for relation in totals),
    ]
