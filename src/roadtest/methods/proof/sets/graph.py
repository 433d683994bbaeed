"""Recording a computation, one operation on single numbers at a time."""

import functools
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import Context, copy_context
from itertools import chain
from pathlib import Path
from typing import NoReturn

import numpy as np

from roadtest.core.arrays import Floats
from roadtest.core.errors import InputError, Location
from roadtest.methods.proof.sets import codes as op
from roadtest.methods.proof.sets.tape import Tape
from roadtest.simulation.drivers import interface

MOST_NODES, _MOST_WAYS = 2_500_000, 6
NOTHING = -1
"""The operand that an operation does not have: the constant 0."""
LIBRARIES = (
    str(Path(__file__).parents[1]),
    str(Path(np.__file__).parent),
    functools.__file__,
    interface.__file__,
)
"""What is refused there is the doing of whoever called them."""

Node = tuple[int, int, int, int]


class Refusal(BaseException):
    """No `except Exception` in the code that is being recorded can catch it."""


class Graph:
    """An operand is the number of a node, or for a constant a negative number."""

    def __init__(self) -> None:
        self.nodes: list[Node] = []
        self.constants: list[float] = [0.0]
        self.cut: int | None = None
        """A guard whose two sides are worked out apart, and joined only where a result leaves them."""
        self._known: dict[Node, int] = {}
        self._constants: dict[float | str, int] = {0.0: NOTHING}
        self._choices: dict[int, Node] = {}
        self._ways: dict[int, int] | None = None
        """Of each choice of this step, between how many values it is. None before the first step."""
        self._tables: list[Floats] = []
        self.quiet: Context | None = None
        """In this context NumPy ignores all errors. To compare it is far quicker than to ask."""
        self._refusal: InputError | None = None

    def constant(self, number: float) -> int:
        key = number if number == number else "nan"
        if (index := self._constants.get(key)) is None:
            self.constants.append(float(number))
            index = self._constants[key] = -len(self.constants)
        return index

    def node(self, code: int, x: int, y: int = NOTHING, z: int = NOTHING) -> int:
        choices = self._choices
        if code == op.WHERE:
            if y == z and y >= 0:
                return y
            if x >= 0 and (limited := self._as_limit(x, y, z)) is not None:
                return limited
        may_part = (x in choices or y in choices or z in choices) and code < op.HULL
        if may_part and (guard := self._guard_to_keep(code, x, y, z)) is not None:
            x, other_x = self._sides(guard, x) if x in choices else (x, x)
            y, other_y = self._sides(guard, y) if y in choices else (y, y)
            z, other_z = self._sides(guard, z) if z in choices else (z, z)
            y, z = self.node(code, x, y, z), self.node(code, other_x, other_y, other_z)
            code, x = op.WHERE, guard
        key, fresh = (code, x, y, z), len(self.nodes)
        if (index := self._known.setdefault(key, fresh)) == fresh:
            if fresh >= MOST_NODES:
                self._refuse_size()
            self.nodes.append(key)
            if code == op.WHERE:
                choices[index] = key
                if (ways := self._ways) is not None:
                    ways[index] = min(ways.get(y, 1) + ways.get(z, 1), _MOST_WAYS + 1)
        return index

    def append(self, code: int, x: int = NOTHING, y: int = NOTHING, z: int = NOTHING) -> int:
        """A node that is shared with no other."""
        if (index := len(self.nodes)) >= MOST_NODES:
            self._refuse_size()
        if code == op.STEP:
            self._ways = {}
        self.nodes.append((code, x, y, z))
        return index

    def forget_repeats(self) -> None:
        """No node from here on is shared with an earlier one."""
        self._known.clear()

    def table(self, start: float, spacing: float, lower: Floats, upper: Floats) -> int:
        """Keep a band for LOOK_UP, and say where."""
        place = sum(map(len, self._tables))
        band = np.where(np.isnan(lower + upper)[:, None], [-np.inf, np.inf], np.stack([lower, upper], axis=1))
        self._tables.append(np.concatenate([[start, spacing, len(lower)], band.ravel()]))
        return place

    def tape(self, floor: float = 1e-9, extra: tuple[Node, ...] = (), without: tuple[int, ...] = ()) -> Tape:
        """`extra` statements come last; those with the codes in `without` are left out."""
        numbers = chain.from_iterable(chain(self.nodes, extra))
        nodes = np.fromiter(numbers, np.int64, 4 * (len(self.nodes) + len(extra))).reshape(-1, 4)
        for code in without:
            nodes[nodes[:, 0] == code] = (op.ADD, NOTHING, NOTHING, NOTHING)
        return Tape(nodes, np.array(self.constants), np.concatenate([*self._tables, np.zeros(1)]), floor)

    def refuse(self, cause: str, remedy: str) -> NoReturn:
        """At the line that is being recorded."""
        frame = sys._getframe(1)
        while frame.f_back and frame.f_code.co_filename.startswith(LIBRARIES):
            frame = frame.f_back
        place = Location(frame.f_code.co_filename, frame.f_lineno)
        self._refusal = self._refusal or InputError(f"this cannot be proved: {cause}", place, remedy)
        raise Refusal

    @contextmanager
    def recording(self) -> Iterator[None]:
        """Raises InputError for what was refused, even if the recorded code went on."""
        try:
            with np.errstate(all="ignore"):
                self.quiet = copy_context()
                yield
        except (Refusal, Exception):
            if self._refusal is None:
                raise
        if self._refusal:
            raise self._refusal

    def _refuse_size(self) -> NoReturn:
        cause = f"the closed loop takes more than {MOST_NODES:,} operations"
        remedy = "Use fewer and longer steps (for a scenario, a longer --dt), or a smaller model."
        self._refusal = self._refusal or InputError(f"this cannot be proved: {cause}", None, remedy)
        raise Refusal

    def _as_limit(self, condition: int, limit: int, otherwise: int) -> int | None:
        """A choice that is a minimum, a maximum or both has no jump, and is enclosed far more
        tightly as such.
        """
        code, small, large, _ = self.nodes[condition]
        if (code != op.LESS and code != op.AT_MOST) or (limit != small and limit != large):
            return None
        kind, opposite, own = (
            (op.MINIMUM, op.MAXIMUM, large) if limit == small else (op.MAXIMUM, op.MINIMUM, small)
        )
        if otherwise != own:
            if otherwise < 0 or limit >= 0:
                return None
            inner, first, second, _ = self.nodes[otherwise]
            other = first + second - own
            if inner != opposite or (own != first and own != second) or other >= 0:
                return None
            low, high = (limit, other) if kind == op.MAXIMUM else (other, limit)
            if not self.constants[-1 - low] <= self.constants[-1 - high]:
                return None
        return self.node(kind, limit, otherwise) if limit > otherwise else self.node(kind, otherwise, limit)

    def _guard_to_keep(self, code: int, x: int, y: int, z: int) -> int | None:
        """A guard on whose two sides to work apart: what follows a join is enclosed far less tightly."""
        choices, ways = self._choices, self._ways
        if self.cut is not None and (code, x) != (op.WHERE, self.cut):
            for operand in (x, y, z):
                if operand in choices and choices[operand][1] == self.cut:
                    return self.cut
        if not ways:
            return None
        if code == op.WHERE:
            return choices[x][1] if x in ways and ways[x] <= _MOST_WAYS else None
        if op.MAXIMUM <= code <= op.MINIMUM or (code <= op.ABSOLUTE and (x < 0 or y < 0)):
            for operand, other in ((x, y), (y, x)):
                if operand in ways and ways[operand] <= _MOST_WAYS:
                    guard = choices[operand][1]
                    if other not in ways or choices[other][1] == guard:
                        return guard
        return None

    def _sides(self, guard: int, operand: int) -> tuple[int, int]:
        choices, first, second = self._choices, operand, operand
        while first in choices and choices[first][1] == guard:
            first = choices[first][2]
        while second in choices and choices[second][1] == guard:
            second = choices[second][3]
        return first, second
