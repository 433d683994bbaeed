"""A job's inputs, packed so that another process can set it up, even with no shared disk."""

import os
import pickle
import sys
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import cloudpickle

from roadtest.campaign.rig import Rig
from roadtest.campaign.setup import Setup, Situation, code_version
from roadtest.core.errors import InputError, Location, RoadtestError
from roadtest.core.user_modules import is_installed, user_roots
from roadtest.simulation.drivers.foreign.bridge import EXEC
from roadtest.simulation.drivers.foreign.program import relocated
from roadtest.simulation.drivers.identity import driver_digest, driver_files, sources_of
from roadtest.simulation.drivers.loading import LoadedDriver, load_driver

MOST_BYTES = 2**30


@dataclass(frozen=True, slots=True)
class Parcel:
    situation: Situation
    driver: bytes
    """Its name or the object itself, with its parameters and pace.

    They may need the files to be unpickled.
    """
    files: dict[Path, tuple[bytes, int]]
    """The content and mode of each, by its path where it was packed."""
    folder: Path
    """The working one."""
    roots: tuple[Path, ...]
    version: str
    digests: tuple[str | None, ...]
    """Of what does not travel, and so must be found the same."""

    def unpack(self, room: Path) -> tuple[Setup, Rig]:
        """Makes this process stand where the packing one stood. The files are laid out alike below `room`."""
        if (version := code_version()) != self.version:
            raise RoadtestError(f"it has Roadtest {version}, and the campaign {self.version}")

        def moved(path: Path) -> Path:
            return room / path.relative_to(path.anchor) if self.files and path.is_absolute() else path

        def renamed(name: str) -> str:
            if name.startswith(EXEC):
                return relocated(name, renamed)
            source, colon, rest = name.rpartition(":")
            if Path(name) in self.files:
                return str(moved(Path(name)))
            return f"{moved(Path(source))}{colon}{rest}" if Path(source) in self.files else name

        for path, (content, mode) in self.files.items():
            moved(path).parent.mkdir(parents=True, exist_ok=True)
            moved(path).unlink(missing_ok=True)
            moved(path).write_bytes(content)
            moved(path).chmod(mode)
        moved(self.folder).mkdir(parents=True, exist_ok=True)
        os.chdir(moved(self.folder))
        sys.path[:0] = [str(moved(root)) for root in self.roots]
        own = self.situation
        setup = Setup(
            replace(
                own,
                file=moved(own.file),
                mix=tuple(map(moved, own.mix)),
                map=own.map and renamed(os.fspath(own.map)),
                sensors=own.sensors and replace(own.sensors, folder=moved(own.sensors.folder)),
                simulator=own.simulator and replace(own.simulator, name=renamed(own.simulator.name)),
            )
        )
        source, parameters, real_time = pickle.loads(self.driver)
        driver = load_driver(renamed(source) if isinstance(source, str) else source, parameters)
        rig = setup.rig(replace(driver, real_time=real_time))
        for part, sent, found in zip(_PARTS, self.digests, _digests(setup, rig), strict=True):
            if sent is not None and sent != found:
                raise RoadtestError(f"its {part} is not the campaign's")
        return setup, rig


_PARTS = ("scenario", "driver", "perceiver", "simulator")


def pack(setup: Setup, rig: Rig, with_files: bool) -> Parcel:
    driver, situation = rig.driver, setup.situation
    paths = list(dict.fromkeys(_files(setup, rig))) if with_files else []
    if sum(path.stat().st_size for path in paths) > MOST_BYTES:
        largest = max(paths, key=lambda path: path.stat().st_size)
        cause = f"the job's files are more than the {MOST_BYTES >> 30} GB that can travel with it"
        raise InputError(
            cause, Location(str(largest)), "Put this one on each node, and take it out of DATA_FILES."
        )
    if setup.road.file and situation.map is not None:
        situation = replace(situation, map=setup.road.file.resolve())
    if situation.simulator and setup.simulator:
        situation = replace(situation, simulator=replace(situation.simulator, name=setup.simulator.name))
    # The user's code is there as it was sent, but a digest would also see what else the node has on its path.
    skipped = (False, *(with_files and bool(files) for files in _code_files(setup, rig)))
    return Parcel(
        situation,
        _pickled(driver),
        {path: (path.read_bytes(), path.stat().st_mode & 0o777) for path in paths},
        Path.cwd(),
        tuple(user_roots()),
        code_version(),
        tuple(None if skip else own for skip, own in zip(skipped, _digests(setup, rig), strict=True)),
    )


def _digests(setup: Setup, rig: Rig) -> tuple[str | None, ...]:
    return (
        setup.scenario_copies()[2],
        driver_digest(rig.driver) if _by_name(rig.driver) else None,
        rig.sensors.digest() if rig.sensors else None,
        setup.simulator.digest() if setup.simulator else None,
    )


def _by_name(driver: LoadedDriver) -> bool:
    return driver.findable and not driver.name.startswith("__main__:")


def _pickled(driver: LoadedDriver) -> bytes:
    source = driver.name if _by_name(driver) else driver.target
    try:
        return bytes(cloudpickle.dumps((source, dict(driver.parameters), driver.real_time)))
    except Exception as error:
        cause = f"the driver {driver.name} cannot be sent to another process: {error}"
        raise InputError(
            cause, Location("--driver"), "Put it in a file, and give it as file.py:name."
        ) from error


def _code_files(setup: Setup, rig: Rig) -> tuple[list[Path], ...]:
    """Those of the driver, of the perceivers and of the simulator."""
    perceivers = rig.sensors.perceivers.values() if rig.sensors else ()
    codes = [[rig.driver], [LoadedDriver(own.name, True, own.target, {}, own.file) for own in perceivers], []]
    if setup.simulator:
        kind = type(setup.simulator.simulator)
        file = Path(sys.modules[kind.__module__].__file__ or "").resolve()
        codes[2].append(LoadedDriver(setup.simulator.name, True, kind, {}, file))
    return tuple(
        [file for code in own for file in driver_files(code) if not is_installed(file)] for own in codes
    )


def _files(setup: Setup, rig: Rig) -> Iterator[Path]:
    situation, code = setup.situation, [file for files in _code_files(setup, rig) for file in files]
    if situation.allow_external:
        loaded = (getattr(module, "__file__", None) for module in list(sys.modules.values()))
        code += [Path(file) for file in loaded if isinstance(file, str) and file.endswith(".py")]
        code = [file.absolute() for file in code if file.is_file() and not is_installed(file.resolve())]
    for file in code:
        yield file
        for package in file.parents if file.suffix == ".py" else ():
            if not (package / "__init__.py").is_file():
                break
            yield from sources_of(package / "__init__.py")
    yield from setup.loaded.files
    yield from (file.absolute() for file in (situation.file, *situation.mix))
    if setup.road.file and situation.map is not None:
        yield setup.road.file.resolve()
