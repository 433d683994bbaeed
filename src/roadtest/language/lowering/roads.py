"""What a scenario says of the road: the modifiers of `map`, and `along`.

A route is known by its field's name until all is read; `routing.settle_routes` then gives it its place.
"""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from roadtest.core.errors import InputError, Location
from roadtest.core.units import ANGLE, LENGTH, TIME
from roadtest.language.declarations.types import BOOL, UINT, Number, ScalarType
from roadtest.language.lowering.arguments import Arguments
from roadtest.language.lowering.evaluation import evaluate, require_static, scalar
from roadtest.language.lowering.network import Passage
from roadtest.language.lowering.operators import mismatch
from roadtest.language.lowering.scope import Scope
from roadtest.language.lowering.values import Instance, Lazy, Scalar, Value, known
from roadtest.language.parsing.source import require_msdl
from roadtest.language.parsing.syntax import Application, Call
from roadtest.logic.expression import Constant, Expression, State, apply, between
from roadtest.scenario.model import ROAD_LANES, Crossing, Span
from roadtest.scenario.relations import Modifiers
from roadtest.scenario.routes import Fact

ROUTES = ("route", "path", "road", "lane_section", "lane", "crossing")
PARTS = ("in_road", "out_road", "in_lane", "out_lane", "junction_route", "resulting_route")


def route_in(arguments: Arguments, name: str, kinds: tuple[str, ...] = ROUTES) -> str:
    value = evaluate(arguments[name], arguments.scope)
    if not isinstance(value, Instance) or (value.definition.standard_names or [""])[-1] not in kinds:
        raise mismatch(kinds[0], value, arguments[name].location)
    arguments.scope.draft.network.mention(value.name, arguments[name].location)
    return value.name


def _require(arguments: Arguments, condition: Expression) -> None:
    arguments.scope.draft.constraints.add(condition, arguments.scope.program.origin(arguments.call.location))


def _require_in(arguments: Arguments, name: str, value: Expression) -> None:
    if name in arguments:
        span = arguments.span(name, UINT)
        _require(arguments, between(value, span.low, span.high))


def _require_member(arguments: Arguments, name: str, enum: str, value: Expression) -> None:
    if name in arguments:
        wanted = scalar(arguments[name], arguments.scope, arguments.scope.program.standard_enum(enum))
        require_static(wanted, arguments[name].location)
        _require(arguments, apply("==", value, wanted.expression))


def along(arguments: Arguments, modifiers: Modifiers) -> None:
    """Offsets are the box centre's. With `at: all`, each holds at its own end of the phase."""
    route, draft = route_in(arguments, "route"), arguments.scope.draft
    draft.network.take(modifiers.actor, route, arguments.call.location)
    start, end = Fact(route, "start"), Fact(route, "end")
    relations = [replace(modifiers.position(Span(start, end, band=True)), name="along")]
    for name, moment, zero in (("start_offset", "start", -start), ("end_offset", "end", end + 0.0)):
        if name in arguments:
            own = replace(modifiers, at=moment) if modifiers.at == "all" else modifiers  # type: ignore[arg-type]
            relation = own.position(arguments.span(name, Number(LENGTH)), behind=name == "end_offset")
            relations.append(replace(relation, name=name, measure=relation.measure + zero))
    draft.relations[arguments.scope.phase] += relations[len(relations) > 1 and modifiers.at != "all" :]


def distance_along_route(actor: str, call: Call, scope: Scope) -> Value:
    arguments = Arguments(call, scope, ("route", "from"))
    route = route_in(arguments, "route")
    scope.draft.network.take(actor, route, call.location)
    from_end = arguments.member("from", "route_distance_enum", ("from_start", "from_end")) == "from_end"
    distance = (
        Fact(route, "end") - State(actor, "s") if from_end else State(actor, "s") - Fact(route, "start")
    )
    return Scalar(distance, Number(LENGTH))


def _roads_follow_in_junction(arguments: Arguments, label: str | None) -> None:
    scope, origin = arguments.scope, arguments.scope.program.origin(arguments.call.location)
    way = scope.draft.columns.claim(scope.instance.path(label or "way"))
    routes = {part: route_in(arguments, part) if part in arguments else f"{way}.{part}" for part in PARTS}
    junction = route_in(arguments, "junction", ("junction",)) if "junction" in arguments else None
    scope.draft.network.passages.append(Passage(way, junction, routes, frozenset(arguments.nodes), origin))
    own = routes["resulting_route"]
    _require_member(arguments, "direction", "junction_direction", Fact(own, "direction"))
    _require_in(arguments, "clockwise_count", Fact(own, "clockwise_count"))
    _require_in(arguments, "number_of_roads", Fact(own, "arms"))


def _routes_overlap(arguments: Arguments, _: str | None) -> None:
    arguments.member("overlap_kind", "route_overlap_kind", ["any"])
    _require(arguments, Fact(route_in(arguments, "route1"), "meets", route_in(arguments, "route2")))


def _routes_are_opposite(arguments: Arguments, _: str | None) -> None:
    arguments.refuse("containing_road", "lateral_overlap")
    _require(arguments, Fact(route_in(arguments, "route1"), "opposite", route_in(arguments, "route2")))


def _number_of_lanes(arguments: Arguments, _: str | None) -> None:
    arguments.member("lane_type", "lane_type", ["driving"])
    arguments.refuse("lane_use", "directionality")
    _require_in(arguments, "num_of_lanes", Fact(route_in(arguments, "route"), "lanes"))


