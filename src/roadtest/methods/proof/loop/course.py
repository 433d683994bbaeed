"""A corridor's table, as bands that hold whatever the engine can read from it over a set of places.

The engine measures from the circle that touches the road at the nearest row. Within a step, an actor is
followed on that circle; then come the jumps to the next row's, which the table bounds.
"""

import math
from functools import cache, partial

import numpy as np

from roadtest.core.arrays import Floats, Real
from roadtest.core.elementwise import maximum
from roadtest.core.errors import Location
from roadtest.methods.proof.loop.reals import size, times
from roadtest.methods.proof.loop.rows import refuse
from roadtest.methods.proof.sets import values
from roadtest.methods.proof.sets.graph import Graph
from roadtest.road import corridors as table
from roadtest.road.corridors import Corridors
from roadtest.scenario.plan import FOREVER
from roadtest.simulation.world.population import CROSSING_WIDTH

GENTLE = 0.1
"""The most that a curvature times a distance from the centre line may be."""
SWERVE = 0.04
"""The most that an angle to the road times its change in a step may be, on a bend."""
_BESIDE, _KNOT = 2.0, 1.0
"""Metres beyond its lanes to which an actor is followed, and between the knots of a band that is a bound."""
_GENTLEST_JOIN, _FOOT = 1 / 150, 0.01
"""The curvature up to which the engine's search finds the foot of a point on a route, and to within what."""
_MAP, _ENDLESS = Location("--map"), 1e6

Frame = tuple[Real, Real, Real]
"""The x and y of a straight line's 0 m, and its heading."""


