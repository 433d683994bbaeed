import shutil
from itertools import count

import pytest

import roadtest

# Chromium's own background traffic has nothing to do with a page.
QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


@pytest.fixture(scope="session")
def cut_in(tmp_path_factory):
    """A campaign with collisions, passes and coverage holes."""
    out = tmp_path_factory.mktemp("report") / "cut in"
    return roadtest.run("cut_in", tests=300, set=["gap=[5m..20m]"], workers=1, out=out)


@pytest.fixture(scope="session")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not on PATH")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET)


@pytest.fixture
def show(browser, tmp_path):
    """Opens a page's text, and fails the test if the page complains or asks for anything else."""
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
        return page

    yield opened
    context.close()
    assert not complaints