def _path_min_lanes(arguments: Arguments, _: str | None) -> None:
    require_msdl(arguments.call.location, "'path_min_lanes'", "'keep(ROUTE.min_lanes >= N)'")
    route_in(arguments, "path")
    _require(arguments, apply(">=", ROAD_LANES, arguments.span("min_lanes", UINT).low))


def _lane_side(arguments: Arguments, _: str | None) -> None:
    arguments.refuse("count", "lane_section")
    first, second = (route_in(arguments, name, ("lane",)) for name in ("lane1", "lane2"))
    side = scalar(
        arguments["side"], arguments.scope, arguments.scope.program.standard_enum("side_left_right")
    )
    require_static(side, arguments["side"].location)
    # The enum is [left, right], so its value is whether the first lane is on the right.
    arguments.scope.draft.network.on_the_right[first, second] = side.expression, arguments.call.location


def _crossing_connects(arguments: Arguments, _: str | None) -> None:
    draft, location = arguments.scope.draft, arguments.call.location
    name = route_in(arguments, "crossing", ("crossing",))
    if name in draft.network.crossings:
        raise InputError(f"the crossing '{name}' is connected twice", location, "Remove one of the two.")

    def chosen(argument: str, column: str, of: Number) -> Expression:
        value = draft.parameter(draft.columns.claim(f"{name}.{column}"), of, location).expression
        if argument in arguments:
            span = arguments.span(argument, of)
            _require(arguments, between(value, span.low, span.high))
        else:
            draft.implied.add(value)
        return value

    angle = (
        chosen("start_angle", "angle", Number(ANGLE)) if "start_angle" in arguments else Constant(math.pi / 2)
    )
    crossing = Crossing(
        name,
        chosen("start_s_coord", "position", Number(LENGTH)),
        angle,
        arguments.scope.program.origin(location),
    )
    lanes = tuple(
        route_in(arguments, end, ("lane",)) for end in ("start_lane", "end_lane") if end in arguments
    )
    draft.network.crossings[name] = crossing, lanes


_JUNCTION = ("junction", "in_road", "out_road", "direction", "clockwise_count", "number_of_roads", *PARTS[2:])
MODIFIERS: dict[str, tuple[Callable[[Arguments, str | None], None], tuple[str, ...]]] = {
    "roads_follow_in_junction": (_roads_follow_in_junction, _JUNCTION),
    "routes_overlap": (_routes_overlap, ("route1", "route2", "overlap_kind")),
    "routes_are_opposite": (_routes_are_opposite, ("route1", "route2", "containing_road", "lateral_overlap")),
    "number_of_lanes": (
        _number_of_lanes,
        ("route", "num_of_lanes", "lane_type", "lane_use", "directionality"),
    ),
    "path_min_lanes": (_path_min_lanes, ("path", "min_lanes")),
    "lane_side": (_lane_side, ("lane1", "side", "lane2", "count", "lane_section")),
    "crossing_connects": (
        _crossing_connects,
        ("crossing", "start_lane", "end_lane", "start_s_coord", "start_angle"),
    ),
}
"""Each with its arguments, in order."""


def apply_to_map(name: str, application: Application, scope: Scope) -> Instance | None:
    """Gives what the label of `roads_follow_in_junction` stands for: its routes."""
    lower, ordered = MODIFIERS[name]
    lower(Arguments(application.call, scope, ordered), application.label)
    if name != "roads_follow_in_junction":
        return None
    passage, route = scope.draft.network.passages[-1], scope.program.standard_type("route")
    members = {}
    for part, own in passage.routes.items():
        inner = Scope(scope.draft, Instance(route, own, scope.phase), scope.phase)
        for member, read in ROAD_MEMBERS.items():
            if member.startswith("route."):
                inner.instance.members[member.removeprefix("route.")] = Lazy(member, partial(read, inner))
        members[part] = known(inner.instance)
    return Instance(scope.program.standard_type("junction"), passage.name, scope.phase, members)


def _fact(what: str, of: ScalarType | str, scope: Scope, location: Location) -> Value:
    scope.draft.network.mention(scope.instance.name, location)
    return Scalar(
        Fact(scope.instance.name, what), scope.program.standard_enum(of) if isinstance(of, str) else of
    )


def _yields_to(route: str, call: Call, scope: Scope) -> Value:
    scope.draft.network.mention(route, call.location)
    return Scalar(Fact(route, "yields_to", route_in(Arguments(call, scope, ["route"]), "route")), BOOL)


def _red_for(scope: Scope, location: Location) -> Value:
    draft, route = scope.draft, scope.instance.name
    draft.network.mention(route, location)
    value = draft.parameter(draft.columns.claim(f"{route}.red_for"), Number(TIME), location)
    draft.network.red_for[route] = value.expression
    return value


ROAD_MEMBERS: dict[str, Callable[[Scope, Location], Value]] = {
    "route.min_lanes": partial(_fact, "lanes", UINT),
    "route.max_lanes": partial(_fact, "lanes", UINT),
    "route.length": partial(_fact, "length", Number(LENGTH)),
    "route.sign": partial(_fact, "sign", "road_sign"),
    "route.kind": partial(_fact, "kind", "route_kind"),
    "route.direction": partial(_fact, "direction", "junction_direction"),
    "route.red_for": _red_for,
    "route.yields_to": lambda scope, _: partial(_yields_to, scope.instance.name),
    "physical_object.distance_along_route": lambda scope, _: partial(
        distance_along_route, scope.instance.name
    ),
}
