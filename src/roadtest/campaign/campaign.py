"""A stored campaign, for reading."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from roadtest.campaign import columns as named
from roadtest.campaign.ledger import MAP, Ledger, read_ledger
from roadtest.campaign.manifest import Manifest
from roadtest.campaign.store import KEPT, Store, read_part, read_runs, read_traces, tests_traced, write_part
from roadtest.campaign.summary import Summary
from roadtest.campaign.trust import as_paced, code_named, refuse_unknown
from roadtest.core.arrays import Floats
from roadtest.core.display import Glance, Shown
from roadtest.core.errors import InputError, Location
from roadtest.road.drawing import Drawing
from roadtest.road.loading import load_road
from roadtest.road.network import RoadMap
from roadtest.road.places import pose_at
from roadtest.scenario.routes import CORRIDOR, ORIGIN
from roadtest.simulation.drivers.loading import LoadedDriver, load_driver
from roadtest.simulation.drivers.watchdog import DEFAULT_LIMIT, Watchdog

if TYPE_CHECKING:
    import polars as pl

    from roadtest.campaign.rig import Rig
    from roadtest.campaign.setup import Setup

DriverSource = str | Callable[..., Any]
_TESTS_AT_ONCE = 1024
_ROAD_AROUND, _RAIL_SPACING, _FASTEST = 120.0, 4.0, 70.0


@dataclass(frozen=True, slots=True)
class Replay:
    """One test, to look at."""

    row: Mapping[str, Any]
    """Of the runs table."""
    trace: "pl.DataFrame"
    road: Drawing
    route: Floats
    """The middle of the ego's route: the scenario's s, and x, y and heading, each along the last axis."""


class Campaign(Shown):
    """Opening one reads data and runs no code.

    Only simulating a test again loads the driver, and `trust` says which code a folder may name for that.
    """

    def __init__(
        self,
        store: Store,
        manifest: Manifest,
        summary: Summary | None = None,
        setup: "Setup | None" = None,
        driver: LoadedDriver | None = None,
        allow_external: bool = False,
    ) -> None:
        self.store, self.manifest, self._allow_external = store, manifest, allow_external
        self._summary, self._setup, self._driver = summary, setup, driver
        self._maps: dict[int, RoadMap] = {}

    @property
    def folder(self) -> Path:
        return self.store.folder

    @property
    def summary(self) -> Summary:
        if self._summary is None:
            manifest = self.manifest
            self._summary = Summary.empty(manifest.goals, len(manifest.actors), manifest.fingerprint.dt)
            for part in self.store.run_parts():
                self._summary.add(named.from_frame(manifest.columns, read_runs(part, manifest.columns)))
        return self._summary

    @property
    def finished(self) -> int:
        """How many tests have run; fewer than were asked for if the campaign was interrupted."""
        return sum(len(read_part(part, ["test"])) for part in self.store.run_parts())

    @cached_property
    def runs(self) -> "pl.DataFrame":
        """A row for each finished test."""
        return self.select_runs(None)

    def select_runs(self, tests: Iterable[int] | None) -> "pl.DataFrame":
        import polars as pl

        wanted = None if tests is None else sorted(set(tests))
        parts = [
            named.to_frame(
                self.manifest.columns, {column.name: np.zeros(0) for column in self.manifest.columns}
            )
        ]
        for path in self.store.run_parts():
            if wanted is None:
                parts.append(read_runs(path, self.manifest.columns))
            elif (
                wanted
                and int(path.stem) <= wanted[-1]
                and read_runs(path, named.LEADING[:1])["test"].is_in(wanted).any()
            ):
                parts.append(read_runs(path, self.manifest.columns).filter(pl.col("test").is_in(wanted)))
        runs = pl.concat(parts).sort("test")
        if absent := sorted(set(wanted) - set(runs["test"])) if wanted else []:
            planned = self.manifest.tests
            remedy = (
                "It has not run yet: resume the campaign."
                if 0 <= absent[0] < planned
                else f"Its tests are 0 to {planned - 1}."
                if planned
                else "It has none."
            )
            raise InputError(f"the campaign has no test {absent[0]}", Location(str(self.folder)), remedy)
        return with_crosses(runs, self.manifest)

    def traces(
        self, tests: Iterable[int] | int | None = None, driver: DriverSource | None = None
    ) -> "pl.DataFrame":
        """A row for each test, time and actor; of all tests by default.

        Traces that are not stored are simulated again, and refused unless they are the recorded ones
        to the bit. `driver` is needed only if the campaign's own cannot be found by its name.
        """
        from roadtest.campaign.trace_table import stack

        return stack(
            list(self.trace_parts([int(tests)] if isinstance(tests, int | np.integer) else tests, driver))
        )

    def trace_parts(
        self, tests: Iterable[int] | None, driver: DriverSource | None = None
    ) -> Iterator["pl.DataFrame"]:
        import polars as pl

        from roadtest.campaign.trace_table import empty_table, stack

        runs = self.runs if tests is None else self.select_runs(tests)
        yield empty_table()
        rig = None
        for chunk in runs.filter(pl.col(named.DURATION).is_not_null()).iter_slices(_TESTS_AT_ONCE):
            tables = self._stored(chunk["test"].to_list())
            others = chunk.filter(~pl.col("test").is_in(list(self._stored_in.keys() & set(chunk["test"]))))
            if len(others):
                rig = rig or self.rig(driver)
                tables += self._regenerated(others, rig)
            yield stack(tables)

    def keep_traces(self, tests: Iterable[int]) -> None:
        """Stores them, so that a page can show them later without the driver."""
        if wanted := set(tests) - self._stored_in.keys():
            kept = {test for test, path in self._stored_in.items() if path == self.folder / KEPT}
            write_part(self.folder / KEPT, self.traces(wanted | kept))
            del self._stored_in

    def traces_without_code(self, tests: Iterable[int]) -> "pl.DataFrame":
        """Of those among the tests that are stored, or that Roadtest's own code can simulate again."""
        needs_code = self._code() or self.manifest.fingerprint.simulator
        return self.traces([test for test in tests if test in self._stored_in or not needs_code])

    def worst(self) -> list[Replay]:
        """The hardest crashes, the nearest misses, and the first errors and tests that did not happen."""
        from roadtest.campaign.trace_table import stack

        rows = (
            named.to_frame(self.manifest.columns, self.summary.worst).rows(named=True)
            if self.summary.worst
            else []
        )
        tables = self._stored([row["test"] for row in rows])
        traces = stack(tables).partition_by("test", as_dict=True) if tables else {}
        return [self.replay_of(row, traces[row["test"],]) for row in rows if (row["test"],) in traces]

    def replay_of(self, row: Mapping[str, Any], trace: "pl.DataFrame") -> Replay:
        if (road := self.road_of(row)) is None:
            return Replay(row, trace, Drawing((), (), ()), _straight_on(trace))
        corridor, corridors = row[CORRIDOR], road.corridors
        corridors = corridors if corridor < len(corridors.lanes) else road.all_corridors
        s = np.arange(corridors.start[corridor], corridors.end[corridor], _RAIL_SPACING)
        reach = (
            abs(row[f"{self.manifest.ego or self.manifest.actors[0]}.start_position"])
            + _FASTEST * row[named.DURATION]
            + _ROAD_AROUND
        )
        s = s[np.abs(s - row[ORIGIN]) < reach]
        line = np.array(
            [s - row[ORIGIN], *pose_at(corridors, corridor, s, (corridors.lanes[corridor] + 1) / 2)]
        )
        return Replay(
            row, trace, road.drawing_around(trace["x"].to_numpy(), trace["y"].to_numpy(), _ROAD_AROUND), line
        )

    @cached_property
    def road(self) -> RoadMap:
        return self._setup.road if self._setup else load_road(self._map)

    @cached_property
    def ledger(self) -> Ledger | None:
        """The logs and maps of a mined campaign."""
        return read_ledger(self.folder) if self.manifest.method == "mining" else None

    def road_of(self, row: Mapping[str, Any]) -> RoadMap | None:
        """Each mined test lies on the map of its log, which may have none."""
        if self.ledger is None:
            return self.road
        if (index := row[MAP]) is not None and index not in self._maps:
            self._maps[index] = self.ledger.road(index, self.folder)
        return self._maps.get(index)

    @property
    def setup(self) -> "Setup":
        from roadtest.campaign.setup import Setup, Situation

        situation = Situation.stored(self.manifest, self.folder, self._allow_external)
        # The logs have their own maps, so any will do here.
        self._setup = self._setup or Setup(replace(situation, map="straight") if self.ledger else situation)
        return self._setup

    def rig(self, driver: DriverSource | None = None, parameters: Mapping[str, Any] | None = None) -> "Rig":
        """With the campaign's own driver and its parameters, unless others are given."""
        manifest = self.manifest
        if self.ledger:
            remedy = (
                "Judge its logs with `roadtest mine --require`, or drive one with `roadtest replay --driver`."
            )
            raise InputError(
                "this campaign's tests were recorded, not simulated", Location(str(self.folder)), remedy
            )
        if not (self._allow_external or self._driver):
            code = self._code()
            if driver is not None or not manifest.driver_findable:
                code.pop("driver", None)
            refuse_unknown(code, manifest, self.folder)
        if driver is not None:
            return self.setup.rig(load_driver(driver, parameters or {}))
        if self._driver and not parameters:
            return self.setup.rig(self._driver)
        if not manifest.driver_findable:
            remedy = "Give it again, with --driver or driver=."
            raise InputError(
                f"the driver {manifest.driver} was a Python object that cannot be loaded by name",
                Location(str(self.folder)),
                remedy,
            )
        own = load_driver(manifest.driver, manifest.driver_parameters | dict(parameters or {}))
        return self.setup.rig(as_paced(own, manifest))

    def _code(self) -> dict[str, list[object]]:
        suite = self.setup.situation.sensors
        return code_named(self.manifest, suite.text if suite and suite.runs_code else None)

    @property
    def _map(self) -> str | os.PathLike[str]:
        return self.folder / self.manifest.map_file if self.manifest.map_file else self.manifest.map

    @cached_property
    def _stored_in(self) -> dict[int, Path]:
        paths = [*self.folder.glob(KEPT), *self.store.trace_parts()]
        return {test: path for path in paths for test in tests_traced(path)}

    def _stored(self, tests: list[int]) -> list["pl.DataFrame"]:
        import polars as pl

        places: dict[Path, list[int]] = {}
        for test in filter(self._stored_in.__contains__, tests):
            places.setdefault(self._stored_in[test], []).append(test)
        return [read_traces(path).filter(pl.col("test").is_in(own)) for path, own in places.items()]

    def _regenerated(self, runs: "pl.DataFrame", rig: "Rig") -> Iterator["pl.DataFrame"]:
        from roadtest.campaign.trace_table import trace_table

        recorded = named.from_frame(self.manifest.columns, runs)
        for batch in rig.batches(recorded, Watchdog(DEFAULT_LIMIT)):
            tests = batch.values["test"]
            changed = (
                batch.values[named.DIGEST] != recorded[named.DIGEST][np.searchsorted(recorded["test"], tests)]
            )
            if changed.any():
                raise InputError(
                    f"test {int(tests[changed].min())} no longer gives its recorded trace: "
                    f"the driver {rig.driver.name} or Roadtest has changed",
                    Location(str(self.folder)),
                    "Restore what was used then, or run a new campaign. "
                    "`roadtest replay` shows how a test goes now.",
                )
            yield trace_table(batch.trace, batch.values, rig.scenario, rig.road)

    def glance(self) -> Glance:
        manifest, summary = self.manifest, self.summary
        facts = {
            "scenario": manifest.scenario,
            "driver": "recorded" if self.ledger else manifest.driver_label,
            "tests": summary.tests,
            **{name: summary.verdicts[name] for name in named.VERDICTS},
            "coverage": summary.coverage,
            "folder": self.folder,
        }
        reasons = [(own.verdict, own.count, own.text, own.first) for own in summary.reasons]
        missing = manifest.tests - summary.tests
        text = f"Unfinished: {missing:,} of its tests have not run." * (missing > 0)
        return Glance(facts, [[("verdict", "tests", "reason", "first"), *reasons]], text=text)


