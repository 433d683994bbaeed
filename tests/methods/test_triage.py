"""Triage, on drivers whose bugs are planted in known regions."""

import json
import shutil

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from typer.testing import CliRunner

import roadtest
from roadtest.campaign.columns import Column
from roadtest.cli.main import app
from roadtest.core.units import UNITS
from roadtest.methods.triage.features import Feature
from roadtest.methods.triage.kinds import read_kinds
from roadtest.methods.triage.regions import fit_region

SCENARIO = """
scenario approach:
    ego, lead: vehicle
    pace: speed with:
        keep(it in [40kph..100kph])
    gap: length with:
        keep(it in [20m..60m])
    do parallel(duration: [2s..3s]):
        ego.drive() with:
            speed(pace, at: start)
        lead.drive() with:
            lane(same_as: ego)
            speed(20kph, slower_than: ego, at: start)
            keep_speed()
            position(gap, ahead_of: ego, at: start)
"""
DRIVER = """
import numpy as np
import roadtest

@roadtest.batched
class Driver:
    def __init__(self, fixed=False):
        self.fixed, self.blind = fixed, None

    def __call__(self, obs):
        if self.blind is None:
            pace, gap = obs.speed * 3.6, obs.lead.gap
            self.blind = ((pace > 85) & (gap < 30)) | ((pace < 55) & (gap > 45))
        following = np.minimum(obs.lead.speed - obs.speed, 0.0)
        return roadtest.Command(np.where(self.blind & (not self.fixed), 4.0, following))
"""


@pytest.fixture
def planted(write):
    return write("approach.osc", SCENARIO), f"{write('driver.py', DRIVER)}:Driver"


def assert_both_bugs(kinds):
    fast, slow = sorted(
        ({name: ends for name, *ends in kind.bounds} for kind in kinds),
        key=lambda own: own["pace"][0] is None,
    )
    assert fast == {"pace": [pytest.approx(85 / 3.6, abs=0.7), None], "gap": [None, pytest.approx(30, abs=2)]}
    assert slow == {"pace": [None, pytest.approx(55 / 3.6, abs=0.7)], "gap": [pytest.approx(45, abs=2), None]}


def test_two_bugs_with_one_symptom_are_two_kinds(planted, run, tmp_path):
    campaign = run(planted[0], driver=planted[1], tests=1500).campaign
    kinds = read_kinds(campaign)
    assert_both_bugs(kinds)
    assert sum(kind.tests for kind in kinds) == campaign.summary.verdicts["failed"]
    assert any(
        "pace is over 85 km/h" in kind.sentence and "gap is under 30 m" in kind.sentence for kind in kinds
    )

    result = roadtest.triage(campaign.folder, budget=600, out=tmp_path / "triage", workers=1)
    assert_both_bugs(result.kinds)
    assert read_kinds(roadtest.open_campaign(result.out)) == list(result.kinds)
    for kind in result.kinds:
        assert {name for name, _ in kind.simplest} == {"pace", "gap"}
        assert all(float(text.split()[0]) % 10 == 0 for _, text in kind.simplest)
        kept = shutil.copy(result.out / kind.file, tmp_path / "kept.osc")
        assert run(kept, driver=planted[1], tests=1).failed == 1
        assert run(kept, driver=planted[1], driver_param={"fixed": True}, tests=1).passed == 1


def test_falsify_finds_both_within_its_budget_and_repeats(planted, tmp_path):
    arguments = ["falsify", str(planted[0]), "--driver", planted[1], "--budget", "700", "--json"]
    first = CliRunner().invoke(app, [*arguments, "--out", str(tmp_path / "a")])
    found = json.loads(first.stdout)
    assert first.exit_code == 1
    assert found["falsified"] and found["robustness"] <= 0
    campaign = roadtest.open_campaign(tmp_path / "a")
    assert (
        found["first_failure"] <= found["simulations"] == len(campaign.runs) == campaign.manifest.tests <= 700
    )
    assert campaign.runs.filter(verdict="failed")["test"].min() < found["first_failure"]
    assert_both_bugs(read_kinds(campaign))
    assert json.loads(CliRunner().invoke(app, [*arguments, "--out", str(tmp_path / "a")]).stdout) == found


def test_a_sound_driver_is_not_falsified(planted, tmp_path):
    result = roadtest.falsify(
        planted[0], driver=planted[1], driver_param={"fixed": True}, budget=30, out=tmp_path / "a"
    )
    assert (result.falsified, result.first_failure, result.simulations, result.exit_status) == (
        False,
        None,
        30,
        0,
    )
    assert result.robustness > 0
    with pytest.raises(roadtest.InputError, match="no test of this campaign failed"):
        roadtest.triage(result.out)


