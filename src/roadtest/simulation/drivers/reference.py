"""The reference driver: follows its route, keeps its distance, gives way, merges, stops and parks.

It knows only its observation. Each rule gives the most that it may accelerate, and the least wins.
"""

from typing import NamedTuple

import numpy as np

from roadtest.core.arrays import Floats, Mask
from roadtest.core.compiled import inlined, kernel
from roadtest.core.elementwise import cos_sin
from roadtest.simulation.drivers.escaping import DRIFT, Body, escape
from roadtest.simulation.drivers.interface import (
    PIECE,
    PIECES,
    Command,
    Lane,
    Objects,
    Observation,
    Route,
    Signals,
    batched,
    ended_in,
)
from roadtest.simulation.junctions import Control

_BRISKEST, _EASY, _FIRM, _HARDEST = 2.0, 1.5, 3.0, 8.0  # m/s²
_SPRINT, _UTMOST = 4.0, 9.0
_STANDSTILL_GAP, _SIDE_MARGIN, _TIME_MARGIN = 2.5, 0.3, 1.5
_YIELDING_SPEED, _WALKING_SPEED = 7.0, 1.4
_NEXT_LANE = 2.2
"""The widest gap at the side to a vehicle that is in the next lane."""
_SETTLING = 2.0
"""The seconds after a merge that it takes to gain the main road's speed."""
_STOP, _YIELD, _MERGE, _RED = map(int, (Control.STOP, Control.YIELD, Control.MERGE, Control.RED))


class _Ego(NamedTuple):
    speed: float
    length: float
    width: float
    time_gap: float
    anticipates: bool
    escapes: bool


@inlined
def _needed_braking(gap: float, speed: float, other_speed: float, other_braking: float) -> float:
    """The least constant braking that keeps the gap open, if the other goes on braking as it does."""
    gap, closing = max(gap, 0.02), speed - other_speed
    if other_braking > 0 and 2 * gap * other_braking >= closing * other_speed:
        return speed**2 / (2 * gap + other_speed**2 / other_braking)
    return other_braking + closing**2 / (2 * gap) if closing > 0 else 0.0


@inlined
def _stop_within(distance: float, speed: float) -> float:
    needed = _needed_braking(distance, speed, 0.0, 0.0)
    if distance < 0.1:
        return -max(needed, _EASY)
    return -needed if needed > _EASY else max(2 * (np.sqrt(_EASY * distance) - speed), -needed)


@inlined
def _keep_time_gap(ego: _Ego, gap: float, other_speed: float) -> float:
    return max(
        0.25 * (gap - _STANDSTILL_GAP - ego.time_gap * ego.speed) + 0.9 * (other_speed - ego.speed), -_FIRM
    )


@inlined
def _follow(
    ego: _Ego, s: float, gap: float, side_gap: float, enters: float, along: float, braking: float
) -> float:
    """For a vehicle that goes the ego's way, and is in its path or `enters` it after so many seconds."""
    needed, closing = _needed_braking(gap - 1.0, ego.speed, along, braking), ego.speed - along
    firmly = -1.2 * needed if needed > _EASY else np.inf
    if ego.anticipates and not ego.escapes and side_gap > 0 and closing > 0:
        # Too late to stay behind it, the ego may still get by.
        slides = closing**2 / (2 * (_HARDEST - min(braking, _FIRM))) - gap
        if slides > 0.5 * (s - gap) and (2 * s - gap) / closing < 1.2 * enters:
            return np.inf
    if enters > 2.0:
        return firmly if ego.anticipates and side_gap < _NEXT_LANE and closing > 0 else np.inf
    return min(-_HARDEST if ego.anticipates and gap < 0.3 else _keep_time_gap(ego, gap, along), firmly)


