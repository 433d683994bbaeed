"""All that `risk` found, as it is stored."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path

from roadtest.core.errors import InputError, Location
from roadtest.core.stored import what_is_wrong
from roadtest.methods.risk.findings import Findings
from roadtest.methods.risk.profile import Profile


@dataclass(frozen=True, slots=True)
class Study:
    scenarios: tuple[Findings, ...]
    profile: Profile | None
    careful: tuple[Findings, ...]
    """The same for the careful driver of UN R157, if that was asked for; so is `careful_profile`."""
    careful_profile: Profile | None

    def to_json(self) -> bytes:
        return json.dumps(asdict(self), indent=1).encode()


def read_study(path: Path) -> Study:
    from pydantic import TypeAdapter

    try:
        return TypeAdapter(Study).validate_json(path.read_bytes())
    except (OSError, ValueError) as error:
        cause = f"the estimate cannot be read: {what_is_wrong(error)}"
        raise InputError(
            cause, Location(str(path)), "Run the same `roadtest risk` again to finish it."
        ) from error
