"""What one actor sees of the others: where each is from it, and where on its route."""

import numpy as np

from roadtest.core.arrays import Floats, Integers
from roadtest.core.compiled import inlined, kernel
from roadtest.core.elementwise import clip, cos_sin, maximum, where
from roadtest.core.runs import RUN, fetch_run
from roadtest.core.trace import COLUMNS
from roadtest.road import corridors as table
from roadtest.simulation.drivers.interface import Objects
from roadtest.simulation.world.localisation import EXTENT_FIRST_ROW, EXTENT_ROWS, EXTENT_SPACING, EXTENT_START

FIELDS = (
    "x",
    "y",
    "heading",
    "speed",
    "acceleration",
    "length",
    "width",
    "s",
    "t",
    "along",
    "across",
    "lane",
)
_X, _Y, _HEADING, _SPEED, _S, _T, _LANE = (
    COLUMNS.index(name) for name in ("x", "y", "heading", "speed", "s", "t", "lane")
)
_STRIDE, _BEHIND, _AHEAD = 12.0, 96.0, 156.0
"""Metres between the places at which a route is searched for the nearest, and how far it is searched."""
_MOST_ROUNDS, _CLOSE = 4, 0.05
# The work array has a run of tests for each column of the observer and of another, and for each of FIELDS.
_SEEN_COLUMNS = _LANE + 1
_BEFORE = _SEEN_COLUMNS * RUN
_OTHER = _BEFORE + RUN
_COS, _SIN, _REACH, _STEP, _TO_ROUTE, _AWAY, _PRESENT, _LENGTH, _WIDTH, _PLACE = range(
    2 * _OTHER, 2 * _OTHER + 10 * RUN, RUN
)
_SEEN = _PLACE + 6 * RUN
WORK_SIZE = _SEEN + len(FIELDS) * RUN

Place = tuple[float, float, float, float, float, float]
"""On a route: the nearest row's x, y, heading and curvature, how far past it that is, and the spacing."""


@inlined
def row_at(extents: Floats, corridor: int, s: float) -> tuple[int, float]:
    """The table's nearest row, and how far past it `s` is."""
    extent = extents[corridor]
    along, spacing = s - extent[EXTENT_START], extent[EXTENT_SPACING]
    index = min(max(int(along / spacing + 0.5), 0), int(extent[EXTENT_ROWS]) - 1)
    return int(extent[EXTENT_FIRST_ROW]) + index, along - index * spacing


@inlined
def _offsets(place: Place, x: float, y: float) -> tuple[float, float, float, float]:
    """A point ahead of and left of a place, the route's heading there, and how far along it the point is."""
    road_x, road_y, heading, curvature, past, spacing = place
    turn = curvature * clip(past, -spacing, spacing)
    cos, sin = cos_sin(heading + 0.5 * turn)
    dx, dy = x - road_x - past * cos, y - road_y - past * sin
    cos, sin = cos - 0.5 * turn * sin, sin + 0.5 * turn * cos
    ahead, left = dx * cos + dy * sin, dy * cos - dx * sin
    return ahead, left, heading + turn, ahead / maximum(1 - curvature * left, 0.7)


@inlined
def _place_at(rows: Floats, extents: Floats, corridor: int, s: float) -> Place:
    row, past = row_at(extents, corridor, s)
    own = rows[np.uint64(row)]
    return (
        own[table.X],
        own[table.Y],
        own[table.HEADING],
        own[table.CURVATURE],
        past,
        extents[corridor, EXTENT_SPACING],
    )


@inlined
def _nearer(rows: Floats, row: int, x: float, y: float, nearest: int, least: float) -> tuple[int, float]:
    distance = (rows[np.uint64(row), table.X] - x) ** 2 + (rows[np.uint64(row), table.Y] - y) ** 2
    return where(distance < least, row, nearest), where(least < distance, least, distance)


@inlined
def _roughly(rows: Floats, extents: Floats, corridor: int, near: float, x: float, y: float) -> float:
    """The `s` of the nearest of some places on the route."""
    first, last = row_at(extents, corridor, near - _BEHIND)[0], row_at(extents, corridor, near + _AHEAD)[0]
    spacing, nearest, least = extents[corridor, EXTENT_SPACING], first, np.inf
    stride, row = max(int(_STRIDE / spacing), 1), first
    while row < last + 2 * stride:
        nearest, least = _nearer(rows, min(row, last), x, y, nearest, least)
        row += 2 * stride
    for row in (max(nearest - stride, first), min(nearest + stride, last)):
        nearest, least = _nearer(rows, row, x, y, nearest, least)
    return float(extents[corridor, EXTENT_START] + (nearest - extents[corridor, EXTENT_FIRST_ROW]) * spacing)


