"""Conditional inheritance: `actor lorry inherits vehicle(vehicle_category == truck)`."""

from roadtest.core.errors import InputError, Location
from roadtest.language.declarations.imports import STANDARD_FILE
from roadtest.language.declarations.types import BOOL, Definition
from roadtest.language.lowering.draft import Draft, SpecialCase
from roadtest.language.lowering.evaluation import is_static, require_static, scalar
from roadtest.language.lowering.operators import mismatch
from roadtest.language.lowering.scope import Scope
from roadtest.language.lowering.values import Instance, Scalar
from roadtest.language.parsing.syntax import Event, Field, Keep, Method, Node, Operator
from roadtest.language.refusals import unsupported
from roadtest.logic.expression import TRUE, Expression, Operation, Variable, apply
from roadtest.scenario.model import Constraint


def _condition(definition: Definition, scope: Scope, location: Location) -> Expression:
    assert isinstance(definition.condition, Operator)
    try:
        condition: Scalar = scalar(definition.condition, scope, BOOL)
    except InputError as error:
        if definition.location.file != STANDARD_FILE:
            raise
        raise InputError(error.cause, location, error.remedy) from None
    require_static(condition, definition.condition.location)
    return condition.expression


def require_condition(definition: Definition, scope: Scope, location: Location) -> None:
    """An instance of a conditional type satisfies the condition, whatever the field's default."""
    if definition.condition:
        condition = _condition(definition, scope, location)
        field = condition.operands[0] if isinstance(condition, Operation) else None
        subject = field if isinstance(field, Variable) else None
        scope.draft.constraints.add(condition, scope.program.origin(location), subject=subject)


def narrow(instance: Instance, wanted: Definition, draft: Draft, location: Location) -> None:
    """Lets a `vehicle` stand where a `truck` is wanted, by making it one."""
    missing = [each for each in wanted.lineage if each not in instance.definition.lineage]
    if not all(each.condition for each in missing):
        raise mismatch(wanted, instance, location)
    for definition in missing:
        require_condition(definition, Scope(draft, instance, instance.phase), location)


def note_special_cases(scope: Scope, location: Location) -> None:
    """A `vehicle` that turns out to be a truck must obey what is declared for trucks."""
    lineage = scope.instance.definition.lineage
    pending: list[tuple[Definition, Expression]] = [
        (case, TRUE) for ancestor in lineage for case in ancestor.special_cases if case not in lineage
    ]
    for case, guard in pending:
        scope.draft.budget.spend(location)
        binding = [member for member in case.members if _has_effect(member)]
        if not binding and not case.special_cases:
            continue
        outcome: list[Constraint] | InputError
        try:
            guard = apply("and", guard, _condition(case, scope, location))
            outcome = [_guarded(member, guard, scope) for member in binding]
            pending += [(further, guard) for further in case.special_cases]
        except InputError:
            name = scope.instance.name or scope.instance.definition.name
            remedy = f"Declare it as a '{case}', or rule that out with a keep."
            outcome = unsupported(
                f"leaving open whether '{name}' has the members of '{case}'", location, remedy
            )
        scope.draft.special_cases.append(SpecialCase(guard, outcome))


def _has_effect(member: Node) -> bool:
    match member:
        case Field():
            return bool(member.modifiers)
        case Method():
            return member.overrides
    return not isinstance(member, Event)


def _guarded(member: Node, guard: Expression, scope: Scope) -> Constraint:
    if isinstance(member, Keep) and not member.default:
        condition = scalar(member.condition, scope, BOOL).expression
        if is_static(condition):
            return Constraint(apply("=>", guard, condition), scope.program.origin(member.location))
    raise unsupported("this member of a conditional type", member.location)
