"""A single number that ranges over a set, and what each of NumPy's functions does to it.

Wherever a Value may stand, so may a float. A truth value is 0 or 1.
"""

import math
from collections.abc import Callable
from typing import Any, NoReturn

import numpy as np

from roadtest.core.arrays import Real
from roadtest.methods.proof.sets import codes as op
from roadtest.methods.proof.sets.graph import Graph, Node

BRANCHES = "Write both ways as np.where(condition, a, b), and join conditions with &, | and ~."
_DIVIDING = (op.MULTIPLY, op.RECIPROCAL)


class Value:
    __slots__ = ("graph", "node")

    def __init__(self, graph: Graph, node: int) -> None:
        self.graph, self.node = graph, node

    def __array_ufunc__(self, function: np.ufunc, method: str, *inputs: Real, **options: Any) -> Real:
        if method != "__call__" or options or function not in RULES:
            return NotImplemented
        if all(type(each) is Value or _is_number(each) for each in inputs):
            return RULES[function](*(each if type(each) is Value else float(each) for each in inputs))
        return NotImplemented

    def __array_function__(self, function: Any, types: Any, arguments: Any, options: Any) -> Real:
        if any(kind not in (Value, np.ndarray) for kind in types):
            return NotImplemented
        if function is np.where:
            return where(*arguments)
        if function is np.result_type:
            return np.dtype(float)
        return minimum(maximum(*arguments[:2]), arguments[2]) if function is np.clip else NotImplemented

    def __bool__(self) -> NoReturn:
        self.graph.refuse("Python has to decide on a value that ranges over a set", BRANCHES)

    def __neg__(self) -> Real:
        return subtract(0.0, self)

    def __abs__(self) -> Real:
        return absolute(self)

    def __invert__(self) -> Real:
        return subtract(1.0, self)


def _is_number(value: Any) -> bool:
    return isinstance(value, float | int | np.generic) or (type(value) is np.ndarray and not value.ndim)


def operand(graph: Graph, value: Real) -> int:
    return value.node if type(value) is Value else graph.constant(float(value))


def _unary(code: int, on_floats: Callable[..., Real]) -> Callable[[Real], Real]:
    def apply(x: Real) -> Real:
        return Value(x.graph, x.graph.node(code, x.node)) if type(x) is Value else float(on_floats(x))

    return apply


def _binary(code: int, on_floats: Callable[..., Real], neutral: float = math.nan) -> Callable[..., Real]:
    commutes = code in (op.ADD, op.MULTIPLY, op.MAXIMUM, op.MINIMUM, op.EQUAL)

    def apply(x: Real, y: Real) -> Real:
        if type(x) is Value:
            if type(y) is Value:
                if code == op.MULTIPLY and x.node == y.node:
                    return square(x)
                return Value(x.graph, x.graph.node(code, x.node, y.node))
            return x if y == neutral else Value(x.graph, x.graph.node(code, x.node, operand(x.graph, y)))
        if type(y) is not Value:
            return float(on_floats(x, y))
        return apply(y, x) if commutes else Value(y.graph, y.graph.node(code, operand(y.graph, x), y.node))

    return apply


add, subtract = _binary(op.ADD, np.add, 0.0), _binary(op.SUBTRACT, np.subtract, 0.0)
multiply, _by_constant = _binary(op.MULTIPLY, np.multiply, 1.0), _binary(op.DIVIDE, np.divide, 1.0)
maximum, minimum = _binary(op.MAXIMUM, np.maximum, -math.inf), _binary(op.MINIMUM, np.minimum, math.inf)
less, at_most = _binary(op.LESS, np.less), _binary(op.AT_MOST, np.less_equal)
equal, is_nan = _binary(op.EQUAL, np.equal), _unary(op.IS_NAN, np.isnan)
square, sqrt, absolute = _unary(op.SQUARE, np.square), _unary(op.SQRT, np.sqrt), _unary(op.ABSOLUTE, abs)
exp, log, tanh = _unary(op.EXP, np.exp), _unary(op.LOG, np.log), _unary(op.TANH, np.tanh)
sin, cos, tan = _unary(op.SIN, np.sin), _unary(op.COS, np.cos), _unary(op.TAN, np.tan)
arctan, floor, rint = _unary(op.ARCTAN, np.arctan), _unary(op.FLOOR, np.floor), _unary(op.RINT, np.rint)
_reciprocal, whole = _unary(op.RECIPROCAL, np.reciprocal), _unary(op.WHOLE, np.rint)
hull, upper, lower = (_unary(code, float) for code in (op.HULL, op.UPPER, op.LOWER))


def divide(x: Real, y: Real) -> Real:
    if type(y) is Value:
        return multiply(x, _reciprocal(y))
    if type(x) is Value and not 0 < abs(y) < math.inf:
        return multiply(x, 0.0 if math.isinf(y) else math.nan)
    return _by_constant(x, y)


