"""The environment's fields and actions."""

from collections.abc import Callable, Iterable
from datetime import UTC, datetime
from functools import partial

from roadtest.core.errors import InputError, Location
from roadtest.core.units import TIME
from roadtest.language.declarations.types import FLOAT, Number
from roadtest.language.lowering.arguments import Arguments
from roadtest.language.lowering.evaluation import constant, require_static, scalar
from roadtest.language.lowering.keeps import assign
from roadtest.language.lowering.scope import Scope
from roadtest.language.lowering.values import Instance, Scalar, Value
from roadtest.language.parsing.syntax import Call
from roadtest.logic.expression import FALSE, Expression, apply, between, lift
from roadtest.scenario.environment import CONDITIONS, MMPH, PREFIX, RAIN, SNOW, VISUAL_RANGE

ACTIONS = {
    "air": ("temperature", "pressure", "relative_humidity"),
    "rain": ("intensity",),
    "snow": ("intensity",),
    "wind": ("speed", "direction"),
    "fog": ("visual_range",),
    "clouds": ("cloudiness",),
    "assign_celestial_position": ("light_source", "azimuth", "elevation"),
    "set_weather": ("kind",),
}
"""With their arguments."""
_USUAL = {
    "rain": (RAIN, 1 * MMPH, 30 * MMPH),
    "snow": (SNOW, 0.2 * MMPH, 5 * MMPH),
    "fog": (VISUAL_RANGE, 30.0, 300.0),
}
"""The range of a kind of weather that is asked for without an amount."""
_BODIES = ("sun", "moon")


def set_environment(arguments: Arguments) -> None:
    action, scope, location = arguments.call.name, arguments.scope, arguments.call.location
    if action == "set_weather":
        return _set_weather(arguments)
    given = [name for name in ACTIONS[action] if name in arguments and name != "light_source"]
    if not given and action in _USUAL:
        return _usual(action, lift(True), arguments)
    if action == "assign_celestial_position":
        action = arguments.instance("light_source").name.removeprefix(PREFIX)
        if action not in _BODIES:
            raise InputError("this is no light source", location, "Give environment.sun or environment.moon.")
    for name in given or ACTIONS[arguments.call.name][-1:]:
        node = arguments[name]
        quantity = scope.draft.environment(f"{PREFIX}{action}.{name}", location)
        assign(quantity, node, scope, scope.program.origin(location))
    return None


def _set_weather(arguments: Arguments) -> None:
    kinds = arguments.scope.program.standard_enum("weather_kind")
    kind = scalar(arguments["kind"], arguments.scope, kinds)
    require_static(kind, arguments["kind"].location)
    for name in _USUAL:
        asked = apply("==", kind.expression, kinds.members.index(name))
        # Rain leaves room for a fog from elsewhere; only clear weather rules the others out.
        if asked != FALSE or kind.expression == lift(kinds.members.index("clear")):
            _usual(name, asked, arguments)


def _usual(kind: str, asked: Expression, arguments: Arguments) -> None:
    draft, location, (quantity, low, high) = arguments.scope.draft, arguments.call.location, _USUAL[kind]
    draft.environment(quantity.name, location)
    fair = apply("==", quantity, CONDITIONS[quantity.name].fair)
    condition = apply("if", asked, between(quantity, low, high), fair)
    draft.constraints.add(
        condition, draft.program.origin(location), default=asked == lift(True), subject=quantity
    )


def _group(name: str, members: Iterable[tuple[str, Callable[[Location], Value]]], scope: Scope) -> Value:
    return Instance(scope.program.standard_type("weather"), PREFIX + name, scope.phase, dict(members))


def _quantities(group: str, scope: Scope, _: Location) -> Value:
    own = [name for name in CONDITIONS if name.startswith(f"{PREFIX}{group}.")]
    return _group(
        group, ((name.rpartition(".")[2], partial(scope.draft.environment, name)) for name in own), scope
    )


def _weather(scope: Scope, _: Location) -> Value:
    groups = ("air", "rain", "snow", "wind", "fog", "clouds")
    return _group("weather", ((group, partial(_quantities, group, scope)) for group in groups), scope)


def _body(name: str, scope: Scope, _: Location) -> Value:
    return _group(name, [("position", partial(_quantities, name, scope))], scope)


def _unix_time(call: Call, scope: Scope) -> Value:
    names = ("year", "month", "day", "hour", "minute", "second", "time_zone")
    arguments = Arguments(call, scope, names)
    year, month, day, hour, minute, second, zone = (
        constant(scalar(arguments[name], scope, FLOAT), scope, call.location) for name in names
    )
    try:
        start = datetime(int(year), int(month), int(day), int(hour), int(minute), tzinfo=UTC)
    except (ValueError, OverflowError) as error:
        raise InputError(f"there is no such time: {error}", call.location, "Correct the date.") from None
    return Scalar(lift(start.timestamp() + second - 3600 * zone), Number(TIME))


ENVIRONMENT: dict[str, Callable[[Scope, Location], Value]] = {
    "environment.weather": _weather,
    "environment.datetime": lambda scope, at: scope.draft.environment(f"{PREFIX}datetime", at),
    "environment.time_of_day": lambda scope, at: scope.draft.environment(f"{PREFIX}time_of_day", at),
    "environment.local_to_unix_time": lambda *_: _unix_time,
    **{f"environment.{name}": partial(_body, name) for name in _BODIES},
}
