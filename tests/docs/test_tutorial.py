"""The tutorial is followed as it is written, and its claims are checked one by one."""

import json
import math
import re
from contextlib import chdir
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

import polars as pl
import pytest

import roadtest
from tests.docs.reading import ROOT, blocks, commands, invoke

KPH = 1 / 3.6
REGRESSION = "bug/regressions/ego_collided_with_last.osc"


@dataclass
class Step:
    status: int
    output: str
    assessment: dict
    quoted: str = ""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("tutorial")


@pytest.fixture(scope="module")
def steps(folder):
    done = []
    with chdir(folder):
        for language, text in blocks(ROOT / "docs" / "tutorial.md"):
            if language == "sh":
                (words,) = commands(text)
                result = invoke(words)
                latest = json.loads(Path("licence/assessment.json").read_bytes())
                done.append(Step(result.exit_code, result.output, latest))
            elif language == "text":
                done[-1].quoted = text
            elif language == "diff":
                old, new = (line[1:] for line in text.splitlines())
                buggy = Path("driver.py").rename("buggy.py").read_text(encoding="utf-8")
                Path("driver.py").write_text(buggy.replace(old, new), encoding="utf-8")
            else:
                with Path(re.match(r"# ([\w.]+)", text)[1]).open("a", encoding="utf-8") as file:
                    file.write(text)
    return dict(zip(("refused", "falsify", "regression", "fixed", "prove", "granted"), done, strict=True))


@pytest.fixture
def bug(steps, folder, monkeypatch):
    """The search's campaign, with the driver that it was made with."""
    monkeypatch.chdir(folder)
    return roadtest.open_campaign("bug")


def test_each_command_prints_what_is_quoted(steps):
    assert [step.status for step in steps.values()] == [1, 1, 0, 0, 0, 0]
    for step in steps.values():
        lines = iter(step.output.splitlines())
        assert step.quoted
        for quoted in step.quoted.splitlines():
            pattern = ".*".join(map(re.escape, quoted.split("...")))
            assert any(re.fullmatch(pattern, line) for line in lines), f"{quoted}\nis not in\n{step.output}"


def test_the_bug_is_rare_and_fills_one_corner(steps, bug):
    failed, tests = re.search(r"No test fails: (\d+) of (\d+)", steps["refused"].output).groups()
    assert 0 < int(failed) / int(tests) < 0.05

    crashes = bug.runs.filter(verdict="failed")
    assert crashes["jam_speed"].max() < 1 and crashes["ego_speed"].min() > 100 * KPH
    assert crashes["avoidable"].all()
    enough = math.sqrt(2 * 6 * 70)
    assert (round((120 * KPH) ** 2 / (2 * 6)), round(enough / KPH)) == (93, 104)
    corner = bug.runs.filter(pl.col("jam_speed") < 0.1, pl.col("ego_speed") > enough + 0.5)
    assert set(corner["verdict"]) == {"failed"}


def test_the_report_shows_the_cause(bug, show):
    page = show(Path("bug/report.html").read_text(encoding="utf-8")).inner_text("body")
    for words in ("Robustness map", "Worst tests", "Kinds of failure", "clutter", "a reference model avoids"):
        assert words in page


def test_the_ego_brakes_at_70_m_and_the_regression_test_knows_it(bug, run):
    again = run(REGRESSION, tests=1, driver="buggy.py:drive")
    assert again.failed == 1
    trace = again.campaign.traces()
    ego, last = trace.filter(actor="ego"), trace.filter(actor="last")
    gap = (last["x"] - ego["x"] - (ego["length"] + last["length"]) / 2)[:-1]
    acceleration = (ego["speed"].diff() / ego["time"].diff())[1:]
    assert acceleration.filter(gap > 70).abs().max() < 0.01
    assert acceleration.filter(gap < 70).max() == pytest.approx(-6, abs=0.01)


def test_the_hazard_list_confirms_the_fix_with_new_evidence(steps):
    refused, fixed = steps["refused"].assessment, steps["fixed"].assessment
    assert [hazard["status"] for hazard in refused["hazards"] + fixed["hazards"]] == ["new", "fixed"]
    assert fixed["reused"] == 0
    assert fixed["simulations"] == fixed["tests"] > refused["tests"]


def test_the_licence_needs_only_the_proof_anew(steps, folder):
    assert "ideal sensor" in steps["prove"].output and "Model: " in steps["prove"].output
    granted = steps["granted"].assessment
    assert granted["granted"] and granted["made"] == 1
    assert granted["reused"] == steps["fixed"].assessment["made"]
    assert "fix confirmed" in (folder / "licence/report.html").read_text(encoding="utf-8")
    junit = ElementTree.parse(folder / "results.xml")
    assert (len(junit.findall(".//testcase")), junit.findall(".//failure")) == (4, [])
