"""`perception fit`: a sensor model from an oracle's results."""

from __future__ import annotations

import textwrap
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import polars as pl

from roadtest.api.arguments import PathLike, several, within
from roadtest.api.oracles import OBJECTS, RESULT
from roadtest.core.display import Glance, Shown, plain_values, tabled
from roadtest.core.errors import InputError, Location, suggest
from roadtest.core.files import write_whole
from roadtest.core.stored import read_result
from roadtest.methods.sensor_fit.evidence import Evidence, evidence_of
from roadtest.methods.sensor_fit.model import Agreement, Fit
from roadtest.methods.sensor_fit.resampling import Estimate
from roadtest.perception.evaluation import Evaluation
from roadtest.simulation.sensors.settings import KINDS, OBJECT_LEVEL

__all__ = ["FitResult", "fit"]

_HEAD = "# Fitted by `roadtest perception fit`."


@dataclass(frozen=True, slots=True)
class FitResult(Shown):
    kind: str
    parameters: dict[str, Estimate]
    """In SI units, with 95% intervals."""
    extent: dict[str, float]
    """The `range`, `field_of_view` and `period` of the results, beyond which the model claims nothing."""
    assumed: tuple[str, ...]
    """The settings that the results say nothing of. They are those of the kind."""
    counts: dict[str, int]
    fitted: list[Agreement]
    """The model against the results that it was fitted to; `checked` is against the others."""
    checked: list[Agreement] | None
    toml: str = field(repr=False)
    out: Path | None

    def to_json(self) -> dict[str, Any]:
        own = asdict(self)
        del own["toml"]
        return own | {"out": self.out and str(self.out)}

    def glance(self) -> Glance:
        table = tabled({"parameter": name} | asdict(own) for name, own in self.parameters.items())
        return Glance(plain_values(self.to_json()) | self.counts, [table])


def fit(
    results: PathLike | Evaluation,
    *,
    check: PathLike | Evaluation | None = None,
    kind: str = "lidar",
    only: Iterable[str] | str | None = None,
    seed: int = 0,
    out: PathLike | None = None,
) -> FitResult:
    """Fit the object-level sensor to an evaluation, or to its folder, and write it for `--sensor` to `out`.

    `check` is another evaluation to test the model on, and `only` names the classes that count.
    """
    if kind not in KINDS:
        raise InputError(f"unknown kind '{kind}'", Location("--kind"), suggest(kind, KINDS))
    within("seed", seed, 0, 2**63 - 1, whole=True)
    classes = several(only)
    evidence = _evidence(results, classes, None)
    model = Fit(evidence, seed)
    parameters, fitted = model.parameters, model.against(evidence)
    checked = None if check is None else model.against(_evidence(check, classes, evidence))
    extent = {
        key: min(max(getattr(evidence, key), OBJECT_LEVEL[key].low), OBJECT_LEVEL[key].high)
        for key in ("range", "field_of_view", "period")
    }
    assumed = tuple(key for key in OBJECT_LEVEL if key not in (*parameters, *extent, "x", "y", "z", "yaw"))
    counts = {"frames": evidence.frames, "objects": evidence.objects.height, "ghosts": evidence.ghosts.height}
    text = _as_toml(kind, parameters, extent, assumed, counts)
    if out is not None:
        _write(Path(out), text)
    return FitResult(
        kind, parameters, extent, assumed, counts, fitted, checked, text, None if out is None else Path(out)
    )


def _evidence(results: PathLike | Evaluation, classes: list[str], like: Evidence | None) -> Evidence:
    if isinstance(results, Evaluation):
        table, frames, source = results.objects, len(results.judgement.scene.frames), results.output.source
    else:
        source = str(results)
        try:
            table = pl.read_parquet(Path(results) / OBJECTS, glob=False)
            frames = int(read_result(Path(results) / RESULT)["frames"])
        except (OSError, ValueError, KeyError, TypeError, pl.exceptions.PolarsError) as error:
            remedy = "Give the --out folder of `roadtest perception evaluate`, or --reference and --output."
            raise InputError("these are no results of an evaluation", Location(source), remedy) from error
    known = table["class"].drop_nulls().unique().to_list()
    for name in classes if like is None else ():
        if name not in known:
            raise InputError(f"the results have no class '{name}'", Location("--only"), suggest(name, known))
    if classes:
        counts = pl.col("class").cast(pl.String).is_in(classes)
        table = table.with_columns(
            outcome=pl.when(counts).then(pl.col("outcome").cast(pl.String)).otherwise(pl.lit("ignored"))
        )
    return evidence_of(table, frames, source, like)


def _as_toml(
    kind: str,
    parameters: dict[str, Estimate],
    extent: dict[str, float],
    assumed: tuple[str, ...],
    counts: dict[str, int],
) -> str:
    lines = [f"{_HEAD} Numbers are in SI units.", "", f"[sensor.{kind}]", "x = 0"]
    lines += [f"{key} = {value:.7g}" for key, value in extent.items()]
    lines += [f"{key} = {own.value:.6g}" for key, own in parameters.items()]
    remark = f"Not measured, and so as in any sensor of this kind: {', '.join(assumed)}."
    lines += [*textwrap.wrap(remark, 100, initial_indent="# ", subsequent_indent="# "), ""]
    lines += [
        "# Nothing below is read. Put an interval in the place of a value above, and tests range over it."
    ]
    lines += ["[fit]", *(f"{name} = {count}" for name, count in counts.items()), "", "[fit.interval]  # 95%"]
    lines += [f"{key} = [{own.low:.6g}, {own.high:.6g}]" for key, own in parameters.items()]
    return "\n".join(lines) + "\n"


def _write(path: Path, text: str) -> None:
    """A model may have been edited since it was fitted, so only the same one is written again."""
    if path.exists() and not (path.is_file() and path.read_bytes() == text.encode()):
        raise InputError("this is there already", Location(str(path)), "Choose another --out, or remove it.")
    write_whole(path, text.encode())
