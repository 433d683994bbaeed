"""Where corridors begin and end, and how well their tables describe the road."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from roadtest.road.corridors import FIRST_EDGE, HEADING, PAVED_LEFT, PAVED_RIGHT
from roadtest.road.loading import load_road
from tests.road.maps import PUBLIC_MAPS, cubic, geometry, lane, road, section, varied


def extents(road_map):
    corridors = road_map.corridors
    columns = corridors.start.round(6), corridors.end.round(6), corridors.lanes
    return list(zip(*(column.tolist() for column in columns), strict=True))


def offsets(road_map, corridor=0):
    return road_map.corridors.table[road_map.corridors.first_row[corridor], PAVED_RIGHT:].tolist()


def worst_errors(road_map, count=200):
    """Read the tables at true lane centres, as the engine does: the worst errors of t and heading."""
    corridors, random = road_map.corridors, np.random.default_rng(0)
    worst_t = worst_heading = 0.0
    for index, first in enumerate(corridors.first_row):
        table = corridors.table[first : first + corridors.rows[index]]
        assert np.abs(np.diff(table[:, HEADING])).max() < 1
        row_s = corridors.start[index] + corridors.spacing[index] * np.arange(len(table))
        assert row_s[-1] == pytest.approx(corridors.end[index])
        s = random.uniform(row_s[0] + 0.01, row_s[-1] - 0.01, count)
        nearest = np.rint((s - row_s[0]) / corridors.spacing[index]).astype(int)
        x, y, heading, curvature = table[nearest, :PAVED_RIGHT].T
        for edge in FIRST_EDGE + np.arange(corridors.lanes[index]):
            t = np.interp(s, row_s, table[:, edge : edge + 2].mean(axis=1))
            roads, lanes, road_s, _ = road_map.locate(np.full(count, index), s, t)
            for lane_id in set(lanes):
                here = lanes == lane_id
                true_x, true_y = road_map.lane_center(roads[0], lane_id, road_s[here])
                local = (true_x - x[here] + 1j * (true_y - y[here])) * np.exp(-1j * heading[here])
                found_t = local.imag - curvature[here] * local.real**2 / 2
                worst_t = max(worst_t, np.abs(found_t - t[here]).max())
        behind, ahead = (road_map.locate(np.full(count, index), s + step, t)[2] for step in (-1e-3, 1e-3))
        dx, dy = np.subtract(*(road_map.lane_center(roads[0], 0, place) for place in (ahead, behind)))
        # Lane 0 shows the heading only where it runs parallel to the reference line.
        if not any(any(offset[2:]) for offset in road_map.roads[roads[0]].lane_offsets):
            found = heading + curvature * (s - row_s[nearest])
            worst_heading = max(worst_heading, np.abs(np.angle((dx + 1j * dy) * np.exp(-1j * found))).max())
    return worst_t, worst_heading


def assert_accurate(road_map):
    worst_t, worst_heading = worst_errors(road_map)
    # The errors of the reference line and of the offsets may add up.
    assert worst_t < 0.004
    # Where the curvature jumps, as from a line to a tight arc, even the finest rows cannot follow.
    assert worst_heading < (0.0011 if road_map.corridors.spacing.min() > 0.26 else 0.025)
    assert road_map.corridors.spacing.min() >= 0.25


@pytest.mark.parametrize("name", PUBLIC_MAPS)
def test_tables_of_public_maps_agree_with_lane_centres(public_maps, name):
    assert_accurate(public_maps(name))


@pytest.mark.parametrize("name", ["straight", "curved", "curved-6"])
def test_tables_of_built_in_roads_agree_with_lane_centres(name):
    assert_accurate(load_road(name))


def test_tables_of_every_kind_of_geometry_agree_with_lane_centres(load_text):
    assert_accurate(load_text(varied()))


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
        [0, 0, 0, 0, -8.5, 4, -6.5, -3.5, 0],
        [100, 0, 0, 0, -8.5, 4, -6.5, -3.5, 0],
        [100, 0, np.pi, 0, -4, 8.5, -4, 0, 0],
        [0, 0, np.pi, 0, -4, 8.5, -4, 0, 0],
    ]
    assert extents(road_map) == [(0, 100, 2), (0, 100, 1)]
    assert np.isnan(road_map.corridors.origin).all()


def test_left_hand_traffic_drives_forward_on_the_left(load):
    road_map = load(road(section(lane(-1), left=[lane(1, width=4)]), rule="LHT"))
    assert [offsets(road_map, 0), offsets(road_map, 1)] == [[-3.5, 4, 0, 4], [-4, 3.5, 0, 3.5]]


def test_a_lane_may_state_its_own_direction(load):
    road_map = load(road(section(lane(-1), lane(-2, direction="both"), left=[lane(1, direction="reversed")])))
    assert extents(road_map) == [(0, 100, 2)]
    assert offsets(road_map) == [-7, 3.5, -3.5, 0, 3.5]


@pytest.mark.parametrize(("median", "paved_left"), [(2, 0), (0, 3.5)])
def test_a_median_ends_the_paved_surface_unless_it_has_no_width(load, median, paved_left):
    road_map = load(road(section(lane(-1), left=[lane(1, width=median, type="median"), lane(2)])))
    assert road_map.corridors.table[0, PAVED_LEFT] == paved_left


def test_a_lane_counts_from_where_it_is_wide_enough(load):
    road_map = load(road(section(lane(-1, width=2.5), lane(-2, width=(0, 0.04)))))
    assert extents(road_map) == [(0, 62.5, 1), (62.5, 100, 2)]


def test_a_corridor_goes_on_where_only_the_ids_change(load):
    renumbered = section(lane(-1, width=0, type="none"), lane(-2), s=50)
    road_map = load(road(section(lane(-1)), renumbered))
    assert extents(road_map) == [(0, 100, 1)]
    assert road_map.locate(np.array([0, 0]), np.array([49, 51]), np.array([-1, -1]))[1].tolist() == [-1, -2]


@pytest.mark.parametrize(("jump", "expected"), [(0.05, [(0, 100, 1)]), (0.2, [(0, 40, 1), (40, 100, 1)])])
def test_a_sideways_jump_cuts_a_corridor(load, jump, expected):
    assert extents(load(road(cubic("laneOffset", jump, s=40), section(lane(-1))))) == expected


def test_records_that_miss_each_other_by_rounding_cut_nothing(load):
    shifted = section(lane(-1, type="shoulder"), lane(-2), s=50)
    road_map = load(road(cubic("laneOffset", 3.5, s=50.0001), section(lane(-1)), shifted))
    assert extents(road_map) == [(0, 100, 1)]


def test_a_shoulder_that_starts_abruptly_is_blurred_over_a_metre_at_most(load):
    road_map = load(road(section(lane(-1)), section(lane(-1), lane(-2, type="shoulder"), s=33.3)))
    assert road_map.corridors.spacing.tolist() == [1]


def test_a_map_may_have_no_corridor(load):
    road_map = load(
        road(length=9.9), road(id="2", junction="7"), road(section(lane(-1, type="onRamp")), id="3")
    )
    assert extents(road_map) == []
    assert len(road_map.corridors.table) == 0
    assert [len(column) for column in road_map.locate(np.zeros(0, int), np.zeros(0), np.zeros(0))] == [0] * 4


def test_locate_gives_opendrive_coordinates(load):
    two_way = section(lane(-1), left=[lane(1), lane(2, type="sidewalk")])
    road_map = load(road(id="first"), road(two_way, id="second"))
    places = [(2, 30, -1), (0, 101, -1), (1, 30, 1), (2, -2, -5), (0, 5, 1), (1, 5, -4), (0, 5, np.nan)]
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
    t = np.random.default_rng(0).uniform(-10.5, 0, (3, 20_000))
    roads, lanes, _, _ = load_road("straight").locate(np.zeros((3, 1), int), np.zeros(20_000), t)
    assert (roads == "1").all()
    assert (lanes == np.floor(t / 3.5)).all()
