"""The unit and the bucket boundaries of a coverage item."""

import math
from itertools import pairwise

from roadtest.core.errors import InputError, Location
from roadtest.core.units import NUMBER, Unit, describe
from roadtest.language.declarations.types import FLOAT, Number, ScalarType
from roadtest.language.limits import ITEM_BUCKETS, at_most
from roadtest.language.lowering.arguments import Arguments
from roadtest.language.lowering.evaluation import constant, evaluate
from roadtest.language.lowering.operators import as_scalar, mismatch, number
from roadtest.language.lowering.values import Range, Value
from roadtest.language.parsing.syntax import Name

_PLAIN = Unit("", NUMBER)


def unit_of(arguments: Arguments, of: ScalarType) -> Unit | None:
    units = arguments.scope.program.units
    physical = isinstance(of, Number) and of.dimension != NUMBER
    choices = f"Write, for example, 'unit: {min(units.names(of), key=len)}'." if physical else "Remove it."
    if "unit" not in arguments:
        if physical:
            raise InputError(f"an item of the type {of} needs a unit", arguments.call.location, choices)
        return None
    node = arguments["unit"]
    if not isinstance(node, Name):
        raise InputError("this is not the name of a unit", node.location, choices)
    unit = units.find(node.bare, node.location, of)
    if Number(unit.dimension) != of:
        raise InputError(
            f"'{unit.name}' measures {describe(unit.dimension)}, not {of}", node.location, choices
        )
    return unit


def edges_of(arguments: Arguments, of: ScalarType, unit: Unit | None) -> tuple[float, ...]:
    """In SI units; empty if the item states none."""
    arguments.one_of("buckets", "every")
    given = arguments.one_of("buckets", "range")
    if given is None and "every" not in arguments:
        return ()
    node, unit = arguments[given or "range"], unit or _PLAIN
    if not isinstance(of, Number):
        raise InputError(
            f"an item of the type {of} has a bucket for each value", node.location, "Remove this."
        )
    value = evaluate(node, arguments.scope)
    if given == "buckets" and isinstance(value, list):
        edges = [_in_unit(each, unit, arguments, node.location) for each in value]
    elif given == "range" and isinstance(value, Range):
        edges = [_in_unit(each, unit, arguments, node.location) for each in (value.low, value.high)]
    else:
        raise mismatch("list" if given == "buckets" else "range", value, node.location)
    if len(edges) < 2 or not all(-math.inf < low < high < math.inf for low, high in pairwise(edges)):
        remedy = "Give at least two finite numbers, each above the one before."
        raise InputError("these boundaries leave a bucket empty or endless", node.location, remedy)
    if "every" in arguments:
        edges = _sliced(edges[0], edges[1], unit, arguments)
    at_most(ITEM_BUCKETS, len(edges) - 1, "buckets in one item", node.location)
    return tuple(map(unit.to_si, edges))


def _sliced(low: float, high: float, unit: Unit, arguments: Arguments) -> list[float]:
    node = arguments["every"]
    difference = Unit(unit.name, unit.dimension, unit.factor)
    width = _in_unit(evaluate(node, arguments.scope), difference, arguments, node.location)
    if not 0 < width < math.inf:
        raise InputError("'every' must be finite and above 0", node.location, "Give the width of a bucket.")
    # Rounding must not add a sliver of a bucket: 0.3 / 0.1 is three.
    count = (high - low) / width * (1 - 1e-9)
    at_most(ITEM_BUCKETS, count, "buckets in one item", node.location)
    return [*(low + index * width for index in range(max(math.ceil(count), 1))), high]


def _in_unit(value: Value, unit: Unit, arguments: Arguments, location: Location) -> float:
    """A plain number is in the item's unit already."""
    plain = number(value, location)[1].dimension == NUMBER
    amount = constant(
        as_scalar(value, FLOAT if plain else Number(unit.dimension), location), arguments.scope, location
    )
    return amount if plain else unit.from_si(amount)
