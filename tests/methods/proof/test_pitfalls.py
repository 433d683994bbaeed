"""Code that means one thing on numbers and might mean another on sets."""

import gc
import random
import time
from functools import partial

import numpy as np
import pytest
from numba.core.compiler_lock import global_compiler_lock

import roadtest
from roadtest.core.errors import InputError
from roadtest.methods.proof.clock import without_compiling
from roadtest.simulation.drivers.built_in import acc
from tests.economy import whole_heap
from tests.methods.proof.test_prove import for_rounds, rarely_blind

GENTLE = {"ego_speed": ("10mps", "11mps"), "headway": ("2.8s", "3s"), "braking": ("2mpsps", "2.2mpsps")}
DIE = np.random.default_rng(0)


def prove(step, margin):
    return roadtest.prove_invariant(step, margin, [0], [1], steps=1, seconds=20, workers=1)


class Plant:
    die = random.Random(0)

    def step(self, x):
        return x - (self.die.random() < 1e-9)


def disturbed(draw, x):
    return x - (draw() < 1e-9)


@pytest.mark.parametrize(
    "step",
    [
        lambda x: x - (DIE.random() < 1e-9),
        Plant().step,
        partial(disturbed, np.random.RandomState(0).rand),
        partial(disturbed, np.random.random),
        partial(disturbed, random.random),
        partial(disturbed, lambda: np.random.default_rng().random()),
    ],
)
def test_a_rare_random_disturbance_is_not_proved_away(step):
    with pytest.raises(InputError, match="random numbers"):
        prove(step, lambda x: x + 0.5)


def test_a_generator_that_is_at_hand_but_not_used_is_harmless():
    assert prove(lambda x: x if DIE else -x, lambda x: x + 0.5).status == "proved"


@pytest.mark.parametrize("functions", [(lambda x: None, abs), (abs, lambda x: None)])
def test_a_forgotten_return_is_named(functions):
    with pytest.raises(InputError, match="returned nothing"):
        prove(*functions)


def test_one_array_is_not_taken_for_a_state_of_three():
    with pytest.raises(InputError, match="given 3 values, and returned 1"):
        roadtest.prove_invariant(lambda x, y, z: x, lambda x, y, z: x + 1, [0] * 3, [1] * 3, steps=1)


def test_compiling_does_not_use_up_the_time():
    now = [0.0]
    with without_compiling(lambda: now[0]) as clock:
        with global_compiler_lock:
            time.sleep(0.01)
        now[0] = 5.0
        assert clock() < 5.0


@roadtest.batched
def fresh_die(obs):
    return roadtest.Command(acc(obs).acceleration + (np.random.default_rng().random() < 1e-9))


@roadtest.batched
class BornFaulty:
    def __init__(self):
        self.bias = 9.0 * (random.random() < 1e-9)

    def __call__(self, obs):
        return roadtest.Command(acc(obs).acceleration + self.bias)


@pytest.mark.parametrize("driver", [fresh_die, BornFaulty])
def test_a_driver_with_a_rare_random_fault_is_refused(driver, tmp_path):
    with pytest.raises(InputError, match="draws random numbers"):
        roadtest.prove("lead_braking", driver=driver, set=GENTLE, dt=0.5, out=tmp_path / "out")


@whole_heap
def test_a_generator_that_a_program_has_frozen_is_noticed(tmp_path):
    gc.freeze()
    with pytest.raises(InputError, match="draws random numbers"):
        roadtest.prove("lead_braking", driver=rarely_blind, set=GENTLE, dt=0.5, out=tmp_path / "out")


def test_the_statement_names_each_category_and_the_sizes_that_follow_from_it(tmp_path):
    page = roadtest.prove("slow_lead", dt=0.5, seconds=0.1, workers=1, out=tmp_path).report.read_text()
    assert "lead.vehicle_category car or van or bus" in page
    assert "lead.length over its category" in page


BRANCHES = """import osc.standard
scenario branches:
    ego: vehicle
    do one_of:
        ego.drive(duration: 2s) with:
            speed(10mps, at: start)
        ego.drive(duration: [3s..4s]) with:
            speed(10mps, at: start)
"""


def test_what_one_branch_alone_fixes_is_not_called_pinned(tmp_path):
    (source := tmp_path / "branches.osc").write_text(BRANCHES)
    result = roadtest.prove(source, dt=0.5, seconds=0.1, workers=1, out=tmp_path / "out")
    assert not [name for name in result.assumptions.pinned if name.endswith("duration")]


normal, seed = np.random.normal, np.random.seed


