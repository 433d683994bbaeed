"""How large the pages over very many tests are, and how long Chromium takes to open them.

python benchmarks/pages.py --tests 1000000
"""

import argparse
import shutil
import tempfile
import time
from pathlib import Path

from playwright.sync_api import sync_playwright

import roadtest

PARAMETERS, CROSSES, REQUIREMENTS = 50, 30, 8
DRAWN = "new Promise((done) => requestAnimationFrame(() => setTimeout(done)))"


def crowded_scenario():
    """Each parameter is an item of 45 buckets, and each cross has 91,125."""
    lines = ["scenario crowded:", "    ego: vehicle", "    other: vehicle"]
    for own in range(PARAMETERS):
        lines += [f"    p{own}: length with:", "        keep(it in [10m..100m])"]
    lines += [
        "    do parallel(duration: 1s):",
        "        ego.drive() with:",
        "            speed([40kph..120kph], at: start)",
        "        other.drive() with:",
        "            position(p0, ahead_of: ego, at: start)",
        *(f"    cover(p{own}, unit: m, range: [10..100], every: 2)" for own in range(PARAMETERS)),
        *(f"    cover(c{own}, items: [p{own}, p{own + 1}, p{own + 2}])" for own in range(CROSSES)),
    ]
    return "\n".join([*lines, ""])


def pages(folder, tests):
    plain = roadtest.run("cut_in", tests=tests, workers=1, out=folder / "plain")
    yield f"cut_in, {plain.failed:,} failed", plain.report
    (folder / "crowded.osc").write_text(crowded_scenario())
    formulas = [f"always distance(ego, others) > p{own + 1}" for own in range(REQUIREMENTS)]
    options = {"require": formulas, "dt": 0.25, "aftermath": 0, "workers": 1}
    crowded = roadtest.run(folder / "crowded.osc", tests=tests, out=folder / "crowded", **options)
    yield f"crowded, {crowded.failed:,} failed", crowded.report
    yield "both merged", roadtest.report(plain.out, crowded.out, out=folder / "merged.html").report
    for own in (plain, crowded):
        start, file = time.process_time(), own.out / "junit.xml"
        roadtest.export(own.out, junit=file)
        print(
            f"JUnit of {own.out.name}: {file.stat().st_size / 1e6:.1f} MB in "
            f"{time.process_time() - start:.1f} s"
        )


def opening(browser, path):
    """Processor seconds of the page's own thread until it is drawn."""
    page = browser.new_page(reduced_motion="reduce")
    session = page.context.new_cdp_session(page)
    session.send("Performance.enable", {"timeDomain": "threadTicks"})
    page.goto(path.as_uri())
    page.evaluate(DRAWN)
    metrics = {own["name"]: own["value"] for own in session.send("Performance.getMetrics")["metrics"]}
    page.close()
    return metrics["TaskDuration"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tests", type=int, default=1_000_000)
    parser.add_argument("--out", type=Path, help="Keep the campaigns here, and reuse them.")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        folder = (options.out or Path(temporary)).resolve()
        written = list(pages(folder, options.tests))
        with sync_playwright() as playwright:
            browser = playwright.chromium.launch(
                executable_path=shutil.which("chromium"), args=["--disable-gpu"]
            )
            for name, path in written:
                print(f"{name}: {path.stat().st_size / 1e6:.1f} MB, opens in {opening(browser, path):.2f} s")


if __name__ == "__main__":
    main()
