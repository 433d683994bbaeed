"""What keeps the suite short: workers that stay busy, and nothing made twice that cannot differ."""

import ctypes
import fcntl
import gc
import os
from functools import cache
from pathlib import Path

import pytest
from numba.core.compiler_lock import global_compiler_lock
from numba.core.dispatcher import Dispatcher

from roadtest import library
from roadtest.campaign import setup
from roadtest.road.loading import BUILT_IN

FIRST = (
    # These compile different kernels, so that no worker begins by waiting for another.
    *("library/test_scenarios.py", "perception/test_matching.py", "methods/proof/test_sets.py"),
    # These fork most, which costs less while a worker is still small.
    *("simulation/foreign/", "simulation/test_driver_faults.py", "backends/"),
)
# These have short files, so that the workers end together.
LAST = ("report/", "scenario/", "logic/", "formats/", "road/", "cli/", "language/", "motion/")
LIBRARY = set(library.scenarios().values())


def pytest_configure():
    gc.set_threshold(100_000)
    Dispatcher.compile = _in_turn(Dispatcher.compile)


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_auto_num_workers():
    """One more than the cores, since some tests wait for a time limit or a kernel."""
    return 1 + (len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count())


def pytest_collection_modifyitems(items):
    def rank(item):
        name = item.nodeid.removeprefix("tests/")
        return next(
            (at for at, own in enumerate((*FIRST, None, *LAST)) if own and name.startswith(own)), len(FIRST)
        )

    items.sort(key=rank)


def _in_turn(compile_kernel):
    """A process waits for a kernel that another is compiling, and then finds it in the cache."""

    def compiled(dispatcher, signature):
        if not (folder := dispatcher._cache.cache_path):
            return compile_kernel(dispatcher, signature)
        # Under the compiler's lock, the watchdog does not take the wait for a hang.
        with global_compiler_lock, Path(folder, f"{dispatcher.__qualname__}.lock").open("w") as lock:
            fcntl.lockf(lock, fcntl.LOCK_EX)
            return compile_kernel(dispatcher, signature)

    return compiled


@pytest.fixture(autouse=True, scope="module")
def _settled_heap():
    """What outlives a file of tests is mostly modules, which need not be searched for garbage again."""
    gc.collect()
    gc.freeze()
    # A fork costs in proportion to the memory that is held, and glibc keeps what has been freed.
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)


@pytest.fixture(autouse=True)
def frozen_heap(monkeypatch):
    """A proof thaws the heap to look for random generators, which takes a second in a worker.

    Here it looks only among what is newer than the file's first test, unless a test has `@whole_heap`.
    """
    monkeypatch.setattr(gc, "unfreeze", lambda: None)


whole_heap = pytest.mark.parametrize("frozen_heap", [False])


_scenario, _road, _generator = setup.load_scenario, setup.load_road, setup.Setup._generator_on
_kept_scenario, _kept_road, _kept_generators, _kept = cache(_scenario), cache(_road), {}, set()


def _shared_scenario(path, **options):
    if options["knobs"] or not LIBRARY.issuperset((path, *options["mix"])):
        return _scenario(path, **options)
    loaded = _kept_scenario(path, **options | {"knobs": ()})
    _kept.add(id(loaded))
    return loaded


def _shared_road(source):
    if source not in BUILT_IN:
        return _road(source)
    _kept.add(id(road := _kept_road(source)))
    return road


def _shared_generator(own, road):
    if not _kept.issuperset((id(own.loaded), id(road))):
        return _generator(own, road)
    key = id(own.loaded), id(road), own.situation.vehicle, own.situation.dt, own.situation.aftermath
    if key not in _kept_generators:
        _kept_generators[key] = _generator(own, road)
    return _kept_generators[key]


@pytest.fixture(autouse=True)
def shared_library(monkeypatch):
    """The library's scenarios, the built-in roads and their generators are made once in a process.

    They are half the cost of a small campaign. A file opts out with an empty fixture of this name.
    """
    monkeypatch.setattr(setup, "load_scenario", _shared_scenario)
    monkeypatch.setattr(setup, "load_road", _shared_road)
    monkeypatch.setattr(setup.Setup, "_generator_on", _shared_generator)
