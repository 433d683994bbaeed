"""`--set` of the columns that tell how and where a test was drawn, which no constraint can name."""

from collections.abc import Sequence
from dataclasses import replace

from roadtest.core.errors import InputError, suggest
from roadtest.scenario.generation.styles import STYLES
from roadtest.scenario.model import Setting
from roadtest.scenario.routes import CORRIDOR, ORIGIN

SEED, STYLE, SCHEDULE = "test.seed", "test.style", "test.schedule"
PINNED = (SEED, STYLE, SCHEDULE, CORRIDOR, ORIGIN)
EGO_SPEED = "ego.speed"
"""No column: the range in which the ego starts, and above which it is never asked to go."""


def as_number(setting: Setting, members: Sequence[str]) -> Setting:
    """A setting that names a member, with that member's index."""
    if not setting.member:
        return setting
    if setting.member not in members:
        remedy = suggest(setting.member, members) or "Give a number."
        raise InputError(f"'{setting.name}' cannot be '{setting.member}'", setting.origin.location, remedy)
    index = float(members.index(setting.member))
    return replace(setting, low=index, high=index, member="")


def pins_in(settings: Sequence[Setting]) -> dict[str, float]:
    styles = [style.name for style in STYLES]
    own = [as_number(each, styles * (each.name == STYLE)) for each in settings if each.name in PINNED]
    for setting in own:
        whole = setting.low.is_integer() and 0 <= setting.low < (
            len(STYLES) if setting.name == STYLE else 2**48
        )
        if setting.low != setting.high or not (whole or setting.name == ORIGIN):
            wanted = "one value" if setting.name == ORIGIN else "one whole number"
            remedy = "Copy it from the runs table."
            raise InputError(f"'{setting.name}' takes {wanted}", setting.origin.location, remedy)
    return {setting.name: setting.low for setting in own}
