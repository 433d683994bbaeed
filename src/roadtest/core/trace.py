"""What happened in a batch of tests."""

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

    def select(self, tests: Integers) -> "Trace":
        """A copy with these tests alone."""
        steps = int(self.samples[tests].max(initial=0))
        states = np.zeros((len(COLUMNS), steps, len(self.actors), -(-len(tests) // RUN) * RUN))
        states[..., : len(tests)] = self.states[:, :steps, :, tests]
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
