"""Sums over the multiples of forms, in vector instructions. Numba's loops this short are mostly overhead.

A row is contiguous, and its length a multiple of CHUNK. Its terms are added in no particular order.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from roadtest.core.arrays import Floats
from roadtest.core.compiled import instruction
from roadtest.methods.proof.sets.lanes import call

CHUNK, _LINE = 16, 8
_NUMBERS, _INDEX = ir.VectorType(ir.DoubleType(), CHUNK), ir.IntType(32)


def new_rows(count: int, width: int) -> Floats:
    """Zeros that begin on a line of the processor's cache."""
    room = np.zeros(count * width + _LINE)
    first = -room.__array_interface__["data"][0] // room.itemsize % _LINE
    return room[first : first + count * width].reshape(count, width)


def _spread(builder: Any, number: Any) -> Any:
    first = builder.insert_element(_NUMBERS(None), number, _INDEX(0))
    return builder.shuffle_vector(first, first, ir.VectorType(_INDEX, CHUNK)(None))


def _summed(context: Any, builder: Any, rows: list[tuple[Any, Any]], terms: Callable[..., Any]) -> Any:
    """The sum of the sizes of `terms`, which is given the address of a chunk of each row."""
    assert all(kind.layout == "C" and kind.dtype == types.float64 for kind, _ in rows)
    arrays = [context.make_array(kind)(context, builder, row) for kind, row in rows]
    length, total = builder.extract_value(arrays[0].shape, 0), cgutils.alloca_once(builder, _NUMBERS)
    builder.store(_NUMBERS(None), total)
    with cgutils.for_range(builder, builder.udiv(length, length.type(CHUNK))) as loop:
        own = terms(
            *(builder.gep(builder.bitcast(a.data, _NUMBERS.as_pointer()), [loop.index]) for a in arrays)
        )
        sizes = call(builder, f"fabs.v{CHUNK}f64", _NUMBERS, own)
        builder.store(builder.fadd(builder.load(total), sizes), total)
    sums = builder.load(total)
    while (half := sums.type.count // 2) > 0:
        places = (ir.VectorType(_INDEX, half)(list(range(at, at + half))) for at in (0, half))
        sums = builder.fadd(*(builder.shuffle_vector(sums, sums, own) for own in places))
    return builder.extract_element(sums, _INDEX(0))


@instruction
def combine(_: Any, result: Any, a: Any, first: Any, b: Any, second: Any) -> Any:
    """Write a times the first row plus b times the second, and give the sum of the result's sizes."""

    def write(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        factors = [_spread(builder, own) for own in arguments[1::2]]

        def terms(target: Any, *sources: Any) -> Any:
            pairs = zip(factors, sources, strict=True)
            own = builder.fadd(*(builder.fmul(factor, builder.load(at, align=8)) for factor, at in pairs))
            builder.store(own, target, align=8)
            return own

        return _summed(context, builder, list(zip(signature.args, arguments, strict=True))[::2], terms)

    return types.float64(result, types.float64, first, types.float64, second), write


@instruction
def distance(_: Any, first: Any, second: Any) -> Any:
    """The sum of the sizes of their differences."""

    def write(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        def terms(*sources: Any) -> Any:
            return builder.fsub(*(builder.load(at, align=8) for at in sources))

        return _summed(context, builder, list(zip(signature.args, arguments, strict=True)), terms)

    return types.float64(first, second), write
