"""Which of the code that a campaign names may run when its tests are simulated again.

A folder may come from anyone, so its word is not enough: the user must have run that code.
"""

import hashlib
import json
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from roadtest.campaign import columns as named
from roadtest.campaign.manifest import Manifest
from roadtest.core.errors import InputError, Location
from roadtest.core.files import private_cache
from roadtest.core.user_modules import is_installed
from roadtest.simulation.backends.choice import BUILT_IN, IN_PROCESS
from roadtest.simulation.drivers import built_in
from roadtest.simulation.drivers.identity import driver_digest
from roadtest.simulation.drivers.loading import LoadedDriver


def code_named(manifest: Manifest, sensor_text: str | None) -> dict[str, list[object]]:
    """For each role that is not Roadtest's own, its name and then what it is given.

    `sensor_text` is that of the sensors' file, if it may name a perceiver.
    """
    code: dict[str, list[object]] = {}
    if manifest.driver not in (*built_in.BUILT_IN, built_in.SCRIPTED):
        code["driver"] = [manifest.driver, manifest.driver_parameters]
    if manifest.simulator not in (BUILT_IN, *IN_PROCESS):
        code["simulator"] = [manifest.simulator, manifest.simulator_settings]
    if sensor_text:
        code["perceivers of"] = [manifest.sensor, sensor_text]
    return code


def remember(code: dict[str, list[object]]) -> None:
    """The user has asked for this code to run."""
    for role, own in code.items():
        if note := _note(role, own):
            with suppress(OSError):
                note.touch()


def refuse_unknown(code: dict[str, list[object]], manifest: Manifest, folder: Path) -> None:
    for role, own in code.items():
        is_remembered = (note := _note(role, own)) and note.exists()
        if not (is_remembered or (role == "driver" and _is_unchanged_file(manifest, folder))):
            raise InputError(
                f"simulating this campaign again would run the {role} '{own[0]}', "
                "which you have not run that way on this machine",
                Location(str(folder)),
                "Name the driver with --driver, or if" * (role == "driver")
                + "If" * (role != "driver")
                + " you trust the campaign, give --allow-external.",
            )


def _note(role: str, code: list[object]) -> Path | None:
    name = hashlib.sha256(json.dumps([role, *code], sort_keys=True).encode()).hexdigest()
    return (cache := private_cache("trusted")) and cache / name


def _is_unchanged_file(manifest: Manifest, folder: Path) -> bool:
    """A Python file of the user's that did not come with the folder, and has the recorded digest."""
    file = Path(manifest.driver.rpartition(":")[0])
    with suppress(OSError, ValueError, SyntaxError):
        if file.suffix != ".py" or file != file.resolve() or not file.is_file():
            return False
        if file.is_relative_to(folder.resolve()) or is_installed(file):
            return False
        unloaded = LoadedDriver(manifest.driver, True, object, manifest.driver_parameters, file)
        return driver_digest(as_paced(unloaded, manifest)) == manifest.fingerprint.driver
    return False


def as_paced(driver: LoadedDriver, manifest: Manifest) -> LoadedDriver:
    return replace(driver, real_time=any(column.name == named.MISSED for column in manifest.columns))
