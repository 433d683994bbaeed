"""Events, and the variables that are sampled at them."""

from roadtest.core.errors import InputError, Location, suggest
from roadtest.language.declarations.types import ScalarType
from roadtest.language.lowering.evaluation import convert, evaluate, require_static, scalar
from roadtest.language.lowering.operators import any_scalar, mismatch
from roadtest.language.lowering.scope import Scope, label_of
from roadtest.language.lowering.values import Instance, Label, Scalar, Value
from roadtest.language.parsing.syntax import Access, Call, Event, Field, Name, Node, Sample, Trigger
from roadtest.language.refusals import unsupported
from roadtest.logic.expression import Moment, Sampled

_USE_A_PHASE = "Use the start or end of a phase, as in @label.end."


def moment_of(event: Node, scope: Scope) -> Moment:
    """The moment that an event's name or path stands for."""
    if isinstance(event, Access):
        owner, name = _holder(event.owner, scope), event.name
    elif isinstance(event, Name):
        owner, name = scope.instance, event
    else:
        raise InputError("this is not an event", event.location, _USE_A_PHASE)
    instance = owner.invoked if isinstance(owner, Label) else owner
    events = instance.events if instance else {}
    if name.bare in events:
        moment = events[name.bare](name.location)
        assert isinstance(moment, Moment)
        return moment
    if name.bare in ("start", "end"):
        return Moment(owner.phase, "start" if name.bare == "start" else "end")
    if name.bare == "fail":
        raise unsupported("the event 'fail'", name.location, _USE_A_PHASE)
    phases = [
        f"{label}.{edge}" for label in (instance.labels if instance else ()) for edge in ("start", "end")
    ]
    remedy = suggest(name.bare, ["start", "end", *events, *phases])
    raise InputError(f"unknown event '{name.bare}'", name.location, remedy)


def _holder(node: Node, scope: Scope) -> Instance | Label:
    if isinstance(node, Name) and node.bare in scope.instance.labels:
        return label_of(scope.instance, node)
    value = evaluate(node, scope)
    if not isinstance(value, Instance | Label):
        raise mismatch("label", value, node.location)
    return value


def _triggered(trigger: Trigger, scope: Scope) -> Moment:
    if trigger.condition or not trigger.event:
        timed = isinstance(trigger.condition, Call) and trigger.condition.name
        raise unsupported(
            f"an event on '{timed}'" if timed else "an event with a condition", trigger.location, _USE_A_PHASE
        )
    with scope.draft.budget.deeper(trigger.location):
        return moment_of(trigger.event, scope)


def read_event(event: Event, scope: Scope, location: Location) -> Value:
    if not event.trigger or event.arguments:
        raise unsupported(f"the event '{event.name}', which only 'emit' could raise,", location, _USE_A_PHASE)
    return _triggered(event.trigger, scope)


def read_variable(variable: Field, scope: Scope, location: Location) -> Value:
    if not scope.draft.sampling:
        remedy = "A variable can be covered and recorded. Constraints and modifiers need parameters."
        raise unsupported(f"the variable '{variable.name}' in this place", location, remedy)
    declared = scope.program.resolve(variable.type) if variable.type else None
    sample = variable.default
    if sample is None:
        raise InputError(
            f"nothing gives '{variable.name}' a value", location, "Write '= sample(...)' after it."
        )
    if not isinstance(sample, Sample):
        assert declared
        initial = convert(evaluate(sample, scope, declared), declared, sample.location)
        require_static(initial, sample.location)
        return initial
    if declared is None:
        value = any_scalar(evaluate(sample.value, scope), sample.value.location)
    elif isinstance(declared, ScalarType):
        value = scalar(sample.value, scope, declared)
    else:
        raise unsupported(f"sampling a {declared}", sample.location)
    default = [scalar(sample.default, scope, value.type).expression] if sample.default else []
    return Scalar(Sampled(value.expression, _triggered(sample.trigger, scope), *default), value.type)
