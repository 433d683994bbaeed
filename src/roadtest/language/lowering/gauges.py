"""The functions of a requirement on a scenario. `campaign.evidence` reads what they lower to."""

import math
from collections.abc import Callable, Collection
from functools import partial

from roadtest.core.errors import InputError, suggest
from roadtest.core.units import ACCELERATION, LENGTH, SPEED, TIME, Dimension
from roadtest.language.declarations.types import BOOL, FLOAT, Number, ScalarType
from roadtest.language.lowering.actors import actor_in, name_of
from roadtest.language.lowering.arguments import Arguments
from roadtest.language.lowering.evaluation import constant, evaluate, scalar
from roadtest.language.lowering.measurements import space_gap
from roadtest.language.lowering.operators import joined
from roadtest.language.lowering.regions import REGIONS, label_in
from roadtest.language.lowering.scope import Scope
from roadtest.language.lowering.values import Region, Scalar, Value
from roadtest.language.parsing.syntax import Call
from roadtest.logic.expression import FALSE, Expression, Measure, MeasureName, State, all_of, apply, lift
from roadtest.logic.formula import Gauge
from roadtest.scenario.model import Actor, Scenario, width_of

_OF_AN_ACTOR: dict[str, ScalarType] = {
    **dict.fromkeys(("road_margin", "to_stop_line"), Number(LENGTH)),
    **dict.fromkeys(("speed_limit", "allowed_speed"), Number(SPEED)),
    **dict.fromkeys(("traffic_light", "red_light", "green_light", "stop_sign", "yield_sign"), BOOL),
    **dict.fromkeys(("has_speed_limit", "could_stop"), BOOL),
    "idle_time": Number(TIME),
}
_OF_THE_TEST: dict[str, ScalarType] = {
    **dict.fromkeys(("driven", "had_its_time"), BOOL),
    **dict.fromkeys(("to_goal", "lost_distance"), Number(LENGTH)),
    "planned_wait": Number(TIME),
}
_RSS = {
    "reaction": (TIME, 0.75),
    "acceleration": (ACCELERATION, 3.0),
    "braking": (ACCELERATION, 6.0),
    "lead_braking": (ACCELERATION, 6.0),
}
"""The defaults are those of the driver `rss`, as are the lateral constants."""
_LATERAL_ACCELERATION, _LATERAL_MARGIN = 1.0, 0.3


def gauges_in(scenario: Scenario, sensors: Collection[str]) -> dict[str, Value]:
    pair = partial(_over_pairs, {actor.name: actor for actor in scenario.actors})
    return {
        "distance": partial(pair, partial(_of_boxes, "distance"), LENGTH),
        "ttc": partial(pair, partial(_of_boxes, "time_to_collision"), TIME),
        "gap": partial(pair, _gap, LENGTH),
        "headway": partial(pair, _headway, TIME),
        "pet": partial(pair, lambda actor, other: Gauge("pet", (actor.name, other.name)), TIME),
        "rss_distance": partial(pair, _rss_distance, LENGTH, settings=_RSS, greatest=True),
        "rss_margin": partial(pair, _rss_margin, LENGTH, settings=_RSS),
        "jerk": _jerk,
        "signal": _signal,
        "sensor_lost": partial(_sensor_lost, sensors),
        **{name: partial(_of_an_actor, name) for name in _OF_AN_ACTOR},
        **{name: partial(_of_the_test, name) for name in _OF_THE_TEST},
        **REGIONS,
    }


def _of_an_actor(name: str, call: Call, scope: Scope) -> Value:
    return Scalar(Gauge(name, (actor_in(Arguments(call, scope, ("actor",))),)), _OF_AN_ACTOR[name])


def _of_the_test(name: str, call: Call, scope: Scope) -> Value:
    Arguments(call, scope, ())
    return Scalar(Gauge(name), _OF_THE_TEST[name])


def _jerk(call: Call, scope: Scope) -> Value:
    actor = actor_in(Arguments(call, scope, ("actor",)))
    return Scalar(State(actor, "jerk"), Number(ACCELERATION.times(TIME, -1)))


def _signal(call: Call, scope: Scope) -> Value:
    return Scalar(Gauge("signal", label=label_in(Arguments(call, scope, ("name",)), "name")), FLOAT)


def _sensor_lost(sensors: Collection[str], call: Call, scope: Scope) -> Value:
    if "name" not in (arguments := Arguments(call, scope, ("name",))):
        return Scalar(Gauge("sensor_lost"), BOOL)
    if (name := label_in(arguments, "name")) not in sensors:
        remedy = suggest(name, sensors) or "Give the sensors with --sensor."
        raise InputError(f"there is no sensor '{name}'", arguments["name"].location, remedy)
    return Scalar(Gauge("sensor_lost", label=name), BOOL)


