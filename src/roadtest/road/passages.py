"""Passages: the ways through junctions and past the ends of lanes, as cells."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from roadtest.road.cells import Cell
from roadtest.road.graph import AHEAD, BACK, LaneGraph
from roadtest.road.lanes import ENTRY_TYPES, RAMP_TYPES
from roadtest.road.plane import wrapped

MAX_ACCELERATION_LANE = 600.0  # m
MAX_LANE_END = 200.0  # m of a lane that ends away from any junction, which count as its passage
MIN_RAMP_RADIUS = 25.0  # m, on average within the junction
MAX_RAMP_KINK = 0.3  # rad
MAX_WAYS = 32  # from one entry; connecting roads that fork again and again would have no end of them

Kind = Literal["road", "on_ramp", "off_ramp", "bay"]
Arm = tuple[str, int]
"""A road, and its end at the junction: 1 where its s ends, -1 where it starts."""


@dataclass(frozen=True, slots=True)
class Passage:
    junction: str
    cells: tuple[Cell, ...]
    """The last cell before the junction, those in it, and the first after it."""
    in_arm: Arm
    out_arm: Arm
    kind: Kind = "road"
    lead: float = 0.0
    """Metres of the first cell that count as inside."""

    @property
    def turn(self) -> float:
        first, last = self.cells[0], self.cells[-1]
        return float(wrapped(last.pose(last.entry)[1] - first.pose(first.exit)[1]))


def passages(graph: LaneGraph) -> dict[str, list[Passage]]:
    """By junction. A lane that ends elsewhere makes a junction of its own."""
    found: dict[str, list[Passage]] = defaultdict(list)
    for (last, first), junction in graph.entries.items():
        found[junction] += [_passage(junction, cells) for cells in _ways(graph, junction, last, first)]
    result = {junction: _with_merges(graph, _with_kinds(own)) for junction, own in found.items() if own}
    merged = {cell for own in result.values() for passage in own for cell in passage.cells[:-1]}
    for cell in graph.rows:
        if cell.road.junction is None and cell not in merged and (own := _lane_end(graph, cell)):
            result[own[0].junction] = own
    return result


def _passage(junction: str, cells: Sequence[Cell]) -> Passage:
    first, last = cells[0], cells[-1]
    return Passage(junction, tuple(cells), (first.road.id, first.direction), (last.road.id, -last.direction))


def _ways(graph: LaneGraph, junction: str, last: Cell, first: Cell) -> Iterator[list[Cell]]:
    pending, forks = [[last, first]], 0
    while pending:
        cells = pending.pop()
        if cells[-1].road.junction != junction:
            yield cells
            continue
        source = graph.refuge(cells[-1], AHEAD) or cells[-1]
        onward = [cell for cell in graph.links[AHEAD][source] if cell not in cells[1:]]
        forks += max(len(onward) - 1, 0)
        pending += [[*cells, cell] for cell in onward[: None if forks < MAX_WAYS else 1]]


def _with_kinds(own: list[Passage]) -> list[Passage]:
    """A ramp is the lesser of two roads that join or part at a shallow angle, and leads nowhere else."""
    by_arms: dict[tuple[Arm, Arm], list[Passage]] = defaultdict(list)
    for passage in own:
        by_arms[passage.in_arm, passage.out_arm].append(passage)

    def weight(arms: tuple[Arm, Arm], end: int) -> tuple[bool, int, int, float]:
        group = by_arms[arms]
        cell = group[0].cells[end]
        is_ramp = all(each.cells[end].lane.type in RAMP_TYPES for each in group)
        far = cell.road.start if (cell.direction > 0) == (end == 0) else cell.road.end
        bend = abs(cell.pose(far)[1] - cell.pose(cell.exit if end == 0 else cell.entry)[1])
        return not is_ramp, len(group), cell.abreast, -abs(group[0].turn) - bend / 100

    def is_branch(arms: tuple[Arm, Arm], end: int) -> bool:
        is_alone = sum(other[end] == arms[end] for other in by_arms) == 1
        rivals = (other for other in by_arms if other[~end] == arms[~end])
        return is_alone and any(weight(other, end) > weight(arms, end) for other in rivals)

    def kind(passage: Passage) -> Kind:
        arms, length = (passage.in_arm, passage.out_arm), sum(cell.length for cell in passage.cells[1:-1])
        if passage.cells[-1].is_bay:
            return "bay"
        if abs(passage.turn) > max(length / MIN_RAMP_RADIUS, MAX_RAMP_KINK):
            return "road"
        return "on_ramp" if is_branch(arms, 0) else "off_ramp" if is_branch(arms, -1) else "road"

    return [replace(passage, kind=kind(passage)) for passage in own]


def _with_merges(graph: LaneGraph, own: list[Passage]) -> list[Passage]:
    """Lengthen each ramp whose lane ends, and the lanes beside it, to where they have merged."""
    ahead = [[each.cells[-1], *graph.walk(each.cells[-1], AHEAD, MAX_ACCELERATION_LANE)] for each in own]
    extra = [0] * len(own)
    for ramp, cells in enumerate(ahead):
        if own[ramp].kind != "on_ramp":
            continue
        through = [index for index, each in enumerate(own) if each.in_arm != own[ramp].in_arm]
        distance = 0.0
        for count, cell in enumerate(cells):
            joined = any(cell in ahead[index] for index in through)
            if joined:
                for index in (ramp, *through):
                    beside = (at for at, each in enumerate(ahead[index]) if each in graph.rows[cell])
                    extra[index] = max(extra[index], next(beside, 0))
            distance += cell.length
            enters = any((cell, other) in graph.entries for other in cells[count + 1 : count + 2])
            if joined or enters or distance > MAX_ACCELERATION_LANE:
                break
    return [
        replace(each, cells=(*each.cells, *cells[1 : count + 1]))
        for each, cells, count in zip(own, ahead, extra, strict=True)
    ]


def _lane_end(graph: LaneGraph, cell: Cell) -> list[Passage]:
    """The passages of a lane that ends with this cell, and of the lane that takes its traffic."""
    beside = graph.refuge(cell, AHEAD)
    merged = graph.straight_on(beside, AHEAD) if beside else None
    if beside is None or merged is None or (beside, merged) in graph.entries:
        return []
    ending, through = [cell], [beside]
    while (length := sum(each.length for each in ending)) < MAX_LANE_END:
        earlier, other = graph.straight_on(ending[0], BACK), graph.straight_on(through[0], BACK)
        if not (earlier and other) or other not in graph.rows[earlier] or earlier.road.junction is not None:
            break
        ending, through = [earlier, *ending], [other, *through]
    junction = f"{cell.road.id}/{cell.lane.id}/{cell.exit:.0f}"
    lead = ending[0].length - max(length - MAX_LANE_END, 0.0)
    kind: Kind = "on_ramp" if cell.lane.type in ENTRY_TYPES else "road"
    return [
        replace(_passage(junction, [*ending, merged]), lead=lead, kind=kind),
        replace(_passage(junction, [*through, merged]), lead=lead),
    ]
