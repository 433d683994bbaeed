"""A digest of all that a driver is made of, to tell when it has changed."""

import ast
import hashlib
import inspect
import sys
from collections import deque
from collections.abc import Iterator
from functools import partial
from numbers import Number
from pathlib import Path
from types import CodeType
from typing import Any

import numpy as np

from roadtest.core.errors import InputError, Location
from roadtest.core.user_modules import OWN_PACKAGE, user_roots
from roadtest.simulation.drivers.loading import LoadedDriver, unwrap


def driver_digest(driver: LoadedDriver) -> str:
    """Of its file, the user's modules that it imports, the files in its module's DATA_FILES, and
    its parameters.
    """
    digest = hashlib.sha256(
        repr(sorted((name, described(value)) for name, value in driver.parameters.items())).encode()
    )
    digest.update(b"in real time" * driver.real_time)
    if driver.built_in:
        digest.update(driver.name.encode())
        return digest.hexdigest()
    for path in driver_files(driver):
        with path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    if driver.bridge:
        digest.update(repr(driver.bridge.words).encode())
        return digest.hexdigest()
    in_a_file = driver.findable and driver.file is not None
    digest.update((driver.name.rpartition(":")[2] if in_a_file else described(driver.target)).encode())
    return digest.hexdigest()


def driver_files(driver: LoadedDriver) -> list[Path]:
    if driver.bridge:
        return [source for file in driver.bridge.files for source in sources_of(file)]
    return [] if driver.built_in else [*sources_of(driver.file), *_data_files(driver)]


def _data_files(driver: LoadedDriver) -> Iterator[Path]:
    module = sys.modules.get(getattr(unwrap(driver.target), "__module__", ""))
    for name in getattr(module, "DATA_FILES", ()):
        path = (driver.file.parent if driver.file else Path()) / name
        if not path.is_file():
            raise InputError(
                f"DATA_FILES names '{name}', which is not a file",
                Location(str(driver.file)),
                "List paths from the driver's folder.",
            )
        yield path


def sources_of(entry: Path | None) -> list[Path]:
    """The file, and the user's modules that it imports."""
    roots, files = user_roots(), [entry] if entry else []
    for file in files:
        for level, parts in _imports(file):
            if not level and parts[0] == OWN_PACKAGE.name:
                continue
            for root in file.parents[level - 1 : level] if level else [file.parent, *roots]:
                stems = [root.joinpath(*parts[: count + 1]) for count in range(len(parts))]
                found = [
                    path
                    for stem in stems
                    for path in (stem.with_suffix(".py"), stem / "__init__.py")
                    if path.is_file()
                ]
                files += [
                    path for path in found if path not in files and not path.is_relative_to(OWN_PACKAGE)
                ]
    return files


def _imports(file: Path) -> Iterator[tuple[int, list[str]]]:
    for node in ast.walk(ast.parse(file.read_bytes())) if file.suffix == ".py" else ():
        if isinstance(node, ast.Import):
            yield from ((0, alias.name.split(".")) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            package = node.module.split(".") if node.module else []
            yield from ((node.level, [*package, alias.name]) for alias in node.names)


def described(value: Any, depth: int = 0) -> str:
    """What an object that lives in no file consists of, without the addresses that its repr might hold."""
    parts: Any
    if isinstance(value, str | bytes | Number | range | Path | np.generic | None):
        return repr(value)
    if issubclass(type(value), np.ndarray) and value.dtype != object:
        return hashlib.sha256(value.tobytes()).hexdigest()
    if depth > 6 or inspect.ismodule(value):
        return type(value).__name__
    if isinstance(value, CodeType):
        parts = (value.co_code, value.co_consts, value.co_names)
    elif inspect.isfunction(value):
        cells = [cell.cell_contents for cell in value.__closure__ or ()]
        used = [value.__globals__.get(name) for name in value.__code__.co_names]
        parts = (value.__code__, value.__defaults__, value.__kwdefaults__, cells, used if depth < 3 else ())
    elif isinstance(value, partial):
        parts = (value.func, value.args, value.keywords)
    elif isinstance(value, dict):
        parts = list(value.items())
    elif isinstance(value, list | tuple | deque):
        parts = value
    elif isinstance(value, set | frozenset):
        parts = sorted(described(member, depth + 1) for member in value)
    elif issubclass(type(value), np.ndarray):
        parts = value.ravel().tolist()
    elif inspect.isclass(value):
        parts = [member for name, member in vars(value).items() if name != "__slotnames__"]
    else:
        parts = (type(value), getattr(value, "__dict__", None), getattr(value, "__self__", None))
        if hasattr(type(value), "__slots__"):
            slots = inspect.getmembers(type(value), inspect.ismemberdescriptor)
            parts += tuple(getattr(value, name, None) for name, _ in slots)
    return f"({','.join(described(part, depth + 1) for part in parts)})"
