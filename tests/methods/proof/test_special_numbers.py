"""Every function on NaN, infinities and the ends of the floats, against NumPy's own result."""

import itertools

import numpy as np
import pytest

import roadtest
from roadtest.core.errors import InputError
from roadtest.methods.proof.sets import codes as op
from roadtest.methods.proof.sets import values
from roadtest.methods.proof.sets.arrays import Sets
from roadtest.methods.proof.sets.functions import own_number
from roadtest.methods.proof.sets.graph import Graph
from roadtest.simulation.drivers.built_in import acc

SIZES = [0.0, 5e-324, 1e-200, 0.5, 1.0, 2.0, 3.0, 800.0, 1e200, 1.7e308, np.inf]
SPECIAL = [np.nan, *SIZES, *(-own for own in SIZES)]


def pair(x, y):
    return np.stack([x + 0 * (y == 1), y + 0 * (x == 1)], axis=-1)


FUNCTIONS = {
    **{
        own.__name__: own if own.nin == 2 else lambda x, y, own=own: own(x + 0 * (y == 1))
        for own in values.RULES
    },
    "interp": lambda x, y: np.interp(pair(x, y)[:, 0], [-1, 0, 2], [3, -1, 0.5]),
    "flat interp": lambda x, y: np.interp(pair(x, y)[:, 0], [0, 1], [1, 1]),
    "clip": lambda x, y: np.clip(pair(x, y)[:, 0], y, 2.5),
    "round": lambda x, y: np.round(pair(x, y)[:, 0], 2),
    "where": lambda x, y: np.where(x < y, x, y),
    "limit": lambda x, y: np.where(x > 2.0, 2.0, np.where(x < y, y, x)),
    "guarded": lambda x, y: np.where(pair(x, y)[:, 1] > 0, x / pair(x, y)[:, 1], 1.0),
    "layer": lambda x, y: pair(x, y) @ np.array([0.0, 2.0]),
    "norm": lambda x, y: np.linalg.norm(pair(x, y), axis=-1),
    "cumsum": lambda x, y: np.cumsum(pair(x, y), axis=-1)[:, 1],
    "as truth": lambda x, y: pair(x, y).astype(bool)[:, 0],
    "as whole": lambda x, y: pair(x, y).astype(int)[:, 0],
    **{
        f"whole {own.__name__}": lambda x, y, own=own: own(*np.clip(pair(x, y), -9, 9).astype(int).T)
        for own in (np.floor_divide, np.remainder, np.fmod)
    },
    **{
        name: lambda x, y, name=name: getattr(pair(x, y), name)(axis=-1)
        for name in ("sum", "mean", "prod", "max", "min", "any", "all")
    },
}


@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_function_holds_what_numpy_makes_of_special_numbers(name):
    function, graph = FUNCTIONS[name], Graph()
    with graph.recording():
        chosen = Sets.batch(graph, values.parameter(graph, 0)) > 0
        ways = [(np.where(chosen, own, 7.0), own) for own in SPECIAL]
        cases = [
            (function(*operands), (x, y))
            for (some_x, x), (some_y, y) in itertools.product(ways, ways)
            for operands in ((some_x, some_y), (some_x, y), (x, some_y))
        ]
        for label, (result, _) in enumerate(cases):
            values.state(graph, op.SHOWS, own_number(graph, result, "it"), label)
        operands = np.array([own for _, own in cases])
        expected = np.asarray(function(*operands.T), float)
    # The operands are exactly these numbers, and then only may be.
    for low, high in graph.tape().run(np.array([[1.0], [-1.0]]), np.ones((2, 1))).shown.transpose(0, 2, 1):
        held = (low <= expected) & (expected <= high) | (low == -np.inf) & (high == np.inf)
        assert not len(operands[~held]), (operands[~held][:6], expected[~held][:6], low[~held][:6])


def test_a_nan_that_is_looked_up_in_a_table_is_not_proved_away():
    def margin(x):
        return np.interp(np.sqrt(abs(x - 0.3123) - 1e-7), [0, 1], [1, 2])

    result = roadtest.prove_invariant(lambda x: (x,), margin, [0], [1], 1, seconds=0.3, workers=1)
    assert result.status == "unknown"


def strictly(operation):
    def margin(x):
        with np.errstate(under="raise"):
            return 1 + operation(np.where(x == 0.3123, 1e-200, 1.0))

    return margin


def strictly_whole(x):
    rarely_nan = np.where(x == 0.3123, np.nan, 1.0)
    with np.errstate(invalid="raise"):
        whole = rarely_nan.astype(int)
    return 2 + np.tanh(whole)


@pytest.mark.parametrize(
    ("margin", "cause"),
    [
        (strictly_whole, "errstate"),
        (lambda x: 2 ** np.where(x == 0.3123, -1, 1), "negative"),
        (strictly(lambda x: x * 1e-200), "errstate"),
        (strictly(np.square), "errstate"),
        (lambda x: np.interp(x, [0, 1], [1, np.inf]), "finite"),
    ],
)
def test_what_may_raise_on_rare_data_is_refused(margin, cause):
    with pytest.raises(InputError, match=cause):
        roadtest.prove_invariant(lambda x: (x,), margin, [0], [1], 1, seconds=0.3, workers=1)


def test_a_driver_is_refused_while_numpy_is_told_to_raise(tmp_path):
    driver = roadtest.batched(lambda obs: acc(obs))
    with np.errstate(over="raise"), pytest.raises(InputError, match="errstate"):
        roadtest.prove("lead_braking", driver=driver, dt=0.5, seconds=1, workers=1, out=tmp_path / "out")
