"""Over random small scenarios: what is planned matches, and what is moved out of a range does not."""

from dataclasses import replace

import numpy as np
from hypothesis import Phase, assume, given, settings
from hypothesis import strategies as st

from roadtest.core.errors import InputError
from roadtest.core.trace import COLUMNS


def ranges(low, high, unit):
    ends = st.tuples(st.integers(low, high), st.integers(low, high)).map(sorted)
    return ends.map(lambda ends: f"[{ends[0]}{unit}..{ends[1]}{unit}]")


def modifier(template, *parts):
    return st.tuples(*parts).map(lambda values: template.format(*values))


SIDES, WHEN = st.sampled_from(["left", "right"]), st.sampled_from(["start", "end"])
ALONG = st.one_of(
    modifier("speed({}, at: end)", ranges(17, 23, "mps")),
    modifier("speed({}, faster_than: ego, at: end)", ranges(0, 3, "mps")),
    modifier("position({}, ahead_of: ego, at: end)", ranges(35, 55, "m")),
    modifier("change_speed({})", ranges(-3, 3, "mps")),
    modifier("acceleration({})", ranges(-1, 1, "mpsps")),
    st.just("keep_speed()"),
)
ACROSS = st.one_of(
    modifier("lane({}, at: end)", st.integers(1, 3)),
    modifier("lane(side_of: ego, side: {}, at: end)", SIDES),
    modifier("lateral({}, at: end)", ranges(-60, 60, "cm")),
    st.just("keep_lane()"),
)
DURATIONS = ranges(3, 6, "s")
STEPS = st.one_of(
    modifier("other.drive(duration: {}) with:\n    {}\n    {}", DURATIONS, ALONG, ACROSS),
    modifier(
        "other.change_speed({}, {}, 2mpsps)", ranges(16, 24, "mps"), st.sampled_from(["constant", "smooth"])
    ),
    modifier(
        "other.change_lane(rate_profile: {}, rate_peak: {})",
        st.sampled_from(["constant", "smooth"]),
        ranges(1, 2, "mps"),
    ),
    modifier(
        "other.drive() with:\n    acceleration(1mpsps)\n    until other.speed > {}mps", st.integers(25, 27)
    ),
    modifier("wait elapsed({})", DURATIONS),
)


def block(head, members):
    return head + ":" + "".join("\n    " + member.replace("\n", "\n    ") for member in members)


MEMBERS = STEPS | st.lists(STEPS, min_size=2, max_size=2).map(lambda members: block("one_of", members))
OPENING = """opening: parallel(duration: 1s):
    ego.drive() with:
        speed([19mps..21mps])
        lane(2)
    other.drive() with:
        speed([18mps..22mps])
        position([40m..50m], ahead_of: ego, at: start)
        lateral([-0.2m..0.2m])
        lane(side_of: ego)"""
SCENARIOS = st.lists(MEMBERS, min_size=1, max_size=2).map(lambda steps: block("do serial", [OPENING, *steps]))
MOVES = st.sampled_from(
    [("speed", "ego", 2.4), ("speed", "other", -4.4), ("s", "other", 10.6), ("lane", "other", 0.15)]
)


@settings(max_examples=30, phases=[Phase.generate])
@given(SCENARIOS, MOVES)
def test_plans_match_and_traces_moved_out_of_a_range_do_not(play, text, move):
    try:
        played = play(text)
    except InputError as error:
        assert "cannot all hold" in str(error) or "no test was found" in str(error)
        assume(False)
    # A plan may have the ego run into what is ahead, which ends the test there.
    assert (played["happened"] | played["cut_short"]).all(), set(played["reason"])

    column, actor, amount = move
    trace = played.trace.select(np.arange(64))
    trace.states[COLUMNS.index(column), :, trace.actors.index(actor)] += amount
    assert not replace(played, trace=trace).judged_by(played, own_rows=True)["happened"].any()
