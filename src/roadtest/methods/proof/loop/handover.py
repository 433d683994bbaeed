"""What a tape tells of an ego that has only to follow one vehicle, so that `following` can prove the rest."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from roadtest.core.arrays import Floats, Real
from roadtest.core.elementwise import maximum, minimum
from roadtest.logic.evaluation import Interval
from roadtest.logic.formula import Formula
from roadtest.methods.proof.loop.body import ROUNDING, Body
from roadtest.methods.proof.loop.conditions import Probe, all_hold, lasting, probe_of
from roadtest.methods.proof.loop.defaults import LASTING, Defaults, bowing
from roadtest.methods.proof.loop.lag import Lag
from roadtest.methods.proof.loop.reading import Reading
from roadtest.methods.proof.loop.reals import is_zero
from roadtest.methods.proof.loop.undefined import MAY_BE_NAN
from roadtest.methods.proof.loop.world import UNDEFINED, World
from roadtest.methods.proof.sets import codes as op
from roadtest.methods.proof.sets import values
from roadtest.scenario import director

BEGINS, ENDS, MILDEST, HARDEST, LAST_SPEED, SET_SPEED, SLOWEST, FASTEST, HARDEST_EVER, ONCE = range(10)
"""Forms that are told once: of the lead's last change of speed; the ego's highest set speed; and of all of
the lead's plan.
"""
GAP, OWN_SPEED, LEAD_SPEED, ROOM, IDLE_ROOM, EACH = range(6)
"""Forms that are told at each sample. The first two are settled, as `lag` has it. The last two are positive
if the other requirements hold from there on: the first given that the driver drives off within `DRIVING_OFF`,
and the second even if it does not.
"""
DRIVING_OFF, OVER_SET_SPEED = 6.0, 0.5
"""Seconds; and the m/s beyond its set speed from which a driver must not speed up, if there is a limit."""
MOST_JITTER = 5e-4
"""By which the lead's speed may be off a plain braking, in m/s."""
_EVERY = 0.2


@dataclass(frozen=True, slots=True)
class Handover:
    """Each range is over the whole chart."""

    times: Floats
    """Of the samples that are told; minus infinity for the first, while more than following may go wrong."""
    samples: int
    dt: float
    ego: Body
    heeds_limit: bool
    may_roam: bool
    """Whether the lead mostly brakes harder before its last change of speed. If not, it is better to wait
    for sharper forms than to take a table for all of its plan.
    """
    least_gap: float
    """What is needed at each sample, with all that rounding and jitter may take in a test."""
    probe: Probe | None
    """Of the requirements besides the defaults."""
    own_speed: Interval
    lead_speed: Interval
    lead_braking: Interval
    """In its last change of speed."""
    hardest_ever: Interval
    briskest_ever: Interval
    set_speed: Interval
    last_speed: Interval
    sight: Interval
    grip: Interval
    length: Interval
    width: Interval
    braking: Interval
    most: Interval

    @property
    def lag(self) -> Lag:
        return Lag(self.ego.build.inertia, self.dt, self.most[1], self.braking[1])

    @property
    def overshoot(self) -> float:
        """By how much its settled speed may come to exceed the set speed, if the driver keeps that."""
        return OVER_SET_SPEED + self.most[1] * (self.dt + self.lag.seconds)


def hindrance(world: World, defaults: Defaults, formulas: Mapping[str, Formula]) -> str:
    """Why more than following is to be proved to the end, if that is plain from the start."""
    builds = [body.build for body in world.bodies]
    if len(builds) != 2 or world.chauffeur is None:
        return "there is not just a driver and one other actor"
    one_way = builds[0].route == builds[1].route and builds[0].course is builds[1].course
    causes = {
        "the two do not keep their lines on one straight road": not (
            one_way and all(own.rigid for own in world.trackings)
        ),
        **{
            f"'{name}' is not `always` a condition on places and speeds": lasting(own) is None
            for name, own in formulas.items()
        },
        "the ego has a goal to reach": not defaults.may_last,
    }
    return next((cause for cause, holds in causes.items() if holds), "")


def _is_in_tables(doubt: str) -> bool:
    return doubt in (*LASTING, UNDEFINED) or doubt.endswith(MAY_BE_NAN)


