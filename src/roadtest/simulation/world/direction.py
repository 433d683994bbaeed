"""The director at work: keeping the plan's clock, and deciding what each actor should do."""

import numpy as np

from roadtest.core.arrays import Floats
from roadtest.core.compiled import inlined
from roadtest.core.elementwise import clip, maximum, minimum, where
from roadtest.scenario import control, director
from roadtest.scenario.plan import FOREVER, across, along, sweep
from roadtest.scenario.relations import TOLERANCE
from roadtest.simulation.world import layout as at

SHIFT_TIME, SHIFT_LENGTH = 4.0, 30.0
"""A lane change that is not in the plan takes at least these seconds and metres."""
_INSTANT = 1e-6
_POSITION_TOLERANCE, _SPEED_TOLERANCE = TOLERANCE["position"] / 2, TOLERANCE["speed"] / 2


@inlined
def load_leg(actor: Floats, i: int, script: Floats, index: int, leg: int, test: int) -> None:
    actor[at.LEG + i] = leg
    for field in range(director.FIELDS):
        actor[at.SCRIPT + field * at.TILE + i] = script[index, leg, field, test]
    actor[at.BEGIN_S + i] += actor[at.ORIGIN + i]


@inlined
def _has_arrived(actors: Floats, index: int, i: int, boundary: float) -> bool:
    """Whether what falls due for an actor at a boundary holds, were the plan to stop here."""
    for cue, state, planned, tolerance in (
        (at.POSITION_CUE, at.S, at.PLANNED_S, _POSITION_TOLERANCE),
        (at.SPEED_CUE, at.SPEED, at.PLANNED_SPEED, _SPEED_TOLERANCE),
        (at.LANE_CUE, at.LANE, at.PLANNED_LANE, 0.45),
    ):
        reference = int(actors[index, cue + at.REFERENCE + i])
        if reference == director.NOBODY or abs(actors[index, cue + at.DUE + i] - boundary) > _INSTANT:
            continue
        miss, low, high = actors[index, state + i] - actors[index, planned + i], 0.0, 0.0
        if reference >= 0:
            factor = actors[index, cue + at.FACTOR + i] if cue == at.SPEED_CUE else 1.0
            miss -= factor * (actors[reference, state + i] - actors[reference, planned + i])
        if cue == at.POSITION_CUE:
            for field, who in ((at.FACTOR, index), (at.REFERENCE_FACTOR, max(reference, 0))):
                miss -= actors[index, cue + field + i] * (
                    actors[who, at.SPEED + i] - actors[who, at.PLANNED_SPEED + i]
                )
        if cue != at.LANE_CUE:
            low, high = actors[index, cue + at.LOW + i], actors[index, cue + at.HIGH + i]
        if cue == at.POSITION_CUE and reference == director.THE_ROAD:
            # Waiting will not bring back what is past its place.
            high = np.inf
        if not low - tolerance <= miss <= high + tolerance:
            return False
    return True


@inlined
def pass_boundary(actors: Floats, own: Floats, i: int, script: Floats, test: int, dt: float) -> float:
    """Stop a test's clock for this step, or begin the next legs.

    Gives the scenario's end once it is reached.
    """
    clock = own[at.CLOCK + i]
    for index in range(len(actors)):
        boundary = actors[index, at.BEGIN + i] + actors[index, at.DURATION + i]
        may_wait = (
            own[at.WAITED + i] + dt <= actors[index, at.PATIENCE + i] + _INSTANT
            and own[at.WAITED_IN_ALL + i] + dt <= 2 * director.LONGEST_WAIT
        )
        if boundary + _INSTANT < clock + dt and may_wait and not _has_arrived(actors, index, i, boundary):
            own[at.RUNNING + i] = 0.0
            own[at.WAITED + i] += dt
            own[at.WAITED_IN_ALL + i] += dt
            return FOREVER
    own[at.RUNNING + i], own[at.WAITED + i], soonest = 1.0, 0.0, np.inf
    for index in range(len(actors)):
        while actors[index, at.BEGIN + i] + actors[index, at.DURATION + i] + _INSTANT < clock + dt:
            load_leg(actors[index], i, script, index, int(actors[index, at.LEG + i]) + 1, test)
        soonest = min(soonest, actors[index, at.BEGIN + i] + actors[index, at.DURATION + i])
    own[at.NEXT_BOUNDARY + i] = soonest + _INSTANT
    return actors[0, at.BEGIN + i] if soonest >= FOREVER else FOREVER


