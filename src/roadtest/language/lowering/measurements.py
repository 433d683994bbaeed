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
from roadtest.scenario.model import length_of, width_of


def _ahead_by(actor: str, reference: str) -> Expression:
    return State(actor, "s") - State(reference, "s")


def _beyond(apart: Expression, bodies: Expression) -> Expression:
    """A signed distance between centres, less what the bodies take of it; 0 while they are level."""
    behind = apply("if", apply("<", apart, -bodies), apart + bodies, 0)
    return apply("if", apply("<", bodies, apart), apart - bodies, behind)


def _on_road(actor: str, reference: str, direction: str, boxes: bool) -> Expression:
    """Positive if the actor is ahead, or to the left."""
    if direction == "lateral":
        apart, size = State(actor, "t") - State(reference, "t"), width_of
    else:
        apart, size = _ahead_by(actor, reference), length_of
    return _beyond(apart, (size(actor) + size(reference)) * 0.5) if boxes else apart


def space_gap(actor: str, reference: str, direction: str = "longitudinal") -> Expression:
    return _on_road(actor, reference, direction, boxes=True)


def _road_distance(actor: str, reference: str, direction: str, mode: str) -> Expression:
    return _on_road(reference, actor, direction, mode == "bounding_boxes")


def _object_distance(actor: str, reference: str, direction: str, mode: str) -> Expression:
    """In the actor's own frame."""
    x, y = State(reference, "x") - State(actor, "x"), State(reference, "y") - State(actor, "y")
    boxes = mode == "bounding_boxes"
    if direction == "euclidean":
        return (
            apply("max", Measure("distance", (actor, reference)), 0)
            if boxes
            else apply("sqrt", x * x + y * y)
        )
    heading = State(actor, "heading")
    cos, sin = (apply(name, heading) for name in ("cos", "sin"))
    along, across = (
        apply("abs", apply(name, State(reference, "heading") - heading)) for name in ("cos", "sin")
    )
    if direction == "lateral":
        apart, own, other = y * cos - x * sin, width_of, length_of
    else:
        apart, own, other = x * cos + y * sin, length_of, width_of
    return (
        _beyond(apart, (own(actor) + own(reference) * along + other(reference) * across) * 0.5)
        if boxes
        else apart
    )


def _space_headway(actor: str, reference: str) -> Expression:
    """Front to front; positive if the actor trails."""
    return _ahead_by(reference, actor) + (length_of(reference) - length_of(actor)) * 0.5


def _time_gap(actor: str, reference: str, _: str) -> Expression:
    gap = space_gap(actor, reference)
    return apply("if", apply("==", gap, 0), 0, _time_to_cover(gap, apply("<", gap, 0), actor, reference))


def _time_headway(actor: str, reference: str) -> Expression:
    headway = _space_headway(actor, reference)
    return _time_to_cover(headway, apply(">=", headway, 0), actor, reference)


def _time_to_cover(distance: Expression, trails: Expression, actor: str, reference: str) -> Expression:
    """At the speed of the one behind; undefined if that one stands."""
    speed = apply("if", trails, State(actor, "speed"), State(reference, "speed"))
    return apply("if", apply(">", speed, 0), distance / speed, math.nan)


def _between(
    measure: Callable[..., Expression], dimension: Dimension, **options: tuple[str, ...]
) -> Callable[[str], Function]:
    """Each option has its enum and then the members that it can be, the default first."""

    def method(actor: str, call: Call, scope: Scope) -> Value:
        arguments = Arguments(call, scope, ("reference", *options))
        chosen = [arguments.member(name, enum, members) for name, (enum, *members) in options.items()]
        return Scalar(measure(actor, arguments.other_vehicle("reference", actor), *chosen), Number(dimension))

    return lambda actor: partial(method, actor)


_ON_ROAD = ("road_distance_direction", "longitudinal", "lateral")
_MODES = ("distance_mode", "reference_points", "bounding_boxes")
MEMBERS: dict[str, Callable[[str], Value]] = {
    "movable_object.speed": lambda actor: Scalar(State(actor, "speed"), Number(SPEED)),
    "movable_object.acceleration": lambda actor: Scalar(State(actor, "acceleration"), Number(ACCELERATION)),
    "movable_object.lane": lambda actor: Scalar(State(actor, "lane"), UINT),
    "movable_object.lateral_offset": lambda actor: Scalar(State(actor, "offset"), Number(LENGTH)),
    "movable_object.lateral_speed": lambda actor: Scalar(State(actor, "lateral_speed"), Number(SPEED)),
    "physical_object.road_distance": _between(_road_distance, LENGTH, direction=_ON_ROAD, mode=_MODES),
    "physical_object.object_distance": _between(
        _object_distance, LENGTH, direction=("distance_direction", "euclidean", *_ON_ROAD[1:]), mode=_MODES
    ),
    "bounding_box.length": lambda actor: Scalar(length_of(actor), Number(LENGTH)),
    "bounding_box.width": lambda actor: Scalar(width_of(actor), Number(LENGTH)),
    "traffic_participant.time_to_collision": _between(lambda *pair: Measure("time_to_collision", pair), TIME),
    "traffic_participant.space_gap": _between(space_gap, LENGTH, direction=_ON_ROAD),
    "traffic_participant.time_gap": _between(_time_gap, TIME, direction=_ON_ROAD[:2]),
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
