"""Rejecting plans in which vehicles run into each other.

One kind is kept: the ego running into something ahead of it. That is the danger it is there to
react to, unless the scenario has yet more for the two to do.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from roadtest.core.arrays import Floats, Real
from roadtest.core.compiled import inlined, kernel
from roadtest.scenario.generation.steps import Context, Values
from roadtest.scenario.model import Scenario, length_of, width_of
from roadtest.scenario.plan import (
    BEGIN,
    LANE,
    OFFSET,
    boundary_times,
    duration_column,
    leg_columns,
    plan_legs,
    planned,
    start_columns,
    start_time_column,
    sweep_columns,
)
from roadtest.scenario.schedule import Schedule
from roadtest.scenario.timeline import END, START

GAP = 0.3
"""Metres that planned vehicles keep from each other once they move."""
_FINEST_STEP, _COARSEST_STEP = 0.04, 0.4
_EASY_HEADWAY, _EASY_TTC, _EASY_GAP = 1.7, 6.0, 3.0
"""The seconds of its speed and of its closing speed, and the metres, that leave a driver no cause to slow."""
_TIME_TO_REACT = 5.0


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
            duration_column(schedule.timeline, interval.start, interval.end)
            for interval in schedule.timeline.intervals
        ]
        return [
            *durations,
            *map(start_time_column, schedule.timeline.floating),
            *start_columns(self.actor),
            *(name for leg in schedule.legs[self.actor] for name in (*leg_columns(leg), *sweep_columns(leg))),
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
    considerate: bool
    """Whether the ego must have no cause to brake while its speed is prescribed."""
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
        by_name = {each.name: each for each in self.scenario.actors}
        for other in (name for name in others if by_name[name].route == by_name[actor].route):
            length, width = (
                (values[size(actor).name] + values[size(other).name]) / 2 + rows
                for size in (length_of, width_of)
            )
            free_from = rows + np.inf
            if other == self.scenario.ego:
                free_from = np.max([rows + times[boundary] for boundary in self._duties(actor)], axis=0)
            undisturbed_until = rows
            if other == self.scenario.ego and self.considerate:
                undisturbed_until = np.max([rows + times[boundary] for boundary in self._paced()], axis=0)
            theirs = values[plan_name(other)]
            # Background traffic sorts itself out, given time.
            reacts = by_name[actor].free and (by_name[other].free or other == self.scenario.ego)
            horizon = _TIME_TO_REACT if reacts else np.inf
            allowed = self._allowed(actor, other, times, rows)
            _add_depth(
                own,
                theirs,
                length,
                width,
                free_from,
                undisturbed_until,
                allowed,
                self.lane_width,
                self.aftermath,
                horizon,
                depth,
            )
        return depth

    def _allowed(self, actor: str, other: str, times: Mapping[int, Real], rows: Floats) -> Floats:
        """The times in which `avoid_collisions(false)` lets the two collide: (phase, start or end, row)."""
        windows = [
            (rows + times[interval.start], rows + (np.inf if interval.end == END else times[interval.end]))
            for interval in self.schedule.timeline.intervals
            if self.scenario.ego in (None, other) and not {actor, other}.isdisjoint(interval.phase.reckless)
        ]
        return np.array(windows).reshape(len(windows), 2, len(rows))

    def _paced(self) -> list[int]:
        """The boundaries up to which the ego's speed is prescribed.

        In a mix, what makes the ego brake before then spoils the scenario that prescribes it.
        """
        return [START] + [
            interval.start if relation.at == "start" else interval.end
            for interval, relation in self.schedule.timeline.relations()
            if relation.axis == "speed" and relation.actor == self.scenario.ego
        ]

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
def _lateral_range(legs: Floats, lane_width: float) -> tuple[float, float]:
    low, high = np.inf, -np.inf
    for leg in range(len(legs)):
        t = legs[leg, LANE] * lane_width + legs[leg, OFFSET]
        low, high = min(low, t), max(high, t)
    return low, high


@kernel
def _add_depth(
    own: Floats,
    other: Floats,
    length: Floats,
    width: Floats,
    free_from: Floats,
    undisturbed_until: Floats,
    allowed: Floats,
    lane_width: float,
    aftermath: float,
    horizon: float,
    depth: Floats,
) -> None:
    """Adds a positive number, larger for a worse plan, where two plans collide in a way that is not kept."""
    for test in range(len(depth)):
        own_lanes, other_lanes = (
            _lateral_range(own[test], lane_width),
            _lateral_range(other[test], lane_width),
        )
        if max(own_lanes[0] - other_lanes[1], other_lanes[0] - own_lanes[1]) > width[test] + GAP:
            continue
        end = min(own[test, -1, BEGIN] + aftermath, horizon)
        time, was_ahead, was_in_line = 0.0, 0.0, False
        while time <= end:
            s, speed, lane, offset = planned(own[test], time)
            other_s, other_speed, other_lane, other_offset = planned(other[test], time)
            ahead, beside = (
                s - other_s,
                abs((lane - other_lane) * lane_width + offset - other_offset) - width[test],
            )
            gap = abs(ahead) - length[test]
            # A vehicle that is changing lanes stands askew, and takes more room.
            askew = 0.15 * length[test] * (lane != np.rint(lane) or other_lane != np.rint(other_lane))
            in_line = beside < GAP + askew
            guarded = time < undisturbed_until[test]
            easy = _EASY_GAP + _EASY_HEADWAY * other_speed + _EASY_TTC * max(other_speed - speed, 0.0)
            if guarded and beside < 1.0 and ahead > 0 and gap < easy:
                depth[test] += 0.01 + (easy - gap) / easy
                break
            if in_line and (gap < min(GAP, time) or (was_in_line and was_ahead * ahead < 0)):
                kept = was_in_line and was_ahead > 0 and time >= free_from[test]
                for window in range(len(allowed) if time > 0 else 0):
                    kept |= allowed[window, 0, test] <= time <= allowed[window, 1, test]
                if not kept:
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
            time = min(time + max(min(skip, _COARSEST_STEP) if guarded else skip, _FINEST_STEP), end)
