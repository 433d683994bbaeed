"""Arrays of sets, behind NumPy's protocols. This is what a user's code is given."""

import dis
import math
import sys
from collections.abc import Callable, Iterator
from contextvars import copy_context
from functools import cache, reduce
from types import SimpleNamespace
from typing import Any, NoReturn

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin
from numpy.typing import NDArray

from roadtest.core.arrays import Real
from roadtest.methods.proof.sets import codes as op
from roadtest.methods.proof.sets import values
from roadtest.methods.proof.sets.graph import Graph
from roadtest.methods.proof.sets.values import BRANCHES, RULES, Value

ELSEWHERE: Any = object()
"""A number of another test of the batch. All that depends on one is one too."""
TESTS, OWN = 3, 1
"""A recorded batch has this many tests, of which one is followed."""
FUNCTIONS: dict[Any, Callable[..., Any]] = {}
"""Filled by `functions`. Each takes the graph, and then NumPy's arguments."""
SUPPORTED = "docs/proof.md lists what can be: arithmetic, np.where, np.clip, @, np.exp, np.tanh and more."
_TYPES = tuple(map(np.dtype, (np.float64, np.bool_, np.int64)))
_ON_TRUTHS: dict[Any, Callable[..., Real]] = {
    **dict.fromkeys((np.add, np.bitwise_or, np.logical_or), values.maximum),
    **dict.fromkeys((np.multiply, np.bitwise_and, np.logical_and), values.minimum),
    **dict.fromkeys((np.invert, np.logical_not), lambda x: 1.0 - x),
    **dict.fromkeys((np.bitwise_xor, np.logical_xor, np.not_equal), lambda x, y: abs(x - y)),
}
FLOAT, TRUTH = _TYPES[:2]
_NOTHING_FOLLOWED = np.full(TESTS, ELSEWHERE)
_SHORT_CUTS: dict[Any, Any] = {
    **dict.fromkeys((np.add, np.subtract, np.multiply, np.divide, np.maximum, np.minimum), FLOAT),
    **dict.fromkeys((np.less, np.less_equal, np.greater, np.greater_equal), TRUTH),
}
"""Most of what is recorded is one of these, on a float for each test."""
_SPECIAL = frozenset((0, 1, math.inf, -math.inf))
"""With these a rule may need no node."""
_GROWING = (np.add, np.subtract, np.multiply, np.power, np.square)
RAISES = "NumPy is told to raise on some numbers, by np.errstate or np.seterr"
NO_RAISING = "Leave that out. A proof notices a NaN that matters."
_QUIET = frozenset(("ignore", "warn", "print"))
_AS_METHODS = "all any clip copy cumsum dot max mean min prod ravel round squeeze sum swapaxes take repeat"


