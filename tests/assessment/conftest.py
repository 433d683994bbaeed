import shutil
from textwrap import dedent

import pytest

import roadtest

STOP = """
scenario stop:
    ego, parked: vehicle
    gap: length with:
        keep(it in [40m..80m])
    ego_speed: speed with:
        keep(it in [30kph..60kph])

    do parallel(duration: 4s):
        ego.drive() with:
            speed(ego_speed, at: start)
        parked.remain_stationary() with:
            lane(same_as: ego, at: start)
            position(gap, ahead_of: ego, at: start)

    cover(ego_speed, unit: kph, range: [30..60], every: 10)
"""
DRIVER = """
import numpy as np
import roadtest

BLIND_ABOVE = {blind}
{top}

@roadtest.batched
class Drive:
    def __init__(self):
        self.blind = None
        {start}

    def __call__(self, obs):
        self.blind = obs.speed > BLIND_ABOVE if self.blind is None else self.blind
        return roadtest.Command(np.where(self.blind, 0.0, -6.0))
"""


class Project:
    """A car that brakes for a parked one at once, unless it started faster than it can see."""

    def __init__(self, folder):
        self.folder, self.out = folder, folder / "licence"
        self.write("stop.osc", STOP)
        self.driver()

    def write(self, name, text):
        (self.folder / name).write_text(dedent(text), encoding="utf-8")

    def driver(self, blind=99, top="", start=""):
        self.write("driver.py", DRIVER.format(blind=blind, top=top, start=start))

    def copied(self, folder):
        copy = Project(folder)
        shutil.copytree(self.folder, folder, dirs_exist_ok=True)
        return copy

    def assess(self, plan=None, **options):
        if plan is not None:
            self.write("plan.toml", plan)
        usual = {"driver": f"{self.folder / 'driver.py'}:Drive", "out": self.out, "workers": 1}
        return roadtest.assess(self.folder / "plan.toml", **usual | options)


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)
