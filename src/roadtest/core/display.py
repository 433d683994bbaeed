"""How a result shows itself: a small card in a notebook, and one line at a prompt."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from html import escape
from pathlib import PurePath
from typing import Any, cast

from roadtest.core.text import printable, shortened

_COLOURS = {"passed": "#17794a", "failed": "#c4271d", "not_reached": "#9a6200", "error": "#7a3db8"}
_MOST_FACTS, _MOST_ROWS, _MOST_COLUMNS, _MOST_LETTERS, _MOST_IN_LINE = 16, 12, 10, 300, 8
_CELL = "padding:2px 14px 2px 0;text-align:left;vertical-align:top;background:none;border:0"

Table = Sequence[Sequence[object]]
"""The heads, and then the rows."""


@dataclass(frozen=True, slots=True)
class Glance:
    """What matters most of a result."""

    facts: Mapping[str, object] = field(default_factory=dict)
    tables: Sequence[Table] = ()
    tone: str = "none"
    """The verdict whose colour the word takes."""
    word: str = ""
    text: str = ""
    """Why, in a sentence or two."""


BY_STATUS = (
    ("passed", "Passed"),
    ("failed", "Fell short"),
    ("error", "Bad input"),
    ("not_reached", "No verdict"),
)
"""The tone and the word of each exit status."""


class Shown:
    """A base for results. By default one shows the plain values of its `to_json`."""

    __slots__ = ()

    def __init_subclass__(cls) -> None:
        # A dataclass keeps only a `__repr__` that is in the class itself.
        cls.__repr__ = Shown.__repr__  # type: ignore[method-assign]

    def glance(self) -> Glance:
        return Glance(plain_values(cast(Any, self).to_json()))

    def __repr__(self) -> str:
        own = self.glance()
        facts = [f"{name}={_text(value, 60)}" for name, value in own.facts.items()][:_MOST_IN_LINE]
        line = ", ".join(filter(None, [own.word, *facts])).replace("\n", " ")
        return f"<{type(self).__name__}{': ' * bool(line)}{printable(line)}>"

    def _repr_html_(self) -> str:
        # Styles are inline and the text's colour is the notebook's, so nothing leaks and a dark theme works.
        own = self.glance()
        colour = _COLOURS.get(own.tone, "#5b6675")
        badge = f"padding:2px 8px;border-radius:4px;color:#fff;background:{colour}"
        head = f'<b style="{badge}">{_html(own.word or type(self).__name__)}</b> {_html(own.text)}'
        facts = _table(list(own.facts.items()), _MOST_FACTS, headed=False)
        tables = "".join(_table(table, _MOST_ROWS + 1, headed=True) for table in own.tables if len(table) > 1)
        frame = f"padding:6px 12px;border-left:4px solid {colour};overflow-x:auto"
        # The classes keep MathJax from reading what lies between two dollar signs as a formula.
        return f'<div class="tex2jax_ignore mathjax_ignore" style="{frame}">{head}{facts}{tables}</div>'


def plain_values(values: Mapping[str, object]) -> dict[str, object]:
    """Those that fit in a cell."""
    return {name: own for name, own in values.items() if isinstance(own, str | int | float | PurePath)}


def tabled(records: Iterable[Mapping[str, object]], *heads: str) -> Table:
    """These keys of each record, or else all that have a plain value in some record."""
    records = list(records)
    names = heads or list(dict.fromkeys(name for record in records for name in plain_values(record)))
    return [names, *([record.get(name) for name in names] for record in records)]


def _table(rows: Table, most: int, headed: bool) -> str:
    lines = []
    for index, row in enumerate(rows[:most]):
        tag = "th" if headed and not index else "td"
        lines.append("".join(f'<{tag} style="{_CELL}">{_html(own)}</{tag}>' for own in row[:_MOST_COLUMNS]))
    if len(rows) > most:
        lines.append(f'<td colspan="{_MOST_COLUMNS}" style="{_CELL}">and {len(rows) - most:,} more</td>')
    body = "".join(f'<tr style="background:none">{line}</tr>' for line in lines)
    return f'<table style="margin:8px 0 0;border:0;table-layout:auto">{body}</table>' * bool(rows)


def _html(value: object) -> str:
    return escape(printable(_text(value, _MOST_LETTERS)))


def _text(value: object, most: int) -> str:
    if isinstance(value, float):
        return f"{value:,.0f}" if 1e4 <= abs(value) < 1e15 else f"{value:.4g}"
    return "undefined" if value is None else shortened(str(value), most)
