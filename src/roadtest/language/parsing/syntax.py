"""The syntax tree. Both dialects are written in the same nodes."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import TypeAlias, dataclass_transform

from roadtest.core.errors import Location


@dataclass_transform(frozen_default=True)
class _Frozen:
    """Makes each subclass a frozen dataclass, without the comparisons that take time to create."""

    def __init_subclass__(cls) -> None:
        dataclass(frozen=True, eq=False, repr=False)(cls)


class Node(_Frozen):
    location: Location

    def walk(self) -> Iterator["Node"]:
        """This node and all below it, in the order of the text. Fields declared together share nodes."""
        pending: list[object] = [self]
        seen = set()
        while pending:
            part = pending.pop()
            if isinstance(part, Node | tuple) and id(part) not in seen:
                seen.add(id(part))
                if isinstance(part, Node):
                    yield part
                pending += reversed(part if isinstance(part, tuple) else vars(part).values())


class Literal(Node):
    value: bool | int | float | str
    unit: str | None = None


class Name(Node):
    """`text` may have a namespace (`a::b`). `enum` is the part before `!`."""

    text: str
    enum: "Name | None" = None

    @property
    def bare(self) -> str:
        return self.text.rpartition("::")[2]


class Access(Node):
    owner: Node
    name: Name


def dotted_name(node: Node) -> str | None:
    """The text of `a.b.c`, or None if the node is something else."""
    if isinstance(node, Access):
        return (owner := dotted_name(node.owner)) and f"{owner}.{node.name.text}"
    return node.text if isinstance(node, Name) and not node.enum else None


class Operator(Node):
    """Also `?` (the ternary), `..` (a range), `,` (a list) and `[]` (an index)."""

    symbol: str
    operands: tuple[Node, ...]


class Temporal(Node):
    """`always`, `until` and their kin. The window is a range, with its ends as they were written."""

    word: str
    window: Operator | None
    operands: tuple[Node, ...]


class Requirement(Node):
    name: str
    formula: Node
    texts: Mapping[Node, str]
    """How each node of the formula was written."""


class Argument(Node):
    name: str | None
    value: Node


class Call(Node):
    callee: Node
    arguments: tuple[Argument, ...]

    @property
    def name(self) -> str:
        """What is called, without its owner."""
        last = self.callee.name if isinstance(self.callee, Access) else self.callee
        return last.bare if isinstance(last, Name) else ""


Dotted: TypeAlias = tuple[Name, ...]


class TypeName(Node):
    """`collections` holds `list` and `range`, outermost first."""

    collections: tuple[str, ...]
    path: Dotted


class Cast(Node):
    """`.as(T)` or `.is(T)`."""

    word: str
    operand: Node
    type: TypeName


class Trigger(Node):
    """`@event as alias if condition`, or either half."""

    event: Node | None
    condition: Node | None
    alias: str | None = None


class Sample(Node):
    value: Node
    trigger: Trigger
    default: Node | None


class Field(Node):
    """A parameter, a `var`, a method's argument, or, outside any type, a global."""

    name: str
    type: TypeName | None
    default: Node | None = None
    modifiers: tuple[Node, ...] = ()
    variable: bool = False


class Event(Node):
    name: str
    arguments: tuple[Field, ...]
    trigger: Trigger | None


class External(Node):
    path: Dotted
    arguments: tuple[Argument, ...]


class Method(Node):
    """`body` is an expression or an External, or else the word `undefined`."""

    name: str
    arguments: tuple[Field, ...]
    result: TypeName | None
    overrides: bool
    body: Node | str


class Keep(Node):
    condition: Node
    default: bool


class Application(Node):
    """A call on a line of its own: a modifier, `cover`, `record` or `remove_default`."""

    call: Call
    label: str | None = None

    @property
    def keyword(self) -> str | None:
        plain = isinstance(self.call.callee, Name) and self.call.callee.text
        return self.call.name if plain in ("cover", "record", "remove_default") else None


class Directive(Node):
    """`do`, `on`, `wait`, `until`, `emit` or `call`."""

    word: str
    parts: tuple[Node, ...]
    label: str | None = None


class Step(Node):
    """A composition if it has `steps`, else an invocation."""

    call: Call
    steps: tuple[Node, ...]
    modifiers: tuple[Node, ...]
    label: str | None = None


class Import(Node):
    target: str
    quoted: bool


class Namespace(Node):
    name: str
    uses: Dotted


class Export(Node):
    names: Dotted


class Physical(Node):
    """The declaration of a unit, if it is `of` a type, or else of a physical type."""

    name: Name
    of: Name | None
    arguments: tuple[Argument, ...]


class Enum(Node):
    name: Name
    values: tuple[Argument, ...]
    """A member without a number of its own is an argument without a name."""
    extends: bool


class Structure(Node):
    """`kind` is its keyword: struct, actor, scenario, action, modifier or extend."""

    kind: str
    path: Dotted
    members: tuple[Node, ...]
    parent: Dotted = ()
    """What it inherits, or what a modifier is `of`."""
    condition: Node | None = None
