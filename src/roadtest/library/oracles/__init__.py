"""The perception oracles that come with Roadtest."""

from pathlib import Path


def presets() -> dict[str, Path]:
    return dict(sorted((path.stem, path) for path in Path(__file__).parent.glob("*.toml")))
