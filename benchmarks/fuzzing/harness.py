"""Each input must give a result or a located InputError, in bounded time and memory.

    python -m benchmarks.fuzzing OUT [KIND or sizes ...] --seconds 600 --seed 0 --data ../shared/data

An input that does not is kept in OUT, with its traceback. Linux only.
"""

import argparse
import multiprocessing
import random
import resource
import shutil
import signal
import time
import traceback
import warnings
from collections import Counter
from pathlib import Path

from benchmarks.fuzzing import readers, sizes
from roadtest import InputError

MEMORY = 4 * 2**30


class Overdue(BaseException):
    pass


def outcome(kind, path):
    """`result` or `refused`. Anything else is raised."""
    try:
        readers.read(kind, path)
    except InputError as error:
        if not (error.location and error.cause):
            raise
        return "refused"
    return "result"


def _serve(pipe, given):
    def overdue(*_):
        # Compiling a kernel for the first time is no fault of the input.
        if not any("/numba/" in frame.filename for frame in traceback.extract_stack()):
            raise Overdue

    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY, MEMORY))
    signal.signal(signal.SIGPROF, overdue)
    warnings.simplefilter("error", RuntimeWarning) if given.warnings else warnings.simplefilter("ignore")
    while case := pipe.recv():
        kind, name, folder = case
        if kind == "sizes":
            kind, path = sizes.make(name, folder)
        else:
            path = readers.make(kind, folder, given.data, random.Random(name))
        began = time.process_time()
        signal.setitimer(signal.ITIMER_PROF, given.patience, given.patience)
        try:
            found = outcome(kind, path)
        except BaseException as error:
            (folder / "traceback.txt").write_text(traceback.format_exc())
            own = [
                frame for frame in traceback.extract_tb(error.__traceback__) if "/roadtest/" in frame.filename
            ]
            place = f"{own[-1].filename.rpartition('/roadtest/')[2]}:{own[-1].lineno}" if own else ""
            found = f"{type(error).__name__} {place}\n    {str(error)[:150]!r}"
        signal.setitimer(signal.ITIMER_PROF, 0)
        pipe.send((found, time.process_time() - began))


class Worker:
    """A process of its own, so that a crash or a hang in compiled code is a finding too."""

    def __init__(self, given):
        self._given, self._process = given, None

    def attempt(self, *case):
        if not self._process:
            self._pipe, theirs = multiprocessing.Pipe()
            context = multiprocessing.get_context("spawn")
            self._process = context.Process(target=_serve, args=(theirs, self._given))
            self._process.start()
            theirs.close()
        self._pipe.send(case)
        try:
            if self._pipe.poll(10 * self._given.patience):
                return self._pipe.recv()
            found = "hung"
        except EOFError:
            found = "died"
        self.stop()
        return found, self._given.patience

    def stop(self):
        if self._process:
            self._process.kill()
            self._process = None


def _cases(given, spent, counts):
    """The kind that has had the least processor time comes next."""
    named = [*sizes.REFUSED, *sizes.DEMANDING]
    yield from (("sizes", name) for name in named if {"sizes", name} & {*given.kinds})
    kinds = [kind for kind in given.kinds if kind in readers.KINDS]
    while kinds and sum(spent[kind] for kind in kinds) < given.seconds:
        kind = min(kinds, key=lambda kind: spent[kind])
        yield kind, f"{kind}-{given.seed}-{counts[kind].total()}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("kinds", nargs="*", default=["sizes", *readers.KINDS])
    parser.add_argument("--seconds", type=float, default=600, help="of processor time, for random inputs")
    parser.add_argument(
        "--patience", type=float, default=120, help="seconds of processor time, for one input"
    )
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--data", type=Path, help="the folder of test data, for more files to mutate")
    parser.add_argument("--warnings", action="store_true", help="count a RuntimeWarning as a fault")
    given = parser.parse_args()
    worker, spent, seen = Worker(given), Counter(), set()
    counts = {kind: Counter() for kind in ("sizes", *readers.KINDS)}
    try:
        for kind, name in _cases(given, spent, counts):
            (folder := given.out / name).mkdir(parents=True)
            found, seconds = worker.attempt(kind, name, folder)
            sound = found == "refused" or (found == "result" and name not in sizes.REFUSED)
            spent[kind] += min(seconds, 3)
            counts[kind][found if sound else "faults"] += 1
            new = not sound and (cause := (kind, found.partition("\n")[0])) not in seen
            if new or kind == "sizes":
                print(f"{name}, {seconds:.1f} s: {found}", flush=True)
            if new:
                seen.add(cause)
            else:
                shutil.rmtree(folder)
    finally:
        worker.stop()
    for kind, own in counts.items():
        if own:
            print(f"{kind}: {own.total():,} inputs, {dict(own)}")
    raise SystemExit(bool(seen))
