"""A scenario's tests as boxes of parameters: one box, a chart, for each way in which it can go."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from roadtest.core.arrays import Columns, Floats, Mask
from roadtest.logic.evaluation import Interval
from roadtest.scenario.generation.algebra import SLACK
from roadtest.scenario.generation.generator import Generator, Option
from roadtest.scenario.generation.pins import SCHEDULE, SEED
from roadtest.scenario.generation.placement import WHERE, WHICH, Placement
from roadtest.scenario.generation.program import Program
from roadtest.scenario.generation.sampling import sift
from roadtest.scenario.generation.sources import Source
from roadtest.scenario.generation.steps import Context, Draw, Step, Values
from roadtest.scenario.generation.terrain import SITE
from roadtest.scenario.routes import CORRIDOR, ORIGIN


@dataclass(frozen=True)
class Chart:
    """Its axes are the values that the generator draws. All styles share it."""

    generator: Generator
    option: Option
    sources: tuple[Source, ...]
    pinned: dict[str, float]
    """The place on the map, which a proof does not range over."""
    places: int
    """At how many the scenario fits."""

    @property
    def program(self) -> Program:
        return self.sources[0].cube.program

    @cached_property
    def bounds(self) -> dict[str, Interval]:
        own = [source.cube.bounds for source in self.sources]
        return {
            name: (min(each[name][0] for each in own), max(each[name][1] for each in own)) for name in own[0]
        } | {name: (value, value) for name, value in self.pinned.items()}

    @cached_property
    def axes(self) -> dict[str, Interval]:
        draws = [draw.name for draw in self.program.stage.draws if draw.name not in (WHICH, WHERE)]
        axes = {name: self.bounds[name] for name in draws}
        for name in filter(self.is_whole, draws):
            axes[name] = float(np.ceil(axes[name][0] - SLACK) + 0), float(np.floor(axes[name][1] + SLACK))
        if self.placement:
            table, own = self.placement.corridors, int(self.pinned[CORRIDOR])
            origin = float(table.origin[own])
            # The scenario's 0 m need not lie on the corridor: only its actors must.
            reach = [
                self.bounds.get(f"{actor}.start_position", (0.0, 0.0)) for actor in self.placement.actors
            ]
            free = table.start[own] - min(high for _, high in reach), table.end[own] - max(reach)[0]
            axes[ORIGIN] = (float(free[0]), float(free[1])) if np.isnan(origin) else (origin, origin)
        return axes

    @property
    def fixed(self) -> dict[str, float]:
        """The columns that all of its tests share."""
        known = self.program.algebra.fixed | self.pinned | {SCHEDULE: self.option.schedule}
        return {name: float(known[name]) for name in self.generator.columns if name in known}

    @cached_property
    def placement(self) -> Placement | None:
        """It knows only the pinned corridor."""
        for step in self.program.stage.steps:
            if isinstance(step, Placement):
                own = np.arange(len(step.corridors.lanes)) == self.pinned[CORRIDOR]
                return replace(step, corridors=replace(step.corridors, lanes=step.corridors.lanes * own))
        return None

    @property
    def box(self) -> tuple[Floats, Floats, Mask]:
        """The low and high ends of the axes, and which are whole."""
        low, high = np.array(list(self.axes.values()), dtype=np.float64).reshape(-1, 2).T
        return low.copy(), high.copy(), np.array([self.is_whole(name) for name in self.axes], dtype=np.bool_)

    def is_whole(self, name: str) -> bool:
        unknown = self.program.algebra.system.unknowns.get(name)
        return unknown is not None and unknown.whole

    def rows(self, points: Floats, wanted: bool = True) -> tuple[Columns, Mask]:
        """The tests at these points, in the boldest style that allows each, and which are feasible."""
        names = [name for name in self.generator.columns if name != SEED and wanted]
        rows, feasible = (
            {name: np.full(len(points), np.nan) for name in names},
            np.zeros(len(points), np.bool_),
        )
        steps: list[Step] = [
            _AtOrigin(self.placement) if isinstance(step, Placement) and self.placement else step
            for step in self.program.stage.steps
            if not isinstance(step, Draw)
        ]
        for source in reversed(self.sources):
            ends = np.array([source.cube.bounds.get(name, own) for name, own in self.axes.items()]).reshape(
                -1, 2
            )
            inside = ((ends[:, 0] - SLACK <= points) & (points <= ends[:, 1] + SLACK)).all(axis=1)
            if not len(left := np.flatnonzero(inside & ~feasible)):
                continue
            given = dict(self.program.algebra.fixed) | dict(
                zip(self.axes, points[left].T.copy(), strict=True)
            )
            context = Context(
                len(left), source.cube.bounds, source.cube.style, lambda _, count: np.zeros(count)
            )
            values, kept = sift(steps, given, context)
            feasible[left[kept]] = True
            labels = self.generator.labels(self.option, source)
            for name in names if len(kept) else ():
                if (value := labels.get(name, values.get(name))) is not None:
                    rows[name][left[kept]] = value + 0.0
        return rows, feasible


@dataclass(frozen=True, slots=True)
class _AtOrigin:
    """Places each test where its row says, if there is room."""

    placement: Placement

    @property
    def inputs(self) -> list[str]:
        return [*(name for name in self.placement.inputs if name not in (WHICH, WHERE)), ORIGIN]

    @property
    def outputs(self) -> list[str]:
        return list(self.placement.outputs)

    def run(self, values: Values, context: Context) -> Floats:
        def at(share: Floats | float) -> tuple[Floats, Floats]:
            values.update({WHICH: 0.5, WHERE: share})
            return self.placement.run(values, context), values[ORIGIN]

        wanted, first, last = values[ORIGIN], at(0.0)[1], at(1.0)[1]
        excess, origin = at(np.clip((wanted - first) / np.maximum(last - first, 1e-9), 0.0, 1.0))
        values[ORIGIN] = wanted
        return np.asarray(np.maximum(excess, np.abs(origin - wanted)))


def charts_of(generator: Generator) -> list[Chart]:
    """On a map with several places for the scenario, at the one where it fits most often."""
    probe, name = generator.probe(), SITE if SITE in generator.columns else CORRIDOR
    counts = np.bincount(probe[name].astype(np.int64))
    pinned, places = {name: float(counts.argmax())}, int(np.count_nonzero(counts))
    groups: dict[int, list[tuple[Option, Source]]] = {}
    for option, source in generator.sources:
        groups.setdefault(id(source.cube.program), []).append((option, source))
    return [
        Chart(generator, own[0][0], tuple(source for _, source in own), pinned, places)
        for own in groups.values()
    ]
