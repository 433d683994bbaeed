"""NumPy's functions on whole arrays of sets. Importing this makes them known."""

from collections.abc import Callable, Sequence
from functools import partial, reduce
from itertools import accumulate
from typing import Any

import numpy as np

from roadtest.core.arrays import Real
from roadtest.methods.proof.sets import values
from roadtest.methods.proof.sets.arrays import (
    ELSEWHERE,
    FLOAT,
    FUNCTIONS,
    OWN,
    SUPPORTED,
    TESTS,
    TRUTH,
    Sets,
    each,
    followed,
    items_of,
    kind_of,
    lifted,
    of_node,
    reduced,
)
from roadtest.methods.proof.sets.graph import Graph

_MOVING = (
    *(np.reshape, np.ravel, np.transpose, np.squeeze, np.expand_dims, np.moveaxis, np.swapaxes, np.copy),
    *(np.broadcast_to, np.roll, np.flip, np.tile, np.repeat, np.take, np.atleast_1d, np.atleast_2d),
)
_JOINING = (np.stack, np.concatenate, np.column_stack, np.hstack, np.vstack)


def own_number(graph: Graph, result: Real, what: str) -> Real:
    """Of a result that has one number for each test, or one for all: that of the test which is followed."""
    if (own := followed(result)) is not None:
        return own
    items = items_of(result)
    if items.shape not in ((), (TESTS,)):
        raise ValueError(f"{what} is not one number for each test")
    found = items[OWN] if items.ndim else items[()]
    others = [] if not items.ndim else [items[0], items[-1]]
    if found is ELSEWHERE or any(
        other is not ELSEWHERE and values.operand(graph, other) != values.operand(graph, found)
        for other in others
    ):
        raise ValueError(f"{what} depends on the other tests of the batch")
    return found


def _common(*parts: Real) -> Any:
    return np.result_type(*(kind() if isinstance(kind, type) else kind for kind in map(kind_of, parts)))


def _moved(function: Any, graph: Graph, array: Real, *arguments: Any, **options: Any) -> Sets:
    if any(isinstance(argument, Sets) for argument in (*arguments, *options.values())):
        graph.refuse(f"np.{function.__name__} is steered by data", "Select with np.where(mask, a, b).")
    return Sets(graph, function(array.items, *arguments, **options), array.dtype)


def _joined(function: Any, graph: Graph, parts: Sequence[Real], *arguments: Any, **options: Any) -> Sets:
    return Sets(graph, function(list(map(items_of, parts)), *arguments, **options), _common(*parts))


def _filled(graph: Graph, like: Real, fill_value: Real, dtype: Any = None, shape: Any = None) -> Sets:
    shape = like.shape if shape is None else shape
    result = Sets(graph, np.empty(shape, dtype=object), dtype or kind_of(like))
    result[...] = fill_value
    return result


def _float_operand(graph: Graph, side: Real) -> int | None:
    if type(side) is Sets:
        return side.node if side.dtype is FLOAT else None
    return graph.constant(side) if type(side) is float or type(side) is int else None


def _where(graph: Graph, condition: Real, *sides: Real) -> Sets:
    if len(sides) != 2:
        graph.refuse("np.where is asked for indices", "Select with np.where(mask, a, b).")
    if type(condition) is Sets and condition.dtype is TRUTH and condition.node is not None:
        x, y = _float_operand(graph, sides[0]), _float_operand(graph, sides[1])
        if x is not None and y is not None and x != y and (type(sides[0]), type(sides[1])) != (int, int):
            return of_node(graph, values.choice(graph, condition.node, x, y), FLOAT)
    mask = lifted(graph, condition).astype(bool, copy=False)
    return Sets(graph, each(values.where, mask.items, *map(items_of, sides)), _common(*sides))


def _select(graph: Graph, condlist: Sequence[Real], choicelist: Sequence[Real], default: Real = 0) -> Real:
    for condition, choice in reversed(list(zip(condlist, choicelist, strict=True))):
        default = _where(graph, condition, choice, default)
    return default


def _clip(graph: Graph, array: Real, a_min: Real = None, a_max: Real = None, **bounds: Real) -> Real:
    low, high = bounds.pop("min", a_min), bounds.pop("max", a_max)
    if bounds:
        graph.refuse(f"np.clip is used with {', '.join(bounds)}", "Assign its result.")
    array = lifted(graph, array)
    array = array.copy() if low is None and high is None else array
    array = array if low is None else np.maximum(array, low)
    return array if high is None else np.minimum(array, high)


def _product(function: Any, graph: Graph, first: Real, second: Real) -> Real:
    first, second = lifted(graph, first), lifted(graph, second)
    if not (first.ndim and second.ndim):
        return first * second
    if function is np.dot and second.ndim > 2:
        graph.refuse("np.dot is used on a stack of matrices", "Use @.")
    left, right = first[None] if first.ndim == 1 else first, second[:, None] if second.ndim == 1 else second
    if left.shape[-1] != right.shape[-2]:
        raise ValueError(f"the shapes {first.shape} and {second.shape} do not fit")
    kind = _common(first, second)
    if kind == np.float64 and _is_plain_matrix(right):
        result: Real = _weighted(graph, left.items, right.items)
    elif kind == np.float64 and _is_plain_matrix(left):
        result = np.swapaxes(_weighted(graph, right.items.swapaxes(-1, -2), left.items.T), -1, -2)
    else:
        result = _sum(graph, left[..., None] * right[..., None, :, :], -2).astype(kind)
    result = result[..., 0, :] if first.ndim == 1 else result
    return result[..., 0] if second.ndim == 1 else result


