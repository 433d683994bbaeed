"""Gives each actor its route, and each statement about a route its place on a way or a crossing."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations
from typing import Any

from roadtest.core.errors import InputError
from roadtest.language.lowering.network import Network, Passage
from roadtest.language.refusals import unsupported
from roadtest.logic.expression import Constant, Expression, Operation, State, Variable, all_of, apply
from roadtest.scenario.model import (
    ROAD_LANES,
    Constraint,
    Crossing,
    Item,
    Origin,
    Parameter,
    Phase,
    Relation,
    Scenario,
    Until,
    ValueType,
    Way,
)
from roadtest.scenario.rewriting import rewrite
from roadtest.scenario.routes import CROSSING_LENGTH, Fact, anchor_of

_ON_A_WAY = "Make it a part of a 'map.roads_follow_in_junction(...)'."


def settle_routes(scenario: Scenario, network: Network) -> Scenario:
    return _Settlement(scenario, network).settled() if scenario.actors else scenario


class _Settlement:
    def __init__(self, scenario: Scenario, network: Network) -> None:
        self._scenario, self._network, self._anchor = scenario, network, anchor_of(scenario)
        self._sides: list[Parameter] = []
        self._crossings = {name: self._facing(*own) for name, own in network.crossings.items()}
        self._check()
        self._routes = {actor: own for actor in network.taken if (own := self._route_of(actor))}
        if self._routes.get(self._anchor) in self._crossings:
            raise unsupported(
                f"a crossing as the route of '{self._anchor}'",
                self._crossings[self._routes[self._anchor]].origin.location,
                "A crossing lies across the ego's route.",
            )
        takers = sorted(self._routes, key=lambda actor: actor == self._anchor)
        # A way is named after an actor on it, so that the ego's is one way in a mix.
        self._names = {own.name: own.name for own in network.passages} | {
            self._routes[actor]: actor for actor in takers
        }

    def settled(self) -> Scenario:
        scenario, passages = self._scenario, self._network.passages
        ways = {self._names[own.name]: Way(self._names[own.name], own.origin) for own in passages}
        if passages:
            ways.setdefault(self._anchor, Way(self._anchor, passages[0].origin))
        for route, red_for in self._network.red_for.items():
            if self._names[self._part(route)[0].name] != self._anchor:
                raise unsupported(
                    "'red_for' on another way than the ego's",
                    self._network.mentions[route],
                    "Cross traffic has green while the ego has red.",
                )
            ways[self._anchor] = replace(ways[self._anchor], red_for=red_for)
        actors = []
        for actor in scenario.actors:
            own = self._routes.get(actor.name)
            home = own if own in self._crossings else self._names[own] if own else None
            actors.append(
                replace(
                    actor,
                    route=None if home == self._anchor else home,
                    free=actor.name in self._network.free and actor.name != scenario.ego,
                )
            )
        self._actors = {actor.name: actor for actor in actors}
        scenario = rewrite(rewrite(scenario, self._prune), self._place)
        return replace(
            scenario,
            actors=tuple(actors),
            parameters=(*scenario.parameters, *self._sides),
            constraints=(*scenario.constraints, *self._ties()),
            ways=tuple(ways.values()),
            crossings=tuple(self._crossings.values()),
        )

    def _check(self) -> None:
        network = self._network
        junctions = {own.junction: own for own in network.passages if own.junction}
        if len(junctions) > 1:
            raise unsupported(
                "a second junction",
                list(junctions.values())[1].origin.location,
                "A test lies at one junction.",
            )
        ends = [set(lanes) for _, lanes in network.crossings.values()]
        for lanes, (_, location) in network.on_the_right.items():
            if set(lanes) not in ends:
                raise unsupported(
                    "'lane_side' of lanes that are not the two ends of a crossing",
                    location,
                    "Use the modifier 'lane' with 'side_of'.",
                )

    def _facing(self, crossing: Crossing, lanes: tuple[str, ...]) -> Crossing:
        sides = {pair: side for pair, (side, _) in self._network.on_the_right.items()}
        stated = [
            side if pair == lanes else -side + 1 for pair, side in sides.items() if set(pair) == set(lanes)
        ]
        if not stated:
            self._sides.append(
                Parameter(
                    f"{crossing.name}.from", ValueType("choice", members=("left", "right")), crossing.origin
                )
            )
        from_right = stated[0] if stated else Variable(self._sides[-1].name)
        return replace(crossing, angle=crossing.angle * (from_right * 2 - 1))

    def _parts(self, route: str) -> list[tuple[Passage, str]]:
        return [
            (own, part)
            for own in self._network.passages
            for part, name in own.routes.items()
            if name == route
        ]

    def _part(self, route: str) -> tuple[Passage, str]:
        if not (found := self._parts(route)):
            raise unsupported(
                f"this use of '{route}', which leads through no junction,",
                self._network.mentions.get(route, self._scenario.origin.location),
                _ON_A_WAY,
            )
        return found[0]

    def _route_of(self, actor: str) -> str | None:
        """The passage or crossing to which all the routes that it takes belong."""
        possible: list[str] | None = None
        for route, location in self._network.taken[actor].items():
            homes = [route] if route in self._crossings else [own.name for own, _ in self._parts(route)]
            if not homes and self._network.types.get(route) in ("lane", "crossing"):
                raise unsupported(
                    f"'along' the {self._network.types[route]} '{route}', which nothing connects,",
                    location,
                    f"{_ON_A_WAY} Or use the modifier 'lane', or 'map.crossing_connects'.",
                )
            if homes and not (possible := [home for home in homes if possible is None or home in possible]):
                raise InputError(
                    f"'{actor}' is on two routes",
                    location,
                    "An actor keeps one way through a junction, or one crossing.",
                )
        return possible[0] if possible else None

    def _ties(self) -> Iterator[Constraint]:
        """One field is one road or lane, and two fields of the same role are two."""
        for first, second in combinations(self._network.passages, 2):
            for end in ("in", "out"):
                arm, lane = (
                    apply("==", *(Fact(self._names[own.name], f"{end}_{what}") for own in (first, second)))
                    for what in ("arm", "lane")
                )
                for part, same in ((f"{end}_road", arm), (f"{end}_lane", all_of(arm, lane))):
                    if part in first.given & second.given:
                        yield Constraint(
                            same if first.routes[part] == second.routes[part] else apply("not", same),
                            second.origin,
                        )

    def _prune(self, part: Any) -> Any:
        """Being anywhere on a whole route says nothing."""

        def says_nothing(relation: Relation) -> bool:
            route = getattr(relation.span.low, "way", "")
            return relation.name == "along" and all(own == "resulting_route" for _, own in self._parts(route))

        return (
            replace(part, relations=tuple(own for own in part.relations if not says_nothing(own)))
            if isinstance(part, Phase)
            else part
        )

    def _place(self, part: Any) -> Any:
        match part:
            case Fact():
                return self._fact(part)
            case Relation():
                relation = replace(part, measure=self._across(part.measure, part.origin))
                crosses = [
                    name and self._actors[name].route in self._crossings
                    for name in (part.actor, part.reference)
                ]
                if part.axis != "position" or not part.reference or crosses[0] == crosses[1]:
                    return relation
                # The crossing stays where it is, so this says where the other one is to be.
                return (
                    replace(relation, actor=part.reference, reference=None, gain=-part.gain)
                    if crosses[0]
                    else replace(relation, reference=None)
                )
            case Until():
                return replace(part, condition=self._across(part.condition, part.origin))
            case Item():
                return rewrite(part, lambda own: self._across_fields(own, part.origin))
        return part

    def _across_fields(self, record: Any, origin: Origin) -> Any:
        operations = {
            name: own
            for name in getattr(record, "__slots__", ())
            if isinstance(own := getattr(record, name), Operation)
        }
        return (
            replace(record, **{name: self._across(own, origin) for name, own in operations.items()})
            if operations
            else record
        )

    def _across(self, expression: Expression, origin: Origin) -> Expression:
        """Differences between two actors on different routes."""
        if not isinstance(expression, Operation):
            return expression
        match expression:
            case Operation("-", (State() as first, State() as second)) if (
                self._actors[first.actor].route != self._actors[second.actor].route
            ):
                if first.quantity in ("lane", "t"):
                    raise unsupported(
                        f"comparing the lanes of '{first.actor}' and '{second.actor}', "
                        "which are on different routes,",
                        origin.location,
                        "Use 'along', or give both the same route.",
                    )
                if first.quantity == "s":
                    ahead, behind = (
                        crossing.position
                        if (crossing := self._crossings.get(self._actors[own.actor].route or ""))
                        else own
                        for own in (first, second)
                    )
                    return ahead - behind
        return apply(expression.operator, *(self._across(own, origin) for own in expression.operands))

    def _fact(self, fact: Fact) -> Expression:
        if fact.way in self._crossings and fact.what in ("start", "end", "length"):
            return Constant(CROSSING_LENGTH * {"start": -0.5, "end": 0.5, "length": 1.0}[fact.what])
        if not self._parts(fact.way) and fact.what in ("start", "lanes"):
            return Constant(0.0) if fact.what == "start" else ROAD_LANES
        passage, part = self._part(fact.way)
        way = self._names[passage.name]
        if fact.other:
            other, other_part = self._part(fact.other)
            return self._between(fact, way, part, self._names[other.name], other_part)
        entry, line, length, before, after = (
            Fact(way, what) for what in ("entry", "stop_line", "length", "before", "after")
        )
        edges = [entry - before, entry + line, entry + length, entry + length + after]
        first, last = {"in": (0, 1), "junction": (1, 2), "out": (2, 3), "resulting": (0, 3)}[
            part.partition("_")[0]
        ]
        extent = {"start": edges[first], "end": edges[last], "length": edges[last] - edges[first]}
        return extent.get(fact.what) or Fact(way, fact.what)

    def _between(self, fact: Fact, way: str, part: str, other: str, other_part: str) -> Expression:
        ends = [own.partition("_")[0] for own in (part, other_part)]
        if fact.what == "opposite" and sorted(ends) == ["in", "out"]:
            return apply("==", Fact(way, f"{ends[0]}_arm"), Fact(other, f"{ends[1]}_arm"))
        if fact.what == "yields_to" or (fact.what == "meets" and {"in", "out"}.isdisjoint(ends)):
            return Fact(way, fact.what, other)
        remedy = "A way in is opposite to a way out. What overlaps is a junction_route or a resulting_route."
        raise unsupported(
            f"this relation between '{fact.way}' and '{fact.other}'",
            self._network.mentions[fact.other],
            remedy,
        )
