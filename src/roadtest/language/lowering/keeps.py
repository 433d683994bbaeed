"""`keep`, `remove_default`, and values given to parameters."""

from collections.abc import Iterator

from roadtest.core.errors import InputError
from roadtest.language.declarations.types import BOOL
from roadtest.language.lowering.arguments import Arguments
from roadtest.language.lowering.evaluation import evaluate, is_static, require_static, scalar, scalars_in
from roadtest.language.lowering.operators import as_scalar, contains, equal
from roadtest.language.lowering.scope import Scope
from roadtest.language.lowering.values import Range, Scalar, Value
from roadtest.language.parsing.syntax import Access, Application, Keep, Name, Node, Operator
from roadtest.language.refusals import unsupported
from roadtest.logic.expression import Expression, Measure, Operation, Sampled, Variable, leaves
from roadtest.scenario.model import Origin
from roadtest.scenario.relations import conditions


def constrain(member: Node, scope: Scope) -> None:
    """Applies a member if it is a `keep` or a `remove_default`."""
    if isinstance(member, Keep):
        _keep(member, scope)
    elif isinstance(member, Application) and member.keyword == "remove_default":
        node = Arguments(member.call, scope, ["parameter"])["parameter"]
        if (parameter := _parameter(node, scope)) is None:
            raise InputError(
                "this is not a parameter", node.location, "Name a number, bool, enum or string field."
            )
        scope.draft.constraints.remove_defaults(parameter, node.location)


def is_constraint(member: Node) -> bool:
    return isinstance(member, Keep) or (
        isinstance(member, Application) and member.keyword == "remove_default"
    )


def assign(parameter: Scalar, node: Node, scope: Scope, origin: Origin, *, default: bool = False) -> None:
    """A default or an argument: a value for the parameter, or a range in which it lies."""
    assert isinstance(parameter.expression, Variable)
    value = evaluate(node, scope, parameter.type)
    require_static(value, node.location)
    ends: list[Value] = [*scalars_in(value)] if isinstance(value, Range) else [value]
    for end in ends:
        as_scalar(end, parameter.type, node.location)
    if isinstance(value, Range):
        condition = contains(value, parameter, node.location)
    else:
        condition = equal(parameter, value, node.location)
    scope.draft.constraints.add(condition, origin, default=default, subject=parameter.expression)


def _keep(keep: Keep, scope: Scope) -> None:
    condition, origin = scalar(keep.condition, scope, BOOL).expression, scope.program.origin(keep.location)
    if is_static(condition):
        scope.draft.constraints.add(condition, origin, default=keep.default, subject=_subject(keep, scope))
        return
    for leaf in leaves(condition):
        if isinstance(leaf, Measure | Sampled):
            what = f"'{leaf.name}'" if isinstance(leaf, Measure) else "a sampled value"
            raise unsupported(f"a keep on {what}", keep.location, "State it as a requirement, or cover it.")
    if keep.default:
        raise unsupported("a default for an actor's state", keep.location, "Remove the word 'default'.")
    for part in _conjuncts(condition):
        if is_static(part):
            scope.draft.constraints.add(part, origin)
        else:
            scope.draft.relations[scope.phase] += conditions(part, origin)


def _conjuncts(condition: Expression) -> Iterator[Expression]:
    if isinstance(condition, Operation) and condition.operator == "and":
        for operand in condition.operands:
            yield from _conjuncts(operand)
    else:
        yield condition


def _subject(keep: Keep, scope: Scope) -> Variable | None:
    """The parameter whose defaults this keep overrides."""
    match keep.condition:
        case Operator(symbol="==", operands=(left, _)):
            return _parameter(left, scope)
        case Operator(symbol="in", operands=(left, right)):
            subject = _parameter(left, scope)
            of = scope.draft.parameters.get(subject.name, (None,))[0] if subject else None
            return subject if of and isinstance(evaluate(right, scope, of), Range) else None
    return None


def _parameter(node: Node, scope: Scope) -> Variable | None:
    value = None
    if isinstance(node, Name) and not node.enum:
        value = scope.find(node)
    elif isinstance(node, Access):
        value = evaluate(node, scope)
    return value.expression if isinstance(value, Scalar) and isinstance(value.expression, Variable) else None
