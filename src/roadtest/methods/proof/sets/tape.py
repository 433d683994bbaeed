"""A recorded computation, ready to run on cells."""

import math
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from roadtest.core.arrays import Floats, Integers, Mask
from roadtest.core.compiled import inlined, kernel
from roadtest.methods.proof.sets import codes as op
from roadtest.methods.proof.sets import facts, machine, operations, reduction
from roadtest.methods.proof.sets import forms as affine
from roadtest.methods.proof.sets.lanes import LANES
from roadtest.methods.proof.sets.operations import MATTERS, SWITCHES, WEIGHED
from roadtest.methods.proof.sets.vectors import CHUNK, new_rows

_SPARE_SYMBOLS, _DEPTH = 40, 32
_JOINS = 4
"""The flag of a condition that is made of guards."""


@dataclass(frozen=True, slots=True)
class Findings:
    reports: Integers
    """Of the shape (cell, field), with the fields of `machine`."""
    slopes: Floats
    noise: Floats
    shown: Floats
    """Of the shape (cell, output, low or high). What was not reached is unbounded."""
    told: Floats
    """Of the shape (cell, form, field), with the fields of `machine`, for the tape's `inputs`."""

    @property
    def status(self) -> Integers:
        return self.reports[:, machine.STATUS]


@dataclass(frozen=True, slots=True)
class Care:
    """A run that keeps facts. It takes some five times as long, and far less is lost at guards and limits."""

    memory: int = 16
    """How many facts outlast a step, if it made fewer."""
    parts: Integers | int = 1
    since: Integers | int = 0
    """From this sample on, the set is cut at each guard that is open, into at most so many parts."""


