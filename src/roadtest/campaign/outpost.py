"""A worker that shares no memory with its campaign: a Ray actor, or a fresh interpreter on this machine."""

import gc
import pickle
import signal
import socket
import subprocess
import sys
import traceback
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from multiprocessing.connection import Connection
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from roadtest.campaign.crew import Crew, Effort
from roadtest.campaign.parcel import Parcel
from roadtest.campaign.shift import Delivery, Shift
from roadtest.campaign.workers import Lost
from roadtest.core.arrays import Columns
from roadtest.core.errors import InputError, Location, RoadtestError


@dataclass(frozen=True, slots=True)
class Order:
    """All that an outpost needs before its first task."""

    parcel: Parcel
    shift: type[Shift]
    seed: int
    keep_all: bool
    labelled: bool
    effort: Effort


class Outpost:
    """It has a crew of one, so a driver that crashes or hangs costs the same tests as it does at home."""

    def __init__(self) -> None:
        self._room = TemporaryDirectory(prefix="roadtest-")
        self._crew: Crew | None = None
        self._tasks: deque[Columns] = deque()
        self._results: Iterator[Delivery | Lost] = iter(())

    def answer(self, request: bytes) -> bytes:
        """The first request is an Order. Each later one, a task or None, gets the next result or None."""
        reply: object
        try:
            reply = self._next(self._crew, pickle.loads(request)) if self._crew else self._open(request)
        except RoadtestError as error:
            reply = error
        except Exception:
            reply = RoadtestError(f"a worker failed:\n{traceback.format_exc()}")
        return pickle.dumps(reply, pickle.HIGHEST_PROTOCOL)

    def close(self) -> None:
        if self._crew:
            self._crew.close()
        self._room.cleanup()

    def _open(self, request: bytes) -> InputError | None:
        try:
            order: Order = pickle.loads(request)
            setup, rig = order.parcel.unpack(Path(self._room.name).resolve())
        except Exception as error:
            cause = f"a worker on {socket.gethostname()} cannot set the job up: {self._at_home(str(error))}"
            remedy = (
                "Each worker needs the same Roadtest and installed packages, and gets only the modules that "
                "the driver imports and the files in its DATA_FILES. Nothing may be edited during a run."
            )
            return InputError(cause, Location("--driver"), remedy)
        shift = order.shift(
            setup.generator(), rig, order.seed, order.effort.batch_size, order.keep_all, order.labelled
        )
        self._crew = Crew(setup, shift, order.effort, None)
        return None

    def _next(self, crew: Crew, task: Columns | None) -> Delivery | Lost | None:
        self._tasks.extend([task] if task else [])
        while (result := next(self._results, None)) is None and self._tasks:
            self._results = crew.at_home(iter([self._tasks.popleft()]), 1)
        if isinstance(result, Delivery) and "reason" in result.values:
            reasons = result.values["reason"]
            for row in np.flatnonzero(reasons).tolist():
                reasons[row] = self._at_home(reasons[row])
        return result

    def _at_home(self, text: str) -> str:
        """With paths as the user knows them."""
        return text.replace(self._room.name, "")


class Gone(Exception):
    """An outpost's process or node has died."""


class Interpreter:
    """An outpost in a new process, which inherits no module, random state or hash seed from this one."""

    def __init__(self) -> None:
        ours, theirs = socket.socketpair()
        home = str(Path(__file__).parents[2])
        # Searching the libraries for garbage, as they load and at the exit, is a quarter of a short life.
        start = "import gc; gc.set_threshold(100_000); "
        start += f"import sys; sys.path.insert(0, {home!r}); import roadtest; del sys.path[0]"
        with theirs:
            self._process = subprocess.Popen(
                [
                    sys.executable,
                    "-P",
                    "-c",
                    f"{start}; from {__name__} import serve; serve({theirs.fileno()})",
                ],
                stdin=subprocess.DEVNULL,
                stdout=2,
                pass_fds=[theirs.fileno()],
                start_new_session=True,
            )
        self._pipe, self._thread = Connection(ours.detach()), ThreadPoolExecutor(1)

    def ask(self, request: bytes) -> Future[bytes]:
        return self._thread.submit(self._exchange, request)

    def reply(self, future: Future[bytes]) -> bytes:
        return future.result()

    def dismiss(self) -> None:
        self._process.terminate()
        try:
            self._process.wait(2)
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.wait()
        self._thread.shutdown(cancel_futures=True)
        self._pipe.close()

    def _exchange(self, request: bytes) -> bytes:
        try:
            self._pipe.send_bytes(request)
            while not self._pipe.poll(0.2):
                # A worker that it forked may hold the pipe open after it.
                if self._process.poll() is not None:
                    raise EOFError
            return self._pipe.recv_bytes()
        except (EOFError, OSError) as error:
            raise Gone(f"its process ended with status {self._process.wait()}") from error


def serve(descriptor: int) -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    pipe, outpost = Connection(descriptor), Outpost()
    try:
        while True:
            pipe.send_bytes(outpost.answer(pipe.recv_bytes()))
    except (EOFError, OSError, KeyboardInterrupt):
        outpost.close()
        gc.freeze()
