"""The time that a proof is given."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from numba.core import event


@contextmanager
def without_compiling(clock: Callable[[], float] = time.monotonic) -> Iterator[Callable[[], float]]:
    """A clock that leaves out what Numba takes to compile a kernel, or to load it."""
    timer = event.TimingListener()
    with event.install_listener("numba:compiler_lock", timer):
        yield lambda: clock() - (timer.duration if timer.done else 0.0)
