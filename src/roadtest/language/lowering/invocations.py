"""Applies modifiers, and starts an instance of a scenario or of a user's modifier."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace

from roadtest.core.errors import InputError
from roadtest.language.declarations.types import Definition
from roadtest.language.lowering import roads, weather
from roadtest.language.lowering.arguments import Arguments
from roadtest.language.lowering.evaluation import evaluate
from roadtest.language.lowering.instances import Binding, bindings_in, populate
from roadtest.language.lowering.keeps import assign, constrain, is_constraint
from roadtest.language.lowering.movement import COMMON_ARGUMENTS, MOVEMENTS
from roadtest.language.lowering.operators import mismatch
from roadtest.language.lowering.scope import Scope
from roadtest.language.lowering.values import Instance, Label, Scalar, known
from roadtest.language.parsing.syntax import Access, Application, Call, Directive, Field, Name, Node, Trigger
from roadtest.language.refusals import unsupported
from roadtest.scenario.relations import Modifiers


@dataclass(frozen=True, slots=True)
class Target:
    """What a modifier applies to, if it names no actor itself."""

    actor: Instance | None
    behavior: Definition | None = None
    invoked: Instance | None = None


def own_actor(scope: Scope, at: Node) -> Instance | None:
    read = scope.instance.members.get("actor")
    actor = read(at.location) if read else None
    return actor if isinstance(actor, Instance) else None


def resolve(
    call: Call, scope: Scope, actor: Instance | None, *, modifier: bool
) -> tuple[Definition, Instance | None]:
    """What a call names, and the actor for which it is called."""
    name = call.callee
    if isinstance(name, Access):
        owner = evaluate(name.owner, scope)
        if not isinstance(owner, Instance):
            raise mismatch("actor", owner, name.location)
        actor, name = owner, name.name
    if not isinstance(name, Name):
        raise InputError("this cannot be invoked", call.location, "Name an action, a scenario or a modifier.")
    found = scope.program.invoked(name, actor.definition, modifier=modifier) if actor else None
    if found is None and (modifier or name is call.callee):
        found = scope.program.invoked(name, None, modifier=modifier)
    if found is None:
        raise scope.program.unknown(name, actor.definition if actor else None, modifier=modifier)
    return found, actor


@contextmanager
def started(
    instance: Instance, arguments: Arguments, actor: Instance | None, block: Sequence[Node] = ()
) -> Iterator[Scope]:
    """Fills in an instance from its arguments. `block` is the `with:` of its invocation."""
    definition, caller, location = instance.definition, arguments.scope, arguments.call.location
    draft = caller.draft
    if definition in draft.invoking:
        circle = " -> ".join(map(str, (*draft.invoking[draft.invoking.index(definition) :], definition)))
        raise InputError(f"'{definition}' invokes itself: {circle}", location, "Break the circle.")
    if actor:
        instance.members["actor"] = known(actor)
    parameters = definition.parameters
    given = {name: Binding(node, caller) for name, node in arguments.nodes.items() if name in parameters}
    scope = Scope(draft, instance, instance.phase)
    populate(scope, location, bindings_in(block, caller, through_it=True) | given)
    for name, binding in given.items():
        value = instance.members[name](binding.node.location)
        if isinstance(value, Scalar):
            assign(value, binding.node, caller, caller.program.origin(location))
    draft.invoking.append(definition)
    with draft.budget.deeper(location):
        yield scope
    draft.invoking.pop()


def apply_block(members: Sequence[Node], scope: Scope, target: Target) -> None:
    """A `with:` block. The scope's phase is the one that it modifies."""
    scope = scope.binding("it", target.invoked) if target.invoked else scope
    for member in members:
        if is_constraint(member):
            constrain(member, scope)
        elif isinstance(member, Directive):
            assert isinstance(member.parts[0], Trigger)
            scope.draft.awaited[scope.phase].append((member.parts[0], scope))
        elif isinstance(member, Application) and member.keyword:
            raise InputError(
                f"'{member.keyword}' cannot stand here", member.location, "Move it out of the 'do'."
            )
        elif isinstance(member, Application):
            apply_modifier(member, scope, target)


def apply_own_modifiers(scope: Scope, target: Target) -> None:
    """The modifiers that stand among the members of a scenario or of another modifier."""
    for member in scope.instance.definition.all_members:
        if isinstance(member, Application) and not member.keyword:
            apply_modifier(member, scope, target)


def apply_modifier(application: Application, scope: Scope, target: Target) -> None:
    call, draft = application.call, scope.draft
    draft.budget.spend(call.location, 10)
    definition, actor = resolve(call, scope, target.actor, modifier=True)
    on_map = definition.standard and definition.name in roads.MODIFIERS
    routes = roads.apply_to_map(definition.name, application, scope) if on_map else None
    if application.label:
        scope.instance.labels.setdefault(application.label, []).append(Label(scope.phase, routes))
    if on_map:
        return
    if not definition.standard:
        _apply_declared(definition, application, scope, replace(target, actor=actor))
    elif definition.name == "set_weather":
        weather.set_environment(Arguments(call, scope, weather.ACTIONS[definition.name]))
    elif (movement := MOVEMENTS.get(definition.name)) is None:
        raise unsupported(f"the modifier '{definition.name}'", call.location)
    elif actor is None or not actor.is_on_road:
        remedy = f"Put it in the 'with:' of a drive, or write 'VEHICLE.{call.name}(...)'."
        raise InputError(f"'{call.name}' does not know which vehicle is meant", call.location, remedy)
    else:
        arguments = Arguments(call, scope, movement.ordered, (*movement.named, *COMMON_ARGUMENTS))
        modifiers = Modifiers(actor.name, scope.program.origin(call.location))
        draft.relations[scope.phase] += movement.relations(arguments, modifiers)


def _apply_declared(definition: Definition, application: Application, scope: Scope, target: Target) -> None:
    call = application.call
    if not any(not isinstance(member, Field) or member.modifiers for member in definition.members):
        remedy = f"Give it a body at {definition.location}, or remove it."
        raise unsupported(
            f"the modifier '{definition}', which is declared without a meaning,", call.location, remedy
        )
    if definition.modifies and not (target.behavior and definition.modifies in target.behavior.lineage):
        cause = f"'{definition}' modifies only '{definition.modifies}'"
        raise InputError(cause, call.location, f"Put it in the 'with:' of '{definition.modifies}'.")
    wanted = (
        scope.instance.path(application.label) if application.label else f"{scope.phase}.{definition.name}"
    )
    instance = Instance(definition, scope.draft.columns.claim(wanted), scope.phase)
    if target.invoked:
        instance.members["it"] = known(target.invoked)
    with started(instance, Arguments(call, scope, list(definition.parameters)), target.actor) as inner:
        apply_own_modifiers(inner, target)
