"""Recording a computation, one operation on single numbers at a time."""

import functools
import sys
from collections.abc import Iterator
from contextlib import contextmanager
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
        self._step_began = MOST_NODES
        self._counted: dict[int, int] = {}
        self._tables: list[Floats] = []
        self._refusal: InputError | None = None

    def constant(self, number: float) -> int:
        key = number if number == number else "nan"
        if (index := self._constants.get(key)) is None:
            self.constants.append(number)
            index = self._constants[key] = -len(self.constants)
        return index

    def node(self, code: int, x: int, y: int = NOTHING, z: int = NOTHING) -> int:
        if code == op.WHERE and y == z and y >= 0:
            return y
        if code == op.WHERE and x >= 0 and (limited := self._as_limit(x, y, z)) is not None:
            return limited
        if code < op.HULL and (guard := self._guard_to_keep(code, x, y, z)) is not None:
            sides = zip(*(self._sides(guard, each) for each in (x, y, z)), strict=True)
            x, (y, z), code = guard, [self.node(code, *side) for side in sides], op.WHERE
        key = (code, x, y, z)
        if (index := self._known.get(key)) is None:
            index = self._known[key] = self.append(*key)
        return index

    def append(self, code: int, x: int = NOTHING, y: int = NOTHING, z: int = NOTHING) -> int:
        """A node that is shared with no other."""
        if len(self.nodes) >= MOST_NODES:
            cause = f"the closed loop takes more than {MOST_NODES:,} operations"
            self.refuse(cause, "Use fewer and longer steps, or a smaller model.")
        if code == op.STEP:
            self._step_began, self._counted = len(self.nodes), {}
        self.nodes.append((code, x, y, z))
        return len(self.nodes) - 1

    def table(self, start: float, spacing: float, lower: Floats, upper: Floats) -> int:
        """Keep a band for LOOK_UP, and say where."""
        place = sum(map(len, self._tables))
        band = np.where(np.isnan(lower + upper)[:, None], [-np.inf, np.inf], np.stack([lower, upper], axis=1))
        self._tables.append(np.concatenate([[start, spacing, len(lower)], band.ravel()]))
        return place

    def tape(self, floor: float = 1e-9, extra: tuple[Node, ...] = (), without: tuple[int, ...] = ()) -> Tape:
        """`extra` statements come last; those with the codes in `without` are left out."""
        nodes = np.array([*self.nodes, *extra], dtype=np.int64).reshape(-1, 4)
        nodes[np.isin(nodes[:, 0], without)] = (op.ADD, NOTHING, NOTHING, NOTHING)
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
                yield
        except (Refusal, Exception):
            if self._refusal is None:
                raise
        if self._refusal:
            raise self._refusal

    def _as_limit(self, condition: int, x: int, y: int) -> int | None:
        """A choice that is a minimum, a maximum or both has no jump, and is enclosed far more
        tightly as such.
        """
        code, small, large, _ = self.nodes[condition]
        if code not in (op.LESS, op.AT_MOST):
            return None
        for kind, opposite, limit, own in (
            (op.MINIMUM, op.MAXIMUM, small, large),
            (op.MAXIMUM, op.MINIMUM, large, small),
        ):
            inner, *operands, _ = self.nodes[y] if y >= 0 else (None, 0, 0, 0)
            other = sum(operands) - own
            if x == limit and y != own and inner == opposite and own in operands and max(limit, other) < 0:
                low, high = (
                    self.constants[-1 - end] for end in (limit, other)[:: 1 if kind == op.MAXIMUM else -1]
                )
                own = y if low <= high else own
            if (x, y) == (limit, own):
                return self.node(kind, max(x, y), min(x, y))
        return None

    def _guard_to_keep(self, code: int, x: int, y: int, z: int) -> int | None:
        """A guard on whose two sides to work apart: what follows a join is enclosed far less tightly."""
        if self.cut is not None and (code, x) != (op.WHERE, self.cut):
            for operand in (x, y, z):
                if operand >= 0 and self.nodes[operand][:2] == (op.WHERE, self.cut):
                    return self.cut
        if code == op.WHERE and 1 < self._ways(x) <= _MOST_WAYS:
            return self.nodes[x][1]
        if code in (op.MAXIMUM, op.MINIMUM) or (code <= op.ABSOLUTE and code != op.WHERE and min(x, y) < 0):
            for operand in (x, y):
                if operand > self._step_began and 1 < self._ways(operand) <= _MOST_WAYS:
                    other = x + y - operand
                    if self._ways(other) == 1 or self.nodes[other][1] == self.nodes[operand][1]:
                        return self.nodes[operand][1]
        return None

    def _ways(self, operand: int) -> int:
        if operand <= self._step_began or self.nodes[operand][0] != op.WHERE:
            return 1
        if operand not in self._counted:
            self._counted[operand] = sum(map(self._ways, self.nodes[operand][2:]))
        return self._counted[operand]

    def _sides(self, guard: int, operand: int) -> tuple[int, int]:
        if operand >= 0 and self.nodes[operand][:2] == (op.WHERE, guard):
            return self._sides(guard, self.nodes[operand][2])[0], self._sides(guard, self.nodes[operand][3])[
                1
            ]
        return operand, operand