def _is_plain_matrix(array: Sets) -> bool:
    return bool(array.ndim == 2 and set(map(type, array.items.flat)) == {float})


def _weighted(graph: Graph, inputs: Any, weights: Any) -> Sets:
    """A layer of a network. One bound on its inputs serves for the rounding of all its sums."""
    result, columns = np.full((*inputs.shape[:-1], weights.shape[1]), ELSEWHERE), weights.T.tolist()
    for place in np.ndindex(inputs.shape[:-1]):
        row = inputs[place].tolist()
        if not any(own is ELSEWHERE for own in row):
            largest = reduce(values.maximum, (abs(values.hull(own)) for own in row))
            for index, column in enumerate(columns):
                total = reduce(values.add, map(values.multiply, row, column))
                slack = values.multiply(largest, (len(row) + 1) * 2.0**-52 * sum(map(abs, column)))
                result[(*place, index)] = values.add(total, values.noise(graph, slack))
    return Sets(graph, result)


def _sum(graph: Graph, array: Real, axis: Any = None, **options: Any) -> Real:
    """NumPy may add in any order, and each order rounds in its own way."""
    total = reduced(graph, np.add, array, axis, **options)
    terms = array.size // max(total.size, 1)
    if array.dtype != np.float64 or terms < 3:
        return total
    sizes = reduced(graph, np.add, abs(Sets(graph, each(values.hull, array.items))), axis, **options)
    return total + Sets(graph, each(partial(values.noise, graph), (sizes * (terms * 2.0**-52)).items))


def _mean(graph: Graph, array: Real, axis: Any = None, **options: Any) -> Real:
    total = _sum(graph, array, axis, **options)
    return total / (array.size // total.size)


def _interpolated(graph: Graph, x: Real, xp: Real, fp: Real, **options: Any) -> Real:
    if options or not isinstance(x, Sets) or not (np.diff(xp := np.asarray(xp, float)) > 0).all():
        graph.refuse("np.interp needs rising knots, and takes no options", SUPPORTED)
    fp = np.asarray(fp, float)
    if not np.isfinite([*xp, *fp, *np.diff(xp), *(np.diff(fp) / np.diff(xp))]).all():
        graph.refuse("np.interp needs finite knots, values and slopes", "Use a large number.")
    pieces = [
        (np.clip(x, low, high) - low) * (rise / (high - low))
        for low, high, rise in zip(xp, xp[1:], np.diff(fp), strict=False)
    ]
    rounding = values.noise(graph, 2.0**-48 * len(fp) * float(np.abs(fp).max()))
    result = sum(pieces, np.full_like(x, fp[0], float)) + rounding
    bounded = each(lambda own: values.meet(own, *_widened(fp.min(), fp.max())), result.items)
    return Sets(graph, each(values.if_finite, bounded, _clip(graph, x, xp[0], xp[-1]).items))


def _widened(low: float, high: float) -> tuple[float, float]:
    slack = 2.0**-48 * max(abs(low), abs(high))
    return low - slack, high + slack


def _rounded(graph: Graph, array: Real, decimals: int = 0) -> Real:
    if decimals < 0:
        return np.rint(array / 10.0**-decimals) * 10.0**-decimals
    return np.rint(array * 10.0**decimals) / 10.0**decimals


def _cumulative(graph: Graph, array: Real, axis: int | None = None) -> Real:
    parts = np.moveaxis((array.ravel() if axis is None else array) + 0, axis or 0, 0)
    return np.stack(list(accumulate(parts)), axis=axis or 0)


def _norm(graph: Graph, array: Real, axis: Any = None, keepdims: bool = False, **options: Any) -> Real:
    if options or not isinstance(axis, int):
        graph.refuse("np.linalg.norm is enclosed only as a length along one axis", SUPPORTED)
    return np.sqrt(_sum(graph, np.square(array), axis, keepdims=keepdims))


def _reducing(function: Any) -> Callable[..., Sets]:
    return lambda graph, *arguments, **options: reduced(graph, function, *arguments, **options)


_TABLE: dict[Any, Any] = {
    **{function: partial(_moved, function) for function in _MOVING},
    **{function: partial(_joined, function) for function in _JOINING},
    **{function: partial(_product, function) for function in (np.matmul, np.dot)},
    np.max: _reducing(np.maximum),
    np.amax: _reducing(np.maximum),
    np.min: _reducing(np.minimum),
    np.amin: _reducing(np.minimum),
    np.round: _rounded,
    np.around: _rounded,
    np.any: _reducing(np.logical_or),
    np.all: _reducing(np.logical_and),
    np.prod: _reducing(np.multiply),
    np.sum: _sum,
    np.mean: _mean,
    np.cumsum: _cumulative,
    np.linalg.norm: _norm,
    np.where: _where,
    np.select: _select,
    np.clip: _clip,
    np.interp: _interpolated,
    np.full_like: _filled,
    np.zeros_like: lambda graph, like, *arguments, **options: _filled(graph, like, 0, *arguments, **options),
    np.ones_like: lambda graph, like, *arguments, **options: _filled(graph, like, 1, *arguments, **options),
    np.empty_like: lambda graph, like, dtype=None: _filled(graph, like, np.nan, dtype),
    np.empty: lambda graph, shape: Sets(graph, np.full(shape, np.nan)),
    np.shape: lambda graph, array: array.shape,
    np.ndim: lambda graph, array: array.ndim,
    np.size: lambda graph, array, axis=None: np.size(array.items, axis),
    np.result_type: lambda graph, *parts: _common(*parts),
}
FUNCTIONS.update(_TABLE)
