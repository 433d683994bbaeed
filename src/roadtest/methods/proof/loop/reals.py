"""Small helps for numbers that may be sets."""

from roadtest.core.arrays import Real
from roadtest.methods.proof.sets import values


def size(value: Real) -> Real:
    """A number that bounds its size throughout a cell."""
    return values.upper(abs(values.hull(value)))


def is_zero(value: Real) -> bool:
    return type(value) is not values.Value and value == 0


def times(first: Real, second: Real) -> Real:
    """Of finite numbers."""
    return 0.0 if is_zero(first) or is_zero(second) else first * second
