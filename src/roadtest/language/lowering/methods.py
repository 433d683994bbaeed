"""Calls of the methods that a scenario file defines."""

from dataclasses import replace

from roadtest.core.errors import InputError
from roadtest.language.declarations.types import Boolean, Number, Type
from roadtest.language.lowering.arguments import Arguments
from roadtest.language.lowering.evaluation import convert, evaluate
from roadtest.language.lowering.operators import number
from roadtest.language.lowering.scope import Scope
from roadtest.language.lowering.values import Scalar, Value
from roadtest.language.parsing.syntax import Call, External, Method, Node, TypeName
from roadtest.language.refusals import unsupported
from roadtest.logic.expression import EXTERNAL, OPERATORS, apply, lift


def call_method(method: Method, home: Scope, call: Call, caller: Scope) -> Value:
    if isinstance(method.body, External) and not caller.draft.allow_external:
        remedy = (
            "A scenario file can run no code, unless --allow-external lets its expressions call Python. "
            "Define the method with 'is expression'."
        )
        raise unsupported(f"the external method '{method.name}'", call.location, remedy)
    if isinstance(method.body, str) or method.result is None:
        remedy = f"Define it with '-> TYPE is expression' at {method.location}."
        raise InputError(f"the method '{method.name}' gives no value", call.location, remedy)
    arguments = Arguments(call, caller, [formal.name for formal in method.arguments])
    local = {
        formal.name: _typed(formal.default, formal.type, home)
        if formal.default and formal.name not in arguments
        else _typed(arguments[formal.name], formal.type, caller)
        for formal in method.arguments
    }
    if isinstance(method.body, External):
        return _call_python(method.body, list(local.values()), home.program.resolve(method.result), call)
    return _typed(method.body, method.result, replace(home, local=local))


def _call_python(external: External, arguments: list[Value], result: Type, call: Call) -> Value:
    """`external module.function()`: a pure function of numbers in SI units."""
    name, values = (
        ".".join(part.text for part in external.path),
        [number(each, call.location)[0] for each in arguments],
    )
    if external.arguments or len(external.path) < 2 or not isinstance(result, Number | Boolean):
        remedy = "Write 'is external MODULE.FUNCTION()', with a number or a bool as the result."
        raise unsupported("this kind of external method", external.location, remedy)
    try:
        function = OPERATORS[EXTERNAL + name]
        return Scalar(apply(EXTERNAL + name, *values) if values else lift(float(function())), result)
    except Exception as error:
        remedy = "Check that Python can import it, and that it returns a number."
        raise InputError(f"'{name}' raised {error!r}", external.location, remedy) from error


def _typed(node: Node, name: TypeName | None, scope: Scope) -> Value:
    wanted = scope.program.resolve(name)
    return convert(evaluate(node, scope, wanted), wanted, node.location)
