"""A search for a failure of a user's own model."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from roadtest.api.own_model import check_model, margins_of
from roadtest.core.arrays import Floats
from roadtest.core.display import Glance, Shown
from roadtest.core.errors import InputError, Location
from roadtest.methods.search import Cube, Search


@dataclass(frozen=True, slots=True, eq=False)
class FailureSearch(Shown):
    """`point` has the lowest margin seen, so it fails if `found`. Finding none proves nothing."""

    found: bool
    point: Floats
    margin: float
    evaluations: int
    """Every point that was given to the function."""

    def to_json(self) -> dict[str, object]:
        margin = self.margin if np.isfinite(self.margin) else None
        point = self.point.tolist()
        return {"found": self.found, "point": point, "margin": margin, "evaluations": self.evaluations}

    def glance(self) -> Glance:
        return Glance(self.to_json(), (), *(("failed", "Found") if self.found else ("none", "None found")))


def find_failure(
    f: Callable[[Floats], ArrayLike], low: ArrayLike, high: ArrayLike, *, budget: int = 1000, seed: int = 0
) -> FailureSearch:
    """Looks between `low` and `high` for a point whose margin is negative, and stops at the first.

    `f` maps points of shape (n, d) to n margins, and is given at most `budget` points in all.
    """
    check_model(f, budget, seed)
    lowest, highest = _box(low, high)
    free = lowest < highest
    limit = int(budget) if free.any() else 1
    search = Search(Cube(max(1, int(free.sum()))), limit, np.random.default_rng(seed))
    best, margin, spent = lowest, np.inf, 0
    while spent < limit and margin >= 0:
        asked = search.ask()
        shares = np.zeros((len(asked), len(lowest)))
        shares[:, free] = asked
        points = np.clip((1 - shares) * lowest + shares * highest, lowest, highest)
        margins = margins_of(f, points)
        if spent == 0 or margins.min() < margin:
            best, margin = points[margins.argmin()], float(margins.min())
        spent += len(points)
        search.tell(asked, margins[:, None])
    return FailureSearch(margin < 0, best, margin, spent)


def _bound(given: ArrayLike, name: str) -> Floats:
    try:
        bound = np.atleast_1d(np.asarray(given, dtype=float))
    except (TypeError, ValueError):
        raise InputError(f"{given!r} is not a list of numbers", Location(name)) from None
    if bound.ndim != 1 or not bound.size:
        raise InputError(
            f"it has the shape {bound.shape}", Location(name), "Give one number for each dimension."
        )
    if not np.isfinite(bound).all():
        index = np.isfinite(bound).argmin()
        raise InputError(f"it is {bound[index]}", Location(f"{name}[{index}]"), "Give a finite bound.")
    return bound


def _box(low: ArrayLike, high: ArrayLike) -> tuple[Floats, Floats]:
    lowest, highest = _bound(low, "low"), _bound(high, "high")
    if len(lowest) != len(highest):
        cause = f"it has {len(highest)} numbers, and low has {len(lowest)}"
        raise InputError(cause, Location("high"), "Give one number for each dimension in both.")
    if (lowest > highest).any():
        index = (lowest > highest).argmax()
        cause = f"{lowest[index]:g} is above high[{index}], which is {highest[index]:g}"
        raise InputError(cause, Location(f"low[{index}]"), "Swap them.")
    return lowest, highest
