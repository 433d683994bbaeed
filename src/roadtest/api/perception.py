"""`roadtest perception evaluate`."""

import json
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import cast, get_args

import polars as pl

from roadtest.api.arguments import Assignments, PathLike, assignments, several
from roadtest.api.oracles import OBJECTS, ORACLE, REPORT, RESULT, chosen_oracle, stored_result
from roadtest.core.errors import InputError, Location, suggest
from roadtest.core.files import write_whole
from roadtest.core.objects import ObjectList
from roadtest.formats.columns import ColumnMap
from roadtest.formats.object_lists import Source, read_objects, read_poses
from roadtest.formats.table_files import refuse_input, table_path, write_table
from roadtest.perception.checklist.card import as_toml
from roadtest.perception.checklist.definition import Oracle
from roadtest.perception.checklist.loading import changed
from roadtest.perception.checklist.sections import FAMILIES
from roadtest.perception.checklist.values import CONDITION
from roadtest.perception.evaluation import Evaluation
from roadtest.perception.metrics.scores import Scores
from roadtest.perception.scene.sequences import Missing

__all__ = ["Evaluation", "ObjectList", "Scores", "evaluate"]


def evaluate(
    reference: Source,
    output: Source,
    oracle: PathLike | Oracle | None = None,
    *,
    set: Assignments = None,
    metric: Iterable[str] | str | None = None,
    sequence: Iterable[str] | str | None = None,
    missing: str = "error",
    ego: PathLike | pl.DataFrame | None = None,
    column: Assignments = None,
    reference_column: Assignments = None,
    output_column: Assignments = None,
    class_name: str | None = None,
    sensitivity: bool = False,
    objects: PathLike | None = None,
    out: PathLike | None = None,
) -> Evaluation:
    """Judge an output against its reference; each is a file, a folder, a Polars frame or an ObjectList.

    The arguments are the command's options. Nothing is written without `out` or `objects`.
    Bad input raises InputError.
    """
    judging = _with_metrics(chosen_oracle(oracle, set), several(metric))
    if missing not in get_args(Missing):
        raise InputError(
            f"unknown choice '{missing}'", Location("--missing"), suggest(missing, get_args(Missing))
        )
    objects_path = None if objects is None else table_path(objects)
    lists = _read(reference, output, judging, column, (reference_column, output_column))
    if class_name is not None:
        lists = [_classed(own, class_name) for own in lists]
    if ego is not None:
        lists = [replace(lists[0], poses=read_poses(ego, lists[0].sequences)), replace(lists[1], poses=None)]
    evaluation = Evaluation(
        lists[0], lists[1], judging, [*map(str, several(sequence))], cast(Missing, missing)
    )
    if out is not None:
        _check_folder(Path(out), evaluation)
    if sensitivity:
        _ = evaluation.sensitivity
    if objects_path:
        _write_objects(evaluation, objects_path)
    if out is not None:
        _write_folder(evaluation, Path(out))
    return evaluation


def _with_metrics(judging: Oracle, names: list[str]) -> Oracle:
    for name in names:
        if name not in (*FAMILIES, "all"):
            raise InputError(
                f"unknown metric '{name}'", Location("--metric"), suggest(name, (*FAMILIES, "all"))
            )
    wanted = [own for own in FAMILIES if own in (*names, *judging.metrics.families) or "all" in names]
    return changed(judging, {"metrics.families": wanted}) if names else judging


def _read(
    reference: Source,
    output: Source,
    judging: Oracle,
    shared: Assignments,
    own: tuple[Assignments, Assignments],
) -> list[ObjectList]:
    conditions = [CONDITION.fullmatch(text) for rule in judging.labelling.filters for text in rule.when]
    extra = [condition[1] for condition in conditions if condition]
    given = {"column": assignments(shared, "column")} | {
        option: assignments(names, option)
        for option, names in zip(("reference-column", "output-column"), own, strict=True)
    }
    maps = {
        role: ColumnMap(given["column"] | given[f"{role}-column"], extra) for role in ("reference", "output")
    }
    first = read_objects(reference, "reference", maps["reference"])
    lists = {"reference": first, "output": read_objects(output, "output", maps["output"], first.stamps)}
    if given["reference-column"] == given["output-column"]:
        _check_apart(first, lists["output"])
    for option, names in given.items():
        roles = [
            role for role in lists if option in ("column", f"{role}-column") and lists[role].table.height
        ]
        for ours, theirs in names.items():
            if theirs and roles and not any(ours in maps[role].used for role in roles):
                raise InputError(
                    f"no table has a column '{theirs}'", Location(f"--{option}"), f"Write {ours}=HEADER."
                )
    return list(lists.values())


def _check_apart(reference: ObjectList, output: ObjectList) -> None:
    """A folder that lacks the output's files would give the labels twice, and perfect scores."""
    if output.files and Path(output.source).is_dir():
        labels = {Path(file).resolve() for file in reference.files}
        if file := next((own for own in output.files if Path(own).resolve() in labels), None):
            raise InputError(
                f"the output would be read from {file}, which is the reference's own file",
                Location(output.source),
                "Give the output's own folder or file.",
            )


def _classed(objects: ObjectList, name: str) -> ObjectList:
    if "class" in objects.table.columns:
        return objects
    return replace(objects, table=objects.table.with_columns(pl.lit(name, pl.Categorical).alias("class")))


def _check_folder(folder: Path, evaluation: Evaluation) -> None:
    """The same evaluation may be written again; nothing else is overwritten."""
    if not any((folder / name).exists() for name in (RESULT, REPORT, OBJECTS, ORACLE)):
        return
    try:
        earlier = stored_result(folder / RESULT)
        same = {"oracle": earlier["fingerprint"] == evaluation.fingerprint}
        same |= {role: earlier[role]["digest"] == own["digest"] for role, own in evaluation.inputs.items()}
        if all(same.values()):
            return
        differing = " and ".join(key for key in same if not same[key])
        cause = f"this folder holds an evaluation with another {differing}"
    except InputError:
        cause = "this folder holds other files with the names of an evaluation's"
    raise InputError(cause, Location(str(folder)), "Choose another --out, or remove this one.")


def _write_objects(evaluation: Evaluation, path: Path) -> None:
    refuse_input(path, [*evaluation.reference.files, *evaluation.output.files])
    write_table(evaluation.objects.lazy().cast({pl.Categorical: pl.String}), path)


def _write_folder(evaluation: Evaluation, folder: Path) -> None:
    from roadtest.report.perception import evaluation_page

    evaluation.report = folder / REPORT
    page = evaluation_page(evaluation)
    write_whole(folder / RESULT, json.dumps(evaluation.to_json(), allow_nan=False, indent=1).encode())
    write_whole(folder / ORACLE, as_toml(evaluation.oracle).encode(errors="backslashreplace"))
    _write_objects(evaluation, folder / OBJECTS)
    write_whole(folder / REPORT, page.encode())
