"""Operators on values, with their types and units checked."""

from collections import defaultdict
from collections.abc import Sequence

from roadtest.core.errors import InputError, Location
from roadtest.core.units import NUMBER, UNITS
from roadtest.language.declarations.types import BOOL, FLOAT, INT, Enumeration, Number, ScalarType, Text, Type
from roadtest.language.limits import EXPRESSION_TERMS, at_most
from roadtest.language.lowering.values import Instance, Range, Scalar, Value, Word, type_name
from roadtest.language.refusals import unsupported
from roadtest.logic.expression import FALSE, TRUE, Constant, Expression, Operation, apply, between, lift


def mismatch(wanted: Type | str, found: Value, location: Location) -> InputError:
    example = found.low if isinstance(found, Range) else found
    remedy = f"Give a value of the type {wanted}."
    if isinstance(wanted, Number) and wanted.dimension != NUMBER:
        units = [name for name, unit in UNITS.items() if unit.dimension == wanted.dimension]
        remedy = (
            f"Use a unit of {wanted}, such as {', '.join(sorted(units, key=len)[:4])}." if units else remedy
        )
        if (
            isinstance(example, Scalar)
            and isinstance(example.type, Number)
            and example.type.dimension == NUMBER
        ):
            return InputError(f"this number needs a unit of {wanted}", location, remedy)
    elif (
        isinstance(wanted, Number) and wanted.whole and isinstance(example, Scalar) and example.type == FLOAT
    ):
        remedy = f"Write a whole number, or convert with .as({wanted})."
    if isinstance(found, list) and len(found) == 2:
        remedy += " A range is written [low..high]."
    return InputError(f"expected {wanted}, found {type_name(found)}", location, remedy)


def as_scalar(value: Value, wanted: ScalarType, location: Location) -> Scalar:
    """The value as one of the wanted type, if that needs no cast."""
    if isinstance(value, Scalar):
        match value.type, wanted:
            case Number() as given, Number() if given.dimension == wanted.dimension:
                if given.whole or not wanted.whole:
                    return Scalar(value.expression, wanted)
            case Text() as words, Text():
                wanted.join(words)
                return value
            case other, _ if other is wanted:
                return value
    raise mismatch(wanted, value, location)


def any_scalar(value: Value, location: Location) -> Scalar:
    if not isinstance(value, Scalar):
        raise mismatch("number, bool, enum or string", value, location)
    return value


def number(value: Value, location: Location) -> tuple[Expression, Number]:
    if not isinstance(value, Scalar) or not isinstance(value.type, Number):
        raise mismatch("number", value, location)
    return value.expression, value.type


def alike(values: Sequence[Value], location: Location) -> list[Scalar]:
    """The values in the one type that holds them all."""
    types = [any_scalar(value, location).type for value in values]
    numbers = [each for each in types if isinstance(each, Number)]
    common = types[0]
    if len(numbers) == len(types):
        common = max(numbers, key=lambda each: (each.dimension != NUMBER, not each.whole, each == INT))
    return [as_scalar(value, common, location) for value in values]


def make_range(first: Value, second: Value, location: Location) -> Range:
    """The bounds may come in either order."""
    one, other = alike((first, second), location)
    number(one, location)
    terms: dict[Expression, float] = defaultdict(float)
    _collect(other.expression - one.expression, 1.0, terms)
    width = terms.pop(TRUE, 0.0)
    # Where the order is plain to see, as in [x..x + 5m], the bounds stay linear.
    if not any(terms.values()):
        return Range(other, one) if width < 0 else Range(one, other)
    low, high = (Scalar(apply(pick, one.expression, other.expression), one.type) for pick in ("min", "max"))
    return Range(low, high)


def _collect(expression: Expression, weight: float, terms: dict[Expression, float]) -> None:
    match expression:
        case Constant(value):
            terms[TRUE] += weight * value
        case Operation("+" | "-" as sign, (left, right)):
            _collect(left, weight, terms)
            _collect(right, weight if sign == "+" else -weight, terms)
        case _:
            terms[expression] += weight


