"""A kernel's cached code is never used after a change in what it was built from."""

import pytest

from roadtest.core import compiled


@pytest.mark.parametrize(
    "line",
    [
        "from roadtest.parts import one, two",
        "from roadtest.parts import one as first, two as second",
        "from roadtest.parts import (\n    one,\n    two,\n)",
        "from roadtest.parts.two import helper",
    ],
)
def test_a_change_in_any_imported_module_changes_the_digest(line, tmp_path, monkeypatch):
    (parts := tmp_path / "roadtest" / "parts").mkdir(parents=True)
    for name, text in {"top": line, "one": "A = 1", "two": "from roadtest.parts import one, deep"}.items():
        (parts / f"{name}.py").write_text(text + "\n")
    monkeypatch.setattr(compiled, "_SOURCE_ROOT", tmp_path)
    monkeypatch.setattr(compiled, "_source", compiled._source.__wrapped__)

    def digest_with(name, text):
        (parts / f"{name}.py").write_text(text)
        return compiled._digest.__wrapped__("roadtest.parts.top")

    first = digest_with("deep", "B = 1")
    assert digest_with("unrelated", "C = 1") == first
    assert digest_with("deep", "B = 2") != first
