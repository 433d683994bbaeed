"""The charts that need every test, against the whole runs table."""

import base64
import shlex
from dataclasses import replace
from itertools import combinations

import numpy as np
import polars as pl
import pytest

import roadtest
from roadtest.campaign import chunks
from roadtest.campaign.columns import from_frame
from roadtest.report import maps, wording
from roadtest.report.page import campaign_page
from roadtest.report.survey import survey
from roadtest.scenario.coverage import Coverage
from tests.report.edited import edited
from tests.report.pages import data_of, text_of, unpacked

CLEARANCE = "robustness.no_collision"


@pytest.fixture(autouse=True)
def _small_chunks(monkeypatch):
    monkeypatch.setattr(chunks, "_ROWS", 50)


def test_every_map_is_that_of_all_tests(cut_in, tmp_path, monkeypatch):
    monkeypatch.setattr(maps, "_MOST_BYTES", 9000)
    shown = survey(edited(cut_in.campaign, tmp_path / "parts", parts=7))["map"]
    own = next(own for own in shown["requirements"] if own["name"] == "no_collision")
    cells = np.frombuffer(base64.b64decode(own["cells"]), "u1").reshape(-1, len(shown["axes"]))
    assert len(cells) < 300
    assert 2 < max(len(axis["labels"]) for axis in shown["axes"]) < 15
    values = from_frame(cut_in.campaign.manifest.columns, cut_in.runs)
    places = {
        index: np.digitize(
            values[axis["name"]] * (3.6 if axis["unit"] == "km/h" else 1) + 1e-9,
            [float(label.split("..")[0]) for label in axis["labels"][1:]],
        )
        for index, axis in enumerate(shown["axes"])
        if ".." in axis["labels"][0]
    }

    def least(x, y, value):
        return pl.DataFrame({"x": x, "y": y, "v": value}).group_by("x", "y").min().sort("x", "y").to_numpy()

    assert len(places) > 8
    for one, other in combinations(places, 2):
        expected = least(places[one], places[other], values[CLEARANCE])
        found = least(cells[:, one], cells[:, other], unpacked(own["values"]))
        np.testing.assert_allclose(found, expected, atol=1e-5)


def test_a_cell_leads_to_its_test(cut_in, show):
    page = show(campaign_page(cut_in.campaign))
    page.select_option("[aria-label=Requirement]", "no_collision (m)")
    page.select_option("[aria-label=Across]", "side")
    page.select_option("[aria-label=Up]", "test.style")
    page.locator(".cells button[title^='side right, test.style hard']").click()
    worst = cut_in.runs.filter(pl.col("side") == "right", pl.col("test.style") == "hard").sort(CLEARANCE)
    assert shlex.split(page.inner_text("#map code")) == [
        "roadtest",
        "replay",
        str(cut_in.out),
        str(worst["test"][0]),
    ]
    crashes = cut_in.runs.filter("collision").select("side", "test.style").n_unique()
    assert page.locator(".cells .failing").count() == crashes


def test_the_pages_kpis_are_the_commands(cut_in, show, tmp_path):
    partly = pl.col("happened") & (pl.col("test") % 3 > 0)
    campaign = edited(cut_in.campaign, tmp_path / "partly", lambda runs: runs.with_columns(partly), parts=7)
    page = show(campaign_page(campaign))
    page.select_option("[aria-label=Quantity]", "measure.min_gap (m)")
    page.select_option("[aria-label=By]", "closing_speed")
    for direction in ("at least", "under"):
        page.select_option("[aria-label='Must be']", direction)
        _, _, folder, goal, _, by = shlex.split(page.inner_text("#kpis code"))
        found = roadtest.kpi(folder, goal, by=by).kpis[0]
        rows = [row.split("\t") for row in page.locator("#kpis tbody tr, #kpis tfoot tr").all_inner_texts()]
        assert [(row[2], row[3], row[5], row[7]) for row in rows] == [
            (str(own.tests), str(own.undefined), str(own.missed), wording.interval(own.low, own.high))
            for own in (*found.buckets, found.overall)
        ]


