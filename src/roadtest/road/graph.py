"""Which lane leads to which."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import pairwise

from roadtest.road.cells import Abreast, Cell, cells_of
from roadtest.road.lanes import RAMP_TYPES, Direction
from roadtest.road.links import Connection, Junction, Link
from roadtest.road.plane import wrapped
from roadtest.road.road import Road

MEETING_GAP = 1.0  # m between two lanes' middles, within which they go on from each other
MAX_LINKED_GAP = 5.0  # m; a link can bridge one lane's width, as where a lane splits abruptly
MAX_LINKED_KINK = 0.8  # rad
MAX_STRAIGHT_TURN = math.radians(40)
FORK_REACH = 50.0  # m of a branch by which it is judged to go straight on
AHEAD, BACK = 1, -1


class LaneGraph:
    """The cells of a map and their links. A link counts only where both roads exist and the lanes meet."""

    def __init__(self, roads: Mapping[str, Road], junctions: Mapping[str, Junction]) -> None:
        self.rows: dict[Cell, Abreast] = {}
        """Each cell with those beside it."""
        self.links: dict[int, dict[Cell, list[Cell]]] = {AHEAD: defaultdict(list), BACK: defaultdict(list)}
        self.entries: dict[tuple[Cell, Cell], str] = {}
        """The links that enter a junction, or cross a direct one, with its id."""
        self._straight: dict[tuple[Cell, int], Cell | None] = {}
        self._firsts: dict[str, list[Cell]] = defaultdict(list)
        self._lasts: dict[str, list[Cell]] = defaultdict(list)
        for road in roads.values():
            for direction in (Direction.FORWARD, Direction.BACKWARD):
                self._add(road, cells_of(road, direction))
        self._link_roads(roads, junctions)

    def straight_on(self, cell: Cell, way: int) -> Cell | None:
        """The next cell AHEAD or BACK: the only one, or at a fork the one that does not turn off."""
        options = self.links[way][cell]
        if len(options) < 2:
            return options[0] if options else None
        if (cell, way) not in self._straight:
            best = min(options, key=lambda option: _departure(cell, option, way))
            self._straight[cell, way] = None if _departure(cell, best, way)[0] else best
        return self._straight[cell, way]

    def continuation(self, cell: Cell, way: int) -> Cell | None:
        """The next cell, if the two are straight on from each other."""
        other = self.straight_on(cell, way)
        return other if other and self.straight_on(other, -way) is cell else None

    def refuge(self, cell: Cell, way: int) -> Cell | None:
        """For a lane that ends (or, BACK, begins): the nearest cell beside it whose lane goes on."""
        if self.links[way][cell]:
            return None
        going_on = [other for other in self.rows[cell] if self.links[way][other]]
        return min(going_on, key=lambda other: abs(other.number - cell.number), default=None)

    def walk(self, cell: Cell, way: int, distance: float, change_lanes: bool = True) -> list[Cell]:
        """The cells that follow for at least `distance`, as far as the road goes and none comes twice."""
        cells = {cell: None}
        while distance > 0:
            source = (self.refuge(cell, way) if change_lanes else None) or cell
            following = self.straight_on(source, way)
            if following is None or following in cells:
                break
            cell, distance = following, distance - following.length
            cells[cell] = None
        return list(cells)[1:]

    def _add(self, road: Road, strips: list[list[Abreast]]) -> None:
        self.rows.update((cell, row) for rows in strips for row in rows for cell in row)
        cells = [[cell for row in rows for cell in row] for rows in strips]
        self._firsts[road.id] += cells[0]
        self._lasts[road.id] += cells[-1]
        for ending, starting in pairwise(cells):
            for cell in ending:
                middle = cell.middle(cell.exit)
                gaps = {other: abs(other.middle(other.entry) - middle) for other in starting}
                self._link(cell, _going_on(cell, gaps))

    def _link_roads(self, roads: Mapping[str, Road], junctions: Mapping[str, Junction]) -> None:
        connected = set()
        for junction in junctions.values():
            for connection in junction.connections:
                connected.add((connection.incoming, connection.onward))
                self._connect(junction.id, connection)
        # A link that only one of two roads states holds for both.
        neighbours: dict[str, dict[str, None]] = defaultdict(dict)
        for road in roads.values():
            for link in (road.predecessor, road.successor):
                if link and not link.is_junction and link.id in roads:
                    neighbours[road.id][link.id] = neighbours[link.id][road.id] = None
        for road_id, others in neighbours.items():
            # A junction's connections, not its roads' links, say where it may be entered.
            inside = roads[road_id].junction
            starting = [
                cell
                for other in others
                if (road_id, other) not in connected
                and (inside is not None or roads[other].junction not in junctions)
                for cell in self._firsts[other]
            ]
            for cell in self._lasts[road_id]:
                for other in self._link(cell, _going_on(cell, _gaps(cell, starting))):
                    if other.road.junction not in (None, inside):
                        self.entries[cell, other] = str(other.road.junction)

    def _connect(self, junction: str, connection: Connection) -> None:
        incoming, onward, pairs = connection
        # One connection of a direct junction serves both directions.
        is_direct = any(cell.road.junction is None for cell in self._lasts[onward])
        ways = [(incoming, onward, pairs), (onward, incoming, tuple(pair[::-1] for pair in pairs))]
        for source, target, lanes in ways[: 1 + is_direct]:
            gaps = {
                (cell, other): gap
                for cell in self._lasts[source]
                if cell.road.junction or _link_ahead(cell) in (None, Link(junction, True), Link(target))
                for other, gap in _gaps(cell, self._firsts[target]).items()
            }
            named = [(cell, other) for cell, other in gaps if (cell.lane.id, other.lane.id) in lanes]
            for cell, other in named or [pair for pair, gap in gaps.items() if gap <= MEETING_GAP]:
                self._link(cell, [other])
                if cell.road.junction != junction:
                    self.entries[cell, other] = junction

    def _link(self, cell: Cell, others: Sequence[Cell]) -> Sequence[Cell]:
        for other in others:
            if other not in self.links[AHEAD][cell]:
                self.links[AHEAD][cell].append(other)
                self.links[BACK][other].append(cell)
        return others


def _link_ahead(cell: Cell) -> Link | None:
    return cell.road.successor if cell.direction > 0 else cell.road.predecessor


def _gaps(cell: Cell, others: Iterable[Cell]) -> dict[Cell, float]:
    """The distance from a cell's exit to the entry of each other cell that a link could reach."""
    point, heading = cell.pose(cell.exit)
    poses = ((other, *other.pose(other.entry)) for other in others)
    return {
        other: abs(entry - point)
        for other, entry, onward in poses
        if abs(entry - point) <= MAX_LINKED_GAP and abs(wrapped(onward - heading)) <= MAX_LINKED_KINK
    }


