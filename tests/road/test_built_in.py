import pickle
import subprocess
import sys

import numpy as np
import pytest

from roadtest.core.errors import InputError
from roadtest.road.corridors import CURVATURE, X
from roadtest.road.loading import BUILT_IN, load_road


def test_the_straight_road_is_two_rows_along_the_x_axis():
    road_map = load_road("straight")
    corridors = road_map.corridors
    assert (road_map.name, road_map.file) == ("straight", None)
    assert (*corridors.start, *corridors.end, *corridors.origin) == (-20_000, 100_000, 0)
    assert corridors.table.tolist() == [
        [x, 0, 0, 0, -11.5, 1, -10.5, -7, -3.5, 0] for x in (-20_000, 100_000)
    ]
    assert road_map.lane_center("1", -3, 0.1) == (0.1, -8.75)


def test_the_curved_road_bends_both_ways_and_never_crosses_itself():
    corridors = load_road("curved").corridors
    assert (*corridors.start, *corridors.end) == (0, 20_000)
    assert np.isnan(corridors.origin).all()
    assert (np.diff(corridors.table[:, X]) > 0).all()
    curvature = corridors.table[:, CURVATURE]
    assert (curvature.min(), curvature.max()) == pytest.approx((-1 / 400, 1 / 400))
    assert corridors.spacing[0] > 10


@pytest.mark.parametrize("name", BUILT_IN)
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
