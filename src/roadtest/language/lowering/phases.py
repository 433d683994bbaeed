"""From a `do` to the tree of phases. Relations are kept in the draft and attached at the end."""

from collections.abc import Callable
from dataclasses import replace

from roadtest.core.errors import InputError, Location
from roadtest.core.units import TIME
from roadtest.language.declarations.types import Definition, Number
from roadtest.language.lowering.arguments import Arguments
from roadtest.language.lowering.instances import constraints_on_labels
from roadtest.language.lowering.invocations import (
    Target,
    apply_block,
    apply_own_modifiers,
    own_actor,
    resolve,
    started,
)
from roadtest.language.lowering.keeps import constrain, is_constraint
from roadtest.language.lowering.movement import require_route
from roadtest.language.lowering.scope import Scope
from roadtest.language.lowering.values import Instance, Label
from roadtest.language.parsing.source import is_msdl, require_msdl
from roadtest.language.parsing.syntax import Access, Directive, Name, Node, Step
from roadtest.language.refusals import unsupported
from roadtest.logic.expression import Constant
from roadtest.scenario.model import Phase, Span


def behavior_of(definition: Definition, location: Location) -> Step:
    """What a scenario or a user's action does."""
    if definition.kind == "action" and definition.standard_names:
        raise unsupported(f"inheriting from the action '{definition.standard_names[-1]}'", location)
    if not definition.behaviors:
        raise InputError(
            f"'{definition}' does nothing", location, f"Give it a 'do' at {definition.location}."
        )
    return _step(definition.behaviors[0].parts[0])


def _step(node: Node) -> Step:
    if isinstance(node, Directive):
        raise unsupported(f"'{node.word}'", node.location)
    assert isinstance(node, Step)
    return node


def phase_name(step: Step, instance: Instance, parent: str | None) -> str:
    """The name that a step would like; the draft makes it unique."""
    callee = step.call.callee
    if step.label or not isinstance(callee, Access) or step.call.name != "drive":
        return instance.path(step.label or step.call.name)
    actor = ".".join(node.bare for node in callee.owner.walk() if isinstance(node, Name))
    return f"{parent}.{actor}" if parent else f"{actor}_drive"


def run_scenario(scope: Scope) -> Phase:
    """The phase of a scenario whose parameters are in place. It has the name of the scope's phase."""
    instance = scope.instance
    step = behavior_of(instance.definition, instance.definition.location)
    phase = _lower(step, scope)
    apply_own_modifiers(scope, Target(own_actor(scope, step), instance.definition, instance))
    for member in constraints_on_labels(instance.definition):
        constrain(member, scope)
    return phase


def _lower(step: Step, scope: Scope) -> Phase:
    with scope.draft.budget.deeper(step.location):
        phase, target = (_compose if step.steps else _invoke)(step, scope)
    if step.label:
        scope.instance.labels.setdefault(step.label, []).append(Label(scope.phase, target.invoked))
    return phase


def _duration(arguments: Arguments) -> Span | None:
    if "duration" not in arguments:
        return None
    span = arguments.span("duration", Number(TIME))
    low, high = (end.value if isinstance(end, Constant) else 1 for end in (span.low, span.high))
    if low < 0 or high <= 0:
        raise InputError("a duration must be above 0", arguments["duration"].location, "Give a longer time.")
    return span


def _compose(step: Step, scope: Scope) -> tuple[Phase, Target]:
    operator, origin = step.call.name, scope.program.origin(step.location)
    if operator == "serial":
        phase = Phase(scope.phase, "serial", origin, _duration(Arguments(step.call, scope, ["duration"])))
    elif operator == "parallel":
        offsets = ("start_to_start", "end_to_end")
        arguments = Arguments(step.call, scope, ["duration"], ("overlap", *offsets))
        arguments.refuse(*offsets)
        overlap = arguments.member(
            "overlap", "overlap", ("equal", "start") if is_msdl(step.location) else ("start", "equal")
        )
        phase = Phase(
            scope.phase,
            "parallel",
            origin,
            _duration(arguments),
            overlap="equal" if overlap == "equal" else "start",
        )
    else:
        raise unsupported(f"'{operator}'", step.call.location)
    children = []
    for child in map(_step, step.steps):
        name = scope.draft.phase(phase_name(child, scope.instance, scope.phase), child.location)
        children.append(_lower(child, replace(scope, phase=name)))
    target = Target(own_actor(scope, step))
    apply_block(step.modifiers, scope, target)
    return replace(phase, children=tuple(children)), target


def _invoke(step: Step, scope: Scope) -> tuple[Phase, Target]:
    definition, actor = resolve(step.call, scope, own_actor(scope, step), modifier=False)
    if not definition.standard or definition.kind == "scenario":
        return _sub_scenario(definition, actor, step, scope)
    if definition.name not in ACTIONS:
        raise unsupported(f"the action '{definition.name}'", step.call.location)
    if definition.members:
        raise unsupported(f"extending the action '{definition}'", definition.members[0].location)
    assert actor
    phase, target = ACTIONS[definition.name](step, scope, actor), Target(actor, definition)
    apply_block(step.modifiers, scope, target)
    return phase, target


def _drive(step: Step, scope: Scope, actor: Instance) -> Phase:
    arguments = Arguments(step.call, scope, ["path"], ("duration", "adjust"))
    if "path" in arguments:
        require_route(arguments, "path")
    if "adjust" in arguments:
        # It allows the actor to be steered towards its modifiers, which the director always does.
        require_msdl(arguments["adjust"].location, "'adjust'", "the drive without it")
        arguments.flag("adjust", default=True)
    origin = scope.program.origin(step.location)
    return Phase(scope.phase, "drive", origin, _duration(arguments), actor=actor.name)


ACTIONS: dict[str, Callable[[Step, Scope, Instance], Phase]] = {"drive": _drive}


def _sub_scenario(
    definition: Definition, actor: Instance | None, step: Step, scope: Scope
) -> tuple[Phase, Target]:
    body = behavior_of(definition, step.call.location)
    parameters = list(definition.parameters)
    arguments = Arguments(step.call, scope, parameters, ["duration"])
    duration = None if "duration" in parameters else _duration(arguments)
    prefix = scope.draft.columns.claim(scope.instance.path(step.label or definition.name))
    instance = Instance(definition, prefix, scope.phase)
    # The sub-scenario's `do` is the invocation's phase, unless that has a duration of its own.
    if duration:
        instance.phase = scope.draft.phase(phase_name(body, instance, scope.phase), step.location)
    target = Target(actor, definition, instance)
    with started(instance, arguments, actor if definition.owner else None, step.modifiers) as inner:
        # Keeps come first: they may override a default that the sub-scenario's phases rely on.
        apply_block([each for each in step.modifiers if is_constraint(each)], scope, target)
        phase = run_scenario(inner)
    apply_block([each for each in step.modifiers if not is_constraint(each)], scope, target)
    if duration:
        phase = Phase(scope.phase, "serial", scope.program.origin(step.location), duration, (phase,))
    return phase, target
