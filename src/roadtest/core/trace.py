"""What happened in a batch of tests."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from roadtest.core.arrays import Floats, Integers, Mask
from roadtest.core.runs import RUN

COLUMNS = ("x", "y", "heading", "speed", "s", "t", "lane", "margin")


@dataclass(frozen=True, slots=True)
class Trace:
    """Evenly sampled states. Test i has `samples[i]` of them; what lies beyond means nothing.

    `states` has the shape (column, time, actor, test), and may have room for more times than
    there are; its tests are padded to whole runs (`core.runs`). Its columns are those of COLUMNS:

    - `x`, `y` are the box centre, and `heading` is counter-clockwise from +x, not wrapped.
    - `s`, `t` are the coordinates in the actor's corridor.
    - `lane` is continuous: 1.0 is the centre of the rightmost lane, 1.5 its left edge.
    - `margin` is the distance from the box to the edge of the paved surface, negative beyond it.
    """

    dt: float
    actors: tuple[str, ...]
    states: Floats
    samples: Integers
    length: Floats
    """Of each box, with the shape (actor, test); so is `width`."""
    width: Floats
    routes: tuple[int, ...]
    """For each actor, a number that is the same for those on one route."""
    corridor: Integers
    """Each route's corridor, its `s` at the scenario's 0 m, and its number of lanes: (actor, test)."""
    origin: Floats
    lanes: Integers
    signals: dict[str, Floats] = field(default_factory=dict)
    """The driver's own, with the shape (time, test); NaN where it gave none."""

    @property
    def steps(self) -> int:
        """The number of samples of the longest test."""
        return int(self.samples.max(initial=0))

    def column(self, name: str) -> Floats:
        """An array of the shape (time, actor, test)."""
        return np.asarray(self.states[COLUMNS.index(name), : self.steps, :, : len(self.samples)])

    @property
    def valid(self) -> Mask:
        """Which samples exist, with the shape (time, test)."""
        return np.arange(self.steps)[:, None] < self.samples

    def select(self, tests: Integers, padded: bool = True) -> "Trace":
        """A copy with these tests alone. One that is not `padded` is only for keeping, and for no kernel."""
        steps = int(self.samples[tests].max(initial=0))
        states = _states_of([self.states[:, :steps, :, tests]], padded)
        return Trace(
            self.dt,
            self.actors,
            states,
            self.samples[tests],
            self.length[:, tests],
            self.width[:, tests],
            self.routes,
            self.corridor[:, tests],
            self.origin[:, tests],
            self.lanes[:, tests],
            {name: values[:steps, tests] for name, values in self.signals.items()},
        )

    @staticmethod
    def joined(traces: Sequence["Trace"]) -> "Trace":
        """The tests of all these, which are of one scenario."""
        first = traces[0]
        states = _states_of([own.states[:, : own.steps, :, : len(own.samples)] for own in traces], True)
        arrays = {
            name: np.concatenate([getattr(own, name) for own in traces], axis=-1)
            for name in ("samples", "length", "width", "corridor", "origin", "lanes")
        }
        shape, at = (states.shape[1], len(arrays["samples"])), 0
        signals = {name: np.full(shape, np.nan) for own in traces for name in own.signals}
        for own in traces:
            for name, values in own.signals.items():
                signals[name][: own.steps, at : at + len(own.samples)] = values[: own.steps]
            at += len(own.samples)
        return Trace(first.dt, first.actors, states, routes=first.routes, signals=signals, **arrays)


def _states_of(parts: Sequence[Floats], padded: bool) -> Floats:
    tests, steps, at = sum(own.shape[3] for own in parts), max(own.shape[1] for own in parts), 0
    states = np.zeros((len(COLUMNS), steps, parts[0].shape[2], -(-tests // RUN) * RUN if padded else tests))
    for own in parts:
        states[:, : own.shape[1], :, at : at + own.shape[3]] = own
        at += own.shape[3]
    return states
