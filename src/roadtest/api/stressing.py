"""`roadtest perception stress`, and percept sequences in Python."""

from __future__ import annotations

import json
import os
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TypeAlias

from roadtest.api.arguments import Assignments, PathLike, several
from roadtest.api.oracles import ORACLE, REPORT, RESULT, chosen_oracle
from roadtest.core.errors import InputError, Location, suggest
from roadtest.core.extras import import_extra
from roadtest.core.files import write_whole
from roadtest.core.stored import read_result
from roadtest.formats.sequences.folders import write_sequence
from roadtest.formats.sequences.reading import narrowed, read_sequence
from roadtest.formats.sequences.targets import TargetFolder
from roadtest.perception.checklist.definition import Oracle
from roadtest.perception.faults.catalogue import FAULTS
from roadtest.perception.faults.definition import Fault, parse_faults
from roadtest.perception.faults.injection import Injector
from roadtest.perception.perceivers import Perceiver, load_perceiver
from roadtest.perception.percepts import Cloud, Detections, Frame, Image, PerceptSequence, Sample, Sensor
from roadtest.perception.stressing.judging import ObjectJudge, SubtaskJudge
from roadtest.perception.stressing.plan import Request, planned
from roadtest.perception.stressing.pool import Progress, running
from roadtest.perception.stressing.results import StressResult
from roadtest.perception.stressing.study import Study
from roadtest.perception.stressing.subtasks import METRICS, Metric, named_metric
from roadtest.perception.stressing.survey import object_judge, surveyed
from roadtest.perception.stressing.tally import AVERAGED, FROM_COUNTS
from roadtest.perception.stressing.trial import Bench

__all__ = [
    "FAULTS",
    "Cloud",
    "Detections",
    "Fault",
    "Frame",
    "Image",
    "PerceptSequence",
    "Sample",
    "Sensor",
    "StressResult",
    "read_sequence",
    "stress",
    "with_faults",
    "write_sequence",
]

Named: TypeAlias = str | Callable[..., Any]
SEARCH_BUDGET = 120
_OF_OBJECTS = (*FROM_COUNTS, *AVERAGED)


def stress(
    sequence: PathLike | PerceptSequence,
    perceiver: Named,
    *,
    fault: Iterable[Request] | str | Fault | None = None,
    severity: Iterable[float] | float | None = None,
    seed: int = 0,
    metric: str | Metric = "f1",
    oracle: PathLike | Oracle | None = None,
    set: Assignments = None,
    reference: str | None = None,
    targets: PathLike | Callable[[str], Any] | None = None,
    baseline: Named | None = None,
    hold_out: Iterable[str] | str | None = None,
    search_budget: int | None = None,
    scene: str | None = None,
    rig: PathLike | None = None,
    use: Iterable[str] | str | None = None,
    frames: int | None = None,
    workers: int = 1,
    perceiver_timeout: float | None = None,
    isolated: bool = False,
    out: PathLike | None = None,
    progress: Progress | None = None,
) -> StressResult:
    """Run a perceiver over a sequence, clean and under faults. The arguments are the command's options.

    `isolated` runs the faults in a worker even if there is only one, so that the perceiver may kill it.
    Nothing is written without `out`. Bad input raises InputError.
    """
    for option, value, least in (
        ("seed", seed, 0),
        ("workers", workers, 1),
        ("search-budget", search_budget, 0),
    ):
        if value is not None and value < least:
            raise InputError(f"it must be at least {least}", Location(f"--{option}"))
    if perceiver_timeout is not None and not 0 < perceiver_timeout <= 86_400:
        raise InputError("it must be above 0 s, and a day at most", Location("--perceiver-timeout"))
    workers = workers if workers > 1 or isolated else 0
    reopen = partial(opened, sequence, scene, rig, several(use), frames)
    loaded = [
        load_perceiver(own, option)
        for own, option in ((perceiver, "--perceiver"), (baseline, "--baseline"))
        if own
    ]
    if workers and (isinstance(sequence, PerceptSequence) or not all(own.findable for own in loaded)):
        raise InputError(
            "workers need the sequence as a path, and the perceiver by its name", Location("--workers")
        )
    own, scoring = reopen(), Scoring(metric, oracle, set, reference, targets)
    requests = [fault] if isinstance(fault, str | Fault) else [*(fault or ())]
    levels = [severity] if isinstance(severity, int | float) else [*(severity or ())]
    planned(requests, levels, own, knows_objects=True)
    given: dict[str, Any] = {
        "fault": requests,
        "severity": levels,
        "seed": seed,
        "metric": metric,
        "oracle": oracle,
        "set": set,
    }
    given |= {"reference": reference, "targets": targets, "baseline": baseline, "hold_out": hold_out}
    given |= {"search_budget": search_budget, "rig": rig, "use": use, "frames": frames}
    options = json.loads(
        json.dumps({name: value for name, value in given.items() if value}, default=_described)
    )
    if out is not None:
        import_extra("PIL.Image", "sensors", "drawing the pictures", "--out")
        _check_folder(Path(out), {"sequence": own.name, "perceiver": loaded[0].name, "options": options})
    if search_budget is None:
        search_budget = SEARCH_BUDGET * (not requests or "attack" in requests)
    with TemporaryDirectory(prefix="roadtest-") as scratch:
        bench = scoring.bench(own, loaded[0], seed, Path(scratch, "clean"), perceiver_timeout)
        plans, left_out = planned(
            requests, levels, own, scoring.of_objects or bench.survey.label_columns is not None
        )
        study, compared = Study(bench, plans, several(hold_out)), {}
        for other in loaded[1:]:
            rival = scoring.bench(own, other, seed, Path(scratch, "baseline"), perceiver_timeout)
            with running(rival, reopen, workers, progress) as run_all:
                compared = Study(rival, plans).scores(run_all)
        with running(bench, reopen, workers, progress) as run_all:
            result = study.result(run_all, compared, search_budget)
        result = replace(
            result, options=options, not_applicable=left_out, baseline=loaded[1].name if baseline else None
        )
        return result if out is None else _written(result, study, Path(out))


