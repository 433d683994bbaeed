"""A campaign's folder. docs/campaigns.md has the format."""

import io
import os
import shlex
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from roadtest.campaign.columns import Column
from roadtest.campaign.manifest import SENSOR_FILE, Manifest, read_manifest
from roadtest.campaign.soundness import faults_of_runs, faults_of_traces
from roadtest.campaign.trust import code_named, remember
from roadtest.core.errors import DiskFull, InputError, Location
from roadtest.core.files import write_whole, writing

if TYPE_CHECKING:
    import polars as pl

MANIFEST, RUNS, TRACES, INPUTS, REPORT = "campaign.json", "runs", "traces", "inputs", "report.html"
KINDS, REGRESSIONS, COURSES = "kinds.json", "regressions", "courses"
RISK = "risk.json"
FLAKINESS = "flaky.html"
KEPT = "kept.parquet"


@dataclass(frozen=True, slots=True)
class Store:
    folder: Path

    def manifest(self) -> Manifest:
        return read_manifest(self.folder / MANIFEST)

    def describe(self, manifest: Manifest) -> None:
        write_whole(self.folder / MANIFEST, manifest.to_json())

    @contextmanager
    def claimed(self, manifest: Manifest, inputs: Mapping[str, bytes]) -> Iterator[int | None]:
        """Start this campaign here, or go on with it. Gives the lock, which a forked worker must close."""
        with writing(self.folder):
            self.folder.mkdir(parents=True, exist_ok=True)
        with self.locked() as lock:
            self._begin(manifest)
            remember(code_named(manifest, inputs.get(SENSOR_FILE, b"").decode()))
            for name, content in inputs.items():
                if not (self.folder / name).exists():
                    write_whole(self.folder / name, content)
            with writing(self.folder):
                for orphan in set((self.folder / TRACES).glob("*.parquet")) - set(self.trace_parts()):
                    orphan.unlink()
            try:
                yield lock
            except (KeyboardInterrupt, DiskFull) as error:
                error.add_note(
                    "Finished tests are kept. The same command with --out "
                    f"{shlex.quote(str(self.folder))} goes on from there."
                )
                raise

    def run_parts(self) -> list[Path]:
        return sorted((self.folder / RUNS).glob("[0-9]" * 10 + ".parquet"))

    def trace_parts(self) -> list[Path]:
        return [path for part in self.run_parts() if (path := self.folder / TRACES / part.name).exists()]

    def add(self, runs: "pl.DataFrame", traces: "pl.DataFrame | None") -> None:
        """Tests count as done once their runs are there, so those are written last."""
        name = f"{runs['test'][0]:010d}.parquet"
        for kind, frame in ((TRACES, traces), (RUNS, runs)):
            if frame is not None:
                write_part(self.folder / kind / name, frame)

    def _begin(self, manifest: Manifest) -> None:
        location, elsewhere = Location(str(self.folder)), "Give another --out; nothing here was changed."
        if (self.folder / MANIFEST).exists():
            stored = self.manifest()
            if differences := stored.fingerprint.differences(manifest.fingerprint):
                raise InputError(
                    f"the folder holds a campaign with a different {', '.join(differences)}",
                    location,
                    elsewhere,
                )
            if stored.max_not_reached != manifest.max_not_reached:
                self.describe(replace(manifest, repetition=stored.repetition))
        elif taken := [
            name
            for name in (RUNS, TRACES, INPUTS, REPORT, KINDS, REGRESSIONS, COURSES, FLAKINESS)
            if (self.folder / name).exists()
        ]:
            raise InputError(
                f"the folder is not a campaign, yet has a '{taken[0]}' that one would overwrite",
                location,
                elsewhere,
            )
        else:
            self.describe(manifest)

    @contextmanager
    def locked(self) -> Iterator[int | None]:
        if os.name != "posix":
            yield None
            return
        import fcntl

        with writing(self.folder):
            lock = os.open(self.folder, os.O_RDONLY)
        try:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError as error:
                raise InputError(
                    "another run is writing to this folder",
                    Location(str(self.folder)),
                    "Wait for it, or give another --out.",
                ) from error
            yield lock
        finally:
            os.close(lock)


def write_part(path: Path, frame: "pl.DataFrame") -> None:
    content = io.BytesIO()
    frame.write_parquet(content, compression="lz4", statistics=False)
    write_whole(path, content.getbuffer())


def read_part(path: Path, columns: list[str] | None = None) -> "pl.DataFrame":
    import polars as pl

    if not path.is_file():
        raise damaged(path, "it is not a file")
    try:
        return pl.read_parquet(io.BytesIO(path.read_bytes()), columns=columns)
    except (OSError, pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        raise damaged(path, str(error).partition("\n")[0]) from error


def read_runs(path: Path, columns: Sequence[Column]) -> "pl.DataFrame":
    """These columns of a part of the runs table, which must be as the manifest describes them."""
    runs = read_part(path, [column.name for column in columns])
    for fault in faults_of_runs(runs, columns):
        raise damaged(path, fault)
    return runs


def read_traces(path: Path) -> "pl.DataFrame":
    from roadtest.campaign.trace_table import empty_table

    traces = read_part(path)
    for fault in faults_of_traces(traces, empty_table().schema):
        raise damaged(path, fault)
    return traces


def tests_traced(path: Path) -> list[int]:
    tests = read_part(path, ["test"])["test"]
    if not tests.dtype.is_integer():
        raise damaged(path, f"'test' has the type {tests.dtype}")
    return tests.unique().to_list()


def damaged(path: Path, cause: str) -> InputError:
    remedy = (
        f"Restore it, or delete {RUNS}/{path.name}: "
        "the command that made the campaign then runs its tests again."
        if path.parent.name in (RUNS, TRACES)
        else "Restore it, or delete it."
    )
    return InputError(f"this part of the campaign is damaged: {cause}", Location(str(path)), remedy)
