"""A driver's signals are part of the recorded trace."""

import numpy as np
import pytest

import roadtest
from roadtest.campaign.columns import DIGEST
from roadtest.campaign.setup import Setup, Situation
from roadtest.motion.vehicle import Vehicle
from roadtest.simulation.drivers.loading import load_driver
from roadtest.simulation.drivers.watchdog import Watchdog

DRIVER = """
    import os
    import roadtest

    @roadtest.batched
    def drive(obs):
        name, factor = os.environ.get("SIGNAL", "k 1").split()
        return roadtest.Command(0.0, signals={name: obs.speed * float(factor)})
"""
UNEVEN = """
    scenario uneven:
        ego: car
        do ego.drive(duration: [1s..3s]) with:
            speed([10mps..30mps], at: start)
"""


@pytest.mark.parametrize("changed", ["k 2", "k -1", "other 1"])
def test_changed_signals_are_not_passed_off_as_recorded(run, write, monkeypatch, changed):
    result = run(write("uneven.osc", UNEVEN), driver=f"{write('signaller.py', DRIVER)}:drive", tests=8)
    assert roadtest.replay(result.campaign.folder, 3).identical
    monkeypatch.setenv("SIGNAL", changed)
    assert not roadtest.replay(result.campaign.folder, 3).identical
    with pytest.raises(roadtest.InputError, match="no longer gives its recorded trace"):
        roadtest.open_campaign(result.campaign.folder).traces()


def plain(obs):
    signals = {"fast": 1.0, "time": obs.time} if obs.speed > 20 else {"time": obs.time, "slow": obs.speed}
    return roadtest.Command(0.0, signals=signals)


@roadtest.batched
def batched(obs):
    return roadtest.Command(0.0, signals={"time": obs.time, "one": 1})


@pytest.mark.parametrize("driver", [plain, batched])
def test_the_digest_is_the_same_for_any_batch_size(write, driver):
    setup = Setup(Situation(write("uneven.osc", UNEVEN), None, None, (), "straight", Vehicle(), 0.05, 0.5))
    rig, rows = setup.rig(load_driver(driver, {})), setup.generator().rows(0, 0, 9) | {"test": np.arange(9)}

    def digests(size):
        batches = rig.batches(rows, Watchdog(60.0), size)
        return [digest for batch in batches for digest in batch.values[DIGEST].tolist()]

    assert len(digests(9)) == 9
    assert digests(1) == digests(4) == digests(9)
