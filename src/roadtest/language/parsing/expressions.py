"""Builds the syntax tree of expressions: one method for each rule of `expressions.lark`."""

import math
import re
from typing import Any

from lark import Token, Tree

from roadtest.core.errors import InputError, Location
from roadtest.language.limits import NESTING, too_deep
from roadtest.language.parsing.source import require_msdl
from roadtest.language.parsing.syntax import (
    Access,
    Argument,
    Call,
    Cast,
    Dotted,
    Literal,
    Name,
    Node,
    Operator,
    TypeName,
)

_WORDS: dict[str, bool | float] = {"true": True, "false": False, "inf": math.inf, "nan": math.nan}
_NUMBER = re.compile(
    r"(?:(0x[0-9a-fA-F]+)|([0-9]+(?![0-9.]|[eE][-+]?[0-9]))|([0-9.]+(?:[eE][-+]?[0-9]+)?))(.*)"
)
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r", "\n": ""}


class ExpressionBuilder:
    def __init__(self, file: str) -> None:
        self._file = file

    def build(self, tree: Tree[Token], depth: int = 0) -> Any:
        if depth > NESTING:
            raise too_deep(self.at(_first_token(tree)))
        parts = [self.build(part, depth + 1) if isinstance(part, Tree) else part for part in tree.children]
        return getattr(self, tree.data)(*parts)

    def at(self, token: Token) -> Location:
        return Location(self._file, token.line or 0, token.column or 0)

    def word(self, token: Token) -> Name:
        return Name(self.at(token), token.replace("|", ""))

    def name(self, token: Token) -> Node:
        return Literal(self.at(token), _WORDS[token]) if token in _WORDS else self.word(token)

    def enum_member(self, enum: Token, member: Token) -> Node:
        return Name(self.at(enum), self.word(member).text, self.word(enum))

    def number(self, token: Token) -> Node:
        match = _NUMBER.fullmatch(token)
        assert match
        hexadecimal, whole, real, unit = match.groups()
        # Testing the length first spares `int` a number with thousands of digits.
        value = (
            float(real or whole)
            if real or len(whole or "") > 99
            else int(whole or hexadecimal, 10 if whole else 16)
        )
        if value >= (math.inf if real else 2**64):
            raise InputError("this number is too large", self.at(token), "Numbers have 64 bits.")
        return Literal(self.at(token), value, unit.replace("|", "").rpartition("::")[2] or None)

    def string(self, token: Token) -> Literal:
        quotes = 3 if token[:3] in ('"""', "'''") else 1
        text = re.sub(r"(?s)\\(.)", lambda match: _ESCAPES.get(match[1], match[1]), token[quotes:-quotes])
        return Literal(self.at(token), text)

    def choice(self, *operands: Node) -> Node:
        return Operator(operands[0].location, "?", operands)

    def binary(self, left: Node, symbol: Token, right: Node) -> Node:
        return Operator(left.location, str(symbol), (left, right))

    def unary(self, symbol: Token, operand: Node) -> Node:
        # The sign is part of a number: -5C is five degrees of frost, not the negative of 278.15 K.
        if symbol != "not" and isinstance(operand, Literal) and not isinstance(operand.value, bool | str):
            return Literal(self.at(symbol), -operand.value if symbol == "-" else operand.value, operand.unit)
        return Operator(self.at(symbol), str(symbol), (operand,))

    def interval(self, bracket: Token, low: Node, high: Node, unit: Token | None) -> Node:
        return Operator(self.at(bracket), "..", self._in_unit((low, high), unit))

    def listing(self, bracket: Token, *parts: Any) -> Node:
        return Operator(self.at(bracket), ",", self._in_unit(parts[:-1], parts[-1]))

    def _in_unit(self, numbers: tuple[Node, ...], unit: Token | None) -> tuple[Node, ...]:
        if unit is None:
            return numbers
        require_msdl(self.at(unit), "a unit after ']'", f"it after each number, as in [1{unit}..5{unit}]")
        measured = []
        for number in numbers:
            if not isinstance(number, Literal) or number.unit or isinstance(number.value, bool | str):
                cause = f"only plain numbers can take the unit '{unit}' after ']'"
                raise InputError(cause, number.location, "Give each number its own unit.")
            measured.append(Literal(number.location, number.value, str(unit)))
        return tuple(measured)

    def access(self, owner: Node, name: Token) -> Node:
        return Access(owner.location, owner, self.word(name))

    def cast(self, operand: Node, word: Token, target: TypeName) -> Node:
        return Cast(operand.location, str(word), operand, target)

    def index(self, owner: Node, position: Node) -> Node:
        return Operator(owner.location, "[]", (owner, position))

    def call(self, callee: Node, arguments: tuple[Argument, ...]) -> Node:
        return Call(callee.location, callee, arguments)

    def arguments(self, *given: Node) -> tuple[Argument, ...]:
        arguments: list[Argument] = []
        for node in given:
            if not isinstance(node, Argument) and arguments and arguments[-1].name:
                remedy = "Give it a name too, or move it before the named ones."
                raise InputError("an argument without a name follows a named one", node.location, remedy)
            arguments.append(node if isinstance(node, Argument) else Argument(node.location, None, node))
        return tuple(arguments)

    def named(self, name: Token, within: Token | None, value: Node) -> Argument:
        if within:
            require_msdl(self.at(within), f"'{name}: in'", f"'{name}:' and the range, without 'in'")
        return Argument(self.at(name), self.word(name).bare, value)

    def assigned(self, name: Token, equals: Token, value: Node) -> Argument:
        require_msdl(self.at(equals), f"'{name}='", f"'{name}:' to name an argument, or '==' to compare")
        return self.named(name, None, value)

    def dotted(self, *names: Token) -> Dotted:
        return tuple(map(self.word, names))

    def type(self, *parts: Any) -> TypeName:
        collections, path = tuple(part.split()[0] for part in parts[:-1]), parts[-1]
        if collections not in ((), ("list",), ("range",), ("list", "range")):
            cause = f"there is no {' of '.join(collections[:3])}"
            raise InputError(cause, self.at(parts[0]), "A list may hold ranges; nothing else nests.")
        return TypeName(path[0].location, collections, path)


def _first_token(tree: Tree[Token]) -> Token:
    pending: list[Tree[Token] | Token | None] = [tree]
    while pending:
        part = pending.pop()
        if isinstance(part, Token):
            return part
        pending.extend(reversed(part.children) if part else ())
    return Token("", "")
