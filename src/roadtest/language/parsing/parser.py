"""The Lark parser, and its cache."""

import gc
from collections.abc import Iterator
from copy import copy
from functools import cache
from pathlib import Path
from typing import Any

from lark import Lark, Token, UnexpectedInput, UnexpectedToken
from lark.indenter import Indenter

from roadtest.core.files import private_cache
from roadtest.language.parsing.messages import explain
from roadtest.language.parsing.source import Source
from roadtest.language.parsing.statements import StatementBuilder
from roadtest.language.parsing.syntax import Node


class Blocks(Indenter):
    NL_type = "_NEWLINE"
    OPEN_PAREN_types = ["LPAR", "LSQB"]  # noqa: RUF012
    CLOSE_PAREN_types = ["RPAR", "RSQB"]  # noqa: RUF012
    INDENT_type = "_INDENT"
    DEDENT_type = "_DEDENT"
    tab_len = 8

    def process(self, stream: Iterator[Token]) -> Iterator[Token]:
        # The parser is shared, so each text counts its levels in a copy.
        return Indenter.process(copy(self), stream)  # type: ignore[no-untyped-call,no-any-return]

    def handle_NL(self, token: Token) -> Iterator[Token]:
        # Lark takes a tab as 8 spaces; the standard has tab stops.
        indentation = token.rpartition("\n")[2].replace("\f", "").expandtabs(self.tab_len)
        width, levels = len(indentation), self.indent_level
        if not self.paren_level and width < levels[-1] and width not in levels:
            raise UnexpectedToken(token.update(type="_MISALIGNED"), set())  # type: ignore[no-untyped-call]
        return super().handle_NL(token.update(value="\n" + indentation) if "\t" in token else token)


def _cache_file(name: str) -> str | bool:
    """Lark's cache is a pickle, so it is kept only where no other user can write."""
    folder = private_cache("grammar")
    return str(folder / f"{name}.pickle") if folder else False


def load_grammar(name: str, **options: Any) -> Lark:
    """The parser of a grammar that builds on that of expressions."""
    files = [Path(__file__).with_name(f"{each}.lark") for each in ("expressions", name)]
    grammar = "\n".join(file.read_text(encoding="utf-8") for file in files)
    return Lark(grammar, parser="lalr", cache=_cache_file(name), **options)


def build_parser() -> Lark:
    return load_grammar("scenarios", start="file", postlex=Blocks())


_parser = cache(build_parser)


def parse(source: Source) -> tuple[Node, ...]:
    # A tree has no cycles, and looking for them takes nearly half the time of a long file.
    collecting = gc.isenabled()
    gc.disable()
    try:
        statements: tuple[Node, ...] = StatementBuilder(source.name).build(
            _parser().parse(source.text + "\n")
        )
    except UnexpectedInput as error:
        raise explain(error, source) from None
    finally:
        if collecting:
            gc.enable()
    return statements
