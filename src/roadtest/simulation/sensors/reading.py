"""Reading `--sensor FILE.toml`."""

import re
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any, cast

from roadtest.core.errors import InputError, Location, suggest
from roadtest.core.settings_files import locate_keys, read_toml
from roadtest.core.units import parse_quantity
from roadtest.logic.evaluation import Interval
from roadtest.perception.faults.catalogue import FAULTS
from roadtest.perception.percepts import Kind
from roadtest.scenario.equipment import Knob
from roadtest.scenario.model import Origin, ValueType
from roadtest.simulation.sensors.settings import (
    CAMERA,
    FAULT,
    KINDS,
    OBJECT_LEVEL,
    PICTURE,
    RAY_CAST,
    SCAN,
    WHOLE,
    Setting,
)
from roadtest.simulation.sensors.suite import FaultPlan, SensorModel, Suite

MOST_SENSORS, MOST_FAULTS = 16, 32
EVERY = "every"
_HELP = 'Write a table such as [sensor.camera], and in it lines such as range = "80m".'
_NUMBER = 'Give a number in SI units, text such as "80m", or a range such as ["40m", "80m"].'


def read_suite(path: Path, folder: Path | None = None) -> Suite:
    """`folder` is where the file first stood, if this is a copy."""
    text, declared = read_toml(path, "the sensor file", _HELP)
    reader = _Reader(path, text)
    reader.check_keys([], declared, ("description", "sensor", "fault", "fit"))
    sensors = tuple(reader.sensor(*each) for each in reader.tables(declared, "sensor", MOST_SENSORS).items())
    if not sensors:
        raise InputError("the file has no sensor", Location(str(path)), _HELP)
    listed = reader.tables(declared, "fault", MOST_FAULTS)
    faults = [reader.fault(name, table, sensors, True) for name, table in listed.items()]
    faults += [
        reader.fault(name, {}, sensors, False)
        for name in FAULTS
        if name not in listed and any(sensor.can_suffer(name) for sensor in sensors)
    ]
    return Suite(path, text, folder or path.resolve().parent, sensors, tuple(faults))


