import pickle
import subprocess
import sys
from collections import Counter

import numpy as np
import pytest

from roadtest.core.errors import InputError
from roadtest.road.corridors import CURVATURE, HEADING, PAVED_LEFT, PAVED_RIGHT, X, Y
from roadtest.road.loading import load_road
from tests.road.tables import column_at, points_of, rows_of


def test_the_straight_road_is_two_rows_along_the_x_axis():
    road_map = load_road("straight")
    corridors = road_map.corridors
    assert (road_map.name, road_map.file) == ("straight", None)
    assert (*corridors.start, *corridors.end, *corridors.origin) == (-20_000, 100_000, 0)
    assert corridors.table.tolist() == [
        [x, -5.25, 0, 0, -6.25, 6.25, np.inf, -5.25, -1.75, 1.75, 5.25] for x in (-20_000, 100_000)
    ]
    assert road_map.lane_center("1", -3, 0.1) == (0.1, -8.75)


def test_the_curved_road_bends_both_ways_and_never_crosses_itself():
    corridors = load_road("curved").corridors
    assert (*corridors.start, *corridors.end) == pytest.approx(
        (0, 20_000 + 5.25 * corridors.table[-1, HEADING])
    )
    assert np.isnan(corridors.origin).all()
    assert (np.diff(corridors.table[:, X]) > 0).all()
    curvature = corridors.table[:, CURVATURE]
    assert (curvature.min(), curvature.max()) == pytest.approx((-1 / 394.75, 1 / 405.25), rel=1e-4)
    assert corridors.spacing[0] > 10


@pytest.mark.parametrize("name", ["straight", "curved"])
@pytest.mark.parametrize("lanes", [1, 6])
def test_a_suffix_sets_the_number_of_lanes(name, lanes):
    assert load_road(f"{name}-{lanes}").corridors.lanes.tolist() == [lanes]


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("stright", "Did you mean 'straight'"),
        ("curved-7", "curved-6"),
        ("curved-0", "0 lanes"),
        ("", "Choose"),
    ],
)
def test_an_unknown_name_is_refused_with_a_remedy(name, message):
    with pytest.raises(InputError, match=message):
        load_road(name)


def test_a_map_can_be_sent_to_another_process():
    road_map = load_road("curved")
    table = road_map.corridors.table
    assert (pickle.loads(pickle.dumps(road_map)).corridors.table == table).all()


def test_a_built_in_road_needs_no_heavy_import():
    code = (
        "import sys; from roadtest.road.loading import load_road; load_road('curved').corridors;"
        "assert not {'lxml', 'scipy', 'numba'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_the_street_has_a_lane_each_way_with_crossings_and_a_limit():
    road_map = load_road("street")
    assert road_map.corridors.end.tolist() == [3000, 3000]
    assert road_map.corridors.table[0, PAVED_RIGHT:] == pytest.approx([-4.25, 7.75, 50 / 3.6, -1.75, 1.75])
    assert np.ravel(road_map.crossings(1)) == pytest.approx([500, 4, 1000, 4, 1500, 4, 2000, 4, 2500, 4])


@pytest.mark.parametrize(
    ("name", "controls"),
    [
        ("t-junction", {"none": 4, "stop": 2}),
        ("t-junction-yield", {"none": 4, "yield": 2}),
        ("crossroads", {"light": 12}),
        ("crossroads-yield", {"none": 6, "yield": 6}),
        ("crossroads-stop", {"none": 6, "stop": 6}),
    ],
)
def test_a_junction_has_its_signs_and_room_for_a_truck(name, controls):
    road_map = load_road(name)
    movements = road_map.junctions.movements
    assert Counter(each.control for each in movements) == controls
    assert np.abs(road_map.all_corridors.table[:, CURVATURE]).max() < np.tan(0.6) / (0.6 * 16.5) + 1e-3
    for each in movements:
        (near, width), (far, _) = road_map.crossings(each.corridor)
        assert (each.before, each.after, far - each.length) == pytest.approx((250, 250, -near))
        assert each.control == "none" or each.stop_line < near - width / 2


def test_the_ramp_merges_into_the_right_lane_after_its_acceleration_lane():
    road_map = load_road("on-ramp")
    junctions = road_map.junctions
    right, left, ramp = junctions.movements
    assert (road_map.corridors.lanes.tolist(), road_map.corridors.end.round(6).tolist()) == ([2], [3500])
    assert (right.in_lane_number, left.in_lane_number, ramp.kind, ramp.out_lane_number) == (
        1,
        2,
        "on_ramp",
        1,
    )
    assert 200 < ramp.length < 225
    y = column_at(road_map.all_corridors, ramp.corridor, Y, [0, 100, ramp.length])
    assert y == pytest.approx([-8.75, -8.75, -5.25], abs=0.15)
    assert (junctions.gives_way(2, 0), junctions.gives_way(0, 2), junctions.meeting(2, 1)) == (
        True,
        False,
        None,
    )


def test_a_car_gets_into_every_bay_without_touching_the_next():
    road_map = load_road("car-park")
    bays = [each for each in road_map.junctions.movements if each.kind == "bay"]
    assert Counter(each.turn for each in bays) == {"left": 6, "right": 6}
    for bay in bays:
        s, rows = rows_of(road_map.all_corridors, bay.corridor)
        assert np.abs(rows[:, CURVATURE]).max() < 0.9 * np.tan(0.6) / 2.7
        assert (bay.after, *rows[-1, [PAVED_RIGHT, PAVED_LEFT]]) == pytest.approx((6, -1.5, 1.5))
        rows = rows[s < bay.length + 3.5]
        body = np.linspace(-2.25, 2.25, 10) + np.array([[-0.9j], [0.9j]])
        swept = points_of(rows)[:, None] + np.exp(1j * rows[:, [HEADING]]) * body.ravel()
        beyond_aisle = swept[np.abs(swept.imag) > 4.5]
        assert (beyond_aisle.imag * rows[-1, Y] > 0).all()
        assert np.abs(beyond_aisle.real - rows[-1, X]).max() < 1.5
