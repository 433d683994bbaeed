"""The world's one kernel: it takes every running test to the next sample."""

from typing import NamedTuple

import numpy as np

from roadtest.core.arrays import Floats, Integers
from roadtest.core.compiled import inlined, kernel
from roadtest.core.elementwise import clip, minimum, where
from roadtest.core.runs import NONE_MARKED, copy_run, first_marked, mark, stream_run
from roadtest.motion import bicycle
from roadtest.scenario.control import stop_within
from roadtest.scenario.plan import FOREVER, across
from roadtest.simulation.world import direction, localisation, neighbours
from roadtest.simulation.world import layout as at
from roadtest.simulation.world.triggers import heed_triggers

WHOLE, DECIDE, ADOPT = range(3)
"""How much of a step to take. An outside simulator replaces the actors' states between DECIDE and ADOPT."""


class Rules(NamedTuple):
    dt: float
    aftermath_steps: int
    ego: int
    """The actor's index, or -1."""
    steering_lock: float
    """The tangent of the ego's largest steering angle; `others_lock` is everyone else's."""
    others_lock: float
    response: float
    """The share of the way to a command that the ego's actuators go in one step."""


@kernel
def step_world(
    step: int,
    settings: Floats,
    world: Floats,
    tests: Floats,
    scratch: Floats,
    script: Floats,
    triggers: Floats,
    rows: Floats,
    extents: Floats,
    watched: Integers,
    judged: Integers,
    seats: Integers,
    commands: Floats,
    sensed: Floats,
    recorded: Floats,
    states: Floats,
    samples: Integers,
    endings: Integers,
) -> int:
    """Make sample `step` (0 places the actors), and return how many tests go on after it.

    `settings` holds Rules and the part of the step. `world` has the shape (tile, actor, field),
    `tests` (tile, field) and `scratch` (actor, field). `watched` and `judged` list pairs of actors:
    one and its reference, and two whose collision ends a test.
    `seats` has each actor's index into `commands` and `sensed`, or -1
    if the director drives it. `samples` starts as the room in `states`, and is lowered.
    `recorded` is as in `Engine.simulate`, or empty.
    """
    rules = Rules(settings[0], int(settings[1]), int(settings[2]), settings[3], settings[4], settings[5])
    going_on, part = 0, int(settings[6])
    for tile in range(len(world)):
        first = tile * at.TILE
        counts, ends = samples[first : first + at.TILE], endings[first : first + at.TILE]
        if not _running(counts, step):
            continue
        actors, own = world[tile], tests[tile]
        if step == 0:
            _begin(actors, own, script, rows, extents, first, counts)
            for index in range(len(actors) if len(recorded) else 0):
                _take_pose(actors[index], recorded[:, 0, index], first)
        else:
            if part != ADOPT:
                _keep_time(actors, own, script, triggers, first, counts, step, rules)
                _decide(actors, own, scratch, watched, seats, commands, first, counts, ends, step, rules)
            for index in range(len(actors)):
                replays = len(recorded) > 0 and index != rules.ego
                if part != ADOPT:
                    _move(actors[index], scratch[index], index == rules.ego, rules)
                if replays:
                    pose = recorded[:, min(step, recorded.shape[1] - 1), index]
                    _replay(actors[index], scratch[index], pose, first, rules.dt)
                if part != DECIDE:
                    may_leave = replays or actors[index, at.MAY_LEAVE] > 0
                    _follow_road(actors[index], rows, extents, counts, ends, step, rules.dt, may_leave)
            if part == DECIDE:
                going_on += _running(counts, step)
                continue
        for index in range(len(actors)):
            localisation.localise(actors[index])
            _record(actors[index], states, step, index, first)
        if step > 0:
            _end_tests(actors, scratch, judged, counts, ends, step, rules)
        for index in range(len(actors)):
            if seats[index] >= 0:
                _sense(actors, scratch[index], index, own, counts, step)
                for row in range(sensed.shape[1]):
                    copy_run(sensed[seats[index], row, first:], actors[index, at.SENSED + row * at.TILE :])
        going_on += _running(counts, step + 1)
    return going_on


@inlined
def _running(counts: Integers, step: int) -> int:
    running = 0
    for i in range(at.TILE):
        running += step < counts[i]
    return running


