import re
from pathlib import Path

ROOT = Path(__file__).parents[1]


def test_the_example_runs_and_finds_failures(tmp_path, monkeypatch):
    blocks = re.findall(r"```(\w*)\n(.*?)```", (ROOT / "README.md").read_text(encoding="utf-8"), re.DOTALL)
    code = dict(blocks)
    (tmp_path / "lead_brakes.osc").write_text(code[""], encoding="utf-8")
    monkeypatch.chdir(tmp_path)
    names = {}
    exec(code["python"], names)
    assert 0 < names["result"].failed < 1000 and names["result"].coverage == 1


def test_links_lead_to_files_and_headings():
    broken = []
    for page in [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]:
        prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(encoding="utf-8"), flags=re.DOTALL)
        for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
            target = page.parent / file if file else page
            if not target.exists() or (anchor and anchor not in _anchors(target)):
                broken.append((page.name, file, anchor))
    assert not broken


def _anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}