@inlined
def project(
    rows: Floats, extents: Floats, corridor: int, near: float, x: float, y: float
) -> tuple[float, float, float]:
    """The s and t of a point that is not on the route, and the route's heading there."""
    s, t, heading = _roughly(rows, extents, corridor, near, x, y), 0.0, 0.0
    for _ in range(_MOST_ROUNDS):
        ahead, t, heading, along = _offsets(_place_at(rows, extents, corridor, s), x, y)
        s += along
        if abs(ahead) < _CLOSE:
            break
    return s, t, heading


@inlined
def shown_step(step: int, samples: int, lean: bool) -> int:
    """A test that has ended stays at the last sample that its driver answered. If `lean`, it gives -1."""
    own = max(min(step, samples - 2), 0)
    return -1 if lean and own != step else own


@inlined
def _load(work: Floats, states: Floats, step: int, actor: int, first: int, count: int, patchy: bool) -> None:
    """An actor's columns, and its speed at the sample before, into the other's place."""
    for column in range(_SEEN_COLUMNS + 1):
        own, back = (column, 0) if column < _SEEN_COLUMNS else (_SPEED, 1)
        source, target = states[own, max(step - back, 0), actor, first:], work[_OTHER + column * RUN :]
        for i in range(count):
            target[i] = source[i]
        fetch_run(source[RUN:])
        for i in range(count if patchy else 0):
            if 0 <= work[_STEP + i] < step:
                target[i] = states[own, max(int(work[_STEP + i]) - back, 0), actor, first + i]


@inlined
def _close_in(work: Floats, count: int) -> int:
    """One round of `project` where _AWAY is 1. It becomes -1 where that was enough; the rest are counted."""
    left = 0
    for i in range(RUN):
        at, other, away = _PLACE + i, _OTHER + i, (work[_AWAY + i] > 0) & (i < count)
        place = (
            work[at],
            work[at + RUN],
            work[at + 2 * RUN],
            work[at + 3 * RUN],
            work[at + 4 * RUN],
            work[at + 5 * RUN],
        )
        ahead, t, road, along = _offsets(place, work[other + _X * RUN], work[other + _Y * RUN])
        work[other + _S * RUN] = where(away, work[other + _S * RUN] + along, work[other + _S * RUN])
        work[other + _T * RUN] = where(away, t, work[other + _T * RUN])
        work[_TO_ROUTE + i] = where(away, work[other + _HEADING * RUN] - road, work[_TO_ROUTE + i])
        work[_AWAY + i] = where(away & (abs(ahead) < _CLOSE), -1.0, work[_AWAY + i])
        left += away & (work[_AWAY + i] > 0)
    return left


@inlined
def _relate_to_route(
    work: Floats, rows: Floats, extents: Floats, own: Integers, others: Integers, shared: bool, count: int
) -> None:
    """Find the other's angle to the observer's route, and its place there if it is on another.

    This is `project`, a round at a time for all tests, so that the arithmetic takes vector instructions.
    """
    x, y, heading = work[_OTHER + _X * RUN :], work[_OTHER + _Y * RUN :], work[_OTHER + _HEADING * RUN :]
    s, t, lane = work[_OTHER + _S * RUN :], work[_OTHER + _T * RUN :], work[_OTHER + _LANE * RUN :]
    away = 0
    for i in range(count):
        work[_AWAY + i] = 0.0
        if work[_PRESENT + i] and shared and others[i] == own[i]:
            _, _, road, curvature, past, _ = _place_at(rows, extents, own[i], s[i])
            work[_TO_ROUTE + i] = heading[i] - road - curvature * past
        elif work[_PRESENT + i]:
            s[i], work[_AWAY + i] = _roughly(rows, extents, own[i], work[_S * RUN + i], x[i], y[i]), 1.0
            away += 1
    for _ in range(_MOST_ROUNDS if away else 0):
        for i in range(count):
            if work[_AWAY + i] > 0:
                for field, value in enumerate(_place_at(rows, extents, own[i], s[i])):
                    work[_PLACE + field * RUN + i] = value
        if not _close_in(work, count):
            break
    for i in range(count if away else 0):
        if work[_AWAY + i]:
            edges = rows[row_at(extents, own[i], s[i])[0], table.FIRST_EDGE :]
            lane[i] = 0.5 + (t[i] - edges[0]) / (edges[1] - edges[0])


@inlined
def _lead_in(work: Floats, column: int, i: int) -> float:
    """The other's value, less the observer's."""
    return float(work[_OTHER + column * RUN + i] - work[column * RUN + i])


