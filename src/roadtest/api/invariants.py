"""`prove_invariant`: a proof about a user's own model, with no scenario."""

import os
from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from roadtest.core.arrays import Real
from roadtest.core.errors import InputError, Location
from roadtest.methods.proof.clock import without_compiling
from roadtest.methods.proof.invariant import InvariantResult as InvariantResult
from roadtest.methods.proof.invariant import System, settle_invariant

_MOST_DIMENSIONS = 200


def prove_invariant(
    step: Callable[..., Real],
    margin: Callable[..., Real],
    low: ArrayLike,
    high: ArrayLike,
    steps: int,
    seconds: float = 60.0,
    workers: int | None = None,
) -> InvariantResult:
    """Prove that `margin(*state)` stays above 0 for `steps` steps, from every state from `low` to `high`.

    `step(*state)` returns the next state. Both work element by element on NumPy arrays. What cannot be
    enclosed, such as a Python `if` on the state, raises InputError with its line.
    """
    least, most = (np.atleast_1d(np.array(ends, dtype=np.float64)) for ends in (low, high))
    if least.ndim != 1 or least.shape != most.shape or not 0 < len(least) <= _MOST_DIMENSIONS:
        remedy = f"Give each one number for each part of the state, of which there may be {_MOST_DIMENSIONS}."
        raise InputError(
            f"they have the shapes {least.shape} and {most.shape}", Location("low, high"), remedy
        )
    if not (sound := (least <= most) & (np.maximum(-least, most) < 1e150)).all():
        axis = int(sound.argmin())
        cause = f"part {axis} of the state ranges from {least[axis]:g} to {most[axis]:g}"
        raise InputError(cause, Location("low, high"), "Give finite ranges, the lower end first.")
    for name, value, fine in (
        ("steps", steps, 0 <= steps < np.inf and steps == int(steps)),
        ("workers", workers, workers is None or (1 <= workers <= 1024 and workers == int(workers))),
        ("seconds", seconds, seconds > 0),
    ):
        if not fine:
            kind = "number" if name == "seconds" else "whole number"
            raise InputError(f"{value} is out of range", Location(name), f"Give a positive {kind}.")
    system = System(step, margin, int(steps))
    with without_compiling() as clock:
        return settle_invariant(system, least, most, seconds, int(workers or os.cpu_count() or 1), clock)