def joined(operator: str, operands: Sequence[Expression]) -> Expression:
    """The operands joined as a balanced tree, so that a long list does not make a deep one."""
    if len(operands) <= 1:
        return operands[0] if operands else lift(operator == "and")
    half = len(operands) // 2
    return apply(operator, joined(operator, operands[:half]), joined(operator, operands[half:]))


def equal(left: Value, right: Value, location: Location) -> Expression:
    match left, right:
        case Instance(), Instance():
            return lift(left is right)
        case Range() as one, Range() as other:
            return equal([one.low, one.high], [other.low, other.high], location)
        case list(these), list(those):
            pairs = [equal(*pair, location) for pair in zip(these, those, strict=False)]
            return joined("and", pairs) if len(these) == len(those) else FALSE
    first, second = (each.expression for each in alike((left, right), location))
    if isinstance(first, Word) and isinstance(second, Word):
        return lift(first.text == second.text)
    return apply("==", first, second)


def contains(whole: Value, part: Value, location: Location) -> Expression:
    if isinstance(part, list):
        size = len(part) * (len(whole) if isinstance(whole, list) else 1)
        at_most(EXPRESSION_TERMS, size, "terms in one expression", location)
        return joined("and", [contains(whole, each, location) for each in part])
    if isinstance(whole, list):
        tests = [
            contains(each, part, location) if isinstance(each, Range) else equal(part, each, location)
            for each in whole
        ]
        return joined("or", tests)
    if not isinstance(whole, Range):
        raise mismatch("range or list", whole, location)
    if isinstance(part, Range):
        return contains(whole, [part.low, part.high], location)
    return between(*(each.expression for each in alike((part, whole.low, whole.high), location)))


def unary(symbol: str, operand: Value, location: Location) -> Value:
    if symbol == "not":
        return Scalar(apply("not", as_scalar(operand, BOOL, location).expression), BOOL)
    if isinstance(operand, Range):
        low, high = (
            any_scalar(unary(symbol, end, location), location) for end in (operand.low, operand.high)
        )
        return Range(high, low) if symbol == "-" else operand
    value, of = number(operand, location)
    return Scalar(-value, INT if of.whole else of) if symbol == "-" else operand


def binary(symbol: str, left: Value, right: Value, location: Location) -> Scalar:
    if symbol in ("and", "or", "=>"):
        return Scalar(
            apply(symbol, *(as_scalar(each, BOOL, location).expression for each in (left, right))), BOOL
        )
    if symbol == "in":
        return Scalar(contains(right, left, location), BOOL)
    if symbol in ("==", "!="):
        same = equal(left, right, location)
        return Scalar(same if symbol == "==" else apply("not", same), BOOL)
    (first, one), (second, other) = number(left, location), number(right, location)
    result, whole = apply(symbol, first, second), one.whole and other.whole
    if symbol in ("*", "/"):
        if whole:
            return Scalar(apply("trunc", result) if symbol == "/" else result, INT)
        return Scalar(result, Number(one.dimension.times(other.dimension, 1 if symbol == "*" else -1)))
    common = alike((left, right), location)[0].type
    return Scalar(result, BOOL if symbol[0] in "<>" else INT if whole else common)


def cast(value: Value, target: Type, location: Location) -> Scalar:
    given = any_scalar(value, location)
    match given.type, target:
        case Number(dimension=dimension, whole=None), Number(whole=str()) if dimension == NUMBER:
            return Scalar(apply("trunc", given.expression), target)
        case Enumeration() as enum, Number(whole=str()):
            terms = [
                apply("if", apply("==", given.expression, index), enum.numbers[member], 0)
                for index, member in enumerate(enum.members)
            ]
            return Scalar(joined("+", terms), target)
        case Number(whole=str()), Enumeration():
            for index, member in enumerate(target.members):
                if given.expression == Constant(target.numbers[member]):
                    return Scalar(Constant(index), target)
            raise unsupported(f"a cast to '{target}' of anything but a member's number", location)
    if not isinstance(target, ScalarType):
        raise mismatch(target, value, location)
    return as_scalar(given, target, location)
