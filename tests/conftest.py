import os
from itertools import count
from pathlib import Path
from textwrap import dedent

import pytest
from hypothesis import HealthCheck, settings

import roadtest

settings.register_profile(
    "roadtest", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("roadtest")


@pytest.fixture(scope="session")
def data():
    """The folder of public test data, which is not part of the project."""
    default = Path(__file__).parents[2] / "shared" / "data"
    folder = Path(os.environ.get("ROADTEST_TEST_DATA", default)).resolve()
    if not folder.is_dir():
        pytest.skip(f"no test data at {folder}; set ROADTEST_TEST_DATA")
    return folder


@pytest.fixture
def write(tmp_path):
    """Writes indented text to a file of that name, and gives its path."""

    def written(name, text):
        (tmp_path / name).write_text(dedent(text).lstrip("\n"), encoding="utf-8")
        return tmp_path / name

    return written


@pytest.fixture
def run(tmp_path):
    """`roadtest.run`, into a new folder each time."""
    numbers = count()
    return lambda *sources, **options: roadtest.run(
        *sources, **{"out": tmp_path / f"campaign{next(numbers)}", "workers": 1} | options
    )
