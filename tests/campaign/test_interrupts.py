import multiprocessing
import os
import signal

import pytest


def test_an_interrupt_during_a_fork_stops_the_run_and_its_workers(run):
    armed = [True]
    os.register_at_fork(after_in_parent=lambda: armed and armed.pop() and signal.raise_signal(signal.SIGINT))
    before = set(multiprocessing.active_children())
    try:
        with pytest.raises(KeyboardInterrupt):
            run("cut_in", tests=20_000, workers=2)
    finally:
        armed.clear()
    assert set(multiprocessing.active_children()) <= before
