"""Noticing random numbers. One draw would stand for all, and what a rare one causes would be proved away."""

import ctypes
import gc
import pickle
import random
import sysconfig
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

from roadtest.methods.proof.sets.arrays import Sets
from roadtest.methods.proof.sets.graph import Graph
from roadtest.methods.proof.sets.values import Value

INSTALLED = tuple(sysconfig.get_path(name) for name in ("stdlib", "purelib"))
_KINDS = (np.random.BitGenerator, np.random.RandomState, random.Random)
_MOST_VISITS = 2000
_TWISTER_BYTES = 4 * (624 + 1)
"""The words of a Mersenne twister, and its place among them."""


@contextmanager
def watching(refuse: Callable[[], object], find: Callable[[], list[Any]] = list) -> Iterator[None]:
    """Calls `refuse` afterwards if a generator was seeded by chance, or a global or found one was used."""
    seeding: Any = np.random.bit_generator
    dice = [vars(np.random)["get_bit_generator"](), vars(random)["_inst"], *find()]
    before, entropy, seeded = list(map(_state, dice)), seeding.randbits, list[int]()

    def noted(bits: int) -> Any:
        seeded.append(bits)
        return entropy(bits)

    seeding.randbits = noted
    try:
        yield
    finally:
        seeding.randbits = entropy
    made = {id(own) for own in find() if isinstance(own, np.random.BitGenerator)} - set(map(id, dice))
    if seeded or made or before != list(map(_state, dice)):
        refuse()


def shared() -> list[Any]:
    """What `np.random.normal` draws from. A second draw shows without it."""
    return [vars(np.random.mtrand)["_rand"]]


def everywhere() -> list[Any]:
    """Each generator of the process. This takes longer than a small proof does."""
    # What a program has frozen would not be listed.
    gc.unfreeze()
    return shared() + [own for own in gc.get_objects() if issubclass(type(own), _KINDS)]


def within_reach(*code: object) -> list[Any]:
    pending, seen = deque(code), dict[int, object]()
    while pending:
        if len(seen) > _MOST_VISITS:
            return everywhere()
        if id(own := pending.popleft()) not in seen:
            seen[id(own)] = own
            pending.extend(filter(gc.is_tracked, parts_of(own)))
    return [own for own in seen.values() if issubclass(type(own), _KINDS)]


def _state(die: Any) -> object:
    if isinstance(die, np.random.RandomState):
        # It makes normal numbers in pairs, and gives the second with no use of its generator.
        return pickle.dumps(die.get_state(legacy=False))
    if type(die) is np.random.MT19937:
        # Its `state` copies the words one by one, which would be a tenth of a small proof.
        return ctypes.string_at(die.ctypes.state_address, _TWISTER_BYTES)
    return pickle.dumps(die.state) if isinstance(die, np.random.BitGenerator) else random.Random.getstate(die)


def parts_of(own: object) -> list[Any]:
    if isinstance(own, FunctionType):
        known = {} if own.__code__.co_filename.startswith(INSTALLED) else own.__globals__
        named = [known[name] for name in _names(own.__code__) if name in known]
        return [*named, own.__closure__, own.__defaults__, own.__kwdefaults__, vars(own)]
    if isinstance(own, ModuleType):
        is_library = (getattr(own, "__file__", None) or INSTALLED[0]).startswith(INSTALLED)
        return [] if is_library else [each for name, each in vars(own).items() if not name.startswith("__")]
    # A set that the code has kept leads to all of its recording.
    return [] if isinstance(own, Graph | Sets | Value) else gc.get_referents(own)


def _names(code: CodeType) -> list[str]:
    inner = [name for own in code.co_consts if isinstance(own, CodeType) for name in _names(own)]
    return [*code.co_names, *inner]
