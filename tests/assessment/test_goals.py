"""Each threshold against figures that are worked out here, from the tables or in closed form."""

import json
import math
import shlex
import shutil

import polars as pl
import pytest
from lxml import etree
from scipy.stats import binomtest
from typer.testing import CliRunner

import roadtest
from roadtest.cli.main import app

STOP = '[goal.stop]\nscenario = "stop.osc"\n'


def runs(result):
    return pl.concat([own.campaign.runs for own in result.evidence], how="diagonal_relaxed")


def checks(goal):
    return {own.name: own for own in goal.checks}


def test_the_domain_constrains_every_test_and_is_covered(project):
    domain = """
        [domain]
        roads = ["straight", "curved"]
        speed = ["40kph", "50kph"]
        rain = ["0mmph", "4mmph"]
        visibility = ["150m", "10km"]
        time_of_day = "[18h..22h]"
    """
    result = project.assess(domain + STOP + "tests = 402\nmin_coverage = 1")
    table = runs(result)
    assert len(table) == 402 and table["ego_speed"].is_between(40 / 3.6 - 1e-9, 50 / 3.6 + 1e-9).all()
    assert table["environment.time_of_day"].is_between(18 * 3600, 22 * 3600).all()
    rain, sight = table["environment.rain.intensity"] * 3.6e6, table["environment.fog.visual_range"]
    assert (
        3.5 < rain.max() <= 4 and (rain == 0).sum() == (sight == 10_000).sum() == 201 and sight.min() >= 150
    )
    assert table["test.seed"].n_unique() == 402
    speed = next(own for own in result.goals[-1].items if own.goal.name == "speed")
    assert (
        speed.hits.sum() == table["happened"].sum() and speed.hits[0] == (table["ego_speed"] < 42 / 3.6).sum()
    )
    assert result.granted and "outside the domain" in checks(result.goals[0])["coverage"].finding


def test_a_part_of_the_domain_without_tests_refuses_the_licence(project):
    result = project.assess('[domain]\nspeed = ["30kph", "100kph"]\n' + STOP + "tests = 50")
    assert [own.met for own in result.goals] == [True, False] and result.exit_status == 1
    assert result.goals[1].checks[0].value == pytest.approx(3 / 7)


def test_a_domain_without_fair_weather_can_be_covered(project):
    domain = '[domain]\nroads = "straight"\nrain = ["0mmph", "3mmph"]\nvisibility = ["200m", "500m"]\n'
    assert project.assess(domain + STOP + "tests = 100").granted


def test_a_mix_in_the_rain_is_tested_in_the_domains_foul_weather(project):
    result = project.assess('[domain]\nrain = ["0mmph", "2mmph"]\n' + STOP + 'tests = 20\nmix = "rain"')
    assert (runs(result)["environment.rain.intensity"] * 3.6e6).is_between(0.499, 2.001).all()
    assert result.goals[0].departures == ["It has no test on its road in fair weather."]
    assert "the domain: rain = 0mmph" in result.goals[0].notes[0]


def test_buckets_that_the_scenario_itself_never_reaches_stay_holes(project):
    text = (project.folder / "stop.osc").read_text()
    project.write("stop.osc", text.replace("range: [30..60]", "range: [30..90]"))
    result = project.assess(
        '[domain]\nspeed = ["40kph", "60kph"]\n' + STOP + "tests = 50\nmin_coverage = 0.9"
    )
    # Of six buckets the domain rules out the first, and the scenario itself the last three.
    assert checks(result.goals[0])["coverage"].value == pytest.approx(2 / 5)


def test_the_domain_bounds_a_speed_that_is_asked_for_later(project, run):
    project.write(
        "faster.osc",
        """
        scenario faster:
            ego: vehicle
            do ego.drive(duration: 9s) with:
                speed([20kph..40kph], at: start)
                speed([40kph..90kph], at: end)
        """,
    )
    result = run(
        project.folder / "faster.osc", driver="scripted", tests=50, set={"ego.speed": ("30kph", "60kph")}
    )
    assert 55 < result.campaign.traces()["speed"].max() * 3.6 < 60.1
    assert result.runs["ego.start_speed"].min() >= 30 / 3.6 - 1e-9


