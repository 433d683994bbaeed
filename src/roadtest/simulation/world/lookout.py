"""Watching a running batch for the conditions that end phases, read just as the matcher reads them."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from roadtest.core.arrays import Columns, Real
from roadtest.core.trace import Trace
from roadtest.logic.evaluation import evaluate
from roadtest.logic.expression import Expression
from roadtest.road.corridors import Corridors
from roadtest.scenario import director
from roadtest.scenario.matching.reading import TraceReader
from roadtest.scenario.relations import watched
from roadtest.scenario.schedule import Schedule
from roadtest.simulation.world.triggers import SPENT


class Lookout:
    """`groups` has each schedule with its tests."""

    def __init__(
        self, trace: Trace, rows: Columns, corridors: Corridors, groups: Sequence[tuple[Schedule, Real]]
    ) -> None:
        self._trace, self._rows, self._corridors = trace, rows, corridors
        slots: dict[tuple[str, Expression], int] = {}
        owned = [
            [
                slots.setdefault((interval.phase.name, watched(interval.phase.until)), len(slots))
                for interval in director.awaited(schedule.timeline)
                if interval.phase.until
            ]
            for schedule, _ in groups
        ]
        self._conditions = [condition for _, condition in slots]
        self.triggers = np.full((len(slots), director.FIRING + 1, len(trace.samples)), SPENT)
        self._held = np.zeros((len(slots), len(trace.samples)), dtype=np.bool_)
        for (schedule, tests), own in zip(groups, owned, strict=True):
            if own:
                part = self.triggers[own][..., tests]
                director.write_triggers(
                    schedule, {name: column[tests] for name, column in rows.items()}, part
                )
                for slot, fields in zip(own, part, strict=True):
                    self.triggers[slot][:, tests] = fields

    def look(self, step: int) -> None:
        """Note which conditions hold at this sample, or held at the one before (`relations.fires`)."""
        if not self._conditions:
            return
        so_far = replace(self._trace, samples=np.minimum(self._trace.samples, step + 1))
        read = TraceReader(so_far, self._rows, self._corridors, slice(step, step + 1), looking_back=True)
        for fields, held, condition in zip(self.triggers, self._held, self._conditions, strict=True):
            holds = np.ravel(evaluate(condition, read) == 1)
            fields[director.FIRING], held[:] = holds | held, holds
