"""The matcher's problem as tables, and what one test's checks leave of it before the search begins."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from roadtest.core.arrays import Floats, Integers, Mask
from roadtest.core.compiled import inlined
from roadtest.scenario.timeline import START

POINT, THROUGHOUT, ABOUT_THROUGHOUT, BEFORE, CHANGE, STEADY = range(6)
"""Kinds of check. ABOUT_THROUGHOUT forgives one step at each end, for what jumps at a boundary.

BEFORE forgives an interval of one step.
"""
KIND, SUBJECT, FIRST, COUNT, OFFSET, EITHER_WAY, MAY_SKIP = range(7)
"""Columns of a check: its boundary or edge, and which samples it has in which rows of its table."""
INSIDE, BELOW, ABOVE = 0, 1, 2
ONSET_SPEED = 0.2


class Problem(NamedTuple):
    checks: Integers
    codes: NDArray[np.uint8]
    """(row, test): where a measure is, for POINT and THROUGHOUT checks."""
    series: Floats
    """(row, test): the measure, for CHANGE and STEADY checks."""
    limits: Floats
    """(check, low or high, test)."""
    edges: Integers
    """(edge, first or second boundary)."""
    steps: Integers
    """(edge, least or most, test)."""
    joined: Integers
    joins: Mask
    """[j, c]: the boundary `joined[j]` lies at one of the boundaries c."""
    order: Integers
    """The order in which boundaries are fixed."""
    steering: Integers
    """For each boundary, the actor whose lane change begins there, or -1."""
    lane: Floats
    onset_rate: float
    """The change of lane in one step that counts as a manoeuvre."""
    latest_start: Integers
    """For each test, the last sample at which the scenario may begin: 0 in a simulation."""
    last_steering: int
    """The boundary at which a lane change begins whose completion is to end the scenario, or -1."""


class Work(NamedTuple):
    domains: Mask
    """(level, boundary, sample)."""
    extents: Integers
    """(level, boundary, lowest or highest sample)."""
    reach: Integers
    """(edge, sample): the last sample at which an interval that starts here can end."""
    values: Floats
    change_of: Integers
    """For each check, its edge if it is a CHANGE in use, else -1."""
    counts: Integers
    covered: Mask
    fastest: Floats
    """For each check, the most that its measure changes in one step."""
    stale: Mask
    chosen: Integers


def work_for(problem: Problem, room: int) -> Work:
    boundaries, checks, edges = len(problem.order), len(problem.checks), len(problem.edges)
    return Work(
        np.zeros((boundaries + 1, boundaries, room), dtype=np.bool_),
        np.zeros((boundaries + 1, boundaries, 2), dtype=np.int64),
        np.zeros((edges, room), dtype=np.int64),
        np.zeros((checks, room)),
        np.zeros(checks, dtype=np.int64),
        np.zeros(room + 1, dtype=np.int64),
        np.zeros(room, dtype=np.bool_),
        np.zeros(checks),
        np.zeros(edges, dtype=np.bool_),
        np.zeros(boundaries, dtype=np.int64),
    )


@inlined
def samples_in(low: int, high: int) -> range:
    """Without a sign, an index needs no test for counting from the end."""
    return range(np.uint64(low), np.uint64(max(high + 1, low)))


@inlined
def _code(codes: NDArray[np.uint8], first: int, sample: int, length: int) -> int:
    """`codes` are a test's, from sample `first` on. Nothing is known against what lies beyond the trace."""
    row = np.uint64(sample - first)
    if sample >= length:
        return INSIDE
    return int(codes[row]) if row < np.uint64(len(codes)) else BELOW + ABOVE


