"""What a driver is told of the junction on its route."""

from dataclasses import dataclass, fields
from enum import IntEnum

import numpy as np

from roadtest.core.arrays import Floats, Integers, Mask, Real
from roadtest.road.network import RoadMap
from roadtest.road.places import pose_at


class Control(IntEnum):
    NONE = 0
    YIELD = 1
    STOP = 2
    GREEN = 3
    RED = 4
    MERGE = 5


_CONTROLS = {"none": Control.NONE, "yield": Control.YIELD, "stop": Control.STOP, "light": Control.GREEN}


@dataclass(frozen=True, slots=True)
class JunctionAhead:
    """For each test. Places are the corridor's `s`, and infinite where there is no junction."""

    control: Integers
    """GREEN for any light."""
    give_way: Mask
    line: Floats
    exit: Floats
    end: Floats
    middle: np.ndarray
    """As x + iy."""
    red_for: Floats
    """How long the anchor's light is red. That of a `crosswise` route is red at all other times."""
    crosswise: Mask


class JunctionGuide:
    def __init__(self, road: RoadMap) -> None:
        self._road, self._known = road, dict[tuple[int, int], tuple[Real, ...]]()

    def ahead(self, corridor: Integers, anchors: Integers, red_for: Real) -> JunctionAhead:
        """For routes on these corridors, in tests whose anchors are on those."""
        _, firsts, which = np.unique((corridor << 32) + anchors, return_index=True, return_inverse=True)
        pairs = list(zip(corridor[firsts].tolist(), anchors[firsts].tolist(), strict=True))
        for pair in pairs:
            self._known[pair] = self._known.get(pair) or self._describe(*pair)
        columns = zip(*(self._known[pair] for pair in pairs), strict=True)
        names = [field.name for field in fields(JunctionAhead) if field.name != "red_for"]
        values = {name: np.array(column)[which] for name, column in zip(names, columns, strict=True)}
        return JunctionAhead(**values, red_for=red_for + np.zeros(len(corridor)))

    def _describe(self, corridor: int, anchors: int) -> tuple[Real, ...]:
        first = len(self._road.corridors.lanes)
        if corridor < first:
            return int(Control.NONE), False, np.inf, np.inf, np.inf, 0j, False
        junctions, index = self._road.junctions, corridor - first
        own = junctions.movements[index]

        def crosswise(other: int) -> bool:
            return bool(abs(np.sin(junctions.movements[other].heading - own.heading)) > 0.5)

        # At a light, cross traffic waits for its own green.
        ahead_of_it = [
            meeting
            for other, movement in enumerate(junctions.movements)
            if other != index
            and movement.junction == own.junction
            and not (own.control == "light" and crosswise(other))
            if junctions.gives_way(index, other) and (meeting := junctions.meeting(index, other))
        ]
        merges = own.kind != "bay" and ahead_of_it and (own.kind == "on_ramp" or own.arms == 2)
        line = min(meeting.enter[0] for meeting in ahead_of_it) - 8.0 if merges else own.stop_line
        middle = min(meeting.s[0] for meeting in ahead_of_it) if merges else (line + own.length) / 2
        x, y, _ = pose_at(self._road.all_corridors, corridor, middle, 1)
        end = own.length + own.after if own.kind == "bay" else np.inf
        control = Control.MERGE if merges else _CONTROLS[own.control]
        return (
            int(control),
            bool(ahead_of_it),
            line,
            own.length,
            end,
            complex(x, y),
            crosswise(anchors - first),
        )
