"""Options in the comments at the top of a scenario file, so that a regression test runs as it was found."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import takewhile
from pathlib import Path
from typing import TYPE_CHECKING

from roadtest.campaign.setup import Situation
from roadtest.core.errors import InputError, Location, suggest
from roadtest.core.units import TIME, parse_quantity
from roadtest.language.limits import HEADER_OPTIONS, at_most
from roadtest.language.parsing.source import Source, read_source
from roadtest.language.requirements import is_file, read_requirements
from roadtest.simulation.backends.choice import IN_PROCESS, SimulatorChoice

if TYPE_CHECKING:
    from roadtest.simulation.sensors.suite import Suite

_MARK = "# roadtest:"
_ENTRY = re.compile(r"\s*#+\s*roadtest\s*:\s*--([^\s=]*)=?(.*)", re.IGNORECASE)
"""Lenient, as a requirement that was taken for a plain comment would let a test pass."""
_OPTIONS = (
    "set",
    "require",
    "stl",
    "map",
    "mix",
    "scenario",
    "ego",
    "dt",
    "aftermath",
    "vehicle",
    "sensor",
    "simulator",
)


def header_line(option: str, value: str) -> str:
    return f"{_MARK} --{option} {value}"


def with_header(given: Situation) -> Situation:
    """What the caller has changed from its default stays, and requirements add up."""
    usual, folder, found = Situation(given.file), given.file.parent, given
    rules: list[str] = []
    for option, value, location in _entries(given.file):
        match option:
            case "set" if all(_name(value) != _name(other) for other in given.settings):
                found = replace(found, settings=(*found.settings, value))
            case "require":
                source = read_requirements(folder / value if is_file(value) else value)
                found = replace(found, requirements=tuple(dict.fromkeys((*found.requirements, source))))
            case "stl":
                # Blank lines keep an error's line number that of the file.
                rules += [""] * (location.line - 1 - len(rules)) + [value]
            case "map" if given.map is None:
                found = replace(found, map=folder / value if Path(value).suffix else value)
            case "mix":
                found = replace(found, mix=(*found.mix, folder / value))
            case "scenario":
                found = replace(found, entry=given.entry or value)
            case "ego":
                found = replace(found, ego=given.ego or value)
            case "dt" if given.dt == usual.dt:
                found = replace(found, dt=_seconds(value, location))
            case "aftermath" if given.aftermath == usual.aftermath:
                found = replace(found, aftermath=_seconds(value, location))
            case "vehicle" if given.vehicle == usual.vehicle:
                from roadtest.simulation.vehicle_file import read_vehicle

                found = replace(found, vehicle=read_vehicle(folder / value))
            case "sensor" if given.sensors is None:
                found = replace(found, sensors=_sensors(folder / value, location))
            case "simulator" if given.simulator is None:
                found = replace(found, simulator=_simulator(value, location))
    for option, _, location in (entry for file in given.mix for entry in _entries(file)):
        cause = f"this --{option} would be lost: a mix takes its options from its first file"
        raise InputError(cause, location, "Put this file first, or move the option to the command.")
    own = [Source(str(given.file), "\n".join(rules))] if rules else []
    return replace(found, requirements=(*found.requirements, *own))


def _entries(file: Path) -> Iterator[tuple[str, str, Location]]:
    lines = read_source(file).text.splitlines()
    top = len(list(takewhile(lambda line: line.strip()[:1] in ("#", ""), lines)))
    marked = [(number, found) for number, line in enumerate(lines, 1) if (found := _ENTRY.match(line))]
    at_most(HEADER_OPTIONS, len(marked), "options in a file's header", Location(str(file), 1))
    for number, found in marked:
        (option, value), location = found.groups(), Location(str(file), number, found.start(1) - 1)
        if number > top:
            raise InputError("options count only at the top of a file", location, "Move this line there.")
        if option not in _OPTIONS:
            raise InputError(f"a file cannot set --{option}", location, suggest(option, _OPTIONS))
        if not value.strip():
            raise InputError(f"--{option} has no value", location, "Write it after a space.")
        yield option, value.strip(), location


def _name(setting: str) -> str:
    return setting.partition("=")[0].strip()


def _seconds(text: str, location: Location) -> float:
    if (seconds := parse_quantity(text, location, TIME)) is None:
        raise InputError(f"'{text}' is not a time", location, "Write seconds, such as 0.05.")
    return seconds


def _simulator(text: str, location: Location) -> SimulatorChoice:
    """Its name, and then its settings as NAME=VALUE."""
    name, *settings = text.split()
    if name not in IN_PROCESS:
        raise InputError(
            f"a file cannot choose the simulator '{name}'", location, "Give it with --simulator."
        )
    return SimulatorChoice(name, tuple(own.partition("=")[::2] for own in settings))


def _sensors(file: Path, location: Location) -> "Suite":
    from roadtest.simulation.sensors.reading import read_suite

    suite = read_suite(file)
    if suite.runs_code:
        cause = "these sensors call a perception function, and a scenario file may not run code"
        raise InputError(cause, location, "Give their file with --sensor.")
    return suite
