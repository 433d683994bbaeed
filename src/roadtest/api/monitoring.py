"""Requirements on a user's own signals."""

from collections.abc import Iterable, Mapping
from os import PathLike
from typing import TYPE_CHECKING

from numpy.typing import ArrayLike

from roadtest.core.arrays import Floats
from roadtest.core.errors import InputError, Location
from roadtest.language.requirements import Vocabulary, is_file, over_signals, read_requirements
from roadtest.logic.formula import Formula
from roadtest.logic.recording import Recording
from roadtest.logic.robustness import robustness_of
from roadtest.logic.verdicts import Judgement, judge

if TYPE_CHECKING:
    import polars as pl


def robustness(
    formula: str, time: ArrayLike, signals: Mapping[str, ArrayLike], *, units: Mapping[str, str] | None = None
) -> float | Floats:
    """By how much a formula holds at the first sample: a float for one trace, an array for a batch.

    Signals have the shape (samples,) or (traces, samples), and are in SI units unless `units` names
    theirs. Windows are cut at the trace's end; `monitor` tells whether that left the verdict open.
    """
    if is_file(formula):
        raise InputError("this is a file, not one formula", Location(str(formula)), "Use roadtest.monitor.")
    recording = Recording(time, signals)
    (only,) = _load(formula, recording, units).values()
    values = robustness_of(only, recording)
    return values if recording.is_batch else values[0]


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
    recording = Recording(time, signals)
    rows = (
        (name, trace, judgement)
        for name, formula in _load(requirements, recording, units).items()
        for traces, block in recording.blocks()
        for trace, judgement in zip(traces, judge(formula, block), strict=True)
    )
    return judgement_table(rows, "trace")


def judgement_table(rows: Iterable[tuple[str, int, Judgement]], counted: str) -> "pl.DataFrame":
    import polars as pl

    columns = {"requirement": str, counted: int, "verdict": str, "robustness": float, "vacuous": bool}
    flat = [(name, number, *judgement) for name, number, judgement in rows]
    return pl.DataFrame(flat, schema=columns | {"part": str, "time": float}, orient="row")


def _load(
    given: str | PathLike[str], recording: Recording, units: Mapping[str, str] | None
) -> Mapping[str, Formula]:
    flags = frozenset(name for name, values in recording.signals.items() if values.dtype == bool)
    vocabulary = Vocabulary(frozenset(recording.signals), flags, tuple((units or {}).items()))
    return over_signals(read_requirements(given), vocabulary)