class Sets(NDArrayOperatorsMixin):
    """`items` holds Values and floats, whatever the `dtype` that the array stands for.

    Most arrays have one Value for each test, and nothing ever looks into them. Until something does, such an
    array is only the `node` of the test that is followed. Any other has None.
    """

    __slots__ = ("_items", "dtype", "graph", "node")

    def __init__(self, graph: Graph, items: Any, dtype: Any = np.float64) -> None:
        self.graph, self._items, self.dtype = graph, items_of(items, raw=True), np.dtype(dtype)
        self.node: int | None = None
        if self.dtype not in _TYPES:
            graph.refuse(f"arithmetic in {self.dtype} rounds or overflows", "Use float64, int64 or bool.")

    @staticmethod
    def batch(graph: Graph, own: Real, dtype: Any = np.float64) -> "Sets":
        """Over tests: `own`, or a list along a second axis, for the one that is followed."""
        if type(own) is Value and np.dtype(dtype) in _TYPES:
            return of_node(graph, own.node, np.dtype(dtype))
        items = np.full((TESTS, len(own)) if isinstance(own, list) else TESTS, ELSEWHERE, dtype=object)
        for index, value in enumerate(own if isinstance(own, list) else [own]):
            items.reshape(TESTS, -1)[OWN, index] = value
        return Sets(graph, items, dtype)

    @property
    def items(self) -> NDArray[Any]:
        if self.node is not None:
            self._items = _NOTHING_FOLLOWED.copy()
            self._items[OWN], self.node = Value(self.graph, self.node), None
        return self._items

    # So that a user's `isinstance(x, np.ndarray)` takes the branch that is simulated.
    __class__ = property(lambda self: np.ndarray)
    shape = property(lambda self: self.items.shape)
    ndim = property(lambda self: self.items.ndim)
    size = property(lambda self: self.items.size)
    T = property(lambda self: self.transpose())

    def reshape(self, *shape: Any) -> "Sets":
        return Sets(self.graph, self.items.reshape(*shape), self.dtype)

    def transpose(self, *axes: Any) -> "Sets":
        return Sets(self.graph, self.items.transpose(*axes), self.dtype)

    def flatten(self) -> "Sets":
        return Sets(self.graph, self.items.flatten(), self.dtype)

    def fill(self, value: Real) -> None:
        self[...] = value

    def astype(self, dtype: Any, copy: bool = True) -> "Sets":
        _refuse_raising(self.graph)
        dtype = np.dtype(dtype)
        if dtype == self.dtype or self.dtype == bool or dtype.kind == "f":
            return self if dtype == self.dtype and not copy else Sets(self.graph, self.items.copy(), dtype)
        return Sets(
            self.graph, each(values.truth if dtype.kind == "b" else values.trunc, self.items), dtype
        ).fitted()

    def fitted(self) -> "Sets":
        """An int64 that may have overflowed, or was made of NaN, is any int64."""

        def fit(own: Real) -> Real:
            if type(own) is not Value:
                return own if abs(own) < 2.0**53 else values.noise(self.graph, 2.0**63)
            return values.where(abs(values.hull(own)) < 2.0**53, own, values.noise(self.graph, 2.0**63))

        return Sets(self.graph, each(fit, self.items), self.dtype) if self.dtype.kind == "i" else self

    def __getattr__(self, name: str) -> Any:
        if name in _AS_METHODS.split():
            return lambda *arguments, **options: getattr(np, name)(self, *arguments, **options)
        if name.startswith("_") or not hasattr(np.ndarray, name):
            raise AttributeError(name)
        return self.graph.refuse(f"an array's .{name} has no form for sets", SUPPORTED)

    def __len__(self) -> int:
        return len(self.items)

    def __iter__(self) -> Iterator["Sets"]:
        return (self[index] for index in range(len(self)))

    def __getitem__(self, index: Any) -> "Sets":
        return Sets(self.graph, self.items[self._plain(index)], self.dtype)

    def __setitem__(self, index: Any, value: Real) -> None:
        given = lifted(self.graph, value).astype(self.dtype, copy=False).items
        if isinstance(index, Sets) and index.dtype == bool and index.shape == self.shape and not given.ndim:
            self.items[...] = each(values.where, index.items, given, self.items)
        else:
            self.items[self._plain(index)] = given if given.ndim else given[()]

    def __deepcopy__(self, memo: Any) -> "Sets":
        return self.astype(self.dtype)

    def __copy__(self) -> "Sets":
        return self.astype(self.dtype)

    def __bool__(self) -> NoReturn:
        remedy = f"{BRANCHES} State an assert as a signal and a requirement."
        self.graph.refuse("Python's if, and, or, min and max decide on data", remedy)

    def __float__(self) -> NoReturn:
        self.graph.refuse("a set is made a single number", "Use NumPy's functions, not float() or math's.")

    __int__ = __float__

    def __array__(self, *arguments: Any, **options: Any) -> NoReturn:
        remedy = (
            "Use np.stack for np.array, leave out np.asarray, begin with np.zeros_like, "
            "select with np.where, and look a table up with np.interp."
        )
        self.graph.refuse("a set is put into a plain array, or indexes one", remedy)

    def __array_ufunc__(self, function: np.ufunc, method: str, *inputs: Real, **options: Any) -> Real:
        _refuse_raising(self.graph)
        is_common = function in _SHORT_CUTS and method == "__call__" and not options
        if is_common and (quick := _short_cut(self.graph, function, *inputs)) is not None:
            return quick
        (out,) = options.pop("out", (None,))
        rebinds = type(out) is np.ndarray and sys.getrefcount(out) <= _references_of_unshared()
        if method == "reduce" and out is None:
            options.setdefault("axis", 0)
            return reduced(self.graph, function, *inputs, **options)
        if method != "__call__" or options:
            self.graph.refuse(
                f"np.{function.__name__} is used with {', '.join(options) or method}", SUPPORTED
            )
        rule: Callable[..., Any] = FUNCTIONS.get(function) or self._element_wise(function)
        result = rule(self.graph, *inputs)
        if out is None:
            return result
        if not np.can_cast(result.dtype, out.dtype, "same_kind"):
            raise TypeError(f"cannot cast the output of {function.__name__} to {out.dtype}")
        if not isinstance(out, Sets):
            # `a += sets` gives the name a new array, which is the same if nothing else sees the old one.
            frame = sys._getframe(1)
            in_place = dis.opname[frame.f_code.co_code[frame.f_lasti]] == "BINARY_OP"
            if not (rebinds and in_place and out.base is None):
                self.graph.refuse(
                    "a set is written into a plain array", "Begin with np.zeros_like(obs.speed)."
                )
            out = lifted(self.graph, out)
        out[...] = result
        return out

    def __array_function__(self, function: Any, types: Any, arguments: Any, options: Any) -> Any:
        _refuse_raising(self.graph)
        if function not in FUNCTIONS:
            self.graph.refuse(f"np.{function.__name__} has no form for sets", SUPPORTED)
        return FUNCTIONS[function](self.graph, *arguments, **options)

    @staticmethod
    def _element_wise(function: np.ufunc) -> Callable[..., "Sets"]:
        def apply(graph: Graph, *inputs: Real) -> Sets:
            kinds = tuple(map(kind_of, inputs))
            truths = all(kind == np.dtype(bool) for kind in kinds)
            rule = (_ON_TRUTHS.get(function) if truths else None) or RULES.get(function)
            dtype = function.resolve_dtypes((*kinds, None))[-1] if rule else None
            if rule is None or (function is np.reciprocal and dtype != np.float64):
                graph.refuse(f"np.{function.__name__} has no form for sets", SUPPORTED)
            if function is np.power and dtype != FLOAT and _may_be_negative(inputs[1]):
                cause = "a whole number's power raises an error if it is negative, and this one follows data"
                graph.refuse(cause, "Write the base as a float, as in 2.0 ** n.")
            items = each(rule, *map(items_of, inputs), on_floats=None if truths else function)
            return Sets(graph, items, dtype).fitted() if function in _GROWING else Sets(graph, items, dtype)

        return apply

    def _plain(self, index: Any) -> Any:
        if any(isinstance(part, Sets) for part in (index if isinstance(index, tuple) else (index,))):
            self.graph.refuse("an array is indexed by data", "Select with np.where(mask, a, b).")
        return index


