"""The weather and the time of day: fixed for a test, and what they do to grip and sight."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from roadtest.core.units import ANGLE, LENGTH, NUMBER, PHYSICAL_TYPES, SPEED, TIME, UNITS, Dimension
from roadtest.logic.expression import FALSE, Constant, Expression, Variable, apply, between, leaves
from roadtest.scenario.model import Constraint, Scenario

PREFIX = "environment."
RAIN, SNOW, VISUAL_RANGE, DATETIME, TIME_OF_DAY = (
    Variable(PREFIX + name)
    for name in ("rain.intensity", "snow.intensity", "fog.visual_range", "datetime", "time_of_day")
)
MMPH, _DAY, _TURN = UNITS["mmph"].factor, 86_400.0, UNITS["deg"].to_si(360)


@dataclass(frozen=True, slots=True)
class Condition:
    """One quantity of the environment, in SI units."""

    dimension: Dimension
    possible: tuple[float, float]
    fair: float
    """Its value where the scenario says nothing of it."""
    whole: bool = False


CONDITIONS = {
    RAIN.name: Condition(SPEED, (0.0, 150 * MMPH), 0.0),
    SNOW.name: Condition(SPEED, (0.0, 50 * MMPH), 0.0),
    VISUAL_RANGE.name: Condition(LENGTH, (1.0, 100_000.0), 100_000.0),
    DATETIME.name: Condition(TIME, (0.0, 4.2e9), _DAY / 2),
    TIME_OF_DAY.name: Condition(TIME, (0.0, _DAY), _DAY / 2),
    f"{PREFIX}air.temperature": Condition(PHYSICAL_TYPES["temperature"], (183.15, 333.15), 288.15),
    f"{PREFIX}air.pressure": Condition(PHYSICAL_TYPES["pressure"], (50_000.0, 110_000.0), 101_325.0),
    f"{PREFIX}air.relative_humidity": Condition(NUMBER, (0.0, 1.0), 0.5),
    f"{PREFIX}wind.speed": Condition(SPEED, (0.0, 100.0), 0.0),
    f"{PREFIX}wind.direction": Condition(ANGLE, (-_TURN, _TURN), 0.0),
    f"{PREFIX}clouds.cloudiness": Condition(NUMBER, (0.0, 8.0), 0.0, whole=True),
    **{
        f"{PREFIX}{body}.{name}": Condition(ANGLE, (-most, most), 0.0)
        for body in ("sun", "moon")
        for name, most in (("azimuth", _TURN), ("elevation", _TURN / 4))
    },
}


def _value(scenario: Scenario, quantity: Variable) -> Expression:
    declared = any(parameter.name == quantity.name for parameter in scenario.parameters)
    return quantity if declared else Constant(CONDITIONS[quantity.name].fair)


def grip_of(scenario: Scenario) -> Expression:
    """The share of a dry road's grip.

    These curves are assumed, not measured: rain takes up to 40% and half of that at 5 mm/h;
    snow takes up to 70% and half of that at 0.5 mm/h of melted water.
    """
    rain, snow = (
        Constant(loss) / (_value(scenario, fall) * (1 / (half * MMPH)) + 1) + (1 - loss)
        for fall, loss, half in ((RAIN, 0.4, 5.0), (SNOW, 0.7, 0.5))
    )
    return apply("min", rain, snow)


def visibility_of(scenario: Scenario) -> Expression:
    return _value(scenario, VISUAL_RANGE)


def with_fair_weather(scenario: Scenario) -> Scenario:
    """Bounds each quantity, and fixes it in the tests in which nothing constrains it."""
    return replace(scenario, constraints=(*scenario.constraints, *_defaults(scenario)))


def _defaults(scenario: Scenario) -> Iterator[Constraint]:
    declared = {each.name: each.origin for each in scenario.parameters if each.name in CONDITIONS}
    clocks = {DATETIME.name, TIME_OF_DAY.name}
    if clocks <= declared.keys():
        yield Constraint(apply("==", TIME_OF_DAY, apply("%", DATETIME, _DAY)), declared[TIME_OF_DAY.name])
    for name, origin in declared.items():
        yield Constraint(between(Variable(name), *CONDITIONS[name].possible), origin)
        names = clocks if name in clocks else {name}
        if not any(setting.name in names for setting in scenario.settings):
            stated: Expression = FALSE
            for constraint in scenario.constraints:
                if not set(map(Variable, names)).isdisjoint(leaves(constraint.condition)):
                    stated = apply("or", stated, constraint.guard)
            if (guard := apply("not", stated)) != FALSE:
                yield Constraint(apply("==", Variable(name), CONDITIONS[name].fair), origin, guard)
