"""Compilation with Numba, with a cache that never serves a stale kernel."""

import hashlib
import re
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.extending import intrinsic, register_jitable

Function = TypeVar("Function", bound=Callable[..., Any])

# Without Numba's runtime a kernel cannot allocate, and does not count references in its inner loops.
OPTIONS = {"error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}


_SOURCE_ROOT = Path(__file__).parents[2]
_IMPORT = re.compile(r"^from (roadtest[\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)


def kernel(function: Function) -> Function:
    """Compile a function for arrays, and keep the result on disk.

    Numba watches only the kernel's own file. Its cache is keyed by name, so the name here
    carries a digest of every module that the kernel could have been built from.
    """
    function.__qualname__ += "_" + _digest(function.__module__)
    dispatcher = numba.njit(cache=True, **OPTIONS)(function)
    _load_without_compiler(dispatcher)
    return cast(Function, dispatcher)


def _load_without_compiler(dispatcher: Any) -> None:
    """Saves a quarter of a second, which is a third of a short command.

    Before Numba looks into its cache, it imports all that it could compile, and SciPy's BLAS. Code without
    Numba's runtime needs none of that, and compiling imports it anyway. Should these private names
    change, a kernel only starts later.
    """
    with suppress(AttributeError):
        load, guarded = dispatcher._cache._load_overload, dispatcher._cache._guard_against_spurious_io_errors

        def load_overload(signature: Any, context: Any) -> Any:
            with guarded():
                return load(signature, context)
            return None

        dispatcher._cache.load_overload = load_overload


def inlined(function: Function) -> Function:
    """Leave a function plain Python, and let kernels compile it into their loops."""
    return cast(Function, register_jitable(forceinline=True, **OPTIONS)(function))


def instruction(generator: Callable[..., Any]) -> Callable[..., Any]:
    """For what only LLVM can say. `generator` gives a signature, and what emits the code."""
    return cast(Callable[..., Any], intrinsic(generator))


@cache
def _source(module: str) -> str:
    path = _SOURCE_ROOT.joinpath(*module.split(".")).with_suffix(".py")
    return path.read_text(encoding="utf-8") if path.is_file() else ""


@cache
def _digest(module: str) -> str:
    modules = [module]
    for known in modules:
        for package, names in _IMPORT.findall(_source(known)):
            named = [package, *(f"{package}.{name}" for name in re.findall(r"\w+", names))]
            modules += [new for new in named if new not in modules and _source(new)]
    return hashlib.sha256("".join(map(_source, modules)).encode()).hexdigest()[:12]
