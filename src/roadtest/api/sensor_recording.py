"""`perception record`: a simulated test as a percept sequence with known truth."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Unpack

import numpy as np

from roadtest.api import defaults, options
from roadtest.api.options import PathLike, Simulating
from roadtest.campaign import columns as named
from roadtest.campaign.campaign import open_campaign
from roadtest.campaign.recording import recorded
from roadtest.campaign.rig import Rig
from roadtest.core.arrays import Columns
from roadtest.core.display import Shown
from roadtest.core.errors import InputError, Location
from roadtest.formats.sequences.folders import write_sequence
from roadtest.library.sensors import find_sensor
from roadtest.perception.percepts import PerceptSequence
from roadtest.simulation.drivers.watchdog import Watchdog
from roadtest.simulation.sensors.reading import read_suite
from roadtest.simulation.sensors.running import Sensors

_SENSOR = "lidar"

__all__ = ["Recording", "record"]


@dataclass(frozen=True, slots=True)
class Recording(Shown):
    sequence: PerceptSequence = field(repr=False)
    """It casts its rays as it is read."""
    out: Path | None

    def to_json(self) -> dict[str, Any]:
        return {
            "frames": len(self.sequence),
            "period": self.sequence.period,
            "sensors": {name: own.kind for name, own in self.sequence.rig.items()},
            "out": self.out and str(self.out),
        }


def record(*sources: PathLike, test: int = 0, **shared: Unpack[Simulating]) -> Recording:
    """Record one test of a scenario, or of a campaign's folder, with the sensors of `sensor`.

    In a scenario the driver sees perfectly while the sensors record. A campaign's test goes as it did, and
    its own sensors record unless others are given. `out` is a new folder that `perception stress` reads.
    """
    options.within("test", test, 0, options.MOST_TESTS - 1, whole=True)
    of_campaign = len(sources) == 1 and Path(sources[0]).is_dir()
    rig, row, sensors = (_of_campaign if of_campaign else _of_scenario)(sources, int(test), shared)
    watchdog = Watchdog(shared.get("driver_timeout", defaults.DRIVER_TIMEOUT))
    sequence = recorded(rig, row, sensors, watchdog, f"{rig.scenario.name}-{test}")
    if (out := shared.get("out")) is not None:
        write_sequence(sequence, Path(out))
    return Recording(sequence, None if out is None else Path(out))


def _of_scenario(sources: tuple[PathLike, ...], test: int, given: Simulating) -> tuple[Rig, Columns, Sensors]:
    job = options.job("record", sources, given | {"sensor": given.get("sensor") or _SENSOR})
    rig = job.setup.rig(job.driver)
    if not (sensors := rig.sensors):
        raise InputError("the scripted ego has no driver", Location("--driver"), "Choose another driver.")
    rig.sensors = None
    return rig, job.setup.generator().rows(job.seed, test, test + 1) | {"test": np.array([test])}, sensors


def _of_campaign(sources: tuple[PathLike, ...], test: int, given: Simulating) -> tuple[Rig, Columns, Sensors]:
    usual = {"driver": defaults.DRIVER, "dt": defaults.DT, "aftermath": defaults.AFTERMATH}
    for name in (*usual, "driver_param", "set", "map", "vehicle", "scenario", "ego", "seed", "simulator"):
        if given.get(name) and given.get(name) != usual.get(name):
            option = Location(f"--{name.replace('_', '-')}")
            raise InputError("a campaign's test is what it was", option, "Leave this out.")
    campaign = open_campaign(sources[0], allow_external=given.get("allow_external", False))
    row, rig = named.from_frame(campaign.manifest.columns, campaign.select_runs([test])), campaign.rig()
    if rig.sensors and not given.get("sensor"):
        return rig, row, rig.sensors
    suite = read_suite(find_sensor(given.get("sensor") or _SENSOR))
    if ranged := next((knob for knob in suite.knobs if knob.ranged and knob.name not in row), None):
        raise InputError(
            f"the campaign has no value of {ranged.name}", ranged.origin.location, "Give it one."
        )
    stated = {name: (own[0], own[0]) for name, own in row.items() if own.dtype.kind == "f"}
    return rig, row, Sensors(suite, stated, rig.engine.dt)
