"""What is ahead of an actor, and what it touches."""

import numpy as np

from roadtest.core.arrays import Floats, Integers
from roadtest.core.compiled import inlined
from roadtest.core.elementwise import where
from roadtest.motion.boxes import Box, Pose, could_touch, separation, swept_clearance, wander
from roadtest.scenario import control
from roadtest.simulation.world import layout as at

GLANCE = 0.2
"""Seconds between the looks that the other actors take at their leads."""
OFF_PLAN = 0.2


@inlined
def find_lead(actors: Floats, index: int, ignored: int, scratch: Floats) -> None:
    """The nearest actor ahead whose box reaches into a lane-wide strip around this one."""
    actor = actors[index]
    for i in range(at.TILE):
        scratch[at.LEAD_REAR + i] = actor[at.S + i] + 0.5 * actor[at.LENGTH + i] + at.SENSOR_RANGE
        scratch[at.LEAD + i], scratch[at.LEAD_SPEED + i] = -1.0, actor[at.SPEED + i]
    for other_index in range(len(actors)):
        if (
            other_index != index
            and other_index != ignored
            and actors[other_index, at.ROUTE] == actor[at.ROUTE]
        ):
            other = actors[other_index]
            for i in range(at.TILE):
                rear = other[at.S + i] - 0.5 * other[at.LENGTH + i]
                in_line = (
                    2 * abs(other[at.T + i] - actor[at.T + i])
                    < actor[at.LANE_WIDTH + i] + other[at.WIDTH + i]
                )
                nearer = in_line & (other[at.S + i] > actor[at.S + i]) & (rear < scratch[at.LEAD_REAR + i])
                scratch[at.LEAD_REAR + i] = where(nearer, rear, scratch[at.LEAD_REAR + i])
                scratch[at.LEAD + i] = where(nearer, float(other_index), scratch[at.LEAD + i])
                scratch[at.LEAD_SPEED + i] = where(nearer, other[at.SPEED + i], scratch[at.LEAD_SPEED + i])


@inlined
def gap_to_lead(actor: Floats, scratch: Floats, i: int) -> float:
    return float(scratch[at.LEAD_REAR + i] - actor[at.S + i] - 0.5 * actor[at.LENGTH + i])


@inlined
def keep_clear(actors: Floats, index: int, scratch: Floats) -> None:
    """Plans are free of collisions, so only an actor that is worse off than planned gives way."""
    actor = actors[index]
    for i in range(at.TILE):
        lead, closing = int(scratch[at.LEAD + i]), actor[at.SPEED + i] - scratch[at.LEAD_SPEED + i]
        actor[at.MOST_ACCELERATION + i] = np.inf
        if closing > 0:
            # By the odometer, since a bend stretches one lane's s against another's.
            nearer = (
                actor[at.ODOMETER + i]
                - actors[lead, at.ODOMETER + i]
                - (actor[at.PLANNED_S + i] - actors[lead, at.PLANNED_S + i])
            )
            faster = closing - (actor[at.PLANNED_SPEED + i] - actors[lead, at.PLANNED_SPEED + i])
            strayed = abs(
                actor[at.AIM + i]
                - actor[at.PLANNED_LANE + i]
                - actors[lead, at.AIM + i]
                + actors[lead, at.PLANNED_LANE + i]
            )
            if max(nearer, faster, strayed) > OFF_PLAN:
                actor[at.MOST_ACCELERATION + i] = control.stay_behind(
                    gap_to_lead(actor, scratch, i), closing, actors[lead, at.ACCELERATION + i]
                )


@inlined
def _step_of(actor: Floats, scratch: Floats, i: int) -> tuple[Pose, Pose]:
    return (
        Pose(
            scratch[at.LAST_X + i],
            scratch[at.LAST_Y + i],
            scratch[at.LAST_HEADING + i],
            scratch[at.LAST_SPEED + i],
        ),
        Pose(actor[at.X + i], actor[at.Y + i], actor[at.HEADING + i], actor[at.SPEED + i]),
    )


@inlined
def _box_of(actor: Floats, i: int) -> Box:
    return Box(
        actor[at.X + i],
        actor[at.Y + i],
        actor[at.COS + i],
        actor[at.SIN + i],
        0.5 * actor[at.LENGTH + i],
        0.5 * actor[at.WIDTH + i],
    )


@inlined
def mark_collisions(
    first: Floats,
    first_scratch: Floats,
    second: Floats,
    second_scratch: Floats,
    dt: float,
    samples: Integers,
    step: int,
) -> int:
    """Set NEAR in the first actor's scratch for the running tests in which two actors touched; count them."""
    near = 0
    for i in range(at.TILE):
        own, other = _step_of(first, first_scratch, i), _step_of(second, second_scratch, i)
        stray = wander(own[0], own[1], first[at.LENGTH + i], first[at.WIDTH + i], dt)
        stray += wander(other[0], other[1], second[at.LENGTH + i], second[at.WIDTH + i], dt)
        possible = could_touch(separation(_box_of(first, i), _box_of(second, i)), own, other, stray)
        first_scratch[at.NEAR + i] = where(possible, 1.0, 0.0)
        near += possible
    touched = 0
    for i in range(at.TILE if near else 0):
        if first_scratch[at.NEAR + i]:
            sizes = (first[at.LENGTH + i], first[at.WIDTH + i]), (second[at.LENGTH + i], second[at.WIDTH + i])
            hit = (
                step < samples[i]
                and swept_clearance(
                    _step_of(first, first_scratch, i),
                    sizes[0],
                    _step_of(second, second_scratch, i),
                    sizes[1],
                    dt,
                )
                <= 0
            )
            first_scratch[at.NEAR + i] = hit
            touched += hit
    return touched
