"""Where corridors begin and end, and how well their tables describe the road."""

import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from roadtest.road.corridors import CURVATURE, FIRST_EDGE, HEADING, PAVED_LEFT, PAVED_RIGHT, SPEED_LIMIT
from roadtest.road.loading import load_road
from roadtest.road.places import bends_ahead
from tests.road.maps import (
    PUBLIC_MAPS,
    connection,
    crossroads,
    cubic,
    element,
    geometry,
    lane,
    link,
    road,
    section,
    signal,
    straight,
    varied,
)
from tests.road.tables import column_at, points_of, rows_of


def extents(road_map):
    corridors = road_map.corridors
    columns = corridors.start.round(6), corridors.end.round(3), corridors.lanes
    return list(zip(*(column.tolist() for column in columns), strict=True))


def offsets(road_map, corridor=0):
    """The paved edges and the lanes' edges."""
    return np.delete(rows_of(road_map.corridors, corridor)[1][0], SPEED_LIMIT)[PAVED_RIGHT:].tolist()


def errors(road_map, count=200):
    """Read the tables at true lane centres, as the engine does: the errors of t, and those of s."""
    corridors, random = road_map.corridors, np.random.default_rng(0)
    for index in range(len(corridors.rows)):
        row_s, table = rows_of(corridors, index)
        assert np.abs(np.diff(table[:, HEADING])).max() < 1
        assert row_s[-1] == pytest.approx(corridors.end[index])
        s = random.uniform(row_s[0] + 0.01, row_s[-1] - 0.01, count)
        nearest = np.rint((s - row_s[0]) / corridors.spacing[index]).astype(int)
        x, y, heading, curvature = table[nearest, :PAVED_RIGHT].T
        for edge in FIRST_EDGE + np.arange(corridors.lanes[index]):
            t = np.interp(s, row_s, table[:, edge : edge + 2].mean(axis=1))
            roads, lanes, road_s, _ = road_map.locate(np.full(count, index), s, t)
            for road_id, lane_id in set(zip(roads, lanes, strict=True)):
                here = (roads == road_id) & (lanes == lane_id)
                true_x, true_y = road_map.lane_center(road_id, lane_id, road_s[here])
                local = (true_x - x[here] + 1j * (true_y - y[here])) * np.exp(-1j * heading[here])
                bend = curvature[here]
                along = local.real / (1 - bend * local.imag)
                yield (
                    local.imag
                    - bend * along * local.real / 2
                    - t[here]
                    + 1j * (row_s[nearest] - s)[here]
                    + 1j * along
                )


def assert_accurate(road_map):
    found = np.concatenate(list(errors(road_map)))
    # The errors of the centre line and of the offsets may add up.
    assert np.abs(found.real).max() < 0.004
    assert np.abs(found.imag).max() < 0.01


@pytest.mark.parametrize("name", PUBLIC_MAPS)
def test_tables_of_public_maps_agree_with_lane_centres(public_maps, name):
    assert_accurate(public_maps(name))


@pytest.mark.parametrize("name", ["straight", "curved", "curved-6"])
def test_tables_of_built_in_roads_agree_with_lane_centres(name):
    assert_accurate(load_road(name))


def test_tables_of_every_kind_of_geometry_agree_with_lane_centres(load):
    # The first road's linear offset and width give its lanes kinks, which are rounded off.
    kinked, *smooth = re.findall(r"(?s)<road .*?</road>", varied())
    assert_accurate(load(*smooth))
    assert np.abs(np.concatenate(list(errors(load(kinked))))).max() < 0.03


@settings(max_examples=40)
@given(
    curvatures=st.tuples(st.floats(-0.03, 0.03), st.floats(-0.03, 0.03)),
    length=st.floats(30, 600),
    widening=st.floats(0, 2),
    rule=st.sampled_from(["RHT", "LHT"]),
)
def test_tables_of_random_roads_agree_with_lane_centres(load, curvatures, length, widening, rule):
    width = (3, 0, 3 * widening / length**2, -2 * widening / length**3)
    lanes = section(lane(-1, width=width), lane(-2), left=[lane(1, width=width)])
    plan = [geometry("spiral", length, hdg=3, curvStart=curvatures[0], curvEnd=curvatures[1])]
    assert_accurate(load(road(lanes, plan=plan, length=length, rule=rule)))


