"""Numbers and verdicts as people read them."""

import math
import re
import shlex
from pathlib import Path

from roadtest.core.units import Unit

KPH_PER_MPS = 3.6
_SYMBOLS = {"kph": "km/h", "kmph": "km/h", "mps": "m/s", "mpsps": "m/s²", "mpss": "m/s²"}
STEERED = "These tests were steered, so their shares are not rates: only a random campaign gives those."


def count(number: int, noun: str = "") -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}" if noun else f"{number:,}"


def share(part: float) -> str:
    """Never 100% for less than all, or 0% for more than none."""
    return f"{min(max(part, 0.001), 0.999) if 0 < part < 1 else part:.1%}"


def interval(low: float | None, high: float | None) -> str:
    """Of a share, rounded outwards."""
    if low is None or high is None:
        return ""
    return f"{math.floor(low * 1e4) / 100:.2f} to {math.ceil(high * 1e4) / 100:.2f}%"


def verdict(name: str) -> str:
    return name.replace("_", " ")


def unit(symbol: str) -> str:
    return _SYMBOLS.get(symbol, symbol).replace("^2", "²").replace("^3", "³")


def units_in(bucket: str) -> str:
    """A bucket's name, such as `40..50 kph, left`, with its units as people write them."""
    return re.sub(r"(?<=\d )[^ ,]+", lambda match: unit(match[0]), bucket)


def titled(name: str, symbol: str) -> str:
    return f"{name} ({unit(symbol)})" if symbol else name


def in_unit(value: float | None, shown: Unit) -> str:
    """An SI value as a bare number of that unit."""
    return "" if value is None else quantity(float(shown.from_si(value)))


def quantity(value: object, si_unit: str = "") -> str:
    """A value of the runs table with its unit; speeds in km/h."""
    if value is None:
        return "undefined"
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        if si_unit == "m/s":
            value, si_unit = value * KPH_PER_MPS, "km/h"
        # Significant digits, so that a margin just above or below zero never reads as zero.
        value = f"{value:.0f}" if abs(value) >= 1000 else f"{value + 0.0:.{4 if abs(value) >= 10 else 3}g}"
    return f"{value} {unit(si_unit)}".rstrip()


def word_of(folder: Path) -> str:
    """A folder's name that no command takes for an option."""
    return f"./{folder}" if str(folder).startswith("-") else str(folder)


def command(name: str, folder: Path, *arguments: object) -> str:
    """One that can be pasted into a shell."""
    return shlex.join(["roadtest", name, word_of(folder), *map(str, arguments)])
