"""Judging perception output against a reference, by an oracle whose every decision is declared.

The commands' functions and their results are imported when they are first used.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from roadtest.api.perception import Card as Card
    from roadtest.api.perception import Comparison as Comparison
    from roadtest.api.perception import Evaluation as Evaluation
    from roadtest.api.perception import ObjectList as ObjectList
    from roadtest.api.perception import Oracle as Oracle
    from roadtest.api.perception import Scores as Scores
    from roadtest.api.perception import compare as compare
    from roadtest.api.perception import evaluate as evaluate
    from roadtest.api.perception import oracle as oracle

_PUBLIC = (
    "Card",
    "Comparison",
    "Evaluation",
    "ObjectList",
    "Oracle",
    "Scores",
    "compare",
    "evaluate",
    "oracle",
)


def __getattr__(name: str) -> Any:
    if name not in _PUBLIC:
        raise AttributeError(f"module 'roadtest.perception' has no attribute '{name}'")
    return getattr(import_module("roadtest.api.perception"), name)


def __dir__() -> list[str]:
    return list(_PUBLIC)
