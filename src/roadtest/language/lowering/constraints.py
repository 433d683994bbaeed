"""The constraints so far, with the standard's rule for overriding defaults."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

from roadtest.core.errors import InputError, Location
from roadtest.language.lowering.values import Word
from roadtest.logic.expression import (
    TRUE,
    Constant,
    Expression,
    Operation,
    Variable,
    all_of,
    apply,
    leaves,
    substitute,
)
from roadtest.scenario.model import Constraint, Origin


@dataclass(eq=False)
class _Entry:
    constraint: Constraint
    relied_on_at: Location | None = None


class Constraints:
    def __init__(self) -> None:
        self._entries: dict[_Entry, None] = {}
        self._defaults: dict[Expression, list[_Entry]] = defaultdict(list)
        self._equalities: dict[Expression, list[tuple[_Entry, Expression]]] = defaultdict(list)
        self._guard: Expression = TRUE
        self._outer: Collection[str] = ()

    @contextmanager
    def only_if(self, guard: Expression, outer: Collection[str]) -> Iterator[None]:
        """What is added meanwhile binds one branch of a `one_of`. `outer` names the other parameters."""
        before = self._guard, self._outer
        self._guard, self._outer = all_of(self._guard, guard), outer
        yield
        self._guard, self._outer = before

    @property
    def standing(self) -> list[Constraint]:
        return [entry.constraint for entry in self._entries]

    def add(
        self, condition: Expression, origin: Origin, *, default: bool = False, subject: Variable | None = None
    ) -> None:
        """`subject` is the parameter alone on the left of `==` or `in`: its earlier defaults give way.

        A default with a subject is that parameter's only, so `b: length = 2 * a` outlives a new `a`.
        """
        equation = isinstance(condition, Operation) and (condition.operator, condition.operands[0]) == (
            "==",
            subject,
        )
        # A branch's own parameter keeps its value in every test, as the matcher may try that branch.
        everywhere = equation and subject and subject.name not in self._outer
        entry = _Entry(Constraint(condition, origin, TRUE if everywhere else self._guard))
        if subject:
            self.remove_defaults(subject, origin.location)
            if isinstance(condition, Operation) and equation and entry.constraint.guard == TRUE:
                self._equalities[subject].append((entry, condition.operands[1]))
        self._entries[entry] = None
        if default:
            for parameter in [subject] if subject else leaves(condition):
                self._defaults[parameter].append(entry)

    def remove_defaults(self, parameter: Variable, location: Location) -> None:
        elsewhere = apply("not", self._guard) if parameter.name in self._outer else None
        if elsewhere:
            self._equalities.pop(parameter, None)
        for entry in self._defaults[parameter] if elsewhere else self._defaults.pop(parameter, ()):
            if entry.relied_on_at:
                cause = (
                    f"'{parameter.name}' cannot change here: {entry.relied_on_at} needs it to be a constant"
                )
                raise InputError(
                    cause, location, "Change it where it is declared, or pass it as an argument."
                )
            if elsewhere:
                entry.constraint = replace(entry.constraint, guard=all_of(entry.constraint.guard, elsewhere))
            else:
                self._entries.pop(entry, None)

    def fixed(self, expression: Expression, location: Location, depth: int = 8) -> Expression:
        """The expression with the values that equalities give its parameters; those must then stand."""
        values: dict[Expression, Expression] = {}
        for leaf in set(leaves(expression)) if depth else ():
            for entry, value in self._equalities.get(leaf, [])[-1:]:
                if entry in self._entries and isinstance(value, Constant | Word | Variable):
                    entry.relied_on_at = location
                    values[leaf] = self.fixed(value, location, depth - 1)
        return substitute(expression, lambda leaf: values.get(leaf, leaf))
