import polars as pl

import roadtest
from roadtest.report import perception_frames
from tests.perception.scenes import random_lists, thing, track

PIXELS = """tone => {
  const canvas = document.getElementById("picture");
  const copy = new OffscreenCanvas(canvas.width, canvas.height).getContext("2d");
  copy.drawImage(canvas, 0, 0);
  const pixels = copy.getImageData(0, 0, canvas.width, canvas.height).data;
  const like = (at) => tone.every((own, channel) => Math.abs(pixels[at + channel] - own) < 8);
  return pixels.filter((_, at) => at % 4 === 0 && pixels[at + 3] > 150 && like(at)).length;
}"""
RED, BLUE = [0xC4, 0x27, 0x1D], [0x1C, 0x64, 0xC4]


def page_of(tmp_path, reference, output, **options):
    tables = (pl.DataFrame(own) for own in (reference, output))
    return roadtest.perception.evaluate(*tables, out=tmp_path / "out", **options).report.read_text()


def test_the_view_opens_on_the_error_and_says_why(show, tmp_path):
    fields = {"fields_of_view.output": [{"range": 25, "opening": "90deg"}]}
    page = show(
        page_of(tmp_path, track("r", range(6)), track("o", [0, 1, 2, 4, 5]), set=fields, sensitivity=True)
    )
    assert page.inner_text("#moment") == "frame 3, 3.00 s"
    assert "IV-B3: missed between two matches" in page.inner_text("#objects")
    assert min(page.evaluate(PIXELS, tone) for tone in (RED, BLUE)) > 100
    page.click("#forth")
    assert (page.evaluate(PIXELS, RED), page.inner_text("#objects .badge")) == (0, "TP")
    page.click("#next-error")
    assert page.inner_text("#moment").startswith("frame 3")
    assert page.inner_text("#classes tbody td:nth-child(2)") == "5"
    assert page.locator("#checklist .badge").count() == 14
    assert page.locator("#sensitivity tbody tr").count() > 20


def test_image_boxes_are_drawn_in_the_image(show, tmp_path, perception):
    files = (perception / "mot/TUD-Campus" / name for name in ("gt.txt", "test.txt"))
    page = show(
        roadtest.perception.evaluate(*files, "mot15", out=tmp_path / "out").report.read_text(), width=400
    )
    assert page.inner_text("#counts .fn strong") == "150"
    assert page.evaluate("document.documentElement.scrollWidth") == 400
    page.click("#picture")
    assert page.locator("#objects .picked").count() == 1


def test_users_text_stays_text(show, tmp_path):
    nasty = "</script><img src=x onerror=alert(1)>"
    rows = [thing(nasty, 10, sequence=nasty) | {"class": nasty}]
    page = show(page_of(tmp_path, rows, rows, set={"hardware.text": nasty}))
    assert page.locator("img").count() == 0
    assert all(nasty in page.inner_text(part) for part in ("#objects", "#sequence", "#classes", "#checklist"))
    roadtest.perception.oracle("kitti", "safety", set={"hardware.text": nasty}, page=tmp_path / "card.html")
    assert nasty in show((tmp_path / "card.html").read_text()).inner_text("#checklist")


def test_a_long_recording_keeps_its_worst_frames_and_says_so(show, tmp_path, monkeypatch):
    monkeypatch.setattr(perception_frames, "MOST_OBJECTS", 100)
    page = show(page_of(tmp_path, *random_lists(0, frames=60)))
    assert "frames with the most errors" in page.inner_text("#held")
