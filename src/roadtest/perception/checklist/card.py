"""An oracle's card: what it declares for each item of the checklist."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any

from roadtest.core.display import Glance, Shown
from roadtest.perception.checklist.definition import Oracle
from roadtest.perception.checklist.items import CHECKLIST, SECTIONS
from roadtest.perception.checklist.values import EVERY_CLASS


@dataclass(frozen=True, slots=True)
class Entry:
    """One oracle's answer to one item."""

    declared: bool
    text: str
    """Its own words, or what happens by default."""
    settings: dict[str, Any]
    """As declared, in SI units."""
    in_force: dict[str, Any]
    """With the defaults."""

    @property
    def lines(self) -> list[str]:
        """The settings, a line each, with the numbers rounded for reading."""
        return [
            f"{key} = {toml_value(one)}" if one is value else f"{key}: {toml_value(one)[1:-1]}"
            for key, value in json.loads(
                json.dumps(self.settings), parse_float=lambda own: round(float(own), 4)
            ).items()
            for one in (
                value if value and isinstance(value, list) and isinstance(value[0], dict) else [value]
            )
        ]


@dataclass(frozen=True, slots=True)
class Row:
    section: str
    code: str
    title: str
    entries: tuple[Entry, ...]
    differs: bool


@dataclass(frozen=True, slots=True)
class Card(Shown):
    """One oracle, or two side by side."""

    oracles: tuple[Oracle, ...]

    @property
    def rows(self) -> list[Row]:
        differing = differences(self.oracles[0].in_force, self.oracles[-1].in_force)
        return [
            Row(
                name,
                item.code,
                item.title,
                tuple(_entry(own, name) for own in self.oracles),
                name in differing,
            )
            for name, item in SECTIONS.items()
        ]

    @property
    def fingerprint(self) -> str:
        """Of the first."""
        return self.oracles[0].fingerprint

    @property
    def same(self) -> bool:
        return self.oracles[0].fingerprint == self.oracles[-1].fingerprint

    def to_json(self) -> dict[str, Any]:
        rows = self.rows
        oracles = [
            identity(own)
            | {"items": {row.section: {"code": row.code, **asdict(row.entries[index])} for row in rows}}
            for index, own in enumerate(self.oracles)
        ]
        if len(oracles) == 1:
            return oracles[0]
        return {
            "oracles": oracles,
            "same": self.same,
            "differences": [row.section for row in rows if row.differs],
        }

    def glance(self) -> Glance:
        rows = [
            (row.title, *(own.text for own in row.entries))
            for row in self.rows
            if row.differs or len(self.oracles) == 1
        ]
        heads = ("", *(own.name for own in self.oracles))
        return Glance({own.name: own.fingerprint for own in self.oracles}, [[heads, *rows]])


def undeclared(oracle: Oracle) -> list[str]:
    return [name for name in CHECKLIST if not _entry(oracle, name).declared]


def identity(oracle: Oracle) -> dict[str, Any]:
    return {"name": oracle.name, "fingerprint": oracle.fingerprint, "undeclared": undeclared(oracle)}


def differences(first: Mapping[str, Any], second: Mapping[str, Any]) -> list[str]:
    """The sections in which two oracles' `in_force` differ."""
    return [name for name in SECTIONS if first.get(name) != second.get(name)]


def as_toml(oracle: Oracle) -> str:
    """One file that declares the same, with a hint for each item that is still open."""
    lines = [f"name = {toml_value(oracle.name)}", f"description = {toml_value(oracle.description)}"]
    for name, item in SECTIONS.items():
        declared = {key: value for key, value in oracle.declared(name).items() if value is not None}
        lines += ["", f"[{name}]  # {item.code} {item.title}".replace("#  ", "# ")]
        lines += [f"{key} = {toml_value(value)}" for key, value in declared.items()]
        lines += [f"# Undeclared. {item.default}"] * (not declared)
    return "\n".join(lines) + "\n"


def toml_value(value: Any) -> str:
    if isinstance(value, dict):
        if list(value) == [EVERY_CLASS] and not isinstance(value[EVERY_CLASS], str):
            return toml_value(value[EVERY_CLASS])
        pairs = (
            f"{key if key.isascii() and key.isidentifier() else toml_value(key)} = {toml_value(own)}"
            for key, own in value.items()
            if own is not None
        )
        return f"{{{', '.join(pairs)}}}"
    if isinstance(value, list):
        return f"[{', '.join(map(toml_value, value))}]"
    return json.dumps(value, ensure_ascii=False)


def _entry(oracle: Oracle, section: str) -> Entry:
    settings = oracle.declared(section)
    text = " ".join(settings.pop("text", "").split())
    declared = bool(text or settings)
    return Entry(
        declared, text if declared else SECTIONS[section].default, settings, oracle.in_force[section]
    )
