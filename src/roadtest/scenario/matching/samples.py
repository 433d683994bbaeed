"""The values of a scenario's items, at the moments that the matcher found."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from roadtest.core.arrays import Floats, Integers, Real
from roadtest.core.trace import Trace
from roadtest.logic.evaluation import evaluate
from roadtest.logic.expression import Expression, Measure, Moment, Sampled, leaves
from roadtest.motion.measures import Closest
from roadtest.scenario.matching.reading import TraceReader
from roadtest.scenario.model import Item


def moments_measured(items: tuple[Item, ...]) -> list[Moment]:
    """The moments at which an item reads one of the `min_*` measures."""

    def within(expression: Expression, moment: Moment) -> Iterator[Moment]:
        for leaf in leaves(expression):
            if isinstance(leaf, Sampled):
                yield from within(leaf.expression, leaf.moment)
                yield from within(leaf.default, moment)
            elif isinstance(leaf, Measure) and not leaf.actors:
                yield moment

    parts = (
        (part, item.moment) for item in items for part in (item.expression, item.ignore, item.illegal) if part
    )
    return list(dict.fromkeys(moment for part, own in parts for moment in within(part, own)))


@dataclass(frozen=True, slots=True)
class Sampler:
    trace: Trace
    row: Mapping[str, Real]
    sample_of: Callable[[Moment], Integers]
    """-1 where the moment never came."""
    closest: Mapping[Moment, Closest]

    def value(self, expression: Expression, moment: Moment) -> Floats:
        now = self.sample_of(moment)
        read_trace = TraceReader(self.trace, self.row, np.maximum(now, 0), looking_back=moment.edge == "end")

        def read(leaf: Expression) -> Real:
            if isinstance(leaf, Sampled):
                taken = self.sample_of(leaf.moment)
                return np.where(
                    (taken >= 0) & (taken <= now),
                    self.value(leaf.expression, leaf.moment),
                    evaluate(leaf.default, read),
                )
            if isinstance(leaf, Measure) and not leaf.actors:
                return getattr(self.closest[moment], leaf.name.removeprefix("min_"))
            return read_trace(leaf)

        return np.where(now >= 0, evaluate(expression, read), np.nan)
