"""From corridors' coordinates, and from the plane, to OpenDRIVE's."""

import csv

import numpy as np
import pytest

from roadtest.road.corridors import HEADING
from roadtest.road.loading import BUILT_IN, load_road
from tests.road.maps import PUBLIC_MAPS, crossroads, geometry, lane, road, section
from tests.road.tables import points_of, rows_of, world


def test_locate_gives_opendrive_coordinates(load):
    two_way = section(lane(-1), left=[lane(1), lane(2, type="sidewalk")])
    road_map = load(road(id="first"), road(two_way, id="second"))
    places = [
        (2, 30, 0.75),
        (0, 101, 0.75),
        (1, 30, 2.75),
        (2, -2, -3.25),
        (0, 5, 2.75),
        (1, 5, -2.25),
        (0, 5, np.nan),
    ]
    found = road_map.locate(*map(np.array, zip(*places, strict=True)))
    assert list(zip(*found, strict=True))[:-1] == [
        ("second", 1, 70, 1),
        ("first", -1, 101, -1),
        ("second", 1, 30, 1),
        ("second", 2, 102, 5),
        ("first", 0, 5, 1),
        ("second", 0, 5, -4),
    ]
    assert found[1][-1] == 0


def test_locate_broadcasts_over_many_points():
    t = np.random.default_rng(0).uniform(-10.5, 0, (3, 50_000))
    roads, lanes, _, _ = load_road("straight").locate(np.zeros((3, 1), int), np.zeros(50_000), t + 5.25)
    assert (roads == "1").all()
    assert (lanes == np.floor(t / 3.5)).all()


@pytest.mark.parametrize("name", [*PUBLIC_MAPS, *BUILT_IN])
def test_locate_inverts_every_table(public_maps, name):
    road_map = load_road(name) if name in BUILT_IN else public_maps(name)
    corridors, errors = road_map.all_corridors, []
    for index in range(len(corridors.rows)):
        s, rows = rows_of(corridors, index)
        t = np.resize([-1.0, 0.0, 1.0], len(s))
        roads, lanes, road_s, road_t = road_map.locate(np.array(index), s, t)
        assert lanes.all()
        errors.extend(np.abs(world(road_map, roads, road_s, road_t) - points_of(rows, t)))
    assert np.quantile(errors, 0.99) < 0.002
    assert max(errors) < 0.05


@pytest.mark.parametrize("name", ["Town01", "Town04", "fabriksgatan_traffic_lights", "two_plus_one"])
def test_esminis_lane_centres_are_found_on_their_lanes(data, public_maps, name):
    road_map = public_maps(name)
    with (data / "maps" / "reference" / f"{name}.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if road_map.roads[row["road"]].junction is None]
    s, x, y, lanes = np.array([[row[key] for key in ("s", "x", "y", "lane")] for row in rows], dtype=float).T
    roads = np.array([row["road"] for row in rows])
    heading = np.array([road_map.roads[each].line.at(at).heading for each, at in zip(roads, s, strict=True)])
    found = road_map.locate_points(x, y, heading + np.pi * (lanes > 0))
    assert np.abs(world(road_map, found[0], found[2], found[3]) - (x + 1j * y)).max() < 1e-3
    # A point at the very end of a road or lane is as much on the next.
    ends = {
        road_id: [strip.start for strip in each.strips] + [each.end]
        for road_id, each in road_map.roads.items()
    }
    clear = np.array([np.abs(at - ends[each]).min() > 0.1 for each, at in zip(roads, s, strict=True)])
    assert clear.sum() > 40
    assert (found[0] == roads)[clear].all()
    assert (found[1] == lanes)[clear].all()
    assert found[2][clear] == pytest.approx(s[clear], abs=1e-3)


def test_the_heading_chooses_among_a_junctions_roads(load):
    roads, lanes, s, t = load(*crossroads()).locate_points(1.75, -1.75, [0, np.pi / 2])
    assert (roads.tolist(), lanes.tolist()) == (["WE", "SN"], [-1, -1])
    assert [*s, *t] == pytest.approx([11.75, 8.25, -1.75, -1.75])


def test_points_are_found_where_locate_finds_them():
    road_map = load_road("on-ramp")
    s, rows = rows_of(road_map.all_corridors, road_map.junctions.movements[-1].corridor)
    points = points_of(rows)
    direct = road_map.locate_points(points.real, points.imag, rows[:, HEADING])
    by_corridor = road_map.locate(np.array(road_map.junctions.movements[-1].corridor), s, np.array(0.0))
    assert all((direct[column] == by_corridor[column]).all() for column in (0, 1))
    assert np.abs(np.subtract(direct[2:], by_corridor[2:])).max() < 0.002


def test_a_point_off_the_lanes_gets_the_nearest_road(load):
    road_map = load(road(id="a"), road(plan=[geometry(y=500)], id="b"))
    roads, lanes, s, t = road_map.locate_points([30, 130, 5, np.nan], [400, -1, 2, 0], np.nan)
    assert (roads.tolist(), lanes.tolist()) == (["b", "a", "a", ""], [0] * 4)
    assert [*s[:3], *t[:3]] == pytest.approx([30, 130, 5, -100, -1, 2])