@inlined
def _mind(ego: _Ego, objects: Objects, test: int, slot: int) -> float:
    """For something that is in the ego's path, or on its way there."""
    s, t, along = objects.s[test, slot], objects.t[test, slot], objects.along[test, slot]
    speed, across, braking = (
        objects.speed[test, slot],
        objects.across[test, slot],
        max(-objects.acceleration[test, slot], 0.0),
    )
    if s <= 0:
        return np.inf
    askew = (
        min(abs(across) / speed, 1.0) if speed > 0.1 else abs(np.sin(objects.heading[test, slot])) * (s < 15)
    )
    length, width = objects.length[test, slot], objects.width[test, slot]
    gap = s - 0.5 * (ego.length + width * askew + length * np.sqrt(1 - askew**2))
    reach = 0.5 * (ego.width + length * askew + width * np.sqrt(1 - askew**2)) + _SIDE_MARGIN
    side_gap, approach = abs(t) - reach, -np.sign(t) * across
    follows = askew < 0.5 and along >= 0
    noticed = DRIFT if follows and ego.anticipates else 0.2
    if side_gap > 0 and approach < noticed:
        return np.inf
    # Whoever sets off on foot is soon at a walking pace.
    enters = max(side_gap, 0.0) / max(
        approach, _WALKING_SPEED if ego.anticipates and length < 1.0 else noticed
    )
    if follows:
        return _follow(ego, s, gap, side_gap, enters, along, braking)
    if side_gap > 0 and 2 * braking * side_gap > approach * speed:
        return np.inf
    leaves = (reach + np.sign(approach) * abs(t)) / max(abs(approach), 1e-3)
    gap += along * min(enters, 3.0)
    arrives, passes = gap / max(ego.speed, 2.0), (gap + ego.length + width) / max(ego.speed, 0.1)
    if (
        leaves + 0.5 * _TIME_MARGIN < arrives
        or passes + 0.5 * _TIME_MARGIN < enters
        or (side_gap > 0 and gap < 0)
    ):
        return np.inf
    return _stop_within(gap - _STANDSTILL_GAP, ego.speed)


@inlined
def _junction_is_clear(ego: _Ego, objects: Objects, signals: Signals, test: int) -> bool:
    """Which way the others will turn is unknown, so all that come near count."""
    way = signals.exit[test] + ego.length
    crossing_time = way / max(0.5 * (ego.speed + _YIELDING_SPEED), 3.0) + _TIME_MARGIN
    radius = 0.5 * (signals.exit[test] - signals.distance[test])
    for slot in range(objects.s.shape[1]):
        speed, heading = objects.speed[test, slot], objects.heading[test, slot]
        same_way = objects.along[test, slot] > 0.7 * speed and abs(objects.t[test, slot]) < 2.0
        if objects.present[test, slot] and speed > 0.5 and not same_way:
            dx, dy = signals.x[test] - objects.x[test, slot], signals.y[test] - objects.y[test, slot]
            cos, sin = cos_sin(heading)
            to_go, beside = dx * cos + dy * sin, abs(dy * cos - dx * sin)
            if (
                beside < radius + 0.3 * max(to_go, 0.0)
                and -0.7 * radius < to_go < 0.5 * radius + speed * crossing_time
            ):
                return False
    return True


@inlined
def _pace_behind(objects: Objects, test: int) -> float:
    """The speed of the fastest that comes after the ego."""
    pace = 0.0
    for slot in range(objects.s.shape[1]):
        if objects.present[test, slot] and objects.s[test, slot] < 0 and abs(objects.lane[test, slot]) <= 1:
            pace = max(pace, objects.along[test, slot])
    return pace