def _straight_on(trace: "pl.DataFrame") -> Floats:
    """A route for a recording with no map: the line along the first actor's first heading."""
    x, y, heading = trace.select("x", "y", "heading").row(0)
    s = np.arange(-_ROAD_AROUND, _FASTEST * trace["time"].to_numpy().max() + _ROAD_AROUND, _RAIL_SPACING)
    return np.array([s, x + s * np.cos(heading), y + s * np.sin(heading), heading + 0 * s])


def with_crosses(runs: "pl.DataFrame", manifest: Manifest) -> "pl.DataFrame":
    """A cross's column names the bucket of each of its items."""
    import polars as pl

    for goal in manifest.goals:
        if (name := f"{goal.kind}.{goal.name}") not in runs.columns:
            own = {axis.column for axis in goal.axes} | {goal.filter}
            values = named.from_frame([column for column in manifest.columns if column.name in own], runs)
            labels = [
                pl.Series(axis.labels).gather(
                    pl.Series(axis.bucket(values[axis.column])).replace({-1: None, -2: None})
                )
                for axis in goal.axes
            ]
            counted = pl.Series(goal.bucket(values) >= 0)
            runs = runs.with_columns(pl.when(counted).then(pl.concat_str(labels, separator=", ")).alias(name))
    return runs


def open_campaign(folder: str | os.PathLike[str], *, allow_external: bool = False) -> Campaign:
    """The campaign that `run` stored in a folder.

    `allow_external` lets it run whatever code it names: a driver, a simulator, perceivers and
    external methods.
    """
    store = Store(Path(folder))
    return Campaign(store, store.manifest(), allow_external=allow_external)


def as_campaign(given: Campaign | str | os.PathLike[str]) -> Campaign:
    return given if isinstance(given, Campaign) else open_campaign(given)
