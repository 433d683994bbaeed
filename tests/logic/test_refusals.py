"""Bad formulas are refused with their column, and bad signals with their name."""

import math

import numpy as np
import pytest

import roadtest

SIGNALS = {"gap": [1.0, 2.0], "v": [1.0, 2.0], "ego.speed": [1.0, 2.0], "braking": [True, False]}


@pytest.mark.parametrize(
    ("marked", "message"),
    [
        ("always gap > ^2meters", "unknown unit 'meters'"),
        ("always[0s..^6m] gap > 2", "expected time, found length"),
        ("always (gap > 2m and gap < ^3s)", "expected length, found time"),
        ("always (gap > 2m and 2 * gap < ^3s)", "expected length, found time"),
        ("always (gap > 2m and v > 1kph and gap / v > ^3m)", "expected time, found length"),
        ("always gap > 2m + ^3s", "expected length, found time"),
        ("always ego.speed > ^2m", "expected speed, found length"),
        ("always (gap > 2m => ^ego.speed > gap)", "expected speed, found length"),
        ("always ^gapp > 2", "Did you mean 'gap'"),
        ("always ^other.speed > 2", "unknown signal 'other.speed'"),
        ("always ^left > 2", "unknown signal 'left'"),
        ("always ^min_ttc() > 2", "unknown function 'min_ttc'"),
        ("eventually^[6s..2s] gap > 2", "reversed"),
        ("gap > 0 until^[1min, 2s] gap > 2", "reversed"),
        ("always[^-1s..2s] gap > 2", "cannot begin at -1 s"),
        ("always[^inf..inf] gap > 2", "cannot begin at inf s"),
        ("always[0..^nan] gap > 2", "NaN"),
        ("always[0..^gap] v > 2", "must be a constant"),
        ("always[2s^] gap > 2", "two ends"),
        ("always ^gap", "expected bool"),
        ("always braking > ^1", "expected number, found bool"),
        ("not (^0 / 0 > 1)", "NaN"),
        ("(^always gap > 2) == true", "cannot be part of a value"),
        ("always gap > 2 ^and v > 1", "not clear"),
        ("always gap > 2 ^=> eventually v > 1", "not clear"),
        ("not always eventually gap > 2 ^or v > 1", "not clear"),
        ("always gap > 2 ^until v > 1", "not clear"),
        ("gap > 2 until v > 1 ^until v > 2", "Bracket a chain"),
        ("always (gap > 2 ^-> v > 1)", "Write '=>'"),
        ("always gap > 2 ^m", "must touch its number"),
        ("always ^(gap > 2", "never closed"),
        ("always gap > 2^)", "unexpected"),
        ("always gap >^", "ends too early"),
        ("always ^gap[0] > 1", "index"),
    ],
)
def test_a_bad_formula(marked, message):
    with pytest.raises(roadtest.InputError, match=message) as caught:
        roadtest.robustness(marked.replace("^", ""), [0, 1], SIGNALS, units={"ego.speed": "mps"})
    assert str(caught.value.location) == f"formula:1:{marked.index('^') + 1}"


@pytest.mark.parametrize("formula", ["", "# nothing", "not " * 500 + "v > 0", "v > 0\nv > 9", None, "a.stl"])
def test_what_is_not_one_formula(formula):
    with pytest.raises(roadtest.InputError):
        roadtest.robustness(formula, [0, 1], SIGNALS)


@pytest.mark.parametrize(
    ("text", "place", "message"),
    [
        ("a: v > 0\nb: always[2s..1s] v > 0", ":2:10", "reversed"),
        ("a: v > 0\na: v > 1", ":2:1", "two requirements"),
        ("always v > 0", ":1:8", "name: formula"),
        ("a: v > 0\n  and v < 1", ":2:7", "in brackets"),
        ("# nothing\n", "", "no requirement"),
        ("", "", "no requirement"),
    ],
)
def test_a_bad_file(write, text, place, message):
    file = write("rules.stl", text)
    with pytest.raises(roadtest.InputError, match=message) as caught:
        roadtest.monitor(file, [0, 1], SIGNALS)
    assert str(caught.value.location) == f"{file}{place}"


@pytest.mark.parametrize(
    ("time", "signals", "message"),
    [
        ([0, 1, 1], {"x": [1, 2, 3]}, "time: sample 2"),
        ([0, math.nan, 2], {"x": [1, 2, 3]}, "time: sample 1"),
        ([math.nan], {"x": [1]}, "time: sample 0"),
        ([0, math.inf], {"x": [1, 2]}, "time: sample 1"),
        ([], {"x": []}, "time: its shape"),
        ([[0, 1]], {"x": [1, 2]}, "time: its shape"),
        ([0, 1], {"x": [1, 2, 3]}, "'x'.*its shape"),
        ([0, 1], {"x": np.ones((2, 2)), "y": np.ones((3, 2))}, "'y'.*its shape"),
        ([0, 1], {"x": [[1, 2], [1]]}, "differ in length"),
        ([0, 1], {"x": [1, None]}, "not real numbers"),
        ([0, 1], [1, 2], "names to arrays"),
    ],
)
def test_bad_samples(time, signals, message):
    with pytest.raises(roadtest.InputError, match=message):
        roadtest.robustness("always x > 0", time, signals)


@pytest.mark.parametrize("units", [{"gapp": "m"}, {"gap": "yards"}, {"braking": "m"}])
def test_bad_units(units):
    with pytest.raises(roadtest.InputError, match=r"^units"):
        roadtest.robustness("always gap > 0", [0, 1], SIGNALS, units=units)
