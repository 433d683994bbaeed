"""Signs, lights, speed limits and crossings."""

import numpy as np
import pytest

from roadtest.road.corridors import SPEED_LIMIT
from tests.road.maps import crossroads, element, geometry, lane, road, section, signal, straight
from tests.road.tables import column_at


def signals(*each):
    return element("signals", *each)


def controlled(road_map):
    movements = road_map.junctions.movements
    return {
        each.in_road + each.out_road: (each.control, each.stop_line)
        for each in movements
        if each.control != "none"
    }


def with_semantics(meaning):
    return signal("unknown").replace("/>", f"><semantics>{meaning}</semantics></signal>")


@pytest.mark.parametrize(
    ("on_arm", "expected"),
    [
        ([signal("206")], ("stop", -5)),
        ([signal("R1-2", country="US")], ("yield", -5)),
        ([signal("B", subtype="2", country="SE")], ("stop", -5)),
        ([signal("1.000.001"), signal("205", s=99)], ("light", -5)),
        ([signal("205", s=70)], ("yield", 0)),
        ([signal("205", s=70), signal("294", s=92)], ("yield", -8)),
        ([signal("206", (-1, -1), orientation="-")], ("stop", -5)),
        ([signal("1000001", (0, 0))], ("light", -5)),
        ([with_semantics('<priority type="yield"/>')], ("yield", -5)),
        ([signal("206", orientation="-")], None),
        ([signal("206", (1, 1), orientation="none")], None),
        ([signal("206", s=20)], None),
        ([signal("206", invalidated="true")], None),
        ([signal("1000002", dynamic="yes")], None),
    ],
)
def test_a_signal_governs_the_lanes_that_it_faces(load, on_arm, expected):
    found = controlled(load(*crossroads(more={"S": [signals(*on_arm)]})))
    assert found == (dict.fromkeys(("SW", "SN", "SE"), expected) if expected else {})


def test_a_light_for_no_lane_governs_the_connecting_roads_that_refer_to_it(load):
    reference = signals(signal("", (-1, -1), s=0, orientation="-", tag="signalReference"))
    road_map = load(
        *crossroads(more={"W": [signals(signal("1000001", (0, 0)))], "SN": [reference], "SW": [reference]})
    )
    assert controlled(road_map) == {"SN": ("light", 0), "SW": ("light", 0)}
    assert [sign.kind for sign in road_map.drawing_around(0, 0, 50).signs] == ["light"]


def test_the_light_of_fabriksgatan_governs_one_arm(public_maps):
    found = controlled(public_maps("fabriksgatan_traffic_lights"))
    assert set(found) == {"30", "31", "32"}
    assert found["30"] == ("light", pytest.approx(109 - 114.26, abs=0.01))


def test_a_sign_wins_over_a_lanes_limit_and_that_over_the_roads(load):
    town = element("type", element("speed", max=36, unit="km/h"), s=0, type="town")
    slow = lane(-2, element("speed", sOffset=20, max=8))
    signs = signals(signal("274", s=40, value=50, unit="mph"), signal("278", s=60))
    free = element("type", element("speed", max="no limit"), s=50, type="motorway")
    road_map = load(
        straight("a", 0, section(lane(-1), slow, left=[lane(1)]), more=[town, signs], ends=(None, "b")),
        straight("b", 100, section(lane(-1), lane(-2)), more=[free]),
    )
    corridors = road_map.corridors
    assert column_at(corridors, 0, SPEED_LIMIT, [10, 30, 50, 70, 120]) == pytest.approx([10, 8, 22.352, 8, 8])
    assert corridors.table[corridors.rows[0] - 1, SPEED_LIMIT] == np.inf
    assert column_at(corridors, 1, SPEED_LIMIT, 50) == pytest.approx(10)


def test_the_limit_of_a_town_holds_inside_its_junctions(public_maps):
    assert public_maps("Town01").all_corridors.table[:, SPEED_LIMIT] == pytest.approx(25 * 0.44704)


def crosswalk(*children, **attributes):
    return element("objects", element("object", *children, type="crosswalk", s=30, t=0, **attributes))


def corners(tag, names, *places):
    return element("outline", *(element(tag, **dict(zip(names, place, strict=True))) for place in places))


@pytest.mark.parametrize(
    "marking",
    [
        crosswalk(length=3, width=8),
        crosswalk(length=8, width=3, hdg=np.pi / 2),
        crosswalk(
            corners("cornerLocal", "uv", (4, 1.5), (-4, 1.5), (-4, -1.5), (4, -1.5), (4, 1.5)), hdg=np.pi / 2
        ),
        crosswalk(
            element("outlines", corners("cornerRoad", "st", (28.5, 4), (31.5, 4), (31.5, -4), (28.5, -4)))
        ),
        signals(signal("1000003", s=30, value=3)),
    ],
)
def test_a_crossing_is_found_in_both_directions(load, marking):
    road_map = load(road(section(lane(-1), left=[lane(1)]), more=[marking]), road(id="below"))
    assert np.array([road_map.crossings(0), road_map.crossings(1)]).ravel() == pytest.approx([30, 3, 70, 3])
    assert road_map.crossings(2) == ()


def test_a_cross_path_is_a_crossing(load):
    plan = [geometry(length=8, x=30, y=-4, hdg=np.pi / 2)]
    path = road(section(lane(-1, width=3, type="walking")), plan=plan, length=8, id="2", junction="J")
    cross_path = element("crossPath", crossingRoad="2", roadAtStart="1", roadAtEnd="1")
    road_map = load(road(), path, element("junction", cross_path, id="J", type="virtual"))
    assert np.ravel(road_map.crossings(0)) == pytest.approx([31.5, 3])
