"""By how much a formula holds at each sample. docs/requirements.md states the semantics."""

import math
from typing import NamedTuple

import numpy as np

from roadtest.core.arrays import Floats
from roadtest.core.errors import InputError
from roadtest.logic import even_windows, windows
from roadtest.logic.evaluation import evaluate
from roadtest.logic.formula import (
    Connective,
    Formula,
    Negation,
    Predicate,
    Quantifier,
    Until,
    Window,
    parts_of,
)
from roadtest.logic.recording import Block, Recording

WORST, CUT, BEST = -1, 0, 1
"""Outlooks: what follows the trace is as bad for the formula as can be, is nothing, or is as good."""


class Finding(NamedTuple):
    """A part of a formula, as text, at a time."""

    part: str
    time: float


def robustness_of(formula: Formula, recording: Recording) -> Floats:
    """At the first sample of each trace. Raises InputError where a value is undefined."""
    result = np.empty(recording.traces)
    for traces, block in recording.blocks():
        monitor = Monitor(block)
        result[traces.start : traces.stop] = monitor.at_start(formula)
        if monitor.undefined:
            row, (part, time) = min(monitor.undefined.items())
            trace = f" of trace {traces[row]}" if recording.is_batch else ""
            remedy = "A signal is NaN there, or the arithmetic has no result, as in 0/0. Fill or cut the gap."
            raise InputError(f"'{part}' is NaN at {time:g} s{trace}", None, remedy)
    return result


class Monitor:
    """Reads formulas on one block. Results for the rows in `undefined` mean nothing."""

    def __init__(self, block: Block) -> None:
        self.block, self.clock = block, block.clock
        self.undefined: dict[int, Finding] = {}

    def at_start(self, formula: Formula) -> Floats:
        """The first column of `series`, without working out the others where that is simple."""
        match formula:
            case Negation():
                return -self.at_start(formula.operand)
            case Connective():
                return _join(formula.operator, self.at_start(formula.left), self.at_start(formula.right))
            case Quantifier(past=False):
                seen = slice(*self.clock.seen_from(0, formula.window))
                if (found := self._extreme_in_stretches(formula, seen)) is not None:
                    return found
                return self.block.extreme(self.series(formula.operand), seen, least=formula.every)
        return self.series(formula)[:, 0]

    def _extreme_in_stretches(self, formula: Quantifier, seen: slice) -> Floats | None:
        """For a whole simulated batch, which is too large for the cache. None if that does not serve."""
        whole = self.block.samples is not None and (seen.start, seen.stop) == (0, self.block.shape[1])
        if not whole or any(isinstance(each, Quantifier | Until) for each in parts_of(formula.operand)):
            return None
        found = np.full(self.block.traces, math.inf if formula.every else -math.inf)
        for block in self.block.stretches():
            monitor = Monitor(block)
            own = block.extreme(monitor.series(formula.operand), slice(0, None), least=formula.every)
            found = _join("and" if formula.every else "or", found, own)
            if monitor.undefined:
                return None
        return found

    def series(self, formula: Formula, outlook: int = CUT) -> Floats:
        """An array of the shape (traces, samples), which may be the user's own: it is only to be read."""
        match formula:
            case Predicate():
                return self.margin(formula)
            case Negation():
                return -self.series(formula.operand, -outlook)
            case Connective():
                left = self.series(formula.left, -outlook if formula.operator == "=>" else outlook)
                return _join(formula.operator, left, self.series(formula.right, outlook))
            case Quantifier():
                values = self.series(formula.operand, outlook)
                result = self.extreme(values, formula.window, formula.past, least=formula.every)
                if not formula.past and outlook == (WORST if formula.every else BEST):
                    np.copyto(result, outlook * math.inf, where=self.block.still_open(formula.window))
                return result
        return self._until(formula, outlook)

    def margin(self, predicate: Predicate) -> Floats:
        values: Floats = evaluate(predicate.margin, self.block.read)
        has_nan = math.isnan(np.min(values))
        if np.shape(values) != self.block.shape:
            values = np.broadcast_to(values, self.block.shape)
        if has_nan:
            missing = self.block.ended(np.isnan(values), False)
            for row in np.flatnonzero(missing.any(axis=1)).tolist():
                time = float(self.clock.time[missing[row].argmax()])
                self.undefined.setdefault(row, Finding(predicate.text, time))
        return values

    def extreme(self, values: Floats, window: Window, past: bool, least: bool) -> Floats:
        if not past:
            values = self.block.ended(values, math.inf if least else -math.inf)
        if offsets := self.clock.offsets(window):
            return even_windows.extreme(values, *offsets, past, least)
        if past:
            return windows.extreme(values[:, ::-1], self.clock.mirrored.spans(window), least)[:, ::-1]
        return windows.extreme(values, self.clock.spans(window), least)

    def _until(self, formula: Until, outlook: int) -> Floats:
        hold, goal = self.series(formula.hold, outlook), self.series(formula.goal, outlook)
        hold, goal = self.block.ended(hold, math.inf), self.block.ended(goal, -math.inf)
        if formula.past:
            spans = self.clock.mirrored.spans(formula.window)
            return windows.until(hold[:, ::-1], goal[:, ::-1], spans)[:, ::-1]
        result = windows.until(hold, goal, self.clock.spans(formula.window))
        if outlook == BEST:
            # The goal may come right after the trace, if `hold` lasts to its end.
            lasting = np.minimum.accumulate(hold[:, ::-1], axis=1)[:, ::-1]
            np.maximum(result, lasting, out=result, where=self.block.still_open(formula.window))
        return result


def _join(operator: str, left: Floats, right: Floats) -> Floats:
    if operator == "=>":
        negated = -left
        return np.maximum(negated, right, out=negated)
    return np.minimum(left, right) if operator == "and" else np.maximum(left, right)
