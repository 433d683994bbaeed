"""A scenario, lowered: all that the generator, the director and the matcher know of it."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from roadtest.core.errors import Location
from roadtest.core.units import NUMBER, Dimension, Unit
from roadtest.logic.expression import Expression, Moment, Variable

ROAD_LANES = Variable("road.lanes")
"""How many lanes lead the scenario's way where the test is placed."""

At = Literal["start", "end", "all"]
Axis = Literal["position", "speed", "acceleration", "lane"]


@dataclass(frozen=True, slots=True)
class ValueType:
    """A choice (an enum or a string) has the index of one of its `members` as its value."""

    kind: Literal["real", "integer", "boolean", "choice"]
    dimension: Dimension = NUMBER
    members: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Origin:
    """Where a statement stands, and its text on one line."""

    location: Location
    text: str


@dataclass(frozen=True, slots=True)
class Parameter:
    """A column of the row. Its range follows from the constraints."""

    name: str
    type: ValueType
    origin: Origin


@dataclass(frozen=True, slots=True)
class Constraint:
    """A condition on parameters. Defaults that were overridden are gone by now."""

    condition: Expression
    origin: Origin


@dataclass(frozen=True, slots=True)
class Setting:
    """A `--set` of a name that the scenario does not declare, and that the generator may know."""

    name: str
    low: float
    high: float
    dimension: Dimension | None
    """None for bare numbers, which are in SI units."""
    origin: Origin


@dataclass(frozen=True, slots=True)
class Actor:
    """A vehicle. `category` is an index into `motion.categories.CATEGORIES`: constant, or of parameters."""

    name: str
    category: Expression
    origin: Origin


def length_of(actor: str) -> Variable:
    """Every actor has this column and `width_of`; neither is among the scenario's parameters."""
    return Variable(f"{actor}.length")


def width_of(actor: str) -> Variable:
    return Variable(f"{actor}.width")


@dataclass(frozen=True, slots=True)
class Span:
    """An inclusive range, of parameters; a single value has equal ends.

    The generator picks one value in it and holds it, unless it is a `band`, within which
    the value may vary (`speed_range`). Only a band may have an infinite end.
    """

    low: Expression
    high: Expression
    band: bool = False


@dataclass(frozen=True, slots=True)
class Relation:
    """`measure` lies in `span` times `scale`. Built by the functions of `scenario.relations`."""

    name: str
    actor: str
    reference: str | None
    axis: Axis | None
    """What the director steers to make it hold; None for a condition that only the plan provides for."""
    at: At | Literal["change", "steady"]
    """`change` is the measure at the end less that at the start; `steady` is that difference throughout."""
    measure: Expression
    span: Span
    scale: Expression
    gain: Expression
    """How the measure grows with the actor's own axis: 1 or -1."""
    factor: Expression
    """How much of the reference's axis counts."""
    tolerance: float
    origin: Origin
    either_way: bool = False
    """The span holds for the measure or for its negative: a side was left open."""


@dataclass(frozen=True, slots=True)
class Phase:
    """A node of the `do` tree. Names are unique in a scenario, and are part of column names."""

    name: str
    kind: Literal["serial", "parallel", "drive"]
    origin: Origin
    duration: Span | None = None
    children: tuple["Phase", ...] = ()
    relations: tuple[Relation, ...] = ()
    actor: str | None = None
    """Who drives, in a `drive`."""
    overlap: Literal["start", "equal"] = "start"

    def walk(self) -> Iterator["Phase"]:
        yield self
        for child in self.children:
            yield from child.walk()


@dataclass(frozen=True, slots=True)
class Item:
    """A `cover` or `record` item: the value of `expression` at `moment`."""

    name: str
    kind: Literal["cover", "record"]
    expression: Expression
    moment: Moment
    type: ValueType
    origin: Origin
    unit: Unit | None = None
    edges: tuple[float, ...] = ()
    """Bucket boundaries of a number, ascending, in SI units; empty if none were stated."""
    target: int = 1
    text: str = ""
    ignore: Expression | None = None
    illegal: Expression | None = None


@dataclass(frozen=True, slots=True)
class Cross:
    """Every combination of the buckets of the items with these names."""

    name: str
    kind: Literal["cover", "record"]
    items: tuple[str, ...]
    origin: Origin
    target: int = 1
    text: str = ""


@dataclass(frozen=True, slots=True)
class Scenario:
    name: str
    origin: Origin
    actors: tuple[Actor, ...]
    ego: str | None
    parameters: tuple[Parameter, ...]
    constraints: tuple[Constraint, ...]
    root: Phase
    items: tuple[Item, ...] = ()
    crosses: tuple[Cross, ...] = ()
    settings: tuple[Setting, ...] = ()
