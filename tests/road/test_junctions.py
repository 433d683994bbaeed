"""Movements, where they meet, and who gives way."""

import pickle
from collections import Counter
from itertools import combinations

import numpy as np
import pytest

from roadtest.road.corridors import CURVATURE, FIRST_EDGE, HEADING, PAVED_LEFT, PAVED_RIGHT, X, Y
from roadtest.road.loading import BUILT_IN, load_road
from tests.road.maps import (
    PUBLIC_MAPS,
    connection,
    crossroads,
    cubic,
    element,
    lane,
    section,
    signal,
    straight,
)
from tests.road.tables import column_at, points_of, rows_of


def by_name(road_map):
    return {each.in_road + each.out_road: index for index, each in enumerate(road_map.junctions.movements)}


def point_at(road_map, movement, s):
    return complex(*(column_at(road_map.all_corridors, movement.corridor, column, s) for column in (X, Y)))


@pytest.mark.parametrize("name", [*PUBLIC_MAPS, *BUILT_IN])
def test_every_movement_is_continuous_and_paved(public_maps, name):
    road_map = load_road(name) if name in BUILT_IN else public_maps(name)
    corridors, movements = road_map.all_corridors, road_map.junctions.movements
    assert [each.corridor for each in movements] == list(
        range(len(road_map.corridors.rows), len(corridors.rows))
    )
    for movement in movements:
        s, rows = rows_of(corridors, movement.corridor)
        assert (s[0], s[-1]) == pytest.approx((-movement.before, movement.length + movement.after))
        assert (corridors.lanes[movement.corridor], corridors.origin[movement.corridor]) == (1, 0)
        turns, spacing = np.diff(rows[:, HEADING]), s[1] - s[0]
        steps = np.diff(points_of(rows)) * np.exp(-1j * (rows[:-1, HEADING] + turns / 2))
        assert np.abs(steps - spacing).max() < 0.02
        # The curvature is a mean over a metre, so it lags where an arc begins.
        lag = np.ptp(rows[:, CURVATURE]) * spacing / 2
        assert np.abs(turns - spacing * (rows[1:, CURVATURE] + rows[:-1, CURVATURE]) / 2).max() <= lag + 1e-4
        assert min(rows[:, PAVED_LEFT].min(), -rows[:, PAVED_RIGHT].max()) > 1.4
        assert np.abs(np.diff(rows[:, [PAVED_RIGHT, PAVED_LEFT]], axis=0)).max() < spacing + 1e-3
        ends = np.array([-0.3, movement.length + 0.3])
        roads, lanes, _, _ = road_map.locate(np.array(movement.corridor), ends, np.array(0.0))
        if (
            min(movement.before, movement.after) > 1 and name != "Town04"
        ):  # which has roads shorter than 0.3 m
            assert (*roads, lanes[1]) == (movement.in_road, movement.out_road, movement.out_lane)


@pytest.mark.parametrize("name", ["Town01", "Town04", "X-Intersection_NCAP", "simple_3way_intersection_lht"])
def test_every_connecting_road_of_a_public_map_carries_a_movement(public_maps, name):
    road_map, used = public_maps(name), set()
    for each in road_map.junctions.movements:
        used.update(road_map.locate(np.array(each.corridor), np.array([each.length / 2]), np.array(0.0))[0])
    assert used == {road.id for road in road_map.roads.values() if road.junction}


@pytest.mark.parametrize("name", ["Town01", "Town04", "X-Intersection_NCAP", "simple_3way_intersection_lht"])
def test_of_two_movements_that_meet_one_gives_way_and_both_pass_the_place(public_maps, name):
    road_map = public_maps(name)
    junctions, kinds = road_map.junctions, Counter()
    for (a, first), (b, second) in combinations(enumerate(junctions.movements), 2):
        if meeting := junctions.meeting(a, b):
            assert junctions.gives_way(a, b) != junctions.gives_way(b, a)
            assert junctions.meeting(b, a).s == meeting.s[::-1]
            apart = abs(point_at(road_map, first, meeting.s[0]) - point_at(road_map, second, meeting.s[1]))
            assert apart < (0.12 if meeting.kind == "merging" else 2)
            assert (np.diff([meeting.enter, meeting.s, meeting.leave], axis=0) >= -0.3).all()
            kinds[meeting.kind] += 1
    assert kinds["merging"]