@inlined
def _stop(counts: Integers, ends: Integers, i: int, samples: int, why: int) -> None:
    """End a test that would have had this many samples, or more."""
    if samples <= counts[i]:
        counts[i], ends[i] = samples, why


@inlined
def _begin(
    actors: Floats, own: Floats, script: Floats, rows: Floats, extents: Floats, first: int, counts: Integers
) -> None:
    for i in range(at.TILE):
        own[at.CLOCK + i] = own[at.WAITED + i] = own[at.WAITED_IN_ALL + i] = own[at.NEXT_BOUNDARY + i] = 0.0
        for index in range(len(actors) if counts[i] else 0):
            actor = actors[index]
            direction.load_leg(actor, i, script, index, 0, first + i)
            s, lane = actor[at.BEGIN_S + i], actor[at.BEGIN_LANE + i]
            localisation.look_up_road(actor, i, s, lane, rows, extents)
            localisation.put_on_lane(actor, i, s, actor[at.BEGIN_OFFSET + i])
            lane = direction.planned_lane(actor, i, 0.0)[0]
            actor[at.SPEED + i] = actor[at.PLANNED_SPEED + i] = actor[at.BEGIN_SPEED + i]
            actor[at.PLANNED_S + i], actor[at.ODOMETER + i], actor[at.PLANNED_LANE + i] = s, s, lane
            actor[at.AIM + i], actor[at.SHIFT_PROGRESS + i], actor[at.MOST_ACCELERATION + i] = (
                lane,
                1.0,
                np.inf,
            )


@inlined
def _keep_time(
    actors: Floats,
    own: Floats,
    script: Floats,
    triggers: Floats,
    first: int,
    counts: Integers,
    step: int,
    rules: Rules,
) -> None:
    due = NONE_MARKED
    for i in range(at.TILE):
        at_boundary = own[at.CLOCK + i] + rules.dt > own[at.NEXT_BOUNDARY + i]
        due |= mark(i, (at_boundary | (len(triggers) > 0)) & (step < counts[i]))
    while due:
        i, due = first_marked(due)
        if len(triggers) and heed_triggers(actors, own, i, script, triggers, first + i, rules.dt):
            continue
        if own[at.CLOCK + i] + rules.dt > own[at.NEXT_BOUNDARY + i]:
            end = direction.pass_boundary(actors, own, i, script, first + i, rules.dt)
            if end < FOREVER:
                counts[i] = step + (own[at.CLOCK + i] < end - 1e-6) + rules.aftermath_steps
    for i in range(at.TILE):
        own[at.CLOCK + i] += rules.dt * own[at.RUNNING + i]


@inlined
def _decide(
    actors: Floats,
    own: Floats,
    scratch: Floats,
    watched: Integers,
    seats: Integers,
    commands: Floats,
    first: int,
    counts: Integers,
    ends: Integers,
    step: int,
    rules: Rules,
) -> None:
    """Everyone decides on what all did until now, before anyone's plan moves on."""
    glance = (
        len(actors) > 1 + (rules.ego >= 0) and step % max(int(neighbours.GLANCE / rules.dt + 1e-6), 1) == 0
    )
    for index in range(len(actors)):
        work = scratch[index]
        if seats[index] >= 0:
            continue
        direction.measure_deviation(actors[index], own, work)
        for i in range(at.TILE):
            work[at.MODE + i] = at.DIRECTED
        if glance and index != rules.ego:
            neighbours.find_lead(actors, index, rules.ego, work)
            neighbours.keep_clear(actors, index, work)
    for pair in range(len(watched)):
        index, reference = watched[pair, 0], watched[pair, 1]
        direction.subtract_reference(actors[index], own, scratch[index], actors[reference], reference)
    for index in range(len(actors)):
        direction.move_plan_on(actors[index], own, scratch[index], rules.dt)
        if seats[index] >= 0:
            _obey(actors[index], scratch[index], commands[seats[index]], first, counts, ends, step)
        else:
            direction.direct_along(actors[index], own, scratch[index], rules.dt)
            if actors[index, at.ROUTE]:
                _stop_at_route_end(actors[index], scratch[index])
        direction.direct_across(actors[index], own, scratch[index], rules.dt)


