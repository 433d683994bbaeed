"""Branch-free arithmetic that means the same in NumPy and in a kernel.

Called from Python these are NumPy's functions. Compiled, they are forms for single floats
that leave a loop free to use vector instructions.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numba import types
from numba.extending import overload

from roadtest.core.arrays import Real
from roadtest.core.compiled import OPTIONS, Function, inlined, instruction


def _compiled_as(scalar: Callable[..., Real]) -> Callable[[Function], Function]:
    def register(function: Function) -> Function:
        overload(function, jit_options={"forceinline": True, **OPTIONS}, strict=False)(lambda *_: scalar)
        return function

    return register


@instruction
def _select(typing: Any, condition: Any, then: Any, otherwise: Any) -> Any:
    """Given a branch, the compiler may move a load into it, and then give up on the whole loop."""
    kind = typing.unify_pairs(then, otherwise)
    return kind(types.boolean, kind, kind), lambda _, builder, __, values: builder.select(*values)


@_compiled_as(lambda condition, then, otherwise: _select(condition, then, otherwise))
def where(condition: Real, then: Real, otherwise: Real) -> Real:
    return np.where(condition, then, otherwise)


@_compiled_as(lambda first, second: first if first < second else second)
def minimum(first: Real, second: Real) -> Real:
    return np.minimum(first, second)


@_compiled_as(lambda first, second: first if first > second else second)
def maximum(first: Real, second: Real) -> Real:
    return np.maximum(first, second)


@inlined
def clip(value: Real, low: Real, high: Real) -> Real:
    return minimum(maximum(value, low), high)


_COSINE, _SINE = (tuple((-1) ** n / math.factorial(2 * n + odd) for n in range(9)) for odd in (0, 1))


def _series_cos_sin(angle: float) -> tuple[float, float]:
    """Taylor series about the nearest multiple of π, summed in pairs for a short chain: good to 1e-12."""
    half_turns = np.rint(angle * (1 / np.pi))
    x, sign = angle - half_turns * np.pi, 1 - 2 * abs(half_turns - 2 * np.rint(0.5 * half_turns))
    q = x * x
    q2 = q * q
    q4 = q2 * q2
    c, s = _COSINE, _SINE
    cos = (c[0] + c[1] * q + (c[2] + c[3] * q) * q2) + q4 * (
        c[4] + c[5] * q + (c[6] + c[7] * q) * q2 + c[8] * q4
    )
    sin = (s[0] + s[1] * q + (s[2] + s[3] * q) * q2) + q4 * (
        s[4] + s[5] * q + (s[6] + s[7] * q) * q2 + s[8] * q4
    )
    return sign * cos, sign * x * sin


@_compiled_as(_series_cos_sin)
def cos_sin(angle: Real) -> tuple[Real, Real]:
    return np.cos(angle), np.sin(angle)
