"""Noticing what a user's code keeps where it would outlast a run."""

import hashlib
import io
import logging
import os
import sys
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Protocol, Self, TypeVar

import numpy as np

from roadtest.methods.proof.dice import INSTALLED, parts_of
from roadtest.methods.proof.sets.arrays import Sets
from roadtest.methods.proof.sets.graph import Graph, Refusal
from roadtest.methods.proof.sets.values import Value

_OURS = str(Path(__file__).parents[2]) + os.sep
_PLAIN = (int, float, complex, str, bytes, bytearray, np.generic, type(None))
_MOST_VISITS, _HEAP_TYPE = 200_000, 1 << 9


class _Recording(Protocol):
    def equals(self, other: Self) -> bool: ...


_Kind = TypeVar("_Kind", bound=_Recording)


def repeatable(record: Callable[[], _Kind], *code: object) -> _Kind | None:
    """The recording of this code, unless what it leaves behind may make a difference to its next run."""
    before, recording, after = _remains_of(*code), record(), _remains_of(*code)
    if before == after:
        return recording
    # A set that was kept from one recording means nothing in the next, and may raise anything there.
    with suppress(Exception, Refusal):
        if record().equals(recording) and _remains_of(*code) == after:
            return recording
    return None


def _remains_of(*code: object) -> bytes:
    """A digest of the numbers, texts and containers that this code can reach, outside libraries."""
    digest, pending, seen = hashlib.blake2b(), deque(code), dict[int, object]()
    while pending and len(seen) < _MOST_VISITS:
        own = pending.popleft()
        if isinstance(own, _PLAIN):
            digest.update(ascii(own).encode() + b",")
        elif id(own) not in seen and not _is_foreign(own):
            seen[id(own)] = own
            if isinstance(own, np.ndarray) and not own.dtype.hasobject:
                digest.update(own.tobytes())
            else:
                pending.extend(parts := _contents(own))
                digest.update(b"%d;" % len(parts))
    return digest.digest()


def _contents(own: object) -> list[object]:
    if isinstance(own, dict):
        # Python adds names of its own to a class or a module as it is used.
        return [
            each
            for item in own.items()
            if not str(item[0]).startswith("__") or callable(item[1])
            for each in item
        ]
    if isinstance(own, type):
        return [dict(vars(own)), *own.__bases__]
    return list(own.flat) if isinstance(own, np.ndarray) else parts_of(own)


def _is_foreign(own: object) -> bool:
    """Libraries keep caches, and a set that the code has kept leads to all of its recording."""
    if isinstance(own, FunctionType):
        return own.__code__.co_filename.startswith(_OURS)
    if isinstance(own, ModuleType):
        return (getattr(own, "__file__", None) or "").startswith(_OURS)
    if isinstance(own, type):
        file = getattr(sys.modules.get(own.__module__), "__file__", None) or ""
        return not own.__flags__ & _HEAP_TYPE or file.startswith((*INSTALLED, _OURS))
    return isinstance(own, Graph | Sets | Value | logging.Logger | io.IOBase)