class Teller:
    """It takes part in a recording with no `hindrance`, and may find one."""

    def __init__(self, world: World, defaults: Defaults, formulas: Mapping[str, Formula]) -> None:
        self._world, self._defaults, self._graph = world, defaults, world.row.graph
        self._own, self._other = world.anchor, 1 - world.anchor
        plans, ego = world.itineraries, world.bodies[self._own]
        self._change, self._set_speed = (
            plans[self._other].last_change(world.row),
            plans[self._own].extremes(director.SET_SPEED),
        )
        change, build, scope = self._change, ego.build, plans[self._other].scope()
        ever = world.row.ranges(scope.hardest, scope.briskest)
        begins, bowed, mildest, hardest, slowest, fastest, *rest = world.row.ranges(
            *(change.begins, bowing([body.build for body in world.bodies], world.dt), change.mildest),
            *(change.hardest, *self._set_speed, change.speed, world.sight, world.grip),
            *(build.length, build.width, build.braking, build.most),
        )
        may_roam = sum(ever[0]) > sum(hardest) + 1.0
        self._earliest, self._clearance = 0.0 if may_roam else begins[0], bowed[1] + 1e-4
        self._handover = Handover(
            np.zeros(0),
            world.samples,
            world.dt,
            ego,
            defaults.has_limit(ego),
            may_roam,
            self._clearance + world.samples * (change.jitter * world.dt + ROUNDING),
            probe_of(world, formulas) if formulas else None,
            (0.0, plans[self._own].fastest),
            (0.0, plans[self._other].fastest),
            (max(mildest[0], 0.0), max(hardest[1], 0.0)),
            *(ever[0], ever[1], (slowest[0], fastest[1])),
            *rest,
        )
        self._formulas = formulas
        self._kept: Real = np.inf
        """Positive if they were met at each sample so far."""
        self.hindrance = "the lead's plan is not exact enough"
        """Why there is no `handover`, if there is none."""
        self._samples, self._since, self._read = list[int](), 0, len(self._graph.nodes)
        self._tell(0, (*self._change[:SET_SPEED], self._set_speed[1], *scope[:3]))

    def before_step(self, sample: int) -> None:
        world, time = self._world, sample * self._world.dt
        if time < self._earliest or sample % max(round(_EVERY / world.dt), 1):
            return
        ego, lead = world.bodies[self._own], world.bodies[self._other]
        gap = lead.ahead - 0.5 * (ego.build.length + lead.build.length)
        sensed = 0.5 * (ego.build.course.width + lead.build.width) - abs(lead.across.t - ego.across.t)
        gap, speed = self._handover.lag.settled(gap, ego.speed, ego.acceleration)
        fastest = maximum(self._set_speed[1] + self._handover.overshoot, speed)
        room, patience = self._defaults.room_to_last(ego, lead, fastest)
        room = minimum(minimum(room, sensed), minimum(self._clearance - self._defaults.clearance, self._kept))
        left = world.end + world.rig.engine.aftermath_steps * world.dt + world.dt - time
        rooms = (minimum(room, patience - own) for own in (DRIVING_OFF + world.dt, left))
        self._tell(ONCE + EACH * len(self._samples), (gap, speed, lead.speed, *map(values.lower, rooms)))
        self._samples.append(sample)

    def after_step(self, reading: Reading) -> None:
        """Notes whether this sample met the requirements, and had to show more than following does."""
        world, nodes = self._world, self._graph.nodes
        if self._formulas:
            self._kept = minimum(self._kept, values.lower(all_hold(world, reading, self._formulas)) - 0.5)
        asked = {
            world.ledger.labels[own[2]] for own in nodes[self._read :] if op.NEEDS <= own[0] <= op.CLAIMS
        }
        causes = [
            *(["the driver steers"] if world.steering else []),
            *([] if is_zero(world.bodies[self._other].faster) else ["the lead may be off its plan"]),
            *(f"a doubt lasts to the end: {own}" for own in sorted(asked) if not _is_in_tables(own)),
        ]
        if causes:
            self._since, self.hindrance = reading.sample + 1, causes[0]
        self._read = len(nodes)

    def handover(self) -> Handover | None:
        told = np.array(self._samples)
        if not (told >= self._since).any() or self._change.jitter > MOST_JITTER:
            return None
        return replace(self._handover, times=np.where(told >= self._since, told * self._world.dt, -np.inf))

    def _tell(self, first: int, told: Sequence[Real]) -> None:
        for place, value in enumerate(told, first):
            values.state(self._graph, op.TELLS, value, place)
