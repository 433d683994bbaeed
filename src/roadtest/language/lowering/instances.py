"""Makes instances: their fields become parameters and actors, and their keeps constraints."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import partial

from roadtest.core.errors import Location
from roadtest.language.declarations.imports import STANDARD_FILE
from roadtest.language.declarations.types import Collection, Definition, ScalarType
from roadtest.language.lowering.draft import Draft
from roadtest.language.lowering.evaluation import convert, evaluate, require_static
from roadtest.language.lowering.events import note_handler, read_event
from roadtest.language.lowering.inheritance import narrow, note_special_cases, require_condition
from roadtest.language.lowering.keeps import assign, constrain
from roadtest.language.lowering.measurements import MEMBERS
from roadtest.language.lowering.methods import call_method
from roadtest.language.lowering.roads import ROAD_MEMBERS, ROUTES
from roadtest.language.lowering.sampling import read_variable
from roadtest.language.lowering.scope import Scope
from roadtest.language.lowering.values import Instance, Lazy, Scalar, Value, known
from roadtest.language.lowering.weather import ENVIRONMENT
from roadtest.language.parsing.syntax import (
    Access,
    Directive,
    Event,
    Field,
    Keep,
    Method,
    Name,
    Node,
    Operator,
    Step,
)
from roadtest.language.refusals import unsupported

IMPLICIT_ACTORS = ("dut", "sut", "traffic", "top", "map", "environment")
IMPLICIT_VEHICLE = ("dut.car", "dut.vehicle", "sut.car", "sut.vehicle")


@dataclass(frozen=True, slots=True)
class Binding:
    """What a field of an actor, struct, list or range type stands for: those are shared, not solved."""

    node: Node
    scope: Scope


def bindings_in(members: Iterable[Node], scope: Scope, *, through_it: bool) -> dict[str, Binding]:
    """What `keep(it.field == value)`, or else `keep(field == value)`, would bind."""
    found: dict[str, Binding] = {}
    for member in members:
        match member:
            case Keep(default=False, condition=Operator(symbol="==", operands=(left, right))):
                if through_it and isinstance(left, Access) and _is_it(left.owner):
                    found.setdefault(left.name.bare, Binding(right, scope))
                elif not through_it and isinstance(left, Name):
                    found.setdefault(left.bare, Binding(right, scope))
    return found


def _is_it(node: Node) -> bool:
    return isinstance(node, Name) and node.text == "it"


def create(
    draft: Draft,
    definition: Definition,
    name: str,
    phase: str,
    location: Location,
    given: Mapping[str, Binding],
) -> Instance:
    """An instance of a struct or an actor."""
    instance = Instance(definition, name, phase)
    nearest = definition.standard_names[-1:]
    if instance.is_vehicle:
        instance.members["vehicle_category"] = known(draft.vehicle(name, location))
    elif instance.category:
        draft.actor(name, instance.category, location)
    elif definition.kind not in ("struct", "actor"):
        raise unsupported(
            f"a field that holds the {definition.kind} '{definition}'", location, "Invoke it in 'do'."
        )
    elif nearest and nearest[0] not in (*ROUTES, "junction", *IMPLICIT_ACTORS, "osc_actor"):
        raise unsupported(f"the {definition.kind} type '{nearest[0]}'", location)
    draft.network.types[name] = "".join(nearest)
    scope = Scope(draft, instance, phase)
    populate(scope, location, given)
    if instance.is_on_road:
        # An extension of `bounding_box` holds for every vehicle, whether its box is mentioned or not.
        instance.members["bounding_box"](location)
    return instance


def populate(scope: Scope, location: Location, given: Mapping[str, Binding]) -> None:
    """Declares the members of the scope's instance, then applies its constraints in their order."""
    draft, instance = scope.draft, scope.instance
    members = instance.definition.all_members
    draft.budget.spend(location, len(members))
    draft.instances.append(instance)
    bindings = {**bindings_in(members, scope, through_it=False), **given}
    for ancestor in instance.definition.lineage:
        for member in ancestor.members:
            if isinstance(member, Event):
                # A bare `event start` only repeats what every behaviour has.
                if member.trigger or member.name not in ("start", "end"):
                    instance.events[member.name] = Lazy(member.name, partial(read_event, member, scope))
            elif isinstance(member, Field | Method):
                if member.location.file == STANDARD_FILE:
                    standard = partial(_standard_member, f"{ancestor.name}.{member.name}", scope)
                    instance.members.setdefault(member.name, Lazy(member.name, standard))
                else:
                    instance.members[member.name] = declare(member, scope, bindings.get(member.name))
    late = constraints_on_labels(instance.definition)
    with draft.budget.deeper(location):
        for ancestor in instance.definition.lineage:
            require_condition(ancestor, scope, location)
            for member in ancestor.members:
                if isinstance(member, Directive) and member.word == "on":
                    note_handler(member, scope)
                elif isinstance(member, Field) and member.location.file != STANDARD_FILE:
                    settle(member, instance.members[member.name], scope)
                elif member not in late:
                    constrain(member, scope)
        note_special_cases(scope, location)


