"""The values of a scenario's items, at the moments that the matcher found."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from roadtest.core.arrays import Floats, Integers, Mask, Real
from roadtest.logic.crossings import on_samples
from roadtest.logic.evaluation import evaluate
from roadtest.logic.expression import During, Expression, Measure, Moment, Occurrence, Sampled, Since, leaves
from roadtest.motion.measures import Closest
from roadtest.scenario.matching.reading import TraceReader
from roadtest.scenario.model import Item


def moments_measured(items: tuple[Item, ...]) -> list[Moment]:
    """The moments at which an item reads one of the `min_*` measures."""

    def within(expression: Expression, moment: Moment | Occurrence) -> Iterator[Moment]:
        for leaf in leaves(expression):
            if isinstance(leaf, Sampled):
                yield from within(leaf.expression, leaf.moment)
                yield from within(leaf.default, moment)
            elif isinstance(leaf, Measure) and not leaf.actors and isinstance(moment, Moment):
                yield moment

    parts = (
        (part, item.moment) for item in items for part in (item.expression, item.ignore, item.illegal) if part
    )
    return list(dict.fromkeys(moment for part, own in parts for moment in within(part, own)))


@dataclass(frozen=True, kw_only=True)
class Sampler(TraceReader):
    """A reader that also knows the match."""

    sample_of: Callable[[Moment], Integers]
    """-1 where the moment never came."""
    closest: Callable[[Integers], Closest]
    """The least values up to a sample of each test."""
    _masks: dict[Occurrence, Mask] = field(default_factory=dict)

    def value(self, expression: Expression, event: Moment | Occurrence) -> Floats:
        """At the event's first occurrence."""
        if isinstance(event, Moment):
            return self._at(expression, self.sample_of(event), event.edge == "end")
        mask = self._occurrences(event)
        return self._at(expression, np.where(mask.any(axis=0), mask.argmax(axis=0), -1), looking_back=True)

    def ever(self, condition: Expression, event: Moment | Occurrence) -> Mask:
        """Whether a condition holds at any of the event's occurrences."""
        if isinstance(event, Moment):
            return np.asarray(self.value(condition, event) == 1)
        return np.asarray((self._occurrences(event) & (self._always(condition) == 1)).any(axis=0))

    def __call__(self, leaf: Expression) -> Real:
        match leaf:
            case Sampled(expression, event, default):
                taken = self._latest(event)
                value = self._at(expression, taken, not isinstance(event, Moment) or event.edge == "end")
                return np.where((taken >= 0) & (taken <= self.now), value, evaluate(default, self))
            case Measure(name, ()):
                return getattr(self.closest(self.now), name.removeprefix("min_"))
            case During(moment):
                return (self.now == self.sample_of(moment)) + 0.0
            case Since(moment):
                return (self.now - self.sample_of(moment)) * self.trace.dt
        return super().__call__(leaf)

    def _at(self, expression: Expression, now: Integers, looking_back: bool) -> Floats:
        read = replace(self, when=np.maximum(now, 0), looking_back=looking_back)
        return np.where(now >= 0, evaluate(expression, read), np.nan)

    def _always(self, expression: Expression) -> Real:
        return evaluate(expression, replace(self, when=slice(0, self.trace.steps), looking_back=True))

    def _occurrences(self, event: Occurrence) -> Mask:
        if event not in self._masks:
            start, end = (self.sample_of(Moment(event.phase, edge)) for edge in ("start", "end"))
            samples, last = (
                np.arange(self.trace.steps)[:, None],
                np.where(end >= 0, end, self.trace.samples - 1),
            )
            within = (start >= 0) & (start <= samples) & (samples <= last)
            self._masks[event] = within & (self._always(on_samples(event.condition)) == 1)
        return self._masks[event]

    def _latest(self, event: Moment | Occurrence) -> Integers:
        if isinstance(event, Moment):
            return self.sample_of(event)
        mask = self._occurrences(event)
        latest = np.maximum.accumulate(np.where(mask, np.arange(len(mask))[:, None], -1), axis=0)
        return np.asarray(latest[self.now, np.arange(mask.shape[1])])