@inlined
def prepare(
    problem: Problem, work: Work, test: int, used: int, length: int, highest: int, within: int
) -> bool:
    domains, extents = work.domains[0], work.extents[0]
    extents[:, 0], extents[:, 1] = 0, highest
    extents[within, 1], extents[START, 1] = min(highest, length - 1), problem.latest_start[test]
    for edge in range(len(problem.edges)):
        first, second = problem.edges[edge, 0], problem.edges[edge, 1]
        extents[second, 0] = max(extents[second, 0], extents[first, 0] + problem.steps[edge, 0, test])
        extents[second, 1] = min(extents[second, 1], extents[first, 1] + problem.steps[edge, 1, test])
    for boundary in range(len(domains)):
        if extents[boundary, 0] > extents[boundary, 1]:
            return False
        domain = domains[boundary]
        for index in samples_in(extents[boundary, 0], extents[boundary, 1]):
            domain[index] = True
    for edge in range(len(problem.edges)):
        first, reach = problem.edges[edge, 0], work.reach[edge]
        for index in samples_in(extents[first, 0], extents[first, 1]):
            reach[index] = highest
    work.change_of[:] = -1
    for check in range(used):
        kind, subject = problem.checks[check, KIND], problem.checks[check, SUBJECT]
        first, offset = problem.checks[check, FIRST], problem.checks[check, OFFSET]
        codes = problem.codes[offset : offset + problem.checks[check, COUNT], test]
        if kind == POINT:
            domain, may_skip = domains[subject], problem.checks[check, MAY_SKIP] != 0
            for sample in range(extents[subject, 0], min(extents[subject, 1] + 1, length)):
                code = _code(codes, first, sample, length) if domain[np.uint64(sample)] else INSIDE
                if code != INSIDE:
                    # A narrow range can be passed between two samples.
                    skipped = may_skip and code != BELOW + ABOVE
                    skipped = skipped and BELOW + ABOVE - code in (
                        _code(codes, first, sample - 1, length),
                        _code(codes, first, sample + 1, length),
                    )
                    domain[np.uint64(sample)] = skipped
            continue
        low, latest_start = extents[problem.edges[subject, 0]]
        high = max(extents[problem.edges[subject, 1], 1], latest_start)
        if kind in (THROUGHOUT, ABOUT_THROUGHOUT, BEFORE):
            _limit_reach(codes, first, kind, work.reach[subject], length, low, latest_start, high)
            continue
        values = work.values[check]
        for sample in range(low, high + 1):
            row = sample - first
            known = 0 <= row < problem.checks[check, COUNT]
            values[sample] = (
                np.inf if sample >= length else problem.series[offset + row, test] if known else np.nan
            )
        if kind == CHANGE:
            work.change_of[check], work.fastest[check] = subject, 1e-12
            for sample in range(low, high):
                step = abs(values[sample + 1] - values[sample])
                work.fastest[check] = max(work.fastest[check], np.inf if np.isnan(step) else step)
        else:
            _limit_drift(
                values,
                work.reach[subject],
                problem.limits[check, 1, test],
                low,
                min(latest_start, length - 1),
                min(high, length - 1),
            )
    return True


@inlined
def _limit_reach(
    codes: NDArray[np.uint8],
    first: int,
    kind: int,
    reach: Integers,
    length: int,
    low: int,
    latest_start: int,
    high: int,
) -> None:
    """An interval holds its start but not its end."""
    limit, next_holds = high + 1, False
    lenient = kind == ABOUT_THROUGHOUT
    for sample in range(high, low - 1, -1):
        holds = _code(codes, first, sample, length) == INSIDE
        if sample <= latest_start:
            own = limit + lenient if holds or (lenient and next_holds) else sample + (kind == BEFORE)
            reach[np.uint64(sample)] = min(reach[np.uint64(sample)], own)
        limit, next_holds = limit if holds else sample, holds


@inlined
def _limit_drift(
    values: Floats, reach: Integers, tolerance: float, low: int, latest_start: int, high: int
) -> None:
    stop, least, most = low, np.inf, -np.inf
    for start in range(low, latest_start + 1):
        value = values[start]
        # What was found for the last start holds for this one, unless the value has moved.
        if stop <= start or not (most - tolerance <= value <= least + tolerance):
            stop, least, most = start, value, value
        while stop <= high and abs(values[stop] - value) <= tolerance:
            least, most, stop = min(least, values[stop]), max(most, values[stop]), stop + 1
        if stop <= high:
            reach[start] = min(reach[start], stop)