@inlined
def _describe(work: Floats, dt: float) -> None:
    for i in range(RUN):
        present, reach, own_speed = work[_PRESENT + i] != 0, work[_REACH + i], work[_SPEED * RUN + i]
        dx, dy, turned = _lead_in(work, _X, i), _lead_in(work, _Y, i), _lead_in(work, _HEADING, i)
        cos, sin, speed = work[_COS + i], work[_SIN + i], work[_OTHER + _SPEED * RUN + i]
        to_cos, to_sin = cos_sin(work[_TO_ROUTE + i])
        lanes = np.rint(work[_OTHER + _LANE * RUN + i]) - np.rint(work[_LANE * RUN + i])
        at = _SEEN + i
        work[at] = where(present, dx * cos + dy * sin, reach)
        work[at + RUN] = where(present, dy * cos - dx * sin, 0.0)
        work[at + 2 * RUN] = where(present, turned - 2 * np.pi * np.rint(turned / (2 * np.pi)), 0.0)
        work[at + 3 * RUN] = where(present, speed, own_speed)
        work[at + 4 * RUN] = where(present, (speed - work[_OTHER + _BEFORE + i]) / dt, 0.0)
        work[at + 5 * RUN] = where(present, work[_LENGTH + i], 0.0)
        work[at + 6 * RUN] = where(present, work[_WIDTH + i], 0.0)
        work[at + 7 * RUN] = where(present, _lead_in(work, _S, i), reach)
        work[at + 8 * RUN] = where(present, _lead_in(work, _T, i), 0.0)
        work[at + 9 * RUN] = where(present, speed * to_cos, own_speed)
        work[at + 10 * RUN] = where(present, speed * to_sin, 0.0)
        work[at + 11 * RUN] = where(present, lanes, 0.0)


@kernel
def sense_objects(
    states: Floats,
    step: int,
    samples: Integers,
    lean: bool,
    observer: int,
    routes: Integers,
    corridor: Integers,
    length: Floats,
    width: Floats,
    rows: Floats,
    extents: Floats,
    reach: Floats,
    dt: float,
    work: Floats,
    present: np.ndarray,
    seen: Floats,
) -> None:
    """Fill `present` (test, other) and `seen` (field of FIELDS, test, other). `corridor` is (actor, test)."""
    for first in range(0, len(samples), RUN):
        count, shown, patchy = min(RUN, len(samples) - first), False, False
        for i in range(count):
            own = shown_step(step, samples[first + i], lean)
            work[_STEP + i], work[_REACH + i] = own, reach[first + i]
            shown, patchy = shown | (own >= 0), patchy | ((own >= 0) & (own != step))
        for slot in range(-1, present.shape[1] if shown else -1):
            other = observer if slot < 0 else slot + (slot >= observer)
            _load(work, states, step, other, first, count, patchy)
            if slot < 0:
                for i in range(_BEFORE):
                    work[i] = work[_OTHER + i]
                for i in range(RUN):
                    work[_COS + i], work[_SIN + i] = cos_sin(work[_HEADING * RUN + i])
                continue
            lengths, widths = length[other, first:], width[other, first:]
            for i in range(count):
                dx, dy = _lead_in(work, _X, i), _lead_in(work, _Y, i)
                near = (dx * dx + dy * dy <= work[_REACH + i] ** 2) & (work[_STEP + i] >= 0)
                work[_PRESENT + i], work[_LENGTH + i], work[_WIDTH + i] = near, lengths[i], widths[i]
            own_corridor, shared = corridor[observer, first:], routes[other] == routes[observer]
            _relate_to_route(work, rows, extents, own_corridor, corridor[other, first:], shared, count)
            _describe(work, dt)
            flags = present[first:, slot]
            for i in range(count):
                flags[i] = work[_PRESENT + i] != 0
            for field in range(len(seen)):
                target, source = seen[field, first:, slot], work[_SEEN + field * RUN :]
                for i in range(count):
                    target[i] = source[i]


@inlined
def gap_in_path(
    s: float, t: float, length: float, width: float, askew: float, own_length: float, lane_width: float
) -> float:
    """To a box that reaches into a lane-wide strip ahead, else infinite. At 1, `askew` has it crosswise."""
    swap = (width - length) * askew
    in_path = s > 0 and 2 * abs(t) < lane_width + width - swap
    return s - (length + swap + own_length) / 2 if in_path else np.inf


@kernel
def sense_lead(objects: Objects, length: Floats, lane_width: Floats, gap: Floats, speed: Floats) -> None:
    """Lower `gap` to that of the nearest object in the observer's path, and set `speed` to its own."""
    for test in range(len(gap)):
        for slot in range(objects.s.shape[1]):
            askew = min(abs(objects.across[test, slot]) / max(objects.speed[test, slot], 0.1), 1.0)
            s, t = objects.s[test, slot], objects.t[test, slot]
            long, wide = objects.length[test, slot], objects.width[test, slot]
            own = gap_in_path(s, t, long, wide, askew, length[test], lane_width[test])
            if objects.present[test, slot] and own < gap[test]:
                gap[test], speed[test] = own, max(objects.along[test, slot], 0.0)
