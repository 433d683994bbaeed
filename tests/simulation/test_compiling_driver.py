"""Compiling a driver's kernels takes long on a busy machine, and is no hang."""

import time

from numba.core.compiler_lock import global_compiler_lock

import roadtest
from roadtest.campaign import workers
from roadtest.simulation.drivers import pilots


def test_the_clock_stands_while_numba_compiles(run):
    waits = [0.6]

    @roadtest.batched
    def drive(obs):
        with global_compiler_lock:
            time.sleep(waits.pop() if waits else 0)
        return roadtest.Command(0 * obs.speed)

    assert run("fog", driver=drive, tests=4, driver_timeout=0.2).errors == 0


def test_no_worker_is_killed_while_a_built_in_driver_compiles(run, monkeypatch):
    """Such a worker has no watchdog of its own to tell its parent so."""
    waits, checked = [0.8], pilots._checked

    def slowly(command):
        time.sleep(waits.pop() if waits else 0)
        return checked(command)

    monkeypatch.setattr(pilots, "_checked", slowly)
    monkeypatch.setattr(workers, "_GRACE", 0)
    result = run("fog", driver="reference", tests=2000, workers=2, driver_timeout=0.1)
    assert result.errors == 0 and waits, "only forked workers drove"
