"""Putting into the world what stays the same throughout a test."""

import numpy as np

from roadtest.core.arrays import Columns, Floats, Real
from roadtest.core.trace import Trace
from roadtest.logic.evaluation import evaluate, variables_from
from roadtest.motion.vehicle import WHEELBASE_PER_LENGTH
from roadtest.scenario.fleet import Fleet
from roadtest.scenario.generation.pins import STYLE
from roadtest.scenario.generation.styles import STYLES
from roadtest.scenario.plan import FOREVER
from roadtest.scenario.routes import crossing_of
from roadtest.scenario.whereabouts import Whereabouts
from roadtest.simulation.world import layout as at

CROSSING_WIDTH = 3.5


def populate(
    world: Floats, tests: Floats, where: Whereabouts, fleet: Fleet, rows: Columns, trace: Trace, sight: Floats
) -> None:
    world.fill(0.0)
    for index, actor in enumerate(where.scenario.actors):
        length, corridor = trace.length[index], trace.corridor[index]
        limits = {
            at.MAX_SPEED: "max_speed",
            at.MAX_ACCELERATION: "max_acceleration",
            at.MAX_BRAKING: "max_braking",
        }
        fields = {
            field: evaluate(fleet.limit(actor, name), variables_from(rows)) for field, name in limits.items()
        }
        fields |= {
            at.LENGTH: length,
            at.WIDTH: trace.width[index],
            at.WHEELBASE: fleet.stated(actor, "wheelbase") or WHEELBASE_PER_LENGTH * length,
            at.ROUTE: trace.routes[index],
            at.CORRIDOR: corridor,
            at.ORIGIN: trace.origin[index],
            at.LANES: trace.lanes[index],
        }
        if crossing := crossing_of(where.scenario, actor):
            fields |= _straight_line(*where.crossing_line(crossing, rows))
        elif actor.route:
            fields[at.ROUTE_END] = where.corridors.end[corridor] - length / 2
        _put(world[:, index], fields)
    gentlest, briskest = np.array([style.acceleration for style in STYLES])[rows[STYLE].astype(np.int64)].T
    _put(tests, {at.SIGHT: sight, at.GENTLEST: gentlest, at.BRISKEST: briskest})


def _straight_line(x: Floats, y: Floats, heading: Floats) -> dict[int, Real]:
    """A row of road that holds everywhere, so that no other is ever looked up."""
    return {
        at.ROAD_X: x,
        at.ROAD_Y: y,
        at.ROAD_HEADING: heading,
        at.ROAD_COS: np.cos(heading),
        at.ROAD_SIN: np.sin(heading),
        at.ROAD_LANE: 1.0,
        at.LANE_WIDTH: CROSSING_WIDTH,
        **dict.fromkeys((at.ROAD_FROM, at.RIGHT), -FOREVER),
        **dict.fromkeys((at.ROAD_TO, at.LEFT, at.ROUTE_END), FOREVER),
    }


def _put(target: Floats, fields: dict[int, Real]) -> None:
    for field, values in fields.items():
        target[:, field : field + at.TILE] = (
            np.resize(values, (len(target), at.TILE)) if np.size(values) > 1 else values
        )
