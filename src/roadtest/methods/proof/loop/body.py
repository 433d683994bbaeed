"""An actor as sets, and the ledger of what a proof must establish about them."""

from dataclasses import dataclass, field

from roadtest.core.arrays import Real
from roadtest.methods.proof.loop.course import Course
from roadtest.methods.proof.sets import codes as op
from roadtest.methods.proof.sets import values
from roadtest.methods.proof.sets.graph import Graph

ROUNDING = 1e-9
"""Allowed at each step, in m and m/s, for the engine's own rounding."""


@dataclass(frozen=True, slots=True)
class Build:
    """What stays the same throughout a test."""

    name: str
    course: Course
    route: int
    origin: Real
    length: Real
    width: Real
    top_speed: Real
    most: Real
    braking: Real
    wheelbase: Real
    tightest: Real
    inertia: float


@dataclass(frozen=True, slots=True)
class Across:
    t: Real
    angle: Real = 0.0
    """The heading, less the road's."""
    slant: Real = 0.0
    """A bound on the angle's size, in the last step too; `turn` bounds how much it changed in that."""
    turn: Real = 0.0
    astray: Real = 0.0
    """A bound on the distance from the planned line."""


@dataclass(frozen=True, slots=True)
class Body:
    build: Build
    s: Real
    ahead: Real
    """Its s less the ego's. Kept by itself, it does not suffer from what both have in common."""
    speed: Real
    across: Across
    acceleration: Real = 0.0
    """Over the last step. What follows are deviations from the plan."""
    further: Real = 0.0
    travelled: Real = 0.0
    faster: Real = 0.0
    brisker: Real = 0.0


@dataclass(slots=True)
class Ledger:
    graph: Graph
    labels: list[str] = field(default_factory=list)
    _made: set[tuple[int, int]] = field(default_factory=set)

    def needs(self, margin: Real, why: str, hint: Real = 0.0) -> None:
        """`hint` depends on the parameters along which to split a cell in which this is in doubt."""
        self._state(op.NEEDS, margin, why, hint)

    def claims(self, margin: Real, what: str, hint: Real = 0.0) -> None:
        self._state(op.CLAIMS, margin, what, hint)

    def fails(self, margin: Real) -> None:
        values.state(self.graph, op.FAILS, margin)

    def noise(self, size: Real) -> Real:
        return values.noise(self.graph, size)

    def between(self, low: Real, high: Real) -> Real:
        """Any value from the one to the other."""
        return values.meet(0.5 * (low + high) + self.noise(0.5 * (high - low)), low, high)

    def label(self, text: str) -> int:
        if text not in self.labels:
            self.labels.append(text)
        return self.labels.index(text)

    def _state(self, code: int, margin: Real, text: str, hint: Real) -> None:
        if (key := (code, values.operand(self.graph, margin))) not in self._made:
            self._made.add(key)
            values.state(self.graph, code, margin, self.label(text), hint)
