"""The types of the language."""

from dataclasses import dataclass, field
from typing import Literal, TypeAlias

from roadtest.core.errors import Location
from roadtest.core.units import NUMBER, Dimension, describe
from roadtest.language.parsing.syntax import Directive, Field, Node


@dataclass(frozen=True, slots=True)
class Number:
    dimension: Dimension = NUMBER
    whole: Literal["int", "uint"] | None = None

    def __str__(self) -> str:
        return self.whole or describe(self.dimension)


class Boolean:
    def __str__(self) -> str:
        return "bool"


BOOL, FLOAT, INT, UINT = Boolean(), Number(), Number(whole="int"), Number(whole="uint")


class Text:
    """The type of a string. Strings that are compared or assigned share one list of `words`."""

    def __init__(self, *words: str) -> None:
        self._words = dict.fromkeys(words)
        self._group = [self]

    def __str__(self) -> str:
        return "string"

    @property
    def words(self) -> tuple[str, ...]:
        return tuple(sorted(self._words))

    def join(self, other: "Text") -> None:
        larger, smaller = sorted((self, other), key=lambda text: -len(text._group))
        if larger._group is not smaller._group:
            larger._words |= smaller._words
            larger._group += smaller._group
            for text in smaller._group:
                text._words, text._group = larger._words, larger._group


@dataclass(eq=False)
class Enumeration:
    name: str
    numbers: dict[str, int] = field(default_factory=dict)
    """Every name, aliases too, with the number that `.as(int)` gives."""
    members: tuple[str, ...] = ()
    """What a value can be; a value is an index into these."""

    def __str__(self) -> str:
        return self.name


@dataclass(eq=False)
class Definition:
    """A struct, actor, scenario, action or modifier, with the members that its extensions add."""

    kind: str
    name: str
    location: Location
    standard: bool
    members: list[Node]
    owner: "Definition | None" = None
    parent: "Definition | None" = None
    condition: Node | None = None
    modifies: "Definition | None" = None
    special_cases: list["Definition"] = field(default_factory=list)
    """The definitions that inherit from this one on a condition."""

    def __str__(self) -> str:
        return f"{self.owner}.{self.name}" if self.owner else self.name

    @property
    def lineage(self) -> list["Definition"]:
        """Its oldest ancestor first, itself last."""
        return [*(self.parent.lineage if self.parent else ()), self]

    @property
    def all_members(self) -> list[Node]:
        return [member for ancestor in self.lineage for member in ancestor.members]

    @property
    def parameters(self) -> dict[str, Field]:
        return {each.name: each for each in self.all_members if isinstance(each, Field) and not each.variable}

    @property
    def behaviors(self) -> list[Directive]:
        return [each for each in self.all_members if isinstance(each, Directive) and each.word == "do"]

    @property
    def standard_names(self) -> list[str]:
        """The standard types that it is one of, the nearest last."""
        return [ancestor.name for ancestor in self.lineage if ancestor.standard]


@dataclass(frozen=True, slots=True)
class Collection:
    kind: str
    element: "Type"

    def __str__(self) -> str:
        return f"{self.kind} of {self.element}"


ScalarType: TypeAlias = Number | Boolean | Text | Enumeration
Type: TypeAlias = ScalarType | Definition | Collection
