"""The operating domain: how it constrains a scenario, and the buckets in which it counts as coverage."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path

import numpy as np

from roadtest.core.arrays import Columns, Floats, Mask
from roadtest.core.units import UNITS
from roadtest.logic.evaluation import Interval
from roadtest.scenario.coverage import Axis, Goal
from roadtest.scenario.environment import CONDITIONS, RAIN, SNOW, TIME_OF_DAY, VISUAL_RANGE
from roadtest.scenario.generation.pins import EGO_SPEED

FAIR, FOUL, ANY = "fair", "foul", "any"
_FOG = 1000.0
"""The visual range in m below which meteorology speaks of fog."""
_MOST_BUCKETS = 7


@dataclass(frozen=True, slots=True)
class Quantity:
    setting: str
    """Its name for `--set`."""
    unit: str
    spoken: str
    possible: Interval
    fair: float | None = None
    """Only the weather has one."""

    def text(self, bounds: Interval) -> str:
        ends = dict.fromkeys(f"{UNITS[self.unit].from_si(end):,.6g}" for end in bounds)
        return f"{' to '.join(ends)} {self.spoken}"

    def literal(self, bounds: Interval) -> str:
        low, high = (f"{UNITS[self.unit].from_si(end):.12g}{self.unit}" for end in bounds)
        return low if low == high else f"[{low}..{high}]"


def _weather(name: str, unit: str, spoken: str) -> Quantity:
    return Quantity(name, unit, spoken, CONDITIONS[name].possible, CONDITIONS[name].fair)


QUANTITIES = {
    "speed": Quantity(EGO_SPEED, "kph", "km/h", (0.0, 200.0)),
    "rain": _weather(RAIN.name, "mmph", "mm/h"),
    "snow": _weather(SNOW.name, "mmph", "mm/h"),
    "visibility": _weather(VISUAL_RANGE.name, "m", "m"),
    "time_of_day": Quantity(TIME_OF_DAY.name, "h", "h", CONDITIONS[TIME_OF_DAY.name].possible),
}


@dataclass(frozen=True, slots=True)
class Domain:
    """What it leaves out, each scenario decides."""

    roads: tuple[str, ...] = ()
    """The names of built-in maps, or paths."""
    ranges: Mapping[str, Interval] = field(default_factory=dict)
    """Of some of QUANTITIES, in SI units."""

    def __bool__(self) -> bool:
        return bool(self.roads or self.ranges)

    @property
    def words(self) -> dict[str, str]:
        roads = {"roads": ", ".join(Path(road).name for road in self.roads)} if self.roads else {}
        return roads | {name: QUANTITIES[name].text(bounds) for name, bounds in self.ranges.items()}

    def narrowed(self, other: "Domain") -> "Domain":
        return Domain(other.roads or self.roads, {**self.ranges, **other.ranges})

    def weathers(self) -> list[str]:
        """Drawn from its range, the weather would hardly ever be fair, so fair weather has its own tests."""
        return [FAIR, FOUL] if self.settings(FAIR) != self.settings(FOUL) else [ANY]

    def settings(self, weather: str) -> dict[str, str]:
        """As `--set` takes them."""
        return {
            QUANTITIES[name].setting: QUANTITIES[name].literal(self._bounds(name, weather))
            for name in self.ranges
        }

    def goals(self) -> list[Goal]:
        """Each dimension alone; and the weather, if it can be both fair and foul, by road and by speed."""
        axes = (
            {"road": Axis("road", "road", tuple(Path(own).name for own in self.roads))} if self.roads else {}
        )
        axes |= {name: self._axis(name) for name, (low, high) in self.ranges.items() if low < high}
        goals = [Goal(name, "cover", (axis,)) for name, axis in axes.items()]
        weather = Axis("weather", "weather", (FAIR, FOUL))
        has_both = len(self.weathers()) > 1 and not any(
            _is_foul(name, np.array(self._bounds(name, FAIR))).any() for name in self.ranges
        )
        crossed = [name for name in ("road", "speed") if name in axes and has_both]
        return goals + [Goal(f"{name}_by_weather", "cover", (weather, axes[name])) for name in crossed]

    def samples(self, rows: Columns, speed: Floats, road: str | None) -> Columns:
        """The values that `goals` sort into buckets. `speed` is the ego's at the start."""
        count = len(speed)
        values: Columns = {"speed": speed}
        values["road"] = np.full(count, self.roads.index(road) if road in self.roads else np.nan)
        foul = np.zeros(count, dtype=np.bool_)
        for name, own in QUANTITIES.items():
            if name != "speed":
                values[name] = rows.get(own.setting, np.full(count, CONDITIONS[own.setting].fair))
            foul |= _is_foul(name, values[name])
        return values | {"weather": foul.astype(np.float64)}

    def _bounds(self, name: str, weather: str) -> Interval:
        (low, high), fair = self.ranges[name], QUANTITIES[name].fair
        if fair is None or weather == ANY:
            return low, high
        if name == "visibility" and low < _FOG:
            return (high, high) if weather == FAIR else (low, min(high, _FOG))
        return (fair, fair) if weather == FAIR and name != "visibility" and low == fair else (low, high)

    def _axis(self, name: str) -> Axis:
        own, unit = QUANTITIES[name], UNITS[QUANTITIES[name].unit]
        low, high = (round(unit.from_si(end), 9) for end in self.ranges[name])
        top = round(unit.from_si(self._bounds(name, FOUL)[1]), 9)
        edges = list(dict.fromkeys([*_round_edges(low, top), high]))
        labels = tuple(f"{first:g}..{last:g}" for first, last in pairwise(edges))
        return Axis(name, name, labels, tuple(map(unit.to_si, edges)), own.spoken)


def _is_foul(name: str, values: Floats) -> Mask:
    if (fair := QUANTITIES[name].fair) is None:
        return np.zeros(len(values), dtype=np.bool_)
    return values < _FOG if name == "visibility" else values > fair


def _round_edges(low: float, high: float) -> list[float]:
    """At round numbers, with no sliver at either end."""
    power = 10.0 ** math.floor(math.log10((high - low) / _MOST_BUCKETS))
    step = next(own * power for own in (1, 2, 4, 5, 10) if own * power * _MOST_BUCKETS >= high - low)
    inner = (round(index * step, 9) for index in range(math.ceil(low / step), math.ceil(high / step)))
    return [low, *(edge for edge in inner if min(edge - low, high - edge) >= 0.5 * step), high]
