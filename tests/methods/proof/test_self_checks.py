import numpy as np
import pytest

import roadtest
from roadtest.core.errors import InputError
from roadtest.simulation.drivers.built_in import acc

GENTLE = {"ego_speed": ("10mps", "11mps"), "headway": ("2.8s", "3s"), "braking": ("2mpsps", "2.2mpsps")}
KEPT = {"acceleration": 0.0}


@roadtest.batched
def shares_its_filter(obs):
    KEPT["acceleration"] = 0.5 * KEPT["acceleration"] + 0.5 * acc(obs).acceleration
    return roadtest.Command(KEPT["acceleration"])


@roadtest.batched
def fails_in_a_crowd(obs):
    return roadtest.Command(acc(obs).acceleration + 9.0 * (len(obs.speed) > 100))


@pytest.mark.parametrize("driver", [shares_its_filter, fails_in_a_crowd])
def test_a_driver_whose_tests_are_not_apart_gets_no_proof(driver, tmp_path):
    with pytest.raises(InputError, match=r"keep state between tests, or mix tests|from one test to the next"):
        roadtest.prove("lead_braking", driver=driver, set=GENTLE, dt=0.25, workers=1, out=tmp_path)
    assert not (tmp_path / "proof.npz").exists()


@pytest.mark.parametrize(
    "whole",
    [
        lambda rare: np.where(rare, 2**62, 1) * 2,
        lambda rare: np.where(rare, np.full_like(rare, 2**62, dtype=int) * 2, 1),
        lambda rare: np.where(rare, np.inf, 1.0).astype(int) + 1,
    ],
)
@pytest.mark.filterwarnings("ignore:invalid value")
def test_whole_numbers_overflow_as_they_do_in_numpy(whole):
    result = roadtest.prove_invariant(abs, lambda x: whole(abs(x - 0.3337) < 1e-9), [0], [1], 0, workers=1)
    assert result.status == "violated"
