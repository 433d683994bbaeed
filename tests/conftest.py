import os
import shutil
import signal
from itertools import count
from pathlib import Path
from textwrap import dedent

import pytest
from hypothesis import HealthCheck, settings

import roadtest
from tests.browsing import check_fit

pytest_plugins = ["tests.economy"]

# Chromium's own background traffic has nothing to do with a page.
QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]

settings.register_profile(
    "roadtest", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("roadtest")

# A shell starts a job in the background with Ctrl-C ignored, which the tests of interrupts would inherit.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def data():
    """The folder of public test data, which is not part of the project."""
    default = Path(__file__).parents[2] / "shared" / "data"
    folder = Path(os.environ.get("ROADTEST_TEST_DATA", default)).resolve()
    if not folder.is_dir():
        pytest.skip(f"no test data at {folder}; set ROADTEST_TEST_DATA")
    return folder


@pytest.fixture
def write(tmp_path):
    """Writes indented text to a file of that name, and gives its path."""

    def written(name, text):
        (tmp_path / name).write_text(dedent(text).lstrip("\n"), encoding="utf-8")
        return tmp_path / name

    return written


@pytest.fixture
def run(tmp_path):
    """`roadtest.run`, into a new folder each time."""
    numbers = count()
    return lambda *sources, **options: roadtest.run(
        *sources, **{"out": tmp_path / f"campaign{next(numbers)}", "workers": 1} | options
    )


@pytest.fixture(scope="session")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not on PATH")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET)


@pytest.fixture
def show(browser, tmp_path):
    """Opens a page's text, and fails the test if the page complains, asks for anything else or overflows."""
    complaints, context, numbers = [], browser.new_context(), count()

    def opened(html, width=1280, autoplay=False):
        path, page = tmp_path / f"{next(numbers)}.html", context.new_page()
        path.write_bytes(html.encode())
        page.set_viewport_size({"width": width, "height": 900})
        page.emulate_media(reduced_motion="no-preference" if autoplay else "reduce")
        page.on("console", lambda message: complaints.append(message.text))
        page.on("pageerror", complaints.append)
        page.on("request", lambda request: request.url == path.as_uri() or complaints.append(request.url))
        page.goto(path.as_uri())
        check_fit(page)
        return page

    yield opened
    context.close()
    assert not complaints
