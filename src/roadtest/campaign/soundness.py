"""What a stored campaign must be like. Its folder may be damaged, or edited by anyone."""

import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from roadtest.campaign import columns as named
from roadtest.campaign.columns import Column
from roadtest.scenario.coverage import MOST_CROSS_BUCKETS, Goal

if TYPE_CHECKING:
    import polars as pl

    from roadtest.campaign.manifest import Manifest

_TYPES = {"real": "Float64", "boolean": "Boolean"}
_TYPES |= dict.fromkeys(("integer", "digest"), "Int64") | dict.fromkeys(("choice", "text"), "String")
_MEASURES = (named.CLEARANCE, named.ROAD_MARGIN, named.MIN_TTC, named.IMPACT_SPEED, named.DURATION)
_ALWAYS_KNOWN = ("test", "verdict", "happened", "cut_short", "collision")


def leads_out(folder: Path, name: str) -> bool:
    """Through `..`, from the root, or by a link."""
    return not (folder / name).resolve().is_relative_to(folder.resolve())


def map_leads_out(folder: Path, name: str, is_file: bool) -> bool:
    """What is not a file in the folder must be the bare name of a built-in road."""
    return leads_out(folder, name) if is_file else not name or any(mark in name for mark in "/\\.")


def faults_of_manifest(manifest: "Manifest", folder: Path) -> Iterator[str]:
    for name in (manifest.scenario_file, *manifest.mixed_files):
        if leads_out(folder, name):
            yield f"the path '{name}' leads out of the folder"
    road = manifest.map_file or manifest.map
    if manifest.method != "mining" and map_leads_out(folder, road, bool(manifest.map_file)):
        yield f"the map '{road}' is not in the folder"
    own, columns = manifest.fingerprint, {column.name: column for column in manifest.columns}
    if not (0 < own.dt <= 1 and own.repeats > 0 and 0 <= manifest.unspent <= own.tests < 2**53):
        yield "its time step or its number of tests is impossible"
    if not 0 <= manifest.max_not_reached <= 1:
        yield "max_not_reached is no share"
    if manifest.ego is not None and manifest.ego not in manifest.actors:
        yield "the ego is none of its actors"
    if len(columns) < len(manifest.columns) or any(each.kind not in _TYPES for each in manifest.columns):
        yield "a column is there twice, or is of no known kind"
    for column in named.LEADING:
        if columns.get(column.name) != column:
            yield f"the column '{column.name}' is missing or changed"
    for name in (*_MEASURES, named.AVOIDABLE, named.DIGEST, *manifest.declared):
        if name not in columns:
            yield f"the column '{name}' is missing"
    for goal in manifest.goals:
        if not _is_sound(goal, columns):
            yield f"the buckets of '{goal.name}' do not fit the columns"


def _is_sound(goal: Goal, columns: dict[str, Column]) -> bool:
    size = math.prod(goal.shape)
    if not (goal.axes and 0 < size <= MOST_CROSS_BUCKETS and 0 < goal.target < 2**63):
        return False
    if (goal.filter and goal.filter not in columns) or not all(0 <= own < size for own in goal.unreachable):
        return False
    return all(
        axis.column in columns
        and len(axis.edges) in (0, len(axis.labels) + 1)
        and len(axis.values) in (0, len(axis.labels))
        and (axis.edges or axis.values or len(columns[axis.column].members) <= len(axis.labels))
        for axis in goal.axes
    )


def faults_of_runs(runs: "pl.DataFrame", columns: Sequence[Column]) -> Iterator[str]:
    for column, values in zip(columns, runs.get_columns(), strict=True):
        if str(values.dtype) != _TYPES[column.kind]:
            yield f"'{column.name}' has the type {values.dtype}"
        elif column.name in _ALWAYS_KNOWN and values.has_nulls():
            yield f"a row has no '{column.name}'"
        elif column.kind == "choice" and not values.is_in(column.members).all():
            yield f"'{column.name}' has an unknown value"
        elif column.name == "test" and (values.n_unique() < len(values) or (values < 0).any()):
            yield "a test is there twice, or has a negative number"


def faults_of_traces(traces: "pl.DataFrame", usual: "pl.Schema") -> Iterator[str]:
    for name, kind in usual.items():
        if traces.schema.get(name) != kind:
            yield f"'{name}' is missing, or has another type"
    for name in ("test", "time", "actor", "category", "x", "y", "heading", "speed", "length", "width"):
        if traces[name].has_nulls():
            yield f"a row has no '{name}'"