@inlined
def _stop_at_route_end(actor: Floats, work: Floats) -> None:
    """An actor on a way of its own must not end the test by leaving the map while the ego is awaited."""
    for i in range(at.TILE):
        stops, needed = stop_within(actor[at.ROUTE_END + i] - actor[at.S + i], actor[at.SPEED + i])
        work[at.WANTED_ACCELERATION + i] = where(stops, -needed, work[at.WANTED_ACCELERATION + i])


@inlined
def _obey(
    ego: Floats, work: Floats, commands: Floats, first: int, counts: Integers, ends: Integers, step: int
) -> None:
    accelerations = commands[at.COMMAND_ACCELERATION, first:]
    laterals, modes = commands[at.COMMAND_LATERAL, first:], commands[at.COMMAND_MODE, first:]
    unusual = 0
    for i in range(at.TILE):
        work[at.WANTED_ACCELERATION + i], work[at.REQUEST + i], work[at.MODE + i] = (
            accelerations[i],
            laterals[i],
            modes[i],
        )
        odd_change = (modes[i] == at.CHOOSE_LANE) & (laterals[i] != 0) & (abs(laterals[i]) != 1)
        unusual += (modes[i] == at.STEER) | odd_change | (accelerations[i] != accelerations[i])
    for i in range(at.TILE if unusual else 0):
        fault, lateral = 0, laterals[i]
        if np.isnan(accelerations[i]):
            fault = at.NAN_ACCELERATION
        elif modes[i] == at.STEER:
            fault = at.NAN_STEERING * np.isnan(lateral)
            work[at.REQUEST + i] = bicycle.curvature_at(lateral, ego[at.WHEELBASE + i])
        elif modes[i] == at.CHOOSE_LANE and lateral != 0 and abs(lateral) != 1:
            fault = at.BAD_LANE_CHANGE
        if fault and step < counts[i]:
            _stop(counts, ends, i, step, fault)


@inlined
def _move(actor: Floats, work: Floats, is_ego: bool, rules: Rules) -> None:
    dt, lock = rules.dt, rules.steering_lock if is_ego else rules.others_lock
    inertia = 1 - rules.response if is_ego else 0.0
    for i in range(at.TILE):
        speed = actor[at.SPEED + i]
        most, braking, top_speed = (
            actor[at.MAX_ACCELERATION + i],
            actor[at.MAX_BRAKING + i],
            actor[at.MAX_SPEED + i],
        )
        wanted = clip(
            minimum(work[at.WANTED_ACCELERATION + i], actor[at.MOST_ACCELERATION + i]), -braking, most
        )
        wanted = bicycle.lagged(wanted, actor[at.ACCELERATION + i], inertia)
        acceleration = bicycle.limit_acceleration(wanted, speed, dt, most, braking, top_speed)
        actor[at.ACCELERATION + i] = acceleration
        actor[at.EXTRA_ACCELERATION + i] = acceleration - work[at.PLANNED_ACCELERATION + i]
        wanted = bicycle.lagged(work[at.WANTED_CURVATURE + i], actor[at.CURVATURE + i], inertia)
        actor[at.CURVATURE + i] = bicycle.limit_curvature(
            wanted, speed, acceleration, dt, braking, lock / actor[at.WHEELBASE + i]
        )
    # In one loop, the chain of results would be too long for the processor to overlap with the next.
    for i in range(at.TILE):
        x, y, heading, speed = actor[at.X + i], actor[at.Y + i], actor[at.HEADING + i], actor[at.SPEED + i]
        acceleration, curvature = actor[at.ACCELERATION + i], actor[at.CURVATURE + i]
        work[at.LAST_X + i], work[at.LAST_Y + i], work[at.LAST_HEADING + i], work[at.LAST_SPEED + i] = (
            x,
            y,
            heading,
            speed,
        )
        x, y, heading, speed = bicycle.advance(x, y, heading, speed, acceleration, curvature, dt)
        actor[at.X + i], actor[at.Y + i], actor[at.HEADING + i], actor[at.SPEED + i] = x, y, heading, speed


@inlined
def _take_pose(actor: Floats, pose: Floats, first: int) -> None:
    for i in range(min(at.TILE, pose.shape[1] - first)):
        actor[at.X + i], actor[at.Y + i] = pose[0, first + i], pose[1, first + i]
        actor[at.HEADING + i], actor[at.SPEED + i] = pose[2, first + i], pose[3, first + i]


