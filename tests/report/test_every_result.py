"""Every kind of page in Chromium, and every result in a notebook. All names in them are hostile."""

import csv
import inspect
import re
import shlex
from pathlib import Path

import lxml.html
import pytest

import roadtest
from roadtest.core.display import Glance, Shown
from roadtest.report import page as pages
from tests.browsing import check_controls, check_layout
from tests.report.gallery import MARKUP, RESULTS, Gallery
from tests.report.pages import text_of

PAGES = {
    "run": "campaign.html",
    "assess": "assessment.html",
    "falsify": "campaign.html",
    "triage": "campaign.html",
    "mine": "campaign.html",
    "replay": "replay.html",
    "report": "merged.html",
    "compare": "comparison.html",
    "flaky": "flakiness.html",
    "prove": "proof.html",
    "risk": "risk.html",
    "risk profile": "risk.html",
    "shadow": "shadow.html",
    "perception.evaluate": "perception.html",
    "perception.oracle": "perception_oracle.html",
    "perception.stress": "stress.html",
}
# These give numbers, a Polars frame or a decorated function, or what another in the gallery gives.
PLAIN = {"batched", "robustness", "monitor", "monitor_campaign", "load_road"}
PLAIN |= {f"perception.{name}" for name in ("read_sequence", "write_sequence", "record")}


@pytest.fixture(scope="module")
def gallery(tmp_path_factory):
    return Gallery(tmp_path_factory.mktemp("gallery"))


def page_of(gallery, name):
    result = gallery[name]
    path = getattr(result, "report", None) or getattr(result, "page", gallery.folder / "oracle.html")
    return path.read_text(encoding="utf-8")


def test_no_page_and_no_function_is_missed():
    templates = (Path(pages.__file__).parent / "templates").iterdir()
    assert {own.name for own in templates if "{% extends" in own.read_text()} == {*PAGES.values()}
    functions = {
        prefix + name
        for prefix, module in (("", roadtest), ("perception.", roadtest.perception))
        for name in dir(module)
        if inspect.isfunction(getattr(module, name))
    }
    assert functions - PLAIN <= {*RESULTS}


@pytest.mark.parametrize("name", PAGES)
def test_a_page_fits_works_and_shows_names_as_text(gallery, show, name):
    page = show(html := page_of(gallery, name))
    assert "<u>" not in html
    assert page.locator("u").count() == 0
    assert name == "prove" or MARKUP in page.inner_text("body")
    for command in page.locator("code, pre").all_text_contents():
        if command.startswith("roadtest ") and name != "prove":
            assert gallery.folder in Path(shlex.split(command)[2]).parents
    check_layout(page)
    check_controls(page)


def test_the_reason_stands_beside_the_verdict(gallery):
    failed = gallery["run"].failed
    assert (
        text_of(page_of(gallery, "run"), "why")
        == f"In {failed} tests: no_collision: ego collided with car {MARKUP}"
    )
    assert text_of(page_of(gallery, "report"), "why").startswith(
        f"The campaign 'run', of {MARKUP}, has {failed} failures"
    )
    assert text_of(page_of(gallery, "replay"), "why") == gallery["replay"].reason


@pytest.mark.parametrize("name", RESULTS)
def test_a_result_shows_itself(gallery, name):
    html, line = gallery[name]._repr_html_(), repr(gallery[name])
    tree = lxml.html.fragment_fromstring(html)
    assert {own.tag for own in tree.iter()} <= {"div", "b", "table", "tr", "th", "td"}
    assert tree.findall(".//td")
    assert len(html) < 25_000
    assert line.isprintable()
    assert line.startswith(f"<{type(gallery[name]).__name__}: ")
    assert len(line) < 600


def test_a_notebook_has_the_verdict_of_the_page(gallery):
    for name in ("run", "assess", "mine", "report", "compare", "flaky", "replay", "prove"):
        word = lxml.html.fromstring(page_of(gallery, name)).find(".//h1/strong").text
        assert lxml.html.fromstring(gallery[name]._repr_html_()).find("b").text == word
    assert MARKUP in lxml.html.fromstring(gallery["open_campaign"]._repr_html_()).text_content()


def test_a_long_result_is_cut_and_says_so():
    class Long(Shown):
        def glance(self):
            return Glance({"text": "x" * 10**6}, [[("head",), *[("row",)] * 1012]])

    assert "and 1,000 more" in Long()._repr_html_()
    assert len(Long()._repr_html_()) < 3000


def test_no_table_has_a_formula(gallery):
    for name in ("export", "shadow", "judge", "mine"):
        gallery[name]
    roadtest.export(gallery["mine"].out, runs=gallery.folder / "mined.csv")
    cells = [
        cell
        for path in gallery.folder.rglob("*.csv")
        if path != gallery.log
        for row in csv.reader(path.read_text(encoding="utf-8").splitlines())
        for cell in row
    ]
    assert f"'={MARKUP}" in cells
    assert not [cell for cell in cells if re.match(r"[=@]|[-+][^\di]", cell)]
