"""Builds the syntax tree of a scenario file: one method for each rule of `scenarios.lark`."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import pairwise
from typing import Any

from lark import Token

from roadtest.core.errors import InputError, suggest
from roadtest.language.limits import FIELDS_IN_A_LINE, at_most
from roadtest.language.parsing.expressions import ExpressionBuilder
from roadtest.language.parsing.source import require_msdl
from roadtest.language.parsing.syntax import (
    Access,
    Application,
    Argument,
    Call,
    Directive,
    Dotted,
    Enum,
    Event,
    Export,
    External,
    Field,
    Import,
    Keep,
    Method,
    Name,
    Namespace,
    Node,
    Operator,
    Physical,
    Sample,
    Step,
    Structure,
    Trigger,
    TypeName,
)

Nodes = tuple[Node, ...]
OPERATORS = ("serial", "parallel", "one_of")


def check_members(kind: str, members: Iterable[Node]) -> None:
    """Refuses behaviour in a type that cannot have any."""
    for member in members:
        if isinstance(member, Directive) and (
            kind in ("struct", "actor") or (kind, member.word) == ("modifier", "do")
        ):
            what = f"'{member.word}'"
        elif isinstance(member, Application) and not member.keyword and kind in ("struct", "actor"):
            what = f"the modifier '{member.call.name}'"
        else:
            continue
        raise InputError(f"{what} cannot stand in this {kind}", member.location, "Move it into a scenario.")


def _flat(parts: Iterable[Node | Nodes]) -> Nodes:
    """`a, b: T` declares several fields."""
    return tuple(node for part in parts for node in (part if isinstance(part, tuple) else (part,)))


class StatementBuilder(ExpressionBuilder):
    def file(self, *parts: Node | Nodes) -> Nodes:
        statements = _flat(parts)
        for earlier, later in pairwise(statements):
            if isinstance(later, Import) and not isinstance(earlier, Import):
                raise InputError("imports must come first", later.location, "Move it to the top of the file.")
        return statements

    def import_(self, word: Token, target: Token | Dotted) -> Node:
        if isinstance(target, Token):
            return Import(self.at(word), str(self.string(target).value), quoted=True)
        return Import(self.at(word), ".".join(name.text for name in target), quoted=False)

    def namespace(self, name: Token, uses: Dotted | None) -> Node:
        return Namespace(self.at(name), self.word(name).text, uses or ())

    def export(self, word: Token, *names: Token) -> Node:
        return Export(self.at(word), self.dotted(*names))

    def physical_type(self, name: Token, arguments: tuple[Argument, ...]) -> Node:
        return Physical(self.at(name), self.word(name), None, arguments)

    def unit(self, name: Token, of: Token, arguments: tuple[Argument, ...]) -> Node:
        return Physical(self.at(name), self.word(name), self.word(of), arguments)

    def enum(self, name: Token, values: tuple[Argument, ...]) -> Node:
        return Enum(self.at(name), self.word(name), values, extends=False)

    def enum_extension(self, path: Dotted, values: tuple[Argument, ...]) -> Node:
        name = Name(path[0].location, ".".join(part.text for part in path))
        return Enum(name.location, name, values, extends=True)

    def enum_value(self, name: Token, number: Node | None) -> Argument:
        member = self.word(name)
        return Argument(member.location, member.bare if number else None, number or member)

    def structure(
        self, kind: Token, path: Dotted, parent: Dotted | None, condition: Node | None, members: Nodes
    ) -> Node:
        if condition and not (parent and isinstance(condition, Operator) and condition.symbol == "=="):
            remedy = "Declare fields in the body. A condition reads 'inherits parent(field == value)'."
            raise InputError(f"unexpected brackets after this {kind}'s name", condition.location, remedy)
        return self._structure(str(kind), path, members, parent or (), condition)

    def modifier(self, path: Dotted, of: Dotted | None, members: Nodes) -> Node:
        return self._structure("modifier", path, members, of or ())

    def extension(self, path: Dotted, members: Nodes) -> Node:
        return self._structure("extend", path, members)

    def _structure(
        self, kind: str, path: Dotted, members: Nodes, parent: Dotted = (), condition: Node | None = None
    ) -> Node:
        for name in (path, parent):
            if extra := name[1 if kind in ("struct", "actor") else 2 :]:
                raise InputError(
                    "this name has too many parts", extra[0].location, "Remove the '.' before it."
                )
        check_members(kind, members)
        return Structure(path[0].location, kind, path, members, parent, condition)

    def field(self, names: Dotted, of: TypeName, default: Node | None, modifiers: Nodes) -> Nodes:
        at_most(FIELDS_IN_A_LINE, len(names), "fields in one declaration", of.location)
        for member in modifiers:
            if not isinstance(member, Keep) and not (isinstance(member, Application) and member.keyword):
                remedy = "Only keep, remove_default, cover and record can."
                raise InputError("this cannot stand in a field's 'with:'", member.location, remedy)
        return tuple(Field(name.location, name.bare, of, default, modifiers) for name in names)

    def variable(self, names: Dotted, of: TypeName, default: Node | None) -> Nodes:
        return tuple(Field(name.location, name.bare, of, default, variable=True) for name in names)

    def sampled(self, name: Token, sample: Sample) -> Node:
        require_msdl(self.at(name), f"'!{name} :='", f"'var {name}: TYPE = sample(...)'")
        return Field(self.at(name), self.word(name).bare, None, sample, variable=True)

    def sample(self, word: Token, value: Node, trigger: Trigger, default: Node | None) -> Node:
        return Sample(self.at(word), value, trigger, default)

    def event(self, name: Token, arguments: tuple[Field, ...] | None, trigger: Trigger | None) -> Node:
        return Event(self.at(name), self.word(name).bare, arguments or (), trigger)

    def trigger(self, event: Node, alias: Token | None, condition: Node | None) -> Node:
        if alias and not condition:
            raise InputError("'as' needs a condition", self.at(alias), f"Write 'as {alias} if ...'.")
        return Trigger(event.location, event, condition, self.word(alias).bare if alias else None)

    def condition(self, condition: Node) -> Node:
        return Trigger(condition.location, None, condition)

    def method(
        self,
        name: Token,
        arguments: tuple[Field, ...],
        result: TypeName | None,
        only: Token | None,
        body: Node | str,
    ) -> Node:
        return Method(self.at(name), self.word(name).bare, arguments, result, bool(only), body)

    def undefined(self) -> str:
        return "undefined"

    def external(self, path: Dotted, arguments: tuple[Argument, ...]) -> Node:
        return External(path[0].location, path, arguments)

    def formal(self, name: Token, of: TypeName, default: Node | None) -> Node:
        return Field(self.at(name), self.word(name).bare, of, default)

    def keep(self, word: Token, strength: Token | None, condition: Node) -> Node:
        return Keep(self.at(word), condition, strength == "default")

    def application(self, call: Call) -> Node:
        return Application(call.location, call)

    def labelled_application(self, label: Token, application: Application) -> Node:
        return replace(application, label=self.word(label).bare)

    def labelled_member(self, labels: Dotted, modifier: TypeName, arguments: tuple[Argument, ...]) -> Node:
        if len(labels) > 1 or modifier.collections:
            raise InputError("unexpected '(' after a type", modifier.location, "Remove the brackets.")
        callee: Node = modifier.path[0]
        for name in modifier.path[1:]:
            callee = Access(modifier.location, callee, name)
        return Application(modifier.location, Call(modifier.location, callee, arguments), labels[0].bare)

    def directive(self, word: Token, *parts: Node) -> Node:
        return Directive(self.at(word), str(word), parts)

    def labelled(self, label: Token, behavior: Node) -> Node:
        if isinstance(behavior, Directive):
            return replace(behavior, label=self.word(label).bare)
        assert isinstance(behavior, Step)
        return replace(behavior, location=self.at(label), label=self.word(label).bare)

    def invocation(self, call: Call, modifiers: Nodes) -> Node:
        return Step(call.location, call, (), modifiers)

    def composition(self, head: Token | Call, steps: Nodes, modifiers: Nodes | None) -> Node:
        call = Call(self.at(head), self.word(head), ()) if isinstance(head, Token) else head
        plain = isinstance(call.callee, Name)
        if plain and call.name == "mix":
            require_msdl(call.location, "'mix'", "'parallel(overlap: any)'")
        elif not plain or call.name not in OPERATORS:
            remedy = suggest(call.name, OPERATORS) if plain else "Write 'with:' to modify an action."
            raise InputError(f"'{call.name}' is not a composition operator", call.location, remedy)
        return Step(call.location, call, steps, modifiers or ())

    def _all(self, *parts: Node | Nodes) -> Nodes:
        return _flat(parts)

    def _only(self, part: Any) -> Any:
        return part

    body = with_block = steps = signature = enum_values = _all
    global_ = by_expression = _only
    do = on = until = directive
    names = ExpressionBuilder.dotted
