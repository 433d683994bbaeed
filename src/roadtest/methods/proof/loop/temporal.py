"""Requirements in temporal logic: what follows for certain from the truth of each condition over a cell."""

import math
from collections.abc import Sequence

import numpy as np

from roadtest.core.arrays import Floats, Integers, Mask
from roadtest.logic import windows
from roadtest.logic.formula import Connective, Formula, Negation, Predicate, Quantifier, Until, Window


class Certainty:
    """Three-valued monitoring, of cells whose tests have from `sure` to `possible` samples."""

    def __init__(
        self, predicates: Sequence[Predicate], shown: Floats, sure: Integers, possible: Integers, dt: float
    ) -> None:
        """`shown` has the range of each truth value less a half: (cell, sample, predicate, low or high)."""
        self._shown, self._index = shown, {predicate: at for at, predicate in enumerate(predicates)}
        self._samples, self._dt = np.arange(shown.shape[1]), dt
        self._clock = windows.Clock(np.round(self._samples * dt, 12))
        self._sure, self._possible = self._samples < sure[:, None], self._samples < possible[:, None]
        self._last = sure[:, None] - 1

    def at_start(self, formula: Formula, truth: bool) -> Mask:
        """Whether it has this truth in every test, however a test might have gone on."""
        return np.asarray(self._series(formula, truth)[:, 0])

    def _series(self, formula: Formula, truth: bool) -> Mask:
        match formula:
            case Predicate():
                low, high = np.moveaxis(self._shown[:, :, self._index[formula]], -1, 0)
                return np.asarray(low > 0 if truth else high < 0)
            case Negation():
                return self._series(formula.operand, not truth)
            case Connective(_, operator, left, right):
                first, second = self._series(left, truth != (operator == "=>")), self._series(right, truth)
                return first & second if (operator == "and") == truth else first | second
            case Quantifier(_, every, past, window, operand):
                always, own = np.ones_like(self._sure), self._series(operand, truth)
                if every != truth:
                    return self._until(always, own & (self._sure | past), window, past)
                return ~self._until(always, ~own & self._possible, window, past) & self._closed(window, past)
        assert isinstance(formula, Until)
        hold, goal = self._series(formula.hold, truth), self._series(formula.goal, truth)
        if truth:
            return self._until(hold, goal & (self._sure | formula.past), formula.window, formula.past)
        broken = self._until(np.ones_like(hold), hold & self._sure, Window(), past=False)
        missed = ~self._until(~hold, ~goal & self._possible, formula.window, formula.past)
        return missed & (broken | self._closed(formula.window, formula.past))

    def _until(self, hold: Mask, goal: Mask, window: Window, past: bool) -> Mask:
        way, clock = (-1, self._clock.mirrored) if past else (1, self._clock)
        signs = [np.where(own, 1.0, -1.0)[:, ::way] for own in (hold, goal)]
        return np.asarray(windows.until(signs[0], signs[1], clock.spans(window))[:, ::way] > 0)

    def _closed(self, window: Window, past: bool) -> Mask:
        """An operator with no end ranges over the test."""
        if past or window.high == math.inf:
            return np.full(self._sure.shape, past or not window.low)
        return np.asarray(self._samples + math.ceil(window.high / self._dt - 1e-9) <= self._last)
