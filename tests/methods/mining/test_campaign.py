"""What comes of mining: the campaign, its exposure, driving it again; and judging whole drives."""

import json
import re
import tomllib

import numpy as np
import polars as pl
import pytest
from scipy import stats
from typer.testing import CliRunner

import roadtest
from roadtest.campaign.ledger import Log
from roadtest.cli.main import app
from roadtest.core.errors import Location
from roadtest.core.units import LENGTH
from roadtest.methods.mining.exposure import exposure_of, exposure_text
from roadtest.scenario.model import Origin, Parameter, ValueType


def test_it_is_a_campaign_like_any_other(mine, log, cut_in, tmp_path):
    path = log(*cut_in)
    result = mine("cut_in", path, require="always distance(ego, other) > 15m", platform="track")
    assert (
        mine(
            "cut_in", path, require="always distance(ego, other) > 15m", platform="track", out=result.out
        ).matches
        == 1
    )
    with pytest.raises(roadtest.InputError, match="holds a campaign with a different"):
        mine("cut_in", path, out=result.out)
    path.unlink()
    campaign = roadtest.open_campaign(result.out)
    assert (result.exit_status, campaign.manifest.platform, campaign.runs["verdict"][0]) == (
        1,
        "test_track",
        "failed",
    )
    roadtest.export(result.out, traces=tmp_path / "traces.csv")
    first = pl.read_csv(tmp_path / "traces.csv").row(0, named=True)
    assert (first["x"], first["lane"]) == (pytest.approx(25 * campaign.runs["start"][0]), -2)
    assert roadtest.replay(result.out, 0).identical


def test_a_bad_log_is_named_and_the_others_are_mined(log, cut_in, write, tmp_path):
    good, bad = log(*cut_in), write("bad.xml", "<commonRoad><lanelet")
    twin = write("twin.csv", good.read_text())
    arguments = ["mine", "cut_in", bad, good, twin, "--map", "straight", "--json", "--out", tmp_path / "out"]
    ran = CliRunner().invoke(app, list(map(str, arguments)))
    facts = json.loads(ran.stdout)
    assert (ran.exit_code, facts["matches"], facts["refused"][0]["file"]) == (2, 1, str(bad))
    assert "bad.xml" in ran.stderr
    assert "counts once" in facts["notes"][0]


def test_a_log_in_another_frame_is_named_among_good_ones(mine, log, cut_in):
    astray = log(*(own.with_columns(pl.col("y") + 500) for own in cut_in))
    result = mine("cut_in", log(*cut_in), astray)
    assert (result.matches, [error.location.file for error in result.refused]) == (1, [str(astray)])
    assert result.exposure.recorded_hours == pytest.approx(20 / 3600)


def test_an_ego_beyond_the_map_does_not_pass_what_needs_one(log, car):
    ego, lead = (own.with_columns(pl.col("y") + 500) for own in (car("ego", 0, 20), car("lead", 10, 20)))
    result = roadtest.judge(
        log(ego, lead, car("c", 0, 20)), map="straight", require="always gap(ego, others) > 9m"
    )
    verdicts = dict(result.judgements.select("requirement", "verdict").rows())
    assert (verdicts["stay_on_road"], verdicts["always gap(ego, others) > 9m"]) == ("undecided", "failed")


def test_rates_are_by_the_driving_of_those_that_may_be_the_ego(mine, log, cut_in):
    everyone, one = (mine("cut_in", log(*cut_in), ego=ego).exposure for ego in (None, "a"))
    assert [everyone.per_hour, everyone.per_km] == pytest.approx([3600 / 40, 1000 / (500 + 440)], rel=1e-3)
    assert [one.per_hour, one.per_km] == pytest.approx([3600 / 20, 1000 / 500], rel=1e-3)


