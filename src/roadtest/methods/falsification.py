"""Searching a scenario for tests that break its requirements."""

import sys
from collections.abc import Iterator

import numpy as np

from roadtest.campaign import columns as named
from roadtest.campaign.chunks import occurred
from roadtest.campaign.outcomes import requirements_in
from roadtest.campaign.runner import Bench
from roadtest.core.arrays import Columns, Floats
from roadtest.methods.search import Search
from roadtest.scenario.generation.space import Space

_TINY = 1e-9
_ERRORS_AT_FIRST = 30
_MOST_REPEATS, _MOST_KNOWN = 300, 50_000


def hunt(bench: Bench, space: Space, rng: np.random.Generator) -> Iterator[Columns]:
    """The results of each round, until the bench has no test left or the caller has enough.

    A test that is asked for again is answered from memory, as happens where parameters are choices. After a
    long row of those, all are simulated anyway: little else is left, and each has a seed of its own.
    The hunt gives up on a driver or simulator that does not work at all.
    """
    search, works, repeats = Search(space, sys.maxsize, rng), False, 0
    known: dict[bytes, Floats] = {}
    while bench.left and (works or bench.spent < _ERRORS_AT_FIRST):
        points = search.ask()[: bench.left]
        rows = space.rows(points)
        keys = [row.tobytes() for row in np.column_stack(list(rows.values()))]
        fresh = [index for index, key in enumerate(keys) if repeats > _MOST_REPEATS or key not in known]
        if repeats <= _MOST_REPEATS:
            repeats = 0 if fresh else repeats + len(points)
        if fresh:
            values = bench.trial(named.take(rows, np.array(fresh)))
            known |= zip((keys[index] for index in fresh), margins_of(values), strict=True)
            works = works or bool((values["verdict"] != named.ERROR).any())
        search.tell(points, np.array([known[key] for key in keys]))
        if len(known) > _MOST_KNOWN:
            known.clear()
        if fresh:
            yield values


def margins_of(values: Columns) -> Floats:
    """For each test and requirement: negative just where the test broke it, and NaN where that is open.

    A test outside the scenario tells nothing, unless it failed.
    """
    names = requirements_in(values)
    margins = np.column_stack([values[named.ROBUSTNESS + name] for name in names])
    violated = np.column_stack([values[named.VIOLATED + name] for name in names])
    # The Boolean meaning decides at 0: a touch is a collision, and a limit may be met with nothing to spare.
    kept = np.where(occurred(values)[:, None] & (margins >= 0), margins, np.nan)
    return np.where(violated == 1, np.fmin(margins, -_TINY), kept)