@inlined
def _replay(actor: Floats, work: Floats, pose: Floats, first: int, dt: float) -> None:
    _take_pose(actor, pose, first)
    for i in range(at.TILE):
        actor[at.ACCELERATION + i] = (actor[at.SPEED + i] - work[at.LAST_SPEED + i]) / dt


@inlined
def _has_left_row(actor: Floats, i: int, s: float) -> bool:
    return bool(
        (s > actor[at.ROAD_TO + i])
        | (s < actor[at.ROAD_FROM + i])
        | (abs(actor[at.LANE + i] - actor[at.ROAD_LANE + i]) > 0.5)
    )


@inlined
def _follow_road(
    actor: Floats,
    rows: Floats,
    extents: Floats,
    counts: Integers,
    ends: Integers,
    step: int,
    dt: float,
    may_leave: bool,
) -> None:
    left = NONE_MARKED
    for i in range(at.TILE):
        travel = (actor[at.SPEED + i] - 0.5 * actor[at.ACCELERATION + i] * dt) * dt
        actor[at.S + i] += travel * actor[at.COS_TO_ROAD + i]
        actor[at.ODOMETER + i] += travel
        left |= mark(i, _has_left_row(actor, i, actor[at.S + i]) & (step < counts[i]))
    while left:
        i, left = first_marked(left)
        on_road = localisation.look_up_road(actor, i, actor[at.S + i], actor[at.LANE + i], rows, extents)
        if not (on_road or may_leave) and step + 1 < counts[i]:
            _stop(counts, ends, i, step + 1, at.ROAD_END)


@inlined
def _record(actor: Floats, states: Floats, step: int, index: int, first: int) -> None:
    for column in range(len(states)):
        stream_run(states[column, step, index, first:], actor[column * at.TILE :])


@inlined
def _end_tests(
    actors: Floats,
    scratch: Floats,
    judged: Integers,
    counts: Integers,
    ends: Integers,
    step: int,
    rules: Rules,
) -> None:
    if rules.ego >= 0:
        ego, off_road = actors[rules.ego], 0
        for i in range(at.TILE):
            off_road += ego[at.MARGIN + i] < -ego[at.WIDTH + i]
        for i in range(at.TILE if off_road else 0):
            if ego[at.MARGIN + i] < -ego[at.WIDTH + i]:
                _stop(counts, ends, i, step + 1, at.OFF_ROAD)
    for pair in range(len(judged)):
        one, other = judged[pair, 0], judged[pair, 1]
        if neighbours.mark_collisions(
            actors[one], scratch[one], actors[other], scratch[other], rules.dt, counts, step
        ):
            for i in range(at.TILE):
                if scratch[one, at.NEAR + i]:
                    _stop(counts, ends, i, step + 1, at.COLLISION)


@inlined
def _sense(actors: Floats, work: Floats, index: int, own: Floats, counts: Integers, step: int) -> None:
    """A test that has ended keeps its last observation, so that no driver is shown what never was."""
    ego = actors[index]
    neighbours.find_lead(actors, index, index, work)
    for i in range(at.TILE):
        going_on, gap = step + 1 < counts[i], neighbours.gap_to_lead(ego, work, i)
        seen = (work[at.LEAD + i] >= 0) & (gap < own[at.SIGHT + i])
        shift_left = ego[at.SHIFT + i] * (1 - across(ego[at.SHIFT_PROGRESS + i])[0])
        _show(ego, at.SENSED_SPEED, i, going_on, ego[at.SPEED + i])
        _show(ego, at.SENSED_SET_SPEED, i, going_on, ego[at.SET_SPEED + i])
        _show(ego, at.SENSED_GAP, i, going_on, where(seen, gap, at.SENSOR_RANGE))
        _show(ego, at.SENSED_LEAD_SPEED, i, going_on, where(seen, work[at.LEAD_SPEED + i], ego[at.SPEED + i]))
        _show(ego, at.SENSED_AIM, i, going_on, ego[at.AIM + i] + shift_left)
        _show(ego, at.SENSED_ROUTE_LANE, i, going_on, ego[at.BEGIN_LANE + i] + ego[at.LANE_CHANGE + i])


@inlined
def _show(ego: Floats, row: int, i: int, going_on: bool, value: float) -> None:
    ego[at.SENSED + row * at.TILE + i] = where(going_on, value, ego[at.SENSED + row * at.TILE + i])
