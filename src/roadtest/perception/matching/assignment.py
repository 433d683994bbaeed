"""The matching of greatest weight in a sparse bipartite graph, by shortest augmenting paths.

SciPy's solvers take one dense frame a call, or need a full matching; a million frames need neither.
"""

from typing import NamedTuple

import numpy as np

from roadtest.core.arrays import Floats, Mask
from roadtest.core.compiled import kernel
from roadtest.perception.indexing import Index, count_of, starts_of

_UNSEEN, _SEEN, _SETTLED = range(3)


class Graph(NamedTuple):
    """Edges sorted by row. One whose weight is not above 0 is as good as absent."""

    starts: Index
    row: Index
    column: Index
    weight: Floats


class State(NamedTuple):
    chosen: Index
    """For each row, its edge."""
    owner: Index
    """For each column, its row."""
    available: Mask
    price: Floats
    path: Floats
    via: Index
    queue: Index
    progress: Index


def blank_state(rows: int, available: Mask) -> State:
    columns = len(available)
    return State(
        np.full(rows, -1, np.int32),
        np.full(columns, -1, np.int32),
        available.copy(),
        np.zeros(columns),
        np.empty(columns),
        np.empty(columns, np.int32),
        np.empty(columns, np.int32),
        np.zeros(columns, np.int32),
    )


def heaviest(row: Index, column: Index, weight: Floats) -> Index:
    """The edges of the matching, in the order of their rows."""
    rows = count_of(row)
    state = blank_state(rows, np.ones(count_of(column), np.bool_))
    assign(Graph(starts_of(row, rows), row, column, weight), state, 0, rows)
    return np.asarray(state.chosen[state.chosen >= 0])


@kernel
def assign(graph: Graph, state: State, first: int, last: int) -> None:
    """Adds the rows of a range that have no edge yet, one by one, keeping the matching optimal."""
    starts, rows, columns, weight = graph
    chosen, owner, available, price, path, via, queue, progress = state
    for root in range(first, last):
        if chosen[root] >= 0:
            continue
        # Dijkstra's search. It ends at a free column, or where a row does better to go without.
        row, base, seen, settled, column = root, 0.0, 0, 0, -1
        total, loser = np.inf, root
        while True:
            if base < total:
                total, loser = base, row
            for edge in range(starts[row], starts[row + 1]):
                other = columns[edge]
                if weight[edge] <= 0 or not available[other] or progress[other] == _SETTLED:
                    continue
                length = base - weight[edge] - price[other]
                if progress[other] == _UNSEEN:
                    progress[other], queue[seen], path[other] = _SEEN, other, np.inf
                    seen += 1
                if length < path[other]:
                    path[other], via[other] = length, edge
            best = settled
            for place in range(settled + 1, seen):
                ahead = path[queue[best]] - path[queue[place]]
                if ahead > 0 or (ahead == 0 and owner[queue[best]] >= 0 > owner[queue[place]]):
                    best = place
            if settled == seen or path[queue[best]] >= total:
                column = -1 if loser == root else columns[chosen[loser]]
                chosen[loser] = -1
                break
            column = queue[best]
            queue[best], queue[settled], progress[column] = queue[settled], column, _SETTLED
            settled += 1
            if owner[column] < 0:
                total = path[column]
                break
            row = owner[column]
            base = path[column] + weight[chosen[row]] + price[column]
        for place in range(seen):
            price[queue[place]] += path[queue[place]] - total if place < settled else 0.0
            progress[queue[place]] = _UNSEEN
        while column >= 0:
            row = rows[via[column]]
            released = columns[chosen[row]] if chosen[row] >= 0 else -1
            chosen[row], owner[column] = via[column], row
            column = released