@inlined
def planned_lane(actor: Floats, i: int, clock: float) -> tuple[float, float]:
    """Where the plan is across the road and how fast that changes, both in lanes."""
    per_second, per_metre = 1 / actor[at.CHANGE_DURATION + i], 1 / actor[at.LANE_WIDTH + i]
    done, rate = sweep((clock - actor[at.CHANGE_BEGIN + i]) * per_second, actor[at.RAMP + i])
    change = actor[at.LANE_CHANGE + i] + actor[at.OFFSET_CHANGE + i] * per_metre
    begin = actor[at.BEGIN_LANE + i] + actor[at.BEGIN_OFFSET + i] * per_metre
    return begin + change * done, change * rate * per_second


@inlined
def planned_progress(actor: Floats, i: int, clock: float) -> tuple[float, float]:
    """The plan's position and speed."""
    s, speed, _ = along(
        actor[at.BEGIN_S + i],
        actor[at.BEGIN_SPEED + i],
        actor[at.MEAN + i],
        actor[at.JERK + i],
        actor[at.DURATION + i],
        clock - actor[at.BEGIN + i],
    )
    return s, speed


@inlined
def measure_deviation(actor: Floats, own: Floats, scratch: Floats) -> None:
    """The misses, as if the actor's references kept to the plan."""
    for i in range(at.TILE):
        extra_speed = actor[at.SPEED + i] - actor[at.PLANNED_SPEED + i]
        scratch[at.POSITION_MISS + i] = (
            actor[at.S + i] - actor[at.PLANNED_S + i] - actor[at.POSITION_CUE + at.FACTOR + i] * extra_speed
        )
        # While the clock stands still, so does the plan.
        scratch[at.CLOSING_MISS + i] = actor[at.SPEED + i] - actor[at.PLANNED_SPEED + i] * own[at.RUNNING + i]
        scratch[at.SPEED_MISS + i] = extra_speed
        scratch[at.LANE_MISS + i] = scratch[at.FOLLOWED + i] = 0.0


@inlined
def subtract_reference(actor: Floats, own: Floats, scratch: Floats, other: Floats, index: int) -> None:
    """Take another actor's deviation out of the misses, in the tests where it is the reference."""
    for i in range(at.TILE):
        extra_speed, extra = (
            other[at.SPEED + i] - other[at.PLANNED_SPEED + i],
            other[at.EXTRA_ACCELERATION + i],
        )
        position = where(actor[at.POSITION_CUE + at.REFERENCE + i] == index, 1.0, 0.0)
        speed = where(
            actor[at.SPEED_CUE + at.REFERENCE + i] == index, actor[at.SPEED_CUE + at.FACTOR + i], 0.0
        )
        lane = where(actor[at.LANE_CUE + at.REFERENCE + i] == index, 1.0, 0.0)
        headway = actor[at.POSITION_CUE + at.REFERENCE_FACTOR + i] * extra_speed
        scratch[at.POSITION_MISS + i] -= position * (other[at.S + i] - other[at.PLANNED_S + i] + headway)
        scratch[at.CLOSING_MISS + i] -= position * (
            other[at.SPEED + i]
            - other[at.PLANNED_SPEED + i] * own[at.RUNNING + i]
            + actor[at.POSITION_CUE + at.REFERENCE_FACTOR + i] * extra
        )
        scratch[at.SPEED_MISS + i] -= speed * extra_speed
        scratch[at.LANE_MISS + i] -= lane * (other[at.LANE + i] - other[at.PLANNED_LANE + i])
        # What must hold throughout with little leeway cannot wait for a miss to build up.
        tied = where(
            (actor[at.POSITION_CUE + at.DUE + i] == 0)
            & (actor[at.POSITION_CUE + at.HIGH + i] - actor[at.POSITION_CUE + at.LOW + i] < 4),
            position,
            0.0,
        )
        matched = where(
            (actor[at.SPEED_CUE + at.DUE + i] == 0)
            & (actor[at.SPEED_CUE + at.HIGH + i] - actor[at.SPEED_CUE + at.LOW + i] < 4),
            speed,
            0.0,
        )
        scratch[at.FOLLOWED + i] += maximum(tied, matched) * extra


@inlined
def move_plan_on(actor: Floats, own: Floats, scratch: Floats, dt: float) -> None:
    """To the clock's time."""
    for i in range(at.TILE):
        s, speed = planned_progress(actor, i, own[at.CLOCK + i])
        planned = (speed - actor[at.PLANNED_SPEED + i]) * (1 / dt)
        planned += where(own[at.RUNNING + i] > 0, 0.0, actor[at.PERSISTENCE + i])
        scratch[at.PLANNED_ACCELERATION + i] = planned
        actor[at.PLANNED_S + i], actor[at.PLANNED_SPEED + i] = s, speed


