"""How large a scenario may be. Past a limit it is refused, before it can exhaust time or memory."""

from collections.abc import Iterator
from contextlib import contextmanager

from roadtest.core.errors import InputError, Location
from roadtest.logic.expression import Expression, Operation, Sampled

FILE_BYTES = 1_000_000
FILES = 100
MIXED = 16
HEADER_OPTIONS = 3_000
NESTING = 64
"""Levels of blocks, operators, inheritance, method calls and sub-scenarios."""
EXPRESSION_TERMS = 10_000
FIELDS_IN_A_LINE = 100
ENUM_MEMBERS = 1_000
ACTORS = 64
PHASES = 500
PARAMETERS = 2_000
REQUIREMENTS = 1_000
ITEMS = 1_000
ITEM_BUCKETS = 1_000
CROSS_BUCKETS = 100_000
EXPANSION_STEPS = 100_000


def at_most(limit: int, count: float, what: str, location: Location) -> None:
    if not count <= limit:
        raise InputError(f"more than {limit:,} {what}", location, "That is Roadtest's limit: use fewer.")


def too_deep(location: Location) -> InputError:
    remedy = "Flatten it, and check that nothing contains or calls itself."
    return InputError(f"nested more than {NESTING} levels deep", location, remedy)


class Budget:
    """The work spent on expanding one scenario: a short text can stand for an enormous one."""

    def __init__(self) -> None:
        self._steps = 0
        self._depth = 0

    def spend(self, location: Location, steps: int = 1) -> None:
        self._steps += steps
        at_most(EXPANSION_STEPS, self._steps, "terms once everything is expanded", location)

    @contextmanager
    def deeper(self, location: Location) -> Iterator[None]:
        self.spend(location)
        if self._depth >= NESTING:
            raise too_deep(location)
        self._depth += 1
        try:
            yield
        finally:
            self._depth -= 1

    def admit(self, expression: Expression, location: Location) -> None:
        """Refuses an expression that is too large or deep for the code that walks it later."""
        level, terms = [expression], 0
        for _ in range(NESTING):
            terms += len(level)
            at_most(EXPRESSION_TERMS, terms, "terms in one expression", location)
            if not (level := [part for whole in level for part in _parts(whole)]):
                self.spend(location, terms // 10)
                return
        raise too_deep(location)


def _parts(expression: Expression) -> tuple[Expression, ...]:
    if isinstance(expression, Sampled):
        return expression.expression, expression.default
    return expression.operands if isinstance(expression, Operation) else ()