class _Reader:
    def __init__(self, path: Path, text: str) -> None:
        self._path, self._text = path, text

    def check_keys(self, keys: list[str], table: Mapping[str, Any], known: Collection[str]) -> None:
        for key in table:
            if key not in known:
                remedy = _HELP if not keys and key in OBJECT_LEVEL else suggest(key, known)
                raise InputError(f"unknown key '{'.'.join([*keys, key])}'", self._at(*keys, key), remedy)

    def tables(self, declared: Mapping[str, Any], group: str, most: int) -> dict[str, dict[str, Any]]:
        tables = declared.get(group, {})
        if not isinstance(tables, dict) or not all(isinstance(own, dict) for own in tables.values()):
            raise InputError(f"each {group} needs a name", self._at(group), f"Head it with [{group}.NAME].")
        if len(tables) > most:
            raise InputError(f"there are more than {most} of these", self._at(group), "Remove some.")
        for name in tables:
            if not re.fullmatch(r"[A-Za-z]\w{0,39}", name, re.ASCII) or name == EVERY:
                remedy = f"Begin with a letter, and use up to 40 letters, digits and _. '{EVERY}' is taken."
                raise InputError(f"'{name}' cannot be the name of a {group}", self._at(group, name), remedy)
        return tables

    def sensor(self, name: str, table: dict[str, Any]) -> SensorModel:
        keys, perceiver = ["sensor", name], table.get("perceiver")
        kind = self._kind(
            keys, {"kind": "lidar"} | table if perceiver and name not in KINDS else table, KINDS
        )
        if perceiver is not None and not (
            kind in ("lidar", "camera") and isinstance(perceiver, str) and ":" in perceiver
        ):
            remedy = 'Write kind = "lidar" and perceiver = "file.py:name".'
            raise InputError("this is no lidar's perceiver", self._at(*keys, "perceiver"), remedy)
        settings, usual = RAY_CAST if perceiver else OBJECT_LEVEL, dict(KINDS[kind])
        pattern = SCAN
        if perceiver and kind == "camera":
            settings, pattern = CAMERA, PICTURE
        if perceiver:
            del usual["range_noise"]
            for key in table.keys() & OBJECT_LEVEL.keys() - RAY_CAST.keys():
                cause = f"'{key}' has no effect on a {kind} with a perceiver"
                raise InputError(
                    cause, self._at(*keys, key), "Remove it: the perceiver makes its own errors."
                )
        fixed = pattern if kind == "lidar" or perceiver else ()
        self.check_keys(keys, table, ["kind", "perceiver", *settings, *fixed])
        scan = {
            key: self._fixed([*keys, key], table.get(key, own.ideal), own) for key, own in pattern.items()
        }
        return SensorModel(name, cast(Kind, kind), self._knobs(keys, table, settings, usual), scan, perceiver)

    def fault(
        self, name: str, table: dict[str, Any], sensors: tuple[SensorModel, ...], listed: bool
    ) -> FaultPlan:
        keys = ["fault", name]
        self.check_keys(keys, table, ["kind", "sensor", *FAULT])
        kind = self._kind(keys, table, FAULTS)
        able: dict[str, tuple[int, ...]] = {
            own.name: (index,) for index, own in enumerate(sensors) if own.can_suffer(kind)
        }
        if not able:
            remedy = f"It strikes sensors of the kinds {', '.join(FAULTS[kind].sensors)}."
            if not any(FAULTS[kind].effect):
                remedy = "It needs a lidar with a perceiver."
            raise InputError(f"none of the sensors can suffer '{kind}'", self._at(*keys), remedy)
        able[EVERY] = tuple(index for own in able.values() for index in own)
        given, location = table.get("sensor", EVERY), self._at(*keys, "sensor")
        chosen = list(dict.fromkeys(map(str, given if isinstance(given, list) and given else [given])))
        for own in chosen:
            if own not in able:
                raise InputError(f"no sensor '{own}' can suffer '{kind}'", location, suggest(own, able))
        members = tuple(chosen if len(chosen) > 1 else dict.fromkeys([*chosen, *able]))
        choice = Knob(
            f"fault.{name}.sensor",
            ValueType("choice", members=members),
            (0, len(members) - 1),
            (0, len(chosen) - 1),
            Origin(location, f"fault.{name}.sensor = {given}"),
        )
        knobs = self._knobs(keys, table, FAULT, {}) | {"sensor": choice}
        return FaultPlan(name, kind, knobs, tuple(able[own] for own in members), listed)

    def _at(self, *keys: str) -> Location:
        return locate_keys(self._path, self._text, list(keys))

    def _kind(self, keys: list[str], table: Mapping[str, Any], known: Collection[str]) -> str:
        kind = str(table.get("kind", keys[-1]))
        if kind not in known:
            cause = f"unknown kind '{kind}'" if "kind" in table else f"the {keys[0]} '{kind}' needs a kind"
            location = self._at(*keys, *{"kind"} & table.keys())
            raise InputError(cause, location, f'Write kind = "NAME". {suggest(kind, known)}')
        return kind

    def _knobs(
        self,
        keys: list[str],
        table: Mapping[str, Any],
        settings: Mapping[str, Setting],
        usual: Mapping[str, float],
    ) -> dict[str, Knob]:
        knobs = {}
        for key, setting in settings.items():
            name, value = ".".join([*keys, key]), table.get(key, usual.get(key, setting.ideal))
            knobs[key] = Knob(
                name,
                ValueType("real", setting.dimension),
                (setting.low, setting.high),
                self._range([*keys, key], value, setting),
                Origin(
                    self._at(*keys, key) if key in table else Location(str(self._path)), f"{name} = {value}"
                ),
            )
        return knobs

    def _fixed(self, keys: list[str], value: Any, setting: Setting) -> float:
        low, high = self._range(keys, value, setting)
        if low < high or (keys[-1] in WHOLE and low % 1):
            wanted = "one whole number" if keys[-1] in WHOLE else "one angle"
            raise InputError(f"{'.'.join(keys)} must be {wanted}", self._at(*keys), "It cannot vary.")
        return low

    def _range(self, keys: list[str], value: Any, setting: Setting) -> Interval:
        if isinstance(value, str) and ".." in value:
            value = value.strip("[] ").split("..")
        ends = value if isinstance(value, list) and len(value) == 2 else [value]
        numbers = [self._number(keys, end, setting) for end in ends]
        if numbers[0] > numbers[-1]:
            raise InputError(f"the range of {'.'.join(keys)} is reversed", self._at(*keys), _NUMBER)
        return numbers[0], numbers[-1]

    def _number(self, keys: list[str], value: Any, setting: Setting) -> float:
        name = ".".join(keys)
        number = parse_quantity(value, self._at(*keys), setting.dimension) if type(value) is str else value
        if type(number) not in (int, float):
            raise InputError(f"{name}: {value!r} is no number", self._at(*keys), _NUMBER)
        assert number is not None
        # 360deg is a hair more than 2π.
        if not setting.low - 1e-6 <= number <= setting.high + 1e-6:
            limits = f"from {setting.low:g} to {setting.high:g} {setting.dimension.symbol}".rstrip()
            remedy = f"It can be {limits}. A bare number is in SI units."
            raise InputError(f"{name}: {value} is out of range", self._at(*keys), remedy)
        return float(min(max(number, setting.low), setting.high))
