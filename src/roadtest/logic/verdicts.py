"""Whether a trace meets a formula, and which part of the formula decided that, when."""

import math
from collections.abc import Iterator, Mapping
from typing import Literal, NamedTuple

import numpy as np

from roadtest.core.arrays import Floats, Mask
from roadtest.logic.evaluation import evaluate
from roadtest.logic.formula import Connective, Formula, Negation, Predicate, Quantifier, Until, Window
from roadtest.logic.recording import Block
from roadtest.logic.robustness import BEST, CUT, WORST, Finding, Monitor

_NEXT_TO_ZERO = float(np.finfo(float).tiny)


class Judgement(NamedTuple):
    verdict: Literal["passed", "failed", "undecided", "error"]
    robustness: float
    vacuous: bool = False
    part: str | None = None
    """What failed, is still open or is NaN; in a vacuous pass, what never came about."""
    time: float | None = None


class _Idle(NamedTuple):
    """A part that holds without asking anything of the traces in `rows`, since `cause` never came about."""

    part: Formula
    wanted: bool
    rows: Mask
    cause: str


def judge(formula: Formula, block: Block) -> Iterator[Judgement]:
    """One for each trace."""
    monitor, truth = Monitor(block), _Truth(block, {})
    robustness = monitor.at_start(formula).tolist()
    passed, failed = truth.series(formula, WORST)[:, 0] > 0, truth.series(formula, BEST)[:, 0] < 0
    vacuous = _vacuous(formula, truth, passed)
    for row, value in enumerate(robustness):
        if row in monitor.undefined:
            yield Judgement("error", math.nan, False, *monitor.undefined[row])
        elif passed[row]:
            yield Judgement("passed", value, row in vacuous, vacuous.get(row))
        elif failed[row]:
            yield Judgement("failed", value, False, *truth.blame(formula, row, 0, BEST))
        else:
            yield Judgement("undecided", value, False, *truth.blame(formula, row, 0, WORST))


class _Truth(Monitor):
    """Robustness that is never 0, so that its sign is the Boolean meaning: `0 >= 0` holds, `0 > 0` not.

    The parts in `denied` are taken not to be as wanted.
    """

    def __init__(self, block: Block, denied: Mapping[Formula, _Idle]) -> None:
        super().__init__(block)
        self._denied = denied
        self._known: dict[tuple[Formula, int], Floats] = {}

    def margin(self, predicate: Predicate) -> Floats:
        size = np.fmax(np.abs(super().margin(predicate)), _NEXT_TO_ZERO)
        return np.where(evaluate(predicate.condition, self.block.read) == 1, size, -size)

    def series(self, formula: Formula, outlook: int = CUT) -> Floats:
        key = formula, CUT if isinstance(formula, Predicate) else outlook
        if key not in self._known:
            values = super().series(formula, outlook)
            if idle := self._denied.get(formula):
                values = np.where(idle.rows[:, None], -math.inf if idle.wanted else math.inf, values)
            self._known[key] = values
        return self._known[key]

    def blame(self, formula: Formula, row: int, sample: int, outlook: int, sign: int = 1) -> Finding:
        """Follows the worst part and sample down, as long as a single one is at fault.

        `sign` is -1 under a negation, where the fault is to hold.
        """

        def values(part: Formula, sign: int) -> Floats:
            return np.asarray(self.series(part, sign * outlook)[row])

        suspects: list[tuple[Formula, int, int]] = []
        match formula:
            case Negation():
                suspects = [(formula.operand, sample, -sign)]
            case Connective(operator="=>"):
                suspects = [(formula.right, sample, sign)]
                suspects += [(formula.left, sample, 1)] if sign < 0 else []
            case Connective() if (formula.operator == "and") == (sign > 0):
                suspects = [(formula.left, sample, sign), (formula.right, sample, sign)]
            case Quantifier() if formula.every == (sign > 0):
                seen = self.clock.seen_from(sample, formula.window, formula.past)
                if seen.start < seen.stop:
                    worst = np.argmin(sign * values(formula.operand, sign)[seen])
                    suspects = [(formula.operand, seen.start + int(worst), sign)]
        margins = [each * values(part, each)[at] for part, at, each in suspects]
        if min(margins, default=0) < 0:
            part, sample, sign = suspects[margins.index(min(margins))]
            return self.blame(part, row, sample, outlook, sign)
        return Finding(formula.text if sign > 0 else f"not ({formula.text})", float(self.clock.time[sample]))

    def idle_parts(self, formula: Formula, read: Mask, wanted: bool) -> Iterator[_Idle]:
        """`read` marks the samples at which the whole formula asks for this part."""
        match formula:
            case Negation():
                yield from self.idle_parts(formula.operand, read, not wanted)
            case Connective(operator="=>"):
                triggered = read & (self.series(formula.left) > 0)
                if wanted:
                    yield _Idle(formula, wanted, _only_in(read, triggered), formula.left.text)
                yield from self.idle_parts(formula.left, read, not wanted)
                yield from self.idle_parts(formula.right, triggered, wanted)
            case Connective():
                yield from self.idle_parts(formula.left, read, wanted)
                yield from self.idle_parts(formula.right, read, wanted)
            case Quantifier():
                inside = self._reached(read, formula.window, formula.past)
                if formula.every == wanted:
                    yield _Idle(formula, wanted, _only_in(read, inside), formula.text)
                yield from self.idle_parts(formula.operand, inside, wanted)
            case Until():
                inside = self._reached(read, formula.window, formula.past)
                if not wanted:
                    yield _Idle(formula, wanted, _only_in(read, inside), formula.text)
                on_the_way = self._reached(read, Window(0.0, formula.window.high), formula.past)
                yield from self.idle_parts(formula.hold, on_the_way, wanted)
                yield from self.idle_parts(formula.goal, inside, wanted)

    def _reached(self, read: Mask, window: Window, past: bool) -> Mask:
        return self.extreme(read.astype(float), window, not past, least=False) > 0


def _only_in(these: Mask, not_those: Mask) -> Mask:
    return np.asarray(these.any(axis=1) & ~not_those.any(axis=1))


def _vacuous(formula: Formula, truth: _Truth, passed: Mask) -> dict[int, str]:
    """The rows that would not have passed without their idle parts, each with its cause."""
    start = np.zeros(truth.block.shape, bool)
    start[:, 0] = passed
    causes: dict[int, str] = {}
    denied = {}
    for idle in truth.idle_parts(formula, start, wanted=True):
        if idle.rows.any():
            denied[idle.part] = idle
            lost = idle.rows & (_Truth(truth.block, denied).series(formula, WORST)[:, 0] < 0)
            causes = dict.fromkeys(np.flatnonzero(lost).tolist(), idle.cause) | causes
    return causes
