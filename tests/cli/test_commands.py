import json
from pathlib import Path

import polars as pl
import pytest
from typer.testing import CliRunner

from roadtest.cli.main import app

FOLLOW = """
    scenario follow:
        ego, lead: car
        do parallel(duration: [2s..4s]):
            ego.drive() with:
                speed([50kph..60kph])
            lead.drive() with:
                position([60m..80m], ahead_of: ego)
"""


@pytest.fixture
def command(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda *words: CliRunner().invoke(app, list(map(str, words)))


def test_run_replay_and_export(command, tmp_path):
    done = command("run", "cut_in", "--tests", 200, "--json")
    counts = json.loads(done.stdout)
    assert done.exit_code == 1
    assert counts["passed"] + counts["failed"] + counts["not_reached"] + counts["errors"] == 200
    assert (tmp_path / counts["report"]).is_file()

    replay, triage = done.stderr.splitlines()[-2:]
    assert triage.split()[:3] == ["roadtest", "triage", counts["out"]]
    replayed = command(*replay.split()[2:], "--json")
    assert (replayed.exit_code, json.loads(replayed.stdout)["identical"]) == (1, True)

    assert command("export", counts["out"], "--runs", "runs.csv", "--traces", "traces.parquet").exit_code == 0
    runs, traces = pl.read_csv("runs.csv"), pl.read_parquet("traces.parquet")
    assert runs["test"].to_list() == list(range(200))
    assert (runs["verdict"] == "failed").sum() == counts["failed"]
    assert len(traces) - 2 * 200 == counts["vehicle_steps"]
    assert " ".join(traces.columns) == "test time actor category x y heading speed length width road lane s t"


def test_exit_statuses(command, write):
    file, options = write("follow.osc", FOLLOW), ("--tests", 20, "--driver")
    driver = write(
        "drivers.py", "import roadtest\nstop = lambda obs: roadtest.Command(-9)\nfail = lambda obs: 1 / 0"
    )
    assert command("run", file, *options, "scripted").exit_code == 0
    assert command("run", file, *options, f"{driver}:fail").exit_code == 3
    assert command("run", file, *options, f"{driver}:stop").exit_code == 3
    assert command("run", file, *options, f"{driver}:stop", "--max-not-reached", 1).exit_code == 0


def test_coverage_is_the_mean_share_of_buckets_hit(command):
    counts = json.loads(command("run", "cut_in", "--tests", 300, "--set", "gap=[5m..14m]", "--json").stdout)
    assert counts["items"]["gap"]["grade"] == 2 / 11
    assert counts["items"]["gap"]["holes"][0] == "15..20 m"
    grades = [item["grade"] for item in counts["items"].values()]
    assert counts["coverage"] == pytest.approx(sum(grades) / len(grades))


def test_check_shows_what_physics_narrows(command, write):
    text = """
        scenario sprint:
            ego: car
            goal: speed with:
                keep(it in [0mps..40mps])
            do ego.drive(duration: 5s) with:
                speed(0mps, at: start)
                speed(goal, at: end)
    """
    found = json.loads(command("check", write("sprint.osc", text), "--json").stdout)
    goal = next(parameter for parameter in found["parameters"] if parameter["name"] == "goal")
    assert (goal["low"], goal["high"], goal["narrowed"]) == (0, pytest.approx(5 * 4), True)


def test_a_contradiction_names_its_lines(command, write):
    done = command(
        "check", write("follow.osc", FOLLOW + "            keep(ego.speed > 70kph)\n".removeprefix("    "))
    )
    assert done.exit_code == 2
    assert "follow.osc:5:" in done.stderr
    assert "follow.osc:8:" in done.stderr
    assert "follow.osc:7:" not in done.stderr


@pytest.mark.parametrize(
    ("old", "new", "place"),
    [("ahead_of: ego", "ahead_of: egoo", ":7:"), ("80m", "80kph", ":7:"), ("car", "cra", ":2:")],
)
def test_a_mistake_in_a_scenario_is_located(command, write, old, new, place):
    done = command("run", write("follow.osc", FOLLOW.replace(old, new)))
    assert done.exit_code == 2
    assert f"follow.osc{place}" in done.stderr


@pytest.mark.parametrize(
    ("words", "said"),
    [
        ("run cutin", "Did you mean 'cut_in'?"),
        ("run nowhere.osc", "nowhere.osc"),
        ("run cut_in --driver ac", "Did you mean 'acc'?"),
        ("run cut_in --driver-param timegap=2s", "Did you mean 'time_gap'?"),
        ("run cut_in --set gapp=5m", "Did you mean 'gap'?"),
        ("run cut_in --set gap=5kph", "length"),
        ("run cut_in --set gap=500m", "cannot all hold"),
        ("run cut_in --tests 0", "--tests"),
        ("run cut_in --dt nan", "--dt"),
        ("run cut_in --map broken.xodr", "broken.xodr:1"),
        ("run cut_in --vehicle vehicle.toml", "vehicle.toml:1"),
        ("run cut_in --out vehicle.toml/out", "cannot write"),
        ("replay . 0", "not a campaign"),
    ],
)
def test_bad_input_exits_with_2_and_writes_nothing(command, write, tmp_path, words, said):
    write("broken.xodr", "<OpenDRIVE><road>")
    write("vehicle.toml", 'lenght = "4m"')
    done = command(*words.split())
    assert (done.exit_code, done.stdout) == (2, "")
    assert said in done.stderr
    assert "Traceback" not in done.stderr
    assert len(list(tmp_path.iterdir())) == 2


def test_everything_listed_passes_check(command):
    names = json.loads(command("list", "--json").stdout)["scenarios"]
    assert "cut_in" in names
    assert command("check", "--syntax-only", *names).exit_code == 0


def test_the_listed_plans_lie_in_the_listed_folder(command):
    done = command("list", "--json")
    listed = json.loads(done.stdout)
    assert listed["plans"]["highway"] == "Highway driving"
    assert {path.stem for path in Path(listed["plans_folder"]).glob("*.toml")} == set(listed["plans"])
    assert f"Plans, in {listed['plans_folder']}" in done.stderr


def test_the_starter_project_runs_as_its_readme_says(command, tmp_path, monkeypatch):
    assert command("init", "mine").exit_code == 0
    monkeypatch.chdir("mine")
    lines = [
        line.split()[1:]
        for line in (tmp_path / "mine/README.md").read_text().splitlines()
        if line.startswith("roadtest ")
    ]
    assert [command(*words).exit_code for words in lines] == [0, 0, 1, 0]
    (tmp_path / "mine/driver.py").write_text("mine")
    assert command("init", ".").exit_code == 2
    assert (tmp_path / "mine/driver.py").read_text() == "mine"