@roadtest.batched
class BiasedByChance:
    def __init__(self):
        self.bias = 9.0 * (normal() > 6)

    def __call__(self, obs):
        return roadtest.Command(acc(obs).acceleration + self.bias)


def test_a_normal_number_that_numpy_had_in_store_is_noticed_too(tmp_path):
    seed(0)
    normal()
    with pytest.raises(InputError, match="random numbers"):
        roadtest.prove_invariant(lambda x: x - 9 * (normal() > 6), abs, [1], [2], 1)
    seed(0)
    normal()
    with pytest.raises(InputError, match="random numbers"):
        roadtest.prove("lead_braking", driver=BiasedByChance, dt=0.2, workers=1, seconds=1, out=tmp_path)


def with_state(bug_is_due):
    @roadtest.batched
    def drive(obs):
        sliver = abs(obs.set_speed - 10) < 1e-3
        return roadtest.Command(np.where(sliver & bug_is_due(obs.time[0]), 2.0, acc(obs).acceleration))

    return drive


def counted(first):
    calls = [0]

    def is_due(time):
        calls[0] += 1
        return first <= calls[0] < first + 10

    return is_due


def on_a_miss():
    seen = set()
    return lambda time: time not in seen and not seen.add(time) and time > 5


class Latch:
    done = False

    @classmethod
    def is_due(cls, time):
        cls.done |= time > 8
        return time > 6 and not cls.done


@pytest.mark.parametrize("is_due", [counted(40), counted(10**6), on_a_miss(), Latch.is_due])
def test_a_driver_whose_state_outlasts_a_test_is_refused(is_due, tmp_path):
    with pytest.raises(InputError, match="from one test to the next"):
        roadtest.prove("lead_braking", driver=with_state(is_due), dt=0.2, workers=1, seconds=1, out=tmp_path)


class Controller:
    def __init__(self, update):
        self.update, self.kept = update, 0.0

    def __call__(self, x):
        self.kept = self.update(self.kept, x)
        return 0.5 * x - 0.1 * self.kept


@pytest.mark.parametrize(
    "update",
    [lambda kept, x: kept + 1, lambda kept, x: kept + x, lambda kept, x: np.where(x > kept, x, kept)],
)
def test_a_model_with_memory_outside_its_state_is_refused(update):
    with pytest.raises(InputError, match="from one call to the next"):
        prove(Controller(update), lambda x: 5 - abs(x))


def test_a_model_that_asks_for_an_array_is_proved_as_it_runs():
    def step(x):
        return x - (abs(x - 0.3) < 1e-7) if isinstance(x, np.ndarray) else x

    assert prove(step, lambda x: x + 0.5).status == "violated"


def test_a_set_that_a_model_keeps_is_not_taken_for_dice():
    first = {}

    def step(x):
        first.setdefault("state", x)
        return 0.5 * x

    assert prove(step, lambda x: 5 - abs(x)).status == "proved"


def test_a_model_may_keep_what_it_never_reads():
    step = Controller(lambda kept, x: 2 * x)
    assert [prove(step, lambda x: 5 - abs(x)).status for _ in range(2)] == ["proved", "proved"]


def test_what_a_driver_loads_on_first_use_is_no_state(tmp_path):
    loaded = {}
    driver = with_state(lambda time: loaded.setdefault("weights", np.ones(3))[0] < 0)
    slow = {"ego_speed": ("10mps", "11mps"), "headway": ("2s", "3s"), "braking": ("2mpsps", "3mpsps")}
    assert (
        roadtest.prove("lead_braking", driver=driver, set=slow, dt=0.2, workers=1, out=tmp_path).proved == 1
    )


def test_a_safe_region_stops_short_of_the_edge_of_a_branch_that_fails(tmp_path):
    text = "import osc.standard\nscenario two:\n    ego: vehicle\n    lead: vehicle\n    v: speed with:\n"
    text += "        keep(it in [20kph..100kph])\n    do one_of:\n"
    for speeds, gaps, lead in (("20kph..50kph", "100m..120m", "v"), ("80kph..100kph", "10m..120m", "0kph")):
        text += f"""\
        parallel(duration: 5s):
            ego.drive() with:
                speed(v, at: start)
                speed([{speeds}], at: start)
            lead.drive() with:
                lane(same_as: ego, at: start)
                position([{gaps}], ahead_of: ego, at: start)
                speed({lead})
"""
    (path := tmp_path / "two.osc").write_text(text)
    regions = roadtest.prove(path, dt=0.2, workers=1, out=tmp_path / "out", **for_rounds(12)).regions
    (most,) = [own.bounds["v"][1] for own in regions if list(own.bounds) == ["v"]]
    assert 50 <= 3.6 * most < 79.99
