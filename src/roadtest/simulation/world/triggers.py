"""Phases that end on a condition: the plan's clock jumps ahead when it holds, and waits until it does."""

from roadtest.core.arrays import Floats
from roadtest.core.compiled import inlined
from roadtest.scenario.director import ARMED_FROM, ARMED_TO, FIRING, LONGEST_WAIT, WAIT_LEFT
from roadtest.simulation.world import direction
from roadtest.simulation.world import layout as at

SPENT = -1.0
"""The ARMED_TO of a trigger that has fired, or that a test does not have."""
_INSTANT = 1e-6


@inlined
def heed_triggers(
    actors: Floats, own: Floats, i: int, script: Floats, triggers: Floats, test: int, dt: float
) -> bool:
    """Whether the clock is held back in this step; it then runs only as far as the awaited boundary."""
    clock = target = own[at.CLOCK + i]
    fired = False
    for index in range(len(triggers)):
        armed = (
            triggers[index, ARMED_FROM, test] + _INSTANT < clock <= triggers[index, ARMED_TO, test] + _INSTANT
        )
        if armed and triggers[index, FIRING, test] == 1:
            fired, target = True, max(target, triggers[index, ARMED_TO, test])
            triggers[index, ARMED_TO, test] = SPENT
    if fired:
        _jump(actors, own, i, script, test, target)
    running = 1.0
    for index in range(len(triggers)):
        left = (triggers[index, ARMED_TO, test] - target) / dt
        patient = triggers[index, WAIT_LEFT, test] > 0 and own[at.WAITED_IN_ALL + i] + dt <= 2 * LONGEST_WAIT
        if -_INSTANT < left < 1 - _INSTANT and patient:
            running = min(running, left if left > _INSTANT else 0.0)
            triggers[index, WAIT_LEFT, test] -= (1 - left) * dt + 1e-9
    own[at.RUNNING + i] = running
    own[at.WAITED_IN_ALL + i] += (1 - running) * dt
    return running < 1


@inlined
def _jump(actors: Floats, own: Floats, i: int, script: Floats, test: int, clock: float) -> None:
    """What the actors have not done by now becomes their deviation from the plan."""
    own[at.CLOCK + i], own[at.NEXT_BOUNDARY + i], own[at.WAITED + i] = clock, 0.0, 0.0
    for index in range(len(actors)):
        actor = actors[index]
        while actor[at.BEGIN + i] + actor[at.DURATION + i] < clock + _INSTANT:
            direction.load_leg(actor, i, script, index, int(actor[at.LEG + i]) + 1, test)
        actor[at.PLANNED_S + i], actor[at.PLANNED_SPEED + i] = direction.planned_progress(actor, i, clock)
        actor[at.PLANNED_LANE + i] = direction.planned_lane(actor, i, clock)[0]