def test_a_two_way_road_has_a_corridor_each_way_facing_its_traffic(load):
    right = lane(-1), lane(-2, width=3), lane(-3, width=2, type="stop"), lane(-4, type="sidewalk")
    road_map = load(road(section(*right, left=[lane(1, width=4)])))
    assert road_map.corridors.table.tolist() == [
        [0, -3.25, 0, 0, -5.25, 7.25, np.inf, -3.25, -0.25, 3.25],
        [100, -3.25, 0, 0, -5.25, 7.25, np.inf, -3.25, -0.25, 3.25],
        [100, 2, np.pi, 0, -2, 10.5, np.inf, -2, 2, 2],
        [0, 2, np.pi, 0, -2, 10.5, np.inf, -2, 2, 2],
    ]
    assert extents(road_map) == [(0, 100, 2), (0, 100, 1)]
    assert np.isnan(road_map.corridors.origin).all()


def test_left_hand_traffic_drives_forward_on_the_left(load):
    road_map = load(road(section(lane(-1), left=[lane(1, width=4)]), rule="LHT"))
    assert [offsets(road_map, 0), offsets(road_map, 1)] == [[-5.5, 2, -2, 2], [-5.75, 1.75, -1.75, 1.75]]


def test_a_lane_may_state_its_own_direction(load):
    road_map = load(road(section(lane(-1), lane(-2, direction="both"), left=[lane(1, direction="reversed")])))
    assert extents(road_map) == [(0, 100, 2)]
    assert offsets(road_map) == [-7, 3.5, -3.5, 0, 3.5]


@pytest.mark.parametrize(("median", "paved_left"), [(2, 1.75), (0, 5.25)])
def test_a_median_ends_the_paved_surface_unless_it_has_no_width(load, median, paved_left):
    road_map = load(road(section(lane(-1), left=[lane(1, width=median, type="median"), lane(2)])))
    assert road_map.corridors.table[0, PAVED_LEFT] == paved_left


def test_a_lane_counts_from_where_it_is_wide_enough(load):
    road_map = load(road(section(lane(-1, width=2.5), lane(-2, width=(0, 0.04)))))
    assert extents(road_map) == [(0, 62.5, 1), (0, pytest.approx(37.5 * np.hypot(1, 0.02), abs=1e-3), 2)]


def test_a_corridor_goes_on_where_only_the_ids_change(load):
    renumbered = section(lane(-1, width=0, type="none"), lane(-2), s=50)
    road_map = load(road(section(lane(-1)), renumbered))
    assert extents(road_map) == [(0, 100, 1)]
    assert road_map.locate(np.array([0, 0]), np.array([49, 51]), np.array([-1, -1]))[1].tolist() == [-1, -2]


@pytest.mark.parametrize(("jump", "expected"), [(0.05, [(0, 100, 1)]), (0.2, [(0, 40, 1), (0, 60, 1)])])
def test_a_sideways_jump_cuts_a_corridor(load, jump, expected):
    assert extents(load(road(cubic("laneOffset", jump, s=40), section(lane(-1))))) == expected


def test_records_that_miss_each_other_by_rounding_cut_nothing(load):
    shifted = section(lane(-1, type="shoulder"), lane(-2), s=50)
    road_map = load(road(cubic("laneOffset", 3.5, s=50.0001), section(lane(-1)), shifted))
    assert extents(road_map) == [(0, 100, 1)]


def test_a_shoulder_that_starts_abruptly_opens_at_45_degrees(load):
    road_map = load(road(section(lane(-1)), section(lane(-1), lane(-2, type="shoulder"), s=33.3)))
    right = column_at(road_map.corridors, 0, PAVED_RIGHT, [32, 35, 38])
    assert right == pytest.approx([-1.75, -1.75 - 2.7, -5.25], abs=0.05)


def test_a_map_may_have_no_corridor(load):
    road_map = load(
        road(length=9.9), road(id="2", junction="7"), road(section(lane(-1, type="onRamp")), id="3")
    )
    assert extents(road_map) == []
    assert len(road_map.corridors.table) == 0
    assert [len(column) for column in road_map.locate(np.zeros(0, int), np.zeros(0), np.zeros(0))] == [0] * 4


def test_s_is_the_length_of_the_centre_line(load):
    plan = [geometry("arc", 100, curvature=1 / 50)]
    corridors = load(road(section(lane(-1), lane(-2), left=[lane(1)]), plan=plan)).corridors
    for index, radius, sign in ((0, 53.5, 1), (1, 48.25, -1)):
        _, rows = rows_of(corridors, index)
        assert corridors.end[index] == pytest.approx(2 * radius, abs=1e-4)
        assert np.abs(points_of(rows) - 50j) == pytest.approx(radius, abs=1e-4)
        assert rows[:, CURVATURE] == pytest.approx(sign / radius, rel=1e-4)


