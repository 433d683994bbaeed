"""JUnit XML, read back as a CI server would."""

import json
import shlex
from collections import Counter

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from lxml import etree
from typer.testing import CliRunner

import roadtest
from roadtest.campaign.repetition import Repetition
from roadtest.cli.main import app
from roadtest.formats.junit import Case, Suite, junit_xml
from roadtest.report import cases
from tests.report.edited import edited

# What the schema junit-10.xsd lets each element have: attributes, and children.
SCHEMA = {
    "testsuites": ("name tests failures errors", "testsuite"),
    "testsuite": ("name tests failures errors skipped", "properties testcase"),
    "properties": ("", "property"),
    "property": ("name value", ""),
    "testcase": ("name classname", "failure error skipped system-out"),
    **dict.fromkeys(("failure", "error", "skipped"), ("message", "")),
    "system-out": ("", ""),
}
TEXT = st.text(st.characters(exclude_categories=()) | st.sampled_from("<&\"'\x00\x1b\r\n\ud800\uffff]]>"))


def read(xml):
    """The outcome of each case, which must agree with the counts."""
    root = etree.fromstring(xml)
    for own in root.iter():
        attributes, children = (set(names.split()) for names in SCHEMA[own.tag])
        assert (set(own.attrib), {child.tag for child in own} - children) == (attributes, set())
    outcomes = {
        own.get("name"): next((child.tag for child in own if child.tag != "system-out"), "passed")
        for own in root.iter("testcase")
    }
    counts = Counter(outcomes.values())
    for own in (root, root[0]):
        stated = [int(own.get(name)) for name in ("tests", "failures", "errors")]
        assert stated == [len(outcomes), counts["failure"], counts["error"]]
    assert int(root[0].get("skipped")) == counts["skipped"]
    return root, outcomes


def exported(campaign, tmp_path):
    return read(roadtest.export(campaign.folder, junit=tmp_path / "junit.xml").junit.read_bytes())


def with_verdicts(*verdicts):
    def changed(runs):
        own = runs.head(len(verdicts))
        return own.with_columns(
            verdict=pl.Series(verdicts, dtype=runs["verdict"].dtype), reason=pl.lit("why")
        )

    return changed


@given(TEXT, st.sampled_from(["passed", "failed", "error", "skipped"]))
def test_any_text_stays_text(text, outcome):
    root, _ = read(junit_xml(text, [Suite(text, [Case(text, outcome, text, {text: text})], {text: text})]))
    if text.isprintable():
        assert root.find(".//testcase").get("name") == root.find(".//property").get("value") == text
        assert root.find(".//testcase")[0].text.endswith(f"{text}: {text}")


def test_each_test_is_a_case_with_its_verdict(cut_in, tmp_path):
    ran = CliRunner().invoke(app, ["export", str(cut_in.out), "--junit", str(tmp_path / "a.xml"), "--json"])
    assert (ran.exit_code, json.loads(ran.stdout)["junit"]) == (0, str(tmp_path / "a.xml"))
    root, outcomes = read((tmp_path / "a.xml").read_bytes())
    tags = {"passed": "passed", "failed": "failure", "not_reached": "skipped"}
    assert outcomes == {f"test {test}": tags[own] for test, own in cut_in.runs["test", "verdict"].rows()}
    first, failure = cut_in.runs.filter(verdict="failed").row(0, named=True), root.find(".//failure")
    assert failure.get("message") == first["reason"]
    assert shlex.split(failure.text)[-4:] == ["roadtest", "replay", str(cut_in.out), str(first["test"])]


@pytest.mark.parametrize(
    ("verdicts", "changes", "expected"),
    [
        ("passed passed not_reached", {}, "passed passed skipped"),
        ("passed not_reached not_reached", {}, "passed skipped skipped error"),
        ("passed error", {}, "passed error"),
        ("passed passed", {"fingerprint": {"tests": 3}}, "passed passed error"),
        ("passed passed", {"repetition": Repetition(2, (1,), (1,))}, "passed passed failure"),
        ("passed passed", {"repetition": Repetition(2, mishaps=1)}, "passed passed error"),
    ],
)
def test_only_a_campaign_that_passed_is_green(cut_in, tmp_path, verdicts, changes, expected):
    campaign = edited(cut_in.campaign, tmp_path / "own", with_verdicts(*verdicts.split()), **changes)
    assert [*exported(campaign, tmp_path)[1].values()] == expected.split()


def test_one_case_stands_for_the_further_tests_of_a_verdict(cut_in, tmp_path, monkeypatch):
    monkeypatch.setattr(cases, "MOST_LISTED", dict.fromkeys(cases.MOST_LISTED, 2))
    verdicts = with_verdicts(*["passed"] * 9, *["failed"] * 5, "error")
    root, outcomes = exported(edited(cut_in.campaign, tmp_path / "own", verdicts, parts=3), tmp_path)
    assert Counter(outcomes.values()) == {"passed": 3, "failure": 3, "error": 1}
    assert root.findall(".//failure")[-1].text == "3 more tests\nwhy (5 in all)"
    assert root.find(".//property[@name='passed']").get("value") == "9"


def test_the_campaigns_own_files_are_not_overwritten(cut_in):
    with pytest.raises(roadtest.InputError, match="are XML"):
        roadtest.export(cut_in.out, junit=cut_in.out / "campaign.json")