def may_raise() -> bool:
    return not _QUIET.issuperset(np.geterr().values())


def _refuse_raising(graph: Graph) -> None:
    if copy_context() != graph.quiet and may_raise():
        graph.refuse(RAISES, NO_RAISING)


def _may_be_negative(whole: Real) -> bool:
    return kind_of(whole) != TRUTH and any(type(own) is Value for own in items_of(whole).flat)


def followed(value: Real) -> Real | None:
    """The one test's Value, of an array that has just one for each test; or a number of Python's."""
    if type(value) is Sets:
        if value.node is not None:
            return Value(value.graph, value.node)
        items = value.items
        if items.shape == (TESTS,) and items[0] is ELSEWHERE is items[-1] and type(items[OWN]) is Value:
            return items[OWN]
    return float(value) if type(value) in (float, int) else None


def of_node(graph: Graph, node: int, dtype: Any) -> Sets:
    result = object.__new__(Sets)
    result.graph, result.node, result.dtype = graph, node, dtype
    return result


def _short_cut(graph: Graph, function: Any, first: Real, second: Real) -> Sets | None:
    x, y = followed(first), followed(second)
    if (
        x is None
        or y is None
        or not getattr(first, "dtype", FLOAT) is FLOAT is getattr(second, "dtype", FLOAT)
    ):
        return None
    return Sets.batch(graph, RULES[function](x, y), _SHORT_CUTS[function])


