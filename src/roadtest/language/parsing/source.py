"""A file's text."""

import re
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from roadtest.core.errors import InputError, Location
from roadtest.language.limits import FILE_BYTES, at_most

_PIECES = re.compile(r"""#[^\n]*|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|\\\n|[^#"'\\()\[\]\n]+|[\s\S]""")
_STATEMENT_CHARACTERS = 2_000


@dataclass(frozen=True)
class Source:
    name: str
    text: str

    @cached_property
    def _line_starts(self) -> list[int]:
        return [0, *(match.end() for match in re.finditer("\n", self.text))]

    def statement(self, location: Location) -> str:
        """The text from a place to the end of its statement, on one line and without comments."""
        start = self._line_starts[location.line - 1] + location.column - 1
        text = self.excerpt(start, start + _STATEMENT_CHARACTERS, one_statement=True)
        return text.removesuffix(" with:").removesuffix(":")

    def excerpt(self, start: int, end: int, one_statement: bool = False) -> str:
        """The text between two positions, on one line and without comments."""
        kept = []
        for piece, still_open in self._pieces(start, end):
            if piece == "\n" and one_statement and not still_open:
                break
            kept.append(" " if piece.startswith(("#", "\\\n")) else piece)
        return " ".join("".join(kept).split())

    def open_bracket(self, position: int) -> Location | None:
        """The innermost bracket that is open at a position."""
        last = deque(self._pieces(0, position), maxlen=1)
        return next((self.locate(still_open[-1]) for _, still_open in last if still_open), None)

    def locate(self, position: int) -> Location:
        line = self.text.count("\n", 0, position) + 1
        return Location(self.name, line, position - self._line_starts[line - 1] + 1)

    def _pieces(self, start: int, end: int) -> Iterator[tuple[str, list[int]]]:
        still_open: list[int] = []
        for match in _PIECES.finditer(self.text, start, end):
            if match[0] in ("(", "["):
                still_open.append(match.start())
            elif match[0] in (")", "]"):
                del still_open[-1:]
            yield match[0], still_open


def is_msdl(location: Location) -> bool:
    return location.file.lower().endswith(".sdl")


def require_msdl(location: Location, spelling: str, instead: str) -> None:
    if not is_msdl(location):
        remedy = f"In OpenSCENARIO DSL write {instead}, or give the file the extension .sdl."
        raise InputError(f"{spelling} is M-SDL", location, remedy)


def read_source(path: Path, wanted_at: Location | None = None) -> Source:
    location = wanted_at or Location(str(path))
    try:
        if not path.is_file():
            raise InputError(f"there is no file '{path}'", location, "Check the name and the folder.")
        at_most(FILE_BYTES, path.stat().st_size, "bytes in one file", Location(str(path)))
        return Source(str(path), path.read_text(encoding="utf-8-sig"))
    except UnicodeDecodeError as error:
        before = error.object[: error.start].split(b"\n")
        location = Location(str(path), len(before), len(before[-1]) + 1)
        raise InputError("this file is not UTF-8 text", location, "Save it as UTF-8.") from None
    except OSError as error:
        remedy = "Check the name and the file's permissions."
        raise InputError(f"cannot read '{path}': {error.strerror}", location, remedy) from None
