"""Rejecting plans in which vehicles run into each other.

One kind is kept: the ego running into something ahead of it. That is the danger it is there to
react to, unless the scenario has yet more for the two to do.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from roadtest.core.arrays import Floats
from roadtest.core.compiled import inlined, kernel
from roadtest.scenario.generation.steps import Context, Values
from roadtest.scenario.model import Scenario, length_of, width_of
from roadtest.scenario.plan import (
    BEGIN,
    LANE,
    boundary_times,
    duration_column,
    leg_columns,
    plan_legs,
    planned,
    start_columns,
)
from roadtest.scenario.schedule import Schedule

GAP = 0.3
"""Metres that planned vehicles keep from each other once they move."""
_FINEST_STEP = 0.04


def plan_name(actor: str) -> str:
    return f"#plan.{actor}"


@dataclass(frozen=True, slots=True)
class Planning:
    """Writes an actor's legs, with the shape (row, leg, field)."""

    schedule: Schedule
    actor: str
    costly: bool = True

    @property
    def inputs(self) -> Sequence[str]:
        schedule = self.schedule
        durations = [
            duration_column(schedule, interval.start, interval.end)
            for interval in schedule.timeline.intervals
        ]
        return [
            *durations,
            *start_columns(self.actor),
            *(name for leg in schedule.legs[self.actor] for name in leg_columns(leg)),
        ]

    @property
    def outputs(self) -> Sequence[str]:
        return (plan_name(self.actor),)

    def run(self, values: Values, context: Context) -> None:
        legs = plan_legs(
            self.schedule, self.actor, values, boundary_times(self.schedule, values), context.rows
        )
        values[plan_name(self.actor)] = np.moveaxis(legs, -1, 0).copy()


@dataclass(frozen=True, slots=True)
class Encounters:
    """Tests the last of `actors` against those before it."""

    scenario: Scenario
    schedule: Schedule
    actors: Sequence[str]
    lane_width: float
    aftermath: float
    outputs: Sequence[str] = ()

    @property
    def why(self) -> Sequence[str]:
        return [f"{self.actors[-1]} must not overlap another vehicle, or run into one"]

    @property
    def inputs(self) -> Sequence[str]:
        sizes = [size(actor).name for actor in self.actors for size in (length_of, width_of)]
        return [*Planning(self.schedule, self.actors[-1]).inputs, *map(plan_name, self.actors), *sizes]

    def run(self, values: Values, context: Context) -> Floats:
        times, rows = boundary_times(self.schedule, values), np.zeros(context.rows)
        *others, actor = self.actors
        own = values[plan_name(actor)]
        depth = np.zeros(context.rows)
        for other in others:
            length, width = (
                (values[size(actor).name] + values[size(other).name]) / 2 + rows
                for size in (length_of, width_of)
            )
            free_from = rows + np.inf
            if other == self.scenario.ego:
                free_from = np.max([rows + times[boundary] for boundary in self._duties(actor)], axis=0)
            theirs = values[plan_name(other)]
            _add_depth(own, theirs, length, width, free_from, self.lane_width, self.aftermath, depth)
        return depth

    def _duties(self, actor: str) -> list[int]:
        """The boundaries up to which the scenario says where the ego is to be, compared with an actor."""
        ego, boundaries = self.scenario.ego, [0]
        for interval, relation in self.schedule.timeline.relations():
            between = relation.axis == "position" and {relation.actor, relation.reference} == {ego, actor}
            steers = relation.axis == "lane" and relation.at in ("end", "change")
            paces = relation.axis == "speed" and relation.reference == actor
            if between or (relation.actor == ego and (steers or paces)):
                boundaries.append(interval.start if relation.at == "start" else interval.end)
        return boundaries


@inlined
def _lane_range(legs: Floats) -> tuple[float, float]:
    low = high = legs[0, LANE]
    for leg in range(1, len(legs)):
        low, high = min(low, legs[leg, LANE]), max(high, legs[leg, LANE])
    return low, high


@kernel
def _add_depth(
    own: Floats,
    other: Floats,
    length: Floats,
    width: Floats,
    free_from: Floats,
    lane_width: float,
    aftermath: float,
    depth: Floats,
) -> None:
    """Adds a positive number, larger for a worse plan, where two plans collide in a way that is not kept."""
    for test in range(len(depth)):
        own_lanes, other_lanes = _lane_range(own[test]), _lane_range(other[test])
        if max(own_lanes[0] - other_lanes[1], other_lanes[0] - own_lanes[1]) * lane_width > width[test] + GAP:
            continue
        end = own[test, -1, BEGIN] + aftermath
        time, was_ahead, was_in_line = 0.0, 0.0, False
        while time <= end:
            s, speed, lane = planned(own[test], time)
            other_s, other_speed, other_lane = planned(other[test], time)
            ahead, beside = s - other_s, abs(lane - other_lane) * lane_width - width[test]
            gap = abs(ahead) - length[test]
            # A vehicle that is changing lanes stands askew, and takes more room.
            askew = 0.15 * length[test] * (lane != np.rint(lane) or other_lane != np.rint(other_lane))
            in_line = beside < GAP + askew
            if in_line and (gap < min(GAP, time) or (was_in_line and was_ahead * ahead < 0)):
                if not (was_in_line and was_ahead > 0 and time >= free_from[test]):
                    depth[test] += 0.01 + max(-gap, 0.0) / length[test] + (end - time) / end
                break
            was_ahead, was_in_line = ahead, in_line and gap >= 0
            # No shorter time can close either gap.
            room = max(gap - GAP, 0.0)
            skip = max(
                room / (abs(speed - other_speed) + np.sqrt(9.0 * room) + 1e-9),
                (beside - GAP - 0.15 * length[test]) / 8.0,
            )
            if time == end:
                break
            time = min(time + max(skip, _FINEST_STEP), end)
