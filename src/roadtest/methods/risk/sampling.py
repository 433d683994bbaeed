"""A scenario and a driver as a model for the estimators, and what is kept of its tests."""

from dataclasses import dataclass, replace

import numpy as np

from roadtest.campaign import columns as named
from roadtest.campaign.outcomes import judged, requirements_in
from roadtest.campaign.runner import Bench
from roadtest.core.arrays import Columns, Floats, Integers, Mask
from roadtest.core.errors import InputError, Location
from roadtest.methods.distribution import exact_interval
from roadtest.methods.probability.choosing import Method, estimate, rough
from roadtest.methods.probability.estimate import Estimate, Model
from roadtest.methods.probability.plain import Plain
from roadtest.methods.proof.stored import Proof
from roadtest.methods.risk.drawing import Drawing
from roadtest.methods.risk.unproved import unproved

_EVALUATION, POINT = "#evaluation", "#point"
_TINY = 1e-12
_MOST_DRAWN = 20
"""Times the budget, where a proof spares simulations."""
_CHECKED = 200
"""The tests that try a proof which leaves nothing open, and show whether the scenario happens."""
_ENOUGH_UNJUDGED, _FOR_UNJUDGED = 10, (200, 4000)


@dataclass(frozen=True, slots=True)
class Proved:
    unproved: float
    """The most of the exposure that lies in cells that are not proved: a hard bound on failure."""
    skipped: int
    """Tests that lay in proved cells, and were not simulated."""


@dataclass(frozen=True, slots=True)
class Sampled:
    estimate: Estimate
    failures: Columns
    """The failed tests that the estimate rests on, with their `POINT`s."""
    weights: Floats
    """Of those."""
    unjudged: tuple[float, float]
    """The probability of a test that does not happen or ends in an error, and an upper bound."""
    proof: Proved | None


def sample(
    bench: Bench,
    drawing: Drawing,
    method: Method,
    precision: float,
    rng: np.random.Generator,
    proof: Proof | None,
) -> Sampled:
    trials, left_open = _Trials(bench, drawing, proof), unproved(proof, drawing.exposure) if proof else 1.0
    if left_open:
        found = estimate(trials.model, method, precision, rng)
    else:
        (plain := Plain(trials.model, rng)).draw(_CHECKED)
        found = replace(plain.estimate(precision), method="proof", probability=0.0, high=0.0, converged=True)
    weights = np.bincount(found.points, found.weights, minlength=trials.model.spent).astype(np.float64)
    failed = named.join(trials.failures) if trials.failures else {_EVALUATION: np.zeros(0, dtype=np.int64)}
    failed = named.take(failed, weights[failed[_EVALUATION]] > 0)
    unjudged = _unjudged(trials, weights[trials.unjudged], found, rng)
    proved = Proved(left_open, trials.skipped) if proof else None
    return Sampled(found, failed, weights[failed[_EVALUATION]], unjudged, proved)


class _Trials:
    def __init__(self, bench: Bench, drawing: Drawing, proof: Proof | None) -> None:
        self.bench, self._drawing, self._proof = bench, drawing, proof
        self.failures, self.unjudged, self.skipped = list[Columns](), list[int](), 0
        self._requirements = requirements_in(column.name for column in bench.manifest.columns)
        self.model = Model(self._margins, len(drawing.names), bench.left)

    def without_verdict(self, points: Floats) -> Mask:
        found, (tests, values) = np.zeros(len(points), dtype=np.bool_), self._simulated(points, sparing=True)
        found[tests] = ~judged(values) if len(tests) else False
        return found

    def _margins(self, points: Floats) -> Floats:
        found, before = np.full((len(points), len(self._requirements) + 1), np.inf), self.skipped
        # A search needs the slope of the margins, which lies in proved cells.
        tests, values = self._simulated(points, sparing=not self.model.steering)
        most = _MOST_DRAWN * self.bench.manifest.fingerprint.tests
        self.model.budget = min(self.model.budget + self.skipped - before, most)
        if len(tests):
            values |= {_EVALUATION: self.model.spent + tests, POINT: points[tests]}
            found[tests] = _margins(values, self._requirements)
            self.failures.append(named.take(values, values["verdict"] == named.FAILED))
            self.unjudged.extend(values[_EVALUATION][~judged(values)].tolist())
        return found

    def _simulated(self, points: Floats, sparing: bool) -> tuple[Integers, Columns]:
        """Which of the points were, and their results."""
        rows, feasible = self._drawing.rows(points)
        proved = feasible & self._proof.covers(rows) if self._proof else np.zeros_like(feasible)
        self.skipped += int(proved.sum()) * sparing
        if not len(tests := np.flatnonzero(feasible & ~(proved & sparing))):
            return tests, {}
        values = self.bench.trial(named.take(rows, tests))
        if len(wrong := values["test"][proved[tests] & (values["verdict"] == named.FAILED)]):
            cause = f"test {wrong[0]:.0f} of {self.bench.store.folder} fails in a proved cell"
            raise InputError(cause, Location("--proof"), "The driver may have changed since. Prove it again.")
        return tests, values


def _unjudged(
    trials: _Trials, weights: Floats, found: Estimate, rng: np.random.Generator
) -> tuple[float, float]:
    """Samples that were aimed at failures say little of a few such tests, which get their own estimate."""
    if not len(weights):
        return 0.0, 0.0
    share, error = float(weights.sum()), float(np.linalg.norm(weights))
    if found.method in ("plain", "proof") and share:
        most = exact_interval(int(np.count_nonzero(weights)), len(found.points))[1]
    else:
        # What lies apart from the failures is met only by the samples that are drawn as nature draws.
        most = share + 2 * error + 3 * float(found.weights.max())
    if share**2 <= _ENOUGH_UNJUDGED * error**2 and trials.bench.left >= _FOR_UNJUDGED[0]:
        budget = min(trials.bench.left, _FOR_UNJUDGED[1])
        own = rough(trials.without_verdict, trials.model.dimensions, budget, rng)
        if own.low:
            return own.probability, own.high
        most = min(most, max(own.high, share + 2 * error))
    return share, most


def _margins(values: Columns, requirements: list[str]) -> Floats:
    """Below 0 exactly where a test failed. The last column is for what no requirement measures."""
    sizes = np.abs([values[named.ROBUSTNESS + name] for name in requirements]).reshape(
        -1, len(values["test"])
    )
    violated = np.array([values[named.VIOLATED + name] == 1 for name in requirements]).reshape(sizes.shape)
    own = np.where(violated, -np.fmax(sizes, _TINY), np.maximum(np.nan_to_num(sizes, nan=np.inf), _TINY))
    otherwise = (values["verdict"] == named.FAILED) & ~violated.any(axis=0)
    return np.vstack([own, np.where(otherwise, -1.0, np.inf)]).T
