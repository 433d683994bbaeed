"""Kernels that load from the disk without Numba's compiler."""

from contextlib import suppress
from typing import Any, cast

from roadtest.core import compiled
from roadtest.core.compiled import Function


def kernel(function: Function) -> Function:
    """As `compiled.kernel`, but a quarter of a second sooner ready, which is a third of a short command.

    Before Numba looks into its cache, it imports all that it could compile, and SciPy's BLAS. Code without
    Numba's runtime needs none of that, and compiling imports it anyway. Should these private names
    change, a kernel only starts as slowly as any other.
    """
    dispatcher = compiled.kernel(function)
    with suppress(AttributeError):
        cache = cast(Any, dispatcher)._cache
        load, guarded = cache._load_overload, cache._guard_against_spurious_io_errors

        def load_overload(signature: Any, context: Any) -> Any:
            with guarded():
                return load(signature, context)
            return None

        cache.load_overload = load_overload
    return dispatcher
