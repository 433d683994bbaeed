"""Safe XML parsing, and attributes that are checked as they are read."""

import gzip
import math
import zlib
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from lxml import etree

from roadtest.core.errors import InputError, Location, suggest

MAX_FILE_SIZE = 100_000_000  # bytes
MAX_NUMBER = 1e30  # far beyond any real coefficient, yet no arithmetic on it overflows
MAX_GAP = 0.1  # m, between two things that should meet
EXPORT_AGAIN = "Correct the map, or export it again from the tool that made it."


@dataclass(frozen=True, slots=True)
class Node:
    """An XML element that knows its file. Namespaces are ignored."""

    element: etree._Element
    file: str

    @property
    def tag(self) -> str:
        return self.element.tag.rpartition("}")[2]

    @property
    def line(self) -> int:
        return self.element.sourceline or 0  # type: ignore[return-value]

    def error(self, cause: str, remedy: str = EXPORT_AGAIN) -> InputError:
        return InputError(cause, Location(self.file, self.line), remedy)

    def children(self, tag: str = "*") -> list["Node"]:
        return [Node(child, self.file) for child in self.element.iterchildren("{*}" + tag)]

    def below(self, group: str, tag: str) -> list["Node"]:
        """The elements `tag` in all children named `group`."""
        groups = self.element.iterchildren("{*}" + group)
        return [Node(child, self.file) for each in groups for child in each.iterchildren("{*}" + tag)]

    def optional(self, name: str) -> str:
        return (self.element.get(name) or "").strip()

    def required(self, tag: str) -> list["Node"]:
        """The children of this name, of which there must be some."""
        if children := self.children(tag):
            return children
        raise self.error(f"<{self.tag}> has no <{tag}>.", f"Add a <{tag}> element, or export the map again.")

    def text(self, name: str, default: str | None = None) -> str:
        if value := self.optional(name) or default:
            return value
        raise self.error(f"<{self.tag}> lacks the attribute '{name}'.", f'Add {name}="..." to the element.')

    def number(self, name: str, low: float = -MAX_NUMBER, high: float = MAX_NUMBER) -> float:
        text = self.text(name)
        try:
            value = float(text)
        except ValueError:
            value = math.nan
        if low <= value <= high:
            return value
        if not math.isfinite(value):
            raise self.error(
                f"{self._quote(name)} is not a finite number.",
                "Write a number with a decimal point and no unit, such as 3.5 or -1.2e-3.",
            )
        bound = f"at least {low:g}" if value < low else f"at most {high:g}"
        raise self.error(f"{self._quote(name)} is out of range.", f"It must be {bound}.")

    def number_or(self, name: str, default: float) -> float:
        return self.number(name) if self.optional(name) else default

    def integer(self, name: str) -> int:
        if not (value := self.number(name)).is_integer():
            raise self.error(f"{self._quote(name)} is not a whole number.")
        return int(value)

    def choice(self, name: str, choices: Iterable[str], default: str | None = None) -> str:
        """One of `choices`. Exporters differ in their capitals, so case does not count."""
        text = self.text(name, default)
        for choice in choices:
            if choice.lower() == text.lower():
                return choice
        raise self.error(f"{self._quote(name)} is not one of OpenDRIVE's values.", suggest(text, choices))

    def _quote(self, name: str) -> str:
        return f'{name}="{self.text(name)[:40]}" of <{self.tag}>'


def parse(path: Path) -> Node:
    """The root element of a file. Nothing but this one file is ever opened."""
    return parse_text(read_bytes(path), str(path))


def parse_text(content: bytes, file: str) -> Node:
    parser = etree.XMLParser(
        resolve_entities=False, no_network=True, load_dtd=False, remove_comments=True, remove_pis=True
    )
    has_entities = InputError(
        "The file declares XML entities, which are not read.",
        Location(file, content.count(b"\n", 0, max(content.find(b"<!ENTITY"), 0)) + 1),
        "Remove the <!DOCTYPE> and write the values out.",
    )
    try:
        root = etree.fromstring(content, parser)
    except etree.XMLSyntaxError as error:
        if b"<!ENTITY" in content:
            raise has_entities from None
        raise InputError(
            f"The file is not well-formed XML: {error.msg.partition(', line ')[0].strip()}.",
            Location(file, error.lineno or 0, error.offset or 0),
            "Check that it is whole, and uncompressed or named .gz.",
        ) from None
    declarations = root.getroottree().docinfo.internalDTD
    if declarations is not None and declarations.entities():  # type: ignore[union-attr]
        raise has_entities
    return Node(root, file)


def read_bytes(path: Path) -> bytes:
    """A file's content, unpacked if its name ends in .gz."""
    location = Location(str(path))
    remedy = "Give the path of an OpenDRIVE (.xodr) file, or the name of a built-in road."
    try:
        if path.exists() and not path.is_file():
            raise InputError(f"This is {'a folder, ' if path.is_dir() else ''}not a file.", location, remedy)
        if (size := path.stat().st_size) <= MAX_FILE_SIZE:
            with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
                content = file.read(MAX_FILE_SIZE + 1)
            size = len(content)
        if size > MAX_FILE_SIZE:
            raise InputError(
                f"The map has more than the limit of {MAX_FILE_SIZE / 1e6:.0f} MB.",
                location,
                "Export only the roads that the tests need.",
            )
        return content
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise InputError(
            f"The file cannot be unpacked: {error}.", location, "Check that it is whole."
        ) from None
    except (OSError, ValueError) as error:
        reason = getattr(error, "strerror", None) or error
        raise InputError(f"The map cannot be read: {reason}.", location, remedy) from None
