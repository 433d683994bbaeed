"""A driver's fault costs the tests in which it occurs, and no others."""

from textwrap import dedent

import polars as pl
import pytest

import roadtest

FAULTY = """
    import os
    import numpy as np
    import roadtest

    def sound(obs):
        return roadtest.Command(obs.set_speed - obs.speed)

    def drive(obs):
        struck = (obs.set_speed > {threshold}) & (obs.time > 0.5)
        if np.any(struck):
            {fault}
        return sound(obs)

    class Stateful:
        def __call__(self, obs):
            return drive(obs)

    if {batched}:
        drive, Stateful = roadtest.batched(drive), roadtest.batched(Stateful)
"""
TESTS = {"tests": 40, "set": "gap=[30m..60m]"}
FAULTS = {
    "1 / 0": "ZeroDivisionError",
    "raise SystemExit": "SystemExit",
    "return roadtest.Command(np.where(struck, np.nan, sound(obs).acceleration))": "NaN",
    "return roadtest.Command(np.where(struck, -np.inf, sound(obs).acceleration))": "-inf for acceleration",
    "return roadtest.Command(np.where(struck, np.inf, sound(obs).acceleration))": " inf for acceleration",
    "return roadtest.Command(np.zeros((2, 3)))": "shape (2, 3)",
    "return roadtest.Command(np.zeros(1))": "shape (1,)",
    "raise ValueError('bad ' + chr(0xDC80))": r"bad \udc80",
    "return 1.0": "not a roadtest.Command",
    "return roadtest.Command('fast')": "not numbers",
}


@pytest.fixture(scope="module")
def sound(tmp_path_factory):
    file = tmp_path_factory.mktemp("sound") / "sound.py"
    file.write_text(dedent(FAULTY.format(fault="pass", batched=False, threshold=0)))
    return roadtest.run("cut_in", driver=f"{file}:sound", workers=1, out=file.with_name("out"), **TESTS).runs


@pytest.fixture
def assert_only_the_struck_erred(run, write, sound):
    def checked(fault, name, batched, threshold=30, **options):
        file = write("faulty.py", FAULTY.format(fault=fault, batched=batched, threshold=threshold))
        result = run("cut_in", driver=f"{file}:{name}", **TESTS, **options)
        struck = sound["ego_speed"] > threshold
        assert 0 < struck.sum() < 40
        assert (result.runs["verdict"] == "error").to_list() == struck.to_list()
        assert result.runs.filter(~struck).equals(sound.filter(~struck))
        return result.runs.filter(struck)["reason"]

    return checked


@pytest.mark.parametrize(("name", "batched"), [("drive", False), ("drive", True), ("Stateful", True)])
@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_is_an_error_of_its_own_tests(assert_only_the_struck_erred, fault, name, batched):
    reasons = assert_only_the_struck_erred(fault, name, batched)
    assert reasons.str.contains(FAULTS[fault], literal=True).all()


def test_the_traceback_is_the_drivers_own(assert_only_the_struck_erred):
    reason = assert_only_the_struck_erred("1 / 0", "drive", False)[0]
    assert 'faulty.py", line 11, in drive' in reason
    assert "pilots.py" not in reason


@pytest.mark.parametrize("batched", [False, True])
def test_a_hang_is_stopped(assert_only_the_struck_erred, batched):
    fault = "while True: pass"
    reasons = assert_only_the_struck_erred(fault, "drive", batched, 34, driver_timeout=0.3)
    assert reasons.str.contains("did not return within the limit of 0.3 s").all()


def test_a_crash_of_the_process_costs_its_own_tests(assert_only_the_struck_erred):
    reasons = assert_only_the_struck_erred("os._exit(9)", "drive", True, 34)
    assert reasons.str.contains("exit status 9").all()


def test_a_hang_that_cannot_be_interrupted_ends_the_run(run, write):
    file = write("deaf.py", "def drive(obs):\n    sum(range(10**14))\n")
    result = run("cut_in", driver=f"{file}:drive", tests=4, driver_timeout=0.1)
    assert (result.errors, result.exit_status) == (4, 3)


def test_a_driver_cannot_move_the_world_through_its_observation(run):
    @roadtest.batched
    def meddle(obs):
        obs.speed[:], obs.lead.gap[:], obs.objects.speed[:] = 0.0, 0.0, 0.0
        return roadtest.Command(0.0)

    digests = [
        run("cut_in", driver=driver, tests=20).runs.select(pl.col("test.digest"))
        for driver in (meddle, lambda obs: roadtest.Command(0.0))
    ]
    assert digests[0].equals(digests[1])


def test_one_number_in_an_array_is_an_error_even_for_one_test(run):
    short = roadtest.batched(lambda obs: roadtest.Command(0 * obs.speed[:1]))
    assert run("cut_in", driver=short, tests=1).errors == 1