@inlined
def _merge(ego: _Ego, objects: Objects, signals: Signals, test: int, slowest: float) -> float:
    """Fall in behind each vehicle on the main road that the ego would not be well ahead of.

    `slowest` is the speed to which the bends ahead will slow the ego.
    """
    most, until = np.inf, min(max(signals.distance[test], 0.0) / max(ego.speed, 1.0) + 2.0, 8.0)
    to_go = np.hypot(signals.x[test], signals.y[test]) * np.sign(signals.x[test])
    for slot in range(objects.s.shape[1]):
        dx, dy = signals.x[test] - objects.x[test, slot], signals.y[test] - objects.y[test, slot]
        heading, speed = objects.heading[test, slot], objects.speed[test, slot]
        on_main_road = abs(objects.t[test, slot]) > 1.0 and objects.along[test, slot] > -0.5 * speed
        if not (objects.present[test, slot] and on_main_road):
            continue
        # How far it is ahead, if both roads were laid side by side up to where they join.
        ahead = to_go - np.hypot(dx, dy) * np.sign(dx * np.cos(heading) + dy * np.sin(heading))
        bodies, faster = 0.5 * (ego.length + objects.length[test, slot]), speed - ego.speed
        can_wait = signals.distance[test] > ego.speed**2 / (2 * _HARDEST)
        if ego.anticipates and not can_wait and ahead + max(faster, 0.0) * 2.0 < -bodies:
            # The ego will be there first, and braking would only bring the other nearer.
            continue
        catching_up = speed - min(ego.speed, slowest)
        if ahead + catching_up * until + max(catching_up, 0.0) * _SETTLING + bodies + 0.6 * speed > 0:
            most = min(
                most, max(_keep_time_gap(ego, ahead - bodies + max(faster, 0.0) * until, speed), -_EASY)
            )
            if ahead + faster * (until - 2.0) < bodies + 2.0 and can_wait and until < 6.0:
                most = min(most, _stop_within(signals.distance[test], ego.speed))
    return most


@inlined
def _lane_is_free(ego: _Ego, objects: Objects, test: int, side: int, ahead: float) -> bool:
    """`ahead` is the seconds for which the ego must be able to hold its speed there."""
    for slot in range(objects.s.shape[1]):
        s, faster = objects.s[test, slot], objects.along[test, slot] - ego.speed
        coming = objects.lane[test, slot] == 2 * side and objects.across[test, slot] * side < -0.1
        if objects.present[test, slot] and (objects.lane[test, slot] == side or coming):
            gap = abs(s) - 0.5 * (ego.length + objects.length[test, slot])
            if gap < 1.0 + (max(-faster * ahead, 0.0) if s > 0 else max(faster * 5.0, 0.0)):
                return False
    return True


@kernel
def _drive(
    own: tuple[Floats, ...],
    lead: tuple[Floats, Floats],
    objects: Objects,
    lane: Lane,
    route: Route,
    signals: Signals,
    time_gap: float,
    overtakes: bool,
    anticipates: bool,
    escapes: bool,
    swerves: Floats,
    ended: Mask,
    hurried: Mask,
    stopped: Mask,
    fled: Mask,
    acceleration: Floats,
    lane_change: Floats,
) -> None:
    speed, set_speed, length, width, grip, visibility = own
    for test in range(np.uint64(len(speed))):
        if ended[test]:
            continue
        ego = _Ego(speed[test], length[test], width[test], time_gap / grip[test], anticipates, escapes)
        control, line, slowest = signals.control[test], signals.distance[test], np.inf
        wanted = min(
            # Whoever merges or escapes ahead of another takes on its speed.
            max(set_speed[test], _pace_behind(objects, test) if control == _MERGE or fled[test] else 0.0),
            max(
                route.speed_limit[test],
                (set_speed[test] if anticipates else np.inf) if hurried[test] else 0.0,
            ),
            np.sqrt(2 * 7.0 * grip[test] * visibility[test]),
        )
        for piece in range(PIECES):
            if route.curvature[test, piece]:
                radius = 1 / max(abs(route.curvature[test, piece]), 1e-6)
                sideways = min(max(radius * 0.04, 2.5), 4.6) * grip[test]
                square = sideways * radius + 2 * _EASY * max(piece - 0.5, 0.0) * PIECE
                wanted = np.sqrt(square) if square < wanted**2 else wanted
                slowest = min(slowest, np.sqrt(sideways * radius))
        if control == _YIELD and line > 0:
            wanted = min(wanted, np.sqrt(_YIELDING_SPEED**2 + 2 * _EASY * max(line - 10.0, 0.0)))
        cruise = min(max(1.5 * (wanted - ego.speed), -_FIRM), _BRISKEST)
        most = _stop_within(route.end[test] - 0.3, ego.speed)

        body, spare = Body(ego.speed, ego.length, ego.width), route.speed_limit[test] + 1.0 - ego.speed
        limits = -_UTMOST * grip[test], min(max(2.0 * spare, 0.01), _SPRINT)
        for slot in range(objects.s.shape[1]):
            if objects.present[test, slot]:
                way_out = escape(body, objects, test, slot, swerves[test, slot], limits) if escapes else 0.0
                if way_out > 0:
                    cruise, fled[test] = max(cruise, way_out), True
                else:
                    most = min(most, way_out if way_out < 0 else _mind(ego, objects, test, slot))
        most = min(cruise, most)

        stopped[test] |= ego.speed < 0.05 and line < 3.0
        must_stop = control == _RED or (control == _STOP and not stopped[test])
        hardest = (_UTMOST if must_stop and anticipates else 6.0) * grip[test]
        can_stop = line > -0.5 and _needed_braking(line + 0.5, ego.speed, 0.0, 0.0) < hardest
        if control == _MERGE and line < 200.0 and signals.exit[test] > 0:
            most = min(most, _merge(ego, objects, signals, test, slowest))
        elif (
            can_stop
            and line < 150.0
            and (
                must_stop or (signals.give_way[test] and not _junction_is_clear(ego, objects, signals, test))
            )
        ):
            most = min(most, _stop_within(line - 0.5, ego.speed))
        acceleration[test] = most

        side, ahead = int(np.sign(route.lane[test] - lane.target[test])), 4.0
        if overtakes:
            held_up = lead[0][test] < 3 * ego.speed and lead[1][test] < set_speed[test] - 2.0
            side, ahead = (
                (int(lane.target[test] < lane.lanes[test]), 6.0)
                if held_up
                else (-int(lane.target[test] > 1), 20.0)
            )
            ego = _Ego(ego.speed, ego.length + 1.5 * ego.speed, ego.width, ego.time_gap, anticipates, escapes)
        settled = lane.target[test] == lane.number[test]
        lane_change[test] = side if side and settled and _lane_is_free(ego, objects, test, side, ahead) else 0


