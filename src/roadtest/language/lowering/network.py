"""What has been said of the road so far, by the names of the fields that stand for its parts."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from roadtest.core.errors import Location
from roadtest.logic.expression import Expression
from roadtest.scenario.model import Crossing, Origin


@dataclass(frozen=True, slots=True)
class Passage:
    """One `roads_follow_in_junction`."""

    name: str
    junction: str | None
    routes: Mapping[str, str]
    """By the modifier's arguments, also those that were left out."""
    given: frozenset[str]
    origin: Origin


@dataclass(slots=True)
class Network:
    passages: list[Passage] = field(default_factory=list)
    crossings: dict[str, tuple[Crossing, tuple[str, ...]]] = field(default_factory=dict)
    """Each with the lanes at which it starts and ends."""
    on_the_right: dict[tuple[str, str], tuple[Expression, Location]] = field(default_factory=dict)
    red_for: dict[str, Expression] = field(default_factory=dict)
    taken: dict[str, dict[str, Location]] = field(default_factory=dict)
    """The routes along which each actor moves."""
    mentions: dict[str, Location] = field(default_factory=dict)
    types: dict[str, str] = field(default_factory=dict)
    """The standard type of each route."""
    free: set[str] = field(default_factory=set)
    """The actors that are background traffic."""

    def mention(self, route: str, location: Location) -> None:
        self.mentions.setdefault(route, location)

    def take(self, actor: str, route: str, location: Location) -> None:
        self.taken.setdefault(actor, {}).setdefault(route, location)
