"""What the fields and methods of the standard library mean, and the built-in functions."""

import math
from collections.abc import Callable
from functools import partial

from roadtest.core.errors import InputError
from roadtest.core.units import ACCELERATION, LENGTH, SPEED, TIME, Dimension
from roadtest.language.declarations.types import UINT, Number
from roadtest.language.lowering.arguments import Arguments
from roadtest.language.lowering.evaluation import evaluate
from roadtest.language.lowering.operators import alike, make_range, number
from roadtest.language.lowering.scope import Scope
from roadtest.language.lowering.values import Function, Scalar, Value
from roadtest.language.parsing.syntax import Call
from roadtest.logic.expression import Expression, Measure, MeasureName, State, apply
from roadtest.scenario.model import ROAD_LANES, length_of, width_of


def _ahead_by(actor: str, reference: str) -> Expression:
    return State(actor, "s") - State(reference, "s")


def _space_gap(actor: str, reference: str) -> Expression:
    """Bumper to bumper; positive if the actor leads, and 0 while the two are level."""
    ahead, bodies = _ahead_by(actor, reference), (length_of(actor) + length_of(reference)) * 0.5
    return apply("max", ahead - bodies, 0) + apply("min", ahead + bodies, 0)


def _space_headway(actor: str, reference: str) -> Expression:
    """Front to front; positive if the actor trails."""
    return _ahead_by(reference, actor) + (length_of(reference) - length_of(actor)) * 0.5


def _time_gap(actor: str, reference: str) -> Expression:
    gap = _space_gap(actor, reference)
    return apply("if", apply("==", gap, 0), 0, _time_to_cover(gap, apply("<", gap, 0), actor, reference))


def _time_headway(actor: str, reference: str) -> Expression:
    headway = _space_headway(actor, reference)
    return _time_to_cover(headway, apply(">=", headway, 0), actor, reference)


def _time_to_cover(distance: Expression, trails: Expression, actor: str, reference: str) -> Expression:
    """At the speed of the one behind; undefined if that one stands."""
    speed = apply("if", trails, State(actor, "speed"), State(reference, "speed"))
    return apply("if", apply(">", speed, 0), distance / speed, math.nan)


def _between(
    measure: Callable[[str, str], Expression], dimension: Dimension, *options: str
) -> Callable[[str], Function]:
    def method(actor: str, call: Call, scope: Scope) -> Value:
        arguments = Arguments(call, scope, ("reference", *options))
        arguments.member("direction", "road_distance_direction", ["longitudinal"])
        return Scalar(measure(actor, arguments.other_vehicle("reference", actor)), Number(dimension))

    return lambda actor: partial(method, actor)


MEMBERS: dict[str, Callable[[str], Value]] = {
    "movable_object.speed": lambda actor: Scalar(State(actor, "speed"), Number(SPEED)),
    "movable_object.acceleration": lambda actor: Scalar(State(actor, "acceleration"), Number(ACCELERATION)),
    "movable_object.lane": lambda actor: Scalar(State(actor, "lane"), UINT),
    "bounding_box.length": lambda actor: Scalar(length_of(actor), Number(LENGTH)),
    "bounding_box.width": lambda actor: Scalar(width_of(actor), Number(LENGTH)),
    "route.min_lanes": lambda _: Scalar(ROAD_LANES, UINT),
    "route.max_lanes": lambda _: Scalar(ROAD_LANES, UINT),
    "traffic_participant.time_to_collision": _between(lambda *pair: Measure("time_to_collision", pair), TIME),
    "traffic_participant.space_gap": _between(_space_gap, LENGTH, "direction"),
    "traffic_participant.time_gap": _between(_time_gap, TIME, "direction"),
    "traffic_participant.space_headway": _between(_space_headway, LENGTH),
    "traffic_participant.time_headway": _between(_time_headway, TIME),
}
"""A standard member's value, given the name of its owner."""


def _operands(call: Call, scope: Scope, *names: str) -> list[Value]:
    arguments = Arguments(call, scope, names)
    return [evaluate(arguments[name], scope) for name in names]


def _so_far(name: MeasureName, dimension: Dimension, call: Call, scope: Scope) -> Value:
    _operands(call, scope)
    return Scalar(Measure(name), Number(dimension))


def _arithmetic(names: tuple[str, ...], call: Call, scope: Scope) -> Value:
    operands = [number(each, call.location) for each in alike(_operands(call, scope, *names), call.location)]
    return Scalar(apply(call.name, *(value for value, _ in operands)), operands[0][1])


def _square_root(call: Call, scope: Scope) -> Value:
    value, of = number(_operands(call, scope, "x")[0], call.location)
    if any(power % 2 for power in of.dimension):
        raise InputError(f"a {of} has no square root", call.location, "Divide it by a unit first.")
    return Scalar(apply("sqrt", value), Number(Dimension(*(power // 2 for power in of.dimension))))


def _range(call: Call, scope: Scope) -> Value:
    low, high = _operands(call, scope, "low", "high")
    return make_range(low, high, call.location)


FUNCTIONS: dict[str, Function] = {
    "min_ttc": partial(_so_far, "min_ttc", TIME),
    "min_gap": partial(_so_far, "min_gap", LENGTH),
    "min_distance": partial(_so_far, "min_distance", LENGTH),
    "abs": partial(_arithmetic, ("x",)),
    "min": partial(_arithmetic, ("x", "y")),
    "max": partial(_arithmetic, ("x", "y")),
    "sqrt": _square_root,
    "range": _range,
}