class Course:
    def __init__(self, graph: Graph, corridors: Corridors, index: int, stride: float) -> None:
        """`stride` is the furthest that an actor goes in a step."""
        first, self._graph, self.stride = corridors.first_row[index], graph, stride
        self.rows = rows = corridors.table[first : first + corridors.rows[index]]
        self.start, self.end = float(corridors.start[index]), float(corridors.end[index])
        self.spacing, self.lanes = float(corridors.spacing[index]), int(corridors.lanes[index])
        edges = rows[:, table.FIRST_EDGE : table.FIRST_EDGE + self.lanes + 1]
        self.right, self.width = float(edges[0, 0]), float(edges[0, 1] - edges[0, 0])
        even = self.right + self.width * np.arange(self.lanes + 1)
        self.uneven = float(np.abs(edges - even).max()) if np.abs(edges - even).max() > 1e-8 else 0.0
        """How far an edge is from where lanes of one width would have it; `wobble` is that of a centre."""
        self._edges, self._centres = edges, 0.5 * ((edges - even)[:, 1:] + (edges - even)[:, :-1])
        self.wobble = 2 * float(np.abs(self._centres).max()) if self.uneven else 0.0
        if self.uneven > 0.15 * self.width:
            refuse("the lanes differ in width", _MAP, "Use a road whose lanes keep about one width.")
        self.reach = float(np.abs(edges).max()) + _BESIDE
        self.bend = float(np.abs(rows[:, table.CURVATURE]).max())
        if self.bend * (self.reach + stride) > GENTLE:
            cause = f"the road has a bend with a radius of {1 / self.bend:.0f} m"
            refuse(cause, _MAP, f"Use one whose radii exceed {(self.reach + stride) / GENTLE:.0f} m.")
        self._lag = stride * (self.bend * self.reach / (1 - GENTLE) + 0.5 * SWERVE)
        """The engine picks the row for where it expects an actor, which may be so far from where it is."""
        self._past = stride / (1 - self.bend * self.reach) + self._lag
        """How far beyond the end of a row an actor may be followed on its circle."""
        self._misfits = misfits = self._compare_rows()
        self.straight = self.bend < 1e-12 and misfits[:2].sum() < 1e-8 and not self.uneven
        self.truncation = (self.bend * self.spacing) ** 3 / 4
        """What the engine's series lose of an angle; of a place, that times the spacing."""
        self.misplaced = 1e-8 + self.spacing * self.truncation
        """How far from its place the engine finds an actor that it has just put there."""
        self._bands, self._frames = cache(self._band), cache(self._frame_in)
        self._read: dict[tuple[int, int], Real] = {}
        x, y, heading = rows[0, : table.CURVATURE].tolist()
        self.frame: Frame = x - self.start * np.cos(heading), y - self.start * np.sin(heading), heading
        self.bearing: float = heading
        """Of a straight one; the bearing is one number that tells roughly whether it is across another."""
        self._feet = cache(self._find_feet)

    def centre(self, lane: Real) -> Real:
        return self.right + (lane - 0.5) * self.width

    def lane_at(self, t: Real) -> Real:
        return (t + values.noise(self._graph, 3 * self.uneven) - self.right) / self.width + 0.5

    def lane_width(self, s: Real) -> Real:
        return self._bands("width")(s) if self.uneven else self.width

    def centre_slope(self, s: Real) -> Real:
        """A bound on the angle of the lanes' centres."""
        return values.upper(self._bands("slope")(values.hull(s))) if self.uneven else 0.0

    def column(self, column: int, s: Real) -> Real:
        """What the engine may read near `s`."""
        # It reads one row for one place, so a driver that steers by the curvature cancels the road's.
        if (key := (column, values.operand(self._graph, s))) not in self._read:
            self._read[key] = self._bands(column)(s)
        return self._read[key]

    def jumps(self, s: Real, t: Real) -> tuple[Real, Real, Real]:
        """Bounds on what changing rows can do in the step from `s` to the heading, to t and to s.

        `t` bounds the distance from the centre line in it.
        """
        if self.straight:
            return 0.0, 0.0, 0.0
        heading, across = (values.upper(self._bands(name)(values.hull(s))) for name in ("heading", "across"))
        place = values.upper(self._bands("place")(values.hull(s)))
        return heading, across, 1.3 * (place + (t + self._past * self._past * self.bend) * heading)

    def sag(self, arm: Real, beyond: Real) -> Real:
        """The most by which t at this distance from a place differs from what a straight road would give.

        Neither place is further than `beyond` outside the reach. The second derivative of t in the plane is
        the curvature of the line of equal t; to that come the misfits of the rows in between.
        """
        if self.straight:
            return 0.0
        place, kink, _ = self._misfits.max(axis=1).tolist()
        stretched = arm / maximum(1 - self.bend * (self.reach + beyond), 1e-9)
        return 0.5 * self.bend * arm * stretched + (place + kink * arm) * (stretched / self.spacing + 1)

    def pose(self, s: Real, t: Real) -> tuple[Real, Real, Real]:
        """The x and y of a place, and the road's heading there."""
        if self.straight:
            return _placed(self.frame, s, t)
        x, y, heading = (self._bands(name)(s) for name in ("x", "y", "direction"))
        return x - t * np.sin(heading), y + t * np.cos(heading), heading

    def heading_near(self, x: float, y: float) -> float:
        if self.straight:
            return self.bearing
        nearest = np.hypot(self.rows[:, table.X] - x, self.rows[:, table.Y] - y).argmin()
        return float(self.rows[nearest, table.HEADING])

    def seen_from(self, other: "Course", s: Real, t: Real) -> tuple[Real, Real, Real]:
        """Of a place: how much more its s is on another course, its t there, and the angle between them."""
        if self.straight and other.straight:
            along, across, angle = _placed(self._frames(other), s, t)
            return (
                along - s + values.noise(self._graph, 1e-6),
                across + values.noise(self._graph, 1e-6),
                angle,
            )
        more, across, angle = (band(s) for band in self._feet(other))
        offset, askew = size(t), size(angle) + 0.1
        return (
            more + values.noise(self._graph, 1.3 * offset * askew),
            across + t + values.noise(self._graph, offset * askew * askew),
            angle,
        )

    def crossing(self, s: Real, lane: Real, angle: Real, usual: float) -> "Course":
        """The straight line that has its 0 m on a lane's centre. `usual` is about the size of its `angle`."""
        rows = np.zeros((2, table.FIRST_EDGE + 2))
        rows[:, table.X], rows[:, table.SPEED_LIMIT] = (-_ENDLESS, _ENDLESS), np.inf
        rows[:, [table.PAVED_RIGHT, table.PAVED_LEFT]] = -FOREVER, FOREVER
        rows[:, table.FIRST_EDGE :] = -0.5 * CROSSING_WIDTH, 0.5 * CROSSING_WIDTH
        extent = (0, 2, -_ENDLESS, _ENDLESS, 2 * _ENDLESS, 1, 0.0)
        line = Course(self._graph, Corridors(rows, *(np.array([own]) for own in extent)), 0, self.stride)
        x, y, heading = self.pose(s, self.centre(lane))
        line.frame, line.bearing = (x, y, heading + angle), self.bearing + usual
        return line

    def _frame_in(self, other: "Course") -> Frame:
        x, y, heading = (own - others for own, others in zip(self.frame, other.frame, strict=True))
        x, y, _ = _placed((0.0, 0.0, -other.frame[2]), x, y)
        return x, y, heading if type(heading) is values.Value else math.remainder(heading, 2 * math.pi)

    def _compare_rows(self) -> Floats:
        """Where each row's circle meets the next one's: how they differ in place, heading and curvature."""
        x, y, heading, curvature = self.rows[:, : table.PAVED_RIGHT].T
        half = 0.5 * self.spacing
        ends = [
            x
            + 1j * y
            + way * np.sinc(curvature * way / (2 * np.pi)) * np.exp(1j * (heading + curvature * way / 2))
            for way in (half, -half)
        ]
        turn = np.diff(heading) - half * (curvature[1:] + curvature[:-1])
        return np.asarray(np.abs([ends[0][:-1] - ends[1][1:], turn, np.diff(curvature)]))

    def _band(self, name: int | str) -> Real:
        step = self.stride + self.spacing
        if name in ("heading", "across", "place"):
            heading = self._turns()
            place = self._windows(np.pad(self._misfits[0], (0, 1)), 0.0, step, 0.0).sum(axis=1)
            turn = 1.02 * heading + 2 * self.bend * place
            own = {"heading": turn, "across": place + self._past * heading, "place": place}[name]
            own = self._windows(own, self.spacing, self.spacing).max(axis=1)
            return self._coarse(0 * own, own + self.truncation * (1.0 if name == "heading" else self.spacing))
        if name in ("width", "slope"):
            own = (
                np.diff(self._edges) if name == "width" else np.gradient(self._centres, self.spacing, axis=0)
            )
            own = own if name == "width" else np.abs(own)
            lower, upper = (
                self._windows(each, 2 * self.spacing, 2 * self.spacing)
                for each in (own.min(axis=1), own.max(axis=1))
            )
            return self._coarse(lower.min(axis=1), upper.max(axis=1))
        if isinstance(name, int):
            own = self.rows[:, name]
            if (own == own[0]).all():
                return lambda _: float(own[0])
            near = self._windows(own, 2 * self.spacing, step if name == table.CURVATURE else 2 * self.spacing)
            return self._coarse(near.min(axis=1), near.max(axis=1))
        own = self.rows[:, {"x": table.X, "y": table.Y, "direction": table.HEADING}[name]]
        beyond = 1 + int(step / self.spacing)
        own = np.pad(own, beyond, mode="reflect", reflect_type="odd")
        place, turn, bend = self._misfits.max(axis=1)
        slack = 2 * (turn + bend * step) if name == "direction" else place + (turn + self.bend * step) * step
        return self._reader(self.start - beyond * self.spacing, self.spacing, own - slack, own + slack)

    def _turns(self) -> Floats:
        """For each row, the most by which its circle's heading is off the table's within a step."""
        heading, curvature = self.rows[:, table.HEADING], self.rows[:, table.CURVATURE]
        worst, half = np.zeros(len(heading)), 0.5 * self.spacing + self._lag
        furthest = self.stride / (1 - self.bend * self.reach) + half
        for rows in range(1, min(int((furthest + half) / self.spacing) + 1, len(heading))):
            off = heading[rows:] - heading[:-rows] - curvature[:-rows] * rows * self.spacing
            for along in (-half, min(half, furthest - rows * self.spacing)):
                worst[:-rows] = np.maximum(
                    worst[:-rows], np.abs(off + along * (curvature[rows:] - curvature[:-rows]))
                )
        return worst

    def _windows(self, own: Floats, behind: float, ahead: float, beyond: float | None = None) -> Floats:
        rows = int(np.ceil(behind / self.spacing)), int(np.ceil(ahead / self.spacing))
        padded = (
            np.pad(own, rows, mode="edge") if beyond is None else np.pad(own, rows, constant_values=beyond)
        )
        return np.lib.stride_tricks.sliding_window_view(padded, sum(rows) + 1)

    def _coarse(self, lower: Floats, upper: Floats) -> Real:
        """Each knot holds all the rows as far as its neighbours, and so the lines between knots do."""
        every = max(int(_KNOT / self.spacing), 1)
        reach, knots = (
            every * self.spacing,
            np.minimum(np.arange(0, len(lower) + every, every), len(lower) - 1),
        )
        lower, upper = (self._windows(own, reach, reach)[knots] for own in (lower, upper))
        return self._reader(
            self.start, reach, np.minimum(lower.min(axis=1), 1e9), np.minimum(upper.max(axis=1), 1e9)
        )

    def _reader(self, start: float, spacing: float, lower: Floats, upper: Floats) -> Real:
        return partial(values.look_up, self._graph, self._graph.table(start, spacing, lower, upper))

    def _find_feet(self, other: "Course") -> list[Real]:
        from scipy.spatial import KDTree

        if max(self.bend, other.bend) > _GENTLEST_JOIN or np.ptp(other.rows[:, table.HEADING]) > 0.6:
            remedy = (
                f"Routes that join, as a ramp does, can be, if their radii exceed {1 / _GENTLEST_JOIN:.0f} m."
            )
            refuse("the actors' routes turn or cross", _MAP, remedy)
        beyond = 1 + int(self.stride / self.spacing)
        own = np.pad(
            self.rows[:, : table.CURVATURE], ((beyond, beyond), (0, 0)), "reflect", reflect_type="odd"
        )
        s = self.start + (np.arange(len(own)) - beyond) * self.spacing
        nearest = KDTree(other.rows[:, : table.HEADING]).query(own[:, : table.HEADING])[1]
        x, y, heading, curvature = other.rows[nearest, : table.PAVED_RIGHT].T
        offset = (own[:, table.X] - x + 1j * (own[:, table.Y] - y)) * np.exp(-1j * heading)
        along = offset.real / (1 - curvature * offset.imag)
        turn = curvature * along
        across, angle = offset.imag - 0.5 * turn * offset.real, own[:, table.HEADING] - heading - turn
        angle -= 2 * np.pi * np.rint(angle / (2 * np.pi))
        near = other._windows(np.abs(other.rows[:, table.CURVATURE]), 50.0, 50.0).max(axis=1)[nearest]
        sound = (near * (np.abs(across) + self.reach) <= GENTLE) & (np.abs(angle) < 0.6)
        sound &= np.abs(turn * along) < 0.01
        if np.abs(angle[np.abs(across).argmin()]) > 0.6:
            refuse("the actors' routes cross on a bend", _MAP, "Straight routes that cross can be proved.")
        more = other.start + nearest * other.spacing + along - s
        # The engine's search, the misfit of the rows, and the straight lines between the knots.
        place, kink, jump = other._misfits.max(axis=1)
        bend, beside = self.bend + other.bend, np.abs(across) + 2 * self.spacing
        kink += jump * (other.spacing + self.spacing)
        apart = _FOOT + 2 * place + bend * self.spacing**2 / 4
        slacks = (
            apart + beside * (2 * kink + 0.5 * near),
            apart + kink * other.spacing,
            kink + bend * (self.spacing + 1),
        )
        return [
            self._reader(
                s[0], self.spacing, *(np.where(sound, middle + side, np.nan) for side in (-slack, slack))
            )
            for middle, slack in zip((more, across, angle), slacks, strict=True)
        ]


def _placed(frame: Frame, s: Real, t: Real) -> Frame:
    x, y, heading = frame
    cos, sin = np.cos(heading), np.sin(heading)
    return x + times(s, cos) - times(t, sin), y + times(s, sin) + times(t, cos), heading
