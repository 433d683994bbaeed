"""A proof in a campaign's folder: what it assumes, and its cells."""

import json
import zipfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from roadtest.campaign.manifest import Fingerprint
from roadtest.campaign.store import Store
from roadtest.core.arrays import Columns, Floats, Mask
from roadtest.core.errors import InputError, Location
from roadtest.core.files import replacing
from roadtest.methods.proof.cells import Cells
from roadtest.methods.proof.locating import locate
from roadtest.methods.proof.sets.codes import INFEASIBLE, PROVED, STATUSES

if TYPE_CHECKING:
    import polars as pl

PROOF = "proof.npz"
_FREE_TO_DIFFER = ("number of tests", "way of choosing tests", "seed")


@dataclass(frozen=True, slots=True)
class Sheet:
    """One chart's cells."""

    axes: list[str]
    fixed: dict[str, float]
    """The columns that all of its tests share."""
    doubts: list[str]
    cells: Cells
    counterexamples: Floats


@dataclass(frozen=True, slots=True)
class Proof:
    fingerprint: Fingerprint
    """The scenario, map, driver, vehicle, step, settings and requirements that it is about."""
    sensor_error: dict[str, float]
    sheets: list[Sheet]

    def differences(self, other: Fingerprint) -> list[str]:
        """What keeps it from speaking for a campaign's tests; if nothing does, it speaks for them."""
        return [each for each in self.fingerprint.differences(other) if each not in _FREE_TO_DIFFER]

    def covers(self, rows: Columns) -> Mask:
        """Which feasible tests lie in a proved cell, and so cannot fail.

        A test that several charts could have given must lie in one of each.
        """
        count = len(next(iter(rows.values())))
        proved, doubted = np.zeros(count, np.bool_), np.zeros(count, np.bool_)
        for sheet in self.sheets:
            cells, own = sheet.cells, np.ones(count, np.bool_)
            for name in sheet.fixed.keys() & rows.keys():
                own &= np.isclose(rows[name], sheet.fixed[name], rtol=0, atol=1e-9)
            low, high = cells.low.min(axis=0), cells.high.max(axis=0)
            points = np.array(
                [rows.get(name, np.full(count, at)) for name, at in zip(sheet.axes, low, strict=True)]
            ).T
            points = points.reshape(count, len(low))
            own &= ((low - 1e-9 <= points) & (points <= high + 1e-9)).all(axis=1)
            unseen = [name not in rows for name in sheet.axes]
            ambiguous = ((cells.low > low) | (cells.high < high))[:, unseen].any(axis=1)
            place = locate(cells, np.clip(points, low, high))
            good = (place >= 0) & ((cells.status == PROVED) & ~ambiguous)[place]
            empty = (place >= 0) & ((cells.status == INFEASIBLE) & ~ambiguous)[place]
            proved, doubted = proved | (own & good), doubted | (own & ~good & ~empty)
        return proved & ~doubted

    def table(self) -> "pl.DataFrame":
        import polars as pl

        first, frames = self.sheets[0].fixed, []
        differing = {
            name
            for sheet in self.sheets
            for name in sheet.fixed
            if any(own.fixed.get(name) != first.get(name) or name not in first for own in self.sheets)
        }
        for number, sheet in enumerate(self.sheets):
            cells = sheet.cells
            ends = {name: (cells.low[:, at], cells.high[:, at]) for at, name in enumerate(sheet.axes)}
            ends |= {
                name: (np.full(len(cells), at),) * 2
                for name, at in sheet.fixed.items()
                if name in differing or "." not in name
            }
            doubts = np.where(cells.status == STATUSES.index("unknown"), cells.doubt, -1)
            columns = {
                "status": pl.Series(STATUSES).gather(cells.status),
                **{
                    f"{name}.{end}": own
                    for name, both in ends.items()
                    for end, own in zip(("low", "high"), both, strict=True)
                },
                "happened": pl.Series([False, True, None]).gather(cells.happens),
                "doubt": pl.Series([*sheet.doubts, None], dtype=pl.String).gather(doubts),
            }
            frames.append(
                pl.DataFrame(
                    columns | ({"chart": np.full(len(cells), number)} if len(self.sheets) > 1 else {})
                )
            )
        return pl.concat(frames, how="diagonal")


def write_proof(folder: Path, sensor_error: Mapping[str, float], sheets: list[Sheet]) -> None:
    described = [{"axes": own.axes, "fixed": own.fixed, "doubts": own.doubts} for own in sheets]
    arrays = {
        f"{number}.{name}": array
        for number, own in enumerate(sheets)
        for name, array in (own.cells.arrays | {"counterexamples": own.counterexamples}).items()
        if name != "until"
    }
    text = json.dumps({"sensor_error": dict(sensor_error), "sheets": described})
    with replacing(folder / PROOF) as temporary, temporary.open("wb") as file:
        np.savez(file, allow_pickle=False, about=np.array(text), **arrays)


def read_proof(folder: Path) -> Proof:
    fingerprint, path = Store(folder).manifest().fingerprint, folder / PROOF
    try:
        with np.load(path, allow_pickle=False) as stored:
            about, sheets = json.loads(str(stored["about"])), []
            for number, own in enumerate(about["sheets"]):
                arrays = {
                    name.partition(".")[2]: stored[name] for name in stored if name.startswith(f"{number}.")
                }
                counterexamples, arrays["until"] = (
                    arrays.pop("counterexamples"),
                    np.zeros(len(arrays["low"]), np.int32),
                )
                sheets.append(Sheet(**own, cells=Cells(**arrays), counterexamples=counterexamples))
        return Proof(fingerprint, about["sensor_error"], sheets)
    except FileNotFoundError as error:
        raise InputError(
            "this holds no proof", Location(str(folder)), "Give the folder that `roadtest prove` wrote."
        ) from error
    except (OSError, ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile) as error:
        raise InputError(
            f"the proof is damaged: {error}", Location(str(path)), "Delete it, and prove again."
        ) from error
