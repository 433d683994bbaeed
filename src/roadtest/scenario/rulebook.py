"""The requirements by which a campaign's tests are judged."""

from collections.abc import Iterable, Mapping

from roadtest.core.errors import Location
from roadtest.logic.expression import Constant
from roadtest.logic.formula import Formula
from roadtest.motion.categories import CATEGORIES
from roadtest.scenario.model import Actor

KINDS = ("vehicle", "pedestrian", "object")
"""Of actors, and so of collisions. A rider is a vehicle."""
COLLISIONS = {f"no_{kind}_collision": kind for kind in KINDS}
NO_COLLISION, STAY_ON_ROAD = "no_collision", "stay_on_road"
OFFENCES = {
    "stop_at_red_light": "ran a red light",
    "stop_at_stop_sign": "did not stop at the stop sign",
    "no_speeding": "was speeding",
    "no_timeout": "timed out before its goal",
    "not_blocked": "stood as if blocked, with nothing in its way",
}
DEFAULTS = (*COLLISIONS, STAY_ON_ROAD, *OFFENCES)
"""Those of `language/defaults.stl`."""


def kind_of(actor: Actor) -> str:
    category = list(CATEGORIES)[int(actor.category.value)] if isinstance(actor.category, Constant) else ""
    return category if category in KINDS else "vehicle"


class Rulebook(dict[str, Formula]):
    """Formulas by name. Of several that fail, the first gives a test its reason."""

    def __init__(
        self,
        formulas: Mapping[str, Formula],
        defaults: Iterable[str] = (),
        locations: Mapping[str, Location] | None = None,
    ) -> None:
        super().__init__(formulas)
        self.locations = dict(locations or {})
        """Where the user's own are written."""
        self.defaults = frozenset(defaults)
        """The names of those that are Roadtest's own, and neither waived nor replaced."""
