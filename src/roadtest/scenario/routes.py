"""Routes other than the open road: ways through a junction, and crossings.

Each actor has one route, and its `s` runs along it. The anchor's route has 0 m where it enters the
junction. Another way is lined up with it, so that both have the same `s` where they meet: `ahead_of`
then compares who is nearer to that point. A crossing has 0 m on the middle of the anchor's first lane.
"""

from dataclasses import dataclass, field

from roadtest.core.units import LENGTH
from roadtest.logic.expression import Variable
from roadtest.road.corridors import Corridors
from roadtest.road.network import RoadMap
from roadtest.scenario.model import Actor, Crossing, Scenario, ValueType

CORRIDOR, ORIGIN = "road.corridor", "road.origin"
"""The columns that say where a test is: the corridor, and its `s` at the scenario's 0 m."""
CROSSING_LENGTH = 16.0

DIRECTIONS = ("straight", "right", "u_turn", "left", "other")
SIGNS = ("none", "yield", "stop", "light")
KINDS = ("road", "on_ramp", "off_ramp", "bay")
_WHOLE, _METRES, _FLAG = ValueType("integer"), ValueType("real", LENGTH), ValueType("boolean")
FACTS = {
    "direction": ValueType("choice", members=DIRECTIONS),
    "sign": ValueType("choice", members=SIGNS),
    "kind": ValueType("choice", members=KINDS),
    **dict.fromkeys(("corridor", "lanes", "arms", "clockwise_count"), _WHOLE),
    **dict.fromkeys(("in_arm", "out_arm", "in_lane", "out_lane"), _WHOLE),
    **dict.fromkeys(("entry", "length", "stop_line", "before", "after"), _METRES),
    **dict.fromkeys(("meets", "yields_to"), _FLAG),
}
"""`entry` is the scenario's `s` at which a way enters the junction. The last two are about a second way."""


@dataclass(frozen=True, slots=True)
class Fact(Variable):
    """Something about a way that the map decides, once a site is chosen."""

    name: str = field(default="", compare=False, kw_only=True)
    way: str = ""
    what: str = ""
    other: str = ""

    def __post_init__(self) -> None:
        object.__setattr__(self, "name", ".".join(filter(None, ("road", self.way, self.what, self.other))))


def anchor_of(scenario: Scenario) -> str:
    """The actor that the others are placed around. Its way has its name."""
    return scenario.ego or scenario.actors[0].name


def crossing_of(scenario: Scenario, actor: Actor) -> Crossing | None:
    return next((crossing for crossing in scenario.crossings if crossing.name == actor.route), None)


def corridors_for(scenario: Scenario, road: RoadMap) -> Corridors:
    return road.all_corridors if scenario.ways else road.corridors


def route_numbers(scenario: Scenario) -> tuple[int, ...]:
    """For each actor a number that is the same for those on one route, and 0 on the anchor's."""
    routes = list(dict.fromkeys([None, *(actor.route for actor in scenario.actors)]))
    return tuple(routes.index(actor.route) for actor in scenario.actors)
