"""From a `do` to the tree of phases. Relations are kept in the draft and attached at the end."""

from contextlib import nullcontext
from dataclasses import replace
from typing import cast, get_args

from roadtest.core.errors import InputError, Location
from roadtest.core.units import TIME
from roadtest.language.declarations.types import Definition, Number
from roadtest.language.lowering import weather
from roadtest.language.lowering.actions import Invocation, declare_branches, duration_in, in_branch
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
from roadtest.language.lowering.manoeuvres import ACTIONS
from roadtest.language.lowering.scope import Scope
from roadtest.language.lowering.values import Instance, Label
from roadtest.language.parsing.source import is_msdl
from roadtest.language.parsing.syntax import Access, Directive, Name, Node, Step, Trigger
from roadtest.language.refusals import unsupported
from roadtest.scenario.model import Overlap, Phase


def behavior_of(definition: Definition, location: Location) -> Step | Directive:
    """What a scenario or a user's action does."""
    if definition.kind == "action" and definition.standard_names:
        raise unsupported(f"inheriting from the action '{definition.standard_names[-1]}'", location)
    if not definition.behaviors:
        raise InputError(
            f"'{definition}' does nothing", location, f"Give it a 'do' at {definition.location}."
        )
    return _step(definition.behaviors[0].parts[0])


def _step(node: Node) -> Step | Directive:
    assert isinstance(node, Step | Directive)
    return node


def phase_name(step: Step | Directive, instance: Instance, parent: str | None) -> str:
    """The name that a step would like; the draft makes it unique."""
    if isinstance(step, Directive):
        return instance.path(step.label or step.word)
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


def _lower(step: Step | Directive, scope: Scope) -> Phase:
    with scope.draft.budget.deeper(step.location):
        if isinstance(step, Directive):
            phase, target = _directive(step, scope), Target(None)
        else:
            phase, target = (_compose if step.steps else _invoke)(step, scope)
    if step.label:
        scope.instance.labels.setdefault(step.label, []).append(Label(scope.phase, target.invoked))
    return phase


def _directive(directive: Directive, scope: Scope) -> Phase:
    part, origin = directive.parts[0], scope.program.origin(directive.location)
    if isinstance(part, Trigger):
        scope.draft.awaited[scope.phase].append((part, scope))
        return Phase(scope.phase, "wait", origin)
    scope.draft.emits.append((directive, scope.phase, scope))
    return Phase(scope.phase, "instant", origin)


def _operator(step: Step, scope: Scope) -> Phase:
    operator, origin = step.call.name, scope.program.origin(step.location)
    if operator in ("serial", "one_of"):
        duration = duration_in(Arguments(step.call, scope, ["duration"]))
        return Phase(scope.phase, "serial" if operator == "serial" else "one_of", origin, duration)
    if operator not in ("parallel", "mix"):
        raise unsupported(f"'{operator}'", step.call.location)
    offsets = ("start_to_start", "end_to_end")
    arguments = Arguments(step.call, scope, ["duration"], ("overlap", *offsets))
    starts, ends = (arguments.span(name, Number(TIME)) if name in arguments else None for name in offsets)
    usual = (
        "any" if starts or operator == "mix" else "equal" if is_msdl(step.location) and not ends else "start"
    )
    overlap = cast(Overlap, arguments.member("overlap", "overlap", (usual, *get_args(Overlap))))
    return Phase(
        scope.phase,
        "parallel",
        origin,
        duration_in(arguments),
        overlap=overlap,
        start_to_start=starts,
        end_to_end=ends,
    )


def _compose(step: Step, scope: Scope) -> tuple[Phase, Target]:
    phase, draft = _operator(step, scope), scope.draft
    children, members = [], []
    for index, child in enumerate(map(_step, step.steps)):
        name, known = (
            draft.phase(phase_name(child, scope.instance, scope.phase), child.location),
            len(draft.instances),
        )
        with in_branch(scope, index) if phase.kind == "one_of" else nullcontext():
            children.append(_lower(child, replace(scope, phase=name)))
        members.append(draft.instances[known:])
    if phase.kind == "one_of":
        prefix = scope.instance.path("")
        declare_branches(scope, [child.name.removeprefix(prefix) for child in children], phase.origin)
    if step.call.name == "mix":
        draft.mixes.append(members)
        children = [replace(child, mixed=True) for child in children]
    target = Target(own_actor(scope, step))
    apply_block(step.modifiers, scope, target)
    return replace(phase, children=tuple(children)), target


def _invoke(step: Step, scope: Scope) -> tuple[Phase, Target]:
    definition, actor = resolve(step.call, scope, own_actor(scope, step), modifier=False)
    if not definition.standard or definition.kind == "scenario":
        return _sub_scenario(definition, actor, step, scope)
    if definition.name not in (*ACTIONS, *weather.ACTIONS):
        raise unsupported(f"the action '{definition.name}'", step.call.location)
    if definition.members:
        raise unsupported(f"extending the action '{definition}'", definition.members[0].location)
    origin, target = scope.program.origin(step.location), Target(actor, definition)
    if definition.name in weather.ACTIONS:
        arguments = Arguments(step.call, scope, weather.ACTIONS[definition.name], ["duration"])
        weather.set_environment(arguments)
        phase = Phase(scope.phase, "setting", origin, duration_in(arguments))
    else:
        assert actor
        action = ACTIONS[definition.name]
        arguments = Arguments(step.call, scope, action.ordered, (*action.named, "duration"))
        drive = Phase(scope.phase, "drive", origin, duration_in(arguments), actor=actor.name)
        phase = action.lower(Invocation(arguments, drive))
    apply_block(step.modifiers, scope, target)
    return phase, target


def _sub_scenario(
    definition: Definition, actor: Instance | None, step: Step, scope: Scope
) -> tuple[Phase, Target]:
    body = behavior_of(definition, step.call.location)
    parameters = list(definition.parameters)
    arguments = Arguments(step.call, scope, parameters, ["duration"])
    duration = None if "duration" in parameters else duration_in(arguments)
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
