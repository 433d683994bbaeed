"""Tables of safe gaps for drivers with modes, timers and filters."""

import numpy as np
import pytest

import roadtest
from roadtest.methods.proof.following.steps import History
from roadtest.simulation.drivers.built_in import acc, hybrid_acc
from tests.methods.proof.test_following import (
    DT,
    SLOW,
    SLOWS_DOWN,
    coarse_tiles,
    corners_of_proved_cells,
    prover_of,
)

__all__ = ["coarse_tiles"]


def remembering(first, update, command):
    @roadtest.batched
    class Driver:
        kept = first

        def __call__(self, obs):
            self.kept = update(self.kept, obs)
            return roadtest.Command(command(self.kept, obs))

    return Driver


def too_near(obs, more=0.0):
    return obs.lead.gap < 4 + more + 0.8 * obs.speed + (obs.speed**2 - obs.lead.speed**2) / 12


def brakes(on, obs):
    return np.where(on, -6.0, acc(obs).acceleration)


def holding(seconds):
    def update(left, obs):
        return np.where(too_near(obs), seconds, np.maximum(left - obs.dt, 0.0))

    return remembering(0.0, update, lambda left, obs: brakes(left > 0, obs))


def easing(jerk):
    def update(last, obs):
        return np.minimum(np.clip(hybrid_acc(obs).acceleration, -8, 2), last + jerk * obs.dt)

    return remembering(0.0, update, lambda last, obs: last)


LATCH = remembering(False, lambda on, obs: too_near(obs) | (on & too_near(obs, 3.0)), brakes)
MODES = remembering(
    0,
    lambda mode, obs: np.select([too_near(obs), (mode > 0) & too_near(obs, 9.0)], [2, 1], 0),
    lambda mode, obs: np.where(mode == 1, -1.0, brakes(mode == 2, obs)),
)
INTEGRATES = remembering(
    0.0,
    lambda total, obs: np.clip(total + 0.05 * obs.dt * (obs.set_speed - obs.speed), -0.3, 0.2),
    lambda total, obs: hybrid_acc(obs).acceleration + total,
)


@pytest.mark.parametrize("driver", [LATCH, MODES, INTEGRATES, holding(0.5), easing(3.0)])
def test_a_driver_with_a_memory_is_proved_in_large_cells(driver):
    assert corners_of_proved_cells(prover_of(driver), 10)[0] > 0.4


@pytest.mark.parametrize(
    ("driver", "exact"), [(LATCH, (0, 1)), (MODES, (0, 2)), (INTEGRATES, (-0.3, 0.2)), (holding(3.0), (0, 3))]
)
def test_what_a_driver_may_remember_is_bounded_tightly(driver, exact):
    prover = prover_of(driver, set=SLOW)
    (step,) = History(prover.loop.handover, prover.rig.driver, {}, DT).steps
    low, high = step.memory[:, 0]
    assert exact[0] - 1e-6 < low <= exact[0] and exact[1] <= high < exact[1] + 1e-6


def in_a_sliver(obs):
    return (abs(obs.speed - 12.34567) < 1e-7) & (abs(obs.lead.gap - 140.321) < 1e-7)


@pytest.mark.parametrize(
    "update",
    [
        lambda count, obs: np.where(in_a_sliver(obs), 99.0, count),
        lambda count, obs: count + in_a_sliver(obs),
        lambda count, obs: np.where(obs.lead.gap < -1, 99.0, count),
        lambda count, obs: np.where((obs.time < 0.1) & in_a_sliver(obs), 99.0, count),
    ],
)
def test_a_fault_that_only_some_past_brings_about_is_in_the_table(update):
    sulks = remembering(0.0, update, lambda count, obs: np.where(count > 30, 0.0, brakes(too_near(obs), obs)))
    made = prover_of(sulks, set=SLOW)._tables
    assert not made.ready
    assert made.hindrance == "no gap was found to be safe for good, given all that it may remember"


def test_a_count_that_no_test_is_long_enough_for_is_harmless():
    driver = remembering(
        0.0,
        lambda count, obs: count + too_near(obs),
        lambda count, obs: brakes(too_near(obs), obs) + (count > 999),
    )
    assert prover_of(driver, set=SLOW)._tables._safe_at_any_speed


@pytest.mark.parametrize(
    ("driver", "does"),
    [
        *((holding(seconds), seconds < 6) for seconds in (1.0, 4.0, 6.0, 30.0)),
        *((easing(jerk), 6 / jerk < 5) for jerk in (3.0, 1.0)),
        (remembering(False, lambda on, obs: on | too_near(obs), brakes), False),
    ],
)
def test_a_memory_may_hold_a_standing_driver_back_for_some_seconds(driver, does):
    made = prover_of(driver, set=SLOW)._tables
    assert made.ready
    assert made.drives_off == does


def test_a_driver_that_never_lets_go_of_the_brake_is_not_proved_to_drive_on(tmp_path):
    (path := tmp_path / "long.osc").write_text(SLOWS_DOWN.replace("LAST", "12mps").replace("8s", "20s"))
    prover = prover_of(remembering(False, lambda on, obs: on | too_near(obs), brakes), path)
    assert corners_of_proved_cells(prover, 9)[1] < 0.9
    assert prover._tables._made


def test_each_phase_of_a_driver_that_heeds_the_time_is_in_the_table():
    @roadtest.batched
    def fades(obs):
        return roadtest.Command(np.maximum(brakes(too_near(obs), obs), -2.5 if obs.time[0] > 2.5 else -9.0))

    proved, safe = corners_of_proved_cells(prover := prover_of(fades), 10)
    assert prover._tables._made
    assert proved > 0.1
    assert safe < 0.9
