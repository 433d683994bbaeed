"""Tables of safe gaps for a vehicle with a lag."""

import numpy as np
import pytest
from scipy.ndimage import map_coordinates

import roadtest
from roadtest.campaign.columns import FAILED
from roadtest.methods.proof.following.gaps import FINER, SAG, Slowing, safe_gaps
from roadtest.methods.proof.loop.handover import EACH, GAP, LEAD_SPEED, ONCE, OWN_SPEED, ROOM
from roadtest.methods.proof.sets import machine
from roadtest.methods.proof.sets.machine import KNOWN, MIDDLE
from roadtest.motion import bicycle
from roadtest.simulation.drivers.built_in import hybrid_acc, idm
from tests.methods.proof.test_following import (
    DT,
    LEAST,
    LIMITED,
    SLOWS_DOWN,
    always_brakes,
    bang_bang,
    coarse_tiles,
    command,
    corners_of_proved_cells,
    prover_of,
)
from tests.methods.proof.test_remembering import LATCH

__all__ = ["coarse_tiles"]


@pytest.fixture
def lagging(tmp_path):
    def prover(driver, seconds=0.3, **given):
        (path := tmp_path / "vehicle.toml").write_text(f"lag = {seconds}")
        return prover_of(driver, vehicle=path, **given)

    return prover


@roadtest.batched
def brakes_only_when_slow(obs):
    """It is boldest while its vehicle is faster than it will settle at."""
    return roadtest.Command(np.where((obs.speed > 6) & (obs.speed < 7), -1.0, -6.0))


@pytest.mark.parametrize(
    ("driver", "seconds", "briskest"),
    [(hybrid_acc, 0.2, 2), (bang_bang, 0.5, 1), (idm, 0.3, 1.5), (brakes_only_when_slow, 0.4, 0)],
)
def test_no_state_on_or_above_a_table_ever_falls_below_it(lagging, driver, seconds, briskest):
    made = lagging(driver, seconds)._tables
    lag, spacing, rng, count = made.handover.lag, made._spacing, np.random.default_rng(0), 40_000
    gaps = safe_gaps(made._ceilings, Slowing(4.0, 5.0, 0, 0, made._tiles), LEAST)

    def margin(gap, own, rate, lead):
        gap, own = lag.settled(gap, own, rate)
        return gap - map_coordinates(gaps, [lead / spacing, own / spacing], order=1, mode="nearest")

    top = min((gaps.shape[1] - 1) * spacing - 3, 28)
    own, lead = top * rng.random((2, count)) ** 2
    rate = np.clip(rng.uniform(-12, 5, count), -9, briskest)
    gap = rng.choice([0.0, 0.0, 1.0, 30.0], count) * rng.random(count) - margin(0.0, own, rate, lead)
    set_speed, nearest = rng.uniform(8.4, top, count), np.inf
    for step in range(1, 100):
        wanted = bicycle.lagged(command(driver, gap, own, lead, set_speed), rate, np.exp(-DT / seconds))
        rate = bicycle.limit_acceleration(wanted, own, DT, 4.0, 9.0, 70.0)
        slower = np.maximum(lead - DT * rng.choice([4.0, 5.0], count), 0.0)
        gap, own, lead = gap + DT * (0.5 * (lead + slower - DT * rate) - own), own + DT * rate, slower
        assert (margin(gap, own, rate, lead) >= -step * SAG).all()
        nearest = min(nearest, gap.min())
    assert 0 < nearest < 0.6


def test_what_is_told_of_a_steady_brake_is_what_it_would_do_with_no_lag(lagging):
    fixed = {"ego_speed": "30mps", "headway": "2s", "braking": "2mpsps"}
    prover = lagging(always_brakes, 0.5, set=fixed)
    handover, point = prover.loop.handover, prover.survey[0][:1]
    told, times = prover.loop.tape.run(point, point).told[0, ONCE:, MIDDLE], handover.times[:15]
    gap, own, lead = (told[at::EACH][:15] for at in (GAP, OWN_SPEED, LEAD_SPEED))
    assert own == pytest.approx(30 - 5 * times, abs=1e-5)
    closing = 0.5 * ((lead - own)[1:] + (lead - own)[:-1]) * np.diff(times)
    assert np.diff(gap) == pytest.approx(closing, abs=0.01)


def test_the_table_of_a_steady_brake_is_near_the_stopping_distance(lagging):
    made = lagging(always_brakes, 0.5)._tables
    gaps, lag = safe_gaps(made._ceilings, Slowing(0.0, 0.0, 0, 0, made._tiles), 0.0)[0], made.handover.lag
    speeds = np.arange(len(gaps)) * made._ceilings.spacing / FINER
    # From a steady speed; the last term is what the brake still has to give once the vehicle would stand.
    exact = speeds**2 / 10 + speeds * lag.seconds - 5 * lag.seconds**2 / 2
    needed = gaps - lag.settled(0.0, speeds, 0.0)[0]
    assert (needed > exact).all()
    assert (needed < exact + 1.2).all()


@pytest.mark.parametrize(
    ("driver", "given"),
    [
        (hybrid_acc, {}),
        (LATCH, {}),
        (bang_bang, {"scenario": "stop_and_go"}),
        (LATCH, {"require": "always headway(ego, lead) > 0.6s"}),
        (hybrid_acc, {"require": "always gap(ego, lead) > 1m"}),
    ],
)
def test_a_vehicle_with_a_lag_is_proved_in_large_cells(lagging, driver, given):
    assert corners_of_proved_cells(lagging(driver, **given), 11)[0] > 0.2


def test_no_floor_lies_below_a_requirement_at_any_acceleration(lagging):
    made, rng = (
        lagging(always_brakes, require="always headway(ego, lead) > 1s")._tables,
        np.random.default_rng(0),
    )
    own, lead, rate = rng.uniform([0, 0, -9], [30, 30, 4], (20_000, 3)).T
    gap, speed = made.handover.lag.settled(1.0 * own, own, rate)
    assert (
        map_coordinates(made._least, np.array([lead, speed]) / made._ceilings.spacing, order=1) > gap
    ).all()


def test_a_lag_that_carries_a_driver_over_the_limit_is_not_proved_away(lagging, tmp_path):
    @roadtest.batched
    def eager(obs):
        cruise = np.where(obs.speed < obs.set_speed, 3.0, 0.0)
        return roadtest.Command(np.where(obs.lead.gap < 70, -8.0, cruise))

    (road := tmp_path / "limited.xodr").write_text(LIMITED)
    text = SLOWS_DOWN.replace("[15mps..25mps], at", "[12mps..15mps], at").replace("LAST", "15mps")
    (path := tmp_path / "away.osc").write_text(text.replace("8s", "20s"))
    prover = lagging(eager, 0.6, scenario=path, map=road)
    assert 0.05 < corners_of_proved_cells(prover, 10)[1] < 0.95
    points = prover.survey[0][:200]
    points = points[prover.verdicts(points).verdicts == FAILED]
    rooms = prover.loop.tape.run(points, points).told[:, ONCE + ROOM :: EACH]
    assert rooms[..., KNOWN].any()
    assert not (rooms[..., KNOWN] * rooms[..., machine.LEAST] > 0).any()
