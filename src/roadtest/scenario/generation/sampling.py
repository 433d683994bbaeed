"""Rejection sampling, in which a stage that fails is tried again before the whole row is given up."""

from dataclasses import replace

import numpy as np

from roadtest.core.arrays import Integers
from roadtest.scenario.generation.algebra import SLACK
from roadtest.scenario.generation.program import Stage
from roadtest.scenario.generation.steps import Context, Values

_MOST_ROUNDS = 8


def sample(stage: Stage, given: Values, context: Context) -> tuple[Values, Integers]:
    """The stage's outputs for the rows that it could complete, and which rows those are."""
    with np.errstate(all="ignore"):
        return _attempt(stage, given, context)


def take(values: Values, rows: Integers) -> Values:
    return {
        name: value[rows] if isinstance(value, np.ndarray) and value.ndim else value
        for name, value in values.items()
    }


def _attempt(stage: Stage, given: Values, context: Context) -> tuple[Values, Integers]:
    values, rows = dict(given), np.arange(context.rows)
    excess = np.zeros(len(rows))

    def keep(kept: Integers) -> None:
        nonlocal values, rows, excess, context
        if len(kept) < len(rows):
            values, rows = take(values, kept), rows[kept]
            excess, context = np.zeros(len(rows)), replace(context, rows=len(rows))

    for part in stage.parts:
        if isinstance(part, Stage) or getattr(part, "costly", False):
            keep(np.flatnonzero(excess <= SLACK))
            if not len(rows):
                return {name: np.empty(0) for name in stage.outputs}, rows
        if isinstance(part, Stage):
            made, kept = _retry(part, {name: values[name] for name in part.inputs}, context)
            keep(kept)
            values |= made
        elif (result := part.run(values, context)) is not None:
            np.maximum(excess, result, out=excess)
    values = {name: values[name] for name in stage.outputs}
    keep(np.flatnonzero(excess <= SLACK))
    return values, rows


def _retry(stage: Stage, given: Values, context: Context) -> tuple[Values, Integers]:
    made, rows = _attempt(stage, given, context)
    first_rate = rate = len(rows) / context.rows
    parts, done = [made], [rows]
    pending = np.ones(context.rows, dtype=bool)
    pending[rows] = False
    for _ in range(_MOST_ROUNDS if stage.draws else 0):
        waiting = np.flatnonzero(pending)
        # What fails again and again is doomed by an earlier stage.
        if len(waiting) <= 0.02 * context.rows or rate <= first_rate / 3 or rate < 0.05:
            break
        made, rows = _attempt(stage, take(given, waiting), replace(context, rows=len(waiting)))
        rate = len(rows) / len(waiting)
        pending[waiting[rows]] = False
        parts.append(made)
        done.append(waiting[rows])
    if len(parts) == 1:
        return parts[0], done[0]
    order = np.argsort(np.concatenate(done))
    joined = {
        name: np.concatenate(
            [
                np.broadcast_to(part[name], len(rows)) if np.ndim(part[name]) == 0 else part[name]
                for part, rows in zip(parts, done, strict=True)
            ]
        )[order]
        for name in stage.outputs
    }
    return joined, np.flatnonzero(~pending)
