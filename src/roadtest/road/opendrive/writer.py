"""Writes a map as OpenDRIVE 1.7. What the map does not hold, such as elevation, is left out."""

import math
from collections.abc import Iterator, Mapping, Sequence
from itertools import count

import numpy as np

from roadtest.core.markup import document, element
from roadtest.road.cubics import Cubic
from roadtest.road.furniture import Signal
from roadtest.road.lanes import Lane
from roadtest.road.links import Connection, Junction, Link
from roadtest.road.network import RoadMap
from roadtest.road.opendrive.elements import SIGNAL_CODES, crosswalk, cubics, geometry, mark
from roadtest.road.opendrive.joints import Contact, end_mouths, meeting, mouths, nearer_end
from roadtest.road.opendrive.reader import NO_JUNCTION
from roadtest.road.reference_line import Segment
from roadtest.road.road import Road
from roadtest.road.shapes import continued

_ORIENTATIONS = {1: "+", -1: "-", 0: "none"}
_LIFTED = "278"
_SIGN_HEIGHT = 2.2  # m above the road
_TOWN_SPEED = 60 / 3.6


def opendrive_text(road_map: RoadMap) -> bytes:
    """A road's s is counted from its start, which moves it only on `straight`. x and y stay."""
    roads, numbers = road_map.roads, count(1)
    return document(
        element(
            "OpenDRIVE",
            element("header", revMajor=1, revMinor=7, name=road_map.name, vendor="Roadtest"),
            *(_road(road, roads, numbers) for road in roads.values()),
            *(_junction(junction, roads) for junction in road_map.connections.values()),
        )
    )


def _road(road: Road, roads: Mapping[str, Road], numbers: Iterator[int]) -> str:
    """`numbers` gives the ids of signals and objects."""
    ends: tuple[tuple[str, Contact, Link | None], ...] = (
        ("predecessor", "start", road.predecessor),
        ("successor", "end", road.successor),
    )
    links = []
    beyond: dict[Contact, dict[int, int]] = {"start": {}, "end": {}}
    for tag, contact, link in ends:
        if link and link.is_junction:
            links.append(element(tag, elementType="junction", elementId=link.id))
        elif link and (other := roads.get(link.id)):
            there = nearer_end(road, contact, other)
            links.append(element(tag, elementType="road", elementId=link.id, contactPoint=there))
            beyond[contact] = meeting(end_mouths(road, contact), end_mouths(other, there))
    return element(
        "road",
        element("link", *links),
        *_types(road),
        element("planView", *geometry(_segments(road), road.end - road.start)),
        element(
            "lanes",
            *_records("laneOffset", "s", road.lane_offsets if np.any(road.lane_offsets) else (), road.start),
            *(_section(road, index, beyond) for index in range(len(road.sections))),
        ),
        element("objects", *_crossings(road, numbers)),
        element("signals", *(_signal(signal, road, next(numbers)) for signal in road.signals)),
        name=road.id,
        length=road.end - road.start,
        id=road.id,
        junction=road.junction or NO_JUNCTION,
        rule="LHT" if road.left_hand else "RHT",
    )


def _segments(road: Road) -> list[Segment]:
    every = [Segment(*own) for own in road.line.segments.T.tolist()]
    first = int(np.searchsorted(road.line.joints, road.start, side="right"))
    kept = [continued(every[first], road.start)]
    for own in every[first + 1 :]:
        last = kept[-1]
        is_same_line = not any((last.curvature, last.sharpness, own.curvature, own.sharpness))
        if not (is_same_line and math.dist(continued(last, own.s), own) < 1e-9):
            kept.append(own)
    return [own._replace(s=own.s - road.start) for own in kept]


def _types(road: Road) -> Iterator[str]:
    for start, speed in road.limits:
        kind = "town" if speed and speed <= _TOWN_SPEED else "unknown"
        limit = [element("speed", max=_stated(speed), unit="km/h")] if speed else []
        yield element("type", *limit, s=max(start - road.start, 0.0), type=kind)


def _stated(speed: float) -> float | str:
    return speed * 3.6 if speed < math.inf else "no limit"


