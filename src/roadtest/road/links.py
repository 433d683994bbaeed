"""How a map says that its roads hang together."""

from dataclasses import dataclass
from typing import NamedTuple


class Link(NamedTuple):
    """What lies beyond a road's end: another road, or a junction."""

    id: str
    is_junction: bool = False


class Connection(NamedTuple):
    """From a road that meets a junction to a road inside it or, in a direct junction, beyond it."""

    incoming: str
    onward: str
    lanes: tuple[tuple[int, int], ...] = ()
    """Pairs of lane ids on the two roads. With none, all lanes that meet are connected."""


@dataclass(frozen=True, slots=True)
class Junction:
    id: str
    connections: tuple[Connection, ...]
    priorities: frozenset[tuple[str, str]] = frozenset()
    """Pairs of road ids, of which the first has priority over the second."""
