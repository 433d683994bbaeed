import json

import pytest
from typer.testing import CliRunner

from roadtest.cli.main import app


@pytest.fixture(scope="session")
def perception(data):
    return data / "perception"


@pytest.fixture(scope="session")
def expected(perception):
    return lambda name: json.loads((perception / "expected" / f"{name}.json").read_text())["results"]


@pytest.fixture
def command():
    """Runs `roadtest perception ...`."""
    return lambda *words: CliRunner().invoke(app, ["perception", *map(str, words)])
