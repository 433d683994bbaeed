"""The sizes and limits of a scenario's actors, as expressions of the row."""

from collections.abc import Callable
from dataclasses import dataclass

from roadtest.logic.expression import Constant, Expression, apply
from roadtest.motion.categories import CATEGORIES, VEHICLES, Category
from roadtest.motion.vehicle import Vehicle
from roadtest.scenario.environment import grip_of
from roadtest.scenario.model import Actor, Scenario


@dataclass(frozen=True, slots=True)
class Fleet:
    ego: str | None
    vehicle: Vehicle
    grip: Expression
    """As a share of a dry road's."""

    @staticmethod
    def of(scenario: Scenario, vehicle: Vehicle) -> "Fleet":
        return Fleet(scenario.ego, vehicle, grip_of(scenario))

    def limit(self, actor: Actor, name: str) -> Expression:
        """`max_speed`, `max_acceleration` or `max_braking`, in the test's weather."""
        stated = self.stated(actor, name)
        dry = _by_category(actor, lambda kind: getattr(kind, name)) if stated is None else Constant(stated)
        if name == "max_speed" or self.grip == Constant(1.0):
            return dry
        return (
            dry * self.grip if name == "max_braking" else apply("min", dry, self.limit(actor, "max_braking"))
        )

    def size(self, actor: Actor, name: str) -> tuple[Expression, Expression]:
        """The usual range of `length` or `width`. The ego is one vehicle, so its range is one value."""
        low, high = (_by_category(actor, lambda kind, end=end: getattr(kind, name)[end]) for end in (0, 1))  # type: ignore[misc]
        return ((low + high) * 0.5,) * 2 if actor.name == self.ego else (low, high)

    def stated(self, actor: Actor, name: str) -> float | None:
        """What the user's description of the vehicle says, if this is that vehicle."""
        return getattr(self.vehicle, name) if actor.name == self.ego else None


def _by_category(actor: Actor, value: Callable[[Category], float]) -> Expression:
    if isinstance(actor.category, Constant):
        return Constant(value(list(CATEGORIES.values())[int(actor.category.value)]))
    kinds = list(VEHICLES.values())
    result: Expression = Constant(value(kinds[0]))
    for index, kind in enumerate(kinds[1:], start=1):
        result = apply("if", apply("==", actor.category, index), value(kind), result)
    return result
