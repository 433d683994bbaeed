"""Numbers with units in settings files. Apart from `units`, so that only their readers import pydantic."""

from typing import Any

from pydantic import BeforeValidator

from roadtest.core.errors import InputError, Location
from roadtest.core.units import Dimension, parse_quantity


def in_si(dimension: Dimension) -> BeforeValidator:
    """Lets a field be text such as `30kph`."""

    def to_si(value: Any) -> Any:
        try:
            number = parse_quantity(value, Location(""), dimension) if isinstance(value, str) else None
        except InputError as error:
            raise ValueError(f"{error.cause}. {error.remedy}") from error
        return value if number is None else number

    return BeforeValidator(to_si)
