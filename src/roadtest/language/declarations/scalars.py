"""Declarations of physical types, units and enums."""

import math

from roadtest.core.errors import InputError, Location, suggest
from roadtest.core.units import UNITS, Dimension, Unit, describe
from roadtest.language.declarations.types import Enumeration, Number, Type
from roadtest.language.limits import ENUM_MEMBERS, at_most
from roadtest.language.parsing.syntax import Enum, Literal, Name, Physical

_ROUNDING = 1e-3


def read_si(declaration: Physical) -> Unit:
    """What `SI(...)` says."""
    known = [*Dimension._fields, *(("factor", "offset") if declaration.of else ())]
    given: dict[str, float] = {}
    for argument in declaration.arguments:
        name, node = argument.name or "", argument.value
        if name not in known or name in given:
            cause = f"'{name}' is given twice" if name in given else f"SI(...) has no argument '{name}'"
            raise InputError(cause, argument.location, suggest(name, set(known) - given.keys()))
        kinds = (int,) if name in Dimension._fields else (int, float)
        if not isinstance(node, Literal) or node.unit or type(node.value) not in kinds:
            remedy = "Write, for example, SI(m: 1, s: -1, factor: 0.5)."
            raise InputError(f"'{name}' must be a plain number, and an exponent whole", node.location, remedy)
        given[name] = float(node.value)
    factor, offset = given.pop("factor", 1.0), given.pop("offset", 0.0)
    if not (0 < factor < math.inf and math.isfinite(offset)):
        raise InputError("a unit's factor must be finite and above 0", declaration.location, "Correct it.")
    dimension = Dimension(**{base: int(power) for base, power in given.items()})
    return Unit(declaration.name.bare, dimension, factor, offset)


class Units:
    """The built-in units and the user's. They share one name space."""

    def __init__(self) -> None:
        self._units = dict(UNITS)
        self._disputed: dict[str, Location] = {}

    def declare(self, declaration: Physical, of: Type) -> None:
        unit = read_si(declaration)
        if of != Number(unit.dimension):
            cause = f"the exponents of '{unit.name}' measure {describe(unit.dimension)}, not {of}"
            raise InputError(cause, declaration.location, "Give it the exponents of its type.")
        known = self._units.setdefault(unit.name, unit)
        numbers = ((known.factor, unit.factor), (known.offset, unit.offset))
        if known.dimension != unit.dimension or not all(
            math.isclose(*pair, rel_tol=_ROUNDING) for pair in numbers
        ):
            self._disputed[unit.name] = declaration.location

    def find(self, name: str, location: Location, wanted: Type | None = None) -> Unit:
        if name not in self._units:
            raise InputError(f"unknown unit '{name}'", location, suggest(name, self.names(wanted)))
        unit = self._units[name]
        if name in self._disputed:
            cause = f"the unit '{name}' is declared again at {self._disputed[name]}, with another meaning"
            remedy = f"Remove that declaration: 1{name} is {unit.to_si(1):g} {unit.dimension.symbol}."
            raise InputError(cause, location, remedy)
        return unit

    def names(self, wanted: Type | None) -> list[str]:
        fitting = [name for name, unit in self._units.items() if Number(unit.dimension) == wanted]
        return fitting or list(self._units)


def add_members(enum: Enumeration, declaration: Enum) -> None:
    at_most(
        ENUM_MEMBERS, len(enum.numbers) + len(declaration.values), "members in one enum", declaration.location
    )
    names_by_number = {enum.numbers[member]: member for member in enum.members}
    following = max(enum.numbers.values(), default=-1) + 1
    for value in declaration.values:
        match value.name, value.value:
            case None, Name(bare=name):
                number, following = following, following + 1
            case str(name), Literal(value=int(number), unit=None) if number >= 0:
                following = number + 1
            case str(name), Name(bare=other) if other in enum.numbers:
                number = enum.numbers[other]
            case _:
                remedy = "Give a whole number from 0, or an earlier member."
                raise InputError(f"'{value.name}' cannot have this value", value.value.location, remedy)
        if name in enum.numbers:
            raise InputError(
                f"'{enum}' already has a member '{name}'", value.location, "Remove one of the two."
            )
        enum.numbers[name] = number
        names_by_number.setdefault(number, name)
    enum.members = tuple(names_by_number.values())
