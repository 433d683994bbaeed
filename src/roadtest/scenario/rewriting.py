"""Going through a scenario, or any part of one."""

from collections.abc import Callable, Iterator
from dataclasses import fields, is_dataclass, replace
from typing import Any, TypeVar, cast

from roadtest.core.units import Unit
from roadtest.logic.expression import Constant, Expression, Operation, leaves, substitute
from roadtest.scenario.model import Origin, ValueType

Part = TypeVar("Part")


def _is_record(part: object) -> bool:
    return is_dataclass(part) and not isinstance(part, type | Origin | ValueType | Unit | Constant)


def rewrite(part: Part, change: Callable[[Any], Any]) -> Part:
    """The part with `change` applied to each record and each leaf of an expression, inner ones first."""
    whole: Any = part
    if isinstance(whole, Operation):
        whole = substitute(whole, lambda leaf: rewrite(leaf, change))
    elif type(whole) is tuple:
        whole = tuple(rewrite(each, change) for each in whole)
    elif _is_record(whole):
        parts = {each.name: rewrite(getattr(whole, each.name), change) for each in fields(whole)}
        whole = change(replace(whole, **parts))
    return cast(Part, whole)


def leaves_in(part: Any) -> Iterator[Expression]:
    if isinstance(part, Operation):
        part = tuple(leaves(part))
    if type(part) is tuple:
        for each in part:
            yield from leaves_in(each)
    elif _is_record(part):
        yield from [part] if isinstance(part, Expression) else []
        yield from leaves_in(tuple(getattr(part, each.name) for each in fields(part)))