def _records(tag: str, place: str, records: Sequence[Cubic], origin: float) -> Iterator[str]:
    """Of those that begin at or before `origin`, the last counts from there."""
    earlier = [own.restarted(origin) for own in records if own.start <= origin]
    kept = earlier[-1:] + [own for own in records if own.start > origin]
    if kept:
        yield from cubics(tag, place, [own.start - origin for own in kept], [own[1:] for own in kept])


def _section(road: Road, index: int, beyond: Mapping[Contact, Mapping[int, int]]) -> str:
    section, last = road.sections[index], len(road.sections) - 1
    behind, ahead = beyond["start"], beyond["end"]
    if index:
        behind = meeting(mouths(road, index, "start"), mouths(road, index - 1, "end"))
    if index < last:
        ahead = meeting(mouths(road, index, "end"), mouths(road, index + 1, "start"))
    start = max(section.start, road.start)
    sides = {"left": section.left[::-1], "center": (section.center,), "right": section.right}
    return element(
        "laneSection",
        *(
            element(side, *(_lane(lane, start, behind.get(lane.id), ahead.get(lane.id)) for lane in lanes))
            for side, lanes in sides.items()
            if lanes
        ),
        s=start - road.start,
    )


def _lane(lane: Lane, start: float, behind: int | None, ahead: int | None) -> str:
    links = [
        element(tag, id=other) for tag, other in (("predecessor", behind), ("successor", ahead)) if other
    ]
    return element(
        "lane",
        *[element("link", *links)] * bool(links),
        *_records("width", "sOffset", lane.widths, start),
        *_records("border", "sOffset", lane.borders, start),
        *(mark(paint, max(s - start, 0.0)) for s, paint in lane.marks),
        *(
            element("speed", sOffset=max(s - start, 0.0), max=speed, unit="m/s")
            for s, speed in lane.limits
            if speed and speed < math.inf
        ),
        id=lane.id,
        type=lane.type,
        level="false",
    )


def _crossings(road: Road, numbers: Iterator[int]) -> Iterator[str]:
    for crossing in road.crossings:
        corners = crossing.outline[:-1]
        pose = road.line.at(s := np.array([road.nearest_s(corners.mean())]))
        yield crosswalk(
            next(numbers), (corners - pose.points) * np.exp(-1j * pose.heading), s[0] - road.start
        )


def _signal(signal: Signal, road: Road, number: int) -> str:
    limit = signal.speed if signal.kind == "speed" else None
    return element(
        "signal",
        *(element("validity", fromLane=low, toLane=high) for low, high in signal.lanes),
        s=signal.s - road.start,
        t=signal.t,
        id=number,
        name=signal.kind,
        dynamic="yes" if signal.kind == "light" else "no",
        orientation=_ORIENTATIONS[signal.facing],
        zOffset=0 if signal.kind == "stop_line" else _SIGN_HEIGHT,
        country="OpenDRIVE" if signal.kind == "light" else "DE",
        type=_LIFTED if signal.kind == "speed" and not limit else SIGNAL_CODES[signal.kind],
        subtype="-1",
        value=limit and limit * 3.6,
        unit="km/h" if limit else None,
    )


def _junction(junction: Junction, roads: Mapping[str, Road]) -> str:
    is_direct = all(roads[own.onward].junction is None for own in junction.connections)
    return element(
        "junction",
        *(
            _connection(own, number, junction.id, is_direct, roads)
            for number, own in enumerate(junction.connections)
        ),
        *(element("priority", high=high, low=low) for high, low in sorted(junction.priorities)),
        id=junction.id,
        name=junction.id,
        type="direct" if is_direct else "default",
    )


def _connection(
    own: Connection, number: int, junction: str, is_direct: bool, roads: Mapping[str, Road]
) -> str:
    incoming, onward = roads[own.incoming], roads[own.onward]
    here: Contact = "start" if incoming.successor != incoming.predecessor == Link(junction, True) else "end"
    there = nearer_end(incoming, here, onward)
    pairs = own.lanes or meeting(end_mouths(incoming, here), end_mouths(onward, there)).items()
    return element(
        "connection",
        *(element("laneLink", from_=lane, to=onto) for lane, onto in pairs),
        id=number,
        incomingRoad=own.incoming,
        **{"linkedRoad" if is_direct else "connectingRoad": own.onward},
        contactPoint=there,
    )
