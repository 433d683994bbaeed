"""Noting what code reads as it runs. A driver may depend on files and variables that no digest names."""

import json
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from importlib.util import source_from_cache
from pathlib import Path
from types import FrameType
from typing import Any, TypeAlias

from roadtest.assessment.digests import content_digest, digest_of
from roadtest.core.user_modules import is_installed

Entry: TypeAlias = tuple[str, str, str | None]
"""A kind, a name and a digest."""

_FILE, _LISTING, _VARIABLE, _PLACE = "file", "listing", "variable", "place"
_ROADTEST = str(Path(__file__).parents[1]) + os.sep
_NO_INPUTS = ("/proc/", "/sys/", "/dev/")
_watching: list["Reads"] = []
"""Python cannot remove an audit hook, so the one hook asks here who is listening."""


class Reads:
    """Forked workers inherit it, and add to the same log."""

    def __init__(self, out: Path, plan: Path, everyones: bool = False) -> None:
        """Unless it notes `everyones` reads, it notes those of the user's code, and that code's files."""
        self._out, self._everyones = out.resolve(), everyones
        self._home = Path.cwd(), plan.resolve().parent
        self._digested: set[Path] = set()
        self._code: set[str] = set()
        self._scratch: set[Path] = set()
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

    def cover(self, paths: Iterable[Path]) -> None:
        """These are in a digest already, so they need no note. They are the user's even if installed."""
        for path in paths:
            self._code.add(str(path))
            self._digested.add(path.resolve())
        self._seen = {key: own for key, own in self._seen.items() if not self._is_digested(*key)}

    def keep_in(self, log: Path) -> None:
        self._log = log
        add_entries(log, [self._place, *((*key, digest) for key, digest in self._seen.items())])

    def are_unchanged(self, entries: set[Entry]) -> bool:
        """From another place, the same code may read other files than it did: those of a copy, say."""
        noted = [own for own in entries if own[0] in (_FILE, _LISTING, _VARIABLE)]
        moved = any(own[0] == _PLACE and own != self._place for own in entries)
        if moved and any(kind != _VARIABLE for kind, _, _ in noted):
            return False
        with _unwatched():
            return all(self._present(kind, name) == digest for kind, name, digest in noted)

    def opened(self, name: str, flags: int, caller: FrameType | None) -> None:
        if name.endswith(".pyc"):
            with suppress(ValueError):
                name = source_from_cache(name)
        path = Path(name).absolute()
        if flags & (os.O_TRUNC | os.O_EXCL):
            # What it reads there later is its own work.
            self._scratch.add(path)
        elif flags & os.O_WRONLY or path in self._scratch or (path.exists() and not path.is_file()):
            return
        elif self._everyones or path.suffix == ".py" or self._for_the_user(caller):
            self._note_path(_FILE, path)

    def listed(self, name: str, caller: FrameType | None) -> None:
        """A driver may take the newest weights of a folder. An import lists folders too, to no such end."""
        importing = any("importlib" in own.f_globals.get("__name__", "") for own in self._helpers(caller))
        if not importing and (self._everyones or self._for_the_user(caller)):
            self._note_path(_LISTING, Path(name).absolute())

    def asked(self, variable: str, caller: FrameType | None) -> None:
        """Libraries read many variables that decide nothing, so only the user's own reading counts."""
        while caller and caller.f_globals.get("__name__") in ("os", "collections.abc", __name__):
            caller = caller.f_back
        if caller and self._is_users(caller):
            self._note(_VARIABLE, variable)

    @property
    def _place(self) -> Entry:
        return _PLACE, digest_of(self._home, sorted(self._digested)), None

    def _helpers(self, frame: FrameType | None) -> Iterator[FrameType]:
        """The libraries' frames, up to the code of the user or of Roadtest that called them."""
        while frame and not (frame.f_code.co_filename.startswith(_ROADTEST) or self._is_users(frame)):
            yield frame
            frame = frame.f_back

    def _for_the_user(self, frame: FrameType | None) -> bool:
        for helper in self._helpers(frame):
            frame = helper.f_back
        return frame is not None and self._is_users(frame)

    def _is_users(self, frame: FrameType) -> bool:
        file = frame.f_code.co_filename
        return file in self._code or not (file.startswith("<frozen") or _is_installed(file))

    def _is_digested(self, kind: str, name: str) -> bool:
        return kind != _VARIABLE and any(map(Path(name).resolve().is_relative_to, self._digested))

    def _note_path(self, kind: str, path: Path) -> None:
        name = str(path)
        if (kind, name) in self._seen or _is_installed(name) or name.startswith(_NO_INPUTS):
            return
        is_output = "__pycache__" in path.parts or path.resolve().is_relative_to(self._out)
        if not is_output and not self._is_digested(kind, name):
            self._note(kind, name)

    def _note(self, kind: str, name: str) -> None:
        if (kind, name) not in self._seen:
            with _unwatched():
                self._seen[kind, name] = self._present(kind, name)
                if self._log:
                    add_entries(self._log, [(kind, name, self._seen[kind, name])])

    def _present(self, kind: str, name: str) -> str | None:
        if kind == _VARIABLE:
            return digest_of(os.environ.get(name))
        if kind == _FILE:
            return content_digest(Path(name))
        with suppress(OSError):
            members = (own for own in Path(name).resolve().iterdir() if not self._out.is_relative_to(own))
            return digest_of(sorted({own.name for own in members} - {"__pycache__"}))
        return None


def add_entries(log: Path, entries: Iterable[Entry]) -> None:
    with _unwatched(), log.open("ab", buffering=0) as file:
        file.write("".join(json.dumps(entry) + "\n" for entry in entries).encode())


def read_entries(log: Path) -> set[Entry]:
    return {(kind, name, digest) for kind, name, digest in map(json.loads, log.read_bytes().splitlines())}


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
        if event in ("open", "os.listdir", "os.scandir") and _watching and not isinstance(arguments[0], int):
            name, caller = os.fsdecode(arguments[0] or os.curdir), sys._getframe().f_back
            if event == "open":
                _watching[-1].opened(name, arguments[2], caller)
            else:
                _watching[-1].listed(name, caller)

    sys.addaudithook(hook)


class _WatchedEnvironment(os._Environ):  # type: ignore[type-arg]
    def __getitem__(self, key: str) -> Any:
        if _watching:
            _watching[-1].asked(key, sys._getframe(1))
        return super().__getitem__(key)
