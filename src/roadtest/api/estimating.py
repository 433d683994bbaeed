"""The probability that a user's own model fails."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from typing import Any, get_args

import numpy as np
from numpy.typing import ArrayLike

from roadtest.api import defaults
from roadtest.api.own_model import check_model, margins_of
from roadtest.core.arrays import Floats
from roadtest.core.display import Shown
from roadtest.core.errors import InputError, Location, suggest
from roadtest.methods.probability.choosing import Method, estimate
from roadtest.methods.probability.estimate import Model
from roadtest.methods.probability.marginals import quantiles


@dataclass(frozen=True, slots=True)
class Probability(Shown):
    probability: float
    """If no failure was seen, this is `high`, an upper bound."""
    low: float
    high: float
    """With `low`, a 95% interval."""
    evaluations: int
    failures: int
    """Among the evaluations; their share means nothing."""
    method: str
    converged: bool
    """Whether the wanted precision was reached. If not, the interval may be too narrow as well."""

    def to_json(self) -> dict[str, Any]:
        return asdict(self)


def estimate_probability(
    f: Callable[[Floats], ArrayLike],
    distributions: Sequence[Any],
    *,
    budget: int = defaults.RISK_BUDGET,
    seed: int = 0,
    precision: float = defaults.PRECISION,
    method: Method = "auto",
) -> Probability:
    """The probability that a margin is negative, for independent, frozen `scipy.stats` distributions.

    `f` maps points of shape (n, d) to n margins, and is given at most `budget` points in all. It stops once
    half the interval is within `precision` of the probability.
    """
    check_model(f, budget, seed)
    check_method(method, precision)
    if not isinstance(distributions, Sequence) or not distributions:
        raise InputError("this is not a list with a distribution", Location("distributions"))
    alike: dict[int, list[int]] = {}
    for index, each in enumerate(distributions):
        if (
            not (hasattr(each, "dist") or hasattr(each, "xk"))
            or not np.isfinite(each.ppf(0.5)).all()
            or np.ndim(each.ppf(0.5))
        ):
            remedy = "Give one frozen distribution with valid arguments, such as scipy.stats.norm(40, 5)."
            raise InputError("this cannot be drawn from", Location(f"distributions[{index}]"), remedy)
        alike.setdefault(id(each), []).append(index)

    def margins(scores: Floats) -> Floats:
        points = np.empty_like(scores)
        for own in alike.values():
            points[:, own] = quantiles(distributions[own[0]], scores[:, own])
        return margins_of(f, points)[:, None]

    model = Model(margins, len(distributions), int(budget))
    found = estimate(model, method, precision, np.random.default_rng(seed))
    return Probability(
        found.probability, found.low, found.high, model.spent, model.failures, found.method, found.converged
    )


def check_method(method: str, precision: float) -> None:
    if method not in get_args(Method):
        raise InputError(
            f"there is no method '{method}'", Location("method"), suggest(method, get_args(Method))
        )
    if not 0 < precision <= 1:
        remedy = "Give half the interval as a share of the probability: 0.1 is ±10%."
        raise InputError(f"{precision} is out of range", Location("precision"), remedy)
