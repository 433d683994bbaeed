"""Which modules are the user's own, and keeping those in memory from standing in for other files."""

import importlib
import os
import site
import sys
import sysconfig
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from importlib.machinery import ModuleSpec
from pathlib import Path

OWN_PACKAGE = Path(__file__).parents[1]
_seen: dict[str, tuple[ModuleSpec, tuple[int, int] | None]] = {}
"""Each module's file, as it was when the module was first met. A reload gives a module a new spec."""


def is_installed(path: Path) -> bool:
    """Whether it belongs to Python, to an installed package or to Roadtest, and so is not the user's own."""
    return any(map(path.is_relative_to, _installed_in()))


@cache
def _installed_in() -> list[Path]:
    folders = (sysconfig.get_path("stdlib"), site.getusersitepackages(), *site.getsitepackages())
    return [*(Path(own).resolve() for own in folders), OWN_PACKAGE.resolve()]


def user_roots() -> list[Path]:
    """The folders from which the user's own modules are imported."""
    return [root for folder in sys.path if not is_installed(root := Path(folder).resolve())]


@contextmanager
def importing_from(folder: Path) -> Iterator[None]:
    """Imports give the files as they are now, and this folder's before any other's.

    Python imports a name once. A second run in a notebook would otherwise test the old version of an edited
    module, or that of the previous driver, under the digest of the new one.
    """
    # It stays on the path, since the code may import its neighbours at any time.
    sys.path[:] = [str(folder), *(own for own in sys.path if own != str(folder))]
    importlib.invalidate_caches()
    modules = _met()
    if outdated := {root for name, root in modules.items() if _changed(name) or _hidden(name, root, folder)}:
        # Those beside it may hold what they imported from it.
        for name in (name for name, root in modules.items() if root in (*outdated, folder)):
            del sys.modules[name], _seen[name]
    # Python takes a file that changed within the second, and kept its size, for its cached bytecode.
    writes, sys.dont_write_bytecode = sys.dont_write_bytecode, True
    try:
        yield
    finally:
        sys.dont_write_bytecode = writes
        _met()


def _met() -> dict[str, Path]:
    """The user's modules in memory, each with the folder from which it was imported."""
    roots = {own: root for own in sys.path if not is_installed(root := Path(own).resolve())}
    roots |= {str(root): root for root in roots.values()}
    found = {}
    for name, module in sys.modules.copy().items():
        spec = getattr(module, "__dict__", {}).get("__spec__")
        if not isinstance(spec, ModuleSpec) or name.partition(".")[0] in (OWN_PACKAGE.name, "__main__"):
            continue
        file = spec.origin or ""
        # Without `Path`, which would take long for thousands of modules.
        folder = file.rsplit(os.sep, name.count(".") + 1 + file.endswith("__init__.py"))[0]
        if file.endswith(".py") and folder in roots:
            found[name] = roots[folder]
            if name not in _seen or _seen[name][0] is not spec:
                _seen[name] = spec, _stamp(spec)
    return found


def _stamp(spec: ModuleSpec) -> tuple[int, int] | None:
    file = Path(spec.origin or "")
    return (file.stat().st_mtime_ns, file.stat().st_size) if file.is_file() else None


def _changed(name: str) -> bool:
    spec, stamp = _seen[name]
    return _stamp(spec) != stamp


def _hidden(name: str, root: Path, folder: Path) -> bool:
    """Whether the folder has a module of its own by that name."""
    path = folder.joinpath(*name.split("."))
    return root != folder and (path.with_suffix(".py").is_file() or (path / "__init__.py").is_file())
