"""The sites of a map that suit a scenario's ways: for each way a movement, all at one junction."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache

import numpy as np

from roadtest.core.arrays import Floats
from roadtest.core.errors import InputError
from roadtest.logic.evaluation import evaluate
from roadtest.logic.expression import TRUE, Expression, leaves
from roadtest.road.corridors import CURVATURE
from roadtest.road.network import RoadMap
from roadtest.road.places import pose_at
from roadtest.scenario.generation.conflicts import conflict_error
from roadtest.scenario.model import ROAD_LANES, Constraint, Scenario
from roadtest.scenario.routes import DIRECTIONS, KINDS, SIGNS, Fact, anchor_of

MOST_SITES, _MOST_CANDIDATES = 4000, 400_000
TIGHTEST_RADIUS = 4.3
"""Metres. A car cannot follow a way that a map draws tighter."""
_ALONGSIDE = 0.6
"""Metres by which a lane may be off from where it would lie beside another."""

Choice = tuple[int, ...]
"""A movement, and those to its left that go straight on with it."""
Site = tuple[Choice, ...]


class NoSite(InputError):
    pass


class Sites:
    def __init__(self, scenario: Scenario, road: RoadMap) -> None:
        self._road, self._junctions, self._corridors = road, road.junctions, road.all_corridors
        self._movements = self._junctions.movements
        self.ways = sorted((way.name for way in scenario.ways), key=lambda name: name != anchor_of(scenario))
        self._reach = cache(self._reach_of)
        pending = [
            constraint
            for constraint in scenario.constraints
            if constraint.guard == TRUE
            and all(isinstance(leaf, Fact) or leaf == ROAD_LANES for leaf in leaves(constraint.condition))
        ]
        at_junction = defaultdict(list)
        for index in filter(self._is_drivable, range(len(self._movements))):
            at_junction[self._movements[index].junction].append(index)
        self.sites: list[Site] = [(choice,) for own in at_junction.values() for choice in self._choices(own)]
        if not self.sites:
            raise NoSite(
                f"the map {road.name} has no junction",
                scenario.ways[0].origin.location,
                "Choose another --map.",
            )
        met: list[Constraint] = []
        for count in range(1, len(self.ways) + 1):
            if count > 1:
                self.sites = [
                    (*site, (index,))
                    for site in self.sites[: _MOST_CANDIDATES // 20]
                    for index in at_junction[self.junction(site)]
                ]
            due = [
                each for each in pending if each not in met and self._ways_in(each) <= set(self.ways[:count])
            ]
            # Where two ways meet takes long to work out, so that is asked last.
            for constraint in sorted(
                due, key=lambda each: any(getattr(leaf, "other", "") for leaf in leaves(each.condition))
            ):
                met.append(constraint)
                holds = np.broadcast_to(evaluate(constraint.condition, self.values) == 1, len(self.sites))
                self.sites = [site for site, kept in zip(self.sites, holds, strict=True) if kept]
                if not self.sites:
                    error = conflict_error(
                        f"no junction of the map {road.name} has all of these:",
                        [each.origin for each in met],
                        scenario.origin,
                    )
                    raise NoSite(
                        error.cause,
                        constraint.origin.location,
                        "Choose another --map, or loosen one of them.",
                    )
        self.sites = self.sites[:: -(-len(self.sites) // MOST_SITES)]

    def junction(self, site: Site) -> str:
        return self._movements[site[0][0]].junction

    def values(self, leaf: Expression) -> Floats:
        """A fact, or the number of lanes, at each site."""
        fact = leaf if isinstance(leaf, Fact) else Fact(self.ways[0], "lanes")
        own, other = self.ways.index(fact.way), self.ways.index(fact.other or self.ways[0])
        known = cache(lambda first, second: self._fact(fact.what, first, second))
        return np.array([known(site[own], site[other]) for site in self.sites], dtype=np.float64)

    def _fact(self, what: str, own: Choice, other: Choice) -> float:
        """`other` is the way that the fact is about, or else the anchor's."""
        movement, pairs = self._movements[own[0]], [(a, b) for a in own for b in other if a != b]
        match what:
            case "meets":
                return bool(pairs) and all(self._junctions.meeting(*pair) for pair in pairs)
            case "yields_to":
                return bool(pairs) and all(self._junctions.gives_way(*pair) for pair in pairs)
            case "entry":
                meeting = self._junctions.meeting(own[0], other[0]) if own[0] != other[0] else None
                return meeting.s[1] - meeting.s[0] if meeting else 0.0
            case "before" | "after":
                return self._reach(own)[what == "after"]
            case "clockwise_count":
                return (movement.out_arm - movement.in_arm - 1) % movement.arms + 1
            case "direction":
                return DIRECTIONS.index("u_turn" if movement.turn == "back" else movement.turn)
        named = {"lanes": len(own), "sign": SIGNS.index(movement.control), "kind": KINDS.index(movement.kind)}
        return float(
            named[what]
            if what in named
            else getattr(movement, f"{what}_number" if what.endswith("_lane") else what)
        )

    def _ways_in(self, constraint: Constraint) -> set[str]:
        facts = [leaf for leaf in leaves(constraint.condition) if isinstance(leaf, Fact)]
        return {way for fact in facts for way in (fact.way, fact.other) if way}

    def _is_drivable(self, index: int) -> bool:
        corridors, movement = self._corridors, self._movements[index]
        first, spacing = corridors.first_row[movement.corridor], corridors.spacing[movement.corridor]
        start, stop = (max(int((movement.before + s) / spacing), 0) for s in (-5.0, movement.length + 5.0))
        rows = corridors.table[first : first + corridors.rows[movement.corridor]][start : stop + 1]
        return bool(np.abs(rows[:, CURVATURE]).max() * TIGHTEST_RADIUS <= 1)

    def _choices(self, indices: Sequence[int]) -> Iterator[Choice]:
        straight = {
            (own.in_arm, own.out_arm, own.in_lane_number, own.out_lane_number): index
            for index in indices
            if (own := self._movements[index]).turn == "straight" and own.kind == "road"
        }
        yield from ((index,) for index in indices)
        for (in_arm, out_arm, in_lane, out_lane), index in straight.items():
            choice: Choice = (index,)
            while (
                beside := straight.get((in_arm, out_arm, in_lane + len(choice), out_lane + len(choice)))
            ) is not None:
                choice += (beside,)
            if len(choice) > 1 and in_lane == 1 and min(self._reach(choice)) > 0:
                yield choice

    def _reach_of(self, choice: Choice) -> tuple[float, float]:
        """How far before and after the junction its lanes all lie side by side."""
        first = self._movements[choice[0]]
        s = np.arange(-first.before, first.length + first.after, 2.0)
        apart = np.zeros(len(s), dtype=np.bool_)
        for lane, index in enumerate(choice[1:], start=2):
            other = self._movements[index]
            x, y, heading = pose_at(
                self._corridors, other.corridor, np.arange(-other.before, other.length + other.after, 2.0), 1
            )
            wanted_x, wanted_y, _ = pose_at(self._corridors, first.corridor, s, lane)
            offsets = ((wanted_x + 1j * wanted_y)[:, None] - (x + 1j * y)) * np.exp(-1j * heading)
            apart |= ~((np.abs(offsets.real) < 1.5) & (np.abs(offsets.imag) < _ALONGSIDE)).any(axis=1)
        before = -s[apart & (s < first.length)].max(initial=-first.before - 2.0) - 2.0
        return before, s[apart & (s > 0)].min(initial=first.length + first.after + 2.0) - 2.0 - first.length
