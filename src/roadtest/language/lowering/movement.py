"""The standard's modifiers: from their arguments to relations."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

from roadtest.core.errors import InputError
from roadtest.core.units import ACCELERATION, LENGTH, SPEED, TIME, Dimension
from roadtest.language.declarations.types import BOOL, FLOAT, INT, Enumeration, Number, ScalarType
from roadtest.language.lowering.arguments import Arguments
from roadtest.language.lowering.evaluation import evaluate, require_static, scalar
from roadtest.language.lowering.operators import mismatch
from roadtest.language.lowering.roads import along
from roadtest.language.lowering.values import Scalar
from roadtest.language.parsing.source import require_msdl
from roadtest.language.refusals import unsupported
from roadtest.logic.expression import Constant, Expression, apply, between
from roadtest.scenario.model import At, Axis, Relation, Span
from roadtest.scenario.relations import LEFT, NO_CHANGE, ONE, RIGHT, ZERO, Modifiers

NOTICEABLY_FASTER = Span(Constant(0.5), Constant(math.inf), band=True)
ANYWHERE_BEYOND = Span(ZERO, Constant(math.inf), band=True)
COMMON_ARGUMENTS = ("at", "track", "movement_mode", "shape")
_POINTS = ("at_point", "ahead_of_point", "behind_point", "project_on_route")


@dataclass(frozen=True, slots=True)
class Movement:
    """A modifier of a vehicle's movement. Without `lower`'s relation it only restates a default."""

    lower: Callable[[Arguments, Modifiers], Relation | None]
    ordered: tuple[str, ...] = ()
    named: tuple[str, ...] = ()
    moments: tuple[At, ...] = ("all", "start", "end")

    def relations(self, arguments: Arguments, modifiers: Modifiers) -> list[Relation]:
        arguments.refuse("shape")
        arguments.member("track", "track", ["actual"])
        arguments.member("movement_mode", "movement_mode", ["other"])
        at = self.moments[self.moments.index(arguments.member("at", "at", self.moments))]
        relation = self.lower(arguments, replace(modifiers, at=at))
        return [relation] if relation else []


def amount(arguments: Arguments, name: str, dimension: Dimension, otherwise: Span | None = None) -> Span:
    """`name`, or its band `name_range`."""
    given = arguments.one_of(name, f"{name}_range")
    if given is None and otherwise:
        return otherwise
    return arguments.span(given or name, Number(dimension), band=given != name)


def _only_with(arguments: Arguments, name: str, partner: str) -> None:
    if name in arguments:
        raise InputError(
            f"'{name}' has no meaning without {partner}", arguments[name].location, "Add that, or remove it."
        )


def _speed(arguments: Arguments, modifiers: Modifiers) -> Relation:
    arguments.member("direction", "lon_lat", ["longitudinal"])
    how = arguments.one_of("faster_than", "slower_than", "same_as")
    if how is None:
        _only_with(arguments, "factor", "'faster_than', 'slower_than' or 'same_as'")
        return modifiers.speed(amount(arguments, "speed", SPEED))
    factor = Scalar(ONE, FLOAT)
    if "factor" in arguments:
        factor = scalar(arguments["factor"], arguments.scope, FLOAT)
        require_static(factor, arguments["factor"].location)
    span = amount(arguments, "speed", SPEED, NO_CHANGE if how == "same_as" else NOTICEABLY_FASTER)
    reference = arguments.other_vehicle(how, modifiers.actor)
    return modifiers.speed(span, reference, slower=how == "slower_than", factor=factor.expression)


def _position(arguments: Arguments, modifiers: Modifiers) -> Relation:
    arguments.refuse(*_POINTS)
    given = arguments.one_of("distance", "distance_range", "time", "time_range")
    how = arguments.one_of("ahead_of", "behind")
    if how is None:
        for name in ("time", "time_range"):
            _only_with(arguments, name, "'ahead_of' or 'behind'")
        return modifiers.position(amount(arguments, "distance", LENGTH))
    in_time = given in ("time", "time_range")
    span = amount(arguments, *(("time", TIME) if in_time else ("distance", LENGTH)), ANYWHERE_BEYOND)
    reference = arguments.other_vehicle(how, modifiers.actor)
    return modifiers.position(span, reference, behind=how == "behind", in_time=in_time)


def lanes_in(arguments: Arguments, least: int, name: str = "lane") -> Span:
    if name not in arguments:
        return Span(ONE, ONE)
    span = arguments.span(name, INT)
    if isinstance(span.low, Constant) and span.low.value < least:
        remedy = "Lane 1 is the rightmost. Give a direction with 'side'."
        raise InputError(f"lanes count from {least} here", arguments[name].location, remedy)
    return span


def side_in(arguments: Arguments, name: str, enum: str = "side_left_right") -> Expression | None:
    """Any enum of just `left` and `right` will do, as scenarios often declare their own."""
    if name not in arguments:
        return None
    node, scope = arguments[name], arguments.scope
    standard = scope.program.standard_enum(enum)
    value = evaluate(node, scope, standard)
    if not isinstance(value, Scalar) or not isinstance(value.type, Enumeration):
        raise mismatch(standard, value, node.location)
    require_static(value, node.location)
    members = value.type.members
    possible = [members[int(value.expression.value)]] if isinstance(value.expression, Constant) else members
    if other := [member for member in possible if member not in ("left", "right")]:
        raise unsupported(f"the side '{other[0]}'", node.location, "Choose from: left, right.")
    if "left" not in members:
        return RIGHT
    return apply("if", apply("==", value.expression, members.index("left")), LEFT, RIGHT)


def _lane(arguments: Arguments, modifiers: Modifiers) -> Relation:
    how = arguments.one_of("same_as", "side_of", "left_of", "right_of", "from")
    if how != "side_of":
        _only_with(arguments, "side", "'side_of'")
    if how is None or how == "from":
        return modifiers.lane(lanes_in(arguments, 1), side_in(arguments, "from") or RIGHT)
    reference = arguments.other_vehicle(how, modifiers.actor)
    if how == "same_as":
        arguments.one_of("lane", "same_as")
        return modifiers.lane_beside(NO_CHANGE, reference, None)
    side = {"left_of": LEFT, "right_of": RIGHT}.get(how) or side_in(arguments, "side")
    return modifiers.lane_beside(lanes_in(arguments, 0), reference, side)


def free_parameter(arguments: Arguments, name: str, of: ScalarType, span: Span | None = None) -> Expression:
    """A value that a statement leaves open, as a column, because more than one relation must agree on it."""
    if span and span.low == span.high:
        return span.low
    draft, location = arguments.scope.draft, arguments.call.location
    value = draft.parameter(draft.columns.claim(f"{arguments.scope.phase}.{name}"), of, location).expression
    if span:
        draft.constraints.add(between(value, span.low, span.high), draft.program.origin(location))
    return value


def _lateral(arguments: Arguments, modifiers: Modifiers) -> Relation:
    if "line" in arguments and getattr(arguments["line"], "text", "") != "center":
        arguments.refuse("line")
    how = arguments.one_of("side_of", "left_of", "right_of")
    reference = arguments.other_vehicle(how, modifiers.actor) if how else None
    arguments.one_of("side", "left_of", "right_of")
    side = {"left_of": LEFT, "right_of": RIGHT}.get(how or "") or side_in(arguments, "side")
    if reference and not side:
        side = free_parameter(arguments, "on_the_left", BOOL) * 2 - 1
    ways = arguments.scope.program.standard_enum("lat_measure_by").members
    way = arguments.member("measure_by", "lat_measure_by", ways if reference else ways[:-1])
    if side and way == "closest":
        lines = (-side, side)
    else:
        own, other = ({"left": LEFT, "right": RIGHT}.get(word, ZERO) for word in way.split("_to_"))
        lines = (own, other)
    # A distance to an edge of the lane is counted inwards.
    side = side or (RIGHT if lines[1] == LEFT else LEFT)
    return modifiers.lateral(amount(arguments, "distance", LENGTH), reference, side, lines)


def _distance(arguments: Arguments, modifiers: Modifiers) -> Relation:
    return modifiers.distance(amount(arguments, "distance", LENGTH))


def _change_lane(arguments: Arguments, modifiers: Modifiers) -> Relation:
    return modifiers.change_lane(lanes_in(arguments, 0), side_in(arguments, "side"))


def _change_speed(arguments: Arguments, modifiers: Modifiers) -> Relation:
    if arguments.call.name == "speed_change":
        require_msdl(arguments.call.location, "'speed_change'", "'change_speed'")
    return modifiers.change_speed(amount(arguments, "speed", SPEED))


def _acceleration(arguments: Arguments, modifiers: Modifiers) -> Relation:
    return modifiers.acceleration(amount(arguments, "acceleration", ACCELERATION))


def _keeping(axis: Axis) -> Movement:
    return Movement(lambda _, modifiers: modifiers.keep(axis), moments=("all",))


def _autonomous(arguments: Arguments, modifiers: Modifiers) -> None:
    arguments.scope.draft.network.free.add(modifiers.actor)


def _avoid_collisions(arguments: Arguments, modifiers: Modifiers) -> None:
    if not arguments.flag("avoid", default=True):
        arguments.scope.draft.reckless[arguments.scope.phase].append(modifiers.actor)


def _physical_movement(arguments: Arguments, _: Modifiers) -> None:
    arguments.member("option", "movement_options", ["must_be_physical", "prefer_physical"])


_CHANGE_SPEED = Movement(_change_speed, ("speed",), ("speed_range",), ("all", "end"))
MOVEMENTS = {
    "speed": Movement(
        _speed, ("speed",), ("speed_range", "faster_than", "slower_than", "same_as", "factor", "direction")
    ),
    "position": Movement(
        _position, ("distance",), ("distance_range", "time", "time_range", "ahead_of", "behind", *_POINTS)
    ),
    "lane": Movement(_lane, ("lane",), ("same_as", "side_of", "left_of", "right_of", "side", "from")),
    "change_lane": Movement(_change_lane, ("lane", "side"), moments=("all", "end")),
    "lateral": Movement(
        _lateral,
        ("distance",),
        ("distance_range", "side_of", "left_of", "right_of", "side", "measure_by", "line"),
    ),
    "distance": Movement(_distance, ("distance",), ("distance_range",), ("all", "end")),
    "change_speed": _CHANGE_SPEED,
    "speed_change": _CHANGE_SPEED,
    "acceleration": Movement(_acceleration, ("acceleration",), ("acceleration_range",)),
    "keep_speed": _keeping("speed"),
    "keep_lane": _keeping("lane"),
    "keep_position": _keeping("position"),
    "autonomous": Movement(_autonomous, moments=("all",)),
    "along": Movement(along, ("route",), ("start_offset", "end_offset")),
    "avoid_collisions": Movement(_avoid_collisions, ("avoid",)),
    "physical_movement": Movement(_physical_movement, ("option",)),
}
