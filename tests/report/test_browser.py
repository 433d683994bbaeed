"""The pages in Chromium. The `show` fixture fails a test on any console message or request."""

import shlex

import numpy as np
import pytest

import roadtest
from roadtest.report import coverage
from roadtest.report.page import campaign_page
from roadtest.scenario.coverage import Axis, Coverage, Goal
from tests.report.pages import altered, convoy, text_of

expect = pytest.importorskip("playwright.sync_api").expect


def picture(page):
    return page.eval_on_selector("#scene", "canvas => canvas.toDataURL()")


def cross(*shape):
    """Every seventh bucket is a hole."""
    axes = tuple(Axis(f"axis{place}", "", tuple(map(str, range(size)))) for place, size in enumerate(shape))
    return Coverage(Goal("cross", "cover", axes), np.arange(np.prod(shape)).reshape(shape) % 7)


def test_the_replay_plays_pauses_and_scrubs(cut_in, show):
    page = show(campaign_page(cut_in.campaign), autoplay=True)
    expect(page.locator("#clock")).not_to_have_text("0.00 s")
    page.locator("#scrubber").fill("1")
    expect(page.locator("#play")).to_have_text("Play")
    assert page.inner_text("#clock") == "1.00 s"
    paused = picture(page)
    page.select_option("#rate", "16")
    page.click("#play")
    expect(page.locator("#clock")).to_have_text(f"{cut_in.campaign.worst()[0].row['test.duration']:.2f} s")
    assert picture(page) != paused


def test_every_worst_test_can_be_chosen_on_a_narrow_screen(cut_in, show):
    page = show(campaign_page(cut_in.campaign), width=390)
    for entry, replay in zip(page.locator("#tests button").all(), cut_in.campaign.worst(), strict=True):
        entry.dispatch_event("click")
        assert page.inner_text("#caption b") == f"Test {replay.row['test']}"
        command = shlex.split(page.inner_text("#facts code"))
        assert command == ["roadtest", "replay", str(cut_in.out), str(replay.row["test"])]
    assert page.evaluate("document.documentElement.scrollWidth") == 390


def test_every_bucket_has_its_count_and_every_hole_its_mark(cut_in, show):
    items = [*cut_in.campaign.summary.items, cross(2, 3, 4, 5)]
    page = show(campaign_page(altered(cut_in.campaign, items=items)))
    for view, item in zip(page.locator(".item").all(), items, strict=True):
        if item.goal.kind == "cover":
            if item.hits.size > 200:
                assert view.locator(".cell").count() == 0
                view.get_by_text(f"The hits of all {item.hits.size} buckets").click()
            expect(view.locator(".cell")).to_have_count(item.hits.size)
            assert view.locator(".cell").all_inner_texts() == list(map(str, item.hits.ravel()))
            assert view.locator(".hole").count() == len(item.holes)
    title = page.locator(".cell").last.get_attribute("title")
    assert title == "axis0 1, axis1 2, axis2 3, axis3 4: 0 hits, a hole"


@pytest.mark.parametrize("shape", [(10, 10, 10, 10, 10), (2, 50_000)])
def test_a_huge_cross_is_one_picture(cut_in, show, shape):
    html = campaign_page(altered(cut_in.campaign, replays=[], items=[cross(*shape)]))
    page = show(html)
    assert len(html) - len(campaign_page(altered(cut_in.campaign, replays=[], items=[]))) < 650_000
    assert page.locator("#items *").count() < 100
    assert "14,286 holes" in page.inner_text(".item h3")
    page.hover(".dots", position={"x": 0, "y": 0})
    assert page.inner_text(".item .readout").endswith(" 0: 0 hits, a hole")


@pytest.mark.parametrize(("actors", "samples"), [(1, 1), (64, 2000)])
def test_the_smallest_and_a_crowded_trace_are_drawn(cut_in, show, actors, samples):
    page = show(campaign_page(convoy(cut_in.campaign, actors, samples, signal=np.full(samples, np.nan))))
    assert page.inner_text("#clock") == f"{(samples - 1) * 0.05:.2f} s"
    assert page.locator(".readout b").all_inner_texts()[0] == "72.0"
    assert page.locator(".readout b").all_inner_texts()[-1] == "undefined"


@pytest.mark.parametrize(("driver", "word"), [("acc", "identical"), ("idm", "differs")])
def test_a_replay_says_who_drove_and_whether_the_trace_is_the_recorded_one(cut_in, show, driver, word):
    result = roadtest.replay(cut_in.out, cut_in.campaign.worst()[0].row["test"], driver=driver)
    html = result.page.read_text(encoding="utf-8")
    assert word in text_of(html, "identity")
    page = show(html, autoplay=True)
    assert f"driven by {driver}" in page.inner_text("h1")
    expect(page.locator("#clock")).not_to_have_text("0.00 s")


def test_a_large_cross_says_where_its_holes_are(cut_in, show):
    item = cross(6, 7, 8)
    item.hits[:], item.hits[:, 2], item.hits[0, 0, 0] = 1, 0, 0
    page = show(campaign_page(altered(cut_in.campaign, replays=[], items=[item])))
    assert page.inner_text(".emptiest") == "Holes are commonest at axis1 2 (100.0% of its buckets)."


def test_buckets_beyond_the_room_leave_their_grades(cut_in, show, monkeypatch):
    monkeypatch.setattr(coverage, "_MOST_BYTES", 1000)
    page = show(campaign_page(altered(cut_in.campaign, replays=[], items=[cross(40, 40), cross(7)])))
    large, small = page.locator(".item").all()
    assert all(text in large.inner_text() for text in ("85.7%", "229 holes", "do not fit"))
    assert small.locator(".cell").count() == 7
