"""Follows imports from the entry file."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path
from urllib.parse import unquote

from roadtest.core.errors import InputError, Location, suggest
from roadtest.language.limits import FILES, at_most
from roadtest.language.parsing.parser import parse
from roadtest.language.parsing.source import Source, read_source
from roadtest.language.parsing.syntax import Import, Node

STANDARD_FILE = "<standard library>"
_STANDARD_MODULES = ("osc.standard", "osc.standard.all", "osc.standard.types", "osc.standard.domain")


@dataclass(frozen=True, slots=True)
class Module:
    path: Path
    source: Source
    statements: tuple[Node, ...]


@cache
def standard_module() -> Module:
    path = Path(__file__).with_name("standard.osc")
    source = Source(STANDARD_FILE, read_source(path).text)
    return Module(path, source, parse(source))


def read_modules(entry: Path) -> list[Module]:
    """Each of the user's files once, after those that it imports: so the entry file is last."""
    done: dict[Path, Module] = {}

    def visit(path: Path, wanted_at: Location | None, importers: tuple[Path, ...]) -> None:
        source = read_source(path, wanted_at)
        resolved, location = path.resolve(), wanted_at or Location(source.name)
        if resolved in importers:
            cycle = " -> ".join(file.name for file in (*importers[importers.index(resolved) :], resolved))
            raise InputError(
                f"these files import each other: {cycle}", location, "Remove one of the imports."
            )
        if resolved in done:
            return
        at_most(FILES, len(done) + len(importers) + 1, "files", location)
        statements = parse(source)
        for statement in statements:
            if isinstance(statement, Import) and (target := _target(statement, path.parent)):
                visit(target, statement.location, (*importers, resolved))
        done[resolved] = Module(resolved, source, statements)

    visit(entry, None, ())
    return list(done.values())


def _target(statement: Import, folder: Path) -> Path | None:
    """The file that is meant; None for the standard library, which is always there."""
    name = statement.target
    if statement.quoted:
        if name.startswith("file:"):
            return folder / unquote(name.removeprefix("file:").removeprefix("//"))
        if "://" in name:
            raise InputError(
                "only local files can be imported", statement.location, "Save a copy and import that."
            )
        return folder / name
    if name in _STANDARD_MODULES:
        return None
    *parts, last = name.split(".")
    if parts[:1] == ["osc"]:
        raise InputError(f"unknown module '{name}'", statement.location, suggest(name, _STANDARD_MODULES))
    if parts and last in ("osc", "sdl"):
        return folder / f"{'/'.join(parts)}.{last}"
    return folder.joinpath(*parts, last + (".sdl" if statement.location.file.endswith(".sdl") else ".osc"))
