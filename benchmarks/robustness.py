"""`roadtest.robustness` beside sentil, in one run, and its cost by the length of a window.

Both start from the same NumPy arrays and a formula that is already parsed, and must give the same values.
sentil is timed twice: with the copy of the arrays into its own `Trace`, and without it.
Each figure is the best of several rounds, in processor time.
"""

import time
from collections.abc import Callable
from functools import partial

import numpy as np
import sentil

import roadtest
from roadtest.core.arrays import Floats

ROUNDS = 7
STEP = 0.05
SHAPES = {"2,000 traces of 400 samples": (2_000, 400), "One trace of a million samples": (1, 1_000_000)}
FORMULAS = (
    "always (x > 2)",
    "always (d < 6 => eventually[0, 6] (v > 20))",
    "always (x > 2 until[0, 3] v > 20)",
    "always (eventually[0, 2] (always[0, 1] (x > 2)))",
)
WINDOWED = ("always (eventually[0, {}] (x > 2))", "always (x > 2 until[0, {}] v > 20)")
WINDOW_SAMPLES = (10, 100, 10_000, 500_000)


def signals_of(shape: tuple[int, int]) -> dict[str, Floats]:
    """Slow waves with noise, each of which crosses its threshold."""
    random, clock = np.random.default_rng(0), np.arange(shape[1]) * STEP
    return {
        name: mean
        + 3 * np.sin(pace * clock + random.uniform(0, 7, (shape[0], 1)))
        + random.normal(0, 0.3, shape)
        for name, mean, pace in (("x", 5, 0.7), ("d", 8, 0.4), ("v", 20, 0.9))
    }


def seconds(work: Callable[[], object]) -> float:
    work()
    rounds = []
    for _ in range(ROUNDS):
        start = time.process_time()
        work()
        rounds.append(time.process_time() - start)
    return min(rounds)


def compare(formula: str, clock: Floats, signals: dict[str, Floats]) -> str:
    parsed = sentil.Formula.parse(formula.replace("=>", "implies"))
    used = {name: signals[name] for name in parsed.variables}

    def trace(row: int) -> sentil.Trace:
        return sentil.Trace(clock, {name: values[row] for name, values in used.items()})

    rows = range(len(signals["x"]))
    traces = [trace(row) for row in rows]
    np.testing.assert_array_equal(
        roadtest.robustness(formula, clock, used), [*map(parsed.robustness, traces)]
    )
    own = seconds(lambda: roadtest.robustness(formula, clock, used))
    whole = seconds(lambda: [parsed.robustness(trace(row)) for row in rows])
    bare = seconds(lambda: [parsed.robustness(each) for each in traces])
    millions = signals["x"].size / 1e6
    rates = f"{millions / own:,.0f} | {millions / whole:.1f} | {whole / own:.1f} | {bare / own:.1f}"
    return f"| `{formula}` | {rates} |"


def main() -> None:
    for title, shape in SHAPES.items():
        clock, signals = np.arange(shape[1]) * STEP, signals_of(shape)
        print(f"\n| {title} | Roadtest, M samples/s | sentil | Ratio | Without its copy |\n|{'---|' * 5}")
        for formula in FORMULAS:
            print(compare(formula, clock, signals))
    print(f"\n| ms, by the samples in a window | {' | '.join(f'{size:,}' for size in WINDOW_SAMPLES)} |")
    print(f"|{'---|' * (len(WINDOW_SAMPLES) + 1)}")
    uneven = clock + np.random.default_rng(1).uniform(0, 0.9 * STEP, len(clock))
    for formula in WINDOWED:
        for kind, times in (("even", clock), ("uneven", uneven)):
            texts = [formula.format(size * STEP) for size in WINDOW_SAMPLES]
            costs = [seconds(partial(roadtest.robustness, text, times, signals)) for text in texts]
            print(f"| `{formula.format('w')}`, {kind} |", *(f"{cost * 1e3:.1f} |" for cost in costs))


if __name__ == "__main__":
    main()
