"""Judges a batch of tests by requirements."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache, partial

import numpy as np

from roadtest.core.arrays import Floats, Integers, Real
from roadtest.core.trace import Trace
from roadtest.logic.expression import Expression, Measure
from roadtest.logic.formula import Formula
from roadtest.logic.recording import Block
from roadtest.logic.verdicts import Judgement, judge
from roadtest.logic.windows import Clock
from roadtest.motion.measures import closest
from roadtest.road.corridors import Corridors
from roadtest.scenario.matching.reading import TraceReader


def judge_tests(
    requirements: Mapping[str, Formula], trace: Trace, rows: Mapping[str, Real], corridors: Corridors
) -> dict[str, list[Judgement]]:
    """For each requirement, a judgement of each test on all of its samples."""
    reader, count = TraceReader(trace, rows, corridors, slice(0, trace.steps)), len(trace.samples)

    @cache
    def whole(leaf: Expression) -> Floats:
        values = np.broadcast_to(reader(leaf), (trace.steps, count)).T
        if isinstance(leaf, Measure) and leaf.name == "distance":
            return _with_last_touch(values, trace, leaf.actors)
        return values

    found: dict[str, dict[int, Judgement]] = {name: {} for name in requirements}
    for samples in np.unique(trace.samples).tolist() if requirements else ():
        tests = np.flatnonzero(trace.samples == samples)
        read = cache(partial(_cut, whole, tests, samples))
        block = Block(Clock(np.round(np.arange(samples) * trace.dt, 12)), read, len(tests))
        for name, formula in requirements.items():
            found[name].update(zip(tests.tolist(), judge(formula, block), strict=True))
    return {name: [own[test] for test in range(count)] for name, own in found.items()}


def _cut(whole: Callable[[Expression], Floats], tests: Integers, samples: int, leaf: Expression) -> Floats:
    return np.ascontiguousarray(whole(leaf)[tests, :samples], float)


def _with_last_touch(distances: Floats, trace: Trace, actors: Sequence[str]) -> Floats:
    """A graze that ends a test can be over by the next sample, which must show it all the same."""
    first, second = map(trace.actors.index, actors)
    last = trace.samples - 1
    before, after = closest(trace, [(first, second)], np.stack([np.maximum(last - 1, 0), last]))
    tests, distances = np.flatnonzero((before.distance > 0) & (after.distance <= 0)), distances.copy()
    distances[tests, last[tests]] = np.minimum(distances[tests, last[tests]], after.distance[tests])
    return distances
