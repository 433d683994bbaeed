import json
from itertools import count

import numpy as np
import polars as pl
import pytest
from typer.testing import CliRunner

import roadtest
from roadtest import Command, InputError, batched
from roadtest.cli.main import app

TIME = np.arange(121) / 10
LANE = -5.25


def track(actor, x, y=LANE, category="car", time=TIME):
    columns = {"time": time, "x": x + 0 * time, "y": y + 0 * time}
    return pl.DataFrame(columns).with_columns(
        actor=pl.lit(actor), category=pl.lit(category), length=4.0, width=1.8, heading=0.0
    )


def braking(at, rate=5.0, speed=20.0):
    lasted = np.clip(TIME - at, 0, speed / rate)
    return speed * np.minimum(TIME, at) + speed * lasted - rate * lasted**2 / 2


STOPS_IN_TIME = [track("ego", braking(5)), track("lead", 16 + braking(4.5))]


@pytest.fixture
def shadow(tmp_path):
    numbers = count()

    def run(tracks, driver, **options):
        pl.concat(tracks).write_csv(log := tmp_path / f"{next(numbers)}.csv")
        return roadtest.shadow(
            log, driver=driver, **{"map": "straight", "out": log.with_suffix("")} | options
        )

    return run


@batched
def coast(obs):
    return Command(0 * obs.speed)


@batched
def stop(obs):
    return Command(-6 + 0 * obs.speed)


@pytest.mark.parametrize("road", ["straight", None])
def test_a_driver_that_never_brakes_would_have_crashed_when_the_closed_form_says(shadow, road):
    result = shadow(STOPS_IN_TIME, coast, map=road)
    (event,) = result.table.to_dicts()
    assert (result.events, result.violations, result.exit_status) == (1, 1, 1)
    assert (event["requirement"], event["other"], event["human_too"]) == (
        "no_vehicle_collision",
        "lead",
        False,
    )
    # The gap is 12 m at 4.5 s, and closes by 2.5 t² for an ego that holds its speed.
    assert (event["moment"], event["time"]) == (5.0, pytest.approx(4.5 + np.sqrt(12 / 2.5), abs=0.07))


def test_a_driver_agrees_with_its_own_recording(run, tmp_path):
    """Shown the same observations, it gives the same commands, and so meets the same end."""
    campaign = run("cut_in", driver="acc", tests=128)
    roadtest.open_campaign(campaign.out).traces().write_parquet(log := tmp_path / "log.parquet")
    result = roadtest.shadow(log, driver="acc", out=tmp_path / "out")
    crashes = campaign.runs.filter("collision")["test"].to_list()
    assert crashes
    assert (result.differences, sorted(result.table["recording"].cast(int))) == (0, crashes)


def test_a_driver_with_state_sees_the_recording_once_and_in_order(shadow):
    seen = []

    class Witness:
        def __call__(self, obs):
            seen.append((obs.time, obs.speed, obs.lead.gap, obs.lane.number, obs.objects.present.sum()))
            return Command(4.0)

    late = TIME[80:]
    shadow(
        [*STOPS_IN_TIME, track("late", 170.0, LANE + 3.5, time=late)], Witness, require="waive no_speeding"
    )
    time, speed, gap, lane, others = np.array(seen).T
    assert time == pytest.approx(np.arange(240) * 0.05)
    assert speed == pytest.approx(np.interp(time, (5, 9), (20, 0)), abs=0.15)
    assert gap[::2] == pytest.approx((12 + braking(4.5) - braking(5))[:-1], abs=0.05)
    assert (lane == 2).all()
    assert np.array_equal(others, 1 + (time >= 8))


def test_a_batched_function_gets_the_time_of_the_whole_drive(shadow):
    @batched
    def startles(obs):
        return Command(np.where((obs.time >= 24) & (obs.time < 25), -6.0, 0.0))

    time = np.arange(400) / 10
    (event,) = shadow([track("ego", 20 * time, time=time)], startles).table.to_dicts()
    assert (event["kind"], event["moment"]) == ("difference", 24)
    assert (event["acceleration"], event["human_acceleration"]) == pytest.approx((-6, 0), abs=1e-3)