def where(condition: Real, x: Real, y: Real) -> Real:
    if type(condition) is not Value:
        return x if condition else y
    graph = condition.graph
    sides = operand(graph, x), operand(graph, y)
    return x if sides[0] == sides[1] else Value(graph, choice(graph, condition.node, *sides))


def choice(graph: Graph, condition: int, x: int, y: int) -> int:
    """`where`, on operands."""
    if x >= 0 and graph.nodes[x][0] in _DIVIDING:
        for code, bound, divisor, _ in _conjuncts(graph, condition):
            if bound < 0 and code in (op.LESS, op.AT_MOST):
                x = _guarded(graph, x, bound, divisor, code == op.LESS)
    return graph.node(op.WHERE, condition, x, y)


def _conjuncts(graph: Graph, condition: int, depth: int = 3) -> list[Node]:
    """The comparisons of which the condition is the conjunction, if it is one."""
    if condition < 0:
        return []
    code, x, y, _ = node = graph.nodes[condition]
    if code != op.MINIMUM or not depth:
        return [node] * _is_truth(graph, condition)
    first, second = _conjuncts(graph, x, depth - 1), _conjuncts(graph, y, depth - 1)
    return first + second if first and second else []


def _guarded(graph: Graph, side: int, bound: int, divisor: int, strictly: bool) -> int:
    """In `where(divisor > 0, x / divisor, ...)`, the division sees only what the guard lets through."""
    if side < 0 or graph.nodes[side][0] not in _DIVIDING:
        return side
    least = max(graph.constants[-1 - bound], 5e-324 * strictly)
    if not least > 0 or graph.constants[-1 - bound] < 0:
        return side
    code, x, y, _ = graph.nodes[side]
    if code == op.MULTIPLY:
        return graph.node(code, *(_guarded(graph, part, bound, divisor, strictly) for part in (x, y)))
    return graph.node(code, graph.node(op.MAXIMUM, x, graph.constant(least))) if x == divisor else side


def truth(x: Real) -> Real:
    """Of any number: whether it is not 0."""
    if type(x) is Value and _is_truth(x.graph, x.node):
        return x
    return subtract(1.0, equal(x, 0.0))


def _is_truth(graph: Graph, node: int) -> bool:
    return graph.nodes[node][0] in (op.LESS, op.AT_MOST, op.EQUAL, op.IS_NAN)


