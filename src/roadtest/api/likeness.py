"""`roadtest perception fidelity`."""

from __future__ import annotations

import os
from collections.abc import Iterable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from roadtest.api.arguments import Assignments, PathLike, several, within
from roadtest.api.stressing import Named, Scoring, opened
from roadtest.core.errors import InputError, Location
from roadtest.perception.checklist.definition import Oracle
from roadtest.perception.perceivers import load_perceiver
from roadtest.perception.percepts import PerceptSequence
from roadtest.perception.stressing.likeness import Fidelity, Gathering, compared

if TYPE_CHECKING:
    Source = PathLike | PerceptSequence

__all__ = ["Fidelity", "fidelity"]


def fidelity(
    simulated: Source | Iterable[Source],
    real: Source | Iterable[Source],
    perceiver: Named | None = None,
    *,
    oracle: PathLike | Oracle | None = None,
    set: Assignments = None,
    scene: Iterable[str] | str | None = None,
    use: Iterable[str] | str | None = None,
    frames: int | None = None,
    seed: int = 0,
) -> Fidelity:
    """Compare simulated sequences with real ones. Without a perceiver, only their visual complexity."""
    within("seed", seed, 0, 2**63 - 1, whole=True)
    loaded, scoring, sides = perceiver and load_perceiver(perceiver), Scoring("f1", oracle, set), []
    real_scenes: list[str | None] = [*several(scene)] or [None]
    for option, given, scenes in (("--simulated", simulated, [None]), ("--real", real, real_scenes)):
        sources = [given] if isinstance(given, str | os.PathLike | PerceptSequence) else [*given]
        if not sources:
            raise InputError("give at least one sequence", Location(option))
        sides.append(
            Gathering([opened(own, name, None, several(use), frames) for own in sources for name in scenes])
        )
    with TemporaryDirectory(prefix="roadtest-") as scratch:
        for side in sides:
            for sequence in side.sequences if loaded else ():
                assert loaded
                bench = scoring.bench(sequence, loaded, seed, Path(scratch, "clean"))
                side.perceive(bench, bench.survey.label_columns is not None)
    return compared(loaded.name if loaded else None, sides[0], sides[1], seed)
