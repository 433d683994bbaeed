"""Completing partial rows as the generator would have drawn the rest, or finding that they are infeasible."""

from collections.abc import Mapping

import numpy as np

from roadtest.core.arrays import Columns, Floats, Integers, Mask
from roadtest.logic.evaluation import Interval
from roadtest.scenario.environment import MMPH, RAIN, SNOW
from roadtest.scenario.generation.generator import Generator
from roadtest.scenario.generation.pins import SEED
from roadtest.scenario.generation.sampling import sift
from roadtest.scenario.generation.search import ALMOST_ONE
from roadtest.scenario.generation.space import SOURCE
from roadtest.scenario.generation.steps import SHARE, Context, Draw

_MOST_ROWS = 200_000
_SLOW, _MOST_SIFTED = 0.1, 2048
"""`sift` tries each row less often when it is given many, which matters if a source keeps few."""


def drawn_ranges(generator: Generator) -> dict[str, Interval]:
    """The columns that can be given, each with the range that some test gives it."""
    ranges: dict[str, Interval] = {}
    for _, source in generator.sources:
        program = source.cube.program
        for name in (*(draw.name for draw in program.stage.draws), *program.algebra.fixed):
            low, high = source.cube.bounds[name]
            known = ranges.get(name, (low, high))
            ranges[name] = min(low, known[0]), max(high, known[1])
    return {name: own for name, own in ranges.items() if name in generator.columns}


def least_kept(generator: Generator) -> float:
    """The share of its tries that the slowest source turns into tests."""
    return max(min(source.share_kept for _, source in generator.sources), 1e-3)


def complete(
    generator: Generator, given: Columns, shares: Mapping[str, Floats], rng: np.random.Generator
) -> tuple[Columns, Mask]:
    """The rows, without seeds, and which of them exist.

    `shares` stand in for the first random numbers of the other draws, and of the choice of source. If they
    are uniform, the rows are as the generator draws them; yet a method can steer them.
    """
    count = len(shares[SOURCE])
    rows = {name: np.full(count, np.nan) for name in generator.columns if name != SEED}
    suits = np.array([_suits(generator, index, given) for index in range(len(generator.sources))])
    weights = np.cumsum((np.broadcast_to(suits.T, (count, len(suits))) * generator.shares), axis=1)
    waiting, found = np.flatnonzero(weights[:, -1] > 0), np.zeros(count, dtype=np.bool_)
    rarest = least_kept(generator)
    # The last tries may come from any source.
    for attempt, tries in enumerate((1, 4 / rarest, 12 / rarest)):
        # A row gets all its tries however many rows there are, or its feasibility would depend on them.
        left = int(tries)
        while left and len(waiting):
            each = max(min(left, _MOST_ROWS // len(waiting), int(1 / rarest) * 4), 1)
            tried, left = np.repeat(waiting, each), left - each
            picks = rng.random(len(tried)) if attempt == 2 else np.minimum(shares[SOURCE][tried], ALMOST_ONE)
            sources = np.sum(weights[tried] <= (picks * weights[tried, -1])[:, None], axis=1)
            for index in np.unique(sources).tolist():
                own = tried[sources == index]
                for part in np.array_split(own, 1 + len(own) // _MOST_SIFTED * (rarest < _SLOW)):
                    _fill(
                        generator,
                        index,
                        part[~found[part]],
                        given,
                        {} if attempt else shares,
                        rng,
                        rows,
                        found,
                    )
            waiting = waiting[~found[waiting]]
    return rows, found


def _rounding(name: str) -> float:
    """In m/s, the usual allowance would take a drizzle for none."""
    return 1e-9 * (MMPH if name in (RAIN.name, SNOW.name) else 1.0)


def _suits(generator: Generator, index: int, given: Columns) -> Mask:
    bounds = generator.sources[index][1].cube.bounds
    within = [
        (values >= bounds[name][0] - _rounding(name)) & (values <= bounds[name][1] + _rounding(name))
        for name, values in given.items()
        if name in bounds
    ]
    return np.atleast_1d(np.all(within, axis=0))


def _fill(
    generator: Generator,
    index: int,
    tried: Integers,
    given: Columns,
    shares: Mapping[str, Floats],
    rng: np.random.Generator,
    rows: Columns,
    found: Mask,
) -> None:
    option, source = generator.sources[index]
    cube, program = source.cube, source.cube.program
    draws: dict[str, Draw] = {draw.name: draw for draw in program.stage.draws}
    held = {
        name: draws[name].share_of(own[tried], cube.bounds) for name, own in given.items() if name in draws
    }
    first = {name: own[tried] for name, own in shares.items() if name in draws}
    known = {SHARE + name: np.clip(own, 0.0, ALMOST_ONE) for name, own in (first | held).items()}
    context = Context(
        len(tried),
        cube.bounds,
        cube.style,
        lambda _, size: rng.random(size),
        False,
        {*first, *held},
        set(held),
    )
    made, kept = sift(program.stage.parts, program.algebra.fixed | known, context)
    if not len(kept):
        return
    # What this source works out from other values cannot be given.
    sound = np.ones(len(kept), dtype=np.bool_)
    for name, own in given.items():
        if name not in draws and (value := made.get(name)) is not None:
            sound &= np.isclose(value, own[tried[kept]], rtol=1e-9, atol=_rounding(name))
    done, chosen = np.unique(tried[kept][sound], return_index=True)
    found[done], labels = True, generator.labels(option, source)
    for name, column in rows.items():
        if (value := labels.get(name, made.get(name))) is not None:
            column[done] = np.broadcast_to(value + 0.0, len(kept))[sound][chosen]