def test_only_a_collision_that_no_model_avoids_is_excused(project):
    plan = STOP + 'tests = 120\nset = { ego_speed = "60kph" }\n'
    text = (project.folder / "stop.osc").read_text()
    project.write("stop.osc", text.replace("[40m..80m]", "[5m..80m]"))
    strict = project.assess(plan)
    assert not strict.granted and strict.hazards[0].unavoidable and not strict.excused
    excused = project.assess(plan + "avoidable_only = true")
    # At 6 m/s² it stops in 23 m, and a model that reacts in 0.75 s in no less than 29 m.
    crashes = (runs(excused)["gap"] < (60 / 3.6) ** 2 / 12).sum()
    assert excused.granted and excused.excused == {"H1"} and abs(excused.hazards[0].tests - crashes) <= 1
    assert not project.assess(
        plan + 'avoidable_only = true\nrequire = "always distance(ego, others) > 1m"'
    ).granted
    hopeless = project.assess(
        STOP + 'tests = 3\nset = { ego_speed = "60kph", gap = "9m" }\navoidable_only = true'
    )
    assert hopeless.status == "no_evidence"
    project.driver(blind=0)
    assert not project.assess(plan + "avoidable_only = true").granted


def test_a_rate_is_met_only_with_its_whole_interval_and_sets_the_rating(project):
    project.driver(16.3)
    result = project.assess(STOP + "tests = 400\nmax_failure_rate = 0.5")
    failed = (runs(result)["verdict"] == "failed").sum()
    high = binomtest(failed, 400).proportion_ci().high
    assert result.granted and result.areas.high == pytest.approx(high)
    assert result.rating == pytest.approx(50 + 10 * math.log10(400 / failed))
    limits = (high * 1.001, high * 0.999, failed / 401)
    found = [project.assess(STOP + f"tests = 400\nmax_failure_rate = {own}") for own in limits]
    assert [(own.status, own.exit_status) for own in found] == [("met", 0), ("undecided", 3), ("missed", 1)]
    assert project.assess(STOP + f"tests = 400\nmax_failures = {failed}").granted
    assert not project.assess(STOP + f"tests = 400\nmax_failures = {failed - 1}").granted


@pytest.mark.parametrize(
    ("top", "start", "terms"),
    [("", "raise ValueError('no map')", ""), ("", "", 'require = "eventually[0s..60s] ego.speed > 99mps"')],
)
def test_tests_without_a_verdict_grant_nothing(project, top, start, terms):
    project.driver(top=top, start=start)
    result = project.assess(STOP + f"tests = 4\nmin_coverage = 0.1\n{terms}")
    assert (result.granted, result.exit_status, result.rating) == (False, 3, 0)


def test_a_scenario_that_never_happens_meets_no_goal(project):
    never = 'require = "eventually[0s..60s] ego.speed > 99mps"\nmax_not_reached = 1\ntests = 2\n'
    result = project.assess(STOP + never + "max_flaky = 0\nflaky_tests = 2\nrepeats = 2")
    assert [checks(result.goals[0])[name].status for name in ("verdicts", "flaky")] == ["undecided"] * 2


def test_goals_that_share_their_repeats_each_hold_them_to_their_own_share_not_reached(project):
    plan = """
        [goal]
        scenario = "stop.osc"
        require = "eventually[0s..60s] ego.speed > 45kph"
        max_flaky = 0
        flaky_tests = 8
        repeats = 2
        lenient.max_not_reached = 0.9
        strict.max_not_reached = 0.1
    """
    result = project.assess(plan)
    assert [own.status for own in result.goals] == ["met", "undecided"] and len(result.evidence) == 1


def test_goals_without_evidence_are_not_met(project):
    plan = """
        [goal.later]
        title = "Track tests"
        [goal.logs]
        scenario = "cut_in"
        logs = "nothing.csv"
        [goal.seen]
        reference = "gt.csv"
        output = "out.csv"
        metrics = "overall.recall > 0"
        [goal.proof]
        scenario = "stop.osc"
        min_proved = 0.1
    """
    result = project.assess(plan, driver="reference")
    assert [own.status for own in result.goals] == ["no_evidence"] * 4
    assert (result.granted, result.rating, result.exit_status, result.simulations) == (False, 0, 1, 0)
    assert "cannot be proved" in result.reasons[-1]