@pytest.mark.parametrize(("gap", "kink"), [(0.09, 0), (0, 0.01), (-0.05, 0.005)])
def test_a_small_fault_of_the_map_makes_no_spike_in_the_curvature(load, gap, kink):
    plan = [geometry(length=50), geometry(length=50, s=50, x=50, y=gap, hdg=kink)]
    road_map = load(road(plan=plan))
    s, rows = rows_of(road_map.corridors, 0)
    assert np.abs(rows[:, CURVATURE]).max() < 0.002
    assert rows[-1, HEADING] == pytest.approx(kink)
    assert np.abs(road_map.locate(np.array(0), s, np.array(0.0))[3] + 1.75).max() < 0.05


def test_a_corridor_follows_links_whichever_way_the_roads_point(load):
    two_way = section(lane(-1), left=[lane(1)])
    backwards = road(two_way, plan=[geometry(x=200, hdg=np.pi)], id="b", more=[link("c", "a")])
    road_map = load(straight("a", 0, two_way), backwards, straight("c", 200, two_way))
    assert extents(road_map) == [(0, 300, 1)] * 2
    roads, lanes, s, t = road_map.locate(np.array(0), np.array([10, 110, 210.0]), np.array(0.25))
    assert (roads.tolist(), lanes.tolist()) == (["a", "b", "c"], [-1, 1, -1])
    assert [*s, *t] == pytest.approx([10, 90, 10, -1.5, 1.5, -1.5])


def test_a_ring_is_cut_once(load):
    plan = [geometry("arc", 200 * np.pi, curvature=0.01)]
    road_map = load(road(plan=plan, length=200 * np.pi, more=[link("1", "1")]))
    assert road_map.corridors.end == pytest.approx([2 * np.pi * 101.75])


@pytest.mark.parametrize("ends", [(None, "absent"), (None, "J9"), (None, "far"), ("a", "a")])
def test_a_link_that_leads_nowhere_is_a_dead_end(load, ends):
    road_map = load(straight("a", 0, ends=ends), straight("far", 120))
    assert extents(road_map) == [(0, 100, 1)] * 2
    assert road_map.junctions.movements == ()


@pytest.mark.parametrize(
    ("length", "expected"), [(300, [(500, 1), (300, 2)]), (700, [(100, 1), (700, 2), (100, 1)])]
)
def test_a_corridor_passes_a_lane_that_comes_and_soon_goes(load, length, expected):
    sections = section(lane(-1)), section(lane(-1), lane(-2), s=100), section(lane(-1), s=100 + length)
    assert [each[1:] for each in extents(load(road(*sections, length=200 + length)))] == expected


@pytest.mark.parametrize(("code", "lengths"), [("306", [220] * 4), ("205", [100, 100, 220, 220, 220])])
def test_a_corridor_crosses_a_junction_unless_a_sign_holds_it_up(load, code, lengths):
    road_map = load(*crossroads(more={"S": [element("signals", signal(code))]}))
    assert sorted(road_map.corridors.end.round(6)) == lengths


def test_lanes_cross_a_junction_together_on_roads_of_their_own(load):
    two = section(lane(-1), lane(-2, width=3))
    inside = {"length": 20, "ends": ("a", "b"), "junction": "J"}
    road_map = load(
        straight("a", 0, two, ends=(None, "J")),
        straight("left", 100, **inside),
        straight("right", 100, section(lane(-1, width=3)), y=-3.5, **inside),
        straight("b", 120, two, ends=("J",)),
        element("junction", connection("a", "left", (-1, -1)), connection("a", "right", (-2, -1)), id="J"),
    )
    assert extents(road_map) == [(0, 220, 2)]
    assert road_map.corridors.table[:, FIRST_EDGE:] - [-3.25, -0.25, 3.25] == pytest.approx(0, abs=1e-9)
    roads, lanes, _, _ = road_map.locate(np.array(0), np.array(110.0), np.array([-2.0, 2.0]))
    assert (roads.tolist(), lanes.tolist()) == (["right", "left"], [-1, -1])


def test_the_highway_of_town04_is_one_long_corridor_each_way(public_maps):
    corridors = public_maps("Town04").corridors
    assert ((corridors.lanes == 4) & (corridors.end > 2000)).sum() == 2


@pytest.mark.parametrize("name", ["curved", "crossroads"])
def test_the_sharpest_bend_ahead_is_that_of_a_plain_search(name):
    corridors = load_road(name).all_corridors
    bends, curvature = bends_ahead(corridors, 10.0), np.abs(corridors.table[:, CURVATURE])
    for first, rows, spacing in zip(corridors.first_row, corridors.rows, corridors.spacing, strict=True):
        own, reach = curvature[first : first + rows], round(10.0 / spacing)
        expected = [own[row : row + reach + 1].max() for row in range(0, rows, 7)]
        assert np.abs(bends[first : first + rows : 7]).tolist() == expected
