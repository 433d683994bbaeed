"""From what the user asks for to a generator, a rig and the campaign's manifest."""

import hashlib
import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from roadtest.campaign import columns as named
from roadtest.campaign.columns import Column
from roadtest.campaign.manifest import Fingerprint, Manifest
from roadtest.campaign.rig import Rig
from roadtest.campaign.store import INPUTS
from roadtest.core.errors import InputError, Location
from roadtest.core.version import VERSION
from roadtest.language.loading import load_scenario
from roadtest.motion.vehicle import Vehicle
from roadtest.road.loading import load_road
from roadtest.scenario.coverage import column_of, goals_of
from roadtest.scenario.fleet import Fleet
from roadtest.scenario.generation.generator import Generator
from roadtest.scenario.model import ValueType
from roadtest.simulation.drivers.identity import driver_digest
from roadtest.simulation.drivers.loading import LoadedDriver


@dataclass(frozen=True, slots=True)
class Situation:
    """What decides which tests there are, whoever drives."""

    file: Path
    entry: str | None
    ego: str | None
    settings: tuple[str, ...]
    map: str | os.PathLike[str]
    vehicle: Vehicle
    dt: float
    aftermath: float
    mix: tuple[Path, ...] = ()
    """The files whose scenarios are laid over the first's."""
    allow_external: bool = False

    @staticmethod
    def stored(manifest: Manifest, folder: Path, allow_external: bool = False) -> "Situation":
        """That of the campaign in a folder. Whether its scenario may run code is not the folder's to say."""
        own = manifest.fingerprint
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
        )
        self.scenario, self.road = self.loaded.scenario, load_road(situation.map)
        for parameter in self.scenario.parameters:
            if parameter.name in {column.name for column in named.LEADING}:
                raise InputError(
                    f"'{parameter.name}' is a column of the results, so no parameter can have that name",
                    parameter.origin.location,
                    "Rename it.",
                )
        if not len(self.road.corridors.lanes):
            raise InputError(
                "the map has no driving lane to place a test on",
                Location(str(situation.map)),
                "It needs a lane of type driving, at least 2.5 m wide and 10 m long, outside junctions.",
            )

    def generator(self) -> Generator:
        situation = self.situation
        return Generator(
            self.scenario,
            self.road.corridors,
            Fleet.of(self.scenario, situation.vehicle),
            situation.dt,
            situation.aftermath,
        )

    def rig(self, driver: LoadedDriver) -> Rig:
        situation = self.situation
        return Rig(self.scenario, self.road, situation.vehicle, driver, situation.dt, situation.aftermath)

    def describe(
        self, generator: Generator, rig: Rig, tests: int, seed: int
    ) -> tuple[Manifest, dict[str, bytes]]:
        """The manifest, and the copies of the input files by their paths in the campaign."""
        situation, driver, files = self.situation, rig.driver, self.loaded.files
        common = os.path.commonpath([file.parent for file in files])
        copy_of = {file: f"{INPUTS}/scenario/{file.relative_to(common).as_posix()}" for file in files}
        copies = {copy: file.read_bytes() for file, copy in copy_of.items()}
        scenario_file, *mixed = (copy_of[file.resolve()] for file in (situation.file, *situation.mix))
        scenario_digest = _digest([*copies.values(), *(copies[copy] for copy in mixed)])
        map_file, map_name = None, self.road.name
        if self.road.file:
            map_file, map_name = f"{INPUTS}/map.xodr", self.road.file.name
            copies[map_file] = self.road.file.read_bytes()
        code = _digest(file.read_bytes() for file in sorted(Path(__file__).parents[1].rglob("*.py")))
        fingerprint = Fingerprint(
            f"{VERSION}+{code[:12]}",
            scenario_digest,
            situation.entry,
            situation.ego,
            situation.settings,
            _digest([copies[map_file]]) if map_file else map_name,
            driver_digest(driver),
            situation.vehicle,
            tests,
            seed,
            situation.dt,
            situation.aftermath,
        )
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
            tuple(goals_of(self.scenario, generator.stated)),
            mixed_files=tuple(mixed),
        )
        return manifest, copies

    def _columns(self, generator: Generator, rig: Rig) -> tuple[Column, ...]:
        def column(name: str, kind: ValueType, is_parameter: bool) -> Column:
            return Column(name, kind.kind, kind.dimension.symbol, kind.members, is_parameter)

        return (
            *named.LEADING,
            *(column(name, kind, True) for name, kind in generator.columns.items()),
            *(column(column_of(item), item.type, False) for item in self.scenario.sampled),
            *named.TRAILING,
            *(Column(name, "real", "s") for name in rig.judge.phase_columns),
        )


def _digest(contents: Iterable[bytes]) -> str:
    return hashlib.sha256(b"".join(hashlib.sha256(content).digest() for content in contents)).hexdigest()