def test_a_proof_and_a_risk_meet_their_closed_form(project):
    """Braking at 4 m/s² from 20 m/s takes 50 m, so a quarter of the gaps fail."""
    text = (project.folder / "stop.osc").read_text()
    project.write("stop.osc", text.replace("[30kph..60kph]", "[72kph..72kph]"))
    project.write("gaps.toml", '[gap]\ndistribution = "uniform"\nloc = 40\nscale = 40')
    project.write(
        "driver.py",
        "import roadtest\nDrive = roadtest.batched(lambda obs: roadtest.Command(0 * obs.speed - 4))",
    )
    plan = """
        [goal]
        scenario = "stop.osc"
        [goal.proof]
        min_proved = {}
        proof_seconds = 3
        [goal.risk]
        max_risk = {}
        exposure = "gaps.toml"
    """
    result = project.assess(plan.format(0.3, 0.4))
    proved, risk = (own.checks[0] for own in result.goals)
    assert result.granted and 0.3 <= proved.value <= 0.76 and 0.25 <= risk.value < 0.32
    stricter = project.assess(plan.format(1.0, 0.1))
    assert [own.status for own in stricter.goals] == ["missed", "missed"]
    assert all(own.reused for own in stricter.evidence if own.method != "retest")


def test_a_flaky_driver_is_refused(project):
    text = (project.folder / "driver.py").read_text()
    project.write(
        "driver.py",
        text.replace("> BLIND_ABOVE", "> np.random.default_rng().uniform(0, 32, obs.speed.shape)"),
    )
    # Each test crashes at the toss of a coin, so all 20 go the same way twice once in a million.
    close = 'set = { ego_speed = "16mps", gap = "40m" }\n'
    result = project.assess(STOP + close + "max_flaky = 0\nflaky_tests = 20\nrepeats = 2")
    assert result.goals[0].status == "missed" and "driver" in result.reasons[0]


def test_recorded_drives_count_within_the_domain(project, run):
    made = run("lead_braking", driver="reference", tests=12)
    roadtest.export(made.out, traces=project.folder / "day.csv")
    plan = """
        [domain]
        speed = ["{}kph", "130kph"]
        min_coverage = 0
        [goal.road]
        scenario = "lead_braking"
        logs = "day.csv"
        map = "straight"
        min_matches = 12
        max_failure_rate = 0.27
    """
    whole, fast = (project.assess(plan.format(low)).goals[0] for low in (0, 80))
    assert whole.met and whole.stage == "road" and not fast.met and fast.evidence[0].reused
    inside = (made.runs["ego_speed"] >= 80 / 3.6).sum()
    assert checks(fast)["matches"].value == inside
    # Twelve without a failure would bound the rate at 26.5%, but the slow ones tell nothing of this domain.
    assert f"0 of {inside} " in checks(fast)["failure_rate"].finding
    assert checks(fast)["failure_rate"].status == "undecided"
    pl.read_csv(project.folder / "day.csv").filter(pl.col("test") < 5).write_csv(project.folder / "day.csv")
    assert checks(project.assess(plan.format(0)).goals[0])["matches"].value == 5
    project.write("rules.stl", "slow: always ego.speed < 99mps")
    assert (
        checks(project.assess(plan.format(0) + '    require = "rules.stl"').goals[0])["failure_rate"].value
        == 0
    )
    project.write("rules.stl", "slow: always ego.speed < 1mps")
    assert checks(project.assess().goals[0])["failure_rate"].value == 1