@pytest.mark.parametrize(
    ("sources", "options"),
    [
        (["cut_in", "rain"], {"mix": True, "map": "curved"}),
        (
            ["slow_lead"],
            {"require": "always ttc(ego, others) > 5s", "dt": 0.1, "vehicle": "examples/van.toml"},
        ),
    ],
)
def test_a_regression_test_carries_the_options_that_it_needs(sources, options, run, tmp_path):
    result = roadtest.falsify(*sources, budget=120, out=tmp_path / "a", **options)
    moved = shutil.move(result.out / "regressions", tmp_path / "kept")
    for kind in result.kinds:
        again = run(moved / f"{kind.name}.osc", tests=1).runs.row(0, named=True)
        found = result.runs.row(kind.simplest_test, named=True)
        assert again["verdict"] == "failed"
        assert (again["reason"], again["test.digest"]) == (found["reason"], found["test.digest"])
    assert result.kinds


@pytest.mark.parametrize(
    ("line", "cause"), [("--driver evil.py:run", "cannot set --driver"), ("--dt x", "not a time")]
)
def test_a_header_is_checked(line, cause, write, run):
    with pytest.raises(roadtest.InputError, match=f"s.osc:2:13: .*{cause}"):
        run(write("s.osc", f"# A test.\n# roadtest: {line}\n{SCENARIO}"))


def test_no_requirement_in_a_header_is_passed_over(write, run):
    line = "#Roadtest:--require=always ego.speed < 1kph"
    file = write("s.osc", f"{line}\n{SCENARIO}")
    assert run(file, tests=2).failed == 2
    with pytest.raises(roadtest.InputError, match=r"s.osc:1.*first file"):
        run("rain", file, mix=True)
    with pytest.raises(roadtest.InputError, match="only at the top"):
        run(write("late.osc", f"{SCENARIO}\n{line}\n"))


@settings(max_examples=25)
@given(st.floats(0.1, 0.6), st.floats(0.15, 0.3), st.floats(0.2, 0.8), st.integers(0, 1000))
def test_a_planted_box_is_recovered_among_idle_parameters(low, width, top, seed):
    rows = dict(zip("abcdef", np.random.default_rng(seed).random((6, 4000)), strict=True))
    failing = (rows["c"] > low) & (rows["c"] < low + width) & (rows["e"] < top)
    features = [Feature(Column(name, "real", "m"), UNITS["m"], True) for name in rows]
    found = {
        own.feature.name: (own.low, own.high) for own in fit_region(features, rows, failing, np.ones(4000))
    }
    assert found == {
        "c": pytest.approx((low, low + width), abs=0.02),
        "e": pytest.approx((-np.inf, top), abs=0.03),
    }


def test_an_undecided_requirement_gives_no_least_robustness(tmp_path):
    rules = ["open: eventually[0s..1h] ego.speed > 500kph", "slow: always ego.speed < 100mps"]
    result = roadtest.falsify("slow_lead", driver="reference", require=rules, budget=5, out=tmp_path)
    assert (result.falsified, result.exit_status, "open" in result.least_robustness) == (False, 3, False)
    assert result.least_robustness["slow"] == result.runs["robustness.slow"].min()
    assert result.robustness == min(result.least_robustness.values()) > 0


def test_falsify_gives_up_on_a_driver_that_never_works(write, tmp_path):
    driver = write("broken.py", "def drive(obs):\n    raise KeyError\n")
    result = CliRunner().invoke(
        app, ["falsify", "cut_in", "--driver", f"{driver}:drive", "--out", tmp_path / "a"]
    )
    assert result.exit_code == 3
    assert "30 simulations\nNo test gave a verdict." in result.stdout


def test_falsify_says_when_its_failures_may_not_repeat(write, tmp_path):
    text = "import os, roadtest\ndef drive(obs):\n    return roadtest.Command(os.urandom(1)[0] / 100)\n"
    options = ["--driver", f"{write('dice.py', text)}:drive", "--budget", "4", "--out", tmp_path / "a"]
    assert "may not repeat" in CliRunner().invoke(app, ["falsify", "slow_lead", *options]).stdout


def test_falsify_tries_new_cases_before_it_repeats_one(tmp_path):
    runs = roadtest.falsify(
        "ncap_ccrb", driver="reference", budget=4, set="ego.start_lane=1", out=tmp_path
    ).runs
    assert runs.select("gap", "braking").n_unique() == 4
