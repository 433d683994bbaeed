"""The errors that users see."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass
from difflib import get_close_matches


@dataclass(frozen=True, slots=True, order=True)
class Location:
    """A place in a user's input. `file` may name an option, such as `--set`; 0 means unknown."""

    file: str
    line: int = 0
    column: int = 0

    def __str__(self) -> str:
        return ":".join(str(part) for part in (self.file, self.line, self.column) if part)


class RoadtestError(Exception):
    """The root of Roadtest's own exceptions."""


class InputError(RoadtestError):
    """Bad input or usage: says where, why, and what to do about it."""

    def __init__(self, cause: str, location: Location | None = None, remedy: str = "") -> None:
        super().__init__(cause, location, remedy)
        self.cause = cause
        self.location = location
        self.remedy = remedy

    def __str__(self) -> str:
        where = f"{self.location}: " if self.location else ""
        return f"{where}{self.cause}" + (f"\n{self.remedy}" if self.remedy else "")

    def to_json(self) -> dict[str, object]:
        return (asdict(self.location) if self.location else {}) | {"cause": self.cause, "remedy": self.remedy}


class DiskFull(RoadtestError):
    """What was written before is whole."""


def suggest(name: str, known: Iterable[str]) -> str:
    """A remedy for an unknown name: its nearest neighbour, or else the choices."""
    choices = sorted(set(known))
    by_lower_case = {choice.lower(): choice for choice in choices}
    if close := get_close_matches(name.lower(), by_lower_case, n=1):
        return f"Did you mean '{by_lower_case[close[0]]}'?"
    shown = ", ".join(choices[:12]) + (", ..." if len(choices) > 12 else "")
    return f"Choose from: {shown}." if choices else ""