def _operator(code: int, swapped: bool, general: Callable[..., Real]) -> Callable[..., Real]:
    """Straight to the graph, where the rule would only add a node. Recording is mostly this."""
    dtype, new = TRUTH if code >= op.LESS else FLOAT, object.__new__

    def apply(self: Sets, other: Real) -> Real:
        x, y, graph, kind = self.node, None, self.graph, type(other)
        if x is not None and self.dtype is FLOAT:
            if kind is Sets:
                y = other.node if other.dtype is FLOAT else None
            elif (kind is float or kind is int) and other not in _SPECIAL:
                y = graph.constant(other)
        if x is None or y is None or x == y or copy_context() != graph.quiet:
            return general(self, other)
        result = new(Sets)
        result.graph, result.dtype = graph, dtype
        result.node = graph.node(code, y, x) if swapped else graph.node(code, x, y)
        return result

    return apply


for _code, _names in {
    **{op.ADD: "add radd", op.SUBTRACT: "sub rsub", op.MULTIPLY: "mul rmul"},
    **{op.LESS: "lt gt", op.AT_MOST: "le ge"},
}.items():
    for _name in _names.split():
        _method = f"__{_name}__"
        setattr(Sets, _method, _operator(_code, _name in ("rsub", "gt", "ge"), getattr(Sets, _method)))


def kind_of(value: Real) -> Any:
    """Python's own numbers take the type of what they meet."""
    if isinstance(value, Sets):
        return value.dtype
    return (
        float if type(value) is Value else type(value) if type(value) in (int, float) else _array(value).dtype
    )


def _array(value: Any) -> Any:
    nested = isinstance(value, list | tuple) and any(isinstance(part, Sets) for part in value)
    return np.stack(value) if nested else np.asarray(value)


def items_of(value: Real, raw: bool = False) -> NDArray[Any]:
    if type(value) is Value or type(value) is float or value is ELSEWHERE:
        items = np.empty((), dtype=object)
        items[()] = value
        return items
    if not raw and not isinstance(value, Sets):
        value = _array(value)
    if isinstance(value, Sets):
        return value.items
    return value if value.dtype == object else value.astype(np.float64).astype(object)  # type: ignore[no-any-return]


def lifted(graph: Graph, value: Real) -> Sets:
    if isinstance(value, Sets):
        return value
    kind = np.dtype(kind_of(value))
    return Sets(
        graph, items_of(value), {"b": np.bool_, "i": np.int64, "u": np.int64}.get(kind.kind, np.float64)
    )


def each(rule: Callable[..., Real], *items: NDArray[Any], on_floats: Any = None) -> Any:
    """`on_floats` is the function that the rule stands for, where no operand is a set."""

    def apply(*operands: Real) -> Real:
        kinds = set(map(type, operands))
        if object in kinds:
            return ELSEWHERE
        return rule(*operands) if Value in kinds or not on_floats else float(on_floats(*operands))

    spread = np.broadcast(*items)
    result = np.empty(spread.size, dtype=object)
    for index, operands in enumerate(spread):
        result[index] = apply(*operands)
    return result.reshape(spread.shape)


def reduced(
    graph: Graph, function: Any, array: Real, axis: Any = None, keepdims: bool = False, **rest: Any
) -> Sets:
    if any(value is not None for value in rest.values()):
        graph.refuse(f"a reduction is used with {', '.join(rest)}", SUPPORTED)
    array = lifted(graph, array)
    if function in (np.logical_and, np.logical_or):
        array = array.astype(bool)
    elif function in (np.add, np.multiply) and array.dtype == bool:
        array = array.astype(np.int64)
    axes = tuple(range(array.ndim)) if axis is None else tuple(np.atleast_1d(axis).tolist())
    moved = np.moveaxis(array.items, axes, range(len(axes)))
    parts = Sets(graph, moved.reshape(-1, *moved.shape[len(axes) :]), array.dtype)
    result: Sets = reduce(function, parts).astype(array.dtype)
    return Sets(graph, np.expand_dims(result.items, axes), result.dtype) if keepdims else result


@cache
def _references_of_unshared() -> int:
    """How many references `__array_ufunc__` counts to an array that has a single name."""

    class Probe:
        def __array_ufunc__(self, function: np.ufunc, method: str, *inputs: Real, **options: Any) -> int:
            (out,) = options.pop("out")
            return sys.getrefcount(out)

    holder = SimpleNamespace(array=np.zeros(1))
    holder.array += Probe()
    return int(holder.array)
