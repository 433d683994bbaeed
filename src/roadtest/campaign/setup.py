"""From what the user asks for to a generator, a rig and the campaign's manifest."""

import hashlib
import os
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from roadtest.campaign import columns as named
from roadtest.campaign.columns import Column
from roadtest.campaign.manifest import SENSOR_FILE, Fingerprint, Manifest, Method
from roadtest.campaign.rig import Rig
from roadtest.campaign.store import INPUTS
from roadtest.core.defaults import AFTERMATH, DT
from roadtest.core.errors import InputError, Location
from roadtest.core.version import VERSION
from roadtest.language.loading import load_scenario
from roadtest.language.parsing.source import Source
from roadtest.language.requirements import rulebook
from roadtest.motion.vehicle import Vehicle
from roadtest.road.loading import WITH_JUNCTIONS, load_road
from roadtest.road.network import RoadMap
from roadtest.scenario.coverage import column_of, goals_of
from roadtest.scenario.fleet import Fleet
from roadtest.scenario.generation.generator import Generator
from roadtest.scenario.generation.sites import NoSite
from roadtest.scenario.model import ValueType
from roadtest.scenario.places import place_goals
from roadtest.simulation.backends.choice import BUILT_IN, SimulatorChoice
from roadtest.simulation.drivers.identity import driver_digest
from roadtest.simulation.drivers.loading import LoadedDriver

if TYPE_CHECKING:
    from roadtest.simulation.backends.loading import LoadedSimulator
    from roadtest.simulation.sensors.running import Sensors
    from roadtest.simulation.sensors.suite import Suite


@dataclass(frozen=True, slots=True)
class Situation:
    """What decides which tests there are, whoever drives."""

    file: Path
    entry: str | None = None
    ego: str | None = None
    settings: tuple[str, ...] = ()
    map: str | os.PathLike[str] | None = None
    """None for the first built-in one on which the scenario fits."""
    vehicle: Vehicle = field(default_factory=Vehicle)
    dt: float = DT
    aftermath: float = AFTERMATH
    mix: tuple[Path, ...] = ()
    """The files whose scenarios are laid over the first's."""
    allow_external: bool = False
    requirements: tuple[Source, ...] = ()
    sensors: "Suite | None" = None
    simulator: SimulatorChoice | None = None
    """None for the built-in engine."""

    @property
    def sensor_names(self) -> list[str]:
        return [sensor.name for sensor in self.sensors.sensors] if self.sensors else []

    @staticmethod
    def stored(manifest: Manifest, folder: Path, allow_external: bool = False) -> "Situation":
        """That of the campaign in a folder. Whether its scenario may run code is not the folder's to say."""
        own, sensors = manifest.fingerprint, None
        if manifest.sensor:
            from roadtest.simulation.sensors.reading import read_suite

            sensors = read_suite(folder / SENSOR_FILE, Path(manifest.sensor).parent)
        return Situation(
            folder / manifest.scenario_file,
            own.entry,
            own.ego,
            own.settings,
            folder / manifest.map_file if manifest.map_file else manifest.map,
            own.vehicle,
            own.dt,
            own.aftermath,
            tuple(folder / file for file in manifest.mixed_files),
            allow_external,
            own.requirements,
            sensors,
            SimulatorChoice(manifest.simulator, tuple(manifest.simulator_settings.items()))
            if own.simulator
            else None,
        )


