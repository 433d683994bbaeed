"""Checking the tables of a settings file against a model, and saying where they are wrong."""

from collections.abc import Callable, Iterator
from typing import Any, TypeAlias, TypeVar, get_args

from pydantic import BaseModel, ValidationError

from roadtest.core.errors import InputError, Location, suggest

Locator: TypeAlias = Callable[[list[str]], Location]
"""From the keys that lead to a value to where it is written."""
_Model = TypeVar("_Model", bound=BaseModel)


def validated(model: type[_Model], declared: dict[str, Any], locate: Locator, help: str) -> _Model:
    """A check of the whole model may begin its message with the key that it is about, and a colon."""
    try:
        return model.model_validate(declared)
    except ValidationError as error:
        # A misspelt key explains the one that is missing.
        first = min(error.errors(), key=lambda own: own["type"] != "extra_forbidden")
        # A value that stands for every key of a table has been put under "*".
        keys = [part for part in first["loc"] if isinstance(part, str) and part != "*"]
        if first["type"] == "extra_forbidden":
            remedy = suggest(keys[-1], _known_keys(model, keys[:-1]))
            raise InputError(f"unknown key '{'.'.join(keys)}'", locate(keys), remedy) from error
        message = first["msg"].removeprefix("Value error, ")
        cause = f"{'.'.join(keys)}: {message}" if keys else message
        raise InputError(cause, locate(keys or message.partition(":")[0].split(".")), help) from error


def _known_keys(model: type[BaseModel], keys: list[str]) -> list[str]:
    for key in keys:
        if field := model.model_fields.get(key):
            model = next(_models_in(field.annotation), model)
    return list(model.model_fields)


def _models_in(annotation: Any) -> Iterator[type[BaseModel]]:
    if parts := get_args(annotation):
        for part in parts:
            yield from _models_in(part)
    elif isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
