"""A recording's first output on plain numbers, with no noise. It only suggests; no proof rests on it."""

from typing import Any

import numpy as np

from roadtest.core.arrays import Floats, Real
from roadtest.methods.proof.sets import codes as op
from roadtest.methods.proof.sets.graph import Graph

_OF_TWO = (
    np.add,
    np.subtract,
    np.multiply,
    np.divide,
    np.maximum,
    np.minimum,
    np.less,
    np.less_equal,
    np.equal,
)
_OF_ONE = (
    *(np.square, np.reciprocal, np.sqrt, np.exp, np.log, np.tanh, np.sin, np.cos, np.tan, np.arctan),
    *(np.abs, np.floor, np.rint, np.isnan),
)
_MOST_NUMBERS = 1_000_000


class Pointwise:
    def __init__(self, graph: Graph) -> None:
        self._nodes, self._constants = list(graph.nodes), list(graph.constants)

    def __call__(self, *parameters: Real) -> Floats:
        given = np.broadcast_arrays(*parameters)
        flat, size = [own.ravel() for own in given], max(_MOST_NUMBERS // len(self._nodes), 2048)
        with np.errstate(all="ignore"):
            parts = [self._run([own[at : at + size] for own in flat]) for at in range(0, len(flat[0]), size)]
        return np.concatenate([np.zeros(0), *parts]).reshape(given[0].shape)

    def _run(self, parameters: list[Floats]) -> Floats:
        known: list[Any] = [0.0] * len(self._nodes) + self._constants[::-1]
        for at, (code, first, second, third) in enumerate(self._nodes):
            if code == op.INPUT:
                known[at] = parameters[first]
            elif code < op.WHERE:
                known[at] = _OF_TWO[code](known[first], known[second]).astype(np.float64, copy=False)
            elif code == op.WHERE:
                known[at] = np.where(known[first], known[second], known[third])
            elif code <= op.IS_NAN:
                known[at] = _OF_ONE[code - op.SQUARE](known[first]).astype(np.float64, copy=False)
            elif code == op.SHOWS:
                return np.broadcast_to(known[first], parameters[0].shape)
            elif op.MEET <= code <= op.LOWER:
                known[at] = known[first]
        raise ValueError("The recording has no output.")