def test_a_crossroads_has_twelve_movements_of_known_length(load):
    road_map = load(*crossroads())
    movements = [road_map.junctions.movements[by_name(road_map)[name]] for name in ("SW", "SN", "SE")]
    assert len(road_map.junctions.movements) == 12
    assert [(each.turn, each.in_arm, each.out_arm) for each in movements] == [
        ("left", 3, 0),
        ("straight", 3, 1),
        ("right", 3, 2),
    ]
    assert [each.length for each in movements] == pytest.approx(
        [11.75 * np.pi / 2, 20, 8.25 * np.pi / 2], abs=1e-4
    )
    for each in movements:
        assert (each.junction, each.arms, each.kind, each.control) == ("J", 4, "road", "none")
        assert (each.in_lane, each.out_lane, each.in_lane_number, each.out_lane_number) == (-1, 1, 1, 1)
        assert (each.heading, each.stop_line, each.before, each.after) == pytest.approx(
            (np.pi / 2, 0, 100, 100)
        )
        assert point_at(road_map, each, 0) == pytest.approx(1.75 - 10j, abs=0.01)


def test_the_paving_in_a_junction_is_the_union_of_its_roads(load):
    road_map = load(*crossroads())
    corridor = road_map.junctions.movements[by_name(road_map)["WE"]].corridor
    # 2 m into the junction, the kerbs are circles of 6.5 m around (-10, ±10).
    kerb = 10 - np.sqrt(6.5**2 - 2**2)
    edges = [column_at(road_map.all_corridors, corridor, column, 2) for column in (PAVED_RIGHT, PAVED_LEFT)]
    assert edges == pytest.approx([1.75 - kerb, 1.75 + kerb], abs=0.03)


def test_meetings_are_where_the_geometry_says(load):
    road_map = load(*crossroads())
    names, meeting = by_name(road_map), road_map.junctions.meeting
    square = meeting(names["WE"], names["SN"])
    assert square.kind == "crossing"
    assert [*square.s, *square.enter, *square.leave] == pytest.approx(
        [11.75, 8.25, 10.75, 7.25, 12.75, 9.25], abs=0.01
    )
    across = meeting(names["WN"], names["EW"])
    assert across.s == pytest.approx(
        (11.75 * np.arccos(8.25 / 11.75), 20 - np.sqrt(11.75**2 - 8.25**2)), abs=0.01
    )
    merge = meeting(names["WE"], names["SE"])
    assert merge.kind == "merging"
    assert merge.s[0] == pytest.approx(20 - np.sqrt(8.35**2 - 8.25**2), abs=0.05)
    assert merge.enter[0] == pytest.approx(20 - np.sqrt(9.25**2 - 7.25**2), abs=0.05)
    for first, second in (("WE", "EW"), ("WE", "WN"), ("WS", "EN"), ("WE", "WE")):
        assert meeting(names[first], names[second]) is None
        assert not road_map.junctions.gives_way(names[first], names[second])


@pytest.mark.parametrize(
    ("options", "waits", "goes"),
    [
        ({}, "WE", "SN"),
        ({}, "WN", "EW"),
        ({}, "WN", "EN"),
        ({"rule": "LHT"}, "SN", "WE"),
        ({"rule": "LHT"}, "WS", "EW"),
        ({"priorities": [("WE", "SN")]}, "SN", "WE"),
        ({"more": {"S": [element("signals", signal("205"))]}}, "SN", "WE"),
        ({"more": {"W": [element("signals", signal("306"))]}}, "SN", "WE"),
        ({"more": {"E": [element("signals", signal("206"))]}}, "EW", "WN"),
    ],
)
def test_who_gives_way(load, options, waits, goes):
    road_map = load(*crossroads(**options))
    names = by_name(road_map)
    assert road_map.junctions.gives_way(names[waits], names[goes])
    assert not road_map.junctions.gives_way(names[goes], names[waits])


