"""Loading what a user names as `file.py:name` or `package.module:name`."""

import importlib
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

from roadtest.core.errors import InputError, Location, suggest
from roadtest.core.user_modules import OWN_PACKAGE, importing_from


class Imported(NamedTuple):
    reference: str
    """What loads it again, from any folder."""
    target: Any
    file: Path | None


def import_named(reference: str, role: str, option: Location, forms: str) -> Imported:
    """`role` is what messages call the thing, and `forms` is the remedy that says how to name one."""
    source, colon, name = reference.rpartition(":")
    if not colon:
        raise InputError(f"unknown {role} '{reference}'", option, forms)
    if source.endswith(".py"):
        path = Path(source).resolve()
        if not path.is_file():
            raise InputError(f"there is no such {role} file", Location(source), forms)
        module, reference = ModuleType(f"roadtest_{role}_{path.stem}"), f"{path}:{name}"
        module.__file__ = str(path)
        sys.modules[module.__name__] = module
        with _importing(path.parent, source, role, option, forms):
            exec(compile(path.read_bytes(), path, "exec"), vars(module))
    else:
        with _importing(Path.cwd(), source, role, option, forms):
            module = importlib.import_module(source)
    if not hasattr(module, name):
        candidates = [
            key for key, value in vars(module).items() if callable(value) and not key.startswith("_")
        ]
        raise InputError(f"it defines no {role} '{name}'", Location(source), suggest(name, candidates))
    file = getattr(module, "__file__", None)
    return Imported(reference, getattr(module, name), Path(file).resolve() if file else None)


def raised_at(error: BaseException, folder: Path) -> Location | None:
    """The last line of the user's own code, in `folder`, that the error passed."""
    frames = [
        frame
        for frame in traceback.extract_tb(error.__traceback__)
        if frame.filename.startswith(str(folder))
        and not frame.filename.startswith(str(OWN_PACKAGE))
        and "site-packages" not in frame.filename
        and "contextlib" not in frame.filename
    ]
    return Location(frames[-1].filename, frames[-1].lineno or 0) if frames else None


@contextmanager
def _importing(folder: Path, source: str, role: str, option: Location, forms: str) -> Iterator[None]:
    try:
        with importing_from(folder), redirect_stdout(sys.stderr):
            yield
    except SyntaxError as error:
        location = Location(error.filename or source, error.lineno or 0, error.offset or 0)
        raise InputError(
            f"the {role} is not valid Python: {error.msg}", location, "Correct it, and run again."
        ) from error
    except (Exception, SystemExit) as error:
        place = raised_at(error, folder)
        raise InputError(
            f"loading the {role} failed: {type(error).__name__}: {error}",
            place or option,
            "--debug shows the traceback." if place else forms,
        ) from error
