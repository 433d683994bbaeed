"""Names and messages from users' files stay text."""

import csv
from pathlib import Path

import lxml.html
import polars as pl
import pytest
from lxml import etree
from typer.testing import CliRunner

import roadtest
from roadtest.api.exporting import write_table
from roadtest.cli.main import app
from roadtest.report.page import campaign_page
from roadtest.report.wording import command
from tests.report.pages import altered, data_of, text_of

MARKUP = "</script><!--<u>&amp;{{7}}"
FORMULAS = ["=1+1", " =1", "@SUM(A1)", "+A1", "-2+3", "-1\n+A1", "\t=1", "\r=1"]
HARMLESS = ["-3.5", "-4..2", "a=b", "-"]
SCENARIO = f"""
scenario |{MARKUP}|:
    ego: vehicle
    |car {MARKUP}|: vehicle
    |speed {MARKUP}|: speed with:
        keep(it in [40kph..60kph])
    do |phase {MARKUP}|: parallel(duration: 2s):
        ego.drive() with:
            speed(|speed {MARKUP}|)
        |car {MARKUP}|.drive() with:
            position(40m, ahead_of: ego, at: start)
    cover(|speed {MARKUP}|, unit: kph, range: [40..60], every: 5, text: "text {MARKUP}")
"""


def drive(obs, note):
    if obs.time > 1 and obs.set_speed > 14:
        raise ValueError(f"raised {MARKUP}")
    return roadtest.Command(acceleration=0.0, signals={f"signal {MARKUP}": obs.time})


@pytest.fixture(scope="module")
def result(tmp_path_factory):
    folder = tmp_path_factory.mktemp("markup")
    (folder / "own.osc").write_text(SCENARIO)
    return roadtest.run(
        folder / "own.osc",
        driver=drive,
        driver_param={"note": MARKUP},
        tests=12,
        workers=1,
        out=folder / "<u>out",
    )


def test_markup_makes_no_element(result):
    html = result.report.read_text(encoding="utf-8")
    assert "<u>" not in html
    assert "<!--" not in html
    assert len(lxml.html.fromstring(html).findall(".//script")) == 2
    assert f"ValueError: raised {MARKUP}" in text_of(html, "reasons")
    assert f"note = '{MARKUP}'" in text_of(html, "conditions")
    assert data_of(html)["items"][0]["text"] == f"text {MARKUP}"


def test_the_script_shows_markup_as_text(result, show):
    page = show(result.report.read_text(encoding="utf-8"))
    page.locator("#tests button", has_text="error").click()
    assert f"raised {MARKUP}" in page.inner_text("#caption")
    page.locator("#tests button", has_text="passed").first.click()
    for kind in ("car", "speed", "phase", "signal"):
        assert f"{kind} {MARKUP}" in page.inner_text("#player")
    assert f"text {MARKUP}" in page.inner_text("#items")
    assert page.locator("u").count() == 0


def test_a_file_name_that_is_not_unicode_can_be_written(cut_in):
    campaign = altered(cut_in.campaign, map="caf\udce9.xodr")
    assert b"caf\\udce9.xodr" in campaign_page(campaign).encode()


def test_the_terminal_gets_no_control_character_and_no_markup_is_read(write, tmp_path):
    driver = write("own.py", "def drive(obs):\n    raise ValueError('[bold]a[/x]\\x1b[2J\\r\\u202e\\udce9')")
    arguments = [
        "--driver",
        f"{driver}:drive",
        "--tests",
        "2",
        "--workers",
        "1",
        "--out",
        str(tmp_path / "out"),
    ]
    ran = CliRunner().invoke(app, ["run", "cut_in", *arguments])
    assert ran.exit_code == 3
    assert "[bold]a[/x]\\x1b[2J" in ran.output
    assert ran.output.replace("\n", "").isprintable()
    junit = etree.parse(roadtest.export(tmp_path / "out", junit=tmp_path / "junit.xml").junit)
    assert "[bold]a[/x]\\x1b[2J" in junit.find(".//error").text


def test_names_stay_text_in_openscenario(write, run, tmp_path):
    name = f"car {MARKUP}\x01\"'"
    campaign = run(write("own.osc", SCENARIO.replace(f"car {MARKUP}", name)), tests=1)
    tree = etree.parse(roadtest.export(campaign.out, xosc=tmp_path / "xosc").files[0])
    assert tree.xpath("//ScenarioObject/@name") == ["ego", name.replace("\x01", "_")]


@pytest.mark.parametrize("kind", [pl.String, pl.Categorical, pl.Enum(FORMULAS + HARMLESS)])
def test_a_spreadsheet_finds_no_formula_in_a_cell_or_a_head(tmp_path, kind):
    write_table(pl.LazyFrame({"=head": FORMULAS + HARMLESS}, {"=head": kind}), tmp_path / "own.csv")
    with (tmp_path / "own.csv").open(newline="") as file:
        assert [own for (own,) in csv.reader(file)] == [f"'{own}" for own in ["=head", *FORMULAS]] + HARMLESS


def test_a_folder_is_not_taken_for_an_option():
    assert command("replay", Path("-a b"), 7) == "roadtest replay './-a b' 7"
