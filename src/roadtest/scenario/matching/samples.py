"""The values of a scenario's items, at the moments that the matcher found."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from roadtest.core.arrays import Floats, Integers, Mask, Real
from roadtest.logic.crossings import on_samples
from roadtest.logic.evaluation import evaluate
from roadtest.logic.expression import (
    During,
    Expression,
    Measure,
    Moment,
    Occurrence,
    Sampled,
    Since,
    Variable,
    leaves,
)
from roadtest.motion.measures import Closest
from roadtest.scenario.matching.reading import TraceReader
from roadtest.scenario.model import Item, Phase
from roadtest.scenario.rewriting import leaves_in
from roadtest.scenario.timeline import Timeline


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


def idle_in(item: Item, root: Phase, timelines: Sequence[Timeline]) -> Mask:
    """For each variant, whether the item reads a parameter that only branches which it leaves out use."""
    read = {leaf for leaf in leaves_in(item.expression) if isinstance(leaf, Variable)}
    users = [
        names
        for leaf in read
        if (names := {own.name for own in root.walk() if leaf in leaves_in(replace(own, children=()))})
    ]
    return np.array(
        [
            any(all(each.boundary(Moment(name, "start")) is None for name in names) for names in users)
            for each in timelines
        ]
    )


@dataclass(frozen=True, kw_only=True)
class Sampler(TraceReader):
    """A reader that also knows the match."""

    sample_of: Callable[[Moment], Integers]
    """-1 where the moment never came."""
    outermost: frozenset[Moment]
    """The moments that begin or end the whole scenario."""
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
        """Whether a condition holds at any of the event's occurrences.

        The test's own ends stand for the scenario's, so that a short match, or none, hides nothing.
        """
        if isinstance(event, Moment):
            return np.asarray(self.value(condition, event) == 1)
        start, end = (Moment(event.phase, edge) for edge in ("start", "end"))
        within = self._between(
            *(
                np.full_like(self.trace.samples, otherwise) if own in self.outermost else self.sample_of(own)
                for own, otherwise in ((start, 0), (end, -1))
            )
        )
        occurs = within & (self._always(on_samples(event.condition)) == 1)
        return np.asarray((occurs & (self._always(condition) == 1)).any(axis=0))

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
            within = self._between(*(self.sample_of(Moment(event.phase, edge)) for edge in ("start", "end")))
            self._masks[event] = within & (self._always(on_samples(event.condition)) == 1)
        return self._masks[event]

    def _between(self, start: Integers, end: Integers) -> Mask:
        """What never ended lasts as long as the test."""
        samples, last = np.arange(self.trace.steps)[:, None], np.where(end >= 0, end, self.trace.samples - 1)
        return np.asarray((start >= 0) & (start <= samples) & (samples <= last))

    def _latest(self, event: Moment | Occurrence) -> Integers:
        if isinstance(event, Moment):
            return self.sample_of(event)
        mask = self._occurrences(event)
        latest = np.maximum.accumulate(np.where(mask, np.arange(len(mask))[:, None], -1), axis=0)
        return np.asarray(latest[self.now, np.arange(mask.shape[1])])
