"""Where the world keeps its numbers.

Tests are stepped in tiles. An actor's numbers for one tile are one flat array, in which
`actor[SPEED + i]` is its speed in the tile's test i. The offsets being constants, the compiler
can see that fields do not overlap, and runs the loops over i with vector instructions.
"""

from itertools import count, islice

from roadtest.core.runs import RUN
from roadtest.scenario import director, plan

TILE = RUN

_offsets = count(0, TILE)


def _fields(number: int) -> list[int]:
    return list(islice(_offsets, number))


# An actor's fields. The first are the trace's columns, in its order.
X, Y, HEADING, SPEED, S, T, LANE, MARGIN = _fields(8)
COS, SIN, COS_TO_ROAD, SIN_TO_ROAD, ACCELERATION, CURVATURE = _fields(6)
LENGTH, WIDTH, MAX_SPEED, MAX_ACCELERATION, MAX_BRAKING, WHEELBASE = _fields(6)
# The road near the actor: one row of the corridor's table, valid between two s, for one lane.
ROAD_X, ROAD_Y, ROAD_COS, ROAD_SIN, ROAD_HEADING, ROAD_CURVATURE, ROAD_S, ROAD_FROM, ROAD_TO, ROAD_LANE = (
    _fields(10)
)
CENTRE, CENTRE_SLOPE, LANE_WIDTH, LANE_WIDTH_SLOPE, RIGHT, RIGHT_SLOPE, LEFT, LEFT_SLOPE = _fields(8)
PLANNED_S, PLANNED_SPEED, PLANNED_LANE, EXTRA_ACCELERATION = _fields(4)
# The line that it follows across the road, and a lane change that the plan does not have.
AIM, AIM_RATE, SHIFT, SHIFT_PROGRESS = _fields(4)
LEG, MOST_ACCELERATION, ODOMETER = _fields(3)
# Its route: a number that those on the same one share, and the s at which it must have stopped.
ROUTE, CORRIDOR, ORIGIN, LANES, ROUTE_END = _fields(5)
# Whether it may drive past its corridor's end, as the traffic around a scenario may.
MAY_LEAVE = _fields(1)[0]
SCRIPT = _fields(director.FIELDS)[0]
SENSED = _fields(6)[0]
ACTOR_SIZE = next(_offsets)

BEGIN, DURATION, BEGIN_S, BEGIN_SPEED, MEAN, JERK, BEGIN_LANE, LANE_CHANGE, CHANGE_BEGIN, CHANGE_DURATION = (
    range(SCRIPT, SCRIPT + plan.OFFSET * TILE, TILE)
)
BEGIN_OFFSET, OFFSET_CHANGE, RAMP = range(SCRIPT + plan.OFFSET * TILE, SCRIPT + plan.FIELDS * TILE, TILE)
POSITION_CUE, SPEED_CUE, LANE_CUE, FREEDOM, PATIENCE, PERSISTENCE, SET_SPEED = (
    SCRIPT + field * TILE
    for field in (
        director.POSITION_CUE,
        director.SPEED_CUE,
        director.LANE_CUE,
        director.FREEDOM,
        director.PATIENCE,
        director.PERSISTENCE,
        director.SET_SPEED,
    )
)
REFERENCE, DUE, LOW, HIGH, FACTOR, REFERENCE_FACTOR = range(0, 6 * TILE, TILE)

# A test's own fields.
_offsets = count(0, TILE)
CLOCK, RUNNING, NEXT_BOUNDARY, WAITED, WAITED_IN_ALL = _fields(5)
GENTLEST, BRISKEST, SIGHT = _fields(3)
TEST_SIZE = next(_offsets)

# An actor's fields that last for one step only; all tiles share them, so that they stay in the cache.
_offsets = count(0, TILE)
LAST_X, LAST_Y, LAST_HEADING, LAST_SPEED = _fields(4)
POSITION_MISS, CLOSING_MISS, SPEED_MISS, LANE_MISS, FOLLOWED, PLANNED_ACCELERATION = _fields(6)
LEAD_REAR, LEAD, LEAD_SPEED, WANTED_ACCELERATION, WANTED_CURVATURE, REQUEST, MODE, NEAR = _fields(8)
SCRATCH_SIZE = next(_offsets)

# The rows of the commands, and the values of the last.
COMMAND_ACCELERATION, COMMAND_LATERAL, COMMAND_MODE = range(3)
FOLLOW_ROUTE, CHOOSE_LANE, STEER, DIRECTED = range(4)
# The rows of what the ego senses.
SENSED_SPEED, SENSED_SET_SPEED, SENSED_GAP, SENSED_LEAD_SPEED, SENSED_AIM, SENSED_ROUTE_LANE = range(6)
SENSOR_RANGE = 200.0
# Why a test ended.
FINISHED, COLLISION, OFF_ROAD, ROAD_END, DRIVER_FAULT, NAN_ACCELERATION, NAN_STEERING, BAD_LANE_CHANGE = (
    range(8)
)