def constraints_on_labels(definition: Definition) -> dict[Node, None]:
    """Members such as `keep(first.gap > 5m)`, which must wait until `first` has been invoked."""
    steps = [node for do in definition.behaviors for node in do.walk() if isinstance(node, Step)]
    labels = {step.label for step in steps if not step.steps} - definition.parameters.keys()
    return dict.fromkeys(
        member
        for member in (definition.all_members if labels else ())
        if not isinstance(member, Directive | Field)
        and any(
            isinstance(node, Access) and isinstance(node.owner, Name) and node.owner.text in labels
            for node in member.walk()
        )
    )


def declare(member: Field | Method, scope: Scope, binding: Binding | None) -> Callable[[Location], Value]:
    if isinstance(member, Method):
        return known(partial(call_method, member, scope))
    if member.variable:
        return Lazy(member.name, partial(read_variable, member, scope))
    # Claimed now, so that the entry scenario's fields get their names before anything else does.
    name = scope.draft.columns.claim(scope.instance.path(member.name))
    return Lazy(member.name, partial(_field, member, name, scope, binding))


def settle(field: Field, read: Callable[[Location], Value], scope: Scope) -> None:
    """Applies a parameter's default and its `with:` block."""
    if field.variable:
        return
    is_collection = field.type and field.type.collections
    if is_collection and not field.default and not field.modifiers:
        return
    value = read(field.location)
    if isinstance(value, Scalar) and field.default:
        assign(value, field.default, scope, scope.program.origin(field.location), default=True)
    for member in field.modifiers:
        constrain(member, scope.binding("it", value))


def _field(field: Field, name: str, scope: Scope, binding: Binding | None, location: Location) -> Value:
    draft, of = scope.draft, scope.program.resolve(field.type)
    if isinstance(of, ScalarType):
        return draft.parameter(name, of, field.location)
    binding = binding or bindings_in(field.modifiers, scope, through_it=False).get("it")
    binding = binding or (Binding(field.default, scope) if field.default else None)
    if binding is None:
        if isinstance(of, Collection):
            remedy = f"Give it a value, as in '{field.name}: {of} = [...]'."
            raise unsupported(f"choosing a value for the {of.kind} '{field.name}'", location, remedy)
        inner = bindings_in(field.modifiers, scope, through_it=True)
        return create(draft, of, name, scope.phase, field.location, inner)
    value = evaluate(binding.node, binding.scope, of)
    require_static(value, binding.node.location)
    if isinstance(value, Instance) and isinstance(of, Definition):
        narrow(value, of, draft, binding.node.location)
        if value.is_vehicle:
            draft.actor_names[name] = value.name
        return value
    return convert(value, of, binding.node.location)


def _standard_member(member: str, scope: Scope, location: Location) -> Value:
    draft, owner = scope.draft, scope.instance
    if member in ROAD_MEMBERS:
        return ROAD_MEMBERS[member](scope, location)
    if member in MEMBERS:
        return MEMBERS[member](owner.name)
    if member in ENVIRONMENT:
        return ENVIRONMENT[member](scope, location)
    if member == "physical_object.bounding_box":
        box = Instance(scope.program.standard_type("bounding_box"), owner.name, owner.phase)
        populate(Scope(draft, box, box.phase), location, {})
        return box
    if member in IMPLICIT_VEHICLE:
        return _implicit_vehicle(draft, member, owner.phase, location)
    raise unsupported(f"'{member.partition('.')[2]}' of '{owner.name}'", location)


def _implicit_vehicle(draft: Draft, spelling: str, phase: str, location: Location) -> Instance:
    """All four spellings are one actor, which keeps the name under which it was first met."""
    if spelling in draft.actor_names:
        name = draft.actor_names[spelling]
        return next(each for each in draft.instances if each.name == name and each.is_vehicle)
    name = draft.columns.claim(spelling)
    draft.actor_names = dict.fromkeys(IMPLICIT_VEHICLE, name) | draft.actor_names
    return create(draft, draft.program.standard_type("vehicle"), name, phase, location, {})
