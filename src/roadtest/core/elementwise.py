"""Branch-free arithmetic that means the same in NumPy and in a kernel.

Called from Python these are NumPy's functions. Compiled, they are forms for single floats
that leave a loop free to use vector instructions.
"""

from collections.abc import Callable

import numpy as np
from numba.extending import overload

from roadtest.core.arrays import Real
from roadtest.core.compiled import Function, inlined


def _compiled_as(scalar: Callable[..., Real]) -> Callable[[Function], Function]:
    def register(function: Function) -> Function:
        overload(function, jit_options={"forceinline": True}, strict=False)(lambda *_: scalar)
        return function

    return register


@_compiled_as(lambda condition, then, otherwise: then if condition else otherwise)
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


def _series_cos_sin(angle: float) -> tuple[float, float]:
    """Taylor series of an eighth of the angle, doubled three times: good to 1e-14."""
    x = (angle - 2 * np.pi * np.rint(angle * (0.5 / np.pi))) * 0.125
    q = x * x
    cos = 1 + q * (
        -1 / 2 + q * (1 / 24 + q * (-1 / 720 + q * (1 / 40320 + q * (-1 / 3628800 + q * (1 / 479001600)))))
    )
    sin = x + x * q * (-1 / 6 + q * (1 / 120 + q * (-1 / 5040 + q * (1 / 362880 + q * (-1 / 39916800)))))
    for _ in range(3):
        cos, sin = 1 - 2 * sin * sin, 2 * sin * cos
    return cos, sin


@_compiled_as(_series_cos_sin)
def cos_sin(angle: Real) -> tuple[Real, Real]:
    return np.cos(angle), np.sin(angle)
