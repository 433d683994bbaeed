"""What a mined campaign was made from: the contents of `logs.json`."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path

from roadtest.campaign.soundness import map_leads_out
from roadtest.core.errors import InputError, Location
from roadtest.core.stored import what_is_wrong
from roadtest.road.loading import load_road
from roadtest.road.network import RoadMap

LEDGER = "logs.json"
MAP = "road.map"
"""The column of a mined test that has an index of the ledger's `maps`."""


@dataclass(frozen=True, slots=True)
class Log:
    source: str
    sha256: str
    """Of the motion that it records, whatever its file's name and format."""
    seconds: float
    driven_seconds: float
    """By all the vehicles that may be the ego, together, while they were on the map; so is `metres`."""
    metres: float


@dataclass(frozen=True, slots=True)
class Ledger:
    logs: tuple[Log, ...]
    maps: tuple[str, ...]
    """Each is the name of a built-in road, or the path of a copy from the campaign's folder."""
    unbroken: bool
    """Whether the tests' corridors are those of each map's `unbroken` view."""

    def road(self, index: int, folder: Path) -> RoadMap:
        if not 0 <= index < len(self.maps):
            cause = f"a test lies on map {index}, which the campaign's list of logs lacks"
            raise InputError(cause, Location(str(folder / LEDGER)), "Restore it, or mine again.")
        name = self.maps[index]
        road = load_road(folder / name if name.endswith(".xodr") else name)
        return road.unbroken if self.unbroken else road

    def to_json(self) -> bytes:
        return json.dumps(asdict(self), indent=1).encode()


def read_ledger(folder: Path) -> Ledger:
    from pydantic import TypeAdapter

    try:
        ledger = TypeAdapter(Ledger).validate_json((folder / LEDGER).read_bytes())
        for name in ledger.maps:
            if map_leads_out(folder, name, name.endswith(".xodr")):
                raise ValueError(f"the map '{name}' is not in the folder")
        return ledger
    except (OSError, ValueError) as error:
        cause = f"the campaign's list of logs cannot be read: {what_is_wrong(error)}"
        raise InputError(cause, Location(str(folder / LEDGER)), "Restore it, or mine again.") from error
