"""What a scenario needs of a log, and what no log shows."""

from roadtest.core.errors import InputError, Location, suggest
from roadtest.formats.drives import Drive
from roadtest.logic.evaluation import enclose
from roadtest.logic.expression import FALSE, Expression, State
from roadtest.methods.mining.casting import categories_of
from roadtest.methods.mining.surroundings import needs_map
from roadtest.motion.categories import CATEGORIES
from roadtest.scenario import environment
from roadtest.scenario.model import ROAD_LANES, Scenario, Way
from roadtest.scenario.rewriting import leaves_in
from roadtest.scenario.routes import SIGNS, Fact


def refuse_unseen(scenario: Scenario) -> None:
    """What was not seen is never counted."""
    for setting in scenario.settings:
        declared = [each.name for each in scenario.parameters]
        cause = f"the scenario declares no parameter '{setting.name}'"
        raise InputError(cause, setting.origin.location, suggest(setting.name, declared))
    for each in scenario.parameters:
        if each.name.startswith(environment.PREFIX):
            cause = (
                f"the scenario asks for '{each.name}', and a log does not show the weather or the time of day"
            )
            remedy = "Mine the scenario without it, in logs that you know to have that weather."
            raise InputError(cause, each.origin.location, remedy)
    for way in scenario.ways:
        if way.red_for != FALSE:
            cause = "the scenario asks for a red light, and Roadtest reads no light's state from a log"
            raise InputError(cause, way.origin.location, "Mine the scenario without 'red_for'.")
    conditions = [each.condition for each in scenario.constraints]
    lit = [way for way in scenario.ways if _must_have_light(way, conditions)]
    for way in lit[1:]:
        cause = (
            "the scenario gives the ego green and the cross traffic red, "
            "and Roadtest reads no light's state from a log"
        )
        remedy = "To find the encounter whoever had red, ask for a light on the ego's way alone."
        raise InputError(cause, way.origin.location, remedy)


def _must_have_light(way: Way, conditions: list[Expression]) -> bool:
    sign, others = Fact(way.name, "sign").name, [index for index, own in enumerate(SIGNS) if own != "light"]
    return not any(all(enclose(own, {sign: (index, index)})[1] > 0 for own in conditions) for index in others)


def refuse_lacking(scenario: Scenario, drive: Drive) -> None:
    place = Location(drive.source)
    if drive.road is None and (
        scenario.ways or scenario.crossings or any(map(_is_of_lanes, leaves_in(scenario)))
    ):
        cause = f"the scenario {scenario.name} needs lanes, and this log has no map"
        raise InputError(cause, place, "Give one with --map: an OpenDRIVE file, or a built-in road.")
    for actor in () if drive.has_categories else scenario.actors:
        if 0 not in (wanted := categories_of(scenario, actor)):
            names = " or ".join(list(CATEGORIES)[index] for index in wanted)
            cause = f"'{actor.name}' must be a {names}, and this log does not say what its actors are"
            raise InputError(
                cause, place, "Add a category column, or name yours with --column category=YOURS."
            )


def _is_of_lanes(leaf: Expression) -> bool:
    return leaf == ROAD_LANES or (isinstance(leaf, State) and needs_map(leaf))