def test_a_follower_that_cannot_react_is_no_violation(shadow):
    result = shadow([track("ego", 20 * TIME), track("behind", 20 * TIME - 6)], stop)
    assert (result.violations, result.differences, result.exit_status) == (0, 1, 0)


def test_swerving_before_a_faster_car_is_one(shadow):
    tracks = [track("ego", 20 * TIME), track("fast", 30 * TIME - 60, LANE + 3.5)]
    result = shadow(tracks, lambda obs: Command(0.0, lane_change=1), horizon=4)
    assert result.table["other"].to_list() == ["fast"]


def test_steering_off_the_road_and_hitting_a_pedestrian(shadow):
    result = shadow([track("ego", 20 * TIME, -8.75)], lambda obs: Command(0.0, steering=-0.03))
    assert result.table["requirement"].to_list() == ["stay_on_road"]
    result = shadow([track("ego", braking(5)), track("child", 145.0, category="person")], coast)
    assert result.table["requirement"].to_list() == ["no_pedestrian_collision"]


def test_what_the_human_had_broken_already_is_not_the_drivers(shadow):
    tracks = [track("ego", 20 * TIME), track("lead", 9 + 20 * TIME)]
    assert shadow(tracks, coast, require="always distance(ego, others) > 8m").events == 0
    assert (
        shadow(tracks, lambda obs: Command(1.0), require="always distance(ego, others) > 4m").violations == 1
    )


@pytest.mark.parametrize("fault", ["raises", "nan"])
def test_a_fault_of_the_driver_is_no_verdict(shadow, fault):
    @batched
    class Faulty:
        def __call__(self, obs):
            wrong = (obs.time > 3) & (obs.speed > 25)
            if fault == "raises" and wrong.any():
                raise ValueError("too fast")
            return Command(np.where(wrong, np.nan, 0.0))

    result = shadow([track("1", 20 * TIME), track("2", 30 * TIME, LANE + 3.5)], Faulty)
    assert (result.exit_status, result.seconds) == (3, pytest.approx(15.05))
    assert [(own["ego"], own["time"]) for own in result.faults] == [("2", 3.05)]


def test_nothing_tried_is_no_verdict(shadow):
    result = shadow([track("ego", 20 * TIME, y=500.0)], coast)
    assert (result.events, result.exit_status) == (0, 3)


def test_the_command_names_a_bad_log_and_goes_on(tmp_path):
    pl.concat(STOPS_IN_TIME).write_csv(good := tmp_path / "good.csv")
    (bad := tmp_path / "bad.csv").write_text(good.read_text()[:-20])
    arguments = ["shadow", str(bad), str(good), "--driver", "idm", "--out", str(tmp_path / "out"), "--json"]
    for _ in range(2):
        ran = CliRunner().invoke(app, arguments)
        facts = json.loads(ran.stdout)
        assert (ran.exit_code, facts["logs"], facts["refused"][0]["file"]) == (2, 1, str(bad))
    assert len(pl.read_csv(tmp_path / "out/events.csv")) == facts["events"] > 0
    with pytest.raises(InputError, match="holds something else"):
        roadtest.shadow(good, out=tmp_path / "out")


def test_the_page_plays_an_event(shadow, show):
    hostile = [STOPS_IN_TIME[0], STOPS_IN_TIME[1].with_columns(actor=pl.lit("<b>lead"))]
    page = show(shadow(hostile, coast).report.read_text())
    assert page.locator("h1 strong").inner_text() == "Fell short"
    assert "would have hit <b>lead" in page.locator("#events").inner_text()
    assert page.locator("#caption").inner_text().startswith("Event 0")


def test_a_log_off_the_map_does_not_pass_beside_others(tmp_path):
    for name, y in (("on", LANE), ("off", 500.0)):
        track("ego", 20 * TIME, y).write_csv(tmp_path / f"{name}.csv")
    result = roadtest.shadow(tmp_path, driver=coast, map="straight", out=tmp_path / "out")
    assert (result.egos, result.exit_status) == (1, 3)
    assert "off.csv" in result.notes[0]
