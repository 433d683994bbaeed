"""`roadtest perception oracle` and `compare`. They judge nothing, and so load no kernel and no table."""

from __future__ import annotations

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

from roadtest.api.arguments import Assignments, PathLike, assignments
from roadtest.core.errors import InputError, Location, suggest
from roadtest.core.files import write_whole
from roadtest.core.stored import read_result
from roadtest.library.oracles import presets
from roadtest.perception.checklist.card import Card
from roadtest.perception.checklist.definition import Oracle
from roadtest.perception.checklist.loading import changed, load_oracle
from roadtest.perception.comparison import Comparison

if TYPE_CHECKING:
    from roadtest.perception.evaluation import Evaluation

__all__ = ["Card", "Comparison", "Oracle", "compare", "oracle"]

RESULT, REPORT, OBJECTS, ORACLE = "result.json", "report.html", "objects.parquet", "oracle.toml"
"""The files of an evaluation's folder."""


def oracle(*oracles: PathLike | Oracle, set: Assignments = None, page: PathLike | None = None) -> Card:
    """The card of one oracle, or of two side by side. `set` changes the last; `page` is a file to write."""
    if not 1 <= len(oracles) <= 2:
        raise InputError("give one oracle, or two to compare", Location("ORACLE"), suggest("", presets()))
    card = Card((*(chosen_oracle(own, None) for own in oracles[:-1]), chosen_oracle(oracles[-1], set)))
    if page is not None:
        from roadtest.report.perception import card_page

        write_whole(Path(page), card_page(card).encode())
    return card


def compare(first: PathLike | Evaluation, second: PathLike | Evaluation) -> Comparison:
    """Two evaluations, their folders or their JSON, and whether their numbers can be compared."""
    results = [
        stored_result(Path(own)) if isinstance(own, str | os.PathLike) else own.to_json()
        for own in (first, second)
    ]
    return Comparison.of(*results)


def chosen_oracle(source: PathLike | Oracle | None, changes: Assignments) -> Oracle:
    if not isinstance(source, Oracle):
        source = Oracle(name="default") if source is None else load_oracle(os.fspath(source), presets())
    return changed(source, assignments(changes, "set"))


def stored_result(path: Path) -> dict[str, Any]:
    path = path / RESULT if path.is_dir() else path
    try:
        result = read_result(path)
        Comparison.of(result, result)
    except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
        remedy = "Give the --out folder of `roadtest perception evaluate`, or what its --json printed."
        raise InputError("this is no result of an evaluation", Location(str(path)), remedy) from error
    return dict(result)
