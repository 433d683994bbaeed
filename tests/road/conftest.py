from functools import cache

import pytest

from roadtest.road.loading import load_road
from tests.road.maps import document


@pytest.fixture(scope="session")
def load_text(tmp_path_factory):
    file = tmp_path_factory.mktemp("maps") / "map.xodr"

    def load(text):
        file.write_bytes(text if isinstance(text, bytes) else text.encode())
        return load_road(file)

    return load


@pytest.fixture(scope="session")
def load(load_text):
    """Loads a map made of the given <road> elements."""
    return lambda *roads: load_text(document(*roads))


@pytest.fixture(scope="session")
def public_maps(data):
    """Loads a public map by its name."""
    return cache(lambda name: load_road(next((data / "maps").glob(f"*/{name}.xodr"))))
