import inspect
import math
from functools import partial

import numpy as np
import pytest

import roadtest
from roadtest.core.errors import InputError

BOX = [40, 22, 20], [60, 28, 24]


def small_acc(d, v, w, switch=(10, 2)):
    wanted = np.where(d < switch[0] + switch[1] * v, 0.25 * (d - 5 - 1.4 * v) + 0.8 * (w - v), 0.5 * (30 - v))
    return d + 0.1 * (w - v), v + 0.1 * np.clip(wanted, -4, 2), w - 0.1


def prove(step, margin, low, high, steps, seconds=20):
    return roadtest.prove_invariant(step, margin, low, high, steps=steps, seconds=seconds, workers=1)


def test_the_small_acc_keeps_its_gap():
    result = roadtest.prove_invariant(small_acc, lambda d, v, w: d - 14.3, *BOX, steps=150, workers=2)
    assert (result.status, result.counterexample, result.proved) == ("proved", None, 1.0)


@pytest.mark.parametrize(("least", "status"), [(11.2, "proved"), (11.3, "violated")])
def test_the_chattering_acc_is_settled_either_way(least, status):
    step = partial(small_acc, switch=(4, 1.2))
    assert prove(step, lambda d, v, w: d - least, *BOX, 150, seconds=600).status == status


def test_a_false_claim_gets_a_counterexample_that_replays():
    result = prove(small_acc, lambda d, v, w: d - 14.4, *BOX, 150)
    state, least = result.counterexample, np.inf
    for _ in range(150):
        state = small_acc(*state)
        least = min(least, state[0])
    assert result.status == "violated"
    assert least <= 14.4


@pytest.mark.parametrize("seed", range(4))
def test_a_bug_in_a_millionth_of_the_box_is_found(seed):
    centre = np.random.default_rng(seed).uniform(0.1, 0.9, 3)

    def step(x, y, z):
        hit = (abs(x - centre[0]) < 0.005) & (abs(y - centre[1]) < 0.005) & (abs(z - centre[2]) < 0.005)
        return np.where(hit, -1.0, x), y, z

    assert prove(step, lambda x, y, z: x + 0.5, [0, 0, 0], [1, 1, 1], 1).status == "violated"


def test_what_only_rounding_breaks_is_not_proved():
    assert prove(lambda x: (x + 1e16) - 1e16, lambda x: x - 0.5, [0.9], [0.95], 1).status == "violated"


def test_an_undefined_margin_is_not_proved():
    assert prove(lambda x: np.sqrt(x), lambda x: np.maximum(x, 1.0), [-1], [1], 1, 0.2).status == "unknown"


def test_a_relu_network_is_provable():
    rng = np.random.default_rng(0)
    first, second = rng.normal(size=(2, 16)), rng.normal(size=16) * 0.02

    def step(x, v):
        push = np.maximum(np.stack([x, v], axis=-1) @ first + 0.1, 0) @ second
        return x + 0.1 * v, v + 0.1 * (push - x - v)

    assert prove(step, lambda x, v: 2 - np.abs(x), [-1, -1], [1, 1], 50).status == "proved"


WAYS = {
    "select": lambda x: np.select([x < -1, x < 1], [x * 2, x * x], 3),
    "interp": lambda x: np.interp(x, [-1, 0, 2], [3, -1, 0.5]),
    "truths add as or": lambda x: ((x > 0) + (x > 1)) * 1.0,
    "truths count": lambda x: np.stack([x > 0, x > 1, ~(x > 2)]).sum(axis=0),
    "whole numbers": lambda x: (x * 3).astype(int) // 2 + np.round(x, 1),
    "reductions": lambda x: np.column_stack([x, -x, x * x]).max(axis=1) + np.mean([1, 2]),
    "length": lambda x: np.linalg.norm(np.stack([x, x + 1], axis=-1), axis=-1),
    "layers": lambda x: np.array([1.0, -2]) @ (np.stack([x, x * x], axis=-1) @ [[1, 2.5], [-3, 0]]).T,
    "any": lambda x: np.stack([x > 1, x < -1]).any(axis=0),
}


@pytest.mark.parametrize("name", WAYS)
@pytest.mark.parametrize("at", [-1.73, 0.33, 1.41])
def test_numpy_means_the_same_on_sets(name, at):
    value = float(WAYS[name](np.array([at]))[0])
    near = prove(lambda x: x, lambda x: 1e-6 - abs(WAYS[name](x) - value), [at], [at + 1e-9], 0)
    assert near.status == "proved"


def test_arrays_may_be_changed_in_place():
    def step(x):
        total = np.zeros(len(x))
        total += x
        total[total > 1] = 0.25
        return total

    assert prove(step, lambda x: abs(x - 0.5) - 0.1, [2], [3], 1).status == "proved"


def branching(x):
    return x if (x > 0).all() else -x


def swallowing(x):
    try:
        return np.asarray(x)
    except BaseException:
        return np.ones(len(x))


def aliasing(x):
    total = seen = np.zeros(len(x))
    total += x
    return seen


@pytest.mark.parametrize(
    ("step", "line"),
    [(branching, 1), (swallowing, 2), (aliasing, 2), (lambda x: math.sin(x), 0), (lambda x: np.sort(x), 0)],
)
def test_what_cannot_be_enclosed_is_refused_at_its_line(step, line):
    with pytest.raises(InputError, match="cannot be proved") as caught:
        prove(step, lambda x: x + 9, [-1], [1], 2)
    assert (caught.value.location.file, caught.value.location.line) == (
        __file__,
        inspect.getsourcelines(step)[1] + line,
    )
    assert caught.value.remedy


@pytest.mark.parametrize(
    "step", [lambda x: x - x.mean(), lambda x: x[0] + 0 * x, lambda x: x + np.random.default_rng().random()]
)
def test_mixing_points_or_drawing_numbers_is_refused(step):
    with pytest.raises(InputError):
        prove(step, lambda x: x + 9, [-1], [1], 2)


@pytest.mark.parametrize("box", [([1], [0]), ([0], [np.inf]), ([0, 0], [1]), ([np.nan], [1])])
def test_a_bad_box_is_refused(box):
    with pytest.raises(InputError):
        prove(lambda x: x, lambda x: x, *box, 1)
