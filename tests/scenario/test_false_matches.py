"""Drivers that do not do what the scenario says, and must not get credit for it."""

import numpy as np
import pytest

from roadtest import Command, InputError, batched


def accelerating(rate):
    return batched(lambda obs: Command(np.full(len(obs.speed), rate)))


def test_passing_through_a_speed_is_not_holding_it(play):
    source = """
    do serial:
        go: ego.drive(duration: [1s..6s]) with:
            speed(0kph, at: start)
        cruise: ego.drive() with:
            speed(40kph)
    """
    assert play(source, accelerating(3.0), actors="ego").reached == 0
    assert play(source, actors="ego").reached == 1


@pytest.mark.parametrize("band", ["[0kph..90kph]", "[0kph..51kph]", "[0kph..200kph]"])
def test_a_short_match_or_none_hides_no_illegal_value(play, band):
    source = f"""
    event too_fast is rise(ego.speed > 100kph)
    do ego.drive(duration: [2s..12s]) with:
        speed(50kph, at: start)
        speed(speed_range: {band})
    cover(v, expression: ego.speed, event: too_fast, unit: kph, range: [0..200], illegal: v > 100kph)
    """
    played = play(source, accelerating(3.0), actors="ego")
    too_fast = np.nanmax(played.series("speed", "ego"), axis=0) > 100 / 3.6
    assert too_fast.sum() > 20
    assert [reason == "v: its value is illegal" for reason in played["reason"]] == list(too_fast)


def test_a_parameter_of_a_branch_that_did_not_happen_is_not_covered(play):
    source = """
    amount: speed with:
        keep(it in [10kph..50kph])
    do serial:
        ego.drive(duration: 2s) with:
            speed(60kph)
        one_of:
            faster: ego.drive(duration: 4s) with:
                change_speed(amount)
            ego.keep_speed(duration: 4s)
    cover(amount, unit: kph, range: [10..50], every: 10)
    """
    steady, obedient = play(source, accelerating(0.0), actors="ego"), play(source, actors="ego")
    assert steady.reached == 1 and np.isnan(steady["cover.amount"]).all()
    assert (np.isfinite(obedient["cover.amount"]) == np.isfinite(obedient["match.faster.end"])).all()
    assert np.isfinite(obedient["cover.amount"]).sum() > 20


@pytest.mark.parametrize(
    ("statement", "rate"), [("keep(ego.speed > 0kph)", -9.0), ("acceleration(-0.3mpsps)", 0.0)]
)
def test_a_tolerance_does_not_swallow_a_constraint(play, statement, rate):
    source = f"""
    do ego.drive(duration: 10s) with:
        speed(30kph, at: start)
        {statement}
    """
    assert play(source, accelerating(rate), actors="ego").reached == 0
    assert play(source, actors="ego").reached == 1


def test_phases_that_wait_for_each_other_are_refused(play):
    source = """
    event e
    event f
    do parallel:
        serial:
            wait @e
            emit f
        serial:
            wait @f
            emit e
        ego.drive(duration: 2s)
    """
    with pytest.raises(InputError, match="only after it has ended"):
        play(source, actors="ego")


def test_a_phase_that_waits_for_its_successor_is_refused(play):
    source = """
    event e
    do parallel:
        serial:
            wait @e
            emit e
        ego.drive(duration: 2s)
    """
    with pytest.raises(InputError, match="only after it has ended"):
        play(source, actors="ego")
