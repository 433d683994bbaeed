import numpy as np
import pytest

import roadtest
from roadtest.core.errors import InputError


def pushing(acceleration):
    @roadtest.batched
    def drive(observation):
        return roadtest.Command(acceleration=np.where(observation.time < 1.0, acceleration, 0.0))

    return drive


def closing_in(trigger):
    return f"""
    do parallel:
        ego.drive() with:
            speed(25mps, at: start)
            lane(1)
        serial:
            approach: other.drive() with:
                speed(20mps)
                lane(1)
                position([40m..60m], ahead_of: ego, at: start)
                until {trigger}
            flee: other.drive(duration: 2s) with:
                acceleration(3mpsps)
    """


@pytest.mark.parametrize("push", [None, 2.0, -1.5])
@pytest.mark.parametrize(
    "trigger",
    [
        "other.space_gap(ego) < 25m",
        "rise(ego.road_distance(other, longitudinal, bounding_boxes) <= 25m)",
        "fall(ego.object_distance(other, euclidean, bounding_boxes) > 25m)",
        "other.space_gap(ego) == 25m",
    ],
)
def test_a_phase_ends_when_its_condition_first_holds_whatever_the_ego_does(play, trigger, push):
    played = play(closing_in(trigger), pushing(push) if push else "scripted")
    assert played.reached == 1
    first = np.argmax(played.gap("other", "ego") < 25.005, axis=0)
    began = np.argmax(played.rate("speed", "other") > 1, axis=0)
    assert np.abs(began - first).max() <= 1
    assert played["match.approach.end"] == pytest.approx(began * 0.05)
    if push:
        assert (np.sign(played["approach.duration"] - played["match.approach.end"]) == np.sign(push)).all()


def test_a_time_to_collision_can_be_awaited(play):
    played = play(closing_in("ego.time_to_collision(other) < 4s"), pushing(1.0))
    closing = played.series("speed", "ego") - played.series("speed", "other")
    with np.errstate(all="ignore"):
        ttc = played.gap("other", "ego") / closing
    assert played.reached == 1
    assert played.at("approach.end", ttc) == pytest.approx(3.97, abs=0.04)


def test_a_condition_that_never_comes_is_not_reached(play):
    played = play(closing_in("other.space_gap(ego) < 25m"), pushing(-6.0))
    assert played.verdicts == {"not_reached"}


def test_a_later_occurrence_is_not_the_first(play):
    late, wanted = (play(closing_in(f"other.space_gap(ego) < {gap}m")) for gap in (20, 25))
    assert not late.judged_by(wanted)["happened"].any()


@pytest.mark.parametrize("push", [2.0, -6.0])
def test_whichever_of_a_condition_and_a_time_comes_first(play, push):
    played = play(closing_in("other.space_gap(ego) < 25m\n                until elapsed(5s)"), pushing(push))
    first = np.argmax(np.vstack([played.gap("other", "ego")[:100] < 25, np.ones(64)]), axis=0)
    assert played.reached == 1
    assert played["match.approach.end"] == pytest.approx(first * 0.05, abs=0.11)


def test_a_condition_that_holds_already_ends_the_wait_at_once(play):
    played = play("""
    do serial:
        ego.drive(duration: 1s) with:
            speed(20mps)
        pause: wait ego.speed > 1mps
        ego.drive(duration: 1s)
    """)
    assert played.reached == 1
    assert played["match.pause.end"] - played["match.pause.start"] == pytest.approx(0.05)


def test_an_emit_releases_a_wait_in_another_branch(play):
    played = play("""
    event go(urgency: uint = 1)
    event hurry
    on @go as order if order.urgency > 2:
        emit hurry
    do parallel:
        serial:
            pause: wait elapsed([1s..3s])
            emit go(urgency: 3)
            ego.drive(duration: 3s) with:
                lane(left_of: other)
        serial:
            other.keep_speed() with:
                position(50m, behind: ego, at: start)
                until @hurry
            brake: other.drive(duration: 2s) with:
                acceleration(-2mpsps)
    """)
    assert played.reached == 1
    began = np.argmax(played.rate("speed", "other") < -1, axis=0) * 0.05
    assert began == pytest.approx(played["pause.duration"]) and np.ptp(began) > 1


def test_items_are_sampled_at_events(play):
    played = play(
        """
        event fast is rise(ego.speed > 15mps)
        event never is ego.speed > 50mps
        event tick is every(2s, offset: 0.5s)
        event late is elapsed(3s)
        event slow_end is @end if ego.speed < 15mps
        do ego.drive(duration: 5s) with:
            speed(10mps, at: start)
            acceleration(2mpsps)
        var latest: speed = sample(ego.speed, @tick)
        var unset: speed = sample(ego.speed, @never, 1mps)
        record(latest, unit: mps)
        record(unset, unit: mps)
        record(at_fast, expression: ego.speed, unit: mps, event: fast)
        record(at_tick, expression: ego.speed, unit: mps, event: tick)
        record(at_late, expression: ego.speed, unit: mps, event: late)
        record(at_never, expression: ego.speed, unit: mps, event: never)
        record(at_slow_end, expression: ego.speed, unit: mps, event: slow_end)
        """,
        actors="ego",
    )
    expected = {"latest": 19, "unset": 1, "at_fast": 15.05, "at_tick": 11, "at_late": 16}
    for name, value in (expected | {"at_never": np.nan, "at_slow_end": np.nan}).items():
        assert played[f"record.{name}"] == pytest.approx(value, abs=0.051, nan_ok=True), name


def test_an_illegal_value_at_any_occurrence_fails_the_test(play):
    played = play(
        """
        event tick is every(1s)
        do ego.drive(duration: 5s) with:
            speed(10mps, at: start)
            acceleration(2mpsps)
        cover(pace, expression: ego.speed, unit: mps, event: tick, illegal: pace in [13.5mps..14.5mps])
        """,
        actors="ego",
    )
    assert played.verdicts == {"failed"}


@pytest.mark.parametrize(
    ("do", "message"),
    [
        ("wait @unheard", "nothing emits this event"),
        ("emit missing", "no event 'missing'"),
        ("wait min_ttc() < 1s", "an event on 'min_ttc' is not supported"),
        ("wait @first.start", "cannot all hold"),
        ("ego.drive() with:\n        until @first.end\n        until ego.speed > 9mps", "several events"),
        ("ego.assign_speed(3mps)", "after the scenario has begun"),
    ],
)
def test_what_cannot_be_awaited_is_refused(play, do, message):
    with pytest.raises(InputError, match=message):
        play(f"event unheard\ndo serial:\n    first: ego.drive(duration: 1s)\n    {do}")
