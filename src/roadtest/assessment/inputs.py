"""Noting what code reads as it runs. A driver may depend on files and variables that no digest names."""

import hashlib
import json
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from importlib.util import source_from_cache
from pathlib import Path
from types import FrameType
from typing import Any

from roadtest.core.user_modules import is_installed

FILE, WRITTEN, VARIABLE = "file", "written", "variable"
_ROADTEST = str(Path(__file__).parents[1]) + os.sep
_NO_INPUTS = ("/proc/", "/sys/", "/dev/")
_WRITES = os.O_WRONLY | os.O_RDWR
_watching: list["Reads"] = []
"""Python cannot remove an audit hook, so the one hook asks here who is listening."""


class Reads:
    """Forked workers inherit it, and add to the same log."""

    def __init__(self, own_folder: Path, everyones: bool = False) -> None:
        """Unless it notes `everyones` reads, it notes those of the user's code, and that code's files."""
        self.code: set[str] = set()
        """Files that count as the user's although they are installed."""
        self._own, self._everyones = own_folder.resolve(), everyones
        self._seen: dict[tuple[str, str], str | None] = {}
        self._log: Path | None = None

    @contextmanager
    def watching(self) -> Iterator[None]:
        _listen()
        plain, os.environ.__class__ = type(os.environ), _WatchedEnvironment
        _watching.append(self)
        try:
            yield
        finally:
            _watching.pop()
            os.environ.__class__ = plain

    def keep_in(self, log: Path) -> None:
        self._log = log
        add_entries(log, [(*key, digest) for key, digest in self._seen.items()])

    def opened(self, name: str, flags: int, caller: FrameType | None) -> None:
        if name.endswith(".pyc"):
            with suppress(ValueError):
                name = source_from_cache(name)
        path = Path(name).absolute()
        if _is_installed(str(path)) or path.resolve().is_relative_to(self._own):
            return
        if (
            str(path).startswith(_NO_INPUTS)
            or "__pycache__" in path.parts
            or (path.exists() and not path.is_file())
        ):
            return
        if self._everyones or path.suffix == ".py" or self._for_the_user(caller):
            self._note(WRITTEN if flags & _WRITES else FILE, str(path))

    def asked(self, variable: str, caller: FrameType | None) -> None:
        """Libraries read many variables that decide nothing, so only the user's own reading counts."""
        while caller and caller.f_globals.get("__name__") in ("os", "collections.abc", __name__):
            caller = caller.f_back
        if caller and self._is_users(caller.f_code.co_filename):
            self._note(VARIABLE, variable)

    def _for_the_user(self, frame: FrameType | None) -> bool:
        while frame and not frame.f_code.co_filename.startswith(_ROADTEST):
            if self._is_users(frame.f_code.co_filename):
                return True
            frame = frame.f_back
        return False

    def _is_users(self, file: str) -> bool:
        return file in self.code or not (file.startswith("<frozen") or _is_installed(file))

    def _note(self, kind: str, name: str) -> None:
        if (kind, name) not in self._seen:
            with _unwatched():
                self._seen[kind, name] = _present(kind, name)
                if self._log:
                    add_entries(self._log, [(kind, name, self._seen[kind, name])])


Entry = tuple[str, str, str | None]
"""A kind, a name and a digest."""


def add_entries(log: Path, entries: Iterable[Entry]) -> None:
    with _unwatched(), log.open("ab", buffering=0) as file:
        file.write("".join(json.dumps(entry) + "\n" for entry in entries).encode())


def read_entries(log: Path) -> set[Entry]:
    return {(kind, name, digest) for kind, name, digest in map(json.loads, log.read_bytes().splitlines())}


def are_unchanged(entries: set[Entry]) -> bool:
    """A file that the code also writes, such as its log, is no input."""
    written = {name for kind, name, _ in entries if kind == WRITTEN}
    with _unwatched():
        return all(
            _present(kind, name) == digest
            for kind, name, digest in entries
            if kind == VARIABLE or (kind == FILE and name not in written)
        )


def content_digest(path: Path) -> str | None:
    """Of a file, or of all the files in a folder with their names; None if it cannot be read."""
    try:
        if path.is_dir():
            files = sorted(filter(Path.is_file, path.rglob("*")))
            return digest_of([(own.relative_to(path).as_posix(), content_digest(own)) for own in files])
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError:
        return None


def digest_of(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()


def packages_digest() -> str:
    """Of all that is installed: each package's record lists the digests of its files."""
    folders = [Path(own) for own in sys.path if is_installed(Path(own).resolve())]
    records = {record for folder in folders for record in folder.glob("*.dist-info/RECORD")}
    return digest_of(sorted((record.parent.name, content_digest(record) or "") for record in records))


def _present(kind: str, name: str) -> str | None:
    if kind == VARIABLE:
        return digest_of(os.environ.get(name))
    return content_digest(Path(name)) if kind == FILE else None


@cache
def _is_installed(file: str) -> bool:
    return not file.startswith("<") and is_installed(Path(file).resolve())


@contextmanager
def _unwatched() -> Iterator[None]:
    listeners = _watching.copy()
    _watching.clear()
    try:
        yield
    finally:
        _watching[:0] = listeners


@cache
def _listen() -> None:
    def hook(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and _watching and not isinstance(arguments[0], int):
            _watching[-1].opened(os.fsdecode(arguments[0]), arguments[2], sys._getframe(1))

    sys.addaudithook(hook)


class _WatchedEnvironment(os._Environ):  # type: ignore[type-arg]
    def __getitem__(self, key: str) -> Any:
        if _watching:
            _watching[-1].asked(key, sys._getframe(1))
        return super().__getitem__(key)
