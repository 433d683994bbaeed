"""The built-in street, T-junction and crossroads."""

import cmath
import math
from collections.abc import Mapping
from dataclasses import replace
from itertools import permutations

from roadtest.road.built_in.parts import (
    CROSSING_WIDTH,
    LANE_WIDTH,
    LanePlan,
    Pen,
    connecting,
    crossing,
    road_map,
    section,
)
from roadtest.road.furniture import Signal, SignalKind
from roadtest.road.lanes import Direction, Paint
from roadtest.road.links import Connection, Junction, Link
from roadtest.road.network import RoadMap
from roadtest.road.plane import wrapped
from roadtest.road.road import Road

LIMIT = 50.0  # km/h
STREET_LENGTH, ARM_LENGTH = 3000.0, 400.0  # m
STREET_CROSSINGS = (500.0, 1000.0, 1500.0, 2000.0, 2500.0)
PARKING_WIDTH, GUTTER_WIDTH, SIDEWALK_WIDTH = 2.5, 0.75, 2.5  # m
KERB_RADIUS = 12.0  # m

CROSSING_SETBACK = 1.0 + CROSSING_WIDTH / 2  # m from the mouth to the crossing's middle
STOP_SETBACK = CROSSING_SETBACK + CROSSING_WIDTH / 2 + 1.0
WEST, NORTH, EAST, SOUTH = "1234"
INWARDS = {WEST: 0.0, NORTH: -math.pi / 2, EAST: math.pi, SOUTH: math.pi / 2}
JUNCTION = "1"

_DRIVING: LanePlan = ("driving", LANE_WIDTH, Paint.NONE)
_SIDEWALK: LanePlan = ("sidewalk", SIDEWALK_WIDTH, Paint.NONE)
_KERB: tuple[LanePlan, ...] = (("shoulder", GUTTER_WIDTH, Paint.NONE), _SIDEWALK)


def street(name: str) -> RoadMap:
    side = ("driving", LANE_WIDTH, Paint.SOLID), ("parking", PARKING_WIDTH, Paint.NONE), _SIDEWALK
    road = Pen(0, 0.0).line(STREET_LENGTH).road("1", [section(side, side, Paint.DASHED)], LIMIT)
    crossings = tuple(crossing(road, s, LANE_WIDTH + PARKING_WIDTH) for s in STREET_CROSSINGS)
    return road_map(name, [replace(road, crossings=crossings)])


def t_junction(name: str, sign: SignalKind) -> RoadMap:
    return _junction(name, {WEST: None, EAST: None, SOUTH: sign})


def crossroads(name: str, minor: SignalKind, lanes: int = 1) -> RoadMap:
    major: SignalKind | None = "light" if minor == "light" else None
    return _junction(name, {WEST: major, NORTH: minor, EAST: major, SOUTH: minor}, lanes)


def _junction(name: str, signs: Mapping[str, SignalKind | None], lanes: int = 1) -> RoadMap:
    arms = [_arm(arm, sign, lanes) for arm, sign in signs.items()]
    ways = {(start, end): _way(start, end, NORTH in signs, lanes) for start, end in permutations(signs, 2)}
    links = tuple((-lane, -lane) for lane in range(1, lanes + 1))
    connections = tuple(Connection(start, way.id, links) for (start, _), way in ways.items())
    return road_map(name, [*arms, *ways.values()], Junction(JUNCTION, connections))


def _mouth(lanes: int) -> float:
    """The distance from the junction's centre to each arm."""
    return KERB_RADIUS + GUTTER_WIDTH + lanes * LANE_WIDTH


def _arm(arm: str, sign: SignalKind | None, lanes: int) -> Road:
    """Its reference line runs towards the junction."""
    pen = Pen(cmath.rect(-_mouth(lanes) - ARM_LENGTH, INWARDS[arm]), INWARDS[arm]).line(ARM_LENGTH)
    stop, kerb = ARM_LENGTH - STOP_SETBACK, lanes * LANE_WIDTH + GUTTER_WIDTH
    sections = []
    for paint, start in ((Paint.DASHED, 0.0), (Paint.NONE, stop)):
        side = [*[("driving", LANE_WIDTH, paint)] * (lanes - 1), _DRIVING, *_KERB]
        sections.append(section(side, side, Paint.SOLID if lanes > 1 and not start else paint, start))
    road = pen.road(arm, sections, LIMIT)
    kinds: tuple[SignalKind, ...] = (sign, "stop_line") if sign else ()
    return replace(
        road,
        successor=Link(JUNCTION, is_junction=True),
        signals=tuple(Signal(kind, stop, -kerb - 0.5, Direction.FORWARD) for kind in kinds),
        crossings=(crossing(road, ARM_LENGTH - CROSSING_SETBACK, kerb),),
    )


def _way(start: str, end: str, has_north: bool, lanes: int) -> Road:
    turn, mouth = wrapped(INWARDS[end] + math.pi - INWARDS[start]), _mouth(lanes)
    pen, is_straight = Pen(cmath.rect(-mouth, INWARDS[start]), INWARDS[start]), abs(turn) < 1
    pen = pen.line(2 * mouth) if is_straight else pen.arc(mouth, turn)
    is_at_kerb = turn < -1 or (start == EAST and is_straight and not has_north)
    # A turn's reference line would leave an island between it and the lanes that go straight on.
    right = [*[_DRIVING] * lanes, *(_KERB if is_at_kerb else [("restricted", GUTTER_WIDTH, Paint.NONE)])]
    left: list[LanePlan] = [("restricted", LANE_WIDTH, Paint.NONE)]
    return connecting(pen.road(start + end, [section(right, left)], LIMIT), JUNCTION, start, end)
