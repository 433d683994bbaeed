"""The perception oracles that come with Roadtest."""

from pathlib import Path

from roadtest.library.finding import shipped


def presets() -> dict[str, Path]:
    return shipped("oracles", ".toml")
