"""Variables, which are sampled at events."""

from roadtest.core.errors import InputError, Location
from roadtest.language.declarations.types import ScalarType
from roadtest.language.lowering.evaluation import convert, evaluate, require_static, scalar
from roadtest.language.lowering.events import moment_of
from roadtest.language.lowering.operators import any_scalar
from roadtest.language.lowering.scope import Scope
from roadtest.language.lowering.values import Scalar, Value
from roadtest.language.parsing.syntax import Field, Sample
from roadtest.language.refusals import unsupported
from roadtest.logic.expression import Sampled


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
    return Scalar(Sampled(value.expression, moment_of(sample.trigger, scope), *default), value.type)
