"""Random formulas and traces, and the semantics written out sample by sample."""

import math
from typing import NamedTuple

import numpy as np
from hypothesis import strategies as st

PREFIXES = ("always", "eventually", "historically", "once")
INFIXES = ("until", "since")


class Tree(NamedTuple):
    operator: str
    operands: tuple
    window: tuple[int, int] | None = None
    """In ticks, which are whole, so that the definition needs no rounding."""

    def text(self, tick=1, implies="=>", unequal="!="):
        word = {"=>": implies, "!=": unequal}.get(self.operator, self.operator)
        if self.window:
            word += "[{:g},{:g}]".format(*(end * tick for end in self.window))
        *left, right = (
            f"({each.text(tick, implies, unequal)})" if isinstance(each, Tree) else each
            for each in self.operands
        )
        return " ".join([*left, word, right])


def formulas(bounded=False):
    windows = st.tuples(st.integers(0, 4), st.integers(0, 7)).map(lambda pair: (pair[0], sum(pair)))
    windows = windows if bounded else windows | st.none()
    terms = st.sampled_from(["x", "y", "x + y", "x - 2 * y", "abs(y)"])
    comparisons = st.sampled_from(["<", "<=", ">", ">=", "==", "!="])
    limits = st.sampled_from(["0", "1", "0.5", "y"])

    def grown(parts):
        return st.one_of(
            st.builds(Tree, st.sampled_from(PREFIXES), st.tuples(parts), windows),
            st.builds(Tree, st.sampled_from(INFIXES), st.tuples(parts, parts), windows),
            st.builds(Tree, st.sampled_from(["and", "or", "=>"]), st.tuples(parts, parts), st.none()),
            st.builds(Tree, st.just("not"), st.tuples(parts), st.none()),
        )

    atoms = st.builds(Tree, comparisons, st.tuples(terms, limits), st.none())
    return grown(atoms | grown(atoms | grown(atoms)))


@st.composite
def traces(draw, even=False):
    """Ticks and a batch of signals. Coarse values make ties, and margins of exactly 0."""
    random, samples = np.random.default_rng(draw(st.integers(0, 2**32))), draw(st.integers(1, 20))
    steps = np.ones(samples, int) if even else random.choice([1, 1, 2, 5], samples)
    grain = np.array([[1], [1], [2], [64]])
    signals = {name: np.round(random.normal(0.5, 1.5, (4, samples)) * grain) / grain for name in "xy"}
    return steps.cumsum() - steps[0], signals


def by_definition(tree, ticks, x, y, boolean=False):
    """The robustness at each sample of one trace, or a number with the sign of the truth."""
    if not isinstance(tree.operands[0], Tree):
        names = {"x": x, "y": y}
        if boolean:
            return np.where(eval(tree.text(), names), 1.0, -1.0)
        excess = eval("({}) - ({})".format(*tree.operands), names)
        return {"<": -excess, ">": excess, "=": -abs(excess), "!": abs(excess)}[tree.operator[0]]
    parts = [by_definition(each, ticks, x, y, boolean) for each in tree.operands]
    first, last = parts[0], parts[-1]
    plain = {"not": -first, "and": np.minimum(first, last), "or": np.maximum(first, last)}
    if tree.operator not in PREFIXES + INFIXES:
        return plain.get(tree.operator, np.maximum(-first, last))
    low, high = tree.window or (0, math.inf)
    direction = -1 if tree.operator in ("historically", "once", "since") else 1

    def at(now):
        inside = [then for then, tick in enumerate(ticks) if low <= direction * (tick - ticks[now]) <= high]
        if tree.operator in ("always", "historically"):
            return min(last[inside], default=math.inf)
        held = {then: range(now, then, direction) if tree.operator in INFIXES else () for then in inside}
        return max((min([last[then], *first[list(held[then])]]) for then in inside), default=-math.inf)

    return np.array([at(now) for now in range(len(ticks))])
