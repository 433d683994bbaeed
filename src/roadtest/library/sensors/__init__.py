"""The sensors that `--sensor` knows by name."""

import os
from pathlib import Path

from roadtest.library.finding import find, shipped


def named_sensors() -> dict[str, Path]:
    return shipped("sensors", ".toml")


def find_sensor(source: str | os.PathLike[str]) -> Path:
    return find(source, named_sensors(), "sensor", "--sensor")
