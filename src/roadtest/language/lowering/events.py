"""Events: what raises them, and the phases that wait for them."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from roadtest.core.errors import InputError, Location, suggest
from roadtest.core.units import TIME
from roadtest.language.declarations.types import BOOL, Definition, Number
from roadtest.language.lowering.arguments import Arguments
from roadtest.language.lowering.draft import Draft
from roadtest.language.lowering.evaluation import convert, evaluate, require_static, scalar
from roadtest.language.lowering.operators import joined, mismatch
from roadtest.language.lowering.scope import Scope, label_of
from roadtest.language.lowering.values import Cause, Causes, Instance, Label, Value, known
from roadtest.language.parsing.syntax import Access, Call, Directive, Event, Name, Node, Trigger
from roadtest.language.refusals import unsupported
from roadtest.logic.expression import (
    Constant,
    During,
    Earlier,
    Expression,
    Measure,
    Moment,
    Occurrence,
    Since,
    all_of,
    apply,
    rise,
)
from roadtest.scenario.model import Phase, Span, Until
from roadtest.scenario.rewriting import leaves_in

_SECONDS, _ROUNDING = Number(TIME), 1e-9


def moment_of(event: Node, scope: Scope) -> Moment | Occurrence:
    """When an event, named or spelt out as a trigger, is sampled."""
    causes = _triggered(event, scope) if isinstance(event, Trigger) else _named(event, scope)
    condition = joined("or", [cause.condition for cause in causes])
    if isinstance(condition, During):
        return condition.moment
    phases = {cause.phase for cause in causes if cause.phase}
    if len(phases) > 1:
        raise unsupported("an event on conditions of several scenarios", event.location)
    return Occurrence(condition, phases.pop() if phases else scope.draft.instances[0].phase)


def read_event(event: Event, scope: Scope, _: Location) -> Value:
    causes = _triggered(event.trigger, scope) if event.trigger else []
    for node, when, home in scope.draft.emits:
        if _emitted(node, home) == (scope.instance, event.name):
            causes += _raised(event, scope, node, when, home)
    return Causes(tuple(causes))


def note_handler(on: Directive, scope: Scope) -> None:
    trigger, *body = on.parts
    assert isinstance(trigger, Trigger)
    for directive in body:
        assert isinstance(directive, Directive)
        if directive.word == "wait":
            raise InputError(
                "'on' holds only 'emit' and 'call'", directive.location, "Move the wait into the 'do'."
            )
        scope.draft.emits.append((directive, trigger, scope))


def check_emits(draft: Draft) -> None:
    """What nothing listens to must still have a meaning. A `call` can have no effect, as it runs no code."""
    for directive, when, scope in draft.emits:
        if isinstance(when, Trigger):
            _triggered(when, scope)
        if target := _emitted(directive, scope):
            target[0].events[target[1]](directive.location)
        else:
            allowed, draft.allow_external = draft.allow_external, False
            for local, _ in _occasions(when, scope):
                evaluate(directive.parts[0], local)
            draft.allow_external = allowed


def with_endings(phase: Phase, draft: Draft, around: tuple[str, ...] = ()) -> Phase:
    """The tree, with what its `wait` and `until` directives ask for."""
    around = (*around, phase.name)
    phase = replace(phase, children=tuple(with_endings(child, draft, around) for child in phase.children))
    if not (triggers := draft.awaited.get(phase.name)):
        return phase
    location = triggers[0][0].location
    timers = [span for trigger, scope in triggers if (span := _timer(trigger, scope))]
    causes = [
        cause
        for trigger, scope in triggers
        if not _timer(trigger, scope)
        for cause in _triggered(trigger, scope)
    ]
    if phase.until or phase.sweep:
        raise unsupported("'until' on an action that ends by itself", location, "Use it on a drive.")
    if len(timers) + bool(phase.duration) > 1:
        raise InputError("this phase has two durations", location, "Keep one of them.")
    if len(timers) == len(triggers):
        at_once = timers[0].high == Constant(0.0)
        until = Until(Constant(1.0), draft.program.origin(location))
        return replace(phase, until=until) if at_once else replace(phase, duration=timers[0])
    if not causes:
        raise InputError(
            "nothing emits this event", location, "Add an 'emit', or define the event with 'is'."
        )
    if any(cause.phase not in (None, *around) for cause in causes):
        remedy = "Declare the event in a scenario that contains the wait, or emit it in a 'do'."
        raise unsupported("waiting for a condition of another scenario", location, remedy)
    if timers and timers[0].low != timers[0].high:
        raise unsupported(
            "a range of time beside another 'until'", location, "Give one time, or a parameter."
        )
    condition = joined("or", [cause.condition for cause in causes])
    timeout = timers[0].high if timers else None
    return replace(phase, until=Until(condition, draft.program.origin(location), timeout=timeout))


def _timer(trigger: Trigger, scope: Scope) -> Span | None:
    """How long a wait on its own clock lasts."""
    call = trigger.condition
    if trigger.event or not isinstance(call, Call) or not _is_plain(call, "elapsed", "every"):
        return None
    if call.name == "every":
        first = _ticks(call, scope)[1]
        return Span(first, first)
    span = Arguments(call, scope, ["duration"]).span("duration", _SECONDS)
    if isinstance(span.low, Constant) and span.low.value < 0:
        raise InputError("a time cannot be negative here", call.location, "Give a longer time.")
    return span


def _is_plain(call: Call, *names: str) -> bool:
    return isinstance(call.callee, Name) and call.name in names


def _time(arguments: Arguments, name: str) -> Expression:
    value = scalar(arguments[name], arguments.scope, _SECONDS)
    require_static(value, arguments[name].location)
    return value.expression


def _ticks(call: Call, scope: Scope) -> tuple[Expression, Expression]:
    arguments = Arguments(call, scope, ("duration", "offset"))
    period = _time(arguments, "duration")
    if isinstance(period, Constant) and not period.value > 0:
        raise InputError("'every' needs a time above 0", call.location, "Give a longer time.")
    return period, _time(arguments, "offset") if "offset" in arguments else Constant(0.0)


def _condition(node: Node, scope: Scope) -> Expression:
    since = Since(Moment(scope.instance.phase, "start"))
    if isinstance(node, Call) and _is_plain(node, "rise", "fall"):
        holds = _condition(Arguments(node, scope, ["condition"])["condition"], scope)
        return rise(holds if node.name == "rise" else apply("not", holds))
    if isinstance(node, Call) and _is_plain(node, "elapsed"):
        return rise(apply("<=", _time(Arguments(node, scope, ["duration"]), "duration") - _ROUNDING, since))
    if isinstance(node, Call) and _is_plain(node, "every"):
        period, first = _ticks(node, scope)
        count = apply("trunc", apply("max", (since - first) / period + (1 + _ROUNDING), 0.0))
        return apply(
            "or", apply("<", Earlier(count), count), apply("<", apply("abs", since - first), _ROUNDING)
        )
    condition = scalar(node, scope, BOOL).expression
    for leaf in leaves_in(condition):
        if isinstance(leaf, Measure) and not leaf.actors:
            remedy = "Use the value of the moment, such as time_to_collision or space_gap."
            raise unsupported(f"an event on '{leaf.name}'", node.location, remedy)
    return condition


def _triggered(trigger: Trigger, scope: Scope) -> list[Cause]:
    with scope.draft.budget.deeper(trigger.location):
        if trigger.event is None:
            assert trigger.condition
            return [Cause(_condition(trigger.condition, scope), scope.instance.phase)]
        causes = _named(trigger.event, scope)
        if not (guard := trigger.condition):
            return causes
        return [
            replace(
                cause, condition=all_of(cause.condition, _condition(guard, _hearing(trigger, cause, scope)))
            )
            for cause in causes
        ]


def _hearing(trigger: Trigger, cause: Cause, scope: Scope) -> Scope:
    """The scope in which the trigger's alias holds the event's arguments."""
    if trigger.alias is None:
        return scope
    members: dict[str, Callable[[Location], Value]] = {
        name: known(value) for name, value in cause.arguments.items()
    }
    event = Definition("struct", "event", trigger.location, standard=False, members=[])
    return scope.binding(trigger.alias, Instance(event, trigger.alias, scope.phase, members))


def _named(event: Node, scope: Scope) -> list[Cause]:
    owner, name = _owner(event, scope)
    instance = owner.invoked if isinstance(owner, Label) else owner
    events = instance.events if instance else {}
    if name.bare in events:
        causes = events[name.bare](name.location)
        assert isinstance(causes, Causes)
        scope.draft.budget.spend(name.location, len(causes.each))
        return list(causes.each)
    if name.bare in ("start", "end"):
        return [Cause(During(Moment(owner.phase, "start" if name.bare == "start" else "end")))]
    if name.bare == "fail":
        raise unsupported("the event 'fail'", name.location, "State what must not happen as a requirement.")
    phases = [
        f"{label}.{edge}" for label in (instance.labels if instance else ()) for edge in ("start", "end")
    ]
    remedy = suggest(name.bare, ["start", "end", *events, *phases])
    raise InputError(f"unknown event '{name.bare}'", name.location, remedy)


def _owner(event: Node, scope: Scope) -> tuple[Instance | Label, Name]:
    if isinstance(event, Name):
        return scope.instance, event
    if not isinstance(event, Access):
        raise InputError("this is not an event", event.location, "Name one, as in @label.end.")
    if isinstance(event.owner, Name) and event.owner.bare in scope.instance.labels:
        return label_of(scope.instance, event.owner), event.name
    value = evaluate(event.owner, scope)
    if not isinstance(value, Instance | Label):
        raise mismatch("label", value, event.owner.location)
    return value, event.name


def _emitted(directive: Directive, scope: Scope) -> tuple[Instance, str] | None:
    """The owner and name of an `emit`'s event; None for a `call`."""
    if directive.word == "call":
        return None
    node = directive.parts[0]
    owner, name = _owner(node.callee if isinstance(node, Call) else node, scope)
    instance = owner.invoked if isinstance(owner, Label) else owner
    if instance is None or name.bare not in instance.events:
        remedy = (
            suggest(name.bare, instance.events if instance else ()) or f"Declare it: 'event {name.bare}'."
        )
        raise InputError(f"there is no event '{name.bare}' to emit", name.location, remedy)
    return instance, name.bare


def _occasions(when: Trigger | str, scope: Scope) -> list[tuple[Scope, Cause]]:
    if isinstance(when, str):
        return [(scope, Cause(During(Moment(when, "start"))))]
    return [(_hearing(when, cause, scope), cause) for cause in _triggered(when, scope)]


def _raised(
    event: Event, declared: Scope, emit: Directive, when: Trigger | str, home: Scope
) -> Iterator[Cause]:
    node = emit.parts[0]
    call = node if isinstance(node, Call) else Call(node.location, node, ())
    for scope, cause in _occasions(when, home):
        arguments, values = Arguments(call, scope, [formal.name for formal in event.arguments]), {}
        for formal in event.arguments:
            default = None if formal.name in arguments else formal.default
            given, wanted = default or arguments[formal.name], scope.program.resolve(formal.type)
            values[formal.name] = convert(
                evaluate(given, declared if default else scope, wanted), wanted, given.location
            )
        yield replace(cause, arguments=values)
