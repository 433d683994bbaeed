"""What expressions over states come to in the plan, which knows the road only as straight lanes."""

import math
from dataclasses import dataclass, field, replace

from roadtest.logic.expression import (
    Constant,
    Earlier,
    Expression,
    Measure,
    Since,
    State,
    all_of,
    apply,
    substitute,
)
from roadtest.scenario.generation.kinematics import Instant, Motion, state_at
from roadtest.scenario.generation.sideways import LATERAL, Move
from roadtest.scenario.generation.timing import Timing
from roadtest.scenario.model import length_of, width_of


@dataclass(frozen=True, slots=True)
class Plan:
    timing: Timing
    lane_width: float
    motions: dict[str, list[Motion]] = field(default_factory=dict)
    moves: dict[str, list[Move]] = field(default_factory=dict)

    def instant(self, boundary: int) -> Instant:
        return Instant(self.timing.time(boundary), boundary, boundary)

    def just_before(self, boundary: int) -> Instant:
        return replace(self.instant(boundary), side="before")

    def between(self, first: int, last: int, share: Expression | float) -> Instant:
        return Instant(self.timing.time(first) + self.timing.duration(first, last) * share, first, last)

    def value(self, expression: Expression, instant: Instant) -> Expression:
        def planned(leaf: Expression) -> Expression:
            match leaf:
                case State(_, "lane_width" | "heading"):
                    return Constant(self.lane_width if leaf.quantity == "lane_width" else 0.0)
                case State(actor, "x" | "y"):
                    return planned(State(actor, "s" if leaf.quantity == "x" else "t"))
                case State(actor, quantity):
                    pieces = self.moves[actor] if quantity in LATERAL else self.motions[actor]
                    return state_at(pieces, self.timing, instant, quantity)
                case Measure(name, (first, second)):
                    measure = _distance if name == "distance" else _time_to_collision
                    return self.value(measure(first, second), instant)
                case Since():
                    return instant.time
                case Earlier(inner):
                    return self.value(inner, replace(instant, side="before"))
            return leaf

        return substitute(expression, planned)


def _beside(first: str, second: str) -> Expression:
    return apply("abs", State(first, "t") - State(second, "t")) - (width_of(first) + width_of(second)) * 0.5


def _gap(lead: str, follower: str) -> Expression:
    return State(lead, "s") - State(follower, "s") - (length_of(lead) + length_of(follower)) * 0.5


def _distance(first: str, second: str) -> Expression:
    ahead, behind, beside = _gap(first, second), _gap(second, first), _beside(first, second)
    along = apply("if", apply("<", 0.0, ahead), ahead, apply("if", apply("<", 0.0, behind), behind, 0.0))
    return apply("if", apply("<=", beside, 0.0), along, apply("sqrt", along * along + beside * beside))


def _time_to_collision(first: str, second: str) -> Expression:
    result: Expression = Constant(math.inf)
    for lead, follower in ((first, second), (second, first)):
        gap, closing = _gap(lead, follower), State(follower, "speed") - State(lead, "speed")
        on_course = all_of(
            apply("<", 0.0, gap), apply("<", 0.0, closing), apply("<", _beside(first, second), 0.0)
        )
        result = apply("if", on_course, gap / closing, result)
    return result
