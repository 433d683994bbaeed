import numpy as np
import pytest

from roadtest.core.errors import InputError
from roadtest.scenario.generation.ranges import feasible_ranges

CHOICE = """
gain: speed with:
    keep(default it == 4mps)
do serial:
    ego.drive(duration: 1s) with:
        speed(20mps)
        lane(1)
    react: one_of:
        faster: ego.drive(duration: 3s) with:
            keep(gain == 6mps)
            change_speed(gain)
        slower: ego.drive(duration: 3s) with:
            change_speed(-gain)
        impossible: ego.drive(duration: 3s) with:
            lane(7, at: end)
var top: speed = sample(ego.speed, @faster.end)
record(top, unit: mps)
"""


def test_each_possible_branch_is_planned_with_its_own_constraints(play):
    played = play(CHOICE, actors="ego")
    faster = played["react.branch"] == 0
    assert played.reached == 1
    assert 0.3 < faster.mean() < 0.7 and set(played["react.branch"]) == {0, 1}
    assert played["gain"] == pytest.approx(np.where(faster, 6, 4))
    assert played["record.top"][faster] == pytest.approx(26, abs=0.3)
    assert (
        np.isnan(played["record.top"][~faster]).all() and np.isnan(played["match.slower.end"][faster]).all()
    )
    (branch,) = (each for each in feasible_ranges(played.generator) if each.unknown.name == "react.branch")
    assert branch.values == (0, 1) and branch.narrowed


def test_a_branch_can_be_set(play):
    assert set(play(CHOICE, actors="ego", settings=["react.branch=slower"])["react.branch"]) == {1}
    with pytest.raises(InputError, match="cannot all hold"):
        play(CHOICE, actors="ego", settings=["react.branch=impossible"])


def test_a_branch_that_was_not_planned_matches_too(play):
    wanted = play(
        """
        do pick: one_of:
            fast: ego.drive(duration: 2s) with:
                speed(30mps)
            slow: ego.drive(duration: 2s) with:
                speed(10mps)
        """,
        actors="ego",
        settings=["pick.branch=fast"],
    )
    slow, neither = (
        play(f"do ego.drive(duration: 2s) with:\n    speed({v}mps)", actors="ego") for v in (10, 20)
    )
    results = slow.judged_by(wanted)
    assert results["happened"].all() and np.isnan(results["match.fast.end"]).all()
    assert not neither.judged_by(wanted)["happened"].any()


def two_manoeuvres(arguments, second="2s"):
    """Each vehicle accelerates in its own phase, so that the trace tells when that was."""
    return f"""
    do parallel({arguments}):
        a: ego.drive(duration: 3s) with:
            acceleration(2mpsps)
            lane(1)
        b: other.drive(duration: {second}) with:
            acceleration(2mpsps)
            lane(3)
    """


@pytest.mark.parametrize(
    ("arguments", "holds"),
    [
        ("overlap: end", lambda start, end: abs(end) < 0.01),
        ("overlap: inside", lambda start, end: (start > -0.01) & (end < 0.01)),
        ("overlap: full", lambda start, end: (start < 0.01) & (end > -0.01)),
        ("overlap: initial", lambda start, end: (start < 0.01) & (end > -3.01)),
        ("overlap: final", lambda start, end: (start < 3.01) & (end > -0.01)),
        ("overlap: any", lambda start, end: (start < 3.01) & (end > -3.01)),
        ("overlap: any, start_to_start: [-1s..-0.5s]", lambda start, end: (start > -1.06) & (start < -0.44)),
        ("end_to_end: [1s..2s]", lambda start, end: (start == 0) & (end > 0.94) & (end < 2.06)),
    ],
)
def test_overlaps(play, arguments, holds):
    played = play(two_manoeuvres(arguments, "[1s..6s]"))
    assert played.reached == 1

    def times(phase, edge):
        whole = played[f"match.parallel.{edge}"]
        return played.values.get(f"match.{phase}.{edge}", whole)

    start, end = (times("b", edge) - times("a", edge) for edge in ("start", "end"))
    assert holds(start, end).all()
    assert np.ptp(start) + np.ptp(end) > 0.8


def test_members_that_never_meet_do_not_match(play):
    def turns(pause):
        return f"""
        do serial:
            parallel(duration: 3s):
                ego.drive() with:
                    acceleration(2mpsps)
                    lane(1)
                other.keep_speed() with:
                    lane(3)
            parallel(duration: {pause}):
                ego.keep_speed()
                other.keep_speed()
            parallel(duration: 2s):
                ego.keep_speed()
                other.drive() with:
                    acceleration(2mpsps)
        """

    assert not play(turns("0.5s")).judged_by(play(two_manoeuvres("overlap: any")))["happened"].any()


def test_an_offset_outside_its_range_does_not_match(play):
    early, late = (play(two_manoeuvres(f"start_to_start: {offset}")) for offset in ("0.5s", "2s"))
    for played in (early, late):
        assert played.reached == 1
    # Where nothing is asked of it, a vehicle may happen to accelerate just so.
    assert late.judged_by(early)["happened"].mean() < 0.1


@pytest.mark.parametrize("overlap", ["any", "end", "initial", "final", "inside", "full"])
@pytest.mark.parametrize("duration", ["", "duration: [4s..8s]"])
def test_floating_members_get_short_plans_that_match(play, overlap, duration):
    source = f"""
    do parallel(overlap: {overlap}):
        ego.drive({duration})
        other.drive({duration}) with:
            lane(left_of: ego)
    """
    played = play(source, tests=128)
    assert played.reached == 1 and played["test.duration"].max() < 65


@pytest.mark.parametrize("constraint", ["abs(it) <= 0.8", "it * it < 0.64"])
def test_a_limit_on_a_magnitude_allows_both_signs(play, constraint):
    played = play(f"x: float with:\n    keep({constraint})\ndo ego.drive(duration: 1s)", actors="ego")
    assert -0.8 <= played["x"].min() < -0.6 and 0.6 < played["x"].max() <= 0.8


@pytest.mark.parametrize(("kind", "limit"), [("float", "1e308"), ("int", "9007199254740995")])
def test_a_range_beyond_exact_numbers_is_refused(play, kind, limit):
    with pytest.raises(InputError, match="no longer exact"):
        play(
            f"n: {kind} with:\n    keep(it in [-{limit}..{limit}])\ndo ego.drive(duration: 1s)", actors="ego"
        )