@batched
class Reference:
    """Handles the whole library from its observation alone: follows, gives way, merges, stops and parks."""

    def __init__(
        self, time_gap: float = 1.2, overtakes: bool = False, anticipates: bool = True, escapes: bool = True
    ) -> None:
        """One that `overtakes` chooses its lanes itself; otherwise it takes those of its route.

        One that `anticipates` heeds a cut-in or a pedestrian sooner, and brakes harder for a light or a sign.
        If it also `escapes`, it speeds up where only that gets it clear of a cut-in.
        """
        self._time_gap, self._overtakes, self._anticipates = (
            float(time_gap),
            bool(overtakes),
            bool(anticipates),
        )
        self._escapes, self._memory = bool(escapes and anticipates), tuple[Mask, ...]()
        self._across: Floats | None = None

    def __call__(self, obs: Observation) -> Command:
        route = obs.route
        # A test that starts above the limit asks for that speed.
        self._memory = self._memory or (
            obs.speed > route.speed_limit + 0.1,
            *np.zeros((3, len(obs.speed)), dtype=np.bool_),
        )
        hurried, stopped, fled, halting = self._memory
        across = np.array(obs.objects.across)
        swerves, self._across = (
            (across - (across if self._across is None else self._across)) / np.reshape(obs.dt, (-1, 1)),
            across,
        )
        acceleration, lane_change = np.zeros((2, len(obs.speed)))
        own = (obs.speed, obs.set_speed, obs.length, obs.width, obs.grip, obs.visibility)
        _drive(
            own,
            (obs.lead.gap, obs.lead.speed),
            obs.objects,
            obs.lane,
            route,
            obs.signals,
            self._time_gap,
            self._overtakes,
            self._anticipates,
            self._escapes,
            swerves,
            ended_in(obs),
            hurried,
            stopped,
            fled,
            acceleration,
            lane_change,
        )
        # Once a sensor is lost it stops in its lane, and stays there.
        halting |= obs.sensor_lost
        if halting.any():
            acceleration[halting], lane_change[halting] = np.minimum(acceleration[halting], -_FIRM), 0
        return Command(acceleration, lane_change=lane_change)
