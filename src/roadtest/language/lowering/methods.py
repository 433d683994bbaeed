"""Calls of the methods that a scenario file defines."""

from dataclasses import replace

from roadtest.core.errors import InputError
from roadtest.language.lowering.arguments import Arguments
from roadtest.language.lowering.evaluation import convert, evaluate
from roadtest.language.lowering.scope import Scope
from roadtest.language.lowering.values import Value
from roadtest.language.parsing.syntax import Call, Method, Node, TypeName
from roadtest.language.refusals import unsupported


def call_method(method: Method, home: Scope, call: Call, caller: Scope) -> Value:
    if method.body == "external":
        remedy = "A scenario file can run no code. Define the method with 'is expression'."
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
    return _typed(method.body, method.result, replace(home, local=local))


def _typed(node: Node, name: TypeName | None, scope: Scope) -> Value:
    wanted = scope.program.resolve(name)
    return convert(evaluate(node, scope, wanted), wanted, node.location)
