"""Reading an oracle's TOML file, and changing its decisions."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from roadtest.core.errors import InputError, Location, suggest
from roadtest.core.settings_files import MOST_LEVELS, locate_keys, parse_toml, read_toml
from roadtest.core.validation import Locator, validated
from roadtest.perception.checklist.definition import WITHOUT_EFFECT, Oracle
from roadtest.perception.checklist.items import SECTIONS

_CHANGED = ", changed"
_HELP = "`roadtest perception oracle NAME --toml` prints an oracle to begin from."


def load_oracle(source: str, presets: Mapping[str, Path], within: tuple[Path, ...] = ()) -> Oracle:
    """A preset or a file. `within` holds the files that extend this one."""
    path = presets.get(source) or (within[-1].parent / source if within else Path(source))
    asked_at = Location(str(within[-1]) if within else "--oracle")
    if not path.is_file():
        raise InputError(f"'{source}' is neither a file nor a preset", asked_at, suggest(source, presets))
    if path.resolve() in [file.resolve() for file in within]:
        raise InputError(f"'{source}' extends itself", asked_at, "Remove one of the lines with extends.")
    if len(within) >= MOST_LEVELS:
        raise InputError(
            f"more than {MOST_LEVELS} oracles extend each other", asked_at, "Merge some of them."
        )
    text, declared = read_toml(path, "the oracle", _HELP)

    def locate(keys: list[str]) -> Location:
        return locate_keys(path, text, keys)

    parent = declared.pop("extends", None)
    base = {} if parent is None else _declared(load_oracle(str(parent), presets, (*within, path)))
    return _checked(_merged(base | {"name": path.stem, "description": ""}, declared), path.parent, locate)


def changed(oracle: Oracle, changes: Mapping[str, Any]) -> Oracle:
    """`changes` maps keys such as `distance.threshold` to values, or to text as TOML writes them."""
    declared: dict[str, Any] = {}
    for name, value in changes.items():
        section, _, key = name.partition(".")
        if not key or "." in key:
            raise InputError(
                f"'{name}' is not SECTION.KEY",
                Location("--set"),
                "Write it like distance.threshold=1.5m, or areas.range='{car=60, bus=80}'.",
            )
        if section not in SECTIONS:
            raise InputError(f"unknown section '{section}'", Location("--set"), suggest(section, SECTIONS))
        declared.setdefault(section, {})[key] = _parsed(value) if isinstance(value, str) else value
    if not declared:
        return oracle
    merged = _merged(_declared(oracle), declared)
    if any(name.partition(".")[2] not in WITHOUT_EFFECT for name in changes):
        merged["name"] = oracle.name.removesuffix(_CHANGED) + _CHANGED
    return _checked(merged, Path(), lambda _: Location("--set"))


def _declared(oracle: Oracle) -> dict[str, Any]:
    return oracle.model_dump(exclude_unset=True)


def _parsed(text: str) -> Any:
    try:
        return parse_toml(f"value = {text}", "--set", _HELP)["value"]
    except InputError:
        return text


def _merged(base: dict[str, Any], own: dict[str, Any]) -> dict[str, Any]:
    merged = base | own
    for name, section in own.items():
        if isinstance(section, dict) and isinstance(inherited := base.get(name), dict):
            merged[name] = inherited | section
            # The inherited words may describe the decision that has been replaced.
            keys = [key for key in section if key not in WITHOUT_EFFECT]
            if inherited.get("text") and keys and "text" not in section:
                merged[name]["text"] += f" (Written before a change of {', '.join(keys)}.)"
    return merged


def _checked(declared: dict[str, Any], folder: Path, locate: Locator) -> Oracle:
    for section, key in (("distance", "function"), ("areas", "map")):
        value = declared[section].get(key) if isinstance(declared.get(section), dict) else None
        if isinstance(value, str) and (key == "map" or ".py:" in value):
            name, colon, function = (value, "", "") if key == "map" else value.rpartition(":")
            if not (folder / name).is_file():
                raise InputError(
                    f"{section}.{key}: there is no file '{name}'",
                    locate([section, key]),
                    "A path in an oracle starts from the oracle's own folder.",
                )
            declared[section][key] = f"{(folder / name).resolve()}{colon}{function}"
    return validated(Oracle, declared, locate, _HELP)
