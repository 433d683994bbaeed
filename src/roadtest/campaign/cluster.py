"""Ray: starting one on this machine or joining a cluster, and outposts as its actors."""

import logging
import os
import secrets
import socket
import sys
import time
from collections.abc import Iterator
from concurrent.futures import Future, wait
from contextlib import ExitStack, contextmanager, redirect_stdout
from importlib import import_module
from importlib.util import find_spec
from typing import Any
from unittest.mock import patch
from urllib.parse import urlsplit

from roadtest.campaign.outpost import Gone, Outpost
from roadtest.core.errors import InputError, Location
from roadtest.core.extras import how_to_install

LOCAL, LOOPBACK = "local", "127.0.0.1"
_OPTION = Location("--ray")
_FORMS = "Give local, auto, or the HOST:PORT that `ray start --head` printed."


def check_address(address: str) -> None:
    """Before anything is written."""
    if find_spec("ray") is None:
        raise InputError("Ray is not installed", _OPTION, how_to_install("ray"))
    if address not in (LOCAL, "auto"):
        try:
            socket.create_connection(_host_and_port(address), timeout=5).close()
        except OSError as error:
            # Ray itself would keep trying for minutes.
            raise InputError(f"no cluster answers at {address}: {error}", _OPTION, _FORMS) from error


def _host_and_port(address: str) -> tuple[str, int]:
    try:
        parts = urlsplit(address if "://" in address else f"//{address}")
        if parts.hostname and parts.port:
            return parts.hostname, parts.port
    except ValueError:
        pass
    raise InputError(f"'{address}' is not an address", _OPTION, _FORMS)


@contextmanager
def on_loopback() -> Iterator[None]:
    """While this holds, a Ray that starts listens on loopback alone, and contacts nothing else."""
    settings = {"RAY_USAGE_STATS_ENABLED": "0", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}
    with (
        patch.dict(os.environ, settings),
        # Otherwise Ray takes a loopback address to mean the outer one, and probes for that.
        patch("ray._private.ray_constants.ENABLE_RAY_CLUSTER", False),
        # With the dashboard and usage reports off, this process would still query the clouds' metadata.
        patch("ray._private.node.Node.start_api_server"),
    ):
        yield


@contextmanager
def joined(address: str, cores: int) -> Iterator[None]:
    """A connection that this process already has is used, and left open."""
    with ExitStack() as stack:
        # Ray reports a dead node on standard output, which belongs to `--json`.
        stack.enter_context(redirect_stdout(sys.stderr))
        options: dict[str, Any] = {"logging_level": logging.ERROR}
        if address == LOCAL and not _connected():
            # Whoever reaches a Ray can run code in it, and other users of this machine reach loopback.
            token = {"RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": secrets.token_hex(32)}
            stack.callback(_reread_token)
            stack.enter_context(patch.dict(os.environ, token))
            _reread_token()
            options |= {"num_cpus": cores, "include_dashboard": False, "_node_ip_address": LOOPBACK}
        if address == LOCAL or (address != "auto" and _host_and_port(address)[0] in (LOOPBACK, "localhost")):
            stack.enter_context(on_loopback())
        import ray

        if not ray.is_initialized():
            stack.callback(ray.shutdown)
            try:
                ray.init(address, **options)
            except (ConnectionError, RuntimeError, ValueError, ImportError) as error:
                remedy = f"{_FORMS} Run this on one of its nodes, with the same versions of Ray and Python."
                raise InputError(f"Ray cannot be used: {error}", _OPTION, remedy) from error
        elif address not in (LOCAL, "auto", ray.get_runtime_context().gcs_address):
            raise InputError("this process has joined another Ray", _OPTION, "Give auto to use that one.")
        yield


def _reread_token() -> None:
    raylet = import_module("ray._raylet")

    raylet.Config.initialize("")
    raylet.AuthenticationTokenLoader.instance().reset_cache()


def _connected() -> bool:
    return "ray" in sys.modules and bool(sys.modules["ray"].is_initialized())


class Cluster:
    """Of a process that has joined."""

    def __init__(self) -> None:
        import ray

        self._ray = ray
        self._actor = ray.remote(num_cpus=1, scheduling_strategy="SPREAD")(Outpost)
        self._stored: dict[bytes, Any] = {}
        self._leaving: list[tuple[Any, Future[Any]]] = []
        self._cores, self._counted_at = 1, -float("inf")

    def cores(self) -> int:
        """Nodes come and go."""
        if time.monotonic() - self._counted_at > 2:
            self._cores, self._counted_at = int(self._ray.cluster_resources().get("CPU", 0)), time.monotonic()
        return max(self._cores, 1)

    def share(self, request: bytes) -> None:
        """It is sent to each node once, however many outposts get it."""
        self._stored[request] = self._ray.put(request)

    def hire(self) -> "_Actor":
        return _Actor(self, self._actor.remote())

    def close(self) -> None:
        wait([closing for _, closing in self._leaving], timeout=2)
        for actor, closing in self._leaving:
            if not closing.done():
                self._ray.kill(actor)


class _Actor:
    def __init__(self, cluster: Cluster, actor: Any) -> None:
        self._cluster, self._actor, self._references = cluster, actor, dict[Future[bytes], Any]()

    def ask(self, request: bytes) -> Future[bytes]:
        reference = self._actor.answer.remote(self._cluster._stored.get(request, request))
        future: Future[bytes] = reference.future()
        self._references[future] = reference
        return future

    def reply(self, future: Future[bytes]) -> bytes:
        from ray.exceptions import RayError

        del self._references[future]
        try:
            return future.result()
        except RayError as error:
            raise Gone(str(error)) from error

    def dismiss(self) -> None:
        """It gets the chance to remove its files."""
        closing = self._actor.close.remote().future()
        self._actor.__ray_terminate__.remote()
        self._cluster._leaving.append((self._actor, closing))