def with_faults(sequence: PerceptSequence, *faults: str | Fault, seed: int = 0) -> PerceptSequence:
    """The same sequence under these faults, which act together."""
    parsed = [each for own in faults for each in (parse_faults(own) if isinstance(own, str) else [own])]
    planned([parsed] if parsed else [], (), sequence, knows_objects=True)
    return replace(sequence, samples=lambda: map(Injector(parsed, seed), sequence))


def opened(
    source: PathLike | PerceptSequence,
    scene: str | None,
    rig: PathLike | None,
    use: list[str],
    frames: int | None,
) -> PerceptSequence:
    return narrowed(
        source if isinstance(source, PerceptSequence) else read_sequence(source, scene, rig), use, frames
    )


class Scoring:
    """The options that say how a perceiver's output is scored."""

    def __init__(
        self,
        metric: str | Metric,
        oracle: PathLike | Oracle | None,
        changes: Assignments,
        reference: str | None = None,
        targets: PathLike | Callable[[str], Any] | None = None,
    ) -> None:
        if isinstance(metric, str) and ":" not in metric and metric not in (*_OF_OBJECTS, *METRICS):
            raise InputError(
                f"unknown metric '{metric}'", Location("--metric"), suggest(metric, (*_OF_OBJECTS, *METRICS))
            )
        if reference not in (None, "labels", "clean"):
            raise InputError(
                f"unknown choice '{reference}'", Location("--reference"), "Choose labels or clean."
            )
        self.of_objects = metric in _OF_OBJECTS
        if self.of_objects and targets is not None:
            raise InputError(
                "these are for a subtask", Location("--targets"), "Add --metric accuracy, iou or your own."
            )
        if not self.of_objects and (oracle is not None or changes):
            raise InputError(
                "an oracle judges objects, and this metric a subtask", Location("--oracle"), "Leave one out."
            )
        if not self.of_objects and isinstance(metric, str):
            named_metric(metric)
        self._metric, self._changes, self._reference = metric, changes, reference
        self._oracle = None if oracle is None else chosen_oracle(oracle, changes)
        self._targets = TargetFolder(Path(targets)) if isinstance(targets, str | os.PathLike) else targets

    def bench(
        self,
        sequence: PerceptSequence,
        perceiver: Perceiver,
        seed: int,
        scratch: Path,
        limit: float | None = None,
    ) -> Bench:
        """Runs the perceiver once, and keeps its output in the file `scratch`."""
        if self._targets and all(self._targets(sample.name) is None for sample in sequence):
            remedy = f"Name each like its frame, such as {next(iter(sequence)).name}.png."
            raise InputError("no frame has a file here", Location("--targets"), remedy)
        survey = surveyed(sequence, perceiver, self.of_objects, scratch, limit)
        labelled = survey.label_columns is not None if self.of_objects else self._targets is not None
        if self._reference == "labels" and not labelled:
            raise InputError("it has no labels", Location(sequence.name), "Say --reference clean.")
        labelled &= self._reference != "clean"
        judge: ObjectJudge | SubtaskJudge = SubtaskJudge(self._metric, self._targets if labelled else None)
        if self.of_objects:
            judge = object_judge(sequence, survey, self._oracle, str(self._metric), labelled)
            if self._changes and self._oracle is None:
                own = chosen_oracle(judge.oracle, self._changes)
                judge = object_judge(sequence, survey, own, str(self._metric), labelled)
        return Bench(sequence, perceiver, survey, judge, seed)


def _described(value: object) -> str:
    return getattr(value, "__qualname__", None) or str(value)


def _check_folder(folder: Path, subject: dict[str, Any]) -> None:
    """A result on the same subject may be written again; nothing else is overwritten."""
    if folder.exists() and not folder.is_dir():
        raise InputError("this is a file", Location(str(folder)), "--out takes a folder.")
    if not any((folder / name).exists() for name in (RESULT, REPORT, "pictures", "split.csv", ORACLE)):
        return
    try:
        earlier = read_result(folder / RESULT)
        if not (differing := [key for key, own in subject.items() if earlier[key] != own]):
            return
        cause = f"this folder holds a result that differs in its {' and '.join(differing)}"
    except (OSError, ValueError, KeyError, TypeError):
        cause = "this folder holds other files with the names of a result's"
    raise InputError(cause, Location(str(folder)), "Choose another --out, or remove this one.")


def _written(result: StressResult, study: Study, folder: Path) -> StressResult:
    from roadtest.formats.table_files import write_table
    from roadtest.perception.checklist.card import as_toml
    from roadtest.report.stress import illustrated, split_table, stress_page

    result, pictures = illustrated(replace(result, report=folder / REPORT), study)
    write_whole(folder / RESULT, json.dumps(result.to_json(), allow_nan=False, indent=1).encode())
    for name, picture in pictures.items():
        write_whole(folder / name, picture)
    if isinstance(study.bench.judge, ObjectJudge):
        write_whole(folder / ORACLE, as_toml(study.bench.judge.oracle).encode(errors="backslashreplace"))
    if result.held_out:
        write_table(split_table(study.bench.sequence, result.held_out.classes), folder / "split.csv")
    write_whole(folder / REPORT, stress_page(result, pictures).encode())
    return result