def power(x: Real, y: Real) -> Real:
    if type(y) is Value or (type(x) is Value and not (y == 0.5 or (abs(y) <= 64 and y == int(y)))):
        size = exp(multiply(y, _exact(log, x, y)))
        # Of -0.0, a negative power may be infinite on either side.
        return size if any(type(own) is not Value and own > 0 for own in (x, y)) else if_finite(size, size)
    if type(x) is not Value:
        return float(np.power(x, y))
    if y in (0, 0.5, 1):
        return 1.0 if y == 0 else x if y == 1 else sqrt(x)
    if y < 0:
        return divide(1.0, power(x, -y))
    return multiply(x, power(x, y - 1)) if y % 2 else square(power(x, y // 2))


def _exact(function: Callable[[Real], Real], x: Real, beside: Real) -> Real:
    """The function of a constant too is enclosed, not rounded."""
    return function(x if type(x) is Value else Value(beside.graph, operand(beside.graph, x)))


def if_finite(result: Real, *operands: Real) -> Real:
    """The result, which is undefined if one of the operands may be NaN or infinite."""
    for own in operands:
        result = add(result, multiply(hull(own), 0.0))
    return result


def _floored(x: Real, y: Real) -> Real:
    quotient = divide(x, y)
    return if_finite(floor(quotient), quotient, y)


def trunc(x: Real) -> Real:
    return where(less(x, 0.0), -floor(-x), floor(x))


def _arctan2(y: Real, x: Real) -> Real:
    """Exact ahead; elsewhere only its range."""
    graph = (y if type(y) is Value else x).graph
    anywhere = if_finite(noise(graph, 3.1415927), add(x, y))
    return where(less(0.0, x), arctan(divide(y, maximum(x, 5e-324))), anywhere)


def _loosened(result: Real, size: Real) -> Real:
    """A library works some functions out more exactly than their formulas do, where these cancel."""
    return add(result, noise(result.graph, multiply(size, 2.0**-48)))


def noise(graph: Graph, size: Real) -> Real:
    """Any number up to this size, of either sign."""
    if type(size) is not Value and size == 0:
        return 0.0
    return Value(graph, graph.append(op.NOISE, operand(graph, size)))


def meet(x: Real, low: Real, high: Real) -> Real:
    """`x`, which is known to lie between the two."""
    if type(x) is not Value:
        return x
    return Value(x.graph, x.graph.node(op.MEET, x.node, operand(x.graph, low), operand(x.graph, high)))


def look_up(graph: Graph, table: int, x: Real) -> Real:
    return Value(graph, graph.append(op.LOOK_UP, operand(graph, x), graph.constant(float(table))))


def parameter(graph: Graph, index: int) -> Value:
    return Value(graph, graph.append(op.INPUT, index))


def state(graph: Graph, code: int, value: Real, label: int = 0, hint: Real = 0.0) -> None:
    """Record a statement: one of the codes that have no result."""
    if type(value) is Value or code >= op.TELLS or (value > 0) == (code == op.FAILS):
        graph.append(code, operand(graph, value), label, operand(graph, hint))


RULES: dict[Any, Callable[..., Real]] = {
    np.add: add,
    np.subtract: subtract,
    np.multiply: multiply,
    np.divide: divide,
    np.negative: lambda x: subtract(0.0, x),
    np.positive: lambda x: x,
    np.reciprocal: lambda x: divide(1.0, x),
    np.power: power,
    np.float_power: power,
    np.square: square,
    np.sqrt: sqrt,
    np.hypot: lambda x, y: sqrt(add(_exact(square, x, y), _exact(square, y, x))),
    np.exp: exp,
    np.exp2: lambda x: power(2.0, x),
    np.expm1: lambda x: subtract(exp(x), 1.0),
    np.log: log,
    np.log2: lambda x: divide(log(x), math.log(2)),
    np.log10: lambda x: divide(log(x), math.log(10)),
    np.log1p: lambda x: log(add(x, 1.0)),
    np.logaddexp: lambda x, y: add(maximum(x, y), log(add(exp(-absolute(subtract(x, y))), 1.0))),
    np.sinh: lambda x: multiply(subtract(exp(x), exp(-x)), 0.5),
    np.cosh: lambda x: multiply(add(exp(x), exp(-x)), 0.5),
    np.tanh: tanh,
    np.sin: sin,
    np.cos: cos,
    np.tan: tan,
    np.arctan: arctan,
    np.arctan2: _arctan2,
    np.arcsin: lambda x: 2 * arctan(divide(x, add(sqrt(multiply(subtract(1.0, x), add(x, 1.0))), 1.0))),
    **dict.fromkeys((np.radians, np.deg2rad), lambda x: multiply(x, math.pi / 180)),
    **dict.fromkeys((np.degrees, np.rad2deg), lambda x: multiply(x, 180 / math.pi)),
    **dict.fromkeys((np.absolute, np.fabs), absolute),
    **dict.fromkeys((np.maximum, np.fmax), maximum),
    **dict.fromkeys((np.minimum, np.fmin), minimum),
    np.sign: lambda x: if_finite(subtract(less(0.0, x), less(x, 0.0)), minimum(absolute(x), 1.0)),
    np.floor: floor,
    np.ceil: lambda x: -floor(-x),
    np.rint: rint,
    np.trunc: trunc,
    np.floor_divide: _floored,
    np.remainder: lambda x, y: _loosened(subtract(x, multiply(y, floor(divide(x, y)))), y),
    np.fmod: lambda x, y: subtract(x, multiply(y, trunc(divide(x, y)))),
    np.less: less,
    np.less_equal: at_most,
    np.greater: lambda x, y: less(y, x),
    np.greater_equal: lambda x, y: at_most(y, x),
    np.equal: equal,
    np.not_equal: lambda x, y: subtract(1.0, equal(x, y)),
    np.isnan: is_nan,
    np.isfinite: lambda x: less(absolute(x), math.inf),
    np.isinf: lambda x: equal(absolute(x), math.inf),
    np.logical_not: lambda x: subtract(1.0, truth(x)),
    np.logical_and: lambda x, y: minimum(truth(x), truth(y)),
    np.logical_or: lambda x, y: maximum(truth(x), truth(y)),
    np.logical_xor: lambda x, y: absolute(subtract(truth(x), truth(y))),
}


def _operator(rule: Callable[..., Real], reflected: bool) -> Callable[[Value, Real], Real]:
    def apply(self: Value, other: Real) -> Real:
        if type(other) is not Value and type(other) is not float:
            if not _is_number(other):
                return NotImplemented
            other = float(other)
        return rule(other, self) if reflected else rule(self, other)

    return apply


for _name, _rule in {
    **{"add": add, "sub": subtract, "mul": multiply, "truediv": divide, "pow": power},
    **{"and": minimum, "or": maximum, "xor": lambda x, y: absolute(subtract(x, y))},
}.items():
    setattr(Value, f"__{_name}__", _operator(_rule, reflected=False))
    setattr(Value, f"__r{_name}__", _operator(_rule, reflected=True))
for _name, _mirror, _rule in (
    ("lt", "gt", less),
    ("le", "ge", at_most),
    ("eq", "eq", equal),
    ("ne", "ne", RULES[np.not_equal]),
):
    setattr(Value, f"__{_name}__", _operator(_rule, reflected=False))
    setattr(Value, f"__{_mirror}__", _operator(_rule, reflected=True))
