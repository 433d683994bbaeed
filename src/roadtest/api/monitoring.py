"""Requirements on a user's own signals."""

from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from roadtest.core.arrays import Floats
from roadtest.core.errors import InputError, Location
from roadtest.language.limits import FILE_BYTES, at_most
from roadtest.language.parsing.source import Source, read_source
from roadtest.language.requirements import Vocabulary, load_requirements
from roadtest.logic.formula import Formula
from roadtest.logic.recording import Recording
from roadtest.logic.robustness import robustness_of
from roadtest.logic.verdicts import judge

if TYPE_CHECKING:
    import polars as pl


def robustness(
    formula: str, time: ArrayLike, signals: Mapping[str, ArrayLike], *, units: Mapping[str, str] | None = None
) -> float | Floats:
    """By how much a formula holds at the first sample: a float for one trace, an array for a batch.

    Signals have the shape (samples,) or (traces, samples), and are in SI units unless `units` names
    theirs. Windows are cut at the trace's end; `monitor` tells whether that left the verdict open.
    """
    if _is_file(formula):
        raise InputError("this is a file, not one formula", Location(str(formula)), "Use roadtest.monitor.")
    recording = Recording(time, signals)
    (only,) = _load(formula, recording, units).values()
    values = robustness_of(only, recording)
    return values if recording.is_batch else np.float64(values[0])


def monitor(
    requirements: str | PathLike[str],
    time: ArrayLike,
    signals: Mapping[str, ArrayLike],
    *,
    units: Mapping[str, str] | None = None,
) -> "pl.DataFrame":
    """Judges traces by a formula or an `.stl` file. The arguments are as for `robustness`.

    Gives a row for each requirement and trace: `requirement`, `trace`, `verdict` (passed, failed,
    undecided or error), `robustness`, `vacuous`, and the `part` of the formula that decided, with its `time`.
    """
    import polars as pl

    recording = Recording(time, signals)
    rows = [
        (name, trace, *judgement)
        for name, formula in _load(requirements, recording, units).items()
        for trace, judgement in enumerate(judge(formula, recording))
    ]
    columns = {"requirement": str, "trace": int, "verdict": str, "robustness": float, "vacuous": bool}
    return pl.DataFrame(rows, schema=columns | {"part": str, "time": float}, orient="row")


def _is_file(given: str | PathLike[str]) -> bool:
    return isinstance(given, PathLike) or (isinstance(given, str) and given.lower().endswith(".stl"))


def _load(
    given: str | PathLike[str], recording: Recording, units: Mapping[str, str] | None
) -> Mapping[str, Formula]:
    if named := _is_file(given):
        source = read_source(Path(given))
    elif isinstance(given, str):
        at_most(FILE_BYTES, len(given), "characters in one formula", Location("formula"))
        source = Source("formula", given.replace("\r\n", "\n"))
    else:
        raise InputError(f"this is a {type(given).__name__}", Location("formula"), "Give it as text.")
    flags = frozenset(name for name, values in recording.signals.items() if values.dtype == bool)
    vocabulary = Vocabulary(frozenset(recording.signals), flags, tuple((units or {}).items()))
    return load_requirements(source, vocabulary, named)
