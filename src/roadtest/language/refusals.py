"""Errors that several parts of the language raise."""

from roadtest.core.errors import InputError, Location


class NoScenario(InputError):
    """The files are well-formed, but hold only declarations."""


def unsupported(what: str, location: Location, remedy: str = "") -> InputError:
    """For what the language has and Roadtest gives no meaning: it is refused, never ignored."""
    return InputError(
        f"{what} is not supported", location, remedy or "Remove it; docs/language.md lists what is supported."
    )


def declared_twice(name: str, location: Location, first: Location) -> InputError:
    return InputError(
        f"'{name}' is already declared at {first}", location, "Rename or remove one of the two."
    )
