"""One list's objects as columns, each worked out when it is first asked for."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from roadtest.core.arrays import Floats, Mask
from roadtest.core.errors import InputError, Location
from roadtest.core.objects import CLASS_PROBABILITY, MEASURED, ObjectList

Column: TypeAlias = NDArray[Any]
_JSON = (".json", ".json.gz")
"""Files whose `line` counts boxes."""


def wrapped(angle: Floats, period: float | Floats = 2 * np.pi) -> Floats:
    return np.asarray(angle - period * np.rint(angle / period))


class Boxes:
    """`boxes["x"]` is a column; NaN is an unknown value. The column `row` points into the source's table."""

    def __init__(self, source: ObjectList, role: str, size: int) -> None:
        self.source = source
        self.role = role
        """`reference` or `output`."""
        self._size = size
        self._columns: dict[str, Column] = {}
        self._recipes: dict[str, Callable[[], Column]] = {}

    def __len__(self) -> int:
        return self._size

    def __contains__(self, name: str) -> bool:
        return name in self._columns or name in self._recipes

    def __getitem__(self, name: str) -> Column:
        if name not in self._columns:
            self._columns[name] = self._recipes.pop(name)()
        return self._columns[name]

    def __setitem__(self, name: str, values: Column) -> None:
        self._columns[name] = values
        self._recipes.pop(name, None)

    @property
    def names(self) -> list[str]:
        return [*self._columns, *self._recipes]

    def derive(self, name: str, recipe: Callable[[], Column]) -> None:
        self._columns.pop(name, None)
        self._recipes[name] = recipe

    def has(self, *names: str) -> bool:
        return all(name in self for name in names)

    def given(self, name: str) -> bool:
        """Whether the list itself has the column, rather than an estimate of it."""
        return name in self.source.table.columns

    def filled(self, name: str, default: float = 0.0) -> Floats:
        """A fresh copy of a column, with a default for whatever is unknown."""
        if name not in self:
            return np.full(len(self), default)
        return np.where(np.isnan(self[name]), default, self[name])

    def known(self, names: Iterable[str]) -> Mask:
        known = np.ones(len(self), np.bool_)
        for name in names:
            known &= ~np.isnan(self[name]) if name in self else False
        return known

    def require(self, names: Iterable[str], among: Mask, purpose: str, remedy: str = "") -> None:
        for name in names:
            if (unknown := among & ~self.known([name])).any():
                whose = "this object" if name in self else f"the {self.role}"
                usual = f"Fill it in, or name its column with --{self.role}-column {name}=YOURS."
                raise self.error(
                    int(unknown.argmax()), f"{whose} has no {name}, which {purpose} needs", remedy or usual
                )
            if name not in self:
                self[name] = np.full(len(self), np.nan)

    def error(self, index: int, cause: str, remedy: str) -> InputError:
        place = self.source.location(int(self["row"][index]))
        if place.line and place.file.lower().endswith(_JSON):
            return InputError(f"box {place.line:,} of the file: {cause}", Location(place.file), remedy)
        return InputError(cause, place, remedy)

    def place(self, index: int) -> str:
        place = self.source.location(int(self["row"][index]))
        return f"box {place.line:,}" if place.file.lower().endswith(_JSON) else str(place)

    def take(self, rows: Column) -> "Boxes":
        return self._view(len(rows), lambda name: self[name].take(rows))

    def blend(self, earlier: Column, later: Column, weight: Floats) -> "Boxes":
        """Objects between two rows each. What cannot be mixed is the later row's."""

        between = np.flatnonzero(earlier != later)
        earlier, later, weight = earlier[between], later.astype(np.int32), weight[between]

        def mixed(name: str) -> Column:
            # Only the result is kept, or every column would be in memory twice.
            source = self._columns[name] if name in self._columns else self._recipes[name]()
            column = source[later]
            first, second = source[earlier], column[between]
            if name == "heading":
                column[between] = first + weight * wrapped(second - first)
            elif name in MEASURED or name.startswith(CLASS_PROBABILITY):
                column[between] = (1 - weight) * first + weight * second
            return np.asarray(column)

        return self._view(len(later), mixed)

    def _view(self, size: int, column: Callable[[str], Column]) -> "Boxes":
        view = Boxes(self.source, self.role, size)
        view._recipes = {name: partial(column, name) for name in self.names}
        return view
