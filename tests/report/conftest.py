import pytest

import roadtest


@pytest.fixture(scope="session")
def cut_in(tmp_path_factory):
    """A campaign with collisions, passes and coverage holes."""
    out = tmp_path_factory.mktemp("report") / "cut in"
    return roadtest.run("cut_in", tests=300, set=["gap=[5m..20m]"], workers=1, out=out)
