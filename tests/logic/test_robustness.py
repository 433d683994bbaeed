"""Robustness equals its definition, and what sentil and rtamt give."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import roadtest
from tests.logic.formulas import by_definition, formulas, traces


def at_each_sample(text, time, signals):
    return np.transpose([roadtest.robustness(f"always[{t:g}, {t:g}] ({text})", time, signals) for t in time])


@settings(max_examples=200)
@given(formulas(), traces(), st.sampled_from([1, 0.1, 0.05]), st.sampled_from([0, -3.3, 1.7e9]))
def test_it_meets_the_definition_on_any_clock(tree, trace, tick, start):
    ticks, signals = trace
    wanted = np.array([by_definition(tree, ticks, x, y) for x, y in zip(*signals.values(), strict=True)])
    time, text, middle = start + ticks * tick, tree.text(tick), len(ticks) // 2
    assert roadtest.robustness(text, time, signals).tolist() == wanted[:, 0].tolist()
    later = f"eventually[{ticks[middle] * tick:g}..inf] ({text})"
    assert roadtest.robustness(later, time, signals).tolist() == wanted[:, middle:].max(axis=1).tolist()


@settings(max_examples=100)
@given(formulas(), traces())
def test_it_equals_sentil_at_each_sample(tree, trace):
    sentil = pytest.importorskip("sentil")
    time, signals = trace[0] * 0.25, trace[1]
    theirs = sentil.Formula.parse(tree.text(0.25, "implies"))
    for row, ours in enumerate(at_each_sample(tree.text(0.25), time, signals)):
        one = sentil.Trace(time, {name: values[row] for name, values in signals.items()})
        assert ours.tolist() == theirs.robustness_signal(one).tolist()


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@settings(max_examples=60)
@given(formulas(), traces(even=True).filter(lambda trace: len(trace[0]) > 1))
def test_it_equals_rtamt_at_each_sample(tree, trace):
    rtamt = pytest.importorskip("rtamt")
    time, signals = trace
    theirs = rtamt.StlDiscreteTimeSpecification()
    for name in signals:
        theirs.declare_var(name, "float")
    theirs.spec = tree.text(1, "implies", "!==")
    theirs.parse()
    for row, ours in enumerate(at_each_sample(tree.text(), time, signals)):
        one = {name: values[row].tolist() for name, values in signals.items()}
        assert ours.tolist() == [value for _, value in theirs.evaluate({"time": time.tolist(), **one})]


def test_a_batch_of_many_blocks_equals_its_traces_and_is_left_alone():
    random, time = np.random.default_rng(0), np.arange(400) * 0.05
    x, limit = random.normal(size=(400, 300)).T, random.normal(size=400)
    x.flags.writeable = False
    formula = "always[0..9] (x > 0 => (once[0..1] x > 0) until[0.1..1] x > limit)"
    alone = [roadtest.robustness(formula, time, {"x": row, "limit": limit}) for row in x]
    assert isinstance(alone[0], float)
    assert roadtest.robustness(formula, time, {"x": x, "limit": limit}).tolist() == alone


@pytest.mark.parametrize(
    "time",
    [np.arange(2000) * 0.1, np.full(2000, 0.1).cumsum(), np.arange(2000, dtype=np.float32) * np.float32(0.1)],
)
def test_rounding_loses_no_end_of_a_window(time):
    signals = {"x": np.arange(2000) % 4 == 0}
    for window in ("[0s..300ms]", "[0.7s..1s]"):
        assert roadtest.robustness(f"always[0..190] eventually{window} x", time, signals) == math.inf
    assert roadtest.robustness("always[0..190] eventually[0..0.29] x", time, signals) == -math.inf


@pytest.mark.parametrize(
    ("formula", "wanted"),
    [
        ("always v >= 36kph", -2),
        ("always[0ms..1000ms] v >= 36kph", 0),
        ("always[700ms..0.7s] v > 0", math.inf),
        ("always gap > 2m + 1s * v", 6),
        ("always (gap / v > 2s and gap > 1m and v > 1)", -1 / 3),
        ("always v > 1 / 2", 7.5),
        ("always (v > (3 - 2) / 2 and v > 1mps)", 7),
        ("always sqrt(gap * gap + gap * gap * 3) > 10m", 30),
        ("always v in [7..13]", 1),
        ("always v in [8, 10, 11]", -1),
        ("always (braking ? v < 9 : v < 20)", 1),
        ("always (braking => v < 9)", 1),
        ("always min(gap, 15m) > 14", 1),
        ("always ego.speed < 5", 2),
        ("always ttc > 1s", 3),
        ("always count > 3", -3),
        ("eventually braking", math.inf),
        ("always true", math.inf),
        ("always v > 9 and eventually v > 11", -1),
        ("v > 9 and v > 0 until gap > 25", 1),
        ("\n  always (\n    v > 0  # moving\n  )\n", 8),
    ],
)
def test_expressions_and_units(formula, wanted):
    signals = {
        "v": [10, 12, 8],
        "gap": [20.0, 20, 30],
        "braking": [False, False, True],
        "ego.speed": [1, 2, 3],
    }
    signals |= {
        "ttc": [math.inf, 4, math.inf],
        "count": np.arange(3, dtype=np.uint8),
        "unused": [math.nan] * 3,
    }
    assert roadtest.robustness(formula, [0, 1, 2], signals) == pytest.approx(wanted)


def test_a_signal_in_a_stated_unit_is_converted():
    found = roadtest.robustness("always v < 25mps", [0, 1], {"v": [36, 72]}, units={"v": "kph"})
    assert found == pytest.approx(5)


@pytest.mark.parametrize(
    "x",
    [[[1, 1, 1], [1, math.nan, 1]], [[1, 1, 1], [1, 0, 1]], np.ma.masked_equal([[1, 1, 1], [1, 7, 1]], 7)],
)
@pytest.mark.parametrize("formula", ["eventually {}", "not {}", "true or {}", "x > 0 until[0..0] {}"])
def test_nan_is_an_error_wherever_it_lies(formula, x):
    with pytest.raises(roadtest.InputError, match="is NaN at 1 s of trace 1"):
        roadtest.robustness(formula.format("x / x > 0"), [0, 1, 2], {"x": x})
