"""What the standard's movement actions have in common."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace

from roadtest.core.errors import InputError
from roadtest.core.units import TIME, Dimension
from roadtest.language.declarations.types import Enumeration, Number
from roadtest.language.lowering.arguments import Arguments
from roadtest.language.lowering.movement import free_parameter
from roadtest.language.lowering.scope import Scope
from roadtest.logic.expression import Constant, Expression, apply
from roadtest.scenario.environment import CONDITIONS
from roadtest.scenario.model import At, Origin, Phase, Relation, Span, Until, branch_of
from roadtest.scenario.relations import Modifiers

RATES = ("rate_profile", "rate_peak")


def duration_in(arguments: Arguments) -> Span | None:
    if "duration" not in arguments:
        return None
    span = arguments.span("duration", Number(TIME))
    low, high = (end.value if isinstance(end, Constant) else 1 for end in (span.low, span.high))
    if low < 0 or high <= 0:
        raise InputError("a duration must be above 0", arguments["duration"].location, "Give a longer time.")
    return span


def exactly(value: Expression) -> Span:
    return Span(value, value)


def declare_branches(scope: Scope, names: Sequence[str], origin: Origin) -> None:
    """The parameter of the scope's phase, a `one_of`."""
    column = branch_of(scope.phase).name
    if scope.draft.columns.claim(column) != column:
        raise InputError(f"'{column}' is taken by a parameter", origin.location, "Rename it, or the label.")
    of = Enumeration(column, {name: index for index, name in enumerate(names)}, tuple(names))
    scope.draft.parameter(column, of, origin.location)


@contextmanager
def in_branch(scope: Scope, index: int) -> Iterator[None]:
    guard, outer = apply("==", branch_of(scope.phase), index), {*scope.draft.parameters, *CONDITIONS}
    with scope.draft.constraints.only_if(guard, outer):
        yield


@dataclass(frozen=True, slots=True)
class Invocation:
    """One use of an action by a vehicle."""

    arguments: Arguments
    phase: Phase
    """A plain drive with its name and duration."""

    @property
    def actor(self) -> str:
        assert self.phase.actor
        return self.phase.actor

    def at(self, at: At = "all") -> Modifiers:
        return Modifiers(self.actor, self.phase.origin, at)

    def requiring(self, *relations: Relation) -> Phase:
        self.arguments.scope.draft.relations[self.phase.name] += relations
        return self.phase

    def reaching(self, relation: Relation, *others: Relation) -> Phase:
        """It ends when it first gets to the one value of a relation at its end."""
        reached = apply("==", relation.measure, relation.span.low * relation.scale)
        return replace(
            self.requiring(relation, *others), until=Until(reached, self.phase.origin, required=False)
        )

    def part(self, name: str) -> "Invocation":
        own = self.arguments.scope.draft.phase(f"{self.phase.name}.{name}", self.phase.origin.location)
        return replace(self, phase=replace(self.phase, name=own, duration=None))

    def value(self, name: str, dimension: Dimension) -> Expression:
        """An argument, or a value in its range."""
        return free_parameter(
            self.arguments, name, Number(dimension), self.arguments.span(name, Number(dimension))
        )

    def kept(self, name: str, dimension: Dimension, span: Span) -> Span:
        """Whichever value in a span the plan comes with."""
        value = free_parameter(self.arguments, name, Number(dimension), span)
        self.arguments.scope.draft.implied.add(value)
        return exactly(value)

    def profile(self, *supported: str) -> str:
        return self.arguments.member("rate_profile", "dynamic_profile", ("none", *supported))

    def peak(self, dimension: Dimension) -> Expression | None:
        if "rate_peak" not in self.arguments:
            return None
        peak = self.value("rate_peak", dimension)
        if isinstance(peak, Constant) and not peak.value:
            raise InputError(
                "'rate_peak' cannot be 0", self.arguments["rate_peak"].location, "Give a higher rate."
            )
        if isinstance(peak, Constant):
            return Constant(abs(peak.value))
        self.arguments.scope.draft.constraints.add(apply("<", 0.0, peak), self.phase.origin)
        return peak

    def open_peak(self, dimension: Dimension, usual: tuple[float, float]) -> Expression:
        """A rate in its `usual` range, or whatever a stated duration calls for."""
        low, high = (0.01, 10 * usual[1]) if self.phase.duration else usual
        return free_parameter(
            self.arguments, "rate_peak", Number(dimension), Span(Constant(low), Constant(high))
        )


@dataclass(frozen=True, slots=True)
class Action:
    lower: Callable[[Invocation], Phase]
    ordered: tuple[str, ...] = ()
    named: tuple[str, ...] = ()