def test_only_the_connections_that_a_junction_states_are_movements(load):
    *roads, junction = crossroads()
    without = junction.replace(connection("W", "WN", (-1, -1)), connection("W", "absent"))
    assert set(by_name(load(*roads, junction))) - set(by_name(load(*roads, without))) == {"WN"}


def test_connecting_roads_that_loop_lead_nowhere(load):
    loop = [straight(name, 100, length=0.3, ends=("a", other), junction="J") for name, other in ("xy", "yx")]
    road_map = load(
        straight("a", 0, ends=(None, "J")), *loop, element("junction", connection("a", "x"), id="J")
    )
    assert all(each.length < 1 for each in road_map.junctions.movements)
    assert road_map.corridors.end.tolist() == [100]


def test_the_ramps_of_asams_example_are_found(public_maps):
    junctions = public_maps("Ex_Entry_Exit").junctions
    ramps = [(each.kind, each.in_road, each.out_road) for each in junctions.movements if each.kind != "road"]
    assert ramps == [("on_ramp", "292", "313"), ("off_ramp", "300", "308"), ("off_ramp", "300", "308")]


@pytest.mark.parametrize(("lane_type", "kind"), [("entry", "on_ramp"), ("driving", "road")])
def test_a_lane_that_ends_blends_into_its_neighbour_and_gives_way(load, lane_type, kind):
    road_map = load(
        straight("a", 0, section(lane(-1), lane(-2, type=lane_type)), section(lane(-1), s=400), length=800)
    )
    ending, through = road_map.junctions.movements
    assert (ending.kind, ending.in_lane, ending.out_lane, ending.arms) == (kind, -2, -1, 2)
    assert (through.kind, through.in_lane, through.length, through.before) == ("road", -1, 200, 200)
    assert [point_at(road_map, ending, s) for s in (0, 100, 150, 201)] == pytest.approx(
        [200 - 5.25j, 300 - 5.25j, 350 - 3.5j, 401 - 1.75j], abs=0.1
    )
    rows = rows_of(road_map.all_corridors, ending.corridor)[1]
    assert np.abs(rows[:, CURVATURE]).max() < 6 * 3.5 / 100**2
    assert rows[:, FIRST_EDGE] == pytest.approx(-1.75)
    assert road_map.junctions.meeting(0, 1).kind == "merging"
    assert road_map.junctions.gives_way(0, 1)


def test_the_way_to_an_exit_starts_in_the_through_lane(load):
    growing = lane(-2, cubic("width", 3.5, sOffset=35), width=(0, 0.1), type="exit")
    road_map = load(
        straight("a", 0, section(lane(-1)), section(lane(-1), growing, s=250), length=400, ends=(None, "J")),
        straight("b", 400, ends=("J",)),
        straight("c", 400, section(lane(-1, type="offRamp")), y=-3.5, ends=("J",)),
        element(
            "junction",
            *(connection("a", *each, direct=True) for each in [("b", (-1, -1)), ("c", (-2, -1))]),
            id="J",
        ),
    )
    through, leaving = road_map.junctions.movements
    assert (through.kind, leaving.kind, leaving.length, leaving.before) == ("road", "off_ramp", 0, 250)
    assert [point_at(road_map, leaving, s).imag for s in (-250, 0)] == pytest.approx([-1.75, -5.25])
    assert np.abs(rows_of(road_map.all_corridors, leaving.corridor)[1][:, CURVATURE]).max() < 0.01


def test_a_town_can_be_sent_to_another_process_with_its_junctions(public_maps):
    town = public_maps("Town04")
    movements = town.junctions.movements
    copy = pickle.loads(pickle.dumps(town))
    place = np.array(movements[0].corridor), np.array(1.0), np.array(0.0)
    assert (copy.junctions.movements, copy.locate(*place)) == (movements, town.locate(*place))