@inlined
def direct_along(actor: Floats, own: Floats, scratch: Floats, dt: float) -> None:
    """Find the acceleration that follows the plan."""
    for i in range(at.TILE):
        clock, planned = own[at.CLOCK + i], scratch[at.PLANNED_ACCELERATION + i]
        position, pace = at.POSITION_CUE + i, at.SPEED_CUE + i
        correction = control.correct_position(
            scratch[at.POSITION_MISS + i],
            scratch[at.CLOSING_MISS + i],
            actor[position + at.LOW],
            actor[position + at.HIGH],
            actor[position + at.DUE] - clock,
            dt,
        )
        correction = control.correct_speed(
            correction,
            scratch[at.SPEED_MISS + i],
            actor[pace + at.LOW],
            actor[pace + at.HIGH],
            actor[pace + at.DUE] - clock,
            dt,
        )
        freedom = actor[at.FREEDOM + i]
        followed = planned + freedom * scratch[at.FOLLOWED + i]
        scratch[at.WANTED_ACCELERATION + i] = control.within_style(
            followed, freedom * correction, own[at.GENTLEST + i], own[at.BRISKEST + i]
        )


@inlined
def direct_across(actor: Floats, own: Floats, scratch: Floats, dt: float) -> None:
    """Move the line that the actor follows, and find the curvature that follows it."""
    for i in range(at.TILE):
        mode, speed, aim = scratch[at.MODE + i], actor[at.SPEED + i], actor[at.AIM + i]
        begin_lane, change = actor[at.BEGIN_LANE + i], actor[at.LANE_CHANGE + i]
        lane, rate = planned_lane(actor, i, own[at.CLOCK + i])

        # Lanes away from the plan: as many as the reference is, or as the actor already is.
        offset = aim - actor[at.PLANNED_LANE + i]
        cued = (mode == at.DIRECTED) & (actor[at.LANE_CUE + at.REFERENCE + i] != director.NOBODY)
        wanted = np.rint(where(cued, -scratch[at.LANE_MISS + i], offset))
        wanted = (
            clip(
                wanted,
                1 - begin_lane - minimum(change, 0.0),
                actor[at.LANES + i] - begin_lane - maximum(change, 0.0),
            )
            - offset
        )
        wanted = where(mode == at.CHOOSE_LANE, np.rint(aim) + scratch[at.REQUEST + i] - aim, wanted)
        idle = actor[at.SHIFT_PROGRESS + i] >= 1
        shift = where(idle, clip(wanted, -1.5, 1.5), actor[at.SHIFT + i])
        progress = where(idle, where(abs(wanted) > 1e-3, 0.0, 1.0), actor[at.SHIFT_PROGRESS + i])
        pace = minimum(1 / SHIFT_TIME, speed * (1 / SHIFT_LENGTH))
        shifted, shift_rate = across(progress + pace * dt)

        follows = where(mode == at.CHOOSE_LANE, 0.0, 1.0)
        next_aim = (
            aim + follows * (lane - actor[at.PLANNED_LANE + i]) + shift * (shifted - across(progress)[0])
        )
        next_rate = follows * own[at.RUNNING + i] * rate + shift * shift_rate * pace
        width, cos, sin = actor[at.LANE_WIDTH + i], actor[at.COS_TO_ROAD + i], actor[at.SIN_TO_ROAD + i]
        lateral_speed = speed * (sin - cos * actor[at.CENTRE_SLOPE + i])
        lateral = control.follow_lane(
            (aim - actor[at.LANE + i]) * width,
            actor[at.AIM_RATE + i] * width,
            next_rate * width,
            lateral_speed,
            speed,
            dt,
        )
        road, rolling = (
            actor[at.ROAD_CURVATURE + i],
            maximum(speed + 0.5 * actor[at.ACCELERATION + i] * dt, 2.0),
        )
        curvature = road * cos / (1 - road * actor[at.T + i]) + (
            lateral - actor[at.ACCELERATION + i] * sin
        ) / (rolling * rolling * maximum(cos, 0.5))

        steered = mode == at.STEER
        scratch[at.WANTED_CURVATURE + i] = where(steered, scratch[at.REQUEST + i], curvature)
        actor[at.AIM + i], actor[at.AIM_RATE + i] = (
            where(steered, actor[at.LANE + i], next_aim),
            where(steered, 0.0, next_rate),
        )
        actor[at.SHIFT + i], actor[at.SHIFT_PROGRESS + i] = shift, where(steered, 1.0, progress + pace * dt)
        actor[at.PLANNED_LANE + i] = lane
