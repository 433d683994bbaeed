"""Verdicts, and the part and moment that decided them."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import roadtest
from tests.logic.formulas import by_definition, formulas, traces

RESPONSE = "always (x > 0 => eventually[0s..2s] y > 0)"


def judged(formula, x, y=None):
    signals = {"x": x, "y": y or x}
    return roadtest.monitor(formula, range(len(x)), signals).row(0, named=True)


@settings(max_examples=200)
@given(formulas(bounded=True), traces(), st.integers(1, 20))
def test_no_continuation_overturns_a_verdict(tree, trace, seen):
    ticks, signals = trace
    beginning = {name: values[:, :seen] for name, values in signals.items()}
    verdicts = roadtest.monitor(tree.text(), ticks[:seen], beginning)["verdict"]
    for verdict, x, y in zip(verdicts, *signals.values(), strict=True):
        holds = by_definition(tree, ticks, x, y, boolean=True)[0] > 0
        assert verdict in ("undecided", "passed" if holds else "failed")


@settings(max_examples=200)
@given(formulas(), traces())
def test_a_verdict_is_the_boolean_meaning(tree, trace):
    ticks, signals = trace
    found = roadtest.monitor(tree.text(), ticks, signals)
    assert found["robustness"].to_list() == roadtest.robustness(tree.text(), ticks, signals).tolist()
    for row, x, y in zip(found.iter_rows(named=True), *signals.values(), strict=True):
        holds = by_definition(tree, ticks, x, y, boolean=True)[0] > 0
        assert row["verdict"] in ("undecided", "passed" if holds else "failed")
        if row["verdict"] == "failed":
            again = f"always[{row['time']}..{row['time']}] ({row['part']})"
            assert roadtest.monitor(again, ticks, {"x": x, "y": y})["verdict"][0] == "failed"


@settings(max_examples=100)
@given(formulas(bounded=True), traces())
def test_a_trace_that_outlasts_all_windows_is_decided(tree, trace):
    ticks, signals = trace
    longer = {name: np.c_[values, np.zeros(4)] for name, values in signals.items()}
    assert "undecided" not in roadtest.monitor(tree.text(), [*ticks, 1000], longer)["verdict"]


@pytest.mark.parametrize(
    ("formula", "x", "y", "verdict", "part", "time"),
    [
        ("always x >= 0", [1, 0, 1], None, "passed", None, None),
        ("always x > 0", [1, 0, 1], None, "failed", "x > 0", 1),
        ("always not x >= 0", [-1, 0], None, "failed", "not (x >= 0)", 1),
        ("always x > 0", [1, -1, -3, -3], None, "failed", "x > 0", 2),
        ("always (x > 0 and (y) > 0)", [1, -1, 1], [1, 1, -2], "failed", "(y) > 0", 2),
        ("always (x > 0 or y > 0)", [1, -1], None, "failed", "x > 0 or y > 0", 1),
        ("not eventually x > 0", [0, 0, 1], None, "failed", "not (x > 0)", 2),
        ("eventually x > 0", [0, 0], None, "failed", "eventually x > 0", 0),
        ("always (x > 0 => historically[0..2] y > 0)", [0, 0, 0, 1], [0, 0, 1, 1], "failed", "y > 0", 1),
        (RESPONSE, [0, 1, 0, 0], [0, 0, 0, 1], "passed", None, None),
        (RESPONSE, [0, 1, 0, 0], [0, 0, 0, 0], "failed", "eventually[0s..2s] y > 0", 1),
        (RESPONSE, [0, 0, 1, 0], [0, 0, 0, 0], "undecided", "eventually[0s..2s] y > 0", 2),
        (RESPONSE, [0, 0, 1, 0], [0, 0, 0, 1], "passed", None, None),
        ("always[0..2] x > 0", [1, 1, 1], None, "passed", None, None),
        ("always[0..3] x > 0", [1, 1, 1], None, "undecided", "always[0..3] x > 0", 0),
        ("always[0..3] x > 0", [1, 1, 0], None, "failed", "x > 0", 2),
        ("always[5..inf] x > 0", [1, 1], None, "undecided", "always[5..inf] x > 0", 0),
        ("x > 0 until[0..5] y > 0", [1, 1], [0, 0], "undecided", "x > 0 until[0..5] y > 0", 0),
        ("x > 0 until[0..5] y > 0", [1, 0], [0, 0], "failed", "x > 0 until[0..5] y > 0", 0),
        ("x > 0 until[0..5] y > 0", [1, 0], [0, 1], "passed", None, None),
        ("always (x > 0 or y > 0)", [1, 1], [1, math.nan], "error", "y > 0", 1),
        ("eventually x > 0", [1], None, "passed", None, None),
    ],
)
def test_what_decided(formula, x, y, verdict, part, time):
    row = judged(formula, x, y)
    assert (row["verdict"], row["part"], row["time"], row["vacuous"]) == (verdict, part, time, False)


@pytest.mark.parametrize(
    ("formula", "cause"),
    [
        ("always (x > 5 => y > 0)", "x > 5"),
        ("always (x > 1 => y > 0)", None),
        ("always[0..1] (x > 1 => y > 0)", "x > 1"),
        ("always (x > 1 => (x < 1 => y > 0))", "x < 1"),
        ("always (x > 1 => y > 0) and always (x > 7 => y > 0)", "x > 7"),
        ("always (x > 5 => y > 0) or always y > 0", None),
        ("always (x > 5 => y > 0) or always (x > 7 => y > 0)", "x > 7"),
        ("not eventually (not (x > 5 => y > 0))", "x > 5"),
        ("always[0.2..0.8] y < 0", "always[0.2..0.8] y < 0"),
        ("historically[1..2] y < 0", "historically[1..2] y < 0"),
        ("not eventually[0.2..0.8] y > 0", "eventually[0.2..0.8] y > 0"),
    ],
)
def test_a_pass_that_checked_nothing_says_so(formula, cause):
    row = judged(formula, [0, 1, 2], [1, 1, 1])
    assert (row["verdict"], row["vacuous"], row["part"]) == ("passed", cause is not None, cause)


def test_a_file_gives_a_row_for_each_requirement_and_trace(write):
    file = write(
        "rules.stl",
        """
        # The rules.
        clear: always gap >= 2m  # between bumpers

        once: always (gap < 1m =>  # rare
            eventually[0s..1s] gap > 5m)""",
    )
    found = roadtest.monitor(str(file), [0, 1], {"gap": [[3, 4], [0, 1], [3, math.nan]]})
    assert found.drop("robustness").rows() == [
        ("clear", 0, "passed", False, None, None),
        ("clear", 1, "failed", False, "gap >= 2m", 0),
        ("clear", 2, "error", False, "gap >= 2m", 1),
        ("once", 0, "passed", True, "gap < 1m", None),
        ("once", 1, "failed", False, "eventually[0s..1s] gap > 5m", 0),
        ("once", 2, "error", False, "gap < 1m", 1),
    ]
    np.testing.assert_array_equal(found["robustness"], [1, -2, math.nan, 2, -1, math.nan])
