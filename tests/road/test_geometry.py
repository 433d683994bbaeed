"""Lane centres against esmini and against closed forms."""

import csv
from itertools import groupby

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.integrate import quad
from scipy.special import fresnel

from roadtest.core.errors import InputError
from tests.road.maps import PUBLIC_MAPS, cubic, element, geometry, lane, road, section

BANKED, WITHOUT_REFERENCE = PUBLIC_MAPS[-2:]


def points(road_map, lane_id, s):
    x, y = road_map.lane_center("1", lane_id, s)
    return x + 1j * y


@pytest.mark.parametrize("name", [name for name in PUBLIC_MAPS if name not in (BANKED, WITHOUT_REFERENCE)])
def test_lane_centres_are_within_a_centimetre_of_esmini(data, public_maps, name):
    with (data / "maps" / "reference" / f"{name}.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert rows
    for (road_id, lane_id), group in groupby(rows, lambda row: (row["road"], int(row["lane"]))):
        s, x, y = np.array([[row["s"], row["x"], row["y"]] for row in group], dtype=float).T
        found_x, found_y = public_maps(name).lane_center(road_id, lane_id, s)
        assert np.hypot(found_x - x, found_y - y).max() < 0.01


@settings(max_examples=40)
@given(st.floats(-0.1, 0.1), st.floats(1e-3, 0.1), st.sampled_from([1, -1]), st.floats(10, 300))
def test_a_spiral_follows_the_fresnel_integrals(load, first, change, sign, length):
    plan = [geometry("spiral", length, x=7, y=-3, hdg=2, curvStart=first, curvEnd=first + sign * change)]
    s = np.linspace(0, length, 50)
    sharpness = sign * change / length
    scale, lead = np.sqrt(np.pi / abs(sharpness)), first / sharpness
    sine, cosine = fresnel((s + lead) / scale)
    clothoid = scale * (cosine + 1j * sign * sine)
    expected = 7 - 3j + (clothoid - clothoid[0]) * np.exp(1j * (2 - sharpness * lead**2 / 2))
    assert points(load(road(plan=plan, length=length)), 0, s) == pytest.approx(expected, abs=1e-4)


def test_an_arc_of_several_turns_stays_on_its_circle(load):
    road_map = load(road(plan=[geometry("arc", 500, curvature=0.05)], length=500))
    s = np.linspace(0, 500, 99)
    assert points(road_map, -1, s) == pytest.approx(20j - 21.75j * np.exp(0.05j * s), abs=1e-6)


def test_s_is_the_arc_length_of_a_poly3(load):
    u = np.linspace(0, 60, 25)
    slope = 0.02 * u
    s = (slope * np.hypot(1, slope) + np.arcsinh(slope)) / 0.04
    plan = [geometry("poly3", s[-1], a=1, b=0, c=0.01, d=0)]
    expected = u + 1j * (1 + 0.01 * u**2)
    assert points(load(road(plan=plan, length=s[-1])), 0, s) == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("p_range", ["normalized", "arcLength", None])
@pytest.mark.parametrize("misstated", [1.0, 1.02])
def test_s_is_spread_evenly_along_a_param_poly3(load, p_range, misstated):
    curve = np.polynomial.Polynomial([0, 10, 40 + 30j, -25 - 8j])
    p = np.linspace(0, 1, 21)
    s = misstated * np.array([quad(lambda p: abs(curve.deriv()(p)), 0, end)[0] for end in p])
    scaled = curve.coef / (s[-1] if p_range == "arcLength" else 1) ** np.arange(4)
    attributes = {"pRange": p_range} if p_range else {}
    for name, value in zip("abcd", scaled, strict=True):
        attributes |= {f"{name}U": value.real, f"{name}V": value.imag}
    road_map = load(road(plan=[geometry("paramPoly3", s[-1], hdg=1, **attributes)], length=s[-1]))
    expected = (curve(p) - 1.75j * curve.deriv()(p) / abs(curve.deriv()(p))) * np.exp(1j)
    assert points(road_map, -1, s) == pytest.approx(expected, abs=1e-3)


def test_widths_count_from_their_section_and_offsets_from_the_road(load):
    widening = lane(-1, cubic("width", 3.5, 0.1, 0.01, 0.001, sOffset=10))
    road_map = load(
        road(cubic("laneOffset", 0, 0.1, s=20), section(lane(-1)), section(widening, lane(-2), s=50))
    )
    assert road_map.lane_center("1", -1, 10.0) == (10, -1.75)
    assert road_map.lane_center("1", -2, 70.0) == pytest.approx((70, 5 - 6.5 - 1.75))


def test_a_border_is_an_outer_edge_and_yields_to_a_width(load):
    inner, outer = lane(-1, cubic("border", -9), width=3), lane(-2, cubic("border", -7, -0.02), width=None)
    assert load(road(section(inner, outer))).lane_center("1", -2, 50.0) == pytest.approx((50, -5.5))


def test_a_single_side_section_leaves_the_other_side_running(load):
    first = section(lane(-1), left=[lane(1, width=(3, 0.02))])
    road_map = load(road(first, section(lane(-1, width=4), s=40, singleSide="true")))
    assert road_map.lane_center("1", 1, 50.0) == pytest.approx((50, 2))
    assert road_map.lane_center("1", -1, 50.0) == pytest.approx((50, -2))


def test_empty_pieces_and_additional_data_are_passed_over(load):
    annotated = element("geometry", "<userData/>", "<!-- -->", "<line/>", s=0, x=0, y=0, hdg=0, length=100)
    road_map = load(road(plan=[geometry("arc", 0, hdg=2, curvature=1), annotated]))
    assert road_map.lane_center("1", 0, 100.0) == (100, 0)


def test_floats_give_floats_and_arrays_keep_their_shape(load):
    road_map = load(road())
    assert [type(value) for value in road_map.lane_center("1", -1, 5)] == [float, float]
    assert road_map.lane_center("1", -1, np.ones((2, 3)))[1].shape == (2, 3)
    assert road_map.lane_center("1", -1, [])[0].shape == (0,)


@pytest.mark.parametrize(
    ("place", "message"),
    [
        (("2", -1, 5.0), "no road '2'"),
        (("1", 1, 5.0), "no lane 1 at s = 5 m"),
        (("1", -2, [5.0, 50.0, 51.0]), "no lane -2 at s = 51 m"),
        (("1", -1, 100.1), "not on road"),
        (("1", -1, -0.1), "not on road"),
        (("1", -1, np.nan), "not on road"),
    ],
)
def test_a_place_that_is_not_on_the_map_is_refused(load, place, message):
    with pytest.raises(InputError, match=message):
        load(road(section(lane(-1), lane(-2)), section(lane(-1), s=50))).lane_center(*place)
