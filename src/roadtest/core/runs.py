"""Moving runs of floats between a trace and a kernel's work array, at the memory's own speed."""

import math
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types

from roadtest.core.arrays import Floats
from roadtest.core.compiled import inlined, instruction

RUN = 64
"""Floats in a run. The last axis of a trace has room for a whole number of them."""
_LINE = 8


def aligned_empty(size: int) -> Floats:
    """It begins on a cache line, as `stream_run` needs."""
    memory = np.empty(size + _LINE)
    return memory[-memory.ctypes.data // 8 % _LINE :][:size]


def aligned_zeros(*shape: int) -> Floats:
    """For a kernel's work: a vector that straddles two cache lines takes twice as long to move."""
    zeros = aligned_empty(math.prod(shape)).reshape(shape)
    zeros.fill(0.0)
    return zeros


def keep_freed_memory() -> None:
    """Fresh memory costs more to touch than NumPy's work in it does.

    glibc gives freed blocks back to the system until it has seen one as large freed, up to 32 MiB.
    """
    np.empty(2**25 - 2**16, dtype=np.uint8)


def _mover(past_cache: bool) -> Any:
    def move(_typing: Any, target: Any, source: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
            line = ir.VectorType(ir.DoubleType(), _LINE).as_pointer()
            to, origin = (
                builder.bitcast(context.make_array(kind)(context, builder, array).data, line)
                for kind, array in zip(signature.args, arguments, strict=True)
            )
            for index in range(RUN // _LINE):
                step = [ir.IntType(32)(index)]
                value = builder.load(builder.gep(origin, step), align=8)
                store = builder.store(value, builder.gep(to, step), align=8 * _LINE if past_cache else 8)
                if past_cache:
                    store.set_metadata("nontemporal", builder.module.add_metadata([ir.IntType(32)(1)]))

        return (types.void(target, source), generate) if target.layout == source.layout == "C" else None

    return instruction(move)


copy_run = _mover(past_cache=False)
"""In a kernel, `copy_run(target, source)` copies the first RUN floats, which both must have."""
stream_run = _mover(past_cache=True)
"""The same, for a target that begins on a cache line and will not be read soon."""


@instruction
def fetch_run(_typing: Any, source: Any) -> Any:
    """Asks the memory for the first RUN floats while other work goes on. They need not exist."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        word, address = ir.IntType(32), ir.IntType(8).as_pointer()
        kind = ir.FunctionType(ir.VoidType(), [address, word, word, word])
        prefetch = builder.module.declare_intrinsic("llvm.prefetch", [address], kind)
        first = builder.bitcast(
            context.make_array(signature.args[0])(context, builder, arguments[0]).data, address
        )
        for line in range(0, 8 * RUN, 8 * _LINE):
            builder.call(prefetch, [builder.gep(first, [word(line)]), word(0), word(2), word(1)])

    return types.void(source), generate


@instruction
def _lowest_bit(_typing: Any, _bits: Any) -> Any:
    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], ir.IntType(1)(0))

    return types.int64(types.uint64), generate


NONE_MARKED = np.uint64(0)
"""A set of a run's tests is a bit for each. To go through those spares a branch that is hard to foresee."""


@inlined
def mark(i: int, wanted: bool) -> np.uint64:
    return np.uint64(wanted) << np.uint64(i)


@inlined
def first_marked(marked: np.uint64) -> tuple[int, np.uint64]:
    """And the rest."""
    return _lowest_bit(marked), marked & (marked - np.uint64(1))
