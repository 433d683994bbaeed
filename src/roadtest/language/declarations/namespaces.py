"""Which declaration a name means, given where the name stands."""

from bisect import bisect
from collections import defaultdict
from collections.abc import Iterable
from typing import Generic, TypeVar

from roadtest.core.errors import InputError, Location, suggest
from roadtest.language.parsing.syntax import Export, Name, Namespace, Node
from roadtest.language.refusals import declared_twice

Meaning = TypeVar("Meaning")
STANDARD = "std"
_SAME_AS = {"": "null", "stdtypes": STANDARD}


class Namespaces:
    def __init__(self, statements: Iterable[Node]) -> None:
        self._openings: dict[str, list[Namespace]] = defaultdict(list)
        self._exports: dict[str, dict[str, list[Name]]] = defaultdict(lambda: defaultdict(list))
        for statement in statements:
            if isinstance(statement, Namespace):
                self._openings[statement.location.file].append(statement)
            elif isinstance(statement, Export):
                for name in statement.names:
                    self._exports[self._around(name.location).name][name.bare].append(name)
        openings = [opening for file in self._openings.values() for opening in file]
        known = {"null", "stdtypes", *(opening.name for opening in openings)}
        for used in (name for opening in openings for name in opening.uses):
            if used.text not in known:
                raise InputError(f"unknown namespace '{used.text}'", used.location, suggest(used.text, known))

    def home(self, name: Name) -> str:
        """The namespace that a name states, or else the one in which it stands."""
        prefix, qualified, _ = name.text.rpartition("::")
        return _SAME_AS.get(prefix, prefix) if qualified else self._around(name.location).name

    def candidates(self, name: Name) -> list[set[str]]:
        """The namespaces in which to look for a name; an earlier set hides the later ones."""
        home = self.home(name)
        if "::" in name.text:
            return [{home}, self._exported([home], name.bare)]
        uses = [used.text for used in self._around(name.location).uses]
        return [{home}, self._exported(uses, name.bare), {STANDARD}]

    def _exported(self, namespaces: list[str], word: str) -> set[str]:
        """The namespaces whose `word` these offer, directly or by passing it on."""
        homes: set[str] = set()
        seen, pending = set(namespaces), list(namespaces)
        while pending:
            exports = self._exports[pending.pop()]
            for name in (*exports.get(word, ()), *exports.get("*", ())):
                homes.add(home := self.home(name))
                uses = () if name.text != word else self._around(name.location).uses
                further = {home, *(used.text for used in uses)} - seen
                seen |= further
                pending += further
        return homes

    def _around(self, location: Location) -> Namespace:
        openings = self._openings[location.file]
        index = bisect(openings, location.line, key=lambda opening: opening.location.line)
        return openings[index - 1] if index else Namespace(location, "null", ())


class Table(Generic[Meaning]):
    """Declarations of one kind."""

    def __init__(self, namespaces: Namespaces) -> None:
        self._namespaces = namespaces
        self._entries: dict[str, dict[str, tuple[Meaning, Location]]] = {}

    @property
    def names(self) -> list[str]:
        return list(self._entries)

    def add(self, name: Name, meaning: Meaning) -> None:
        homes, home = self._entries.setdefault(name.bare, {}), self._namespaces.home(name)
        if home in homes:
            raise declared_twice(name.bare, name.location, homes[home][1])
        homes[home] = meaning, name.location

    def find(self, name: Name) -> Meaning | None:
        homes = self._entries.get(name.bare)
        for candidates in self._namespaces.candidates(name) if homes else ():
            assert homes
            found = sorted(candidates & homes.keys())
            if len(found) > 1:
                remedy = "Write " + " or ".join(f"'{home}::{name.bare}'" for home in found) + "."
                raise InputError(f"'{name.bare}' is in several used namespaces", name.location, remedy)
            if found:
                return homes[found[0]][0]
        return None

    def require(self, name: Name, what: str) -> Meaning:
        if (found := self.find(name)) is not None:
            return found
        hidden = [f"'{home}::{name.bare}'" for home in self._entries.get(name.bare, ())]
        remedy = f"Write {' or '.join(hidden)}." if hidden else suggest(name.bare, self._entries)
        raise InputError(f"unknown {what} '{name.text}'", name.location, remedy)