def _over_pairs(
    actors: dict[str, Actor],
    measure: Callable[..., Expression],
    dimension: Dimension,
    call: Call,
    scope: Scope,
    settings: dict[str, tuple[Dimension, float]] | None = None,
    greatest: bool = False,
) -> Value:
    """Between an actor and another, or the least over the others of a list."""
    arguments = Arguments(call, scope, ("actor", "reference"), tuple(settings or ()))
    own, second = actor_in(arguments), arguments["reference"]
    given = evaluate(second, scope)
    if isinstance(given, Region) and call.name == "distance":
        return Scalar(-given.depth(own, True), Number(LENGTH))
    names = [name_of(each, second.location) for each in (given if isinstance(given, list) else [given])]
    if own in names and not isinstance(given, list):
        raise InputError(f"'{own}' cannot be its own reference", second.location, "Name another actor.")
    chosen = {name: _setting(arguments, name, *usual) for name, usual in (settings or {}).items()}
    values = [measure(actors[own], actors[name], **chosen) for name in names if name != own]
    pick, nothing = ("max", 0.0) if greatest else ("min", math.inf)
    return Scalar(joined(pick, values or [lift(nothing)]), Number(dimension))


def _setting(arguments: Arguments, name: str, dimension: Dimension, usual: float) -> float:
    if name not in arguments:
        return usual
    node, scope = arguments[name], arguments.scope
    value = constant(scalar(node, scope, Number(dimension)), scope, node.location)
    if not 0 <= value < math.inf or (not value and name.endswith("braking")):
        raise InputError(f"'{name}' cannot be {value:g}", node.location, "Give a finite value above 0.")
    return value


def _of_boxes(name: MeasureName, actor: Actor, other: Actor) -> Expression:
    return Measure(name, (actor.name, other.name))


def _in_path(actor: Actor, other: Actor) -> Expression:
    if actor.route != other.route:
        return FALSE
    apart = apply("abs", State(actor.name, "t") - State(other.name, "t"))
    return apply("<", apart * 2, width_of(actor.name) + width_of(other.name))


def _is_ahead(actor: Actor, other: Actor) -> Expression:
    return (
        apply(">=", State(other.name, "s"), State(actor.name, "s")) if actor.route == other.route else FALSE
    )


def _gap(actor: Actor, other: Actor) -> Expression:
    return apply("if", _in_path(actor, other), apply("abs", space_gap(other.name, actor.name)), math.inf)


def _headway(actor: Actor, other: Actor) -> Expression:
    speed = State(actor.name, "speed")
    follows = all_of(_is_ahead(actor, other), apply(">", speed, 0))
    return apply("if", follows, _gap(actor, other) / speed, math.inf)


def _stopping(speed: Expression, reaction: float, acceleration: float, braking: float) -> Expression:
    """The way covered by one that speeds up while it reacts, and then brakes."""
    then = apply("max", speed + acceleration * reaction, 0)
    return (speed + 0.5 * acceleration * reaction) * reaction + then * then * (0.5 / braking)


def _rss_distance(actor: Actor, other: Actor, lead_braking: float, **own: float) -> Expression:
    lead = State(other.name, "speed")
    needed = _stopping(State(actor.name, "speed"), **own) - lead * lead * (0.5 / lead_braking)
    return apply("if", _is_ahead(actor, other), apply("max", needed, 0), 0)


def _rss_margin(actor: Actor, other: Actor, **settings: float) -> Expression:
    """Two are safe while they are far enough apart along the road, or across it."""
    apart = State(other.name, "t") - State(actor.name, "t")
    side = apply("if", apply("<", apart, 0), -1, 1)
    own, others = (
        _stopping(speed, settings["reaction"], _LATERAL_ACCELERATION, _LATERAL_ACCELERATION)
        for speed in (State(actor.name, "lateral_speed") * side, -State(other.name, "lateral_speed") * side)
    )
    bodies = (width_of(actor.name) + width_of(other.name)) * 0.5
    across = apply("abs", apart) - bodies - apply("max", own + others + _LATERAL_MARGIN, 0)
    along = space_gap(other.name, actor.name) - _rss_distance(actor, other, **settings)
    # The lateral margin of one in the same lane is much the same whatever the gap.
    either = apply("if", _in_path(actor, other), along, apply("max", along, across))
    return apply("if", _is_ahead(actor, other), either, math.inf)
