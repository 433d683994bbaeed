"""The search for phase boundaries that satisfy every relation.

Each boundary has a set of samples at which it may still lie. Each interval removes those that have
no partner at its other end; then one boundary is fixed, and so on, going back on a dead end.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from roadtest.core.arrays import Floats, Integers, Mask
from roadtest.core.compiled import inlined, kernel
from roadtest.scenario.timeline import END, START

POINT, THROUGHOUT, ABOUT_THROUGHOUT, CHANGE, STEADY = range(5)
"""Kinds of check. ABOUT_THROUGHOUT forgives one step at each end, for what jumps at a boundary."""
KIND, SUBJECT, FIRST, COUNT, OFFSET, EITHER_WAY, MAY_SKIP = range(7)
"""Columns of a check: its boundary or edge, and which samples it has in which rows of its table."""
INSIDE, BELOW, ABOVE = 0, 1, 2
ONSET_SPEED = 0.2
_MOST_DEAD_ENDS = 4000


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
    joins: Mask
    """[b, c]: b is the latest of the boundaries c."""
    order: Integers
    """The order in which boundaries are fixed."""
    steering: Integers
    """For each boundary, the actor whose lane change begins there, or -1."""
    lane: Floats
    onset_rate: float
    """The change of lane in one step that counts as a manoeuvre."""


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


@kernel
def search(
    problem: Problem,
    work: Work,
    samples: Integers,
    last: Integers,
    open_end: Mask,
    firsts: Integers,
    beyond: int,
    found: Integers,
    broken: Integers,
) -> None:
    """Fill `found` (boundary, test) with samples, or -1.

    `broken` gets the first check without which a test would match.

    A match must end by sample `last`. Failing that, a test with an `open_end` may go on for `beyond`
    unknown samples, if one of the boundaries `firsts` is within its trace.
    """
    boundaries, checks = len(found), len(problem.checks)
    for test in range(len(samples)):
        length = samples[test]
        # One call site, so that the search is compiled once: a whole match, a beginning, and then
        # the culprit.
        used, attempt, fewest, most = checks, -1, 0, checks
        while True:
            partial = 0 <= attempt < len(firsts)
            highest = length - 1 + beyond if partial else last[test]
            matched = _prepare(
                problem, work, test, used, length, highest, firsts[attempt] if partial else START
            )
            matched = matched and _solve(problem, work, test, length)
            if attempt < len(firsts):
                if matched:
                    for boundary in range(boundaries):
                        sample = work.extents[boundaries, boundary, 0]
                        found[boundary, test] = sample if sample < length else -1
                    break
                attempt = attempt + 1 if open_end[test] else len(firsts)
            elif matched:
                fewest = used + 1
            else:
                most = used
            if attempt == len(firsts):
                if fewest == most:
                    broken[test] = most - 1
                    break
                used = (fewest + most) // 2


@inlined
def _code(problem: Problem, check: int, sample: int, test: int, length: int) -> int:
    """Nothing is known against what lies beyond the trace."""
    row = sample - problem.checks[check, FIRST]
    if sample >= length:
        return INSIDE
    return (
        int(problem.codes[problem.checks[check, OFFSET] + row, test])
        if 0 <= row < problem.checks[check, COUNT]
        else BELOW + ABOVE
    )


@inlined
def _prepare(
    problem: Problem, work: Work, test: int, used: int, length: int, highest: int, within: int
) -> bool:
    domains, extents = work.domains[0], work.extents[0]
    extents[:, 0], extents[:, 1] = 0, highest
    extents[within, 1], extents[START, 1] = min(highest, length - 1), 0
    for edge in range(len(problem.edges)):
        first, second = problem.edges[edge, 0], problem.edges[edge, 1]
        extents[second, 0] = max(extents[second, 0], extents[first, 0] + problem.steps[edge, 0, test])
        extents[second, 1] = min(extents[second, 1], extents[first, 1] + problem.steps[edge, 1, test])
    for boundary in range(len(domains)):
        if extents[boundary, 0] > extents[boundary, 1]:
            return False
        domains[boundary, extents[boundary, 0] : extents[boundary, 1] + 1] = True
    for edge in range(len(problem.edges)):
        first = problem.edges[edge, 0]
        work.reach[edge, extents[first, 0] : extents[first, 1] + 1] = highest
    work.change_of[:] = -1
    for check in range(used):
        kind, subject = problem.checks[check, KIND], problem.checks[check, SUBJECT]
        if kind == POINT:
            for sample in range(extents[subject, 0], extents[subject, 1] + 1):
                code = _code(problem, check, sample, test, length)
                if code != INSIDE:
                    # A narrow range can be passed between two samples.
                    skipped = problem.checks[check, MAY_SKIP] and code != BELOW + ABOVE
                    skipped = skipped and BELOW + ABOVE - code in (
                        _code(problem, check, sample - 1, test, length),
                        _code(problem, check, sample + 1, test, length),
                    )
                    domains[subject, sample] &= bool(skipped)
            continue
        low, latest_start = extents[problem.edges[subject, 0]]
        high = max(extents[problem.edges[subject, 1], 1], latest_start)
        if kind in (THROUGHOUT, ABOUT_THROUGHOUT):
            _limit_reach(
                problem,
                work.reach[subject],
                check,
                test,
                length,
                low,
                latest_start,
                high,
                kind == ABOUT_THROUGHOUT,
            )
            continue
        values = work.values[check]
        for sample in range(low, high + 1):
            row = sample - problem.checks[check, FIRST]
            known = 0 <= row < problem.checks[check, COUNT]
            values[sample] = (
                np.inf
                if sample >= length
                else problem.series[problem.checks[check, OFFSET] + row, test]
                if known
                else np.nan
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
    problem: Problem,
    reach: Integers,
    check: int,
    test: int,
    length: int,
    low: int,
    latest_start: int,
    high: int,
    lenient: bool,
) -> None:
    """An interval holds its start but not its end."""
    limit, next_holds = high + 1, False
    for sample in range(high, low - 1, -1):
        holds = _code(problem, check, sample, test, length) == INSIDE
        own = limit + lenient if holds or (lenient and next_holds) else sample
        if sample <= latest_start:
            reach[sample] = min(reach[sample], own)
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


@inlined
def _solve(problem: Problem, work: Work, test: int, length: int) -> bool:
    boundaries, level, dead_ends = len(problem.order), 0, 0
    descend = True
    while level < boundaries:
        boundary = problem.order[level]
        if descend:
            sample = _preferred(
                problem, work.domains[level, boundary], work.extents[level], boundary, test, length
            )
            work.chosen[level] = sample
            level += 1
            for other in range(boundaries):
                low, high = (
                    (sample, sample)
                    if other == boundary
                    else (work.extents[level - 1, other, 0], work.extents[level - 1, other, 1])
                )
                work.extents[level, other, 0], work.extents[level, other, 1] = low, high
                for index in range(low, high + 1):
                    work.domains[level, other, index] = work.domains[level - 1, other, index]
        descend = _propagate(problem, work, level, test, boundary if level > 1 else -1)
        if not descend:
            level, dead_ends = level - 1, dead_ends + 1
            if level < 0 or dead_ends > _MOST_DEAD_ENDS:
                return False
            boundary = problem.order[level]
            work.domains[level, boundary, work.chosen[level]] = False
    return True


@inlined
def _preferred(
    problem: Problem, domain: Mask, extents: Integers, boundary: int, test: int, length: int
) -> int:
    """The scenario ends as late as it can. A lane change begins at its onset, any other phase halfway."""
    low, high = extents[boundary, 0], extents[boundary, 1]
    known = min(high, length - 1) if low < length and boundary != END else high
    wanted, actor = high if boundary == END else (low + known) // 2, problem.steering[boundary]
    if actor >= 0 and low < length:
        lane, crossing = problem.lane[:, actor, test], low
        while crossing < length and np.rint(lane[crossing]) == np.rint(lane[low]):
            crossing += 1
        onset = min(crossing, length - 1)
        while onset > low and abs(lane[onset] - lane[onset - 1]) > problem.onset_rate:
            onset -= 1
        wanted = min(onset, known) if onset < length - 1 else wanted
    for distance in range(high - low + 1):
        for sample in (wanted - distance, wanted + distance):
            if low <= sample <= high and domain[sample]:
                return int(sample)
    return int(low)


@inlined
def _trim(domain: Mask, extent: Integers) -> bool:
    while extent[0] <= extent[1] and not domain[extent[0]]:
        extent[0] += 1
    while extent[0] <= extent[1] and not domain[extent[1]]:
        extent[1] -= 1
    return bool(extent[0] <= extent[1])


@inlined
def _propagate(problem: Problem, work: Work, level: int, test: int, changed: int) -> bool:
    """False if a boundary is left with no sample. `changed` is the only boundary that has, or -1."""
    domains, extents, edges = work.domains[level], work.extents[level], problem.edges
    stale = work.stale
    for boundary in range(len(domains)):
        if not _trim(domains[boundary], extents[boundary]):
            return False
    for edge in range(len(edges)):
        stale[edge] = changed in (-1, edges[edge, 0], edges[edge, 1])
    while True:
        for boundary in range(len(domains)):
            for sample in range(
                extents[boundary, 0], extents[boundary, 1] + 1 if problem.joins[boundary].any() else 0
            ):
                possible = False
                for member in range(len(domains)):
                    possible |= (
                        problem.joins[boundary, member]
                        and extents[member, 0] <= sample <= extents[member, 1]
                        and domains[member, sample]
                    )
                if domains[boundary, sample] and not possible:
                    domains[boundary, sample], stale[:] = False, True
            if not _trim(domains[boundary], extents[boundary]):
                return False
        if not stale.any():
            return True
        # From the end backwards, as the end is fixed first.
        for edge in range(len(edges) - 1, -1, -1):
            if stale[edge]:
                removed = _revise(problem, work, domains, extents, edge, test)
                for side in range(2):
                    boundary = edges[edge, side]
                    if removed[side] and not _trim(domains[boundary], extents[boundary]):
                        return False
                    for other in range(len(edges) if removed[side] else 0):
                        stale[other] |= boundary in (edges[other, 0], edges[other, 1])
                stale[edge] = False


@inlined
def _revise(
    problem: Problem, work: Work, domains: Mask, extents: Integers, edge: int, test: int
) -> tuple[bool, bool]:
    """Remove the samples of an edge's boundaries that have no partner; tell which of the two lost any."""
    first, second = problem.edges[edge, 0], problem.edges[edge, 1]
    starts, ends, reach = domains[first], domains[second], work.reach[edge]
    least, most = problem.steps[edge, 0, test], problem.steps[edge, 1, test]
    start_low, start_high, end_low, end_high = (
        extents[first, 0],
        extents[first, 1],
        extents[second, 0],
        extents[second, 1],
    )
    work.counts[end_low] = 0
    for end in range(end_low, end_high + 1):
        work.counts[end + 1], work.covered[end] = work.counts[end] + ends[end], False
    tied = False
    for own in work.change_of:
        tied |= own == edge
    lost_start, lost_end, covered_to, hint = False, False, -1, -1
    for start in range(start_low, start_high + 1):
        if starts[start]:
            low, high = max(start + least, end_low), min(start + most, reach[start], end_high)
            partnered = low <= high and work.counts[high + 1] > work.counts[low]
            if partnered and tied:
                hint = _partner(problem, work, edge, test, start, True, ends, low, high, hint)
                partnered = hint >= 0
            if partnered:
                for end in range(max(low, covered_to + 1), high + 1):
                    work.covered[end] = True
                covered_to = max(covered_to, high)
            else:
                starts[start], lost_start = False, True
    for end in range(end_low, end_high + 1):
        if ends[end]:
            partnered = work.covered[end]
            if partnered and tied:
                hint = _partner(
                    problem,
                    work,
                    edge,
                    test,
                    end,
                    False,
                    starts,
                    max(end - most, start_low),
                    min(end - least, start_high),
                    hint,
                )
                partnered = hint >= 0
            if not partnered:
                ends[end], lost_end = False, True
    return lost_start, lost_end


@inlined
def _partner(
    problem: Problem,
    work: Work,
    edge: int,
    test: int,
    own: int,
    is_start: bool,
    others: Mask,
    low: int,
    high: int,
    hint: int,
) -> int:
    """A sample at the edge's other end with which every change is as it should be, or -1."""
    span, other = high - low + 1, hint if low <= hint <= high else low
    while span > 0:
        start, end = (own, other) if is_start else (other, own)
        fits, skip = others[other] and end <= work.reach[edge, start], 1
        for check in range(len(work.change_of) if fits else 0):
            if work.change_of[check] == edge and work.values[check, end] != np.inf:
                change = work.values[check, end] - work.values[check, start]
                change = abs(change) if problem.checks[check, EITHER_WAY] else change
                miss = max(problem.limits[check, 0, test] - change, change - problem.limits[check, 1, test])
                if not miss <= 0:
                    # The measure moves only so much in a step, so the next samples cannot fit either.
                    fits, skip = (
                        False,
                        max(skip, int(min(miss / work.fastest[check], span)) if miss > 0 else 1),
                    )
        if fits:
            return other
        skip = min(skip, high + 1 - other)
        span, other = span - skip, other + skip if other + skip <= high else low
    return -1
