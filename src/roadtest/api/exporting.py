"""`export`: a campaign's tables as CSV or Parquet, and its tests as OpenSCENARIO XML or OSI."""

import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from roadtest.api.options import PathLike
from roadtest.campaign.campaign import Campaign, DriverSource, open_campaign
from roadtest.campaign.store import RUNS, TRACES
from roadtest.core.display import Shown
from roadtest.core.errors import InputError, Location, suggest
from roadtest.core.files import write_whole, writing
from roadtest.formats.table_files import TABLES, table_path, write_table

_OSI = (".osi", ".mcap")


@dataclass(frozen=True, slots=True)
class ExportResult(Shown):
    tests: int
    """How many were exported."""
    missing: int
    """How many of the campaign's tests have not run yet."""
    runs: Path | None
    traces: Path | None
    """As it was asked for. Several tests in OSI get a file each, with their numbers in the name."""
    xosc: Path | None = None
    files: tuple[Path, ...] = ()
    """All that were written, maps too."""
    junit: Path | None = None

    def to_json(self) -> dict[str, Any]:
        paths = {name: getattr(self, name) for name in ("runs", "traces", "xosc", "junit")}
        return {
            "tests": self.tests,
            "missing": self.missing,
            **{name: path and str(path) for name, path in paths.items()},
            "files": [str(path) for path in self.files],
        }


def export(
    folder: PathLike,
    *,
    runs: PathLike | None = None,
    traces: PathLike | None = None,
    xosc: PathLike | None = None,
    junit: PathLike | None = None,
    xosc_version: str = "1.2",
    test: int | Iterable[int] | None = None,
    driver: DriverSource | None = None,
    allow_external: bool = False,
) -> ExportResult:
    """Write the runs table or the traces as CSV or Parquet, by the extension; the traces also as OSI
    (.osi or .mcap); and into the folder `xosc` each test as OpenSCENARIO XML, with its road.
    `junit` takes the verdicts as JUnit XML.

    `test` picks the traces and scenarios.

    `driver` says where the campaign's driver is, if it has moved. A trace that is not the recorded
    one is refused.
    """
    campaign = open_campaign(folder, allow_external=allow_external)
    runs_path = None if runs is None else table_path(runs)
    traces_path = None if traces is None else table_path(traces, (*TABLES, *_OSI))
    xosc_path = None if xosc is None else Path(xosc)
    junit_path = None if junit is None else Path(junit)
    if not (runs_path or traces_path or xosc_path or junit_path):
        remedy = "Give --runs FILE, --traces FILE, --xosc DIR or --junit FILE."
        raise InputError("there is nothing to export", Location("export"), remedy)
    if junit_path and junit_path.suffix.lower() not in (".xml", ".junit"):
        raise InputError("JUnit results are XML", Location(str(junit_path)), "End the name with .xml.")
    if runs_path and runs_path == traces_path:
        raise InputError("the two tables need a file each", Location("export"), "Give two names.")
    for path in filter(None, (runs_path, traces_path, junit_path, xosc_path and xosc_path / "test.xosc")):
        if path.resolve().parent in (campaign.folder.resolve() / RUNS, campaign.folder.resolve() / TRACES):
            raise InputError(
                "this folder holds the campaign's own data", Location(str(path)), "Export to another."
            )
    tests = None if test is None else np.unique(list(test) if isinstance(test, Iterable) else test).tolist()
    parts, finished = partial(campaign.trace_parts, tests, driver), campaign.finished
    files: list[Path] = []
    if xosc_path:
        files += _write_xosc(campaign, parts(), xosc_path, str(xosc_version))
    if traces_path and traces_path.suffix.lower() in _OSI:
        files += _write_osi(campaign, parts(), traces_path, (finished if tests is None else len(tests)) > 1)
    elif traces_path:
        files.append(_write_traces(parts(), traces_path))
    if runs_path:
        write_table(campaign.runs, runs_path)
        files.append(runs_path)
    if junit_path:
        from roadtest.report.cases import campaign_junit

        write_whole(junit_path, campaign_junit(campaign))
        files.append(junit_path)
    return ExportResult(
        finished if runs_path or junit_path or tests is None else len(tests),
        campaign.manifest.tests - finished,
        runs_path,
        traces_path,
        xosc_path,
        tuple(dict.fromkeys(files)),
        junit_path,
    )


def _write_traces(parts: Iterable[pl.DataFrame], path: Path) -> Path:
    with writing(path):
        path.parent.mkdir(parents=True, exist_ok=True)
    with writing(path), tempfile.TemporaryDirectory(dir=path.parent, prefix=".traces") as spool:
        # The table may not fit in memory, and which signals it has is known only at its end.
        spooled = []
        for index, part in enumerate(parts):
            part.write_ipc(file := Path(spool, f"{index}.arrow"))
            spooled.append(pl.scan_ipc(file, glob=False))
        write_table(pl.concat(spooled, how="diagonal"), path)
    return path


def _write_xosc(
    campaign: Campaign, parts: Iterable[pl.DataFrame], folder: Path, version: str
) -> Iterator[Path]:
    from roadtest.campaign.concretion import Concretion
    from roadtest.formats.exchange.xosc import VERSIONS, xosc_text

    if version not in VERSIONS:
        raise InputError(
            f"version {version} is not written", Location("--xosc-version"), suggest("", VERSIONS)
        )
    concretion = Concretion(campaign, folder, staged=True)
    for test in chain.from_iterable(map(concretion.tests, parts)):
        write_whole(file := folder / f"test-{test.number}.xosc", xosc_text(test, version))
        yield file
    yield from concretion.maps.files


def _write_osi(
    campaign: Campaign, parts: Iterable[pl.DataFrame], path: Path, numbered: bool
) -> Iterator[Path]:
    from roadtest.campaign.concretion import Concretion
    from roadtest.formats.exchange.osi import write_osi
    from roadtest.formats.osi import library

    library(path)
    concretion = Concretion(campaign, path.parent, staged=False)
    for test in chain.from_iterable(map(concretion.tests, parts)):
        write_osi(test, file := path.with_stem(f"{path.stem}-{test.number}") if numbered else path)
        yield file
    yield from concretion.maps.files