@pytest.mark.parametrize("target", [1, 3])
def test_coverage_after_each_test_is_that_of_a_campaign_so_long(cut_in, tmp_path, target):
    goals = tuple(replace(goal, target=target) for goal in cut_in.campaign.manifest.goals)
    curve = survey(edited(cut_in.campaign, tmp_path / "parts", parts=7, goals=goals))["growth"]["curves"][0]
    values = from_frame(cut_in.campaign.manifest.columns, cut_in.runs)
    for spent, grade in list(zip(curve["x"], curve["y"], strict=True))[::9]:
        items = [
            Coverage(goal, np.zeros(goal.shape, int)).plus(goal.bucket(values)[:spent]) for goal in goals
        ]
        assert grade == pytest.approx(100 * np.mean([item.grade for item in items]), abs=0.01)


def test_a_search_shows_its_progress_and_claims_no_rate(cut_in, tmp_path, show):
    campaign = edited(cut_in.campaign, tmp_path / "search", parts=7, fingerprint={"method": "falsification"})
    html = campaign_page(campaign)
    curve = next(own for own in data_of(html)["search"]["curves"] if own["name"] == "no_collision")
    least = cut_in.runs[CLEARANCE].cum_min()
    assert (
        curve["y"] == least.unique(maintain_order=True).to_list() == least[np.int64(curve["x"]) - 1].to_list()
    )
    assert "not a failure rate" in text_of(html, "steered")
    page = show(html, width=390)
    assert "After 300 simulations" in page.inner_text("#search")
    assert "interval" not in page.inner_html("#kpis")
    assert page.evaluate("document.documentElement.scrollWidth") == 390


def test_an_unreachable_bucket_is_no_hole(cut_in, tmp_path, show):
    goals = tuple(
        replace(goal, unreachable=(9, 10)) if goal.name == "gap" else goal
        for goal in cut_in.campaign.manifest.goals
    )
    item = (
        show(campaign_page(edited(cut_in.campaign, tmp_path / "closed", goals=goals))).locator(".item").nth(3)
    )
    assert (item.locator(".barred").count(), item.locator(".hole").count()) == (2, 6)
    assert item.locator(".badge").all_inner_texts() == ["6 holes", "2 unreachable"]


@pytest.fixture(scope="module")
def required(tmp_path_factory):
    folder = tmp_path_factory.mktemp("required")
    (folder / "own.stl").write_text(
        "slow: always ego.speed < 100kph\nidle: always (ego.speed < 0kph => other.speed > 0kph)\n"
        "late: eventually[100s..200s] ego.speed > 0kph\n"
    )
    return roadtest.run("cut_in", tests=60, require=folder / "own.stl", workers=1, out=folder / "out")


def test_a_replay_shows_each_requirement_over_time(required, show):
    html = required.report.read_text(encoding="utf-8")
    replay = next(own for own in data_of(html)["replays"] if own["reason"].startswith("slow"))
    courses = {own["name"]: own for own in replay["requirements"]}
    ego = required.campaign.traces(replay["test"]).filter(actor="ego")
    np.testing.assert_allclose(
        unpacked(courses["slow"]["curve"]["values"]), 100 / 3.6 - ego["speed"], atol=1e-4
    )
    assert courses["slow"]["moment"] == pytest.approx(ego["time"][ego["speed"].arg_max()])
    assert [courses[name]["verdict"] for name in ("slow", "idle", "late")] == [
        "failed",
        "vacuous",
        "undecided",
    ]
    again = data_of(roadtest.replay(required.out, replay["test"]).page.read_text(encoding="utf-8"))
    assert again["replays"][0]["requirements"] == replay["requirements"]
    page = show(html)
    page.locator("#tests button", has_text=f"Test {replay['test']}").first.click()
    page.locator(".finding", has_text="'ego.speed < 100kph' does not hold").click()
    assert page.inner_text("#clock") == f"{courses['slow']['moment']:.2f} s"


def test_requirements_and_kinds_of_failure_are_counted(required):
    html, fast = required.report.read_text(encoding="utf-8"), required.runs["violated.slow"].sum()
    counts = text_of(html, "requirements")
    for row in (f"slow {fast} 0 0 {60 - fast}", "idle 0 0 60 0", "late 0 60 0 0"):
        assert row in counts
    assert "no_speeding" in text_of(html, "idle")
    assert "no_speeding" not in counts
    assert f"{fast} slow is broken" in text_of(html, "kinds")
