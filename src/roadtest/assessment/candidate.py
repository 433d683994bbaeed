"""The driver that takes the test, with all that tells one version of it from another."""

import sys
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from roadtest.assessment.digests import digest_of
from roadtest.assessment.reads import Reads
from roadtest.campaign.campaign import DriverSource
from roadtest.simulation.drivers.identity import described, driver_digest, driver_files
from roadtest.simulation.drivers.loading import LoadedDriver, load_driver


@dataclass(frozen=True, slots=True)
class Candidate:
    driver: LoadedDriver
    digest: str
    """Of its files and parameters."""
    state_before: str | None
    """None if all of it was loaded just now, so that its files say what it is."""

    @property
    def label(self) -> str:
        settings = ", ".join(f"{name}={value}" for name, value in self.driver.parameters.items())
        return Path(self.driver.name).name + f" ({settings:.200})" * bool(settings)

    def state(self) -> str:
        return _state(self.driver)


def load_candidate(source: DriverSource, parameters: Mapping[str, Any], reads: Reads) -> Candidate:
    # A driver's own file is run anew at each loading, in a module whose name begins so.
    before = {
        getattr(module, "__file__", None)
        for name, module in sys.modules.copy().items()
        if not name.startswith("roadtest_driver_") and "__file__" in getattr(module, "__dict__", ())
    }
    driver = load_driver(source, parameters)
    files = {str(own) for own in driver_files(driver)}
    reads.cover(map(Path, files))
    in_memory = not driver.built_in and not driver.bridge and (not isinstance(source, str) or files & before)
    return Candidate(driver, driver_digest(driver), _state(driver) if in_memory else None)


def _state(driver: LoadedDriver) -> str:
    """Of its code as it is in memory, and of the values in its modules."""
    files = set() if driver.bridge else {str(own) for own in driver_files(driver)}
    modules = [
        own for own in sys.modules.copy().values() if getattr(own, "__dict__", {}).get("__file__") in files
    ]
    simple = (bool, int, float, str, tuple)
    values = {
        (name, described(own))
        for module in modules
        for name, own in vars(module).items()
        if isinstance(own, simple) and name[:2] != "__"
    }
    return digest_of(None if driver.bridge else described(driver.target), sorted(values))