class Setup:
    def __init__(self, situation: Situation) -> None:
        self.situation = situation
        self.loaded = load_scenario(
            situation.file,
            mix=situation.mix,
            allow_external=situation.allow_external,
            scenario=situation.entry,
            ego=situation.ego,
            settings=situation.settings,
            knobs=situation.sensors.knobs if situation.sensors else (),
        )
        self.scenario = self.loaded.scenario
        self._generator: Generator | None = None
        for parameter in self.scenario.parameters:
            if parameter.name in {column.name for column in named.LEADING}:
                raise InputError(
                    f"'{parameter.name}' is a column of the results, so no parameter can have that name",
                    parameter.origin.location,
                    "Rename it.",
                )
        self.requirements = rulebook(situation.requirements, self.scenario, situation.sensor_names)
        self.road = self._fitting_road() if situation.map is None else load_road(situation.map)
        if not len(self.road.corridors.lanes):
            raise InputError(
                "the map has no driving lane to place a test on",
                Location(str(situation.map)),
                "It needs a lane of type driving, at least 2.5 m wide and 10 m long, outside junctions.",
            )

    def generator(self) -> Generator:
        self._generator = self._generator or self._generator_on(self.road)
        return self._generator

    def _generator_on(self, road: RoadMap) -> Generator:
        situation = self.situation
        return Generator(
            self.scenario, road, Fleet.of(self.scenario, situation.vehicle), situation.dt, situation.aftermath
        )

    def _fitting_road(self) -> RoadMap:
        names = (
            WITH_JUNCTIONS
            if self.scenario.ways
            else ("street", "straight")
            if self.scenario.crossings
            else ("straight",)
        )
        refusals: list[InputError] = []
        for road in map(load_road, names):
            try:
                self._generator = self._generator_on(road)
            except InputError as error:
                refusals.append(error)
            else:
                return road
        # A map with the right junction tells more of what is wrong than one without.
        raise next((error for error in reversed(refusals) if not isinstance(error, NoSite)), refusals[0])

    @cached_property
    def simulator(self) -> "LoadedSimulator | None":
        if self.situation.simulator is None:
            return None
        from roadtest.simulation.backends.loading import load_simulator

        return load_simulator(self.situation.simulator)

    def rig(self, driver: LoadedDriver) -> Rig:
        if self.simulator is None:
            return self.own_rig(driver)
        from roadtest.campaign.outside import OutsideRig

        sensors = self._sensors() if driver.target else None
        return OutsideRig(self.scenario, self.road, self.situation, driver, sensors, self.simulator.simulator)

    def own_rig(self, driver: LoadedDriver) -> Rig:
        """On the built-in engine, whichever simulator was asked for."""
        situation = self.situation
        return Rig(
            self.scenario,
            self.road,
            situation.vehicle,
            driver,
            situation.dt,
            situation.aftermath,
            self.requirements,
            self._sensors() if driver.target else None,
        )

    def _sensors(self) -> "Sensors | None":
        if not self.situation.sensors:
            return None
        from roadtest.simulation.sensors.running import Sensors

        return Sensors(self.situation.sensors, self.generator().stated, self.situation.dt)

    def describe(
        self, generator: Generator, rig: Rig, tests: int, seed: int, method: Method
    ) -> tuple[Manifest, dict[str, bytes]]:
        """The manifest, and the copies of the input files by their paths in the campaign."""
        situation, driver = self.situation, rig.driver
        copies, (scenario_file, *mixed), _ = self.scenario_copies()
        map_file, map_name = None, self.road.name
        if self.road.file and (text := self.road.opendrive()):
            map_file, map_name = f"{INPUTS}/map.xodr", self.road.file.name
            copies[map_file] = text
        if situation.sensors and not rig.sensors:
            cause = "the scripted ego has no driver, so sensors would change nothing"
            raise InputError(cause, Location("--sensor"), "Choose another --driver.")
        if rig.sensors:
            copies[SENSOR_FILE] = rig.sensors.suite.text.encode()
        fingerprint = self.fingerprint(driver, tests, seed, method)
        fingerprint = replace(fingerprint, sensor=rig.sensors.digest() if rig.sensors else None)
        plain = {
            name: value
            for name, value in driver.parameters.items()
            if isinstance(value, str | int | float | None)
        }
        manifest = Manifest(
            fingerprint,
            self.scenario.name,
            scenario_file,
            map_name,
            map_file,
            driver.name,
            driver.findable and len(plain) == len(driver.parameters),
            plain,
            rig.engine.names,
            self.scenario.ego,
            self._columns(generator, rig),
            (*goals_of(self.scenario, generator.stated), *place_goals(generator)),
            mixed_files=tuple(mixed),
            declared=tuple(parameter.name for parameter in self.scenario.parameters),
            sensor=str(rig.sensors.suite.folder / rig.sensors.suite.file.name) if rig.sensors else None,
            simulator=self.simulator.name if self.simulator else BUILT_IN,
            simulator_settings=self.simulator.settings if self.simulator else {},
        )
        return manifest, copies

    def fingerprint(self, driver: LoadedDriver, tests: int, seed: int, method: Method) -> Fingerprint:
        """Without the sensors' digest, which takes a rig."""
        situation, drawn = self.situation, self.road.opendrive() if self.road.file else None
        return Fingerprint(
            code_version(),
            self.scenario_copies()[2],
            situation.entry,
            situation.ego,
            situation.settings,
            _digest([drawn]) if drawn else self.road.name,
            driver_digest(driver),
            situation.vehicle,
            tests,
            seed,
            situation.dt,
            situation.aftermath,
            tuple(Source(Path(each.name).name, each.text) for each in situation.requirements),
            method,
            simulator=self.simulator.digest() if self.simulator else None,
        )

    def scenario_copies(self) -> tuple[dict[str, bytes], list[str], str]:
        """The scenario's files by their paths in a campaign, the paths of the entry files, and a digest."""
        situation, files = self.situation, self.loaded.files
        common = os.path.commonpath([file.parent for file in files])
        copy_of = {file: f"{INPUTS}/scenario/{file.relative_to(common).as_posix()}" for file in files}
        copies = {copy: file.read_bytes() for file, copy in copy_of.items()}
        entries = [copy_of[file.resolve()] for file in (situation.file, *situation.mix)]
        return copies, entries, _digest([*copies.values(), *(copies[copy] for copy in entries[1:])])

    def _columns(self, generator: Generator, rig: Rig) -> tuple[Column, ...]:
        def column(name: str, kind: ValueType, is_parameter: bool) -> Column:
            return Column(name, kind.kind, kind.dimension.symbol, kind.members, is_parameter)

        return (
            *named.LEADING,
            *(column(name, kind, True) for name, kind in generator.columns.items()),
            *(column(column_of(item), item.type, False) for item in self.scenario.sampled),
            *named.of_requirements(rig.judge.requirements),
            *[Column(named.FAILS_ANYWAY, "boolean")] * bool(rig.sensors),
            *named.REAL_TIME * rig.driver.real_time,
            *named.TRAILING,
            *(Column(name, "real", "s") for name in rig.judge.phase_columns),
        )


@cache
def code_version() -> str:
    """The default requirements and the language's standard library are code too."""
    package = Path(__file__).parents[1]
    files = [
        *package.rglob("*.py"),
        *(package / "language").rglob("*.stl"),
        *(package / "language").rglob("*.osc"),
    ]
    code = _digest(file.read_bytes() for file in sorted(files))
    return f"{VERSION}+{code[:12]}"


def _digest(contents: Iterable[bytes]) -> str:
    return hashlib.sha256(b"".join(hashlib.sha256(content).digest() for content in contents)).hexdigest()
