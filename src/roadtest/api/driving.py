"""`judge`: hold whole recorded drives to requirements."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, Unpack

import polars as pl

from roadtest.api import defaults
from roadtest.api.arguments import PathLike, several, within
from roadtest.api.logs import Logged, Logs, opened, refuse_if_none_read
from roadtest.core.display import BY_STATUS, Glance, Shown, plain_values, tabled
from roadtest.core.errors import InputError, Location
from roadtest.formats.drives import Drive
from roadtest.formats.table_files import refuse_input, table_path, write_table
from roadtest.language.requirements import read_requirements
from roadtest.logic.verdicts import VERDICTS
from roadtest.methods.mining.whole_drives import DriveJudge

_GRAVITY = {"failed": 0, "error": 1, "undecided": 2, "passed": 3}


@dataclass(frozen=True, slots=True)
class JudgeResult(Shown):
    judgements: pl.DataFrame = field(repr=False, compare=False)
    """A row for each drive and requirement: `source`, `recording`, `actor`, `start`, `end`, `requirement`,
    `verdict`, `robustness`, `vacuous`, and the `part` that decided with its `time` on the log's clock.
    """
    drives: int
    """How many egos were judged."""
    failed: int
    """Those that broke a requirement; `undecided` are the others that have a requirement with no verdict."""
    undecided: int
    refused: tuple[InputError, ...]
    notes: tuple[str, ...]

    @property
    def passed(self) -> int:
        return self.drives - self.failed - self.undecided

    @property
    def exit_status(self) -> int:
        if self.refused:
            return defaults.BAD_INPUT
        return defaults.FELL_SHORT if self.failed else defaults.NO_VERDICT if self.undecided else defaults.OK

    def to_json(self) -> dict[str, Any]:
        requirements = {}
        for (name,), own in self.judgements.group_by("requirement", maintain_order=True):
            worst = own.sort(pl.col("verdict").replace_strict(_GRAVITY), "robustness").row(0, named=True)
            worst["robustness"] = worst["robustness"] if math.isfinite(worst["robustness"] or 0.0) else None
            counts = {verdict: int((own["verdict"] == verdict).sum()) for verdict in VERDICTS}
            requirements[name] = counts | {"vacuous": int(own["vacuous"].sum()), "worst": worst}
        return {name: getattr(self, name) for name in ("drives", "passed", "failed", "undecided")} | {
            "requirements": requirements,
            "refused": [error.to_json() for error in self.refused],
            "notes": list(self.notes),
        }

    def glance(self) -> Glance:
        facts = self.to_json()
        table = tabled({"requirement": name} | own for name, own in facts["requirements"].items())
        return Glance(
            plain_values(facts) | {"refused": len(self.refused)},
            [table],
            *BY_STATUS[self.exit_status],
            " ".join(self.notes),
        )


def judge(
    *logs: Logs,
    require: PathLike | Iterable[PathLike] | None = None,
    ego: str | None = None,
    dt: float = defaults.DT,
    table: PathLike | None = None,
    **reading: Unpack[Logged],
) -> JudgeResult:
    """Judge whole drives or test-track runs by the default requirements and those of `require`.

    Every vehicle that drives is judged as an ego, unless the log or `ego` names one. `table` is a file for
    the judgements. Logs that cannot be read are handled as by `mine`.
    """
    within("dt", dt, 0.001, 1)
    path = None if table is None else table_path(table)
    sources = [read_requirements(each) for each in several(require)]
    files, intake = opened("judge", logs, reading, ego)
    if path:
        refuse_input(path, files)
    tables: list[pl.DataFrame] = []
    unmapped = []

    def work(drives: list[Drive]) -> None:
        own = DriveJudge(drives, sources, dt)
        tables.extend(list(own.judgements()))
        unmapped.append(own.seconds_off_the_map)

    for drives in intake.groups(files):
        intake.attempt(work, drives)
    refuse_if_none_read(intake)
    if not tables:
        raise InputError("every requirement is waived", Location("--require"), "Give one of your own.")
    if seconds := sum(unmapped):
        intake.notes.append(
            f"For {seconds:,.1f} s an ego was beyond the map, where no edge or limit is known."
        )
    who = ("source", "recording", "actor")
    judgements = pl.concat(tables).sort(*who, "start", maintain_order=True)
    worst = judgements.group_by(who).agg(pl.col("verdict").replace_strict(_GRAVITY).min())["verdict"]
    if path:
        write_table(judgements, path)
    undecided = int(worst.is_in([1, 2]).sum())
    return JudgeResult(
        judgements, len(worst), int((worst == 0).sum()), undecided, tuple(intake.errors), tuple(intake.notes)
    )
