"""Names and messages from users' files stay text."""

import lxml.html
import pytest

import roadtest
from roadtest.report.page import campaign_page
from tests.report.pages import altered, data_of, text_of

MARKUP = "</script><!--<u>&amp;{{7}}"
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
