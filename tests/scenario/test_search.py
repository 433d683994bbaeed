"""The matcher's search against trying every boundary, on short random traces."""

from itertools import product

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from roadtest.core.trace import COLUMNS, Trace
from roadtest.language.loading import load_scenario
from roadtest.road.loading import load_road
from roadtest.scenario.matching.matcher import Matcher

SAMPLES, TESTS = 9, 64
CORRIDORS = load_road("straight").corridors
# Each modifier with what it asks of the lanes between the samples a and b. A step is a second.
MODIFIERS = {
    "lane(1, at: start)": lambda lanes, a, b: lanes[a] == 1,
    "lane(2, at: end)": lambda lanes, a, b: lanes[b] == 2,
    "lane([1..2])": lambda lanes, a, b: max(lanes[a:b]) <= 2,
    "keep_lane()": lambda lanes, a, b: len(set(lanes[a:b])) == 1,
    "change_lane(1, left)": lambda lanes, a, b: lanes[b] - lanes[a] == 1,
    "change_lane(1)": lambda lanes, a, b: abs(lanes[b] - lanes[a]) == 1,
    "until ego.lane == 3": lambda lanes, a, b: 3 in lanes[a:] and b == max(lanes.index(3, a), a + 1),
}
OVERLAPS = {
    "equal": lambda a, b, c, d: a == c and b == d,
    "end": lambda a, b, c, d: b == d,
    "inside": lambda a, b, c, d: a <= c and d <= b,
    "full": lambda a, b, c, d: c <= a and b <= d,
    "initial": lambda a, b, c, d: c <= a <= d,
    "final": lambda a, b, c, d: c <= b <= d,
    "any": lambda a, b, c, d: c <= b and a <= d,
    "any, start_to_start: [-4s..-2s]": lambda a, b, c, d: c <= b and a <= d and -5 <= c - a <= -1,
}
DRIVES = st.tuples(
    st.integers(1, 4),
    st.integers(0, 2),
    st.lists(st.sampled_from(sorted(MODIFIERS)), min_size=1, max_size=2, unique=True),
)


def written(drive, depth):
    least, more, modifiers = drive
    lines = [
        f"ego.drive(duration: [{least}s..{least + more}s]) with:",
        *(f"    {each}" for each in modifiers),
    ]
    return "".join(f"\n{'    ' * depth}{line}" for line in lines)


def intervals(drive, lanes):
    """A duration may be out by a step."""
    least, more, modifiers = drive
    return [
        (a, b)
        for a, b in product(range(SAMPLES), repeat=2)
        if max(least - 1, 1) <= b - a <= least + more + 1
        and all(MODIFIERS[each](lanes, a, b) for each in modifiers)
    ]


@settings(max_examples=120)
@given(st.tuples(DRIVES, DRIVES, DRIVES), st.sampled_from([None, *OVERLAPS]), st.integers(0, 99))
def test_the_search_finds_a_match_exactly_if_there_is_one(scenario_file, drives, overlap, seed):
    inner = f"parallel(overlap: {overlap})" if overlap else "serial"
    text = f"do serial:{written(drives[0], 1)}\n    {inner}:{written(drives[1], 2)}{written(drives[2], 2)}"
    matcher = Matcher(load_scenario(scenario_file(text, actors="ego")).scenario, CORRIDORS)
    steps = np.random.default_rng(seed).choice([-1, 0, 0, 1], (SAMPLES, TESTS))
    states = np.zeros((len(COLUMNS), SAMPLES, 1, TESTS))
    states[COLUMNS.index("lane"), :, 0] = lanes = np.clip(1 + np.cumsum(steps, axis=0), 1, 3)
    ones = np.ones((1, TESTS), dtype=np.int64)
    trace = Trace(
        1.0,
        ("ego",),
        states,
        np.full(TESTS, SAMPLES),
        1.0 * ones,
        1.0 * ones,
        (0,),
        0 * ones,
        0.0 * ones,
        3 * ones,
    )
    row, zeros = {"road.lanes": np.full(TESTS, 3.0)}, np.zeros(TESTS, dtype=np.int64)
    found = matcher.match(trace, row, trace.samples - 1, zeros > 0, zeros).happened

    def exists(own):
        first, second, third = (intervals(drive, own) for drive in drives)
        return any(
            (0, min(a, c)) in first and OVERLAPS[overlap](a, b, c, d)
            if overlap
            else (0, a) in first and b == c
            for (a, b), (c, d) in product(second, third)
        )

    assert found.tolist() == [exists(own) for own in lanes.T.tolist()]