def _going_on(cell: Cell, gaps: Mapping[Cell, float]) -> list[Cell]:
    """The cells that meet this one or, failing those, that the lanes' links name."""
    return [other for other, gap in gaps.items() if gap <= MEETING_GAP] or list(_named(cell, gaps))


def _named(cell: Cell, gaps: Mapping[Cell, float]) -> Iterator[Cell]:
    ids = cell.lane.successors if cell.direction > 0 else cell.lane.predecessors
    for other, gap in gaps.items():
        is_new_section = other.strip.lanes is not cell.strip.lanes
        if is_new_section and other.lane.id in ids and gap <= MAX_LINKED_GAP:
            yield other


def _departure(cell: Cell, branch: Cell, way: int) -> tuple[bool, bool, bool, int, float]:
    """How far a branch of a fork is from going straight on. The first element says that it turns off."""
    here, there = (cell.exit, branch.entry) if way == AHEAD else (cell.entry, branch.exit)
    road = branch.road
    reach = FORK_REACH if road.junction is None else math.inf
    far = min(max(there + way * branch.direction * reach, road.start), road.end)
    (point, heading), (entry, first_heading) = cell.pose(here), branch.pose(there)
    turn = abs(branch.pose(far)[1] - first_heading + wrapped(first_heading - heading))
    return (
        turn > MAX_STRAIGHT_TURN and road.junction is not None,
        abs(entry - point) > MEETING_GAP,
        (branch.lane.type in RAMP_TYPES) != (cell.lane.type in RAMP_TYPES),
        -branch.abreast,
        turn,
    )
