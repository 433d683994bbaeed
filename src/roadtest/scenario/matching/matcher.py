"""The matcher takes nothing on the director's word: it sees the trace, and the declared parameters."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from roadtest.core.arrays import Integers, Mask, Real
from roadtest.core.trace import Trace
from roadtest.logic.evaluation import evaluate, variables_from
from roadtest.logic.expression import TRUE, Moment, all_of
from roadtest.road.corridors import Corridors
from roadtest.scenario.matching.pattern import Finder, Pattern
from roadtest.scenario.model import Scenario
from roadtest.scenario.timeline import END, START, Timeline
from roadtest.scenario.variants import variants


@dataclass(frozen=True, slots=True)
class Match:
    timelines: Sequence[Timeline]
    variant: Integers
    """For each test, an index into `timelines`."""
    boundaries: Integers
    """(boundary, test): the sample at which each boundary of the test's variant lies, or -1."""
    broken: Integers
    """For a test that neither happened nor was cut short, an index into the matcher's `reasons`."""

    @property
    def happened(self) -> Mask:
        return np.asarray(self.boundaries[END] >= 0)

    @property
    def cut_short(self) -> Mask:
        return np.asarray((self.boundaries[START] >= 0) & (self.boundaries[END] < 0))

    def sample_of(self, moment: Moment) -> Integers:
        """-1 where it did not come, as in a branch that did not happen."""
        samples = np.full(len(self.variant), -1)
        for index, timeline in enumerate(self.timelines):
            if (boundary := timeline.boundary(moment)) is not None:
                samples = np.where(self.variant == index, self.boundaries[boundary], samples)
        return samples


class Matcher:
    def __init__(self, scenario: Scenario, corridors: Corridors) -> None:
        found = variants(scenario)
        self.timelines = [variant.timeline for variant in found]
        self._patterns = [Pattern(scenario, timeline, corridors) for timeline in self.timelines]
        self._conditions = [
            all_of(
                *(
                    each.condition
                    for each in scenario.constraints
                    if each.guard != TRUE and variant.binds(each)
                )
            )
            for variant in found
        ]
        self.reasons = [reason for pattern in self._patterns for reason in pattern.reasons]

    def match(
        self, trace: Trace, row: Mapping[str, Real], last: Integers, open_end: Mask, planned: Integers
    ) -> Match:
        """A match ends by the sample `last`; a trace with an `open_end` may be only its beginning.

        Any variant will do. The `planned` one is tried first, and is the one that is blamed.
        """
        tests, most = len(trace.samples), max(timeline.boundaries for timeline in self.timelines)
        match = Match(self.timelines, planned.copy(), np.full((most, tests), -1), np.full(tests, -1))

        @cache
        def finder(index: int) -> Finder:
            return self._patterns[index].finder(trace, row, last)

        first_reason = 0
        for index, pattern in enumerate(self._patterns):
            if len(own := np.flatnonzero(planned == index)):
                found, broken = finder(index)(own, open_end)
                match.boundaries[: len(found), own] = found[:, own]
                match.broken[own] = first_reason + broken[own] % len(pattern.reasons)
            first_reason += len(pattern.reasons)
        for index, condition in enumerate(self._conditions):
            fits = evaluate(condition, variables_from(row)) == 1
            if len(own := np.flatnonzero(~match.happened & (planned != index) & fits)):
                found, _ = finder(index)(own, open_end & ~match.cut_short)
                own = np.flatnonzero(found[START] >= 0)
                match.boundaries[: len(found), own], match.variant[own] = found[:, own], index
        return match
