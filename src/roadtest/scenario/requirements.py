"""Judges a batch of tests by requirements."""

from collections.abc import Callable, Mapping
from functools import cache, partial

import numpy as np

from roadtest.core.arrays import Floats, Integers, Real
from roadtest.core.trace import Trace
from roadtest.logic.expression import Expression
from roadtest.logic.formula import Formula
from roadtest.logic.recording import Block
from roadtest.logic.verdicts import Judgement, judge
from roadtest.logic.windows import Clock
from roadtest.road.corridors import Corridors
from roadtest.scenario.matching.reading import TraceReader


def judge_tests(
    requirements: Mapping[str, Formula], trace: Trace, rows: Mapping[str, Real], corridors: Corridors
) -> dict[str, list[Judgement]]:
    """For each requirement, a judgement of each test on all of its samples."""
    reader, count = TraceReader(trace, rows, corridors, slice(0, trace.steps)), len(trace.samples)

    @cache
    def whole(leaf: Expression) -> Floats:
        return np.broadcast_to(reader(leaf), (trace.steps, count)).T

    found: dict[str, dict[int, Judgement]] = {name: {} for name in requirements}
    for samples in np.unique(trace.samples).tolist():
        tests = np.flatnonzero(trace.samples == samples)
        read = cache(partial(_cut, whole, tests, samples))
        block = Block(Clock(np.round(np.arange(samples) * trace.dt, 12)), read, len(tests))
        for name, formula in requirements.items():
            found[name].update(zip(tests.tolist(), judge(formula, block), strict=True))
    return {name: [own[test] for test in range(count)] for name, own in found.items()}


def _cut(whole: Callable[[Expression], Floats], tests: Integers, samples: int, leaf: Expression) -> Floats:
    return np.ascontiguousarray(whole(leaf)[tests, :samples], float)
