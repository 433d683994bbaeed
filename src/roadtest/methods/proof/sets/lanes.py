"""Rows of 64 single-precision numbers that a kernel keeps in vector registers.

Numba does not vectorise a search for the largest element, and its loops over rows this short are mostly
overhead. Nothing that a proof rests on is worked out in these.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

LANES = 64
_NUMBERS, _BITS = ir.VectorType(ir.FloatType(), LANES), ir.VectorType(ir.IntType(32), LANES)


class _Lanes(types.Type):  # type: ignore[misc]
    pass


@register_model(_Lanes)
class _Model(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _NUMBERS)


_ROW = _Lanes("lanes")


def call(builder: Any, name: str, result: Any, *operands: Any) -> Any:
    kind = ir.FunctionType(result, [each.type for each in operands])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}"), operands)


def _spread(context: Any, builder: Any, value: Any, kind: Any) -> Any:
    """A number stands for a row of it."""
    if kind == _ROW:
        return value
    first = builder.insert_element(
        _NUMBERS(None), context.cast(builder, value, kind, types.float32), _BITS.element(0)
    )
    return builder.shuffle_vector(first, first, _BITS(None))


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    table = context.make_array(signature.args[0])(context, builder, arguments[0])
    row = context.cast(builder, arguments[1], signature.args[1], types.intp)
    return builder.bitcast(
        builder.gep(table.data, [builder.mul(row, row.type(LANES))]), _NUMBERS.as_pointer()
    )


@intrinsic  # type: ignore[untyped-decorator]
def load(_: Any, table: Any, row: Any) -> Any:
    """Of a contiguous table with a column for each lane."""
    return _ROW(table, row), lambda *given: given[1].load(_address(*given), align=4)


@intrinsic  # type: ignore[untyped-decorator]
def narrowed(_: Any, table: Any, row: Any) -> Any:
    """As `load`, of a table in double precision."""

    def read(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        wide = ir.VectorType(ir.DoubleType(), LANES).as_pointer()
        place = builder.bitcast(_address(context, builder, signature, arguments), wide)
        return builder.fptrunc(builder.load(place, align=8), _NUMBERS)

    return _ROW(table, row), read


@intrinsic  # type: ignore[untyped-decorator]
def store(_: Any, table: Any, row: Any, value: Any) -> Any:
    def write(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        own = _spread(context, builder, arguments[2], value)
        builder.store(own, _address(context, builder, signature, arguments), align=4)

    return types.void(table, row, value), write


def _of_rows(build: Callable[..., Any], result: Any = _ROW) -> Any:
    def write(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pairs = zip(arguments, signature.args, strict=True)
        return build(builder, *(_spread(context, builder, *pair) for pair in pairs))

    typers = (
        lambda _, x: (result(x), write),
        lambda _, x, y: (result(x, y), write),
        lambda _, x, y, z: (result(x, y, z), write),
    )
    return intrinsic(typers[build.__code__.co_argcount - 2])


def _largest(builder: Any, row: Any) -> Any:
    """Positive numbers are ordered as their bits are, the last few of which here give way to the lane."""
    keys = builder.and_(builder.bitcast(row, _BITS), _BITS([-LANES] * LANES))
    keys = builder.or_(keys, _BITS(list(range(LANES))))
    best = call(builder, f"vector.reduce.smax.v{LANES}i32", _BITS.element, keys)
    found = builder.icmp_signed(">=", best, best.type(LANES))
    return builder.sext(
        builder.select(found, builder.and_(best, best.type(LANES - 1)), best.type(-1)), ir.IntType(64)
    )


largest = _of_rows(_largest, types.int64)
"""The lane of the largest number, or -1 if none is positive."""
size = _of_rows(lambda builder, x: call(builder, f"fabs.v{LANES}f32", _NUMBERS, x))
if_positive = _of_rows(
    lambda builder, x, y, z: builder.select(builder.fcmp_ordered(">", x, _NUMBERS(None)), y, z)
)


def _define(operation: Any, name: str) -> None:
    apply = _of_rows(lambda builder, x, y: getattr(builder, name)(x, y, flags=("contract",)))
    overload(operation)(lambda x, y: (lambda x, y: apply(x, y)) if _ROW in (x, y) else None)


for _operation, _name in (
    (operator.add, "fadd"),
    (operator.sub, "fsub"),
    (operator.mul, "fmul"),
    (operator.truediv, "fdiv"),
):
    _define(_operation, _name)