class Tape:
    def __init__(self, nodes: Integers, constants: Floats, tables: Floats, floor: float) -> None:
        """A node is a code and three operands: earlier nodes, or for a constant -1 less its index."""
        scratch = np.zeros((5, len(nodes) + facts.RESERVED + 1), dtype=np.int64)
        kept, self.samples, listed, self.outputs, self.forms_told = _find_last_uses(
            nodes, scratch[0], scratch[1]
        )
        code: NDArray[Any] = np.zeros((kept, 6), dtype=np.int32)
        self._live: NDArray[Any] = np.zeros(listed, dtype=np.int64)
        self._registers, inputs = _allocate(nodes, scratch, code, self._live)
        self.inputs: Integers = scratch[1, :inputs].copy()
        """The parameters on which anything depends."""
        # An index that cannot be negative costs the kernel less.
        self._code: NDArray[Any] = code.view(np.uint32)
        self._tables, self._floor = tables, floor
        self._forms = np.zeros((self._registers + len(constants), affine.FIELDS))
        _enter_constants(constants, self._forms[self._registers :])

    def __len__(self) -> int:
        return len(self._code)

    def equals(self, other: "Tape") -> bool:
        pairs = (self._code, other._code), (self._forms, other._forms), (self._tables, other._tables)
        return all(np.array_equal(own, its, equal_nan=True) for own, its in pairs)

    def run(
        self,
        low: Floats,
        high: Floats,
        persists: Mask | bool = False,
        workers: int = 1,
        care: Care | None = None,
        until: Integers | int = 0,
    ) -> Findings:
        """`low` and `high` have the shape (cell, parameter). After `until` samples, unless that is 0, a cell
        is given up as unknown, with no doubt.
        """
        cells, parameters = len(low), len(self.inputs)
        width, orders = (
            CHUNK * ((parameters + _SPARE_SYMBOLS + CHUNK // 2) // CHUNK),
            np.zeros((cells, machine.ORDERS), np.int64),
        )
        orders[:, machine.PERSISTS], orders[:, machine.UNTIL] = persists, until
        if care and width <= LANES:
            width, orders[:, machine.MEMORY], orders[:, machine.PARTS] = LANES, care.memory, care.parts
            orders[:, machine.CUTS_FROM] = care.since
        reports, hints = np.zeros((cells, machine.REPORT), dtype=np.int64), np.zeros((cells, 2, parameters))
        shown = np.full((cells, self.outputs, 2), np.inf)
        shown[..., 0] = -np.inf
        told = np.zeros((cells, self.forms_told, machine.MULTIPLES + 2 * parameters))
        given = [ends.take(self.inputs, axis=1).astype(np.float64, copy=False) for ends in (low, high)]
        state = self._registers * (affine.FIELDS + width) + width * parameters
        state += facts.TABLE_ROWS * LANES + operations.PLACE

        def run_part(part: slice) -> None:
            machine.run_cells(
                self._code,
                self._live,
                self._tables,
                self._floor,
                given[0][part],
                given[1][part],
                orders[part],
                facts.new_pool(self._forms.copy(), new_rows(self._registers, width)),
                np.eye(width, parameters),
                np.zeros((reduction.WORK + width + self._registers, width)),
                np.zeros(operations.PLACE, dtype=np.int64),
                np.empty((_DEPTH if care and np.max(care.parts) > 1 else 0, state)),
                reports[part],
                hints[part],
                shown[part],
                told[part],
            )

        if workers == 1 or cells < 2:
            run_part(slice(None))
        else:
            size = -(-cells // (4 * workers))
            with ThreadPoolExecutor(workers) as pool:
                list(pool.map(run_part, [slice(first, first + size) for first in range(0, cells, size)]))
        spread = np.zeros((2, *low.shape))
        spread[:, :, self.inputs] = hints.swapaxes(0, 1)
        return Findings(reports, spread[machine.SLOPES], spread[machine.NOISE], shown, told)


@kernel
def _find_last_uses(nodes: Integers, last_use: Integers, flags: Integers) -> tuple[int, ...]:
    """It stays 0 for a node on which no statement depends.

    Counts the nodes to keep, the steps, the registers that all steps inherit, the outputs and the forms told.
    """
    kept = steps = listed = outputs = told = waiting = 0
    next_step = len(nodes)
    for at in range(len(nodes) - 1, -1, -1):
        code = nodes[at, 0]
        kept, waiting = kept + (last_use[at] > 0 or code >= op.STEP), waiting - (last_use[at] > 0)
        if code == op.STEP:
            steps, listed, next_step = steps + 1, listed + waiting + LANES, at
        if flags[at] and last_use[at] > next_step:
            flags[at] |= MATTERS
        if code >= op.SHOWS:
            outputs = max(outputs, nodes[at, 2] + 1)
        if code == op.TELLS:
            told = max(told, nodes[at, 2] + 1)
        if code > op.STEP or (last_use[at] > 0 and code != op.INPUT):
            for place in range(1, 4, 2 if code > op.STEP else 1):
                if nodes[at, place] >= 0 and last_use[nodes[at, place]] == 0:
                    last_use[nodes[at, place]], waiting = at, waiting + 1
                if nodes[at, place] >= 0 and code > op.STEP and place == 1:
                    flags[nodes[at, place]] |= WEIGHED if code == op.WEIGHS else MATTERS
                elif nodes[at, place] >= 0 and code != op.HULL:
                    flags[nodes[at, place]] |= flags[at] & (MATTERS | WEIGHED)
            switches = code == op.WHERE or (op.MAXIMUM <= code <= op.MINIMUM and flags[at] & _JOINS)
            for place in range(1, 2 if code == op.WHERE else 3):
                if switches and flags[at] & MATTERS and nodes[at, place] >= 0:
                    is_guard = op.LESS <= nodes[nodes[at, place], 0] <= op.AT_MOST
                    flags[nodes[at, place]] |= SWITCHES if is_guard else _JOINS
    return kept, steps, listed, outputs, told


@kernel
def _allocate(nodes: Integers, scratch: Integers, code: Integers, live: Integers) -> tuple[int, int]:
    """Give each result a register that none of its operands has. Counts them, and the inputs.

    `scratch` begins with the last uses and the flags. The inputs' parameters take the place of the flags.
    """
    last_use, flags, register_of, free, busy = scratch[0], scratch[1], scratch[2], scratch[3], scratch[4]
    registers, spare, listed, line = facts.RESERVED, 0, 0, -1
    busy[facts.FIRST : facts.RESERVED] = 1
    for at in range(len(nodes)):
        kind = nodes[at, 0]
        if kind < op.STEP and not last_use[at]:
            continue
        line += 1
        code[line, 0], code[line, 5] = kind, flags[at]
        if kind == op.STEP:
            code[line, 2] = listed
            for register in range(registers):
                if busy[register]:
                    live[listed] = register
                    listed += 1
            code[line, 3] = listed
            continue
        if kind < op.STEP:
            if spare:
                spare -= 1
                register_of[at] = free[spare]
            else:
                register_of[at] = registers
                registers += 1
            code[line, 1], busy[register_of[at]] = register_of[at], 1
        for place in range(1, 4):
            operand = code[line, 1 + place] = nodes[at, place]
            if operand >= 0 and kind != op.INPUT and (place != 2 or kind < op.STEP):
                register = code[line, 1 + place] = register_of[operand]
                if last_use[operand] == at and busy[register]:
                    free[spare], busy[register] = register, 0
                    spare += 1
    return registers, _number_operands(code, registers, flags)


@inlined
def _number_operands(code: Integers, registers: int, inputs: Integers) -> int:
    """The constants follow the registers, and the inputs are numbered as they come."""
    count = 0
    for line in range(len(code)):
        for place in range(2, 5):
            if code[line, place] < 0:
                code[line, place] = registers - 1 - code[line, place]
        if code[line, 0] == op.INPUT:
            inputs[count], code[line, 2], count = code[line, 2], count, count + 1
    return count


@kernel
def _enter_constants(constants: Floats, forms: Floats) -> None:
    for index, own in enumerate(constants):
        if own == own:
            affine.settle(forms, index, own, own)
        else:
            affine.settle(forms, index, -math.inf, math.inf)