def test_the_fit_recovers_distributions_and_their_copula():
    truths = {"a": stats.norm(40, 5), "b": stats.beta(2, 5, 5, 55), "c": stats.lognorm(0.6, 0, 3)}
    scores = np.random.default_rng(0).multivariate_normal(
        [0, 0, 0], [[1, 0.6, 0], [0.6, 1, 0], [0, 0, 1]], 3000
    )
    runs = pl.DataFrame(
        {name: own.ppf(stats.norm.cdf(z)) for (name, own), z in zip(truths.items(), scores.T, strict=True)}
    )
    runs = runs.with_columns(pl.Series("x.side", np.where(scores[:, 2] > 0.674, "left", "right")))
    types = dict.fromkeys(truths, ValueType("real", LENGTH)) | {"x.side": ValueType("choice")}
    parameters = [Parameter(name, of, Origin(Location(""), "")) for name, of in types.items()]
    ranges = {"a": (0, 100), "b": (5, 60), "c": (0, np.inf)}
    exposure = exposure_of(runs, [Log("", "", 3600, 7200, 1e5)], parameters, ranges)
    written = tomllib.loads(exposure_text(exposure, "own", parameters))
    for name, truth in truths.items():
        table = written[name]
        assert table.pop("samples") == 3000
        fitted = getattr(stats, table.pop("distribution"))(
            **{key: float(re.sub("m$", "", str(own))) for key, own in table.items()}
        )
        assert fitted.ppf([0.05, 0.5, 0.95]) == pytest.approx(truth.ppf([0.05, 0.5, 0.95]), rel=0.06)
    assert written["correlation"][0] == pytest.approx([1, 0.6, 0], abs=0.04)
    assert written["x.side"]["probabilities"] == pytest.approx([0.25, 0.75], abs=0.02)
    assert (written["per_hour"], written["per_km"]) == (1500, 30)


def test_a_driver_takes_the_egos_seat_and_the_other_does_as_it_did(mine, log, car):
    out = mine("cut_in", log(car("a", 0, {7: 25, 9: 19}), car("b", 48, 20, {6: 3, 10: 2}))).out
    recorded = roadtest.replay(out, 0)
    blind = roadtest.replay(out, 0, driver=lambda _: roadtest.Command(acceleration=0.0))
    assert (recorded.verdict, blind.verdict, blind.identical) == ("passed", "failed", False)
    # The bumpers are 43.5 m apart at 0 s, and close at 5 m/s.
    assert recorded.row["start"] + blind.row["test.duration"] == pytest.approx(8.7, abs=0.11)
    again, before = (own.trace.filter(actor="other").select("x", "y", "speed") for own in (blind, recorded))
    assert again.equals(before.head(len(again)))
    assert roadtest.replay(out, 0, driver="idm").verdict == "passed"


def test_a_log_that_stops_just_short_of_a_crash_is_no_pass(mine, log, car):
    result = mine("cut_in", log(car("a", 0, 25, end=8.6), car("b", 48, 20, {6: 3, 9: 2}, end=8.6)))
    assert result.runs.select("verdict", "cut_short").rows() == [("not_reached", True)]
    late = roadtest.replay(result.out, 0, driver=lambda _: roadtest.Command(acceleration=-0.2))
    assert late.verdict == "failed"


def test_the_driver_is_sent_where_the_scenario_sent_the_ego(mine, log, car, pytestconfig):
    out = mine(pytestconfig.rootpath / "examples/lane_change.osc", log(car("a", 0, 25, {5: 1, 9: 2}))).out
    assert roadtest.replay(out, 0, driver="acc").trace["lane"].gather([0, -1]).to_list() == [-3, -2]


def test_variations_lie_around_the_occurrence(mine, log, cut_in, tmp_path):
    mined = mine("cut_in", log(*cut_in))
    runs = roadtest.vary(mined.out, 0, spread=0.05, tests=40, workers=1, out=tmp_path / "varied").runs
    assert set(runs["side"]) == {"left"}
    assert 2 < (runs["gap"] - mined.runs["gap"][0]).abs().max() < 0.05 * 55 + 1e-6


