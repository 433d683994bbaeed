"""What a campaign is: the contents of `campaign.json`."""

import json
from dataclasses import asdict, dataclass, field, fields, replace
from pathlib import Path
from typing import Any, Literal, TypeAlias

from roadtest.campaign.columns import Column
from roadtest.campaign.repetition import Repetition
from roadtest.campaign.soundness import faults_of_manifest
from roadtest.core.errors import InputError, Location
from roadtest.core.stored import read_description, what_is_wrong
from roadtest.language.parsing.source import Source
from roadtest.motion.vehicle import Vehicle
from roadtest.road.loading import FIRST_CAR_PARK
from roadtest.scenario.coverage import Goal
from roadtest.simulation.backends.choice import BUILT_IN

FORMAT = 3
"""New fields have defaults that mean what earlier formats did, and `_as_it_ran` makes up for the rest."""
MOST_TESTS = 100_000_000
SENSOR_FILE = "inputs/sensor.toml"

Method: TypeAlias = Literal[
    "random", "closure", "falsification", "triage", "mining", "risk", "repeats", "proof", "retest"
]
"""How the tests were chosen. Only among random ones is the share of failures a rate."""
Platform: TypeAlias = Literal["simulation", "test_track", "street"]


@dataclass(frozen=True, slots=True)
class Fingerprint:
    """All that decides a campaign's results. Workers and batch size do not."""

    roadtest: str
    """The version, and a digest of the code."""
    scenario: str
    """A digest of the scenario with its imports; `map` and `driver` are digests too."""
    entry: str | None
    ego: str | None
    settings: tuple[str, ...]
    map: str
    driver: str
    vehicle: Vehicle
    tests: int
    seed: int
    dt: float
    aftermath: float
    requirements: tuple[Source, ...] = ()
    method: Method = "random"
    sensor: str | None = None
    """A digest of the sensors' file and of their perceivers."""
    simulator: str | None = None
    """A digest of an outside simulator's code, version and settings."""

    steering: str = ""
    """A digest of what else a method was given: an exposure, say."""
    repeats: int = 1
    """How often `flaky` ran each test. `tests` counts every run."""

    def differences(self, other: "Fingerprint") -> list[str]:
        words = {
            "roadtest": "version of Roadtest",
            "entry": "--scenario",
            "ego": "--ego",
            "settings": "--set",
            "requirements": "--require",
            "tests": "number of tests",
            "steering": "exposure or setting of the method",
            "sensor": "--sensor",
            "simulator": "--simulator, or its settings or version",
            "method": "way of choosing tests",
        }
        return [
            words.get(own.name, own.name)
            for own in fields(self)
            if getattr(self, own.name) != getattr(other, own.name)
        ]


@dataclass(frozen=True, slots=True)
class Manifest:
    fingerprint: Fingerprint
    scenario: str
    """Its name."""
    scenario_file: str
    """The copy, from the campaign's folder; so is `map_file`, which is None for a built-in road."""
    map: str
    map_file: str | None
    driver: str
    driver_findable: bool
    driver_parameters: dict[str, Any]
    actors: tuple[str, ...]
    ego: str | None
    columns: tuple[Column, ...]
    goals: tuple[Goal, ...]
    max_not_reached: float = 0.5
    """The share of tests that may be not reached in a campaign that passes."""
    mixed_files: tuple[str, ...] = ()
    """The copies of the scenarios that are mixed with the first."""
    platform: Platform = "simulation"
    unspent: int = 0
    """How many of the fingerprint's tests a method that has ended did not need."""
    sensor: str | None = None
    """Where the sensors' file stood. Its copy is SENSOR_FILE."""
    declared: tuple[str, ...] = ()
    """The parameters that the scenario declares; the generator adds the other parameter columns."""
    simulator: str = BUILT_IN
    simulator_settings: dict[str, Any] = field(default_factory=dict)
    repetition: Repetition = field(default_factory=Repetition)
    """Of the tests that ran again, as some do unless the driver and simulator are known to repeat."""
    format: int = FORMAT

    @property
    def method(self) -> Method:
        return self.fingerprint.method

    @property
    def tests(self) -> int:
        """How many the campaign has when it is finished."""
        return self.fingerprint.tests - self.unspent

    @property
    def driver_label(self) -> str:
        return Path(self.driver).name

    @property
    def ground(self) -> str:
        """Where its tests were driven: the platform, or the name of an outside simulator."""
        return self.platform if self.simulator == BUILT_IN else self.simulator.rpartition(":")[2]

    def to_json(self) -> bytes:
        return json.dumps(asdict(self), indent=1).encode()


def read_manifest(path: Path) -> Manifest:
    from pydantic import TypeAdapter

    try:
        version = read_description(path, "the campaign", FORMAT)["format"]
        manifest = TypeAdapter(Manifest).validate_json(path.read_bytes())
        for fault in faults_of_manifest(manifest, path.parent):
            raise ValueError(fault)
        return _as_it_ran(manifest, version)
    except (FileNotFoundError, NotADirectoryError) as error:
        raise InputError(
            "this is not a campaign", Location(str(path.parent)), "Give the folder that `roadtest run` wrote."
        ) from error
    except (OSError, ValueError, KeyError, RuntimeError) as error:
        cause = f"the campaign's description cannot be read: {what_is_wrong(error)}"
        raise InputError(
            cause, Location(str(path)), "Restore it, or run the campaign again in a new folder."
        ) from error


def _as_it_ran(manifest: Manifest, version: int) -> Manifest:
    """With the driver and the road that give an earlier format's traces again."""
    if manifest.driver == "reference" and version < 3:
        lacked = {"anticipates" if version == 1 else "escapes": False}
        manifest = replace(manifest, driver_parameters=lacked | manifest.driver_parameters)
    return replace(manifest, map=FIRST_CAR_PARK) if manifest.map == "car-park" and version == 1 else manifest
