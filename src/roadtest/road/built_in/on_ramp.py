"""The built-in on-ramp."""

from dataclasses import replace

from roadtest.road.built_in.highways import SHOULDER, highway_lanes
from roadtest.road.built_in.parts import LANE_WIDTH, LanePlan, Pen, road_map, section
from roadtest.road.cubics import Cubic
from roadtest.road.lanes import Paint
from roadtest.road.links import Connection, Junction, Link
from roadtest.road.network import RoadMap

BEFORE, AFTER = 1500.0, 2000.0  # m of highway on either side of the ramp's nose, which is at x = 0
ACCELERATION_LENGTH, TAPER_LENGTH = 200.0, 50.0  # m
RAMP_START, RAMP_HEADING = complex(-300.0, -75.0), 0.45  # m, rad
HIGHWAY_LIMIT, RAMP_LIMIT = 120.0, 80.0  # km/h
JUNCTION = "1"


def on_ramp(name: str) -> RoadMap:
    junction, plain = Link(JUNCTION, is_junction=True), highway_lanes(2)
    taper = Cubic(
        ACCELERATION_LENGTH,
        LANE_WIDTH,
        0.0,
        -3 * LANE_WIDTH / TAPER_LENGTH**2,
        2 * LANE_WIDTH / TAPER_LENGTH**3,
    )
    through: LanePlan = ("driving", LANE_WIDTH, Paint.DASHED)
    entry: LanePlan = ("entry", (Cubic(0.0, LANE_WIDTH), taper), Paint.SOLID)
    merging = section([through, through, entry, SHOULDER], [SHOULDER], Paint.SOLID)
    merged = highway_lanes(2, ACCELERATION_LENGTH + TAPER_LENGTH)
    ramp_lanes = section([("onRamp", LANE_WIDTH, Paint.SOLID), SHOULDER], [SHOULDER], Paint.SOLID)
    ramp = Pen(RAMP_START, RAMP_HEADING).spline(-2j * LANE_WIDTH, 0.0)
    roads = (
        replace(Pen(-BEFORE, 0.0).line(BEFORE).road("1", [plain], HIGHWAY_LIMIT), successor=junction),
        replace(Pen(0, 0.0).line(AFTER).road("2", [merging, merged], HIGHWAY_LIMIT), predecessor=junction),
        replace(ramp.road("3", [ramp_lanes], RAMP_LIMIT), successor=junction),
    )
    connections = Connection("1", "2", ((-1, -1), (-2, -2))), Connection("3", "2", ((-1, -3),))
    return road_map(name, roads, Junction(JUNCTION, connections))
