"""Where each actor is on its corridor."""

import numpy as np

from roadtest.core.arrays import Floats
from roadtest.core.compiled import inlined
from roadtest.core.elementwise import cos_sin, minimum, where
from roadtest.road import corridors as table
from roadtest.scenario.whereabouts import NO_CORRIDOR
from roadtest.simulation.world import layout as at

EXTENT_START, EXTENT_END, EXTENT_SPACING, EXTENT_FIRST_ROW, EXTENT_ROWS = range(5)


def extents_of(corridors: table.Corridors) -> Floats:
    columns = (corridors.start, corridors.end, corridors.spacing, corridors.first_row, corridors.rows)
    return np.stack(columns, axis=1, dtype=np.float64)


@inlined
def look_up_road(actor: Floats, i: int, s: float, lane: float, rows: Floats, extents: Floats) -> bool:
    """Load the row nearest to `s`, for the lane nearest to `lane`. False if `s` is beyond the corridor."""
    corridor, lanes = int(actor[at.CORRIDOR + i]), actor[at.LANES + i]
    if corridor == NO_CORRIDOR:
        return True
    start, end, spacing = (
        extents[corridor, EXTENT_START],
        extents[corridor, EXTENT_END],
        extents[corridor, EXTENT_SPACING],
    )
    last, first_row = int(extents[corridor, EXTENT_ROWS]) - 1, int(extents[corridor, EXTENT_FIRST_ROW])
    index = min(max(int((s - start) / spacing + 0.5), 0), last)
    earlier, later = max(index - 1, 0), min(index + 1, last)
    row, before, after = (
        np.uint64(first_row + index),
        np.uint64(first_row + earlier),
        np.uint64(first_row + later),
    )
    per_metre = 1 / ((later - earlier) * spacing)
    row_s, number = start + index * spacing, min(max(np.rint(lane), 1.0), lanes)
    actor[at.ROAD_X + i], actor[at.ROAD_Y + i] = rows[row, table.X], rows[row, table.Y]
    # Well beyond its ends, a corridor goes straight on.
    actor[at.ROAD_HEADING + i], actor[at.ROAD_CURVATURE + i] = (
        rows[row, table.HEADING],
        rows[row, table.CURVATURE] * (start - 10.0 < s < end + 10.0),
    )
    actor[at.ROAD_COS + i], actor[at.ROAD_SIN + i] = cos_sin(rows[row, table.HEADING])
    actor[at.ROAD_S + i], actor[at.ROAD_LANE + i] = row_s, number
    actor[at.ROAD_FROM + i], actor[at.ROAD_TO + i] = (
        max(row_s - spacing / 2, start),
        min(row_s + spacing / 2, end),
    )
    right, left = table.FIRST_EDGE + int(number) - 1, table.FIRST_EDGE + int(number)
    right_slope = (rows[after, right] - rows[before, right]) * per_metre
    left_slope = (rows[after, left] - rows[before, left]) * per_metre
    actor[at.CENTRE + i], actor[at.CENTRE_SLOPE + i] = (
        (rows[row, left] + rows[row, right]) / 2,
        (left_slope + right_slope) / 2,
    )
    actor[at.LANE_WIDTH + i], actor[at.LANE_WIDTH_SLOPE + i] = (
        rows[row, left] - rows[row, right],
        left_slope - right_slope,
    )
    for field, column in ((at.RIGHT, table.PAVED_RIGHT), (at.LEFT, table.PAVED_LEFT)):
        actor[field + i] = rows[row, column]
        # The gentler of the two slopes, or an edge that steps outward would first swing inward.
        behind, ahead = rows[row, column] - rows[before, column], rows[after, column] - rows[row, column]
        rise = where(abs(behind) < abs(ahead), behind, ahead)
        actor[field + at.TILE + i] = where(behind * ahead > 0, rise / spacing, 0.0)
    return bool(start <= s <= end)


@inlined
def put_on_lane(actor: Floats, i: int, s: float, offset: float) -> None:
    """Place an actor at an offset from the centre of the lane that was looked up, facing along it."""
    along, curvature = s - actor[at.ROAD_S + i], actor[at.ROAD_CURVATURE + i]
    t = actor[at.CENTRE + i] + actor[at.CENTRE_SLOPE + i] * along + offset
    turn, shrink = curvature * along, 1 - curvature * t
    forward, left = along * shrink * (1 - turn * turn / 6), t + along * shrink * turn / 2
    cos, sin = actor[at.ROAD_COS + i], actor[at.ROAD_SIN + i]
    actor[at.X + i] = actor[at.ROAD_X + i] + forward * cos - left * sin
    actor[at.Y + i] = actor[at.ROAD_Y + i] + forward * sin + left * cos
    actor[at.HEADING + i] = actor[at.ROAD_HEADING + i] + turn + actor[at.CENTRE_SLOPE + i]
    actor[at.CURVATURE + i] = curvature / shrink


@inlined
def localise(actor: Floats) -> None:
    """Project onto the circle that touches the road at the row that was looked up."""
    for i in range(at.TILE):
        dx, dy = actor[at.X + i] - actor[at.ROAD_X + i], actor[at.Y + i] - actor[at.ROAD_Y + i]
        road_cos, road_sin, curvature = (
            actor[at.ROAD_COS + i],
            actor[at.ROAD_SIN + i],
            actor[at.ROAD_CURVATURE + i],
        )
        forward, left = dx * road_cos + dy * road_sin, dy * road_cos - dx * road_sin
        tangent = forward / (1 - curvature * left)
        along = tangent * (1 - (curvature * tangent) ** 2 * (1 / 3))
        turn = curvature * along
        t = left - 0.5 * turn * forward
        cos, sin = cos_sin(actor[at.HEADING + i])
        to_row_cos, to_row_sin = cos * road_cos + sin * road_sin, sin * road_cos - cos * road_sin
        to_road_cos = to_row_cos * (1 - 0.5 * turn * turn) + to_row_sin * turn
        to_road_sin = to_row_sin * (1 - 0.5 * turn * turn) - to_row_cos * turn
        off_centre = t - actor[at.CENTRE + i] - actor[at.CENTRE_SLOPE + i] * along
        half_across = 0.5 * (actor[at.LENGTH + i] * abs(to_road_sin) + actor[at.WIDTH + i] * abs(to_road_cos))
        to_right = t - actor[at.RIGHT + i] - actor[at.RIGHT_SLOPE + i] * along
        to_left = actor[at.LEFT + i] + actor[at.LEFT_SLOPE + i] * along - t
        actor[at.S + i], actor[at.T + i] = actor[at.ROAD_S + i] + along, t
        actor[at.LANE + i] = actor[at.ROAD_LANE + i] + off_centre / (
            actor[at.LANE_WIDTH + i] + actor[at.LANE_WIDTH_SLOPE + i] * along
        )
        actor[at.MARGIN + i] = minimum(to_right, to_left) - half_across
        actor[at.COS + i], actor[at.SIN + i] = cos, sin
        actor[at.COS_TO_ROAD + i], actor[at.SIN_TO_ROAD + i] = to_road_cos, to_road_sin
