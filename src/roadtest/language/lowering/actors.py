"""What names stand for in a requirement on a scenario: its actors and parameters, and measures."""

import math
from collections.abc import Callable
from functools import partial

from roadtest.core.errors import InputError, Location
from roadtest.core.units import ACCELERATION, LENGTH, TIME, Dimension
from roadtest.language.declarations.types import BOOL, FLOAT, INT, Enumeration, Number, ScalarType
from roadtest.language.lowering.arguments import Arguments
from roadtest.language.lowering.draft import Draft
from roadtest.language.lowering.evaluation import evaluate
from roadtest.language.lowering.instances import create
from roadtest.language.lowering.measurements import space_gap
from roadtest.language.lowering.operators import joined, mismatch
from roadtest.language.lowering.scope import Scope
from roadtest.language.lowering.values import Function, Instance, Scalar, Value, known
from roadtest.language.parsing.syntax import Call, Literal, Node, Operator, dotted_name
from roadtest.logic.expression import (
    FALSE,
    Constant,
    Expression,
    Measure,
    MeasureName,
    State,
    Variable,
    all_of,
    apply,
    lift,
)
from roadtest.motion.categories import CATEGORIES
from roadtest.scenario.model import Actor, Parameter, Scenario, length_of, width_of

_TYPES = {"pedestrian": "person", "object": "stationary_object"}


def names_in(scenario: Scenario, draft: Draft) -> dict[str, Value]:
    """They are spelt as in the runs table, so some have dots."""
    actors = {actor.name: _instance(actor, draft) for actor in scenario.actors}
    names: dict[str, Value] = {
        each.name: Scalar(Variable(each.name), _type(each)) for each in scenario.parameters
    }
    for size in (size_of(actor) for actor in actors for size_of in (length_of, width_of)):
        names[size.name] = Scalar(size, Number(LENGTH))
    if scenario.ego:
        others: list[Value] = [actor for name, actor in actors.items() if name != scenario.ego]
        names = {"ego": actors[scenario.ego], "others": others, **names}
    return {**names, **actors}


def resolve_names(formula: Node, names: dict[str, Value]) -> dict[Node, Value]:
    resolved: dict[Node, Value] = {}
    for node in formula.walk():
        if (name := dotted_name(node)) and "." in name and name in names:
            resolved[node] = names[name]
        # As over signals, 1 / 2 is a half. In a scenario it is 0, which would let anything pass.
        for operand in node.operands if isinstance(node, Operator) and node.symbol == "/" else ():
            if isinstance(operand, Literal) and type(operand.value) is int and not operand.unit:
                resolved[operand] = Scalar(lift(operand.value), FLOAT)
    return resolved


def measures_in(scenario: Scenario) -> dict[str, Function]:
    actors = {actor.name: actor for actor in scenario.actors}
    pairs: dict[str, tuple[Callable[[Actor, Actor], Expression], Dimension]] = {
        "distance": (partial(_of_boxes, "distance"), LENGTH),
        "ttc": (partial(_of_boxes, "time_to_collision"), TIME),
        "gap": (_gap, LENGTH),
        "headway": (_headway, TIME),
    }
    return {name: partial(_least, actors, *pair) for name, pair in pairs.items()} | {"jerk": _jerk}


def _instance(actor: Actor, draft: Draft) -> Instance:
    category = list(CATEGORIES)[int(actor.category.value)] if isinstance(actor.category, Constant) else ""
    definition = draft.program.standard_type(_TYPES.get(category, "vehicle"))
    instance = create(draft, definition, actor.name, "", definition.location, {})
    if instance.is_vehicle:
        of = draft.program.standard_enum("vehicle_category")
        instance.members["vehicle_category"] = known(Scalar(actor.category, of))
    return instance


def _type(parameter: Parameter) -> ScalarType:
    of = parameter.type
    if of.kind == "choice":
        return Enumeration(parameter.name, {name: index for index, name in enumerate(of.members)}, of.members)
    return BOOL if of.kind == "boolean" else INT if of.kind == "integer" else Number(of.dimension)


def _name_of(value: Value, location: Location) -> str:
    if not isinstance(value, Instance) or not value.is_on_road or value.definition.kind != "actor":
        raise mismatch("actor", value, location)
    return value.name


def _least(
    actors: dict[str, Actor],
    measure: Callable[[Actor, Actor], Expression],
    dimension: Dimension,
    call: Call,
    scope: Scope,
) -> Value:
    """Between an actor and another, or each other one of a list."""
    arguments = Arguments(call, scope, ("actor", "reference"))
    first, second = arguments["actor"], arguments["reference"]
    own, given = _name_of(evaluate(first, scope), first.location), evaluate(second, scope)
    names = [_name_of(each, second.location) for each in (given if isinstance(given, list) else [given])]
    if own in names and not isinstance(given, list):
        raise InputError(f"'{own}' cannot be its own reference", second.location, "Name another actor.")
    values = [measure(actors[own], actors[name]) for name in names if name != own]
    return Scalar(joined("min", values or [lift(math.inf)]), Number(dimension))


def _of_boxes(name: MeasureName, actor: Actor, other: Actor) -> Expression:
    return Measure(name, (actor.name, other.name))


def _in_path(actor: Actor, other: Actor) -> Expression:
    if actor.route != other.route:
        return FALSE
    apart = apply("abs", State(actor.name, "t") - State(other.name, "t"))
    return apply("<", apart * 2, width_of(actor.name) + width_of(other.name))


def _gap(actor: Actor, other: Actor) -> Expression:
    return apply("if", _in_path(actor, other), apply("abs", space_gap(other.name, actor.name)), math.inf)


def _headway(actor: Actor, other: Actor) -> Expression:
    speed, ahead = State(actor.name, "speed"), apply(">=", State(other.name, "s"), State(actor.name, "s"))
    return apply("if", all_of(ahead, apply(">", speed, 0)), _gap(actor, other) / speed, math.inf)


def _jerk(call: Call, scope: Scope) -> Value:
    node = Arguments(call, scope, ("actor",))["actor"]
    actor = _name_of(evaluate(node, scope), node.location)
    return Scalar(State(actor, "jerk"), Number(ACCELERATION.times(TIME, -1)))