def test_perception_is_held_to_its_metrics_and_its_card_is_shown(project, data, show):
    folder = data / "perception"
    for name in ("labels", "CIWT"):
        shutil.copy(
            next(iter(sorted((folder / "kitti" / name).glob("*.txt")))), project.folder / f"{name}.txt"
        )
    plan = '[goal.cars]\nreference = "labels.txt"\noutput = "CIWT.txt"\noracle = "kitti"\nmetrics = {}'
    alone = roadtest.perception.evaluate(project.folder / "labels.txt", project.folder / "CIWT.txt", "kitti")
    value = alone.to_json()["classes"]["car"]["mota"]
    metrics = [
        f"classes.Car.mota >= {value}",
        f"classes.car.mota > {value}",
        "classes.bus.mota > 0",
        "classes.*.fp >= 0",
    ]
    result = project.assess(plan.format(json.dumps(metrics)))
    assert [own.status for own in result.goals[0].checks] == ["met", "missed", "no_evidence", "met"]
    assert show(result.report.read_text()).locator(".oracle tbody tr").count() > 10
    assert project.assess().evidence[0].reused
    shutil.copy(project.folder / "labels.txt", project.folder / "CIWT.txt")
    assert not project.assess().evidence[0].reused


def test_fault_tolerance_is_a_goal(project):
    roadtest.perception.record(
        project.folder / "stop.osc",
        driver="reference",
        sensor="ideal",
        dt=0.2,
        aftermath=0,
        out=project.folder / "drive",
    )
    project.write(
        "relay.py",
        """
        def relay(frame):
            return next(({axis: own.objects[axis] for axis in "xy"} for own in frame.of("objects")), [])
        """,
    )
    plan = """
        [goal.faults]
        sequence = "drive"
        perceiver = "relay.py:relay"
        fault = "lost"
        metrics = ["clean >= 90%", "faults.*.rr >= 0.99"]
    """
    goal = project.assess(plan).goals[0]
    assert goal.stage == "faults" and [own.status for own in goal.checks] == ["met", "met", "missed"]
    project.write("relay.py", "def relay(frame):\n    return []")
    assert project.assess().goals[0].checks[0].status == "no_evidence"


def test_the_command_serves_continuous_integration(project, monkeypatch):
    monkeypatch.chdir(project.folder)
    project.driver(14)
    project.write("plan.toml", STOP + 'tests = 30\n[goal."<later>"]\nweight = 3')
    words = [
        "assess",
        "plan.toml",
        "--driver",
        "driver.py:Drive",
        "--workers",
        "1",
        "--junit",
        "ci.xml",
        "--json",
    ]
    first, again = (CliRunner().invoke(app, words) for _ in range(2))
    result = json.loads(first.stdout)
    assert first.exit_code == again.exit_code == 1 and json.loads(again.stdout)["simulations"] == 0
    assert result["granted"] is False and result["rating"] == pytest.approx(25 * result["goals"][0]["score"])
    cases = etree.parse("ci.xml").findall(".//testcase")
    assert [(own.get("name"), own[0].tag) for own in cases] == [("stop", "failure"), ("<later>", "failure")]
    assert result["reasons"][0].startswith("<later>")
    assert "ego collided with parked" in first.stderr
    (evidence,) = result["goals"][0]["evidence"]
    alone = CliRunner().invoke(app, [*shlex.split(evidence["command"])[1:], "--json"])
    assert json.loads(alone.stdout)["failed"] == evidence["failed"] > 0


def test_the_page_leads_from_the_verdict_down_to_a_replay(project, show):
    project.driver(14)
    result = project.assess(
        STOP + 'tests = 60\n[goal.slow]\nscenario = "stop.osc"\nset.ego_speed = "30kph"\ntests = 5'
    )
    page = show(result.report.read_text())
    assert "Refused" in page.inner_text("h1") and "ego collided with parked" in page.inner_text("#refusal")
    assert "Fails when ego_speed is over 5" in page.inner_text("#refusal")
    page.click("#refusal a")
    page.click("#goal-0 [data-coverage] summary")
    assert (
        page.locator("#goal-0 .cell").first.wait_for() is None and page.locator("#goal-0 .cell").count() == 3
    )
    assert (result.out / page.get_attribute("#goal-0 table a", "href")).is_file()
    page.click("#tests button:last-child")
    assert "passed" in page.inner_text("#caption")
    page.click("#H1 button")
    assert "ego collided with parked" in page.inner_text("#caption")
    page.select_option("#filters select >> nth=0", "not met")
    assert [page.is_visible(f"#goal-{place}") for place in (0, 1)] == [True, False]
