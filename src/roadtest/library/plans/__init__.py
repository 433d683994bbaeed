"""The plans that `assess` knows by name."""

import os
from pathlib import Path

from roadtest.library.finding import find, shipped


def named_plans() -> dict[str, Path]:
    return shipped("plans", ".toml")


def find_plan(source: str | os.PathLike[str]) -> Path:
    return find(source, named_plans(), "plan", "PLAN")