def test_a_whole_drive_is_judged_among_actors_that_come_and_go(log, car):
    path = log(
        car("ego", 0, 20, end=60),
        car("far", 100, 20, end=10),
        car("target", 430, 19, start=20, end=40),
        car("beside", 1000, 20, 3, start=50, end=60),
    )
    require = [
        "always headway(ego, others) > 1s",
        "always distance(ego, target) > 5m",
        "always ego.lane == 2",
    ]
    result = roadtest.judge(path, map="straight", require=require)
    rows = {row["requirement"]: row for row in result.judgements.rows(named=True)}
    assert (result.drives, result.failed, result.exit_status) == (1, 1, 1)
    assert [rows[require[0]][name] for name in ("verdict", "robustness")] == [
        "failed",
        pytest.approx(5.5 / 20 - 1),
    ]
    assert [rows[require[1]][name] for name in ("verdict", "robustness", "start")] == [
        "passed",
        pytest.approx(0.5),
        20,
    ]
    assert rows[require[2]]["verdict"] == "passed"
    assert rows["no_vehicle_collision"]["robustness"] == pytest.approx(3.5 - 1.8)


def test_a_named_actor_is_one_of_the_others_too(log, car):
    formula = "always (distance(ego, others) > 10m and target.speed > 0mps)"
    result = roadtest.judge(log(car("ego", 0, 20), car("target", 10, 20)), require=formula)
    assert result.judgements.filter(requirement=formula)["robustness"][0] == pytest.approx(-4.5)


def test_a_whole_drive_with_no_ego_or_map(log, car):
    path = log(car("1", 0, 20), car("2", 54.5, 15), car("3", 0, 20, 1))
    result = roadtest.judge(path)
    crashes = result.judgements.filter(verdict="failed")
    assert crashes.select("actor", "requirement").rows() == [(own, "no_vehicle_collision") for own in "12"]
    assert "stay_on_road" not in result.judgements["requirement"]
    for formula, cause in (
        ("always ego.lane == 1", "needs lanes"),
        ("always idle_time(ego) < 1s", "needs a scenario"),
    ):
        with pytest.raises(roadtest.InputError, match=cause):
            roadtest.judge(path, require=formula)


def test_variations_are_held_to_the_requirements_that_the_occurrence_broke(mine, log, cut_in, tmp_path):
    mined = mine("cut_in", log(*cut_in), require="wide: always distance(ego, others) > 90m")
    varied = roadtest.vary(mined.out, 0, tests=5, workers=1, out=tmp_path / "varied")
    assert (mined.failed, varied.failed) == (1, 5)


def test_variations_keep_the_vehicle_and_the_sensors(write, tmp_path):
    options = {"tests": 2, "workers": 1}
    given = {"vehicle": write("van.toml", "max_braking = 6"), "sensor": "ideal"}
    run = roadtest.run("cut_in", **given, **options, out=tmp_path / "run")
    situation = roadtest.vary(run.out, 0, **options, out=tmp_path / "varied").campaign.setup.situation
    assert situation.vehicle.max_braking == 6 and situation.sensors


@pytest.mark.parametrize("idle", ["parked", "glimpsed"])
def test_a_log_in_which_nobody_is_judged_does_not_pass_beside_others(log, car, idle):
    actors = {"parked": [car("a", 0, 0)], "glimpsed": [car("a", 0, 20), car("ego", 1, 20, end=0)]}
    result = roadtest.judge(log(car("ego", 0, 20)), path := log(*actors[idle]))
    assert (result.passed, result.exit_status) == (1, 2)
    assert [own.location.file for own in result.refused] == [str(path)]


def test_the_same_traffic_with_another_ego_is_another_drive(log, car):
    def seen_by(names):
        return log(car(names[0], 0, 20), car(names[1], 500, 25), car(names[2], 520, 20))

    result = roadtest.judge(
        seen_by(["ego", "f", "g"]), seen_by(["d", "ego", "g"]), seen_by(["ego", "f", "g"])
    )
    assert (result.passed, result.failed, len(result.notes)) == (1, 1, 1)


def test_the_judgements_never_take_the_place_of_a_log(log, car):
    path = log(car("ego", 0, 20))
    with pytest.raises(roadtest.InputError, match="one of the inputs"):
        roadtest.judge(path, table=path)
