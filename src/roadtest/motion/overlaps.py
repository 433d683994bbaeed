"""When actors that must not collide overlap."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from roadtest.core.arrays import Floats, Integers, Mask
from roadtest.core.compiled import inlined, kernel
from roadtest.core.elementwise import maximum, minimum
from roadtest.core.runs import RUN, aligned_zeros
from roadtest.core.trace import COLUMNS, Trace
from roadtest.motion.boxes import Pose, box_at, separation

_SPEED, _S, _T = (COLUMNS.index(name) for name in ("speed", "s", "t"))
_STRETCH, _ROUNDING = 16, 1e-6
"""Pairs are first sifted by the room that each actor takes in so many samples."""
_LOW, _HIGH, _ACROSS, _FIELDS = 0, RUN, 2 * RUN, 4 * RUN


def overlapping(trace: Trace, actors: Sequence[int]) -> Mask:
    """When any two of these actors overlap. On one route, that goes by their extents along and across it."""
    found = np.zeros((trace.steps, len(trace.samples)), dtype=np.bool_)
    for route in {trace.routes[actor] for actor in actors}:
        own = np.array([actor for actor in actors if trace.routes[actor] == route], dtype=np.int64)
        work = aligned_zeros(len(own), _FIELDS)
        _mark_overlaps(trace.states, trace.length, trace.width, own, found, work)
    x, y = trace.column("x"), trace.column("y")
    for one, other in combinations(actors, 2):
        if trace.routes[one] != trace.routes[other]:
            reach = (trace.length[one] + trace.width[one] + trace.length[other] + trace.width[other]) / 2
            with np.errstate(all="ignore"):
                step, test = np.nonzero(
                    trace.valid
                    & (np.abs(x[:, one] - x[:, other]) < reach)
                    & (np.abs(y[:, one] - y[:, other]) < reach)
                )
            first, second = (
                box_at(
                    Pose(*trace.states[: _SPEED + 1, step, actor, test]),
                    trace.length[actor, test],
                    trace.width[actor, test],
                )
                for actor in (one, other)
            )
            found[step, test] |= separation(first, second) < 0
    return found


@inlined
def _take_room(states: Floats, size: Floats, actor: int, first: int, steps: range, room: Floats) -> None:
    """Along the route or across it, as `states` and `size` are."""
    for i in range(RUN):
        room[_LOW + i], room[_HIGH + i] = np.inf, -np.inf
    for step in steps:
        values = states[step, actor, first : first + RUN]
        for i in range(len(values)):
            room[_LOW + i] = minimum(values[i], room[_LOW + i])
            room[_HIGH + i] = maximum(values[i], room[_HIGH + i])
    for i, own in enumerate(size[actor, first : first + RUN]):
        room[_LOW + i], room[_HIGH + i] = room[_LOW + i] - own / 2, room[_HIGH + i] + own / 2


@inlined
def _may_meet(one: Floats, other: Floats, count: int) -> bool:
    meetings = 0
    for i in range(RUN):
        j = _ACROSS + i
        along = maximum(one[_LOW + i] - other[_HIGH + i], other[_LOW + i] - one[_HIGH + i])
        across = maximum(one[_LOW + j] - other[_HIGH + j], other[_LOW + j] - one[_HIGH + j])
        meetings += (not maximum(along, across) > _ROUNDING) & (i < count)
    return meetings > 0


@kernel
def _mark_overlaps(
    states: Floats, length: Floats, width: Floats, actors: Integers, found: Mask, rooms: Floats
) -> None:
    s, t = states[_S], states[_T]
    for start in range(0, len(found), _STRETCH):
        steps = range(start, min(start + _STRETCH, len(found)))
        for first in range(0, found.shape[1], RUN):
            stop = min(first + RUN, found.shape[1])
            for index, one in enumerate(actors):
                for column, size, at in ((s, length, 0), (t, width, _ACROSS)):
                    _take_room(column, size, one, first, steps, rooms[index, at:])
                for earlier, other in enumerate(actors[:index]):
                    if not _may_meet(rooms[index], rooms[earlier], stop - first):
                        continue
                    for step in steps:
                        for test in range(np.uint64(first), np.uint64(stop)):
                            along = 2 * abs(s[step, one, test] - s[step, other, test])
                            across = 2 * abs(t[step, one, test] - t[step, other, test])
                            found[step, test] |= (along - length[one, test] - length[other, test] < 0) & (
                                across - width[one, test] - width[other, test] < 0
                            )
