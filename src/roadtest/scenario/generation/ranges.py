"""The range that each value of a scenario really takes, beside the one that is stated."""

import math
from dataclasses import dataclass

import numpy as np

from roadtest.logic.evaluation import Interval
from roadtest.scenario.generation.generator import Generator
from roadtest.scenario.generation.search import push
from roadtest.scenario.generation.sources import Source
from roadtest.scenario.generation.system import Unknown

_SAMPLES = 2048
_REACHED = 0.003
"""An end counts as reached within this share of the range."""


@dataclass(frozen=True, slots=True)
class Reach:
    unknown: Unknown
    stated: Interval | None
    """None for what the scenario leaves open."""
    feasible: Interval
    values: tuple[float, ...]
    """Those that occur, if the value is a choice or a Boolean."""

    @property
    def narrowed(self) -> bool:
        if self.stated is None:
            return False
        if self.values:
            return len(self.values) <= self.stated[1] - self.stated[0]
        cuts = [
            sign * (stated - feasible)
            for sign, stated, feasible in zip((-1, 1), self.stated, self.feasible, strict=True)
        ]
        width = min(self.stated[1] - self.stated[0], 10 * (self.feasible[1] - self.feasible[0]))
        return any(math.isfinite(cut) and cut > 2 * _REACHED * width + 1e-5 for cut in cuts)


def feasible_ranges(generator: Generator) -> list[Reach]:
    """Each end is that of a feasible row, found by search for stated values and by sampling for open ones."""
    names = [name for name in generator.columns if name in generator.unknowns]
    seen: dict[str, list[float]] = {name: [] for name in names}
    rng = np.random.default_rng(0)
    for option in generator.options:
        for source in option.sources:
            rows = source.rows(
                [*names, *(draw.name for draw in source.cube.program.stage.draws)], _SAMPLES, rng
            )
            for name in rows.keys() & seen.keys():
                seen[name] += (
                    np.unique(rows[name]).tolist()
                    if generator.unknowns[name].whole
                    else [rows[name].min(), rows[name].max()]
                )
        for name, end in _pushed(generator, source, rows, seen, rng):
            seen[name].append(end)
    return [
        Reach(
            generator.unknowns[name],
            generator.stated.get(name),
            (float(min(values)), float(max(values))),
            tuple(sorted(set(values))) if generator.unknowns[name].type.kind in ("boolean", "choice") else (),
        )
        for name, values in seen.items()
        if values
    ]


def _pushed(
    generator: Generator,
    source: Source,
    rows: dict[str, np.ndarray],
    seen: dict[str, list[float]],
    rng: np.random.Generator,
) -> list[tuple[str, float]]:
    bounds = source.cube.bounds

    def limit(name: str, sign: int, value: float) -> float | None:
        """The bound on that side, if the value is as good as at it."""
        low, high = bounds[name]
        end = high if sign > 0 else low
        return end if sign * (end - value) <= _REACHED * min(high - low, np.ptp(seen[name])) else None

    ends = {
        (name, sign): sign * max(sign * value for value in seen[name])
        for name in generator.stated
        if name in rows and name in seen
        for sign in (-1, 1)
    }
    if goals := [(name, sign) for (name, sign), value in ends.items() if limit(name, sign, value) is None]:
        ends |= zip(goals, push(source.cube, source.cube.locate(rows), goals, rng), strict=True)
    return [
        (name, value if (end := limit(name, sign, value)) is None else end)
        for (name, sign), value in ends.items()
        if np.isfinite(value)
    ]
