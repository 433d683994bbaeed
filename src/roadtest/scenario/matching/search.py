"""The search for phase boundaries that satisfy every relation.

Each boundary has a set of samples at which it may still lie. Each interval removes those that have
no partner at its other end; then one boundary is fixed, and so on, going back on a dead end.
"""

import numpy as np

from roadtest.core.arrays import Floats, Integers, Mask
from roadtest.core.compiled import inlined, kernel
from roadtest.scenario.matching.checks import EITHER_WAY, Problem, Work, prepare, samples_in
from roadtest.scenario.timeline import END, START

_MOST_DEAD_ENDS = 4000


@kernel
def search(
    problem: Problem,
    work: Work,
    tests: Integers,
    samples: Integers,
    last: Integers,
    open_end: Mask,
    firsts: Integers,
    beyond: int,
    found: Integers,
    broken: Integers,
) -> None:
    """Fill `found` (boundary, test) with samples, or -1, for these tests.

    `broken` gets the first check without which a test would match.

    A match must end by sample `last`. Failing that, a test with an `open_end` may go on for `beyond`
    unknown samples, if one of the boundaries `firsts` is within its trace.
    """
    boundaries, checks = len(found), len(problem.checks)
    for test in tests:
        length = samples[test]
        # One call site, so that the search is compiled once: a whole match, a beginning, and then
        # the culprit.
        used, attempt, fewest, most = checks, -1, 0, checks
        while True:
            partial = 0 <= attempt < len(firsts)
            highest = length - 1 + beyond if partial else last[test]
            matched = prepare(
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
                target, source = work.domains[level, other], work.domains[level - 1, other]
                for index in samples_in(low, high):
                    target[index] = source[index]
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
    """The scenario lasts as long as it can. A lane change begins at its onset, any other phase halfway."""
    low, high = extents[boundary, 0], extents[boundary, 1]
    known = min(high, length - 1) if low < length and boundary != END else high
    wanted, actor = high if boundary == END else (low + known) // 2, problem.steering[boundary]
    wanted = low if boundary == START else wanted
    if boundary == END and problem.last_steering >= 0 and high < length:
        lane = problem.lane[:, problem.steering[problem.last_steering], test]
        wanted = _crossing(lane, extents[problem.last_steering, 0], length)
        while wanted < high and abs(lane[wanted + 1] - lane[wanted]) > problem.onset_rate:
            wanted += 1
        wanted = min(max(wanted, low), high)
    if actor >= 0 and low < length:
        lane = problem.lane[:, actor, test]
        onset = _crossing(lane, low, length)
        while onset > low and abs(lane[onset] - lane[onset - 1]) > problem.onset_rate:
            onset -= 1
        wanted = min(onset, known) if onset < length - 1 else wanted
    for distance in range(high - low + 1):
        for sample in (wanted - distance, wanted + distance):
            if low <= sample <= high and domain[sample]:
                return int(sample)
    return int(low)


@inlined
def _crossing(lane: Floats, first: int, length: int) -> int:
    """The first sample in another lane than at `first`, or else the last."""
    sample, own = first, np.rint(lane[min(first, length - 1)])
    while sample < length - 1 and np.rint(lane[np.uint64(sample)]) == own:
        sample += 1
    return sample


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
        for join, boundary in enumerate(problem.joined):
            takers, taker = 0, 0
            for sample in range(extents[boundary, 0], extents[boundary, 1] + 1):
                possible = False
                for member in range(len(domains)):
                    if (
                        problem.joins[join, member]
                        and extents[member, 0] <= sample <= extents[member, 1]
                        and domains[member, sample]
                        and domains[boundary, sample]
                    ):
                        possible, takers, taker = True, takers + 1, member
                if domains[boundary, sample] and not possible:
                    domains[boundary, sample], stale[:] = False, True
            if not _trim(domains[boundary], extents[boundary]):
                return False
            if takers == 1 and extents[taker, 0] < extents[taker, 1]:
                # Only one member is left that can lie at the boundary, so it must.
                extents[taker, 0], extents[taker, 1] = extents[boundary, 0], extents[boundary, 1]
                stale[:] = True
        # `any` would make loading this kernel import SciPy.
        pending = False
        for edge in range(len(edges)):
            pending |= stale[edge]
        if not pending:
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
    counts, covered, count = work.counts[1:], work.covered, 0
    work.counts[end_low] = 0
    for index in samples_in(end_low, end_high):
        count += ends[index]
        counts[index], covered[index] = count, False
    tied = False
    for own in work.change_of:
        tied |= own == edge
    lost_start, lost_end, covered_to, hint = False, False, -1, -1
    for start in range(start_low, start_high + 1):
        if starts[np.uint64(start)]:
            low, high = max(start + least, end_low), min(start + most, reach[np.uint64(start)], end_high)
            partnered = low <= high and counts[np.uint64(high)] > work.counts[np.uint64(low)]
            if partnered and tied:
                hint = _partner(problem, work, edge, test, start, True, ends, low, high, hint)
                partnered = hint >= 0
            if partnered:
                covered_to = max(covered_to, low - 1)
                while covered_to < high:
                    covered_to += 1
                    covered[np.uint64(covered_to)] = True
            else:
                starts[start], lost_start = False, True
    for end in range(end_low, end_high + 1):
        if ends[np.uint64(end)]:
            partnered = covered[np.uint64(end)]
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
